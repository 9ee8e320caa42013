//! String and binary columns. Strings get a dictionary where enough of them repeat.

use std::borrow::Cow;
use std::sync::Arc;

use arrow_array::builder::BinaryBuilder;
use arrow_array::{Array, ArrayRef};
use bytes::Bytes;
use pilaster_encoding::orc::hash;
use pilaster_scan::Result;
use pilaster_scan::dictionary::DictionaryBuilder;
use pilaster_scan::layout::{ByteValues, FlatBytes, for_each_valid};
use pilaster_scan::types::TextLimit;

use super::column::{Group, Values};
use super::number::summarize;
use super::statistics::Summary;
use super::stream::{Content, IntegerStream, PlainStream};
use crate::proto::{EncodingKind, StreamKind, TypeKind};

pub(super) fn strings(out: &mut Values, groups: &[Group]) -> Result<()> {
    let groups = match TextLimit::of(&out.column.field) {
        Some(limit) => Cow::Owned(fitted(groups, limit)?),
        None => Cow::Borrowed(groups),
    };
    // Readers expect binary columns to be direct.
    match if out.column.kind == TypeKind::Binary { None } else { Keyed::if_repetitive(&groups)? } {
        Some(keyed) => keyed.encode(out),
        None => direct(out, &groups)?,
    }
    Ok(())
}

/// Checks the length of `char` and `varchar` values, and pads the former with spaces.
fn fitted(groups: &[Group], limit: TextLimit) -> Result<Vec<Group>> {
    let fit_group = |group: &Group| {
        let (mut fitted, mut padded, mut index) = (BinaryBuilder::with_capacity(group.len(), 0), Vec::new(), 0);
        for array in &group.arrays {
            let values = ByteValues::of(array)?;
            for value in (0..array.len()).map(|row| array.is_valid(row).then(|| values.get(row))) {
                let Some(value) = value else {
                    fitted.append_null();
                    continue;
                };
                let (kept, room) = limit.measure(value).map_err(|error| group.at_value(error, index))?;
                kept.clone_into(&mut padded);
                padded.resize(kept.len() + if matches!(limit, TextLimit::Char(_)) { room } else { 0 }, b' ');
                fitted.append_value(&padded);
                index += 1;
            }
        }
        Ok(Group { arrays: vec![Arc::new(fitted.finish()) as ArrayRef], ..*group })
    };
    groups.iter().map(fit_group).collect()
}

/// The first eight bytes as a number that orders as they do.
#[inline(always)]
fn prefix(value: &[u8]) -> u64 {
    match value.first_chunk() {
        Some(eight) => u64::from_be_bytes(*eight),
        None => {
            value.iter().zip((0..8).rev()).fold(0, |prefix, (&byte, place)| prefix | u64::from(byte) << (8 * place))
        }
    }
}

fn direct(out: &mut Values, groups: &[Group]) -> Result<()> {
    let mut data = PlainStream::new(StreamKind::Data, Content::Text);
    let (mut length_stream, mut lengths) =
        (IntegerStream::new(StreamKind::Length, false, out.context.settings), Vec::new());
    for (number, group) in groups.iter().enumerate() {
        lengths.clear();
        let bytes = data.next_group();
        if number == 1 {
            bytes.reserve(bytes.len() * groups.len());
        }
        let start = bytes.len();
        group.arrays.iter().try_for_each(|array| append_values(array, bytes, &mut lengths))?;
        length_stream.push_group(&lengths);

        let values = || lengths.iter().scan(&bytes[start..], |rest, &length| rest.split_off(..length as usize));
        let total = (bytes.len() - start) as u64;
        let summary = match out.column.kind {
            TypeKind::Binary => Summary::Binary { bytes: total },
            _ => Summary::Strings { bounds: bounds_of(values()), bytes: total },
        };
        out.end_group(summary, || values().map(hash::bytes).collect());
    }
    out.streams.extend([data, length_stream.finish()]);
    Ok(())
}

fn append_values(array: &dyn Array, bytes: &mut Vec<u8>, lengths: &mut Vec<i64>) -> Result<()> {
    let values = ByteValues::of(array)?;
    if let (None, FlatBytes::Offsets { offsets, data }, 0) = (values.keys, values.flat, array.null_count()) {
        bytes.extend_from_slice(&data[offsets[0] as usize..offsets[array.len()] as usize]);
        lengths.extend(offsets.iter().zip(&offsets[1..]).map(|(start, end)| i64::from(end - start)));
        return Ok(());
    }
    for_each_valid(array, |row| {
        let value = values.get(row);
        bytes.extend_from_slice(value);
        lengths.push(value.len() as i64);
    });
    Ok(())
}

fn bounds_of<'a>(values: impl Iterator<Item = &'a [u8]>) -> Option<(Bytes, Bytes)> {
    let mut keyed = values.map(|value| (prefix(value), value));
    let first = keyed.next()?;
    let (mut min, mut max) = (first, first);
    for value in keyed {
        if value.0 <= min.0 && value < min {
            min = value;
        } else if value.0 >= max.0 && value > max {
            max = value;
        }
    }
    Some((Bytes::copy_from_slice(min.1), Bytes::copy_from_slice(max.1)))
}

