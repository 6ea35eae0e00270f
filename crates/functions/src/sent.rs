//! Functions on their way to executors.

use std::sync::Arc;

use arrow::array::ArrayRef;
use datafusion::execution::SessionStateDefaults;
use datafusion::logical_expr::{AggregateUDF, Expr, ScalarUDF};
use limno_index::packed;
use limno_types::wire::{decode, encode};
use limno_types::{Error, Result};
use serde::{Deserialize, Serialize};

use super::kernel::Kernel;
use super::key_set::KeySet;
use super::recipe::Recipe;
use super::{in_resolved_keys, recomputed};
use crate::aggregates::distinct::{Deduplicating, deduplicating};
use crate::aggregates::float_extreme::FloatExtreme;
use crate::aggregates::fold::{Fold, Folding};
use crate::aggregates::gathering::{Summarizing, Summary};
use crate::aggregates::recomputed::Recomputed;
use crate::numbers::draw::{Draw, Drawn};

#[derive(Serialize, Deserialize)]
enum Scalar {
    Kernel(Recipe),
    KeySet(#[serde(with = "packed::each")] Vec<ArrayRef>),
    Draw(Drawn),
}

#[derive(Serialize, Deserialize)]
enum Aggregate {
    Native(String),
    FloatExtreme(Box<Aggregate>),
    Recomputed(Box<Aggregate>),
    Deduplicating(Box<Aggregate>),
    Folding(Fold),
    Summarizing(Summary),
}

/// `None` if the function is not one of ours, or must run in one process.
pub fn encode_function(function: &ScalarUDF) -> Result<Option<Vec<u8>>> {
    if let Some(set) = function.inner().downcast_ref::<KeySet>() {
        return encode(&Scalar::KeySet(set.members()?)).map(Some);
    }
    if let Some(draw) = function.inner().downcast_ref::<Draw>() {
        return draw.for_executors().map(|drawn| encode(&Scalar::Draw(drawn))).transpose();
    }
    let Some(kernel) = function.inner().downcast_ref::<Kernel>() else { return Ok(None) };
    let bytes = encode(&Scalar::Kernel(kernel.recipe.clone()))?;
    match *decode_function(&bytes)? == *function {
        true => Ok(Some(bytes)),
        false => Err(Error::internal(format!("`{}` expanded differently", function.name()))),
    }
}

pub fn decode_function(bytes: &[u8]) -> Result<Arc<ScalarUDF>> {
    let call = match decode(bytes)? {
        Scalar::Kernel(recipe) => recipe.make()?,
        Scalar::KeySet(members) => in_resolved_keys(Vec::new(), &members, true)?,
        Scalar::Draw(drawn) => return Ok(Arc::new(Draw::new(drawn, None).into())),
    };
    match call {
        Expr::ScalarFunction(call) => Ok(call.func),
        _ => Err(Error::internal("a recipe made no kernel")),
    }
}

pub fn encode_aggregate(function: &AggregateUDF) -> Result<Vec<u8>> {
    encode(&Aggregate::of(function))
}

pub fn decode_aggregate(bytes: &[u8]) -> Result<Arc<AggregateUDF>> {
    decode::<Aggregate>(bytes)?.make()
}

impl Aggregate {
    fn of(function: &AggregateUDF) -> Self {
        let inner = function.inner();
        match inner {
            _ if let Some(FloatExtreme(inner)) = inner.downcast_ref() => {
                Self::FloatExtreme(Self::of(inner).into())
            }
            _ if let Some(Recomputed(inner)) = inner.downcast_ref() => {
                Self::Recomputed(Self::of(inner).into())
            }
            _ if let Some(Deduplicating(inner)) = inner.downcast_ref() => {
                Self::Deduplicating(Self::of(inner).into())
            }
            _ if let Some(Folding { fold, .. }) = inner.downcast_ref() => Self::Folding(*fold),
            _ if let Some(Summarizing { summary, .. }) = inner.downcast_ref() => {
                Self::Summarizing(summary.clone())
            }
            _ => Self::Native(function.name().to_owned()),
        }
    }

    fn make(self) -> Result<Arc<AggregateUDF>> {
        Ok(match self {
            Self::FloatExtreme(inner) => Arc::new(FloatExtreme(inner.make()?).into()),
            Self::Recomputed(inner) => recomputed(inner.make()?),
            Self::Deduplicating(inner) => deduplicating(inner.make()?),
            Self::Folding(fold) => Arc::new(Folding::new(fold).into()),
            Self::Summarizing(summary) => Arc::new(Summarizing::new(summary).into()),
            Self::Native(name) => {
                let mut all = SessionStateDefaults::default_aggregate_functions().into_iter();
                all.find(|function| function.name() == name)
                    .ok_or_else(|| Error::unsupported(name))?
            }
        })
    }
}
