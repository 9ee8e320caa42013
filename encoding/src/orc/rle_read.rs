//! Decodes integer runs, versions 1 and 2.
//!
//! Runs are decoded whole, straight into memory that nobody has cleared, with no check for the end of either buffer
//! inside a run: there are always [`INPUT_SLACK`] bytes and [`OUTPUT_SLACK`] values of room.

use std::mem::MaybeUninit;

use super::bitpack::{Lane, READ_SLACK, big_endian_at, unpack};
use super::{MAX_RUN, WIDTHS, fixed_width};
use crate::simd::vectorized;
use crate::varint::{self, unzigzag};
use crate::{Error, Result};

/// More than the longest run: a header, a base, 512 values and 31 patches of 64 bits.
pub const INPUT_SLACK: usize = 32 + 8 * (MAX_RUN + 32) + READ_SLACK;
pub const OUTPUT_SLACK: usize = MAX_RUN + 16;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Version {
    V1,
    V2,
}

/// Appends whole runs until `out` has `wanted` values or fewer than [`INPUT_SLACK`] bytes are left.
///
/// Returns the bytes consumed.
pub fn read_runs<T: Lane>(
    version: Version,
    signed: bool,
    input: &[u8],
    out: &mut Vec<T>,
    wanted: usize,
) -> Result<usize> {
    let missing = wanted.saturating_sub(out.len());
    out.reserve(missing + OUTPUT_SLACK - 1);
    let room = &mut out.spare_capacity_mut()[..missing + OUTPUT_SLACK - 1];
    let (consumed, produced) = match (version, signed) {
        (Version::V1, _) => each_run(input, room, |input, out| run_v1(signed, input, out)),
        (Version::V2, true) => runs_v2::<T, true>(input, room),
        (Version::V2, false) => runs_v2::<T, false>(input, room),
    }?;
    // SAFETY: each run writes as many values at the front of its room as it reports.
    unsafe { out.set_len(out.len() + produced) };
    Ok(consumed)
}

/// Passes over whole runs of version 2 by their headers, up to `most` values or the last [`INPUT_SLACK`] bytes.
///
/// Returns the bytes and the values passed.
pub fn skip_runs(input: &[u8], most: usize) -> Result<(usize, usize)> {
    let (mut consumed, mut skipped) = (0, 0);
    while let Some(run) = input[consumed..].first_chunk::<INPUT_SLACK>() {
        let (code, count) = long_header(run);
        let width = WIDTHS[code].into();
        let (bytes, count) = match run[0] >> 6 {
            0 => (usize::from(run[0] >> 3) + 2, usize::from(run[0] & 7) + 3),
            1 => (2 + packed_len(count, width), count),
            2 => (Patches::of(run, width, count)?.end(), count),
            _ => {
                let (header, packed) =
                    (delta_header::<false>(run)?.0, if code == 0 { 0 } else { count.saturating_sub(2) });
                (header + packed_len(packed, width), count)
            }
        };
        if skipped + count > most {
            break;
        }
        (consumed, skipped) = (consumed + bytes, skipped + count);
    }
    Ok((consumed, skipped))
}

/// The width code and the length of a run that is not a short repeat.
#[inline(always)]
fn long_header(input: &RunInput) -> (usize, usize) {
    (usize::from(input[0] >> 1 & 31), (usize::from(input[0] & 1) << 8 | usize::from(input[1])) + 1)
}

type RunInput = [u8; INPUT_SLACK];
type RunOutput<T> = [MaybeUninit<T>; OUTPUT_SLACK];

fn runs_v2<T: Lane, const SIGNED: bool>(input: &[u8], out: &mut [MaybeUninit<T>]) -> Result<(usize, usize)> {
    vectorized(
        #[inline(always)]
        || {
            each_run(
                input,
                out,
                #[inline(always)]
                |input, out| run_v2::<T, SIGNED>(input, out),
            )
        },
    )
}

