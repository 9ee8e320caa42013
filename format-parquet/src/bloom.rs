//! Split-block Bloom filters.

use std::ops::Range;

use pilaster_scan::{ByteSource, Result};

use crate::thrift::{I32, Reader, STRUCT, required, write_struct};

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

/// The block that `hash` falls in, and its bit in each word there.
#[inline]
fn place(hash: u64, blocks: u64) -> (u64, [u32; 8]) {
    (((hash >> 32) * blocks) >> 32, SALTS.map(|salt| 1 << ((hash as u32).wrapping_mul(salt) >> 27)))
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
        let (block, bits) = place(hash, blocks as u64);
        filter[block as usize].iter_mut().zip(bits).for_each(|(word, bit)| *word |= bit);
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

/// Where the blocks of the filter at `offset` lie, by its own header, and whether it is of the one kind there is.
fn blocks_at(source: &dyn ByteSource, offset: u64) -> Result<(Range<u64>, bool)> {
    const LONGEST_HEADER: u64 = 64;
    let header = source.read(offset..(offset + LONGEST_HEADER).min(source.size()))?;
    let (mut reader, mut length, mut usual_choices) = (Reader::new(&header), None, 0);
    let parsed = reader.fields(|reader, field| match field {
        (1, I32) => reader.int::<u32>().map(|bytes| length = Some(bytes)),
        (2..=4, STRUCT) => reader.union_tag().map(|tag| usual_choices += u32::from(tag == 1)),
        (_, kind) => reader.skip(kind),
    });
    let length = parsed.and(required(length)).map_err(|fault| fault.in_the("Bloom filter's header"))?;
    let start = offset + (header.len() - reader.rest.len()) as u64;
    Ok((start..start + u64::from(length), usual_choices == 3 && length > 0 && length % BLOCK_BYTES as u32 == 0))
}

/// The bytes of the filter that starts at `offset`. The footer need not give a length.
pub fn extent(source: &dyn ByteSource, offset: u64) -> Result<Range<u64>> {
    Ok(offset..blocks_at(source, offset)?.0.end)
}

/// False if the filter at `offset` has none of `hashes`. Only the blocks that they fall in are read.
pub fn may_hold(source: &dyn ByteSource, offset: u64, hashes: &[u64]) -> Result<bool> {
    let (blocks, true) = blocks_at(source, offset)? else { return Ok(true) };
    for &hash in hashes {
        let ((block, bits), mut stored) =
            (place(hash, (blocks.end - blocks.start) / BLOCK_BYTES as u64), [0; BLOCK_BYTES]);
        source.read_into(blocks.start + block * BLOCK_BYTES as u64, &mut stored)?;
        if stored.as_chunks().0.iter().zip(bits).all(|(word, bit)| u32::from_le_bytes(*word) & bit != 0) {
            return Ok(true);
        }
    }
    Ok(false)
}
