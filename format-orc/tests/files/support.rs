use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::SchemaRef;
use bytes::Bytes;
use pilaster_orc::OrcReader;
use pilaster_scan::hive_type::parse_schema;
use pilaster_scan::{Result, ScanRequest, TableReader, Workers, WriteOptions, WriterHints, parallel_writer};
use pilaster_testkit::random::Dice;
use pilaster_testkit::{batches, joined, written};

pub fn open(file: &Bytes) -> Result<OrcReader> {
    OrcReader::open(Arc::new(file.clone()), &WriterHints::default())
}

pub fn read(file: &Bytes, schema: &SchemaRef) -> RecordBatch {
    joined(&batches(&open(file).unwrap(), &ScanRequest::default()).unwrap(), schema)
}

pub fn read_as_stored(file: &Bytes) -> RecordBatch {
    read(file, &open(file).unwrap().schema())
}

pub fn write_on(threads: usize, batch: &RecordBatch, options: &WriteOptions) -> Result<Bytes> {
    let (encoder, appender) = pilaster_orc::writer(batch.schema_ref(), options)?;
    let cut = batch.num_rows() / 3;
    let pieces = [batch.slice(0, cut), batch.slice(cut, batch.num_rows() - cut)];
    written(parallel_writer(encoder, appender, &Workers::new(threads)?), &pieces)
}

pub fn write(batch: &RecordBatch, options: &WriteOptions) -> Result<Bytes> {
    write_on(1, batch, options)
}

pub fn sample(columns: &str, rows: usize, seed: u64) -> RecordBatch {
    Dice(seed).batch(&Arc::new(parse_schema(columns).unwrap()), rows)
}

pub fn table(columns: &str, arrays: Vec<ArrayRef>) -> RecordBatch {
    let rows = arrays[0].len();
    pilaster_scan::layout::batch_of(&Arc::new(parse_schema(columns).unwrap()), arrays, rows).unwrap()
}

pub fn their_batches(file: &Bytes) -> Vec<RecordBatch> {
    orc_rust::ArrowReaderBuilder::try_new(file.clone()).unwrap().build().map(|batch| batch.unwrap()).collect()
}
