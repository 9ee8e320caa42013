//! Every kind of write, with a failure at each of its steps in turn.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use pilaster_scan::Result;

use super::faults::{Fault, with_fault};
use super::*;
use crate::*;

/// Each file's bytes by its name, as any program would find them.
fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut found = BTreeMap::new();
    for path in fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path()) {
        let name = PathBuf::from(path.file_name().unwrap());
        match path.is_dir() {
            true => found.extend(contents(&path).into_iter().map(|(inner, bytes)| (name.join(inner), bytes))),
            false => found.extend([(name, fs::read(&path).unwrap())]),
        }
    }
    found
}

fn rows(csv: &str) -> Scan {
    let file = tempfile::Builder::new().suffix(".csv").tempfile().unwrap();
    fs::write(&file, format!("id,day\n{}\n", csv.replace(' ', "\n"))).unwrap();
    Dataset::open(Inputs::find(&[&file], None).unwrap(), &ReadOptions::default()).unwrap().scan()
}

fn write(table: &Path, csv: &str, change: impl Fn(&mut OutputOptions)) -> Result<()> {
    let mut options =
        OutputOptions { format: Some(Format::Orc), partition_by: vec!["day".into()], ..OutputOptions::default() };
    change(&mut options);
    rows(csv).write(Destination::file(table), &options, |_| {}).map(drop)
}

fn two_small_files_a_day(table: &Path) {
    write(table, "1,1 2,1 3,2 4,2 5,3", |options| options.file_size = Some(FileSize::Rows(1.try_into().unwrap())))
        .unwrap();
    fs::write(table.join("_SUCCESS"), "").unwrap();
}

fn merge_day(table: &Path, csv: &str, date: &str) -> Result<()> {
    merge_history(table, &rows(csv), &MergeOptions::new(&["id"], date.parse()?)).map(drop)
}

fn survives_every_failure(prepare: fn(&Path), change: fn(&Path) -> Result<()>) {
    let fresh = || {
        let home = tempfile::tempdir().unwrap();
        let real = fs::canonicalize(home.path()).unwrap();
        prepare(&real.join("t"));
        (home, real.join("t"), real)
    };
    let (_home, table, _) = fresh();
    let old = contents(&table);
    change(&table).unwrap();
    let new = contents(&table);
    assert_ne!(old, new);
    for (is_fatal, can_exchange) in [(false, true), (true, true), (false, false), (true, false)] {
        let mut outcomes = Vec::new();
        for after in 0.. {
            let ((_home, table, home), fault) = (fresh(), Fault { after, is_fatal, can_exchange });
            let (outcome, has_failed) = with_fault(&home, fault, || change(&table));
            let expected = if outcome.is_ok() { &new } else { &old };
            let is_set_aside = is_fatal && !can_exchange && !table.exists();
            assert!(contents(&table) == *expected || is_set_aside, "{fault:?}: {outcome:?}");

            drop(Inputs::find(&[&table], None));
            assert!(contents(&table) == *expected, "{fault:?}: {outcome:?}");
            assert_eq!(fs::read_dir(&home).unwrap().count(), usize::from(table.exists()), "{fault:?}");
            outcomes.push(outcome.is_ok());
            if !has_failed {
                break;
            }
        }
        assert!(outcomes.iter().filter(|is_done| !**is_done).count() > 8 && outcomes.ends_with(&[true, true]));
    }
}

#[test]
fn a_new_table() {
    survives_every_failure(|_| {}, |table| write(table, "1,1 2,2", |_| {}));
}

#[test]
fn an_overwrite() {
    survives_every_failure(two_small_files_a_day, |table| write(table, "6,1 7,4", |options| options.overwrite = true));
}

#[test]
fn an_overwrite_of_partitions() {
    survives_every_failure(two_small_files_a_day, |table| write(table, "6,1 7,4", |o| o.overwrite_partitions = true));
    survives_every_failure(two_small_files_a_day, |table| write(table, "6,1", |o| o.overwrite_partitions = true));
}

#[test]
fn an_append() {
    survives_every_failure(two_small_files_a_day, |table| write(table, "6,1 7,4", |options| options.append = true));
    survives_every_failure(two_small_files_a_day, |table| write(table, "7,4", |options| options.append = true));
}

#[test]
fn a_compaction() {
    survives_every_failure(two_small_files_a_day, |table| compact(table, &CompactOptions::default()).map(drop));
}

#[test]
fn a_history_merge() {
    survives_every_failure(
        |table| merge_day(table, "1,1 2,1", "2024-01-01").unwrap(),
        |table| merge_day(table, "2,2 3,2", "2024-01-02"),
    );
}

#[test]
fn a_file_that_another_program_adds_during_a_commit_is_kept() {
    let home = tempfile::tempdir().unwrap();
    let (table, old) = (home.path().join("t"), home.path().join("old"));
    two_small_files_a_day(&table);
    fs::create_dir_all(old.join("day=1")).unwrap();
    fs::write(old.join("day=1/late"), "rows").unwrap();
    let transaction = Transaction::begin(&table).unwrap();
    transaction.rescue(&old, Path::new(""), &Changes::default(), &["day=1".into()].into()).unwrap();
    assert_eq!(fs::read(table.join("day=1/late")).unwrap(), b"rows");
}

#[test]
fn the_stage_of_a_newer_version_is_left_alone() {
    let home = tempfile::tempdir().unwrap();
    let stage = home.path().join(".t.pilaster-stage");
    fs::create_dir_all(stage.join("new")).unwrap();
    fs::write(stage.join("lock"), "pilaster stage 2\n").unwrap();
    assert!(write(&home.path().join("t"), "1,1", |_| {}).unwrap_err().to_string().contains("newer Pilaster"));
    assert!(stage.join("new").exists());
}
