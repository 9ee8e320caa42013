//! Adds up the progress of several threads.

use std::sync::{Mutex, PoisonError};

use crate::Progress;

pub(crate) type Report<'a> = &'a mut (dyn FnMut(Progress) + Send);

/// Measures by the bytes of the input, since rows may not be known.
pub(crate) struct Meter<'a> {
    total_bytes: Option<u64>,
    /// The rows and bytes so far.
    state: Mutex<(u64, f64, Report<'a>)>,
}

impl<'a> Meter<'a> {
    pub fn new(total_bytes: Option<u64>, report: Report<'a>) -> Self {
        Self { total_bytes, state: Mutex::new((0, 0.0, report)) }
    }

    pub fn add(&self, more_rows: u64, more_bytes: f64) {
        let (rows, bytes, report) = &mut *self.state.lock().unwrap_or_else(PoisonError::into_inner);
        (*rows, *bytes) = (rows.saturating_add(more_rows), *bytes + more_bytes);
        report(Progress { rows: *rows, fraction: self.total_bytes.map(|total| (*bytes / total as f64).min(1.0)) });
    }

    /// A function that takes rows of some input that has about `rows` in `bytes`.
    pub fn for_rows(&self, rows: u64, bytes: u64) -> impl Fn(u64) + Sync {
        move |more| self.add(more, more as f64 * bytes as f64 / rows.max(1) as f64)
    }
}
