//! Syncs files on a thread of its own, so that the disk works while the processor does.

use std::path::PathBuf;
use std::sync::mpsc::{Sender, channel};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use pilaster_scan::Result;

use super::disk;

const PAUSE: Duration = Duration::from_millis(250);

pub struct Syncer(Option<(Sender<PathBuf>, JoinHandle<Result<()>>)>);

impl Syncer {
    pub fn start() -> Result<Self> {
        let (sender, receiver) = channel();
        let thread = thread::Builder::new().spawn(move || {
            let mut is_busy = false;
            while let Ok(first) = receiver.recv() {
                let mut paths: Vec<PathBuf> = std::iter::once(first).chain(receiver.try_iter()).collect();
                // Syncing without pause would write the same folders over and over.
                let deadline = Instant::now() + if is_busy { PAUSE } else { Duration::ZERO };
                paths.extend(std::iter::from_fn(|| {
                    receiver.recv_timeout(deadline.checked_duration_since(Instant::now())?).ok()
                }));
                paths.dedup();
                is_busy = paths.len() > 2;
                disk::sync_all(&paths)?;
            }
            Ok(())
        })?;
        Ok(Self(Some((sender, thread))))
    }

    pub fn add(&self, path: PathBuf) {
        // A closed channel means that `finish` will find an error.
        self.0.iter().for_each(|(sender, _)| drop(sender.send(path.clone())));
    }

    /// Waits until all that was added is on disk.
    pub fn finish(&mut self) -> Result<()> {
        let Some((sender, thread)) = self.0.take() else { return Ok(()) };
        drop(sender);
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

impl Drop for Syncer {
    fn drop(&mut self) {
        let _ = self.finish();
    }
}
