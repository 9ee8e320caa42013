//! Changes the types and layouts of arrays without changing a value.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal64Type, Decimal128Type, Int32Type};
use arrow_array::{Array, ArrayRef, Decimal128Array, DictionaryArray, Int32Array, RecordBatch, new_null_array};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{DataType, Field, Fields, SchemaRef, TimeUnit};
use pilaster_encoding::flatten::flatten;

use crate::calendar::NANOS_PER_SECOND;
use crate::hive_type::{fraction_digits, type_text};
use crate::layout::{self, TimestampValues, WIDE_TIMESTAMP};
use crate::types::{TIMESTAMP, TextLimit, child_fields, field_matcher, logical_type, matching_field};
use crate::{Error, Result, spell};

/// What a conformed array must be.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Target {
    /// Any layout of the given logical type. Arrays that already are one pass untouched.
    AnyLayout,
    /// The same, but a timestamp that needs the wide layout is an error.
    AnyButWide,
    /// Exactly the given Arrow type.
    Exact,
}

/// Gives `batch` the types of `schema`. Columns and struct fields are matched by name, and missing ones are NULL.
///
/// A value that the new type cannot hold is an error.
pub fn conform(batch: &RecordBatch, schema: &SchemaRef, target: Target) -> Result<RecordBatch> {
    let columns =
        conform_fields(batch.schema_ref().fields(), batch.columns(), batch.num_rows(), schema.fields(), target)?;
    layout::batch_of(schema, columns, batch.num_rows())
}

fn conform_fields(
    from: &Fields,
    arrays: &[ArrayRef],
    rows: usize,
    to: &Fields,
    target: Target,
) -> Result<Vec<ArrayRef>> {
    let matching = field_matcher(from, to);
    let conform_field = |(position, field): (usize, &Arc<Field>)| match matching(position) {
        Some(found) => conform_array(&arrays[found], field.data_type(), target).map_err(|e| e.in_column(field.name())),
        None => Ok(new_null_array(field.data_type(), rows)),
    };
    to.iter().enumerate().map(conform_field).collect()
}

/// [`conform`] for one array.
pub fn conform_array(array: &ArrayRef, to: &DataType, target: Target) -> Result<ArrayRef> {
    use DataType::*;
    let from = array.data_type();
    if from == to || is_layout(array, to, target) {
        return Ok(array.clone());
    }
    match (from, to) {
        (Null, _) => Ok(new_null_array(to, array.len())),
        (_, Dictionary(_, values)) => as_dictionary(array, values),
        (Dictionary(..), _) if target != Target::Exact && is_carried_dictionary(array, to) => as_dictionary(array, to),
        (Dictionary(_, values), Utf8View) if matches!(**values, Utf8 | Utf8View) => cast(array, to),
        (Dictionary(_, values), _) => {
            conform_array(&flatten(array).map_or_else(|| cast(array, values), Ok)?, to, target)
        }
        (Utf8View, Utf8) | (BinaryView, Binary) => flatten(array).map_or_else(|| cast(array, to), Ok),
        (Decimal64(held_precision, held_scale), Decimal128(precision, scale))
            if held_precision <= precision && held_scale == scale =>
        {
            let wide = array.as_primitive::<Decimal64Type>().unary::<_, Decimal128Type>(i128::from);
            Ok(Arc::new(wide.with_data_type(to.clone())))
        }
        (RunEndEncoded(_, values), _) => conform_array(&cast(array, values.data_type())?, to, target),
        (LargeList(item) | FixedSizeList(item, _) | ListView(item) | LargeListView(item), List(_)) => {
            conform_array(&cast(array, &List(item.clone()))?, to, target)
        }
        (List(_), List(item)) | (Map(..), Map(item, _)) => {
            let (offsets, items) = layout::collection_parts(array)?;
            let items = match (items.as_struct_opt(), item.data_type(), to) {
                // Writers name a map's key and value differently.
                (Some(entries), Struct(pair), Map(..)) => conform_entries(entries, pair, target),
                _ => conform_array(&items, item.data_type(), target),
            };
            let to_row = |item: u64| offsets.partition_point(|&start| start as u64 <= item).saturating_sub(1) as u64;
            let items = items.map_err(|error| match error.row() {
                Some(item) => error.at_row(to_row(item)),
                None => error,
            })?;
            layout::collection_of(to, offsets.clone(), items, array.nulls().cloned())
        }
        (Struct(held), Struct(fields)) => {
            let columns = conform_fields(held, array.as_struct().columns(), array.len(), fields, target)?;
            Ok(Arc::new(layout::struct_of(fields, columns, array.nulls().cloned(), array.len())?))
        }
        (Union(held, held_mode), Union(fields, mode))
            if held_mode == mode && held.iter().map(|v| v.0).eq(fields.iter().map(|v| v.0)) =>
        {
            let union = array.as_union();
            let variants = fields.iter().map(|(id, field)| conform_array(union.child(id), field.data_type(), target));
            layout::union_of(
                fields,
                union.type_ids().clone(),
                union.offsets().cloned(),
                variants.collect::<Result<_>>()?,
            )
        }
        (Timestamp(..), _) if *to == WIDE_TIMESTAMP => wide_timestamps(array),
        (_, Timestamp(unit, _)) if TimestampValues::of(array).is_ok() => match timestamps_in(array, to, *unit) {
            Err(_) if target == Target::AnyLayout && *unit == TimeUnit::Nanosecond => wide_timestamps(array),
            ticks => ticks,
        },
        _ if converts(&logical_type(from), &logical_type(to)) => cast_exactly(array, to),
        _ => Err(cannot_convert(&logical_type(from), &logical_type(to))),
    }
}

