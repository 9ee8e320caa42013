//! ORC's framing of compressed streams: chunks behind three-byte headers. With no codec there are no chunks.

use bytes::Bytes;
use pilaster_encoding::codec::Codec;
use pilaster_scan::limits::{self, Limit};
use pilaster_scan::{Error, Result};
use rayon::prelude::*;

pub const HEADER_BYTES: usize = 3;
pub const DEFAULT_BLOCK_BYTES: usize = 256 << 10;
/// What we put in a chunk. A lookup reads a chunk of each stream, so it is less than the block size that we declare,
/// which has to cover the stripes that are copied from Hive's files.
pub const WRITTEN_CHUNK_BYTES: usize = 64 << 10;
const MAX_BLOCK_BYTES: u64 = 1 << 23;

/// Codecs by their number in the postscript, with ORC's names for them.
const CODECS: [(Option<Codec>, &str); 7] = [
    (None, "none"),
    (Some(Codec::Deflate), "zlib"),
    (Some(Codec::Snappy), "snappy"),
    (Some(Codec::Lzo), "lzo"),
    (Some(Codec::Lz4), "lz4"),
    (Some(Codec::Zstd), "zstd"),
    (Some(Codec::Brotli), "brotli"),
];

#[derive(Debug, Clone, Copy)]
pub struct Framing {
    pub codec: Option<Codec>,
    /// The most that a chunk holds before compression.
    pub block_bytes: usize,
}

/// A chunk's length, and whether it is stored as it was.
pub fn parse_header(header: [u8; HEADER_BYTES]) -> (usize, bool) {
    let value = u32::from_le_bytes([header[0], header[1], header[2], 0]);
    (value as usize >> 1, value & 1 == 1)
}

impl Framing {
    pub fn new(codec_number: u32, block_bytes: Option<u64>) -> Result<Self> {
        let unknown = || Error::unsupported(format!("ORC codec number {codec_number} is not supported"));
        let (codec, _) = *CODECS.get(codec_number as usize).ok_or_else(unknown)?;
        match block_bytes.filter(|_| codec.is_some()).unwrap_or(DEFAULT_BLOCK_BYTES as u64) {
            bytes @ ..=MAX_BLOCK_BYTES => Ok(Self { codec, block_bytes: bytes as usize }),
            bytes => Err(Error::corrupt(format!("a compression block of {bytes} bytes is larger than ORC allows"))),
        }
    }

    pub fn codec_number(&self) -> u32 {
        CODECS.iter().position(|(codec, _)| *codec == self.codec).unwrap_or(0) as u32
    }

    pub fn codec_name(&self) -> &'static str {
        CODECS[self.codec_number() as usize].1
    }

    pub fn append_chunk(&self, body: &[u8], is_original: bool, out: &mut Vec<u8>) -> Result<()> {
        match self.codec.filter(|_| !is_original) {
            Some(codec) => codec.decompress_append(body, self.block_bytes, out)?,
            None => out.extend_from_slice(body),
        }
        Ok(())
    }

    /// Decompresses a whole stream that is in memory.
    pub fn decompress(&self, stored: Bytes) -> Result<Bytes> {
        self.decompress_within(stored, limits::BYTES, "a stream")
    }

    /// The same for a footer or an index, which `what` names.
    pub fn decompress_metadata(&self, stored: Bytes, what: &str) -> Result<Bytes> {
        let limit = limits::METADATA_BYTES.for_compressed(stored.len());
        self.decompress_within(stored, limit, what)
    }

    fn decompress_within(&self, stored: Bytes, limit: Limit, what: &str) -> Result<Bytes> {
        if self.codec.is_none() {
            return Ok(stored);
        }
        let (mut rest, mut plain) = (&stored[..], Vec::new());
        while !rest.is_empty() {
            let chunk = rest.split_first_chunk().and_then(|(header, rest)| {
                let (length, is_original) = parse_header(*header);
                Some((rest.split_at_checked(length)?, is_original))
            });
            let ((body, after), is_original) = chunk.ok_or_else(chunk_overrun)?;
            self.append_chunk(body, is_original, &mut plain)?;
            limit.check(what, plain.len())?;
            rest = after;
        }
        Ok(plain.into())
    }

    /// The stored form of a stream, a chunk at a time. `compress` appends one block, and is called in parallel.
    pub fn compress(
        &self,
        plain: Vec<u8>,
        compress: impl Fn(Codec, &[u8], &mut Vec<u8>) -> pilaster_encoding::Result<()> + Sync,
    ) -> Result<Vec<Vec<u8>>> {
        let Some(codec) = self.codec else { return Ok(vec![plain]) };
        let compress_chunk = |block: &[u8]| {
            let mut chunk = vec![0; HEADER_BYTES];
            compress(codec, block, &mut chunk)?;
            // A gain this small is not worth every reader's time.
            let is_original = chunk.len() - HEADER_BYTES >= block.len() - block.len() / 128;
            if is_original {
                chunk.truncate(HEADER_BYTES);
                chunk.extend_from_slice(block);
            }
            let header = ((chunk.len() - HEADER_BYTES) as u32) << 1 | u32::from(is_original);
            chunk[..HEADER_BYTES].copy_from_slice(&header.to_le_bytes()[..HEADER_BYTES]);
            chunk.shrink_to_fit();
            Ok(chunk)
        };
        plain.par_chunks(WRITTEN_CHUNK_BYTES).map(compress_chunk).collect()
    }
}

pub fn chunk_overrun() -> Error {
    Error::corrupt("a compressed chunk runs past the end of its stream")
}
