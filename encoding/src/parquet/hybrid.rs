//! The mix of repeated and bit-packed runs that holds levels, dictionary keys and booleans.

use arrow_buffer::bit_chunk_iterator::UnalignedBitChunk;
use arrow_buffer::{BooleanBufferBuilder, Buffer};

use super::bits;
use crate::simd::vectorized;
use crate::{Error, Result, varint};

const CUT_OFF: Error = Error::Truncated("a run of levels or keys");

#[derive(Clone, Copy)]
enum Run {
    Repeated(u32),
    /// Packed values from byte `start`, of which `next` have been taken.
    Packed {
        start: usize,
        next: usize,
    },
}

pub struct Decoder {
    data: Buffer,
    width: u32,
    next_header: usize,
    run: Run,
    left: usize,
}

impl Decoder {
    pub fn new(data: Buffer, width: u32) -> Result<Self> {
        if width > 32 {
            return Err(Error::Corrupt("keys are wider than 32 bits"));
        }
        Ok(Self { data, width, next_header: 0, run: Run::Repeated(0), left: 0 })
    }

    /// Single bits with no run headers, as in a plain page of booleans.
    pub fn of_bits(data: Buffer) -> Self {
        Self { width: 1, next_header: data.len(), run: Run::Packed { start: 0, next: 0 }, left: data.len() * 8, data }
    }

    #[inline(always)]
    fn start_run(&mut self) -> Result<()> {
        let mut rest = &self.data[self.next_header..];
        let header = varint::read(&mut rest).map_err(|_| CUT_OFF)?;
        let (start, width) = (self.data.len() - rest.len(), self.width as usize);
        let count = (header >> 1).min(u32::MAX.into()) as usize;
        if header & 1 == 0 {
            let length = rest.get(..width.div_ceil(8)).ok_or(CUT_OFF)?.len();
            let value = bits::value_at(rest, 8 * length as u32, 0) as u32;
            (self.run, self.left, self.next_header) = (Run::Repeated(value), count, start + length);
        } else {
            // Some writers leave out the padding of the last run.
            self.left = if count * width <= rest.len() { count * 8 } else { rest.len() * 8 / width };
            (self.run, self.next_header) = (Run::Packed { start, next: 0 }, start + rest.len().min(count * width));
        }
        Ok(())
    }

    /// Takes at least one and at most `most` values from one run.
    #[inline(always)]
    fn take(&mut self, most: usize) -> Result<(Run, usize)> {
        while self.left == 0 {
            self.start_run()?;
        }
        let (run, count) = (self.run, self.left.min(most));
        self.left -= count;
        if let Run::Packed { next, .. } = &mut self.run {
            *next += count;
        }
        Ok((run, count))
    }

    /// Takes the next `count` values if one repeated run holds them all, and returns their value.
    #[inline]
    pub fn take_repeated(&mut self, count: usize) -> Result<Option<u32>> {
        if self.left == 0 && count > 0 {
            self.start_run()?;
        }
        let Run::Repeated(value) = self.run else { return Ok(None) };
        Ok(self.left.checked_sub(count).map(|left| self.left = left).map(|()| value))
    }

    pub fn read(&mut self, mut out: &mut [u32]) -> Result<()> {
        vectorized(
            #[inline(always)]
            || {
                while !out.is_empty() {
                    let (run, count) = self.take(out.len())?;
                    match run {
                        // Short runs are common, and a fixed length spares them a loop.
                        Run::Repeated(value) if count <= 32 && out.len() >= 32 => out[..32].fill(value),
                        Run::Repeated(value) => out[..count].fill(value),
                        Run::Packed { start, next } => {
                            bits::unpack(&self.data[start..], self.width, next, &mut out[..count]);
                        }
                    }
                    out = &mut std::mem::take(&mut out)[count..];
                }
                Ok(())
            },
        )
    }

    /// Hands the next `count` values to `visit`, in blocks that stay in cache.
    #[inline]
    pub fn for_each_block(&mut self, count: usize, mut visit: impl FnMut(&[u32]) -> Result<()>) -> Result<()> {
        const BLOCK: usize = 1024;
        let mut block = [0; BLOCK];
        (0..count).step_by(BLOCK).try_for_each(|done| {
            let block = &mut block[..BLOCK.min(count - done)];
            self.read(block)?;
            visit(block)
        })
    }

    /// Appends `count` levels, none of which may exceed `highest`.
    pub fn read_levels(&mut self, count: usize, highest: u8, out: &mut Vec<u8>) -> Result<()> {
        self.for_each_block(count, |levels| {
            vectorized(
                #[inline(always)]
                || {
                    out.extend(levels.iter().map(|&level| level as u8));
                    let fits = levels.iter().fold(0, |top, &level| level.max(top)) <= highest.into();
                    fits.then_some(()).ok_or(Error::Corrupt("a level is deeper than its column"))
                },
            )
        })
    }

