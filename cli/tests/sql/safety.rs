//! Mistakes, kills and other processes leave tables whole.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use crate::Home;

const TABLES: &str = "create table t (n int) partitioned by (p int) stored as orc; insert into t values (1, 1), (2, 2);
    create table u (n int); insert into u values (3); create view v as select n from u";

#[test]
fn a_statement_that_fails_changes_nothing() {
    let home = Home::with(TABLES);
    home.write("notes/todo.txt", "keep me");
    for (script, cause) in [
        ("select 1;\n  select nn from t", "line 2, column 10: there is no column `nn`"),
        ("insert overwrite table t select n, 7 from t where assert_true(n < 2) is null", "assert_true"),
        (
            "from t insert overwrite table u select n insert into t partition (p=9) select n where assert_true(n < 2) is null",
            "assert_true",
        ),
        ("create table w as select assert_true(n < 2) x from t", "assert_true"),
        ("set hive.exec.max.dynamic.partitions=1; insert into t select n, n + 10 from t", "2 partitions"),
        ("insert overwrite directory 'notes' select 1", "does not look like one table"),
        ("insert overwrite directory '.' select 1", "holds the warehouse"),
        ("load data local inpath 'notes/todo.txt' overwrite into table t partition (p=1)", "stored as ORC"),
        ("alter table t rename to u", "exists already"),
        ("alter table t add partition (p='x')", "is not int"),
        ("alter table t drop partition (p >= 1.5)", "is not int"),
        ("insert overwrite table t partition (p) if not exists select 5, 3", "static partition"),
        ("from t insert overwrite table u select 1 insert overwrite table u select 2", "one overwrites"),
        ("alter view v as select n from v", "refer to itself"),
        ("drop database default", "cannot be dropped"),
        ("insert into v values (1)", "is a view"),
        ("create table `../x` (n int)", "not the name"),
        ("create table x (n int) stored as sequencefile", "`sequencefile` is not supported"),
        ("create table x (n int) location 'hdfs://cluster/x'", "`hdfs://`"),
        ("set textinputformat.record.delimiter=|", "not supported"),
        ("select xpath('a', 'b')", "`xpath` is not supported"),
        ("set hive.mapred.mode=strict; select * from t", "partitions"),
    ] {
        home.fails(script, cause);
    }
}

#[test]
fn a_multi_insert_changes_no_table_if_its_last_cannot_be_committed() {
    let home =
        Home::with(&format!("{TABLES}; create table z (n int) partitioned by (p int); insert into z values (4, 1)"));
    std::fs::rename(home.path().join("warehouse/z/p=1"), home.path().join("moved")).unwrap();
    std::os::unix::fs::symlink("../../moved", home.path().join("warehouse/z/p=1")).unwrap();
    home.fails("from u insert into t select n, 9 insert overwrite table u select 0 insert into z select n, 1", "link");
}

#[test]
fn a_closed_pipe_does_not_end_a_script_half_way() {
    let (home, (reader, writer)) = (Home::with(TABLES), std::io::pipe().unwrap());
    drop(reader);
    let mut command = home.command();
    assert!(
        command
            .args(["sql", "-e", "select * from t; insert into u values (4)"])
            .stdout(writer)
            .output()
            .unwrap()
            .status
            .success()
    );
    assert_eq!(home.ok("select * from u"), "3;4");
}

/// Each join would keep the only thread for hours.
#[test]
fn a_cancelled_join_gives_its_thread_back() {
    use pilaster::sql::{Session, SessionOptions};
    let home = Home::with("create table n stored as orc as select posexplode(split(space(299999), ' '))");
    let options = SessionOptions { workers: Some(pilaster::Workers::new(1).unwrap()), memory_limit: None };
    let mut session = Session::open(home.path().join("warehouse"), &options).unwrap();
    for join in ["a.pos + b.pos < 0", "a.val = b.val and a.pos + b.pos < 0", "a.val = b.val", "true"] {
        let canceller = session.canceller();
        let (ended, has_ended) = std::sync::mpsc::channel::<()>();
        let cancelling = std::thread::spawn(move || {
            while has_ended.recv_timeout(std::time::Duration::from_secs(1)).is_err() {
                canceller.cancel();
            }
        });
        let error = session.sql(&format!("select max(a.pos - b.pos) from n a join n b on {join}")).err().unwrap();
        ended.send(()).map(|()| cancelling.join().unwrap()).unwrap();
        assert!(error.to_string().contains("cancelled"), "{error}");
        assert_eq!(session.sql("select max(pos) from n").unwrap().count(), 1);
    }
}

#[test]
fn processes_side_by_side_lose_no_rows_and_no_partitions() {
    let home = Home::with(TABLES);
    let start = |number| {
        let script = format!(
            "insert into t partition (p={number}) values (0); insert overwrite table u select n + 1 from u; create table t{number} (n int)"
        );
        home.command().args(["sql", "-S", "-e", &script]).spawn().unwrap()
    };
    let all: Vec<Child> = (10..16).map(start).collect();
    assert!(all.into_iter().all(|mut child| child.wait().unwrap().success()));
    assert_eq!(
        home.ok("select count(distinct p) from t; select n from u; show tables 't1*'"),
        "8;9;t10;t11;t12;t13;t14;t15"
    );
}

#[test]
fn a_write_that_is_interrupted_or_killed_leaves_the_table() {
    let home = Home::with(TABLES);
    let endless = "select 'started'; with a as (select posexplode(split(space(99999), ' ')))
        insert overwrite table t select count(*), 1 from a x join a y on x.pos + y.pos < 0 join a z on x.pos + y.pos + z.pos < 0";
    for signal in ["-INT", "-KILL"] {
        let mut child = home
            .command()
            .args(["sql", "-S", "-e", endless])
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        assert_eq!(BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap(), "started");
        while !home.path().join("warehouse/.t.pilaster-stage/new").exists() {
            std::thread::yield_now();
        }
        std::process::Command::new("sh").args(["-c", &format!("kill {signal} {}", child.id())]).status().unwrap();
        assert!(!child.wait().unwrap().success());
        assert_eq!(home.ok("select * from t"), "1 1;2 2");
        assert!(!home.path().join("warehouse/.t.pilaster-stage").exists());
    }
}

#[test]
fn rows_never_go_to_the_folder_of_another_partition_or_past_their_own() {
    let home = Home::with(
        "create external table e (n int) partitioned by (d string) tblproperties ('immutable'='true');
         alter table e add partition (d='own') location '../elsewhere'; insert into e partition (d='own') values (5);
         insert into e partition (d='1') values (1); alter table e partition (d='1') rename to partition (d='2')",
    );
    home.fails("insert overwrite table e partition (d) select 6, '2'", "its own location");
    home.fails("insert overwrite table e partition (d) select 6, '1'", "folder of another partition");
    home.fails("insert overwrite table e partition (d='1') select 6", "folder of another partition");
    home.fails("insert into e partition (d='own') values (6)", "immutable");
    home.fails("insert overwrite table e partition (d) select 6, 'own'", "its own location");
    assert_eq!(home.ok("insert overwrite table e partition (d='own') select 6; select * from e"), "1 2;6 own");
}
