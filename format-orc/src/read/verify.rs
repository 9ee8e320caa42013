//! What the footer, each stripe's statistics, its row index and its Bloom filters claim, for checking against the rows.

use std::sync::Arc;

use arrow_buffer::i256;
use pilaster_scan::columnar::{self, ColumnCursor};
use pilaster_scan::layout::NARROW_DECIMAL_DIGITS;
use pilaster_scan::predicate::Key;
use pilaster_scan::pushdown::ScanPlan;
use pilaster_scan::verify::{BloomProbe, Claim, RowsDone, Stated, Verification, Witness, verify_parts};
use pilaster_scan::zone::Zone;
use pilaster_scan::{Error, Result, ScanRequest};
use rayon::prelude::*;

use super::split::{Scan, StripeSource, decoded_row_bytes};
use super::stripe::StripeColumn;
use super::tail::JAVA;
use super::{OrcFile, OrcReader, facts};
use crate::proto::{self, BloomFilterIndex, ColumnStatistics, StreamKind, TypeKind, UnparsedMetadata};
use crate::schema::Column;

pub fn verify(reader: &OrcReader, progress: RowsDone) -> Result<Verification> {
    let (file, columns, mut found) = (&reader.file, reader.root.top_level(), Verification::default());
    if let Some(column) = columns.iter().find(|column| reader.refuse_encrypted(column).is_err()) {
        return Err(
            Error::unsupported("the column is encrypted, so the file cannot be checked").in_column(column.field.name())
        );
    }
    let stripes = file.tail.footer.stripes.len();
    let stripe_statistics =
        found.passed(file.read_metadata::<UnparsedMetadata>().and_then(|metadata| match metadata.stripe_stats.len() {
            0 => Ok(None),
            stated if stated == stripes => Ok(Some(metadata)),
            stated => Err(Error::bad_value(format!("there are statistics for {stated} stripes, not {stripes}"))),
        }));
    if stripes > 0 && !file.tail.has_proven_index() {
        found.leave_unchecked("the statistics and indexes of an unknown ORC writer, which Pilaster never uses".into());
    }
    let plan = ScanPlan::new(&ScanRequest::default(), &reader.schema, Some(file.rows))?;
    let (file, stripe_statistics) = (file.clone(), stripe_statistics.flatten());
    let scan = Arc::new(Scan { file, plan, columns: columns.to_vec(), stripe_statistics });
    let parts = (0..stripes).into_par_iter().map(|number| StripeSource::new(&scan, number));
    found.absorb(verify_parts(&reader.schema, parts, |column| in_footer(&scan.file, &columns[column]), progress));
    Ok(found)
}

/// The columns inside one whose statistics can be checked. A union's counts do not show the NULLs in its variants.
fn inner(column: &Column) -> &[Column] {
    if column.kind == TypeKind::Union { &[] } else { &column.children }
}

fn in_footer(file: &OrcFile, column: &Column) -> Stated<'static> {
    Stated {
        whole: file.tail.statistics(column.id).and_then(|own| claim(file, column, &own, None)),
        inner: inner(column).iter().map(|child| in_footer(file, child)).collect(),
        ..Stated::default()
    }
}

fn claim(file: &OrcFile, column: &Column, stored: &ColumnStatistics, zone: Option<&Zone>) -> Option<Claim> {
    if file.tail.is_blank(stored) || !file.tail.has_proven_index() || column.kind == TypeKind::Union {
        return None;
    }
    let bounds = file.trust.summary(column, stored, 0, zone).bounds;
    let strings = stored.string_statistics.as_ref();
    let sum = match column.kind {
        TypeKind::Boolean => stored.bucket_statistics.as_ref().and_then(|own| own.count.first()).map(|&n| n as i64),
        TypeKind::Byte | TypeKind::Short | TypeKind::Int | TypeKind::Long => {
            stored.int_statistics.as_ref().and_then(|own| own.sum)
        }
        TypeKind::String => strings.and_then(|own| own.sum),
        _ => None,
    };
    let decimal_sum = || {
        // Java lets the sums of short decimals overflow as it adds them up.
        let is_sound = file.tail.footer.writer() != JAVA || column.digits()?.0 > NARROW_DECIMAL_DIGITS;
        let text = stored.decimal_statistics.as_ref()?.sum.as_ref().filter(|_| is_sound)?;
        let (Key::Whole(sum), _) = Key::around_decimal(text, column.digits()?.1 as i8)? else { return None };
        Some(sum)
    };
    Some(Claim {
        values: stored.number_of_values,
        nulls: (stored.has_null == Some(false)).then_some(0),
        nans: bounds.as_ref().map(|_| 0),
        are_bounds_exact: match column.kind {
            TypeKind::Timestamp | TypeKind::TimestampInstant => false,
            TypeKind::String | TypeKind::Varchar => {
                strings.is_some_and(|own| own.minimum.is_some() && own.maximum.is_some())
            }
            _ => true,
        },
        // A writer that is known to get the bounds wrong is not held to its sums.
        sum: bounds.as_ref().and(sum.map(i256::from).or_else(decimal_sum)),
        bounds,
    })
}

