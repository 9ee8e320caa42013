//! Makes a chosen step of a commit fail, below one folder, so that tests can run side by side.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

#[derive(Debug, Clone, Copy)]
pub struct Fault {
    /// The number of steps that succeed first.
    pub after: usize,
    /// Every later step fails too, so nothing is cleaned up, as when the process is killed.
    pub is_fatal: bool,
    pub can_exchange: bool,
}

static PLANNED: Mutex<Vec<(PathBuf, Fault, usize)>> = Mutex::new(Vec::new());

/// Runs `work` with `fault` planned, and also says whether it came to that.
pub fn with_fault<T>(folder: &Path, fault: Fault, work: impl FnOnce() -> T) -> (T, bool) {
    PLANNED.lock().unwrap().push((folder.to_owned(), fault, 0));
    let outcome = work();
    let (_, _, steps) = PLANNED.lock().unwrap().extract_if(.., |plan| plan.0 == folder).next().unwrap();
    (outcome, steps > fault.after)
}

pub fn before_step(path: &Path) -> io::Result<()> {
    let mut planned = PLANNED.lock().unwrap();
    let Some((_, fault, steps)) = planned.iter_mut().find(|plan| path.starts_with(&plan.0)) else { return Ok(()) };
    *steps += 1;
    let fails = *steps == fault.after + 1 || fault.is_fatal && *steps > fault.after;
    if fails { Err(io::Error::other("injected")) } else { Ok(()) }
}

pub fn before_exchange(path: &Path) -> io::Result<()> {
    let is_refused = PLANNED.lock().unwrap().iter().any(|plan| path.starts_with(&plan.0) && !plan.1.can_exchange);
    if is_refused { Err(io::ErrorKind::Unsupported.into()) } else { Ok(()) }
}
