//! Counts of what was not read as it stands, and the first cell that did not fit.

use pilaster_scan::Error;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Loss {
    Nulled,
    Changed,
    ShortRow,
    LongRow,
    MapEntry,
    Member,
}

const DESCRIPTIONS: [&str; 6] = [
    "cells that did not fit their type and became NULL",
    "cells that were cut or rounded to fit their type",
    "rows with too few fields, padded with NULL",
    "rows with too many fields, whose extra fields were dropped",
    "map entries dropped for a NULL or repeated key",
    "fields of a struct or JSON object that the schema lacks, dropped",
];

#[derive(Debug, Default)]
pub struct Losses {
    counts: [u64; DESCRIPTIONS.len()],
    pub first: Option<BadCell>,
}

#[derive(Debug)]
pub struct BadCell {
    /// Counted within the array that is being built.
    pub row: usize,
    pub error: Error,
    /// The way out, unless the type was inferred.
    pub help: String,
}

impl Losses {
    pub fn add(&mut self, loss: Loss, count: usize) {
        self.counts[loss as usize] += count as u64;
    }

    /// Counts a bad cell. It is only described if it is the first.
    pub fn add_cell(&mut self, loss: Loss, row: usize, describe: impl FnOnce() -> (Error, String)) {
        self.add(loss, 1);
        if self.first.as_ref().is_none_or(|first| row < first.row) {
            let (error, help) = describe();
            self.first = Some(BadCell { row, error, help });
        }
    }

    /// Adds the losses of a part, whose cell `locate` places within the whole.
    pub fn absorb(&mut self, part: Self, locate: impl FnOnce(BadCell) -> BadCell) {
        self.counts.iter_mut().zip(part.counts).for_each(|(count, more)| *count += more);
        self.first = self.first.take().into_iter().chain(part.first.map(locate)).min_by_key(|cell| cell.row);
    }

    pub fn has_bad_cells(&self) -> bool {
        [Loss::Nulled, Loss::Changed, Loss::MapEntry, Loss::Member].iter().any(|&loss| self.counts[loss as usize] > 0)
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let counted = DESCRIPTIONS.iter().zip(self.counts).filter(|(_, count)| *count > 0);
        counted.map(|(description, count)| format!("{description}: {count}"))
    }
}

/// A cell for a message: in backticks, on one line and not too long.
pub fn shown(cell: &[u8]) -> String {
    const MOST_CHARACTERS: usize = 60;
    let text = String::from_utf8_lossy(&cell[..cell.len().min(4 * MOST_CHARACTERS + 4)]);
    let spelled = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.to_string() };
    let start: String = text.chars().take(MOST_CHARACTERS).map(spelled).collect();
    format!("`{start}{}`", if text.chars().nth(MOST_CHARACTERS).is_some() { "..." } else { "" })
}
