//! Parses a column of plain numbers such as `-12.50`, four at a time.
//!
//! One shuffle, chosen by the length and the place of the point, drops the point and lines the digits up on the
//! right of a vector. Multiply-adds then join them in pairs, fours, eights and sixteens.

use super::Span;

/// The most bytes in a number, not counting its sign.
const LONGEST: usize = 16;

/// What counts as a plain number: an optional minus, digits, and perhaps a point with digits on both sides.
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
    /// Parses `cells`. Those that are not plain, are too long or are too near the end of `text` become zero, and
    /// their positions are added to `misses`.
    pub fn parse(&mut self, text: &[u8], cells: &[Span], form: NumberForm, misses: &mut Vec<u32>) {
        self.digits.resize(cells.len(), 0);
        self.places.resize(cells.len(), 0);
        #[cfg(target_arch = "x86_64")]
        if crate::simd::has_avx2() {
            // SAFETY: `has_avx2` detected every feature that `avx2::parse` enables.
            let done = unsafe {
                match form.point {
                    Some(_) => avx2::parse::<true>(self, text, cells, form, misses),
                    None => avx2::parse::<false>(self, text, cells, form, misses),
                }
            };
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
    let window = cell.window::<{ LONGEST + 1 }>(text)?;
    let negative = window[0] == b'-';
    let body = window.get(usize::from(negative)..cell.len()).filter(|body| body.len() <= LONGEST)?;
    let (mut value, mut whole) = (0, body.len());
    for (at, &byte) in body.iter().enumerate() {
        match byte.wrapping_sub(b'0') {
            digit @ 0..=9 => value = value * 10 + i64::from(digit),
            _ if Some(byte) == form.point && whole == body.len() => whole = at,
            _ => return None,
        }
    }
    let plain = is_plain(body.len(), whole, !form.leading_zeros && body.first() == Some(&b'0'));
    plain.then(|| (if negative { -value } else { value }, body.len().saturating_sub(whole + 1) as u8))
}

/// Whether a number of `length` bytes, `whole` of them before any point, has a plain shape.
const fn is_plain(length: usize, whole: usize, unwanted_zero: bool) -> bool {
    length <= LONGEST && whole > 0 && whole + 1 != length && !(unwanted_zero && whole > 1)
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use super::*;

    /// Bits of a shuffle's control byte that the shuffle ignores. They mark a shape that is not plain.
    const REFUSED: u8 = 0x70;
    const ZERO: u8 = 0x80;
    const SHAPES: usize = LONGEST + 2;

    /// By the bytes before the point, the length, and whether the first digit is an unwanted zero.
    static SHUFFLES: [[[[u8; 16]; 2]; SHAPES]; SHAPES] = {
        let (mut table, mut entry) = ([[[[REFUSED; 16]; 2]; SHAPES]; SHAPES], 0);
        while entry < 2 * SHAPES * SHAPES {
            let (whole, length, zero) = (entry / 2 / SHAPES, entry / 2 % SHAPES, entry % 2);
            if whole <= length && is_plain(length, whole, zero == 1) {
                table[whole][length][zero] = shuffle(length, whole);
            }
            entry += 1;
        }
        table
    };

    const fn shuffle(length: usize, whole: usize) -> [u8; 16] {
        let (mut control, mut to, mut from) = ([ZERO; 16], 16, length);
        while from > 0 {
            from -= 1;
            if from != whole {
                to -= 1;
                control[to] = from as u8;
            }
        }
        control
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    fn load(bytes: &[u8; 16]) -> __m128i {
        // SAFETY: the load covers `bytes` exactly.
        unsafe { _mm_loadu_si128(bytes.as_ptr().cast()) }
    }

    /// Parses whole groups of four and returns how many cells that was.
    #[target_feature(enable = "avx2,bmi1,bmi2")]
    pub fn parse<const POINT: bool>(
        numbers: &mut Numbers,
        text: &[u8],
        cells: &[Span],
        form: NumberForm,
        misses: &mut Vec<u32>,
    ) -> usize {
        let point = _mm_set1_epi8(form.point.unwrap_or(0) as i8);
        let unwanted = if form.leading_zeros { 0 } else { b'0' };
        let groups = cells.as_chunks::<4>().0;
        let outputs = numbers.digits.as_chunks_mut::<4>().0.iter_mut().zip(numbers.places.as_chunks_mut::<4>().0);
        for (number, (group, (digits, places))) in groups.iter().zip(outputs).enumerate() {
            let (mut bytes, mut controls, mut signs) = ([_mm_setzero_si128(); 4], [_mm_setzero_si128(); 4], 0);
            for lane in 0..4 {
                let window = group[lane].window(text).unwrap_or(&[b'?'; LONGEST + 1]);
                let negative = usize::from(window[0] == b'-');
                let Some(body) = window[negative..].first_chunk() else { unreachable!("a sign is one byte") };
                let length = group[lane].len().wrapping_sub(negative).min(LONGEST + 1);
                bytes[lane] = load(body);
                let mut whole = length;
                if POINT {
                    let points = _mm_movemask_epi8(_mm_cmpeq_epi8(bytes[lane], point)) as u32;
                    whole = (points | 1 << length | 1 << (LONGEST + 1)).trailing_zeros() as usize;
                    places[lane] = length.saturating_sub(whole + 1) as u8;
                }
                controls[lane] = load(&SHUFFLES[whole][length][usize::from(body[0] == unwanted)]);
                signs |= (negative as i32) << (8 * lane);
            }
            let pair = |first: usize| {
                let control = _mm256_set_m128i(controls[first + 2], controls[first]);
                let values = _mm256_sub_epi8(_mm256_set_m128i(bytes[first + 2], bytes[first]), _mm256_set1_epi8(48));
                let lined_up = _mm256_shuffle_epi8(values, control);
                let refused = _mm256_and_si256(control, _mm256_set1_epi8(REFUSED as i8));
                let faults = _mm256_adds_epu8(_mm256_or_si256(lined_up, refused), _mm256_set1_epi8(0x7f - 9));
                let twos = _mm256_maddubs_epi16(lined_up, _mm256_set1_epi16(1 << 8 | 10));
                (_mm256_madd_epi16(twos, _mm256_set1_epi32(1 << 16 | 100)), faults)
            };
            let ((even, even_faults), (odd, odd_faults)) = (pair(0), pair(1));
            let eights = _mm256_madd_epi16(_mm256_packus_epi32(even, odd), _mm256_set1_epi32(1 << 16 | 10_000));
            let high = _mm256_mul_epu32(eights, _mm256_set1_epi64x(100_000_000));
            let values = _mm256_add_epi64(high, _mm256_srli_epi64(eights, 32));
            let ones = _mm256_cvtepu8_epi64(_mm_cvtsi32_si128(signs));
            let flipped = _mm256_xor_si256(values, _mm256_sub_epi64(_mm256_setzero_si256(), ones));
            *digits = bytemuck::cast(_mm256_add_epi64(flipped, ones));
            if _mm256_movemask_epi8(_mm256_or_si256(even_faults, odd_faults)) != 0 {
                let faults = [even_faults, odd_faults].map(|faults| _mm256_movemask_epi8(faults) as u32);
                note_misses(faults, 4 * number, digits, places, misses);
            }
        }
        4 * groups.len()
    }

    #[inline(never)]
    fn note_misses(faults: [u32; 2], first: usize, digits: &mut [i64; 4], places: &mut [u8; 4], misses: &mut Vec<u32>) {
        for lane in (0..4).filter(|lane| (faults[lane % 2] >> (16 * (lane / 2))) as u16 != 0) {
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
            cells in prop::collection::vec("-?[0-9]{0,18}|-?[0-9]{0,9}\\.[0-9]{0,9}|[-.0-9/:é]{0,5}", 0..40),
            flags in any::<[bool; 2]>(),
        ) {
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
