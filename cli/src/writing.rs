//! What every command that writes does first.

use std::path::Path;

use pilaster::{MemoryLimit, Result};
use signal_hook::consts::{SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;

use crate::{allocator, note};

pub fn prepare(output: Option<&Path>, limit: Option<MemoryLimit>) -> Result<()> {
    limit.map_or(Ok(()), allocator::keep_within)?;
    if let Some(table) = output.filter(|path| pilaster::is_being_written(path)) {
        note(&format!("waiting for another writer of {}", table.display()));
    }
    on_signals(|_| true)
}

/// Has Ctrl-C call `cancel`. In a shell that is all. A script gets a moment to clear up, and then dies of the signal.
#[cfg(feature = "sql")]
pub fn cancel_on_signals(cancel: impl Fn() + Send + 'static, is_shell: bool) -> Result<()> {
    on_signals(move |signal| {
        cancel();
        let is_fatal = !is_shell || signal != SIGINT;
        if is_fatal {
            std::thread::sleep(std::time::Duration::from_secs(1));
        }
        is_fatal
    })
}

/// If `is_fatal` says so, clears unfinished files away and dies of the signal.
fn on_signals(is_fatal: impl Fn(i32) -> bool + Send + 'static) -> Result<()> {
    // A caught SIGXFSZ turns a file size limit into an ordinary write error.
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGXFSZ])?;
    std::thread::Builder::new().spawn(move || {
        for signal in signals.forever().filter(|signal| *signal != SIGXFSZ && is_fatal(*signal)) {
            pilaster::discard_staged_files();
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    })?;
    Ok(())
}
