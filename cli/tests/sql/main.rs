//! `pilaster sql`, as its users run it.
#![cfg(feature = "sql")]
#![allow(clippy::unwrap_used)]

mod cases;
mod hostile;
mod joins;
mod output;
mod ownership;
mod queries;
mod safety;
mod saved;

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use tempfile::{TempDir, tempdir};

/// A folder to run scripts in, with its warehouse inside.
struct Home(TempDir);

impl Home {
    fn new() -> Self {
        Self(tempdir().unwrap())
    }

    fn with(script: &str) -> Self {
        let home = Self::new();
        home.ok(script);
        home
    }

    fn path(&self) -> &Path {
        self.0.path()
    }

    fn command(&self) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_pilaster"));
        command.current_dir(self.path()).env("TZ", "UTC").env("HOME", self.path().join("home"));
        command
    }

    fn sql(&self, script: &str) -> Output {
        self.command().args(["sql", "-S", "-e", script]).output().unwrap()
    }

    /// What the script printed, with spaces for tabs and `;` for line ends.
    fn ok(&self, script: &str) -> String {
        let done = self.sql(script);
        assert!(done.status.success(), "{script}: {}", String::from_utf8_lossy(&done.stderr));
        String::from_utf8(done.stdout).unwrap().trim_end().replace('\t', " ").replace('\n', ";")
    }

    /// Checks for status 1, and that no file came, went or changed.
    fn fails(&self, script: &str, cause: &str) {
        let (before, done) = (self.contents(), self.sql(script));
        let said = String::from_utf8_lossy(&done.stderr);
        assert!(done.status.code() == Some(1) && said.contains(cause), "{script}: {said}");
        assert_eq!(self.contents(), before, "{script}");
    }

    /// The files in and below `folder`, from there.
    fn files(&self, folder: &str) -> Vec<String> {
        let mut found = Vec::new();
        for entry in fs::read_dir(self.path().join(folder)).unwrap().map(Result::unwrap) {
            let name = entry.file_name().into_string().unwrap();
            match entry.file_type().unwrap().is_dir() {
                true => {
                    found.extend(self.files(&format!("{folder}/{name}")).iter().map(|inner| format!("{name}/{inner}")))
                }
                false => found.push(name),
            }
        }
        found.sort();
        found
    }

    fn contents(&self) -> Vec<(String, Vec<u8>)> {
        let read = |path: &Path| if path.is_symlink() { Vec::new() } else { fs::read(path).unwrap() };
        self.files(".").into_iter().map(|name| (name.clone(), read(&self.path().join(name)))).collect()
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, content)).unwrap();
    }
}
