//! Finds where fields end, 64 bytes at a time.
//!
//! Each block becomes one bit mask for each byte that matters. A prefix XOR of the quotes gives the quoted
//! stretches. A quote in the middle of a field is data, so it is taken out of the mask and the XOR is done again.

use std::mem::MaybeUninit;
use std::ops::Range;

const BLOCK: usize = 64;

/// The bytes that give text its structure. LF, CR and CRLF always end a row.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Syntax {
    pub delimiter: u8,
    pub quote: Option<u8>,
    pub escape: Option<u8>,
    /// An escaped line end is data. In Hive it still ends the row.
    pub escapes_line_ends: bool,
    /// A space follows each delimiter, so a quote may open after it.
    pub padded: bool,
}

/// The structure of a stretch of text.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Index {
    /// The position of each delimiter and row end. For CRLF it is that of the CR.
    pub ends: Vec<u32>,
    /// How many of `ends` end a row.
    pub rows: usize,
    /// How many fields start with a quote.
    pub quoted: usize,
    /// The position of each escape, and of each byte that follows a closing quote and does not end the field.
    pub marks: Vec<u32>,
    /// Those of `marks` that follow a closing quote and are not a second one.
    pub trailers: Vec<u32>,
    /// A bit for each of `ends`.
    masks: Vec<u64>,
}

impl Index {
    /// Indexes `text[range]`, which starts a line. That line continues a quoted field if `in_quotes`.
    pub fn scan(&mut self, text: &[u8], range: Range<usize>, syntax: &Syntax, in_quotes: bool) {
        #[cfg(target_arch = "x86_64")]
        if crate::simd::has_avx2() {
            // SAFETY: `has_avx2` detected every feature that `avx2::scan` enables.
            return unsafe { avx2::scan(self, text, range, syntax, in_quotes) };
        }
        self.scan_with(Portable, text, range, syntax, in_quotes);
    }

    #[inline(always)]
    fn scan_with(&mut self, lanes: impl Lanes, text: &[u8], range: Range<usize>, syntax: &Syntax, in_quotes: bool) {
        let holds = |byte: Option<u8>| byte.is_some_and(|byte| memchr::memchr(byte, &text[range.clone()]).is_some());
        let (has_quotes, has_escapes) = (in_quotes || holds(syntax.quote), holds(syntax.escape));
        self.marks.clear();
        self.trailers.clear();
        self.masks.resize(range.len() / BLOCK + 1, 0);
        let mut scanner = Scanner {
            lanes,
            text,
            syntax: *syntax,
            marks: &mut self.marks,
            trailers: &mut self.trailers,
            inside: if in_quotes { u64::MAX } else { 0 },
            after_cr: 0,
            after_end: 1,
            after_closing: 0,
            after_escape: 0,
            quoted: 0,
            rows: 0,
        };
        match (has_quotes, has_escapes) {
            (false, false) => scanner.run::<false, false>(range.clone(), &mut self.masks),
            (true, false) if syntax.quote.is_some() => scanner.run::<true, false>(range.clone(), &mut self.masks),
            _ => scanner.run::<true, true>(range.clone(), &mut self.masks),
        }
        (self.rows, self.quoted) = (scanner.rows, scanner.quoted);
        self.list_ends(lanes, range.start as u32);
    }

    #[inline(always)]
    fn list_ends(&mut self, lanes: impl Lanes, base: u32) {
        let total: usize = self.masks.iter().map(|mask| mask.count_ones() as usize).sum();
        self.ends.clear();
        self.ends.reserve(total + BLOCK + 8);
        let (mut room, is_dense) = (self.ends.as_mut_ptr().cast::<MaybeUninit<u32>>(), total > 4 * self.masks.len());
        for (&mask, block) in self.masks.iter().zip(0_u32..) {
            let base = base.wrapping_add(block.wrapping_mul(BLOCK as u32));
            // SAFETY: `room` has moved by at most `total` slots, and `BLOCK + 8` more were reserved.
            unsafe {
                if is_dense {
                    lanes.many_positions(mask, base, &mut *room.cast())
                } else {
                    few_positions(mask, base, &mut *room.cast())
                }
                room = room.add(mask.count_ones() as usize);
            }
        }
        // SAFETY: a slot was written for each bit, with no gaps.
        unsafe { self.ends.set_len(total) };
    }
}

type Room = [MaybeUninit<u32>; BLOCK + 8];

