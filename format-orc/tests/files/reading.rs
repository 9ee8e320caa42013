//! What a scan reads.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use arrow_array::{BinaryArray, Int64Array};
use bytes::Bytes;
use pilaster_orc::OrcReader;
use pilaster_scan::inspection::Detail;
use pilaster_scan::{ByteSource, Compression, Projection, Result, ScanRequest, TableReader, WriteOptions, WriterHints};
use pilaster_testkit::random::Dice;
use pilaster_testkit::{batches, joined};

use crate::support::*;

struct Watched {
    file: Bytes,
    reads: Mutex<Vec<Range<u64>>>,
}

impl ByteSource for Watched {
    fn size(&self) -> u64 {
        self.file.size()
    }

    fn read_into(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        self.reads.lock().unwrap().push(offset..offset + out.len() as u64);
        self.file.read_into(offset, out)
    }
}

/// A reader, and a function that gives the ranges read since it was last called.
fn watched(file: &Bytes) -> (OrcReader, impl Fn() -> Vec<Range<u64>> + use<>) {
    let source = Arc::new(Watched { file: file.clone(), reads: Mutex::default() });
    let reader = OrcReader::open(source.clone(), &WriterHints::default()).unwrap();
    (reader, move || std::mem::take(&mut *source.reads.lock().unwrap()))
}

#[test]
fn the_tail_takes_one_read_and_a_scan_touches_only_its_columns() {
    let batch = sample("a bigint, s struct<x:string,y:double>, l array<struct<p:int,q:string>>", 3000, 5);
    let (reader, reads) = watched(&write(&batch, &WriteOptions::default()).unwrap());
    assert_eq!(reads().len(), 1);

    let projection = Projection::of_names(&reader.schema(), &["l.p", "s.y"]).unwrap();
    let schema = projection.apply(&reader.schema());
    let found = batches(&reader, &ScanRequest { projection, rows: None, ..ScanRequest::default() }).unwrap();
    assert_eq!(joined(&found, &schema), joined(&[batch], &schema));

    let (reads, stripe) = (reads(), reader.inspect(Detail::Pieces).unwrap().parts.remove(0));
    let unwanted = stripe.columns.iter().filter(|column| ["a", "s.x", "l.item.q"].contains(&column.name.as_str()));
    let streams: Vec<_> = unwanted.flat_map(|column| &column.pieces).collect();
    assert!(streams.len() >= 6);
    assert!(streams.iter().all(|stream| {
        reads.iter().all(|read| read.end <= stream.offset || read.start >= stream.offset + stream.bytes)
    }));
}

#[test]
fn one_stripe_divides_into_splits_and_a_selection_seeks() {
    let mut dice = Dice(1);
    let numbers = Int64Array::from_iter_values((0..600_000).map(|_| dice.roll() as i64 >> 20));
    let batch = table("n bigint", vec![Arc::new(numbers)]);
    for codec in [Compression::None, Compression::Snappy] {
        let file = write(&batch, &WriteOptions { compression: Some(codec), ..WriteOptions::default() }).unwrap();
        let (reader, reads) = watched(&file);
        let found = batches(&reader, &ScanRequest { rows: Some((512_345..512_350).into()), ..ScanRequest::default() });
        assert_eq!(joined(&found.unwrap(), &batch.schema()), batch.slice(512_345, 5));
        assert!(reads().iter().map(|read| read.end - read.start).sum::<u64>() < file.size() / 4);
        assert_eq!(reader.inspect(Detail::Summary).unwrap().parts.len(), 1);
        assert!(reader.splits(&ScanRequest::default()).unwrap().count() > 1);
        assert_eq!(read_as_stored(&file), batch);
    }
}

#[test]
fn a_value_may_span_many_chunks() {
    let long: Vec<u8> = (0..900_000_u32).map(|n| (n % 251) as u8).collect();
    let batch =
        table("b binary", vec![Arc::new(BinaryArray::from(vec![Some(&b"x"[..]), Some(&long), None, Some(b"")]))]);
    let file = write(&batch, &WriteOptions { index_stride: Some(1), ..WriteOptions::default() }).unwrap();
    assert_eq!(read_as_stored(&file), batch);
}
