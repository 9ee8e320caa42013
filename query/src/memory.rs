//! The memory that the engine's operators share.

use std::fmt;
use std::sync::Arc;

use datafusion::execution::disk_manager::DiskManagerBuilder;
use datafusion::execution::memory_pool::{FairSpillPool, MemoryConsumer, MemoryLimit, MemoryPool, MemoryReservation};
use datafusion::execution::runtime_env::{RuntimeEnv, RuntimeEnvBuilder};

use crate::error::EngineResult;

/// A merge holds a few batches of each run, so this bounds it.
const MOST_RUNS_MERGED: usize = 16;

/// A sort spills when its share is full, and must merge to do so. The engine's own pool then refuses the merge and
/// fails the query, so this one does not count merges.
#[derive(Debug)]
struct Pool(FairSpillPool);

fn is_counted(reservation: &MemoryReservation) -> bool {
    !["ExternalSorterMerge", "SortPreservingMerge"].iter().any(|name| reservation.consumer().name().starts_with(name))
}

impl fmt::Display for Pool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl MemoryPool for Pool {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn register(&self, consumer: &MemoryConsumer) {
        self.0.register(consumer);
    }

    fn unregister(&self, consumer: &MemoryConsumer) {
        self.0.unregister(consumer);
    }

    fn grow(&self, reservation: &MemoryReservation, bytes: usize) {
        self.0.grow(reservation, if is_counted(reservation) { bytes } else { 0 });
    }

    fn shrink(&self, reservation: &MemoryReservation, bytes: usize) {
        self.0.shrink(reservation, if is_counted(reservation) { bytes } else { 0 });
    }

    fn try_grow(&self, reservation: &MemoryReservation, bytes: usize) -> EngineResult<()> {
        if is_counted(reservation) { self.0.try_grow(reservation, bytes) } else { Ok(()) }
    }

    fn reserved(&self) -> usize {
        self.0.reserved()
    }

    fn memory_limit(&self) -> MemoryLimit {
        self.0.memory_limit()
    }
}

/// What does not fit `bytes` goes to temporary files, which go with the query.
pub(crate) fn limited_to(bytes: usize) -> EngineResult<Arc<RuntimeEnv>> {
    let disk = DiskManagerBuilder::default()
        .with_max_temp_directory_size(u64::MAX)
        .with_max_spill_merge_fan_in(MOST_RUNS_MERGED);
    RuntimeEnvBuilder::new()
        .with_memory_pool(Arc::new(Pool(FairSpillPool::new(bytes))))
        .with_disk_manager_builder(disk)
        .build_arc()
}