/// Returns the bytes consumed and the values produced, as `run` does for one run.
#[inline(always)]
fn each_run<T>(
    input: &[u8],
    out: &mut [MaybeUninit<T>],
    run: impl Fn(&RunInput, &mut RunOutput<T>) -> Result<(usize, usize)>,
) -> Result<(usize, usize)> {
    let (mut consumed, mut produced) = (0, 0);
    while let (Some(input), Some(out)) = (input[consumed..].first_chunk(), out[produced..].first_chunk_mut()) {
        let (bytes, values) = run(input, out)?;
        consumed += bytes;
        produced += values;
    }
    Ok((consumed, produced))
}

#[inline(always)]
fn signed_if(signed: bool, value: u64) -> i64 {
    if signed { unzigzag(value) } else { value as i64 }
}

#[inline(always)]
fn fill_sequence<T: Lane>(first: i64, step: i64, out: &mut [MaybeUninit<T>]) {
    let mut value = first;
    for slot in out {
        slot.write(T::wrap(value));
        value = value.wrapping_add(step);
    }
}

fn run_v1<T: Lane>(signed: bool, input: &RunInput, out: &mut RunOutput<T>) -> Result<(usize, usize)> {
    let (mut rest, count);
    if input[0] < 0x80 {
        (rest, count) = (&input[2..], usize::from(input[0]) + 3);
        fill_sequence(signed_if(signed, varint::read(&mut rest)?), (input[1] as i8).into(), &mut out[..count]);
    } else {
        (rest, count) = (&input[1..], 0x100 - usize::from(input[0]));
        for slot in &mut out[..count] {
            slot.write(T::wrap(signed_if(signed, varint::read(&mut rest)?)));
        }
    }
    Ok((input.len() - rest.len(), count))
}

#[inline(always)]
fn packed_len(count: usize, width: u32) -> usize {
    (count * width as usize).div_ceil(8)
}

#[inline(always)]
fn run_v2<T: Lane, const SIGNED: bool>(input: &RunInput, out: &mut RunOutput<T>) -> Result<(usize, usize)> {
    let header = usize::from(input[0]);
    if header >> 6 == 0 {
        let bytes = (header >> 3) + 1;
        out[..12].fill(MaybeUninit::new(T::wrap(signed_if(SIGNED, big_endian_at(input, 1) >> (64 - 8 * bytes)))));
        return Ok((1 + bytes, (header & 7) + 3));
    }
    let (code, count) = long_header(input);
    let width = WIDTHS[code].into();
    let consumed = match header >> 6 {
        1 => {
            unpack::<T, SIGNED>(&input[2..], width, count, out);
            2 + packed_len(count, width)
        }
        2 => patched_base(input, width, count, out)?,
        _ => delta::<T, SIGNED>(input, if code == 0 { 0 } else { width }, count, out)?,
    };
    Ok((consumed, count))
}

/// The length of a delta run's header, and its first value and first step.
#[inline(always)]
fn delta_header<const SIGNED: bool>(input: &RunInput) -> Result<(usize, i64, i64)> {
    let mut rest = &input[2..];
    let (first, step) = (signed_if(SIGNED, varint::read(&mut rest)?), unzigzag(varint::read(&mut rest)?));
    Ok((input.len() - rest.len(), first, step))
}

#[inline(always)]
fn delta<T: Lane, const SIGNED: bool>(
    input: &RunInput,
    width: u32,
    count: usize,
    out: &mut RunOutput<T>,
) -> Result<usize> {
    let (header, first, step) = delta_header::<SIGNED>(input)?;
    if width == 0 {
        fill_sequence(first, step, &mut out[..count.next_multiple_of(16)]);
        return Ok(header);
    }
    let packed = count.checked_sub(2).ok_or(Error::Corrupt("a delta run has one value"))?;
    let mut value = first.wrapping_add(step);
    out[..2].write_copy_of_slice(&[first, value].map(T::wrap));
    let direction = if step < 0 { -1 } else { 1 };
    for slot in unpack::<T, false>(&input[header..], width, packed, &mut out[2..]) {
        value = value.wrapping_add(slot.widen().wrapping_mul(direction));
        *slot = T::wrap(value);
    }
    Ok(header + packed_len(packed, width))
}

/// The parts of a patched-base run.
struct Patches {
    base_bytes: usize,
    start: usize,
    count: usize,
    patch_width: u32,
    entry_width: u32,
}

