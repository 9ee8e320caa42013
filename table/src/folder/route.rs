//! Finds each row's partition and bucket. The two together are its *group*.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch, UInt32Array};
use arrow_buffer::Buffer;
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use pilaster_scan::conform::{Target, check_text_limits, conform_array};
use pilaster_scan::dictionary::DictionaryBuilder;
use pilaster_scan::layout::{batch_of, for_each_valid};
use pilaster_scan::{Error, Result};
use pilaster_text::spell_cells;

use super::plan::{Plan, Source};
use crate::bucket::Buckets;
use crate::partition::{DEFAULT_PARTITION, folder_name};
use crate::shuffle::{Pile, Run, uniform_type};

/// Any number of threads may route at once. Groups are numbered as they turn up.
pub(crate) struct Router {
    stored: SchemaRef,
    /// The stored columns, then the partition columns.
    sources: Vec<Source>,
    /// The stored columns and the group.
    routed: SchemaRef,
    buckets: Option<Buckets>,
    pub is_sorted: bool,
    levels: Mutex<Vec<Level>>,
}

/// The folders for one partition column.
struct Level {
    key: String,
    values: DictionaryBuilder,
    /// Short values that were seen lately, by their low bits, each with its number.
    recent: Vec<(u64, u32)>,
    /// For each value, the number of its name. NULL's is 0.
    name_of_value: Vec<u32>,
    names: Vec<String>,
    number_of_name: HashMap<String, u32>,
    /// Each folder is its parent's number and its name's.
    folders: DictionaryBuilder,
    makes_text_null: bool,
}

impl Router {
    pub fn new(plan: &Plan) -> Result<Self> {
        let level = |key: &String| {
            let null = folder_name(key, None)?;
            let (values, recent, name_of_value, folders) = Default::default();
            let (names, number_of_name) = (vec![null.clone()], [(null, 0)].into());
            Ok(Level {
                key: key.clone(),
                values,
                recent,
                name_of_value,
                names,
                number_of_name,
                folders,
                makes_text_null: false,
            })
        };
        let group = Arc::new(Field::new("", DataType::UInt32, false));
        Ok(Self {
            stored: plan.stored.clone(),
            sources: plan.sources.clone(),
            routed: Arc::new(Schema::new(plan.stored.fields().iter().cloned().chain([group]).collect::<Vec<_>>())),
            buckets: plan.bucketing.as_ref().map(|b| b.bind(&plan.stored, b.version.unwrap_or(2))).transpose()?,
            is_sorted: !plan.write.sorted_by.is_empty(),
            levels: Mutex::new(plan.keys.iter().map(level).collect::<Result<_>>()?),
        })
    }

    fn levels(&self) -> MutexGuard<'_, Vec<Level>> {
        self.levels.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn bucket_count(&self) -> usize {
        self.buckets.as_ref().map_or(1, |buckets| buckets.count as usize)
    }

    pub fn is_partitioned(&self) -> bool {
        self.sources.len() > self.stored.fields().len()
    }

    /// False if rows go to one series as they come.
    pub fn shuffles(&self) -> bool {
        self.is_sorted || self.buckets.is_some() || self.is_partitioned()
    }

    /// The stored columns in the table's types. If it [shuffles](Self::shuffles), the rows are copied into the order
    /// of their groups, which a last column gives.
    pub fn route(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        let column = |(source, field): &Source| {
            conform_array(batch.column(*source), field.data_type(), Target::AnyLayout)
                .map_err(|e| e.in_column(field.name()))
        };
        let mut columns: Vec<ArrayRef> = self.sources.iter().map(column).collect::<Result<_>>()?;
        let (keys, rows) = (columns.split_off(self.stored.fields().len()), batch.num_rows());
        let stored = batch_of(&self.stored, columns, rows)?;
        if rows == 0 || !self.shuffles() {
            return Ok(stored);
        }
        let mut groups = vec![0; rows];
        for (level, (array, (_, field))) in
            self.levels().iter_mut().zip(keys.iter().zip(&self.sources[stored.num_columns()..]))
        {
            level.descend(array, field, &mut groups).map_err(|error| error.in_column(field.name()))?;
        }
        if let Some(buckets) = &self.buckets {
            for (group, bucket) in groups.iter_mut().zip(buckets.of_rows(&stored)?) {
                let too_many = || Error::unsupported("the table would have billions of files");
                *group = group
                    .checked_mul(buckets.count)
                    .and_then(|first| first.checked_add(bucket))
                    .ok_or_else(too_many)?;
            }
        }
        let pile = Pile::new(&self.stored, &[stored])?;
        let gathered = match groups.is_sorted() {
            true => pile.gather(&[Run { batch: 0, start: 0, len: rows as u32 }])?,
            false => pile.gather(&sort_groups(&mut groups))?,
        };
        let groups: ArrayRef = Arc::new(UInt32Array::from(groups));
        batch_of(&self.routed, gathered.columns().iter().cloned().chain([groups]).collect(), rows)
    }

    /// The folder of a group, as Hive would name it.
    pub fn folder(&self, group: usize) -> PathBuf {
        let (levels, mut folder) = (self.levels(), (group / self.bucket_count()) as u32);
        let mut names = Vec::new();
        for level in levels.iter().rev() {
            let (parent, name) = unpair(level.folders.entry(folder));
            names.push(&level.names[name as usize]);
            folder = parent;
        }
        names.into_iter().rev().collect()
    }

