use std::sync::Arc;

use arrow_schema::SchemaRef;
use pilaster_parquet::ParquetReader;
use pilaster_scan::{ByteSource, Result, TableWriter, Workers, WriteOptions, WriterHints, parallel_writer};

use super::{HiveStorage, Opened};

pub(crate) fn open(source: Arc<dyn ByteSource>, hints: &WriterHints) -> Result<Opened> {
    let reader = Arc::new(ParquetReader::open(source, hints)?);
    Ok(Opened { reader, hive_storage: Ok(HiveStorage::stored_as("PARQUET")) })
}

pub(crate) fn writer(schema: SchemaRef, options: &WriteOptions, workers: &Workers) -> Result<Box<dyn TableWriter>> {
    let (encoder, appender) = pilaster_parquet::writer(schema, options)?;
    Ok(parallel_writer(encoder, appender, workers))
}
