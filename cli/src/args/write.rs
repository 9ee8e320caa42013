//! Options for what is written.

use std::num::NonZeroUsize;

use clap::Args;
use pilaster::{Compat, Compression, Error, Format, OutputOptions, Result, SortKey, WriteOptions};

use super::table::SizeArgs;
use super::{ReadArgs, trimmed};

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Writing")]
pub struct WriteArgs {
    /// Replace the file or table if it exists
    #[arg(long, group = "mode")]
    overwrite: bool,
    /// Replace only the partitions that get rows
    #[arg(long, group = "mode")]
    overwrite_partitions: bool,
    /// Add to the table, in its format and layout
    #[arg(long, group = "mode")]
    append: bool,
    #[command(flatten)]
    layout: LayoutArgs,
}

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Writing")]
pub struct LayoutArgs {
    /// orc, parquet, csv, tsv, hive, jsonl or arrow [default: as the table has, or by extension]
    #[arg(long, value_name = "FORMAT")]
    to: Option<Format>,
    /// Write a folder for each value of these columns
    #[arg(long, value_delimiter = ',', value_name = "A,B", help_heading = "Tables")]
    partition_by: Vec<String>,
    #[command(flatten)]
    size: SizeArgs,
    #[command(flatten)]
    encoding: EncodingArgs,
}

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Writing")]
pub struct EncodingArgs {
    /// none, zstd, zlib, gzip, snappy, lz4, brotli or bzip2 [default: by --compat; for text, by suffix]
    #[arg(long)]
    codec: Option<Compression>,
    /// The codec's level
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    level: Option<i32>,
    /// Who must be able to read it: legacy (Hive 2.3), default (Spark 3.5, DuckDB, ...) or latest (current Arrow)
    #[arg(long, default_value = "default", value_name = "LEVEL")]
    compat: Compat,
    /// Columns that get Bloom filters
    #[arg(long, value_delimiter = ',', value_name = "A,B")]
    bloom: Vec<String>,
    /// The false positive rate of Bloom filters [default: 0.01]
    #[arg(long, value_name = "RATE")]
    bloom_fpp: Option<f64>,
    /// Sort the rows, within each partition and bucket, such as 'day, clicks desc'
    #[arg(long, value_delimiter = ',', value_name = "A,B")]
    sort_by: Vec<SortKey>,
    /// The size of a stripe or row group before encoding, such as 128M
    #[arg(long, visible_alias = "row-group-size", value_name = "BYTES", value_parser = pilaster::parse_size)]
    stripe_size: Option<usize>,
    /// The most rows in a stripe or row group
    #[arg(long, visible_alias = "stripe-rows", value_name = "N")]
    row_group_rows: Option<NonZeroUsize>,
    /// Rows between index entries: ORC's row index stride (0 for no index), or the most rows in a Parquet page
    #[arg(long, visible_alias = "row-index-stride", value_name = "N")]
    stride: Option<usize>,
    /// User metadata to attach; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_value)]
    metadata: Vec<(String, Vec<u8>)>,
}

fn key_value(text: &str) -> Result<(String, Vec<u8>)> {
    let (key, value) = text.split_once('=').ok_or_else(|| Error::invalid_argument("write it as KEY=VALUE"))?;
    Ok((key.to_owned(), value.into()))
}

impl WriteArgs {
    pub fn options(&self, read: &ReadArgs) -> OutputOptions {
        let Self { overwrite, overwrite_partitions, append, .. } = *self;
        OutputOptions { overwrite, overwrite_partitions, append, ..self.layout.options(read) }
    }
}

impl LayoutArgs {
    pub fn options(&self, read: &ReadArgs) -> OutputOptions {
        OutputOptions {
            format: self.to,
            partition_by: trimmed(&self.partition_by),
            bucketing: read.buckets.bucketing(),
            file_size: self.size.file_size(),
            memory_limit: read.memory_limit,
            write: self.encoding.options(),
            ..OutputOptions::default()
        }
    }
}

impl EncodingArgs {
    pub fn options(&self) -> WriteOptions {
        WriteOptions {
            compression: self.codec,
            level: self.level,
            compat: self.compat,
            bloom_columns: trimmed(&self.bloom),
            bloom_false_positives: self.bloom_fpp,
            part_bytes: self.stripe_size,
            part_rows: self.row_group_rows.map(usize::from),
            index_stride: self.stride,
            sorted_by: self.sort_by.clone(),
            metadata: self.metadata.clone(),
            ..WriteOptions::default()
        }
    }
}
