//! `verify`, `diff`, `advise` and `inspect`, and the help that leads to them.

#![allow(clippy::unwrap_used)]

mod shell;

use serde_json::{Value, json};
use shell::{LOGS, Shell};

impl Shell {
    fn json(&self, line: &str, status: i32) -> Value {
        let (found, out, said) = self.run(line);
        assert_eq!(found, Some(status), "{line}: {out}{said}");
        serde_json::from_str(&out).unwrap()
    }

    fn put(&self, name: &str, text: &str) {
        std::fs::write(self.0.path().join(name), text).unwrap();
    }

    /// Replaces the `nth` run of `old` in a file, counted from its end.
    fn patch(&self, name: &str, nth: usize, old: &[u8], new: &[u8]) {
        let path = self.0.path().join(name);
        let mut bytes = std::fs::read(&path).unwrap();
        let at = (0..bytes.len()).rev().filter(|&at| bytes[at..].starts_with(old)).nth(nth).unwrap();
        bytes[at..at + new.len()].copy_from_slice(new);
        std::fs::write(path, bytes).unwrap();
    }

    /// The faults of an input that has some.
    fn faults(&self, arguments: &str) -> Vec<String> {
        serde_json::from_value(self.json(&format!("pilaster verify {arguments} --json"), 1)["faults"].take()).unwrap()
    }

    fn piece(&self, file: &str, column: usize, kind: &str) -> std::ops::Range<usize> {
        let found = self.json(&format!("pilaster inspect {file} --streams --json"), 0);
        let pieces = found["parts"][0]["columns"][column]["pieces"].as_array().unwrap();
        let piece = pieces.iter().find(|piece| piece["kind"] == kind).unwrap();
        let [offset, bytes] = ["offset", "bytes"].map(|key| piece[key].as_u64().unwrap() as usize);
        offset..offset + bytes
    }
}

fn words() -> Shell {
    let shell = Shell::new();
    shell
        .put("words.csv", &(0..3000).fold("n,word\n".into(), |text: String, n| text + &format!("{},w{n:05}\n", n * n)));
    shell
}

#[test]
fn verify_passes_what_is_true_and_counts_it() {
    let shell = words();
    for name in ["a.orc", "a.parquet"] {
        shell.ok(&format!("pilaster convert words.csv {name} --bloom word --stride 1024"));
        let found = shell.json(&format!("pilaster verify {name} --json"), 0);
        assert_eq!((&found["rows"], &found["index_entries"], &found["faults"]), (&json!(3000), &json!(6), &json!([])));
        assert!(found["bloom_filters"].as_u64() > Some(0) && found["statistics"].as_u64() > Some(1));
    }
    assert!(shell.ok("pilaster verify 'a.*' logs.orc words.csv").contains("39,000 rows in 4 files"));
    assert!(shell.ok("cat a.orc | pilaster verify -").contains("3,000 rows in 1 file"));
}

#[test]
fn verify_names_each_level_of_statistics_that_lies() {
    let shell = words();
    let levels = [
        ("a.orc", 0, "a.orc, footer, statistics, column `word`"),
        ("a.orc", 1, "a.orc, stripe 0, statistics, column `word`"),
        ("a.orc", 3, "a.orc, stripe 0, index entry 2 (rows 2049 to 3000), column `word`"),
        ("a.parquet", 0, "a.parquet, row group 0, statistics, column `word`"),
        ("a.parquet", 1, "a.parquet, row group 0, index entry 2 (rows 2049 to 3000), column `word`"),
    ];
    for (name, nth, place) in levels {
        shell.ok(&format!("pilaster convert words.csv {name} --codec none --stride 1024 --overwrite"));
        shell.patch(name, nth, b"w02999", b"w02998");
        assert_eq!(shell.faults(name), [format!("{place}: the maximum is given as 'w02998', but is 'w02999'")]);
    }
}

