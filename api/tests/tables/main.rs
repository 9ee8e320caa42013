//! Table folders, as the library's users write, read, compact and merge them.

#![allow(clippy::unwrap_used)]

mod acid;
mod compacting;
mod history;
mod reading;
mod writing;

use std::fs;
use std::path::{Path, PathBuf};

use pilaster::*;

/// A scratch folder, and short ways to put rows into it and get them back.
struct Home(tempfile::TempDir);

fn options(format: &str, change: impl FnOnce(&mut OutputOptions)) -> OutputOptions {
    let mut options = OutputOptions { format: format.parse().ok(), ..OutputOptions::default() };
    change(&mut options);
    options
}

fn names(list: &str) -> Vec<String> {
    list.split(',').map(String::from).collect()
}

fn bucketing(columns: &str, count: u32, version: Option<u8>) -> Option<Bucketing> {
    Some(Bucketing { columns: names(columns), count, version })
}

fn rows_per_file(rows: u64) -> Option<FileSize> {
    Some(FileSize::Rows(rows.try_into().unwrap()))
}

fn bytes_per_file(bytes: u64) -> Option<FileSize> {
    Some(FileSize::Bytes(bytes.try_into().unwrap()))
}

/// The rows as lines of CSV.
fn lines(scan: &Scan) -> Vec<String> {
    let home = Home::new();
    scan.write(Destination::file(home.path("out.csv")), &OutputOptions::default(), |_| {}).unwrap();
    fs::read_to_string(home.path("out.csv")).unwrap().lines().skip(1).map(String::from).collect()
}

fn sorted(mut lines: Vec<String>) -> Vec<String> {
    lines.sort();
    lines
}

#[track_caller]
fn assert_refused<T>(outcome: Result<T>, cause: &str) {
    let message = outcome.err().map(|error| error.to_string()).unwrap_or_default();
    assert!(message.contains(cause), "`{message}` lacks `{cause}`");
}

impl Home {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn save(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
        self.path(name)
    }

    /// Rows of CSV, or of JSON if they start with a brace.
    fn rows(&self, columns: &str, rows: impl IntoIterator<Item = impl AsRef<str>>) -> Scan {
        let text: String = rows.into_iter().map(|row| format!("{}\n", row.as_ref())).collect();
        let is_json = text.starts_with('{');
        let file = tempfile::Builder::new().suffix(if is_json { ".jsonl" } else { ".csv" }).tempfile().unwrap();
        fs::write(&file, text).unwrap();
        let mut read = ReadOptions { schema: Some(parse_schema(columns).unwrap().into()), ..ReadOptions::default() };
        read.text.header = (!is_json).then_some(false);
        Dataset::open(Inputs::find(&[&file], None).unwrap(), &read).unwrap().scan()
    }

    fn write(&self, name: &str, rows: &Scan, options: &OutputOptions) -> Result<Summary> {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        rows.write(Destination::file(self.path(name)), options, |_| {})
    }

    fn open(&self, name: &str, find: &FindOptions) -> Result<Dataset> {
        Dataset::open(Inputs::find_with(&[self.path(name)], find)?, &ReadOptions::default())
    }

    fn read(&self, name: &str) -> Vec<String> {
        lines(&open(self.path(name)).unwrap().scan())
    }

    /// All files below a folder, hidden ones too.
    fn files(&self, name: &str) -> Vec<String> {
        fn below(folder: &Path) -> Vec<PathBuf> {
            let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
            paths.flat_map(|path| if path.is_dir() { below(&path) } else { vec![path] }).collect()
        }
        let folder = self.path(name);
        sorted(below(&folder).iter().map(|path| path.strip_prefix(&folder).unwrap().display().to_string()).collect())
    }

    fn data_files(&self, name: &str) -> Vec<String> {
        self.files(name).iter().filter(|file| !file.starts_with('_')).map(|file| format!("{name}/{file}")).collect()
    }

    fn row_counts(&self, name: &str) -> Vec<u64> {
        self.data_files(name).iter().map(|file| open(self.path(file)).unwrap().scan().count().unwrap()).collect()
    }
}
