//! Files that the `parquet` crate writes.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use arrow_array::*;
use arrow_schema::{DataType, TimeUnit};
use arrow_select::concat::concat_batches;
use bytes::Bytes;
use parquet::arrow::ArrowSchemaConverter;
use parquet::basic::{Compression, Encoding, Type};
use parquet::file::properties::{EnabledStatistics, WriterProperties, WriterVersion};
use pilaster_parquet::ParquetReader;
use pilaster_scan::hive_type::parse_schema;
use pilaster_scan::inspection::Detail;
use pilaster_scan::*;
use proptest::prelude::*;

use crate::support::*;
use pilaster_testkit::random::*;

pub fn random_properties(batch: &RecordBatch, dice: &mut Dice) -> WriterProperties {
    use Encoding::*;
    let codecs = [
        Compression::UNCOMPRESSED,
        Compression::SNAPPY,
        Compression::LZ4,
        Compression::LZ4_RAW,
        Compression::GZIP(Default::default()),
        Compression::ZSTD(Default::default()),
        Compression::BROTLI(Default::default()),
    ];
    let indexed = dice.below(2) == 0;
    let mut builder = WriterProperties::builder()
        .set_writer_version([WriterVersion::PARQUET_1_0, WriterVersion::PARQUET_2_0][dice.below(2)])
        .set_compression(codecs[dice.below(codecs.len())])
        .set_max_row_group_row_count(Some([100, 1 << 20][dice.below(2)]))
        .set_write_batch_size(1 + dice.below(50))
        .set_data_page_row_count_limit([30, 700][dice.below(2)])
        .set_dictionary_page_size_limit([100, 1 << 20][dice.below(2)])
        .set_statistics_enabled(if indexed { EnabledStatistics::Page } else { EnabledStatistics::Chunk })
        .set_offset_index_disabled(!indexed);
    for column in ArrowSchemaConverter::new().convert(&batch.schema()).unwrap().columns() {
        let encodings: &[_] = match column.physical_type() {
            Type::BOOLEAN => &[PLAIN, RLE],
            Type::INT32 | Type::INT64 => &[PLAIN, DELTA_BINARY_PACKED, BYTE_STREAM_SPLIT],
            Type::BYTE_ARRAY => &[PLAIN, DELTA_LENGTH_BYTE_ARRAY, DELTA_BYTE_ARRAY],
            Type::FIXED_LEN_BYTE_ARRAY => &[PLAIN, DELTA_BYTE_ARRAY, BYTE_STREAM_SPLIT],
            _ => &[PLAIN, BYTE_STREAM_SPLIT],
        };
        builder = builder
            .set_column_encoding(column.path().clone(), encodings[dice.below(encodings.len())])
            .set_column_dictionary_enabled(column.path().clone(), dice.below(2) == 0);
    }
    builder.build()
}

pub fn random_rows(rows: usize, dice: &mut Dice) -> RowSelection {
    let mut range = |_| {
        let start = dice.below(rows + 1);
        start as u64..rows.min(start + dice.below(rows / 3 + 2)) as u64
    };
    (0..4).map(&mut range).collect()
}

pub fn selected(batch: &RecordBatch, rows: &RowSelection) -> RecordBatch {
    let parts: Vec<_> =
        rows.ranges().iter().map(|rows| batch.slice(rows.start as usize, (rows.end - rows.start) as usize)).collect();
    concat_batches(&batch.schema(), &parts).unwrap()
}

fn read_rows(file: &Bytes, rows: &RowSelection) -> RecordBatch {
    let (reader, request) = (open(file).unwrap(), ScanRequest { rows: Some(rows.clone()), ..ScanRequest::default() });
    joined(&batches(&reader, &request).unwrap(), &reader.schema())
}

proptest! {
    #![proptest_config(seeded(160))]
    #[test]
    fn we_read_what_they_write(schema in schemas(all_leaves()), rows in row_counts(), seed in any::<u64>()) {
        let dice = &mut Dice(seed);
        let batch = dice.batch(&schema, rows);
        let file = their_file(&batch, random_properties(&batch, dice));
        prop_assert_eq!(&read(&file), &batch);
        let wanted = random_rows(rows, dice);
        prop_assert_eq!(read_rows(&file, &wanted), selected(&batch, &wanted));
        prop_assert_eq!(open(&file).unwrap().inspect(Detail::Indexes).unwrap().rows, Some(rows as u64));
    }
}

struct Counted(Bytes, AtomicU64);

impl ByteSource for Counted {
    fn size(&self) -> u64 {
        self.0.size()
    }

    fn read_into(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        self.1.fetch_add(out.len() as u64, Ordering::Relaxed);
        self.0.read_into(offset, out)
    }
}

/// The splits of a scan, its rows, and the bytes that it reads after the footer.
fn measured_scan(file: &Bytes, request: &ScanRequest) -> (usize, RecordBatch, u64) {
    let source = Arc::new(Counted(file.clone(), 0.into()));
    let reader = ParquetReader::open(source.clone(), &WriterHints::default()).unwrap();
    source.1.store(0, Ordering::Relaxed);
    let splits: Vec<_> = reader.splits(request).unwrap().map(Result::unwrap).collect();
    let count = splits.len();
    // Last to first, as threads may run them.
    let mut batches: Vec<Vec<_>> = splits.into_iter().rev().map(|split| split.map(Result::unwrap).collect()).collect();
    batches.reverse();
    (count, joined(&batches.concat(), &request.projection.apply(&reader.schema())), source.1.load(Ordering::Relaxed))
}

