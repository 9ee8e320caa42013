//! The two hashes of ORC's Bloom filters, as the Java library computes them.

/// Thomas Wang's 64-bit mix, with signed shifts.
#[inline]
pub fn integer(value: i64) -> u64 {
    let mut key = (!value).wrapping_add(value << 21);
    key = (key ^ key >> 24).wrapping_mul(265);
    key = (key ^ key >> 14).wrapping_mul(21);
    (key ^ key >> 28).wrapping_mul((1 << 31) + 1) as u64
}

/// Hive's one-lane variant of Murmur3, which is not half of the 128-bit hash.
#[inline]
pub fn bytes(value: &[u8]) -> u64 {
    let scramble =
        |word: u64| word.wrapping_mul(0x87c3_7b91_1142_53d5).rotate_left(31).wrapping_mul(0x4cf5_ad43_2745_937f);
    let (words, tail) = value.as_chunks();
    let mut hash = words.iter().fold(104_729_u64, |hash, word| {
        (hash ^ scramble(u64::from_le_bytes(*word))).rotate_left(27).wrapping_mul(5).wrapping_add(0x52dc_e729)
    });
    hash ^= scramble(tail.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte))) ^ value.len() as u64;
    hash = (hash ^ hash >> 33).wrapping_mul(0xff51_afd7_ed55_8ccd);
    hash = (hash ^ hash >> 33).wrapping_mul(0xc4ce_b9fe_1a85_ec53);
    hash ^ hash >> 33
}
