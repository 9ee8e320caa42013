//! Chunks of 32-bit and 64-bit values. Floats are held as their bits, so that every NaN and both zeros survive.

use std::collections::HashMap;
use std::hash::Hash;
use std::ops::Range;

use pilaster_encoding::effort::Effort;
use pilaster_encoding::parquet::delta::{self, Integer};
use pilaster_encoding::parquet::{bits, stream_split};
use pilaster_encoding::simd::vectorized;
use pilaster_scan::{Compat, Result};

use super::bounds::Bounds;
use super::form::{Encode, Form, Values, WORTHWHILE, choose};
use super::keys::{Forecast, Keyed};
use super::settings::Settings;
use crate::bloom;
use crate::metadata::{Encoding, Physical};
use crate::order::{Order, float};
use crate::schema::Leaf;

pub struct Numbers<T> {
    values: Vec<T>,
    /// Also `Boolean`, as 0 and 1, and `Fixed`, for short decimals.
    physical: Physical,
    order: Option<Order>,
    keyed: Option<Keyed>,
}

pub fn prepare<T: Integer + Hash>(values: Vec<T>, leaf: &Leaf, settings: &Settings) -> Result<(Box<dyn Values>, Form)> {
    let mut numbers = Numbers { values, physical: leaf.physical, order: leaf.order, keyed: None };
    let count = numbers.values.len();
    let forecast = Forecast::new(count, |index| Some(numbers.values[index].into() as u64));
    let direct = match leaf.physical {
        Physical::Boolean => return Ok((Box::new(numbers), Form::new(Encoding::PLAIN, Effort::Numbers))),
        _ if forecast.has_few_values() => None,
        _ => Some(choose(&numbers, &numbers.forms(settings), settings)?),
    };
    if direct.is_none_or(|direct| forecast.favours_dictionary(direct.cost, direct.cost * forecast.run_length()))
        && let Some((entries, keys)) = numbers.number(forecast.distinct as usize)
    {
        let mut page = Vec::new();
        numbers.write_plain(&entries, &mut page);
        let keyed = Keyed::new(keys, entries.len(), page, settings)?;
        let keys = keyed.choose(settings)?;
        // Readers gain from a dictionary, so it wins a close call.
        let wins = |page_cost: f64| {
            direct.is_none_or(|direct| (keys.cost + page_cost / count as f64) * WORTHWHILE <= direct.cost)
        };
        // The page is only tried if its size could tip the balance.
        if wins(keyed.page.len() as f64) || wins(0.0) && wins(keyed.page_cost(settings)?) {
            numbers.keyed = Some(keyed);
            return Ok((Box::new(numbers), keys.form));
        }
    }
    let form = direct.map_or_else(|| choose(&numbers, &numbers.forms(settings), settings), Ok)?.form;
    Ok((Box::new(numbers), form))
}

#[inline(always)]
fn extremes<T: Integer>(values: &[T], key: impl Fn(T) -> T) -> Option<(T, T)> {
    let first = key(*values.first()?);
    Some(vectorized(
        #[inline(always)]
        || values.iter().fold((first, first), |(low, high), &value| (low.min(key(value)), high.max(key(value)))),
    ))
}

/// The lowest and highest of `values`, as signed numbers.
pub fn span<T: Integer>(values: &[T]) -> Option<(T, T)> {
    extremes(values, |value| value)
}

impl<T: Integer + Hash> Numbers<T> {
    fn forms(&self, settings: &Settings) -> Vec<Form> {
        let is_integer = matches!(self.physical, Physical::Int32 | Physical::Int64);
        let mut forms = Vec::new();
        if is_integer && settings.compat > Compat::Legacy {
            forms.extend(Form::packed(Encoding::DELTA_BINARY_PACKED, settings));
        }
        forms.push(Form::new(Encoding::PLAIN, Effort::Numbers));
        if settings.compat == Compat::Latest {
            forms.push(Form::new(Encoding::BYTE_STREAM_SPLIT, Effort::Numbers));
        }
        forms
    }

    /// A dictionary's entries and keys, unless it would be too large.
    fn number(&self, expected_entries: usize) -> Option<(Vec<T>, Vec<u32>)> {
        let (low, high) = span(&self.values)?;
        match high.minus(low).unsigned().into() {
            0 => Some((vec![low], vec![0; self.values.len()])),
            range if range < 4 * self.values.len() as u64 => self.number_by_table(low, range as usize),
            _ => self.number_by_hash(expected_entries),
        }
    }

    /// Values in a narrow range index a table, with no hashing. The entries come out sorted.
    fn number_by_table(&self, low: T, range: usize) -> Option<(Vec<T>, Vec<u32>)> {
        let slot = move |value: T| value.minus(low).unsigned().into() as usize;
        let (mut table, mut entries) = (vec![0_u32; range + 1], Vec::new());
        self.values.iter().for_each(|&value| table[slot(value)] = 1);
        for (offset, key) in table.iter_mut().enumerate().filter(|(_, present)| **present == 1) {
            *key = entries.len() as u32;
            entries.push(low.plus(T::truncate(offset as i64)));
        }
        let table = table.as_slice();
        (entries.len() <= Keyed::most_entries(self.values.len()))
            .then(|| (entries, self.values.iter().map(move |&value| table[slot(value)]).collect()))
    }

