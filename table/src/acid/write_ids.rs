use std::ops::RangeInclusive;
use std::str::FromStr;

use pilaster_scan::{Error, Result};

/// The writes to a transactional table that committed. Only Hive's metastore knows them.
///
/// It parses from `all`, from a list such as `1-5,7`, and from Hive's own `table:highest:lowest_open:open:aborted`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct WriteIds {
    committed: Vec<RangeInclusive<u64>>,
    /// Every write up to this one has ended, one way or the other.
    settled: u64,
}

impl WriteIds {
    /// As if every write had committed.
    pub fn all() -> Self {
        Self { committed: vec![0..=u64::MAX], settled: u64::MAX }
    }

    /// Rows from before the table became transactional have the id 0.
    pub(super) fn contains(&self, id: u64) -> bool {
        id == 0 || self.overlaps(id, id)
    }

    pub(super) fn overlaps(&self, first: u64, last: u64) -> bool {
        self.committed.iter().any(|range| *range.start() <= last && first <= *range.end())
    }

    pub(super) fn has_settled(&self, id: u64) -> bool {
        id <= self.settled
    }

    fn parse(text: &str) -> Option<Self> {
        let items = |list: &str| {
            list.split(',').map(str::trim).filter(|item| !item.is_empty()).map(String::from).collect::<Vec<_>>()
        };
        if let [_, highest, _, open, aborted] = text.split(':').collect::<Vec<_>>()[..] {
            let numbers = |list| items(list).iter().map(|id| id.parse().ok()).collect::<Option<Vec<u64>>>();
            let (highest, open): (u64, _) = (highest.parse().ok()?, numbers(open)?);
            let mut holes = [&open[..], &numbers(aborted)?, &[0, highest.checked_add(1)?]].concat();
            holes.retain(|hole| *hole <= highest + 1);
            holes.sort_unstable();
            let between = holes.windows(2).filter(|pair| pair[1] - pair[0] > 1).map(|pair| pair[0] + 1..=pair[1] - 1);
            let settled = open.iter().map(|id| id.saturating_sub(1)).fold(highest, u64::min);
            return Some(Self { committed: between.collect(), settled });
        }
        let range = |item: &String| {
            let (first, last) = item.split_once('-').unwrap_or((item, item));
            Some(first.parse().ok()?..=last.parse().ok()?).filter(|range: &RangeInclusive<u64>| !range.is_empty())
        };
        let committed: Vec<_> = items(text).iter().map(range).collect::<Option<_>>()?;
        Some(Self { settled: committed.iter().map(|range| *range.end()).max()?, committed })
    }
}

impl FromStr for WriteIds {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let ids = if text == "all" { Some(Self::all()) } else { Self::parse(text) };
        ids.ok_or_else(|| {
            Error::invalid_argument("give ids such as 1-5,7, or Hive's table:highest:lowest_open:open:aborted")
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_spellings_give_the_same_writes() {
        let committed =
            |text: &str| (1..10).filter(|id| text.parse::<WriteIds>().unwrap().contains(*id)).collect::<Vec<_>>();
        assert_eq!(committed("1-2, 5,7"), [1, 2, 5, 7]);
        assert_eq!(committed("db.t:7:4:4,6:3"), [1, 2, 5, 7]);
        assert!(!"db.t:7:4:4,6:3".parse::<WriteIds>().unwrap().has_settled(5));
        assert!(["", "5-1", "x", "t:1"].iter().all(|text| text.parse::<WriteIds>().is_err()));
    }
}
