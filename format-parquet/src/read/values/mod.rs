//! Decoders of a column's values, which know nothing of levels or rows.

mod boolean;
mod bytes;
mod convert;
mod fixed;
mod prefixed;

use arrow_array::ArrayRef;
use arrow_buffer::{Buffer, NullBuffer};
use arrow_schema::DataType;
use pilaster_encoding::parquet::hybrid;
use pilaster_scan::layout::{NARROW_DECIMAL_DIGITS, WIDE_TIMESTAMP};
use pilaster_scan::limits::Room;
use pilaster_scan::{Error, Result};

use super::time::Adjuster;
use crate::metadata::{Encoding, Physical};
use crate::origin::Clock;
use crate::schema::Leaf;

/// A dictionary page, decoded once into the form that batches hold.
pub enum Dictionary {
    Fixed(Buffer),
    /// `kept` is for dictionary arrays. It has offsets, since pyarrow can do little with a dictionary of views.
    Bytes {
        views: ArrayRef,
        kept: Option<ArrayRef>,
        longest: usize,
    },
}

pub enum PageValues<'a> {
    Keys {
        keys: hybrid::Decoder,
        dictionary: &'a Dictionary,
    },
    /// At most `most` values.
    Encoded {
        encoding: Encoding,
        data: Buffer,
        most: usize,
    },
}

pub trait Values: Send {
    fn dictionary(&self, plain: Buffer, count: usize) -> Result<Dictionary>;

    /// What [`Values::dictionary`] made, as an array.
    fn entries(&mut self, _: &Dictionary) -> Result<ArrayRef> {
        Err(unsupported(Encoding::RLE_DICTIONARY))
    }

    /// Moves on to another page.
    fn open(&mut self, page: PageValues) -> Result<()>;

    /// Says that the next array will have about `slots` slots, and must fit `room`.
    fn reserve(&mut self, slots: usize, room: Room);

    /// Adds the page's next `count` values to the array being built.
    fn read(&mut self, count: usize) -> Result<()>;

    fn skip(&mut self, count: usize) -> Result<()>;

    /// Takes the array. The values read go to the slots that `nulls` shows as valid.
    fn finish(&mut self, nulls: Option<NullBuffer>) -> Result<ArrayRef>;
}

pub fn decoder(leaf: &Leaf, keeps_dictionary: bool) -> Box<dyn Values> {
    use DataType::*;
    use convert::*;
    use fixed::boxed;
    let (physical, own) = (leaf.physical, leaf.data_type.clone());
    let layout = match own {
        Decimal128(precision @ ..=NARROW_DECIMAL_DIGITS, scale) => Decimal64(precision, scale),
        _ => own,
    };
    match (physical, &layout) {
        (Physical::Boolean, _) => Box::new(boolean::Booleans::new(layout)),
        (Physical::ByteArray, _) => Box::new(bytes::ByteArrays::new(layout, keeps_dictionary)),
        (Physical::Int96, Timestamp(..)) => boxed(physical, WIDE_TIMESTAMP, int96),
        (Physical::Fixed(_), Decimal64(..)) => boxed(physical, layout, big_endian::<i64>),
        (Physical::Fixed(_), Decimal128(..)) => boxed(physical, layout, big_endian::<i128>),
        (Physical::Fixed(_), Decimal256(..)) => boxed(physical, layout, big_endian::<arrow_buffer::i256>),
        (Physical::Int32, Decimal64(..)) => boxed(physical, layout, widen::<i64>),
        (_, Decimal128(..)) => boxed(physical, layout, widen::<i128>),
        (_, Decimal256(..)) => boxed(physical, layout, widen::<arrow_buffer::i256>),
        (Physical::Int64, Date32) => boxed(physical, layout, days_of_milliseconds),
        (_, Interval(_)) => boxed(physical, layout, intervals),
        (_, Int8 | UInt8) => boxed(physical, layout, narrow::<u8>),
        (_, Int16 | UInt16) => boxed(physical, layout, narrow::<u16>),
        (_, Float16) => boxed(physical, layout, copy::<u16>),
        (Physical::Int32 | Physical::Float, _) => boxed(physical, layout, copy::<u32>),
        (Physical::Int64 | Physical::Double, _) => boxed(physical, layout, copy::<u64>),
        (Physical::Int96 | Physical::Fixed(_), _) => boxed(physical, layout, copy::<u8>),
    }
}

/// A bound from the statistics of a column of numbers, dates or booleans, as an array of one value.
pub fn decode_bound(leaf: &Leaf, clock: &Clock, bound: &[u8]) -> Result<ArrayRef> {
    let length = (leaf.physical == Physical::ByteArray).then(|| (bound.len() as u32).to_le_bytes());
    let data = length.iter().flatten().chain(bound).copied().collect();
    let mut values = decoder(leaf, false);
    values.open(PageValues::Encoded { encoding: Encoding::PLAIN, data, most: 1 })?;
    values.read(1)?;
    Adjuster::new(leaf, clock)?.finish(values.finish(None)?)
}

pub fn unsupported(encoding: Encoding) -> Error {
    Error::unsupported(format!("encoding {encoding} is not supported here"))
}

fn cut_off() -> Error {
    Error::truncated("the page ends before its values do")
}

pub fn split_off(data: &mut Buffer, length: usize) -> Result<Buffer> {
    let front = (length <= data.len()).then(|| data.slice_with_length(0, length)).ok_or_else(cut_off)?;
    data.advance(length);
    Ok(front)
}

/// Takes bytes that follow their length from the front of `data`.
pub fn length_prefixed(data: &mut Buffer) -> Result<Buffer> {
    let length = u32::from_le_bytes(*data.first_chunk().ok_or_else(cut_off)?);
    data.advance(4);
    split_off(data, length as usize)
}

/// The array of a column whose type is that of NULL itself.
fn only_nulls(values: usize, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
    match values {
        0 => Ok(arrow_array::new_null_array(&DataType::Null, nulls.map_or(0, |nulls| nulls.len()))),
        _ => Err(Error::corrupt("a column that is declared as always NULL has values")),
    }
}