#[test]
fn verify_finds_a_bloom_filter_that_lacks_a_value_and_an_index_that_misleads() {
    let shell = words();
    let change = |name: &str, column, kind, change: &dyn Fn(&mut [u8])| {
        shell.ok(&format!("pilaster convert words.csv {name} --codec none --bloom word --stride 1024 --overwrite"));
        let (path, range) = (shell.0.path().join(name), shell.piece(name, column, kind));
        let mut bytes = std::fs::read(&path).unwrap();
        change(&mut bytes[range]);
        std::fs::write(path, bytes).unwrap();
        shell.faults(name).join("\n")
    };
    for (name, kind) in [("a.orc", "BLOOM_FILTER_UTF8"), ("a.parquet", "BLOOM_FILTER")] {
        let fault = change(name, 1, kind, &|filter| filter[100..200].fill(0));
        assert!(fault.contains(" 0, column `word`: the Bloom filter lacks 'w0"), "{fault}");
    }
    // The second entry puts its strings at byte 6,144.
    let fault = change("a.orc", 1, "ROW_INDEX", &|index| {
        let at = index.windows(2).position(|pair| pair == [0x80, 0x30]).unwrap();
        index[at] = 0x86;
    });
    assert_eq!(fault, "a.orc, stripe 0, column `word`: the index's position for row 1025 is wrong");
    let fault = change("a.parquet", 1, "OFFSET_INDEX", &|index| {
        let at = index.windows(3).position(|row| row == [0x16, 0x80, 0x10]).unwrap();
        index[at + 1] = 0x82;
    });
    assert_eq!(fault, "a.parquet, row group 0, column `word`: the offset index is wrong about page 1");
}

#[test]
fn verify_goes_on_after_a_broken_file_and_checks_buckets_and_order() {
    let shell = Shell::new();
    shell.ok("pilaster convert logs.orc t --to orc --bucket-by phone --buckets 4 --sort-by tm");
    let found = shell.json("pilaster verify t --json", 0);
    assert_eq!((&found["bucket_files"], &found["sorted_files"]), (&json!(4), &json!(4)));
    shell.ok("head -c 500 t/000000_0 > cut; mv cut t/000000_0; cp t/000002_0 t/000001_0");
    shell.ok("pilaster convert t/000003_0 late.orc --sort-by 'tm desc'; mv late.orc t/000003_0");
    let faults = shell.faults("t");
    assert!(
        faults.len() == 3 && faults[0].starts_with("t/000000_0: ") && faults[0].contains("truncated"),
        "{faults:?}"
    );
    assert!(faults[1].starts_with("t/000001_0, row 1: the row belongs in bucket 2, but is in bucket 1"), "{faults:?}");
    assert_eq!(faults[2], "t/000003_0, row 2: the row is out of the table's order");

    shell.put("bad.csv", "a,b\n1,2\n3,x\n");
    assert!(shell.faults("bad.csv --schema 'a int, b int'")[0].starts_with("bad.csv, line 3, column `b`"));
    shell.fails("pilaster verify t --schema nonsense", 2, "needs a type");
}

#[test]
fn diff_sees_through_formats_types_and_the_order_of_columns() {
    let shell = Shell::new();
    shell.put(
        "a.csv",
        "id,price,ratio,seen,code,name,tags\n1,1.50,NaN,9999-12-31 23:59:59.123456789,007,\"\",\"[1,null]\"\n\
         2,,-0.0,0001-01-01 00:00:00,ab,,\n",
    );
    let schema = "id int, price decimal(9,2), ratio float, seen timestamp, code char(5), name string, tags array<int>";
    shell.ok(&format!("pilaster convert a.csv a.orc --schema '{schema}'"));
    shell.ok(
        "pilaster convert a.orc a.parquet --columns tags,name,code,seen,ratio,price,id; pilaster convert a.orc a.jsonl",
    );
    for order in ["", "--unordered"] {
        for pair in ["a.csv a.orc", "a.orc a.parquet", "a.parquet a.jsonl", "logs.orc logs.txt --delimiter ,"] {
            assert!(shell.ok(&format!("pilaster diff {pair} {order}")).contains("same: "), "{pair}");
        }
        shell.ok(&format!("cat logs.txt | pilaster diff - logs.orc {LOGS} {order}"));
    }
    assert_eq!(shell.json("pilaster diff a.orc a.parquet --strict --json", 1)["reordered"], true);

    shell.ok("pilaster convert logs.orc wide.orc --schema 'p_id bigint, tm bigint, extra int'");
    let expected = json!([
        {"column": "p_id", "types": ["int", "bigint"], "compared": true},
        {"column": "phone", "types": ["bigint", null], "compared": false},
        {"column": "extra", "types": [null, "int"], "compared": false},
    ]);
    assert_eq!(shell.json("pilaster diff logs.orc wide.orc --json", 1)["schema"], expected);
    shell.ok("pilaster diff logs.orc wide.orc --columns p_id,tm");
    shell.json("pilaster diff logs.orc wide.orc --columns p_id,tm --strict --json", 1);
    // A schema for the text must not hide a column that only the other side has.
    shell.json("pilaster diff logs.txt wide.orc --delimiter , --schema 'p_id int, tm bigint' --json", 1);
}

