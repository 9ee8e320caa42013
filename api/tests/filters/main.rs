//! Filters give the same rows however much is skipped.

#![allow(clippy::unwrap_used, clippy::panic, reason = "these are tests")]

mod agreement;
mod meaning;
mod skipping;

use std::path::Path;

use pilaster::{OutputOptions, RecordBatch, WriteOptions};

fn write(path: &Path, batches: &[RecordBatch], write: WriteOptions) -> pilaster::Result<()> {
    let mut writer = pilaster::write(path, batches[0].schema(), &OutputOptions { write, ..OutputOptions::default() })?;
    batches.iter().try_for_each(|batch| writer.write(batch))?;
    writer.finish().map(drop)
}
