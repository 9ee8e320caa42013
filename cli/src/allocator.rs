//! The allocator, and how it is kept within a memory limit.

use std::thread;
use std::time::Duration;

use pilaster::{MemoryLimit, Result};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The allocator keeps freed memory for a while, which is much faster. Near the limit, this makes it give that back.
pub fn keep_within(limit: MemoryLimit) -> Result<()> {
    thread::Builder::new().spawn(move || {
        let heap = mimalloc::Heap::new();
        loop {
            let resident = resident_bytes();
            if resident.is_none_or(|bytes| bytes > limit.bytes() / 4 * 3) {
                heap.collect(true);
            }
            thread::sleep(Duration::from_millis(if resident.is_some() { 2 } else { 20 }));
        }
    })?;
    Ok(())
}

/// Only Linux tells it this way.
fn resident_bytes() -> Option<usize> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kilobytes: usize = status.split_once("VmRSS:")?.1.split_whitespace().next()?.parse().ok()?;
    Some(kilobytes * 1024)
}