    /// Appends `count` values of one bit each, and returns how many are set.
    pub fn read_bits(&mut self, mut count: usize, out: &mut BooleanBufferBuilder) -> Result<usize> {
        let start = out.len();
        while count > 0 {
            let (run, taken) = self.take(count)?;
            match run {
                Run::Repeated(value) => out.append_n(taken, value != 0),
                Run::Packed { start, next } => out.append_packed_range(next..next + taken, &self.data[start..]),
            }
            count -= taken;
        }
        let appended = UnalignedBitChunk::new(out.as_slice(), start, out.len() - start);
        Ok(vectorized(
            #[inline(always)]
            || appended.iter().map(|word| word.count_ones() as usize).sum(),
        ))
    }

    pub fn skip(&mut self, mut count: usize) -> Result<()> {
        while count > 0 {
            count -= self.take(count)?.1;
        }
        Ok(())
    }
}

/// Appends `values`, each of which fits `width` bits.
pub fn encode<T: Copy + Default + Eq + Into<u64>>(values: &[T], width: u32, out: &mut Vec<u8>) {
    // A repeated run costs two headers and a reader's time, so it has to save more than a few bytes.
    let shortest = (128 / width.max(1) as usize).max(8);
    let mut unwritten = values;
    while let Some((start, length)) = find_run(unwritten, shortest) {
        encode_packed(&unwritten[..start], width, out);
        encode_repeated(unwritten[start].into(), length, width, out);
        unwritten = &unwritten[start + length..];
    }
    match unwritten {
        [first, rest @ ..] if rest.iter().all(|value| value == first) => {
            encode_repeated((*first).into(), unwritten.len(), width, out);
        }
        _ => encode_packed(unwritten, width, out),
    }
}

/// The first run of `shortest` or more equal values that starts at a multiple of 8, where a packed run can end.
#[inline]
fn find_run<T: Copy + Eq>(values: &[T], shortest: usize) -> Option<(usize, usize)> {
    let groups = values.as_chunks::<8>().0;
    vectorized(
        #[inline(always)]
        || {
            let all_are = |group: &[T; 8], value: T| group.iter().fold(true, |all, &held| all & (held == value));
            // Every long enough run covers one of the groups tried.
            let step = shortest / 8;
            (0..groups.len()).step_by(step).find_map(|probe| {
                let value = groups[probe][0];
                if !all_are(&groups[probe], value) {
                    return None;
                }
                let start = 8 * (probe - groups[..probe].iter().rev().take_while(|g| all_are(g, value)).count());
                let whole = 8 * (probe + groups[probe..].iter().take_while(|g| all_are(g, value)).count());
                let end = whole + values[whole..].iter().take_while(|&&held| held == value).count();
                (end - start >= shortest).then_some((start, end - start))
            })
        },
    )
}

/// Appends one run of `count` times `value`.
pub fn encode_repeated(value: u64, count: usize, width: u32, out: &mut Vec<u8>) {
    varint::write((count as u64) << 1, out);
    out.extend_from_slice(&value.to_le_bytes()[..width.div_ceil(8) as usize]);
}

fn encode_packed<T: Copy + Default + Into<u64>>(values: &[T], width: u32, out: &mut Vec<u8>) {
    if !values.is_empty() {
        varint::write((values.len().div_ceil(8) as u64) << 1 | 1, out);
        bits::pack(values, width, out);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn runs_round_trip(
            runs in prop::collection::vec((any::<u32>(), prop_oneof![1..3_usize, 1..200_usize]), 0..30),
            width in 1..=32_u32,
            cut in any::<prop::sample::Index>(),
        ) {
            let values: Vec<u32> = runs.iter().flat_map(|&(value, count)| vec![value >> (32 - width); count]).collect();
            let mut bytes = Vec::new();
            encode(&values, width, &mut bytes);
            let skipped = cut.index(values.len() + 1);
            let mut decoder = Decoder::new(bytes.into(), width).unwrap();
            let mut out = vec![0; values.len() - skipped];
            decoder.skip(skipped).unwrap();
            decoder.read(&mut out).unwrap();
            prop_assert_eq!(&out, &values[skipped..]);
            prop_assert_eq!(decoder.skip(8), Err(CUT_OFF));
        }
    }

    #[test]
    fn a_last_run_may_lack_its_padding() {
        let mut decoder = Decoder::new(vec![3_u8, 7, 9].into(), 8).unwrap();
        let mut out = [0; 2];
        decoder.read(&mut out).unwrap();
        assert_eq!((out, decoder.skip(1)), ([7, 9], Err(CUT_OFF)));
    }
}
