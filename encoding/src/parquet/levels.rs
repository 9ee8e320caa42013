//! Searches among decoded levels.

use crate::simd::vectorized;

/// A count of this many fits a byte, which keeps it in vector lanes.
const BLOCK: usize = 128;

#[inline(always)]
fn count_in_block(block: &[u8], level: u8) -> usize {
    block.iter().fold(0_u8, |count, &held| count + u8::from(held == level)).into()
}

pub fn count(levels: &[u8], level: u8) -> usize {
    vectorized(
        #[inline(always)]
        || levels.chunks(BLOCK).map(|block| count_in_block(block, level)).sum(),
    )
}

/// The repetition levels that the first `rows` rows take, and how many rows that is if there are fewer.
pub fn first_rows(repetitions: &[u8], rows: usize) -> (usize, usize) {
    vectorized(
        #[inline(always)]
        || {
            let mut begun = 0;
            for (index, block) in repetitions.chunks(BLOCK).enumerate() {
                let starts = count_in_block(block, 0);
                if begun + starts > rows {
                    let mut positions = (0..block.len()).filter(|&position| block[position] == 0);
                    return (index * BLOCK + positions.nth(rows - begun).unwrap_or(0), rows);
                }
                begun += starts;
            }
            (repetitions.len(), begun)
        },
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_end_where_the_next_begins() {
        let levels = [0, 1, 2].repeat(100);
        assert_eq!(count(&levels, 2), 100);
        assert_eq!(
            [0, 1, 99, 100, 500].map(|rows| first_rows(&levels, rows)),
            [(0, 0), (3, 1), (297, 99), (300, 100), (300, 100)]
        );
        assert_eq!(first_rows(&levels[1..], 0), (2, 0));
    }
}
