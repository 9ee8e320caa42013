//! What the writer stores and what it refuses.

use std::sync::Arc;

use arrow_array::*;
use pilaster_scan::calendar::days_from_civil;
use pilaster_scan::hive_type::schema_text;
use pilaster_scan::inspection::{Detail, Statistics};
use pilaster_scan::layout::timestamp_array;
use pilaster_scan::types::{TIMESTAMP, instant};
use pilaster_scan::{Compat, Compression, ScanRequest, TableReader, WriteOptions};
use pilaster_testkit::{batches, joined};

use crate::support::*;

fn legacy() -> WriteOptions {
    WriteOptions { compat: Compat::Legacy, ..WriteOptions::default() }
}

fn refusal(batch: &RecordBatch, options: &WriteOptions) -> String {
    write(batch, options).unwrap_err().to_string()
}

fn spelled(statistics: &Statistics) -> String {
    let Statistics { values, nulls, min, max, sum } = statistics.clone();
    format!("{} {} {}", values.unwrap(), nulls.unwrap(), [min, max, sum].map(Option::unwrap_or_default).join("|"))
}

#[test]
fn statistics_at_every_level() {
    let batch = table(
        "i bigint, d double, s string, m decimal(9,2), t timestamp, b boolean",
        vec![
            Arc::new(Int64Array::from(vec![Some(i64::MAX), None, Some(5), Some(-3)])),
            Arc::new(Float64Array::from(vec![f64::NAN, 1.5, -2.0, 0.0])),
            Arc::new(StringArray::from(vec!["b", "中", "", "a"])),
            Arc::new(Decimal128Array::from(vec![150, -100, 7, 0]).with_precision_and_scale(9, 2).unwrap()),
            Arc::new(TimestampNanosecondArray::from(vec![1_000_000_001, -2_500_000_000, 0, 7])),
            Arc::new(BooleanArray::from(vec![true, true, false, true])),
        ],
    );
    let options = WriteOptions { index_stride: Some(2), part_rows: Some(3), ..WriteOptions::default() };
    let found = open(&write(&batch, &options).unwrap()).unwrap().inspect(Detail::Indexes).unwrap();
    assert_eq!(
        found.columns.iter().map(|column| spelled(&column.statistics)).collect::<Vec<_>>(),
        [
            "3 1 -3|9223372036854775807|",
            "4 0 -2.0|1.5|NaN",
            "4 0 |中|",
            "4 0 -1|1.5|0.57",
            "4 0 1969-12-31 23:59:57.5|1970-01-01 00:00:01.000000001|",
            "4 0 false|true|3",
        ]
    );
    assert_eq!(spelled(&found.parts[1].columns[0].statistics), "1 0 -3|-3|-3");
    let groups: Vec<_> =
        found.parts[0].columns[2].index_entries.iter().map(|entry| spelled(&entry.statistics)).collect();
    assert_eq!(groups, ["2 0 b|中|", "1 0 ||"]);
}

#[test]
fn only_strings_that_repeat_get_a_dictionary() {
    let strings = |distinct: usize| {
        Arc::new(StringArray::from_iter_values((0..20_000).map(|row| (row * 7919 % distinct).to_string())))
    };
    let batch = table("few string, many string", vec![strings(100), strings(1_000_000)]);
    let file = write(&batch, &WriteOptions::default()).unwrap();
    let columns = open(&file).unwrap().inspect(Detail::Summary).unwrap().columns;
    assert_eq!([&columns[0].encodings[0], &columns[1].encodings[0]], ["DICTIONARY_V2", "DIRECT_V2"]);
    assert_eq!(joined(&their_batches(&file), &batch.schema()), batch);
}

#[test]
fn the_ends_of_time_keep_their_nanoseconds_in_both_calendars() {
    let days = [days_from_civil(1, 1, 1), days_from_civil(1582, 10, 4), days_from_civil(9999, 12, 31)];
    let stamps =
        timestamp_array(&TIMESTAMP, &days.map(|day| day * 86_400 + 86_399), &[1, 500_000_000, 999_999_999], None)
            .unwrap();
    let batch =
        table("d date, t timestamp", vec![Arc::new(Date32Array::from(days.map(|day| day as i32).to_vec())), stamps]);
    let schema = Arc::new(pilaster_scan::hive_type::parse_schema("d date, t timestamp").unwrap());
    for options in [WriteOptions::default(), legacy()] {
        let (encoder, appender) = pilaster_orc::writer(&schema, &options).unwrap();
        let writer = pilaster_scan::parallel_writer(encoder, appender, &pilaster_scan::Workers::shared().unwrap());
        let reader = open(&pilaster_testkit::written(writer, std::slice::from_ref(&batch)).unwrap()).unwrap();
        assert_eq!(batches(&reader, &ScanRequest::default()).unwrap(), std::slice::from_ref(&batch));
        assert!(!reader.timestamps_fit_nanoseconds());
    }
}

