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
    clean_up_on_signals()
}

fn clean_up_on_signals() -> Result<()> {
    // A caught SIGXFSZ turns a file size limit into an ordinary write error.
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGXFSZ])?;
    std::thread::Builder::new().spawn(move || {
        for signal in signals.forever().filter(|signal| *signal != SIGXFSZ) {
            pilaster::discard_staged_files();
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    })?;
    Ok(())
}
