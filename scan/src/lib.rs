//! What Pilaster's formats share: byte sources, errors, types, and the reader and writer traits.
//!
//! A reader's schema holds *logical* types ([`types::logical_type`]). Its batches may hold any *layout* of those
//! types ([`layout`]), so that dictionaries, views and narrow decimals reach a writer as they were decoded.

pub mod calendar;
pub mod columnar;
pub mod conform;
pub mod dictionary;
mod driver;
mod error;
pub mod hive_type;
pub mod inspection;
pub mod layout;
mod options;
pub mod predicate;
mod projection;
pub mod pushdown;
mod reader;
mod selection;
mod source;
pub mod spell;
pub mod types;
pub mod verify;
mod workers;
mod writer;
pub mod zone;

pub use driver::OrderedBatches;
pub use error::{Error, ErrorKind, Result};
pub use options::{Compat, Compression, SortKey, WriteOptions, WriterHints, parse_size, parse_time_unit};
pub use projection::Projection;
pub use reader::{ScanRequest, Split, Splits, TableReader, UserMetadata};
pub use selection::RowSelection;
pub use source::{ByteSource, FileSource, checked_len};
pub use workers::{Pending, Workers};
pub use writer::{PartAppender, PartEncoder, PartLimits, TableWriter, parallel_writer};
