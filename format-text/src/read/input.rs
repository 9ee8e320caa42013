//! Where text comes from, and how it reaches the workers in chunks of whole rows.

use std::collections::HashMap;
use std::io::{self, Cursor, Read};
use std::sync::mpsc::sync_channel;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use encoding_rs::Encoding;
use pilaster_scan::{ByteSource, Compression, Error, Result};

use super::chunk::{Chunk, Cutter, HEADROOM, Origin};
use super::lock;
use crate::charset::Decoded;
use crate::compression::{codec_of_magic, decompressed};

type Stream = Box<dyn Read + Send>;

/// The bytes of a text file.
pub enum TextInput {
    /// It can be read many times, and in parallel unless it is compressed or in another encoding.
    File(Arc<dyn ByteSource>),
    /// It can be read once.
    Stream(Box<dyn Read + Send>),
}

/// A chunk that has yet to be fetched, which is work for the thread that will parse it.
pub type PendingChunk = Box<dyn FnOnce() -> Result<Chunk> + Send>;
pub type Chunks = Box<dyn Iterator<Item = PendingChunk> + Send>;

pub struct Input {
    file: Option<Arc<dyn ByteSource>>,
    /// The text of a stream, until a scan takes it.
    stream: Mutex<Option<Stream>>,
    pub compression: Compression,
    pub encoding: Option<&'static Encoding>,
    pub buffers: Arc<Buffers>,
}

/// The first bytes of `stream`, which is then as it was.
fn peek(stream: &mut Stream, count: usize) -> Result<Vec<u8>> {
    let mut head = Vec::new();
    stream.take(count as u64).read_to_end(&mut head)?;
    *stream = Box::new(Cursor::new(head.clone()).chain(std::mem::replace(stream, Box::new(io::empty()))));
    Ok(head)
}

impl Input {
    pub fn new(
        input: TextInput,
        compression: Option<Compression>,
        encoding: Option<&'static Encoding>,
    ) -> Result<Self> {
        let (file, mut stream): (_, Stream) = match input {
            TextInput::File(source) => (Some(source.clone()), Box::new(FileStream { source, position: 0 })),
            TextInput::Stream(stream) => (None, stream),
        };
        let compression = compression.or(codec_of_magic(&peek(&mut stream, 10)?)).unwrap_or(Compression::None);
        let mut stream = decompressed(stream, compression)?;
        let marked = Encoding::for_bom(&peek(&mut stream, 3)?).map(|(encoding, _)| encoding);
        let encoding = marked.or(encoding).filter(|&encoding| encoding != encoding_rs::UTF_8);
        let stream = Mutex::new(file.is_none().then(|| in_utf8(stream, encoding)));
        Ok(Self { file, stream, compression, encoding, buffers: Arc::default() })
    }

    /// The size of a file as stored.
    pub fn size(&self) -> Option<u64> {
        self.file.as_ref().map(|file| file.size())
    }

    /// Up to `count` bytes from the start of the text.
    pub fn head(&self, count: usize) -> Result<Vec<u8>> {
        if let Some(stream) = lock(&self.stream).as_mut() {
            return peek(stream, count);
        }
        let mut head = Vec::with_capacity(count.min(self.size().unwrap_or(0) as usize) + 1);
        self.text()?.take(count as u64).read_to_end(&mut head)?;
        Ok(head)
    }

    pub fn text(&self) -> Result<Stream> {
        let Some(source) = self.file.clone() else {
            return lock(&self.stream).take().ok_or_else(|| Error::invalid_argument("a stream can only be read once"));
        };
        Ok(in_utf8(decompressed(Box::new(FileStream { source, position: 0 }), self.compression)?, self.encoding))
    }

    /// The text from byte `start`, which begins line `line`, in chunks of about `size` bytes.
    pub fn chunks(&self, start: u64, line: u64, size: usize, cutter: Cutter) -> Result<Chunks> {
        let buffers = self.buffers.clone();
        match self.file.clone().filter(|_| self.compression == Compression::None && self.encoding.is_none()) {
            Some(source) => {
                let count = source.size().saturating_sub(start).div_ceil(size as u64);
                let state = Mutex::new(Progress { cutter, claimed: 0, cut: 0, ready: HashMap::new(), failure: None });
                let file = Arc::new(SharedFile { source, start, size, count, buffers, state, moved: Condvar::new() });
                Ok(Box::new((0..count).map(move |number| {
                    let file = file.clone();
                    Box::new(move || file.chunk(number)) as PendingChunk
                })))
            }
            None => {
                let mut text = self.text()?;
                io::copy(&mut (&mut text).take(start), &mut io::sink())?;
                stream_chunks(text, line, size, cutter, buffers)
            }
        }
    }
}

fn in_utf8(stream: Stream, encoding: Option<&'static Encoding>) -> Stream {
    match encoding {
        Some(encoding) => Box::new(Decoded::new(stream, encoding)),
        None => stream,
    }
}

