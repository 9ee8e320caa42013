//! Encodes integer runs, version 2.
//!
//! Values are taken a block at a time. One vectorised pass finds the block's range and steps; from those it is cut
//! at the repeats that pay for their headers, and each piece takes the smallest of the direct, delta and patched forms.

use super::bitpack::pack;
use super::{MAX_RUN, fixed_width, width_code};
use crate::simd::vectorized;
use crate::varint::{self, zigzag};

const DIRECT: u8 = 1;
const PATCHED_BASE: u8 = 2;
const DELTA: u8 = 3;
const MAX_PATCHES: usize = 31;
const MAX_GAP: usize = 255;

/// What the runs are made for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Packing {
    /// The fewest bytes.
    Tight,
    /// An entropy coder after it: equal values keep equal bytes, and only long repeats become runs.
    Aligned,
}

/// Appends whole runs that hold `values`.
pub fn write_runs(values: &[i64], signed: bool, packing: Packing, out: &mut Vec<u8>) {
    let mut encoder = Encoder { signed, packing, out, scratch: [0; MAX_RUN] };
    vectorized(
        #[inline(always)]
        || {
            let mut rest = values;
            while !rest.is_empty() {
                rest = &rest[encoder.block(&rest[..rest.len().min(MAX_RUN)], rest.len() > MAX_RUN)..];
            }
        },
    );
}

/// Appends whole runs that hold `count` times `value`.
pub fn write_repeated(value: i64, count: usize, signed: bool, out: &mut Vec<u8>) {
    let mut encoder = Encoder { signed, packing: Packing::Tight, out, scratch: [0; MAX_RUN] };
    (0..count).step_by(MAX_RUN).for_each(|done| encoder.repeat(value, MAX_RUN.min(count - done)));
}

#[inline(always)]
fn bits(value: u64) -> u32 {
    64 - value.leading_zeros()
}

/// The range of some values, and of the steps between them.
#[derive(Clone, Copy)]
struct Shape {
    min: i64,
    max: i64,
    min_step: i64,
    max_step: i64,
}

impl Shape {
    #[inline(always)]
    fn of(values: &[i64]) -> Self {
        let mut shape = Self { min: values[0], max: values[0], min_step: i64::MAX, max_step: i64::MIN };
        for (&previous, &value) in values.iter().zip(&values[1..]) {
            let step = value.wrapping_sub(previous);
            (shape.min, shape.max) = (shape.min.min(value), shape.max.max(value));
            (shape.min_step, shape.max_step) = (shape.min_step.min(step), shape.max_step.max(step));
        }
        shape
    }

    /// `max - min`. If that overflows, the steps mean nothing and only the direct form is safe.
    #[inline(always)]
    fn span(&self) -> Option<u64> {
        self.max.checked_sub(self.min).map(|span| span as u64)
    }

    /// The largest step, if the values only rise or only fall.
    #[inline(always)]
    fn monotonic_step(&self) -> Option<u64> {
        let one_way = self.span().is_some() && (self.min_step >= 0 || self.max_step <= 0);
        one_way.then(|| self.min_step.unsigned_abs().max(self.max_step.unsigned_abs()))
    }
}

/// For each value of a block, whether `test` holds for it and the next one.
struct Neighbours([u64; MAX_RUN / 64 + 1]);

impl Neighbours {
    #[inline(always)]
    fn of(values: &[i64], test: impl Fn(i64, i64) -> bool) -> Self {
        let mut flags = [0_u8; MAX_RUN];
        flags.iter_mut().zip(values.iter().zip(&values[1..])).for_each(|(flag, (&a, &b))| *flag = test(a, b).into());
        let mut words = [0; MAX_RUN / 64 + 1];
        for (byte, eight) in bytemuck::bytes_of_mut(&mut words).iter_mut().zip(flags.as_chunks().0) {
            *byte = (u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8;
        }
        Self(words.map(u64::from_le))
    }

    /// Keeps the bits that are followed by `length - 1` more set bits. `length` is at most 64.
    #[inline(always)]
    fn starts_of_stretches(&self, length: usize) -> Self {
        let (mut words, mut covered) = (self.0, 1);
        while covered < length {
            let shift = covered.min(length - covered);
            for index in 0..MAX_RUN / 64 {
                words[index] &= words[index] >> shift | words[index + 1] << (64 - shift);
            }
            covered += shift;
        }
        Self(words)
    }

    /// The first position from `start` on whose bit is `wanted`.
    #[inline(always)]
    fn next(&self, start: usize, wanted: bool) -> Option<usize> {
        let flip = if wanted { 0 } else { u64::MAX };
        let (mut index, mut word) = (start / 64, (self.0[start / 64] ^ flip) & (u64::MAX << (start % 64)));
        while word == 0 {
            index += 1;
            word = self.0.get(index)? ^ flip;
        }
        Some(index * 64 + word.trailing_zeros() as usize)
    }
}

struct Encoder<'a> {
    signed: bool,
    packing: Packing,
    out: &'a mut Vec<u8>,
    scratch: [u64; MAX_RUN],
}

