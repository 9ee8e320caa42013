//! String and binary views that point into pages, with UTF-8 checked a page at a time.

use std::marker::PhantomData;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BinaryViewArray, StringViewArray};
use arrow_buffer::{Buffer, NullBuffer};

use super::bits::{padded, padded_u128};
use super::gather::gather;
use crate::simd::vectorized;
use crate::{Error, Result};

const CUT_OFF: Error = Error::Truncated("a string");
/// A value up to this long is held in its view.
const INLINE: usize = 12;

/// A view that can be moved about within its builder, but not made or taken elsewhere. The default is the empty value.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct View<'builder>(u128, PhantomData<fn(&'builder ()) -> &'builder ()>);

/// Every view in it is well formed, lies within its buffer, and is UTF-8 if `text` is set.
pub struct ViewBuilder {
    views: Vec<u128>,
    buffers: Vec<Buffer>,
    text: bool,
}

/// The view of a value, from its length and first 12 bytes, and its buffer and offset. It has no branch to mispredict.
#[inline(always)]
fn view(length_and_start: u128, length: usize, buffer: usize, offset: usize) -> u128 {
    /// For each length up to `INLINE + 1`: the bits to keep of the low half, of the high half, and of the reference.
    static MASKS: [[u64; 4]; INLINE + 2] = {
        let (mut masks, mut length) = ([[u64::MAX, 0, u64::MAX, 0]; INLINE + 2], 0);
        while length <= INLINE {
            let kept = u128::MAX >> (8 * (INLINE - length));
            masks[length] = [kept as u64, (kept >> 64) as u64, 0, 0];
            length += 1;
        }
        masks
    };
    let [low, high, reference, _] = MASKS[length.min(INLINE + 1)];
    let high = (length_and_start >> 64) as u64 & high | ((offset as u64) << 32 | buffer as u64) & reference;
    u128::from(length_and_start as u64 & low) | u128::from(high) << 64
}

fn check_utf8(bytes: &[u8]) -> Result<()> {
    simdutf8::basic::from_utf8(bytes).map(drop).map_err(|_| Error::NotUtf8)
}

/// The bytes that the first `count` values of a plain page take.
pub fn plain_length(page: &[u8], count: usize) -> Result<usize> {
    let mut rest = page;
    for _ in 0..count {
        let (length, value) = rest.split_first_chunk().ok_or(CUT_OFF)?;
        rest = value.get(u32::from_le_bytes(*length) as usize..).ok_or(CUT_OFF)?;
    }
    Ok(page.len() - rest.len())
}

impl ViewBuilder {
    pub fn new(text: bool) -> Self {
        Self { views: Vec::new(), buffers: Vec::new(), text }
    }

    pub fn is_empty(&self) -> bool {
        self.views.is_empty()
    }

    pub fn reserve(&mut self, count: usize) {
        self.views.reserve(count);
    }

    /// Adds the first `count` values of a plain page, each of which follows its length. Returns the bytes they take.
    pub fn push_plain(&mut self, page: &Buffer, count: usize) -> Result<usize> {
        let (bytes, buffer, start) = (&page[..page.len().min(i32::MAX as usize)], self.buffers.len(), self.views.len());
        if count > bytes.len() / 4 {
            return Err(CUT_OFF);
        }
        let (mut position, mut longest) = (0_usize, 0);
        self.views.reserve(count);
        for slot in &mut self.views.spare_capacity_mut()[..count] {
            // Reading past the end gives zeros, and is caught below.
            let window = padded_u128(bytes, position);
            let length = window as u32 as usize;
            slot.write(view(window, length, buffer, position + 4));
            (position, longest) = (position + 4 + length, longest.max(length));
        }
        let used = bytes.get(..position).ok_or(CUT_OFF)?;
        if self.text {
            // Lengths below 128 are ASCII, and so part the values at character boundaries.
            if longest < 128 { check_utf8(used) } else { check_plain_utf8(used) }?;
        }
        // SAFETY: the loop wrote `count` views into the reserved room.
        unsafe { self.views.set_len(start + count) };
        self.buffers.extend((longest > INLINE).then(|| page.slice_with_length(0, position)));
        Ok(position)
    }

    /// Adds values that lie end to end at the start of `data`.
    pub fn push_joined(&mut self, data: &Buffer, lengths: &[i32]) -> Result<()> {
        let (total, longest) = vectorized(
            #[inline(always)]
            || lengths.iter().fold((0, 0), |(total, longest), &n| (total + n as u32 as usize, longest.max(n as u32))),
        );
        let used = data.get(..total).filter(|_| total <= i32::MAX as usize).ok_or(CUT_OFF)?;
        if self.text && !used.is_ascii() {
            check_utf8(used)?;
            let mut end = 0;
            let mut splits_character = |&length: &i32| {
                end += length as usize;
                used.get(end).is_some_and(|&byte| (byte as i8) < -0x40)
            };
            if lengths.iter().fold(false, |any, length| any | splits_character(length)) {
                return Err(Error::NotUtf8);
            }
        }
        let (bytes, buffer, mut end) = (data.as_slice(), self.buffers.len(), 0);
        self.views.extend(lengths.iter().map(move |&length| {
            let (start, length) = (end, length as usize);
            end += length;
            view(padded_u128(bytes, start) << 32 | length as u128, length, buffer, start)
        }));
        self.buffers.extend((longest as usize > INLINE).then(|| data.slice_with_length(0, total)));
        Ok(())
    }