    pub fn warnings(&self) -> Vec<String> {
        let warn = |level: &Level| {
            format!(
                "`{}` has empty strings, which as in Hive share NULL's folder and read back as NULL does",
                level.key
            )
        };
        self.levels().iter().filter(|level| level.makes_text_null).map(warn).collect()
    }
}

fn unpair(entry: &[u8]) -> (u32, u32) {
    let both = u64::from_le_bytes(entry.try_into().unwrap_or_default());
    ((both >> 32) as u32, both as u32)
}

/// A stable counting sort. Returns where each row came from.
fn sort_groups(groups: &mut Vec<u32>) -> Vec<(u32, u32)> {
    let mut starts = vec![0_u32; groups.iter().max().map_or(0, |last| *last as usize + 1)];
    groups.iter().for_each(|&group| starts[group as usize] += 1);
    starts.iter_mut().fold(0, |before, count| before + std::mem::replace(count, before));
    let (mut picks, mut sorted) = (vec![(0, 0); groups.len()], vec![0; groups.len()]);
    for (row, &group) in (0..).zip(groups.iter()) {
        let place = &mut starts[group as usize];
        (picks[*place as usize].1, sorted[*place as usize]) = (row, group);
        *place += 1;
    }
    *groups = sorted;
    picks
}

impl Level {
    /// Turns each row's folder into the one inside it for its value in `array`.
    fn descend(&mut self, array: &ArrayRef, field: &Field, folders: &mut [u32]) -> Result<()> {
        let mut values = self.number_values(array, field)?.into_iter();
        let (nulls, mut last) = (array.logical_nulls(), (u64::MAX, 0));
        // At the top, a name alone tells the folder, and a table is quicker than hashing.
        let mut in_first_parent = vec![u32::MAX; self.names.len()];
        for (row, folder) in folders.iter_mut().enumerate() {
            let name = match nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)).then(|| values.next()).flatten() {
                None => 0,
                Some(value) if value as usize == self.name_of_value.len() => {
                    self.name_value(&array.slice(row, 1), field)?
                }
                Some(value) => self.name_of_value[value as usize],
            };
            let pair = u64::from(*folder) << 32 | u64::from(name);
            let known = in_first_parent.get_mut(name as usize).filter(|_| *folder == 0);
            *folder = match known {
                Some(known) if *known != u32::MAX => *known,
                _ if last.0 == pair => last.1,
                known => {
                    last = (pair, self.folders.intern(&pair.to_le_bytes()));
                    known.into_iter().for_each(|known| *known = last.1);
                    last.1
                }
            };
        }
        Ok(())
    }

    /// The numbers of the values that are not NULL. New ones are numbered as they first appear.
    fn number_values(&mut self, array: &ArrayRef, field: &Field) -> Result<Vec<u32>> {
        let mut numbers = Vec::with_capacity(array.len());
        let (bytes, width) = match field.data_type() {
            DataType::Null => return Ok(numbers),
            DataType::Utf8 => {
                check_text_limits(array, field)?;
                return self.values.push_keys(array, &mut numbers).map(|()| numbers);
            }
            DataType::Boolean => (array.as_boolean().values().iter().map(u8::from).collect::<Buffer>(), 1),
            logical => {
                let uniform = conform_array(array, &uniform_type(logical), Target::Exact)?;
                (uniform.to_data().buffers()[0].clone(), uniform.data_type().primitive_width().unwrap_or(1))
            }
        };
        match width {
            4 => self.number_short::<4>(array, &bytes, &mut numbers),
            8 => self.number_short::<8>(array, &bytes, &mut numbers),
            _ => for_each_valid(array, |row| numbers.push(self.values.intern(&bytes[row * width..][..width]))),
        }
        Ok(numbers)
    }

    fn number_short<const WIDTH: usize>(&mut self, array: &dyn Array, bytes: &[u8], numbers: &mut Vec<u32>) {
        const SLOTS: usize = 8192;
        self.recent.resize(SLOTS, (0, u32::MAX));
        let (values, _) = bytes.as_chunks::<WIDTH>();
        for_each_valid(array, |row| {
            let mut padded = [0; 8];
            padded[..WIDTH].copy_from_slice(&values[row]);
            let value = u64::from_le_bytes(padded);
            let slot = &mut self.recent[value as usize % SLOTS];
            if slot.0 != value || slot.1 == u32::MAX {
                *slot = (value, self.values.intern(&values[row]));
            }
            numbers.push(slot.1);
        });
    }

    #[cold]
    fn name_value(&mut self, value: &dyn Array, field: &Field) -> Result<u32> {
        let text = spell_cells(value, field)?.pop().flatten();
        if text.as_deref() == Some(DEFAULT_PARTITION) {
            return Err(Error::bad_value(format!("the text {DEFAULT_PARTITION} would read back as NULL")));
        }
        self.makes_text_null |= text.as_deref() == Some("");
        let name = folder_name(&self.key, text.as_deref())?;
        let number = *self.number_of_name.entry(name.clone()).or_insert(self.names.len() as u32);
        if number as usize == self.names.len() {
            self.names.push(name);
        }
        self.name_of_value.push(number);
        Ok(number)
    }
}
