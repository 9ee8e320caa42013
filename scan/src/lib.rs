//! What Pilaster's formats share: byte sources, errors, types, and the reader and writer traits.
//!
//! A reader's schema holds *logical* types (`Utf8`, `Decimal128`, ...). Its batches may hold any *layout* of those
//! types, so that dictionaries, views and narrow decimals reach a writer as they were decoded.

#![warn(missing_docs)]

#[doc(hidden)]
pub mod calendar;
#[doc(hidden)]
pub mod columnar;
#[doc(hidden)]
pub mod conform;
#[doc(hidden)]
pub mod dictionary;
mod driver;
mod error;
pub mod hive_type;
pub mod inspection;
#[doc(hidden)]
pub mod layout;
pub mod limits;
mod options;
pub mod predicate;
mod projection;
#[doc(hidden)]
pub mod pushdown;
mod reader;
mod selection;
mod source;
#[doc(hidden)]
pub mod spell;
#[doc(hidden)]
pub mod types;
#[doc(hidden)]
pub mod verify;
mod workers;
mod writer;
#[doc(hidden)]
pub mod zone;

pub use bytes::Bytes;
pub use calendar::Calendar;
pub use driver::OrderedBatches;
pub use error::{Error, ErrorKind, Result};
pub use options::{Compat, Compression, SortKey, WriteOptions, WriterHints, parse_size, parse_time_unit};
pub use projection::Projection;
pub use pushdown::{ScanStats, Skipped, Step};
pub use reader::{ScanRequest, Split, Splits, TableReader, UserMetadata};
pub use selection::RowSelection;
pub use source::{ByteSource, FileSource, checked_len};
pub use verify::Verification;
pub use workers::{Pending, Workers};
pub use writer::{PartAppender, PartEncoder, PartLimits, TableWriter, parallel_writer};
pub use {arrow_array, arrow_schema};
