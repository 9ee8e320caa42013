//! Spells out dictionaries and views as plain strings, moving whole vectors where Arrow's cast calls `memcpy`.

use std::mem::MaybeUninit;
use std::sync::Arc;
use std::sync::atomic::{Ordering, compiler_fence};

use arrow_array::cast::AsArray;
use arrow_array::types::{ByteArrayType, ByteViewType, Int32Type};
use arrow_array::{Array, ArrayRef, GenericByteArray, GenericByteViewArray, Int32Array};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::DataType;

use crate::simd::vectorized;

const LONGEST_STEP: usize = 64;
/// A value up to this long is held in its view.
const INLINE: usize = 12;

/// The values of views, or of a dictionary with `Int32` keys and no NULL entry, as `Utf8` or `Binary`.
///
/// `None` for any other array, and if they take 2 GiB or more.
pub fn flatten(array: &dyn Array) -> Option<ArrayRef> {
    use arrow_array::types::{BinaryType, Utf8Type};
    let Some(coded) = array.as_dictionary_opt::<Int32Type>() else {
        // SAFETY: the values of string views are UTF-8, and any bytes are binary.
        return unsafe {
            match array.data_type() {
                DataType::Utf8View => of_views::<Utf8Type, _>(array.as_string_view()),
                DataType::BinaryView => of_views::<BinaryType, _>(array.as_binary_view()),
                _ => None,
            }
        };
    };
    match coded.values().data_type() {
        _ if coded.values().null_count() > 0 => None,
        DataType::Utf8 => of_keys(coded.keys(), coded.values().as_string()),
        DataType::Binary => of_keys(coded.keys(), coded.values().as_binary()),
        _ => None,
    }
}

/// # Safety
/// Each value of `array` must be a valid value of `T`.
unsafe fn of_views<T: ByteArrayType<Offset = i32>, V: ByteViewType>(
    array: &GenericByteViewArray<V>,
) -> Option<ArrayRef> {
    let views: &[u128] = array.views();
    // The views themselves come first, as the buffer that short values are in.
    let own = std::iter::once(array.views().inner());
    let buffers: Vec<&[u8]> = own.chain(array.data_buffers().iter()).map(|buffer| buffer.as_slice()).collect();
    let length = |row: usize| views[row] as u32 as usize;
    let source = |row: usize| {
        let outside = ((views[row] >> 64) as u32 as usize + 1, (views[row] >> 96) as usize);
        let (buffer, start) = std::hint::select_unpredictable(length(row) <= INLINE, (0, 16 * row + 4), outside);
        &buffers[buffer][start..]
    };
    // SAFETY: each row gives the bytes of its view, which the caller vouches for.
    unsafe { joined::<T>(views.len(), array.nulls(), length, source) }
}

fn of_keys<T: ByteArrayType<Offset = i32>>(keys: &Int32Array, entries: &GenericByteArray<T>) -> Option<ArrayRef> {
    let (offsets, data, numbers): (&[i32], _, &[i32]) = (entries.value_offsets(), entries.value_data(), keys.values());
    // In a small dictionary most entries are near the end, where a whole step cannot be read.
    let padded = (data.len() <= 4096).then(|| [data, &[0; LONGEST_STEP]].concat());
    let data = padded.as_deref().unwrap_or(data);
    let length = |row: usize| (offsets[numbers[row] as usize + 1] - offsets[numbers[row] as usize]) as usize;
    let source = |row: usize| &data[offsets[numbers[row] as usize] as usize..];
    // SAFETY: each row gives the bytes of one entry, which is a valid value of `T`.
    unsafe { joined::<T>(keys.len(), keys.nulls(), length, source) }
}

