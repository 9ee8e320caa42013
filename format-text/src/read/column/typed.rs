//! The parser of each type of fixed width.

use std::marker::PhantomData;
use std::sync::Arc;

use arrow_array::types::*;
use arrow_array::{ArrayRef, ArrowNativeTypeOp, BooleanArray, PrimitiveArray};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_schema::{DataType, Field, TimeUnit};
use pilaster_encoding::simd::vectorized;
use pilaster_encoding::text::{NumberForm, Numbers, Span};
use pilaster_scan::calendar::NANOS_PER_SECOND;
use pilaster_scan::hive_type::{fraction_digits, type_text};
use pilaster_scan::layout::{NARROW_DECIMAL_DIGITS, nanos_per_tick, ticks_array, timestamp_array};
use pilaster_scan::{Error, Result};

use super::floats::Floats;
use super::scalar::{self, Parser, convert_all, parse_all};
use super::{Column, Rules, Scratch};
use crate::value::number;
use crate::value::time::{Moment, NO_DATE, QuickCalendar, nanos_of};
use crate::value::{Cause, Parsed, Spelling, exactly};

pub fn column<'a>(field: &Field, rules: Rules<'a>) -> Result<Box<dyn Column + 'a>> {
    use DataType::*;
    Ok(match *field.data_type() {
        Boolean => scalar::column(Booleans, field, rules),
        Int8 => scalar::column(Integers::<Int8Type>(PhantomData), field, rules),
        Int16 => scalar::column(Integers::<Int16Type>(PhantomData), field, rules),
        Int32 => scalar::column(Integers::<Int32Type>(PhantomData), field, rules),
        Int64 => scalar::column(Integers::<Int64Type>(PhantomData), field, rules),
        UInt8 => scalar::column(Integers::<UInt8Type>(PhantomData), field, rules),
        UInt16 => scalar::column(Integers::<UInt16Type>(PhantomData), field, rules),
        UInt32 => scalar::column(Integers::<UInt32Type>(PhantomData), field, rules),
        UInt64 => scalar::column(Integers::<UInt64Type>(PhantomData), field, rules),
        Float32 => scalar::column(Floats::<Float32Type>(PhantomData), field, rules),
        Float64 => scalar::column(Floats::<Float64Type>(PhantomData), field, rules),
        Decimal128(precision @ ..=NARROW_DECIMAL_DIGITS, scale) => {
            scalar::column(Decimals::<Decimal64Type>::new(precision, scale), field, rules)
        }
        Decimal128(precision @ ..=38, scale) => {
            scalar::column(Decimals::<Decimal128Type>::new(precision, scale), field, rules)
        }
        Date32 => scalar::column(Dates, field, rules),
        Timestamp(unit, ref zone) => scalar::column(Timestamps { unit, is_instant: zone.is_some() }, field, rules),
        _ => return Err(Error::unsupported(format!("text cannot be read as {}", type_text(field)))),
    })
}

pub fn parse_numbers(text: &[u8], cells: &[Span], spelling: &Spelling, point: Option<u8>, scratch: &mut Scratch) {
    if point.is_none() {
        scratch.numbers.places.fill(0);
    }
    let form = NumberForm { point, leading_zeros: !spelling.inferred };
    scratch.numbers.parse(text, cells, form, &mut scratch.misses);
}

pub fn primitive_array<T: ArrowPrimitiveType>(values: Vec<T::Native>, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
    Ok(Arc::new(PrimitiveArray::<T>::try_new(values.into(), nulls)?))
}

struct Booleans;

impl Parser for Booleans {
    type Value = bool;

    fn parse_usual(&self, text: &[u8], cells: &[Span], _: &Spelling, scratch: &mut Scratch, out: &mut Vec<bool>) {
        let convert = |cell: &Span| {
            let lower = cell.window(text).map_or(0, |&word| u64::from_le_bytes(word)) | 0x20_2020_2020;
            let is_true = (cell.len() == 4) & (lower as u32 == u32::from_le_bytes(*b"true"));
            (is_true, is_true | (cell.len() == 5) & (lower << 24 == u64::from_le_bytes(*b"\0\0\0false")))
        };
        convert_all(cells.iter(), convert, &mut scratch.misses, out);
    }

    fn parse(&self, cell: &[u8], spelling: &Spelling) -> Parsed<bool> {
        Ok(spelling.boolean(cell).ok_or(Cause::Unreadable)?)
    }

    fn array(&self, values: Vec<bool>, nulls: Option<NullBuffer>, _: &Field) -> Result<ArrayRef> {
        Ok(Arc::new(BooleanArray::new(BooleanBuffer::collect_bool(values.len(), |row| values[row]), nulls)))
    }
}

