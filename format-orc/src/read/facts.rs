//! What a stripe's statistics, row index, Bloom filters and dictionaries say about its rows.

use std::ops::Range;

use arrow_array::ArrayRef;
use pilaster_scan::predicate::Key;
use pilaster_scan::pushdown::{Extent, Facts, Summary};
use pilaster_scan::zone::Zone;
use pilaster_scan::{Result, RowSelection};

use super::split::{Scan, StripeSource};
use super::stripe::StripeColumn;
use super::{string, timestamp};
use crate::bloom;
use crate::proto::{self, BloomFilter, BloomFilterIndex, ColumnStatistics, StreamKind, UnparsedMetadata};
use crate::schema::Column;

/// No writer makes a filter with more, and each costs a look-up.
const MOST_HASH_FUNCTIONS: u32 = 256;

impl Scan {
    fn column(&self, path: &[usize]) -> &Column {
        path[1..].iter().fold(&self.columns[path[0]], |column, &field| &column.children[field])
    }

    pub fn file_summary(&self, path: &[usize]) -> Summary {
        let (column, file) = (self.column(path), &self.file);
        let statistics = file.tail.statistics(column.id);
        statistics.map(|own| file.trust.summary(column, &own, file.rows, None)).unwrap_or_default()
    }

    /// Those of every stripe, if they say more than the file's own.
    pub fn read_stripe_statistics(&self) -> Option<UnparsedMetadata> {
        let stripes = self.file.tail.footer.stripes.len();
        let is_needed = self.plan.pushes_down() && stripes > 1 && self.plan.may_match(|path| self.file_summary(path));
        let metadata: UnparsedMetadata = is_needed.then(|| self.file.read_metadata())?.ok()?;
        Some(metadata).filter(|metadata| metadata.stripe_stats.len() == stripes)
    }
}

impl StripeSource {
    pub fn stored_statistics(&self, column: &Column) -> Option<Result<ColumnStatistics>> {
        let stored = self.scan.stripe_statistics.as_ref()?.stripe_stats[self.number].col_stats.get(column.id)?;
        Some(proto::decode(stored.clone(), "the statistics"))
    }

    pub fn zone(&self, column: &Column) -> Option<Zone> {
        let stripe = self.stripe().ok().filter(|stripe| stripe.writer_zone.is_some())?;
        column.field.data_type().is_temporal().then(|| timestamp::writer_zone(stripe, column).ok())?
    }

    /// The rows of each entry of a row index or Bloom filter index that has `entries`, if those are enough.
    pub fn row_groups(&self, entries: usize) -> Option<impl Iterator<Item = Range<u64>>> {
        let (stride, rows) = (self.stride?, self.rows());
        let groups = rows.div_ceil(stride);
        (groups <= entries as u64).then(|| (0..groups).map(move |group| group * stride..rows.min((group + 1) * stride)))
    }
}

/// The better of a column's streams of Bloom filters.
pub fn bloom_stream(stored: &StripeColumn) -> Option<StreamKind> {
    [StreamKind::BloomFilterUtf8, StreamKind::BloomFilter].into_iter().find(|kind| stored.stream(*kind).is_some())
}

pub fn may_hold(filter: &BloomFilter, hashes: &[u64]) -> bool {
    let (packed, probes) = (filter.utf8bitset().as_chunks::<8>().0, filter.num_hash_functions());
    let words = if packed.is_empty() { filter.bitset.len() } else { packed.len() };
    let word = |at: usize| packed.get(at).map_or_else(|| filter.bitset[at], |word| u64::from_le_bytes(*word));
    let is_set = |&hash: &u64| bloom::places(hash, probes, words).all(|(at, bit)| word(at) & bit != 0);
    words == 0 || probes > MOST_HASH_FUNCTIONS || hashes.iter().any(is_set)
}

impl Facts for StripeSource {
    fn summary(&self, path: &[usize]) -> Summary {
        let (scan, column) = (&self.scan, self.scan.column(path));
        match self.stored_statistics(column).and_then(Result::ok) {
            Some(statistics) => scan.file.trust.summary(column, &statistics, self.rows(), None),
            None => scan.file_summary(path),
        }
    }

    fn index(&self, path: &[usize]) -> Option<Vec<(Range<u64>, Summary)>> {
        let (column, stripe) = (self.scan.column(path), self.stride.and(self.stripe().ok())?);
        let (entries, zone) = (&stripe.row_index(stripe.column(column.id).ok()?).ok()?.entry, self.zone(column));
        let summaries = self.row_groups(entries.len())?.zip(entries).map(|(rows, entry)| {
            let statistics = proto::decode(entry.statistics.clone()?, "statistics").ok()?;
            let summary = stripe.file.trust.summary(column, &statistics, rows.end - rows.start, zone.as_ref());
            Some((rows, summary))
        });
        summaries.collect()
    }

    fn bloom(&self, path: &[usize], values: &[Key], _: &RowSelection) -> Option<RowSelection> {
        let (column, stripe) = (self.scan.column(path), self.stride.and(self.stripe().ok())?);
        let stored = stripe.column(column.id).ok()?;
        let (kind, zone) = (bloom_stream(stored)?, self.zone(column));
        let hashes =
            |value| stripe.file.trust.hashes(column, kind, stored.encoding.bloom_encoding(), zone.as_ref(), value);
        let hashes = values.iter().map(hashes).collect::<Option<Vec<_>>>()?.concat();
        let index: BloomFilterIndex = stripe.file.read_message(stored.stream(kind)?, "the Bloom filter index").ok()?;
        let groups = self.row_groups(index.bloom_filter.len())?.zip(&index.bloom_filter);
        Some(groups.filter(|(_, filter)| may_hold(filter, &hashes)).map(|(rows, _)| rows).collect())
    }

    fn dictionary(&self, path: &[usize]) -> Option<ArrayRef> {
        string::dictionary(self.stripe().ok()?, self.scan.column(path)).ok()?.map(|(entries, _)| entries)
    }

    fn cost(&self, column: usize) -> u64 {
        let Ok(stripe) = self.stripe() else { return 0 };
        let stored = self.scan.columns[column].flattened().into_iter().filter_map(|own| stripe.column(own.id).ok());
        self.rows() + stored.flat_map(|own| &own.streams).map(|(_, range)| range.end - range.start).sum::<u64>()
    }

    /// The bytes are the rows' share of the stripe, since exact ones would take reading what was skipped.
    fn extent(&self, rows: &RowSelection) -> Extent {
        let groups = |stride: u64| -> RowSelection {
            rows.ranges().iter().map(|range| range.start / stride..range.end.div_ceil(stride)).collect()
        };
        let bytes = u128::from(self.information().data_length()) * u128::from(rows.row_count())
            / u128::from(self.rows().max(1));
        Extent { pages: self.stride.map_or(0, |stride| groups(stride).row_count()), bytes: bytes as u64 }
    }
}
