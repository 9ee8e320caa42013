//! Our tables in a stock DataFusion context give the answers of the same rows in memory, and skip what they can.
#![allow(clippy::unwrap_used)]

use std::path::Path;
use std::sync::Arc;

use pilaster::arrow_schema::TimeUnit;
use pilaster::sql::datafusion::arrow::datatypes::DataType;
use pilaster::sql::datafusion::prelude::*;
use pilaster::sql::{Session, Warehouse, register_files, register_warehouse, table_provider};
use pilaster::{ScanStats, Step};

const SCRIPT: &str = r"
    create table t (id bigint, price decimal(5,2), x double, s string, c char(3), at timestamp, tags array<string>)
    partitioned by (day date) clustered by (id) into 2 buckets stored as orc;
    insert into t partition (day = '2024-01-01')
    select 1, 1.5, -0.0D, 'a_b', 'a', timestamp '2024-01-01 10:00:00.5', array('a')
    union all select 2, 2.25, 0.0D, 'a\\b', 'ab', timestamp '9999-12-31 00:00:00', array('b', 'c');
    insert into t partition (day = '2024-02-01')
    select 3, null, cast('NaN' as double), 'axb', null, null, array('d')
    union all select null, 1, 2.5D, null, 'abc', timestamp '1969-12-31 23:59:59', array('e');
    create view v as select id from t";

fn warehouse() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    Session::open(folder.path(), &Default::default()).unwrap().sql(SCRIPT).map(drop).unwrap();
    folder
}

fn context_of(folder: &Path) -> SessionContext {
    let context = SessionContext::new();
    register_warehouse(&context, "hive", folder).unwrap();
    register_files(&context, "files", folder.join("t")).unwrap();
    context
}

fn wait<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(future)
}

fn printed(frame: DataFrame) -> String {
    wait(frame.sort_by(vec![col("id")]).unwrap().to_string()).unwrap()
}

#[test]
fn filters_and_projections_give_the_answers_of_rows_in_memory() {
    let folder = warehouse();
    let context = context_of(folder.path());
    let filters = [
        lit(true),
        col("id").eq(lit(2)),
        col("id").in_list(vec![lit(1), lit(3), lit(7), lit(8)], true).or(col("id").is_null()),
        col("price").gt(lit(1)),
        cast(col("price"), DataType::Int32).eq(lit(2)),
        cast(col("price"), DataType::Int64).eq(col("id")),
        col("x").lt(lit(0.0)),
        col("x").gt(lit(1.0)),
        !col("x").eq(col("x")),
        col("s").like(lit("a_b")),
        col("s").like(lit(r"a\_b")),
        col("s").like(lit(r"a\\%")),
        col("s").ilike(lit("AX%")),
        col("c").eq(lit("a")),
        col("at").gt_eq(lit("2024-01-01T10:00:00.5")),
        col("at").between(lit("1969-01-01T00:00:00"), lit("1970-01-01T00:00:00")),
        col("day").eq(lit("2024-02-01")).and(col("id").gt(lit(0))),
        cast(col("day"), DataType::Utf8).like(lit("%-02-%")),
        col("tags").is_not_null(),
    ];
    for name in ["hive.default.t", "files"] {
        let ours = wait(context.table(name)).unwrap();
        let in_memory = wait(ours.clone().cache()).unwrap();
        assert!(printed(ours.clone()).contains("9999-12-31T00:00:00"));
        for filter in &filters {
            let answer = |frame: &DataFrame| {
                let kept = frame.clone().filter(filter.clone()).unwrap();
                let chosen = kept.clone().select_columns(&["day", "c", "id", "tags"]).unwrap();
                (printed(chosen), wait(kept.count()).unwrap())
            };
            assert_eq!(answer(&ours), answer(&in_memory), "{name}: {filter}");
        }
        assert_eq!(wait(ours.limit(0, Some(3)).unwrap().count()).unwrap(), 3);
    }
}

#[test]
fn partitions_that_a_filter_rules_out_are_not_opened() {
    let folder = warehouse();
    let context = context_of(folder.path());
    for file in folder.path().join("t/day=2024-01-01").read_dir().unwrap() {
        std::fs::write(file.unwrap().path(), "ORC, but damaged").unwrap();
    }
    let table = wait(context.table("hive.default.t")).unwrap();
    for filter in [col("day").gt(lit("2024-01-15")), cast(col("day"), DataType::Utf8).like(lit("%-02-%"))] {
        assert_eq!(wait(table.clone().filter(filter).unwrap().count()).unwrap(), 2);
    }
    assert!(wait(table.count()).is_err());
}

#[test]
fn readers_skip_rows_and_columns() {
    let (folder, stats) = (warehouse(), ScanStats::default());
    let dataset = pilaster::open(folder.path().join("t")).unwrap();
    let frame = SessionContext::new().read_table(table_provider(dataset.scan().with_stats(&stats)).unwrap()).unwrap();
    for filter in [col("id").gt(lit(100)), col("at").lt(lit("1900-01-01T00:00:00"))] {
        assert_eq!(wait(frame.clone().filter(filter).unwrap().count()).unwrap(), 0);
        assert_eq!(stats.skipped(Step::Statistics).rows, 4);
    }
    let bytes_for = |frame: DataFrame| {
        let before = dataset.bytes_read();
        wait(frame.collect()).map(|_| dataset.bytes_read() - before).unwrap()
    };
    assert!(bytes_for(frame.clone().select_columns(&["id"]).unwrap()) < bytes_for(frame));

    let first = SessionContext::new().read_table(table_provider(dataset.scan().limit(2)).unwrap()).unwrap();
    assert_eq!(wait(first.filter(col("id").eq(lit(3))).unwrap().count()).unwrap(), 0);
}

#[test]
fn what_cannot_be_given_is_refused() {
    let folder = warehouse();
    let context = context_of(folder.path());
    assert!(wait(context.table("hive.default.v")).unwrap_err().to_string().contains("is a view"));
    assert_eq!(context.catalog("hive").unwrap().schema("default").unwrap().table_names(), ["t"]);
    assert!(wait(context.table("hive.none.t")).is_err());
    assert!(register_warehouse(&context, "none", folder.path().join("none")).is_err());

    let in_nanoseconds = Warehouse::open(folder.path()).unwrap().timestamp_unit(TimeUnit::Nanosecond);
    context.register_catalog("fine", Arc::new(in_nanoseconds));
    let error = wait(wait(context.table("fine.default.t")).unwrap().collect()).unwrap_err();
    assert!(error.to_string().contains("9999-12-31 00:00:00 does not fit"), "{error}");
}
