//! Hands each page's uncompressed body to the splits that need it, so that no page is decompressed twice.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use arrow_buffer::Buffer;
use pilaster_scan::Result;

struct Slot {
    /// The splits that have yet to ask. The last takes the body away.
    askers: u64,
    body: Option<Buffer>,
}

/// The data pages of a chunk that is read in several splits.
pub struct Bodies {
    slots: Vec<Mutex<Slot>>,
    has_loaded: AtomicBool,
}

impl Bodies {
    /// Takes the number of splits that each page lies in.
    pub fn new(askers: impl Iterator<Item = u64>) -> Self {
        let slots = askers.map(|askers| Mutex::new(Slot { askers, body: None })).collect();
        Self { slots, has_loaded: AtomicBool::new(false) }
    }

    /// The body of page `number`. If nobody has it, `load` gets it; when passed true, perhaps with that of the next.
    ///
    /// The next is only worth loading in a `long_read`, and not with the first page loaded, which may be the only one.
    pub fn take(
        &self,
        number: usize,
        long_read: bool,
        load: impl FnOnce(bool) -> Result<(Buffer, Option<Buffer>)>,
    ) -> Result<Buffer> {
        let mut slot = self.slots[number].lock().unwrap_or_else(PoisonError::into_inner);
        let body = match slot.body.take() {
            Some(body) => body,
            None => {
                let is_likely = self.has_loaded.swap(true, Ordering::Relaxed) && long_read;
                let mut next = is_likely.then(|| self.unloaded(number + 1)).flatten();
                let (body, ahead) = load(next.is_some())?;
                next.iter_mut().for_each(|next| next.body.clone_from(&ahead));
                body
            }
        };
        slot.askers = slot.askers.saturating_sub(1);
        slot.body = (slot.askers > 0).then(|| body.clone());
        Ok(body)
    }

    /// The slot of a page that some split still wants, and that none has or is loading.
    fn unloaded(&self, number: usize) -> Option<MutexGuard<'_, Slot>> {
        self.slots.get(number)?.try_lock().ok().filter(|slot| slot.askers > 0 && slot.body.is_none())
    }
}
