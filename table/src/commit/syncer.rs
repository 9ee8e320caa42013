//! Syncs files on a thread of its own, so that the disk works while the processor does.

use std::path::PathBuf;
use std::sync::mpsc::{Sender, channel};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use pilaster_scan::Result;

use super::disk;

const FIRST_PAUSE: Duration = Duration::from_millis(30);
const LONGEST_PAUSE: Duration = Duration::from_millis(250);

/// The second sender is only dropped, which ends a pause.
type Running = (Sender<PathBuf>, Sender<()>, JoinHandle<Result<()>>);

pub struct Syncer(Option<Running>);

impl Syncer {
    pub fn start() -> Result<Self> {
        let ((sender, receiver), (end, ended)) = (channel(), channel());
        let thread = thread::Builder::new().spawn(move || {
            let mut pause = FIRST_PAUSE;
            while let Ok(first) = receiver.recv() {
                // Syncing without pause would write the same folders over and over. `finish` cuts it short.
                let _ = ended.recv_timeout(pause);
                let mut paths: Vec<PathBuf> = std::iter::once(first).chain(receiver.try_iter()).collect();
                paths.dedup();
                disk::sync_all(&paths)?;
                pause = (2 * pause).min(LONGEST_PAUSE);
            }
            Ok(())
        })?;
        Ok(Self(Some((sender, end, thread))))
    }

    pub fn add(&self, path: PathBuf) {
        // A closed channel means that `finish` will find an error.
        self.0.iter().for_each(|(sender, ..)| drop(sender.send(path.clone())));
    }

    /// Waits until all that was added is on disk.
    pub fn finish(&mut self) -> Result<()> {
        let Some((sender, end, thread)) = self.0.take() else { return Ok(()) };
        drop((sender, end));
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

impl Drop for Syncer {
    fn drop(&mut self) {
        let _ = self.finish();
    }
}
