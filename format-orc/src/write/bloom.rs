//! Bloom filters, one for each row group of a column.

use std::f64::consts::LN_2;

use pilaster_scan::{Error, Result};

use super::Settings;
use crate::bloom;
use crate::proto::{BloomFilter, BloomFilterIndex, StreamKind};
use crate::schema::Column;

/// The ids of the leaf columns that `names` stand for.
pub fn column_ids(root: &Column, names: &[String]) -> Result<Vec<usize>> {
    let paths = if names.is_empty() { Vec::new() } else { root.paths() };
    let mut ids = Vec::new();
    for name in names {
        let found = paths
            .iter()
            .find(|(path, _)| path == name)
            .or_else(|| paths.iter().find(|(path, _)| path.eq_ignore_ascii_case(name)));
        let (_, column) =
            found.ok_or_else(|| Error::invalid_argument(format!("there is no column `{name}` for a Bloom filter")))?;
        ids.extend(
            column
                .flattened()
                .into_iter()
                .filter(|column| !column.field.data_type().is_nested())
                .map(|column| column.id),
        );
    }
    Ok(ids)
}

pub struct BloomFilters {
    false_positives: f64,
    /// Readers older than the second stream kind take it for a PRESENT stream.
    original_kind: bool,
    index: BloomFilterIndex,
}

impl BloomFilters {
    pub(super) fn for_column(column: &Column, settings: &Settings) -> Option<Self> {
        let (false_positives, original_kind) = (settings.bloom_false_positives, settings.is_legacy);
        settings.bloom_ids.contains(&column.id).then(|| Self {
            false_positives,
            original_kind,
            index: BloomFilterIndex::default(),
        })
    }

    /// Adds the next row group's filter, sized for its number of distinct values.
    pub fn push_group(&mut self, mut hashes: Vec<u64>) {
        hashes.sort_unstable();
        hashes.dedup();
        let bits_each = -self.false_positives.ln() / (LN_2 * LN_2);
        let probes = (bits_each * LN_2).round().max(1.0) as u32;
        let mut words = vec![0_u64; ((hashes.len() as f64 * bits_each) as usize / 64 + 1).min(1 << 24)];
        for hash in hashes {
            bloom::places(hash, probes, words.len()).for_each(|(word, bit)| words[word] |= bit);
        }
        let mut filter = BloomFilter { num_hash_functions: Some(probes), ..Default::default() };
        match self.original_kind {
            true => filter.bitset = words,
            false => filter.utf8bitset = Some(words.iter().flat_map(|word| word.to_le_bytes()).collect()),
        }
        self.index.bloom_filter.push(filter);
    }

    pub fn finish(self) -> (StreamKind, BloomFilterIndex) {
        (if self.original_kind { StreamKind::BloomFilter } else { StreamKind::BloomFilterUtf8 }, self.index)
    }
}
