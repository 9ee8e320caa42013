//! `BYTE_STREAM_SPLIT`: the first byte of every value, then the second, and so on.

use crate::simd::vectorized;
use crate::{Error, Result};

/// The plain form of values that are `width` bytes wide.
pub fn decode(streams: &[u8], width: usize) -> Result<Vec<u8>> {
    if width == 0 || !streams.len().is_multiple_of(width) {
        return Err(Error::Corrupt("split byte streams differ in length"));
    }
    let (count, mut plain) = (streams.len() / width, vec![0; streams.len()]);
    vectorized(
        #[inline(always)]
        || match width {
            4 => join::<4>(streams, &mut plain),
            8 => join::<8>(streams, &mut plain),
            _ => {
                for (row, value) in plain.chunks_exact_mut(width).enumerate() {
                    value.iter_mut().enumerate().for_each(|(stream, byte)| *byte = streams[stream * count + row]);
                }
            }
        },
    );
    Ok(plain)
}

#[inline(always)]
fn join<const WIDTH: usize>(streams: &[u8], plain: &mut [u8]) {
    let values = plain.as_chunks_mut::<WIDTH>().0;
    let count = values.len();
    let streams: [&[u8]; WIDTH] = std::array::from_fn(|stream| &streams[stream * count..][..count]);
    for (row, value) in values.iter_mut().enumerate() {
        let word = (0..WIDTH).fold(0, |word, stream| word | u64::from(streams[stream][row]) << (8 * stream));
        value.copy_from_slice(&word.to_le_bytes()[..WIDTH]);
    }
}

/// Appends the streams of plain values that are `width` bytes wide.
pub fn encode(plain: &[u8], width: usize, out: &mut Vec<u8>) {
    vectorized(
        #[inline(always)]
        || {
            for stream in 0..width {
                let shift = 8 * stream;
                match width {
                    4 => out.extend(plain.as_chunks().0.iter().map(|&v| (u32::from_le_bytes(v) >> shift) as u8)),
                    8 => out.extend(plain.as_chunks().0.iter().map(|&v| (u64::from_le_bytes(v) >> shift) as u8)),
                    _ => out.extend(plain.chunks_exact(width).map(|value| value[stream])),
                }
            }
        },
    );
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_width_round_trips() {
        let plain: Vec<u8> = (0..240).collect();
        for width in [1, 2, 4, 5, 8, 16] {
            let mut streams = Vec::new();
            encode(&plain, width, &mut streams);
            assert_eq!(streams[..3], [0, width as u8, 2 * width as u8]);
            assert_eq!(decode(&streams, width).unwrap(), plain);
        }
        assert!(decode(&plain, 7).is_err());
    }
}
