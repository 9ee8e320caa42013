//! Pushdown on, pushdown off and a naive evaluator agree.

use std::path::{Path, PathBuf};

use arrow_select::filter::filter_record_batch;
use pilaster::arrow_array::BooleanArray;
use pilaster::arrow_schema::{DataType, TimeUnit};
use pilaster::{
    Compat, Compression, Dataset, Inputs, ReadOptions, RecordBatch, Result, Scan, SortKey, WriteOptions,
    parse_predicate,
};
use pilaster_scan::types::contains;
use pilaster_testkit::random::{Dice, all_leaves, common_leaves, schemas};
use pilaster_testkit::{joined, seeded};
use proptest::prelude::*;

use pilaster_testkit::naive::Table;

fn all_rows(scan: &Scan) -> Result<RecordBatch> {
    let batches = scan.batches()?;
    let schema = batches.schema();
    Ok(joined(&batches.collect::<Result<Vec<_>>>()?, &schema))
}

fn check_conditions(scan: &Scan, all: &RecordBatch, dice: &mut Dice, conditions: usize, name: &Path) {
    let table = Table::new(&scan.schema(), all);
    for _ in 0..conditions {
        let drawn = table.draw(dice, 3);
        let context = format!("{} where {:.600}", name.display(), drawn.text);
        let kept: BooleanArray = drawn.truth.iter().map(|truth| Some(*truth == Some(true))).collect();
        let mut expected = filter_record_batch(all, &kept).unwrap();
        let filtered = parse_predicate(&drawn.text).and_then(|predicate| scan.clone().filter(predicate));
        let mut filtered = filtered.unwrap_or_else(|error| panic!("{context}: {error}"));
        if dice.below(2) == 0 {
            let column = all.schema().field(dice.below(all.num_columns())).name().clone();
            filtered = filtered.columns(&[&column]).unwrap();
            expected = expected.project(&[all.schema().index_of(&column).unwrap()]).unwrap();
        }
        assert_eq!(filtered.count().unwrap(), expected.num_rows() as u64, "{context}");
        for scan in [filtered.clone(), filtered.without_pushdown()] {
            let found = joined(&scan.raw_batches().collect::<Result<Vec<_>>>().unwrap(), &expected.schema());
            assert!(found == expected, "{context}");
        }
    }
}

fn check_random_file(schema: pilaster::SchemaRef, seed: u64, name: &str) {
    let (folder, mut dice) = (tempfile::tempdir().unwrap(), Dice(seed));
    let (path, is_columnar) = (folder.path().join(name), name.ends_with("orc") || name.ends_with("parquet"));
    // Batches differ in their range and share of NULLs, which gives statistics something to tell apart.
    let most_rows = if is_columnar && dice.below(12) == 0 { 5000 } else { [4, 60, 300][dice.below(3)] };
    let sizes: Vec<usize> = (0..1 + dice.below(5)).map(|_| dice.below(most_rows)).collect();
    let batches: Vec<RecordBatch> = sizes.into_iter().map(|rows| dice.batch(&schema, rows)).collect();
    let names =
        || schema.fields().iter().filter(|field| !field.data_type().is_null()).map(|field| field.name().clone());
    let sortable = |name: &String| !schema.field_with_name(name).unwrap().data_type().is_nested();
    let takes_bloom = |column: &String| {
        let data_type = schema.field_with_name(column).unwrap().data_type();
        name.ends_with("orc") || !contains(data_type, &|leaf| matches!(leaf, DataType::Boolean | DataType::Null))
    };
    let options = WriteOptions {
        compression: [Some(Compression::None), Some(Compression::Snappy), None][dice.below(3)],
        compat: [Compat::Legacy, Compat::Default, Compat::Latest]
            [if name == "latest.parquet" { 2 } else { dice.below(3) }],
        bloom_columns: names().filter(takes_bloom).filter(|_| dice.below(2) == 0).collect(),
        part_rows: Some(most_rows * [1, 9][dice.below(2)]),
        index_stride: Some(1 + most_rows / [1, 7, 50][dice.below(3)]),
        sorted_by: names()
            .filter(sortable)
            .take(dice.below(2))
            .map(|column| SortKey { column, descending: false })
            .collect(),
        ..WriteOptions::default()
    };
    crate::write(&path, &batches, if is_columnar { options } else { WriteOptions::default() }).unwrap();
    let options = ReadOptions { schema: (!is_columnar).then_some(schema), ..ReadOptions::default() };
    let scan = Dataset::open(Inputs::find(&[&path], None).unwrap(), &options).unwrap().scan();
    check_conditions(&scan, &all_rows(&scan).unwrap(), &mut dice, 8, &path);
}

fn text_leaves() -> Vec<DataType> {
    use DataType::*;
    vec![Boolean, Int8, Int64, Float64, Decimal128(9, 2), Utf8, Utf8, Date32, Timestamp(TimeUnit::Microsecond, None)]
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn on_random_orc(schema in schemas(common_leaves()), seed in any::<u64>()) {
        check_random_file(schema, seed, "random.orc");
    }

    #[test]
    fn on_random_parquet(schema in schemas(common_leaves()), seed in any::<u64>()) {
        check_random_file(schema, seed, "random.parquet");
    }

    #[test]
    fn on_parquet_of_every_type(schema in schemas(all_leaves()), seed in any::<u64>()) {
        check_random_file(schema, seed, "latest.parquet");
    }

    #[test]
    fn on_random_text(schema in schemas(text_leaves()), seed in any::<u64>()) {
        let is_flat = schema.fields().iter().all(|field| !field.data_type().is_nested());
        let names = ["random.csv", "random.jsonl", "random.txt"];
        check_random_file(schema, seed, names[seed as usize % if is_flat { 3 } else { 2 }]);
    }
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let mut entries: Vec<PathBuf> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    entries.sort();
    entries.into_iter().flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

#[test]
#[ignore = "needs other programs' files in PILASTER_CORPUS"]
fn on_the_files_of_other_writers() {
    // Time grows with the cells, so large files get fewer conditions. This one has two values of a gigabyte.
    const TOO_LARGE: &str = "large_string_map.brotli.parquet";
    let mut checked = 0;
    for path in files_under(Path::new(&std::env::var("PILASTER_CORPUS").unwrap())) {
        let is_columnar = |dataset: &Dataset| dataset.format().is_some_and(|format| !format.is_text());
        let Some(dataset) = pilaster::open(&path).ok().filter(is_columnar) else { continue };
        if dataset.schema().fields().is_empty() || path.ends_with(TOO_LARGE) {
            continue;
        }
        // Files that are damaged on purpose have no rows to agree on.
        let Ok(all) = all_rows(&dataset.scan()) else { continue };
        let conditions = (300_000 / (all.num_rows() * all.num_columns()).max(1)).clamp(2, 60);
        check_conditions(&dataset.scan(), &all, &mut Dice(checked), conditions, &path);
        checked += 1;
    }
    assert!(checked > 150, "only {checked} files were read");
}
