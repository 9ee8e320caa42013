//! Inputs for the targets to start from, made by our own writers.

use std::sync::Arc;

use arrow_array::RecordBatch;
use pilaster_encoding::codec::Codec;
use pilaster_encoding::orc::{byte_rle, decimal, rle_write};
use pilaster_encoding::parquet::{delta, hybrid};
use pilaster_scan::hive_type::parse_schema;
use pilaster_scan::inspection::Detail;
use pilaster_scan::{Compat, Compression, TableReader, WriteOptions};
use pilaster_table::catalog::{Column, Database, Partition, Table};
use pilaster_testkit::random::Dice;
use pilaster_text::{TextFormat, TextOptions};

use crate::files::{open_orc, open_parquet};
use crate::tables::{write_orc, write_parquet, write_text};
use crate::{decoders, text};

type Seeds = Vec<Vec<u8>>;

pub fn of(target: &str) -> Seeds {
    match target {
        "tails" => tails(),
        "orc" => orc_files(),
        "parquet" => parquet_files(),
        "decoders" => encoded(),
        "text" => texts(),
        "framings" => compressed_texts(),
        "catalog" => catalog_files(),
        "hiveql" => statements(),
        _ => (0..56).map(|seed| noise(seed, 40 << (seed % 5))).collect(),
    }
}

fn noise(seed: u64, length: usize) -> Vec<u8> {
    let mut dice = Dice(seed);
    (0..length).map(|_| dice.roll() as u8).collect()
}

fn sample(columns: &str, rows: usize, seed: u64) -> RecordBatch {
    Dice(seed).batch(&Arc::new(parse_schema(columns).unwrap()), rows)
}

/// Small tables that have every type between them.
pub fn samples() -> Vec<RecordBatch> {
    const COLUMNS: [&str; 10] = [
        "b boolean, y tinyint, h smallint",
        "i int, l bigint",
        "f float, g double",
        "d decimal(9,2), w decimal(30,2)",
        "s string",
        "x binary, v varchar(200)",
        "a date, t timestamp",
        "m map<int,array<bigint>>",
        "r struct<x:double,y:date>, l array<array<int>>",
        "u uniontype<int,double>",
    ];
    (0..20).map(|seed| sample(COLUMNS[seed % 10], [9, 40][seed / 10], seed as u64)).collect()
}

/// A checksum or codec hides the decoders from a mutation, so most files are uncompressed.
fn columnar_files(write: fn(&RecordBatch, &WriteOptions) -> pilaster_scan::Result<bytes::Bytes>) -> Seeds {
    use Compression::*;
    let file = |(number, batch): (usize, &RecordBatch), codec| {
        let options = WriteOptions {
            compression: Some(codec),
            compat: [Compat::Default, Compat::Latest, Compat::Legacy][number % 3],
            index_stride: Some(16),
            part_rows: (number % 4 == 3).then_some(24),
            bloom_columns: (number % 2 == 0).then(|| batch.schema().fields()[0].name().clone()).into_iter().collect(),
            bloom_false_positives: Some(0.3),
            metadata: vec![("key".into(), "value".into())],
            ..WriteOptions::default()
        };
        write(batch, &options).ok().map(Vec::from)
    };
    let samples = samples();
    let codecs = [Snappy, Zlib, Lz4, Zstd, Brotli].into_iter().cycle();
    let compressed = samples.iter().enumerate().zip(codecs).map(|(sample, codec)| file(sample, codec));
    samples.iter().enumerate().map(|sample| file(sample, None)).chain(compressed).flatten().collect()
}

fn orc_files() -> Seeds {
    columnar_files(write_orc)
}

fn parquet_files() -> Seeds {
    columnar_files(write_parquet)
}

fn tails() -> Seeds {
    let tail = |reader: &dyn TableReader, file: &[u8]| {
        let last = reader.inspect(Detail::Summary).unwrap().parts.pop().unwrap();
        file[(last.offset + last.bytes) as usize..].to_vec()
    };
    let orc = orc_files().into_iter().map(|file| tail(&open_orc(file.clone()).unwrap(), &file));
    orc.chain(parquet_files().into_iter().map(|file| tail(&open_parquet(file.clone()).unwrap(), &file))).collect()
}