struct Integers<T>(PhantomData<T>);

impl<T: ArrowPrimitiveType<Native: TryFrom<i64> + TryFrom<i128>>> Parser for Integers<T> {
    type Value = T::Native;

    fn parse_usual(
        &self,
        text: &[u8],
        cells: &[Span],
        spelling: &Spelling,
        scratch: &mut Scratch,
        out: &mut Vec<T::Native>,
    ) {
        parse_numbers(text, cells, spelling, None, scratch);
        let convert =
            |&value: &i64| T::Native::try_from(value).map_or((T::Native::default(), false), |value| (value, true));
        vectorized(
            #[inline(always)]
            || convert_all(scratch.numbers.digits.iter(), convert, &mut scratch.misses, out),
        );
    }

    fn parse(&self, cell: &[u8], spelling: &Spelling) -> Parsed<T::Native> {
        let (value, exact) = number::scaled(cell, spelling, None)?;
        exactly(value.try_into().map_err(|_| Cause::OutOfRange)?, exact)
    }

    fn array(&self, values: Vec<T::Native>, nulls: Option<NullBuffer>, _: &Field) -> Result<ArrayRef> {
        primitive_array::<T>(values, nulls)
    }
}

struct Decimals<T: DecimalType> {
    precision: u8,
    scale: i8,
    /// By the places that a number has, what scales it and the size that it must be below.
    scaling: [(T::Native, u64); 16],
}

impl<T: DecimalType<Native: TryFrom<i128>>> Decimals<T> {
    fn new(precision: u8, scale: i8) -> Self {
        let scaling = std::array::from_fn(|places| {
            let zeros = u32::try_from(i32::from(scale) - places as i32).ok().filter(|&zeros| zeros <= precision.into());
            let factor = zeros.and_then(|zeros| 10_i128.pow(zeros).try_into().ok()).unwrap_or_default();
            // Zero always passes, since that is what the quick pass leaves for its own misses.
            (factor, zeros.map_or(1, |zeros| 10_u64.saturating_pow(u32::from(precision) - zeros)))
        });
        Self { precision, scale, scaling }
    }
}

impl<T: DecimalType<Native: TryFrom<i128> + From<i64>>> Parser for Decimals<T> {
    type Value = T::Native;

    fn parse_usual(
        &self,
        text: &[u8],
        cells: &[Span],
        spelling: &Spelling,
        scratch: &mut Scratch,
        out: &mut Vec<T::Native>,
    ) {
        parse_numbers(text, cells, spelling, spelling.point(), scratch);
        let Scratch { numbers: Numbers { digits, places }, misses, .. } = scratch;
        let scaled = |digits: i64, (factor, limit): (T::Native, u64)| {
            (T::Native::from(digits).mul_wrapping(factor), digits.unsigned_abs() < limit)
        };
        let scaling = |places: u8| self.scaling[usize::from(places % 16)];
        let usual = places.first().copied().unwrap_or(0);
        if places.iter().fold(true, |same, &places| same & (places == usual)) {
            let scaling = scaling(usual);
            vectorized(
                #[inline(always)]
                || convert_all(digits.iter(), |&digits| scaled(digits, scaling), misses, out),
            );
        } else {
            convert_all(digits.iter().zip(&*places), |(&digits, &places)| scaled(digits, scaling(places)), misses, out);
        }
    }

    fn parse(&self, cell: &[u8], spelling: &Spelling) -> Parsed<T::Native> {
        let (value, exact) = number::scaled(cell, spelling, Some(self.scale))?;
        let held =
            T::Native::try_from(value).ok().filter(|_| value.unsigned_abs() < 10_u128.pow(self.precision.into()));
        exactly(held.ok_or(Cause::OutOfRange)?, exact)
    }

    fn array(&self, values: Vec<T::Native>, nulls: Option<NullBuffer>, _: &Field) -> Result<ArrayRef> {
        let array = PrimitiveArray::<T>::try_new(values.into(), nulls)?;
        Ok(Arc::new(array.with_precision_and_scale(self.precision, self.scale)?))
    }
}

struct Dates;

impl Parser for Dates {
    type Value = i32;

