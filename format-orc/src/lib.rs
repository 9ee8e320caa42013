//! Apache ORC reader and writer. The `pilaster` crate adds other formats, folders and safe replacement of files.
//!
//! [`OrcReader`] is a [`TableReader`](scan::TableReader) over a file or bytes in memory. [`writer`] gives the two halves
//! that [`parallel_writer`](scan::parallel_writer) joins. [`scan`] has these and the Arrow crates.
//!
//! ```
//! use std::sync::Arc;
//!
//! use pilaster_orc::OrcReader;
//! use pilaster_orc::scan::arrow_array::{ArrayRef, Int64Array, RecordBatch};
//! use pilaster_orc::scan::predicate::{Filter, col};
//! use pilaster_orc::scan::{Bytes, FileSource, ScanRequest, TableReader, Workers, parallel_writer};
//!
//! # fn main() -> pilaster_orc::scan::Result<()> {
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("ids.orc");
//! let batch = RecordBatch::try_from_iter([("id", Arc::new(Int64Array::from(vec![1, 2, 3])) as ArrayRef)])?;
//! let (encoder, appender) = pilaster_orc::writer(&batch.schema(), &Default::default())?;
//! let (mut writer, mut bytes) = (parallel_writer(encoder, appender, &Workers::shared()?), Vec::new());
//! writer.write(batch.clone(), &mut bytes)?;
//! writer.finish(&mut bytes)?;
//! std::fs::write(&path, &bytes)?;
//!
//! let in_memory = OrcReader::open(Arc::new(Bytes::from(bytes)), &Default::default())?;
//! for read in in_memory.batches(&ScanRequest::default())? {
//!     assert_eq!(read?.columns(), batch.columns());
//! }
//!
//! let file = OrcReader::open(Arc::new(FileSource::open(&path)?), &Default::default())?;
//! let filter = Some(Filter::bind(&col("id").gt(1), &file.schema())?);
//! let batches: Vec<_> = file.batches(&ScanRequest { filter, ..Default::default() })?.collect::<Result<_, _>>()?;
//! assert_eq!(batches[0].num_rows(), 2);
//! # Ok(())
//! # }
//! ```

#![warn(missing_docs)]

mod bloom;
mod compression;
mod proto;
mod read;
mod schema;
mod write;

pub use pilaster_scan as scan;
pub use read::OrcReader;
#[doc(hidden)]
pub use write::StoredStripe;
pub use write::{EncodedStripe, StripeAppender, StripeEncoder, writer};

const MAGIC: &[u8] = b"ORC";

/// Our `writer` in the footer. It is unassigned, so readers assume none of other writers' old faults.
const WRITER_ID: u32 = 80;

/// 2015-01-01 00:00:00 as a Unix time. Timestamps count from that wall clock in the stripe's zone.
const TIMESTAMP_EPOCH: i64 = 1_420_070_400;
