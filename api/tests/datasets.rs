//! The library as its users call it.

#![allow(clippy::unwrap_used)]

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pilaster::arrow_array::cast::AsArray;
use pilaster::arrow_array::types::Int8Type;
use pilaster::arrow_array::{ArrayRef, DictionaryArray, Int32Array, LargeStringArray};
use pilaster::arrow_schema::{DataType, TimeUnit};
use pilaster::*;
use tempfile::{TempDir, tempdir};

fn save(folder: &TempDir, name: &str, text: &str) -> PathBuf {
    let path = folder.path().join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, text).unwrap();
    path
}

fn declared(path: &Path, columns: &str) -> Result<Dataset> {
    let options = ReadOptions { schema: Some(Arc::new(parse_schema(columns)?)), ..ReadOptions::default() };
    Dataset::open(Inputs::find(&[path], None)?, &options)
}

/// Stores CSV rows, given without their header, under `name` in the format that it asks for.
fn store(folder: &TempDir, name: &str, columns: &str, rows: &str) -> PathBuf {
    let header: Vec<String> =
        parse_schema(columns).unwrap().fields().iter().map(|field| field.name().clone()).collect();
    let csv = save(folder, ".rows.csv", &format!("{}\n{rows}", header.join(",")));
    let (path, options) = (save(folder, name, ""), OutputOptions { overwrite: true, ..OutputOptions::default() });
    declared(&csv, columns).unwrap().scan().write(Destination::file(&path), &options, |_| {}).unwrap();
    path
}

fn csv_of(scan: &Scan) -> String {
    let folder = tempdir().unwrap();
    scan.write(Destination::file(folder.path().join("out.csv")), &OutputOptions::default(), |_| {}).unwrap();
    fs::read_to_string(folder.path().join("out.csv")).unwrap()
}

#[test]
fn a_folder_is_one_table_with_its_partitions() {
    let folder = tempdir().unwrap();
    store(&folder, "t/day=1/tag=a%2Fb/0.orc", "id int, s string", "1,x\n");
    store(
        &folder,
        "t/day=2/tag=06/HIVE_UNION_SUBDIR_1/0.parquet",
        "S string, id bigint, extra date",
        "y,5000000000,2020-02-29\n",
    );
    store(&folder, "t/day=__HIVE_DEFAULT_PARTITION__/tag=c/0.orc", "_col0 int, _col1 string", "3,z\n");
    for skipped in ["t/_SUCCESS", "t/.staging/0.orc"] {
        save(&folder, skipped, "not data");
    }
    save(&folder, "t/day=1/tag=a%2Fb/000001_0", "");
    let table = open(folder.path().join("t")).unwrap();
    assert_eq!(schema_text(&table.schema()), "id bigint, s string, extra date, day int, tag string");
    assert_eq!(csv_of(&table.scan()), "id,s,extra,day,tag\n1,x,,1,a/b\n5000000000,y,2020-02-29,2,06\n3,z,,,c\n");
    assert_eq!(csv_of(&table.scan().columns(&["tag"]).unwrap().rows(1..9).limit(1)), "tag\n06\n");
    assert!(
        table
            .hive_ddl()
            .unwrap()
            .contains("PARTITIONED BY (\n  `day` int,\n  `tag` string\n)\nSTORED AS ORC\nLOCATION '")
    );
}

#[test]
fn globs_and_sibling_folders_keep_their_partitions_and_read_each_file_once() {
    let folder = tempdir().unwrap();
    let table = |name: &str| folder.path().join("t").join(name);
    store(&folder, "t/city=%E5%8C%97/0.orc", "id int", "1\n");
    store(&folder, "t/city=__HIVE_DEFAULT_PARTITION__/0.orc", "id int", "2\n");
    store(&folder, "t/_temporary/0/0.orc", "id int", "3\n");
    let folders = vec![table("city=%E5%8C%97"), table("city=__HIVE_DEFAULT_PARTITION__")];
    for paths in [vec![table("city=*")], vec![table("**/*")], vec![table("**/*.orc")], folders] {
        let dataset = Dataset::open(Inputs::find(&paths, None).unwrap(), &ReadOptions::default()).unwrap();
        assert_eq!(csv_of(&dataset.scan()), "id,city\n1,北\n2,\n", "{paths:?}");
    }
}

#[test]
fn the_types_of_several_files_widen_without_loss() {
    let folder = tempdir().unwrap();
    save(&folder, "text/a.csv", "n,t,e\n2,2020-01-01,\n");
    save(&folder, "text/b.csv", "n,t,e\n2.5,2020-01-01 10:00:00,7\n");
    save(&folder, "text/c.csv", "n,t,e\n");
    assert_eq!(schema_text(&open(folder.path().join("text")).unwrap().schema()), "n double, t timestamp, e bigint");

    store(&folder, "case/a.parquet", "a int", "5\n");
    store(&folder, "case/b.parquet", "a double, A int", "1.5,2\n");
    assert_eq!(csv_of(&open(folder.path().join("case")).unwrap().scan()), "a,A\n5.0,\n1.5,2\n");

    let stored = store(&folder, "big.orc", "n bigint, s string", "1,a\n9007199254740993,abcd\n");
    for (columns, said) in
        [("n double", "9007199254740993 does not fit"), ("n int", "row 2"), ("s varchar(3)", "4 characters")]
    {
        let error = declared(&stored, columns).unwrap().scan().batches().unwrap().next().unwrap().unwrap_err();
        assert!(error.to_string().contains(said), "{error}");
    }
    assert!(declared(&stored, "n bigint, typo int").unwrap().warnings()[0].contains("`typo`"));
}

