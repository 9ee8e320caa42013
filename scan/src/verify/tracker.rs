//! Follows a column and those inside it through a stripe or row group.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_schema::{DataType, Field, FieldRef};

use super::claim::spelled;
use super::observed::{Observed, without_nulls};
use super::{Stated, Verification};
use crate::layout::{ByteValues, collection_parts};
use crate::predicate::{Key, Wholes};
use crate::types::child_fields;
use crate::{Error, Result};

pub(super) struct Tracker<'a> {
    field: &'a Field,
    stated: &'a Stated<'a>,
    whole: Observed,
    /// The index entry that the rows have reached, and what they held since it began.
    entry: (usize, Observed),
    index_fault: Option<Error>,
    bloom_fault: Option<Error>,
    inner: Vec<Tracker<'a>>,
}

/// The columns that [`Stated::inner`] is about.
fn inner_fields(field: &Field) -> Vec<&FieldRef> {
    match field.data_type() {
        DataType::Map(entries, _) => child_fields(entries.data_type()),
        DataType::Struct(_) | DataType::List(_) => child_fields(field.data_type()),
        _ => Vec::new(),
    }
}

/// Their values within `values`, of which none is NULL.
fn inner_values(field: &Field, values: &ArrayRef) -> Result<Vec<ArrayRef>> {
    let items = || {
        let (offsets, items) = collection_parts(values)?;
        Ok::<_, Error>(items.slice(offsets[0] as usize, (offsets[values.len()] - offsets[0]) as usize))
    };
    Ok(match field.data_type() {
        DataType::Struct(_) => values.as_struct().columns().to_vec(),
        DataType::Map(..) => items()?.as_struct().columns().to_vec(),
        DataType::List(_) => vec![items()?],
        _ => Vec::new(),
    })
}

impl<'a> Tracker<'a> {
    pub fn new(field: &'a Field, stated: &'a Stated<'a>) -> Self {
        let inner = inner_fields(field).into_iter().zip(&stated.inner).map(|(field, own)| Self::new(field, own));
        let (whole, entry, index_fault, bloom_fault) = Default::default();
        Self { field, stated, whole, entry, index_fault, bloom_fault, inner: inner.collect() }
    }

    /// Takes the column's values in the next `rows`, which do not go past the end of an index entry.
    pub fn take(&mut self, array: &ArrayRef, rows: Range<u64>) -> Result<()> {
        let values = without_nulls(array)?;
        let seen = Observed::of(&values, array.len() - values.len());
        self.whole.add(&seen);
        self.entry.1.add(&seen);
        if let Some((own, claim)) = self.stated.entries.get(self.entry.0).filter(|(own, _)| own.end == rows.end) {
            let (number, seen) = std::mem::take(&mut self.entry);
            let place = || format!("index entry {number} (rows {} to {})", own.start + 1, own.end);
            let fault =
                claim.untruth(&seen, self.field.data_type()).map(|untruth| Error::bad_value(untruth).at(place()));
            (self.entry.0, self.index_fault) = (number + 1, self.index_fault.take().or(fault));
        }
        self.bloom_fault = self.bloom_fault.take().or_else(|| self.missed_by_bloom(&values, &rows));
        let inner = self.inner.iter_mut().zip(inner_values(self.field, &values)?);
        inner.into_iter().try_for_each(|(tracker, values)| tracker.take(&values, rows.clone()))
    }

    fn missed_by_bloom(&self, values: &ArrayRef, rows: &Range<u64>) -> Option<Error> {
        let may_hold = self.stated.bloom.as_ref()?;
        let (wholes, bytes) = (Wholes::of(values), ByteValues::of(values).ok());
        let key = |row| match &wholes {
            Some(wholes) => Some(Key::Whole(wholes.get(row))),
            None => Some(Key::Bytes(bytes.as_ref()?.get(row).to_vec())),
        };
        // NaN has many forms, and the key does not tell which was hashed.
        let is_nan = |key: &Key| values.data_type().is_floating() && *key == Key::nan();
        let missed =
            (0..values.len()).map_while(key).find(|key| may_hold(rows.start, key) == Some(false) && !is_nan(key))?;
        let (value, first, last) = (spelled(&missed, self.field.data_type()), rows.start + 1, rows.end);
        Some(Error::bad_value(format!("the Bloom filter lacks {value}, which is in rows {first} to {last}")))
    }

    pub fn finish(self, found: &mut Verification) -> Observed {
        found.index_entries += self.entry.0 as u64;
        found.faults.extend(self.index_fault.into_iter().chain(self.bloom_fault));
        let inner = self.inner.into_iter().map(|tracker| within(tracker.field, found, |found| tracker.finish(found)));
        Observed { inner: inner.collect(), ..self.whole }
    }
}

/// Checks [`Stated::whole`] of a column and of those inside it.
pub(super) fn judge_whole(field: &Field, stated: &Stated, seen: &Observed, found: &mut Verification) {
    if let Some(claim) = &stated.whole {
        found.statistics += 1;
        found
            .faults
            .extend(claim.untruth(seen, field.data_type()).map(|untruth| Error::bad_value(untruth).at("statistics")));
    }
    for ((field, stated), seen) in inner_fields(field).into_iter().zip(&stated.inner).zip(&seen.inner) {
        within(field, found, |found| judge_whole(field, stated, seen, found));
    }
}

/// Runs `check`, whose faults lie in the inner column `field`.
fn within<T>(field: &Field, found: &mut Verification, check: impl FnOnce(&mut Verification) -> T) -> T {
    let mut own = Verification::default();
    let outcome = check(&mut own);
    found.absorb(own.located(|fault| fault.in_column(field.name())));
    outcome
}
