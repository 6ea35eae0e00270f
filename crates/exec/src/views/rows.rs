//! A query with no aggregate or window: the rows that came are added, and those that went are found.

use arrow::array::AsArray;
use arrow::datatypes::Int64Type;
use datafusion::logical_expr::{JoinType, LogicalPlan, lit};
use futures::TryStreamExt;
use limno_types::{Error, Result};
use roaring::RoaringTreemap;

use super::linear::follow;
use super::{Change, Edits, Stored};
use crate::changes::{Bag, Signed, exact_key};
use crate::execution::Execution;
use crate::spill::Room;

pub struct Plain(pub(super) LogicalPlan);

impl Plain {
    pub async fn edits(
        &self,
        execution: &Execution,
        changes: &[Change],
        stored: Stored,
    ) -> Result<Edits> {
        let change = follow(execution, &self.0, changes)?;
        if let Signed { came, gone: None } = &change {
            return Ok(Edits { added: came.as_ref().map(Bag::relation), ..Edits::default() });
        }
        let Some(net) = change.net()? else { return Ok(Edits::default()) };
        let net = net.held().await?.rows;
        let gone = net.filter(net.split_last().0.lt(lit(0_i64)))?;
        let removed = addresses(gone, Bag::new(execution, stored.rows.plan)).await?;
        Ok(Edits { removed, added: Some(net.positive_copies()?.relation()) })
    }
}

/// Of as many stored copies of each row as its weight says.
async fn addresses(gone: Bag<'_>, stored: Bag<'_>) -> Result<RoaringTreemap> {
    let keyed = |rows: &Bag| {
        let (last, values) = rows.split_last();
        let keys = values.into_iter().map(|value| exact_key(rows, value));
        keys.chain([Ok(last)]).collect::<Result<Vec<_>>>()
    };
    let (execution, stored) = (gone.execution, stored.cast(&gone.types())?);
    let (gone, stored) =
        (gone.select(keyed(&gone)?)?.held().await?, stored.select(keyed(&stored)?)?);
    let mut found = RoaringTreemap::new();
    if gone.count == 0 {
        return Ok(found);
    }
    let keys = stored.split_last().1;
    let candidates = stored.listing(&keys, &gone).await?;
    let pairs = candidates.join(&keys, JoinType::Inner, &gone.numbered)?;
    let (address, others) = pairs.split_last();
    let wanted = [address, others[keys.len()].clone(), others[keys.len() + 1].clone()];
    let memory = Room::new("a refresh", &execution.state.runtime_env().memory_pool).share();
    memory.hold(size_of::<i64>() * gone.count);
    let (mut taken, mut unfinished) = (vec![0_i64; gone.count], gone.count);
    let (_, mut batches) = execution.stream(pairs.select(wanted)?.relation()).await?;
    while let Some(batch) = batches.try_next().await? {
        let [addresses, weights, numbers] =
            [0, 1, 2].map(|n| batch.column(n).as_primitive::<Int64Type>().values());
        for ((address, weight), number) in addresses.iter().zip(weights).zip(numbers) {
            let taken = &mut taken[*number as usize];
            if *taken < -weight {
                *taken += 1;
                found.insert(*address as u64);
                unfinished -= usize::from(*taken == -weight);
            }
        }
    }
    match unfinished {
        0 => Ok(found),
        _ => Err(Error::statement("the view lacks a row that its sources have lost")),
    }
}