#[test]
fn diff_counts_and_shows_rows_in_order() {
    let shell = Shell::new();
    shell.ok(&format!(
        "sed '20001s/^[0-9]*,/\\\\N,/; 30000d' logs.txt | pilaster convert - b.parquet {LOGS} --row-group-rows 777"
    ));
    let found = shell.json("pilaster diff logs.orc b.parquet --json", 1);
    assert_eq!(
        [&found["rows"], &found["changed_by_column"], &found["extra_rows"]],
        [&json!([30_000, 29_999]), &json!([1, 0, 0]), &json!([1, 0])]
    );
    let [changed, extra] = [0, 1].map(|at| &found["examples"][at]);
    assert_eq!(
        [&changed["row"], &changed["values"][0][0], &changed["values"][1][0]],
        [&json!(20_001), &json!("1"), &Value::Null]
    );
    assert_eq!([&extra["row"], &extra["values"][1]], [&json!(30_000), &Value::Null]);
    assert!(
        shell.run("pilaster diff logs.orc b.parquet").1.contains("different: 1 row changed (p_id: 1); 1 row only in A")
    );
}

#[test]
fn unordered_diff_counts_repeats() {
    let shell = Shell::new();
    shell.ok("pilaster convert logs.orc t --to parquet --partition-by p_id && pilaster diff logs.orc t --unordered");
    assert_eq!(shell.run("pilaster diff logs.orc t").0, Some(1));
    shell.put("a.csv", "x,y\nab,c\nk,k\nk,k\nk,k\nm,\n");
    shell.put("b.csv", "x,y\nm,\nm,\nk,k\na,bc\nm,\n");
    let found = shell.json("pilaster diff a.csv b.csv --header --unordered --json", 1);
    let expected = json!([
        {"row": 1, "values": [["ab", "c"], null]},
        {"row": 4, "values": [["k", "k"], null]},
        {"row": 4, "values": [null, ["a", "bc"]]},
        {"row": 5, "values": [null, ["m", null]]},
    ]);
    assert_eq!((&found["extra_rows"], &found["examples"]), (&json!([3, 3]), &expected));
    let piped = shell.json("cat a.csv | pilaster diff - b.csv --from csv --header --unordered --json", 1);
    assert_eq!(piped["extra_rows"], json!([3, 3]));
}

#[test]
fn diff_reads_the_names_of_folders_as_the_other_sides_type() {
    let shell = Shell::new();
    shell.put("a.csv", "n,day,month\n1,2024-01-31,1\n");
    shell.ok(
        "pilaster convert a.csv a.orc --schema 'n int, day string, month int' && mkdir -p t/day=2024-01-31/month=01",
    );
    shell.ok("pilaster convert a.orc t/day=2024-01-31/month=01/a.orc --columns n");
    shell.ok("pilaster diff a.orc t && pilaster diff t a.orc --unordered");
}

#[test]
#[cfg(feature = "sql")]
fn verify_takes_buckets_from_the_catalog() {
    let shell = Shell::new();
    shell.ok("pilaster sql -e \"create database d; create table d.t (tm bigint, phone bigint) clustered by (phone) \
              sorted by (tm desc) into 2 buckets stored as orc; insert into d.t select tm, phone from 'logs.orc'\"");
    assert_eq!(shell.json("pilaster verify warehouse/d.db/t --json", 0)["sorted_files"], 2);
    shell.ok("cd warehouse/d.db/t && cp 000000_0 000001_0");
    assert!(shell.faults("warehouse/d.db/t")[0].contains("000001_0, row 1: the row belongs in bucket 0"));
}

#[test]
fn diff_starts_again_when_a_late_value_widens_a_type() {
    let shell = Shell::new();
    shell.ok("(echo n; seq 400000; echo x) > a.csv; cp a.csv b.tsv; pilaster convert a.csv a.orc");
    shell.ok("pilaster diff a.csv b.tsv && pilaster diff a.orc a.csv --unordered");
    shell.ok("sed '$s/x/0/' a.csv | pilaster convert - numbers.orc --from csv");
    shell.fails("pilaster diff a.csv numbers.orc", 1, "a.csv, line 400002, column `n`");
}

