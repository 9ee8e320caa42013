//! Spells a column of numbers.
//!
//! All values are split into halves, quarters and single digits by loops that vectorise. Each then fills a slot
//! of its own with leading zeros, and its cell starts after those, so no value waits for the length of another.

use super::Span;
use crate::simd::vectorized;

const ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);
const EIGHT_DIGITS: u64 = 100_000_000;

/// Where the point goes.
#[derive(Debug, Clone, Copy)]
pub struct Point {
    /// The digits after it, of which there are at most [`Point::MOST_PLACES`]. With none there is no point.
    pub places: usize,
    /// Leave out the zeros that end the fraction, but for one right after the point.
    pub trims: bool,
}

impl Point {
    pub const MOST_PLACES: usize = 7;
}

/// Space for spelling numbers.
#[derive(Default)]
pub struct Digits {
    groups: Vec<u32>,
    words: Vec<u64>,
}

impl Digits {
    /// Appends the values to `text`, with gaps, and to `cells` where each lies.
    /// It does nothing and returns false if a value has more than 16 digits.
    pub fn spell(&mut self, values: &[i64], point: Point, text: &mut Vec<u8>, cells: &mut Vec<Span>) -> bool {
        vectorized(
            #[inline(always)]
            || {
                let largest = values.iter().fold(0, |largest, value| largest.max(value.unsigned_abs()));
                match (largest / EIGHT_DIGITS, point.places) {
                    (EIGHT_DIGITS.., _) | (_, 8..) => return false,
                    (0, 0) => self.fill::<1, 16, false>(values, point, text, cells),
                    (0, _) => self.fill::<1, 16, true>(values, point, text, cells),
                    (_, 0) => self.fill::<2, 24, false>(values, point, text, cells),
                    (_, _) => self.fill::<2, 24, true>(values, point, text, cells),
                }
                true
            },
        )
    }

    /// Makes a word of eight digit values from each group, the first digit in the lowest byte.
    #[inline(always)]
    fn split_groups(&mut self) {
        for group in &mut self.groups {
            *group = bytemuck::cast([(*group / 10_000) as u16, (*group % 10_000) as u16]);
        }
        for four in bytemuck::cast_slice_mut::<u32, u16>(&mut self.groups) {
            *four = u16::from_le((*four / 100) | (*four % 100) << 8);
        }
        self.words.resize(self.groups.len(), 0);
        let pairs = bytemuck::cast_slice::<u32, u8>(&self.groups).iter().map(|&pair| u16::from(pair));
        for (digits, pair) in bytemuck::cast_slice_mut::<u64, u16>(&mut self.words).iter_mut().zip(pairs) {
            let tens = (pair * 103) >> 10;
            *digits = u16::from_le(tens | (pair - 10 * tens) << 8);
        }
    }

    #[inline(always)]
    fn fill<const WORDS: usize, const SLOT: usize, const POINT: bool>(
        &mut self,
        values: &[i64],
        point: Point,
        text: &mut Vec<u8>,
        cells: &mut Vec<Span>,
    ) {
        self.groups.resize(values.len() * WORDS, 0);
        for (groups, value) in self.groups.as_chunks_mut::<WORDS>().0.iter_mut().zip(values) {
            let size = value.unsigned_abs();
            let high = if WORDS == 2 { size / EIGHT_DIGITS } else { 0 };
            groups[0] = high as u32;
            groups[WORDS - 1] = (size - high * EIGHT_DIGITS) as u32;
        }
        self.split_groups();

        let (base, first, places) = (text.len(), cells.len(), if POINT { point.places.clamp(1, 7) } else { 0 });
        text.resize(base + values.len() * SLOT, 0);
        cells.resize(first + values.len(), Span::NULL);
        let (slots, words) = (text[base..].as_chunks_mut::<SLOT>().0, self.words.as_chunks::<WORDS>().0);
        let (mut offset, whole_end) = (base, 1 + 8 * WORDS - places);
        for (((slot, cell), words), &value) in slots.iter_mut().zip(&mut cells[first..]).zip(words).zip(values) {
            let (high, low) = (u64::from_le(words[0]), u64::from_le(words[WORDS - 1]));
            slot[1..9].copy_from_slice(&(high | ZEROS).to_le_bytes());
            slot[8 * WORDS - 7..][..8].copy_from_slice(&(low | ZEROS).to_le_bytes());
            let mut zeros = (low | 1 << (56 - 8 * places)).trailing_zeros() as usize / 8;
            if WORDS == 2 {
                zeros = std::hint::select_unpredictable(high == 0, 8 + zeros, high.trailing_zeros() as usize / 8);
            }
            slot[zeros % 16] = b'-';
            let mut end = whole_end;
            if POINT {
                let fraction = (low | ZEROS) >> (64 - 8 * places) << 8 | u64::from(b'.');
                slot[whole_end..][..8].copy_from_slice(&fraction.to_le_bytes());
                let unwanted =
                    if point.trims { (low | 1 << (64 - 8 * places)).leading_zeros() as usize / 8 } else { 0 };
                end += 1 + places - unwanted;
            }
            *cell = Span::new(offset + zeros + usize::from(value >= 0), offset + end);
            offset += SLOT;
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn numbers_are_spelled_as_the_standard_library_does(
            bits in prop::collection::vec((any::<i64>(), 0..26_u32, 0..4_u32), 0..40),
            shift in prop::sample::select(&[8_u32, 10, 38][..]),
            places in 0..=Point::MOST_PLACES,
            trims: bool,
        ) {
            let values: Vec<i64> = bits.iter().map(|&(bits, more, zeros)| (bits >> (shift + more)) / 10_i64.pow(zeros) * 10_i64.pow(zeros)).collect();
            let (mut text, mut cells) = (vec![0], Vec::new());
            let spelled = Digits::default().spell(&values, Point { places, trims }, &mut text, &mut cells);
            prop_assert_eq!(spelled, values.iter().all(|value| value.abs() < 10_i64.pow(16)));
            prop_assert_eq!(cells.len(), if spelled { values.len() } else { 0 });
            for (value, cell) in values.iter().zip(cells) {
                let digits = format!("{:01$}", value.abs(), places + 1);
                let (whole, fraction) = digits.split_at(digits.len() - places);
                let fraction = if trims { format!("{:0<1}", fraction.trim_end_matches('0')) } else { fraction.into() };
                let expected = format!("{}{whole}.{fraction}", if *value < 0 { "-" } else { "" });
                let expected = if places == 0 { expected.split('.').next().unwrap() } else { &expected };
                prop_assert_eq!(cell.of(&text), expected.as_bytes());
            }
        }
    }
}
