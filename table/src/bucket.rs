//! Hive's buckets: which one a row belongs in, and which one a file holds.

use std::path::Path;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_schema::{DataType, Field, FieldRef, Schema};
use pilaster_scan::conform::{Target, conform_array};
use pilaster_scan::hive_type::type_text;
use pilaster_scan::layout::{ByteValues, DecimalValues, TimestampValues, collection_parts, for_each_valid};
use pilaster_scan::types::{TextLimit, find_field, hive_equivalent};
use pilaster_scan::{Error, Result};
use serde::{Deserialize, Serialize};

const MOST_BUCKETS: u32 = 100_000;

/// `CLUSTERED BY (columns) INTO count BUCKETS`
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bucketing {
    /// The columns that are hashed.
    pub columns: Vec<String>,
    /// The number of buckets.
    pub count: u32,
    /// Hive's `bucketing_version`, 1 or 2. If not given, a new table gets 2, or 1 under `--compat legacy`.
    pub version: Option<u8>,
}

impl Bucketing {
    /// The hash versions that it may have.
    pub(crate) fn versions(&self) -> Vec<u8> {
        self.version.map_or(vec![2, 1], |version| vec![version])
    }

    pub(crate) fn bind(&self, schema: &Schema, version: u8) -> Result<Buckets> {
        if !(1..=MOST_BUCKETS).contains(&self.count) || !matches!(version, 1 | 2) || self.columns.is_empty() {
            return Err(Error::invalid_argument(format!(
                "bucketing needs columns, from 1 to {MOST_BUCKETS} buckets, and version 1 or 2"
            )));
        }
        let column = |name: &String| {
            let missing = || Error::invalid_argument(format!("the files have no column `{name}` to bucket by"));
            let position = find_field(schema.fields(), name).ok_or_else(missing)?;
            Ok((position, Hasher::new(schema.field(position), version).map_err(|error| error.in_column(name))?))
        };
        Ok(Buckets { columns: self.columns.iter().map(column).collect::<Result<_>>()?, count: self.count })
    }
}

impl std::fmt::Display for Bucketing {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "--bucket-by {} --buckets {}", self.columns.join(","), self.count)?;
        self.version.map_or(Ok(()), |version| write!(f, " --bucketing-version {version}"))
    }
}

/// A [`Bucketing`] for batches of one schema.
pub(crate) struct Buckets {
    columns: Vec<(usize, Hasher)>,
    pub count: u32,
}

impl Buckets {
    fn hashes(&self, batch: &RecordBatch) -> Result<Vec<i32>> {
        folded(self.columns.iter().map(|(position, hasher)| hasher.hashes(batch.column(*position))), batch.num_rows())
    }

    pub fn of_rows(&self, batch: &RecordBatch) -> Result<Vec<u32>> {
        Ok(self.hashes(batch)?.into_iter().map(|hash| (hash & i32::MAX) as u32 % self.count).collect())
    }
}

fn folded(columns: impl Iterator<Item = Result<Vec<i32>>>, rows: usize) -> Result<Vec<i32>> {
    let mut folded = vec![0; rows];
    for hashes in columns {
        folded.iter_mut().zip(hashes?).for_each(|(folded, hash)| *folded = fold(*folded, hash));
    }
    Ok(folded)
}

/// The hash by which Hive places each row of `columns`, whose logical types are `fields`.
pub fn hive_hashes(fields: &[FieldRef], columns: &[ArrayRef], version: u8) -> Result<Vec<i32>> {
    let each = fields.iter().zip(columns).map(|(field, column)| nested_hashes(field, column, version));
    folded(each, columns.first().map_or(0, |first| first.len()))
}

fn nested_hashes(field: &Field, array: &ArrayRef, version: u8) -> Result<Vec<i32>> {
    let mut hashes = match field.data_type() {
        DataType::Struct(fields) => hive_hashes(fields, array.as_struct().columns(), version)?,
        DataType::List(item) => {
            let (offsets, items) = collection_parts(array)?;
            let items = nested_hashes(item, &items, version)?;
            offsets
                .windows(2)
                .map(|own| items[own[0] as usize..own[1] as usize].iter().copied().fold(0, fold))
                .collect()
        }
        _ => return Hasher::new(field, version)?.hashes(array),
    };
    hashes.iter_mut().enumerate().filter(|(row, _)| array.is_null(*row)).for_each(|(_, hash)| *hash = 0);
    Ok(hashes)
}