#[test]
fn the_command_that_advise_prints_gives_its_size_and_the_same_rows() {
    let shell = Shell::new();
    // Rows with the same phone are the same, so sorting by it pays.
    shell.put(
        "it's.txt",
        &(0..4000_u64).map(|n| n * n % 1009 * 7919).map(|n| format!("{},{},{n}\n", n % 7, n * n)).collect::<String>(),
    );
    shell.ok("pilaster convert logs.orc t --to orc --partition-by p_id --limit 900");
    let advice = shell.json(&format!("pilaster advise \"it's.txt\" {LOGS} --compat legacy --goal size --json"), 0);
    let (trials, command) = (advice["trials"].as_array().unwrap(), advice["command"].as_str().unwrap());
    assert!(trials.iter().all(|trial| trial["codec"] != "zstd") && trials[0]["sort_by"] != json!([]));
    shell.ok(command);
    let output = format!("\"it's.{}\"", trials[0]["format"].as_str().unwrap());
    assert_eq!(shell.json(&format!("pilaster inspect {output} --json"), 0)["bytes"], trials[0]["bytes"]);
    shell.ok(&format!("pilaster diff \"it's.txt\" {output} {LOGS} --unordered"));

    shell.ok(shell.ok("pilaster advise t --to parquet").lines().last().unwrap());
    shell.ok("test -d t-2/p_id=3 && pilaster diff t t-2 --unordered");
    shell.fails("echo a,b | pilaster advise - --from csv --header", 1, "no rows");
}

#[test]
fn inspect_says_why_a_file_or_table_is_slow() {
    let shell = Shell::new();
    let codes =
        |found: &Value| found["findings"].as_array().unwrap().iter().map(|own| own["code"].clone()).collect::<Value>();
    shell.ok("pilaster convert logs.orc logs.orc tiny.orc --codec none --stripe-rows 1000");
    shell.ok("pilaster convert logs.orc flat.orc --stride 0");
    let found = shell.json("pilaster inspect tiny.orc --json", 0);
    assert_eq!(codes(&found), json!(["tiny-parts", "uncompressed", "large-column"]));
    let sections = ["data", "indexes", "footer"].map(|key| found["sections"][key].as_u64().unwrap());
    assert_eq!(
        (json!(sections.iter().sum::<u64>()), &found["columns"][0]["plain_bytes"]),
        (found["bytes"].clone(), &json!(240_000))
    );
    assert_eq!(codes(&shell.json("pilaster inspect flat.orc --json", 0)), json!(["no-index"]));

    shell.ok("pilaster convert logs.orc t --to parquet --partition-by p_id --rows-per-file 2000");
    let table = shell.json("pilaster inspect t --table --json", 0);
    assert_eq!(
        [&table["files"], &table["rows"], &table["partitions"][6]["files"]],
        [&json!(21), &json!(30_000), &json!(3)]
    );
    assert_eq!(
        table["histogram"].as_array().unwrap().iter().map(|class| class["files"].as_u64().unwrap()).sum::<u64>(),
        21
    );
    assert_eq!(codes(&table), json!(["small-files"]));
    assert_eq!(shell.json("pilaster inspect t --json", 0)[20]["partition"], "p_id=6");
    assert!(shell.ok("pilaster inspect t").contains("`pilaster compact` merges them"));
}

#[test]
fn every_help_page_has_examples_that_run() {
    let shell = Shell::new();
    shell.ok("pilaster convert logs.orc logs.orc --limit 500 --overwrite; pilaster convert logs.orc logs.csv");
    shell.ok("pilaster convert logs.orc visits --to orc --partition-by p_id --rows-per-file 50");
    shell.ok("pilaster convert logs.orc buckets --to orc --bucket-by phone --buckets 4");
    shell.put("users.csv", "id,city\n1,Oslo\n");
    shell.put("nightly.hql", "select '${day}';");
    let help = shell.ok("pilaster --help");
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names = listed.filter(|line| !line.starts_with("   ")).filter_map(|line| line.split_whitespace().next());
    let names = names.filter(|name| !["help", "history"].contains(name)).chain(["history merge", "history as-of"]);
    for name in names {
        let page = shell.ok(&format!("pilaster {name} --help"));
        shell.ok(&format!("set -e\n{}", page.split_once("Examples:").unwrap().1));
    }
    shell.ok(&format!("set -e; rm logs.orc\n{}", help.split_once("Examples:").unwrap().1));
    let completes = "bash -c 'source pilaster.bash; COMP_WORDS=(pilaster convert --codec sn); COMP_CWORD=3; \
                     _pilaster pilaster sn --codec; echo $COMPREPLY'";
    assert_eq!(shell.ok(completes), "snappy\n");
}
