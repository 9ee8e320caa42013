//! The real command on the main job, and on what can go wrong with it.

#![allow(clippy::unwrap_used)]

mod shell;

use std::fs;
use std::os::unix::fs::PermissionsExt;

use shell::{LOGS, Shell};

#[test]
fn the_main_job() {
    let shell = Shell::new();
    assert_eq!(shell.ok("pilaster count logs.orc logs.orc"), "60000\n");
    assert_eq!(shell.ok("pilaster schema logs.orc"), "p_id   int\ntm     bigint\nphone  bigint\n");
    assert_eq!(
        shell.ok("pilaster cat logs.orc --columns phone,tm --offset 1 --limit 2"),
        "phone,tm\n7919,1001\n31676,1002\n"
    );
    assert!(shell.ok("pilaster cat logs.orc -n 2 --format table").contains("│    1 ┆ 1001 ┆  7919 │"));
    assert!(shell.ok("pilaster inspect logs.orc --indexes").contains("ROW_INDEX"));
    let found: serde_json::Value = serde_json::from_str(&shell.ok("pilaster inspect logs.orc --json")).unwrap();
    assert_eq!((&found["codec"], &found["columns"][1]["statistics"]["max"]), (&"zstd".into(), &"30999".into()));
    shell.ok("pilaster convert logs.orc back.txt --delimiter , && cmp logs.txt back.txt");
}

#[test]
fn bytes_do_not_depend_on_threads_and_streams_work() {
    let shell = Shell::new();
    for format in ["orc", "parquet"] {
        let convert = format!("pilaster convert {LOGS} --to {format} --stripe-size 64K --bloom phone");
        shell.ok(&format!(
            "{convert} --threads 1 --overwrite logs.txt one && {convert} --threads 5 logs.txt - | cmp one -"
        ));
        assert_eq!(shell.ok(&format!("cat logs.txt | {convert} - - | pilaster count -")), "30000\n");
    }
}

#[test]
fn sorting_may_overwrite_its_own_input_and_keeps_it_private() {
    let shell = Shell::new();
    shell.ok("chmod 600 logs.orc && pilaster convert logs.orc logs.orc --overwrite --sort-by 'p_id desc,tm'");
    assert_eq!(shell.ok("pilaster cat logs.orc --columns p_id,tm -n 2 --format hive"), "6\t1006\n6\t1013\n");
    assert_eq!(fs::metadata(shell.0.path().join("logs.orc")).unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn bad_input_gives_one_error_and_changes_nothing() {
    let shell = Shell::new();
    shell.ok("head -c 5000 logs.orc > cut.orc; cp logs.txt wrong.orc; (cat logs.txt; echo 1,x,3) > bad.txt");
    shell.fails(
        "pilaster convert cut.orc logs.orc --overwrite",
        1,
        "cut.orc: the file starts as ORC but has no postscript",
    );
    shell.fails("pilaster cat wrong.orc", 1, "wrong.orc: this is not an ORC file");
    shell.fails(
        &format!("pilaster convert bad.txt logs.orc --overwrite {LOGS}"),
        1,
        "bad.txt, line 30001, column `tm`",
    );
    shell.fails("pilaster convert logs.orc logs.txt", 1, "logs.txt: the file exists; pass --overwrite");
    shell.fails("pilaster convert missing.orc out.orc", 1, "missing.orc: No such file");
    shell.fails("pilaster convert logs.orc out.xlsx", 1, "`xlsx` is not supported");
    shell.fails("pilaster convert logs.orc out.csv --bloom tm", 2, "--bloom does not apply to CSV");
    shell.fails("pilaster cat logs.txt --schema 'a itn'", 2, "a type at character 3");
}

#[test]
fn a_disk_that_fills_leaves_the_target_as_it_was() {
    Shell::new().fails("ulimit -f 8; pilaster convert logs.orc logs.orc --overwrite", 1, "free some space");
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let outcome = Shell::new().run("(pilaster cat logs.orc; echo $? >&2) | head -n 1");
    assert_eq!(outcome, (Some(0), "p_id,tm,phone\n".into(), "0\n".into()));
}

#[test]
fn a_table_spells_out_control_characters() {
    let shown = Shell::new().ok(r"printf 'a\n\033[2J\n' | pilaster cat - --from csv --header --format table");
    assert!(shown.contains(r"\u{1b}[2J") && !shown.contains('\x1b'));
}

#[test]
fn text_that_would_read_back_differently_is_quoted_or_refused() {
    let shell = Shell::new();
    shell.ok("printf '{\"a;b\":\"¥;1\"}\\n' > yen.jsonl && pilaster convert yen.jsonl yen.csv");
    assert_eq!(shell.ok("pilaster cat yen.csv --format jsonl"), "{\"a;b\":\"¥;1\"}\n");
    shell.fails("pilaster convert yen.jsonl out.csv --out-encoding shift_jis", 1, "Shift_JIS has no '¥'");
}
