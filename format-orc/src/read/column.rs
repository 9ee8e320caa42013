//! Reads a column of any type: NULLs here, values in the module for its type.

use std::convert::identity;
use std::sync::Arc;

use arrow_array::types::*;
use arrow_array::{ArrayRef, BooleanArray, PrimitiveArray};
use arrow_buffer::{BooleanBuffer, NullBuffer, ScalarBuffer};
use pilaster_encoding::orc::Lane;
use pilaster_scan::Result;
use pilaster_scan::calendar::{Calendar, GREGORIAN_START, hybrid_to_proleptic};
use pilaster_scan::layout::{spread_over_nulls, ticks_array};
use pilaster_scan::limits::Room;

use super::runs::{BitReader, GROWTH, IntegerReader};
use super::stream::{Stream, ended_early};
use super::stripe::{ColumnStreams, Stripe};
use super::{decimal, nested, string, timestamp};
use crate::proto::{StreamKind, TypeKind};
use crate::schema::Column;

/// The rows of one read, and which of them have a value in the streams.
pub struct Rows {
    pub count: usize,
    pub nulls: Option<NullBuffer>,
    pub room: Room,
}

/// Rows that have to be decoded to be passed over are taken this many at a time.
pub const SKIP_ROWS: usize = 8192;

impl Rows {
    /// `count` rows with a value in each.
    pub fn dense(count: usize, room: Room) -> Self {
        Self { count, nulls: None, room }
    }

    pub fn values(&self) -> usize {
        self.count - self.nulls.as_ref().map_or(0, NullBuffer::null_count)
    }

    /// One value a row from one for each row that is not NULL.
    pub fn spread<T: Copy + Default>(&self, mut values: Vec<T>) -> Vec<T> {
        if let Some(nulls) = &self.nulls {
            values.resize(self.count, T::default());
            spread_over_nulls(&mut values, nulls);
        }
        values
    }

    pub fn array<T: ArrowPrimitiveType>(self, values: Vec<T::Native>) -> PrimitiveArray<T> {
        PrimitiveArray::new(self.spread(values).into(), self.nulls)
    }

    /// One bit a row from one for each row that is not NULL; the others get zero.
    fn spread_bits(&self, bits: BooleanBuffer) -> BooleanBuffer {
        let Some(nulls) = &self.nulls else { return bits };
        let mut bits = bits.iter();
        BooleanBuffer::collect_bool(self.count, |row| nulls.is_valid(row) && bits.next().unwrap_or(false))
    }
}

pub trait Values: Send {
    /// Decodes the values of the next rows.
    fn read(&mut self, rows: Rows) -> Result<ArrayRef>;

    /// Passes over `count` values.
    fn skip(&mut self, count: usize) -> Result<()> {
        self.read(Rows::dense(count, Room::ONE_ROW)).map(drop)
    }
}

pub type ValueReader = Box<dyn Values>;

impl<F: FnMut(Rows) -> Result<ArrayRef> + Send> Values for F {
    fn read(&mut self, rows: Rows) -> Result<ArrayRef> {
        self(rows)
    }
}

/// A reader of `streams` that can pass over values without decoding them.
pub fn skipping<S: Send + 'static>(
    streams: S,
    skip: fn(&mut S, usize) -> Result<()>,
    read: impl FnMut(&mut S, Rows) -> Result<ArrayRef> + Send + 'static,
) -> ValueReader {
    struct Skipping<S, R>(S, fn(&mut S, usize) -> Result<()>, R);
    impl<S: Send, R: FnMut(&mut S, Rows) -> Result<ArrayRef> + Send> Values for Skipping<S, R> {
        fn read(&mut self, rows: Rows) -> Result<ArrayRef> {
            self.2(&mut self.0, rows)
        }

        fn skip(&mut self, count: usize) -> Result<()> {
            self.1(&mut self.0, count)
        }
    }
    Box::new(Skipping(streams, skip, read))
}

pub struct ColumnReader {
    present: Option<BitReader>,
    values: ValueReader,
}

impl ColumnReader {
    pub fn open(stripe: &Stripe, column: &Column, row_group: usize) -> Result<Self> {
        let mut streams = stripe.streams(column.id, row_group)?;
        let present = streams.present()?;
        let values = match column.kind {
            TypeKind::List | TypeKind::Map | TypeKind::Struct | TypeKind::Union => {
                nested::open(&mut streams, column, row_group)?
            }
            _ => open_leaf(&mut streams, column)?,
        };
        streams.finish()?;
        Ok(Self { present, values })
    }

    /// Reads the rows of a parent. Those that are NULL there have nothing in this column, not even a PRESENT bit.
    pub fn read(&mut self, parent: &Rows) -> Result<ArrayRef> {
        self.values.read(read_present(&mut self.present, parent)?)
    }

    /// Passes over `count` rows that are not NULL in the parent.
    pub fn skip(&mut self, count: usize) -> Result<()> {
        in_steps(count, |step| self.values.skip(count_present(&mut self.present, step)?))
    }
}

