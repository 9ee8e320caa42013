//! What a file may ask of a reader. Runs and codecs let a few bytes stand for any amount, so size alone is no bound.

use std::fmt::Display;
use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, RecordBatch};

use crate::layout::{ByteValues, collection_parts, for_each_valid};
use crate::{Error, Result};

/// A fuzzer gets smaller limits, which its small inputs reach and under which any large allocation is a fault.
const fn scaled(most: usize) -> usize {
    if cfg!(fuzzing) { most >> 7 } else { most }
}

/// The most of something that is read or written.
#[derive(Debug, Clone, Copy)]
pub struct Limit {
    /// The largest amount that passes.
    pub most: usize,
    unit: &'static str,
    way_out: &'static str,
}

const LEAVE_OUT: &str = "leave the column out with --columns";

/// A footer or index, once decompressed.
pub const METADATA_BYTES: Limit = Limit {
    most: scaled(1 << 30),
    unit: "bytes of metadata",
    way_out: "if it is sound, write it again as several files",
};

/// Columns, with those inside nested ones.
pub const COLUMNS: Limit = Limit { most: scaled(1_000_000), unit: "columns", way_out: "divide the table" };

/// A page, dictionary or block once decompressed, and the strings of one row in one column. Offsets have 31 bits.
pub const BYTES: Limit = Limit { most: scaled(i32::MAX as usize), unit: "bytes", way_out: LEAVE_OUT };

/// The items of one row in one column, a dictionary's entries, and a page that is not read value by value.
pub const VALUES: Limit = Limit { most: scaled(1 << 27), unit: "values", way_out: LEAVE_OUT };

impl Limit {
    /// Refuses `what` if it has more than the limit.
    #[inline]
    pub fn check(self, what: &str, amount: usize) -> Result<()> {
        if amount <= self.most { Ok(()) } else { Err(self.exceeded_by(what)) }
    }

    /// The refusal of `what`.
    #[cold]
    pub fn exceeded_by(self, what: impl Display) -> Error {
        Error::unsupported(format!("{what} is over the limit of {} {}", self.most, self.unit)).with_help(self.way_out)
    }

    /// This limit with other advice for those who meet it.
    pub fn with_way_out(self, way_out: &'static str) -> Self {
        Self { way_out, ..self }
    }

    /// This limit for `stored` bytes of compressed metadata, which takes many times its size once it is parsed.
    pub fn for_compressed(self, stored: usize) -> Self {
        Self { most: self.most.min(stored.saturating_mul(256).saturating_add(scaled(16 << 20))), ..self }
    }
}

/// What one read may take for one stored column.
///
/// Batches are sized by the average row, which says nothing of a stretch of large ones. A read that outgrows its room
/// fails, and the [split](crate::columnar) tries again with fewer rows.
#[derive(Debug, Clone, Copy)]
pub struct Room {
    bytes: usize,
    values: usize,
}

impl Room {
    /// A row cannot be divided, so it has all that the limits allow.
    pub const ONE_ROW: Self = Self { bytes: BYTES.most, values: VALUES.most };

    /// The room for `rows` top-level rows.
    pub fn for_rows(rows: usize) -> Self {
        match rows {
            ..=1 => Self::ONE_ROW,
            _ if cfg!(fuzzing) => Self { bytes: 4 << 10, values: 1 << 10 },
            _ => Self { bytes: 64 << 20, values: 1 << 24 },
        }
    }

    /// Checks the bytes of strings or binary values.
    #[inline]
    pub fn check_bytes(self, bytes: usize) -> Result<()> {
        if bytes <= self.bytes { Ok(()) } else { Err(BYTES.exceeded_by("a row").needing_fewer_rows()) }
    }

    /// Checks the items of lists or maps.
    #[inline]
    pub fn check_values(self, values: usize) -> Result<()> {
        if values <= self.values { Ok(()) } else { Err(VALUES.exceeded_by("a row").needing_fewer_rows()) }
    }

    /// Checks values from a dictionary, whose entries have at most `longest` bytes, as they will be once spelled out.
    pub fn check_repeated(self, array: &dyn Array, longest: usize) -> Result<()> {
        if array.len().saturating_mul(longest) <= self.bytes {
            return Ok(());
        }
        let (values, mut bytes) = (ByteValues::of(array)?, 0);
        for_each_valid(array, |row| bytes += values.get(row).len());
        self.check_bytes(bytes)
    }
}

/// Refuses to write a row that a reader would refuse.
pub fn check_rows(batches: &[RecordBatch]) -> Result<()> {
    let mut before = 0;
    for batch in batches {
        for (column, field) in batch.columns().iter().zip(batch.schema_ref().fields()) {
            let is_over = |rows| most_items(column, rows) > VALUES.most;
            if let Some(row) =
                is_over(0..column.len()).then(|| (0..column.len()).find(|&row| is_over(row..row + 1))).flatten()
            {
                return Err(VALUES.exceeded_by("a row").in_column(field.name()).at_row((before + row) as u64));
            }
        }
        before += batch.num_rows();
    }
    Ok(())
}

/// The most items that `rows` have at any level of their lists and maps.
fn most_items(array: &dyn Array, rows: Range<usize>) -> usize {
    if let Some(members) = array.as_struct_opt() {
        return members.columns().iter().map(|member| most_items(member, rows.clone())).max().unwrap_or(0);
    }
    let Some(Ok((offsets, items))) = array.data_type().is_nested().then(|| collection_parts(array)) else { return 0 };
    let inner = offsets[rows.start] as usize..offsets[rows.end] as usize;
    inner.len().max(most_items(&items, inner))
}

/// The length of the longest value in an array of strings or bytes.
pub fn longest_value(array: &dyn Array) -> Result<usize> {
    ByteValues::of(array).map(|values| (0..array.len()).map(|row| values.get(row).len()).max().unwrap_or(0))
}
