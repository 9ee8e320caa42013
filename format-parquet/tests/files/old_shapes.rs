//! Lists, maps and strings as older writers laid them out.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_schema::DataType;
use bytes::Bytes;
use parquet::data_type::{ByteArrayType, Int32Type};
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::schema::parser::parse_message_type;
use pilaster_scan::hive_type::schema_text;
use pilaster_scan::{Error, ScanRequest, TableReader};

use crate::support::*;

/// A file of one column, with one row group whose leaves are each written by `leaf`.
fn file(column: &str, leaf: impl Fn(&mut SerializedColumnWriter)) -> Bytes {
    let schema = Arc::new(parse_message_type(&format!("message m {{ {column} }}")).unwrap());
    let mut writer = SerializedFileWriter::new(Vec::new(), schema, Default::default()).unwrap();
    let mut group = writer.next_row_group().unwrap();
    while let Some(mut column) = group.next_column().unwrap() {
        leaf(&mut column);
        column.close().unwrap();
    }
    group.close().unwrap();
    writer.into_inner().unwrap().into()
}

fn integers(column: &str, values: &[i32], definitions: &[i16], repetitions: &[i16]) -> Bytes {
    file(column, |leaf| {
        leaf.typed::<Int32Type>().write_batch(values, Some(definitions), Some(repetitions)).unwrap();
    })
}

#[test]
fn every_shape_has_its_type() {
    for (column, expected) in [
        ("optional group c (LIST) { repeated int32 e; }", "array<int>"),
        (
            "optional group c (LIST) { repeated group e { required int32 a; required int32 b; } }",
            "array<struct<a:int,b:int>>",
        ),
        ("optional group c (LIST) { repeated group array { required int32 a; } }", "array<struct<a:int>>"),
        ("optional group c (LIST) { repeated group c_tuple { required int32 a; } }", "array<struct<a:int>>"),
        ("optional group c (LIST) { repeated group e { repeated int32 a; } }", "array<struct<a:array<int>>>"),
        ("optional group c (LIST) { repeated group array (LIST) { repeated int32 array; } }", "array<array<int>>"),
        ("optional group c (LIST) { repeated group bag { optional int32 array_element; } }", "array<int>"),
        ("repeated int32 c;", "array<int>"),
        ("repeated group c { optional int32 a; }", "array<struct<a:int>>"),
        (
            "optional group c (MAP) { repeated group map (MAP_KEY_VALUE) { required int32 k; optional int32 v; } }",
            "map<int,int>",
        ),
        (
            "optional group c (MAP_KEY_VALUE) { repeated group map { optional int32 k; optional int32 v; } }",
            "map<int,int>",
        ),
        ("optional group c (MAP) { repeated group key_value { required int32 key; } }", "array<int>"),
    ] {
        assert_eq!(schema_text(&open(&file(column, |_| {})).unwrap().schema()), format!("c {expected}"), "{column}");
    }
}

#[test]
fn a_two_level_list_of_lists_has_its_values() {
    let column = "optional group c (LIST) { repeated group array (LIST) { repeated int32 array; } }";
    let batch = read(&integers(column, &[1, 2, 3], &[3, 3, 2, 3, 0, 1], &[0, 2, 1, 1, 0, 0]));
    let rows = (0..3).map(|row| arrow_cast::display::array_value_to_string(batch.column(0), row).unwrap());
    assert_eq!(rows.collect::<Vec<_>>(), ["[[1, 2], [], [3]]", "", "[]"]);
}

#[test]
fn an_optional_key_is_refused_only_when_it_is_null() {
    let column = "required group c (MAP) { repeated group key_value { optional int32 key; optional int32 value; } }";
    assert_eq!(read(&integers(column, &[1, 2], &[2, 2], &[0, 1])).column(0).as_map().value_length(0), 2);
    let error =
        batches(&open(&integers(column, &[1], &[2, 1], &[0, 1])).unwrap(), &ScanRequest::default()).unwrap_err();
    assert!(error.to_string().contains("a map has a NULL key"), "{error}");
}

#[test]
fn a_string_that_is_not_utf8_can_be_read_as_binary() {
    let write = |leaf: &mut SerializedColumnWriter| {
        drop(leaf.typed::<ByteArrayType>().write_batch(&[vec![0xff].into()], None, None))
    };
    let reader = open(&file("required binary c (UTF8);", write)).unwrap();
    assert!(batches(&reader, &ScanRequest::default()).unwrap_err().to_string().contains("not valid UTF-8"));
    let binary = reader.widened(&Error::bad_value("").in_column("c").with_wider_type(DataType::Binary)).unwrap();
    let batch = joined(&batches(binary.as_ref(), &ScanRequest::default()).unwrap(), &binary.schema());
    assert_eq!(batch.column(0).as_binary::<i32>().value(0), [0xff]);
}
