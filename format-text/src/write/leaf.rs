//! Spells values that have no parts.

use std::io::Write;
use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrowPrimitiveType};
use arrow_buffer::NullBuffer;
use arrow_buffer::bit_chunk_iterator::BitChunks;
use arrow_schema::{DataType, Field, IntervalUnit, TimeUnit};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use pilaster_encoding::text::{Point, Span};
use pilaster_scan::calendar::NANOS_PER_SECOND;
use pilaster_scan::layout::{ByteValues, DecimalValues, FlatBytes, TimestampValues, nanos_per_tick, not_a_layout};
use pilaster_scan::types::TextLimit;
use pilaster_scan::{Error, Result, spell};

use super::bulk::{Block, padded_dictionary};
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

type One<'a> = Box<dyn Fn(usize, &mut Vec<u8>) + 'a>;
type Many<'a> = Box<dyn Fn(Range<usize>, &mut Block) + 'a>;

pub struct Leaf<'a> {
    pub kind: Kind,
    one: One<'a>,
    /// It also sees the rows that are NULL.
    many: Option<Many<'a>>,
}

impl<'a> Leaf<'a> {
    fn with(kind: Kind, one: impl Fn(usize, &mut Vec<u8>) + 'a) -> Self {
        Self { kind, one: Box::new(one), many: None }
    }

    fn or_many(self, many: impl Fn(Range<usize>, &mut Block) + 'a) -> Self {
        Self { many: Some(Box::new(many)), ..self }
    }

    fn primitive<T: ArrowPrimitiveType>(
        array: &'a dyn Array,
        kind: Kind,
        write: impl Fn(T::Native, &mut Vec<u8>) + 'a,
    ) -> Result<Self> {
        let values = values_of::<T>(array)?;
        Ok(Self::with(kind, move |row, out| write(values[row], out)))
    }

    fn integer<T: ArrowPrimitiveType<Native: Into<i64>>>(array: &'a dyn Array) -> Result<Self> {
        let (values, point) = (values_of::<T>(array)?, Point { places: 0, trims: false });
        let one = Self::with(Kind::Bare, |row, out| spell::integer(values[row].into(), out));
        Ok(one.or_many(move |rows, block| block.numbers(values[rows].iter().map(|&value| value.into()), point)))
    }

