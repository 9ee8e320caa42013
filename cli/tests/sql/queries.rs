//! Answers that Hive 2 gets wrong or cannot give, and what scans leave unread.

use crate::Home;

#[test]
fn the_faults_of_hive_are_not_copied() {
    let home = Home::with(
        "create table s (city string, n int) stored as orc; insert into s values ('a', 1), ('a', 2), ('b', 4), (null, 8)",
    );
    assert_eq!(
        home.ok("select city, sum(n) from s group by city with rollup having city is null order by 2"),
        "NULL 8;NULL 15"
    );
    assert_eq!(home.ok("select n, count(n) from s where n < 3 group by n with cube order by 2, 1"), "1 1;2 1;NULL 2");
    assert_eq!(home.ok("select n from s where city not in (select city from s where n = 4) order by n"), "1;2");
    assert_eq!(home.ok("select 1 div 0, \"o'neil\"; show tables"), "NULL o'neil;s");
    assert_eq!(home.ok("select city from s except all select 'a' order by city"), "NULL;a;b");
    assert_eq!(home.ok("select city from s intersect all select city from s where n < 8 order by city"), "a;a;b");
}

#[test]
fn a_filter_keeps_the_same_rows_in_the_reader_as_in_the_engine() {
    let home = Home::with(
        "create table t (k int, i tinyint, d decimal(5,2), f float, s string, c char(3), y date, m timestamp);
         insert into t values (1, -1, 1.5, 0.1, 'a_%', 'a', '0001-01-01', '0001-01-01 00:00:00'),
           (2, 7, -0.01, 'NaN', 'a\\\\b', 'ab ', '9999-12-31', '9999-12-31 23:59:59.999999999'),
           (3, null, null, null, null, null, null, null), (4, 0, 0, '-0.0', '', '', '2024-02-29', '2024-02-29 12:00:00.5');
         create table o stored as orc as select * from t; create table p stored as parquet as select * from t",
    );
    let conditions = [
        "i < 300",
        "i = '7'",
        "i > -0.5",
        "i not in (0, null)",
        "i <=> null",
        "d >= 1.499",
        "d in (0, 1.5)",
        "d < i",
        "f = 0.1",
        "f > 1",
        "f = 0",
        r"s like 'a\_\%'",
        r"s like 'a\\b'",
        "s not like '_%'",
        "c = 'ab'",
        "c < 'ab '",
        "y > '2024-02-28 10:00:00'",
        "y between date '0001-01-01' and '2000-01-01'",
        "m > '9999-12-31 23:59:59.999999998'",
        "not (m < y or k = 1)",
    ];
    for condition in conditions {
        let expected = home.ok(&format!("select k from (select k, {condition} passes from t limit 9) x where passes"));
        let each =
            ["t", "o", "p"].map(|table| format!("select k from {table} where {condition}; select '|';")).concat();
        let lines = if expected.is_empty() { "|".to_owned() } else { format!("{expected};|") };
        assert_eq!(home.ok(&each), [lines.as_str(); 3].join(";"), "{condition}");
    }
}

#[test]
fn partitions_and_buckets_that_cannot_match_are_not_opened() {
    let home = Home::with(
        "create table t (id int) partitioned by (day int) clustered by (id) into 2 buckets stored as orc tblproperties ('bucketing_version'='1');
         insert into t values (1, 1), (2, 1), (3, 2), (4, 2)",
    );
    assert!(home.ok("explain select count(*) from t").contains("PlaceholderRowExec"));
    ["day=1/000000_0", "day=2/000000_0", "day=2/000001_0"]
        .iter()
        .for_each(|file| home.write(&format!("warehouse/t/{file}"), "ORC\0 damaged"));
    assert_eq!(home.ok("select * from t where id = 1 and day + 1 < 3"), "1 1");
    assert_eq!(home.ok("select * from t tablesample (bucket 2 out of 4) where day = 1"), "1 1");
    home.fails("select * from t where day = 1", "day=1/000000_0");
}

#[test]
fn files_and_folders_need_no_declaration() {
    let home = Home::new();
    home.write("logs/day=1/a.csv", "Page,n\nhome,2\ncart,3\n");
    home.write("logs/day=2/b.csv", "Page,n\nhome,5\n");
    assert_eq!(home.ok("select page, sum(n), max(day) from 'logs' group by page"), "cart 3 1;home 7 2");
    assert_eq!(home.ok("select f.n from `logs/day=2/*.csv` f"), "5");
    assert!(!home.path().join("warehouse").exists());
}

#[test]
fn times_follow_the_zone_of_the_process() {
    let script = "select from_unixtime(0), unix_timestamp('1970-01-01 08:00:00'), cast(timestamp '1970-01-01 08:00:01' as bigint)";
    let done = Home::new().command().env("TZ", "Asia/Shanghai").args(["sql", "-S", "-e", script]).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&done.stdout), "1970-01-01 08:00:00\t0\t1\n");
}

