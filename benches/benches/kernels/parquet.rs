use arrow_buffer::Buffer;
use criterion::Criterion;
use pilaster_encoding::parquet::delta::{self, Packing};
use pilaster_encoding::parquet::gather::gather;
use pilaster_encoding::parquet::{hybrid, stream_split};
use rand::RngExt;

use crate::{VALUES, bench_append, group_of_values, integer_shapes, values};

pub fn keys(criterion: &mut Criterion) {
    let mut group = group_of_values(criterion, "parquet/keys");
    let mut out = vec![0; VALUES];
    for width in [1, 6, 12, 17] {
        let keys = values(|_, random| random.random_range(0..1_u32 << width));
        let encode = |out: &mut Vec<u8>| hybrid::encode(&keys, width, out);
        let runs = Buffer::from(bench_append(&mut group, &format!("encode/{width}"), encode));
        let mut decode = || hybrid::Decoder::new(runs.clone(), width)?.read(&mut out);
        group.bench_function(format!("decode/{width}"), |bencher| {
            bencher.iter(|| decode().expect("the runs are whole"));
        });
        let entries: Vec<i64> = (0..1 << width).collect();
        bench_append(&mut group, &format!("gather/{width}"), |out| {
            gather(&entries, &keys, out).expect("every key has an entry");
        });
    }
}

pub fn deltas(criterion: &mut Criterion) {
    let mut group = group_of_values(criterion, "parquet/delta");
    for (shape, values) in integer_shapes() {
        let page =
            bench_append(&mut group, &format!("encode/{shape}"), |out| delta::encode(&values, Packing::Tight, out));
        group.bench_function(format!("decode/{shape}"), |bencher| {
            bencher.iter(|| delta::decode::<i64>(&mut &page[..], VALUES).expect("the page is whole"));
        });
    }
}

pub fn byte_streams(criterion: &mut Criterion) {
    let mut group = group_of_values(criterion, "parquet/byte-stream-split");
    let plain = values(|_, random| random.random::<f64>().to_le_bytes()).concat();
    let streams = bench_append(&mut group, "encode", |out| stream_split::encode(&plain, 8, out));
    group.bench_function("decode", |bencher| {
        bencher.iter(|| stream_split::decode(&streams, 8).expect("the streams are whole"));
    });
}
