//! Apache Parquet reader and writer. The `pilaster` crate adds other formats, folders and safe replacement of files.
//!
//! [`ParquetReader`] is a [`TableReader`](scan::TableReader) over a file or bytes in memory. [`writer`] gives the two halves
//! that [`parallel_writer`](scan::parallel_writer) joins. [`scan`] has these and the Arrow crates.
//!
//! ```
//! use std::sync::Arc;
//!
//! use pilaster_parquet::ParquetReader;
//! use pilaster_parquet::scan::arrow_array::{ArrayRef, Int64Array, RecordBatch};
//! use pilaster_parquet::scan::predicate::{Filter, col};
//! use pilaster_parquet::scan::{Bytes, FileSource, ScanRequest, TableReader, Workers, parallel_writer};
//!
//! # fn main() -> pilaster_parquet::scan::Result<()> {
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("ids.parquet");
//! let batch = RecordBatch::try_from_iter([("id", Arc::new(Int64Array::from(vec![1, 2, 3])) as ArrayRef)])?;
//! let (encoder, appender) = pilaster_parquet::writer(batch.schema(), &Default::default())?;
//! let (mut writer, mut bytes) = (parallel_writer(encoder, appender, &Workers::shared()?), Vec::new());
//! writer.write(batch.clone(), &mut bytes)?;
//! writer.finish(&mut bytes)?;
//! std::fs::write(&path, &bytes)?;
//!
//! let in_memory = ParquetReader::open(Arc::new(Bytes::from(bytes)), &Default::default())?;
//! for read in in_memory.batches(&ScanRequest::default())? {
//!     assert_eq!(read?.columns(), batch.columns());
//! }
//!
//! let file = ParquetReader::open(Arc::new(FileSource::open(&path)?), &Default::default())?;
//! let filter = Some(Filter::bind(&col("id").gt(1), &file.schema())?);
//! let batches: Vec<_> = file.batches(&ScanRequest { filter, ..Default::default() })?.collect::<Result<_, _>>()?;
//! assert_eq!(batches[0].num_rows(), 2);
//! # Ok(())
//! # }
//! ```

#![warn(missing_docs)]

mod bloom;
mod inspect;
mod metadata;
mod order;
mod origin;
mod read;
mod schema;
mod thrift;
mod write;

pub use pilaster_scan as scan;
pub use read::ParquetReader;
pub use write::{EncodedRowGroup, RowGroupAppender, RowGroupEncoder, writer};
#[doc(hidden)]
pub use write::{StoredRowGroup, writer_like};
