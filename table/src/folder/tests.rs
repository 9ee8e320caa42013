use std::path::Path;

use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, Int64Array};
use pilaster_scan::SortKey;

use super::*;
use crate::{Dataset, Format, Inputs, OutputOptions, ReadOptions};

/// Half of the rows are in partition 0, and the others spread thinly.
fn partition_of(id: i64) -> i64 {
    if id % 2 == 0 { 0 } else { id * 7919 % 40 }
}

fn write(table: &Path, options: &OutputOptions, held_bytes: usize, threads: usize) {
    let batch = |ids: std::ops::Range<i64>| {
        let column = |value: fn(i64) -> i64| Arc::new(Int64Array::from_iter_values(ids.clone().map(value))) as ArrayRef;
        RecordBatch::try_from_iter([("id", column(|id| id)), ("p", column(partition_of))]).unwrap()
    };
    let (transaction, workers) = (Transaction::begin(table).unwrap(), Workers::new(threads).unwrap());
    let mut plan = Plan::new(&transaction, &batch(0..0).schema(), options, &workers).unwrap();
    plan.held_bytes = held_bytes;
    let mut writer = FolderWriter::new(plan, &transaction, &workers).unwrap();
    (0..30).for_each(|number| writer.write(&batch(number * 1000..(number + 1) * 1000)).unwrap());
    writer.finish().unwrap();
    transaction.commit().unwrap();
}

#[test]
fn neither_memory_nor_threads_change_the_files() {
    for descending in [false, true] {
        let home = tempfile::tempdir().unwrap();
        let mut options =
            OutputOptions { format: Some(Format::Orc), partition_by: vec!["p".into()], ..OutputOptions::default() };
        options.write.part_rows = Some(700);
        options.write.sorted_by.extend(descending.then(|| SortKey { column: "id".into(), descending }));
        write(&home.path().join("roomy"), &options, 1 << 30, 1);
        write(&home.path().join("tight"), &options, 20_000, 3);
        for partition in (1..40).step_by(2).chain([0]) {
            let file = |table: &str| home.path().join(format!("{table}/p={partition}/part-00000.orc"));
            assert_eq!(std::fs::read(file("roomy")).unwrap(), std::fs::read(file("tight")).unwrap());
            let read = Dataset::open(Inputs::find(&[file("tight")], None).unwrap(), &ReadOptions::default()).unwrap();
            let ids = read
                .scan()
                .raw_batches()
                .flat_map(|batch| batch.unwrap().column(0).as_primitive::<Int64Type>().values().to_vec());
            let mut expected: Vec<i64> = (0..30_000).filter(|&id| partition_of(id) == partition).collect();
            expected.sort_by_key(|&id| if descending { -id } else { id });
            assert_eq!(ids.collect::<Vec<_>>(), expected);
        }
    }
}
