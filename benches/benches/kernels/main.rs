//! Criterion benchmarks of the kernels in `pilaster-encoding`, and of the dictionary builder.

mod orc;
mod parquet;
mod text;

use std::time::Duration;

use criterion::measurement::WallTime;
use criterion::{BenchmarkGroup, Criterion, Throughput, criterion_group, criterion_main};
use pilaster::arrow_array::StringArray;
use pilaster_encoding::codec::Codec;
use pilaster_scan::dictionary::DictionaryBuilder;
use rand::rngs::Xoshiro256PlusPlus as Random;
use rand::{RngExt, SeedableRng};

/// A page's worth, so that inputs and outputs stay in cache.
const VALUES: usize = 20_000;

type Group<'a> = BenchmarkGroup<'a, WallTime>;

fn values<T>(mut make: impl FnMut(usize, &mut Random) -> T) -> Vec<T> {
    let mut random = Random::seed_from_u64(1);
    (0..VALUES).map(|row| make(row, &mut random)).collect()
}

/// Integers of each shape that the encodings tell apart.
fn integer_shapes() -> [(&'static str, Vec<i64>); 5] {
    [
        ("narrow", values(|_, random| random.random_range(0..50))),
        ("wide", values(|_, random| random.random_range(0..1 << 40))),
        ("rising", values(|row, random| 1_500_000_000_000 + 10 * row as i64 + random.random_range(0..10))),
        ("runs", values(|row, _| (row as i64 / 7).wrapping_mul(2_654_435_761) % 1_000_000)),
        ("outliers", values(|row, random| random.random_range(0..if row % 50 == 0 { 1 << 30 } else { 200 }))),
    ]
}

fn group_of_values<'a>(criterion: &'a mut Criterion, name: &str) -> Group<'a> {
    let mut group = criterion.benchmark_group(name);
    group.throughput(Throughput::Elements(VALUES as u64));
    group
}

/// Times `append` into a reused buffer, and returns what it appends.
fn bench_append<T>(group: &mut Group, name: &str, mut append: impl FnMut(&mut Vec<T>)) -> Vec<T> {
    let mut out = Vec::new();
    append(&mut out);
    group.bench_function(name, |bencher| {
        bencher.iter(|| {
            out.clear();
            append(std::hint::black_box(&mut out));
        });
    });
    out
}

fn codecs(criterion: &mut Criterion) {
    let plain = text::lines("");
    let mut group = criterion.benchmark_group("codec");
    group.throughput(Throughput::Bytes(plain.len() as u64));
    for codec in [Codec::Snappy, Codec::Lz4, Codec::Zstd, Codec::Deflate, Codec::Brotli] {
        let packed = bench_append(&mut group, &format!("compress/{}", codec.name()), |out| {
            codec.compress(codec.default_level(), &plain, out).expect("the level is valid");
        });
        let mut out = vec![0; plain.len()];
        group.bench_function(format!("decompress/{}", codec.name()), |bencher| {
            bencher.iter(|| codec.decompress(&packed, &mut out).expect("the block is whole"));
        });
    }
}

fn dictionary(criterion: &mut Criterion) {
    let mut group = group_of_values(criterion, "dictionary");
    for (length, prefix) in [("short", "k"), ("long", "https://example.com/articles/")] {
        for distinct in [10, 1000, VALUES] {
            let strings =
                StringArray::from(values(|_, random| format!("{prefix}{}", random.random_range(0..distinct))));
            bench_append(&mut group, &format!("{length}/{distinct}"), |keys| {
                DictionaryBuilder::default().push_keys(&strings, keys).expect("the array holds strings");
            });
        }
    }
}

criterion_group! {
    name = kernels;
    config = Criterion::default().warm_up_time(Duration::from_millis(200)).measurement_time(Duration::from_secs(1));
    targets = codecs, dictionary, orc::integers, orc::decimals, orc::hashes, parquet::keys, parquet::deltas,
        parquet::byte_streams, text::splitting, text::cells
}
criterion_main!(kernels);