/// Java's way to add one more part to a hash.
pub(crate) fn fold(hash: i32, part: i32) -> i32 {
    hash.wrapping_mul(31).wrapping_add(part)
}

/// The hash of one column.
pub(crate) struct Hasher {
    data_type: DataType,
    limit: Option<TextLimit>,
    is_murmur: bool,
}

impl Hasher {
    pub fn new(field: &Field, version: u8) -> Result<Self> {
        let refuse =
            |help| Err(Error::unsupported(format!("{} cannot be a bucket key", type_text(field))).with_help(help));
        match hive_equivalent(field.data_type()) {
            None => refuse("choose a column of a simple type"),
            // Hive hashes its internal buffers for these, so nothing outside it can agree.
            Some(DataType::Timestamp(..) | DataType::Decimal128(..) | DataType::Binary) if version == 2 => {
                refuse("pass --bucketing-version 1, or choose another column")
            }
            Some(data_type) => Ok(Self { data_type, limit: TextLimit::of(field), is_murmur: version == 2 }),
        }
    }

    /// NULL gives 0.
    pub fn hashes(&self, array: &ArrayRef) -> Result<Vec<i32>> {
        fn each(array: &dyn Array, hash: impl Fn(usize) -> i32) -> Vec<i32> {
            let mut hashes = vec![0; array.len()];
            for_each_valid(array, |row| hashes[row] = hash(row));
            hashes
        }
        fn numbers<T: ArrowPrimitiveType>(array: &dyn Array, hash: impl Fn(T::Native) -> i32) -> Vec<i32> {
            let values = array.as_primitive::<T>().values();
            each(array, |row| hash(values[row]))
        }
        let array = &conform_array(array, &self.data_type, Target::AnyLayout)?;
        let int = |value: i32| if self.is_murmur { murmur3(&value.to_be_bytes()) } else { value };
        let long = |value: i64| if self.is_murmur { murmur3(&value.to_be_bytes()) } else { halves(value) };
        Ok(match self.data_type {
            DataType::Boolean => each(array, |row| array.as_boolean().value(row).into()),
            DataType::Int8 => numbers::<Int8Type>(array, i32::from),
            DataType::Int16 if self.is_murmur => numbers::<Int16Type>(array, |value| murmur3(&value.to_be_bytes())),
            DataType::Int16 => numbers::<Int16Type>(array, i32::from),
            DataType::Int32 => numbers::<Int32Type>(array, int),
            DataType::Date32 => numbers::<Date32Type>(array, int),
            DataType::Int64 => numbers::<Int64Type>(array, long),
            // Java has one NaN. Version 2 takes a float's bits for an integer, and hashes the float nearest to that.
            DataType::Float32 => numbers::<Float32Type>(array, |value| {
                let bits = if value.is_nan() { 0x7fc0_0000 } else { value.to_bits() as i32 };
                int(if self.is_murmur { (bits as f32).to_bits() as i32 } else { bits })
            }),
            DataType::Float64 => numbers::<Float64Type>(array, |value| {
                let bits = if value.is_nan() { 0x7ff8 << 48 } else { value.to_bits() as i64 };
                long(if self.is_murmur { (bits as f64).to_bits() as i64 } else { bits })
            }),
            DataType::Decimal128(_, scale) => {
                let values = DecimalValues::of(array)?;
                each(array, |row| decimal(values.get(row), scale))
            }
            DataType::Timestamp(..) => {
                let values = TimestampValues::of(array)?;
                each(array, |row| halves(values.get(row).0 << 30 | i64::from(values.get(row).1)))
            }
            _ => {
                let values = ByteValues::of(array)?;
                each(array, |row| self.of_bytes(values.get(row)))
            }
        })
    }

    fn of_bytes(&self, mut bytes: &[u8]) -> i32 {
        while let (Some(TextLimit::Char(_)), [rest @ .., b' ']) = (self.limit, bytes) {
            bytes = rest;
        }
        if self.is_murmur {
            return murmur3(bytes);
        }
        let start = i32::from(self.limit.is_some() || self.data_type == DataType::Binary);
        bytes.iter().fold(start, |hash, &byte| fold(hash, (byte as i8).into()))
    }
}

fn halves(value: i64) -> i32 {
    (value >> 32 ^ value) as i32
}

