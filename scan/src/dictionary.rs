//! Builds one dictionary over the strings of a stripe or row group.
//!
//! An input that already has a dictionary is carried across: each entry that it uses is hashed once.

use std::hash::BuildHasher;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use foldhash::fast::RandomState;

use crate::Result;
use crate::layout::{ByteValues, FlatBytes, for_each_valid};

const UNSEEN: u32 = u32::MAX;
/// Values up to this long are compared and hashed as one number.
const SHORT: usize = 15;

/// Distinct byte strings, numbered in order of first appearance.
pub struct DictionaryBuilder {
    data: Vec<u8>,
    ends: Vec<usize>,
    /// For each entry, its first bytes and its length.
    heads: Vec<u128>,
    /// Open addressing. A slot has the hash's high half above the entry's number plus one; zero is empty.
    slots: Vec<u64>,
    hasher: RandomState,
    /// The last input dictionary, and our number for each of its entries.
    carried: Option<(ArrayRef, Vec<u32>)>,
}

impl Default for DictionaryBuilder {
    fn default() -> Self {
        let (data, heads, hasher) = Default::default();
        Self { data, ends: vec![0], heads, slots: vec![0; 1024], hasher, carried: None }
    }
}

/// The head of the `length` bytes that start `window`. A longer window allows one load in place of a copy.
#[inline(always)]
fn head(window: &[u8], length: usize) -> u128 {
    let bytes = window.first_chunk().copied().unwrap_or_else(|| {
        let mut padded = [0; 16];
        padded[..window.len()].copy_from_slice(window);
        padded
    });
    const MASKS: [u128; SHORT + 1] = {
        let (mut masks, mut length) = ([0; SHORT + 1], 0);
        while length <= SHORT {
            masks[length] = (1 << (8 * length)) - 1;
            length += 1;
        }
        masks
    };
    u128::from_le_bytes(bytes) & MASKS[length.min(SHORT)] | (length.min(255) as u128) << 120
}

impl DictionaryBuilder {
    pub fn len(&self) -> usize {
        self.heads.len()
    }

    pub fn is_empty(&self) -> bool {
        self.heads.is_empty()
    }

    /// All entries, end to end.
    pub fn data(&self) -> &[u8] {
        &self.data
    }

    #[inline]
    pub fn entry(&self, key: u32) -> &[u8] {
        &self.data[self.ends[key as usize]..self.ends[key as usize + 1]]
    }

    pub fn entries(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        self.ends.windows(2).map(|bounds| &self.data[bounds[0]..bounds[1]])
    }

    /// The number of `value`, which is added if it is new.
    #[inline]
    pub fn intern(&mut self, value: &[u8]) -> u32 {
        self.find_or_add(head(value, value.len()), value)
    }

    #[inline(always)]
    fn find_or_add(&mut self, head: u128, value: &[u8]) -> u32 {
        let short = value.len() <= SHORT;
        let hash = if short { self.hasher.hash_one(head) } else { self.hasher.hash_one(value) } >> 32;
        let mask = self.slots.len() - 1;
        let mut position = hash as usize & mask;
        loop {
            let slot = self.slots[position];
            if slot == 0 {
                return self.add(position, hash, head, value);
            }
            let key = (slot as u32).wrapping_sub(1);
            if slot >> 32 == hash && if short { self.heads[key as usize] == head } else { self.entry(key) == value } {
                return key;
            }
            position = (position + 1) & mask;
        }
    }

    #[inline(never)]
    fn add(&mut self, position: usize, hash: u64, head: u128, value: &[u8]) -> u32 {
        self.data.extend_from_slice(value);
        self.ends.push(self.data.len());
        self.heads.push(head);
        self.slots[position] = hash << 32 | self.heads.len() as u64;
        if self.heads.len() * 2 > self.slots.len() {
            let mut slots = vec![0; self.slots.len() * 4];
            let mask = slots.len() - 1;
            for &slot in self.slots.iter().filter(|&&slot| slot != 0) {
                let mut position = (slot >> 32) as usize & mask;
                while slots[position] != 0 {
                    position = (position + 1) & mask;
                }
                slots[position] = slot;
            }
            self.slots = slots;
        }
        self.heads.len() as u32 - 1
    }

    /// Appends to `keys` the number of each value of `array` that is not NULL. `array` may have any string layout.
    pub fn push_keys(&mut self, array: &dyn Array, keys: &mut Vec<u32>) -> Result<()> {
        let values = ByteValues::of(array)?;
        let start = keys.len();
        keys.resize(start + array.len() - array.null_count(), 0);
        let mut free = keys[start..].iter_mut();
        let mut push = |key| free.next().into_iter().for_each(|slot| *slot = key);
        match (values.keys, values.flat) {
            (Some(theirs), flat) => {
                let dictionary = array.as_any_dictionary().values();
                let known = self.carried.take().filter(|(held, _)| held.to_data().ptr_eq(&dictionary.to_data()));
                let mut ours = known.map_or_else(|| vec![UNSEEN; dictionary.len()], |(_, ours)| ours);
                for_each_valid(array, |row| {
                    let key = &mut ours[theirs[row] as usize];
                    if *key == UNSEEN {
                        *key = self.intern(flat.get(theirs[row] as usize));
                    }
                    push(*key);
                });
                self.carried = Some((dictionary.clone(), ours));
            }
            (None, FlatBytes::Offsets { offsets, data }) => for_each_valid(array, |row| {
                let (window, length) = (&data[offsets[row] as usize..], (offsets[row + 1] - offsets[row]) as usize);
                push(self.find_or_add(head(window, length), &window[..length]));
            }),
            (None, flat @ FlatBytes::Strings(views)) => self.push_views(array, views.views(), flat, push),
            (None, flat @ FlatBytes::Binaries(views)) => self.push_views(array, views.views(), flat, push),
        }
        Ok(())
    }

    fn push_views(&mut self, array: &dyn Array, views: &[u128], flat: FlatBytes, mut push: impl FnMut(u32)) {
        for_each_valid(array, |row| {
            let value = flat.get(row);
            // A view holds a value of up to 12 bytes after its length.
            let inline = (views[row] >> 32).to_le_bytes();
            push(self.find_or_add(head(if value.len() <= 12 { &inline } else { value }, value.len()), value));
        });
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow_array::types::Int32Type;
    use arrow_array::{DictionaryArray, StringArray, StringViewArray};
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn every_layout_gives_the_same_keys(rows in prop::collection::vec(prop::option::of("[a\0]{0,3}(x{11})?[ab]{0,6}"), 0..1500)) {
            let values = || rows.iter().map(Option::as_deref);
            let layouts: [ArrayRef; 3] = [
                Arc::new(values().collect::<StringArray>()),
                Arc::new(values().collect::<StringViewArray>()),
                Arc::new(values().collect::<DictionaryArray<Int32Type>>()),
            ];
            let (mut builder, mut keys) = (DictionaryBuilder::default(), Vec::new());
            for array in &layouts {
                builder.push_keys(array, &mut keys).unwrap();
            }
            let expected: Vec<&[u8]> = values().flatten().map(str::as_bytes).collect();
            prop_assert_eq!(keys.iter().map(|&key| builder.entry(key)).collect::<Vec<_>>(), expected.repeat(3));
            prop_assert_eq!(builder.len(), expected.iter().collect::<std::collections::HashSet<_>>().len());
        }
    }
}
