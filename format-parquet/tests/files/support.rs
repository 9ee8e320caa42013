use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use bytes::Bytes;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::{ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::file::metadata::PageIndexPolicy;
use parquet::file::properties::WriterProperties;
use pilaster_parquet::ParquetReader;
use pilaster_scan::{Result, ScanRequest, TableReader, Workers, WriteOptions, WriterHints, parallel_writer};
pub use pilaster_testkit::{batches, joined, seeded, written};

pub fn open(file: &Bytes) -> Result<ParquetReader> {
    ParquetReader::open(Arc::new(file.clone()), &WriterHints::default())
}

pub fn read(file: &Bytes) -> RecordBatch {
    let reader = open(file).unwrap();
    joined(&batches(&reader, &ScanRequest::default()).unwrap(), &reader.schema())
}

pub fn write_on(threads: usize, schema: &SchemaRef, batches: &[RecordBatch], options: &WriteOptions) -> Result<Bytes> {
    let (encoder, appender) = pilaster_parquet::writer(schema.clone(), options)?;
    written(parallel_writer(encoder, appender, &Workers::new(threads)?), batches)
}

pub fn write(batch: &RecordBatch, options: &WriteOptions) -> Result<Bytes> {
    write_on(1, &batch.schema(), std::slice::from_ref(batch), options)
}

pub fn their_reader(file: &Bytes) -> ParquetRecordBatchReaderBuilder<Bytes> {
    let options = ArrowReaderOptions::new().with_page_index_policy(PageIndexPolicy::Optional);
    ParquetRecordBatchReaderBuilder::try_new_with_options(file.clone(), options).unwrap()
}

pub fn their_batches(reader: ParquetRecordBatchReaderBuilder<Bytes>) -> Vec<RecordBatch> {
    reader.build().unwrap().map(|batch| batch.unwrap()).collect()
}

pub fn their_file(batch: &RecordBatch, properties: WriterProperties) -> Bytes {
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties)).unwrap();
    writer.write(batch).unwrap();
    writer.into_inner().unwrap().into()
}
