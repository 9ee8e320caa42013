//! Streams being written. Runs end with their row group, so an index position never points into one.

use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder};
use pilaster_encoding::codec::Codec;
use pilaster_encoding::effort::Effort;
use pilaster_encoding::orc::byte_rle;
use pilaster_encoding::orc::rle_write::{Packing, write_repeated, write_runs};
use pilaster_scan::Result;

use super::Settings;
use crate::compression::WRITTEN_CHUNK_BYTES;
use crate::proto::StreamKind;

/// What a stream holds, which decides how hard to compress it.
#[derive(Clone, Copy, PartialEq)]
pub enum Content {
    Numbers,
    Text,
}

/// A stream before compression.
pub struct PlainStream {
    kind: StreamKind,
    content: Content,
    pub bytes: Vec<u8>,
    /// For each row group, its offset in `bytes`.
    starts: Vec<usize>,
    /// For each row group, the numbers that follow its offset in the index: values of a run, then bits of a byte.
    skips: Vec<u64>,
}

/// A stream as it goes into the file.
pub struct StoredStream {
    pub kind: StreamKind,
    pub chunks: Vec<Vec<u8>>,
}

impl StoredStream {
    pub fn length(&self) -> u64 {
        self.chunks.iter().map(|chunk| chunk.len() as u64).sum()
    }
}

impl Settings {
    fn level_for(&self, content: Content) -> i32 {
        self.level.unwrap_or(match (self.framing.codec, content) {
            (Some(Codec::Zstd | Codec::Deflate), Content::Numbers) => 1,
            (codec, _) => codec.map_or(0, Codec::default_level),
        })
    }

    /// The stored form of an index, a footer or another message.
    pub(super) fn store_message(&self, message: &impl prost::Message) -> Result<Vec<Vec<u8>>> {
        self.store_bytes(message.encode_to_vec())
    }

    pub(super) fn store_bytes(&self, encoded_message: Vec<u8>) -> Result<Vec<Vec<u8>>> {
        self.compress(encoded_message, Content::Numbers)
    }

    fn compress(&self, plain: Vec<u8>, content: Content) -> Result<Vec<Vec<u8>>> {
        if self.framing.codec != Some(Codec::Zstd) || self.level.is_some() {
            return self
                .framing
                .compress(plain, |codec, block, out| codec.compress(self.level_for(content), block, out));
        }
        let effort = zstd_effort(&plain, content);
        self.framing.compress(plain, |_, block, out| effort.compress(block, out))
    }
}

/// Where matches are accidents, as in packed numbers or random ids, not looking for them is both faster and smaller.
fn zstd_effort(plain: &[u8], content: Content) -> Effort {
    const LEAST_SAMPLE: usize = 8 << 10;
    const MOST_SAMPLE: usize = 128 << 10;
    let matching = if content == Content::Text { Effort::Text } else { Effort::Numbers };
    let sample = &plain[plain.len() / 2..][..(plain.len() / 16).min(MOST_SAMPLE)];
    let stored_size = |effort: Effort| {
        let mut stored = Vec::new();
        effort.compress(sample, &mut stored).map_or(usize::MAX, |()| stored.len())
    };
    if sample.len() >= LEAST_SAMPLE && stored_size(Effort::Symbols) < stored_size(matching) {
        Effort::Symbols
    } else {
        matching
    }
}

impl PlainStream {
    pub fn new(kind: StreamKind, content: Content) -> Self {
        Self { kind, content, bytes: Vec::new(), starts: Vec::new(), skips: Vec::new() }
    }

    /// Starts a row group, and returns the bytes to append its values to.
    pub fn next_group(&mut self) -> &mut Vec<u8> {
        self.starts.push(self.bytes.len());
        &mut self.bytes
    }

    pub fn push_byte_runs(&mut self, values: &[u8]) {
        byte_rle::write_runs(values, self.next_group());
        self.skips.push(0);
    }

    /// For the streams of a dictionary, which are read whole.
    pub fn without_positions(self) -> Self {
        Self { starts: Vec::new(), skips: Vec::new(), ..self }
    }

