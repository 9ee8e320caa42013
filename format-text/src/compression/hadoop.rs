//! Hadoop's framing for Snappy and LZ4.
//!
//! A block is its plain length, then chunks until that length is reached. A chunk is its own length and raw
//! compressed bytes. Lengths are big-endian and 32 bits.

use std::io::{self, BufRead, Cursor, Read};

use pilaster_encoding::codec::Codec;
use pilaster_scan::limits;
use pilaster_scan::{Error, Result};

/// Hadoop decompresses a chunk into one buffer, which is 64 KiB in its older releases.
const BLOCK_BYTES: usize = 52 << 10;

pub fn write_blocks(codec: Codec, text: &[u8], out: &mut Vec<u8>) -> Result<()> {
    for block in text.chunks(BLOCK_BYTES) {
        out.extend_from_slice(&(block.len() as u32).to_be_bytes());
        out.extend_from_slice(&[0; 4]);
        let start = out.len();
        codec.compress(0, block, out)?;
        let length = (out.len() - start) as u32;
        out[start - 4..start].copy_from_slice(&length.to_be_bytes());
    }
    Ok(())
}

pub struct HadoopBlocks<R> {
    codec: Codec,
    source: R,
    left_in_block: usize,
    chunk: Vec<u8>,
    ready: Cursor<Vec<u8>>,
}

impl<R: BufRead> HadoopBlocks<R> {
    pub fn new(codec: Codec, source: R) -> Self {
        Self { codec, source, left_in_block: 0, chunk: Vec::new(), ready: Cursor::default() }
    }

    fn length(&mut self) -> io::Result<usize> {
        let mut bytes = [0; 4];
        self.source.read_exact(&mut bytes)?;
        Ok(u32::from_be_bytes(bytes) as usize)
    }

    fn start_block(&mut self) -> io::Result<()> {
        self.left_in_block = self.length()?;
        let tool = match self.left_in_block {
            0x0422_4d18 => "lz4 -dc",
            0xff06_0000 => "snzip -dc",
            _ => return Ok(()),
        };
        let message = format!("this is the {} frame format, and only Hadoop's blocks are supported", self.codec.name());
        Err(Error::unsupported(message).with_help(format!("pipe it in through `{tool}`")).into())
    }

    fn read_chunk(&mut self) -> io::Result<()> {
        let length = self.length()?;
        self.chunk.clear();
        if (&mut self.source).take(length as u64).read_to_end(&mut self.chunk)? < length {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        let plain = self.ready.get_mut();
        plain.clear();
        self.codec
            .decompress_append(&self.chunk, self.left_in_block.min(limits::BYTES.most), plain)
            .map_err(Error::from)?;
        self.left_in_block -= plain.len();
        self.ready.set_position(0);
        Ok(())
    }
}

impl<R: BufRead> Read for HadoopBlocks<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while self.ready.fill_buf()?.is_empty() {
            match self.left_in_block {
                0 if self.source.fill_buf()?.is_empty() => break,
                0 => self.start_block()?,
                _ => self.read_chunk()?,
            }
        }
        self.ready.read(out)
    }
}