#[test]
fn a_declaration_that_is_shown_makes_the_same_table() {
    let home = Home::with(
        "create external table `销量` (`a b` struct<`select`:int> comment 'it\\'s; 好', k int) partitioned by (d date)
         clustered by (k) sorted by (k desc) into 3 buckets row format delimited fields terminated by '\\;' tblproperties ('x'='${y}')",
    );
    let shown = String::from_utf8(home.sql("show create table `销量`").stdout).unwrap();
    let described = home.ok("describe formatted `销量`");
    assert!(described.contains("it's; 好") && described.contains("[k DESC]"), "{described}");
    assert_eq!(home.ok(&format!("drop table `销量`; {shown}; describe formatted `销量`")), described);
}

#[test]
fn subqueries_and_lists_know_the_unknown() {
    let home = Home::with(
        "create table a (x int, y int); insert into a values (1, 1), (2, 9), (5, 9), (null, 9);
         create table b (x int, y int); insert into b values (null, 1), (5, 1), (2, 9)",
    );
    for (condition, expected) in [
        ("x in (select x from b)", "NULL;true;true;NULL"),
        ("x not in (select x from b) or y = 0", "NULL;false;false;NULL"),
        ("x not in (select x from b where b.y = a.y)", "NULL;false;true;NULL"),
        ("7 not in (select x from b)", "NULL;NULL;NULL;NULL"),
        ("x not in (select x from b where y > 9)", "true;true;true;true"),
        ("0 in (select count(*) from b where b.x = a.x)", "true;false;false;true"),
        ("exists (select max(y) from b where b.x = a.x)", "true;true;true;true"),
        ("not exists (select 1 from b where b.x = a.x)", "true;false;false;true"),
        ("x not in (1, 2) or x not in (3, 4)", "true;true;true;NULL"),
        ("x in (1, 2, 3, 7) and x not in (1, 5, 6, null)", "false;NULL;false;NULL"),
    ] {
        assert_eq!(home.ok(&format!("select {condition} from a order by x nulls last")), expected, "{condition}");
        assert_eq!(
            home.ok(&format!("select count(*) from a where {condition}")),
            expected.matches("true").count().to_string(),
            "{condition}"
        );
    }
    assert_eq!(home.ok("select x from a where x not in (select x from b where b.y > a.y) order by x"), "NULL;1;2;5");
    home.fails("select (select max(y) from b where b.x < a.x) from a", "this form of subquery is not supported");
}

#[test]
fn a_constant_of_an_outer_join_may_be_null() {
    let home = Home::with("create table u (x int); insert into u values (1), (2), (3)");
    for on in ["u.x = t.x", "u.x between t.x and t.x"] {
        let joined = format!("from u left join (select x, 1 f from u where x <> 2) t on {on}");
        assert_eq!(home.ok(&format!("select u.x, f {joined} order by f limit 1")), "2 NULL");
        assert_eq!(
            home.ok(&format!("select row_number() over (partition by f order by u.x) {joined} order by u.x")),
            "1;1;2"
        );
    }
}

#[test]
fn scripts_read_alike_however_they_were_saved() {
    let script = "-- it's a note\nset\n-- another's\nx=5;\nselect ${hiveconf:x}\n  -- a third\n\t+ 1 union all select 7 intersect select 7;\n";
    for saved in [script.to_owned(), format!("\u{feff}{}", script.replace('\n', "\r\n")), script.replace('\n', "\r")] {
        assert_eq!(Home::new().ok(&saved), "7");
    }
}

const P_AND_Q: &str = "create table p (k int, j int); insert into p values (1, 1), (null, 1), (2, null);
    create table q (k int, j int); insert into q values (1, 1), (1, 2), (2, 1)";

#[test]
fn each_key_of_a_run_of_joins_keeps_its_own_rule_for_null() {
    let home = Home::with(P_AND_Q);
    let keys = |joins: &str| home.ok(&format!("select a.k from p a join p b on {joins} order by a.k"));
    assert_eq!(keys("a.k = b.k join p c on b.j <=> c.j"), "1;1;2");
    assert_eq!(keys("a.k <=> b.k join p c on b.j = c.j"), "NULL;NULL;1;1");
    assert_eq!(keys("a.k <=> b.k where a.j = b.j"), "NULL;1");
    assert_eq!(keys("a.k - 1 <=> b.k"), "NULL;2");
    assert_eq!(keys("array(a.k) <=> array(b.k) and string(a.j) <=> string(b.j)"), "NULL;1;2");
    assert_eq!(keys("array(a.k) = array(b.k)"), "NULL;1;2");
    assert_eq!(
        keys("sqrt(a.k - 2) = sqrt(b.k - 2)"),
        home.ok("select k from p where sqrt(k - 2) = sqrt(k - 2) order by k")
    );
    assert!(home.ok("explain select a.k from p a join p b on a.k <=> b.k").contains("HashJoinExec"));
}

