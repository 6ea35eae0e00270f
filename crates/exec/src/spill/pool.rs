//! Decides whether an operator may hold more memory.
//!
//! It may if as much again would still be free. One operator alone then gets half of the budget, and
//! two get a third each. So there is always room for one that starts late, and for a hash table to double.
//! The whole heap must have room too, since not all memory is reported.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use datafusion::common::{Result, resources_err};
use datafusion::execution::disk_manager::DiskManagerBuilder;
use datafusion::execution::memory_pool::{MemoryLimit, MemoryPool, MemoryReservation};
use datafusion::execution::runtime_env::{RuntimeEnv, RuntimeEnvBuilder};
use limno_allocator::allocated_bytes;
use limno_storage::threads;

use super::temporary::NamelessFiles;

/// The rest of the limit is for readers, batches on their way, the program, and gaps in the heap.
const OPERATORS_PERCENT: usize = 60;
/// DataFusion's operators fail if they cannot hold a few batches.
const ALWAYS_GRANTED_BYTES: usize = 16 << 20;

/// The memory and the temporary files of a session that may take `limit` bytes.
pub fn runtime(limit: usize) -> Result<Arc<RuntimeEnv>> {
    let pool = Pool { budget: limit / 100 * OPERATORS_PERCENT, held: AtomicUsize::new(0) };
    let disk = DiskManagerBuilder::default().with_temp_file_factory(Arc::new(NamelessFiles));
    RuntimeEnvBuilder::new()
        .with_memory_pool(Arc::new(pool))
        .with_disk_manager_builder(disk)
        .build_arc()
}

/// What all operators together may hold.
pub(super) fn budget_of(pool: &dyn MemoryPool) -> usize {
    match pool.memory_limit() {
        MemoryLimit::Finite(budget) => budget,
        MemoryLimit::Infinite | MemoryLimit::Unknown => usize::MAX,
    }
}

/// What an operator gets however much the others hold.
pub(super) fn assured_bytes(pool: &dyn MemoryPool) -> usize {
    budget_of(pool) / (8 * threads())
}

/// Whether a consumer that holds `held` bytes may hold `wanted` instead.
pub(super) fn has_room(pool: &dyn MemoryPool, held: usize, wanted: usize) -> bool {
    if wanted <= held.max(assured_bytes(pool)) {
        return true;
    }
    let (budget, others) = (budget_of(pool), pool.reserved().saturating_sub(held));
    others.saturating_add(wanted.saturating_mul(2)) <= budget
        && allocated_bytes() <= budget.saturating_add(budget / 4)
}

#[derive(Debug)]
struct Pool {
    budget: usize,
    held: AtomicUsize,
}

impl fmt::Display for Pool {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} of {} bytes", self.reserved(), self.budget)
    }
}

impl MemoryPool for Pool {
    fn name(&self) -> &str {
        "limno"
    }

    fn grow(&self, _: &MemoryReservation, more: usize) {
        self.held.fetch_add(more, Relaxed);
    }

    fn shrink(&self, _: &MemoryReservation, less: usize) {
        self.held.fetch_sub(less, Relaxed);
    }

    fn try_grow(&self, reservation: &MemoryReservation, more: usize) -> Result<()> {
        let (consumer, held) = (reservation.consumer(), reservation.size());
        let wanted = held.saturating_add(more);
        let is_granted = wanted <= ALWAYS_GRANTED_BYTES
            || match consumer.can_spill() {
                true => has_room(self, held, wanted),
                // The others will make way.
                false => wanted <= self.budget,
            };
        if !is_granted {
            return resources_err!("{} needs {} MB at once", consumer.name(), wanted >> 20);
        }
        self.grow(reservation, more);
        Ok(())
    }

    fn reserved(&self) -> usize {
        self.held.load(Relaxed)
    }

    fn memory_limit(&self) -> MemoryLimit {
        MemoryLimit::Finite(self.budget)
    }
}
