//! Builds one dictionary over the strings of a stripe or row group.
//!
//! An input that already has a dictionary is carried across: each entry that it uses is hashed once.

use std::hash::BuildHasher;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use foldhash::fast::RandomState;
use pilaster_encoding::simd::prefetch;

use crate::Result;
use crate::layout::{ByteValues, FlatBytes};

const UNSEEN: u32 = u32::MAX;
/// Values up to this long are compared and hashed as one number.
const SHORT: usize = 15;
/// A smaller table stays in the cache however sparse it is, and fewer collisions mean fewer missed branches.
const SPARSE_SLOTS: usize = 16384;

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

/// A value ready to be looked up.
#[derive(Clone, Copy, Default)]
struct Probe<'a> {
    head: u128,
    hash: u64,
    value: &'a [u8],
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

/// The first and the last 16 bytes of a value that is not short.
#[inline(always)]
fn ends_of(value: &[u8]) -> Option<(u128, u128)> {
    Some((u128::from_le_bytes(*value.first_chunk()?), u128::from_le_bytes(*value.last_chunk()?)))
}

/// Up to 32 bytes, the ends are the whole value, which spares a call to `memcmp`.
#[inline(always)]
fn long_equal(a: &[u8], b: &[u8]) -> bool {
    a.len() == b.len() && if a.len() <= 32 { ends_of(a) == ends_of(b) } else { a == b }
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
        self.find_or_add(self.probe(value, value))
    }

    /// `window` starts with the bytes of `value`.
    #[inline(always)]
    fn probe<'a>(&self, window: &[u8], value: &'a [u8]) -> Probe<'a> {
        let head = head(window, value.len());
        let hash = match ends_of(value) {
            None => self.hasher.hash_one(head),
            Some(ends) if value.len() <= 32 => self.hasher.hash_one(ends),
            Some(_) => self.hasher.hash_one(value),
        };
        Probe { head, hash: hash >> 32, value }
    }

    /// The first slot from `position` on that is empty or has this hash, with the key in it.
    #[inline(always)]
    fn candidate(&self, hash: u64, mut position: usize) -> (usize, Option<u32>) {
        loop {
            position &= self.slots.len() - 1;
            let slot = self.slots[position];
            if slot == 0 || slot >> 32 == hash {
                return (position, (slot as u32).checked_sub(1));
            }
            position += 1;
        }
    }

    #[inline(always)]
    fn find_or_add(&mut self, Probe { head, hash, value }: Probe) -> u32 {
        let mut start = hash as usize;
        loop {
            let (position, key) = self.candidate(hash, start);
            let Some(key) = key else { return self.add(position, hash, head, value) };
            if if value.len() <= SHORT { self.heads[key as usize] == head } else { long_equal(self.entry(key), value) }
            {
                return key;
            }
            start = position + 1;
        }
    }

    /// Fills `keys` from `probe` of each position.
    ///
    /// In a table beyond the cache, a lookup waits for three loads in a row. So a block of lookups takes each step
    /// together, and their waits overlap.
    #[inline(always)]
    fn intern_each<'a>(&mut self, keys: &mut [u32], probe: impl Fn(&Self, usize) -> Probe<'a>) {
        const BLOCK: usize = 64;
        const CACHED_ENTRIES: usize = 4096;
        let (mut probes, mut found) = ([Probe::default(); BLOCK], [0; BLOCK]);
        for (first, keys) in (0..).step_by(BLOCK).zip(keys.chunks_mut(BLOCK)) {
            if self.len() < CACHED_ENTRIES {
                for (index, key) in (first..).zip(keys) {
                    *key = self.find_or_add(probe(self, index));
                }
                continue;
            }
            let probes = &mut probes[..keys.len()];
            for (index, slot) in (first..).zip(&mut *probes) {
                *slot = probe(self, index);
                prefetch(&self.slots, slot.hash as usize & (self.slots.len() - 1));
            }
            for (probe, key) in probes.iter().zip(&mut found) {
                *key = self.candidate(probe.hash, probe.hash as usize).1.unwrap_or(0) as usize;
                if probe.value.len() <= SHORT { prefetch(&self.heads, *key) } else { prefetch(&self.ends, *key) }
            }
            for (probe, &key) in probes.iter().zip(&found).filter(|(probe, _)| probe.value.len() > SHORT) {
                prefetch(&self.data, self.ends[key]);
                prefetch(&self.data, self.ends[key] + probe.value.len() - 1);
            }
            keys.iter_mut().zip(probes).for_each(|(key, probe)| *key = self.find_or_add(*probe));
        }
    }

    #[inline(never)]
    fn add(&mut self, position: usize, hash: u64, head: u128, value: &[u8]) -> u32 {
        self.data.extend_from_slice(value);
        self.ends.push(self.data.len());
        self.heads.push(head);
        self.slots[position] = hash << 32 | self.heads.len() as u64;
        let slots_per_entry = if self.slots.len() < SPARSE_SLOTS { 8 } else { 2 };
        if self.heads.len() * slots_per_entry > self.slots.len() {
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
        let keys = &mut keys[start..];
        let valid: Option<Vec<u32>> = array
            .nulls()
            .filter(|nulls| nulls.null_count() > 0)
            .map(|nulls| nulls.valid_indices().map(|row| row as u32).collect());
        let Some(theirs) = values.keys else {
            self.intern_rows(values.flat, valid.as_deref(), keys);
            return Ok(());
        };
        match &valid {
            Some(rows) => keys.iter_mut().zip(rows).for_each(|(key, &row)| *key = theirs[row as usize] as u32),
            None => keys.copy_from_slice(bytemuck::cast_slice(theirs)),
        }
        self.carry(array.as_any_dictionary().values(), values.flat, keys);
        Ok(())
    }

    /// Turns keys into an input's `dictionary` into ours.
    fn carry(&mut self, dictionary: &ArrayRef, entries: FlatBytes, keys: &mut [u32]) {
        let known = self.carried.take().filter(|(held, _)| held.to_data().ptr_eq(&dictionary.to_data()));
        let mut ours = known.map_or_else(|| vec![UNSEEN; dictionary.len()], |(_, ours)| ours);
        // With no branch on what is loaded, the loads of many rows overlap.
        let (mut unseen, mut count) = (vec![0; keys.len()], 0);
        for &key in keys.iter() {
            unseen[count] = key;
            count += usize::from(ours[key as usize] == UNSEEN);
        }
        unseen.truncate(count);
        unseen.retain(|&key| std::mem::replace(&mut ours[key as usize], 0) == UNSEEN);
        let mut added = vec![0; unseen.len()];
        self.intern_rows(entries, Some(&unseen), &mut added);
        unseen.iter().zip(added).for_each(|(&theirs, key)| ours[theirs as usize] = key);
        keys.iter_mut().for_each(|key| *key = ours[*key as usize]);
        self.carried = Some((dictionary.clone(), ours));
    }

    /// Fills `keys` from the given rows of `values`, or from all.
    fn intern_rows(&mut self, values: FlatBytes, rows: Option<&[u32]>, keys: &mut [u32]) {
        let row = |index: usize| rows.map_or(index, |rows| rows[index] as usize);
        let views = match values {
            FlatBytes::Offsets { offsets, data } => {
                return self.intern_each(
                    keys,
                    #[inline(always)]
                    |builder, index| {
                        let (start, end) = (offsets[row(index)] as usize, offsets[row(index) + 1] as usize);
                        builder.probe(&data[start..], &data[start..end])
                    },
                );
            }
            FlatBytes::Strings(array) => array.views(),
            FlatBytes::Binaries(array) => array.views(),
        };
        self.intern_each(
            keys,
            #[inline(always)]
            |builder, index| {
                // A view holds a value of up to 12 bytes after its length.
                let (value, inline) = (values.get(row(index)), (views[row(index)] >> 32).to_le_bytes());
                builder.probe(if value.len() <= 12 { &inline } else { value }, value)
            },
        );
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow_array::types::Int32Type;
    use arrow_array::{DictionaryArray, StringArray, StringViewArray};
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_large_dictionary_numbers_values_as_they_first_appear() {
        let values =
            StringArray::from_iter_values((0..30_000).map(|row| format!("{:01$}", row % 9000, row % 9000 % 40)));
        let (mut builder, mut keys) = (DictionaryBuilder::default(), Vec::new());
        builder.push_keys(&values, &mut keys).unwrap();
        assert_eq!(keys, (0..30_000).map(|row| row % 9000).collect::<Vec<_>>());
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 32, rng_seed: proptest::test_runner::RngSeed::Fixed(3), ..Default::default() })]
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