    fn number_by_hash(&self, expected_entries: usize) -> Option<(Vec<T>, Vec<u32>)> {
        let mut known = HashMap::with_capacity_and_hasher(2 * expected_entries, foldhash::fast::RandomState::default());
        let (mut entries, mut keys) = (Vec::new(), vec![0; self.values.len()]);
        let mut last = None;
        for (values, keys) in self.values.chunks(4096).zip(keys.chunks_mut(4096)) {
            for (&value, slot) in values.iter().zip(keys) {
                *slot = match last {
                    Some((held, key)) if held == value => key,
                    _ => *known.entry(value).or_insert_with(|| {
                        entries.push(value);
                        entries.len() as u32 - 1
                    }),
                };
                last = Some((value, *slot));
            }
            if entries.len() > Keyed::most_entries(self.values.len()) {
                return None;
            }
        }
        Some((entries, keys))
    }

    fn write_plain(&self, values: &[T], out: &mut Vec<u8>) {
        match self.physical {
            Physical::Boolean => bits::pack(&values.iter().map(|value| value.unsigned()).collect::<Vec<_>>(), 1, out),
            Physical::Fixed(width) => {
                let start = out.len();
                // Each store writes 8 bytes, and the next one overwrites the excess.
                out.resize(start + values.len() * width + 8, 0);
                for (index, &value) in values.iter().enumerate() {
                    let leading = (value.into() << (64 - 8 * width)).to_be_bytes();
                    out[start + index * width..][..8].copy_from_slice(&leading);
                }
                out.truncate(start + values.len() * width);
            }
            _ => out.extend_from_slice(bytemuck::cast_slice(values)),
        }
    }

    fn plain(&self, value: T) -> Vec<u8> {
        let mut plain = Vec::new();
        self.write_plain(&[value], &mut plain);
        plain
    }
}

impl<T: Integer + Hash> Encode for Numbers<T> {
    fn len(&self) -> usize {
        self.values.len()
    }

    fn encode(&self, range: Range<usize>, form: Form, out: &mut Vec<u8>) {
        let values = &self.values[range];
        match form.encoding {
            Encoding::DELTA_BINARY_PACKED => delta::encode(values, form.packing, out),
            Encoding::BYTE_STREAM_SPLIT => stream_split::encode(bytemuck::cast_slice(values), size_of::<T>(), out),
            _ => self.write_plain(values, out),
        }
    }
}

impl<T: Integer + Hash> Values for Numbers<T> {
    fn bounds(&self, range: Range<usize>) -> Bounds {
        let values = &self.values[range];
        // Each of these is its own inverse, and makes the signed order the wanted one.
        let flip_sign = |value: T| value.plus(T::truncate(1 << (T::BITS - 1)));
        let flip_negatives =
            |value: T| T::truncate(value.into() ^ ((value.into() >> 63) as u64 >> (65 - T::BITS)) as i64);
        let found = match self.order {
            None => None,
            Some(Order::Unsigned) => extremes(values, flip_sign).map(|(low, high)| (flip_sign(low), flip_sign(high))),
            Some(Order::Float) => {
                extremes(values, flip_negatives).map(|(low, high)| (flip_negatives(low), flip_negatives(high)))
            }
            Some(_) => span(values),
        };
        let is_nan = |value: &&T| float(bytemuck::bytes_of(*value)).is_nan();
        let nans = match found {
            Some((low, high)) if self.order == Some(Order::Float) && (is_nan(&&low) || is_nan(&&high)) => {
                values.iter().filter(is_nan).count()
            }
            _ => 0,
        };
        Bounds { range: found.map(|(low, high)| (self.plain(low), self.plain(high))), nans: nans as u64 }
    }

    fn hashes(&self) -> Vec<u64> {
        let mut plain = Vec::new();
        if self.keyed.is_none() {
            self.write_plain(&self.values, &mut plain);
        }
        let plain = self.keyed.as_ref().map_or(&plain, |keyed| &keyed.page);
        plain.chunks_exact(self.physical.width().unwrap_or(1)).map(bloom::hash).collect()
    }

    fn body(&self) -> &dyn Encode {
        self.keyed.as_ref().map_or(self, |keyed| keyed as &dyn Encode)
    }

    fn dictionary(&self) -> Option<&Keyed> {
        self.keyed.as_ref()
    }

    fn encoded_bytes(&self) -> usize {
        self.keyed.as_ref().map_or(size_of_val(self.values.as_slice()), Keyed::encoded_bytes)
    }
}
