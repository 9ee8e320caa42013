//! Random tables and helpers for the tests of Pilaster's format crates.

#![allow(clippy::unwrap_used, clippy::panic, reason = "only tests call this crate")]

pub mod naive;
pub mod random;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use arrow_select::concat::concat_batches;
use bytes::Bytes;
use pilaster_scan::conform::{Target, conform};
use pilaster_scan::inspection::Detail;
use pilaster_scan::{Result, ScanRequest, TableReader, TableWriter};
use proptest::test_runner::{Config, RngSeed};

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, max_shrink_iters: 200, ..Config::default() }
}

pub fn batches(reader: &dyn TableReader, request: &ScanRequest) -> Result<Vec<RecordBatch>> {
    reader.splits(request)?.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect()
}

fn validate(batches: &[RecordBatch]) {
    batches.iter().flat_map(RecordBatch::columns).for_each(|column| column.to_data().validate_full().unwrap());
}

/// `batches` as one, in exactly the types of `schema`. Arrow's full validation must pass on each.
pub fn joined(batches: &[RecordBatch], schema: &SchemaRef) -> RecordBatch {
    validate(batches);
    let exact: Vec<_> = batches.iter().map(|batch| conform(batch, schema, Target::Exact).unwrap()).collect();
    concat_batches(schema, &exact).unwrap()
}

pub fn written(mut writer: Box<dyn TableWriter>, batches: &[RecordBatch]) -> Result<Bytes> {
    let mut file = Vec::new();
    batches.iter().try_for_each(|batch| writer.write(batch.clone(), &mut file))?;
    writer.finish(&mut file)?;
    Ok(file.into())
}

/// `file` with one bit of the byte at `position` changed.
pub fn flipped(file: &Bytes, position: usize) -> Bytes {
    let mut damaged = file.to_vec();
    damaged[position] ^= 1 << random::Dice(position as u64).below(8);
    damaged.into()
}

/// Asks a reader of a damaged file for everything it has. Whatever arrays it gives must be valid.
pub fn read_everything(reader: &dyn TableReader) -> Result<Vec<RecordBatch>> {
    reader.timestamps_fit_nanoseconds();
    drop(reader.inspect(Detail::Indexes));
    drop(batches(reader, &ScanRequest { rows: Some((9..11).into()), ..ScanRequest::default() }));
    batches(reader, &ScanRequest::default()).inspect(|batches| validate(batches))
}
