//! An operator's way to memory and to the disk.

use std::sync::Arc;

use datafusion::execution::memory_pool::{MemoryConsumer, MemoryPool, MemoryReservation};
use datafusion::physical_plan::metrics::Count;
use limno_types::Result;

use super::pool::{assured_bytes, budget_of, has_room};

const SMALL_PART_BYTES: usize = 256 << 10;

#[derive(Clone, Debug)]
pub struct Room {
    /// What an error calls the work, such as "a join".
    name: &'static str,
    pool: Arc<dyn MemoryPool>,
    pub(super) spilled_bytes: Count,
}

impl Room {
    pub fn new(name: &'static str, pool: &Arc<dyn MemoryPool>) -> Self {
        Self { name, pool: pool.clone(), spilled_bytes: Count::new() }
    }

    /// Adds what is written to disk to one of EXPLAIN ANALYZE's counts.
    pub fn counting(self, spilled_bytes: Count) -> Self {
        Self { spilled_bytes, ..self }
    }

    /// What all operators together may hold.
    pub fn budget(&self) -> usize {
        budget_of(&*self.pool)
    }

    /// For rows that are only kept for later. Reading them back costs little, so most of the memory
    /// is left for hash tables, sorts and writers.
    pub fn most_kept_bytes(&self) -> usize {
        self.budget() / 4
    }

    /// What a share is never refused, and so a good size for a buffer.
    pub fn assured_bytes(&self) -> usize {
        assured_bytes(&*self.pool)
    }

    pub fn share(&self) -> Share {
        let reservation = MemoryConsumer::new(self.name).register(&self.pool);
        Share { pool: self.pool.clone(), reservation }
    }
}

/// Memory that is counted against the limit until this is dropped. Each method takes the whole
/// amount, and not an increase.
#[derive(Debug)]
pub struct Share {
    pool: Arc<dyn MemoryPool>,
    reservation: MemoryReservation,
}

impl Share {
    pub fn bytes(&self) -> usize {
        self.reservation.size()
    }

    /// Holds that much if there is room. If not, the caller is to spill.
    #[must_use]
    pub fn allows(&self, bytes: usize) -> bool {
        let is_allowed = has_room(&*self.pool, self.bytes(), bytes);
        if is_allowed {
            self.hold(bytes);
        }
        is_allowed
    }

    /// The same for a part of rows that have been split. A small one is never worth splitting again.
    #[must_use]
    pub fn allows_part(&self, bytes: usize) -> bool {
        if bytes <= SMALL_PART_BYTES {
            self.hold(bytes);
        }
        self.allows(bytes)
    }

    /// Holds that much whatever the limit: for the least that the work needs, or to give memory back.
    pub fn hold(&self, bytes: usize) {
        self.reservation.resize(bytes);
    }

    /// For what cannot be split, such as one value. It fails if that alone is over the budget.
    pub fn require(&self, bytes: usize) -> Result<()> {
        Ok(self.reservation.try_resize(bytes)?)
    }
}
