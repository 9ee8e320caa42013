//! Apache Parquet: a reader and a writer, built from the specification.

mod bloom;
mod inspect;
mod metadata;
mod order;
mod origin;
mod read;
mod schema;
mod thrift;
mod write;

pub use read::ParquetReader;
pub use write::{EncodedRowGroup, RowGroupAppender, RowGroupEncoder, StoredRowGroup, writer, writer_like};
