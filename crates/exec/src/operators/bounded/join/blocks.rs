//! Joins a block of one side at a time with all of the other, which is read again for each.
//!
//! The side in blocks is the one whose rows the join may give without a match, or only once. Each of
//! its rows then meets all of the other side in one go.

use std::sync::Arc;

use datafusion::common::JoinType;
use futures::{StreamExt, TryStreamExt, stream};
use limno_types::Result;

use super::shape::{Shape, Side};
use super::{Joiner, table_bytes};
use crate::operators::bounded::given::{deferred, listed};
use crate::scan::Batches;
use crate::spill::{Spool, bytes_of};

impl Joiner {
    pub(super) fn in_blocks(self, left: Arc<Spool>, right: Arc<Spool>) -> Batches {
        let side = match self.shape.kind {
            JoinType::Full => return self.full_in_blocks(left, right),
            JoinType::Inner if left.bytes() <= right.bytes() => Side::Left,
            _ if self.shape.streams_right() => Side::Right,
            _ => Side::Left,
        };
        let blocks = stream::try_unfold(0, move |first| {
            std::future::ready(self.next_block(&left, &right, side, first))
        });
        blocks.try_flatten().boxed()
    }

    /// The rows for the block that starts at batch `first`, and where the next one starts.
    fn next_block(
        &self,
        left: &Arc<Spool>,
        right: &Arc<Spool>,
        side: Side,
        first: usize,
    ) -> Result<Option<(Batches, usize)>> {
        let (divided, whole) = if side == Side::Left { (left, right) } else { (right, left) };
        let (share, mut block) = (self.room.share(), Vec::new());
        for number in first..divided.batch_count() {
            let batch = divided.batch(number)?;
            let bytes = share.bytes() + table_bytes(batch.num_rows(), bytes_of(&batch));
            if !share.allows_part(bytes) && !block.is_empty() {
                break;
            }
            block.push(batch);
        }
        if block.is_empty() {
            return Ok(None);
        }
        let (next, block, whole) = (first + block.len(), listed(block), whole.clone().stream());
        let (left, right) = if side == Side::Left { (block, whole) } else { (whole, block) };
        Ok(Some((self.in_memory(left, right, side, share)?, next)))
    }

    /// A left join, and then the rows on the right that have no match.
    fn full_in_blocks(self, left: Arc<Spool>, right: Arc<Spool>) -> Batches {
        let shape = || Shape::clone(&self.shape);
        let with = |shape: Shape| Self { shape: shape.into(), ..self.clone() };
        let outer = with(Shape { kind: JoinType::Left, ..shape() });
        let anti =
            with(Shape { kind: JoinType::RightAnti, projection: None, fetch: None, ..shape() });
        let unmatched = anti.in_blocks(left.clone(), right.clone());
        // Joining them with no rows gives them their NULLs.
        let padded = async move {
            self.in_memory(listed(Vec::new()), unmatched, Side::Left, self.room.share())
        };
        outer.in_blocks(left, right).chain(deferred(padded)).boxed()
    }
}
