//! A Snappy decoder with no branch on the kind of element.
//!
//! Literals and copies alternate unpredictably, so a decoder that branches on them spends most of its time on
//! mispredictions. Here both become one fixed-size move from a selected address. What does not fit that mould (long
//! literals, overlapping copies, the ends of the buffers) takes a checked step.
//!
//! Each element's place depends on the one before, which leaves most of a core idle. Two blocks taken in turns fill it.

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
    unsafe { decode(elements, out.as_mut_ptr(), 0, length) }?;
    Ok(length)
}

/// Appends a block of at most `limit` bytes, without clearing the room first.
pub fn decompress_append(input: &[u8], limit: usize, out: &mut Vec<u8>) -> Result<()> {
    let (length, elements) = split_header(input, limit)?;
    out.reserve(length);
    // SAFETY: `length` bytes were reserved, and on success `decode` has written all of them.
    unsafe {
        decode(elements, out.spare_capacity_mut().as_mut_ptr().cast(), 0, length)?;
        out.set_len(out.len() + length);
    }
    Ok(())
}

/// [`decompress_append`] for two blocks, each with its limit. After an error nothing has been appended.
pub fn decompress_two(blocks: [(&[u8], usize); 2], mut outs: [&mut Vec<u8>; 2]) -> Result<()> {
    let [first, second] = blocks.map(|(input, limit)| split_header(input, limit));
    let headers = [first?, second?];
    let mut lanes: [Lane; 2] = std::array::from_fn(|at| {
        let (length, elements) = headers[at];
        outs[at].reserve(length);
        Lane { rest: elements, out: outs[at].spare_capacity_mut().as_mut_ptr().cast(), written: 0, length }
    });
    // SAFETY: each lane has `length` reserved bytes of its own vector, and on success `decode` has written all of them.
    unsafe {
        decode_in_turns(&mut lanes)?;
        lanes.iter().try_for_each(|lane| decode(lane.rest, lane.out, lane.written, lane.length))?;
        outs.iter_mut().zip(lanes).for_each(|(out, lane)| out.set_len(out.len() + lane.length));
    }
    Ok(())
}

/// A block that is being decoded.
struct Lane<'a> {
    rest: &'a [u8],
    out: *mut u8,
    written: usize,
    length: usize,
}

/// Decodes an element of each block in turn, until either is near its end.
///
/// # Safety
/// As for [`decode`], for each lane.
unsafe fn decode_in_turns(lanes: &mut [Lane; 2]) -> Result<()> {
    loop {
        // A quick step takes and makes at most `MOVE` bytes, so this many need no look at the ends.
        let room = |lane: &Lane| (lane.rest.len().min(lane.length - lane.written) / MOVE).saturating_sub(2);
        let steps = room(&lanes[0]).min(room(&lanes[1]));
        if steps == 0 {
            return Ok(());
        }
        // SAFETY: before each of `steps` quick steps, `2 * MOVE` bytes of input and of output are left, as they need.
        // The pointers only move within the lane's input and output, and the caller's promise is passed on.
        unsafe {
            let [mut first, mut second] = lanes.each_ref().map(|lane| (lane.rest.as_ptr(), lane.out.add(lane.written)));
            let mut stopped = None;
            for _ in 0..steps {
                if !quick_step(&mut first, lanes[0].out) {
                    stopped = Some(0);
                    break;
                }
                if !quick_step(&mut second, lanes[1].out) {
                    stopped = Some(1);
                    break;
                }
            }
            for (lane, (read, written)) in lanes.iter_mut().zip([first, second]) {
                lane.rest = &lane.rest[read.offset_from_unsigned(lane.rest.as_ptr())..];
                lane.written = written.offset_from_unsigned(lane.out);
            }
            if let Some(lane) = stopped.map(|at| &mut lanes[at]) {
                let (consumed, produced) = checked_step(lane.rest, lane.out, lane.written, lane.length)?;
                (lane.rest, lane.written) = (&lane.rest[consumed..], lane.written + produced);
            }
        }
    }
}

/// Decodes the element at the first pointer to the second and moves both on, unless it needs a checked step.
///
/// # Safety
/// As for [`move_element`].
#[inline(always)]
unsafe fn quick_step((at, to): &mut (*const u8, *mut u8), out: *mut u8) -> bool {
    // SAFETY: the caller's promise is passed on, and both steps are shorter than the room that it leaves.
    unsafe {
        let element = TAGS[usize::from(at.read())];
        let is_done = move_element(element, *at, *to, out);
        if is_done {
            (*at, *to) = (at.add(element.stored.into()), to.add(element.size.into()));
        }
        is_done
    }
}