/// An array whose value in each row that is not NULL is the first `length(row)` bytes of `source(row)`.
///
/// # Safety
/// Those bytes must be a valid value of `T`, and `nulls` must have `rows` rows.
#[inline(always)]
unsafe fn joined<'a, T: ByteArrayType<Offset = i32>>(
    rows: usize,
    nulls: Option<&NullBuffer>,
    length: impl Fn(usize) -> usize,
    source: impl Fn(usize) -> &'a [u8],
) -> Option<ArrayRef> {
    let (mut offsets, mut total) = (Vec::with_capacity(rows + 1), 0_usize);
    let end_after = |length: usize| {
        total += length;
        total as i32
    };
    match nulls {
        Some(nulls) => {
            let lengths = nulls.iter().enumerate().map(|(row, is_valid)| if is_valid { length(row) } else { 0 });
            offsets.extend(std::iter::once(0).chain(lengths).map(end_after));
        }
        None => offsets.extend(std::iter::once(0).chain((0..rows).map(&length)).map(end_after)),
    }
    i32::try_from(total).ok()?;
    let mut data: Vec<u8> = Vec::with_capacity(total + LONGEST_STEP);
    let room = data.spare_capacity_mut();
    vectorized(
        #[inline(always)]
        // A step that most values fit spares a branch that cannot be foreseen.
        || match total <= 22 * rows {
            true => copy_values::<{ LONGEST_STEP / 2 }>(&offsets, source, room),
            false => copy_values::<LONGEST_STEP>(&offsets, source, room),
        },
    );
    // SAFETY: the values were written end to end, each over the excess of the one before, up to `total`. The offsets
    // rise from zero to `total`, which fits 32 bits, and the caller vouches for the values and for `nulls`.
    unsafe {
        data.set_len(total);
        let offsets = OffsetBuffer::new_unchecked(offsets.into());
        Some(Arc::new(GenericByteArray::<T>::new_unchecked(offsets, data.into(), nulls.cloned())))
    }
}

/// Fills `room` up to the last offset.
#[inline(always)]
fn copy_values<'a, const STEP: usize>(
    offsets: &[i32],
    source: impl Fn(usize) -> &'a [u8],
    room: &mut [MaybeUninit<u8>],
) {
    for (row, bounds) in offsets.windows(2).enumerate().filter(|(_, bounds)| bounds[0] < bounds[1]) {
        let (from, to, length) = (source(row), &mut room[bounds[0] as usize..], (bounds[1] - bounds[0]) as usize);
        match from.first_chunk::<STEP>() {
            Some(step) if length <= STEP => {
                for (to, from) in to[..STEP].chunks_exact_mut(32).zip(step.chunks_exact(32)) {
                    to.write_copy_of_slice(from);
                    // Left alone, the compiler stores the second half first, which is slower.
                    compiler_fence(Ordering::Release);
                }
            }
            _ => copy_exactly(&from[..length], to),
        }
    }
}

/// It is out of line so that the compiler cannot merge it with the fixed-size move into one call.
#[inline(never)]
fn copy_exactly(value: &[u8], room: &mut [MaybeUninit<u8>]) {
    room[..value.len()].write_copy_of_slice(value);
}

#[cfg(test)]
mod tests {
    use arrow_array::{DictionaryArray, StringArray, StringViewArray};
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn agrees_with_an_array_built_value_by_value(
            values in prop::collection::vec(prop::option::weighted(0.9, "[a中]{0,5}|[aé]{0,70}"), 1..200),
            skipped in 0..2_usize,
        ) {
            let values = || values.iter().map(Option::as_deref);
            let layouts: [ArrayRef; 2] =
                [Arc::new(StringViewArray::from_iter(values())), Arc::new(DictionaryArray::<Int32Type>::from_iter(values()))];
            for array in layouts {
                let flat = flatten(&array.slice(skipped, array.len() - skipped)).unwrap();
                flat.to_data().validate_full().unwrap();
                prop_assert_eq!(flat.as_string::<i32>(), &StringArray::from_iter(values().skip(skipped)));
            }
        }
    }
}
