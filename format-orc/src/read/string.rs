//! String and binary columns, direct or with a dictionary.

use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_array::types::Int32Type;
use arrow_buffer::{Buffer, NullBuffer};
use arrow_schema::DataType;
use pilaster_encoding::arrays::{binary_array, dictionary_array, string_array};
use pilaster_scan::layout::spread_over_nulls;
use pilaster_scan::{Error, Result};

use super::column::{Rows, ValueReader, skipping};
use super::runs::IntegerReader;
use super::stream::Stream;
use super::stripe::{ColumnStreams, Stripe};
use crate::proto::{EncodingKind, StreamKind};
use crate::schema::Column;

pub fn open(streams: &mut ColumnStreams, column: &Column) -> Result<ValueReader> {
    let is_text = *column.field.data_type() == DataType::Utf8;
    let Some(dictionary) = dictionary(streams.stripe, column)? else {
        let direct = (streams.raw(StreamKind::Data)?, streams.integers(StreamKind::Length, false)?);
        let skip = |(data, lengths): &mut (Stream, _), count| {
            data.skip(read_offsets(lengths, &Rows { count, nulls: None })?[count] as usize)
        };
        return Ok(skipping(direct, skip, move |(data, lengths), rows| {
            let offsets = read_offsets(lengths, &rows)?;
            let bytes = data.read(offsets[rows.count] as usize)?;
            byte_array(offsets, Buffer::from_vec(bytes), rows.nulls, is_text)
        }));
    };
    Ok(skipping(streams.integers(StreamKind::Data, false)?, IntegerReader::skip, move |keys, rows| {
        let keys = keys.read(rows.values())?;
        Ok(Arc::new(dictionary_array(rows.array::<Int32Type>(keys), dictionary.clone())?))
    }))
}

/// A column's dictionary in a stripe, if it has one. It is read once.
pub fn dictionary(stripe: &Stripe, column: &Column) -> Result<Option<ArrayRef>> {
    let (stored, data_type) = (stripe.column(column.id)?, column.field.data_type());
    let read = || {
        let entries = Rows { count: stored.encoding.dictionary_size() as usize, nulls: None };
        let offsets = read_offsets(&mut stripe.streams(column.id, 0)?.integers(StreamKind::Length, false)?, &entries)?;
        let data = stripe.read_whole(stored, StreamKind::DictionaryData)?;
        byte_array(offsets, data.into(), None, *data_type == DataType::Utf8)
    };
    let has_one = matches!(data_type, DataType::Utf8 | DataType::Binary)
        && matches!(stored.encoding.kind(), EncodingKind::Dictionary | EncodingKind::DictionaryV2);
    has_one.then(|| stored.dictionary.get_or_init(read).clone()).transpose()
}

fn byte_array(offsets: Vec<i32>, data: Buffer, nulls: Option<NullBuffer>, is_text: bool) -> Result<ArrayRef> {
    let values = binary_array(offsets, data, nulls)?;
    Ok(if is_text { Arc::new(string_array(values)?) } else { Arc::new(values) })
}

/// The offsets, from zero, of the next rows of a string, list or map column.
pub fn read_offsets(lengths: &mut IntegerReader<i32>, rows: &Rows) -> Result<Vec<i32>> {
    let mut offsets = lengths.read_after(&[0], rows.values())?;
    if let Some(nulls) = &rows.nulls {
        offsets.resize(rows.count + 1, 0);
        spread_over_nulls(&mut offsets[1..], nulls);
    }
    let mut total = 0_u64;
    for slot in &mut offsets {
        total += u64::from(*slot as u32);
        *slot = total as i32;
    }
    if total > i32::MAX as u64 {
        return Err(Error::corrupt(format!(
            "the lengths of {} values add up to {total}, and 2^31 is the most",
            rows.count
        )));
    }
    Ok(offsets)
}
