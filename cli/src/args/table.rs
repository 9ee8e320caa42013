//! Options for tables, and the commands that only tables have.

use std::num::NonZeroU64;
use std::path::PathBuf;

use clap::{Args, Subcommand};
use pilaster::{Bucketing, Day, FileSize, HistoryColumns};

use super::write::{EncodingArgs, LayoutArgs};
use super::{PrintFormat, ReadArgs, SelectArgs, WriteArgs, trimmed};

#[derive(Args, Clone)]
#[command(next_help_heading = "Tables")]
pub struct BucketArgs {
    /// The bucket columns of the table that is written, or else of the one that is read
    #[arg(long, value_delimiter = ',', value_name = "A,B", requires = "buckets")]
    bucket_by: Vec<String>,
    /// The number of buckets
    #[arg(long, value_name = "N", requires = "bucket_by")]
    buckets: Option<u32>,
    /// Hive's hash: 1 up to Hive 2, then 2 [default for a new table: 2, or 1 with --compat legacy]
    #[arg(long, value_name = "1|2", requires = "bucket_by", value_parser = clap::value_parser!(u8).range(1..=2))]
    bucketing_version: Option<u8>,
}

impl BucketArgs {
    pub fn bucketing(&self) -> Option<Bucketing> {
        self.buckets.map(|count| Bucketing {
            columns: trimmed(&self.bucket_by),
            count,
            version: self.bucketing_version,
        })
    }
}

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Tables")]
pub struct SizeArgs {
    /// Files of exactly this many rows, but for the last of each partition or bucket
    #[arg(long, value_name = "N", conflicts_with = "bytes_per_file")]
    rows_per_file: Option<NonZeroU64>,
    /// Files within 10% of this size, such as 128M, but for the last of each partition or bucket
    #[arg(long, visible_alias = "target-size", value_name = "BYTES", value_parser = pilaster::parse_size)]
    bytes_per_file: Option<usize>,
}

impl SizeArgs {
    pub fn file_size(&self) -> Option<FileSize> {
        let bytes = self.bytes_per_file.and_then(|bytes| NonZeroU64::new(bytes as u64));
        self.rows_per_file.map(FileSize::Rows).or(bytes.map(FileSize::Bytes))
    }
}

#[derive(Args)]
pub struct CompactArgs {
    /// The table's folder, or one partition's
    pub table: PathBuf,
    /// Say what would be merged, and change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Merge numbered files such as 000003_0 even if they seem to be buckets
    #[arg(long, conflicts_with = "bucket_by")]
    pub not_bucketed: bool,
    #[command(flatten)]
    pub size: SizeArgs,
    #[command(flatten)]
    pub encoding: EncodingArgs,
    #[command(flatten)]
    pub read: ReadArgs,
}

#[derive(Subcommand)]
pub enum HistoryCommand {
    /// Merge a day's changed rows, or its full snapshot, into a history table
    #[command(after_help = super::examples::MERGE)]
    Merge(MergeArgs),
    /// Print a history table as it stood on a day
    #[command(after_help = super::examples::AS_OF)]
    AsOf(AsOfArgs),
}

#[derive(Args)]
pub struct DateColumnArgs {
    /// The column with the first day on which a row held
    #[arg(long, value_name = "NAME", default_value_t = HistoryColumns::default().start)]
    start_column: String,
    /// The column with the last day, which is 9999-12-31 while the row holds
    #[arg(long, value_name = "NAME", default_value_t = HistoryColumns::default().end)]
    end_column: String,
}

impl DateColumnArgs {
    pub fn columns(&self) -> HistoryColumns {
        HistoryColumns { start: self.start_column.clone(), end: self.end_column.clone() }
    }
}

#[derive(Args)]
pub struct MergeArgs {
    /// The history table's folder; the first merge makes it
    pub table: PathBuf,
    /// The day's rows: files, table folders, globs, or - for standard input
    #[arg(required = true)]
    pub changes: Vec<PathBuf>,
    /// The columns that identify a row
    #[arg(long, required = true, value_delimiter = ',', value_name = "A,B")]
    key: Vec<String>,
    /// The day of the rows, such as 2024-01-31
    #[arg(long)]
    pub date: Day,
    /// The rows are the whole table on that day, so keys that they lack are closed
    #[arg(long)]
    pub snapshot: bool,
    #[command(flatten)]
    pub dates: DateColumnArgs,
    #[command(flatten)]
    pub select: SelectArgs,
    #[command(flatten)]
    pub layout: LayoutArgs,
    #[command(flatten)]
    pub read: ReadArgs,
}

impl MergeArgs {
    pub fn key(&self) -> Vec<String> {
        trimmed(&self.key)
    }
}

#[derive(Args)]
pub struct AsOfArgs {
    /// The history table
    pub table: PathBuf,
    /// Such as 2024-01-31
    pub date: Day,
    /// A file or table folder to write, as `convert` would [default: print the rows]
    #[arg(conflicts_with = "format")]
    pub output: Option<PathBuf>,
    /// How to print [default: table on a terminal, else csv]
    #[arg(long, value_enum)]
    pub format: Option<PrintFormat>,
    /// Keep the two date columns
    #[arg(long)]
    pub with_dates: bool,
    #[command(flatten)]
    pub dates: DateColumnArgs,
    #[command(flatten)]
    pub select: SelectArgs,
    #[command(flatten)]
    pub write: WriteArgs,
    #[command(flatten)]
    pub read: ReadArgs,
}
