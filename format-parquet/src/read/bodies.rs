//! Hands each page's uncompressed body to the splits that need it, so that no page is decompressed twice.

use std::sync::atomic::{AtomicUsize, Ordering};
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
    loaded: AtomicUsize,
    first_loaded: AtomicUsize,
}

impl Bodies {
    /// Takes the number of splits that each page lies in.
    pub fn new(askers: impl Iterator<Item = u64>) -> Self {
        let slots = askers.map(|askers| Mutex::new(Slot { askers, body: None })).collect();
        Self { slots, loaded: AtomicUsize::new(0), first_loaded: AtomicUsize::new(usize::MAX) }
    }

    /// The body of page `number`. If nobody has it, `load` gets it; when passed true, perhaps with that of the next.
    pub fn take(&self, number: usize, load: impl FnOnce(bool) -> Result<(Buffer, Option<Buffer>)>) -> Result<Buffer> {
        let mut slot = self.slots[number].lock().unwrap_or_else(PoisonError::into_inner);
        let body = match slot.body.take() {
            Some(body) => body,
            None => {
                let mut next = self.next_if_likely(number);
                let (body, ahead) = load(next.is_some())?;
                self.loaded.fetch_add(1 + usize::from(ahead.is_some()), Ordering::Relaxed);
                next.iter_mut().for_each(|next| next.body.clone_from(&ahead));
                body
            }
        };
        slot.askers = slot.askers.saturating_sub(1);
        slot.body = (slot.askers > 0).then(|| body.clone());
        Ok(body)
    }

    /// The slot after `number`, if it is empty and most pages so far have been wanted.
    fn next_if_likely(&self, number: usize) -> Option<MutexGuard<'_, Slot>> {
        let passed = number.saturating_sub(self.first_loaded.fetch_min(number, Ordering::Relaxed));
        let loaded = self.loaded.load(Ordering::Relaxed);
        let next = self.slots.get(number + 1).filter(|_| loaded >= 2 && 3 * loaded >= 2 * passed)?.try_lock().ok()?;
        (next.askers > 0 && next.body.is_none()).then_some(next)
    }
}
