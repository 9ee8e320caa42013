//! Where a hash lies in a Bloom filter.

/// The word and bit of each of the `probes` places of `hash` in a filter of `words` 64-bit words.
pub fn places(hash: u64, probes: u32, words: usize) -> impl Iterator<Item = (usize, u64)> {
    (1..=probes).map(move |probe| {
        let combined = (hash as i32).wrapping_add((probe as i32).wrapping_mul((hash >> 32) as i32));
        let bit = (if combined < 0 { !combined } else { combined }) as usize % (64 * words);
        (bit / 64, 1 << (bit % 64))
    })
}