/// `BigDecimal.hashCode` of the value without trailing zeros after the point.
fn decimal(mut unscaled: i128, mut scale: i8) -> i32 {
    while scale > 0 && unscaled % 10 == 0 {
        (unscaled, scale) = (unscaled / 10, scale - 1);
    }
    let magnitude = (0..4).rev().fold(0, |hash, word| fold(hash, (unscaled.unsigned_abs() >> (32 * word)) as i32));
    fold(magnitude.wrapping_mul(unscaled.signum() as i32), scale.into())
}

/// Hive's 32-bit Murmur3. Unlike the stock one, it takes the last bytes as signed.
fn murmur3(bytes: &[u8]) -> i32 {
    let scramble = |word: u32| word.wrapping_mul(0xcc9e_2d51).rotate_left(15).wrapping_mul(0x1b87_3593);
    let (words, tail) = bytes.as_chunks::<4>();
    let mix = |hash: u32, word: &[u8; 4]| {
        (hash ^ scramble(u32::from_le_bytes(*word))).rotate_left(13).wrapping_mul(5).wrapping_add(0xe654_6b64)
    };
    let last = tail.iter().zip([0, 8, 16]).fold(0, |last, (&byte, shift)| last ^ (byte as i8 as u32) << shift);
    let hash = words.iter().fold(104_729, mix) ^ scramble(last) ^ bytes.len() as u32;
    let hash = (hash ^ hash >> 16).wrapping_mul(0x85eb_ca6b);
    let hash = (hash ^ hash >> 13).wrapping_mul(0xc2b2_ae35);
    (hash ^ hash >> 16) as i32
}

fn number(digits: &str) -> Option<u32> {
    digits.parse().ok().filter(|_| digits.bytes().all(|byte| byte.is_ascii_digit()))
}

/// The bucket of a file named `000003_0`, with any suffix, or `bucket_00003`.
pub(crate) fn hive_bucket(file: &Path) -> Option<u32> {
    let name = file.file_name()?.to_str()?;
    match name.strip_prefix("bucket_") {
        Some(rest) => number(rest.split('_').next()?),
        None => {
            let (first, rest) = name.split_once('_')?;
            number(first).filter(|_| first.starts_with('0') && rest.starts_with(|c: char| c.is_ascii_digit()))
        }
    }
}

/// The bucket of a file named `part-00000-UUID_00003.c000.parquet`. Spark's hash is not Hive's.
pub(crate) fn spark_bucket(file: &Path) -> Option<u32> {
    let (_, digits) = file.file_name()?.to_str()?.strip_prefix("part-")?.split('.').next()?.rsplit_once('_')?;
    number(digits).filter(|_| digits.len() >= 5)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::partition::typed_value;

    /// The expected values are Hive 2.3's for version 1, and those of Hive's own `Murmur3` class for version 2.
    #[test]
    fn hashes_are_hives() {
        let cases = [
            ("tinyint", "-1", -1, Some(-1)),
            ("smallint", "255", 255, Some(-1_871_057_245)),
            ("int", "-6", -6, Some(76_831_398)),
            ("bigint", "-4294967297", 1, Some(1_442_486_837)),
            ("double", "0.1", -1_507_852_285, Some(1_611_165_945)),
            ("string", "größe", 128_721_003, Some(497_579_739)),
            ("char(8)", "abc  ", 126_145, Some(-885_266_671)),
            ("date", "9999-12-31", 2_932_896, Some(-1_012_780_700)),
            ("timestamp", "1969-12-31 23:59:58.5", 1_647_483_647, None),
            ("decimal(18,4)", "-1.5", -464, None),
            ("decimal(18,4)", "12345678901234.5678", -1_905_628_415, None),
        ];
        for (kind, text, first, second) in cases {
            let schema = pilaster_scan::hive_type::parse_schema(&format!("k {kind}")).unwrap();
            let value = typed_value(text, schema.field(0), false).unwrap();
            let hash = |version| Some(Hasher::new(schema.field(0), version).ok()?.hashes(&value).unwrap()[0]);
            assert_eq!((hash(1), hash(2)), (Some(first), second), "{kind} {text}");
        }
    }

    #[test]
    fn names_tell_buckets() {
        let names = ["000003_0", "000003_0_copy_1.gz", "bucket_00003_1", "part-00003.orc", "2024_01.csv"];
        assert_eq!(names.map(|name| hive_bucket(name.as_ref())), [Some(3), Some(3), Some(3), None, None]);
        assert_eq!(spark_bucket("part-00000-7ce8_00002.c000.snappy.parquet".as_ref()), Some(2));
    }
}