#[test]
fn the_last_second_before_1970_is_stored_in_another_zone() {
    let nanos = TimestampNanosecondArray::from(vec![-500_000_000, 3_599_500_000_000, 500_000_000, -1_500_000_000]);
    let batch = table("t timestamp", vec![Arc::new(nanos.clone())]);
    let file = write(&batch, &WriteOptions::default()).unwrap();
    let zone = |rows| {
        let file = write(&batch.slice(0, rows), &WriteOptions::default()).unwrap();
        open(&file).unwrap().inspect(Detail::Summary).unwrap().parts.remove(0).properties.remove(0).1
    };
    assert_eq!([1, 3, 4].map(zone), ["Etc/GMT-1", "Etc/GMT+1", "Etc/GMT-2"]);
    assert_eq!(read_as_stored(&file), batch);
    assert_eq!(joined(&their_batches(&file), &batch.schema()), batch);

    let instants = table("t timestamp with local time zone", vec![Arc::new(nanos.with_data_type(instant()))]);
    assert!(refusal(&instants, &WriteOptions::default()).starts_with("row 1, column `t`: 1969-12-31 23:59:59.5 is in"));
    assert_eq!(read_as_stored(&write(&instants, &legacy()).unwrap()), batch);
}

#[test]
fn char_is_padded_and_overlong_text_is_refused() {
    let text = |values: Vec<Option<&str>>| vec![Arc::new(StringArray::from(values)) as ArrayRef];
    let file =
        write(&table("c char(3)", text(vec![Some("中"), None, Some("ab    ")])), &WriteOptions::default()).unwrap();
    assert_eq!(read_as_stored(&file), table("c char(3)", text(vec![Some("中  "), None, Some("ab ")])));
    let message =
        refusal(&table("v varchar(2)", text(vec![None, Some("中文"), Some("abc")])), &WriteOptions::default());
    assert!(message.starts_with("row 3, column `v`: a value of 3 characters does not fit varchar(2)"), "{message}");
}

#[test]
fn foreign_types_are_widened_or_refused_by_name() {
    let unsigned =
        RecordBatch::try_from_iter([("u", Arc::new(UInt64Array::from(vec![u64::MAX])) as ArrayRef)]).unwrap();
    let stored = read_as_stored(&write(&unsigned, &WriteOptions::default()).unwrap());
    let expected = Decimal128Array::from(vec![i128::from(u64::MAX)]).with_precision_and_scale(20, 0).unwrap();
    assert_eq!(
        (schema_text(&stored.schema()).as_str(), stored.column(0).to_data()),
        ("u decimal(20,0)", expected.into_data())
    );
    let times = RecordBatch::try_from_iter([("t", Arc::new(Time32SecondArray::from(vec![1])) as ArrayRef)]).unwrap();
    assert!(refusal(&times, &WriteOptions::default()).contains("no type for time(0)"));
}

#[test]
fn impossible_settings_and_values_are_refused() {
    let gap = table("d date", vec![Arc::new(Date32Array::from(vec![days_from_civil(1582, 10, 10) as i32]))]);
    assert!(refusal(&gap, &legacy()).contains("1582-10-05"));
    for (options, said) in [
        (WriteOptions { compression: Some(Compression::Lzo), ..WriteOptions::default() }, "lzo"),
        (WriteOptions { compression: Some(Compression::Zstd), ..legacy() }, "legacy"),
        (WriteOptions { level: Some(99), ..WriteOptions::default() }, "level 99"),
        (WriteOptions { bloom_columns: vec!["x".into()], ..WriteOptions::default() }, "`x`"),
    ] {
        assert!(refusal(&gap, &options).contains(said));
    }
}

#[test]
fn user_metadata_is_kept_but_not_what_describes_another_file() {
    let metadata = vec![("owner".to_owned(), vec![0xff, 0]), ("hive.acid.key.index".to_owned(), vec![1])];
    let file =
        write(&sample("i int", 1, 0), &WriteOptions { metadata: metadata.clone(), ..WriteOptions::default() }).unwrap();
    assert_eq!(open(&file).unwrap().metadata(), metadata[..1]);
}
