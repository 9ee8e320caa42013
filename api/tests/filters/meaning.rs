//! What conditions mean, in every format and across files that differ.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use pilaster::arrow_array::cast::AsArray;
use pilaster::arrow_array::types::Int32Type;
use pilaster::arrow_array::{FixedSizeBinaryArray, Int32Array, RecordBatch};
use pilaster::arrow_schema::{DataType, Field, Schema};
use pilaster::{Dataset, Destination, Inputs, OutputOptions, ReadOptions, Scan, WriteOptions, col, parse_predicate};

fn open(path: &Path, schema: &str) -> Dataset {
    let schema = (!schema.is_empty()).then(|| Arc::new(pilaster::parse_schema(schema).unwrap()));
    Dataset::open(Inputs::find(&[path], None).unwrap(), &ReadOptions { schema, ..ReadOptions::default() }).unwrap()
}

/// Writes lines of CSV with each row indexed alone.
fn write(path: &Path, schema: &str, lines: &str) {
    let csv = tempfile::Builder::new().suffix(".csv").tempfile().unwrap();
    let names: Vec<String> =
        pilaster::parse_schema(schema).unwrap().fields().iter().map(|f| f.name().clone()).collect();
    fs::write(&csv, format!("{}\n{lines}\n", names.join(","))).unwrap();
    let indexed = WriteOptions { index_stride: Some(1), bloom_columns: names, ..WriteOptions::default() };
    let write = if path.extension().unwrap() == "csv" { WriteOptions::default() } else { indexed };
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    let options = OutputOptions { write, ..OutputOptions::default() };
    open(csv.path(), schema).scan().write(Destination::file(path), &options, |_| {}).unwrap();
}

fn ids(scan: Scan) -> Vec<i32> {
    let batches = scan.columns(&["id"]).unwrap().batches().unwrap();
    batches.flat_map(|batch| batch.unwrap().column(0).as_primitive::<Int32Type>().values().to_vec()).collect()
}

fn check(dataset: &Dataset, cases: &[(&str, &[i32])]) {
    for (condition, expected) in cases {
        let scan = dataset.scan().filter(parse_predicate(condition).unwrap()).unwrap();
        assert_eq!(ids(scan.clone()), *expected, "{condition}");
        assert_eq!(ids(scan.without_pushdown()), *expected, "{condition}");
    }
}

fn check_in_each_format(columns: &str, lines: &str, cases: &[(&str, &[i32])]) {
    let (folder, schema) = (tempfile::tempdir().unwrap(), format!("id int, {columns}"));
    for path in ["t.orc", "t.parquet", "t.csv"].map(|name| folder.path().join(name)) {
        write(&path, &schema, lines);
        check(&open(&path, &schema), cases);
    }
}

#[test]
fn literals_are_not_rounded_or_wrapped() {
    let lines = "1,2,1.25,9007199254740992\n2,3,1.26,9007199254740993\n3,-128,-0.01,\n4,,,-9223372036854775808";
    check_in_each_format(
        "n tinyint, m decimal(4,2), big bigint",
        lines,
        &[
            ("n < 2.5", &[1, 3]),
            ("n = 2.5 or n = 258 or n < -128", &[]),
            ("n <> 2.5", &[1, 2, 3]),
            ("n < 1e999999999 and n > -1e40 and n > 1e-999999999", &[1, 2]),
            ("n = '2.0'", &[1]),
            ("m >= 1.2500001", &[2]),
            ("m between -0.001 and 1.25", &[1]),
            ("big = 9007199254740993", &[2]),
            ("big <= -9223372036854775808", &[4]),
            ("m < n", &[1, 2]),
        ],
    );
}

#[test]
fn null_is_neither_true_nor_false() {
    check_in_each_format(
        "a int, b int",
        "1,1,1\n2,2,\n3,,",
        &[
            ("a not in (1, null)", &[]),
            ("a in (1, null)", &[1]),
            ("not (a = 1)", &[2]),
            ("not (a <=> 1)", &[2, 3]),
            ("a <=> b", &[1, 3]),
            ("not (a = 1 and b = 1)", &[2]),
            ("a = null or not (a = null)", &[]),
            ("1 = 1 and not false", &[1, 2, 3]),
        ],
    );
}

#[test]
fn nan_is_above_all_and_the_zeros_are_equal() {
    check_in_each_format(
        "d double, f float",
        "1,3,0.1\n2,NaN,-0.0\n3,-0.0,Infinity\n4,0,NaN",
        &[
            ("d <> 3", &[2, 3, 4]),
            ("d > 1e400", &[2]),
            ("d = 'NaN'", &[2]),
            ("d = 0", &[3, 4]),
            ("f = 0.1", &[1]),
            ("f = 0 and f < 1e-60", &[2]),
            ("f = 1e60 or f = 1e-60", &[]),
        ],
    );
}

#[test]
fn the_padding_of_char_does_not_count() {
    check_in_each_format(
        "c char(4), s string",
        "1,ab,ab \n2,ab!,007\n3,a,7.0",
        &[
            ("c = 'ab'", &[1]),
            ("c = 'ab  '", &[1]),
            ("c <= 'ab'", &[1, 3]),
            ("c like 'a_'", &[1]),
            ("s = 'ab'", &[]),
            ("s = 7", &[2, 3]),
            ("s <> 7", &[]),
        ],
    );
}

