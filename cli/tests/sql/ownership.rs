//! No statement deletes what it does not own. The home and the current folder are temporary ones here.

use std::os::unix::fs::symlink;

use crate::Home;

const TABLES: &str = "create table t (n int) partitioned by (p int); insert into t values (1, 1), (2, 2);
    create database shop; create table shop.u (n int); insert into shop.u values (3);
    create external table e (n int) location 'data/e'; insert into e values (4)";

/// Each takes the folder `AT` from a table or from a partition.
const TAKERS: [(&str, &str); 5] = [
    ("create table x (n int) location 'AT'", "drop table x; truncate table x; insert overwrite table x select 5"),
    ("create external table x (n int) location 'AT'", "load data local inpath 'row' overwrite into table x"),
    ("create external table x (n int) location 'AT' tblproperties ('external.table.purge'='true')", "drop table x"),
    ("create database d; create table d.a (n int); create table d.x (n int) location 'AT'", "drop database d cascade"),
    (
        "create table x (n int) partitioned by (p int); alter table x add partition (p=1) location 'file:AT';
         create table y like x",
        "drop table x; alter table x drop partition (p=1); truncate table x partition (p=1);
         insert overwrite table x partition (p=1) select 5; alter table x partition (p=1) rename to partition (p=2);
         alter table y exchange partition (p=1) with table x",
    ),
];

fn furnished() -> Home {
    let home = Home::with(TABLES);
    ["row", "home/letter", "project/src/main.c", "project/README"].iter().for_each(|name| home.write(name, "6\n"));
    symlink(".", home.path().join("data/.here")).and_then(|()| symlink("home", home.path().join("link"))).unwrap();
    home
}

#[test]
fn a_location_does_not_make_a_folder_the_tables_to_empty() {
    for (folder, cause) in [
        ("warehouse", "holds the warehouse"),
        ("warehouse/.pilaster-catalog", "is the catalog's"),
        ("home", "the home folder"),
        ("data/e/../../home", "the home folder"),
        ("project", "which is no partition"),
        ("warehouse/shop.db", "the table `shop.u`"),
        ("warehouse/shop.db/u", "the table `shop.u`"),
        ("warehouse/t/p=1", "the table `default.t`"),
        ("data", "the table `default.e`"),
    ] {
        let home = furnished();
        for (declaration, statements) in TAKERS {
            home.ok(&declaration.replace("AT'", &format!("{folder}'")));
            statements.split(';').for_each(|statement| home.fails(statement, cause));
            let table = if declaration.contains("d.x") { "d.x" } else { "x" };
            home.ok(&format!(
                "alter table {table} set tblproperties ('EXTERNAL'='TRUE', 'external.table.purge'='false');
                 drop table {table}; drop table y; drop database d cascade"
            ));
        }
        let cause = if folder == "project" { "does not look like one table" } else { cause };
        home.fails(&format!("insert overwrite directory '{folder}' select 5"), cause);
        assert_eq!(home.ok("select n from t; select n from shop.u; select n from e"), "1;2;3;4");
    }
}

#[test]
fn a_link_is_judged_by_where_it_leads_and_dropping_it_leaves_that() {
    let home = furnished();
    home.ok("create table x (n int) location 'link'; create table y (n int) location 'data/.here/.here'");
    home.fails("truncate table x", "the home folder");
    home.fails("insert overwrite directory 'link' select 5", "the home folder");
    home.fails("insert overwrite table y select 5", "the table `default.e`");
    symlink("../../../project", home.path().join("warehouse/shop.db/u/inner")).unwrap();
    symlink("../../project", home.path().join("warehouse/t/p=3")).unwrap();
    home.ok(
        "drop table x; truncate table shop.u; msck repair table t; alter table t drop partition (p=3); drop table t",
    );
    assert_eq!([home.files("home"), home.files("project")].concat(), ["letter", "README", "src/main.c"]);
}

#[test]
fn the_current_folder_and_what_lies_beside_tables_in_it_stay() {
    let home = furnished();
    let fails = |warehouse: &str, folder: &str, script: &str, cause: &str| {
        let (before, mut command) = (home.files(folder), home.command());
        command.current_dir(home.path().join(folder)).args(["sql", "--warehouse", warehouse, "-e", script]);
        let done = command.output().unwrap();
        assert!(!done.status.success() && String::from_utf8_lossy(&done.stderr).contains(cause), "{script}: {done:?}");
        assert!(before.iter().all(|name| home.path().join(folder).join(name).exists()), "{script}");
    };
    home.write("job/000000_0", "7\n");
    fails("../warehouse", "job", "insert overwrite directory '.' select 5", "the current folder");
    fails("../warehouse", "job", "create table x (n int) location '.'; drop table x", "the current folder");
    fails("../warehouse", "job", "create temporary table y (n int) location '../warehouse'; drop table y", "warehouse");
    home.write("work/project/.git/HEAD", "");
    fails(".", "work", "create table project (n int); drop table project", "which is no partition");
}

#[test]
fn a_partition_or_a_table_inside_another_is_not_taken_along() {
    let home = furnished();
    home.ok("alter table t add partition (p=3) location '.' partition (p=4) location 'p=1'");
    for script in [
        "alter table t drop partition (p=3)",
        "truncate table t partition (p=4)",
        "insert overwrite table t select 5, 1",
    ] {
        home.fails(script, "another partition");
    }
    home.ok("create table inside (n int) location 'warehouse/t/inside'; insert into inside values (5)");
    ["drop table t", "alter table t rename to s"].iter().for_each(|script| home.fails(script, "`default.inside`"));
    home.ok("drop table inside; drop table t");
    assert!(!home.path().join("warehouse/t").exists());
}

#[test]
fn folders_that_scripts_usually_share_can_be_written() {
    let home = furnished();
    let script = "insert overwrite directory 'data/e' select 5; insert overwrite directory 'data/e' select 6; select * from e;
        create external table raw (line string) location 'warehouse/t/p=1';
        insert overwrite table t partition (p=1) select 7; select * from raw; drop table t;
        create table m (n int) partitioned by (p int) location 'data/m'; alter table m add partition (p=1) location 'a/b';
        insert overwrite table m partition (p=1) select 8; truncate table m; drop table m";
    assert_eq!(home.ok(script), "6;7");
    assert!(!home.path().join("data/m").exists());
}

#[test]
fn load_takes_no_device_for_an_empty_file() {
    let home = furnished();
    symlink("/dev/null", home.path().join("device")).unwrap();
    home.fails("load data local inpath 'device' overwrite into table shop.u", "only files");
}

#[test]
fn links_lead_neither_a_cleanup_astray_nor_a_listing_in_circles() {
    let home = furnished();
    home.write("project/new/draft", "");
    symlink("../project", home.path().join("warehouse/.t.pilaster-stage")).unwrap();
    assert_eq!(home.ok("select n from t"), "1;2");
    home.fails("insert into t values (5, 5)", "symbolic link");
    assert_eq!(home.files("project"), ["README", "new/draft", "src/main.c"]);
    ["a", "b"].iter().for_each(|name| symlink(".", home.path().join("data/e").join(name)).unwrap());
    home.fails("select * from e", "in a circle");
}
