//! Dictionary look-ups, checked once a block.

use crate::simd::vectorized;
use crate::{Error, Result};

pub const OUTSIDE: Error = Error::Corrupt("a key is outside its dictionary");

/// Appends the entry of each key.
pub fn gather<T: Copy>(dictionary: &[T], keys: &[u32], out: &mut Vec<T>) -> Result<()> {
    let largest = vectorized(
        #[inline(always)]
        || keys.iter().fold(0, |largest, &key| key.max(largest)),
    );
    if largest as usize >= dictionary.len() && !keys.is_empty() {
        return Err(OUTSIDE);
    }
    // SAFETY: the largest key is below the dictionary's length.
    out.extend(keys.iter().map(|&key| unsafe { *dictionary.get_unchecked(key as usize) }));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_checked() {
        let mut out = vec!['x'];
        assert_eq!(gather(&['a', 'b'], &[1, 0, 1], &mut out), Ok(()));
        assert_eq!(gather(&['a', 'b'], &[0, 2], &mut out), Err(OUTSIDE));
        assert_eq!(gather(&[], &[0], &mut out), Err(OUTSIDE));
        assert_eq!(out, ['x', 'b', 'a', 'b']);
    }
}