    fn parse_usual(&self, text: &[u8], cells: &[Span], _: &Spelling, scratch: &mut Scratch, out: &mut Vec<i32>) {
        let (calendar, first) = (QuickCalendar::get(), out.len());
        scratch.words.iter_mut().for_each(|words| words.resize(cells.len(), 0));
        let [years, months, days] = &mut scratch.words;
        for (((cell, year), month), day) in cells.iter().zip(&mut *years).zip(&mut *months).zip(&mut *days) {
            (*year, *month, *day) =
                QuickCalendar::words(cell.window(text).filter(|_| cell.len() == 10).unwrap_or(&[0; 10]));
        }
        out.resize(first + cells.len(), 0);
        let (out, words) = (&mut out[first..], years.iter().zip(&*months).zip(&*days));
        let has_misses = vectorized(
            #[inline(always)]
            || {
                out.iter_mut()
                    .zip(words)
                    .for_each(|(slot, ((&year, &month), &day))| *slot = calendar.days_of((year, month, day)));
                out.iter().fold(false, |any, &days| any | (days == NO_DATE))
            },
        );
        if has_misses {
            scratch.misses.extend((0..).zip(out).filter(|(_, days)| **days == NO_DATE).map(|(position, _)| position));
        }
    }

    fn parse(&self, cell: &[u8], spelling: &Spelling) -> Parsed<i32> {
        let moment = Moment::parse(cell, spelling)?;
        let is_midnight = (moment.second_of_day, moment.nanos, moment.offset.unwrap_or(0)) == (0, 0, 0);
        if moment.has_clock && (spelling.inferred || !is_midnight) {
            return Err(Cause::Unreadable.into());
        }
        Ok(moment.days.try_into().map_err(|_| Cause::OutOfRange)?)
    }

    fn array(&self, values: Vec<i32>, nulls: Option<NullBuffer>, _: &Field) -> Result<ArrayRef> {
        primitive_array::<Date32Type>(values, nulls)
    }
}

struct Timestamps {
    unit: TimeUnit,
    is_instant: bool,
}

impl Parser for Timestamps {
    /// Seconds and nanoseconds.
    type Value = (i64, i64);

    fn parse_usual(
        &self,
        text: &[u8],
        cells: &[Span],
        spelling: &Spelling,
        scratch: &mut Scratch,
        out: &mut Vec<(i64, i64)>,
    ) {
        let (calendar, most_digits) = (QuickCalendar::get(), fraction_digits(self.unit));
        let needs_zone = spelling.inferred && self.is_instant;
        let parts = |cell: Span| {
            let (start, rest) = cell.of(text).split_first_chunk()?;
            if rest.is_empty() && !needs_zone {
                return Some((calendar.seconds(start)?, 0));
            }
            let (fraction, is_zoned) = rest.strip_suffix(b"Z").map_or((rest, false), |fraction| (fraction, true));
            let nanos = match fraction {
                _ if spelling.inferred && is_zoned != self.is_instant => return None,
                [] => 0,
                [b'.', digits @ ..] if (1..=most_digits as usize).contains(&digits.len()) => {
                    digits.iter().all(u8::is_ascii_digit).then(|| nanos_of(digits))?
                }
                _ => return None,
            };
            Some((calendar.seconds(start)?, nanos.into()))
        };
        parse_all(cells, parts, &mut scratch.misses, out);
    }

    fn parse(&self, cell: &[u8], spelling: &Spelling) -> Parsed<(i64, i64)> {
        let moment = Moment::parse(cell, spelling)?;
        if spelling.inferred && moment.offset.is_some() != self.is_instant {
            return Err(Cause::Unreadable.into());
        }
        if !self.is_instant && moment.offset.is_some_and(|offset| offset != 0) {
            return Err(Cause::Zoned.into());
        }
        let (nanos, tick) = (i64::from(moment.nanos), nanos_per_tick(self.unit));
        if tick > 1 && moment.seconds().abs() >= i64::MAX / (NANOS_PER_SECOND / tick) {
            return Err(Cause::OutOfRange.into());
        }
        exactly((moment.seconds(), nanos - nanos % tick), nanos % tick == 0 && !moment.too_precise)
    }

    fn array(&self, values: Vec<(i64, i64)>, nulls: Option<NullBuffer>, field: &Field) -> Result<ArrayRef> {
        let in_ticks = |tick: i64| {
            let ticks = values.iter().map(|(seconds, nanos)| seconds * (NANOS_PER_SECOND / tick) + nanos / tick);
            ticks_array(field.data_type(), ticks.collect(), nulls.clone())
        };
        match self.unit {
            TimeUnit::Nanosecond => {
                let (seconds, nanos): (Vec<i64>, Vec<i64>) = values.iter().copied().unzip();
                timestamp_array(field.data_type(), &seconds, &nanos, nulls)
            }
            TimeUnit::Microsecond => in_ticks(1000),
            unit => in_ticks(nanos_per_tick(unit)),
        }
    }
}