#[test]
fn more_files_than_can_be_held_open() {
    let folder = tempdir().unwrap();
    let first = store(&folder, "0.orc", "id int", "1\n2\n");
    (1..100).for_each(|number| drop(fs::copy(&first, folder.path().join(format!("{number}.orc")))));
    let rows =
        open(folder.path().join("*.orc")).unwrap().scan().batches().unwrap().map(|batch| batch.unwrap().num_rows());
    assert_eq!(rows.sum::<usize>(), 200);
}

#[test]
fn what_would_give_wrong_rows_is_refused() {
    let folder = tempdir().unwrap();
    store(&folder, "acid/delta_0000001_0000001_0000/bucket.orc", "id int", "1\n");
    assert!(open(folder.path().join("acid")).err().unwrap().to_string().contains("Hive ACID"));
    assert!(open(folder.path().join("acid/*")).err().unwrap().to_string().contains("Hive ACID"));
    store(&folder, "stray/a.orc", "id int", "1\n");
    save(&folder, "stray/README.md", "hello\n");
    assert!(open(folder.path().join("stray")).err().unwrap().to_string().contains("README.md: this file is not ORC"));
    let numbers = store(&folder, "mixed/a.orc", "id double", "1.5\n");
    store(&folder, "mixed/b.orc", "id date", "2020-01-01\n");
    assert!(
        open(folder.path().join("mixed")).err().unwrap().to_string().contains("b.orc, column `id`: it is date here")
    );
    assert!(declared(&numbers, "id int").err().unwrap().to_string().contains("double cannot be read as int"));
}

#[test]
fn timestamps_take_the_first_type_that_holds_them_all() {
    let folder = tempdir().unwrap();
    let rows =
        "2020-01-01 00:00:00.000000001,9999-12-31 23:59:59,9999-12-31 23:59:59.999999999\n,0001-01-01 00:00:00,\n";
    for name in ["t.orc", "t.parquet"] {
        let table = open(store(&folder, name, "fine timestamp, far timestamp, both timestamp", rows)).unwrap();
        let batch = table.scan().batches().unwrap().next().unwrap().unwrap();
        let types: Vec<_> = batch.columns().iter().map(|column| column.data_type().clone()).collect();
        let ticks = |unit| DataType::Timestamp(unit, None);
        assert_eq!(types, [ticks(TimeUnit::Nanosecond), ticks(TimeUnit::Microsecond), DataType::Decimal128(28, 9)]);
        assert_eq!(csv_of(&table.scan()), format!("fine,far,both\n{rows}"));
        let cut = table.scan().timestamp_unit(TimeUnit::Microsecond).batches().unwrap().next().unwrap();
        assert!(cut.unwrap_err().to_string().contains("row 1, column `fine`"));
    }
}

#[test]
fn a_writer_takes_any_layout_and_leaves_nothing_until_it_finishes() {
    let (folder, options) = (tempdir().unwrap(), OutputOptions::default());
    let batch = |strings: ArrayRef| RecordBatch::try_from_iter([("s", strings)]).unwrap();
    let keyed = batch(Arc::new(DictionaryArray::<Int8Type>::from_iter(["a", "b", "a"])));
    let path = folder.path().join("t.orc");

    let mut writer = write(&path, keyed.schema(), &options).unwrap();
    writer.write(&keyed).unwrap();
    assert!(writer.write(&batch(Arc::new(Int32Array::from(vec![1])))).is_err());
    drop(writer);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);

    let mut writer = write(&path, keyed.schema(), &options).unwrap();
    writer.write(&keyed).unwrap();
    writer.write(&batch(Arc::new(LargeStringArray::from(vec!["c"])))).unwrap();
    assert_eq!(writer.finish().unwrap().rows, 4);
    let found = open(&path).unwrap().scan().batches().unwrap().into_reader().next().unwrap().unwrap();
    assert_eq!(found.column(0).as_string::<i32>().iter().flatten().collect::<String>(), "abac");
}

#[test]
fn rows_of_text_are_chosen_by_number() {
    let folder = tempdir().unwrap();
    let scan = open(save(&folder, "n.csv", "n\n0\n1\n2\n3\n4\n")).unwrap().scan();
    let chosen = scan.rows([1..2, 3..9].into_iter().collect::<RowSelection>()).limit(2);
    assert_eq!((csv_of(&chosen).as_str(), chosen.count().unwrap()), ("n\n1\n3\n", 2));
}
