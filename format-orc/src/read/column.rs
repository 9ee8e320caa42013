//! Reads a column of any type: NULLs here, values in the module for its type.

use std::sync::Arc;

use arrow_array::types::*;
use arrow_array::{ArrayRef, BooleanArray, PrimitiveArray};
use arrow_buffer::{BooleanBuffer, NullBuffer, ScalarBuffer};
use pilaster_scan::Result;
use pilaster_scan::calendar::{Calendar, GREGORIAN_START, hybrid_to_proleptic};
use pilaster_scan::layout::{spread_over_nulls, ticks_array};

use super::runs::{BitReader, GROWTH};
use super::stream::{Stream, ended_early};
use super::stripe::{ColumnStreams, Stripe};
use super::{decimal, nested, string, timestamp};
use crate::proto::{StreamKind, TypeKind};
use crate::schema::Column;

/// The rows of one read, and which of them have a value in the streams.
pub struct Rows {
    pub count: usize,
    pub nulls: Option<NullBuffer>,
}

impl Rows {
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

/// Decodes the values of the next rows.
pub type ValueReader = Box<dyn FnMut(Rows) -> Result<ArrayRef> + Send>;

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
        (self.values)(read_present(&mut self.present, parent)?)
    }
}

pub fn read_present(present: &mut Option<BitReader>, parent: &Rows) -> Result<Rows> {
    let nulls = match present {
        Some(present) => Some(NullBuffer::new(parent.spread_bits(present.read(parent.values())?))),
        None => parent.nulls.clone(),
    };
    Ok(Rows { count: parent.count, nulls: nulls.filter(|nulls| nulls.null_count() > 0) })
}

fn primitives<T: ArrowPrimitiveType>(
    mut read: impl FnMut(usize) -> Result<Vec<T::Native>> + Send + 'static,
) -> ValueReader {
    Box::new(move |rows| {
        let values = read(rows.values())?;
        Ok(Arc::new(rows.array::<T>(values)))
    })
}

fn open_leaf(streams: &mut ColumnStreams, column: &Column) -> Result<ValueReader> {
    Ok(match column.kind {
        TypeKind::Boolean => {
            let mut bits = streams.bits(StreamKind::Data)?;
            Box::new(move |rows| {
                Ok(Arc::new(BooleanArray::new(rows.spread_bits(bits.read(rows.values())?), rows.nulls)))
            })
        }
        TypeKind::Byte => {
            let mut bytes = streams.bytes()?;
            primitives::<Int8Type>(move |count| Ok(bytes.read(count)?.into_iter().map(|byte| byte as i8).collect()))
        }
        TypeKind::Short => {
            let mut integers = streams.integers::<i32>(StreamKind::Data, true)?;
            primitives::<Int16Type>(move |count| Ok(integers.read(count)?.iter().map(|&value| value as i16).collect()))
        }
        TypeKind::Int => {
            let mut integers = streams.integers(StreamKind::Data, true)?;
            primitives::<Int32Type>(move |count| integers.read(count))
        }
        TypeKind::Long if column.field.data_type().is_temporal() => {
            let (mut integers, data_type) =
                (streams.integers(StreamKind::Data, true)?, column.field.data_type().clone());
            Box::new(move |rows| {
                ticks_array(&data_type, ScalarBuffer::from(rows.spread(integers.read(rows.values())?)), rows.nulls)
            })
        }
        TypeKind::Long => {
            let mut integers = streams.integers(StreamKind::Data, true)?;
            primitives::<Int64Type>(move |count| integers.read(count))
        }
        TypeKind::Date => {
            let (mut integers, calendar) =
                (streams.integers::<i32>(StreamKind::Data, true)?, streams.stripe.file.calendar);
            primitives::<Date32Type>(move |count| {
                let mut days = integers.read(count)?;
                if calendar == Calendar::Hybrid
                    && days.iter().fold(false, |old, &day| old | (day < GREGORIAN_START as i32))
                {
                    days.iter_mut().for_each(|day| *day = hybrid_to_proleptic((*day).into()) as i32);
                }
                Ok(days)
            })
        }
        TypeKind::Float => {
            let mut stream = streams.raw(StreamKind::Data)?;
            primitives::<Float32Type>(move |count| read_floats(&mut stream, count, f32::from_le_bytes))
        }
        TypeKind::Double => {
            let mut stream = streams.raw(StreamKind::Data)?;
            primitives::<Float64Type>(move |count| read_floats(&mut stream, count, f64::from_le_bytes))
        }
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