    /// Compresses the stream, and adds its positions to those of each row group.
    pub(super) fn store(self, settings: &Settings, positions: &mut [Vec<u64>]) -> Result<StoredStream> {
        let framing = settings.framing;
        let chunks = settings.compress(self.bytes, self.content)?;
        let mut chunk_starts = vec![0];
        chunks.iter().for_each(|chunk| chunk_starts.push(chunk_starts[chunk_starts.len() - 1] + chunk.len() as u64));
        let skips_each = self.skips.len() / self.starts.len().max(1);
        for (group, (&start, positions)) in self.starts.iter().zip(positions).enumerate() {
            match framing.codec {
                Some(_) => {
                    positions.extend([chunk_starts[start / WRITTEN_CHUNK_BYTES], (start % WRITTEN_CHUNK_BYTES) as u64])
                }
                None => positions.push(start as u64),
            }
            positions.extend(&self.skips[group * skips_each..][..skips_each]);
        }
        Ok(StoredStream { kind: self.kind, chunks })
    }
}

pub struct IntegerStream {
    plain: PlainStream,
    signed: bool,
    /// The codec to try both packings with, until that has been done.
    trial: Option<(Codec, i32)>,
    packing: Packing,
}

impl IntegerStream {
    pub(super) fn new(kind: StreamKind, signed: bool, settings: &Settings) -> Self {
        let codes_entropy = |codec: &Codec| matches!(codec, Codec::Zstd | Codec::Deflate | Codec::Brotli);
        let trial = settings
            .framing
            .codec
            .filter(codes_entropy)
            .map(|codec| (codec, settings.level_for(Content::Numbers).min(3)));
        Self { plain: PlainStream::new(kind, Content::Numbers), signed, trial, packing: Packing::Tight }
    }

    pub fn push_group(&mut self, values: &[i64]) {
        const LEAST_SAMPLE: usize = 512;
        const MOST_SAMPLE: usize = 8192;
        if let Some((codec, level)) = self.trial.take_if(|_| values.len() >= LEAST_SAMPLE) {
            let stored_size = |packing: &Packing| {
                let (mut runs, mut stored) = (Vec::new(), Vec::new());
                write_runs(&values[..values.len().min(MOST_SAMPLE)], self.signed, *packing, &mut runs);
                codec.compress(level, &runs, &mut stored).map_or(usize::MAX, |()| stored.len().min(runs.len()))
            };
            self.packing =
                [Packing::Tight, Packing::Aligned].into_iter().min_by_key(stored_size).unwrap_or(Packing::Tight);
        }
        write_runs(values, self.signed, self.packing, self.plain.next_group());
        self.plain.skips.push(0);
    }

    /// A row group of one value.
    pub fn push_repeated(&mut self, value: i64, count: usize) {
        write_repeated(value, count, self.signed, self.plain.next_group());
        self.plain.skips.push(0);
    }

    pub fn finish(self) -> PlainStream {
        self.plain
    }
}

/// Booleans, eight to a byte. A row group may start inside a byte.
pub struct BitStream {
    bits: BooleanBufferBuilder,
    starts: Vec<usize>,
}

impl BitStream {
    pub fn new() -> Self {
        Self { bits: BooleanBufferBuilder::new(0), starts: Vec::new() }
    }

    pub fn next_group(&mut self) {
        self.starts.push(self.bits.len());
    }

    pub fn push(&mut self, bits: &BooleanBuffer) {
        self.bits.append_buffer(bits);
    }

    pub fn push_ones(&mut self, count: usize) {
        self.bits.append_n(count, true);
    }

    pub fn finish(self, kind: StreamKind) -> PlainStream {
        let bytes: Vec<u8> = self.bits.as_slice().iter().map(|byte| byte.reverse_bits()).collect();
        let mut plain = PlainStream::new(kind, Content::Numbers);
        for (group, start) in self.starts.iter().enumerate() {
            plain.push_byte_runs(&bytes[start / 8..self.starts.get(group + 1).map_or(bytes.len(), |end| end / 8)]);
            plain.skips.push(*start as u64 % 8);
        }
        plain
    }
}
