//! The bytes of one stream, fetched and decompressed a little at a time so that they are decoded while in cache.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use pilaster_scan::{ByteSource, Error, Result};

use crate::compression::{Framing, HEADER_BYTES, chunk_overrun, parse_header};

const READ_AHEAD: usize = 128 << 10;

/// What the streams of one stripe share.
pub struct StreamSource {
    pub bytes: Arc<dyn ByteSource>,
    pub framing: Framing,
    /// The chunks that splits start in, by offset. The split before ends in the same chunk.
    first_chunks: Mutex<HashMap<u64, Weak<Vec<u8>>>>,
}

impl StreamSource {
    pub fn new(bytes: Arc<dyn ByteSource>, framing: Framing) -> Self {
        Self { bytes, framing, first_chunks: Mutex::default() }
    }

    fn first_chunks(&self) -> std::sync::MutexGuard<'_, HashMap<u64, Weak<Vec<u8>>>> {
        self.first_chunks.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The numbers of a row index entry, taken in order by the streams of its column.
pub struct Positions<'a>(pub Option<&'a [u64]>);

impl Positions<'_> {
    /// The next number. At the start of a stripe every one is zero.
    pub fn take(&mut self) -> Result<u64> {
        let Some(numbers) = &mut self.0 else { return Ok(0) };
        numbers.split_off_first().copied().ok_or_else(bad_position)
    }
}

pub fn bad_position() -> Error {
    Error::corrupt("the row index does not match the streams")
}

pub fn ended_early() -> Error {
    Error::truncated("a stream ends before its last value")
}

/// The stored chunks of a stream.
struct Chunks {
    source: Arc<StreamSource>,
    /// The part of the file not yet fetched.
    unfetched: Range<u64>,
    /// Fetched bytes lie in `stored[pending]`.
    stored: Vec<u8>,
    pending: Range<usize>,
}

impl Chunks {
    fn is_spent(&self) -> bool {
        self.unfetched.is_empty() && self.pending.is_empty()
    }

    fn offset(&self) -> u64 {
        self.unfetched.start - self.pending.len() as u64
    }

    fn fetch(&mut self, out: Range<usize>) -> Result<()> {
        self.source.bytes.read_into(self.unfetched.start, &mut self.stored[out.clone()])?;
        self.unfetched.start += out.len() as u64;
        Ok(())
    }

    fn take(&mut self, count: usize) -> Result<Range<usize>> {
        let held = self.pending.len();
        if held < count {
            let more = (count - held).max(READ_AHEAD).min((self.unfetched.end - self.unfetched.start) as usize);
            if held + more < count {
                return Err(chunk_overrun());
            }
            self.stored.copy_within(self.pending.clone(), 0);
            self.stored.resize(self.stored.len().max(held + more), 0);
            self.fetch(held..held + more)?;
            self.pending = 0..held + more;
        }
        self.pending.start += count;
        Ok(self.pending.start - count..self.pending.start)
    }

    /// Appends the next chunk's content to `out`.
    fn append_next(&mut self, out: &mut Vec<u8>) -> Result<()> {
        if self.source.framing.codec.is_none() {
            let (start, count) = (out.len(), (READ_AHEAD as u64).min(self.unfetched.end - self.unfetched.start));
            out.resize(start + count as usize, 0);
            self.source.bytes.read_into(self.unfetched.start, &mut out[start..])?;
            self.unfetched.start += count;
            return Ok(());
        }
        let known = self.source.first_chunks().get(&self.offset()).and_then(Weak::upgrade);
        let header = self.take(HEADER_BYTES)?.start;
        let (length, is_original) = parse_header(std::array::from_fn(|index| self.stored[header + index]));
        let body = self.take(length)?;
        match known {
            Some(content) => out.extend_from_slice(&content),
            None => self.source.framing.append_chunk(&self.stored[body], is_original, out)?,
        }
        Ok(())
    }
}

pub struct Stream {
    chunks: Chunks,
    /// Unread bytes lie in `buffer[unread]`. Anything after them is padding.
    buffer: Vec<u8>,
    unread: Range<usize>,
    _first_chunk: Option<Arc<Vec<u8>>>,
}

impl Stream {
    /// The stream stored in `range` of the file, at its place in `positions`.
    pub fn open(source: &Arc<StreamSource>, range: Range<u64>, positions: &mut Positions) -> Result<Self> {
        let start = range.start.saturating_add(positions.take()?);
        let skipped = if source.framing.codec.is_some() { positions.take()? as usize } else { 0 };
        if start > range.end {
            return Err(bad_position());
        }
        let mut chunks =
            Chunks { source: source.clone(), unfetched: start..range.end, stored: Vec::new(), pending: 0..0 };
        let (mut buffer, mut first_chunk) = (Vec::new(), None);
        if skipped > 0 {
            chunks.append_next(&mut buffer)?;
            source.first_chunks().insert(start, Arc::downgrade(first_chunk.insert(Arc::new(buffer.clone()))));
        }
        if skipped > buffer.len() {
            return Err(bad_position());
        }
        Ok(Self { chunks, unread: skipped..buffer.len(), buffer, _first_chunk: first_chunk })
    }

    /// The unread bytes at hand: at least `least`, unless the stream ends first.
    #[inline]
    pub fn peek(&mut self, least: usize) -> Result<&[u8]> {
        if self.unread.len() < least && !self.chunks.is_spent() {
            self.refill(least)?;
        }
        Ok(&self.buffer[self.unread.clone()])
    }

    fn refill(&mut self, least: usize) -> Result<()> {
        self.buffer.truncate(self.unread.end);
        self.buffer.drain(..self.unread.start);
        self.unread = 0..0;
        while self.buffer.len() < least && !self.chunks.is_spent() {
            self.chunks.append_next(&mut self.buffer)?;
        }
        self.unread = 0..self.buffer.len();
        Ok(())
    }

    /// Like [`Self::peek`], but the last bytes of the stream are followed by `least - 1` zeros.
    pub fn peek_padded(&mut self, least: usize) -> Result<&[u8]> {
        match self.peek(least)?.len() {
            0 => return Err(ended_early()),
            length if length < least => self.buffer.resize(self.unread.end + least - 1, 0),
            _ => {}
        }
        Ok(&self.buffer[self.unread.start..])
    }

    #[inline]
    pub fn consume(&mut self, count: usize) -> Result<()> {
        if count > self.unread.len() {
            return Err(ended_early());
        }
        self.unread.start += count;
        Ok(())
    }

    /// The next `count` bytes. Whole chunks are decompressed straight into the result.
    pub fn read(&mut self, count: usize) -> Result<Vec<u8>> {
        const MOST_RESERVED: usize = 32 << 20;
        let held = &self.buffer[self.unread.clone()];
        if held.len() >= count {
            let bytes = held[..count].to_vec();
            self.unread.start += count;
            return Ok(bytes);
        }
        // `count` comes from the file, so memory is only taken as bytes really arrive.
        let mut bytes =
            Vec::with_capacity(count.min(MOST_RESERVED) + count.min(self.chunks.source.framing.block_bytes));
        bytes.extend_from_slice(held);
        while bytes.len() < count {
            if self.chunks.is_spent() {
                return Err(ended_early());
            }
            self.chunks.append_next(&mut bytes)?;
        }
        bytes[count..].clone_into(&mut self.buffer);
        self.unread = 0..self.buffer.len();
        bytes.truncate(count);
        if bytes.capacity() / 4 > count {
            bytes.shrink_to_fit();
        }
        Ok(bytes)
    }
}
