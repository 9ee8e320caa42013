//! Encodes a column of any type: NULLs, index and compression here, values in the module for its type.

use std::sync::atomic::AtomicBool;

use arrow_array::{Array, ArrayRef};
use arrow_buffer::NullBuffer;
use pilaster_scan::layout::for_each_valid;
use pilaster_scan::{Error, Result};
use prost::Message;

use super::bloom::BloomFilters;
use super::statistics::{Statistics, Summary};
use super::stream::{BitStream, PlainStream, StoredStream};
use super::{Settings, decimal, nested, number, string, timestamp};
use crate::proto::{ColumnEncoding, EncodingKind, RowIndex, RowIndexEntry, StreamKind, TypeKind};
use crate::schema::Column;

/// A column's values in one row group.
#[derive(Clone, Default)]
pub struct Group {
    pub arrays: Vec<ArrayRef>,
    /// Where the row group starts in the stripe, for a column that has one value a row.
    pub first_row: Option<usize>,
    /// A struct around the column is NULL in some row. The column has no entry there, yet `IS NULL` holds for it.
    pub under_null: bool,
}

impl Group {
    pub fn len(&self) -> usize {
        self.arrays.iter().map(|array| array.len()).sum()
    }

    /// Names the row of an error about value `index`, not counting NULLs.
    pub fn at_value(&self, error: Error, index: usize) -> Error {
        let validity = self.arrays.iter().flat_map(|array| (0..array.len()).map(|row| array.is_valid(row)));
        match self.first_row.zip(validity.enumerate().filter(|(_, valid)| *valid).nth(index)) {
            Some((first_row, (row, _))) => error.at_row((first_row + row) as u64),
            None => error,
        }
    }
}

/// Appends `value` of each row of `array` that is not NULL.
#[inline(always)]
pub fn extend_valid<S, T>(out: &mut Vec<T>, array: &dyn Array, values: &[S], value: impl Fn(&S) -> T) {
    if array.null_count() == 0 {
        return out.extend(values.iter().map(value));
    }
    for_each_valid(array, |row| out.push(value(&values[row])));
}

/// What the columns of one stripe share.
pub(super) struct Context<'a> {
    pub settings: &'a Settings,
    pub zone: timestamp::StripeZone,
    /// Set when a timestamp cannot be stored in that zone.
    pub needs_other_zone: AtomicBool,
}

/// Takes a column's encoded values, a row group at a time.
pub(super) struct Values<'a> {
    pub context: &'a Context<'a>,
    pub column: &'a Column,
    pub encoding: ColumnEncoding,
    /// Those with index positions come in the order of the positions.
    pub streams: Vec<PlainStream>,
    summaries: Vec<Summary>,
    blooms: Option<BloomFilters>,
}

impl Values<'_> {
    /// Ends a row group. `hashes` is called only if the column has Bloom filters.
    pub fn end_group(&mut self, summary: Summary, hashes: impl FnOnce() -> Vec<u64>) {
        self.summaries.push(summary);
        if let Some(blooms) = &mut self.blooms {
            blooms.push_group(hashes());
        }
    }
}

pub struct EncodedColumn {
    pub encoding: ColumnEncoding,
    pub index: Vec<StoredStream>,
    pub data: Vec<StoredStream>,
    pub statistics: Statistics,
}

/// Encodes `column` and the columns inside it, in the order of their ids.
pub(super) fn encode(context: &Context, column: &Column, mut groups: Vec<Group>) -> Result<Vec<EncodedColumn>> {
    let kind = match column.kind {
        TypeKind::Boolean
        | TypeKind::Byte
        | TypeKind::Float
        | TypeKind::Double
        | TypeKind::Struct
        | TypeKind::Union => EncodingKind::Direct,
        _ => EncodingKind::DirectV2,
    };
    let blooms = BloomFilters::for_column(column, context.settings);
    let encoding =
        ColumnEncoding { kind: Some(kind.into()), dictionary_size: None, bloom_encoding: blooms.as_ref().map(|_| 1) };
    let mut values = Values { context, column, encoding, streams: Vec::new(), summaries: Vec::new(), blooms };
    let (present, counts) = present_stream(&groups);
    let mut encoded = Vec::new();
    match column.kind {
        TypeKind::Boolean => number::booleans(&mut values, &groups),
        TypeKind::Byte | TypeKind::Short | TypeKind::Int | TypeKind::Long | TypeKind::Date => {
            number::integers(&mut values, &groups)?
        }
        TypeKind::Float | TypeKind::Double => number::floats(&mut values, &groups),
        TypeKind::Decimal => decimal::decimals(&mut values, &groups)?,
        TypeKind::Timestamp | TypeKind::TimestampInstant => timestamp::timestamps(&mut values, &groups)?,
        TypeKind::Struct | TypeKind::List | TypeKind::Map | TypeKind::Union => {
            encoded = nested::nested(&mut values, std::mem::take(&mut groups))?
        }
        _ => string::strings(&mut values, &groups)?,
    }
    drop(groups);
    values.streams.splice(0..0, present);
    encoded.insert(0, store(values, counts)?);
    Ok(encoded)
}

/// The rows of `array` that ORC takes for NULL.
pub fn nulls_of(array: &dyn Array) -> Option<NullBuffer> {
    nested::union_nulls(array).or_else(|| array.nulls().cloned()).filter(|nulls| nulls.null_count() > 0)
}

/// The PRESENT stream if any value is NULL, and each row group's statistics so far.
fn present_stream(groups: &[Group]) -> (Option<PlainStream>, Vec<Statistics>) {
    let (mut present, mut counts, mut any_null) = (BitStream::new(), Vec::new(), false);
    for group in groups {
        present.next_group();
        let mut nulls_in_group = 0;
        for array in &group.arrays {
            match nulls_of(array) {
                Some(nulls) => {
                    nulls_in_group += nulls.null_count();
                    present.push(nulls.inner());
                }
                None => present.push_ones(array.len()),
            }
        }
        any_null |= nulls_in_group > 0;
        let (values, has_null) = ((group.len() - nulls_in_group) as u64, nulls_in_group > 0 || group.under_null);
        counts.push(Statistics { values, has_null, ..Statistics::default() });
    }
    (any_null.then(|| present.finish(StreamKind::Present)), counts)
}

fn store(values: Values, counts: Vec<Statistics>) -> Result<EncodedColumn> {
    let settings = values.context.settings;
    let mut positions = vec![Vec::new(); counts.len()];
    let data: Vec<StoredStream> =
        values.streams.into_iter().map(|stream| stream.store(settings, &mut positions)).collect::<Result<_>>()?;

    let (mut statistics, mut row_index, mut index) = (Statistics::default(), RowIndex::default(), Vec::new());
    for ((count, summary), positions) in counts.into_iter().zip(values.summaries).zip(positions) {
        let group = Statistics { summary, ..count };
        let stated = group.to_message(settings.is_legacy).encode_to_vec();
        row_index.entry.push(RowIndexEntry { positions, statistics: Some(stated.into()) });
        statistics.merge(&group);
    }
    statistics.stored_bytes = Some(data.iter().map(StoredStream::length).sum());
    if settings.stride > 0 {
        index.push(StoredStream { kind: StreamKind::RowIndex, chunks: settings.store_message(&row_index)? });
    }
    if let Some((kind, filters)) = values.blooms.map(BloomFilters::finish) {
        index.push(StoredStream { kind, chunks: settings.store_message(&filters)? });
    }
    Ok(EncodedColumn { encoding: values.encoding, index, data, statistics })
}
