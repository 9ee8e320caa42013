use pilaster_testkit::random::Dice;

use crate::*;

const FORMATS: [&str; 5] = ["orc", "parquet", "hive", "csv", "jsonl"];

fn by_day(format: &str, change: impl FnOnce(&mut OutputOptions)) -> OutputOptions {
    options(format, |options| {
        options.partition_by = names("day");
        change(options);
    })
}

#[test]
fn partitions_have_hives_names_and_keep_their_types() {
    let home = Home::new();
    let rows = home.rows("Tag string, id int, n bigint", ["a/b,1,7", ",2,7", "12,3,", "..,4,7", "a/b,5,7"]);
    for format in ["orc", "parquet", "hive"] {
        home.write(format, &rows, &options(format, |options| options.partition_by = names("tag,n"))).unwrap();
        assert_eq!(schema_text(&open(home.path(format)).unwrap().schema()), "id int, Tag string, n bigint");
        assert_eq!(home.read(format), ["4,..,7", "3,12,", "2,,7", "1,a/b,7", "5,a/b,7"]);
    }
    let null = "__HIVE_DEFAULT_PARTITION__";
    let folders = ["tag=../n=7".into(), format!("tag=12/n={null}"), format!("tag={null}/n=7"), "tag=a%2Fb/n=7".into()];
    assert_eq!(home.files("orc"), folders.map(|folder| folder + "/part-00000.orc"));

    let strings = |value: &str| {
        home.write("odd", &home.rows("id int, day string", [format!("1,{value}")]), &by_day("orc", |_| {}))
    };
    assert_refused(strings(null), "would read back as NULL");
    assert_refused(strings(&"x".repeat(300)), "too long");
    assert!(strings("\"\"").unwrap().warnings[0].contains("empty strings"));
}

#[test]
fn a_table_without_rows_keeps_its_columns() {
    let (home, columns) = (Home::new(), "id int, day date");
    home.write("t", &home.rows(columns, [""; 0]), &by_day("parquet", |_| {})).unwrap();
    assert_eq!((schema_text(&open(home.path("t")).unwrap().schema()).as_str(), home.read("t").len()), (columns, 0));
    home.write("t", &home.rows(columns, ["1,2024-01-31"]), &options("", |options| options.append = true)).unwrap();
    assert_eq!(home.files("t"), ["day=2024-01-31/part-00000.parquet"]);
    assert_eq!(home.read("t/day=2024-01-31"), ["1"]);
}

#[test]
fn every_bucket_gets_a_sorted_file() {
    let home = Home::new();
    let rows = home.rows("id int, day int", ["5,1", "1,1", "9,1", "2,1", "3,2"]);
    let layout = by_day("orc", |options| {
        options.bucketing = bucketing("id", 4, Some(1));
        options.write.sorted_by = vec![SortKey { column: "id".into(), descending: true }];
    });
    home.write("t", &rows, &layout).unwrap();
    assert_eq!(home.row_counts("t"), [0, 3, 1, 0, 0, 0, 0, 1]);
    assert_eq!(home.read("t/day=1/000001_0"), ["9", "5", "1"]);
    let ddl = open(home.path("t")).unwrap().hive_ddl().unwrap();
    assert!(
        ddl.contains("CLUSTERED BY (`id`) SORTED BY (`id` DESC) INTO 4 BUCKETS")
            && ddl.contains("'bucketing_version'='1'")
    );

    let more = home.rows("id int, day int", ["13,1", "17,1"]);
    let summary = home.write("t", &more, &options("", |options| options.append = true)).unwrap();
    assert!(summary.warnings[0].contains("several files"));
    assert_eq!((home.read("t/day=1/000001_0_copy_1"), home.data_files("t").len()), (names("17,13"), 9));
    let otherwise = options("", |options| (options.append, options.bucketing) = (true, bucketing("id", 8, None)));
    assert_refused(home.write("t", &more, &otherwise), "--buckets 4");
}

