use pilaster::inspection::Detail;

use crate::*;

fn compacted(home: &Home, change: impl FnOnce(&mut CompactOptions)) -> Result<Compaction> {
    let mut options = CompactOptions::default();
    change(&mut options);
    compact(home.path("t"), &options)
}

fn numbered(home: &Home, ids: std::ops::Range<i64>) -> Scan {
    home.rows("id bigint, s string", ids.map(|id| format!("{id},s{}", id * 7919 % 1000)))
}

#[test]
fn small_files_become_one_in_each_partition() {
    for format in ["orc", "parquet", "hive", "csv", "jsonl"] {
        let home = Home::new();
        let rows = home.rows("id int, day int", (0..61).map(|id| format!("{id},{}", id / 30)));
        home.write("t", &rows, &options(format, |o| (o.partition_by, o.file_size) = (names("day"), rows_per_file(4))))
            .unwrap();
        let before = home.files("t");
        let plan = compacted(&home, |options| options.dry_run = true).unwrap();
        assert_eq!(
            (plan.merged.len(), plan.merged[0].files_before, plan.merged[0].rows, plan.files_kept),
            (2, 8, 30, 1)
        );
        assert_eq!(home.files("t"), before);

        compacted(&home, |options| options.file_size = rows_per_file(12)).unwrap();
        assert_eq!((home.row_counts("t"), home.read("t")), (vec![12, 12, 6, 12, 12, 6, 1], lines(&rows)), "{format}");
        compacted(&home, |_| {}).unwrap();
        assert_eq!((home.row_counts("t"), home.read("t")), (vec![30, 30, 1], lines(&rows)), "{format}");
        assert_eq!(compacted(&home, |_| {}).unwrap().merged, []);
    }
}

#[test]
fn large_parts_are_copied_with_their_indexes_and_tiny_ones_encoded_together() {
    for format in ["orc", "parquet"] {
        let home = Home::new();
        let indexed = options(format, |options| options.write.bloom_columns = names("id"));
        let ends = [0, 100_000, 100_005, 100_010, 100_015, 200_015];
        for (number, ends) in ends.windows(2).enumerate() {
            home.write(&format!("t/{number}"), &numbered(&home, ends[0]..ends[1]), &indexed).unwrap();
        }
        let expected = home.read("t");
        assert_eq!(compacted(&home, |_| {}).unwrap().merged[0].parts_copied, 2);
        assert_eq!(home.read("t"), expected);
        let table = open(home.path("t")).unwrap();
        let found = table.inspect(Detail::Parts).next().unwrap().unwrap().1;
        assert_eq!(found.parts.iter().map(|part| part.rows).collect::<Vec<_>>(), [100_000, 15, 100_000]);
        let ids = |columns: &[inspection::Column]| columns.iter().find(|column| column.name == "id").unwrap().clone();
        assert!(found.parts.iter().all(|part| ids(&part.columns).indexes.contains(&"bloom filter".into())));
        assert_eq!(ids(&found.columns).statistics.max.as_deref(), Some("200014"));
        for id in [0, 99_999, 100_007, 170_000] {
            assert_eq!(lines(&table.scan().filter(col("id").eq(id)).unwrap()), [expected[id as usize].clone()]);
        }
    }
}

#[test]
fn files_whose_columns_have_drifted_are_merged_under_all_of_them() {
    let home = Home::new();
    home.write("t/a", &home.rows("id int", ["1"]), &options("orc", |_| {})).unwrap();
    home.write("t/HIVE_UNION_SUBDIR_1/b", &home.rows("id bigint, s string", ["2,x"]), &options("orc", |_| {})).unwrap();
    ["t/empty", "t/.a.crc", "t/_SUCCESS"].iter().for_each(|name| drop(home.save(name, "")));
    compacted(&home, |_| {}).unwrap();
    assert_eq!((home.files("t"), home.read("t")), (names("_SUCCESS,part-00000.orc"), vec!["2,x".into(), "1,".into()]));
}

#[test]
fn one_odd_file_among_many_tiny_ones_loses_nothing() {
    for format in ["orc", "parquet"] {
        let home = Home::new();
        let name = |number: i64| format!("t/part-{number:03}");
        let fill = || {
            let _ = fs::remove_dir_all(home.path("t"));
            for number in 0..100 {
                home.write(&name(number), &numbered(&home, 3 * number..3 * number + 3), &options(format, |_| {}))
                    .unwrap();
            }
        };
        // The sample has the last file of each five, so it misses this one.
        let replace =
            |rows: &Scan| home.write(&name(97), rows, &options(format, |options| options.overwrite = true)).unwrap();
        let check = |counts: &[u64]| {
            let before = home.read("t");
            compacted(&home, |options| options.file_size = rows_per_file(120)).unwrap();
            assert_eq!((home.read("t"), &home.row_counts("t")[..]), (before, counts));
        };
        fill();
        check(&[120, 120, 60]);
        fill();
        replace(&home.rows("id int, s string, extra int", ["1,a,2"]));
        check(&[120, 120, 58]);
        fill();
        home.save(&name(97), &fs::read(home.path(&name(97))).unwrap()[..40]);
        assert_refused(compacted(&home, |_| {}), "part-097");
        assert_eq!(home.files("t").len(), 100);
    }
}

