//! Every way to join gives the rows of a plain loop.

use crate::Home;

type Row = (Option<u64>, u64);

/// Keys with many repeats and some NULL, each with a value.
fn random_rows(seed: &mut u64, count: usize) -> Vec<Row> {
    let mut below = |limit: u64| {
        *seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (*seed >> 33) % limit
    };
    (0..count).map(|_| (Some(below(14)).filter(|key| *key < 12), below(100))).collect()
}

fn spelled(value: Option<u64>) -> String {
    value.map_or("NULL".into(), |own| own.to_string())
}

fn insert(table: &str, rows: &[Row]) -> String {
    let values: Vec<String> = rows.iter().map(|(key, value)| format!("({}, {value})", spelled(*key))).collect();
    format!("insert into {table} values {};", values.join(", "))
}

/// The values of `a` and `b` that the join gives, in order.
fn plainly(kind: &str, left: &[Row], right: &[Row], is_match: fn(&Row, &Row) -> bool) -> Vec<String> {
    let mut rows = Vec::new();
    for a in left {
        let found: Vec<&Row> = right.iter().filter(|b| is_match(a, b)).collect();
        match kind {
            "left semi" | "left anti" => {
                rows.extend((found.is_empty() == (kind == "left anti")).then_some((Some(a.1), None)))
            }
            "left" | "full" if found.is_empty() => rows.push((Some(a.1), None)),
            _ => rows.extend(found.iter().map(|b| (Some(a.1), Some(b.1)))),
        }
    }
    let unmatched = right.iter().filter(|b| matches!(kind, "right" | "full") && !left.iter().any(|a| is_match(a, b)));
    rows.extend(unmatched.map(|b| (None, Some(b.1))));
    rows.sort();
    rows.into_iter().map(|(a, b)| format!("{} {}", spelled(a), spelled(b))).collect()
}

const STRATEGIES: [(&str, &str, &str); 7] = [
    ("set pilaster.join.memory=1;", "", " SortMergeJoinExec"),
    ("", "", "mode=CollectLeft"),
    ("", "/*+ MAPJOIN(a) */", "mode=CollectLeft"),
    ("", "/*+ STREAMTABLE(a) */", "mode=CollectLeft"),
    ("set hive.auto.convert.join=false;", "", "mode=Partitioned"),
    ("set hive.optimize.bucketmapjoin=true; set hive.auto.convert.sortmerge.join=false;", "", " BucketJoinExec"),
    ("set hive.auto.convert.sortmerge.join=true;", "", "SortMergeBucketJoinExec"),
];

