//! Dictionary keys, and the forecast of whether a dictionary is worth building.

use std::ops::Range;

use pilaster_encoding::effort::Effort;
use pilaster_encoding::parquet::{bits, hybrid};
use pilaster_encoding::simd::vectorized;
use pilaster_scan::{Compat, Result};

use super::form::{Choice, Encode, Form, choose};
use super::settings::Settings;
use crate::bloom;
use crate::metadata::Encoding;

/// A dictionary with more entries than this share of its chunk's values is dropped.
const MOST_DISTINCT: f64 = 0.7;
/// So small a dictionary is cheap to try.
const SMALL: f64 = 256.0;

pub struct Keyed {
    pub keys: Vec<u32>,
    pub entries: usize,
    /// The entries in plain form.
    pub page: Vec<u8>,
    pub page_effort: Effort,
    /// Set if the effort was chosen by a trial.
    page_cost: Option<f64>,
}

impl Keyed {
    pub fn new(keys: Vec<u32>, entries: usize, page: Vec<u8>, settings: &Settings) -> Result<Self> {
        // On a short page a trial would cost more than it saves.
        let tries = settings.chooses_effort() && page.len() > 256 << 10;
        let efforts = [Effort::Symbols, Effort::Numbers, Effort::Text];
        let best = tries.then(|| PageBlocks(&page).best_of(&efforts, settings)).transpose()?;
        let (page_effort, page_cost) = best.unzip();
        Ok(Self { keys, entries, page_effort: page_effort.unwrap_or(Effort::Text), page_cost, page })
    }

    /// Roughly the compressed bytes of the page.
    pub fn page_cost(&self, settings: &Settings) -> Result<f64> {
        self.page_cost.map_or_else(|| Ok(PageBlocks(&self.page).best_of(&[self.page_effort], settings)?.1), Ok)
    }

    pub fn most_entries(values: usize) -> usize {
        (values as f64 * MOST_DISTINCT) as usize
    }

    pub fn choose(&self, settings: &Settings) -> Result<Choice> {
        let encoding =
            if settings.compat == Compat::Legacy { Encoding::PLAIN_DICTIONARY } else { Encoding::RLE_DICTIONARY };
        choose(self, &Form::packed(encoding, settings), settings)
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

/// A dictionary page, counted in small blocks so that a sample of it is some tens of kilobytes.
struct PageBlocks<'a>(&'a [u8]);

impl PageBlocks<'_> {
    const BYTES: usize = 16;

    /// The effort that makes the page smallest, and its bytes then.
    fn best_of(&self, efforts: &[Effort], settings: &Settings) -> Result<(Effort, f64)> {
        let forms: Vec<_> = efforts.iter().map(|&effort| Form::new(Encoding::PLAIN, effort)).collect();
        let Choice { form, cost } = choose(self, &forms, settings)?;
        Ok((form.effort, cost * self.len() as f64))
    }
}

impl Encode for PageBlocks<'_> {
    fn len(&self) -> usize {
        self.0.len().div_ceil(Self::BYTES)
    }

    fn encode(&self, range: Range<usize>, _: Form, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.0[range.start * Self::BYTES..self.0.len().min(range.end * Self::BYTES)]);
    }
}

/// What a scattered sample says of a chunk's values.
pub struct Forecast {
    values: f64,
    pub distinct: f64,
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
            // A random step, so that a column with a period shows neither more nor fewer repeats than it has.
            let position =
                stratum * stride + (bloom::hash(&(stratum as u64).to_le_bytes()) >> 32) as usize % (stride - 1);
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

    /// True if keys will be so short that no other form is worth a trial.
    pub fn has_few_values(&self) -> bool {
        self.distinct <= SMALL.min(self.values / 256.0)
    }

    /// Values for each that differs from the one before.
    pub fn run_length(&self) -> f64 {
        self.values / self.changes
    }

    /// Whether a dictionary with `entry` bytes an entry may beat `direct` bytes a value.
    pub fn favours_dictionary(&self, direct: f64, entry: f64) -> bool {
        /// Keys are seldom evenly spread, so they compress.
        const KEY_SHARE: f64 = 0.75;
        /// A run of keys costs about as much as this many single ones.
        const RUN_COST: f64 = 4.0;
        let keyed =
            self.distinct * entry + self.values.min(self.changes * RUN_COST) * self.distinct.log2() / 8.0 * KEY_SHARE;
        self.distinct <= self.values * MOST_DISTINCT && (self.distinct <= SMALL || keyed < self.values * direct)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_forecast_sees_runs_cycles_and_unique_values() {
        let favoured =
            |value: fn(u64) -> u64| Forecast::new(500_000, |row| Some(value(row as u64))).favours_dictionary(8.0, 8.0);
        assert!(!favoured(|row| row));
        assert!(favoured(|row| row / 5));
        assert!(favoured(|row| row % 50_000));
        assert!(favoured(|_| 7));
    }
}
