//! Read, write, inspect and convert ORC, Parquet and Hive text with no JVM.
//!
//! ```
//! # fn main() -> pilaster::Result<()> {
//! # let folder = tempfile::tempdir()?;
//! # let (csv, orc) = (folder.path().join("visits.csv"), folder.path().join("visits.orc"));
//! # std::fs::write(&csv, "id,page\n1,home\n2,cart\n")?;
//! let summary = pilaster::convert(&csv, &orc)?;
//! assert_eq!(summary.rows, 2);
//!
//! for batch in pilaster::open(&orc)?.scan().columns(&["page"])?.limit(10).batches()? {
//!     assert_eq!(batch?.num_columns(), 1);
//! }
//! # Ok(())
//! # }
//! ```

#![warn(missing_docs)]

use std::path::Path;

pub use arrow_array::{self, RecordBatch};
pub use arrow_schema::{self, SchemaRef};
pub use pilaster_hiveql::parse_predicate;
#[cfg(feature = "sql")]
pub use pilaster_query as sql;
pub use pilaster_scan::calendar::Calendar;
pub use pilaster_scan::hive_type::{parse_schema, schema_text, type_text};
pub use pilaster_scan::predicate::{Column, Comparison, Literal, Operand, Predicate, col};
pub use pilaster_scan::pushdown::{ScanStats, Skipped, Step};
pub use pilaster_scan::verify::Verification;
pub use pilaster_scan::{
    Compat, Compression, Error, ErrorKind, Result, RowSelection, SortKey, UserMetadata, Workers, WriteOptions,
    WriterHints, inspection, parse_size, parse_time_unit,
};
pub use pilaster_table::{
    Advice, AdviseOptions, ColumnDifference, ColumnTotal, Diff, DiffOptions, FileReport, Finding, Goal,
    PartitionReport, RowDifference, SizeClass, TableReport, Trial, advise, compact_with_progress, diff,
    merge_history_with_progress, verify,
};
pub use pilaster_table::{
    Batches, Bucketing, CompactOptions, Compaction, Dataset, Day, Destination, FileSize, FindOptions, Format,
    HistoryColumns, Inputs, MemoryLimit, MergeOptions, MergeSummary, Merged, OutputOptions, Progress, Pruned,
    ReadOptions, Scan, Summary, WriteIds, Writer, compact, discard_staged_files, is_being_written, merge_history,
};
pub use pilaster_text::{self as text, TextFormat, TextOptions};

// It is a link to docs/library.md, some of whose examples need `sql`.
#[cfg(all(doctest, feature = "sql"))]
#[doc = include_str!("../README.md")]
struct ManualExamples;

/// Opens a file, a table folder or a glob with default settings. See [`Dataset::open`] for more.
pub fn open(path: impl AsRef<Path>) -> Result<Dataset> {
    Dataset::open(Inputs::find(&[path], None)?, &ReadOptions::default())
}

/// Starts a file in the format that its name asks for, or a table folder. It appears when [`Writer::finish`] succeeds.
pub fn write(path: impl AsRef<Path>, schema: SchemaRef, options: &OutputOptions) -> Result<Writer> {
    Writer::new(Destination::file(path), schema, options, &Workers::shared()?)
}

/// Converts with default settings. See [`Scan::write`] for more.
pub fn convert(input: impl AsRef<Path>, output: impl AsRef<Path>) -> Result<Summary> {
    open(input)?.scan().write(Destination::file(output), &OutputOptions::default(), |_| {})
}
