//! ORC files spelled out by hand, since no writer makes them.

use std::sync::Arc;

use pilaster_encoding::codec::Codec;
use pilaster_encoding::orc::rle_write::write_repeated;
use pilaster_encoding::varint;
use pilaster_fuzz::open_orc;
use pilaster_orc::OrcReader;
use pilaster_scan::WriterHints;

use crate::{Sparse, assert_refused};

const INT: usize = 3;
const STRING: usize = 7;
const LIST: usize = 10;
const STRUCT: usize = 12;

fn number(field: u64, value: usize) -> Vec<u8> {
    let mut out = Vec::new();
    [field << 3, value as u64].into_iter().for_each(|part| varint::write(part, &mut out));
    out
}

fn bytes(field: u64, parts: &[Vec<u8>]) -> Vec<u8> {
    let body = parts.concat();
    let mut out = number(field, body.len());
    out[0] |= 2;
    [out, body].concat()
}

/// An entry of the footer's types. A list or struct has the one `child`.
fn type_entry(kind: usize, child: Option<usize>) -> Vec<u8> {
    let name = if kind == STRUCT && child.is_some() { bytes(3, &[b"a".into()]) } else { Vec::new() };
    bytes(4, &[number(1, kind), child.map_or(Vec::new(), |child| number(2, child)), name])
}

fn postscript(footer_length: usize, codec: usize) -> Vec<u8> {
    let fields = [number(1, footer_length), number(2, codec), bytes(8000, &[b"ORC".into()])].concat();
    [&fields[..], &[fields.len() as u8]].concat()
}

fn file(stripes: &[u8], footer: &[u8], codec: usize) -> Vec<u8> {
    [b"ORC", stripes, footer, &postscript(footer.len(), codec)].concat()
}

/// Nine rows of one column, which has nothing but lengths. A list holds structs with no fields, which need no bytes.
fn lengths_alone(kind: usize, length: i64, dictionary_size: Option<usize>) -> Vec<u8> {
    let mut lengths = Vec::new();
    write_repeated(length, 9, false, &mut lengths);
    let encoding = dictionary_size.map_or(number(1, 2), |size| [number(1, 3), number(2, size)].concat());
    let stream = bytes(1, &[number(1, 2), number(2, 1), number(3, lengths.len())]);
    let stripe_footer = [stream, bytes(2, &[]), bytes(2, &[encoding]), bytes(2, &[])].concat();
    let stripe = bytes(3, &[number(1, 3), number(3, lengths.len()), number(4, stripe_footer.len()), number(5, 9)]);
    let types = [type_entry(STRUCT, Some(1)), type_entry(kind, (kind == LIST).then_some(2)), type_entry(STRUCT, None)];
    file(&[lengths, stripe_footer].concat(), &[stripe, types.concat()].concat(), 0)
}

#[test]
fn an_oversized_footer_is_refused() {
    let source = Arc::new(Sparse(postscript((1 << 30) + 1, 0)));
    assert_refused(OrcReader::open(source, &WriterHints::default()), "limit of 1073741824 bytes of metadata");
}

#[test]
fn a_footer_that_expands_without_end_is_refused() {
    let mut body = Vec::new();
    Codec::Zstd.compress(1, &bytes(4, &[]).repeat(128 << 10), &mut body).unwrap();
    let chunk = [&(body.len() as u32 * 2).to_le_bytes()[..3], &body].concat();
    assert_refused(open_orc(file(&[], &chunk.repeat(8192), 5)), "bytes of metadata");
}

#[test]
fn too_many_or_too_deep_types_are_refused() {
    assert_refused(open_orc(file(&[], &type_entry(INT, None).repeat(1_000_002), 0)), "limit of 1000000 columns");
    let nested: Vec<u8> = (1..50_000).flat_map(|child| type_entry(LIST, Some(child))).collect();
    assert_refused(open_orc(file(&[], &nested, 0)), "more than 100 deep");
}

#[test]
fn lengths_that_no_bytes_stand_behind_are_refused() {
    let refused = |kind, length, entries, said| assert_refused(open_orc(lengths_alone(kind, length, entries)), said);
    refused(LIST, (1 << 27) + 1, None, "column `a`: a row is over the limit of 134217728 values");
    refused(STRING, 1 << 31, None, "a row is over the limit of 2147483647 bytes");
    refused(STRING, (1 << 31) - 1, None, "a stream ends before its last value");
    refused(STRING, 1 << 30, Some(9), "the dictionary is over the limit of 2147483647 bytes");
    refused(STRING, 0, Some(u32::MAX as usize), "the dictionary is over the limit of 134217728 values");
}

#[test]
fn long_lists_are_read_and_skipped_a_few_at_a_time() {
    use pilaster_scan::ScanRequest;
    let reader = open_orc(lengths_alone(LIST, 1 << 27, None)).unwrap();
    let request = ScanRequest { rows: Some((6..9).into()), ..ScanRequest::default() };
    let rows: Vec<usize> =
        pilaster_testkit::batches(&reader, &request).unwrap().iter().map(|own| own.num_rows()).collect();
    assert_eq!(rows, [1, 1, 1]);
}