#[test]
fn buckets_stay_apart_and_sorted_even_if_nobody_declares_them() {
    for (format, is_recorded) in [("orc", true), ("hive", true), ("orc", false), ("parquet", false)] {
        let home = Home::new();
        let layout = |append| {
            options(format, |options| {
                (options.bucketing, options.append) = (bucketing("s,id", 3, None), append);
                options.write.sorted_by = vec![SortKey { column: "id".into(), descending: true }];
            })
        };
        home.write("whole", &numbered(&home, 0..300), &layout(false)).unwrap();
        (0..3).for_each(|third| {
            drop(home.write("t", &numbered(&home, third * 100..third * 100 + 100), &layout(true)).unwrap())
        });
        if !is_recorded {
            fs::remove_file(home.path("t/_pilaster.json")).unwrap();
        }
        let done = compacted(&home, |_| {}).unwrap();
        assert_eq!(done.warnings.is_empty(), is_recorded);
        assert_eq!(home.data_files("t"), ["t/000000_0", "t/000001_0", "t/000002_0"]);
        assert_eq!((home.read("t"), home.row_counts("t")), (home.read("whole"), home.row_counts("whole")), "{format}");
    }
}

#[test]
fn a_varchar_key_is_found_in_files_that_call_it_a_string() {
    let home = Home::new();
    let rows = home.rows("id int, s varchar(9)", (0..200).map(|id| format!("{id},s{id}")));
    home.write("typed", &rows, &options("orc", |options| options.bucketing = bucketing("s", 5, Some(1)))).unwrap();
    for name in home.data_files("typed") {
        home.write(
            &name.replace("typed", "t"),
            &home.rows("id int, s string", home.read(&name)),
            &options("parquet", |_| {}),
        )
        .unwrap();
    }
    assert_eq!(compacted(&home, |_| {}).unwrap().merged, []);
}

#[test]
fn numbered_files_that_are_not_buckets_are_merged() {
    let home = Home::new();
    for number in 0..5 {
        home.write(
            &format!("t/00000{number}_0"),
            &numbered(&home, number * 20..number * 20 + 20),
            &options("orc", |_| {}),
        )
        .unwrap();
    }
    assert_refused(compacted(&home, |options| options.bucketing = bucketing("id", 5, None)), "not placed");
    compacted(&home, |_| {}).unwrap();
    assert_eq!(home.row_counts("t"), [100]);
}

#[test]
fn files_may_be_buckets_of_a_key_that_cannot_be_tried() {
    let warnings = |kind: &str, value: &str, counts: &[i32]| {
        let home = Home::new();
        for (partition, number) in (0..).zip(counts).flat_map(|(at, &count)| (0..count).map(move |n| (at, n))) {
            let rows = (number * 20..number * 20 + 20).map(|id| format!(r#"{{"id":{id},"k":{value}}}"#));
            let rows = home.rows(&format!("id int, k {kind}"), rows);
            home.write(&format!("t/p={partition}/00000{number}_0"), &rows, &options("orc", |_| {})).unwrap();
        }
        let done = compacted(&home, |_| {}).unwrap();
        assert_eq!(done.merged.is_empty(), !done.warnings.is_empty());
        done.warnings.concat()
    };
    for (kind, value) in [("timestamp", r#""2024-01-01 00:00:00""#), ("decimal(9,2)", "1.5"), ("array<int>", "[1]")] {
        assert!(warnings(kind, value, &[4, 4, 3]).contains("may be buckets"), "{kind}");
        assert_eq!(warnings(kind, value, &[4, 2, 3]), "", "{kind}");
    }
    assert_eq!(warnings("int", "1", &[4, 4, 3]), "");
}

#[test]
fn text_keeps_its_spelling() {
    let home = Home::new();
    home.save("t/a.csv", "n,s\r\n1.50,\"x\ny\"\r\n+2,z");
    home.save("t/b.csv", "n,s\r\n");
    home.save("t/c.csv", "n,s\r\n003,\"\"\r\n");
    compacted(&home, |_| {}).unwrap();
    assert_eq!(
        fs::read_to_string(home.path("t/part-00000.csv")).unwrap(),
        "n,s\r\n1.50,\"x\ny\"\r\n+2,z\n003,\"\"\r\n"
    );
    home.save("t/d.csv", "s,n\nx,1\n");
    assert_refused(compacted(&home, |_| {}), "header");

    for suffix in ["gz", "deflate", "bz2", "zst", "snappy", "lz4"] {
        let home = Home::new();
        (0..3).for_each(|n| {
            drop(home.write(&format!("t/{n}.{suffix}"), &numbered(&home, n..n + 1), &options("", |_| {})).unwrap())
        });
        compacted(&home, |_| {}).unwrap();
        assert_eq!(
            (home.files("t"), home.read("t")),
            (vec![format!("part-00000.{suffix}")], lines(&numbered(&home, 0..3)))
        );
    }
}

#[test]
fn one_damaged_file_leaves_every_partition_as_it_was() {
    let home = Home::new();
    let rows = home.rows("id int, day int", (0..400).map(|id| format!("{id},{}", id / 200)));
    home.write("t", &rows, &options("orc", |o| (o.partition_by, o.file_size) = (names("day"), rows_per_file(4))))
        .unwrap();
    home.save("t/day=1/part-00001.orc", b"ORC\0 cut off");
    let before = home.files("");
    assert_refused(compacted(&home, |_| {}), "part-00001.orc");
    assert_eq!(home.files(""), before);
}
