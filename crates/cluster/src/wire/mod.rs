//! Operators, expressions and errors as bytes.
//!
//! DataFusion's encoding leaves out some details without a word. So whatever is encoded is decoded
//! again at once, and refused unless it is the same.

pub(crate) mod errors;
mod functions;
mod operators;
mod same;

use std::collections::HashMap;
use std::sync::Arc;

use arrow::datatypes::Schema;
use datafusion::execution::TaskContext;
use datafusion::execution::runtime_env::RuntimeEnv;
use datafusion::physical_plan::PhysicalExpr;
use datafusion::prelude::SessionConfig;
use datafusion_proto::physical_plan::from_proto::parse_physical_expr;
use datafusion_proto::physical_plan::to_proto::serialize_physical_expr;
use datafusion_proto::protobuf::PhysicalExprNode;
use limno::remote::Exprs;
use prost::Message;

use self::functions::Functions;
use self::same::same_exprs;
use crate::{Result, internal};

pub(crate) struct Codec {
    /// It has no functions, so that each is looked up by `functions`.
    pub(crate) context: Arc<TaskContext>,
    functions: Functions,
}

pub(crate) fn bare_context(config: SessionConfig, runtime: Arc<RuntimeEnv>) -> Arc<TaskContext> {
    let (scalar, higher, aggregate) = Default::default();
    let session = String::new();
    Arc::new(TaskContext::new(
        None,
        session,
        config,
        scalar,
        higher,
        aggregate,
        HashMap::new(),
        runtime,
    ))
}

impl Codec {
    pub(crate) fn new(time_zone: &str, runtime: Arc<RuntimeEnv>) -> Self {
        let mut config = SessionConfig::new();
        config.options_mut().execution.time_zone = Some(time_zone.to_owned());
        let functions = Functions(config.options().clone());
        Self { context: bare_context(config, runtime), functions }
    }
}

impl Exprs for Codec {
    fn encode(&self, expr: &Arc<dyn PhysicalExpr>, input: &Schema) -> Result<Vec<u8>> {
        let bytes = serialize_physical_expr(expr, &self.functions)?.encode_to_vec();
        same_exprs(expr, &self.decode(&bytes, input)?).map(|()| bytes)
    }

    fn decode(&self, bytes: &[u8], input: &Schema) -> Result<Arc<dyn PhysicalExpr>> {
        let node = PhysicalExprNode::decode(bytes).map_err(internal)?;
        Ok(parse_physical_expr(&node, &self.context, input, &self.functions)?)
    }
}
