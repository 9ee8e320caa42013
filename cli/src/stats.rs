//! What `--stats` says of a filter.

use pilaster::{Pruned, ScanStats, Skipped, Step};

use crate::note;

pub fn print_pruned(Pruned { partition_folders, bucket_files }: Pruned) {
    if partition_folders > 0 {
        note(&format!("skipped by partition: folders: {partition_folders}"));
    }
    if bucket_files > 0 {
        note(&format!("skipped by bucket: files: {bucket_files}"));
    }
}

/// Prints a line for each step that skipped anything.
pub fn print_skipped(stats: &ScanStats) {
    for step in Step::ALL {
        let Skipped { files, stripes, pages, rows, bytes } = stats.skipped(step);
        let name = match step {
            Step::Partition => "partition",
            Step::Statistics => "statistics",
            Step::Index => "index",
            Step::BloomFilter => "Bloom filter",
            Step::Dictionary => "dictionary",
            Step::Values => "values",
        };
        match step {
            _ if files == 0 && rows == 0 => {}
            Step::Values => note(&format!("skipped by {name}: rows: {rows}")),
            _ => note(&format!(
                "skipped by {name}: files: {files}, stripes: {stripes}, pages: {pages}, rows: {rows}, bytes: {bytes}"
            )),
        }
    }
}