/// Writes `base` plus the number of each set bit to the front of `out`, and anything after them.
#[inline(always)]
fn few_positions(mut bits: u64, base: u32, out: &mut Room) {
    for group in out.as_chunks_mut::<6>().0 {
        for slot in group {
            slot.write(base.wrapping_add(bits.trailing_zeros()));
            bits &= bits.wrapping_sub(1);
        }
        if bits == 0 {
            break;
        }
    }
}

/// The position of the first of `bytes` from `from` on, or else the length of `text`.
pub fn find_any(text: &[u8], from: usize, bytes: [u8; 5]) -> usize {
    #[cfg(target_arch = "x86_64")]
    if crate::simd::has_avx2() {
        // SAFETY: `has_avx2` detected every feature that `avx2::find_any` enables.
        return unsafe { avx2::find_any(text, from, bytes) };
    }
    find_any_with(Portable, text, from, bytes)
}

#[inline(always)]
fn find_any_with(lanes: impl Lanes, text: &[u8], mut from: usize, bytes: [u8; 5]) -> usize {
    while from < text.len() {
        // The last block overlaps the one before it.
        let start = from.min(text.len().saturating_sub(BLOCK));
        let Some(block) = text[start..].first_chunk() else {
            return from + text[from..].iter().take_while(|byte| !bytes.contains(byte)).count();
        };
        let mut found = 0;
        for byte in bytes {
            found |= lanes.matches(block, byte) >> (from - start);
        }
        if found != 0 {
            return from + found.trailing_zeros() as usize;
        }
        from = start + BLOCK;
    }
    text.len()
}

/// The steps that differ by instruction set.
trait Lanes: Copy {
    fn matches(self, block: &[u8; BLOCK], byte: u8) -> u64;

    /// Bit `n` of the result is the XOR of bits `0..=n`.
    fn prefix_xor(self, bits: u64) -> u64;

    /// [`few_positions`] at a cost that does not depend on their number.
    #[inline(always)]
    fn many_positions(self, bits: u64, base: u32, out: &mut Room) {
        few_positions(bits, base, out);
    }
}

/// The fields named `after_` carry one bit from the last byte of the block before.
struct Scanner<'a, L> {
    lanes: L,
    text: &'a [u8],
    syntax: Syntax,
    marks: &'a mut Vec<u32>,
    trailers: &'a mut Vec<u32>,
    /// All ones within quotes.
    inside: u64,
    after_cr: u64,
    after_end: u64,
    after_closing: u64,
    after_escape: u64,
    quoted: usize,
    rows: usize,
}

