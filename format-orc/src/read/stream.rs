//! The bytes of one stream, fetched and decompressed a little at a time so that they are decoded while in cache.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use pilaster_scan::{ByteSource, Error, Result};

use crate::compression::{Framing, HEADER_BYTES, chunk_overrun, parse_header};

const UNCOMPRESSED_STEP: u64 = 64 << 10;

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

    fn first_chunk(&self, offset: u64) -> Option<Arc<Vec<u8>>> {
        self.first_chunks().get(&offset)?.upgrade()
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

thread_local! {
    /// A compressed chunk is needed only for a moment, so all streams of a thread pass through one warm buffer.
    static STORED: RefCell<Vec<u8>> = RefCell::default();
}

/// The stored chunks of a stream.
struct Chunks {
    source: Arc<StreamSource>,
    /// From the next chunk to the end of the stream, in the file.
    rest: Range<u64>,
    /// The next chunk's header, if it came with the chunk before.
    header: Option<[u8; HEADER_BYTES]>,
}

impl Chunks {
    fn is_spent(&self) -> bool {
        self.rest.is_empty()
    }

    /// Steps over the next chunk. Returns where its body is, and whether that is stored as it was.
    fn advance(&mut self) -> Result<(Range<u64>, bool)> {
        let (start, mut header) = (self.rest.start + HEADER_BYTES as u64, [0; HEADER_BYTES]);
        match self.header.take() {
            Some(held) => header = held,
            None => self.source.bytes.read_into(self.rest.start, &mut header)?,
        }
        let (length, is_original) = parse_header(header);
        self.rest.start = Some(start + length as u64).filter(|end| *end <= self.rest.end).ok_or_else(chunk_overrun)?;
        Ok((start..self.rest.start, is_original))
    }

    /// The next chunk's content, shared with the other splits that start or end in it.
    fn share_next(&mut self) -> Result<Arc<Vec<u8>>> {
        let offset = self.rest.start;
        if let Some(content) = self.source.first_chunk(offset) {
            return self.advance().map(|_| content);
        }
        let mut content = Vec::new();
        self.append_next(&mut content)?;
        let content = Arc::new(content);
        self.source.first_chunks().insert(offset, Arc::downgrade(&content));
        Ok(content)
    }

    /// Appends the next chunk's content to `out`.
    fn append_next(&mut self, out: &mut Vec<u8>) -> Result<()> {
        let offset = self.rest.start;
        if self.source.framing.codec.is_none() {
            let filled = out.len();
            self.rest.start = self.rest.end.min(offset + UNCOMPRESSED_STEP);
            out.resize(filled + (self.rest.start - offset) as usize, 0);
            return self.source.bytes.read_into(offset, &mut out[filled..]);
        }
        let (body, is_original) = self.advance()?;
        if let Some(content) = self.source.first_chunk(offset) {
            out.extend_from_slice(&content);
            return Ok(());
        }
        STORED.with_borrow_mut(|stored| {
            let length = (body.end - body.start) as usize;
            let fetched = (length + HEADER_BYTES).min((self.rest.end - body.start) as usize);
            stored.resize(stored.len().max(fetched), 0);
            self.source.bytes.read_into(body.start, &mut stored[..fetched])?;
            self.header = stored[length..fetched].first_chunk().copied();
            self.source.framing.append_chunk(&stored[..length], is_original, out)
        })
    }
}

pub struct Stream {
    chunks: Chunks,
    /// Unread bytes lie in `buffer[unread]`. Anything after them is padding.
    buffer: Arc<Vec<u8>>,
    unread: Range<usize>,
    /// Held for the split before, which needs it last.
    _first_chunk: Arc<Vec<u8>>,
}

impl Stream {
    /// The stream stored in `range` of the file, at its place in `positions`.
    pub fn open(source: &Arc<StreamSource>, range: Range<u64>, positions: &mut Positions) -> Result<Self> {
        let start = range.start.saturating_add(positions.take()?);
        let skipped = if source.framing.codec.is_some() { positions.take()? as usize } else { 0 };
        if start > range.end {
            return Err(bad_position());
        }
        let mut chunks = Chunks { source: source.clone(), rest: start..range.end, header: None };
        let is_chunked = source.framing.codec.is_some() && !chunks.is_spent();
        let buffer = if is_chunked { chunks.share_next()? } else { Arc::default() };
        if skipped > buffer.len() {
            return Err(bad_position());
        }
        Ok(Self { chunks, unread: skipped..buffer.len(), _first_chunk: buffer.clone(), buffer })
    }

    /// The unread bytes at hand: at least `least`, unless the stream ends first.
    #[inline]
    pub fn peek(&mut self, least: usize) -> Result<&[u8]> {
        if self.unread.len() < least && !self.chunks.is_spent() {
            self.refill(least)?;
        }
        Ok(&self.buffer[self.unread.clone()])
    }

    /// Moves the unread bytes to the front of a buffer that is this stream's alone.
    fn compact<'a>(buffer: &'a mut Arc<Vec<u8>>, unread: &mut Range<usize>) -> &'a mut Vec<u8> {
        match Arc::get_mut(buffer) {
            Some(own) => {
                own.truncate(unread.end);
                own.drain(..unread.start);
            }
            None => *buffer = Arc::new(buffer[unread.clone()].to_vec()),
        }
        *unread = 0..unread.len();
        Arc::make_mut(buffer)
    }

    fn refill(&mut self, least: usize) -> Result<()> {
        let buffer = Self::compact(&mut self.buffer, &mut self.unread);
        while buffer.len() < least && !self.chunks.is_spent() {
            self.chunks.append_next(buffer)?;
        }
        self.unread = 0..buffer.len();
        Ok(())
    }

    /// Like [`Self::peek`], but the last bytes of the stream are followed by `least - 1` zeros.
    pub fn peek_padded(&mut self, least: usize) -> Result<&[u8]> {
        match self.peek(least)?.len() {
            0 => return Err(ended_early()),
            length if length < least => Self::compact(&mut self.buffer, &mut self.unread).resize(length + least - 1, 0),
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

    pub fn skip(&mut self, mut count: usize) -> Result<()> {
        while count > 0 {
            let step = self.peek(1)?.len().clamp(1, count);
            self.consume(step)?;
            count -= step;
        }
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
        self.buffer = Arc::new(bytes[count..].to_vec());
        self.unread = 0..self.buffer.len();
        bytes.truncate(count);
        if bytes.capacity() / 4 > count {
            bytes.shrink_to_fit();
        }
        Ok(bytes)
    }
}
