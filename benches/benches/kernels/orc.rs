use criterion::Criterion;
use pilaster_encoding::orc::rle_read::{INPUT_SLACK, Version, read_runs};
use pilaster_encoding::orc::rle_write::{Packing, write_runs};
use pilaster_encoding::orc::{decimal, hash};
use rand::RngExt;

use crate::{VALUES, bench_append, group_of_values, integer_shapes, values};

/// The decoders stop short of the end of their input, so they are given zeros after it.
fn padded(mut encoded: Vec<u8>) -> Vec<u8> {
    encoded.resize(encoded.len() + INPUT_SLACK, 0);
    encoded
}

pub fn integers(criterion: &mut Criterion) {
    let mut group = group_of_values(criterion, "orc/runs");
    for (shape, values) in integer_shapes() {
        for packing in [Packing::Tight, Packing::Aligned] {
            let write = |out: &mut Vec<u8>| write_runs(&values, true, packing, out);
            let runs = padded(bench_append(&mut group, &format!("write/{packing:?}/{shape}"), write));
            bench_append(&mut group, &format!("read/{packing:?}/{shape}"), |out: &mut Vec<i64>| {
                read_runs(Version::V2, true, &runs, out, VALUES).expect("the runs are whole");
            });
        }
    }
}

pub fn decimals(criterion: &mut Criterion) {
    let mut group = group_of_values(criterion, "orc/decimals");
    let prices = values(|_, random| random.random_range(0..10_000_000));
    let varints = padded(bench_append(&mut group, "write", |out| decimal::write_narrow(&prices, out)));
    bench_append(&mut group, "read", |out| {
        decimal::read_short(&varints, out, VALUES);
    });
}

pub fn hashes(criterion: &mut Criterion) {
    let mut group = group_of_values(criterion, "orc/hash");
    let integers: Vec<i64> = values(|_, random| random.random());
    let strings: Vec<String> = integers.iter().map(i64::to_string).collect();
    bench_append(&mut group, "integers", |out| out.extend(integers.iter().copied().map(hash::integer)));
    bench_append(&mut group, "strings", |out| out.extend(strings.iter().map(|text| hash::bytes(text.as_bytes()))));
}
