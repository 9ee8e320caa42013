//! The layouts that a logical type may have in a batch, at any depth and differently from batch to batch.
//!
//! | Logical type | Other layouts |
//! | --- | --- |
//! | `Utf8`, `Binary` | The view type; a dictionary with `Int32` keys over either, with no NULL among its values |
//! | `Decimal128` of up to 18 digits | `Decimal64` |
//! | `Timestamp` in nanoseconds | [`WIDE_TIMESTAMP`], when a value is outside the years 1677 to 2262 |

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::*;
use arrow_buffer::{NullBuffer, OffsetBuffer, ScalarBuffer};
use arrow_schema::{DataType, FieldRef, Fields, Schema, SchemaRef, TimeUnit, UnionFields};
use pilaster_encoding::simd::vectorized;

use crate::calendar::NANOS_PER_SECOND;
use crate::hive_type::fraction_digits;
use crate::types::with_type;
use crate::{Error, Result};

/// Seconds since 1970 with nine decimal places: every timestamp, at twice the size.
pub const WIDE_TIMESTAMP: DataType = DataType::Decimal128(28, 9);

/// The most digits that a `Decimal64` holds.
pub const NARROW_DECIMAL_DIGITS: u8 = 18;

fn fields_of(logical: &Fields, columns: &[ArrayRef]) -> Fields {
    logical.iter().zip(columns).map(|(field, column)| with_type(field, column.data_type().clone())).collect()
}

/// A batch of `rows` rows with the names of `schema` and the layouts of `columns`.
pub fn batch_of(schema: &SchemaRef, columns: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
    let same = schema.fields().iter().zip(&columns).all(|(field, column)| field.data_type() == column.data_type());
    let schema = if same { schema.clone() } else { Arc::new(Schema::new(fields_of(schema.fields(), &columns))) };
    Ok(RecordBatch::try_new_with_options(schema, columns, &RecordBatchOptions::new().with_row_count(Some(rows)))?)
}

/// A struct array with the names of `fields` and the layouts of `columns`.
pub fn struct_of(
    fields: &Fields,
    columns: Vec<ArrayRef>,
    nulls: Option<NullBuffer>,
    rows: usize,
) -> Result<StructArray> {
    Ok(StructArray::try_new_with_length(fields_of(fields, &columns), columns, nulls, rows)?)
}