/// Writes the element at `at` to `to` with fixed-size moves, or returns false if those will not do.
///
/// # Safety
/// `2 * MOVE` bytes of input must follow `at`, and `MOVE` bytes of output `to`. The output is filled from `out` to `to`.
#[inline(always)]
unsafe fn move_element(element: Element, at: *const u8, to: *mut u8, out: *mut u8) -> bool {
    // SAFETY: the input covers a literal's move, and a copy starts `offset` bytes back, which is checked to be filled.
    unsafe {
        let stated = u16::from_le(at.add(1).cast::<u16>().read_unaligned());
        let (size, offset) =
            (usize::from(element.size), usize::from(stated & element.offset_mask | element.offset_high));
        if offset < size || offset > to.offset_from_unsigned(out) {
            return false;
        }
        let from = select_unpredictable(element.offset_mask == 0, at.add(1), to.sub(offset));
        move_bytes::<16>(from, to);
        if size > 16 {
            move_bytes::<{ MOVE - 16 }>(from.add(16), to.add(16));
        }
        true
    }
}

/// What a tag says.
#[derive(Clone, Copy)]
#[repr(align(8))]
struct Element {
    size: u8,
    /// With the tag.
    stored: u8,
    /// The offset's bits in the tag, and a mask for its bits in the next two bytes.
    offset_high: u16,
    offset_mask: u16,
}

/// A literal gets an offset equal to its length, which passes the overlap test; rare elements get one that fails it.
static TAGS: [Element; 256] = {
    let (mut tags, mut tag) = ([Element { size: 1, stored: 0, offset_high: 0, offset_mask: 0 }; 256], 0);
    while tag < 256 {
        let high = (tag >> 2) as u8;
        let (size, stored, offset_high, offset_mask) = match tag & 3 {
            0 if high < 60 => (high + 1, high + 2, high as u16 + 1, 0),
            1 => (4 + (high & 7), 2, (tag as u16 >> 5) << 8, 0xff),
            2 => (high + 1, 3, 0, 0xffff),
            _ => (1, 0, 0, 0),
        };
        tags[tag] = Element { size, stored, offset_high, offset_mask };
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

/// Fills the `length` bytes at `out`, of which the first `written` are filled. Bytes that were initialised stay so, also after an error.
///
/// # Safety
/// `out` must be valid for reading and writing `length` bytes, and must not overlap `input`.
unsafe fn decode(input: &[u8], out: *mut u8, mut written: usize, length: usize) -> Result<()> {
    let (fast_input, fast_output) = (input.len().saturating_sub(2 * MOVE), length.saturating_sub(MOVE));
    let mut read = 0;
    while read < input.len() {
        let mut tag = usize::from(input[read]);
        while read < fast_input && written < fast_output {
            // SAFETY: `2 * MOVE` bytes of input follow `read`, which covers the next tag too, and `MOVE` bytes of
            // output follow `written`.
            unsafe {
                let (at, element, is_literal) = (input.as_ptr().add(read), TAGS[tag], tag & 3 == 0);
                if !move_element(element, at, out.add(written), out) {
                    break;
                }
                // Both candidates for the next tag are loaded, which keeps the choice off the longest chain.
                let (after_literal, after_copy) = (2 + (tag >> 2), 1 + (tag & 3));
                let candidates = (at.add(after_literal).read_volatile(), at.add(after_copy).read_volatile());
                read += select_unpredictable(is_literal, after_literal, after_copy);
                tag = select_unpredictable(is_literal, usize::from(candidates.0), usize::from(candidates.1));
                written += usize::from(element.size);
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
            other in compressible(),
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
            let other_block = snap::raw::Encoder::new().compress_vec(&other).unwrap();
            for is_first in [true, false] {
                let (mut blocks, mut outs) = ([(&block[..], plain.len()), (&other_block[..], other.len())], [vec![9], vec![9]]);
                blocks.rotate_left(usize::from(!is_first));
                let decoded = decompress_two(blocks, outs.each_mut()).is_ok();
                outs.rotate_left(usize::from(!is_first));
                prop_assert_eq!(decoded.then(|| (&outs[0][1..], &outs[1][1..])), expected.map(|own| (own, &other[..])));
            }
        }
    }
}
