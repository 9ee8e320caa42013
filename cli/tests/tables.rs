//! The real command on table folders: side by side with itself, killed, and short of files.

#![allow(clippy::unwrap_used)]

mod shell;

use shell::Shell;

/// Starts a writer that holds the table `t` until the pipe on descriptor 3 is closed. Its id is in `$!`.
const SLOW_WRITER: &str = "mkfifo rows; pilaster convert rows t --from csv --append 2>/dev/null & exec 3>rows; rm rows
    { echo p_id,tm,phone; yes 9,1,1 | head -n 400000; } >&3; until [ -d .t.pilaster-stage/new ]; do sleep 0.02; done";

fn with_table() -> Shell {
    let shell = Shell::new();
    shell.ok("pilaster convert logs.orc t --to parquet --partition-by p_id --rows-per-file 1000");
    shell
}

#[test]
fn a_second_writer_waits_for_the_first() {
    let second = "pilaster convert logs.orc t --append 2>said 3>&- & until grep -qs waiting said; do sleep 0.02; done";
    let counts =
        with_table().ok(&format!("{SLOW_WRITER}; {second}; pilaster count t; exec 3>&-; wait; pilaster count t"));
    assert_eq!(counts, "30000\n460000\n");
}

#[test]
fn a_killed_writer_leaves_the_old_table_and_the_next_command_clears_up() {
    for (signal, left) in [("KILL", ".t.pilaster-stage\n"), ("TERM", "")] {
        let line = format!("{SLOW_WRITER}; kill -{signal} $!; wait; ls -A | grep stage; pilaster count t; ls -A");
        assert_eq!(with_table().ok(&line), format!("{left}30000\nlogs.orc\nlogs.txt\nt\n"));
    }
}

#[test]
fn a_thousand_partitions_need_few_open_files() {
    let write = "pilaster convert logs.orc t --to orc --partition-by tm --where 'tm < 2000' --memory-limit 128M";
    assert_eq!(
        Shell::new().ok(&format!("ulimit -n 48; {write}; ls t | grep -c tm=; pilaster cat t | grep -c ,")),
        "1000\n1001\n"
    );
}

#[test]
fn a_full_disk_leaves_the_old_table() {
    let shell = with_table();
    let (status, _, said) =
        shell.run("ulimit -f 8; pilaster convert logs.orc t --partition-by p_id --overwrite --codec none");
    assert!(status == Some(1) && said.contains("free some space"), "{said}");
    assert_eq!(shell.ok("ls -A; ls t/p_id=0 | grep -c part"), "logs.orc\nlogs.txt\nt\n5\n");
}

#[test]
fn compaction_says_what_it_does() {
    let shell = with_table();
    assert!(shell.ok("pilaster compact t --dry-run").starts_with("t/p_id=0: 5 files (4,286 rows, "));
    assert!(shell.run("pilaster compact t/p_id=1").2.starts_with("merged 5 files"));
    assert!(shell.run("pilaster compact t").2.contains("into 6 files"));
    assert_eq!(shell.run("pilaster compact t").2, "nothing to merge; 7 files left alone\n");
    assert!(shell.run("pilaster count t --where 'p_id = 3' --stats").2.contains("skipped by partition: folders: 6"));
}

#[test]
fn history_is_merged_and_queried() {
    let shell = Shell::new();
    let names = "--start-column valid_from --end-column valid_to";
    shell.ok(&format!(
        r"printf 'id,s\n1,a\n2,b\n' | pilaster history merge h - --from csv --key id --date 2024-01-01 {names}"
    ));
    shell.ok(&format!(
        r"printf 'id,s\n2,7\n' >d.csv; pilaster history merge h d.csv --key id --date 2024-01-05 --snapshot {names}"
    ));
    assert_eq!(shell.ok(&format!("pilaster history as-of h 2024-01-04 {names}")), "id,s\n1,a\n2,b\n");
    let written = shell.ok(&format!("pilaster history as-of h 2024-01-05 now.csv --with-dates {names}; cat now.csv"));
    assert_eq!(written, "id,s,valid_from,valid_to\n2,7,2024-01-05,9999-12-31\n");
    shell.fails("pilaster history as-of h 2024-01-04", 2, "--start-column");
    shell.fails(&format!("pilaster history as-of h 2024-01-04 --to orc {names}"), 2, "OUTPUT");
    shell.fails(&format!("pilaster history merge h d.csv --key id --date 2024-01-03 {names}"), 1, "id=2");
}
