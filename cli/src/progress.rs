//! The progress bar. It appears on a terminal, and only once the work has lasted a while.

use std::io::{self, IsTerminal};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use pilaster::{Dataset, Progress};

use crate::units;

const DELAY: Duration = Duration::from_millis(400);
const STEPS: u64 = 1000;

/// A callback that draws the bar. Dropping it clears the bar.
pub fn bar(wanted: bool) -> impl FnMut(Progress) + Send {
    let mut draw = drawer(wanted, |rows| units::counted(rows, "row"));
    move |progress| draw(progress.rows, progress.fraction)
}

/// Runs `work` with a bar for the bytes that it reads of `dataset`.
pub fn while_reading<T>(dataset: &Dataset, work: impl FnOnce() -> T) -> T {
    if !io::stderr().is_terminal() {
        return work();
    }
    std::thread::scope(|scope| {
        let (_running, ended) = channel::<()>();
        scope.spawn(move || {
            let (mut draw, size) = (drawer(true, units::bytes), dataset.size());
            while ended.recv_timeout(DELAY / 4) == Err(RecvTimeoutError::Timeout) {
                draw(dataset.bytes_read(), size.map(|size| dataset.bytes_read() as f64 / size as f64));
            }
        });
        work()
    })
}

/// A function that takes how much is done, and what fraction of all that is.
fn drawer(wanted: bool, spell: fn(u64) -> String) -> impl FnMut(u64, Option<f64>) + Send {
    let (started, visible) = (Instant::now(), wanted && io::stderr().is_terminal());
    let mut shown: Option<ProgressBar> = None;
    move |done, fraction| {
        if !visible || started.elapsed() < DELAY {
            return;
        }
        let bar = shown.get_or_insert_with(|| {
            let template =
                if fraction.is_some() { "{wide_bar} {percent:>3}%  {msg}" } else { "{spinner} {msg}  {elapsed}" };
            let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
            ProgressBar::new(STEPS)
                .with_style(style)
                .with_elapsed(started.elapsed())
                .with_finish(ProgressFinish::AndClear)
        });
        let seconds = started.elapsed().as_secs_f64();
        let left =
            fraction.and_then(|fraction| Duration::try_from_secs_f64(seconds * (1.0 - fraction) / fraction).ok());
        let left = left.map(|left| format!(", {:#} left", indicatif::HumanDuration(left))).unwrap_or_default();
        bar.set_position((fraction.unwrap_or(0.0) * STEPS as f64) as u64);
        bar.set_message(format!("{}, {}/s{left}", spell(done), spell((done as f64 / seconds) as u64)));
    }
}
