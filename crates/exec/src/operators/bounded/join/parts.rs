//! Splits both sides of a join by their keys, and joins each pair of parts.

use std::sync::Arc;

use arrow::array::Array;
use datafusion::common::NullEquality;
use datafusion::physical_expr_common::utils::evaluate_expressions_to_arrays;
use futures::{StreamExt, TryStreamExt, stream};
use limno_types::Result;

use super::shape::Side;
use super::{Joiner, table_bytes};
use crate::operators::bounded::given::deferred;
use crate::scan::Batches;
use crate::spill::{Scatter, Spool};

impl Joiner {
    pub(super) async fn in_parts(
        self,
        left: Batches,
        right: Batches,
        level: usize,
    ) -> Result<Batches> {
        let left = self.split(left, Side::Left, level).await?;
        let right = self.split(right, Side::Right, level).await?;
        let [left_rows, right_rows]: [usize; 2] =
            [&left, &right].map(|parts| parts.iter().map(Spool::rows).sum());
        let pairs =
            left.into_iter().zip(right).filter(|(left, right)| left.rows() + right.rows() > 0);
        let joined = stream::iter(pairs).flat_map(move |(left, right)| {
            // Both sides of this part are then mostly one key's, and would not split again.
            let is_skewed = left.rows() > left_rows / 2 && right.rows() > right_rows / 2;
            self.clone().join_pair(left.into(), right.into(), level, is_skewed)
        });
        Ok(joined.boxed())
    }

    fn join_pair(
        self,
        left: Arc<Spool>,
        right: Arc<Spool>,
        level: usize,
        is_skewed: bool,
    ) -> Batches {
        deferred(async move {
            let [left_bytes, right_bytes] =
                [&left, &right].map(|part| table_bytes(part.rows(), part.bytes()));
            let smaller = if left_bytes <= right_bytes { Side::Left } else { Side::Right };
            let share = self.room.share();
            if share.allows_part(left_bytes.min(right_bytes)) {
                self.in_memory(left.stream(), right.stream(), smaller, share)
            } else if is_skewed || level == Scatter::LAST_LEVEL {
                Ok(self.in_blocks(left, right))
            } else {
                self.in_parts(left.stream(), right.stream(), level + 1).await
            }
        })
    }

    async fn split(&self, mut rows: Batches, side: Side, level: usize) -> Result<Vec<Spool>> {
        let mut scatter = Scatter::new(&self.room, Scatter::PARTS, level);
        let (keys, mut turn) = (self.shape.keys_of(side), 0);
        while let Some(batch) = rows.try_next().await? {
            let keys = evaluate_expressions_to_arrays(&keys, &batch)?;
            let mut parts = scatter.parts_of(&keys, batch.num_rows())?;
            if self.shape.nulls == NullEquality::NullEqualsNothing {
                // NULL is often the commonest key. It matches nothing, so any part will do.
                for nulls in keys.iter().filter_map(|key| key.logical_nulls()) {
                    for row in (!nulls.inner()).set_indices() {
                        turn = (turn + 1) % Scatter::PARTS;
                        parts[row] = turn;
                    }
                }
            }
            scatter.push_into(batch, parts)?;
        }
        scatter.finish()
    }
}
