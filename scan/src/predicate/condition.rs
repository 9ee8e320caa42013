//! Which values of one column pass.

use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};

use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use arrow_array::{Array, ArrayRef};
use arrow_buffer::BooleanBuffer;
use arrow_schema::DataType;
use bigdecimal::BigDecimal;
use hashbrown::HashSet;
use pilaster_encoding::flatten::flatten;
use pilaster_encoding::simd::mask_by_key;

use super::like::Pattern;
use super::ranges::Ranges;
use super::wholes::{WholeSets, Wholes};
use super::{Key, literal};
use crate::Result;
use crate::conform::{Target, conform_array};
use crate::layout::FlatBytes;
use crate::types::unpadded;

/// A number, and whether the edge lies just after it.
pub(super) type Numeral = (BigDecimal, bool);

pub(super) enum Values {
    Keys(Ranges<Key>),
    /// Text that spells one of these numbers. Other text passes if `others` is set.
    Numerals {
        ranges: Ranges<Numeral>,
        others: bool,
    },
    Like {
        pattern: Pattern,
        negated: bool,
    },
}

impl Values {
    pub fn all(pass: bool) -> Self {
        Self::Keys(Ranges::new(pass, []))
    }
}

type Verdicts = Arc<OnceLock<Result<Vec<u8>>>>;

pub(super) struct Condition {
    pub values: Values,
    pub passes_null: bool,
    /// Spaces at the end of a value do not count.
    pub padded: bool,
    exceptions: OnceLock<Option<Vec<Key>>>,
    wholes: WholeSets,
    /// The listed values, if it is a list of strings.
    listed: OnceLock<Option<HashSet<Vec<u8>, foldhash::fast::RandomState>>>,
    /// For each dictionary still in use, which of its entries pass.
    dictionaries: Mutex<Vec<(Weak<dyn Array>, Verdicts)>>,
}

impl Condition {
    pub fn new(values: Values, passes_null: bool, padded: bool) -> Arc<Self> {
        let (exceptions, wholes, listed, dictionaries) = Default::default();
        Arc::new(Self { values, passes_null, padded, exceptions, wholes, listed, dictionaries })
    }

    /// The set of keys that pass, if stored keys can be held against it.
    pub fn keys(&self) -> Option<&Ranges<Key>> {
        if let Values::Keys(ranges) = &self.values { Some(ranges) } else { None }
            .filter(|ranges| !self.padded || ranges.edges.is_empty())
    }

    /// The [`Ranges::exceptions`] of its [`Self::keys`].
    pub fn exceptions(&self) -> Option<&[Key]> {
        self.exceptions.get_or_init(|| self.keys()?.exceptions()).as_deref()
    }

    /// Which values of `array` pass. What it says of a NULL means nothing.
    pub fn test(&self, array: &ArrayRef) -> Result<BooleanBuffer> {
        if let Some(ranges) = self.keys().filter(|ranges| ranges.edges.is_empty()) {
            return Ok(uniform(array.len(), ranges.starts_inside));
        }
        if let Some(coded) = array.as_dictionary_opt::<Int32Type>() {
            return self.with_verdicts(coded.values(), |verdicts| mask_by_key(coded.keys().values(), verdicts));
        }
        match (&self.values, Wholes::of(array)) {
            (Values::Keys(ranges), Some(wholes)) => Ok(self.wholes.test(ranges, &wholes)),
            (_, Some(_)) => self.test(&arrow_cast::cast(array, &DataType::Utf8)?),
            (Values::Like { pattern, negated }, _) if !self.padded => {
                let flat =
                    conform_array(&flatten(array).unwrap_or_else(|| array.clone()), &DataType::Binary, Target::Exact)?;
                let matched =
                    pattern.matches_each(flat.as_binary::<i32>().value_offsets(), flat.as_binary::<i32>().value_data());
                Ok(if *negated { !&matched } else { matched })
            }
            _ => Ok(match array.as_fixed_size_binary_opt() {
                Some(fixed) => self.test_bytes(array.len(), |row| fixed.value(row)),
                None => match FlatBytes::of(array)? {
                    flat if self.padded => self.test_bytes(array.len(), |row| unpadded(flat.get(row))),
                    flat => self.test_bytes(array.len(), |row| flat.get(row)),
                },
            }),
        }
    }

    /// Calls `then` with a byte for each entry of `dictionary`: 1 if it passes. Entries are tested once for all calls.
    pub fn with_verdicts<T>(&self, dictionary: &ArrayRef, then: impl FnOnce(&[u8]) -> T) -> Result<T> {
        let verdicts = {
            let mut known = self.dictionaries.lock().unwrap_or_else(PoisonError::into_inner);
            known.retain(|(held, _)| held.strong_count() > 0);
            let weak = Arc::downgrade(dictionary);
            let position = known.iter().position(|(held, _)| held.ptr_eq(&weak)).unwrap_or_else(|| {
                known.push((weak, Verdicts::default()));
                known.len() - 1
            });
            known[position].1.clone()
        };
        let test = || Ok(self.test(dictionary)?.iter().map(u8::from).collect());
        verdicts.get_or_init(test).as_deref().map(then).map_err(Clone::clone)
    }

    #[inline(always)]
    fn test_bytes<'a>(&self, rows: usize, value: impl Fn(usize) -> &'a [u8]) -> BooleanBuffer {
        let ranges = match &self.values {
            Values::Keys(ranges) => ranges,
            Values::Like { pattern, negated } => {
                return BooleanBuffer::collect_bool(rows, |row| pattern.matches(value(row)) != *negated);
            }
            Values::Numerals { ranges, others } => {
                let numeral = |row| Some((literal::decimal(str::from_utf8(value(row)).ok()?.trim())?, false));
                return BooleanBuffer::collect_bool(rows, |row| numeral(row).map_or(*others, |n| ranges.contains(&n)));
            }
        };
        let list = |listed: Vec<Key>| listed.iter().map(|value| bytes_of(value).to_vec()).collect();
        match self.listed.get_or_init(|| ranges.exceptions().map(list)) {
            Some(listed) if listed.len() == 1 => {
                let only = bytes_of(&ranges.edges[0]);
                BooleanBuffer::collect_bool(rows, |row| is_same(value(row), only) != ranges.starts_inside)
            }
            Some(listed) => {
                BooleanBuffer::collect_bool(rows, |row| listed.contains(value(row)) != ranges.starts_inside)
            }
            None => BooleanBuffer::collect_bool(rows, |row| {
                let value = value(row);
                ranges.is_inside(ranges.edges.partition_point(|edge| is_at_most(bytes_of(edge), value)))
            }),
        }
    }
}

// The first or last byte settles most comparisons without a call.
#[inline(always)]
fn is_same(a: &[u8], b: &[u8]) -> bool {
    (a.len() == b.len()) & (a.last() == b.last()) && a == b
}

#[inline(always)]
fn is_at_most(a: &[u8], b: &[u8]) -> bool {
    if a.first() == b.first() { a <= b } else { a.first() < b.first() }
}

#[inline(always)]
fn bytes_of(key: &Key) -> &[u8] {
    if let Key::Bytes(bytes) = key { bytes } else { &[] }
}

pub(super) fn uniform(rows: usize, value: bool) -> BooleanBuffer {
    if value { BooleanBuffer::new_set(rows) } else { BooleanBuffer::new_unset(rows) }
}
