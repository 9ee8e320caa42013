//! Spells values that have no parts.

use std::io::Write;
use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrowPrimitiveType};
use arrow_buffer::NullBuffer;
use arrow_schema::{DataType, Field, IntervalUnit, TimeUnit};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use pilaster_encoding::text::{Span, append_cells};
use pilaster_scan::calendar::NANOS_PER_SECOND;
use pilaster_scan::layout::{ByteValues, DecimalValues, FlatBytes, TimestampValues, nanos_per_tick, not_a_layout};
use pilaster_scan::types::TextLimit;
use pilaster_scan::{Error, Result, spell};

use super::java_float;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// CSV and JSON.
    Plain,
    /// Java's floats and padded `char`.
    Hive,
    /// As [`Style::Hive`], but binary values are shown as text.
    HiveResult,
}

/// What a value's text may hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// An integer or boolean.
    Bare,
    Decimal,
    /// It may be `NaN` or `Infinity`.
    Float,
    /// A date, time or interval.
    Temporal,
    Text,
    Binary,
    Nested,
}

pub struct Leaf<'a> {
    pub kind: Kind,
    speller: Box<dyn Speller + 'a>,
}

trait Speller {
    fn write(&self, row: usize, out: &mut Vec<u8>);

    fn write_all(&self, rows: Range<usize>, nulls: Option<&NullBuffer>, out: &mut Vec<u8>, cells: &mut Vec<Span>);
}

impl<F: Fn(usize, &mut Vec<u8>)> Speller for F {
    fn write(&self, row: usize, out: &mut Vec<u8>) {
        self(row, out);
    }

    fn write_all(&self, rows: Range<usize>, nulls: Option<&NullBuffer>, out: &mut Vec<u8>, cells: &mut Vec<Span>) {
        cells.extend(rows.map(|row| {
            if nulls.is_some_and(|nulls| nulls.is_null(row)) {
                return Span::NULL;
            }
            let start = out.len();
            self(row, out);
            Span::new(start, out.len())
        }));
    }
}

/// Strings that are written as they are.
struct Verbatim<'a>(ByteValues<'a>);

impl Speller for Verbatim<'_> {
    fn write(&self, row: usize, out: &mut Vec<u8>) {
        out.extend_from_slice(self.0.get(row));
    }

    fn write_all(&self, rows: Range<usize>, nulls: Option<&NullBuffer>, out: &mut Vec<u8>, cells: &mut Vec<Span>) {
        let FlatBytes::Offsets { offsets, data } = self.0.flat else {
            return (|row, out: &mut Vec<u8>| self.write(row, out)).write_all(rows, nulls, out, cells);
        };
        if let (None, None) = (self.0.keys, nulls) {
            let offsets = &offsets[rows.start..=rows.end];
            let moved = |offset: i32| (offset - offsets[0]) as usize + out.len();
            cells.extend(offsets.iter().zip(&offsets[1..]).map(|(&start, &end)| Span::new(moved(start), moved(end))));
            return out.extend_from_slice(&data[offsets[0] as usize..offsets[rows.len()] as usize]);
        }
        let first = cells.len();
        cells.extend(rows.map(|row| {
            if nulls.is_some_and(|nulls| nulls.is_null(row)) {
                return Span::NULL;
            }
            let entry = self.0.keys.map_or(row, |keys| keys[row] as usize);
            Span::new(offsets[entry] as usize, offsets[entry + 1] as usize)
        }));
        let mut ends = Vec::with_capacity(cells.len() - first);
        append_cells(data, &cells[first..], out, &mut ends);
        for (cell, end) in cells[first..].iter_mut().zip(ends).filter(|(cell, _)| !cell.is_null()) {
            *cell = Span { start: (end as u32).wrapping_sub(cell.len() as u32), end: end as u32 };
        }
    }
}

impl<'a> Leaf<'a> {
    fn with(kind: Kind, speller: impl Fn(usize, &mut Vec<u8>) + 'a) -> Self {
        Self { kind, speller: Box::new(speller) }
    }

    fn primitive<T: ArrowPrimitiveType>(
        array: &'a dyn Array,
        kind: Kind,
        write: impl Fn(T::Native, &mut Vec<u8>) + 'a,
    ) -> Result<Self> {
        let values: &[T::Native] =
            array.as_primitive_opt::<T>().ok_or_else(|| not_a_layout(array, "a column"))?.values();
        Ok(Self::with(kind, move |row, out| write(values[row], out)))
    }

