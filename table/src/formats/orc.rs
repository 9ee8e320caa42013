use std::sync::Arc;

use arrow_schema::SchemaRef;
use pilaster_orc::OrcReader;
use pilaster_scan::{ByteSource, Result, TableWriter, Workers, WriteOptions, WriterHints, parallel_writer};

use super::{HiveStorage, Opened};

pub(crate) fn open(source: Arc<dyn ByteSource>, hints: &WriterHints) -> Result<Opened> {
    Ok(Opened { reader: Arc::new(OrcReader::open(source, hints)?), hive_storage: Ok(HiveStorage::stored_as("ORC")) })
}

pub(crate) fn writer(schema: SchemaRef, options: &WriteOptions, workers: &Workers) -> Result<Box<dyn TableWriter>> {
    let (encoder, appender) = pilaster_orc::writer(&schema, options)?;
    Ok(parallel_writer(encoder, appender, workers))
}
