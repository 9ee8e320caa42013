//! Finds repeated keys, of which Hive text keeps only the first.

use std::collections::HashSet;
use std::ops::Range;

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_buffer::{BooleanBuffer, Buffer};
use pilaster_scan::layout::ByteValues;

/// The keys of a map array, each as bytes that are equal when the keys are.
pub enum MapKeys<'a> {
    Bytes(ByteValues<'a>),
    Fixed {
        values: Buffer,
        width: usize,
    },
    Booleans(&'a BooleanBuffer),
    /// Hive has no such keys.
    Nested,
}

impl<'a> MapKeys<'a> {
    pub fn of(keys: &'a dyn Array) -> Self {
        if let Some(width) = keys.data_type().primitive_width() {
            let data = keys.to_data();
            return Self::Fixed { values: data.buffers()[0].slice(data.offset() * width), width };
        }
        let booleans = || keys.as_boolean_opt().map_or(Self::Nested, |keys| Self::Booleans(keys.values()));
        ByteValues::of(keys).map_or_else(|_| booleans(), Self::Bytes)
    }

    fn get(&self, entry: usize) -> &[u8] {
        match self {
            Self::Bytes(values) => values.get(entry),
            Self::Fixed { values, width } => &values[entry * width..][..*width],
            Self::Booleans(values) if values.value(entry) => &[1],
            Self::Booleans(_) | Self::Nested => &[],
        }
    }

    /// Those of one map's entries that are `present` and have the key of an earlier one.
    pub fn repeats(&self, entries: Range<usize>, present: impl Fn(usize) -> bool) -> Vec<usize> {
        const WORTH_HASHING: usize = 16;
        let all = || entries.clone().filter(|&entry| present(entry));
        match self {
            Self::Nested => Vec::new(),
            _ if entries.len() < WORTH_HASHING => {
                let earlier = |entry| all().take_while(move |&other| other < entry);
                all().filter(|&entry| earlier(entry).any(|other| self.get(other) == self.get(entry))).collect()
            }
            _ => {
                let mut seen = HashSet::new();
                all().filter(|&entry| !seen.insert(self.get(entry))).collect()
            }
        }
    }
}
