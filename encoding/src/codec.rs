//! Whole-block compression, with one reused context per thread.

use std::cell::RefCell;
use std::fmt::Display;
use std::io::Read;
use std::ops::RangeInclusive;

use crate::{Error, Result, snappy};

/// A block format. Framing, such as ORC's chunk headers, belongs to the caller.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Codec {
    /// Deflate with no header, which ORC calls ZLIB.
    Deflate,
    /// One gzip member.
    Gzip,
    Snappy,
    /// A raw LZ4 block.
    Lz4,
    /// LZO1X. It can only be read.
    Lzo,
    Zstd,
    Brotli,
}

#[derive(Default)]
struct Contexts {
    inflater: Option<libdeflater::Decompressor>,
    deflater: Option<(i32, libdeflater::Compressor)>,
    snappy: Option<snap::raw::Encoder>,
    zstd_in: Option<zstd::zstd_safe::DCtx<'static>>,
    zstd_out: Option<zstd::zstd_safe::CCtx<'static>>,
}

thread_local! {
    static CONTEXTS: RefCell<Contexts> = RefCell::default();
    static SCRATCH: RefCell<Vec<u8>> = RefCell::default();
}

impl Codec {
    pub fn name(self) -> &'static str {
        match self {
            Self::Deflate => "deflate",
            Self::Gzip => "gzip",
            Self::Snappy => "Snappy",
            Self::Lz4 => "LZ4",
            Self::Lzo => "LZO",
            Self::Zstd => "zstd",
            Self::Brotli => "Brotli",
        }
    }

    /// The levels that [`Codec::compress`] takes, if the codec has any.
    pub fn levels(self) -> Option<RangeInclusive<i32>> {
        match self {
            Self::Deflate | Self::Gzip => Some(1..=12),
            Self::Zstd => Some(-7..=22),
            Self::Brotli => Some(0..=11),
            Self::Snappy | Self::Lz4 | Self::Lzo => None,
        }
    }

    pub fn default_level(self) -> i32 {
        match self {
            Self::Deflate | Self::Gzip | Self::Brotli => 4,
            Self::Zstd => 3,
            Self::Snappy | Self::Lz4 | Self::Lzo => 0,
        }
    }

    fn failure(self, cause: impl Display) -> Error {
        Error::Codec { codec: self.name(), cause: cause.to_string().into() }
    }

    /// Decompresses `input` into the front of `out` and returns the length. A block larger than `out` is an error.
    pub fn decompress(self, input: &[u8], out: &mut [u8]) -> Result<usize> {
        CONTEXTS.with_borrow_mut(|contexts| match self {
            Self::Deflate => {
                contexts.inflater.get_or_insert_default().deflate_decompress(input, out).map_err(|e| self.failure(e))
            }
            Self::Gzip => {
                contexts.inflater.get_or_insert_default().gzip_decompress(input, out).map_err(|e| self.failure(e))
            }
            Self::Snappy => snappy::decompress(input, out),
            Self::Lz4 => lz4_flex::block::decompress_into(input, out).map_err(|e| self.failure(e)),
            Self::Lzo => lzokay::decompress::decompress(input, out).map_err(|e| self.failure(format!("{e:?}"))),
            Self::Zstd => {
                let context = contexts.zstd_in.get_or_insert_default();
                context.decompress(out, input).map_err(|code| self.failure(zstd::zstd_safe::get_error_name(code)))
            }
            Self::Brotli => read_all(self.brotli_stream(input)?, out).map_err(|e| self.failure(e)),
        })
    }

    /// Appends a block whose length is not known, only that it is at most `limit`.
    pub fn decompress_append(self, input: &[u8], limit: usize, out: &mut Vec<u8>) -> Result<()> {
        const LARGEST_SCRATCH: usize = 8 << 20;
        let stated = match self {
            Self::Snappy => return snappy::decompress_append(input, limit, out),
            Self::Zstd => zstd::zstd_safe::find_frame_compressed_size(input)
                .is_ok_and(|frame| frame == input.len())
                .then(|| Some(zstd::zstd_safe::get_frame_content_size(input).ok()?? as usize))
                .flatten(),
            // A scratch buffer as large as `limit` would stay with the thread.
            Self::Lz4 if limit > LARGEST_SCRATCH => {
                Some(lz4_length(input).ok_or_else(|| self.failure("a copy or literal is out of range"))?)
            }
            _ => None,
        };
        if let Some(length) = stated {
            return append(out, length.min(limit), |room| self.decompress(input, room));
        }
        // Going through one buffer a thread spares each stream a buffer of the largest size.
        SCRATCH.with_borrow_mut(|scratch| {
            scratch.resize(limit.max(scratch.len()), 0);
            let length = self.decompress(input, &mut scratch[..limit])?;
            out.extend_from_slice(&scratch[..length]);
            Ok(())
        })
    }

    /// Appends a block that is said to hold `length` bytes, far more than its size suggests.
    ///
    /// Memory is taken as the block proves to need it, and running out is an error.
    pub fn decompress_doubted(self, input: &[u8], length: usize, out: &mut Vec<u8>) -> Result<()> {
        const GRANTED: usize = 8 << 20;
        let mut stream: Box<dyn Read> = match self {
            Self::Zstd if length > GRANTED => Box::new(zstd::Decoder::with_buffer(input).map_err(|e| self.failure(e))?),
            Self::Brotli if length > GRANTED => Box::new(self.brotli_stream(input)?),
            _ => return append(out, length.min(GRANTED), |room| self.decompress(input, room)),
        };
        // One byte more shows a block that is too long.
        let (end, mut step) = (out.len() + length + 1, GRANTED);
        while step > 0 {
            out.try_reserve_exact(step).map_err(|_| Error::Unsupported("a block holds more bytes than memory does"))?;
            let filled = stream.by_ref().take(step as u64).read_to_end(out).map_err(|e| self.failure(e))?;
            step = if filled < step { 0 } else { (2 * step).min(end - out.len()) };
        }
        Ok(())
    }

    /// An extension that no file format uses would have the decoder take a window of a gigabyte.
    fn brotli_stream(self, input: &[u8]) -> Result<impl Read> {
        const LARGE_WINDOW: u8 = 0x11;
        match input.first() {
            Some(&LARGE_WINDOW) => Err(self.failure("its window is larger than RFC 7932 allows")),
            _ => Ok(brotli::Decompressor::new(input, 1 << 16)),
        }
    }

    /// Appends the compressed form of `input` to `out`.
    pub fn compress(self, level: i32, input: &[u8], out: &mut Vec<u8>) -> Result<()> {
        CONTEXTS.with_borrow_mut(|contexts| match self {
            Self::Deflate | Self::Gzip => {
                contexts.deflater.take_if(|(held, _)| *held != level);
                let effort = libdeflater::CompressionLvl::new(level).map_err(|_| self.failure("no such level"))?;
                let (_, deflater) =
                    contexts.deflater.get_or_insert_with(|| (level, libdeflater::Compressor::new(effort)));
                append(out, deflater.gzip_compress_bound(input.len()), |room| match self {
                    Self::Gzip => deflater.gzip_compress(input, room).map_err(|e| self.failure(e)),
                    _ => deflater.deflate_compress(input, room).map_err(|e| self.failure(e)),
                })
            }
            Self::Snappy => {
                let encoder = contexts.snappy.get_or_insert_with(snap::raw::Encoder::new);
                append(out, snap::raw::max_compress_len(input.len()), |room| {
                    encoder.compress(input, room).map_err(|e| self.failure(e))
                })
            }
            Self::Lz4 => append(out, lz4_flex::block::get_maximum_output_size(input.len()), |room| {
                lz4_flex::block::compress_into(input, room).map_err(|e| self.failure(e))
            }),
            Self::Lzo => Err(Error::Unsupported("LZO can be read but not written")),
            Self::Zstd => {
                let context = contexts.zstd_out.get_or_insert_default();
                append(out, zstd::zstd_safe::compress_bound(input.len()), |room| {
                    context
                        .compress(room, input, level)
                        .map_err(|code| self.failure(zstd::zstd_safe::get_error_name(code)))
                })
            }
            Self::Brotli => {
                let settings =
                    brotli::enc::BrotliEncoderParams { quality: level, size_hint: input.len(), ..Default::default() };
                brotli::BrotliCompress(&mut &*input, out, &settings).map(drop).map_err(|e| self.failure(e))
            }
        })
    }
}

