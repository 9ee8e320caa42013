//! Our files, as the `parquet` crate reads them.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::*;
use arrow_schema::{DataType, Field, Schema, TimeUnit};
use parquet::arrow::arrow_reader::statistics::StatisticsConverter;
use parquet::basic::{Encoding, LogicalType, Type};
use pilaster_scan::conform::{Target, conform_array};
use pilaster_scan::hive_type::parse_schema;
use pilaster_scan::inspection::Detail;
use pilaster_scan::layout::{TimestampValues, batch_of, timestamp_array};
use pilaster_scan::types::{TIMESTAMP, map_leaves};
use pilaster_scan::*;
use proptest::prelude::*;

use crate::reading::{random_rows, selected};
use crate::support::*;
use pilaster_testkit::random::*;

fn at(compat: Compat) -> WriteOptions {
    WriteOptions { compat, ..WriteOptions::default() }
}

fn table(columns: impl IntoIterator<Item = (&'static str, ArrayRef)>) -> RecordBatch {
    RecordBatch::try_from_iter(columns).unwrap()
}

fn random_options(compat: Compat, dice: &mut Dice) -> WriteOptions {
    use Compression::*;
    let codecs = &[None, Snappy, Gzip, Lz4, Brotli][..if compat == Compat::Legacy { 3 } else { 5 }];
    WriteOptions {
        compression: codecs.get(dice.below(9)).copied(),
        part_rows: Some([300, 1 << 20][dice.below(2)]),
        index_stride: Some([13, 200, 1 << 20][dice.below(3)]),
        ..at(compat)
    }
}

/// The same rows in slices, each with layouts of its own.
fn in_mixed_layouts(batch: &RecordBatch, dice: &mut Dice) -> Vec<RecordBatch> {
    let cut = dice.below(batch.num_rows() + 1);
    let relayout = |part: RecordBatch| {
        let style = dice.below(3);
        let layout = |leaf: &DataType| match (leaf, style) {
            (DataType::Utf8 | DataType::Binary, 1) => DataType::Dictionary(DataType::Int32.into(), leaf.clone().into()),
            (DataType::Utf8, 2) => DataType::Utf8View,
            (DataType::Binary, 2) => DataType::BinaryView,
            (&DataType::Decimal128(digits @ ..=18, scale), 1..) => DataType::Decimal64(digits, scale),
            _ => leaf.clone(),
        };
        let column =
            |array: &ArrayRef| conform_array(array, &map_leaves(array.data_type(), &layout), Target::Exact).unwrap();
        batch_of(&part.schema(), part.columns().iter().map(column).collect(), part.num_rows()).unwrap()
    };
    [batch.slice(0, cut), batch.slice(cut, batch.num_rows() - cut)].map(relayout).into()
}

fn check_writing(schema: &Arc<Schema>, rows: usize, compat: Compat, dice: &mut Dice) {
    let (batch, options) = (dice.batch(schema, rows), random_options(compat, dice));
    let parts = in_mixed_layouts(&batch, dice);
    let file = write_on(1, schema, &parts, &options).unwrap();
    assert!(file == write_on(3, schema, &parts, &options).unwrap(), "the bytes depend on the threads");

    let ours = read(&file);
    let expected = joined(&[batch], &ours.schema());
    assert_eq!(ours, expected);
    assert_eq!(joined(&their_batches(their_reader(&file)), &ours.schema()), expected);
    // With a selection they go by our offset index.
    let wanted = random_rows(rows, dice);
    let ranges = wanted.ranges().iter().map(|range| range.start as usize..range.end as usize);
    let selection = parquet::arrow::arrow_reader::RowSelection::from_consecutive_ranges(ranges, rows);
    let theirs = their_batches(their_reader(&file).with_row_selection(selection));
    assert_eq!(joined(&theirs, &ours.schema()), selected(&expected, &wanted));
}

proptest! {
    #![proptest_config(seeded(64))]
    #[test]
    fn they_read_every_type_at_the_latest_level(schema in schemas(all_leaves()), rows in row_counts(), seed in any::<u64>()) {
        check_writing(&schema, rows, Compat::Latest, &mut Dice(seed));
    }

    #[test]
    fn they_read_the_older_levels(schema in schemas(common_leaves()), rows in row_counts(), seed in any::<u64>()) {
        check_writing(&schema, rows, if seed % 2 == 0 { Compat::Legacy } else { Compat::Default }, &mut Dice(seed));
    }

    #[test]
    fn bounds_are_those_that_they_compute(own in prop::sample::select(all_leaves()), seed in any::<u64>()) {
        let batch = Dice(seed).batch(&Arc::new(Schema::new(vec![Field::new("a", own, true)])), 300);
        let ours = their_reader(&write(&batch, &WriteOptions { index_stride: Some(100), ..at(Compat::Latest) }).unwrap());
        let convert = StatisticsConverter::try_new("a", ours.schema(), ours.parquet_schema()).unwrap();
        let metadata = ours.metadata();
        let statistics = metadata.row_group(0).column(0).statistics().unwrap();
        prop_assert_eq!(statistics.null_count_opt(), Some(batch.column(0).logical_null_count() as u64));
        if statistics.min_is_exact() {
            let (pages, offsets) = (metadata.column_index().unwrap(), metadata.offset_index().unwrap());
            let bounds = [convert.data_page_mins(pages, offsets, &[0]), convert.data_page_maxes(pages, offsets, &[0])];
            let properties = parquet::file::properties::WriterProperties::builder()
                .set_max_row_group_row_count(Some(100))
                .set_statistics_truncate_length(None);
            let theirs = their_reader(&their_file(&batch, properties.build()));
            let (groups, convert) = (theirs.metadata().row_groups(), StatisticsConverter::try_new("a", theirs.schema(), theirs.parquet_schema()).unwrap());
            let is_short = |group: &parquet::file::metadata::RowGroupMetaData| {
                let statistics = group.column(0).statistics().unwrap();
                [statistics.min_bytes_opt(), statistics.max_bytes_opt()].iter().flatten().all(|bound| bound.len() <= 64)
            };
            if groups.iter().all(is_short) {
                let expected = [convert.row_group_mins(groups), convert.row_group_maxes(groups)];
                prop_assert_eq!(bounds.map(|array| array.unwrap()), expected.map(|array| array.unwrap()));
            }
        }
    }
}

#[test]
fn each_kind_of_data_gets_its_encoding() {
    const ROWS: usize = 20_000;
    let dice = &mut Dice(1);
    let batch = table([
        (
            "rising",
            Arc::new((0..ROWS as i64).map(|row| row * 1000 + dice.below(7) as i64).collect::<Int64Array>()) as ArrayRef,
        ),
        ("few", Arc::new((0..ROWS).map(|_| 1_000_003_i64.pow(dice.below(4) as u32)).collect::<Int64Array>())),
        ("floats", Arc::new((0..ROWS).map(|_| 1.0 + dice.below(1 << 20) as f32 / 1e7).collect::<Float32Array>())),
        ("words", Arc::new(StringArray::from_iter_values((0..ROWS).map(|_| format!("w{}", dice.below(300)))))),
        ("sorted", Arc::new(StringArray::from_iter_values((0..ROWS).map(|row| format!("customer/{row:09}"))))),
    ]);
    let encodings = |compat| {
        let metadata = their_reader(&write(&batch, &at(compat)).unwrap()).metadata().clone();
        let of_pages = |chunk: &parquet::file::metadata::ColumnChunkMetaData| {
            chunk.page_encoding_stats_mask().unwrap().encodings().next().unwrap()
        };
        metadata.row_group(0).columns().iter().map(of_pages).collect::<Vec<_>>()
    };
    use Encoding::*;
    assert_eq!(encodings(Compat::Legacy), [PLAIN, PLAIN_DICTIONARY, PLAIN, PLAIN_DICTIONARY, PLAIN]);
    assert_eq!(
        encodings(Compat::Default),
        [DELTA_BINARY_PACKED, RLE_DICTIONARY, PLAIN, RLE_DICTIONARY, DELTA_BYTE_ARRAY]
    );
    assert_eq!(encodings(Compat::Latest)[2], BYTE_STREAM_SPLIT);
}

#[test]
fn bloom_filters_hold_every_value_and_few_others() {
    let batch = table([
        ("n", Arc::new((0..5000).map(|n| n * 2).collect::<Int64Array>()) as ArrayRef),
        ("s", Arc::new(StringArray::from_iter_values((0..5000).map(|n| format!("v{}", n % 500 * 2))))),
    ]);
    let file =
        write(&batch, &WriteOptions { bloom_columns: vec!["n".into(), "S".into()], ..at(Compat::Default) }).unwrap();
    let filter = |leaf| their_reader(&file).get_row_group_column_bloom_filter(0, leaf).unwrap().unwrap();
    let (numbers, strings) = (filter(0), filter(1));
    assert!((0..5000_i64).all(|n| numbers.check(&(n * 2)) && strings.check(format!("v{}", n % 500 * 2).as_str())));
    assert!((0..5000_i64).filter(|n| numbers.check(&(n * 2 + 1))).count() < 50);
    assert!((0..5000).filter(|n| strings.check(format!("v{}", n * 2 + 1).as_str())).count() < 50);
}

#[test]
fn a_nan_removes_the_bounds_and_zero_gets_both_signs() {
    let bounds = |values: Vec<f64>| {
        let file =
            write(&table([("x", Arc::new(Float64Array::from(values)) as ArrayRef)]), &at(Compat::Default)).unwrap();
        let column = open(&file).unwrap().inspect(Detail::Summary).unwrap().columns.remove(0);
        (column.statistics.min.zip(column.statistics.max), column.indexes)
    };
    assert_eq!(bounds(vec![0.0]), (Some(("-0.0".into(), "0.0".into())), vec!["page index".into()]));
    assert_eq!(bounds(vec![1.0, f64::NAN]), (None, vec!["offset index".into()]));
}

#[test]
fn sorting_and_metadata_are_recorded() {
    let batch = Dice(1).batch(&Arc::new(parse_schema("s struct<x:int,y:int>, a int, b char(3)").unwrap()), 5);
    let key = |column: &str, descending| SortKey { column: column.into(), descending };
    let metadata = vec![("owner".to_owned(), b"me".to_vec())];
    let options = WriteOptions {
        sorted_by: vec![key("b", true), key("a", false)],
        metadata: metadata.clone(),
        ..at(Compat::Default)
    };
    let file = write(&batch, &options).unwrap();
    let sorting = their_reader(&file).metadata().row_group(0).sorting_columns().unwrap().clone();
    let sorting: Vec<_> = sorting.iter().map(|key| (key.column_idx, key.descending, key.nulls_first)).collect();
    assert_eq!(sorting, [(3, true, false), (2, false, true)]);
    let reader = open(&file).unwrap();
    assert_eq!((reader.metadata(), reader.schema()), (metadata, batch.schema()));
    assert_eq!(
        reader.inspect(Detail::Summary).unwrap().parts[0].properties[0].1,
        "b desc nulls last, a asc nulls first"
    );
}

#[test]
fn the_first_and_last_days_survive_at_every_level() {
    let (seconds, nanos) = ([-62_135_596_800, 253_402_300_799], [1, 999_999_999]);
    let schema = Arc::new(parse_schema("d date, t timestamp").unwrap());
    let days = Date32Array::from(vec![-719_162, 2_932_896]);
    let columns = vec![Arc::new(days.clone()), timestamp_array(&TIMESTAMP, &seconds, &nanos, None).unwrap()];
    let batch = batch_of(&schema, columns, 2).unwrap();
    for (compat, stored_day, spark_key) in
        [(Compat::Legacy, -719_164, true), (Compat::Default, -719_162, false), (Compat::Latest, -719_162, false)]
    {
        let file =
            write_on(1, &schema, std::slice::from_ref(&batch), &WriteOptions { wide_timestamps: true, ..at(compat) })
                .unwrap();
        let ours = batches(&open(&file).unwrap(), &ScanRequest::default()).unwrap().remove(0);
        let times = TimestampValues::of(ours.column(1)).unwrap();
        assert_eq!(
            (ours.column(0).as_primitive(), times.get(0), times.get(1)),
            (&days, (seconds[0], 1), (seconds[1], 999_999_999))
        );
        let theirs = their_reader(&file);
        let keys = theirs.schema().metadata().clone();
        assert!(keys.contains_key("org.apache.spark.version"));
        assert_eq!(keys.contains_key("org.apache.spark.legacyDateTime"), spark_key);
        assert_eq!(theirs.parquet_schema().column(1).physical_type(), Type::INT96);
        assert_eq!(
            their_batches(theirs)[0].column(0).as_primitive::<arrow_array::types::Date32Type>().value(0),
            stored_day
        );
    }
    assert!(write_on(1, &schema, &[batch], &at(Compat::Latest)).is_err());
}

#[test]
fn annotations_pass_through_field_metadata() {
    let extension = |name: &str, own, kind: &str, details: &str| {
        let pairs = [("ARROW:extension:name", kind), ("ARROW:extension:metadata", details), ("PARQUET:field_id", "7")];
        Field::new(name, own, true).with_metadata(pairs.map(|(key, value)| (key.to_owned(), value.to_owned())).into())
    };
    let variant = ["metadata", "value"].map(|name| Field::new(name, DataType::Binary, false));
    let schema = Arc::new(Schema::new(vec![
        extension("u", DataType::FixedSizeBinary(16), "arrow.uuid", ""),
        extension("j", DataType::Utf8, "arrow.json", ""),
        extension("g", DataType::Binary, "geoarrow.wkb", r#"{"crs":"EPSG:4267","edges":"karney"}"#),
        extension("v", DataType::Struct(variant.to_vec().into()), "arrow.parquet.variant", ""),
    ]));
    let file = write_on(1, &schema, &[], &at(Compat::Latest)).unwrap();
    let theirs = their_reader(&file);
    assert!(theirs.metadata().file_metadata().key_value_metadata().is_none(), "the Parquet schema says it all");
    let columns = theirs.parquet_schema().root_schema().get_fields();
    let logical = |column: usize| columns[column].get_basic_info().logical_type_ref().unwrap();
    assert_eq!((logical(0), logical(1), columns[3].get_basic_info().id()), (&LogicalType::Uuid, &LogicalType::Json, 7));
    let spelled = format!("{:?} {:?}", logical(2), logical(3));
    assert!(["Geography", "EPSG:4267", "KARNEY", "Variant"].iter().all(|word| spelled.contains(word)), "{spelled}");
    for compat in [Compat::Default, Compat::Latest] {
        assert_eq!(open(&write_on(1, &schema, &[], &at(compat)).unwrap()).unwrap().schema(), schema);
    }
}

#[test]
fn intervals_and_seconds_are_widened() {
    let batch = table([
        ("i", Arc::new(IntervalYearMonthArray::from(vec![14])) as ArrayRef),
        ("c", Arc::new(Time32SecondArray::from(vec![3]))),
        ("t", Arc::new(TimestampSecondArray::from(vec![3]))),
    ]);
    let got = read(&write(&batch, &at(Compat::Latest)).unwrap());
    assert_eq!(
        got.column(0).as_ref(),
        &IntervalMonthDayNanoArray::from(vec![arrow_array::types::IntervalMonthDayNano::new(14, 0, 0)])
    );
    assert_eq!(got.column(1).as_ref(), &Time32MillisecondArray::from(vec![3000]));
    assert_eq!(got.column(2).as_ref(), &TimestampMillisecondArray::from(vec![3000]));
}

#[test]
fn what_cannot_be_held_is_refused_by_name() {
    let refusal =
        |array: ArrayRef, options: WriteOptions| write(&table([("c", array)]), &options).unwrap_err().to_string();
    let empty = |own: &DataType| new_empty_array(own);
    let union = parse_schema("u uniontype<int,string>").unwrap().field(0).data_type().clone();
    let too_long = Decimal128Array::from(vec![100]).with_precision_and_scale(2, 0).unwrap();
    let blooms = WriteOptions { bloom_columns: vec!["c".into()], ..at(Compat::Default) };
    let lzo = WriteOptions { compression: Some(Compression::Lzo), ..at(Compat::Default) };
    let zstd = WriteOptions { compression: Some(Compression::Zstd), ..at(Compat::Legacy) };
    for (message, said) in [
        (refusal(empty(&DataType::Int32), zstd), "legacy lack zstd"),
        (refusal(empty(&union), at(Compat::Latest)), "`c`: Parquet has no type for uniontype<int,string>"),
        (refusal(empty(&DataType::Time64(TimeUnit::Microsecond)), at(Compat::Legacy)), "no type for a time of day"),
        (refusal(Arc::new(IntervalYearMonthArray::from(vec![-1])), at(Compat::Latest)), "no negative part"),
        (refusal(Arc::new(Date32Array::from(vec![-141_430])), at(Compat::Legacy)), "1582-10-05"),
        (refusal(Arc::new(too_long), at(Compat::Default)), "more digits than its type"),
        (refusal(empty(&DataType::Boolean), blooms), "no Bloom filters for booleans"),
        (refusal(empty(&DataType::Int32), lzo), "cannot be written with lzo"),
    ] {
        assert!(message.contains(said), "{message}");
    }
}