impl Patches {
    #[inline(always)]
    fn of(input: &RunInput, width: u32, values: usize) -> Result<Self> {
        let (base_bytes, patch_width) = (usize::from(input[2] >> 5) + 1, u32::from(WIDTHS[usize::from(input[2] & 31)]));
        let (gap_width, count) = (u32::from(input[3] >> 5) + 1, usize::from(input[3] & 31));
        if patch_width + gap_width > 64 {
            return Err(Error::Corrupt("a patch is wider than 64 bits"));
        }
        let (start, entry_width) = (4 + base_bytes + packed_len(values, width), fixed_width(patch_width + gap_width));
        Ok(Self { base_bytes, start, count, patch_width, entry_width })
    }

    #[inline(always)]
    fn end(&self) -> usize {
        self.start + packed_len(self.count, self.entry_width)
    }
}

#[inline(always)]
fn patched_base<T: Lane>(input: &RunInput, width: u32, count: usize, out: &mut RunOutput<T>) -> Result<usize> {
    let parts @ Patches { base_bytes, patch_width, .. } = Patches::of(input, width, count)?;
    // The base is sign and magnitude.
    let magnitude = (big_endian_at(input, 4) << 1 >> (65 - 8 * base_bytes)) as i64;
    let base = if input[4] < 0x80 { magnitude } else { -magnitude };
    let values = unpack::<T, false>(&input[4 + base_bytes..], width, count, out);

    let (mut patches, mut position) = ([MaybeUninit::uninit(); 40], 0);
    for &entry in &*unpack::<i64, false>(&input[parts.start..], parts.entry_width, parts.count, &mut patches) {
        position += (entry as u64 >> patch_width) as usize;
        let slot = values.get_mut(position).ok_or(Error::Corrupt("a patch is outside its run"))?;
        *slot = T::wrap(slot.widen() | (entry & ((1 << patch_width) - 1)).unbounded_shl(width));
    }
    values.iter_mut().for_each(|slot| *slot = T::wrap(slot.widen().wrapping_add(base)));
    Ok(parts.end())
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    pub fn decode<T: Lane>(version: Version, signed: bool, bytes: &[u8]) -> Vec<T> {
        let padded = [bytes, &[0; INPUT_SLACK - 1]].concat();
        let mut out = Vec::new();
        assert_eq!(read_runs(version, signed, &padded, &mut out, 20_000), Ok(bytes.len()));
        if version == Version::V2 {
            assert_eq!(skip_runs(&padded, out.len()), Ok((bytes.len(), out.len())));
        }
        out
    }

    #[test]
    fn the_examples_of_the_specification() {
        let v1 = |bytes: &[u8]| decode::<i64>(Version::V1, false, bytes);
        assert_eq!(v1(&[0x61, 0xff, 0x64]), (1..=100).rev().collect::<Vec<_>>());
        assert_eq!(v1(&[0xfb, 0x02, 0x03, 0x06, 0x07, 0x0b]), [2, 3, 6, 7, 11]);

        let v2 = |bytes: &[u8]| decode::<i32>(Version::V2, false, bytes);
        assert_eq!(v2(&[0x0a, 0x27, 0x10]), [10_000; 5]);
        assert_eq!(v2(&[0x5e, 0x03, 0x5c, 0xa1, 0xab, 0x1e, 0xde, 0xad, 0xbe, 0xef]), [23_713, 43_806, 57_005, 48_879]);
        assert_eq!(v2(&[0xc6, 0x09, 0x02, 0x02, 0x22, 0x42, 0x42, 0x46]), [2, 3, 5, 7, 11, 13, 17, 19, 23, 29]);
        let patched = v2(&[
            0x8e, 0x13, 0x2b, 0x21, 0x07, 0xd0, 0x1e, 0x00, 0x14, 0x70, 0x28, 0x32, 0x3c, 0x46, 0x50, 0x5a, 0x64, 0x6e,
            0x78, 0x82, 0x8c, 0x96, 0xa0, 0xaa, 0xb4, 0xbe, 0xfc, 0xe8,
        ]);
        assert_eq!(
            patched,
            [2030, 2000, 2020, 1_000_000].into_iter().chain((2040..=2190).step_by(10)).collect::<Vec<_>>()
        );
    }
}
