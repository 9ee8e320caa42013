use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use arrow_select::concat::concat_batches;
use bytes::Bytes;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::{ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::file::metadata::PageIndexPolicy;
use parquet::file::properties::WriterProperties;
use pilaster_parquet::ParquetReader;
use pilaster_scan::conform::{Target, conform};
use pilaster_scan::{Result, ScanRequest, TableReader, Workers, WriteOptions, WriterHints, parallel_writer};
use proptest::test_runner::{Config, RngSeed};

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, max_shrink_iters: 200, ..Config::default() }
}

pub fn open(file: &Bytes) -> Result<ParquetReader> {
    ParquetReader::open(Arc::new(file.clone()), &WriterHints::default())
}

pub fn batches(reader: &dyn TableReader, request: &ScanRequest) -> Result<Vec<RecordBatch>> {
    reader.splits(request)?.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect()
}

/// `batches` as one, in exactly the types of `schema`. Arrow's full validation must pass on each.
pub fn joined(batches: &[RecordBatch], schema: &SchemaRef) -> RecordBatch {
    batches.iter().flat_map(RecordBatch::columns).for_each(|column| column.to_data().validate_full().unwrap());
    let exact: Vec<_> = batches.iter().map(|batch| conform(batch, schema, Target::Exact).unwrap()).collect();
    concat_batches(schema, &exact).unwrap()
}

pub fn read(file: &Bytes) -> RecordBatch {
    let reader = open(file).unwrap();
    joined(&batches(&reader, &ScanRequest::default()).unwrap(), &reader.schema())
}

pub fn write_on(threads: usize, schema: &SchemaRef, batches: &[RecordBatch], options: &WriteOptions) -> Result<Bytes> {
    let (encoder, appender) = pilaster_parquet::writer(schema.clone(), options)?;
    let (mut writer, mut file) = (parallel_writer(encoder, appender, &Workers::new(threads)?), Vec::new());
    batches.iter().try_for_each(|batch| writer.write(batch.clone(), &mut file))?;
    writer.finish(&mut file)?;
    Ok(file.into())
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