#[test]
fn rows_are_added_to_anothers_buckets_only_as_they_are_placed() {
    let home = Home::new();
    let rows = |ids: std::ops::Range<i32>| home.rows("id int, s string", ids.map(|id| format!("{id},s{id}")));
    home.write("t", &rows(0..200), &options("orc", |options| options.bucketing = bucketing("s", 3, Some(1)))).unwrap();
    fs::remove_file(home.path("t/_pilaster.json")).unwrap();
    let append =
        |declared| home.write("t", &rows(200..300), &options("", |o| (o.append, o.bucketing) = (true, declared)));
    assert_refused(append(None), "seem to be buckets by s");
    assert_refused(append(bucketing("id", 3, None)), "not placed");
    append(bucketing("s", 3, None)).unwrap();
    let find = FindOptions {
        filter: Some(col("s").eq("s250")),
        bucketing: bucketing("s", 3, Some(1)),
        ..FindOptions::default()
    };
    assert_eq!(lines(&home.open("t", &find).unwrap().scan()), ["250,s250"]);
}

#[test]
fn every_file_but_the_last_has_exactly_the_rows_asked_for() {
    let home = Home::new();
    let rows = home.rows("id int, day int", (0..2500).map(|id| format!("{id},{}", id / 2000)));
    for format in FORMATS {
        let stripes = matches!(format, "orc" | "parquet").then_some(300);
        home.write(
            format,
            &rows,
            &options(format, |o| (o.file_size, o.write.part_rows) = (rows_per_file(1000), stripes)),
        )
        .unwrap();
        assert_eq!((home.row_counts(format), home.read(format)), (vec![1000, 1000, 500], lines(&rows)), "{format}");
    }
    home.write("t", &rows, &by_day("orc", |options| options.file_size = rows_per_file(1000))).unwrap();
    assert_eq!(home.row_counts("t"), [1000, 1000, 500]);
    home.write("some", &rows.rows(1998..2001), &by_day("orc", |_| {})).unwrap();
    assert_eq!(home.read("some"), ["1998,0", "1999,0", "2000,1"]);
}

#[test]
fn files_come_within_a_tenth_of_the_size_asked_for() {
    let (home, mut dice) = (Home::new(), Dice(1));
    // Stretches that compress well take turns with stretches that do not.
    let row = |id: u64| format!("{id},{:x}", if id % 14_000 < 7000 { dice.roll() } else { 7 });
    let rows = home.rows("id int, s string", (0..40_000).map(row));
    for (name, format, target) in
        [("a", "orc", 20_000), ("b", "parquet", 20_000), ("c", "csv", 50_000), ("d.gz", "hive", 9000)]
    {
        home.write(name, &rows, &options(format, |options| options.file_size = bytes_per_file(target))).unwrap();
        let mut sizes: Vec<u64> =
            home.data_files(name).iter().map(|file| home.path(file).metadata().unwrap().len()).collect();
        assert!(sizes.pop().unwrap() <= target * 11 / 10 && sizes.len() > 5);
        assert!(sizes.iter().all(|size| size.abs_diff(target) <= target / 10), "{format}: {sizes:?}");
        assert_eq!(home.read(name), lines(&rows));
    }
}

#[test]
fn an_append_follows_the_table() {
    let home = Home::new();
    let first = home.rows("id int, price decimal(5,2), day string", ["1,1.50,01"]);
    home.write("t", &first, &by_day("parquet", |options| options.write.compression = Some(Compression::Gzip))).unwrap();
    let append = |csv: &str| {
        home.write("t", &open(home.save("more.csv", csv)).unwrap().scan(), &options("", |o| o.append = true))
    };
    append("day,price,id\n2,2.5,2\n01,3,3\n").unwrap();
    assert_eq!(home.read("t"), ["1,1.50,01", "3,3.00,01", "2,2.50,2"]);
    let added = open(home.path("t/day=01/part-00001.parquet")).unwrap();
    assert_eq!(schema_text(&added.schema()), "id int, price decimal(5,2)");
    assert_eq!(added.inspect(inspection::Detail::Summary).next().unwrap().unwrap().1.codec, "gzip");

    assert_refused(append("day,id\n2,2\n"), "column `price`: the input lacks");
    assert_refused(append("day,price,id\n2,2.555,2\n"), "2.555");
    assert_refused(home.write("t", &first, &options("orc", |o| o.append = true)), "stored as Parquet");
    assert_refused(
        home.write("t", &first, &options("", |o| (o.append, o.partition_by) = (true, names("id")))),
        "partitioned by day",
    );
    assert_refused(home.write("t", &first, &by_day("", |_| {})), "--append");
    assert!(append("day,price,id,new\n2,1,4,x\n").unwrap().warnings[0].contains("`new`"));
    assert_eq!(home.read("t").len(), 4);
}

