//! Parses floats a column at a time: as whole numbers, divided by a power of ten.

use std::marker::PhantomData;

use arrow_array::{ArrayRef, ArrowPrimitiveType};
use arrow_buffer::NullBuffer;
use arrow_schema::Field;
use pilaster_encoding::simd::vectorized;
use pilaster_encoding::text::{NumberForm, Numbers, Span};
use pilaster_scan::Result;

use super::Scratch;
use super::scalar::{Parser, convert_all};
use super::typed::{parse_numbers, primitive_array};
use crate::value::number::{self, POWERS_OF_TEN, quotient};
use crate::value::{Parsed, Spelling};

/// A cell that is too long for the kernel is parsed as its last this many digits and the rest.
const TAIL_DIGITS: u32 = 8;

pub struct Floats<T>(pub PhantomData<T>);

pub trait Narrowed: fast_float2::FastFloat + Into<f64> + Copy + Default {
    /// The nearest value to a double, and whether that is also nearest to the number that the double stands for.
    fn narrowed(double: f64) -> (Self, bool);
}

impl Narrowed for f64 {
    #[inline(always)]
    fn narrowed(double: f64) -> (Self, bool) {
        (double, true)
    }
}

impl Narrowed for f32 {
    #[inline(always)]
    fn narrowed(double: f64) -> (Self, bool) {
        const HALFWAY: u64 = 1 << 28;
        (double as f32, double.to_bits() % (2 * HALFWAY) != HALFWAY)
    }
}

impl<T: ArrowPrimitiveType<Native: Narrowed>> Parser for Floats<T> {
    type Value = T::Native;

    fn parse_usual(
        &self,
        text: &[u8],
        cells: &[Span],
        spelling: &Spelling,
        scratch: &mut Scratch,
        out: &mut Vec<T::Native>,
    ) {
        let first = out.len();
        let has_tail = |cell: &Span| cell.len() > 16;
        if cells.iter().take(8).all(has_tail) {
            out.resize(first + cells.len(), T::Native::default());
            scratch.misses.extend(0..cells.len() as u32);
        } else {
            parse_short(text, cells, spelling, scratch, out);
        }
        if scratch.misses.iter().any(|&miss| has_tail(&cells[miss as usize])) {
            parse_long(text, cells, spelling, scratch, &mut out[first..]);
        }
    }

    fn parse(&self, cell: &[u8], spelling: &Spelling) -> Parsed<T::Native> {
        number::float(cell, spelling)
    }

    fn array(&self, values: Vec<T::Native>, nulls: Option<NullBuffer>, _: &Field) -> Result<ArrayRef> {
        primitive_array::<T>(values, nulls)
    }
}

/// The quotient of two exact doubles is rounded correctly.
fn parse_short<F: Narrowed>(text: &[u8], cells: &[Span], spelling: &Spelling, scratch: &mut Scratch, out: &mut Vec<F>) {
    // Adding a number to the bits of this double converts it, in a way that vectorises.
    const OFFSET: f64 = 1.5 * (1_u64 << 52) as f64;
    parse_numbers(text, cells, spelling, spelling.point(), scratch);
    let convert = |(&digits, &places): (&i64, &u8)| {
        let exact = f64::from_bits(OFFSET.to_bits().wrapping_add_signed(digits)) - OFFSET;
        let (value, fits) = F::narrowed(exact / POWERS_OF_TEN[usize::from(places % 16)]);
        (value, fits & (digits.unsigned_abs() < 1 << 51))
    };
    vectorized(
        #[inline(always)]
        || convert_all(scratch.numbers.digits.iter().zip(&scratch.numbers.places), convert, &mut scratch.misses, out),
    );
}

/// Takes off the misses those that have up to 18 digits, many of them after the point, as programs print doubles.
fn parse_long<F: Narrowed>(text: &[u8], cells: &[Span], spelling: &Spelling, scratch: &mut Scratch, out: &mut [F]) {
    let missed = std::mem::take(&mut scratch.misses);
    let halves = missed.iter().map(|&miss| cells[miss as usize]).map(|cell| {
        let middle = cell.end.saturating_sub(TAIL_DIGITS).max(cell.start);
        (Span { end: middle, ..cell }, Span { start: middle, ..cell })
    });
    let (heads, tails): (Vec<Span>, Vec<Span>) = halves.unzip();
    let mut last = Numbers::default();
    last.parse(text, &tails, NumberForm { point: None, leading_zeros: true }, &mut scratch.misses);
    parse_numbers(text, &heads, spelling, spelling.point(), scratch);
    scratch.misses.drain(..).for_each(|failed| last.digits[failed as usize] = -1);

    let Numbers { digits, places } = &scratch.numbers;
    for (((&miss, &head), &places), &tail) in missed.iter().zip(digits).zip(places).zip(&last.digits) {
        let power = POWERS_OF_TEN.get(usize::from(places) + TAIL_DIGITS as usize).filter(|_| places > 0 && tail >= 0);
        let parsed = power.filter(|_| head.unsigned_abs() < 10_u64.pow(18 - TAIL_DIGITS)).and_then(|&power| {
            let (size, gives_digits_back) = quotient(head.abs() * 10_i64.pow(TAIL_DIGITS) + tail, power)?;
            let (value, fits) = F::narrowed(size.copysign(head as f64));
            (fits && (gives_digits_back || !spelling.inferred)).then_some(value)
        });
        match parsed {
            Some(value) => out[miss as usize] = value,
            None => scratch.misses.push(miss),
        }
    }
}
