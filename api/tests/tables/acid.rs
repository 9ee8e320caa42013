//! Hive 3's layout, which the Hive 2 of the outside checks cannot write.

use crate::*;

const EVENTS: &str = "operation int, originalTransaction bigint, bucket int, rowId bigint, currentTransaction bigint, \
                      row struct<id:int,s:string>";
const BUCKET_0: i32 = 1 << 29;

/// Each event is the row's first write, its bucket and its number, and its id unless it is a delete.
fn store(home: &Home, name: &str, write: i64, events: &[(i64, i32, i64, Option<i32>)]) {
    let json = events.iter().map(|(origin, bucket, number, id)| {
        let (operation, row) = id.map_or((2, "null".into()), |id| (0, format!(r#"{{"id":{id},"s":"s{id}"}}"#)));
        format!(r#"{{"operation":{operation},"originalTransaction":{origin},"bucket":{bucket},"rowId":{number},"currentTransaction":{write},"row":{row}}}"#)
    });
    home.write(name, &home.rows(EVENTS, json), &options("orc", |_| {})).unwrap();
}

fn ids(home: &Home, committed: &str, condition: &str) -> String {
    let find = FindOptions {
        write_ids: committed.parse().ok(),
        filter: parse_predicate(condition).ok(),
        ..FindOptions::default()
    };
    let scan = home.open("t", &find).unwrap().scan();
    let ids = lines(&scan.clone().columns(&["id"]).unwrap());
    assert_eq!(scan.count().unwrap(), ids.len() as u64);
    ids.join(" ")
}

#[test]
fn deletes_reach_original_files_and_tell_statements_apart() {
    let home = Home::new();
    for (name, rows) in
        [("000000_0", ["1,s1", "2,s2"]), ("000000_0_copy_1", ["3,s3", "4,s4"]), ("000001_0", ["5,s5", "6,s6"])]
    {
        home.write(&format!("t/p=1/{name}"), &home.rows("_col0 int, _col1 string", rows), &options("orc", |_| {}))
            .unwrap();
    }
    store(&home, "t/p=1/delta_0000001_0000001_0000/bucket_00000", 1, &[(1, BUCKET_0, 0, Some(7))]);
    store(&home, "t/p=1/delta_0000001_0000001_0001/bucket_00000", 1, &[(1, BUCKET_0 + 1, 0, Some(8))]);
    store(
        &home,
        "t/p=1/delete_delta_0000002_0000002_0000/bucket_00000",
        2,
        &[(0, BUCKET_0, 2, None), (1, BUCKET_0 + 1, 0, None)],
    );
    store(&home, "t/p=1/delete_delta_0000003_0000003_0000/bucket_00001", 3, &[(0, BUCKET_0 + (1 << 16), 0, None)]);
    store(&home, "t/p=2/delta_0000001_0000001_0001/bucket_00000", 1, &[(1, BUCKET_0 + 1, 0, Some(9))]);
    assert_eq!(ids(&home, "all", ""), "1 2 4 6 7 9");
    assert_eq!(ids(&home, "1,3", ""), "1 2 3 4 6 7 8 9");
    assert_eq!(ids(&home, "all", "s in ('s3', 's4', 's7', 's8')"), "4 7");
    assert_refused(open(home.path("t")), "--valid-write-ids");
    assert_refused(compact(home.path("t"), &CompactOptions::default()), "ACID");
}

#[test]
fn a_streamed_file_counts_up_to_its_last_flush() {
    let home = Home::new();
    store(&home, "t/base_0000001/bucket_00000", 1, &[(1, BUCKET_0, 0, Some(1))]);
    let name = "t/delta_0000002_0000003/bucket_00000";
    store(&home, name, 2, &[(2, BUCKET_0, 0, Some(2))]);
    let flushed = fs::read(home.path(name)).unwrap();
    home.save(name, [&flushed[..], b"a stripe that is still being written"].concat());
    home.save(&format!("{name}_flush_length"), [&[0; 8][..], &(flushed.len() as u64).to_be_bytes(), &[0; 3]].concat());
    assert_eq!(ids(&home, "all", ""), "1 2");
    assert_eq!(ids(&home, "1,3", ""), "1");
}

#[test]
fn an_insert_only_table_has_plain_files() {
    let home = Home::new();
    for (folder, id) in
        [("delta_0000001_0000001_0000", "1"), ("base_0000002", "2"), ("delta_0000003_0000003_0000", "3")]
    {
        home.write(&format!("t/{folder}/000000_0"), &home.rows("id int", [id]), &options("parquet", |_| {})).unwrap();
    }
    assert_eq!((ids(&home, "all", ""), ids(&home, "1,3", "")), ("2 3".into(), "1 3".into()));
}

#[test]
fn a_row_deleted_by_its_own_write_stays_deleted_after_a_minor_compaction() {
    let home = Home::new();
    store(
        &home,
        "t/delta_0000001_0000002_v0000009/bucket_00000",
        2,
        &[(2, BUCKET_0, 0, Some(1)), (2, BUCKET_0, 1, Some(2))],
    );
    store(&home, "t/delete_delta_0000001_0000002_v0000009/bucket_00000", 2, &[(2, BUCKET_0, 0, None)]);
    assert_eq!(ids(&home, "all", ""), "2");
}

#[test]
fn an_overwrite_needs_its_own_write_and_a_compaction_all_before_it() {
    let home = Home::new();
    store(&home, "t/delta_0000001_0000001_0000/bucket_00000", 1, &[(1, BUCKET_0, 0, Some(1))]);
    store(&home, "t/base_0000003/bucket_00000", 3, &[(3, BUCKET_0, 0, Some(3))]);
    let (second_is_open, third_aborted) = ("t:3:2:2:", "t:3:4::3");
    assert_eq!([second_is_open, third_aborted].map(|committed| ids(&home, committed, "")), ["3", "1"]);
    home.save("t/base_0000003/_metadata_acid", r#"{"thisFileVersion":"0","dataFormat":"compacted"}"#);
    assert_eq!([second_is_open, third_aborted].map(|committed| ids(&home, committed, "")), ["1", "3"]);
}
