//! The rows of a batch that are still wanted.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, UInt32Array, make_array};
use arrow_buffer::{BooleanBuffer, ScalarBuffer};
use arrow_schema::DataType;

use crate::Result;

/// Some of the rows in a range, among them its first and its last.
#[derive(Debug, Clone)]
pub struct Picks {
    pub rows: Range<u64>,
    /// Rising, and counted from the start of `rows`. If not given, all.
    pub offsets: Option<ScalarBuffer<u32>>,
}

impl Picks {
    pub fn all(rows: Range<u64>) -> Self {
        Self { rows, offsets: None }
    }

    /// The rows in the range, picked or not.
    pub fn span(&self) -> usize {
        (self.rows.end - self.rows.start) as usize
    }

    pub fn count(&self) -> usize {
        self.offsets.as_ref().map_or(self.span(), |offsets| offsets.len())
    }

    /// The picked rows of an array that has all rows of the range.
    pub fn take_from(&self, array: ArrayRef) -> Result<ArrayRef> {
        self.offsets.as_ref().map_or(Ok(array.clone()), |offsets| take(&array, offsets))
    }

    /// The picks at `positions` among these, parted wherever `long_gap` rows or more lie between two.
    /// Each comes with its range of `positions`.
    pub(super) fn narrowed(&self, positions: &ScalarBuffer<u32>, long_gap: u32) -> Vec<(Self, Range<usize>)> {
        let offsets = match &self.offsets {
            Some(offsets) => positions.iter().map(|&position| offsets[position as usize]).collect(),
            None => positions.clone(),
        };
        let mut end = 0;
        let part = |cluster: &[u32]| {
            let (first, span) = (cluster[0], cluster[cluster.len() - 1] - cluster[0] + 1);
            let start = self.rows.start + u64::from(first);
            let offsets =
                (span as usize > cluster.len()).then(|| cluster.iter().map(|offset| offset - first).collect());
            end += cluster.len();
            (Self { rows: start..start + u64::from(span), offsets }, end - cluster.len()..end)
        };
        offsets.chunk_by(|a, b| b - a < long_gap).map(part).collect()
    }
}

pub(super) fn positions_of(passed: &BooleanBuffer, count: usize) -> ScalarBuffer<u32> {
    let mut positions = Vec::with_capacity(count);
    positions.extend(passed.set_indices_u32());
    positions.into()
}

pub(super) fn take(array: &dyn Array, positions: &ScalarBuffer<u32>) -> Result<ArrayRef> {
    Ok(arrow_select::take::take(array, &UInt32Array::new(positions.clone(), None), None)?)
}

/// The same values, but no longer holding on to pages and dictionaries that they use little of.
pub(super) fn compacted(array: ArrayRef) -> Result<ArrayRef> {
    /// A dictionary this small costs less to keep than to spell out.
    const SMALL_DICTIONARY: usize = 4 << 10;
    let is_wasteful = |used: usize| array.get_buffer_memory_size() > 4 * (used + 16 * array.len());
    Ok(match array.data_type() {
        DataType::Utf8View if is_wasteful(array.as_string_view().total_buffer_bytes_used()) => {
            std::sync::Arc::new(array.as_string_view().gc())
        }
        DataType::BinaryView if is_wasteful(array.as_binary_view().total_buffer_bytes_used()) => {
            std::sync::Arc::new(array.as_binary_view().gc())
        }
        DataType::Dictionary(..) => {
            let (keys, entries) = (array.as_any_dictionary().keys(), array.as_any_dictionary().values());
            match entries.len() > 64 * keys.len() && entries.get_buffer_memory_size() > SMALL_DICTIONARY {
                true => compacted(arrow_select::take::take(entries, keys, None)?)?,
                false => array,
            }
        }
        own if own.is_nested() => {
            let data = array.to_data();
            let children = data.child_data().iter().map(|child| compacted(make_array(child.clone())));
            let children: Vec<ArrayRef> = children.collect::<Result<_>>()?;
            crate::layout::with_children(&array, children)?
        }
        _ => array,
    })
}
