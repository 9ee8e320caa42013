use crate::*;

fn filtered(condition: &str) -> FindOptions {
    FindOptions { filter: Some(parse_predicate(condition).unwrap()), ..FindOptions::default() }
}

#[test]
fn partitions_that_are_ruled_out_are_not_listed() {
    let home = Home::new();
    let rows = home.rows("id int, day int, tag string", ["1,1,a", "2,1,b", "3,2,a", "4,10,b", "5,,a"]);
    home.write("t", &rows, &options("orc", |options| options.partition_by = names("day,tag"))).unwrap();
    let cases = [
        ("day = 1 and tag = 'b'", 4),
        ("day > 1 and id < 4", 2),
        ("not (day < 10 or id = 2)", 3),
        ("day = 1 or id = 3", 0),
        ("day is null or tag = 'b'", 2),
        ("day = 99", 4),
    ];
    for (condition, folders) in cases {
        let pruned = home.open("t", &filtered(condition)).unwrap();
        let whole = open(home.path("t")).unwrap().scan().filter(parse_predicate(condition).unwrap()).unwrap();
        assert_eq!((lines(&pruned.scan()), pruned.schema()), (lines(&whole), whole.schema()), "{condition}");
        assert!(
            pruned.pruned().partition_folders >= folders && (folders > 0 || pruned.pruned() == Pruned::default()),
            "{condition}"
        );
    }
    home.save("t/day=2/_delta_log/0.json", "listing this would fail");
    assert_eq!(lines(&home.open("t", &filtered("day = 10")).unwrap().scan()), ["4,10,b"]);
}

#[test]
fn a_wrong_guess_at_a_partitions_type_loses_no_rows() {
    let home = Home::new();
    let plain = options("", |_| {});
    for (folder, id) in [("a=1/b=10", "1"), ("a=1/b=9", "2"), ("a=2/b=x", "3")] {
        home.write(&format!("t/{folder}/0.orc"), &home.rows("id int", [id]), &plain).unwrap();
    }
    assert_eq!(lines(&home.open("t", &filtered("b < '9'")).unwrap().scan()), ["1,1,10"]);
    home.write("t/a=3/b=x/0.orc", &home.rows("id int, added int", ["4,4"]), &plain).unwrap();
    assert_eq!(home.open("t", &filtered("a = 2 and added is null")).unwrap().scan().count().unwrap(), 1);
}

#[test]
fn only_the_buckets_of_the_wanted_keys_are_opened() {
    let home = Home::new();
    let rows = home.rows("id bigint, s string", (0..300).map(|id| format!("{id},s{}", id % 7)).chain([",".into()]));
    for (version, format) in [(1, "orc"), (2, "parquet"), (2, "hive")] {
        home.write(format, &rows, &options(format, |options| options.bucketing = bucketing("s,id", 16, Some(version))))
            .unwrap();
        let cases = [
            ("id = 8 and s = 's1'", 1, 15),
            ("id in (1, 2) and s in ('s1', 's2')", 2, 12),
            ("id is null and s is null", 1, 15),
            ("id = 8", 1, 0),
        ];
        for (condition, count, skipped) in cases {
            let table = home.open(format, &filtered(condition)).unwrap();
            assert_eq!(table.scan().count().unwrap(), count, "{format}: {condition}");
            assert!(table.pruned().bucket_files >= skipped, "{format}: {condition}");
        }
    }
    home.write("orc/stray.orc", &home.rows("id bigint, s string", ["8,s1"]), &options("", |_| {})).unwrap();
    assert_eq!(home.open("orc", &filtered("id = 8 and s = 's1'")).unwrap().scan().count().unwrap(), 2);
}

#[test]
fn a_reader_gets_one_state_of_a_table_or_an_error() {
    for days in [3, 100] {
        let home = Home::new();
        let rows = |id: i32| home.rows("id int, day int", (0..days).map(|day| format!("{id},{day}")));
        let replace = options("orc", |options| (options.partition_by, options.overwrite) = (names("day"), true));
        home.write("t", &rows(1), &replace).unwrap();
        let reader = open(home.path("t")).unwrap().scan();
        home.write("t", &rows(2), &replace).unwrap();
        match days {
            3 => assert_eq!(lines(&reader), lines(&rows(1))),
            _ => assert_refused(reader.raw_batches().collect::<Result<Vec<_>>>(), "changed while it was being read"),
        }
    }
}

#[test]
fn properties_of_a_newer_version_are_refused() {
    let home = Home::new();
    home.save("t/000000_0", "1\n");
    home.save("t/_pilaster.json", r#"{"version":2}"#);
    assert_refused(open(home.path("t")), "version 2");
}
