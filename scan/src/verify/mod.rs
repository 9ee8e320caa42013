//! Holds what a file says of its rows against the rows. Formats supply the claims; the logic is all here.

mod claim;
mod observed;
mod tracker;

use std::ops::Range;

use arrow_array::ArrayRef;
use arrow_schema::{Field, Schema};
use rayon::prelude::*;
use serde::Serialize;

pub use self::claim::Claim;
use self::observed::Observed;
use self::tracker::Tracker;
use crate::columnar::{ColumnCursor, ColumnSource};
use crate::conform::{Target, conform_array};
use crate::predicate::Key;
use crate::{Error, Result};

/// What was checked, and what was wrong.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Verification {
    /// The files that were looked at.
    pub files: u64,
    /// The rows that they store.
    pub rows: u64,
    /// Parquet pages whose CRC was checked.
    pub crcs: u64,
    /// Statistics of a column in a file, stripe or row group.
    pub statistics: u64,
    /// Entries of row and page indexes.
    pub index_entries: u64,
    /// Bloom filters that were asked for each of their values.
    pub bloom_filters: u64,
    /// Files whose rows were held against their bucket.
    pub bucket_files: u64,
    /// Files whose rows were held against the table's order.
    pub sorted_files: u64,
    /// Each names its file and place. Of one kind in one column of a stripe or row group, only the first is given.
    #[serde(serialize_with = "as_lines")]
    pub faults: Vec<Error>,
    /// What is there but could not be judged, and why.
    pub unchecked: Vec<String>,
}

fn as_lines<S: serde::Serializer>(faults: &[Error], serializer: S) -> std::result::Result<S::Ok, S::Error> {
    serializer.collect_seq(faults.iter().map(Error::to_string))
}

impl Verification {
    /// Adds the figures and faults of `other`.
    pub fn absorb(&mut self, other: Self) {
        self.files += other.files;
        self.rows += other.rows;
        self.crcs += other.crcs;
        self.statistics += other.statistics;
        self.index_entries += other.index_entries;
        self.bloom_filters += other.bloom_filters;
        self.bucket_files += other.bucket_files;
        self.sorted_files += other.sorted_files;
        self.faults.extend(other.faults);
        other.unchecked.into_iter().for_each(|what| self.leave_unchecked(what));
    }

    /// Says where all faults so far lie.
    #[doc(hidden)]
    pub fn located(mut self, locate: impl Fn(Error) -> Error) -> Self {
        self.faults = self.faults.into_iter().map(locate).collect();
        self
    }

    #[doc(hidden)]
    pub fn leave_unchecked(&mut self, what: String) {
        if !self.unchecked.contains(&what) {
            self.unchecked.push(what);
        }
    }

    /// The value, or else nothing and one more fault.
    #[doc(hidden)]
    pub fn passed<T>(&mut self, outcome: Result<T>) -> Option<T> {
        outcome.map_err(|fault| self.faults.push(fault)).ok()
    }
}

/// Whether the Bloom filter over a row may hold a value, if that can be told.
pub type BloomProbe<'a> = Box<dyn Fn(u64, &Key) -> Option<bool> + 'a>;

/// What a file, stripe or row group says of one column.
#[derive(Default)]
pub struct Stated<'a> {
    pub whole: Option<Claim>,
    /// Entries of its index, whose rows follow each other from the first.
    pub entries: Vec<(Range<u64>, Claim)>,
    /// Rows that the index says can be sought, where only decoding from there can tell.
    pub entry_points: Vec<u64>,
    pub bloom: Option<BloomProbe<'a>>,
    /// The same for a struct's fields, a list's item, or a map's key and value.
    pub inner: Vec<Stated<'a>>,
}

/// A stripe or row group with all its columns.
pub trait Witness: ColumnSource {
    fn row_count(&self) -> u64;

    fn batch_rows(&self, column: usize) -> usize;

    /// What is said of a top-level column. Whatever cannot be read, or is checked on the way, goes to `found`.
    fn stated(&self, column: usize, found: &mut Verification) -> Stated<'_>;

