//! Runs the real command in a scratch folder.

use std::fs;
use std::path::Path;
use std::process::Command;

use tempfile::{TempDir, tempdir};

pub const LOGS: &str = "--schema 'p_id int, tm bigint, phone bigint' --delimiter ','";

/// A folder with `logs.txt` and `logs.orc`, in which shell lines run with `pilaster` on the path.
pub struct Shell(pub TempDir);

impl Shell {
    pub fn new() -> Self {
        let shell = Self(tempdir().unwrap());
        let rows: String =
            (0..30_000_u64).map(|n| format!("{},{},{}\n", n % 7, 1000 + n, n * n * 7919 % 1_000_003)).collect();
        fs::write(shell.0.path().join("logs.txt"), rows).unwrap();
        shell.ok(&format!("pilaster convert logs.txt logs.orc {LOGS}"));
        shell
    }

    pub fn run(&self, line: &str) -> (Option<i32>, String, String) {
        let folder = Path::new(env!("CARGO_BIN_EXE_pilaster")).parent().unwrap();
        let path = format!("{}:{}", folder.display(), std::env::var("PATH").unwrap());
        let done = Command::new("sh").args(["-c", line]).env("PATH", path).current_dir(self.0.path()).output().unwrap();
        (done.status.code(), String::from_utf8(done.stdout).unwrap(), String::from_utf8(done.stderr).unwrap())
    }

    pub fn ok(&self, line: &str) -> String {
        let (status, out, said) = self.run(line);
        assert_eq!(status, Some(0), "{line}: {said}");
        out
    }

    /// Checks for one line of error, and that no file came, went or changed.
    pub fn fails(&self, line: &str, status: i32, cause: &str) {
        let snapshot = || self.ok("ls -AR; find . -type f | sort | xargs cat | cksum");
        let before = snapshot();
        let (found, _, said) = self.run(line);
        assert!(found == Some(status) && said.contains(cause) && said.lines().count() == 1, "{line}: {found:?} {said}");
        assert_eq!(snapshot(), before, "{line}");
    }
}
