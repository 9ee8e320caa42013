//! Each step skips what it should, as the counts of rows and bytes show.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use pilaster::arrow_array::{ArrayRef, Int32Array, Int64Array, StringArray};
use pilaster::{RecordBatch, ScanStats, Step, WriteOptions, parse_predicate};
use pilaster_testkit::random::Dice;

/// A rising id, an even number that is scattered, a small one, and one of three words.
fn rows(ids: Range<i64>) -> RecordBatch {
    let noise = |id: i64| Dice(id as u64).roll();
    let word = |id: i64| ["apple", "melon", "quince"][noise(id) as usize % 3];
    let columns: [(&str, ArrayRef); 4] = [
        ("id", Arc::new(Int64Array::from_iter_values(ids.clone()))),
        ("user", Arc::new(Int64Array::from_iter_values(ids.clone().map(|id| (noise(id) >> 24) as i64 * 2)))),
        ("clicks", Arc::new(Int32Array::from_iter_values(ids.clone().map(|id| (noise(id) >> 8) as i32 & 1023)))),
        ("word", Arc::new(StringArray::from_iter_values(ids.map(word)))),
    ];
    RecordBatch::try_from_iter(columns).unwrap()
}

/// The rows found, the share of the bytes read, and the counts.
fn run(path: &Path, condition: &str, limit: u64) -> (usize, f64, ScanStats) {
    let (dataset, stats) = (pilaster::open(path).unwrap(), ScanStats::default());
    let scan = dataset.scan().filter(parse_predicate(condition).unwrap()).unwrap().with_stats(&stats).limit(limit);
    let found = scan.raw_batches().map(|batch| batch.unwrap().num_rows()).sum();
    (found, dataset.bytes_read() as f64 / dataset.size().unwrap() as f64, stats)
}

fn check_large_file(name: &str) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    let batches: Vec<_> = (0..60).map(|batch| rows(batch * 100_000..(batch + 1) * 100_000)).collect();
    crate::write(&path, &batches, WriteOptions::default()).unwrap();
    for id in [0, 3_000_001, 5_999_999] {
        let (found, share, _) = run(&path, &format!("id = {id}"), u64::MAX);
        assert!(found == 1 && share < 0.02, "{found} rows from {share} of the file");
    }
    let (found, share, _) = run(&path, "clicks < 500", 10);
    assert!(found == 10 && share < 0.5, "a limit read {share} of the file");
    let dataset = pilaster::open(&path).unwrap();
    let footer = dataset.bytes_read();
    assert_eq!((dataset.scan().count().unwrap(), dataset.bytes_read()), (6_000_000, footer));
}

#[test]
fn a_point_lookup_in_six_million_rows_of_orc_reads_under_two_percent() {
    check_large_file("sorted.orc");
}

#[test]
fn a_point_lookup_in_six_million_rows_of_parquet_reads_under_two_percent() {
    check_large_file("sorted.parquet");
}

#[test]
fn each_step_counts_what_it_skips() {
    for name in ["t.orc", "t.parquet"] {
        let folder = tempfile::tempdir().unwrap();
        let options = WriteOptions {
            part_rows: Some(10_000),
            index_stride: Some(1000),
            bloom_columns: vec!["user".into()],
            bloom_false_positives: Some(1e-6),
            ..WriteOptions::default()
        };
        for day in 0..2 {
            let partition = folder.path().join(format!("day={day}"));
            std::fs::create_dir(&partition).unwrap();
            crate::write(&partition.join(name), &[rows(day * 30_000..(day + 1) * 30_000)], options.clone()).unwrap();
        }
        let skipped = |condition: &str, step: Step| {
            let skipped = run(folder.path(), condition, u64::MAX).2.skipped(step);
            assert!(skipped.bytes > 0 || step == Step::Values, "{name}: {condition}");
            (skipped.files, skipped.stripes, skipped.rows)
        };
        assert_eq!(skipped("day = 1", Step::Partition).0, 1);
        assert_eq!(skipped("id = 12345", Step::Statistics), (1, 5, 50_000));
        assert_eq!(skipped("id = 12345", Step::Index), (0, 0, 9000));
        assert_eq!(skipped("id = 12345", Step::Values), (0, 0, 999));
        assert_eq!(skipped("user = 999999999999", Step::BloomFilter), (2, 6, 60_000));
        assert_eq!(skipped("user in (999999999998, 999999999999)", Step::BloomFilter), (2, 6, 60_000));
        assert_eq!(skipped("word = 'lime'", Step::Dictionary), (2, 6, 60_000));
        assert_eq!(skipped("id < 0 or user = 999999999999 or word like '%x%'", Step::Dictionary), (2, 6, 60_000));
    }
}
