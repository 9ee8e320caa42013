//! Tells from a sample of rows whether Hive's numbered files are buckets, which only its catalog records.

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{DataType, Field, SchemaRef};
use pilaster_scan::conform::{Target, conform};
use pilaster_scan::types::TextLimit;
use pilaster_scan::{Error, Result, SortKey};

use crate::bucket::{Hasher, fold, hive_bucket};
use crate::shuffle::{Order, uniform_type};
use crate::{Bucketing, Dataset};

const ROWS_A_FILE: usize = 64;
const LONGEST_KEY: usize = 4;
const MOST_KEYS_TRIED: usize = 1 << 20;

/// The first rows of some files, each with the number in its name.
pub(crate) struct Sample {
    schema: SchemaRef,
    files: Vec<(u32, RecordBatch)>,
    /// The types are inferred, so the table's may be others.
    is_text: bool,
}

pub(crate) enum Verdict {
    /// The hash of these columns explains where every sampled row is.
    Bucketed(Vec<String>),
    NotBucketed,
    /// No key that could be tried explains the rows, but some column could not be tried.
    Untried,
    Unknown,
}

impl Sample {
    pub fn of(dataset: &Dataset) -> Result<Self> {
        let (mut files, schema) = (Vec::new(), dataset.schema());
        let uniform = pilaster_scan::types::map_columns(&schema, uniform_type).into();
        for member in dataset.members.iter() {
            let Some(bucket) = hive_bucket(member.name.as_ref()) else { continue };
            let first =
                dataset.member_splits(member, None)?.next().and_then(|split| split.map(|mut s| s.next()).transpose());
            if let Some(batch) = first.transpose()?.transpose()? {
                files.push((
                    bucket,
                    conform(&batch.slice(0, batch.num_rows().min(ROWS_A_FILE)), &uniform, Target::Exact)?,
                ));
            }
        }
        Ok(Self { schema, files, is_text: dataset.format().is_some_and(crate::Format::is_text) })
    }

    /// `declared` with the hash version that the rows bear out.
    pub fn confirm(&self, declared: &Bucketing) -> Result<Bucketing> {
        let mut outcome = None;
        for version in declared.versions() {
            let is_placed = declared.bind(&self.schema, version).and_then(|buckets| {
                self.files
                    .iter()
                    .try_fold(true, |all, (bucket, rows)| Ok(all && buckets.of_rows(rows)?.iter().all(|b| b == bucket)))
            });
            if matches!(is_placed, Ok(true)) {
                return Ok(Bucketing { version: Some(version), ..declared.clone() });
            }
            outcome = Some(is_placed);
        }
        outcome.transpose()?;
        Err(Error::bad_value(format!("the table's rows are not placed as `{declared}` says"))
            .with_help("give the columns, their types and the count of the table's CLUSTERED BY clause"))
    }

    /// A count of buckets fits a key if it divides each hash less its row's bucket, so their common divisor decides.
    pub fn verdict(&self) -> Verdict {
        let buckets: Vec<u32> = self.files.iter().flat_map(|(bucket, rows)| vec![*bucket; rows.num_rows()]).collect();
        let last = buckets.iter().copied().max().unwrap_or(0);
        if last == 0 || self.is_text && self.schema.fields().len() < 2 {
            return Verdict::Unknown;
        }
        let columns = [1, 2].map(|version| self.hashed_columns(version));
        for length in 1..=LONGEST_KEY {
            for columns in &columns {
                let keys = columns.len().saturating_pow(length as u32);
                for number in (0..keys).take_while(|_| keys <= MOST_KEYS_TRIED) {
                    let key =
                        || (0..length).map(|place| &columns[number / columns.len().pow(place as u32) % columns.len()]);
                    let divisor = buckets.iter().enumerate().try_fold(0, |divisor, (row, bucket)| {
                        let hash = (key().fold(0, |hash, column| fold(hash, column.1[row])) & i32::MAX) as u32;
                        Some(gcd(divisor, hash.checked_sub(*bucket)?)).filter(|&divisor| divisor == 0 || divisor > last)
                    });
                    if divisor.is_some() {
                        return Verdict::Bucketed(key().map(|column| column.0.to_owned()).collect());
                    }
                }
            }
        }
        // An inferred double may be the table's decimal.
        let is_untried = |field: &Field| match field.data_type() {
            DataType::Null => false,
            DataType::Float64 => self.is_text,
            _ => Hasher::new(field, 2).is_err(),
        };
        if self.schema.fields().iter().any(|field| is_untried(field)) { Verdict::Untried } else { Verdict::NotBucketed }
    }

    fn hashed_columns(&self, version: u8) -> Vec<(&str, Vec<i32>)> {
        let mut columns = Vec::new();
        for (position, field) in self.schema.fields().iter().enumerate() {
            // The table's type may be one that the files cannot show.
            let inferred: &[DataType] =
                if self.is_text { &[DataType::Int32, DataType::Int16, DataType::Utf8] } else { &[] };
            let inferred = inferred.iter().filter(|other| *other != field.data_type());
            let varchar =
                (version == 1 && *field.data_type() == DataType::Utf8).then(|| TextLimit::Char(255).field(""));
            let others = inferred.map(|other| Field::new("", other.clone(), true)).chain(varchar);
            for typed in std::iter::once(Field::clone(field)).chain(others) {
                let Ok(hasher) = Hasher::new(&typed, version) else { continue };
                let hash = |array: &ArrayRef| match typed.data_type() == field.data_type() {
                    true => hasher.hashes(array).ok(),
                    false => {
                        let cast = arrow_cast::cast(array, typed.data_type()).ok();
                        hasher.hashes(&cast.filter(|cast| cast.null_count() == array.null_count())?).ok()
                    }
                };
                let hashes: Option<Vec<_>> = self.files.iter().map(|(_, rows)| hash(rows.column(position))).collect();
                columns.extend(hashes.map(|hashes| (field.name().as_str(), hashes.concat())));
            }
        }
        columns
    }

    /// The order that every sampled file is in, trying the bucket `key` first.
    pub fn order(&self, key: &[String]) -> Vec<SortKey> {
        // The number of steps up, if there is none down.
        let rises = |keys: &[SortKey]| {
            let order = Order::new(&self.schema, keys).ok()?;
            self.files.iter().try_fold(0, |rises, (_, rows)| {
                let keys = order.keys(rows).ok().filter(|keys| keys.iter().is_sorted())?;
                Some(rises + keys.iter().zip(keys.iter().skip(1)).filter(|(a, b)| a < b).count())
            })
        };
        let (mut found, mut most) = (Vec::new(), 0);
        let names = || key.iter().chain(self.schema.fields().iter().map(|field| field.name()));
        loop {
            let next =
                names().flat_map(|name| [false, true].map(|descending| SortKey { column: name.clone(), descending }));
            let mut longer = next.map(|key| [&found[..], &[key]].concat());
            match longer.find_map(|keys| Some((rises(&keys).filter(|rises| *rises > most)?, keys))) {
                Some(better) => (most, found) = better,
                None => return found,
            }
        }
    }
}

fn gcd(a: u32, b: u32) -> u32 {
    if b == 0 { a } else { gcd(b, a % b) }
}
