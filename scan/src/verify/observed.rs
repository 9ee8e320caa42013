//! The true statistics of decoded values.

use arrow_array::{Array, ArrayRef};
use arrow_buffer::i256;
use arrow_schema::DataType;

use crate::Result;
use crate::layout::ByteValues;
use crate::predicate::{Key, Wholes};

#[derive(Debug, Clone, Default)]
pub(super) struct Observed {
    pub values: u64,
    pub nulls: u64,
    pub nans: u64,
    /// Without NaN.
    pub bounds: Option<(Key, Key)>,
    pub sum: i256,
    pub inner: Vec<Observed>,
}

/// The values of `array` that are not NULL.
pub(super) fn without_nulls(array: &ArrayRef) -> Result<ArrayRef> {
    match array.logical_nulls().filter(|nulls| nulls.null_count() > 0) {
        Some(nulls) => Ok(arrow_select::filter::filter(array, &nulls.into_inner().into())?),
        None => Ok(array.clone()),
    }
}

impl Observed {
    /// Of a column in which `values` and `nulls` more NULLs lie. It leaves the columns inside it out.
    pub fn of(values: &ArrayRef, nulls: usize) -> Self {
        let mut seen = Self { values: values.len() as u64, nulls: nulls as u64, ..Self::default() };
        let is_float = matches!(values.data_type(), DataType::Float16 | DataType::Float32 | DataType::Float64);
        match (Wholes::of(values), ByteValues::of(values)) {
            (Some(Wholes::Of64(keys)), _) if is_float => {
                let nan = Key::nan().to_i128();
                let numbers = keys.iter().copied().filter(|&key| Some(key.into()) != nan);
                seen.nans = seen.values - numbers.clone().count() as u64;
                seen.bounds = extremes(numbers, Key::whole);
            }
            (Some(Wholes::Of32(keys)), _) => seen.take_small(&keys),
            (Some(Wholes::Of64(keys)), _) => seen.take_small(&keys),
            (Some(large), _) => {
                let keys = (0..values.len()).map(|row| large.get(row));
                (seen.bounds, seen.sum) =
                    (extremes(keys.clone(), Key::Whole), keys.fold(i256::ZERO, i256::wrapping_add));
            }
            (None, Ok(bytes)) => seen.take_bytes(&bytes, values.len()),
            (None, Err(_)) => {}
        }
        seen
    }

    fn take_small<T: Copy + Ord + Into<i128>>(&mut self, keys: &[T]) {
        self.bounds = extremes(keys.iter().copied(), Key::whole);
        self.sum = i256::from_i128(keys.iter().map(|&key| key.into()).sum());
    }

    fn take_bytes(&mut self, values: &ByteValues, count: usize) {
        self.sum = i256::from_i128((0..count).map(|row| values.get(row).len() as i128).sum());
        // A dictionary's entries are compared once, as far as a small table remembers them.
        let mut recent = [-1; 256];
        let is_new = |&row: &usize| {
            values
                .keys
                .is_none_or(|keys| std::mem::replace(&mut recent[keys[row] as usize % 256], keys[row]) != keys[row])
        };
        self.bounds =
            extremes((0..count).filter(is_new).map(|row| values.get(row)), |bytes| Key::Bytes(bytes.to_vec()));
    }

    pub fn add(&mut self, other: &Self) {
        self.values += other.values;
        self.nulls += other.nulls;
        self.nans += other.nans;
        self.sum = self.sum.wrapping_add(other.sum);
        if let Some((min, max)) = &other.bounds {
            let (least, greatest) = self.bounds.take().unwrap_or_else(|| (min.clone(), max.clone()));
            self.bounds = Some((least.min(min.clone()), greatest.max(max.clone())));
        }
        self.inner.iter_mut().zip(&other.inner).for_each(|(own, more)| own.add(more));
    }

    pub fn joined(mut self, other: Self) -> Self {
        self.add(&other);
        self
    }
}

fn extremes<T: Copy + Ord>(mut values: impl Iterator<Item = T>, key: impl Fn(T) -> Key) -> Option<(Key, Key)> {
    let first = values.next()?;
    let (min, max) = values.fold((first, first), |(min, max), value| (min.min(value), max.max(value)));
    Some((key(min), key(max)))
}
