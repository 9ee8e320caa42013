//! Streams of decompressed text. One that ends early is an error.

use std::io::{self, BufRead, BufReader, ErrorKind, Read};

use flate2::bufread::{MultiGzDecoder, ZlibDecoder};
use pilaster_encoding::codec::Codec;
use pilaster_scan::{Compression, Error, Result};

use super::hadoop::HadoopBlocks;

type Stream = Box<dyn Read + Send>;

/// The codec whose signature starts `head`, for input that has no suffix to go by.
pub fn codec_of_magic(head: &[u8]) -> Option<Compression> {
    match head {
        [0x1f, 0x8b, 8, ..] => Some(Compression::Gzip),
        [0x28, 0xb5, 0x2f, 0xfd, ..] => Some(Compression::Zstd),
        [b'B', b'Z', b'h', _, rest @ ..] if rest.starts_with(b"1AY&SY") => Some(Compression::Bzip2),
        _ => None,
    }
}

pub fn decompressed(source: Stream, compression: Compression) -> Result<Stream> {
    let buffered = |source| BufReader::with_capacity(128 << 10, source);
    let decoder: Stream = match compression {
        Compression::None => return Ok(source),
        Compression::Gzip => Box::new(MultiGzDecoder::new(buffered(source))),
        Compression::Zlib => Box::new(ZlibStreams(ZlibDecoder::new(buffered(source)))),
        Compression::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(buffered(source))),
        Compression::Zstd => Box::new(zstd::Decoder::with_buffer(buffered(source))?),
        Compression::Snappy => Box::new(HadoopBlocks::new(Codec::Snappy, buffered(source))),
        Compression::Lz4 => Box::new(HadoopBlocks::new(Codec::Lz4, buffered(source))),
        other => return Err(super::unsupported(other)),
    };
    Ok(Box::new(Explained { decoder, compression }))
}

/// Zlib streams end to end, which Hadoop reads as one.
struct ZlibStreams(ZlibDecoder<BufReader<Stream>>);

impl Read for ZlibStreams {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = self.0.read(out)?;
            if count > 0 || out.is_empty() || self.0.get_mut().fill_buf()?.is_empty() {
                return Ok(count);
            }
            let source = std::mem::replace(self.0.get_mut(), BufReader::with_capacity(0, Box::new(io::empty())));
            self.0.reset(source);
        }
    }
}

/// Tells a decoder's complaints about its input from failures to read it.
struct Explained {
    decoder: Stream,
    compression: Compression,
}

impl Read for Explained {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let codec = self.compression;
        self.decoder.read(out).map_err(|error| match error.kind() {
            _ if error.raw_os_error().is_some() || error.get_ref().is_some_and(|inner| inner.is::<Error>()) => error,
            ErrorKind::UnexpectedEof => Error::truncated(format!("the {codec} stream is cut off")).into(),
            _ => Error::corrupt(format!("the {codec} stream cannot be decompressed: {error}")).into(),
        })
    }
}