impl<L: Lanes> Scanner<'_, L> {
    #[inline(always)]
    fn run<const QUOTES: bool, const ESCAPES: bool>(&mut self, range: Range<usize>, masks: &mut [u64]) {
        let (blocks, rest) = self.text[range.clone()].as_chunks::<BLOCK>();
        for (number, (block, mask)) in blocks.iter().zip(&mut *masks).enumerate() {
            *mask = self.block::<QUOTES, ESCAPES>(block, range.start + number * BLOCK, u64::MAX);
        }
        let mut last = [0; BLOCK];
        last[..rest.len()].copy_from_slice(rest);
        masks[blocks.len()] = self.block::<QUOTES, ESCAPES>(&last, range.end - rest.len(), (1 << rest.len()) - 1);
    }

    /// The field ends among the bytes that are `present`.
    #[inline(always)]
    fn block<const QUOTES: bool, const ESCAPES: bool>(
        &mut self,
        block: &[u8; BLOCK],
        base: usize,
        present: u64,
    ) -> u64 {
        let mut delimiters = self.lanes.matches(block, self.syntax.delimiter) & present;
        let (mut lf, mut cr) = (self.lanes.matches(block, b'\n'), self.lanes.matches(block, b'\r'));
        if QUOTES {
            let (escapes, escaped) = match self.syntax.escape.filter(|_| ESCAPES) {
                Some(escape) => {
                    let escapes = self.lanes.matches(block, escape) & present;
                    (escapes, self.escaped(escapes, lf | cr))
                }
                None => (0, 0),
            };
            let quotes = match self.syntax.quote {
                None if ESCAPES => 0,
                quote => self.lanes.matches(block, quote.unwrap_or_default()) & present & !escaped,
            };
            let ends = (delimiters | lf | cr) & !escaped;
            let (inside, after_closing) = self.inside_quotes(quotes, ends, base);
            let unclosed = after_closing & !ends & present;
            if unclosed | escapes != 0 {
                push_positions(self.marks, unclosed | escapes, base);
                push_positions(self.trailers, unclosed & !quotes, base);
            }
            let data = escaped | inside;
            (delimiters, lf, cr) = (delimiters & !data, lf & !data, cr & !data);
        }
        let row_ends = cr | lf & !(cr << 1 | self.after_cr);
        self.after_cr = cr >> 63;
        self.rows += row_ends.count_ones() as usize;
        delimiters | row_ends
    }

    /// The bytes that follow an escape which is not itself escaped.
    #[inline(always)]
    fn escaped(&mut self, escapes: u64, line_ends: u64) -> u64 {
        let mut escaped = std::mem::take(&mut self.after_escape);
        let mut left = escapes & !escaped;
        while left != 0 {
            let escape = left & left.wrapping_neg();
            escaped |= escape << 1;
            self.after_escape = escape >> 63;
            left &= !(escape | escape << 1);
        }
        if self.syntax.escapes_line_ends { escaped } else { escaped & !line_ends }
    }

    /// The bytes within quotes, and those that follow a closing quote.
    #[inline(always)]
    fn inside_quotes(&mut self, mut quotes: u64, ends: u64, base: usize) -> (u64, u64) {
        let mut may_open = ends << 1 | self.after_end;
        self.after_end = ends >> 63;
        loop {
            let inside = self.lanes.prefix_xor(quotes) ^ self.inside;
            let closing = quotes & !inside;
            let after_closing = closing << 1 | self.after_closing;
            let strays = quotes & inside & !(may_open | after_closing);
            if strays == 0 {
                self.quoted += (quotes & inside & !after_closing).count_ones() as usize;
                (self.inside, self.after_closing) = ((inside as i64 >> 63) as u64, closing >> 63);
                return (inside, after_closing);
            }
            let before = &self.text[..base + strays.trailing_zeros() as usize];
            if self.syntax.padded && before.ends_with(&[self.syntax.delimiter, b' ']) {
                may_open |= strays & strays.wrapping_neg();
            } else {
                quotes ^= strays & strays.wrapping_neg();
            }
        }
    }
}

#[inline(never)]
fn push_positions(out: &mut Vec<u32>, mut bits: u64, base: usize) {
    while bits != 0 {
        out.push(base as u32 + bits.trailing_zeros());
        bits &= bits - 1;
    }
}

#[derive(Clone, Copy)]
struct Portable;