/// A list or map array of type `logical`, over `items` in any layout. A map's items are the struct of its entries.
pub fn collection_of(
    logical: &DataType,
    offsets: OffsetBuffer<i32>,
    items: ArrayRef,
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef> {
    let retyped = |field: &FieldRef| with_type(field, items.data_type().clone());
    match (logical, items.as_struct_opt()) {
        (DataType::Map(entries, sorted), Some(pairs)) => {
            Ok(Arc::new(MapArray::try_new(retyped(entries), offsets, pairs.clone(), nulls, *sorted)?))
        }
        (DataType::List(item), _) => Ok(Arc::new(ListArray::try_new(retyped(item), offsets, items, nulls)?)),
        _ => Err(not_a_layout(items.as_ref(), "map entries")),
    }
}

/// A union array with the names of `fields` and the layouts of `variants`.
pub fn union_of(
    fields: &UnionFields,
    type_ids: ScalarBuffer<i8>,
    offsets: Option<ScalarBuffer<i32>>,
    variants: Vec<ArrayRef>,
) -> Result<ArrayRef> {
    let fields =
        fields.iter().zip(&variants).map(|((id, field), array)| (id, with_type(field, array.data_type().clone())));
    Ok(Arc::new(UnionArray::try_new(fields.collect(), type_ids, offsets, variants)?))
}

/// The offsets and items of a list or map.
pub fn collection_parts(array: &dyn Array) -> Result<(&OffsetBuffer<i32>, ArrayRef)> {
    match array.data_type() {
        DataType::List(_) => Ok((array.as_list::<i32>().offsets(), array.as_list::<i32>().values().clone())),
        DataType::Map(..) => Ok((array.as_map().offsets(), Arc::new(array.as_map().entries().clone()))),
        _ => Err(not_a_layout(array, "a list or map")),
    }
}

/// A nested array with other layouts of its children, in the order of its `ArrayData`.
pub(crate) fn with_children(array: &dyn Array, mut children: Vec<ArrayRef>) -> Result<ArrayRef> {
    let nulls = array.nulls().cloned();
    match array.data_type() {
        DataType::Struct(fields) => Ok(Arc::new(struct_of(fields, children, nulls, array.len())?)),
        DataType::Union(fields, _) => {
            union_of(fields, array.as_union().type_ids().clone(), array.as_union().offsets().cloned(), children)
        }
        collection => collection_of(collection, collection_parts(array)?.0.clone(), children.remove(0), nulls),
    }
}

pub fn not_a_layout(array: &dyn Array, expected: &str) -> Error {
    Error::invalid_argument(format!("an array of {} was given for {expected}", array.data_type()))
}

/// Strings or binary values without a dictionary.
#[derive(Clone, Copy)]
pub enum FlatBytes<'a> {
    Offsets { offsets: &'a [i32], data: &'a [u8] },
    Strings(&'a StringViewArray),
    Binaries(&'a BinaryViewArray),
}

impl<'a> FlatBytes<'a> {
    pub fn of(array: &'a dyn Array) -> Result<Self> {
        Ok(match array.data_type() {
            DataType::Utf8 => {
                let array = array.as_string::<i32>();
                Self::Offsets { offsets: array.value_offsets(), data: array.value_data() }
            }
            DataType::Binary => {
                let array = array.as_binary::<i32>();
                Self::Offsets { offsets: array.value_offsets(), data: array.value_data() }
            }
            DataType::Utf8View => Self::Strings(array.as_string_view()),
            DataType::BinaryView => Self::Binaries(array.as_binary_view()),
            _ => return Err(not_a_layout(array, "strings")),
        })
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> &'a [u8] {
        match *self {
            Self::Offsets { offsets, data } => &data[offsets[index] as usize..offsets[index + 1] as usize],
            Self::Strings(array) => array.value(index).as_bytes(),
            Self::Binaries(array) => array.value(index),
        }
    }
}

/// Strings or binary values in any layout.
#[derive(Clone, Copy)]
pub struct ByteValues<'a> {
    /// The values themselves, or the dictionary if there are `keys`.
    pub flat: FlatBytes<'a>,
    pub keys: Option<&'a [i32]>,
}

impl<'a> ByteValues<'a> {
    pub fn of(array: &'a dyn Array) -> Result<Self> {
        Ok(match array.as_dictionary_opt::<Int32Type>() {
            Some(array) => Self { flat: FlatBytes::of(array.values())?, keys: Some(array.keys().values()) },
            None => Self { flat: FlatBytes::of(array)?, keys: None },
        })
    }

    /// The value in a row that is not NULL.
    #[inline(always)]
    pub fn get(&self, row: usize) -> &'a [u8] {
        self.flat.get(self.keys.map_or(row, |keys| keys[row] as usize))
    }
}

/// Calls `visit` with each row that is not NULL.
#[inline(always)]
pub fn for_each_valid(array: &dyn Array, visit: impl FnMut(usize)) {
    match array.nulls().filter(|nulls| nulls.null_count() > 0) {
        Some(nulls) => nulls.valid_indices().for_each(visit),
        None => (0..array.len()).for_each(visit),
    }
}

/// Moves the values at the front of `values` to the rows that are not NULL, and zeroes the other rows.
pub fn spread_over_nulls<T: Copy + Default>(values: &mut [T], nulls: &NullBuffer) {
    let mut unplaced = nulls.len() - nulls.null_count();
    let words: Vec<u64> = nulls.inner().bit_chunks().iter_padded().collect();
    for (index, &word) in words.iter().enumerate().rev() {
        let start = index * 64;
        // A few NULLs leave long stretches, which move whole.
        if word.count_zeros() <= 4 && start + 64 <= nulls.len() {
            let (mut end, mut gaps) = (start + 64, !word);
            loop {
                let first = start + 64 - gaps.leading_zeros() as usize;
                unplaced -= end - first;
                values.copy_within(unplaced..unplaced + end - first, first);
                if gaps == 0 {
                    break;
                }
                end = first - 1;
                values[end] = T::default();
                gaps ^= 1 << (end - start);
            }
            continue;
        }
        for row in (start..nulls.len().min(start + 64)).rev() {
            let valid = word >> (row - start) & 1 == 1;
            unplaced -= usize::from(valid);
            let value = values[unplaced];
            values[row] = if valid { value } else { T::default() };
        }
    }
}

