//! The frames that writers have put around a page's compressed blocks. Each function returns the plain length.

use crate::codec::{Codec, read_all};
use crate::{Error, Result};

/// One or more gzip members.
pub fn gunzip(input: &[u8], out: &mut [u8]) -> Result<usize> {
    if Codec::Gzip.decompress(input, out)? == out.len() {
        return Ok(out.len());
    }
    read_all(flate2::bufread::MultiGzDecoder::new(input), out)
        .map_err(|cause| Error::Codec { codec: Codec::Gzip.name(), cause: cause.to_string().into() })
}

/// Hadoop's blocks: a plain length, then chunks that each follow their own length.
pub fn hadoop_blocks(codec: Codec, mut input: &[u8], out: &mut [u8]) -> Result<usize> {
    const CUT_OFF: Error = Error::Truncated("a compressed block");
    let length = |input: &mut &[u8]| {
        let (length, rest) = input.split_first_chunk().ok_or(CUT_OFF)?;
        *input = rest;
        Ok(u32::from_be_bytes(*length) as usize)
    };
    let mut filled = 0;
    while !input.is_empty() {
        let end = filled + length(&mut input)?;
        while filled < end {
            let chunk = length(&mut input).and_then(|length| input.split_off(..length).ok_or(CUT_OFF))?;
            filled += codec.decompress(chunk, out.get_mut(filled..end).ok_or(CUT_OFF)?)?;
        }
    }
    Ok(filled)
}

/// The deprecated codec `LZ4`, which has meant Hadoop's blocks, the LZ4 frame format and a raw block.
pub fn any_lz4(input: &[u8], out: &mut [u8]) -> Result<usize> {
    let length = out.len();
    if hadoop_blocks(Codec::Lz4, input, out) == Ok(length)
        || read_all(lz4_flex::frame::FrameDecoder::new(input), out).is_ok_and(|filled| filled == length)
    {
        return Ok(length);
    }
    Codec::Lz4.decompress(input, out)
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    const PLAIN: &[u8] = b"one two one two one two one two three";

    fn compressed(codec: Codec, plain: &[u8]) -> Vec<u8> {
        let mut out = Vec::new();
        codec.compress(1, plain, &mut out).unwrap();
        out
    }

    #[test]
    fn lz4_has_three_meanings() {
        let with_length = |bytes: Vec<u8>| [(bytes.len() as u32).to_be_bytes().to_vec(), bytes].concat();
        let chunks = PLAIN.chunks(20).flat_map(|chunk| with_length(compressed(Codec::Lz4, chunk)));
        let hadoop = (PLAIN.len() as u32).to_be_bytes().into_iter().chain(chunks).collect();
        let mut frame = lz4_flex::frame::FrameEncoder::new(Vec::new());
        frame.write_all(PLAIN).unwrap();
        for input in [hadoop, frame.finish().unwrap(), compressed(Codec::Lz4, PLAIN)] {
            let mut out = [0; PLAIN.len()];
            assert_eq!((any_lz4(&input, &mut out), &out[..]), (Ok(PLAIN.len()), PLAIN));
        }
    }

    #[test]
    fn gzip_members_are_joined() {
        let members: Vec<u8> = PLAIN.chunks(20).flat_map(|chunk| compressed(Codec::Gzip, chunk)).collect();
        let mut out = [0; PLAIN.len()];
        assert_eq!((gunzip(&members, &mut out), &out[..]), (Ok(PLAIN.len()), PLAIN));
    }
}