    pub fn new(array: &'a dyn Array, field: &Field, style: Style) -> Result<Self> {
        use DataType::*;
        match field.data_type() {
            Null => Ok(Self::with(Kind::Bare, |_, _| ())),
            Boolean => {
                let values = array.as_boolean_opt().ok_or_else(|| not_a_layout(array, "booleans"))?.values();
                let one = Self::with(Kind::Bare, |row, out| {
                    out.extend_from_slice(if values.value(row) { b"true" } else { b"false" })
                });
                Ok(one.or_many(|rows, block| block.booleans(rows.map(|row| values.value(row)))))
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
            Float32 => {
                let values = values_of::<Float32Type>(array)?;
                let one = Self::with(Kind::Float, move |row, out| float(values[row], style, out));
                Ok(one.or_many(|rows, block| block.floats(&values[rows], 3, 1e3, |double| double as f32)))
            }
            Float64 => {
                let values = values_of::<Float64Type>(array)?;
                let one = Self::with(Kind::Float, move |row, out| float(values[row], style, out));
                Ok(one.or_many(|rows, block| block.floats(&values[rows], Point::MOST_PLACES, 1e7, |double| double)))
            }
            &Decimal128(_, scale) => Ok(Self::decimal(DecimalValues::of(array)?, scale)),
            &Decimal256(_, scale) => Self::primitive::<Decimal256Type>(array, Kind::Decimal, move |value, out| {
                out.extend_from_slice(Decimal256Type::format_decimal(value, u8::MAX, scale).as_bytes());
            }),
            Utf8 => Self::string(array, TextLimit::of(field).filter(|_| style != Style::Plain)),
            Binary => ByteValues::of(array).map(|values| Self::binary(move |row| values.get(row), style)),
            FixedSizeBinary(_) => {
                let values = array.as_fixed_size_binary_opt().ok_or_else(|| not_a_layout(array, "fixed binary"))?;
                if field.extension_type_name() == Some("arrow.uuid") && values.value_length() == 16 {
                    return Ok(Self::with(Kind::Text, |row, out| uuid(values.value(row), out)));
                }
                Ok(Self::binary(|row| values.value(row), style))
            }
            Date32 => {
                let days = values_of::<Date32Type>(array)?;
                let one = Self::with(Kind::Temporal, |row, out| spell::date(days[row].into(), out));
                Ok(one.or_many(|rows, block| block.dates(&days[rows])))
            }
            Timestamp(_, zone) => Ok(Self::timestamp(TimestampValues::of(array)?, zone.is_some(), style)),
            other => Self::time_or_interval(array, other),
        }
    }

    fn decimal(values: DecimalValues<'a>, scale: i8) -> Self {
        let Ok(places) = u8::try_from(scale) else {
            return Self::with(Kind::Bare, move |row, out| {
                spell::decimal(values.get(row), 0, out);
                out.extend((scale..0).filter(|_| values.get(row) != 0).map(|_| b'0'));
            });
        };
        let point = Point { places: places.into(), trims: false };
        let one = Self::with(Kind::Decimal, move |row, out| spell::decimal(values.get(row), places, out));
        one.or_many(move |rows, block| match values {
            DecimalValues::Narrow(values) => block.numbers(values[rows].iter().copied(), point),
            DecimalValues::Wide(values) => {
                block.numbers(values[rows].iter().map(|&value| value.try_into().unwrap_or(i64::MAX)), point);
            }
        })
    }

    fn verbatim(array: &'a dyn Array, values: ByteValues<'a>) -> Self {
        let one = Self::with(Kind::Text, move |row, out| out.extend_from_slice(values.get(row)));
        let entries = array.as_any_dictionary_opt().map_or(0, |dictionary| dictionary.values().len());
        // The key of a NULL may be anything.
        match (values.keys, padded_dictionary(values, entries), values.flat) {
            (Some(keys), Some((data, cells)), _) => one.or_many(move |rows, block| {
                block.copies(&data, keys[rows].iter().map(|&key| cells.get(key as usize).copied().unwrap_or_default()));
            }),
            (Some(keys), None, FlatBytes::Offsets { offsets, data }) => one.or_many(move |rows, block| {
                let entry = |key: usize| Some(Span::new(*offsets.get(key)? as usize, *offsets.get(key + 1)? as usize));
                block.copies(data, keys[rows].iter().map(|&key| entry(key as u32 as usize).unwrap_or_default()));
            }),
            (None, _, FlatBytes::Offsets { offsets, data }) => {
                one.or_many(move |rows, block| block.run(data, &offsets[rows.start..=rows.end]))
            }
            _ => one,
        }
    }

    fn string(array: &'a dyn Array, limit: Option<TextLimit>) -> Result<Self> {
        let values = ByteValues::of(array)?;
        let Some(TextLimit::Char(length)) = limit else { return Ok(Self::verbatim(array, values)) };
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
        let zone: &[u8] = match (is_instant, style) {
            (false, _) => b"",
            (true, Style::Plain) => b"Z",
            (true, _) => b" UTC",
        };
        let one = Self::with(Kind::Temporal, move |row, out| {
            let (seconds, nanos) = values.get(row);
            spell::timestamp(seconds, nanos, out);
            out.extend_from_slice(zone);
        });
        one.or_many(move |rows, block| block.timestamps(rows.map(|row| values.get(row)), zone))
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
        (self.one)(row, out);
    }

    /// Adds a cell for each row. Their text is in row order if it is [`Kind::Text`] or `in_order` is asked for.
    pub fn write_all(&self, rows: Range<usize>, nulls: Option<&NullBuffer>, in_order: bool, block: &mut Block) {
        let first = block.cells.len();
        block.misses.clear();
        match self.many.as_ref().filter(|_| !in_order || self.kind == Kind::Text) {
            Some(many) => many(rows.clone(), block),
            None => block.miss_all(rows.len()),
        }
        let is_valid = |at: &usize| nulls.is_none_or(|nulls| nulls.is_valid(rows.start + at));
        for at in block.misses.iter().copied().filter(is_valid) {
            let start = block.text.len();
            self.write(rows.start + at, &mut block.text);
            block.cells[first + at] = Span::new(start, block.text.len());
        }
        if let Some(nulls) = nulls {
            let words = BitChunks::new(nulls.validity(), nulls.offset() + rows.start, rows.len());
            for (cells, valid) in block.cells[first..].chunks_mut(64).zip(words.iter_padded()) {
                let mut absent = !valid & u64::MAX >> (64 - cells.len());
                while absent != 0 {
                    cells[absent.trailing_zeros() as usize] = Span::NULL;
                    absent &= absent - 1;
                }
            }
        }
    }
}

fn values_of<T: ArrowPrimitiveType>(array: &dyn Array) -> Result<&[T::Native]> {
    Ok(array.as_primitive_opt::<T>().ok_or_else(|| not_a_layout(array, "a column"))?.values())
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

fn uuid(bytes: &[u8], out: &mut Vec<u8>) {
    for (at, byte) in bytes.iter().enumerate() {
        out.extend(matches!(at, 4 | 6 | 8 | 10).then_some(b'-'));
        out.extend([byte >> 4, byte & 15].map(|digit| b"0123456789abcdef"[usize::from(digit)]));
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