struct FileStream {
    source: Arc<dyn ByteSource>,
    position: u64,
}

impl Read for FileStream {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = (self.source.size() - self.position).min(out.len() as u64);
        self.source.read_into(self.position, &mut out[..count as usize])?;
        self.position += count;
        Ok(count as usize)
    }
}

/// Spent buffers. One that is used again needs no zeroing and is still in cache.
#[derive(Default)]
pub struct Buffers(Mutex<Vec<Vec<u8>>>);

impl Buffers {
    fn take(&self, size: usize) -> Vec<u8> {
        let mut buffer = lock(&self.0).pop().unwrap_or_default();
        buffer.resize(HEADROOM + size, 0);
        buffer
    }

    pub fn give_back(&self, buffer: Vec<u8>) {
        // One that grew for a long row would hold its memory to the end of the scan.
        const LARGEST: usize = 32 << 20;
        if buffer.capacity() <= LARGEST {
            lock(&self.0).push(buffer);
        }
    }
}

/// Reads and decompresses on a thread of its own, so that this overlaps parsing.
fn stream_chunks(
    mut text: Stream,
    mut line: u64,
    size: usize,
    mut cutter: Cutter,
    buffers: Arc<Buffers>,
) -> Result<Chunks> {
    let (sender, receiver) = sync_channel(2);
    let mut next = move || {
        let mut buffer = buffers.take(size);
        let mut filled = HEADROOM;
        while filled < buffer.len() {
            match text.read(&mut buffer[filled..]) {
                Ok(0) => buffer.truncate(filled),
                Ok(count) => filled += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error.into()),
            }
        }
        let is_last = filled < HEADROOM + size;
        let chunk = cutter.cut(buffer, is_last, |_| Origin::Line(line))?;
        line += chunk.lines();
        Ok((chunk, is_last))
    };
    let thread = std::thread::Builder::new().name("pilaster-input".into()).spawn(move || {
        loop {
            let step: Result<(Chunk, bool)> = next();
            let ends = !matches!(step, Ok((_, false)));
            if sender.send(step.map(|(chunk, _)| chunk)).is_err() || ends {
                break;
            }
        }
    })?;
    // If the thread dies, the table must not seem to have ended.
    let end = std::iter::once_with(|| thread.join().map_or_else(|panic| std::panic::resume_unwind(panic), |()| None));
    Ok(Box::new(receiver.into_iter().chain(end.flatten()).map(|chunk| Box::new(|| chunk) as PendingChunk)))
}

/// A file whose blocks are read in parallel. Only cutting them at a row end, which is brief, goes in order.
struct SharedFile {
    source: Arc<dyn ByteSource>,
    start: u64,
    size: usize,
    count: u64,
    buffers: Arc<Buffers>,
    state: Mutex<Progress>,
    moved: Condvar,
}

struct Progress {
    cutter: Cutter,
    /// Blocks that some thread has started to read.
    claimed: u64,
    cut: u64,
    ready: HashMap<u64, Chunk>,
    failure: Option<Error>,
}

/// Wakes the threads that would wait for ever for the block of one that panics.
struct Alarm<'a>(&'a SharedFile);

impl Drop for Alarm<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            lock(&self.0.state).failure = Some(io::Error::other("a thread failed while it read this file").into());
            self.0.moved.notify_all();
        }
    }
}

impl SharedFile {
    /// A thread reads any earlier block that nobody has started, so it never waits for a task that is not running.
    fn chunk(&self, wanted: u64) -> Result<Chunk> {
        let mut state = lock(&self.state);
        loop {
            if let Some(chunk) = state.ready.remove(&wanted) {
                return Ok(chunk);
            }
            state.failure.clone().map_or(Ok(()), Err)?;
            if state.claimed > wanted {
                state = self.moved.wait(state).unwrap_or_else(PoisonError::into_inner);
                continue;
            }
            let number = state.claimed;
            state.claimed += 1;
            drop(state);
            state = self.read_and_cut(number);
        }
    }

    fn read_and_cut(&self, number: u64) -> MutexGuard<'_, Progress> {
        let _alarm = Alarm(self);
        let offset = self.start + number * self.size as u64;
        let mut buffer = self.buffers.take((self.source.size() - offset).min(self.size as u64) as usize);
        let read = self.source.read_into(offset, &mut buffer[HEADROOM..]);
        let state = self.moved.wait_while(lock(&self.state), |state| state.cut < number && state.failure.is_none());
        let mut state = state.unwrap_or_else(PoisonError::into_inner);
        if state.failure.is_none() {
            let origin = |carried: usize| Origin::Offset(self.source.clone(), offset - carried as u64);
            match read.and_then(|()| state.cutter.cut(buffer, number + 1 == self.count, origin)) {
                Ok(chunk) => drop(state.ready.insert(number, chunk)),
                Err(error) => state.failure = Some(error),
            }
        }
        state.cut += 1;
        self.moved.notify_all();
        state
    }
}