#[test]
fn dates_and_times_compare_exactly_in_any_year() {
    let lines = "1,0001-01-01,0001-01-01 00:00:00.000000001\n2,2024-01-31,2024-01-31 00:00:00\n3,9999-12-31,9999-12-31 23:59:59";
    check_in_each_format(
        "d date, t timestamp",
        lines,
        &[
            ("d = '0001-01-01' and t > '0001-01-01'", &[1]),
            ("d < '2024-01-31 00:00:01'", &[1, 2]),
            ("d = timestamp '2024-01-31 10:00:00'", &[]),
            ("t = '9999-12-31T23:59:59'", &[3]),
            ("d = t", &[2]),
            ("d like '2024-01%'", &[2]),
        ],
    );
}

#[test]
fn files_may_have_narrower_or_fewer_columns() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    write(
        &path("day=1/a.orc"),
        "id int, n int, m decimal(3,1), f float, s struct<x:int>",
        "1,5,1.5,0.1,\"{\"\"x\"\":1}\"",
    );
    write(
        &path("day=2/b.parquet"),
        "s struct<y:int,x:bigint>, f double, m decimal(5,3), n double, id int",
        "\"{\"\"y\"\":2,\"\"x\"\":3}\",0.1,1.501,5.5,2",
    );
    write(&path("day=__HIVE_DEFAULT_PARTITION__/c.orc"), "id int", "3");
    check(
        &open(folder.path(), ""),
        &[
            ("n = 5", &[1]),
            ("n > 4.9 and n < 5.4", &[1]),
            ("m > 1.5", &[2]),
            ("m < 1.501", &[1]),
            ("f = 0.1", &[2]),
            ("s.x = 1 or s.y = 2", &[1, 2]),
            ("s.y is null", &[1, 3]),
            ("day is null or n > 5", &[2, 3]),
            ("day = id and s.x > day", &[2]),
        ],
    );
}

#[test]
fn a_filter_may_use_fields_that_are_not_chosen() {
    let folder = tempfile::tempdir().unwrap();
    for path in ["t.orc", "t.parquet", "t.csv"].map(|name| folder.path().join(name)) {
        let schema = "s struct<x:int,y:int>";
        write(&path, schema, "\"{\"\"x\"\":1,\"\"y\"\":2}\"\n\"{\"\"x\"\":3,\"\"y\"\":4}\"");
        let scan = open(&path, schema).scan().columns(&["s.y"]).unwrap().filter(col("s.x").eq(3)).unwrap();
        let batch = scan.raw_batches().next().unwrap().unwrap();
        assert_eq!(pilaster::schema_text(&batch.schema()), "s struct<y:int>");
        assert_eq!(batch.column(0).as_struct().column(0).as_primitive::<Int32Type>().values(), &[4]);
    }
}

#[test]
fn limits_count_the_rows_that_pass() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("t.orc");
    write(&path, "id int", "1\n2\n3\n4\n5");
    let scan = open(&path, "").scan().rows(1..9).limit(2).filter(col("id").not_eq(1)).unwrap();
    assert_eq!((scan.count().unwrap(), ids(scan)), (2, vec![3, 4]));
}

#[test]
fn mistakes_are_named() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("t.orc");
    write(&path, "l_partkey int, day date, l array<struct<x:int>>", "1,,");
    for (condition, message) in [
        ("l_partky = 1", "the nearest is `l_partkey`"),
        ("PARTKEY = 1", "the nearest is `l_partkey`"),
        ("l_partkey = 'abc'", "`l_partkey` is int, which cannot be compared with 'abc'"),
        ("day = 20240131", "write it as '2024-01-31'"),
        ("day = '2024-01-31 00:00:00+08:00'", "with no offset"),
        ("day = l_partkey", "`l_partkey`, which is int"),
        ("l.x = 1", "only into structs"),
        ("l = 1", "only IS NULL"),
        ("\"day\" = '2024-01-31'", "backticks"),
    ] {
        let error = open(&path, "").scan().filter(parse_predicate(condition).unwrap()).err().unwrap().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn text_is_parsed_only_where_it_is_needed() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("t.csv");
    fs::write(&path, "id,n,s\n1,5,\"a\"\"b\"\n2,x,\"c\"\"\"\n\n3,7,\"\"\"d\"\n4,y,e\n").unwrap();
    let scan =
        |condition| open(&path, "id int, n int, s string").scan().filter(parse_predicate(condition).unwrap()).unwrap();
    let batch = scan("id in (1, 3)").batches().unwrap().next().unwrap().unwrap();
    assert_eq!(batch.column(2).as_string::<i32>().iter().flatten().collect::<Vec<_>>(), ["a\"b", "\"d"]);
    let error = scan("id <> 2").raw_batches().find_map(Result::err).unwrap();
    assert_eq!((error.line(), error.column()), (Some(6), Some("n")));
}

#[test]
fn a_uuid_is_found_as_it_prints() {
    let (folder, name) = (tempfile::tempdir().unwrap(), [("ARROW:extension:name".to_owned(), "arrow.uuid".to_owned())]);
    let uuid = Field::new("u", DataType::FixedSizeBinary(16), true).with_metadata(name.into());
    let schema = Schema::new(vec![Field::new("id", DataType::Int32, true), uuid]);
    let uuids = FixedSizeBinaryArray::try_from_iter([[0xab; 16], [0x01; 16]].into_iter()).unwrap();
    let batch =
        RecordBatch::try_new(schema.into(), vec![Arc::new(Int32Array::from(vec![1, 2])), Arc::new(uuids)]).unwrap();
    let path = folder.path().join("t.parquet");
    crate::write(&path, &[batch], WriteOptions::default()).unwrap();
    check(&open(&path, ""), &[("u = 'abababab-abab-abab-ABAB-abababababab'", &[1]), ("u < X'02'", &[2])]);
    assert!(open(&path, "").scan().filter(col("u").eq("abab")).is_err());
}
