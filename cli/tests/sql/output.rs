//! The settings that shape files.

use crate::Home;

const ROWS: &str =
    "create table src as select pos n, concat('v', pos) s from (select posexplode(split(space(9), ' '))) x;";

#[test]
fn codecs_come_from_the_table_before_the_session() {
    let home = Home::with(&format!(
        "{ROWS} create table a stored as orc as select * from src; set orc.compress=SNAPPY; set parquet.compression=GZIP;
         create table b stored as orc as select * from src; create table c stored as parquet as select * from src;
         create table d stored as orc tblproperties ('orc.compress'='ZSTD', 'orc.bloom.filter.columns'='s') as select * from src"
    ));
    for (table, facts) in [("a", &["zlib"][..]), ("b", &["snappy"]), ("c", &["gzip"]), ("d", &["zstd", "bloom filter"])]
    {
        let shown = home.command().args(["inspect", "--json", &format!("warehouse/{table}")]).output().unwrap().stdout;
        assert!(facts.iter().all(|fact| String::from_utf8_lossy(&shown).to_lowercase().contains(fact)), "{table}");
    }
    home.fails("set orc.compress=FAST; insert into a select * from src", "there is no codec");
}

#[test]
fn reducers_give_files_and_merging_joins_them_without_damage() {
    let home = Home::with(&format!(
        "{ROWS} set mapred.reduce.tasks=3; create table apart as select * from src distribute by n; set hive.merge.mapredfiles=true;
         create table cards row format delimited fields terminated by '\\n' as select * from src where n < 2 cluster by n"
    ));
    assert_eq!(home.files("warehouse/apart"), ["000000_0", "000001_0", "000002_0"]);
    assert_eq!(std::fs::read_to_string(home.path().join("warehouse/cards/000000_0")).unwrap(), "0\nv0\n1\nv1\n");
    home.ok("insert into cards values (2, 'v2'); alter table cards concatenate");
    let [only] = &home.files("warehouse/cards")[..] else { unreachable!() };
    assert_eq!(
        std::fs::read_to_string(home.path().join("warehouse/cards").join(only)).unwrap(),
        "0\nv0\n1\nv1\n2\nv2\n"
    );
}

#[test]
fn concatenate_keeps_rows_buckets_and_order() {
    let home = Home::with(&format!(
        "{ROWS} create table t (n int) partitioned by (p int) clustered by (n) sorted by (n) into 2 buckets stored as orc tblproperties ('bucketing_version'='1');
         insert into t partition (p=1) select n from src where n >= 6; insert into t partition (p=1) select n from src where n < 3;
         alter table t partition (p=1) concatenate"
    ));
    assert_eq!(home.files("warehouse/t"), ["p=1/000000_0", "p=1/000001_0"]);
    assert_eq!(home.ok("select n from t"), "0;2;6;8;1;7;9");
}

#[test]
fn load_places_rows_in_their_buckets() {
    let home =
        Home::with("create table t (n int) clustered by (n) into 2 buckets tblproperties ('bucketing_version'='1')");
    home.write("rows.txt", "1\n2\n3\n");
    assert_eq!(home.ok("load data inpath 'rows.txt' into table t; select n from t; show tables"), "2;1;3;t");
    assert!(!home.path().join("rows.txt").exists());
}

#[test]
fn bad_cells_and_values_that_will_not_read_back_are_reported() {
    let home = Home::with("create table t (n int, s string) row format delimited fields terminated by ','");
    home.write("warehouse/t/old", "x,a\n");
    let said = String::from_utf8(home.sql("insert into t select n, 'a,b' from t").stderr).unwrap();
    assert!(said.contains("became NULL: 1") && said.contains("ESCAPED BY"), "{said}");
}

#[test]
fn no_serde_loses_a_line_or_a_cell_in_silence() {
    let declared =
        |name: &str, serde: &str| format!("create external table {name} (n int, s string) {serde} location '{name}';");
    let home = Home::with(&[
        declared("r", "row format serde 'org.apache.hadoop.hive.serde2.RegexSerDe' with serdeproperties ('input.regex'='(.*)::(.*)')"),
        declared("m", "row format serde 'org.apache.hadoop.hive.contrib.serde2.MultiDelimitSerDe' with serdeproperties ('field.delim'='::')"),
        declared("j", "stored as jsonfile"),
    ].concat());
    for (table, loss) in [("r", "do not match input.regex, read as rows of NULL: 1"), ("m", "padded with NULL: 1")] {
        home.write(&format!("{table}/rows"), "1::a\nx::b\ny::c\n::d\n5\n");
        let said = String::from_utf8(home.sql(&format!("select * from {table}")).stderr).unwrap();
        assert!(said.contains(loss) && said.contains("became NULL: 2"), "{said}");
    }
    let objects = "{\"n\":1,\"other\":2}\n\n{\"n\":\"x\",\"s\":\"b\"}\n";
    home.write("j/rows", objects);
    assert_eq!(home.ok("select * from j"), "1 NULL;NULL b");
    home.write("j/rows", format!("{objects}{{\"n\":3,\n"));
    home.fails("select * from j", "line 4: this line is not a JSON object");
}
