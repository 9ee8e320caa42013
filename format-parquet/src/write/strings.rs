//! Chunks of byte arrays, of any length or of a fixed one.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use pilaster_encoding::effort::Effort;
use pilaster_encoding::flatten::flatten;
use pilaster_encoding::parquet::bits::padded;
use pilaster_encoding::parquet::delta::{self, Packing};
use pilaster_encoding::parquet::stream_split;
use pilaster_scan::dictionary::DictionaryBuilder;
use pilaster_scan::layout::{ByteValues, FlatBytes, for_each_valid};
use pilaster_scan::{Compat, Result};

use super::bounds::Bounds;
use super::form::{Encode, Form, Values, choose};
use super::keys::{Forecast, Keyed};
use super::settings::Settings;
use crate::bloom;
use crate::metadata::{Encoding, Physical};
use crate::order::Order;
use crate::schema::Leaf;

/// Values end to end.
pub struct Joined {
    data: Vec<u8>,
    /// Starts with 0.
    ends: Vec<usize>,
    /// Set if all values have this length, which plain pages then leave out.
    width: Option<usize>,
    order: Option<Order>,
}

struct Interned {
    dictionary: DictionaryBuilder,
    keyed: Keyed,
    order: Option<Order>,
}

type Prepared = Result<(Box<dyn Values>, Form)>;

/// Strings or binary values in any layout.
pub fn prepare(arrays: &[ArrayRef], leaf: &Leaf, settings: &Settings) -> Prepared {
    let count = arrays.iter().map(|array| array.len() - array.null_count()).sum();
    if forecast_favours_dictionary(arrays)? {
        let (mut dictionary, mut keys) = (DictionaryBuilder::default(), Vec::with_capacity(count));
        arrays.iter().try_for_each(|array| dictionary.push_keys(array, &mut keys))?;
        if !keys.is_empty() && dictionary.len() <= Keyed::most_entries(count) {
            return Interned::prepare(dictionary, keys, leaf, settings);
        }
    }
    let mut joined = Joined { data: Vec::new(), ends: Vec::with_capacity(count + 1), width: None, order: leaf.order };
    joined.ends.push(0);
    joined.data.reserve(arrays.iter().map(|array| value_bytes(array)).sum::<usize>() + SHORT);
    arrays.iter().try_for_each(|array| joined.push(array))?;
    joined.prepare(leaf, settings)
}

/// Values of the leaf's fixed width, in plain form.
pub fn prepare_fixed(data: Vec<u8>, width: usize, leaf: &Leaf, settings: &Settings) -> Prepared {
    let count = data.len() / width;
    let forecast = Forecast::new(count, |index| Some(bloom::hash(&data[index * width..][..width])));
    if favours_dictionary(&forecast, width as f64) {
        let mut dictionary = DictionaryBuilder::default();
        let keys = data.chunks_exact(width).map(|value| dictionary.intern(value)).collect();
        if dictionary.len() <= Keyed::most_entries(count) {
            return Interned::prepare(dictionary, keys, leaf, settings);
        }
    }
    let ends = (0..=count).map(|index| index * width).collect();
    Joined { data, ends, width: Some(width), order: leaf.order }.prepare(leaf, settings)
}

fn favours_dictionary(forecast: &Forecast, mean_length: f64) -> bool {
    // A guess at a value's compressed bytes. A sample would overstate them, since it lacks a page's distant repeats.
    let cost = 1.0 + mean_length / 2.0;
    forecast.favours_dictionary(cost, cost)
}

fn forecast_favours_dictionary(arrays: &[ArrayRef]) -> Result<bool> {
    let parts = arrays.iter().map(|array| Ok((array, ByteValues::of(array)?))).collect::<Result<Vec<_>>>()?;
    let rows = arrays.iter().map(|array| array.len()).sum();
    let (mut part, mut start, mut sampled, mut bytes) = (0, 0, 0, 0);
    let forecast = Forecast::new(rows, |row| {
        while row >= start + parts[part].0.len() {
            (part, start) = (part + 1, start + parts[part].0.len());
        }
        let (array, values) = parts[part];
        if array.is_null(row - start) {
            return None;
        }
        let value = values.get(row - start);
        (sampled, bytes) = (sampled + 1, bytes + value.len());
        Some(bloom::hash(value))
    });
    Ok(favours_dictionary(&forecast, bytes as f64 / f64::from(sampled.max(1))))
}

/// Roughly the bytes of an array's values.
fn value_bytes(array: &dyn Array) -> usize {
    match FlatBytes::of(array) {
        Ok(FlatBytes::Offsets { offsets, .. }) => (offsets[array.len()] - offsets[0]) as usize,
        Ok(FlatBytes::Strings(array)) => array.lengths().map(|length| length as usize).sum(),
        Ok(FlatBytes::Binaries(array)) => array.lengths().map(|length| length as usize).sum(),
        // A long entry may be rare, so the mean is trusted for only two rows an entry.
        Err(_) => array.as_any_dictionary_opt().map_or(0, |coded| {
            let (bytes, entries) = (value_bytes(coded.values()), coded.values().len());
            bytes.saturating_mul(array.len().min(2 * entries)) / entries.max(1)
        }),
    }
}