/// Calls `skip` with counts that add up to `count`.
pub fn in_steps(count: usize, skip: impl FnMut(usize) -> Result<()>) -> Result<()> {
    (0..count).step_by(SKIP_ROWS).map(|done| SKIP_ROWS.min(count - done)).try_for_each(skip)
}

/// How many of the next `count` rows are not NULL.
pub fn count_present(present: &mut Option<BitReader>, count: usize) -> Result<usize> {
    present.as_mut().map_or(Ok(count), |present| Ok(present.read(count)?.count_set_bits()))
}

pub fn read_present(present: &mut Option<BitReader>, parent: &Rows) -> Result<Rows> {
    let nulls = match present {
        Some(present) => Some(NullBuffer::new(parent.spread_bits(present.read(parent.values())?))),
        None => parent.nulls.clone(),
    };
    Ok(Rows { nulls: nulls.filter(|nulls| nulls.null_count() > 0), ..*parent })
}

/// A column of one stream of integers, which `convert` makes the values of.
fn integers<L: Lane + Send + 'static, T: ArrowPrimitiveType>(
    streams: &mut ColumnStreams,
    convert: impl Fn(Vec<L>) -> Vec<T::Native> + Send + 'static,
) -> Result<ValueReader> {
    Ok(skipping(streams.integers(StreamKind::Data, true)?, IntegerReader::skip, move |integers, rows| {
        let values = convert(integers.read(rows.values())?);
        Ok(Arc::new(rows.array::<T>(values)))
    }))
}

fn floats<T: ArrowPrimitiveType, const WIDTH: usize>(
    streams: &mut ColumnStreams,
    parse: impl Fn([u8; WIDTH]) -> T::Native + Send + 'static,
) -> Result<ValueReader> {
    Ok(skipping(
        streams.raw(StreamKind::Data)?,
        |stream, count| stream.skip(count * WIDTH),
        move |stream, rows| {
            let values = read_floats(stream, rows.values(), &parse)?;
            Ok(Arc::new(rows.array::<T>(values)))
        },
    ))
}

fn open_leaf(streams: &mut ColumnStreams, column: &Column) -> Result<ValueReader> {
    Ok(match column.kind {
        TypeKind::Boolean => {
            let mut bits = streams.bits(StreamKind::Data)?;
            Box::new(move |rows: Rows| -> Result<ArrayRef> {
                Ok(Arc::new(BooleanArray::new(rows.spread_bits(bits.read(rows.values())?), rows.nulls)))
            })
        }
        TypeKind::Byte => {
            let mut bytes = streams.bytes()?;
            Box::new(move |rows: Rows| -> Result<ArrayRef> {
                let values = bytes.read(rows.values())?.into_iter().map(|byte| byte as i8).collect();
                Ok(Arc::new(rows.array::<Int8Type>(values)))
            })
        }
        TypeKind::Short => {
            integers::<i32, Int16Type>(streams, |values| values.iter().map(|&value| value as i16).collect())?
        }
        TypeKind::Int => integers::<i32, Int32Type>(streams, identity)?,
        TypeKind::Long if column.field.data_type().is_temporal() => {
            let data_type = column.field.data_type().clone();
            skipping(streams.integers(StreamKind::Data, true)?, IntegerReader::skip, move |integers, rows| {
                ticks_array(&data_type, ScalarBuffer::from(rows.spread(integers.read(rows.values())?)), rows.nulls)
            })
        }
        TypeKind::Long => integers::<i64, Int64Type>(streams, identity)?,
        TypeKind::Date => {
            let is_hybrid = streams.stripe.file.calendar == Calendar::Hybrid;
            integers::<i32, Date32Type>(streams, move |mut days| {
                if is_hybrid && days.iter().fold(false, |old, &day| old | (day < GREGORIAN_START as i32)) {
                    days.iter_mut().for_each(|day| *day = hybrid_to_proleptic((*day).into()) as i32);
                }
                days
            })?
        }
        TypeKind::Float => floats::<Float32Type, 4>(streams, f32::from_le_bytes)?,
        TypeKind::Double => floats::<Float64Type, 8>(streams, f64::from_le_bytes)?,
        TypeKind::Decimal => decimal::open(streams, column)?,
        TypeKind::Timestamp | TypeKind::TimestampInstant => timestamp::open(streams, column)?,
        _ => string::open(streams, column)?,
    })
}

fn read_floats<T, const WIDTH: usize>(
    stream: &mut Stream,
    count: usize,
    parse: impl Fn([u8; WIDTH]) -> T,
) -> Result<Vec<T>> {
    let mut values = Vec::with_capacity(count.min(GROWTH));
    while values.len() < count {
        let (stored, _) = stream.peek(WIDTH)?.as_chunks();
        let taken = stored.len().min(count - values.len());
        if taken == 0 {
            return Err(ended_early());
        }
        values.extend(stored[..taken].iter().map(|bytes| parse(*bytes)));
        stream.consume(taken * WIDTH)?;
    }
    Ok(values)
}
