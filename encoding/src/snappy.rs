//! A Snappy decoder with no branch on the kind of element.
//!
//! Literals and copies alternate unpredictably, so a decoder that branches on them spends most of its time on
//! mispredictions. Here both become one fixed-size move from a selected address. What does not fit that mould (long
//! literals, overlapping copies, the ends of the buffers) takes a checked step.

use std::hint::select_unpredictable;
use std::mem::MaybeUninit;
use std::ptr;

use crate::{Error, Result, varint};

/// The longest copy, and more than the longest literal that has its length in the tag.
const MOVE: usize = 64;

fn damaged(cause: &str) -> Error {
    Error::Codec { codec: "Snappy", cause: cause.into() }
}

/// The stated length, and the elements.
fn split_header(mut input: &[u8], limit: usize) -> Result<(usize, &[u8])> {
    let length = varint::read(&mut input)?;
    if length > limit.min(input.len().saturating_mul(MOVE)) as u64 {
        return Err(damaged("it states more bytes than it may hold"));
    }
    Ok((length as usize, input))
}

/// Decompresses into the front of `out` and returns the length.
pub fn decompress(input: &[u8], out: &mut [u8]) -> Result<usize> {
    let (length, elements) = split_header(input, out.len())?;
    // SAFETY: `out` has `length` bytes and is borrowed apart from `input`.
    unsafe { decode(elements, out.as_mut_ptr(), length) }?;
    Ok(length)
}

/// Appends a block of at most `limit` bytes, without clearing the room first.
pub fn decompress_append(input: &[u8], limit: usize, out: &mut Vec<u8>) -> Result<()> {
    let (length, elements) = split_header(input, limit)?;
    out.reserve(length);
    // SAFETY: `length` bytes were reserved, and on success `decode` has written all of them.
    unsafe {
        decode(elements, out.spare_capacity_mut().as_mut_ptr().cast(), length)?;
        out.set_len(out.len() + length);
    }
    Ok(())
}

/// By tag: the length, the offset's bits in the tag, and a mask for its bits in the next two bytes.
/// A literal gets an offset equal to its length, which passes the overlap test; rare elements get one that fails it.
static TAGS: [(u8, u16, u16); 256] = {
    let (mut tags, mut tag) = ([(1, 0, 0); 256], 0);
    while tag < 256 {
        let high = (tag >> 2) as u8;
        match tag & 3 {
            0 if high < 60 => tags[tag] = (high + 1, high as u16 + 1, 0),
            1 => tags[tag] = (4 + (high & 7), (tag as u16 >> 5) << 8, 0xff),
            2 => tags[tag] = (high + 1, 0, 0xffff),
            _ => {}
        }
        tag += 1;
    }
    tags
};

/// Moves `N` bytes that need not be initialised. The ranges may overlap.
///
/// # Safety
/// Both pointers must be valid for `N` bytes.
#[inline(always)]
unsafe fn move_bytes<const N: usize>(from: *const u8, to: *mut u8) {
    // SAFETY: the caller vouches for both ranges, and the whole source is read before anything is written.
    unsafe { to.cast::<MaybeUninit<[u8; N]>>().write_unaligned(from.cast::<MaybeUninit<[u8; N]>>().read_unaligned()) }
}

/// Fills `length` bytes at `out`. Bytes that were initialised stay so, also after an error.
///
/// # Safety
/// `out` must be valid for reading and writing `length` bytes, and must not overlap `input`.
unsafe fn decode(input: &[u8], out: *mut u8, length: usize) -> Result<()> {
    let (fast_input, fast_output) = (input.len().saturating_sub(2 * MOVE), length.saturating_sub(MOVE));
    let (mut read, mut written) = (0, 0);
    while read < input.len() {
        let mut tag = usize::from(input[read]);
        while read < fast_input && written < fast_output {
            // SAFETY: `2 * MOVE` bytes of input follow `read`, which covers the next tag and a literal's move, and `MOVE`
            // bytes of output follow `written`. A copy starts `offset` bytes back, which is checked to be in the output.
            unsafe {
                let at = input.as_ptr().add(read);
                let (size, offset_high, offset_mask) = TAGS[tag];
                let size = usize::from(size);
                let offset =
                    usize::from(u16::from_le(at.add(1).cast::<u16>().read_unaligned()) & offset_mask | offset_high);
                if offset < size || offset > written {
                    break;
                }
                let is_literal = tag & 3 == 0;
                let from = select_unpredictable(is_literal, at.add(1), out.add(written - offset));
                move_bytes::<16>(from, out.add(written));
                if size > 16 {
                    move_bytes::<{ MOVE - 16 }>(from.add(16), out.add(written + 16));
                }
                // Both candidates for the next tag are loaded, which keeps the choice off the longest chain.
                let (after_literal, after_copy) = (2 + (tag >> 2), 1 + (tag & 3));
                let candidates = (at.add(after_literal).read_volatile(), at.add(after_copy).read_volatile());
                read += select_unpredictable(is_literal, after_literal, after_copy);
                tag = select_unpredictable(is_literal, usize::from(candidates.0), usize::from(candidates.1));
                written += size;
            }
        }
        // SAFETY: the caller's promise is passed on, and the first `written` bytes are filled.
        let (consumed, produced) = unsafe { checked_step(&input[read..], out, written, length) }?;
        read += consumed;
        written += produced;
    }
    if written == length { Ok(()) } else { Err(damaged("it holds fewer bytes than it states")) }
}

