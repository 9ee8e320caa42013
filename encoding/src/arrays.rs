//! Arrow arrays built after one vectorised check, where Arrow's own constructors check value by value.

use arrow_array::types::Int32Type;
use arrow_array::{ArrayRef, BinaryArray, DictionaryArray, Int32Array, StringArray};
use arrow_buffer::{Buffer, NullBuffer, OffsetBuffer};

use crate::simd::vectorized;
use crate::{Error, Result};

/// Checks that `offsets` start at or above zero and never fall.
pub fn offset_buffer(offsets: Vec<i32>) -> Result<OffsetBuffer<i32>> {
    let Some((0.., rest)) = offsets.split_first() else {
        return Err(Error::Corrupt("offsets start below zero"));
    };
    if vectorized(
        #[inline(always)]
        || offsets.iter().zip(rest).fold(false, |falls, (start, end)| falls | (end < start)),
    ) {
        return Err(Error::Corrupt("a length is negative or too large"));
    }
    // SAFETY: the offsets were just found to be non-empty, non-negative and in order.
    Ok(unsafe { OffsetBuffer::new_unchecked(offsets.into()) })
}

/// Binary values from their offsets into `data`.
pub fn binary_array(offsets: Vec<i32>, data: Buffer, nulls: Option<NullBuffer>) -> Result<BinaryArray> {
    BinaryArray::try_new(offset_buffer(offsets)?, data, nulls).map_err(|_| Error::Corrupt("lengths exceed the data"))
}

/// The same values as strings, if they are all UTF-8.
pub fn string_array(values: BinaryArray) -> Result<StringArray> {
    let (offsets, data, nulls) = values.into_parts();
    if !data.is_ascii() {
        simdutf8::basic::from_utf8(&data).map_err(|_| Error::NotUtf8)?;
        let bytes: &[u8] = &data;
        let splits_character = |&offset: &i32| bytes.get(offset as usize).is_some_and(|&byte| (byte as i8) < -0x40);
        if offsets.iter().fold(false, |any, offset| any | splits_character(offset)) {
            return Err(Error::NotUtf8);
        }
    }
    // SAFETY: the parts made a valid binary array, the data is UTF-8, and every offset is on a character boundary.
    Ok(unsafe { StringArray::new_unchecked(offsets, data, nulls) })
}

/// A dictionary array. Every key, under a NULL too, must index `values`; with no values, all rows must be NULL.
pub fn dictionary_array(keys: Int32Array, values: ArrayRef) -> Result<DictionaryArray<Int32Type>> {
    let largest = vectorized(
        #[inline(always)]
        || keys.values().iter().fold(0, |largest, &key| largest.max(key as u32)),
    );
    if largest as usize >= values.len().min(i32::MAX as usize) {
        return DictionaryArray::try_new(keys, values).map_err(|_| Error::Corrupt("a key is outside its dictionary"));
    }
    // SAFETY: read as unsigned, the largest key is below both 2^31 and the number of values.
    Ok(unsafe { DictionaryArray::new_unchecked(keys, values) })
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn strings_are_accepted_as_arrow_accepts_them(text in "[aé中]{0,6}", damage in any::<bool>(), cut in 0..19_i32) {
            let mut data = text.into_bytes();
            if damage {
                data.push(0xff);
            }
            let offsets = vec![0, cut.min(data.len() as i32), data.len() as i32];
            let binary = binary_array(offsets, data.into(), None).unwrap();
            prop_assert_eq!(string_array(binary.clone()).ok(), StringArray::try_from_binary(binary).ok());
        }

        #[test]
        fn keys_are_accepted_as_arrow_accepts_them(keys in prop::collection::vec(-1..4_i32, 0..5), size in 0..4_usize) {
            let values: ArrayRef = Arc::new(StringArray::from(vec!["v"; size]));
            let keys = Int32Array::from(keys);
            prop_assert_eq!(
                dictionary_array(keys.clone(), values.clone()).ok(),
                DictionaryArray::try_new(keys, values).ok()
            );
        }
    }

    #[test]
    fn bad_offsets_are_refused() {
        for offsets in [vec![], vec![-1, 0], vec![0, 2, 1], vec![0, 4]] {
            assert!(binary_array(offsets, b"abc".into(), None).is_err());
        }
    }
}
