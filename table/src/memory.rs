//! How a memory limit is shared out.
//!
//! Half goes to the threads that decode and encode, and most of the rest to rows that wait to be sorted or partitioned.

use pilaster_scan::{Error, Result};

const MIB: usize = 1 << 20;
/// What the program takes before it holds any rows.
const BASE: usize = 44 * MIB;
/// What a thread of a scan may hold.
const SCAN_BYTES: usize = 24 * MIB;

/// A bound on the memory of a whole process that runs one conversion, compaction or merge.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct MemoryLimit(usize);

impl MemoryLimit {
    pub fn new(bytes: usize) -> Result<Self> {
        match bytes >= 128 * MIB {
            true => Ok(Self(bytes)),
            false => Err(Error::invalid_argument("a memory limit must be at least 128M")),
        }
    }

    /// The most threads that fit. Give no more to [`Workers::new`](pilaster_scan::Workers::new).
    pub fn threads(self) -> usize {
        (self.0 / 2 / (SCAN_BYTES + self.part_bytes().unwrap_or(64 * MIB) * 5 / 2)).max(1)
    }

    /// The size of a stripe or row group before encoding, if it must be below the usual.
    pub(crate) fn part_bytes(self) -> Option<usize> {
        Some((self.0 / 64).max(16 * MIB).min(self.0 / 16)).filter(|bytes| *bytes < 48 * MIB)
    }

    /// How much may wait to be sorted or partitioned before it goes to disk.
    pub(crate) fn held_bytes(limit: Option<Self>) -> usize {
        limit.map_or(512 * MIB, |limit| limit.0 / 2 - BASE)
    }
}
