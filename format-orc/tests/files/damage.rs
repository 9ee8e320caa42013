//! Damaged files give an error or valid arrays, never a panic.

use bytes::Bytes;
use pilaster_scan::{Compression, ErrorKind, TableReader, WriteOptions};
use pilaster_testkit::{flipped, read_everything};

use crate::support::*;

const COLUMNS: [&str; 2] = [
    "b boolean, y tinyint, i bigint, d decimal(9,2), w decimal(30,2), s string, t timestamp, a date",
    "m map<int,array<bigint>>, s struct<x:double,y:binary>, u uniontype<int,string>",
];

fn file(seed: u64, codec: Compression) -> Bytes {
    let options = WriteOptions { compression: Some(codec), index_stride: Some(8), ..WriteOptions::default() };
    write(&sample(COLUMNS[seed as usize % 2], 14, seed), &options).unwrap()
}

#[test]
fn a_file_cut_at_any_length_is_refused() {
    let file = file(0, Compression::Zstd);
    assert!((1..file.len()).all(|length| open(&file.slice(..length)).is_err()));
    assert_eq!(open(&file.slice(..file.len() / 2)).err().unwrap().kind(), ErrorKind::Truncated);
}

#[test]
fn flipped_bits_are_survived() {
    let codecs = [Compression::None, Compression::None, Compression::None, Compression::Snappy, Compression::Zlib];
    for (seed, codec) in (0..).zip(codecs) {
        let file = file(seed, codec);
        let refused =
            |position: &usize| open(&flipped(&file, *position)).and_then(|reader| read_everything(&reader)).is_err();
        assert!((0..file.len()).filter(refused).count() > 0);
    }
}

#[test]
fn other_bytes_are_not_orc_but_no_bytes_are_an_empty_table() {
    let error = open(&Bytes::from_static(b"id,name\n1,a\n")).err().unwrap();
    assert!(error.to_string().contains("not an ORC file"));
    let empty = open(&Bytes::new()).unwrap();
    assert_eq!((empty.schema().fields().len(), empty.row_count()), (0, Some(0)));
}
