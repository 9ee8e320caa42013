//! `DELTA_LENGTH_BYTE_ARRAY`, and `DELTA_BYTE_ARRAY`, which puts a prefix of the value before in front of each.

use arrow_buffer::Buffer;

use pilaster_encoding::parquet::{delta, room_for};
use pilaster_scan::{Error, Result};

use super::{cut_off, split_off};

/// Values end to end, after all their lengths.
pub struct Joined {
    lengths: Vec<i32>,
    taken: usize,
    data: Buffer,
}

fn take_deltas(data: &mut Buffer, most: usize) -> Result<Vec<i32>> {
    let mut rest = data.as_slice();
    let values = delta::decode(&mut rest, most)?;
    data.advance(data.len() - rest.len());
    Ok(values)
}

fn total(lengths: &[i32]) -> usize {
    lengths.iter().map(|&length| length as u32 as usize).sum()
}

fn prefix_too_long() -> Error {
    Error::corrupt("a prefix is longer than the value before it")
}

impl Joined {
    pub fn new(mut data: Buffer, most: usize) -> Result<Self> {
        Ok(Self { lengths: take_deltas(&mut data, most)?, taken: 0, data })
    }

    /// The next `count` values and their lengths.
    pub fn take(&mut self, count: usize) -> Result<(Buffer, &[i32])> {
        let lengths = self.lengths.get(self.taken..self.taken + count).ok_or_else(cut_off)?;
        self.taken += count;
        Ok((split_off(&mut self.data, total(lengths))?, lengths))
    }
}

pub struct Prefixed {
    prefixes: Vec<i32>,
    suffixes: Joined,
    /// The last value taken. Old writers let a page's first value refer to the page before.
    pub last: Vec<u8>,
}

impl Prefixed {
    pub fn new(mut data: Buffer, most: usize, last: Vec<u8>) -> Result<Self> {
        Ok(Self { prefixes: take_deltas(&mut data, most)?, suffixes: Joined::new(data, most)?, last })
    }

    pub fn left(&self) -> usize {
        self.prefixes.len().saturating_sub(self.suffixes.taken)
    }

    pub fn skip(&mut self, count: usize) -> Result<()> {
        let prefixes =
            self.prefixes.get(self.suffixes.taken..).and_then(|rest| rest.get(..count)).ok_or_else(cut_off)?;
        let (suffixes, lengths) = self.suffixes.take(count)?;
        let mut rest = suffixes.as_slice();
        for (&prefix, &length) in prefixes.iter().zip(lengths) {
            if prefix as usize > self.last.len() {
                return Err(prefix_too_long());
            }
            self.last.truncate(prefix as usize);
            self.last.extend_from_slice(rest.split_off(..length as usize).ok_or_else(cut_off)?);
        }
        Ok(())
    }

    /// The next `count` values, end to end, and their lengths. `check` is first told the bytes that they will take.
    pub fn take(&mut self, count: usize, check: impl FnOnce(usize) -> Result<()>) -> Result<(Buffer, Vec<i32>)> {
        /// Most pieces are no longer than this, and a copy of a fixed length needs no call.
        const SHORT: usize = 32;
        let prefixes =
            self.prefixes.get(self.suffixes.taken..).and_then(|rest| rest.get(..count)).ok_or_else(cut_off)?;
        let (suffixes, suffix_lengths) = self.suffixes.take(count)?;
        let lengths: Vec<i32> = prefixes.iter().zip(suffix_lengths).map(|(a, b)| a.saturating_add(*b)).collect();
        let before = std::iter::once(self.last.len() as i32).chain(lengths.iter().copied());
        if prefixes.iter().zip(before).any(|(prefix, before)| !(0..=before).contains(prefix)) {
            return Err(prefix_too_long());
        }
        check(total(&lengths))?;
        let (first, mut suffixes) = (self.last.len(), suffixes.as_slice());
        let mut joined = room_for(first + total(&lengths) + SHORT)?;
        joined.extend_from_slice(&self.last);
        joined.resize(first + total(&lengths) + SHORT, 0);
        let (mut previous, mut end) = (0, first);
        for (prefix, suffix) in prefixes.iter().zip(suffix_lengths).map(|(&a, &b)| (a as usize, b as usize)) {
            match prefix {
                ..=SHORT => joined.copy_within(previous..previous + SHORT, end),
                _ => joined.copy_within(previous..previous + prefix, end),
            }
            match suffixes.first_chunk::<SHORT>() {
                Some(window) if suffix <= SHORT => joined[end + prefix..][..SHORT].copy_from_slice(window),
                _ => joined[end + prefix..][..suffix].copy_from_slice(&suffixes[..suffix]),
            }
            (suffixes, previous, end) = (&suffixes[suffix..], end, end + prefix + suffix);
        }
        self.last = joined[previous..end].to_vec();
        Ok((Buffer::from(joined).slice_with_length(first, end - first), lengths))
    }
}
