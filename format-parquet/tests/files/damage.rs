//! Damaged files give an error or valid arrays, never a panic.

use std::sync::Arc;

use arrow_array::RecordBatch;
use bytes::Bytes;
use pilaster_scan::hive_type::parse_schema;
use pilaster_scan::inspection::Detail;
use pilaster_scan::{Compat, Result, TableReader, WriteOptions};

use crate::reading::random_properties;
use crate::support::*;
use pilaster_testkit::flipped;
use pilaster_testkit::random::Dice;

fn sample(columns: &str, seed: u64) -> RecordBatch {
    Dice(seed).batch(&Arc::new(parse_schema(columns).unwrap()), 12)
}

const FLAT: &str = "b boolean, i smallint, d decimal(20,2), s string, t timestamp";
const NESTED: &str = "m map<int,array<bigint>>, s struct<x:double,y:date>";

fn ours(columns: &str, compat: Compat) -> Bytes {
    let options =
        WriteOptions { compat, index_stride: Some(8), bloom_columns: vec!["s".into()], ..WriteOptions::default() };
    write(&sample(columns, 3), &options).unwrap()
}

fn read_everything(file: &Bytes) -> Result<Vec<RecordBatch>> {
    pilaster_testkit::read_everything(&open(file)?)
}

#[test]
fn a_file_cut_at_any_length_is_refused() {
    let file = ours(FLAT, Compat::Default);
    assert!((0..file.len()).all(|length| read_everything(&file.slice(..length)).is_err()));
}

#[test]
fn a_flipped_bit_in_our_files_never_changes_a_page_unnoticed() {
    for file in [ours(FLAT, Compat::Legacy), ours(NESTED, Compat::Latest)] {
        let parts = open(&file).unwrap().inspect(Detail::Pieces).unwrap().parts;
        let pages =
            parts[0].columns.iter().flat_map(|column| &column.pieces).filter(|piece| piece.kind.ends_with("PAGE"));
        let last_bytes: Vec<usize> = pages.map(|page| (page.offset + page.bytes - 1) as usize).collect();
        for position in 0..file.len() {
            let outcome = read_everything(&flipped(&file, position));
            assert!(!last_bytes.contains(&position) || outcome.is_err_and(|error| error.to_string().contains("CRC")));
        }
    }
}

#[test]
fn flipped_bits_in_pages_without_checksums_are_survived() {
    for seed in 0..8 {
        let batch = sample([FLAT, NESTED][seed as usize % 2], seed);
        let properties = random_properties(&batch, &mut Dice(seed)).into_builder();
        let file = their_file(&batch, properties.set_compression(parquet::basic::Compression::UNCOMPRESSED).build());
        let pages_end = open(&file).unwrap().inspect(Detail::Summary).unwrap().parts[0].bytes as usize;
        let end = if seed < 2 { file.len() } else { pages_end };
        assert!((0..end).filter(|&position| read_everything(&flipped(&file, position)).is_err()).count() > 0);
    }
}

#[test]
fn an_encrypted_file_is_refused_by_name() {
    let error = open(&Bytes::from_static(b"PARE\0\0\0\0\0\0\0\0PARE")).err().unwrap();
    assert!(error.to_string().contains("encrypted"));
}