impl Encoder<'_> {
    #[inline(always)]
    fn stored(&self, value: i64) -> u64 {
        if self.signed { zigzag(value) } else { value as u64 }
    }

    #[inline(always)]
    fn width(&self, largest: u64) -> u32 {
        match (self.packing, bits(largest)) {
            (Packing::Tight, bits) => fixed_width(bits),
            (Packing::Aligned, bits @ ..=8) => bits.next_power_of_two(),
            (Packing::Aligned, bits) => bits.next_multiple_of(8),
        }
    }

    #[inline(always)]
    fn direct_width(&self, shape: &Shape) -> u32 {
        self.width(self.stored(shape.min).max(self.stored(shape.max)))
    }

    #[inline(always)]
    fn header(&mut self, form: u8, code: u8, count: usize) {
        self.out.extend_from_slice(&[form << 6 | code << 1 | ((count - 1) >> 8) as u8, (count - 1) as u8]);
    }

    #[inline(always)]
    fn big_endian(&mut self, value: u64, bytes: usize) {
        let end = self.out.len() + bytes;
        self.out.extend_from_slice(&(value << (64 - 8 * bytes)).to_be_bytes());
        self.out.truncate(end);
    }

    /// Encodes the front of `values` and returns its length. With `more` to come, it leaves a repeat that may go on.
    #[inline(always)]
    fn block(&mut self, values: &[i64], more: bool) -> usize {
        let shape = Shape::of(values);
        if values.len() >= 3 && shape.min_step == shape.max_step && shape.span().is_some() {
            self.sequence(values[0], shape.min_step, values.len());
            return values.len();
        }
        let equal = Neighbours::of(values, |a, b| a == b);
        let repeats = equal.starts_of_stretches(self.shortest_repeat(&shape) - 1);
        let mut done = 0;
        loop {
            let start = repeats.next(done, true).unwrap_or(values.len());
            if start > done {
                let literals = &values[done..start];
                self.literals(literals, if literals.len() == values.len() { shape } else { Shape::of(literals) });
            }
            if start == values.len() {
                return start;
            }
            done = equal.next(start, false).map_or(values.len(), |last| last + 1);
            if done == values.len() && more && start > 0 {
                return start;
            }
            self.sequence(values[start], 0, done - start);
        }
    }

    /// The length from which a repeat saves more than its own header and that of the piece after it cost.
    #[inline(always)]
    fn shortest_repeat(&self, shape: &Shape) -> usize {
        let direct = self.direct_width(shape);
        let (width, restart_bits) = match (shape.monotonic_step(), shape.span()) {
            (Some(step), _) if bits(step) < direct => (self.width(step), 32 + direct),
            (_, Some(span)) if self.width(span) < direct => (self.width(span), 48 + direct),
            _ => (direct, 20),
        };
        let caution = if self.packing == Packing::Aligned { 4 } else { 1 };
        (caution * (12 + direct + restart_bits) / width + 1).clamp(3, 65) as usize
    }

    #[inline(always)]
    fn sequence(&mut self, first: i64, step: i64, count: usize) {
        let first = self.stored(first);
        if step == 0 && count <= 10 {
            let bytes = bits(first).div_ceil(8).max(1) as usize;
            self.out.push(((bytes - 1) << 3 | (count - 3)) as u8);
            return self.big_endian(first, bytes);
        }
        self.header(DELTA, 0, count);
        varint::write(first, self.out);
        varint::write(zigzag(step), self.out);
    }

    fn repeat(&mut self, value: i64, count: usize) {
        match count {
            0 => {}
            1 | 2 => self.direct(&[value; 2][..count], self.width(self.stored(value))),
            _ => self.sequence(value, 0, count),
        }
    }

    /// Values that rise but for a few falls, such as a counter that starts again, are cut at the falls.
    #[inline(always)]
    fn literals(&mut self, values: &[i64], shape: Shape) {
        let mostly_rises = values.len() >= 128
            && shape.min_step < 0
            && shape.max_step > 0
            && shape.span().is_some_and(|span| bits(shape.max_step as u64) + 2 < bits(span));
        let falls = mostly_rises.then(|| Neighbours::of(values, |a, b| a > b));
        let falls = falls
            .filter(|falls| falls.0.iter().map(|word| word.count_ones() as usize).sum::<usize>() * 24 <= values.len());
        let mut done = 0;
        while done < values.len() {
            let end = falls.as_ref().and_then(|falls| falls.next(done, true)).map_or(values.len(), |last| last + 1);
            let piece = &values[done..end];
            self.smallest_form(piece, if falls.is_some() { Shape::of(piece) } else { shape });
            done = end;
        }
    }

    #[inline(always)]
    fn smallest_form(&mut self, values: &[i64], shape: Shape) {
        let (count, direct_width) = (values.len(), self.direct_width(&shape));
        let Some(span) = shape.span().filter(|_| count >= 3) else { return self.direct(values, direct_width) };
        if shape.min_step == shape.max_step {
            return self.sequence(values[0], shape.min_step, count);
        }
        let direct_bits = count * direct_width as usize;
        let base_bits = bits(self.stored(values[0])) as usize + 16;
        if let Some(step) = shape.monotonic_step() {
            // The code of width 1 means a fixed step.
            let width = self.width(step.max(2));
            if base_bits + count * width as usize <= direct_bits.min(16 + base_bits + count * self.width(span) as usize)
            {
                return self.delta(values, width);
            }
        }
        // Java's writer keeps its bases below 2^56, so readers have met no others.
        if shape.min.unsigned_abs() < 1 << 56 {
            let (width, patch_bits) = self.patched_width(values, shape.min, span);
            if 16 + base_bits + patch_bits + count * (width as usize) < direct_bits {
                return self.patched_base(values, shape.min, span, width);
            }
        }
        self.direct(values, direct_width);
    }

    #[inline(always)]
    fn direct(&mut self, values: &[i64], width: u32) {
        self.header(DIRECT, width_code(width), values.len());
        if !self.signed {
            return pack(bytemuck::cast_slice(values), width, self.out);
        }
        self.scratch.iter_mut().zip(values).for_each(|(slot, &value)| *slot = zigzag(value));
        pack(&self.scratch[..values.len()], width, self.out);
    }

    #[inline(always)]
    fn delta(&mut self, values: &[i64], width: u32) {
        // The first step gives the direction, so it must not be zero.
        let (lead, values) = values.split_at(values.iter().take_while(|&&value| value == values[0]).count() - 1);
        self.repeat(values[0], lead.len());
        let step = values[1] - values[0];
        self.header(DELTA, if values.len() == 2 { 0 } else { width_code(width) }, values.len());
        varint::write(self.stored(values[0]), self.out);
        varint::write(zigzag(step), self.out);
        let steps = values[1..].iter().zip(&values[2..]);
        self.scratch.iter_mut().zip(steps).for_each(|(slot, (&previous, &value))| *slot = value.abs_diff(previous));
        pack(&self.scratch[..values.len() - 2], width, self.out);
    }

    /// The best width for values above `base` when the largest few are patched, and the bits that the patches take.
    #[inline(always)]
    fn patched_width(&self, values: &[i64], base: i64, span: u64) -> (u32, usize) {
        let (mut best, mut width) = ((self.width(span), 0), self.width(span));
        while values.len() >= 64 && width > 2 {
            let narrower = match (self.packing, width) {
                (Packing::Tight, ..=32) => width - 2,
                (Packing::Aligned, ..=8) => width / 2,
                _ => width - 8,
            };
            let outliers = values.iter().filter(|&&value| (value - base) as u64 >> narrower != 0).count();
            let patch_width = fixed_width(bits(span >> narrower));
            // Two entries are kept for bridging gaps that are too long.
            if outliers > MAX_PATCHES - 2 || patch_width > 56 {
                break;
            }
            let patch_bits = outliers * fixed_width(patch_width + 8) as usize;
            if patch_bits + values.len() * (narrower as usize) < best.1 + values.len() * best.0 as usize {
                best = (narrower, patch_bits);
            }
            width = narrower;
        }
        best
    }

    #[inline(always)]
    fn patched_base(&mut self, values: &[i64], base: i64, span: u64, width: u32) {
        let offsets = &mut self.scratch[..values.len()];
        offsets.iter_mut().zip(values).for_each(|(slot, &value)| *slot = (value - base) as u64);
        let patch_width = fixed_width(bits(span.unbounded_shr(width)));
        let (mut patches, mut patch_count, mut previous) = ([0; MAX_PATCHES], 0, 0);
        if bits(span) > width {
            for (position, offset) in offsets.iter_mut().enumerate().filter(|(_, offset)| **offset >> width != 0) {
                while position - previous > MAX_GAP {
                    patches[patch_count] = (MAX_GAP as u64) << patch_width;
                    (patch_count, previous) = (patch_count + 1, previous + MAX_GAP);
                }
                patches[patch_count] = ((position - previous) as u64) << patch_width | *offset >> width;
                (patch_count, previous) = (patch_count + 1, position);
                *offset &= (1 << width) - 1;
            }
        }
        // Readers insist on a patch, and one of zero at the first value changes nothing.
        let patches = &patches[..patch_count.max(1)];
        let gap_width = bits(patches.iter().fold(1, |gaps, patch| gaps | patch >> patch_width));
        let base_bytes = bits(base.unsigned_abs()) as usize / 8 + 1;

        self.header(PATCHED_BASE, width_code(width), values.len());
        self.out.push(((base_bytes - 1) << 5) as u8 | width_code(patch_width));
        self.out.push(((gap_width - 1) << 5) as u8 | patches.len() as u8);
        self.big_endian(base.unsigned_abs() | u64::from(base < 0) << (8 * base_bytes - 1), base_bytes);
        pack(&self.scratch[..values.len()], width, self.out);
        pack(patches, fixed_width(gap_width + patch_width), self.out);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::super::rle_read::Version;
    use super::super::rle_read::tests::decode;
    use super::*;

    /// Stretches of noise, repeats, ramps and outliers at any magnitude.
    fn stretches() -> impl Strategy<Value = Vec<i64>> {
        let stretch =
            (any::<i64>(), 0..64_u32, 0..64_u32, 0..5_u8, prop_oneof![1..12_usize, 1..700_usize], any::<u64>());
        prop::collection::vec(stretch, 0..6).prop_map(|stretches| {
            let expand = |(start, start_shift, shift, kind, length, mut state): (i64, u32, u32, u8, usize, u64)| {
                let mut value = start >> start_shift;
                (0..length).map(move |_| {
                    state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
                    let noise = (state >> shift) as i64;
                    match kind {
                        0 => return value.wrapping_add(noise),
                        1 => {
                            return value.wrapping_add(if state >> 40 & 127 == 0 {
                                noise
                            } else {
                                (state >> 61) as i64
                            });
                        }
                        2 => value = value.wrapping_add(noise),
                        3 => value = value.wrapping_sub(noise),
                        _ => value = value.wrapping_add(i64::from(shift % 3)),
                    }
                    value
                })
            };
            stretches.into_iter().flat_map(expand).collect()
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 1500, rng_seed: RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn runs_decode_to_their_values(values in stretches(), aligned in any::<bool>()) {
            let packing = if aligned { Packing::Aligned } else { Packing::Tight };
            let narrow: Vec<i32> = values.iter().map(|&value| value as i32).collect();
            let encode = |values: Vec<i64>, signed| {
                let mut bytes = Vec::new();
                write_runs(&values, signed, packing, &mut bytes);
                bytes
            };
            prop_assert_eq!(&decode::<i64>(Version::V2, true, &encode(values.clone(), true)), &values);
            prop_assert_eq!(&decode::<i32>(Version::V2, true, &encode(narrow.iter().map(|&v| v.into()).collect(), true)), &narrow);
            let unsigned: Vec<i64> = values.iter().map(|value| value & i64::MAX).collect();
            prop_assert_eq!(decode::<i64>(Version::V2, false, &encode(unsigned.clone(), false)), unsigned);
        }
    }

    #[test]
    fn each_form_is_chosen_where_it_is_smallest() {
        let form = |values: Vec<i64>| {
            let mut bytes = Vec::new();
            write_runs(&values, true, Packing::Tight, &mut bytes);
            bytes[0] >> 6
        };
        assert_eq!(form(vec![7; 5]), 0);
        assert_eq!(form((0..100).map(|n| n * 37 % 64 - 32).collect()), DIRECT);
        assert_eq!(form((0..100).map(|n| if n == 50 { 1 << 40 } else { n * 37 % 64 }).collect()), PATCHED_BASE);
        assert_eq!(form((0..100).map(|n| n * n).collect()), DELTA);
    }
}
