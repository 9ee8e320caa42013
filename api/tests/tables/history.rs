use std::collections::BTreeMap;

use pilaster_testkit::seeded;
use proptest::prelude::*;

use crate::*;

const COLUMNS: &str = "id int, status string";

fn merge(home: &Home, rows: &Scan, date: &str, change: impl FnOnce(&mut MergeOptions)) -> Result<MergeSummary> {
    let mut options = MergeOptions::new(&["id"], date.parse()?);
    change(&mut options);
    merge_history(home.path("t"), rows, &options)
}

fn as_of(home: &Home, date: &str) -> Vec<String> {
    let find =
        FindOptions { filter: Some(HistoryColumns::default().as_of(date.parse().unwrap())), ..FindOptions::default() };
    sorted(lines(&home.open("t", &find).unwrap().scan().columns(&["id", "status"]).unwrap()))
}

fn bytes(home: &Home) -> Vec<(String, Vec<u8>)> {
    home.files("t").into_iter().map(|name| (name.clone(), fs::read(home.path("t").join(name)).unwrap())).collect()
}

#[test]
fn a_changed_key_is_closed_on_the_day_before() {
    let home = Home::new();
    merge(&home, &home.rows(COLUMNS, ["1,new", "2,new", "3,"]), "2024-02-28", |_| {}).unwrap();
    let day = home.rows(COLUMNS, ["2,paid", "3,", "4,new"]);
    let summary = merge(&home, &day, "2024-03-01", |_| {}).unwrap();
    assert_eq!((summary.added, summary.changed, summary.closed, summary.unchanged), (1, 1, 0, 2));
    let expected = [
        "1,new,2024-02-28,9999-12-31",
        "2,new,2024-02-28,2024-02-29",
        "2,paid,2024-03-01,9999-12-31",
        "3,,2024-02-28,9999-12-31",
        "4,new,2024-03-01,9999-12-31",
    ];
    assert_eq!(sorted(home.read("t")), expected);

    let before = bytes(&home);
    merge(&home, &day, "2024-03-01", |_| {}).unwrap();
    assert_refused(merge(&home, &day, "2024-02-29", |_| {}), "these keys have changed since: id=2, id=4");
    assert_refused(
        merge(&home, &home.rows(COLUMNS, ["7,a", "1,a", "7,a", "1,b", "2,c"]), "2024-03-02", |_| {}),
        "duplicate keys: id=1, id=7;",
    );
    assert_refused(merge(&home, &home.rows(COLUMNS, ["5,a", ",a"]), "2024-03-02", |_| {}), "row 2, column `id`");
    assert_refused(merge(&home, &home.rows("id int", ["5"]), "2024-03-02", |_| {}), "`status`");
    assert_eq!(bytes(&home), before);

    merge(&home, &day, "2024-03-09", |_| {}).unwrap();
    assert_refused(merge(&home, &day, "2024-03-05", |_| {}), "last date merged, 2024-03-09");
}

#[test]
fn a_table_from_elsewhere_keeps_its_names_and_types() {
    let home = Home::new();
    let columns = "id bigint, since string, until string, tags map<string,int>";
    let row = |id, since, until| format!(r#"{{"id":{id},"since":"{since}","until":"{until}","tags":{{"a":{id}}}}}"#);
    let rows =
        [row(1, "2020-01-01", "2020-12-31"), row(1, "2021-01-01", "9999-12-31"), row(2, "2021-01-01", "9999-12-31")];
    home.write("t/000000_0", &home.rows(columns, rows), &options("parquet", |_| {})).unwrap();
    let day = home.rows("tags map<string,int>, id int", [r#"{"id":1,"tags":{"a":1}}"#]);
    assert_refused(merge(&home, &day, "2022-01-01", |_| {}), "--start-column");
    let named = |options: &mut MergeOptions| {
        (options.columns, options.is_snapshot) = (HistoryColumns { start: "since".into(), end: "until".into() }, true);
    };
    assert_eq!(merge(&home, &day, "2022-01-01", named).unwrap().closed, 1);
    let table = open(home.path("t")).unwrap();
    assert_eq!(schema_text(&table.schema()), columns);
    assert_eq!(
        sorted(lines(&table.scan().columns(&["id", "until"]).unwrap())),
        ["1,2020-12-31", "1,9999-12-31", "2,2021-12-31"]
    );
}

#[test]
fn text_is_not_rewritten_without_its_extra_fields() {
    let home = Home::new();
    let day = |row| home.rows("id int, amount int", [row]);
    merge(&home, &day("1,5"), "2024-01-01", |merge| merge.output = options("hive", |_| {})).unwrap();
    home.save("t/added", "2\u{1}3\u{1}2024-01-01\u{1}9999-12-31\u{1}extra\n");
    let before = bytes(&home);
    assert_refused(merge(&home, &day("1,6"), "2024-01-02", |_| {}), "would change");
    assert_eq!(bytes(&home), before);
}

#[test]
fn keys_are_matched_across_batches() {
    let home = Home::new();
    let day = |status: fn(i32) -> i32| {
        home.rows(COLUMNS, (0..60_000).map(|n| n * 7 % 60_000).map(|id| format!("{id},{:030}", status(id))))
    };
    merge(&home, &day(|_| 0), "2024-01-01", |_| {}).unwrap();
    let summary = merge(&home, &day(|id| id % 3), "2024-01-02", |options| options.is_snapshot = true).unwrap();
    assert_eq!((summary.added, summary.changed, summary.closed, summary.unchanged), (0, 40_000, 0, 20_000));
}

proptest! {
    #![proptest_config(seeded(40))]

    /// A step is the days since the last one, which is none for a correction, whether it is a snapshot, and its rows.
    #[test]
    fn any_day_is_as_its_stored_snapshot(
        layout in 0..6,
        steps in prop::collection::vec((0..3, any::<bool>(), prop::collection::btree_map(0..6, prop::option::of(0..3), 0..6)), 1..7),
    ) {
        let (home, mut state, mut snapshots, mut day) = (Home::new(), BTreeMap::new(), BTreeMap::from([(0, Vec::new())]), 2);
        let spell = |rows: &BTreeMap<i32, Option<i32>>| -> Vec<String> {
            rows.iter().map(|(id, status)| format!("{id},{}", status.map(|status| format!("s{status}")).unwrap_or_default())).collect()
        };
        let date = |day: i32| format!("2024-01-{day:02}");
        for (gap, is_snapshot, rows) in steps {
            day += gap;
            let output = options(["orc", "parquet", "hive", "csv", "orc", "orc"][layout as usize], |options| match layout {
                4 => options.partition_by = names("end_date"),
                5 => options.bucketing = bucketing("id", 2, None),
                _ => {}
            });
            let run = || merge(&home, &home.rows(COLUMNS, spell(&rows)), &date(day), |o| (o.is_snapshot, o.output) = (is_snapshot, output.clone()));
            run().unwrap();
            let once = bytes(&home);
            run().unwrap();
            prop_assert_eq!(bytes(&home), once);
            state.retain(|_, _| !is_snapshot);
            state.extend(rows.clone());
            snapshots.insert(day, spell(&state));
        }
        for day in 1..=day + 1 {
            prop_assert_eq!(&as_of(&home, &date(day)), snapshots.range(..=day).next_back().unwrap().1, "on day {}", day);
        }
    }
}
