//! String and binary columns, direct or with a dictionary.

use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_array::types::Int32Type;
use arrow_buffer::{Buffer, NullBuffer};
use arrow_schema::DataType;
use pilaster_encoding::arrays::{binary_array, dictionary_array, string_array};
use pilaster_scan::Result;
use pilaster_scan::layout::spread_over_nulls;
use pilaster_scan::limits::{self, Room, longest_value};

use super::column::{Rows, ValueReader, skipping};
use super::runs::IntegerReader;
use super::stream::Stream;
use super::stripe::{ColumnStreams, Stripe};
use crate::proto::{EncodingKind, StreamKind};
use crate::schema::Column;

pub fn open(streams: &mut ColumnStreams, column: &Column) -> Result<ValueReader> {
    let is_text = *column.field.data_type() == DataType::Utf8;
    let Some((dictionary, longest)) = dictionary(streams.stripe, column)? else {
        let direct = (streams.raw(StreamKind::Data)?, streams.integers(StreamKind::Length, false)?);
        let skip = |(data, lengths): &mut (Stream, _), count| data.skip(skip_lengths(lengths, count)?);
        return Ok(skipping(direct, skip, move |(data, lengths), rows| {
            let offsets = read_offsets(lengths, &rows, Room::check_bytes)?;
            let bytes = data.read(offsets[rows.count] as usize)?;
            byte_array(offsets, Buffer::from_vec(bytes), rows.nulls, is_text)
        }));
    };
    Ok(skipping(streams.integers(StreamKind::Data, false)?, IntegerReader::skip, move |keys, rows| {
        let (keys, room) = (keys.read(rows.values())?, rows.room);
        let array = dictionary_array(rows.array::<Int32Type>(keys), dictionary.clone())?;
        room.check_repeated(&array, longest)?;
        Ok(Arc::new(array))
    }))
}

/// A column's dictionary in a stripe, if it has one, and the length of its longest entry. It is read once.
pub fn dictionary(stripe: &Stripe, column: &Column) -> Result<Option<(ArrayRef, usize)>> {
    let (stored, data_type) = (stripe.column(column.id)?, column.field.data_type());
    let read = || {
        let entries = Rows::dense(stored.encoding.dictionary_size() as usize, Room::ONE_ROW);
        limits::VALUES.check("the dictionary", entries.count)?;
        let check = |_, bytes| limits::BYTES.check("the dictionary", bytes);
        let offsets =
            read_offsets(&mut stripe.streams(column.id, 0)?.integers(StreamKind::Length, false)?, &entries, check)?;
        let data = stripe.read_whole(stored, StreamKind::DictionaryData)?;
        let array = byte_array(offsets, data.into(), None, *data_type == DataType::Utf8)?;
        longest_value(&array).map(|longest| (array, longest))
    };
    let has_one = matches!(data_type, DataType::Utf8 | DataType::Binary)
        && matches!(stored.encoding.kind(), EncodingKind::Dictionary | EncodingKind::DictionaryV2);
    has_one.then(|| stored.dictionary.get_or_init(read).clone()).transpose()
}

fn byte_array(offsets: Vec<i32>, data: Buffer, nulls: Option<NullBuffer>, is_text: bool) -> Result<ArrayRef> {
    let values = binary_array(offsets, data, nulls)?;
    Ok(if is_text { Arc::new(string_array(values)?) } else { Arc::new(values) })
}

/// The sum of the next `count` lengths, which are passed over.
pub fn skip_lengths(lengths: &mut IntegerReader<i32>, count: usize) -> Result<usize> {
    Ok(lengths.read(count)?.iter().map(|&length| length as u32 as usize).sum())
}

/// The offsets, from zero, of the next rows of a string, list or map column. `check` must keep the last below 2^31.
pub fn read_offsets(
    lengths: &mut IntegerReader<i32>,
    rows: &Rows,
    check: fn(Room, usize) -> Result<()>,
) -> Result<Vec<i32>> {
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
    check(rows.room, total as usize).map(|()| offsets)
}
