//! The warehouse in `tests/saved`, which version 0.1 wrote by `make.sh`. Every later version must open it as it is.

use std::fs;
use std::path::Path;

use crate::Home;

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        match entry.path().is_dir() {
            true => copy(&entry.path(), &to.join(entry.file_name())),
            false => drop(fs::copy(entry.path(), to.join(entry.file_name())).unwrap()),
        }
    }
}

fn saved() -> Home {
    let home = Home::new();
    copy(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/saved/warehouse"), &home.path().join("warehouse"));
    home
}

fn command(home: &Home, line: &str) -> String {
    let done = home.command().args(line.split(' ')).output().unwrap();
    assert!(done.status.success(), "{line}: {done:?}");
    String::from_utf8(done.stdout).unwrap().trim_end().replace('\n', ";")
}

#[test]
fn the_saved_warehouse_reads_as_it_was_written() {
    let home = saved();
    let before = home.contents();
    for (script, rows) in [
        ("show databases; show tables; show tables in shop", "default;shop;notes;plans;visits;orders;totals"),
        ("show partitions visits", "day=2024-01-30;day=2024-01-31;day=__HIVE_DEFAULT_PARTITION__"),
        (
            "select * from visits order by id",
            r#"1 2024-01-30 23:59:59.123456789 ["a","b"] 2024-01-30;2 9999-12-31 00:00:00 ["北"] 2024-01-31;3 NULL NULL NULL"#,
        ),
        ("select id from visits where day = '2024-01-31'", "2"),
        ("select * from notes order by id", r#"1 a,b {"k":1} NULL x/y;2 NULL {"m":2} late z"#),
        ("select * from shop.totals order by buyer", "ann 10.75;bo 0.01"),
        ("select price from shop.orders where id = 3", "0.25"),
        ("select count(*) from shop.orders tablesample (bucket 1 out of 1)", "3"),
        ("show tblproperties shop.orders ('owner')", "sales"),
        ("select plan from plans where id = 1 order by start_date", "free;paid"),
    ] {
        assert_eq!(home.ok(script), rows, "{script}");
    }
    assert_eq!(command(&home, "history as-of warehouse/plans 2024-01-01"), "id,plan;1,free;2,free");
    assert_eq!(command(&home, "cat warehouse/exported --where id=2"), "id,plan;2,free");
    assert!(command(&home, "schema warehouse/exported --ddl").contains("CLUSTERED BY (`id`) INTO 2 BUCKETS"));
    assert_eq!(home.contents(), before);
}

#[test]
fn the_saved_warehouse_can_be_changed() {
    let home = saved();
    home.ok("insert into shop.orders values (3, 'bo', 1); alter table shop.orders concatenate;
             insert overwrite table visits partition (day='2024-01-30') select 4, null, array('c');
             alter table notes drop partition (kind='x/y'); alter table notes rename to memos");
    assert_eq!(
        home.ok("select sum(price) from shop.orders where id = 3; select sum(id) from visits; select id from memos"),
        "1.25;9;2"
    );
    home.write("day.csv", "id,plan\n2,paid\n");
    command(&home, "history merge warehouse/plans day.csv --key id --date 2024-01-03");
    command(&home, "convert day.csv warehouse/exported --append");
    assert_eq!(command(&home, "history as-of warehouse/plans 2024-01-03"), "id,plan;1,paid;2,paid");
    assert_eq!(command(&home, "count warehouse/exported --where id=2"), "2");
}
