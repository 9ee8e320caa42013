//! Counts what each step of a scan skips.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

/// A way to rule out rows, in the order that they are tried.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Step {
    /// The values in folder names.
    Partition,
    /// Those of a file, a stripe or a row group.
    Statistics,
    /// ORC's row index, or Parquet's page index.
    Index,
    /// A Bloom filter that lacks every wanted value.
    BloomFilter,
    /// A dictionary of which no entry passes.
    Dictionary,
    /// The decoded values of the filter's columns. Only rows are counted.
    Values,
}

impl Step {
    /// Every step, in order.
    pub const ALL: [Self; 6] =
        [Self::Partition, Self::Statistics, Self::Index, Self::BloomFilter, Self::Dictionary, Self::Values];
}

/// A file or stripe counts for the step that ruled out its last row.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Skipped {
    /// Whole files.
    pub files: u64,
    /// ORC stripes and Parquet row groups.
    pub stripes: u64,
    /// Parquet data pages, and ORC's groups of rows between index entries.
    pub pages: u64,
    /// Rows, also those of the files, stripes and pages.
    pub rows: u64,
    /// As stored.
    pub bytes: u64,
}

/// Where a scan counts what it skips. Clones share their counts.
#[derive(Debug, Clone, Default)]
pub struct ScanStats(Arc<Mutex<[Skipped; Step::ALL.len()]>>);

impl ScanStats {
    /// What `step` has skipped in the latest run.
    pub fn skipped(&self, step: Step) -> Skipped {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)[step as usize]
    }

    #[doc(hidden)]
    pub fn add(&self, step: Step, more: Skipped) {
        let Skipped { files, stripes, pages, rows, bytes } =
            &mut self.0.lock().unwrap_or_else(PoisonError::into_inner)[step as usize];
        let counts = [files, stripes, pages, rows, bytes].into_iter();
        for (count, more) in counts.zip([more.files, more.stripes, more.pages, more.rows, more.bytes]) {
            *count = count.saturating_add(more);
        }
    }

    /// Forgets the counts, for a scan that starts again.
    pub fn reset(&self) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Default::default();
    }
}

pub(super) struct FileTally {
    stats: ScanStats,
    rows_left: AtomicU64,
}

impl FileTally {
    pub fn new(stats: ScanStats, rows: Option<u64>) -> Self {
        Self { stats, rows_left: rows.unwrap_or(u64::MAX).into() }
    }

    pub fn add(&self, step: Step, skipped: Skipped) {
        let is_last = step != Step::Values && self.rows_left.fetch_sub(skipped.rows, Ordering::Relaxed) == skipped.rows;
        self.stats.add(step, Skipped { files: is_last.into(), ..skipped });
    }
}
