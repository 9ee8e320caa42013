//! Parquet files spelled out by hand, since no writer makes them.

use std::sync::Arc;

use pilaster_encoding::codec::Codec;
use pilaster_encoding::varint;
use pilaster_fuzz::open_parquet;
use pilaster_parquet::ParquetReader;
use pilaster_scan::WriterHints;

use crate::{Sparse, assert_refused};

const MOST: usize = i32::MAX as usize;
const I32: u8 = 5;
const I64: u8 = 6;
const REQUIRED: usize = 0;
const REPEATED: usize = 2;
const PLAIN: usize = 0;
const DELTA_BINARY_PACKED: usize = 5;

fn with_varint(start: &[u8], value: usize) -> Vec<u8> {
    let mut out = start.to_vec();
    varint::write(value as u64, &mut out);
    out
}

fn int(field: u8, kind: u8, value: usize) -> Vec<u8> {
    with_varint(&[kind, 2 * field], 2 * value)
}

fn structure(field: u8, fields: &[Vec<u8>]) -> Vec<u8> {
    [vec![12, 2 * field], fields.concat(), vec![0]].concat()
}

/// Each item is the fields of a struct.
fn list(field: u8, items: &[Vec<u8>]) -> Vec<u8> {
    [with_varint(&[9, 2 * field, 0xfc], items.len()), items.join(&0), vec![0; items.len().min(1)]].concat()
}

/// An integer column, or a group if it has children.
fn element(repetition: usize, children: usize) -> Vec<u8> {
    let shape = if children == 0 { int(1, I32, 1) } else { int(5, I32, children) };
    [shape, int(3, I32, repetition), vec![8, 8, 1, b'a']].concat()
}

fn file(pages: &[u8], schema: &[Vec<u8>], row_groups: &[Vec<u8>]) -> Vec<u8> {
    let footer = [list(2, schema), list(4, row_groups), vec![0]].concat();
    [b"PAR1", pages, &footer, &(footer.len() as u32).to_le_bytes(), b"PAR1"].concat()
}

/// One page that declares `values` and `plain_bytes`, in a chunk that agrees with it.
fn one_page(
    repetition: usize,
    encoding: usize,
    values: usize,
    codec: usize,
    plain_bytes: usize,
    body: &[u8],
) -> Vec<u8> {
    let data = structure(5, &[int(1, I32, values), int(2, I32, encoding), int(3, I32, 3), int(4, I32, 3)]);
    let page = [int(1, I32, 0), int(2, I32, plain_bytes), int(3, I32, body.len()), data, vec![0], body.into()].concat();
    let sizes = [int(5, I64, values), int(6, I64, plain_bytes), int(7, I64, page.len()), int(9, I64, 4)].concat();
    let chunk = structure(3, &[int(1, I32, 1), int(4, I32, codec), sizes]);
    let row_group = [list(1, &[chunk]), int(3, I64, if repetition == REPEATED { 1 } else { values })].concat();
    file(&page, &[element(REQUIRED, 1), element(repetition, 0)], &[row_group])
}

#[test]
fn an_oversized_footer_is_refused() {
    let source = Arc::new(Sparse([((1_u32 << 30) + 1).to_le_bytes(), *b"PAR1"].concat()));
    assert_refused(ParquetReader::open(source, &WriterHints::default()), "limit of 1073741824 bytes of metadata");
}

#[test]
fn too_many_or_too_deep_types_are_refused() {
    assert_refused(open_parquet(file(&[], &vec![element(REQUIRED, 0); 1_000_002], &[])), "limit of 1000000 columns");
    assert_refused(open_parquet(file(&[], &vec![element(REQUIRED, 1); 50_000], &[])), "more than 100 deep");
}

#[test]
fn a_page_of_two_billion_values_is_refused() {
    for (repetition, encoding) in [(REPEATED, PLAIN), (REQUIRED, DELTA_BINARY_PACKED)] {
        let file = one_page(repetition, encoding, MOST, 0, 8, &[0; 8]);
        assert_refused(open_parquet(file), "the page is over the limit of 134217728 values");
    }
}

#[test]
fn a_page_that_overstates_its_size_is_refused() {
    for (number, codec) in [(1, Codec::Snappy), (2, Codec::Gzip), (4, Codec::Brotli), (6, Codec::Zstd), (7, Codec::Lz4)]
    {
        let mut body = Vec::new();
        codec.compress(1, &[0; 4], &mut body).unwrap();
        assert_refused(open_parquet(one_page(REQUIRED, PLAIN, 1, number, MOST, &body)), "declares 2147483647");
    }
}

#[test]
fn a_page_that_outgrows_its_stated_size_is_refused() {
    let mut frame = Vec::new();
    Codec::Zstd.compress(1, &vec![0; 1 << 20], &mut frame).unwrap();
    let file = one_page(REQUIRED, PLAIN, 1, 6, 20 << 20, &frame.repeat(100));
    assert_refused(open_parquet(file), "but declares 20971520");
}
