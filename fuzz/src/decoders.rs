//! Any bytes into each decoder of `encoding`. Where there is an encoder, what was decoded must survive it.

use arrow_array::Array;
use arrow_buffer::{BooleanBufferBuilder, Buffer};
use pilaster_encoding::codec::Codec;
use pilaster_encoding::orc::rle_read::{self, INPUT_SLACK, Version};
use pilaster_encoding::orc::{Lane, byte_rle, decimal, rle_write};
use pilaster_encoding::parquet::views::ViewBuilder;
use pilaster_encoding::parquet::{alp, delta, framing, hybrid, stream_split};
use pilaster_encoding::snappy;

use crate::choices::Choices;

pub const CODECS: [Codec; 7] =
    [Codec::Deflate, Codec::Gzip, Codec::Snappy, Codec::Lz4, Codec::Zstd, Codec::Brotli, Codec::Lzo];

/// Each takes a variant, a count of values or bytes, and the data.
type Decoder = fn(u8, usize, &[u8]) -> Option<()>;

pub const DECODERS: [Decoder; 13] = [
    block,
    snappy_pair,
    page_frame,
    integer_runs::<i32>,
    integer_runs::<i64>,
    byte_runs,
    decimals,
    hybrid_runs,
    deltas::<i32>,
    deltas::<i64>,
    floats,
    split_streams,
    strings,
];

pub fn decoders(input: &[u8]) {
    let mut choices = Choices(input);
    choices.pick(&DECODERS)(choices.byte(), choices.count(), choices.0);
}

fn block(variant: u8, size: usize, data: &[u8]) -> Option<()> {
    let (codec, mut fixed, mut grown) = (CODECS[usize::from(variant) % CODECS.len()], vec![0; size], Vec::new());
    // Some codecs take another way under a large limit.
    let limit = if variant >= 249 { 9 << 20 } else { size };
    if variant >= 249 {
        drop(codec.decompress_doubted(data, limit, &mut Vec::new()));
    }
    let (length, appended) = (codec.decompress(data, &mut fixed), codec.decompress_append(data, limit, &mut grown));
    assert!(codec != Codec::Lz4 || length.is_err() || appended.is_ok());
    (length.is_ok() && appended.is_ok()).then(|| assert_eq!(fixed[..length.unwrap()], grown))
}

fn snappy_pair(_: u8, cut: usize, data: &[u8]) -> Option<()> {
    const LIMIT: usize = 1 << 20;
    let blocks: [&[u8]; 2] = data.split_at_checked(cut)?.into();
    let alone = blocks.map(|block| {
        let mut out = Vec::new();
        snappy::decompress_append(block, LIMIT, &mut out).ok().map(|()| out)
    });
    let mut outs = [Vec::new(), Vec::new()];
    match snappy::decompress_two(blocks.map(|block| (block, LIMIT)), outs.each_mut()) {
        Ok(()) => assert_eq!(outs.map(Some), alone),
        Err(_) => assert!(alone.contains(&None)),
    }
    Some(())
}

fn page_frame(variant: u8, size: usize, data: &[u8]) -> Option<()> {
    let mut out = vec![0; size];
    let length = match variant % 3 {
        0 => framing::gunzip(data, &mut out),
        1 => framing::any_lz4(data, &mut out),
        _ => framing::hadoop_blocks(Codec::Lzo, data, &mut out),
    };
    length.ok().map(|length| assert!(length <= size))
}

fn integer_runs<T: Lane>(variant: u8, count: usize, data: &[u8]) -> Option<()> {
    let (version, signed) = ([Version::V2, Version::V1][usize::from(variant & 1)], variant & 2 > 0);
    let padded = |runs: &[u8]| [runs, &[0; INPUT_SLACK - 1]].concat();
    let (input, mut values) = (padded(data), Vec::<T>::new());
    let skipped = rle_read::skip_runs(&input, count);
    let consumed = rle_read::read_runs(version, signed, &input, &mut values, count).ok()?;
    assert!(
        version == Version::V1
            || skipped.is_err()
            || skipped.is_ok_and(|own| own.0 <= consumed && own.1 <= values.len())
    );

    let values: Vec<i64> =
        values.into_iter().map(|value| value.widen()).filter(|&value| signed || value >= 0).collect();
    let (mut runs, mut back) = (Vec::new(), Vec::<i64>::new());
    let packing = [rle_write::Packing::Tight, rle_write::Packing::Aligned][usize::from(variant >> 2 & 1)];
    rle_write::write_runs(&values, signed, packing, &mut runs);
    rle_read::read_runs(Version::V2, signed, &padded(&runs), &mut back, values.len()).unwrap();
    assert_eq!(back, values);
    Some(())
}

