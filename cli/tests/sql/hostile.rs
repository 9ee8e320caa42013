//! Names, values and properties stay text, whatever they hold.

use crate::Home;

fn literal(text: &str) -> String {
    format!("'{}'", text.chars().map(|c| format!("\\u{:04x}", c as u32)).collect::<String>())
}

#[test]
fn partition_keys_and_values_stay_in_their_folder() {
    let values = ["../x", "..", ".", "/x", "a/../../..", "..\\x", "%2E%2E%2Fx", "a\0b", "x\n/y", "k=v/", " ", "*"];
    let rows = values.map(|value| format!("(1, {})", literal(value))).join(", ");
    let home =
        Home::with(&format!("create table t (n int) partitioned by (`a/../..` string); insert into t values {rows}"));
    home.write("row", "2\n");
    let in_turn = |statement: &str| {
        values.map(|value| statement.replace('?', &format!("(`a/../..`={})", literal(value)))).join(";")
    };
    home.ok(&in_turn(
        "insert overwrite table t partition ? select 3; load data local inpath 'row' into table t partition ?",
    ));
    let copy = ["convert", "warehouse/t", "copy", "--to", "orc", "--schema", "n int", "--partition-by", "a/../.."];
    let done = home.command().args(copy).output().unwrap();
    assert!(done.status.success(), "{done:?}");
    let is_in_place = |name: &String| match name.strip_prefix("warehouse/t/").or(name.strip_prefix("copy/")) {
        Some(inside) => inside.starts_with("a%2F..%2F..=") && inside.matches('/').count() == 1,
        None => name == "row" || name.starts_with("warehouse/.pilaster-catalog/"),
    };
    assert!(home.files(".").iter().all(is_in_place), "{:?}", home.files("."));
    let mut hex = values.map(|value| value.bytes().map(|byte| format!("{byte:02X}")).collect::<String>() + " 5");
    hex.sort();
    for table in ["t", "'copy'"] {
        assert_eq!(
            home.ok(&format!("select hex(`a/../..`), sum(n) from {table} group by hex(`a/../..`)")),
            hex.join(";")
        );
    }
    home.ok(&in_turn("alter table t drop partition ?"));
    assert_eq!((home.files("warehouse/t").len(), home.files("copy").len()), (0, values.len()));
}

#[test]
fn a_name_that_is_a_path_is_no_database_or_table() {
    let home = Home::with("create table t (n int)");
    for name in ["`..`", "`../x`", "`/x`", "`a/b`", "`.pilaster-catalog`", "`a\u{1b}[2J`"] {
        for statement in [
            "create database ?",
            "create table ? (n int)",
            "create view ? as select 1",
            "create table ?.x (n int)",
            "create temporary table ? (n int)",
            "alter table t rename to ?",
            "drop database ? cascade",
            "drop table ?",
            "use ?",
        ] {
            home.fails(&statement.replace('?', name), "name");
        }
    }
}

#[test]
fn generated_ddl_declares_the_same_columns_or_is_refused() {
    let safe = ["a` int) location '/x' --", "a\\", "it's \"x", "-- a", "/* a", "$a"];
    let unsafe_names = ["a;drop table t", "a\n-- b", "a\rb", "${x}", "${env:HOME}", "a\u{1b}[2J"];
    for (name, is_nested) in safe.iter().chain(&unsafe_names).flat_map(|name| [(name, false), (name, true)]) {
        let (home, key) = (Home::new(), serde_json::to_string(name).unwrap());
        home.write("in.jsonl", if is_nested { format!("{{\"s\":{{{key}:1}}}}") } else { format!("{{{key}:1}}") });
        let rows = home.ok("create table t stored as orc as select * from 'in.jsonl'; select * from t");
        let columns = home.ok("describe t");
        for done in
            [home.sql("show create table t"), home.command().args(["schema", "warehouse/t", "--ddl"]).output().unwrap()]
        {
            let said = String::from_utf8(done.stderr).unwrap();
            assert_eq!(done.status.success(), safe.contains(name), "{name}: {said}");
            assert!(done.status.success() || said.contains("does not accept this name"));
            if done.status.success() {
                let ddl = String::from_utf8(done.stdout).unwrap();
                let again = |script: &str| {
                    let done = home.command().args(["sql", "--warehouse", "other", "-e", script]).output().unwrap();
                    String::from_utf8(done.stdout).unwrap().trim_end().replace('\t', " ").replace('\n', ";")
                };
                again("alter table t set tblproperties ('EXTERNAL'='TRUE'); drop table t");
                again(&ddl);
                assert_eq!((again("describe t"), again("select * from t")), (columns.clone(), rows.clone()), "{ddl}");
            }
        }
    }
}

#[test]
fn comments_properties_and_locations_survive_their_ddl() {
    let text = literal("x');\ndrop table t; -- ${env:HOME} \\' \u{1b}[2J\r\u{9b}");
    let home = Home::with(&format!(
        "create external table t (n int comment {text}) comment {text} location {text} tblproperties ({text}={text})"
    ));
    let (before, ddl) =
        (home.ok("describe formatted t"), String::from_utf8(home.sql("show create table t").stdout).unwrap());
    assert!(!ddl.contains([';', '$', '\r', '\u{1b}']), "{ddl}");
    assert_eq!(home.ok(&format!("drop table t; {ddl}; describe formatted t")), before);
}
