//! History ("zipper") tables, in which each row holds from its start date to its end date, both included.

mod merge;
mod zipper;

use std::fmt::{self, Display};
use std::str::FromStr;

use pilaster_scan::calendar::days_from_civil;
use pilaster_scan::predicate::{Predicate, col};
use pilaster_scan::{Error, Result, spell};

pub use merge::{MergeOptions, MergeSummary, merge_history, merge_history_with_progress};

/// The end date of a row that still holds.
const OPEN_END: &str = "9999-12-31";

/// A date, parsed from and printed as `2024-01-31`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Day(i64);

impl FromStr for Day {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let numbers: Option<Vec<u16>> = text.split('-').map(|part| part.parse().ok()).collect();
        let day = match numbers.as_deref() {
            Some(&[year @ 1..=9999, month @ 1..=12, day @ 1..=31]) => {
                Some(Self(days_from_civil(year.into(), month.into(), day.into())))
            }
            _ => None,
        };
        day.filter(|day| day.to_string() == text)
            .ok_or_else(|| Error::invalid_argument(format!("`{text}` is not a date such as 2024-01-31")))
    }
}

impl Display for Day {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&spell::to_string(|out| spell::date(self.0, out)))
    }
}

/// The names of the two date columns. They are dates, or strings spelled as [`Day`] is.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct HistoryColumns {
    /// The first day on which a row held.
    pub start: String,
    /// The last day, which is 9999-12-31 while it holds.
    pub end: String,
}

impl Default for HistoryColumns {
    fn default() -> Self {
        Self { start: "start_date".into(), end: "end_date".into() }
    }
}

impl HistoryColumns {
    /// The filter for the rows that held on `day`.
    pub fn as_of(&self, day: Day) -> Predicate {
        let day = day.to_string();
        col(&self.start).lt_eq(day.as_str()).and(col(&self.end).gt_eq(day.as_str()))
    }

    /// True if `name` is one of the two.
    pub fn contains(&self, name: &str) -> bool {
        [&self.start, &self.end].iter().any(|own| own.eq_ignore_ascii_case(name))
    }
}
