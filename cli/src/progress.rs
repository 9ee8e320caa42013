//! The progress bar. It appears on a terminal, and only once the work has lasted a while.

use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use pilaster::Progress;

use crate::units;

const DELAY: Duration = Duration::from_millis(400);
const STEPS: u64 = 1000;

/// A callback that draws the bar. Dropping it clears the bar.
pub fn bar(wanted: bool) -> impl FnMut(Progress) {
    let (started, visible) = (Instant::now(), wanted && io::stderr().is_terminal());
    let mut shown: Option<ProgressBar> = None;
    move |progress| {
        if !visible || started.elapsed() < DELAY {
            return;
        }
        let bar = shown.get_or_insert_with(|| {
            let template = match progress.fraction {
                Some(_) => "{wide_bar} {percent:>3}%  {msg}  {eta} left",
                None => "{spinner} {msg}  {elapsed}",
            };
            let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
            ProgressBar::new(STEPS)
                .with_style(style)
                .with_elapsed(started.elapsed())
                .with_finish(ProgressFinish::AndClear)
        });
        bar.set_position((progress.fraction.unwrap_or(0.0) * STEPS as f64) as u64);
        let speed = (progress.rows as f64 / started.elapsed().as_secs_f64()) as u64;
        bar.set_message(format!("{} rows, {}/s", units::count(progress.rows), units::count(speed)));
    }
}