/// What an LZ4 block holds, by the lengths of its literals and copies.
fn lz4_length(mut block: &[u8]) -> Option<usize> {
    let extended = |short: u8, block: &mut &[u8]| {
        let (mut length, mut goes_on) = (usize::from(short), short == 15);
        while goes_on {
            let more = *block.split_off_first()?;
            (length, goes_on) = (length + usize::from(more), more == 255);
        }
        Some(length)
    };
    let mut total = 0;
    loop {
        let token = *block.split_off_first()?;
        let literal = extended(token >> 4, &mut block)?;
        total += block.split_off(..literal)?.len();
        if block.is_empty() {
            return Some(total);
        }
        let offset = u16::from_le_bytes(block.split_off(..2)?.try_into().ok()?);
        total += (1..=total).contains(&offset.into()).then_some(4 + extended(token & 15, &mut block)?)?;
    }
}

/// Gives `fill` up to `bound` new bytes of `out`, and keeps as many as it says it wrote.
fn append(out: &mut Vec<u8>, bound: usize, fill: impl FnOnce(&mut [u8]) -> Result<usize>) -> Result<()> {
    let start = out.len();
    out.resize(start + bound, 0);
    let written = fill(&mut out[start..])?;
    out.truncate(start + written);
    Ok(())
}

/// Reads a decompressing stream to its end, which must come within `out`. Returns the length.
pub fn read_all(mut stream: impl Read, out: &mut [u8]) -> std::io::Result<usize> {
    let mut filled = 0;
    while filled < out.len() {
        match stream.read(&mut out[filled..])? {
            0 => return Ok(filled),
            count => filled += count,
        }
    }
    match stream.read(&mut [0])? {
        0 => Ok(filled),
        _ => Err(std::io::Error::other("it holds more bytes than declared")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_round_trip_and_overruns_are_errors() {
        let input: Vec<u8> = (0..50_000_u32).flat_map(|n| (n % 700).to_le_bytes()).collect();
        for codec in [Codec::Deflate, Codec::Gzip, Codec::Snappy, Codec::Lz4, Codec::Zstd, Codec::Brotli] {
            let mut packed = vec![7];
            codec.compress(codec.default_level(), &input, &mut packed).unwrap();
            assert!(packed[0] == 7 && packed.len() < input.len() / 2, "{codec:?}");
            let mut out = vec![0; input.len() + 5];
            assert_eq!(codec.decompress(&packed[1..], &mut out), Ok(input.len()));
            assert_eq!(out[..input.len()], input);
            assert!(codec.decompress(&packed[1..], &mut out[..100]).is_err(), "{codec:?}");
        }
    }
}
