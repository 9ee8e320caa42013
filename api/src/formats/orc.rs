use std::sync::Arc;

use arrow_schema::SchemaRef;
use pilaster_scan::{ByteSource, Error, Result, TableWriter, Workers, WriteOptions, WriterHints};

use super::Opened;

pub(crate) fn open(_source: Arc<dyn ByteSource>, _hints: &WriterHints) -> Result<Opened> {
    Err(Error::unsupported("reading orc is not supported"))
}

pub(crate) fn writer(_schema: SchemaRef, _options: &WriteOptions, _workers: &Workers) -> Result<Box<dyn TableWriter>> {
    Err(Error::unsupported("writing orc is not supported"))
}