/// Unscaled decimals of up to 38 digits in either layout.
#[derive(Clone, Copy)]
pub enum DecimalValues<'a> {
    Narrow(&'a [i64]),
    Wide(&'a [i128]),
}

impl<'a> DecimalValues<'a> {
    pub fn of(array: &'a dyn Array) -> Result<Self> {
        match array.data_type() {
            DataType::Decimal64(..) => Ok(Self::Narrow(array.as_primitive::<Decimal64Type>().values())),
            DataType::Decimal128(..) => Ok(Self::Wide(array.as_primitive::<Decimal128Type>().values())),
            _ => Err(not_a_layout(array, "decimals")),
        }
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> i128 {
        match self {
            Self::Narrow(values) => values[row].into(),
            Self::Wide(values) => values[row],
        }
    }
}

/// Timestamps in any unit or layout.
#[derive(Clone, Copy)]
pub enum TimestampValues<'a> {
    Ticks(&'a [i64], TimeUnit),
    /// Nanoseconds.
    Wide(&'a [i128]),
}

impl<'a> TimestampValues<'a> {
    pub fn of(array: &'a dyn Array) -> Result<Self> {
        let DataType::Timestamp(unit, _) = array.data_type() else {
            let wide = array.as_primitive_opt::<Decimal128Type>().filter(|_| *array.data_type() == WIDE_TIMESTAMP);
            return wide.map(|array| Self::Wide(array.values())).ok_or_else(|| not_a_layout(array, "timestamps"));
        };
        let ticks = match unit {
            TimeUnit::Second => array.as_primitive::<TimestampSecondType>().values(),
            TimeUnit::Millisecond => array.as_primitive::<TimestampMillisecondType>().values(),
            TimeUnit::Microsecond => array.as_primitive::<TimestampMicrosecondType>().values(),
            TimeUnit::Nanosecond => array.as_primitive::<TimestampNanosecondType>().values(),
        };
        Ok(Self::Ticks(ticks, *unit))
    }

    /// Whole seconds since 1970, rounded down, and the nanoseconds after them.
    #[inline(always)]
    pub fn get(&self, row: usize) -> (i64, u32) {
        let split = |ticks: i64, per_second: i64| {
            (ticks.div_euclid(per_second), (ticks.rem_euclid(per_second) * (NANOS_PER_SECOND / per_second)) as u32)
        };
        match *self {
            Self::Ticks(ticks, TimeUnit::Second) => (ticks[row], 0),
            Self::Ticks(ticks, TimeUnit::Millisecond) => split(ticks[row], 1000),
            Self::Ticks(ticks, TimeUnit::Microsecond) => split(ticks[row], 1_000_000),
            Self::Ticks(ticks, TimeUnit::Nanosecond) => split(ticks[row], NANOS_PER_SECOND),
            Self::Wide(nanos) => {
                let per_second = i128::from(NANOS_PER_SECOND);
                (nanos[row].div_euclid(per_second) as i64, nanos[row].rem_euclid(per_second) as u32)
            }
        }
    }
}

/// The nanoseconds in one tick of `unit`.
pub fn nanos_per_tick(unit: TimeUnit) -> i64 {
    10_i64.pow(9 - fraction_digits(unit))
}

/// Ticks as an array of `data_type`, which must be a `Timestamp`.
pub fn ticks_array(data_type: &DataType, ticks: ScalarBuffer<i64>, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
    let data = Int64Array::try_new(ticks, nulls)?.into_data().into_builder().data_type(data_type.clone());
    Ok(make_array(data.build()?))
}

/// Nanosecond timestamps of type `logical` from their two parts, in the wide layout only if a value needs it.
pub fn timestamp_array(
    logical: &DataType,
    seconds: &[i64],
    nanos: &[i64],
    nulls: Option<NullBuffer>,
) -> Result<ArrayRef> {
    let parts = || seconds.iter().zip(nanos);
    const SURELY_FITS: u64 = (i64::MAX / NANOS_PER_SECOND - 3) as u64;
    let near =
        |(seconds, nanos): (&i64, &i64)| (seconds.unsigned_abs() <= SURELY_FITS) & (nanos.unsigned_abs() < 1 << 31);
    let ticks = vectorized(
        #[inline(always)]
        || {
            let all_near = parts().fold(true, |all, part| all & near(part));
            all_near.then(|| parts().map(|(seconds, nanos)| seconds * NANOS_PER_SECOND + nanos).collect::<Vec<_>>())
        },
    );
    if let Some(ticks) = ticks {
        return ticks_array(logical, ticks.into(), nulls);
    }
    let wide: Vec<i128> =
        parts().map(|(&s, &n)| i128::from(s) * i128::from(NANOS_PER_SECOND) + i128::from(n)).collect();
    match wide.iter().map(|&value| i64::try_from(value).ok()).collect::<Option<Vec<i64>>>() {
        Some(ticks) => ticks_array(logical, ticks.into(), nulls),
        None => Ok(Arc::new(Decimal128Array::try_new(wide.into(), nulls)?.with_data_type(WIDE_TIMESTAMP))),
    }
}

/// Roughly the memory that a batch's rows take. It is quick, and the same for the same batch.
pub fn batch_bytes(batch: &RecordBatch) -> usize {
    batch.columns().iter().map(|column| array_bytes(column)).sum()
}

fn array_bytes(array: &dyn Array) -> usize {
    const SAMPLED_ROWS: usize = 31;
    let rows = array.len();
    if let Some(width) = array.data_type().primitive_width() {
        return rows * width;
    }
    if let Ok((offsets, items)) = collection_parts(array) {
        let used = (offsets[rows] - offsets[0]) as usize;
        return 4 * rows + array_bytes(&items.slice(offsets[0] as usize, used));
    }
    match array.data_type() {
        DataType::Utf8 | DataType::Binary | DataType::Utf8View | DataType::BinaryView | DataType::Dictionary(..) => {
            match ByteValues::of(array) {
                Ok(ByteValues { flat: FlatBytes::Offsets { offsets, .. }, keys: None }) => {
                    4 * rows + (offsets[rows] - offsets[0]) as usize
                }
                // Each row of a dictionary counts as a value of its own, since a writer may have to spell it out.
                Ok(values) if rows > 0 => {
                    let sampled =
                        (0..SAMPLED_ROWS).map(|sample| sample * rows / SAMPLED_ROWS).filter(|&row| array.is_valid(row));
                    let lengths = sampled.map(|row| values.get(row).len());
                    let (fixed, inline) = if values.keys.is_some() { (4, 0) } else { (16, 12) };
                    fixed * rows + lengths.filter(|&length| length > inline).sum::<usize>() * rows / SAMPLED_ROWS
                }
                _ => 0,
            }
        }
        DataType::FixedSizeBinary(width) => rows * *width as usize,
        DataType::Struct(_) => array.as_struct().columns().iter().map(|column| array_bytes(column)).sum(),
        DataType::Union(fields, _) => {
            let variants = || fields.iter().map(|(id, _)| array.as_union().child(id));
            let values: usize = variants().map(|variant| variant.len()).sum();
            rows * (5 + variants().map(|variant| array_bytes(variant)).sum::<usize>() / values.max(1))
        }
        _ => rows.div_ceil(8),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn values_spread_to_the_valid_rows(valid in prop::collection::vec(prop::bool::weighted(0.95), 0..300)) {
            let mut values: Vec<usize> = (1..=valid.len()).collect();
            spread_over_nulls(&mut values, &NullBuffer::from(valid.clone()));
            let mut next = 1..;
            let expected: Vec<usize> = valid.iter().map(|&ok| if ok { next.next().unwrap() } else { 0 }).collect();
            prop_assert_eq!(values, expected);
        }
    }

    #[test]
    fn only_far_timestamps_are_wide() {
        let layout = |seconds, nanos| timestamp_array(&crate::types::TIMESTAMP, &[seconds], &[nanos], None).unwrap();
        assert_eq!(layout(9_223_372_036, 854_775_807).data_type(), &crate::types::TIMESTAMP);
        let far = layout(253_402_300_799, 999_999_999);
        assert_eq!(far.data_type(), &WIDE_TIMESTAMP);
        assert_eq!(TimestampValues::of(&far).unwrap().get(0), (253_402_300_799, 999_999_999));
        assert_eq!(TimestampValues::of(&layout(-2, 5)).unwrap().get(0), (-2, 5));
    }
}
