//! How a memory limit is shared out.
//!
//! Half goes to the threads that decode and encode, and about a third to rows that wait to be sorted or partitioned.

use std::str::FromStr;

use pilaster_scan::inspection::{Column, Detail};
use pilaster_scan::{Error, Result, parse_size};

use crate::{Dataset, Format};

const MIB: usize = 1 << 20;
const LEAST: usize = 128 * MIB;
/// What the program takes before it holds any rows.
const BASE: usize = 32 * MIB;
/// What a thread of a scan may hold.
const SCAN_BYTES: usize = 24 * MIB;

/// A bound on the memory of a whole process that runs one conversion, compaction or merge.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct MemoryLimit(usize);

/// A size such as `256M`.
impl FromStr for MemoryLimit {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::new(parse_size(text)?)
    }
}

impl MemoryLimit {
    /// The least is 128 MiB.
    pub fn new(bytes: usize) -> Result<Self> {
        match bytes >= LEAST {
            true => Ok(Self(bytes)),
            false => Err(Error::invalid_argument("a memory limit must be at least 128M")),
        }
    }

    /// The limit in bytes.
    pub fn bytes(self) -> usize {
        self.0
    }

    /// The most threads that fit. Give no more to [`Workers::new`](pilaster_scan::Workers::new).
    pub fn threads(self) -> usize {
        (self.0 / 2 / (SCAN_BYTES + self.part_bytes().unwrap_or(64 * MIB) * 5 / 2)).max(1)
    }

    /// What is left for writing rows from `input`. Parquet without a page index may have one page for each column of a
    /// row group, and the pages of two row groups are then alive at once.
    pub(crate) fn after_reading(self, input: &Dataset) -> Self {
        let largest =
            input.members.iter().filter(|member| member.format == Format::Parquet).max_by_key(|member| member.size);
        let found = largest.and_then(|member| member.reader.inspect(Detail::Summary).ok());
        let is_indexed = |column: &Column| column.indexes.iter().any(|index| index.ends_with("index"));
        let parts =
            found.into_iter().filter(|found| !found.columns.iter().any(is_indexed)).flat_map(|found| found.parts);
        let pages = parts.map(|part| (part.bytes as usize).saturating_mul(4)).max().unwrap_or(0);
        Self(self.0.saturating_sub(pages).max(LEAST))
    }

    /// The most splits of ORC or Parquet to decode at once. Each holds whole pages, which some writers make very large.
    pub(crate) fn splits(self) -> usize {
        (self.0 / (192 * MIB)).max(1)
    }

    /// The size of a stripe or row group before encoding, if it must be below the usual.
    pub(crate) fn part_bytes(self) -> Option<usize> {
        Some((self.0 / 64).max(16 * MIB).min(self.0 / 16)).filter(|bytes| *bytes < 48 * MIB)
    }

    /// How much may wait to be sorted or partitioned before it goes to disk.
    pub(crate) fn held_bytes(limit: Option<Self>) -> usize {
        let usual = || (memory_of_machine().unwrap_or(usize::MAX) / 4).clamp(32 * MIB, 1024 * MIB);
        limit.map_or_else(usual, |limit| limit.0 * 2 / 5 - BASE)
    }
}

/// The memory of the machine or of the container, where Linux tells it.
pub fn memory_of_machine() -> Option<usize> {
    let first_number =
        |path| std::fs::read_to_string(path).ok()?.split_whitespace().find_map(|word| word.parse::<usize>().ok());
    let containers = ["/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"].map(first_number);
    containers
        .into_iter()
        .chain([first_number("/proc/meminfo").map(|kilobytes| kilobytes.saturating_mul(1024))])
        .flatten()
        .min()
}
