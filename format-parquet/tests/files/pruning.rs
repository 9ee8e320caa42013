//! What statistics, indexes, Bloom filters and dictionaries may not be taken to say.

use std::sync::Arc;

use arrow_array::*;
use bytes::Bytes;
use parquet::basic::Compression as TheirCompression;
use parquet::file::properties::{WriterProperties, WriterPropertiesBuilder};
use pilaster_scan::calendar::days_from_civil;
use pilaster_scan::predicate::{Filter, Predicate, col};
use pilaster_scan::pushdown::{ScanStats, Step};
use pilaster_scan::{Compat, ScanRequest, TableReader, WriteOptions};

use crate::support::*;

fn column(values: impl Array + 'static) -> RecordBatch {
    RecordBatch::try_from_iter_with_nullable([("c", Arc::new(values) as ArrayRef, true)]).unwrap()
}

fn theirs(values: impl Array + 'static, settings: fn(WriterPropertiesBuilder) -> WriterPropertiesBuilder) -> Bytes {
    their_file(&column(values), settings(WriterProperties::builder()).build())
}

/// The rows that pass, and those ruled out before any was decoded.
fn found_and_pruned(file: &Bytes, predicate: Predicate) -> (usize, u64) {
    let (reader, stats) = (open(file).unwrap(), ScanStats::default());
    let filter = Some(Filter::bind(&predicate, &reader.schema()).unwrap());
    let found =
        batches(&reader, &ScanRequest { filter, stats: Some(stats.clone()), ..ScanRequest::default() }).unwrap();
    let pruned = Step::ALL.into_iter().filter(|step| *step != Step::Values).map(|step| stats.skipped(step).rows);
    (found.iter().map(RecordBatch::num_rows).sum(), pruned.sum())
}

#[test]
fn bounds_leave_nan_out() {
    let file = theirs(Float64Array::from(vec![3.0, f64::NAN, 3.0]), |own| own.set_dictionary_enabled(false));
    assert_eq!(found_and_pruned(&file, col("c").not_eq(3)), (1, 0));
    assert_eq!(found_and_pruned(&file, col("c").gt(4)), (1, 0));
    assert_eq!(found_and_pruned(&file, col("c").lt(3)), (0, 3));
}

#[test]
fn either_zero_stands_for_both() {
    for zero in [0.0, -0.0] {
        let file = theirs(Float32Array::from(vec![zero]), |own| own.set_bloom_filter_enabled(true));
        assert_eq!(found_and_pruned(&file, col("c").eq(0)), (1, 0));
    }
}

#[test]
fn shortened_bounds_are_not_values() {
    let file = theirs(StringArray::from(vec!["abcdef", "abczzz"]), |own| {
        own.set_statistics_truncate_length(Some(2)).set_column_index_truncate_length(Some(2))
    });
    assert_eq!(found_and_pruned(&file, col("c").not_eq("ab")), (2, 0));
    assert_eq!(found_and_pruned(&file, col("c").gt("abcz")), (1, 0));
}

#[test]
fn a_missing_null_count_is_not_zero() {
    let unstated =
        |own: WriterPropertiesBuilder| own.set_statistics_enabled(parquet::file::properties::EnabledStatistics::None);
    assert_eq!(found_and_pruned(&theirs(Int32Array::from(vec![Some(1), None]), unstated), col("c").is_null()), (1, 0));
    assert_eq!(found_and_pruned(&theirs(Int32Array::from(vec![1]), |own| own), col("c").is_null()), (0, 1));
}

#[test]
fn a_field_is_null_where_its_struct_is() {
    let field = Arc::new(arrow_schema::Field::new("x", arrow_schema::DataType::Int32, false));
    let values: ArrayRef = Arc::new(Int32Array::from(vec![1, 2]));
    let file = theirs(StructArray::new([field].into(), vec![values], Some(vec![true, false].into())), |own| own);
    assert_eq!(found_and_pruned(&file, col("c.x").is_null()), (1, 0));
}

#[test]
fn a_dictionary_that_was_left_behind_rules_out_nothing() {
    let evens = || Int32Array::from_iter_values((0..1000).map(|n| 2 * (n * 37 % 1000)));
    let file = theirs(evens(), |own| own.set_dictionary_page_size_limit(100).set_write_batch_size(10));
    assert_eq!(found_and_pruned(&file, col("c").eq(evens().value(900))).0, 1);
    assert_eq!(found_and_pruned(&theirs(evens(), |own| own), col("c").eq(7)), (0, 1000));
}

#[test]
fn hybrid_dates_and_times_are_converted_first() {
    let day = days_from_civil(1, 1, 1);
    let options = WriteOptions { compat: Compat::Legacy, bloom_columns: vec!["c".into()], ..WriteOptions::default() };
    let dates = write(&column(Date32Array::from(vec![day as i32])), &options).unwrap();
    let times = write(&column(TimestampSecondArray::from(vec![day * 86_400])), &options).unwrap();
    for file in [dates, times] {
        assert_eq!(found_and_pruned(&file, col("c").eq("0001-01-01")), (1, 0));
        assert_eq!(found_and_pruned(&file, col("c").lt("0001-01-01")).0, 0);
    }
}

#[test]
fn bloom_filters_are_probed_with_the_stored_form() {
    let filtered = |own: WriterPropertiesBuilder| own.set_bloom_filter_enabled(true).set_dictionary_enabled(false);
    let decimals =
        |precision| Decimal128Array::from(vec![-300, 20_000]).with_precision_and_scale(precision, 2).unwrap();
    for file in [
        theirs(decimals(9), filtered),
        theirs(decimals(18), filtered),
        theirs(decimals(30), filtered),
        theirs(UInt8Array::from(vec![1, 200]), filtered),
    ] {
        assert_eq!(found_and_pruned(&file, col("c").eq(200)), (1, 0));
        assert_eq!(found_and_pruned(&file, col("c").eq(100)), (0, 2));
    }
}

#[test]
fn snappy_pages_that_are_loaded_in_pairs_keep_their_rows() {
    let values = StringArray::from_iter_values((0..60_000).map(|row| format!("{row:0200}")));
    let file =
        theirs(values.clone(), |own| own.set_compression(TheirCompression::SNAPPY).set_data_page_row_count_limit(1000));
    assert!(read(&file) == column(values));
    assert_eq!(found_and_pruned(&file, col("c").like("%999")).0, 60);
}