fn byte_runs(_: u8, _: usize, data: &[u8]) -> Option<()> {
    let decode = |mut runs: &[u8]| {
        let mut bytes = Vec::new();
        while let Some(consumed) = byte_rle::read_run(runs, &mut bytes) {
            runs = &runs[consumed..];
        }
        bytes
    };
    let (bytes, mut runs) = (decode(data), Vec::new());
    byte_rle::write_runs(&bytes, &mut runs);
    assert_eq!(decode(&runs), bytes);
    Some(())
}

fn decimals(_: u8, count: usize, data: &[u8]) -> Option<()> {
    let (mut values, mut rest) = (Vec::new(), data);
    let consumed = decimal::read_short(data, &mut values, count);
    values.iter().for_each(|&value| assert_eq!(decimal::read_one(&mut rest), Ok(value.into())));
    assert_eq!(consumed, data.len() - rest.len());
    decimal::read_one(&mut rest).ok().map(drop)
}

fn hybrid_runs(variant: u8, count: usize, data: &[u8]) -> Option<()> {
    let width = u32::from(variant % 34);
    let open = |runs: &[u8]| hybrid::Decoder::new(runs.into(), width).ok();
    drop(open(data)?.read_levels(count, variant, &mut Vec::new()));
    if width == 1 {
        drop(open(data)?.read_bits(count, &mut BooleanBufferBuilder::new(0)));
    }
    let (mut values, mut back) = (vec![0; count], vec![0; count]);
    open(data)?.read(&mut values).ok()?;
    let (mut skipping, half) = (open(data)?, count / 2);
    skipping.skip(half).and_then(|()| skipping.read(&mut back[half..])).unwrap();
    assert_eq!(back[half..], values[half..]);

    // A repeated value fills whole bytes, and so may have more bits than its run declares.
    values.iter_mut().for_each(|value| *value &= u32::MAX.unbounded_shr(32 - width));
    let mut runs = Vec::new();
    hybrid::encode(&values, width, &mut runs);
    open(&runs)?.read(&mut back).unwrap();
    assert_eq!(back, values);
    Some(())
}

fn deltas<T: delta::Integer>(variant: u8, count: usize, mut data: &[u8]) -> Option<()> {
    let (values, mut blocks) = (delta::decode::<T>(&mut data, count).ok()?, Vec::new());
    delta::encode(&values, [delta::Packing::Tight, delta::Packing::Aligned][usize::from(variant & 1)], &mut blocks);
    assert!(delta::decode::<T>(&mut &blocks[..], count).unwrap() == values);
    Some(())
}

fn floats(variant: u8, count: usize, data: &[u8]) -> Option<()> {
    let length = match variant & 1 {
        0 => alp::decode::<f32>(data, count).ok()?.len(),
        _ => alp::decode::<f64>(data, count).ok()?.len(),
    };
    assert!(length <= count);
    Some(())
}

fn split_streams(width: u8, _: usize, data: &[u8]) -> Option<()> {
    let mut streams = Vec::new();
    stream_split::encode(&stream_split::decode(data, width.into()).ok()?, width.into(), &mut streams);
    assert_eq!(streams, data);
    Some(())
}

fn strings(variant: u8, count: usize, data: &[u8]) -> Option<()> {
    let (mut builder, mut entries) = (ViewBuilder::new(variant & 1 == 0), ViewBuilder::new(variant & 1 == 0));
    let (page, head) = (Buffer::from(data), data.iter().take(count));
    match variant & 2 {
        0 => drop(entries.push_plain(&page, count).ok()?),
        _ => entries.push_joined(&page, &head.clone().map(|&length| (length as i8).into()).collect::<Vec<_>>()).ok()?,
    }
    let dictionary = entries.finish(None, |_, _| {});
    dictionary.to_data().validate_full().unwrap();
    builder.push_entries(&dictionary, &head.map(|&key| key.into()).collect::<Vec<_>>()).ok()?;
    builder.finish(None, |_, _| {}).to_data().validate_full().unwrap();
    Some(())
}