#[test]
fn a_scalar_subquery_without_a_row_is_null() {
    let home = Home::with(P_AND_Q);
    let counted = "(select count(*) from q where q.k = p.k group by q.k)";
    assert_eq!(home.ok(&format!("select coalesce({counted}, 0) from p order by k")), "0;2;1");
    assert_eq!(home.ok(&format!("select j from p where {counted} is null")), "1");
    assert_eq!(home.ok("select count(*) from p where (select 1 from q where k = 9) is not null"), "0");
    assert_eq!(
        home.ok("select (select 1 from q where k = 9), (select count(*) from q having count(*) > 9)"),
        "NULL NULL"
    );
}

#[test]
fn a_correlation_that_no_join_can_stand_for_is_refused() {
    let home = Home::with(P_AND_Q);
    let exists = |query: &str| format!("select k from p where exists (select 1 from {query}) order by k");
    home.fails(&exists("q left join q z on z.k = q.k and z.j = p.j + 5 where q.k = p.k"), "under an outer");
    home.fails(&exists("q where q.k = p.k limit 1, 1"), "under an offset");
    home.fails(&exists("q where q.k = p.k group by j with rollup"), "under grouping sets");
    home.fails("select k from p where 1 in (select rank() over (order by j) from q where q.k = p.k)", "under a window");
    assert_eq!(home.ok(&exists("q left join q z on z.k = q.k + 5 where q.k = p.k")), "1;2");
}

#[test]
fn queries_read_one_another_up_to_the_limit() {
    let chain = |count: usize| {
        let steps: String = (1..count).map(|step| format!(", t{step} as (select a from t{})", step - 1)).collect();
        format!("with t0 as (select 7 a){steps} select * from t{}", count - 1)
    };
    assert_eq!(Home::new().ok(&chain(599)), "7");
    Home::new().fails(&chain(2000), "the limit is 600 queries");
}

#[test]
fn a_sum_of_decimals_is_exact_or_null() {
    let most = "9".repeat(38);
    let home = Home::with(&format!(
        "create table t (k int, n int, d decimal(38,0)) stored as orc;
         insert into t values (1, 1, {most}), (1, 2, {most} - 1), (1, 3, {most} - 2), (2, 4, {most}), (2, 5, {most}),
             (2, 6, -{most}), (2, 7, -{most}), (2, 8, 7), (3, 9, null)"
    ));
    assert_eq!(home.ok("select k, sum(d), sum(distinct d) from t group by k"), "1 NULL NULL;2 7 7;3 NULL NULL");
    assert_eq!(home.ok("select sum(d), avg(d) from t where k = 1; select sum(d) from t where k = 9"), "NULL NULL;NULL");
    let sliding = "select sum(d) over (order by n rows 2 preceding) from t where n > 1 order by n";
    assert_eq!(home.ok(sliding), format!("{0}8;NULL;NULL;NULL;{most};-{most};NULL;-{0}2", &most[1..]));
    assert_eq!(home.ok("select sum(cast(n / 4 as decimal(30,2))) from t"), "11.25");
}

#[test]
fn a_long_list_of_tuples_gives_what_its_comparisons_do() {
    let home = Home::with(
        "create table t stored as orc as select a, b from (select explode(array(1, 2, 3, 900, null)) a) x,
         (select explode(array('v1', 'v2', 'w', null)) b) y",
    );
    for others in [&[][..], &[("3", "null")], &[("3.0", "'w'"), ("a", "'v1'"), ("9e2", "'w'")]] {
        let numbered: Vec<_> = (1..60).filter(|n| *n != 3).map(|n| (n.to_string(), format!("'v{n}'"))).collect();
        let pairs = || numbered.iter().map(|(a, b)| (a.as_str(), b.as_str())).chain(others.iter().copied());
        let listed =
            format!("(a, b) in ({})", pairs().map(|(a, b)| format!("({a}, {b})")).collect::<Vec<_>>().join(","));
        let spelled = pairs().map(|(a, b)| format!("a = {a} and b = {b}")).collect::<Vec<_>>().join(" or ");
        let script = |test: &str| {
            let uses = [format!("({test})"), format!("not ({test})"), format!("({test}) and a in (3, 900, 901, 902)")];
            let each =
                |own: &String| format!("select a, b, {own} from t order by a, b; select count(*) from t where {own}");
            home.ok(&uses.iter().map(each).collect::<Vec<_>>().join(";"))
        };
        assert_eq!(script(&listed), script(&spelled));
    }
}

#[test]
fn help_names_what_a_script_can_do() {
    let home = Home::with(
        "create external table c (a string) row format serde 'org.apache.hadoop.hive.serde2.OpenCSVSerde' location 'c'",
    );
    home.write("c/rows", "\"open\n");
    home.fails("select * from c", "never closed; if quotes are data, declare a table with ROW FORMAT DELIMITED");
    home.write("latin.csv", b"caf\xe9,b\n1,2\n");
    home.fails("select * from 'latin.csv'", "serialization.encoding");
}