#[test]
fn a_large_row_group_divides_and_no_page_is_read_twice() {
    const ROWS: usize = 40_000;
    let long: ArrayRef = Arc::new(StringArray::from_iter_values((0..ROWS).map(|row| format!("{row:0600}"))));
    let lists = (0..ROWS).map(|row| Some((0..row as i32 % 3).map(Some)));
    let lists: ArrayRef = Arc::new(ListArray::from_iter_primitive::<arrow_array::types::Int32Type, _, _>(lists));
    let batch = RecordBatch::try_from_iter([("long", long), ("lists", lists)]).unwrap();
    for (indexed, version, divides) in [
        (true, WriterVersion::PARQUET_1_0, true),
        (false, WriterVersion::PARQUET_2_0, true),
        (false, WriterVersion::PARQUET_1_0, false),
    ] {
        let properties = WriterProperties::builder()
            .set_writer_version(version)
            .set_encoding(Encoding::PLAIN)
            .set_statistics_enabled(EnabledStatistics::None)
            .set_offset_index_disabled(!indexed);
        let file = their_file(&batch, properties.build());
        let (splits, all, bytes) = measured_scan(&file, &ScanRequest::default());
        assert!(
            all == batch && (splits > 1) == divides && bytes < file.size() * 101 / 100,
            "{splits} splits, {bytes} bytes"
        );
        let rows = RowSelection::from(30_000..30_010);
        let (_, few, bytes) = measured_scan(&file, &ScanRequest { rows: Some(rows.clone()), ..ScanRequest::default() });
        assert!(few == selected(&batch, &rows) && bytes < file.size() / 10, "{bytes} bytes");
    }
}

#[test]
fn only_the_projected_leaves_are_read() {
    let schema = Arc::new(parse_schema("s struct<a:string,b:int>, m map<int,struct<p:string,q:int>>, z int").unwrap());
    let batch = Dice(5).batch(&schema, 500);
    let file = their_file(&batch, WriterProperties::new());
    let projection = Projection::of_names(&schema, &["m.q", "s.b"]).unwrap();
    let expected = joined(&[batch], &projection.apply(&schema));
    let (_, got, bytes) = measured_scan(&file, &ScanRequest { projection, rows: None, ..ScanRequest::default() });
    assert_eq!(got, expected);
    let chunks = their_reader(&file).metadata().row_group(0).columns().to_vec();
    assert!(bytes < [1, 2, 4].map(|leaf| chunks[leaf].compressed_size() as u64 + 1024).iter().sum());
    let (_, none, bytes) = measured_scan(
        &file,
        &ScanRequest { projection: Projection::Fields(Vec::new()), rows: None, ..ScanRequest::default() },
    );
    assert_eq!((none.num_rows(), bytes), (500, 0));
}

#[test]
fn batches_share_one_dictionary() {
    let words: ArrayRef = Arc::new(StringArray::from_iter_values((0..70_000).map(|row| ["a", "b"][row % 2])));
    let file = their_file(&RecordBatch::try_from_iter([("word", words)]).unwrap(), WriterProperties::new());
    let batches = batches(&open(&file).unwrap(), &ScanRequest::default()).unwrap();
    let values = |batch: &RecordBatch| cast::AsArray::as_any_dictionary(batch.column(0)).values().clone();
    assert_eq!(values(&batches[0]).data_type(), &DataType::Utf8);
    assert!(Arc::ptr_eq(&values(&batches[0]), &values(&batches[1])));
}

#[test]
fn the_stored_arrow_schema_restores_what_parquet_lacks() {
    let columns: [(_, ArrayRef); 3] = [
        ("seconds", Arc::new(TimestampSecondArray::from(vec![7]).with_timezone("Asia/Tokyo"))),
        ("clock", Arc::new(Time32SecondArray::from(vec![7]))),
        ("day", Arc::new(Date64Array::from(vec![-86_400_000]))),
    ];
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    let got = read(&their_file(&batch, WriterProperties::new()));
    assert_eq!(got.columns()[..2], batch.columns()[..2]);
    assert_eq!(got.column(2).as_ref(), &Date32Array::from(vec![-1]));
}

#[test]
fn statistics_prove_that_timestamps_fit_nanoseconds() {
    let fits = |micros| {
        let column: ArrayRef = Arc::new(TimestampMicrosecondArray::from(vec![0, micros]));
        assert_eq!(column.data_type(), &DataType::Timestamp(TimeUnit::Microsecond, None));
        let file = their_file(&RecordBatch::try_from_iter([("t", column)]).unwrap(), WriterProperties::new());
        open(&file).unwrap().timestamps_fit_nanoseconds()
    };
    assert!(fits(i64::MAX / 1000) && !fits(i64::MAX / 1000 + 1));
}
