//! Compressed text, in the forms that Hadoop's codecs give it.

mod decompress;
mod hadoop;

use flate2::{Compress, FlushCompress};
use pilaster_encoding::codec::Codec;
use pilaster_scan::{Compression, Error, Result, WriteOptions};
use std::io::Write;
use zlib_rs::adler32::{adler32, adler32_combine};

pub use decompress::{codec_of_magic, decompressed};

/// The codec that a lower-case suffix such as `gz` stands for.
pub fn codec_of_suffix(suffix: &str) -> Option<Compression> {
    Some(match suffix {
        "gz" | "gzip" => Compression::Gzip,
        "deflate" => Compression::Zlib,
        "bz2" => Compression::Bzip2,
        "zst" | "zstd" => Compression::Zstd,
        "snappy" => Compression::Snappy,
        "lz4" => Compression::Lz4,
        _ => return None,
    })
}

fn unsupported(compression: Compression) -> Error {
    Error::unsupported(format!("text compressed with {compression} is not supported"))
        .with_help("the codecs for text are gzip, deflate, bzip2, zstd, snappy and lz4")
}

/// Compresses parts of a file independently, so that they make one valid file when joined.
#[derive(Clone, Copy)]
pub enum Compressor {
    None,
    /// Each part is a gzip member or a zstd frame.
    Members(Codec, i32),
    Bzip2(u32),
    HadoopBlocks(Codec),
    /// One zlib stream, since most readers stop after the first. Each part ends on a byte boundary.
    Zlib(u32),
}

/// A compressed part.
#[derive(Clone)]
pub struct Packed {
    #[doc(hidden)]
    pub bytes: Vec<u8>,
    /// For zlib, the Adler-32 and length of the text.
    checksum: (u32, u64),
}

impl Compressor {
    pub fn new(compression: Option<Compression>, level: Option<i32>) -> Result<Self> {
        let checked = |codec| WriteOptions { level, ..WriteOptions::default() }.checked_level(codec);
        let members = |codec: Codec| Ok(Self::Members(codec, checked(Some(codec))?.unwrap_or(codec.default_level())));
        let up_to_nine = |name, usual| match level.unwrap_or(usual) {
            level @ 1..=9 => Ok(level as u32),
            level => {
                Err(Error::invalid_argument(format!("{name} has no level {level}")).with_help("choose from 1 to 9"))
            }
        };
        match compression.unwrap_or(Compression::None) {
            Compression::None => checked(None).map(|_| Self::None),
            Compression::Gzip => members(Codec::Gzip),
            Compression::Zstd => members(Codec::Zstd),
            Compression::Bzip2 => up_to_nine("bzip2", 9).map(Self::Bzip2),
            Compression::Zlib => up_to_nine("deflate", Codec::Deflate.default_level()).map(Self::Zlib),
            Compression::Snappy => checked(Some(Codec::Snappy)).map(|_| Self::HadoopBlocks(Codec::Snappy)),
            Compression::Lz4 => checked(Some(Codec::Lz4)).map(|_| Self::HadoopBlocks(Codec::Lz4)),
            other => Err(unsupported(other)),
        }
    }

    pub fn pack(self, text: Vec<u8>) -> Result<Packed> {
        let (mut bytes, mut checksum) = (Vec::new(), (1, 0));
        match self {
            Self::None => bytes = text,
            Self::Members(codec, level) => codec.compress(level, &text, &mut bytes)?,
            Self::HadoopBlocks(codec) => hadoop::write_blocks(codec, &text, &mut bytes)?,
            Self::Bzip2(level) => {
                let mut encoder = bzip2::write::BzEncoder::new(&mut bytes, bzip2::Compression::new(level));
                encoder.write_all(&text)?;
                encoder.finish()?;
            }
            Self::Zlib(level) => {
                bytes.reserve(zlib_rs::compress_bound(text.len()) + 64);
                let mut deflater = Compress::new(flate2::Compression::new(level), false);
                deflater.compress_vec(&text, &mut bytes, FlushCompress::Sync).map_err(std::io::Error::from)?;
                checksum = (adler32(1, &text), text.len() as u64);
            }
        }
        Ok(Packed { bytes, checksum })
    }
}

/// Joins packed parts into a file.
#[derive(Clone)]
pub struct Joiner {
    compressor: Compressor,
    /// The Adler-32 of all text so far, once there is a part.
    checksum: Option<u32>,
}

impl Joiner {
    pub fn new(compressor: Compressor) -> Self {
        Self { compressor, checksum: None }
    }

    pub fn append(&mut self, part: &Packed, out: &mut dyn Write) -> Result<()> {
        const ZLIB_HEADER: [u8; 2] = [0x78, 0x9c];
        if let (Compressor::Zlib(_), None) = (self.compressor, self.checksum) {
            out.write_all(&ZLIB_HEADER)?;
        }
        self.checksum = Some(adler32_combine(self.checksum.unwrap_or(1), part.checksum.0, part.checksum.1));
        Ok(out.write_all(&part.bytes)?)
    }

    pub fn finish(&mut self, out: &mut dyn Write) -> Result<()> {
        const EMPTY_LAST_BLOCK: [u8; 2] = [3, 0];
        if self.checksum.is_none() {
            self.append(&self.compressor.pack(Vec::new())?, out)?;
        }
        if let (Compressor::Zlib(_), Some(checksum)) = (self.compressor, self.checksum) {
            out.write_all(&[&EMPTY_LAST_BLOCK[..], &checksum.to_be_bytes()].concat())?;
        }
        Ok(())
    }
}
