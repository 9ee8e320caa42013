//! Writes a file that will be synced, so that the disk works while the processor does.
//!
//! Past its start, a file goes out in blocks on a thread of its own, and on Linux around the page cache. Filling the
//! cache and writing it back would cost more processor time than encoding text does.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::sync::mpsc::{Receiver, SyncSender, channel, sync_channel};
use std::thread::{self, JoinHandle};

/// A file this small is not worth a thread.
const PLAIN_BYTES: u64 = 2 << 20;
const BLOCK_BYTES: usize = 2 << 20;
/// What direct writes ask of addresses, offsets and lengths.
const ALIGNMENT: usize = 4096;

pub(crate) struct DiskWriter {
    file: File,
    written: u64,
    background: Option<Background>,
}

struct Background {
    filling: Block,
    full: SyncSender<Block>,
    spent: Receiver<Block>,
    thread: JoinHandle<io::Result<()>>,
}

/// Bytes that follow enough padding to be aligned.
#[derive(Default)]
struct Block {
    bytes: Vec<u8>,
    padding: usize,
}

impl Block {
    fn emptied(mut self) -> Self {
        self.bytes.clear();
        self.bytes.reserve(ALIGNMENT + BLOCK_BYTES);
        self.padding = self.bytes.as_ptr().addr().wrapping_neg() % ALIGNMENT;
        self.bytes.resize(self.padding, 0);
        self
    }

    fn room(&self) -> usize {
        self.padding + BLOCK_BYTES - self.bytes.len()
    }
}

/// Returns whether writes now go around the cache.
#[cfg(target_os = "linux")]
fn set_direct(file: &File, is_direct: bool) -> bool {
    use rustix::fs::{OFlags, fcntl_setfl};
    fcntl_setfl(file, if is_direct { OFlags::DIRECT } else { OFlags::empty() }).is_ok() && is_direct
}

#[cfg(not(target_os = "linux"))]
fn set_direct(_: &File, _: bool) -> bool {
    false
}

fn write_blocks(file: &File, mut offset: u64, blocks: Receiver<Block>, give_back: impl Fn(Block)) -> io::Result<()> {
    let mut is_direct = set_direct(file, true);
    for block in blocks {
        let bytes = &block.bytes[block.padding..];
        // The last block is not aligned, and some file systems take the flag but not the write.
        if !(is_direct && file.write_all_at(bytes, offset).is_ok()) {
            is_direct = set_direct(file, false);
            file.write_all_at(bytes, offset)?;
            if block.room() == 0 {
                file.sync_data()?;
            }
        }
        offset += bytes.len() as u64;
        give_back(block);
    }
    Ok(())
}

impl Background {
    fn start(file: File, offset: u64) -> io::Result<Self> {
        let ((full, blocks), (give_back, spent)) = (sync_channel(1), channel());
        let thread = thread::Builder::new()
            .spawn(move || write_blocks(&file, offset, blocks, |block| drop(give_back.send(block))))?;
        Ok(Self { filling: Block::default().emptied(), full, spent, thread })
    }

    fn finish(self) -> io::Result<()> {
        // A send fails only after an error, which the thread returns.
        drop(self.full.send(self.filling));
        drop(self.full);
        self.thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

impl DiskWriter {
    /// `file` must be empty. It has all that was written once `flush` has returned.
    pub fn new(file: File) -> Self {
        Self { file, written: 0, background: None }
    }
}

impl Write for DiskWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let background = match &mut self.background {
            Some(background) => background,
            None if self.written < PLAIN_BYTES => {
                let count = self.file.write(&bytes[..bytes.len().min((PLAIN_BYTES - self.written) as usize)])?;
                self.written += count as u64;
                return Ok(count);
            }
            None => self.background.insert(Background::start(self.file.try_clone()?, self.written)?),
        };
        let count = bytes.len().min(background.filling.room());
        background.filling.bytes.extend_from_slice(&bytes[..count]);
        self.written += count as u64;
        if background.filling.room() == 0 {
            let has_failed = background.full.send(std::mem::take(&mut background.filling)).is_err();
            background.filling = background.spent.try_recv().unwrap_or_default().emptied();
            if has_failed {
                self.flush()?;
            }
        }
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.background.take().map_or(Ok(()), Background::finish)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_arrives_in_order_wherever_writes_and_flushes_fall() {
        let plain = PLAIN_BYTES as usize;
        let content: Vec<u8> = (0..plain + 3 * BLOCK_BYTES + 5).map(|at| (at % 251) as u8).collect();
        for (length, flushed_at) in
            [(9, 4), (plain + BLOCK_BYTES, plain), (content.len(), 0), (content.len(), plain + 7)]
        {
            let file = tempfile::NamedTempFile::new().unwrap();
            let mut writer = DiskWriter::new(file.reopen().unwrap());
            for part in [&content[..flushed_at], &content[flushed_at..length]] {
                part.chunks(700_001).for_each(|piece| writer.write_all(piece).unwrap());
                writer.flush().unwrap();
            }
            assert!(std::fs::read(&file).unwrap() == content[..length]);
        }
    }

    #[test]
    fn a_failure_in_the_background_is_returned() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut writer = DiskWriter { written: PLAIN_BYTES, ..DiskWriter::new(File::open(&file).unwrap()) };
        assert!(writer.write_all(&vec![0; 4 * BLOCK_BYTES]).is_err());
    }
}