/// The numbers are positions in `DECODERS`.
fn encoded() -> Seeds {
    let plain = write_text(&sample("i int, s string", 30, 1), TextFormat::Csv, None, &TextOptions::default()).unwrap();
    let mut dice = Dice(1);
    let numbers: Vec<i64> =
        (0..200).map(|at| if at % 70 == 69 { 1 << 20 } else { dice.below(1 + at) as i64 }).collect();
    let keys: Vec<u32> = numbers.iter().map(|&number| number as u32 % 32).collect();
    let seed = |decoder: u8, variant: u8, count: usize, fill: &dyn Fn(&mut Vec<u8>)| {
        let mut input = [[decoder, variant], (count as u16).to_le_bytes()].concat();
        fill(&mut input);
        input
    };
    let compressed = |codec: Codec| {
        let mut block = Vec::new();
        codec.compress(codec.default_level(), &plain, &mut block).map_or(Vec::new(), |()| block)
    };
    let (snappy, lz4) = (compressed(Codec::Snappy), compressed(Codec::Lz4));
    let lengths = [plain.len(), lz4.len()].map(|length| (length as u32).to_be_bytes());
    let mut seeds = vec![
        seed(1, 0, snappy.len(), &|out| out.extend(snappy.repeat(2))),
        seed(2, 0, 2 * plain.len(), &|out| out.extend(compressed(Codec::Gzip).repeat(2))),
        seed(2, 1, plain.len(), &|out| out.extend([lengths.as_flattened(), &lz4].concat())),
        seed(3, 2, 200, &|out| rle_write::write_runs(&numbers, true, rle_write::Packing::Tight, out)),
        seed(4, 0, 200, &|out| rle_write::write_runs(&numbers, false, rle_write::Packing::Aligned, out)),
        seed(5, 0, 0, &|out| byte_rle::write_runs(&plain[..200], out)),
        seed(6, 0, 200, &|out| decimal::write_narrow(&numbers, out)),
        seed(7, 5, 200, &|out| hybrid::encode(&keys, 5, out)),
        seed(8, 0, 200, &|out| delta::encode(&numbers, delta::Packing::Tight, out)),
        seed(9, 1, 200, &|out| delta::encode(&numbers, delta::Packing::Aligned, out)),
        // One ALP vector of eight values, four bits each.
        seed(10, 0, 8, &|out| out.extend([0, 0, 3, 8, 0, 0, 0, 4, 0, 0, 0, 2, 1, 0, 0, 9, 0, 0, 0, 4, 1, 2, 3, 4])),
        seed(11, 4, 0, &|out| out.extend(&plain[..64])),
        seed(12, 0, 2, &|out| out.extend(b"\x02\0\0\0\xc3\xa9\x0d\0\0\0thirteen long")),
    ];
    let blocks = (0..).zip(decoders::CODECS);
    seeds.extend(blocks.map(|(variant, codec)| seed(0, variant, plain.len(), &|out| out.extend(compressed(codec)))));
    seeds
}

fn texts() -> Seeds {
    let mut seeds = Seeds::new();
    for (dialect, (format, open_csv)) in (0..).zip(text::DIALECTS) {
        for (schema, columns) in (0..).zip(text::SCHEMAS) {
            let options = TextOptions { open_csv, ..TextOptions::default() };
            let files = (0..3).flat_map(|seed| write_text(&sample(columns, 4, seed), format, None, &options));
            for (file, (schema, setting)) in files.zip([(schema, 0), (schema, 15), (text::SCHEMAS.len() as u8, 0)]) {
                seeds.push([&[dialect, schema, setting, 0, 0, 0], &file[..]].concat());
            }
        }
    }
    seeds.push(b"\x01\x04\0\0\0\0day;price;when\r\n31/01/2024;\"1.234,5\";2024-01-31T10:00:00+08:00\r\n".into());
    seeds
}

fn compressed_texts() -> Seeds {
    let seed = |(number, codec): (u8, Compression)| {
        let file = write_text(&sample("s string", 12, 1), TextFormat::Hive, Some(codec), &TextOptions::default());
        [1, 2].map(|members| [vec![number], file.as_ref().unwrap().repeat(members)].concat())
    };
    (0..).zip(text::CODECS).flat_map(seed).collect()
}

fn catalog_files() -> Seeds {
    let column = |columns: &str| Column { name: "c".into(), type_name: columns[2..].into(), comment: None };
    let table = Table {
        columns: text::SCHEMAS.map(column).into(),
        partitions: vec![Partition { values: vec!["1".into()], column_count: Some(1), ..Partition::default() }],
        ..Table::default()
    };
    let journal = r#"{"moves":[["t","u"]],"files":[["a.json","{}"],["b.json",null]],"purges":["u"]}"#;
    let properties = r#"{"version":1,"format":"text","columns":"id int, s string","partitioned_by":"p int",
        "bucketing":{"columns":["id"],"count":4,"version":2},"sorted_by":[{"column":"id","descending":false}],
        "text":{"delimiter":1,"null":"x","escape":92,"header":false,"encoding":"gbk"}}"#;
    let [table, database] =
        [serde_json::to_string(&table), serde_json::to_string(&Database::default())].map(Result::unwrap);
    let files = [&table, &database, journal, "pilaster catalog 1\n", properties];
    (0..).zip(files).map(|(number, content)| [&[number], content.as_bytes()].concat()).collect()
}

/// Conditions and types, and each statement of the command's HiveQL cases.
fn statements() -> Seeds {
    let conditions = [
        "i between -1 and 2e3 and not (s like 'a%\\_' or r.c in ('x', null)) or b is not true",
        "d <=> 1.50BD or x = X'00ff' or a >= date '2024-01-31' and t < '2024-01-31 10:00:00.5+08:00' or f != r.i",
    ];
    let cases = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../cli/tests/hiveql")).unwrap();
    let scripts: Vec<_> = cases.flat_map(|case| std::fs::read_to_string(case?.path().join("script.hql"))).collect();
    let statements = scripts.iter().flat_map(|script| pilaster_hiveql::split_script(script)).map(|piece| piece.text);
    statements.chain(conditions).chain(text::SCHEMAS).map(Vec::from).collect()
}
