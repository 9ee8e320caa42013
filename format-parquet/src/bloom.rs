//! Split-block Bloom filters.

use std::ops::Range;

use pilaster_scan::{ByteSource, Result};

use crate::thrift::{I32, Reader, required, write_struct};

const SALTS: [u32; 8] =
    [0x47b6_137b, 0x4497_4d91, 0x8824_ad5b, 0xa2b7_289d, 0x7054_95c7, 0x2df1_424b, 0x9efc_4947, 0x5c6b_fb31];
const BLOCK_BYTES: usize = 32;
/// The most that Java and C++ readers accept.
const MOST_BYTES: usize = 128 << 20;

/// The hash of a plain value without its length prefix.
#[inline]
pub fn hash(plain: &[u8]) -> u64 {
    xxhash_rust::xxh64::xxh64(plain, 0)
}

/// The share of absent values that pass, when blocks hold `load` values on average.
fn false_positives(load: f64) -> f64 {
    // Loads follow a Poisson distribution, and the fuller blocks pass far more than their share.
    let mut chance = (-load).exp();
    let passed_at = |values: i32| {
        chance *= load / f64::from(values);
        chance * (1.0 - (31.0_f64 / 32.0).powi(values)).powi(8)
    };
    (1..1000).map(passed_at).sum()
}

/// A filter with its header, for the hashes of a chunk's values.
pub fn build(mut hashes: Vec<u64>, most_false_positives: f64) -> Vec<u8> {
    hashes.sort_unstable();
    hashes.dedup();
    // Some readers need a power of two.
    let mut blocks = (hashes.len() / 256).next_power_of_two();
    while blocks < MOST_BYTES / BLOCK_BYTES
        && false_positives(hashes.len() as f64 / blocks as f64) > most_false_positives
    {
        blocks *= 2;
    }
    let mut filter = vec![[0_u32; 8]; blocks];
    for hash in hashes {
        let block = &mut filter[(((hash >> 32) * blocks as u64) >> 32) as usize];
        block.iter_mut().zip(SALTS).for_each(|(word, salt)| *word |= 1 << ((hash as u32).wrapping_mul(salt) >> 27));
    }
    let mut out = Vec::new();
    write_struct(&mut out, |header| {
        header.i32(1, (blocks * BLOCK_BYTES) as i32);
        // The split-block algorithm, XXH64 and no compression are each the first of their kind.
        (2..=4).for_each(|id| header.union_tag(id, 1));
    });
    out.extend_from_slice(bytemuck::cast_slice(&filter));
    out
}

/// The bytes of the filter that starts at `offset`, by its own header: the footer need not give a length.
pub fn extent(source: &dyn ByteSource, offset: u64) -> Result<Range<u64>> {
    const LONGEST_HEADER: u64 = 64;
    let header = source.read(offset..(offset + LONGEST_HEADER).min(source.size()))?;
    let (mut reader, mut length) = (Reader::new(&header), None);
    let parsed = reader.fields(|reader, field| match field {
        (1, I32) => reader.int::<u32>().map(|bytes| length = Some(bytes)),
        (_, kind) => reader.skip(kind),
    });
    let length = parsed.and(required(length)).map_err(|fault| fault.in_the("Bloom filter's header"))?;
    Ok(offset..offset + (header.len() - reader.rest.len()) as u64 + u64::from(length))
}
