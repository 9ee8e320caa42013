//! Hive text, CSV, TSV and JSON Lines reader and writer. The `pilaster` crate adds other formats and folders.
//!
//! [`TextReader`] is a [`TableReader`](scan::TableReader) over a file, bytes in memory or a stream, and [`text_writer`]
//! gives a [`TableWriter`](scan::TableWriter). [`scan`] has these and the Arrow crates.
//!
//! ```
//! use std::sync::Arc;
//!
//! use pilaster_text::scan::{Bytes, FileSource, ScanRequest, TableReader, Workers};
//! use pilaster_text::{TextFormat, TextInput, TextOptions, TextReader, text_writer};
//!
//! # fn main() -> pilaster_text::scan::Result<()> {
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("visits.jsonl");
//! let options = TextOptions::default();
//! let input = TextInput::File(Arc::new(Bytes::from("id,page\n1,home\n")));
//! let csv = TextReader::open(input, TextFormat::Csv, None, None, &options)?;
//!
//! let mut writer = text_writer(&csv.schema(), TextFormat::JsonLines, None, None, &options, &Workers::shared()?)?;
//! let mut out = std::fs::File::create(&path)?;
//! for batch in csv.batches(&ScanRequest::default())? {
//!     writer.write(batch?, &mut out)?;
//! }
//! writer.finish(&mut out)?;
//!
//! let input = TextInput::File(Arc::new(FileSource::open(&path)?));
//! let lines = TextReader::open(input, TextFormat::JsonLines, None, None, &options)?;
//! assert_eq!(lines.schema(), csv.schema());
//! # Ok(())
//! # }
//! ```

#![warn(missing_docs)]

mod charset;
mod compression;
mod dialect;
mod map_keys;
mod options;
mod read;
mod value;
mod write;

#[doc(hidden)]
pub use compression::{Packed as TextBlock, codec_of_suffix};
pub use options::{DateOrder, OnBadCell, Quote, TextFormat, TextOptions, parse_byte};
pub use pilaster_scan as scan;
#[doc(hidden)]
pub use read::{HiveSerde, JoinKey, TextJoiner};
pub use read::{TextInput, TextReader};
#[doc(hidden)]
pub use value::hive as hive_values;
#[doc(hidden)]
pub use write::{Appender as TextAppender, Encoder as TextEncoder, text_parts};
pub use write::{spell_cells, text_writer};