#[test]
fn every_strategy_gives_the_same_rows_for_every_kind_of_join() {
    type Condition = (&'static str, fn(&Row, &Row) -> bool);
    let conditions: [Condition; 3] = [
        ("a.k = b.k", |a, b| a.0.is_some() && a.0 == b.0),
        ("a.k = b.k and a.v < b.v", |a, b| a.0.is_some() && a.0 == b.0 && a.1 < b.1),
        ("a.k <=> b.k", |a, b| a.0 == b.0),
    ];
    for (mut seed, counts, order) in [(1, [9, 40], "asc"), (2, [40, 7], "desc")] {
        let [left, right] = counts.map(|count| random_rows(&mut seed, count));
        let table = |name, buckets, format| {
            format!(
                "create table {name} (k int, v int) clustered by (k) sorted by (k {order}) into {buckets} buckets stored as {format};"
            )
        };
        let home = Home::with(
            &[
                table("a", 2, "orc"),
                table("b", 4, "parquet"),
                insert("a", &left[..4]),
                insert("a", &left[4..]),
                insert("b", &right),
            ]
            .concat(),
        );
        for (settings, hint, shown) in STRATEGIES {
            let (mut script, mut expected) = (settings.to_owned(), Vec::new());
            for (kind, (on, is_match)) in ["inner", "left", "right", "full", "left semi", "left anti"]
                .iter()
                .flat_map(|kind| conditions.map(|own| (kind, own)))
            {
                let other = if kind.contains(' ') { "null" } else { "b.v" };
                script += &format!(
                    "select {hint} a.v, {other} from a {kind} join b on {on} order by 1, 2; select '{kind} {on}';"
                );
                expected.extend(plainly(kind, &left, &right, is_match).into_iter().chain([format!("{kind} {on}")]));
            }
            assert_eq!(home.ok(&script), expected.join(";"), "{settings} {hint}");
            let plan = home.ok(&format!("{settings} explain select {hint} count(*) from a join b on a.k = b.k"));
            assert!(plan.contains(shown), "{plan}");
        }
    }
}

#[test]
fn hints_and_sizes_choose_the_side_that_is_held() {
    let home = Home::with(
        "create table small as select 1 k; create table large as select posexplode(split(space(999), ' ')) as (k, s)",
    );
    let holds_small = |hint| {
        let plan = home.ok(&format!("explain select {hint} * from large join small on large.k = small.k"));
        plan.find("default.small") < plan.find("default.large")
    };
    assert_eq!(["", "/*+ MAPJOIN(large) */", "/*+ STREAMTABLE(small) */"].map(holds_small), [true, false, false]);
}

#[test]
fn files_that_are_not_as_declared_give_the_right_rows() {
    for (even, odd) in [("2\n0\n4\n", "1\n3\n"), ("0\n2\n3\n4\n", "1\n")] {
        let table = |name| {
            format!(
                "create external table {name} (k int) clustered by (k) sorted by (k) into 2 buckets tblproperties ('bucketing_version'='1');"
            )
        };
        let home = Home::with(&(table("a") + &table("b") + "insert into b values (0), (2), (3)"));
        home.write("warehouse/a/000000_0", even);
        home.write("warehouse/a/000001_0", odd);
        let done =
            home.sql("set hive.auto.convert.sortmerge.join=true; select a.k from a join b on a.k = b.k order by 1");
        assert_eq!(String::from_utf8_lossy(&done.stdout), "0\n2\n3\n");
        assert!(String::from_utf8_lossy(&done.stderr).contains("a/000000_0: this file is not bucketed or sorted"));
    }
}

#[test]
fn a_join_keeps_rows_from_leaving_the_scan_and_a_top_k_sort_loses_none() {
    let home = Home::with(
        "create table large stored as orc as select a.pos * 1000 + b.pos k from (select posexplode(split(space(499), ' '))) a
           lateral view posexplode(split(space(999), ' ')) b;
         create table small stored as orc as select k from large where k % 2000 = 7",
    );
    let read_from_large = |query: &str| {
        let plan = home.ok(&format!("explain analyze {query}"));
        let scan = plan.split(';').find(|line| line.contains("default.large")).unwrap();
        scan.split_once("rows_given=")
            .unwrap()
            .1
            .split(|c: char| !c.is_ascii_digit())
            .next()
            .unwrap()
            .parse::<u64>()
            .unwrap()
    };
    assert_eq!(home.ok("select count(*) from large join small on large.k = small.k"), "250");
    assert_eq!(read_from_large("select count(*) from large join small on large.k = small.k"), 250);
    assert_eq!(
        home.ok("select k from large order by k limit 2; select k from large order by k desc limit 1"),
        "0;1;499999"
    );
}

#[test]
fn a_join_a_group_and_a_sort_that_outgrow_the_memory_spill() {
    let home = Home::new();
    let script = "create view t as select a.pos * 200 + b.pos k, rpad(reverse(a.pos * 200 + b.pos), 1500, '.') s
          from (select posexplode(split(space(199), ' '))) a lateral view posexplode(split(space(199), ' ')) b;
        create table wide stored as orc as select * from t;
        select count(*), sum(if(a.s = b.s, 1, 0)) from wide a join wide b on a.k = b.k;
        select count(*) from (select s from wide group by s) g;
        select sum(k * n) from (select k, row_number() over (order by k desc, s) n from wide) r";
    let temporary = home.path().join("temporary");
    std::fs::create_dir(&temporary).unwrap();
    let done = home
        .command()
        .env("TMPDIR", &temporary)
        .args(["sql", "-S", "--memory-limit", "128M", "-e", script])
        .output()
        .unwrap();
    let expected = format!("40000\t40000\n40000\n{}\n", (0..40_000_i64).map(|k| k * (40_000 - k)).sum::<i64>());
    assert_eq!(String::from_utf8_lossy(&done.stdout), expected, "{}", String::from_utf8_lossy(&done.stderr));
    assert_eq!(std::fs::read_dir(temporary).unwrap().count(), 0);
}

#[test]
fn a_sort_merge_join_keeps_the_columns_that_only_its_condition_uses() {
    let home = Home::with("create table t (k int, v int, w int); insert into t values (1, 0, 5), (2, 9, 0), (3, 0, 7)");
    for (settings, ..) in STRATEGIES {
        let query = "select b.k, a.k from t a left join t b on a.k = b.k and a.v = 0";
        let mut rows: Vec<String> = home.ok(&format!("{settings} {query}")).split(';').map(Into::into).collect();
        rows.sort();
        assert_eq!(rows, ["1 1", "3 3", "NULL 2"]);
    }
}