/// A stripe's strings as keys into a dictionary.
struct Keyed {
    dictionary: DictionaryBuilder,
    keys: Vec<u32>,
    group_ends: Vec<usize>,
}

impl Keyed {
    /// Gives up as soon as the values seen say that most of the stripe's will be distinct.
    fn if_repetitive(groups: &[Group]) -> Result<Option<Self>> {
        const LEAST_EVIDENCE: usize = 4096;
        let total: usize =
            groups.iter().flat_map(|group| &group.arrays).map(|array| array.len() - array.null_count()).sum();
        let mut keyed =
            Self { dictionary: DictionaryBuilder::default(), keys: Vec::with_capacity(total), group_ends: Vec::new() };
        for group in groups {
            group.arrays.iter().try_for_each(|array| keyed.dictionary.push_keys(array, &mut keyed.keys))?;
            keyed.group_ends.push(keyed.keys.len());
            // Of n values drawn from u equally likely ones, this share is expected to be distinct.
            let draws = keyed.keys.len() as f64 / (0.5 * total as f64);
            let distinct_share = -(-draws).exp_m1() / draws;
            if keyed.keys.len() >= LEAST_EVIDENCE.min(total)
                && keyed.dictionary.len() as f64 > distinct_share * keyed.keys.len() as f64
            {
                return Ok(None);
            }
        }
        Ok((total > 0).then_some(keyed))
    }

    /// The keys in the order of their entries, which the specification wants sorted.
    fn sorted_keys(&self) -> Vec<u32> {
        let first = self.dictionary.entry(0);
        let shared = self.dictionary.entries().fold(first.len(), |shared, entry| {
            first.iter().zip(entry).take(shared).take_while(|(a, b)| a == b).count()
        });
        let mut order: Vec<(u64, u32)> = (0..self.dictionary.len() as u32).map(|key| (0, key)).collect();
        // Eight bytes at a time, so that most comparisons are of numbers at hand and not of strings far apart.
        let mut unsorted = vec![(0..order.len(), shared)];
        while let Some((range, depth)) = unsorted.pop() {
            let rest = |key: u32| self.dictionary.entry(key).get(depth..).unwrap_or_default();
            let entries = &mut order[range.clone()];
            if entries.len() <= 4 || entries.iter().all(|(_, key)| rest(*key).is_empty()) {
                entries.sort_unstable_by_key(|(_, key)| self.dictionary.entry(*key));
                continue;
            }
            entries.iter_mut().for_each(|entry| entry.0 = prefix(rest(entry.1)));
            entries.sort_unstable_by_key(|entry| entry.0);
            let mut start = range.start;
            for tied in entries.chunk_by(|a, b| a.0 == b.0).map(<[_]>::len) {
                unsorted.extend((tied > 1).then_some((start..start + tied, depth + 8)));
                start += tied;
            }
        }
        order.into_iter().map(|(_, key)| key).collect()
    }

    fn encode(self, out: &mut Values) {
        let (settings, order) = (out.context.settings, self.sorted_keys());
        let mut data = PlainStream::new(StreamKind::DictionaryData, Content::Text);
        data.bytes.reserve(self.dictionary.data().len());
        // For each key, its place in the sorted dictionary and its length.
        let (mut places, mut lengths) = (vec![(0_u32, 0_u32); order.len()], Vec::with_capacity(order.len()));
        for (rank, &key) in order.iter().enumerate() {
            let entry = self.dictionary.entry(key);
            places[key as usize] = (rank as u32, entry.len() as u32);
            data.bytes.extend_from_slice(entry);
            lengths.push(entry.len() as i64);
        }
        let entry = |rank: i64| self.dictionary.entry(order[rank as usize]);
        let (mut key_stream, mut ranks, mut start) =
            (IntegerStream::new(StreamKind::Data, false, settings), Vec::new(), 0);
        for &end in &self.group_ends {
            let mut bytes = 0;
            ranks.clear();
            ranks.extend(self.keys[std::mem::replace(&mut start, end)..end].iter().map(|&key| {
                let (rank, length) = places[key as usize];
                bytes += u64::from(length);
                i64::from(rank)
            }));
            key_stream.push_group(&ranks);
            let bounds = summarize(&ranks)
                .0
                .map(|(min, max)| (Bytes::copy_from_slice(entry(min)), Bytes::copy_from_slice(entry(max))));
            out.end_group(Summary::Strings { bounds, bytes }, || {
                ranks.iter().map(|&rank| hash::bytes(entry(rank))).collect()
            });
        }
        let mut length_stream = IntegerStream::new(StreamKind::Length, false, settings);
        length_stream.push_group(&lengths);
        out.streams.extend([key_stream.finish(), length_stream.finish().without_positions(), data]);
        out.encoding.set_kind(EncodingKind::DictionaryV2);
        out.encoding.dictionary_size = Some(order.len() as u32);
    }
}
