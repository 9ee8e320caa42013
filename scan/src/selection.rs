//! Rows chosen by number.

use std::ops::Range;

/// Row numbers, held as sorted ranges that neither touch nor overlap.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct RowSelection {
    ranges: Vec<Range<u64>>,
}

impl RowSelection {
    /// The runs of rows, in order and apart.
    pub fn ranges(&self) -> &[Range<u64>] {
        &self.ranges
    }

    /// The number of chosen rows.
    pub fn row_count(&self) -> u64 {
        self.ranges.iter().map(|range| range.end - range.start).sum()
    }

    /// True if no row is chosen.
    pub fn is_empty(&self) -> bool {
        self.ranges.is_empty()
    }

    /// From the first selected row to just past the last.
    pub fn span(&self) -> Range<u64> {
        self.ranges.first().map_or(0, |range| range.start)..self.ranges.last().map_or(0, |range| range.end)
    }

    /// The selected rows inside `window`.
    pub fn within(&self, window: Range<u64>) -> Self {
        let first = self.ranges.partition_point(|range| range.end <= window.start);
        let overlapping = self.ranges[first..].iter().take_while(|range| range.start < window.end);
        overlapping.map(|range| range.start.max(window.start)..range.end.min(window.end)).collect()
    }

    /// The rows that both have.
    pub fn intersection(&self, other: &Self) -> Self {
        other.ranges.iter().flat_map(|range| self.within(range.clone()).ranges).collect()
    }

    /// The selected rows inside `window`, numbered from its start.
    pub fn relative_to(&self, window: Range<u64>) -> Self {
        let base = window.start;
        self.within(window).ranges.into_iter().map(|range| range.start - base..range.end - base).collect()
    }
}

impl From<Range<u64>> for RowSelection {
    fn from(range: Range<u64>) -> Self {
        std::iter::once(range).collect()
    }
}

impl FromIterator<Range<u64>> for RowSelection {
    fn from_iter<I: IntoIterator<Item = Range<u64>>>(ranges: I) -> Self {
        let mut ranges: Vec<_> = ranges.into_iter().filter(|range| !range.is_empty()).collect();
        ranges.sort_unstable_by_key(|range| range.start);
        ranges.dedup_by(|next, kept| {
            let touches = next.start <= kept.end;
            if touches {
                kept.end = kept.end.max(next.end);
            }
            touches
        });
        Self { ranges }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_are_merged_and_windowed() {
        let selection: RowSelection = [20..30, 0..5, 5..8, 9..9, 25..27].into_iter().collect();
        assert_eq!(selection.ranges(), [0..8, 20..30]);
        assert_eq!(selection.within(4..22).ranges(), [4..8, 20..22]);
        assert_eq!(selection.relative_to(4..22).ranges(), [0..4, 16..18]);
        assert_eq!(selection.intersection(&[7..21, 29..40].into_iter().collect()).ranges(), [7..8, 20..21, 29..30]);
        assert!(selection.within(8..20).is_empty());
    }
}
