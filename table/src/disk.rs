//! Writes a file that will be synced, so that the disk works while the processor does.
//!
//! Past its start, a file goes out in blocks on a thread of its own, and on Linux around the page cache. Filling the
//! cache and writing it back would cost more processor time than encoding text does.

use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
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
    /// Where blocks start.
    plain_end: u64,
    background: Option<Background>,
}

struct Background {
    filling: Block,
    full: SyncSender<Block>,
    spent: Receiver<Block>,
    thread: JoinHandle<io::Result<()>>,
}

#[derive(Default)]
struct Block {
    memory: Vec<u8>,
    /// It starts at an aligned address.
    filled: Range<usize>,
}

impl Block {
    fn new() -> Self {
        Self { memory: vec![0; ALIGNMENT + BLOCK_BYTES], filled: 0..0 }.emptied()
    }

    fn emptied(self) -> Self {
        let padding = self.memory.as_ptr().addr().wrapping_neg() % ALIGNMENT;
        Self { filled: padding..padding, ..self }
    }

    fn is_full(&self) -> bool {
        self.filled.len() == BLOCK_BYTES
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
        let bytes = &block.memory[block.filled.clone()];
        // The last block is not aligned, and some file systems take the flag but not the write.
        if !(is_direct && file.write_all_at(bytes, offset).is_ok()) {
            is_direct = set_direct(file, false);
            file.write_all_at(bytes, offset)?;
            if block.is_full() {
                file.sync_data()?;
            }
        }
        offset += bytes.len() as u64;
        give_back(block);
    }
    set_direct(file, false);
    Ok(())
}

impl Background {
    fn start(file: File, offset: u64) -> io::Result<Self> {
        let ((full, blocks), (give_back, spent)) = (sync_channel(1), channel());
        let thread = thread::Builder::new()
            .spawn(move || write_blocks(&file, offset, blocks, |block| drop(give_back.send(block))))?;
        Ok(Self { filling: Block::new(), full, spent, thread })
    }

    fn finish(self) -> io::Result<()> {
        // A send fails only after an error, which the thread returns.
        drop(self.full.send(self.filling));
        drop(self.full);
        self.thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }
}

impl DiskWriter {
    /// Appends to `file`, which has `length` bytes. It has all that was written once `flush` has returned.
    pub fn new(file: File, length: u64) -> Self {
        let plain_end = (length + PLAIN_BYTES).next_multiple_of(ALIGNMENT as u64);
        Self { file, written: length, plain_end, background: None }
    }

    /// Appends a range of `source`, which is read straight into the blocks.
    pub fn copy(&mut self, source: &File, mut range: Range<u64>) -> io::Result<()> {
        let mut plain = vec![0; self.plain_end.saturating_sub(self.written).min(range.end - range.start) as usize];
        source.read_exact_at(&mut plain, range.start)?;
        self.write_all(&plain)?;
        range.start += plain.len() as u64;
        while !range.is_empty() {
            let most = (range.end - range.start).min(BLOCK_BYTES as u64) as usize;
            range.start += self.fill_block(most, |room| source.read_exact_at(room, range.start))? as u64;
        }
        Ok(())
    }

    /// Has `fill` supply up to `most` bytes, and returns their number.
    fn fill_block(&mut self, most: usize, fill: impl FnOnce(&mut [u8]) -> io::Result<()>) -> io::Result<usize> {
        let background = match &mut self.background {
            Some(background) => background,
            None => self.background.insert(Background::start(self.file.try_clone()?, self.written)?),
        };
        let Block { memory, filled } = &mut background.filling;
        let count = most.min(BLOCK_BYTES - filled.len());
        fill(&mut memory[filled.end..][..count])?;
        filled.end += count;
        self.written += count as u64;
        if background.filling.is_full() {
            let has_failed = background.full.send(std::mem::take(&mut background.filling)).is_err();
            background.filling = background.spent.try_recv().map_or_else(|_| Block::new(), Block::emptied);
            if has_failed {
                self.flush()?;
            }
        }
        Ok(count)
    }
}

impl Write for DiskWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let plain = self.plain_end.saturating_sub(self.written).min(bytes.len() as u64) as usize;
        if plain > 0 || bytes.is_empty() {
            let count = self.file.write_at(&bytes[..plain], self.written)?;
            self.written += count as u64;
            return Ok(count);
        }
        self.fill_block(bytes.len(), |room| {
            room.copy_from_slice(&bytes[..room.len()]);
            Ok(())
        })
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
            let mut writer = DiskWriter::new(file.reopen().unwrap(), 0);
            for part in [&content[..flushed_at], &content[flushed_at..length]] {
                part.chunks(700_001).for_each(|piece| writer.write_all(piece).unwrap());
                writer.flush().unwrap();
            }
            assert!(std::fs::read(&file).unwrap() == content[..length]);
        }
    }

    #[test]
    fn copies_follow_what_a_reopened_file_has() {
        let content: Vec<u8> = (0..PLAIN_BYTES as usize + 2 * BLOCK_BYTES + 9).map(|at| (at % 251) as u8).collect();
        let [source, file] = [&content[..], &content[..5]].map(|bytes| {
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&file, bytes).unwrap();
            file
        });
        let (mut writer, end) = (DiskWriter::new(file.reopen().unwrap(), 5), content.len() as u64);
        [5..70, 70..end - 3, end - 3..end].into_iter().for_each(|range| writer.copy(source.as_file(), range).unwrap());
        writer.flush().unwrap();
        assert!(std::fs::read(&file).unwrap() == content);
        assert_eq!(writer.copy(source.as_file(), end - 1..end + 1).unwrap_err().kind(), io::ErrorKind::UnexpectedEof);
    }

    #[test]
    fn a_failure_in_the_background_is_returned() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut writer = DiskWriter { written: PLAIN_BYTES, ..DiskWriter::new(File::open(&file).unwrap(), 0) };
        assert!(writer.write_all(&vec![0; 4 * BLOCK_BYTES]).is_err());
    }
}