const SHORT: usize = 32;

/// Appends the first `length` bytes of `window`. A copy of a fixed length needs no call.
#[inline(always)]
fn append(window: &[u8], length: usize, out: &mut Vec<u8>) {
    match window.first_chunk::<SHORT>() {
        Some(short) if length <= SHORT => {
            out.extend_from_slice(short);
            out.truncate(out.len() - (SHORT - length));
        }
        _ => out.extend_from_slice(&window[..length]),
    }
}

/// Appends plain values with their lengths. They lie in `data`, between each two of `ends`.
fn write_with_lengths(data: &[u8], ends: impl Iterator<Item = usize>, mut start: usize, out: &mut Vec<u8>) {
    for end in ends {
        out.extend_from_slice(&((end - start) as u32).to_le_bytes());
        append(&data[start..], end - start, out);
        start = end;
    }
}

impl Joined {
    fn push(&mut self, array: &dyn Array) -> Result<()> {
        let flat = array.as_any_dictionary_opt().and_then(|_| flatten(array));
        let array = flat.as_deref().unwrap_or(array);
        match ByteValues::of(array)? {
            ByteValues { flat: FlatBytes::Offsets { offsets, data }, keys: None } if array.null_count() == 0 => {
                let (first, start) = (offsets[0], self.data.len());
                self.data.extend_from_slice(&data[first as usize..offsets[array.len()] as usize]);
                self.ends.extend(offsets[1..].iter().map(|&end| start + (end - first) as usize));
            }
            values => for_each_valid(array, |row| {
                self.data.extend_from_slice(values.get(row));
                self.ends.push(self.data.len());
            }),
        }
        Ok(())
    }

    fn prepare(self, leaf: &Leaf, settings: &Settings) -> Prepared {
        let text = |encoding| Form::new(encoding, Effort::Text);
        let forms = match (leaf.physical, settings.compat) {
            (Physical::ByteArray, Compat::Default | Compat::Latest) => {
                let packing = if settings.codes_entropy() { Packing::Aligned } else { Packing::Tight };
                let joined = |effort| Form { encoding: Encoding::DELTA_LENGTH_BYTE_ARRAY, packing, effort };
                // Random identifiers have no repeats to look for.
                let quick = (settings.chooses_effort() && !settings.is_hasty).then(|| joined(Effort::Symbols));
                quick
                    .into_iter()
                    .chain([joined(Effort::Text), text(Encoding::DELTA_BYTE_ARRAY), text(Encoding::PLAIN)])
                    .collect()
            }
            (Physical::Fixed(_), Compat::Latest) => vec![text(Encoding::PLAIN), text(Encoding::BYTE_STREAM_SPLIT)],
            _ => return Ok((Box::new(self), text(Encoding::PLAIN))),
        };
        let form = choose(&self, &forms, settings)?.form;
        Ok((Box::new(self), form))
    }

    fn values(&self, range: Range<usize>) -> impl Iterator<Item = &[u8]> + Clone {
        self.ends[range.start..=range.end].windows(2).map(|ends| &self.data[ends[0]..ends[1]])
    }

    fn encode_with_prefixes(&self, range: Range<usize>, out: &mut Vec<u8>) {
        let before = std::iter::once(&[][..]).chain(self.values(range.clone()));
        let prefixes: Vec<i32> =
            self.values(range.clone()).zip(before).map(|(a, b)| shared_prefix(a, b) as i32).collect();
        let suffixes: Vec<i32> =
            self.values(range.clone()).zip(&prefixes).map(|(v, prefix)| v.len() as i32 - prefix).collect();
        delta::encode(&prefixes, Packing::Tight, out);
        delta::encode(&suffixes, Packing::Tight, out);
        for (&end, &suffix) in self.ends[range.start + 1..].iter().zip(&suffixes) {
            append(&self.data[end - suffix as usize..], suffix as usize, out);
        }
    }
}

#[inline]
fn shared_prefix(a: &[u8], b: &[u8]) -> usize {
    let words = a.as_chunks::<8>().0.iter().zip(b.as_chunks::<8>().0);
    let mut length = 0;
    for (&a, &b) in words {
        match u64::from_le_bytes(a) ^ u64::from_le_bytes(b) {
            0 => length += 8,
            differing => return length + differing.trailing_zeros() as usize / 8,
        }
    }
    length + a[length..].iter().zip(&b[length..]).take_while(|(a, b)| a == b).count()
}

impl Encode for Joined {
    fn len(&self) -> usize {
        self.ends.len() - 1
    }