    /// Adds the entry of each key. `dictionary` must be what a builder like this one made of one page.
    pub fn push_entries(&mut self, dictionary: &dyn Array, keys: &[u32]) -> Result<()> {
        let parts = match self.text {
            true => dictionary.as_string_view_opt().map(|array| (array.views(), array.data_buffers())),
            false => dictionary.as_binary_view_opt().map(|array| (array.views(), array.data_buffers())),
        };
        let Some((entries, buffers @ ([] | [_]))) = parts.filter(|_| dictionary.nulls().is_none()) else {
            return Err(Error::Corrupt("a dictionary is not of its column's type"));
        };
        let start = self.views.len();
        gather(entries, keys, &mut self.views)?;
        let [buffer] = buffers else { return Ok(()) };
        let index = self.buffers.iter().position(|held| held.ptr_eq(buffer)).unwrap_or_else(|| {
            self.buffers.push(buffer.clone());
            self.buffers.len() - 1
        });
        if index > 0 {
            let long = self.views[start..].iter_mut().filter(|view| **view as u32 as usize > INLINE);
            long.for_each(|view| *view |= (index as u128) << 64);
        }
        Ok(())
    }

    /// Takes what was added. If there are `nulls`, `spread` moves the values from the front to their rows.
    pub fn finish(
        &mut self,
        nulls: Option<NullBuffer>,
        spread: impl for<'builder> FnOnce(&mut [View<'builder>], &NullBuffer),
    ) -> ArrayRef {
        let (mut views, buffers) = (std::mem::take(&mut self.views), std::mem::take(&mut self.buffers));
        if let Some(nulls) = &nulls {
            views.resize(nulls.len(), 0);
            // SAFETY: `View` is a transparent wrapper of `u128`, and `views` is borrowed for the call alone.
            spread(unsafe { std::slice::from_raw_parts_mut(views.as_mut_ptr().cast(), views.len()) }, nulls);
        }
        // SAFETY: the builder's invariant holds for each view, which `spread` could only copy or empty,
        // and `nulls` is as long as `views`.
        unsafe {
            match self.text {
                true => Arc::new(StringViewArray::new_unchecked(views.into(), buffers, nulls)),
                false => Arc::new(BinaryViewArray::new_unchecked(views.into(), buffers, nulls)),
            }
        }
    }
}

/// Checks whole plain values, in stretches that end at each length which may not be ASCII.
fn check_plain_utf8(values: &[u8]) -> Result<()> {
    let (mut unchecked, mut position) = (0, 0);
    while position < values.len() {
        let length = u32::from_le_bytes(padded(values, position)) as usize;
        if length >= 128 {
            check_utf8(&values[unchecked..position])?;
            unchecked = position + 4;
        }
        position += 4 + length;
    }
    check_utf8(&values[unchecked..])
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn plain(values: &[&[u8]]) -> Buffer {
        values.iter().flat_map(|value| [&(value.len() as u32).to_le_bytes(), *value].concat()).collect()
    }

    fn strings(builder: &mut ViewBuilder) -> Vec<String> {
        let array = builder.finish(None, |_, _| {});
        array.to_data().validate_full().unwrap();
        array.as_string_view().iter().flatten().map(str::to_owned).collect()
    }

    proptest! {
        #[test]
        fn values_are_accepted_if_each_is_utf8(
            text in "[aé中]{0,150}",
            cuts in prop::collection::vec(any::<prop::sample::Index>(), 0..4),
        ) {
            let mut bounds: Vec<usize> = cuts.iter().map(|cut| cut.index(text.len() + 1)).chain([0, text.len()]).collect();
            bounds.sort_unstable();
            let values: Vec<&[u8]> = bounds.windows(2).map(|pair| &text.as_bytes()[pair[0]..pair[1]]).collect();
            let expected: Option<Vec<String>> = values.iter().map(|v| String::from_utf8(v.to_vec()).ok()).collect();
            let (page, mut builder) = (plain(&values), ViewBuilder::new(true));
            let pushed = builder.push_plain(&page, values.len());
            prop_assert_eq!(&pushed.ok().map(|_| strings(&mut builder)), &expected);
            let lengths: Vec<i32> = values.iter().map(|value| value.len() as i32).collect();
            let pushed = builder.push_joined(&text.as_bytes().into(), &lengths);
            prop_assert_eq!(&pushed.ok().map(|_| strings(&mut builder)), &expected);
            prop_assert_eq!(builder.push_plain(&page.slice_with_length(0, page.len() - 1), values.len()), Err(CUT_OFF));
        }
    }

    #[test]
    fn entries_may_follow_plain_values() {
        let mut builder = ViewBuilder::new(true);
        builder.push_plain(&plain(&[b"short", b"an entry that is long"]), 2).unwrap();
        let dictionary = builder.finish(None, |_, _| {});
        builder.push_plain(&plain(&[b"a value that is long"]), 1).unwrap();
        builder.push_entries(&dictionary, &[1, 0]).unwrap();
        assert_eq!(strings(&mut builder), ["a value that is long", "an entry that is long", "short"]);
    }
}