fn conform_entries(entries: &arrow_array::StructArray, pair: &Fields, target: Target) -> Result<ArrayRef> {
    let columns =
        entries.columns().iter().zip(pair).map(|(column, field)| conform_array(column, field.data_type(), target));
    Ok(Arc::new(layout::struct_of(pair, columns.collect::<Result<_>>()?, None, entries.len())?))
}

fn is_layout(array: &dyn Array, logical: &DataType, target: Target) -> bool {
    use DataType::*;
    match (array.data_type(), logical) {
        _ if target == Target::Exact => false,
        (Utf8View, Utf8) | (BinaryView, Binary) => true,
        (Decimal64(held_precision, held_scale), Decimal128(precision, scale)) => {
            (held_precision, held_scale) == (precision, scale)
        }
        (Dictionary(keys, values), _) => {
            **keys == Int32
                && matches!(**values, Utf8 | Binary | Utf8View | BinaryView)
                && is_carried_dictionary(array, logical)
        }
        (held, Timestamp(TimeUnit::Nanosecond, _)) => target == Target::AnyLayout && *held == WIDE_TIMESTAMP,
        _ => false,
    }
}

fn is_carried_dictionary(array: &dyn Array, logical: &DataType) -> bool {
    matches!(logical, DataType::Utf8 | DataType::Binary)
        && logical_type(array.data_type()) == *logical
        && array.as_any_dictionary().values().null_count() == 0
}

/// A dictionary with `Int32` keys. An array that has none becomes its own dictionary, with no hashing.
fn as_dictionary(array: &ArrayRef, value_type: &DataType) -> Result<ArrayRef> {
    let (keys, values) = match array.as_any_dictionary_opt() {
        Some(dictionary) => {
            let keys = cast_with_options(dictionary.keys(), &DataType::Int32, &CHECKED)?;
            (keys.as_primitive::<Int32Type>().clone(), dictionary.values().clone())
        }
        None => match array.nulls().filter(|nulls| nulls.null_count() > 0) {
            None => ((0..array.len() as i32).collect(), array.clone()),
            Some(nulls) => {
                let mut keys: Vec<i32> = (0..array.len() as i32).collect();
                layout::spread_over_nulls(&mut keys, nulls);
                let values = arrow_select::filter::filter(array, &nulls.inner().clone().into())?;
                (Int32Array::new(keys.into(), Some(nulls.clone())), values)
            }
        },
    };
    Ok(Arc::new(DictionaryArray::try_new(keys, conform_array(&values, value_type, Target::Exact)?)?))
}

const CHECKED: CastOptions = CastOptions { safe: false, format_options: arrow_cast::display::FormatOptions::new() };

fn cast(array: &dyn Array, to: &DataType) -> Result<ArrayRef> {
    Ok(cast_with_options(array, to, &CHECKED)?)
}

/// A cast that fails at the first value it would change.
fn cast_exactly(array: &dyn Array, to: &DataType) -> Result<ArrayRef> {
    let converted = arrow_cast::cast(array, to)?;
    let misfit = if to.is_floating() && array.data_type().is_integer() {
        let restored = arrow_cast::cast(&converted, array.data_type())?;
        let differs = |row: &usize| restored.slice(*row, 1) != array.slice(*row, 1);
        (restored.as_ref() != array).then(|| (0..array.len()).find(differs)).flatten()
    } else {
        let is_lost = |row: &usize| converted.is_null(*row) && array.is_valid(*row);
        (converted.null_count() > array.null_count()).then(|| (0..array.len()).find(is_lost)).flatten()
    };
    let Some(row) = misfit else { return Ok(converted) };
    let value = arrow_cast::display::array_value_to_string(array, row)?;
    let message = format!("{value:.40} does not fit {}", type_name(to));
    Err(Error::bad_value(message).at_row(row as u64).with_help("declare a type that holds it"))
}

/// Checks the strings in `array` against the `char` and `varchar` lengths in `field`, whose type it has.
pub fn check_text_limits(array: &dyn Array, field: &Field) -> Result<()> {
    if let Some(limit) = TextLimit::of(field) {
        let values = layout::ByteValues::of(array)?;
        let check = |row: usize| limit.measure(values.get(row)).map(drop).map_err(|error| error.at_row(row as u64));
        return (0..array.len()).filter(|&row| array.is_valid(row)).try_for_each(check);
    }
    let children = array.to_data().child_data().iter().cloned().map(arrow_array::make_array).collect::<Vec<_>>();
    children.iter().zip(child_fields(field.data_type())).try_for_each(|(child, field)| check_text_limits(child, field))
}