    fn encode(&self, range: Range<usize>, form: Form, out: &mut Vec<u8>) {
        let ends = &self.ends[range.start..=range.end];
        let bytes = &self.data[ends[0]..ends[range.len()]];
        match (form.encoding, self.width) {
            (Encoding::BYTE_STREAM_SPLIT, Some(width)) => stream_split::encode(bytes, width, out),
            (_, Some(_)) => out.extend_from_slice(bytes),
            (Encoding::DELTA_BYTE_ARRAY, _) => self.encode_with_prefixes(range, out),
            (Encoding::DELTA_LENGTH_BYTE_ARRAY, _) => {
                let lengths: Vec<i32> = ends.iter().zip(&ends[1..]).map(|(start, end)| (end - start) as i32).collect();
                delta::encode(&lengths, form.packing, out);
                out.extend_from_slice(bytes);
            }
            _ => write_with_lengths(&self.data, ends[1..].iter().copied(), ends[0], out),
        }
    }
}

/// Only values whose first 8 bytes reach the extremes so far need a full comparison.
fn contention() -> impl FnMut(u64) -> bool {
    let (mut low, mut high) = (u64::MAX, 0);
    move |head| {
        let contends = head <= low || head >= high;
        if contends {
            (low, high) = (low.min(head), high.max(head));
        }
        contends
    }
}

impl Values for Joined {
    fn bounds(&self, range: Range<usize>) -> Bounds {
        if self.order != Some(Order::Bytes) {
            return Bounds::of(self.values(range), self.order);
        }
        let mut contends = contention();
        let contenders = self.ends[range.start..=range.end].windows(2).filter(|ends| {
            let unused = u64::MAX.checked_shr(8 * (ends[1] - ends[0]).min(8) as u32).unwrap_or(0);
            contends(u64::from_be_bytes(padded(&self.data, ends[0])) & !unused)
        });
        Bounds::of(contenders.map(|ends| &self.data[ends[0]..ends[1]]), self.order)
    }

    fn hashes(&self) -> Vec<u64> {
        self.values(0..self.len()).map(bloom::hash).collect()
    }

    fn body(&self) -> &dyn Encode {
        self
    }

    fn dictionary(&self) -> Option<&Keyed> {
        None
    }

    fn encoded_bytes(&self) -> usize {
        self.data.len()
    }

    fn total_length(&self) -> Option<u64> {
        self.ends.last().map(|&end| end as u64)
    }
}

impl Interned {
    fn prepare(dictionary: DictionaryBuilder, keys: Vec<u32>, leaf: &Leaf, settings: &Settings) -> Prepared {
        let mut page = Vec::with_capacity(dictionary.data().len() + 4 * dictionary.len() + SHORT);
        if leaf.physical == Physical::ByteArray {
            let ends = dictionary.entries().scan(0, |end, entry| Some(*end + entry.len()).inspect(|&next| *end = next));
            write_with_lengths(dictionary.data(), ends, 0, &mut page);
        } else {
            page.extend_from_slice(dictionary.data());
        }
        let keyed = Keyed::new(keys, dictionary.len(), page, settings)?;
        let form = keyed.choose(settings)?.form;
        Ok((Box::new(Self { dictionary, keyed, order: leaf.order }), form))
    }
}

impl Values for Interned {
    fn bounds(&self, range: Range<usize>) -> Bounds {
        let (keys, entry) = (&self.keyed.keys[range], |key| self.dictionary.entry(key));
        // NaNs are counted by the row, and a short page is not worth a pass over a long dictionary.
        if self.order == Some(Order::Float) || keys.len() < self.keyed.entries / 16 {
            return Bounds::of(keys.iter().copied().map(entry), self.order);
        }
        let mut used = vec![false; self.keyed.entries];
        keys.iter().for_each(|&key| used[key as usize] = true);
        let (entries, mut contends) =
            ((0..).zip(used).filter(|(_, used)| *used).map(|(key, _)| entry(key)), contention());
        let is_bytes = self.order == Some(Order::Bytes);
        Bounds::of(entries.filter(|entry| !is_bytes || contends(u64::from_be_bytes(padded(entry, 0)))), self.order)
    }

    fn hashes(&self) -> Vec<u64> {
        self.dictionary.entries().map(bloom::hash).collect()
    }

    fn body(&self) -> &dyn Encode {
        &self.keyed
    }

    fn dictionary(&self) -> Option<&Keyed> {
        Some(&self.keyed)
    }

    fn encoded_bytes(&self) -> usize {
        self.keyed.encoded_bytes()
    }

    fn total_length(&self) -> Option<u64> {
        let lengths: Vec<u32> = self.dictionary.entries().map(|entry| entry.len() as u32).collect();
        Some(self.keyed.keys.iter().map(|&key| u64::from(lengths[key as usize])).sum())
    }
}