/// Decodes the element at the front of `input`, which is not empty. Returns the bytes consumed and produced.
///
/// # Safety
/// As for [`decode`], and `written` must be at most `length`.
#[inline(always)]
unsafe fn checked_step(input: &[u8], out: *mut u8, written: usize, length: usize) -> Result<(usize, usize)> {
    let (tag, room) = (usize::from(input[0]), length - written);
    let trailer = |bytes: usize| match input.get(1..5) {
        Some(four) => Some(u32::from_le(bytemuck::pod_read_unaligned(four)) as usize & ((1 << (8 * bytes)) - 1)),
        None => Some(input.get(1..=bytes)?.iter().rfold(0, |number, &byte| number << 8 | usize::from(byte))),
    };
    if tag & 3 == 0 {
        let extra = (tag >> 2).saturating_sub(59);
        let size = if extra == 0 { Some(tag >> 2) } else { trailer(extra) };
        let literal =
            size.and_then(|size| input.get(1 + extra..)?.get(..=size)).filter(|literal| literal.len() <= room);
        let literal = literal.ok_or_else(|| damaged("a literal is too long"))?;
        // SAFETY: the literal fits the room, and the buffers do not overlap.
        unsafe { ptr::copy_nonoverlapping(literal.as_ptr(), out.add(written), literal.len()) };
        return Ok((1 + extra + literal.len(), literal.len()));
    }
    let extra = 1 << ((tag & 3) - 1);
    let (size, offset_high) = if extra == 1 { (4 + (tag >> 2 & 7), tag >> 5 << 8) } else { ((tag >> 2) + 1, 0) };
    let offset =
        trailer(extra).map(|low| low | offset_high).filter(|offset| (1..=written).contains(offset) && size <= room);
    let offset = offset.ok_or_else(|| damaged("a copy is out of range"))?;
    // SAFETY: the copy starts inside the filled output and fits the room; the wide moves are made only with 16 to spare.
    unsafe {
        let (to, from) = (out.add(written), out.add(written - offset));
        if size + 16 > room {
            (0..size).for_each(|index| to.add(index).write(from.add(index).read()));
        } else {
            // Each move doubles the stretch that repeats, until moves no longer overlap.
            let mut done = 0;
            while done < size && offset + done < 16 {
                move_bytes::<16>(from, to.add(done));
                done = 2 * done + offset;
            }
            let period = offset + done;
            while done < size {
                move_bytes::<16>(to.add(done).sub(period), to.add(done));
                done += 16;
            }
        }
    }
    Ok((1 + extra, size))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Noise, and repeats of every period.
    fn compressible() -> impl Strategy<Value = Vec<u8>> {
        let stretch = (
            prop_oneof![prop::collection::vec(0..4_u8, 1..20), prop::collection::vec(any::<u8>(), 1..400)],
            1..9_usize,
        );
        prop::collection::vec(stretch, 0..30)
            .prop_map(|all| all.iter().flat_map(|(bytes, times)| bytes.repeat(*times)).collect())
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 600, rng_seed: RngSeed::Fixed(2), ..Default::default() })]
        #[test]
        fn agrees_with_the_snap_crate_on_whole_and_damaged_blocks(
            plain in compressible(),
            damage in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 0..3),
        ) {
            let mut block = snap::raw::Encoder::new().compress_vec(&plain).unwrap();
            for (index, byte) in damage {
                *index.get_mut(&mut block) = byte;
            }
            let mut expected = vec![0; plain.len()];
            let expected = snap::raw::Decoder::new().decompress(&block, &mut expected).ok().map(|length| &expected[..length]);
            let (mut filled, mut appended) = (vec![0; plain.len()], vec![9]);
            prop_assert_eq!(decompress(&block, &mut filled).ok().map(|length| &filled[..length]), expected);
            prop_assert_eq!(decompress_append(&block, plain.len(), &mut appended).ok().map(|()| &appended[1..]), expected);
        }
    }
}