impl Lanes for Portable {
    #[inline(always)]
    fn matches(self, block: &[u8; BLOCK], byte: u8) -> u64 {
        // The comparison vectorises. The product moves the low bit of each of eight bytes into the top byte.
        let equal = block.map(|held| u8::from(held == byte));
        let packed =
            equal.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word).wrapping_mul(0x0102_0408_1020_4080));
        packed.fold(0, |bits, word| bits >> 8 | word & 0xff << 56)
    }

    #[inline(always)]
    fn prefix_xor(self, bits: u64) -> u64 {
        [1, 2, 4, 8, 16, 32].into_iter().fold(bits, |bits, shift| bits ^ bits << shift)
    }
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use super::*;

    /// Exists only where AVX2 and PCLMULQDQ do.
    #[derive(Clone, Copy)]
    struct Avx2;

    #[target_feature(enable = "avx2,bmi1,bmi2,popcnt,pclmulqdq")]
    pub fn scan(index: &mut Index, text: &[u8], range: Range<usize>, syntax: &Syntax, in_quotes: bool) {
        index.scan_with(Avx2, text, range, syntax, in_quotes);
    }

    #[target_feature(enable = "avx2,bmi1,bmi2,popcnt,pclmulqdq")]
    pub fn find_any(text: &[u8], from: usize, bytes: [u8; 5]) -> usize {
        find_any_with(Avx2, text, from, bytes)
    }

    /// The numbers of the set bits of each byte.
    static SET_BITS: [[u8; 8]; 256] = {
        let (mut table, mut byte) = ([[0; 8]; 256], 0);
        while byte < 256 {
            let (mut bits, mut slot) = (byte as u8, 0);
            while bits != 0 {
                table[byte][slot] = bits.trailing_zeros() as u8;
                (bits, slot) = (bits & (bits - 1), slot + 1);
            }
            byte += 1;
        }
        table
    };

    impl Lanes for Avx2 {
        #[inline(always)]
        fn matches(self, block: &[u8; BLOCK], byte: u8) -> u64 {
            // SAFETY: `self` proves AVX2, and the two loads cover the block exactly.
            unsafe {
                let (halves, wanted) = (block.as_ptr().cast::<__m256i>(), _mm256_set1_epi8(byte as i8));
                let low = _mm256_movemask_epi8(_mm256_cmpeq_epi8(_mm256_loadu_si256(halves), wanted));
                let high = _mm256_movemask_epi8(_mm256_cmpeq_epi8(_mm256_loadu_si256(halves.add(1)), wanted));
                u64::from(low as u32) | u64::from(high as u32) << 32
            }
        }

        #[inline(always)]
        fn prefix_xor(self, bits: u64) -> u64 {
            // SAFETY: `self` proves PCLMULQDQ.
            unsafe {
                _mm_cvtsi128_si64(_mm_clmulepi64_si128(_mm_cvtsi64_si128(bits as i64), _mm_set1_epi8(-1), 0)) as u64
            }
        }

        #[inline(always)]
        fn many_positions(self, bits: u64, base: u32, out: &mut Room) {
            // SAFETY: `self` proves AVX2. Each load takes one table entry. At most 56 slots precede a store of 8.
            unsafe {
                let (mut slot, mut base) = (out.as_mut_ptr(), _mm256_set1_epi32(base as i32));
                for byte in bits.to_le_bytes() {
                    let numbers = _mm256_cvtepu8_epi32(_mm_loadl_epi64(SET_BITS[usize::from(byte)].as_ptr().cast()));
                    _mm256_storeu_si256(slot.cast(), _mm256_add_epi32(numbers, base));
                    slot = slot.add(byte.count_ones() as usize);
                    base = _mm256_add_epi32(base, _mm256_set1_epi32(8));
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// The same ends, found a byte at a time.
    fn ends_by_byte(text: &[u8], syntax: &Syntax) -> Vec<u32> {
        let (mut ends, mut inside, mut may_open, mut escaped) = (Vec::<u32>::new(), false, true, false);
        for (at, &byte) in text.iter().enumerate() {
            let line_end = matches!(byte, b'\n' | b'\r');
            let could_open = std::mem::take(&mut may_open) || syntax.padded && text[..at].ends_with(b", ");
            if std::mem::take(&mut escaped) && (syntax.escapes_line_ends || !line_end) {
            } else if Some(byte) == syntax.escape {
                escaped = true;
            } else if Some(byte) == syntax.quote {
                (may_open, inside) = (inside, !inside && could_open);
            } else if !inside && (line_end || byte == syntax.delimiter) {
                let ends_crlf = text[..=at].ends_with(b"\r\n") && ends.last() == Some(&(at as u32 - 1));
                ends.extend((!ends_crlf).then_some(at as u32));
                may_open = true;
            }
        }
        ends
    }

    proptest! {
        #[test]
        fn every_path_finds_the_first_byte(text in "([a-f]|z{0,90}){0,5}", from in 0..200_usize) {
            let (text, from) = (text.as_bytes(), from.min(text.len()));
            let expected = from + text[from..].iter().take_while(|&&byte| byte > b'e').count();
            prop_assert_eq!(find_any(text, from, *b"abcde"), expected);
            prop_assert_eq!(find_any_with(Portable, text, from, *b"abcde"), expected);
        }

        #[test]
        fn every_path_finds_the_same_ends(text in "([a,,\"\n\r\\\\ ]|a{0,40}){0,150}", flags in any::<[bool; 4]>()) {
            let (text, [quote, escape, escapes_line_ends, padded]) = (text.as_bytes(), flags);
            let (quote, escape) = (quote.then_some(b'"'), escape.then_some(b'\\'));
            let syntax = Syntax { delimiter: b',', quote, escape, escapes_line_ends, padded };
            let (mut portable, mut fastest) = (Index::default(), Index::default());
            portable.scan_with(Portable, text, 0..text.len(), &syntax, false);
            prop_assert_eq!(&portable.ends, &ends_by_byte(text, &syntax));
            prop_assert_eq!(portable.rows, portable.ends.iter().filter(|&&end| text[end as usize] != b',').count());
            fastest.scan(text, 0..text.len(), &syntax, false);
            prop_assert_eq!(fastest, portable);
        }
    }
}