    fn integer<T: ArrowPrimitiveType<Native: Into<i64>>>(array: &'a dyn Array) -> Result<Self> {
        Self::primitive::<T>(array, Kind::Bare, |value, out| spell::integer(value.into(), out))
    }

    pub fn new(array: &'a dyn Array, field: &Field, style: Style) -> Result<Self> {
        use DataType::*;
        match field.data_type() {
            Null => Ok(Self::with(Kind::Bare, |_, _| ())),
            Boolean => {
                let values = array.as_boolean_opt().ok_or_else(|| not_a_layout(array, "booleans"))?.values();
                Ok(Self::with(Kind::Bare, |row, out| {
                    let value = usize::from(values.value(row));
                    out.extend_from_slice([b"false", b"true "][value]);
                    out.truncate(out.len() - value);
                }))
            }
            Int8 => Self::integer::<Int8Type>(array),
            Int16 => Self::integer::<Int16Type>(array),
            Int32 => Self::integer::<Int32Type>(array),
            Int64 => Self::integer::<Int64Type>(array),
            UInt8 => Self::integer::<UInt8Type>(array),
            UInt16 => Self::integer::<UInt16Type>(array),
            UInt32 => Self::integer::<UInt32Type>(array),
            UInt64 => Self::primitive::<UInt64Type>(array, Kind::Bare, spell::unsigned),
            Float16 => Self::primitive::<Float16Type>(array, Kind::Float, move |v, out| float(v.to_f32(), style, out)),
            Float32 => Self::primitive::<Float32Type>(array, Kind::Float, move |value, out| float(value, style, out)),
            Float64 => Self::primitive::<Float64Type>(array, Kind::Float, move |value, out| float(value, style, out)),
            &Decimal128(_, scale) => Self::decimal(DecimalValues::of(array)?, scale),
            &Decimal256(_, scale) => Self::primitive::<Decimal256Type>(array, Kind::Decimal, move |value, out| {
                out.extend_from_slice(Decimal256Type::format_decimal(value, u8::MAX, scale).as_bytes());
            }),
            Utf8 => Self::string(ByteValues::of(array)?, TextLimit::of(field).filter(|_| style != Style::Plain)),
            Binary => ByteValues::of(array).map(|values| Self::binary(move |row| values.get(row), style)),
            FixedSizeBinary(_) => {
                let values = array.as_fixed_size_binary_opt().ok_or_else(|| not_a_layout(array, "fixed binary"))?;
                Ok(Self::binary(|row| values.value(row), style))
            }
            Date32 => Self::primitive::<Date32Type>(array, Kind::Temporal, |days, out| spell::date(days.into(), out)),
            Timestamp(_, zone) => Ok(Self::timestamp(TimestampValues::of(array)?, zone.is_some(), style)),
            other => Self::time_or_interval(array, other),
        }
    }

    fn decimal(values: DecimalValues<'a>, scale: i8) -> Result<Self> {
        Ok(match u8::try_from(scale) {
            Ok(scale) => Self::with(Kind::Decimal, move |row, out| spell::decimal(values.get(row), scale, out)),
            Err(_) => Self::with(Kind::Bare, move |row, out| {
                spell::decimal(values.get(row), 0, out);
                out.extend((scale..0).filter(|_| values.get(row) != 0).map(|_| b'0'));
            }),
        })
    }

    fn string(values: ByteValues<'a>, limit: Option<TextLimit>) -> Result<Self> {
        let Some(TextLimit::Char(length)) = limit else {
            return Ok(Self { kind: Kind::Text, speller: Box::new(Verbatim(values)) });
        };
        Ok(Self::with(Kind::Text, move |row, out| {
            let characters = values.get(row).iter().filter(|&&byte| byte as i8 >= -0x40).count();
            out.extend_from_slice(values.get(row));
            out.resize(out.len() + (length as usize).saturating_sub(characters), b' ');
        }))
    }

    fn binary(value: impl Fn(usize) -> &'a [u8] + 'a, style: Style) -> Self {
        Self::with(Kind::Binary, move |row, out| match style {
            Style::HiveResult => out.extend_from_slice(String::from_utf8_lossy(value(row)).as_bytes()),
            _ => out.extend_from_slice(STANDARD.encode(value(row)).as_bytes()),
        })
    }

    fn timestamp(values: TimestampValues<'a>, is_instant: bool, style: Style) -> Self {
        let zone = is_instant.then_some(if style == Style::Plain { "Z" } else { " UTC" });
        Self::with(Kind::Temporal, move |row, out| {
            let (seconds, nanos) = values.get(row);
            spell::timestamp(seconds, nanos, out);
            if let Some(zone) = zone {
                out.extend_from_slice(zone.as_bytes());
            }
        })
    }

