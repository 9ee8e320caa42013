//! Compares the columns and rows of two scans.

mod columns;
mod ordered;
mod unordered;

use serde::Serialize;

use pilaster_scan::Result;

use self::columns::Pairing;
use crate::{MemoryLimit, Progress, Scan};

/// How [`diff`] compares.
#[derive(Debug, Clone)]
pub struct DiffOptions {
    /// Compare how often each row is there, wherever it is.
    pub unordered: bool,
    /// Types and the order of columns must be the same too.
    pub strict: bool,
    /// How many differing rows to give. All are counted.
    pub examples: usize,
    /// What does not fit goes to a temporary file.
    pub memory_limit: Option<MemoryLimit>,
}

impl Default for DiffOptions {
    fn default() -> Self {
        Self { unordered: false, strict: false, examples: 10, memory_limit: None }
    }
}

/// What [`diff`] found. Each pair has the left side first.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Diff {
    /// The verdict: every column was compared and no row differs.
    pub same: bool,
    /// The columns that were compared.
    pub columns: Vec<String>,
    /// The columns that are missing on one side or have another type.
    pub schema: Vec<ColumnDifference>,
    /// The columns that both have are in another order.
    pub reordered: bool,
    /// The number of rows.
    pub rows: [u64; 2],
    /// Rows at the same position that differ. It is 0 in an unordered comparison.
    pub changed_rows: u64,
    /// For each of `columns`, in how many of those rows it differs.
    pub changed_by_column: Vec<u64>,
    /// Rows that the other side lacks: those past its end, or in an unordered comparison any without a twin.
    pub extra_rows: [u64; 2],
    /// The first differences.
    pub examples: Vec<RowDifference>,
}

/// A column that is not the same on both sides.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ColumnDifference {
    /// Its name.
    pub column: String,
    /// Its type on each side that has it.
    pub types: [Option<String>; 2],
    /// True if one type holds the values of both, so that they were compared.
    pub compared: bool,
}

/// A row that differs, or that only one side has.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct RowDifference {
    /// Its place on the side that has it, counted from 1.
    pub row: u64,
    /// On each side that has it, its values in [`Diff::columns`] as text. A stream that was compared unordered has none.
    pub values: [Option<Vec<Option<String>>>; 2],
}

/// Compares two scans in bounded memory. Columns are matched by name, and values by what they mean, whatever their type.
pub fn diff(left: &Scan, right: &Scan, options: &DiffOptions, mut progress: impl FnMut(Progress)) -> Result<Diff> {
    let mut scans = [left.clone(), right.clone()];
    scans.iter_mut().for_each(|scan| scan.memory_limit = options.memory_limit);
    loop {
        let pairing = Pairing::new(&scans)?;
        let mut found = pairing.schema_differences();
        let compared = match options.unordered {
            true => unordered::compare(&pairing, options, &mut found, &mut progress),
            false => ordered::compare(&pairing, options.examples, &mut found, &mut progress),
        };
        let Err(error) = compared else {
            let is_alike = found.schema.iter().all(|column| column.compared && !options.strict);
            let are_rows_same = found.changed_rows == 0 && found.extra_rows == [0, 0];
            return Ok(Diff { same: is_alike && are_rows_same && !(options.strict && found.reordered), ..found });
        };
        let can_restart = scans.iter().all(|scan| scan.dataset.size().is_some());
        let wider = (0..2).filter(|_| can_restart).find_map(|side| Some((side, scans[side].dataset.widened(&error)?)));
        let (side, dataset) = wider.ok_or(error)?;
        scans[side].dataset = dataset;
    }
}
