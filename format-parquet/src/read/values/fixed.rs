//! Values of a fixed width. A page has either keys or plain values: every other encoding becomes plain when opened.

use arrow_array::{ArrayRef, make_array};
use arrow_buffer::{ArrowNativeType, Buffer, NullBuffer, ScalarBuffer};
use arrow_data::ArrayData;
use arrow_schema::DataType;
use pilaster_encoding::parquet::gather::{OUTSIDE, gather};
use pilaster_encoding::parquet::{alp, delta, hybrid, stream_split};
use pilaster_scan::layout::spread_over_nulls;
use pilaster_scan::limits::{self, Room};
use pilaster_scan::{Error, Result};

use super::convert::Convert;
use super::prefixed::Prefixed;
use super::{Dictionary, PageValues, Values, cut_off, only_nulls, split_off, unsupported};
use crate::metadata::{Encoding, Physical};

struct Fixed<T: ArrowNativeType> {
    physical: Physical,
    width: usize,
    layout: DataType,
    convert: Convert<T>,
    /// How many `T` make a value. Only fixed-size binary has more than one.
    stride: usize,
    page: Page<T>,
    out: Vec<T>,
}

enum Page<T: ArrowNativeType> {
    Plain(Buffer),
    Keys(hybrid::Decoder, ScalarBuffer<T>),
}

pub fn boxed<T: ArrowNativeType>(physical: Physical, layout: DataType, convert: Convert<T>) -> Box<dyn Values> {
    let width = physical.width().unwrap_or(1);
    let stride = if matches!(layout, DataType::FixedSizeBinary(_)) { width } else { 1 };
    Box::new(Fixed { physical, width, layout, convert, stride, page: Page::Plain(Buffer::default()), out: Vec::new() })
}

fn to_plain(physical: Physical, width: usize, encoding: Encoding, data: Buffer, most: usize) -> Result<Buffer> {
    Ok(match (encoding, physical) {
        (Encoding::PLAIN, _) => data,
        (Encoding::BYTE_STREAM_SPLIT, _) => stream_split::decode(&data, width)?.into(),
        (Encoding::DELTA_BINARY_PACKED, Physical::Int32) => delta::decode::<i32>(&mut &data[..], most)?.into(),
        (Encoding::DELTA_BINARY_PACKED, Physical::Int64) => delta::decode::<i64>(&mut &data[..], most)?.into(),
        (Encoding::ALP, Physical::Float) => alp::decode::<f32>(&data, most)?.into(),
        (Encoding::ALP, Physical::Double) => alp::decode::<f64>(&data, most)?.into(),
        (Encoding::DELTA_BYTE_ARRAY, Physical::Fixed(_)) => {
            let mut values = Prefixed::new(data, most, Vec::new())?;
            let (plain, lengths) = values.take(values.left(), |bytes| limits::BYTES.check("the page", bytes))?;
            if lengths.iter().any(|&length| length as usize != width) {
                return Err(Error::corrupt("a value is not as long as its type"));
            }
            plain
        }
        _ => return Err(unsupported(encoding)),
    })
}

impl<T: ArrowNativeType> Values for Fixed<T> {
    fn dictionary(&self, plain: Buffer, count: usize) -> Result<Dictionary> {
        let mut entries = Vec::new();
        (self.convert)(plain.get(..count * self.width).ok_or_else(cut_off)?, self.width, &mut entries)?;
        Ok(Dictionary::Fixed(entries.into()))
    }

    fn entries(&mut self, dictionary: &Dictionary) -> Result<ArrayRef> {
        let Dictionary::Fixed(entries) = dictionary else { return Err(unsupported(Encoding::RLE_DICTIONARY)) };
        self.out = entries.typed_data().to_vec();
        self.finish(None)
    }

    fn open(&mut self, page: PageValues) -> Result<()> {
        self.page = match page {
            PageValues::Keys { keys, dictionary: Dictionary::Fixed(entries) } => {
                Page::Keys(keys, entries.clone().into())
            }
            PageValues::Keys { .. } => return Err(unsupported(Encoding::RLE_DICTIONARY)),
            PageValues::Encoded { encoding, data, most } => {
                Page::Plain(to_plain(self.physical, self.width, encoding, data, most)?)
            }
        };
        Ok(())
    }

    fn reserve(&mut self, slots: usize, _: Room) {
        self.out.reserve(slots);
    }

    fn read(&mut self, count: usize) -> Result<()> {
        let (out, stride) = (&mut self.out, self.stride);
        match &mut self.page {
            Page::Plain(plain) => (self.convert)(&split_off(plain, count * self.width)?, self.width, out),
            Page::Keys(keys, entries) if stride == 1 => match keys.take_repeated(count)? {
                Some(key) => {
                    out.resize(out.len() + count, *entries.get(key as usize).ok_or(OUTSIDE)?);
                    Ok(())
                }
                None => Ok(keys.for_each_block(count, |keys| gather(entries, keys, out))?),
            },
            Page::Keys(keys, entries) => Ok(keys.for_each_block(count, |keys| {
                let entry = |key: u32| entries.get(key as usize * stride..(key as usize + 1) * stride).ok_or(OUTSIDE);
                keys.iter().try_for_each(|&key| entry(key).map(|entry| out.extend_from_slice(entry)))
            })?),
        }
    }

    fn skip(&mut self, count: usize) -> Result<()> {
        match &mut self.page {
            Page::Plain(plain) => split_off(plain, count * self.width).map(drop),
            Page::Keys(keys, _) => Ok(keys.skip(count)?),
        }
    }

    fn finish(&mut self, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
        let values = std::mem::take(&mut self.out);
        match &nulls {
            Some(nulls) if self.stride > 1 => {
                fixed_array(&self.layout, spread_wide(&values, self.stride, nulls)?, nulls.len(), Some(nulls.clone()))
            }
            _ if self.stride > 1 => {
                let length = values.len() / self.stride;
                fixed_array(&self.layout, values, length, None)
            }
            _ => spread_array(&self.layout, values, nulls),
        }
    }
}

/// An array of `layout` from the values of its valid slots.
pub fn spread_array<T: ArrowNativeType>(
    layout: &DataType,
    mut values: Vec<T>,
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef> {
    if layout.is_null() {
        return only_nulls(values.len(), nulls);
    }
    if let Some(nulls) = &nulls {
        values.resize(nulls.len(), T::default());
        spread_over_nulls(&mut values, nulls);
    }
    let length = values.len();
    fixed_array(layout, values, length, nulls)
}

fn fixed_array<T: ArrowNativeType>(
    layout: &DataType,
    values: Vec<T>,
    length: usize,
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef> {
    Ok(make_array(ArrayData::builder(layout.clone()).len(length).add_buffer(values.into()).nulls(nulls).build()?))
}

fn spread_wide<T: ArrowNativeType>(values: &[T], stride: usize, nulls: &NullBuffer) -> Result<Vec<T>> {
    let mut spread = pilaster_encoding::parquet::room_for(nulls.len() * stride)?;
    spread.resize(nulls.len() * stride, T::default());
    for (value, row) in values.chunks_exact(stride).zip(nulls.valid_indices()) {
        spread[row * stride..][..stride].copy_from_slice(value);
    }
    Ok(spread)
}
