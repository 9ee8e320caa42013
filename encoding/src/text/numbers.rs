//! Parses a column of plain numbers such as `-12.50`, four at a time.
//!
//! The sixteen bytes that end each cell are loaded as two words, so the digits are lined up on the right. What lies
//! before the cell is masked out, and the digits before a point move up over it. Multiply-adds then join them in
//! pairs, fours, eights and sixteens.

use super::Span;

/// The most bytes in a number.
const LONGEST: usize = 16;

/// What counts as a plain number: an optional minus, then digits and perhaps a point, with a digit last.
/// Minus zero is not plain.
#[derive(Debug, Clone, Copy)]
pub struct NumberForm {
    pub point: Option<u8>,
    /// Whether `007` is plain.
    pub leading_zeros: bool,
}

/// The numbers in some cells.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Numbers {
    /// Each value without its point.
    pub digits: Vec<i64>,
    /// How many digits follow each point. It is only filled in for a form with a point.
    pub places: Vec<u8>,
}

impl Numbers {
    /// Parses `cells`. Those that are not plain, are too long or are too near the start of `text` become zero, and
    /// their positions are added to `misses`.
    pub fn parse(&mut self, text: &[u8], cells: &[Span], form: NumberForm, misses: &mut Vec<u32>) {
        self.digits.resize(cells.len(), 0);
        self.places.resize(cells.len(), 0);
        #[cfg(target_arch = "x86_64")]
        if crate::simd::has_avx2() {
            // SAFETY: `has_avx2` detected every feature that `avx2::parse` enables.
            let done = unsafe { avx2::parse(self, text, cells, form, misses) };
            return self.parse_from(done, text, cells, form, misses);
        }
        self.parse_from(0, text, cells, form, misses);
    }

    fn parse_from(&mut self, first: usize, text: &[u8], cells: &[Span], form: NumberForm, misses: &mut Vec<u32>) {
        for (position, &cell) in cells.iter().enumerate().skip(first) {
            (self.digits[position], self.places[position]) = parse_one(text, cell, form).unwrap_or_else(|| {
                misses.push(position as u32);
                (0, 0)
            });
        }
    }
}