    /// A cursor placed by the index alone, at one of [`Stated::entry_points`].
    fn open_by_index(&self, column: usize, row: u64) -> Result<Box<dyn ColumnCursor>> {
        self.open(column, row)
    }
}

/// Told how many more rows have been checked, from any thread. It says whether to go on.
pub type RowsDone<'a> = &'a (dyn Fn(u64) -> bool + Sync);

/// Checks the `parts` of a file, and then what the file's footer says of each column.
pub fn verify_parts<W: Witness>(
    schema: &Schema,
    parts: impl IndexedParallelIterator<Item = W>,
    in_footer: impl Fn(usize) -> Stated<'static>,
    progress: RowsDone,
) -> Verification {
    let fields = schema.fields();
    let of_part = |part: W| {
        let columns = fields.par_iter().enumerate().map(|(column, field)| {
            let mut found = Verification::default();
            let observed = verify_column(&part, column, field, &mut found);
            let observed = found.passed(observed);
            (found.located(|fault| fault.in_column(field.name()).at(part.place())), observed)
        });
        let (each, observed): (Vec<_>, Vec<_>) = columns.unzip();
        let mut found = Verification { rows: part.row_count(), ..Verification::default() };
        each.into_iter().for_each(|own| found.absorb(own));
        progress(part.row_count()).then_some((found, observed))
    };
    let joined = parts.map(of_part).while_some().reduce_with(|(mut found, observed), (later, more)| {
        found.absorb(later);
        (found, observed.into_iter().zip(more).map(|(first, then)| Some(first?.joined(then?))).collect())
    });
    let (mut found, observed) = joined.unwrap_or_default();
    for (column, observed) in observed.into_iter().enumerate().filter_map(|(at, own)| Some((at, own?))) {
        let (mut own, field) = (Verification::default(), &fields[column]);
        tracker::judge_whole(field, &in_footer(column), &observed, &mut own);
        found.absorb(own.located(|fault| fault.in_column(field.name()).at("footer")));
    }
    found
}

/// Decodes a column from its start without the index, in runs that end wherever an entry of the index does.
fn verify_column(part: &impl Witness, column: usize, field: &Field, found: &mut Verification) -> Result<Observed> {
    let (stated, rows) = (part.stated(column, found), part.row_count());
    let (mut ends, mut entry_points) = (vec![rows], Vec::new());
    stated.visit(&mut |own| {
        ends.extend(own.entries.iter().map(|(rows, _)| rows.end));
        entry_points.extend(&own.entry_points);
    });
    entry_points.sort_unstable();
    ends.extend(&entry_points);
    ends.sort_unstable();

    let (mut tracker, mut batch_rows, mut row) = (Tracker::new(field, &stated), part.batch_rows(column) as u64, 0);
    let mut cursor = (rows > 0).then(|| part.open(column, 0)).transpose()?;
    while let Some(cursor) = cursor.as_mut().filter(|_| row < rows) {
        let end = ends[ends.partition_point(|&end| end <= row)].min(row.saturating_add(batch_rows));
        let values = match cursor.read((end - row) as usize) {
            Err(error) if error.needs_fewer_rows() && end - row > 1 => {
                (*cursor, batch_rows) = (part.open(column, row)?, (end - row).div_ceil(8));
                continue;
            }
            read => read?,
        };
        if row > 0 && entry_points.binary_search(&row).is_ok() {
            let sought = part.open_by_index(column, row).and_then(|mut sought| sought.read(values.len()));
            if !sought.is_ok_and(|sought| are_same(&values, &sought)) {
                found.faults.push(Error::bad_value(format!("the index's position for row {} is wrong", row + 1)));
                entry_points.clear();
            }
        }
        tracker.take(&values, row..end)?;
        row = end;
    }
    let observed = tracker.finish(found);
    tracker::judge_whole(field, &stated, &observed, found);
    Ok(observed)
}

fn are_same(values: &ArrayRef, others: &ArrayRef) -> bool {
    conform_array(others, values.data_type(), Target::Exact).is_ok_and(|others| others.to_data() == values.to_data())
}

impl Stated<'_> {
    fn visit(&self, visit: &mut impl FnMut(&Self)) {
        visit(self);
        self.inner.iter().for_each(|inner| inner.visit(visit));
    }
}