fn type_name(data_type: &DataType) -> String {
    type_text(&Field::new("", data_type.clone(), true))
}

/// Whether each value of one logical leaf type either converts exactly to another or fails a check.
fn converts(from: &DataType, to: &DataType) -> bool {
    use DataType::*;
    match (from, to) {
        (Float16, Float32 | Float64) | (Float32, Float64) => true,
        (Utf8 | Binary | FixedSizeBinary(_), Utf8 | Binary) => true,
        (Decimal128(_, held) | Decimal256(_, held), Decimal128(_, scale) | Decimal256(_, scale)) => held <= scale,
        (_, Decimal128(_, 0..) | Float32 | Float64) if from.is_integer() => true,
        (Timestamp(_, held), Timestamp(_, zone)) => held.is_some() == zone.is_some(),
        _ => from == to || from.is_null() || (from.is_integer() && to.is_integer()),
    }
}

/// Refuses a change of logical type that [`conform`] cannot make, before any rows are read.
pub fn check_conversion(from: &DataType, to: &DataType) -> Result<()> {
    use DataType::*;
    let check_pairs = |from: &DataType, to: &DataType| {
        let pairs = child_fields(from).into_iter().zip(child_fields(to));
        pairs.into_iter().try_for_each(|(from, to)| check_conversion(from.data_type(), to.data_type()))
    };
    match (from, to) {
        _ if converts(from, to) => Ok(()),
        (List(_), List(_)) => check_pairs(from, to),
        (Union(held, _), Union(fields, _)) if held.len() == fields.len() => check_pairs(from, to),
        (Map(held, _), Map(entries, _)) => check_pairs(held.data_type(), entries.data_type()),
        (Struct(held), Struct(fields)) if (0..fields.len()).all(|at| matching_field(held, fields, at).is_none()) => {
            Err(cannot_convert(from, to))
        }
        (Struct(held), Struct(fields)) => fields.iter().enumerate().try_for_each(|(position, field)| {
            let Some(found) = matching_field(held, fields, position) else { return Ok(()) };
            check_conversion(held[found].data_type(), field.data_type()).map_err(|error| error.in_column(field.name()))
        }),
        _ => Err(cannot_convert(from, to)),
    }
}

fn cannot_convert(from: &DataType, to: &DataType) -> Error {
    Error::unsupported(format!("{} cannot be read as {} without changing values", type_name(from), type_name(to)))
}

fn wide_timestamps(array: &dyn Array) -> Result<ArrayRef> {
    let values = TimestampValues::of(array)?;
    let nanos = (0..array.len()).map(|row| {
        let (seconds, nanos) = values.get(row);
        i128::from(seconds) * i128::from(NANOS_PER_SECOND) + i128::from(nanos)
    });
    Ok(Arc::new(Decimal128Array::new(nanos.collect(), array.nulls().cloned()).with_data_type(WIDE_TIMESTAMP)))
}

fn timestamps_in(array: &dyn Array, to: &DataType, unit: TimeUnit) -> Result<ArrayRef> {
    let values = TimestampValues::of(array)?;
    let tick = layout::nanos_per_tick(unit);
    let exact_ticks = |row| match (values, unit) {
        // The usual case, with a divisor that the compiler knows.
        (TimestampValues::Ticks(nanos, TimeUnit::Nanosecond), TimeUnit::Microsecond) => {
            Some(nanos[row] / 1000).filter(|micros| micros * 1000 == nanos[row])
        }
        _ => {
            let (seconds, nanos) = values.get(row);
            let ticks = i128::from(seconds) * i128::from(NANOS_PER_SECOND / tick) + i128::from(i64::from(nanos) / tick);
            i64::try_from(ticks).ok().filter(|_| i64::from(nanos) % tick == 0)
        }
    };
    let mut ticks = vec![0; array.len()];
    for (row, slot) in ticks.iter_mut().enumerate() {
        match exact_ticks(row) {
            Some(exact) => *slot = exact,
            None if array.is_null(row) => {}
            None => return Err(timestamp_misfit(values.get(row), unit).at_row(row as u64)),
        }
    }
    layout::ticks_array(to, ticks.into(), array.nulls().cloned())
}

fn timestamp_misfit((seconds, nanos): (i64, u32), unit: TimeUnit) -> Error {
    let value = spell::to_string(|out| spell::timestamp(seconds, nanos, out));
    let digits = fraction_digits(unit);
    let wider = if unit == TimeUnit::Nanosecond { WIDE_TIMESTAMP } else { TIMESTAMP };
    Error::bad_value(format!("{value} does not fit a 64-bit timestamp with {digits} decimal places"))
        .with_wider_type(wider)
}