impl StripeSource {
    fn stated_of(&self, column: &Column, found: &mut Verification) -> Stated<'_> {
        let (mut stated, mut own) = (Stated::default(), Verification::default());
        stated.whole = own.passed(self.whole_claim(column)).flatten();
        // A damaged stripe footer is met again by decoding.
        if let (Some(stride), Ok(stored)) = (self.stride, self.stripe().and_then(|stripe| stripe.column(column.id))) {
            stated.entries = own.passed(self.index_claims(column, stored)).unwrap_or_default();
            stated.entry_points = stated.entries.iter().map(|(rows, _)| rows.start).collect();
            let probe = self.bloom_probe(column, stored, stride, &mut own);
            stated.bloom = own.passed(probe).flatten();
        }
        found.absorb(own);
        for child in inner(column) {
            let mut own = Verification::default();
            stated.inner.push(self.stated_of(child, &mut own));
            found.absorb(own.located(|fault| fault.in_column(child.field.name())));
        }
        stated
    }

    fn whole_claim(&self, column: &Column) -> Result<Option<Claim>> {
        let statistics = self.stored_statistics(column).transpose()?;
        Ok(statistics.and_then(|own| claim(&self.scan.file, column, &own, self.zone(column).as_ref())))
    }

    fn index_claims(&self, column: &Column, stored: &StripeColumn) -> Result<Vec<(std::ops::Range<u64>, Claim)>> {
        let (entries, zone) = (&self.stripe()?.row_index(stored)?.entry, self.zone(column));
        let groups = self.row_groups(entries.len()).filter(|_| !entries.is_empty());
        if groups.is_none() && stored.stream(StreamKind::RowIndex).is_some() && self.rows() > 0 {
            return Err(Error::bad_value(format!("the row index has too few entries, {}", entries.len())));
        }
        let of_entry = |(rows, entry): (_, &proto::RowIndexEntry)| {
            let statistics = proto::decode(entry.statistics.clone().unwrap_or_default(), "a row index entry")?;
            Ok((rows, claim(&self.scan.file, column, &statistics, zone.as_ref()).unwrap_or_default()))
        };
        groups.into_iter().flatten().zip(entries).map(of_entry).collect()
    }

    fn bloom_probe(
        &self,
        column: &Column,
        stored: &StripeColumn,
        stride: u64,
        found: &mut Verification,
    ) -> Result<Option<BloomProbe<'_>>> {
        let Some(kind) = facts::bloom_stream(stored) else { return Ok(None) };
        let (trust, zone, encoding) = (self.scan.file.trust, self.zone(column), stored.encoding.bloom_encoding());
        let column = column.clone();
        let sample = match column.kind {
            TypeKind::String | TypeKind::Varchar | TypeKind::Char | TypeKind::Binary => Key::Bytes(Vec::new()),
            // Late enough to be a date or a timestamp that every writer agrees on.
            _ => Key::whole(1_i64 << 60),
        };
        let index = proto::decode::<BloomFilterIndex>(self.stripe()?.read_whole(stored, kind)?, "the Bloom filters");
        // Hive's drafts of the first kind of stream had other fields.
        let is_draft = index.is_err() && self.scan.file.tail.postscript.writer_version() <= 1;
        if is_draft || trust.hashes(&column, kind, encoding, zone.as_ref(), &sample).is_none() {
            found.leave_unchecked(
                "Bloom filters of a kind that their writer gets wrong, which Pilaster never uses".into(),
            );
            return Ok(None);
        }
        let index = index?;
        if self.row_groups(index.bloom_filter.len()).is_none() {
            return Err(Error::bad_value(format!("there are too few Bloom filters, {}", index.bloom_filter.len())));
        }
        found.bloom_filters += self.rows().div_ceil(stride);
        Ok(Some(Box::new(move |row, value| {
            let hashes = trust.hashes(&column, kind, encoding, zone.as_ref(), value)?;
            Some(facts::may_hold(&index.bloom_filter[(row / stride) as usize], &hashes))
        })))
    }
}

impl Witness for StripeSource {
    fn row_count(&self) -> u64 {
        self.rows()
    }

    fn batch_rows(&self, column: usize) -> usize {
        columnar::batch_rows(decoded_row_bytes(&self.scan.file, &self.scan.columns[column..=column]))
    }

    fn stated(&self, column: usize, found: &mut Verification) -> Stated<'_> {
        self.stated_of(&self.scan.columns[column], found)
    }

    fn open_by_index(&self, column: usize, row: u64) -> Result<Box<dyn ColumnCursor>> {
        Ok(Box::new(self.cursor(column, row / self.stride.unwrap_or(u64::MAX))?))
    }
}
