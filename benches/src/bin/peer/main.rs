//! Reads files with the `orc-rust` and `parquet` crates, as peers in the race and as judges of what Pilaster writes.

mod orc_crate;
mod parquet_crate;

use std::ops::Range;
use std::path::PathBuf;

use clap::{Parser, ValueEnum};
use pilaster_benches::{Result, print_time};
use rayon::prelude::*;

const BATCH_ROWS: usize = 8192;

#[derive(Clone, Copy, ValueEnum)]
enum Action {
    /// Decodes an ORC file on all cores and prints the seconds.
    ReadOrc,
    /// Decodes a Parquet file on all cores and prints the seconds.
    ReadParquet,
    /// Prints an ORC file as an Arrow IPC stream.
    PrintOrc,
    /// The same with timestamps in microseconds, which reach beyond the years 1677 to 2262.
    PrintOrcMicros,
    /// Prints a Parquet file as an Arrow IPC stream.
    PrintParquet,
    /// Parses a Parquet footer into a schema and prints the seconds.
    OpenParquet,
    /// Decompresses a Parquet file's Snappy pages on all cores with Pilaster's codec and prints the seconds.
    UndoSnappy,
}

#[derive(Parser)]
struct Arguments {
    action: Action,
    file: PathBuf,
}

/// Calls `read` in parallel with each stripe or row group, and with shares of the columns if cores would be idle.
fn read_in_parallel(
    parts: usize,
    columns: usize,
    read: impl Fn(usize, Range<usize>) -> Result<()> + Sync,
) -> Result<()> {
    let shares = (4 * rayon::current_num_threads()).div_ceil(parts.max(1)).min(columns);
    (0..parts * shares).into_par_iter().with_max_len(1).try_for_each(|task| {
        let share = task % shares;
        read(task / shares, share * columns / shares..(share + 1) * columns / shares)
    })
}

fn main() -> Result<()> {
    let Arguments { action, file } = Arguments::parse();
    match action {
        Action::ReadOrc => print_time(|| orc_crate::read(&file)),
        Action::ReadParquet => print_time(|| parquet_crate::read(&file)),
        Action::PrintOrc => orc_crate::print(&file, orc_rust::schema::TimestampPrecision::Nanosecond),
        Action::PrintOrcMicros => orc_crate::print(&file, orc_rust::schema::TimestampPrecision::Microsecond),
        Action::PrintParquet => parquet_crate::print(&file),
        Action::OpenParquet => print_time(|| parquet_crate::open(&file)),
        Action::UndoSnappy => {
            let pages = parquet_crate::stored_pages(&file)?;
            print_time(|| parquet_crate::undo_snappy(&pages))
        }
    }
}