    fn time_or_interval(array: &'a dyn Array, data_type: &DataType) -> Result<Self> {
        use DataType::*;
        use TimeUnit::*;
        match data_type {
            Time32(Second) => Self::ticks::<Time32SecondType>(array, Second, time),
            Time32(Millisecond) => Self::ticks::<Time32MillisecondType>(array, Millisecond, time),
            Time64(Microsecond) => Self::ticks::<Time64MicrosecondType>(array, Microsecond, time),
            Time64(Nanosecond) => Self::ticks::<Time64NanosecondType>(array, Nanosecond, time),
            Duration(Second) => Self::ticks::<DurationSecondType>(array, Second, duration),
            Duration(Millisecond) => Self::ticks::<DurationMillisecondType>(array, Millisecond, duration),
            Duration(Microsecond) => Self::ticks::<DurationMicrosecondType>(array, Microsecond, duration),
            Duration(Nanosecond) => Self::ticks::<DurationNanosecondType>(array, Nanosecond, duration),
            Interval(IntervalUnit::YearMonth) => {
                Self::primitive::<IntervalYearMonthType>(array, Kind::Temporal, |months, out| {
                    interval(months, 0, 0, out)
                })
            }
            Interval(IntervalUnit::DayTime) => {
                Self::primitive::<IntervalDayTimeType>(array, Kind::Temporal, |v, out| {
                    interval(0, v.days, i128::from(v.milliseconds) * 1_000_000, out);
                })
            }
            Interval(IntervalUnit::MonthDayNano) => {
                Self::primitive::<IntervalMonthDayNanoType>(array, Kind::Temporal, |value, out| {
                    interval(value.months, value.days, value.nanoseconds.into(), out);
                })
            }
            other => Err(Error::unsupported(format!("{other} cannot be written as text"))),
        }
    }

    fn ticks<T: ArrowPrimitiveType<Native: Into<i128>>>(
        array: &'a dyn Array,
        unit: TimeUnit,
        write: fn(i128, &mut Vec<u8>),
    ) -> Result<Self> {
        let tick = i128::from(nanos_per_tick(unit));
        Self::primitive::<T>(array, Kind::Temporal, move |ticks, out| write(ticks.into() * tick, out))
    }

    pub fn write(&self, row: usize, out: &mut Vec<u8>) {
        self.speller.write(row, out);
    }

    /// Appends the values end to end, and to `cells` where each lies.
    pub fn write_all(&self, rows: Range<usize>, nulls: Option<&NullBuffer>, out: &mut Vec<u8>, cells: &mut Vec<Span>) {
        self.speller.write_all(rows, nulls, out, cells);
    }
}

#[inline(always)]
fn float<F: java_float::Float>(value: F, style: Style, out: &mut Vec<u8>) {
    let double: f64 = value.into();
    match double {
        f64::INFINITY => out.extend_from_slice(b"Infinity"),
        f64::NEG_INFINITY => out.extend_from_slice(b"-Infinity"),
        _ if double.is_nan() => out.extend_from_slice(b"NaN"),
        _ if style == Style::Plain => out.extend_from_slice(zmij::Buffer::new().format_finite(value).as_bytes()),
        _ => java_float::write(value, out),
    }
}

fn time(nanos: i128, out: &mut Vec<u8>) {
    let (size, second) = (nanos.unsigned_abs(), NANOS_PER_SECOND as u128);
    out.extend((nanos < 0).then_some(b'-'));
    spell::clock((size / second) as u64, (size % second) as u32, out);
}

fn duration(nanos: i128, out: &mut Vec<u8>) {
    interval(0, 0, nanos, out);
}

/// As in ISO 8601: `P14M3DT4.5S`.
fn interval(months: i32, days: i32, nanos: i128, out: &mut Vec<u8>) {
    out.push(b'P');
    for (count, unit) in [(months, 'M'), (days, 'D')].into_iter().filter(|(count, _)| *count != 0) {
        let _ = write!(out, "{count}{unit}");
    }
    if nanos != 0 || (months, days) == (0, 0) {
        out.push(b'T');
        let start = out.len();
        spell::decimal(nanos, 9, out);
        trim_fraction(start, out);
        out.push(b'S');
    }
}

/// Drops the zeros that end the fraction of the number from `start`, and a point that is then last.
pub fn trim_fraction(start: usize, out: &mut Vec<u8>) {
    if out[start..].contains(&b'.') {
        while out.pop_if(|last| *last == b'0').is_some() {}
        out.pop_if(|last| *last == b'.');
    }
}
