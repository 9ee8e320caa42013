//! Dictionary keys, and the forecast of whether a dictionary is worth building.

use std::ops::Range;

use pilaster_encoding::effort::Effort;
use pilaster_encoding::parquet::{bits, hybrid};
use pilaster_encoding::simd::vectorized;
use pilaster_scan::{Compat, Result};

use super::form::{Choice, Encode, Form, choose};
use super::settings::Settings;
use crate::metadata::Encoding;

/// A dictionary with more entries than this share of its chunk's values is dropped.
const MOST_DISTINCT: f64 = 0.7;

pub struct Keyed {
    pub keys: Vec<u32>,
    pub entries: usize,
    /// The entries in plain form.
    pub page: Vec<u8>,
    pub page_effort: Effort,
}

impl Keyed {
    pub fn most_entries(values: usize) -> usize {
        (values as f64 * MOST_DISTINCT) as usize
    }

    pub fn choose(&self, settings: &Settings) -> Result<Choice> {
        let encoding =
            if settings.compat == Compat::Legacy { Encoding::PLAIN_DICTIONARY } else { Encoding::RLE_DICTIONARY };
        choose(self, &Form::packed(encoding, settings), settings)
    }

    /// The compressed bytes of the dictionary page, going by its start.
    pub fn page_cost(&self, settings: &Settings) -> Result<f64> {
        let (sample, mut compressed) = (&self.page[..self.page.len().min(16 << 10)], Vec::new());
        settings.compress(self.page_effort, sample, &mut compressed)?;
        Ok(compressed.len() as f64 * self.page.len() as f64 / sample.len() as f64)
    }

    pub fn encoded_bytes(&self) -> usize {
        self.keys.len() * bits::width_of(self.entries as u64) as usize / 8
    }
}

impl Encode for Keyed {
    fn len(&self) -> usize {
        self.keys.len()
    }

    fn encode(&self, range: Range<usize>, form: Form, out: &mut Vec<u8>) {
        let keys = &self.keys[range];
        // Some readers refuse keys of no bits.
        let all = vectorized(
            #[inline(always)]
            || keys.iter().fold(1, |all, key| all | key),
        );
        let width = form.packing.width(bits::width_of(all.into()));
        out.push(width as u8);
        hybrid::encode(keys, width, out);
    }
}

/// What a scattered sample says of a chunk's values.
pub struct Forecast {
    values: f64,
    distinct: f64,
    /// Values that differ from the one before.
    changes: f64,
}

impl Forecast {
    /// `identity` gives equal numbers for equal values, and `None` for NULL. It is called with rising positions.
    pub fn new(slots: usize, mut identity: impl FnMut(usize) -> Option<u64>) -> Self {
        // With this many, even a dictionary of half the values shows a dozen pairs.
        let stride = (slots.isqrt() / 4).max(2);
        let (mut sample, mut changes) = (Vec::with_capacity(slots / stride), 0);
        for stratum in 0..slots / stride {
            // An uneven step, so that a column with a period does not look constant.
            let position = stratum * stride + (stratum.wrapping_mul(0x9e37_79b9) >> 16) % (stride - 1);
            let (first, second) = (identity(position), identity(position + 1));
            changes += usize::from(first.is_some() && first != second);
            sample.extend(first);
        }
        sample.sort_unstable();
        let mut seen = [0.0; 4];
        sample.chunk_by(u64::eq).for_each(|equal| seen[equal.len().min(3)] += 1.0);
        // Chao's estimate: the more values were seen once rather than twice, the more were not seen at all.
        let [_, once, twice, more] = seen;
        let distinct: f64 = once + twice + more + once * (once - 1.0) / (2.0 * (twice + 1.0));
        let values = slots as f64 * sample.len() as f64 / (slots / stride).max(1) as f64;
        let changes = values * (changes + 1) as f64 / (sample.len() + 1) as f64;
        Self { values, distinct: distinct.min(changes).max(1.0), changes }
    }

    /// Whether a dictionary may beat `direct` bytes a value.
    pub fn favours_dictionary(&self, direct: f64) -> bool {
        /// Keys are seldom evenly spread, so they compress.
        const KEY_SHARE: f64 = 0.75;
        /// So small a dictionary is cheap to try.
        const SMALL: f64 = 256.0;
        let keyed = self.distinct * direct + self.changes * self.distinct.log2() / 8.0 * KEY_SHARE;
        self.distinct <= self.values * MOST_DISTINCT && (self.distinct <= SMALL || keyed < self.values * direct)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_forecast_sees_runs_cycles_and_unique_values() {
        let favoured =
            |value: fn(u64) -> u64| Forecast::new(500_000, |row| Some(value(row as u64))).favours_dictionary(8.0);
        assert!(!favoured(|row| row));
        assert!(favoured(|row| row / 5));
        assert!(favoured(|row| row % 50_000));
        assert!(favoured(|_| 7));
    }
}