#[inline(always)]
fn parse_one(text: &[u8], cell: Span, form: NumberForm) -> Option<(i64, u8)> {
    let bytes = Some(cell.of(text)).filter(|bytes| bytes.len() <= LONGEST && cell.end as usize >= LONGEST)?;
    let (negative, body) = bytes.strip_prefix(b"-").map_or((false, bytes), |body| (true, body));
    let (mut value, mut places) = (0, None);
    for (at, &byte) in body.iter().enumerate() {
        match byte.wrapping_sub(b'0') {
            digit @ 0..=9 => value = value * 10 + i64::from(digit),
            _ if Some(byte) == form.point && places.is_none() => places = Some((body.len() - at - 1) as u8),
            _ => return None,
        }
    }
    let is_padded = !form.leading_zeros && matches!(body, [b'0', b'0'..=b'9', ..]);
    let is_plain = !(body.is_empty() || places == Some(0) || is_padded || negative && value == 0);
    is_plain.then(|| (if negative { -value } else { value }, places.unwrap_or(0)))
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use super::*;

    /// Parses whole groups of four and returns how many cells that was.
    #[target_feature(enable = "avx2,bmi1,bmi2")]
    pub fn parse(numbers: &mut Numbers, text: &[u8], cells: &[Span], form: NumberForm, misses: &mut Vec<u32>) -> usize {
        if text.len() < LONGEST {
            return 0;
        }
        let is_long = cells.iter().fold(0, |longest, cell| longest.max(cell.len() as u32)) > 8;
        match (is_long, form.point.is_some()) {
            (false, false) => parse_groups::<false, false>(numbers, text, cells, form, misses),
            (false, true) => parse_groups::<false, true>(numbers, text, cells, form, misses),
            (true, false) => parse_groups::<true, false>(numbers, text, cells, form, misses),
            (true, true) => parse_groups::<true, true>(numbers, text, cells, form, misses),
        }
        cells.len() / 4 * 4
    }

    /// Two words for each of four cells. Unless some cell is `LONG`, the first is zero and its work is left out.
    #[derive(Clone, Copy)]
    struct Words<const LONG: bool> {
        first: __m256i,
        last: __m256i,
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    fn splat(value: i64) -> __m256i {
        _mm256_set1_epi64x(value)
    }

    impl<const LONG: bool> Words<LONG> {
        /// The bytes that end each cell, less `'0'`. A cell that is not within `text` gets its last bytes.
        #[inline]
        #[target_feature(enable = "avx2")]
        fn load(text: &[u8], cells: &[Span; 4]) -> Self {
            let last_start = text.len() - LONGEST;
            let [a, b, c, d] = cells.map(|cell| {
                let start = (cell.end as usize).wrapping_sub(LONGEST).min(last_start);
                // SAFETY: `parse` found that `text` has 16 bytes, and `start` is at most 16 before its end.
                unsafe { _mm_loadu_si128(text.as_ptr().add(start).cast()) }
            });
            let (even, odd, zeros) = (_mm256_set_m128i(c, a), _mm256_set_m128i(d, b), _mm256_set1_epi8(b'0' as i8));
            let first = _mm256_xor_si256(_mm256_unpacklo_epi64(even, odd), zeros);
            Self {
                first: if LONG { first } else { splat(0) },
                last: _mm256_xor_si256(_mm256_unpackhi_epi64(even, odd), zeros),
            }
        }

        /// A word that starts with the last `bits` bits. A shift by 64 or more, or by less than 0, gives zero.
        #[inline]
        #[target_feature(enable = "avx2")]
        fn front(self, bits: __m256i) -> __m256i {
            let short = _mm256_srlv_epi64(self.last, _mm256_sub_epi64(splat(64), bits));
            if !LONG {
                return short;
            }
            let long = _mm256_srlv_epi64(self.first, _mm256_sub_epi64(splat(128), bits));
            _mm256_or_si256(
                _mm256_or_si256(short, long),
                _mm256_sllv_epi64(self.last, _mm256_sub_epi64(bits, splat(64))),
            )
        }

        /// Zeroes all but the last `bits` bits.
        #[inline]
        #[target_feature(enable = "avx2")]
        fn keep(self, bits: __m256i) -> Self {
            Self {
                first: _mm256_and_si256(self.first, _mm256_sllv_epi64(splat(-1), _mm256_sub_epi64(splat(128), bits))),
                last: _mm256_andnot_si256(_mm256_srlv_epi64(splat(-1), bits), self.last),
            }
        }

        /// Takes out one point. Also returns how many of the sixteen bytes lay up to it, or zero if there was none.
        #[inline]
        #[target_feature(enable = "avx2")]
        fn without_point(self, point: __m256i) -> (Self, __m256i) {
            let up_to_point = |word| {
                let tops = _mm256_and_si256(_mm256_cmpeq_epi8(word, point), _mm256_set1_epi8(i8::MIN));
                let has_point = _mm256_xor_si256(_mm256_cmpeq_epi64(tops, splat(0)), splat(-1));
                (_mm256_and_si256(_mm256_xor_si256(tops, _mm256_add_epi64(tops, splat(-1))), has_point), has_point)
            };
            let (in_last, last_has_point) = up_to_point(self.last);
            let in_first =
                if LONG { _mm256_or_si256(up_to_point(self.first).0, last_has_point) } else { last_has_point };
            let moved = _mm256_or_si256(_mm256_slli_epi64(self.last, 8), _mm256_srli_epi64(self.first, 56));
            let first = _mm256_blendv_epi8(self.first, _mm256_slli_epi64(self.first, 8), in_first);
            let count = _mm256_sad_epu8(_mm256_abs_epi8(_mm256_add_epi8(in_first, in_last)), splat(0));
            (Self { first, last: _mm256_blendv_epi8(self.last, moved, in_last) }, count)
        }

        /// The top bit of a byte is set if that of either word is no digit.
        #[inline]
        #[target_feature(enable = "avx2")]
        fn faults(self) -> __m256i {
            _mm256_adds_epu8(_mm256_max_epu8(self.first, self.last), _mm256_set1_epi8(0x7f - 9))
        }

        #[inline]
        #[target_feature(enable = "avx2")]
        fn value(self) -> __m256i {
            let fours = |word| {
                _mm256_madd_epi16(
                    _mm256_maddubs_epi16(word, _mm256_set1_epi16(1 << 8 | 10)),
                    _mm256_set1_epi32(1 << 16 | 100),
                )
            };
            let joined = |halves, factor| {
                _mm256_add_epi64(_mm256_mul_epu32(halves, splat(factor)), _mm256_srli_epi64(halves, 32))
            };
            if !LONG {
                return joined(fours(self.last), 10_000);
            }
            let packed = _mm256_packus_epi32(fours(self.first), fours(self.last));
            let eights = _mm256_madd_epi16(packed, _mm256_set1_epi32(1 << 16 | 10_000));
            joined(_mm256_shuffle_epi32(eights, 0b11_01_10_00), 100_000_000)
        }
    }

    #[inline(never)]
    #[target_feature(enable = "avx2,bmi1,bmi2")]
    fn parse_groups<const LONG: bool, const POINT: bool>(
        numbers: &mut Numbers,
        text: &[u8],
        cells: &[Span],
        form: NumberForm,
        misses: &mut Vec<u32>,
    ) {
        let point = _mm256_set1_epi8((form.point.unwrap_or(0) ^ b'0') as i8);
        let outputs = numbers.digits.as_chunks_mut::<4>().0.iter_mut().zip(numbers.places.as_chunks_mut::<4>().0);
        for (number, (group, (digits, places))) in cells.as_chunks::<4>().0.iter().zip(outputs).enumerate() {
            // SAFETY: four spans are 32 bytes with no padding.
            let spans = unsafe { _mm256_loadu_si256(group.as_ptr().cast()) };
            let ends = _mm256_srli_epi64(spans, 32);
            let bits = _mm256_slli_epi64(_mm256_sub_epi64(ends, _mm256_blend_epi32(spans, splat(0), 0xaa)), 3);
            // Each term is negative, which is a fault, if the cell is out of reach or too long.
            let outside =
                _mm256_or_si256(_mm256_sub_epi64(ends, splat(16)), _mm256_sub_epi64(splat(text.len() as i64), ends));
            let mut unfit = if LONG { _mm256_or_si256(outside, _mm256_sub_epi64(splat(128), bits)) } else { outside };

            let words = Words::<LONG>::load(text, group);
            let negative =
                _mm256_cmpeq_epi64(_mm256_and_si256(words.front(bits), splat(0xff)), splat((b'-' ^ b'0').into()));
            let bits = _mm256_add_epi64(bits, _mm256_slli_epi64(negative, 3));
            unfit = _mm256_or_si256(unfit, _mm256_sub_epi64(bits, splat(8)));
            if !form.leading_zeros {
                // A zero and then a digit have no bits outside the second one's low four.
                let is_padded = _mm256_cmpeq_epi64(_mm256_and_si256(words.front(bits), splat(0xf0ff)), splat(0));
                unfit = _mm256_or_si256(unfit, _mm256_and_si256(is_padded, _mm256_sub_epi64(splat(8), bits)));
            }
            let mut words = words.keep(bits);
            if POINT {
                let count;
                (words, count) = words.without_point(point);
                unfit = _mm256_or_si256(unfit, _mm256_sub_epi64(splat(15), count));
                let after = _mm256_and_si256(_mm256_sub_epi64(splat(16), count), splat(15));
                let low_words = _mm256_permutevar8x32_epi32(after, _mm256_setr_epi32(0, 2, 4, 6, 0, 0, 0, 0));
                *places =
                    _mm_cvtsi128_si32(_mm_shuffle_epi8(_mm256_castsi256_si128(low_words), _mm_set1_epi32(0x0c08_0400)))
                        .to_le_bytes();
            }
            let value = _mm256_sub_epi64(_mm256_xor_si256(words.value(), negative), negative);
            *digits = bytemuck::cast(value);
            unfit = _mm256_or_si256(unfit, _mm256_andnot_si256(value, negative));
            let faults =
                _mm256_movemask_epi8(_mm256_or_si256(words.faults(), _mm256_and_si256(unfit, splat(i64::MIN)))) as u32;
            if faults != 0 {
                note_misses(faults, 4 * number, digits, places, misses);
            }
        }
    }

    #[cold]
    fn note_misses(faults: u32, first: usize, digits: &mut [i64; 4], places: &mut [u8; 4], misses: &mut Vec<u32>) {
        for lane in (0..4).filter(|&lane| faults.to_le_bytes()[lane] != 0) {
            (digits[lane], places[lane]) = (0, 0);
            misses.push((first + lane) as u32);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn every_path_gives_the_standard_library_s_value(
            cells in prop::collection::vec("-?[0-9]{0,18}|-?[0-9]{0,9}\\.[0-9]{0,9}|[-.0-9/:é]{0,5}|[-.01]{0,12}", 0..40),
            longest in prop::sample::select(&[8, 99][..]),
            flags in any::<[bool; 2]>(),
        ) {
            let cells: Vec<String> = cells.into_iter().filter(|cell| cell.len() <= longest).collect();
            let (text, mut end) = (cells.concat(), 0);
            let spans = cells.iter().map(|cell| Span::new(end, { end += cell.len(); end }));
            let spans: Vec<Span> = [Span::NULL].into_iter().chain(spans).collect();
            let form = NumberForm { point: flags[0].then_some(b'.'), leading_zeros: flags[1] };
            let (mut fastest, mut misses, mut scalar_misses) = (Numbers::default(), Vec::new(), Vec::new());
            fastest.parse(text.as_bytes(), &spans, form, &mut misses);
            let mut scalar = Numbers { digits: vec![0; spans.len()], places: vec![0; spans.len()] };
            scalar.parse_from(0, text.as_bytes(), &spans, form, &mut scalar_misses);
            prop_assert_eq!((&fastest, &misses), (&scalar, &scalar_misses));
            for (cell, position) in cells.iter().zip(1..).filter(|(_, position)| !misses.contains(position)) {
                let places = cell.split_once('.').map_or(0, |(_, fraction)| fraction.len() as u8);
                prop_assert_eq!(Ok(fastest.digits[position as usize]), cell.replace('.', "").parse());
                prop_assert_eq!(fastest.places[position as usize], places);
            }
        }
    }
}