#[test]
fn partitions_are_replaced_however_their_folders_spell_them() {
    let home = Home::new();
    for (folder, id) in [("Day=06", "1"), ("Day=6", "2"), ("Day=07", "3")] {
        home.write(&format!("t/{folder}/0.orc"), &home.rows("id int", [id]), &options("", |_| {})).unwrap();
    }
    home.write("t", &home.rows("id int, day int", ["4,6", "5,8"]), &options("", |o| o.overwrite_partitions = true))
        .unwrap();
    assert_eq!(home.files("t"), ["Day=06/part-00000.orc", "Day=07/0.orc", "Day=8/part-00000.orc"]);
}

#[test]
fn a_partition_that_is_named_as_the_target_follows_its_table() {
    let home = Home::new();
    let (rows, more) = (home.rows("id int, s string, day int", ["1,a,1"]), home.rows("id int, s string", ["2,b"]));
    home.write("p", &rows, &by_day("parquet", |_| {})).unwrap();
    home.write("p/day=2", &more, &options("", |_| {})).unwrap();
    assert_eq!(home.files("p"), ["day=1/part-00000.parquet", "day=2/part-00000.parquet"]);

    home.write(
        "t",
        &rows,
        &by_day("hive", |o| (o.text.delimiter, o.bucketing) = (Some(b'|'), bucketing("id", 2, Some(1)))),
    )
    .unwrap();
    for partition in ["t/day=1", "t/day=2"] {
        home.write(partition, &more, &options("", |options| options.overwrite = true)).unwrap();
        assert_eq!(fs::read_to_string(home.path(partition).join("000000_0")).unwrap(), "2|b\n");
    }
    assert_eq!(home.read("t"), ["2,b,1", "2,b,2"]);
}

#[test]
fn an_overwrite_may_read_its_target_but_not_a_stale_one() {
    let home = Home::new();
    let rows = home.rows("id int, day int", (0..100).map(|id| format!("{id},{id}")));
    home.write("t", &rows, &by_day("orc", |_| {})).unwrap();
    let (stale, replace) = (open(home.path("t")).unwrap().scan(), by_day("", |options| options.overwrite = true));
    home.write("t", &stale.clone().filter(col("id").lt(50)).unwrap(), &replace).unwrap();
    assert_eq!(home.files("t").len(), 50);

    let stale = open(home.path("t")).unwrap().scan();
    home.write("t", &rows.clone().rows(99..100), &by_day("", |options| options.append = true)).unwrap();
    assert_refused(home.write("t", &stale, &replace), "changed");
    assert_eq!(home.read("t").len(), 51);
}

#[test]
fn an_overwrite_spares_what_is_not_one_table() {
    let home = Home::new();
    let (rows, replace) = (home.rows("id int, day int", ["1,1"]), by_day("orc", |options| options.overwrite = true));
    for (number, stranger) in
        ["notes.txt", "report.csv", ".git/config", "other_table/000000_0", "day=1/photo.jpg"].iter().enumerate()
    {
        home.save(&format!("{number}/{stranger}"), "precious");
        assert_refused(home.write(&number.to_string(), &rows, &replace), "not look like one table");
        assert_eq!(home.files(&number.to_string()), [*stranger]);
    }
    home.write("mixed/a.orc", &rows, &options("", |_| {})).unwrap();
    home.write("mixed/b.orc", &home.rows("id int, name string", ["1,x"]), &options("", |_| {})).unwrap();
    assert_refused(home.write("mixed", &rows, &replace), "b.orc");
}

#[test]
fn a_second_writer_in_one_process_is_refused() {
    let (home, schema) = (Home::new(), SchemaRef::new(parse_schema("id int, day int").unwrap()));
    let first = write(home.path("t"), schema.clone(), &by_day("orc", |_| {})).unwrap();
    assert!(is_being_written(&home.path("t/day=1")));
    assert_refused(write(home.path("t/day=1/"), schema, &options("orc", |_| {})), "another writer");
    drop(first);
    assert_eq!(fs::read_dir(home.path("")).unwrap().count(), 0);
}
