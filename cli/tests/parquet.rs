//! Parquet through the real command.

#![allow(clippy::unwrap_used)]

use std::fs;
use std::process::{Command, Output};

use tempfile::TempDir;

struct Folder(TempDir);

impl Folder {
    /// A folder whose `in.csv` has been converted to `out.parquet`.
    fn converted(csv: &str, schema: &str, options: &[&str]) -> Self {
        let folder = Self(TempDir::new().unwrap());
        fs::write(folder.0.path().join("in.csv"), csv).unwrap();
        folder.stdout(&[&["convert", "in.csv", "out.parquet", "--schema", schema], options].concat());
        folder
    }

    fn run(&self, arguments: &[&str]) -> Output {
        Command::new(env!("CARGO_BIN_EXE_pilaster")).args(arguments).current_dir(self.0.path()).output().unwrap()
    }

    fn stdout(&self, arguments: &[&str]) -> String {
        let output = self.run(arguments);
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }
}

const SCHEMA: &str = "id int, name varchar(9), price decimal(9,2), day date, at timestamp";
const ROWS: &str = "id,name,price,day,at\n\
                    1,中文,-0.50,0001-01-01,0001-01-01 00:00:00\n\
                    2,\"\",1234567.89,9999-12-31,9999-12-31 23:59:59.999999999\n\
                    3,,,,\n";

#[test]
fn rows_survive_text_parquet_orc_and_back_at_every_level() {
    for compat in ["legacy", "default", "latest"] {
        let folder = Folder::converted(ROWS, SCHEMA, &["--compat", compat]);
        folder.stdout(&["convert", "out.parquet", "out.orc"]);
        folder.stdout(&["convert", "out.orc", "again.parquet", "--compat", compat]);
        assert_eq!(folder.stdout(&["cat", "again.parquet", "--format", "csv"]), ROWS, "{compat}");
        assert!(folder.stdout(&["schema", "again.parquet"]).contains("varchar(9)"));
    }
}

#[test]
fn timestamps_are_int96_only_when_they_need_to_be() {
    let is_int96 = |value: &str, compat| {
        let folder = Folder::converted(&format!("t\n{value}\n"), "t timestamp", &["--compat", compat]);
        folder.stdout(&["inspect", "out.parquet"]).contains("INT96")
    };
    assert!(!is_int96("9999-12-31 00:00:00.000001", "default") && is_int96("2020-01-01 00:00:00.000000001", "default"));
    assert!(!is_int96("2020-01-01 00:00:00.000000001", "latest") && is_int96("2020-01-01 00:00:00", "legacy"));
}

#[test]
fn inspect_goes_down_to_pages_and_index_entries() {
    let options = ["--bloom", "name", "--sort-by", "id", "--stride", "2", "--metadata", "owner=me"];
    let shown = Folder::converted(ROWS, SCHEMA, &options).stdout(&["inspect", "out.parquet", "--indexes"]);
    for fact in ["zstd", "bloom filter", "id asc nulls first", "DATA_PAGE", "COLUMN_INDEX", "1234567.89", "owner"] {
        assert!(shown.contains(fact), "{fact} is missing from {shown}");
    }
}

#[test]
fn a_cut_off_file_gives_one_error_and_no_output() {
    let folder = Folder::converted(ROWS, SCHEMA, &[]);
    let whole = fs::read(folder.0.path().join("out.parquet")).unwrap();
    fs::write(folder.0.path().join("cut.parquet"), &whole[..whole.len() - 3]).unwrap();
    let output = folder.run(&["convert", "cut.parquet", "cut.orc"]);
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("cut.parquet"));
    assert!(!folder.0.path().join("cut.orc").exists());
}
