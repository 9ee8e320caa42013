//! Scripts with their recorded answers: real Hive's, and those of the manual's examples.

use std::fs;
use std::path::{Path, PathBuf};

use crate::Home;

/// What is wrong with the answer to the case in `folder`, if anything.
fn fault(folder: &Path) -> Option<String> {
    let home = Home::new();
    for file in
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).filter(|path| !path.ends_with("warehouse"))
    {
        assert!(std::process::Command::new("cp").arg("-R").arg(file).arg(home.path()).status().unwrap().success());
    }
    fs::create_dir(home.path().join("scratch")).unwrap();
    let scratch = format!("scratch={}/scratch", home.path().display());
    let done = home.command().args(["sql", "-S", "-f", "script.hql", "--hivevar", &scratch]).output().unwrap();
    // Where Hive 2's answer is better not relied on, ours is beside it.
    let expected = fs::read(folder.join("later.tsv")).or_else(|_| fs::read(folder.join("expected.tsv"))).unwrap();
    let is_right = done.stdout == expected && done.status.code() == Some(folder.join("expected.error").exists().into());
    let [printed, said] = [&done.stdout, &done.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    (!is_right).then(|| format!("{}:\n{printed}{said}", folder.display()))
}

fn check_all(folder: &str, least: usize) {
    let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).unwrap();
    let cases: Vec<PathBuf> = entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()).collect();
    let faults: Vec<String> = cases.iter().filter_map(|case| fault(case)).collect();
    assert!(cases.len() >= least && faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn scripts_print_what_hive_prints() {
    check_all("tests/hiveql", 120);
}

#[test]
fn the_examples_print_what_the_manual_says() {
    check_all("../examples", 4);
}
