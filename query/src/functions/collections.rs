//! Arrays, maps and structs.

use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, StructArray, UInt32Array, make_comparator, new_empty_array};
use datafusion::arrow::buffer::OffsetBuffer;
use datafusion::arrow::compute::{
    LexicographicalComparator, SortColumn, SortOptions, interleave, is_null, nullif, take,
};
use datafusion::arrow::datatypes::{DataType, Fields};
use datafusion::functions_nested as engine;
use datafusion::logical_expr::lit;
use datafusion::scalar::ScalarValue;
use pilaster_scan::layout::{collection_of, collection_parts};
use pilaster_scan::types::child_fields;
use pilaster_scan::{Error, Result};

use super::kernel::{Batch, Row, batchwise, reused};
use super::{Call, Context, Function};
use crate::error::{FromEngine, unknown, wrong};
use crate::typed::Typed;
use crate::types::Type;

pub(super) const FUNCTIONS: &[Function] = &[
    ("array", |call| {
        let (items, item) = of_one_type(call.context, call.arguments)?;
        let (ty, item) = (Type::array(item.clone()), item.arrow());
        Ok(batchwise("array", items, ty.clone(), move |batch| {
            let width = batch.arrays.len();
            let picks = (0..batch.rows).flat_map(|row| (0..width).map(move |position| (position, row)));
            collection_of(
                &ty.arrow(),
                OffsetBuffer::from_repeated_length(width, batch.rows),
                gather(batch, 0..width, picks, &item)?,
                None,
            )
        }))
    }),
    ("map", map),
    ("struct", |call| {
        Ok(new_struct(call.arguments.into_iter().zip(1..).map(|(own, number)| (format!("col{number}"), own)).collect()))
    }),
    ("named_struct", |call| {
        let (pairs, odd) = call.arguments.as_chunks();
        let named = |[name, value]: &[Typed; 2]| Some((name.constant_text()?.to_lowercase(), value.clone()));
        let fields =
            pairs.iter().map(named).collect::<Option<Vec<_>>>().filter(|own| odd.is_empty() && !own.is_empty());
        fields
            .map_or_else(|| wrong("`named_struct` takes constant names and values in turns"), |own| Ok(new_struct(own)))
    }),
    ("index", index),
    ("size", |mut call| match call.exactly()? {
        [own @ Typed { ty: Type::Array(_) | Type::Map(..) | Type::Void, .. }] => {
            Ok(reused(datafusion_spark::function::collection::size(), vec![own], Type::Int))
        }
        [own] => call.mismatch(&[&own.ty]),
    }),
    ("map_keys map_values", |mut call| {
        let ([own], wants_keys) = (call.exactly()?, call.name == "map_keys");
        let Type::Map(key, value) = own.ty.clone() else { return call.mismatch(&[&own.ty]) };
        or_empty(of_each_item(call.name, own, usize::from(!wants_keys), if wants_keys { *key } else { *value }))
    }),
    ("sort_array", |mut call| match call.exactly()? {
        [own @ Typed { ty: Type::Array(_), .. }] => {
            Ok(reused(engine::sort::array_sort_udf(), vec![own.clone()], own.ty))
        }
        [own] => call.mismatch(&[&own.ty]),
    }),
    ("sort_array_by", sort_by_fields),
    ("array_contains", |mut call| {
        let [array, wanted] = call.exactly()?;
        let common = if let Type::Array(item) = &array.ty { item.common_for_comparing(&wanted.ty) } else { None };
        let Some(item) = common else { return call.mismatch(&[&array.ty, &wanted.ty]) };
        let arguments = vec![call.context.cast(array, &Type::array(item.clone()))?, call.context.cast(wanted, &item)?];
        Ok(batchwise("array_contains", arguments, Type::Boolean, |batch| {
            let find = finder(batch, &collection_parts(&batch.arrays[0])?.1)?;
            batch.values(&DataType::Boolean, &mut |row| Some(find(row).is_some()))
        }))
    }),
];

/// An empty array in place of NULL.
pub(super) fn or_empty(array: Typed) -> Result<Typed> {
    let empty = Typed::new(lit(ScalarValue::new_default(&array.ty.arrow()).ours()?), array.ty.clone());
    Ok(reused(datafusion::functions::core::coalesce(), vec![array, empty.clone()], empty.ty))
}

/// `sort_array_by(array, 'field', ..., 'desc')`
fn sort_by_fields(call: Call) -> Result<Typed> {
    call.count(2, usize::MAX)?;
    let Some(mut names) = call.arguments[1..]
        .iter()
        .map(|own| own.constant_text().map(|own| own.to_lowercase()))
        .collect::<Option<Vec<_>>>()
    else {
        return wrong("`sort_array_by` takes an array, and constant names of fields");
    };
    let descending =
        names.len() > 1 && names.pop_if(|last| last == "asc" || last == "desc").is_some_and(|last| last == "desc");
    let array = call.arguments[0].clone();
    let keys = names.iter().map(|name| field(array.clone(), name)).collect::<Result<Vec<_>>>()?;
    if !matches!(array.ty, Type::Array(_)) {
        return call.mismatch(&[&array.ty]);
    }
    let (ty, name) = (array.ty.clone(), if descending { "sort_array_by_desc" } else { "sort_array_by" });
    Ok(batchwise(name, [vec![array], keys].concat(), ty.clone(), move |batch| {
        let (offsets, items) = collection_parts(&batch.arrays[0])?;
        let options = Some(SortOptions { descending, nulls_first: !descending });
        let keys = batch.arrays[1..].iter().map(|own| Ok(SortColumn { values: collection_parts(own)?.1, options }));
        let compare = LexicographicalComparator::try_new(&keys.collect::<Result<Vec<_>>>()?)?;
        let mut picks: Vec<u32> = (0..items.len() as u32).collect();
        offsets.windows(2).for_each(|own| {
            picks[own[0] as usize..own[1] as usize].sort_by(|a, b| compare.compare(*a as usize, *b as usize))
        });
        collection_of(
            &ty.arrow(),
            offsets.clone(),
            take(&items, &UInt32Array::from(picks), None)?,
            batch.arrays[0].nulls().cloned(),
        )
    }))
}

/// As in Hive, values that are all NULL are strings.
fn of_one_type(context: &Context, mut values: Vec<Typed>) -> Result<(Vec<Typed>, Type)> {
    let count = values.len();
    if values.iter().all(|own| own.ty == Type::Void) {
        values.push(Typed::null(Type::String)?);
    }
    context.unified(values, Type::common).map(|(values, ty)| (values.into_iter().take(count).collect(), ty))
}

/// The values of some arguments that `picks` name, each by its place among those arguments and its row.
fn gather(
    batch: &Batch,
    arguments: Range<usize>,
    picks: impl Iterator<Item = (usize, usize)>,
    data_type: &DataType,
) -> Result<ArrayRef> {
    let arrays: Vec<&dyn Array> = batch.arrays[arguments].iter().map(AsRef::as_ref).collect();
    let picks: Vec<_> = picks.map(|(position, row)| (position, row.min(arrays[position].len() - 1))).collect();
    Ok(if arrays.is_empty() { new_empty_array(data_type) } else { interleave(&arrays, &picks)? })
}

fn fields_of(data_type: &DataType) -> Fields {
    child_fields(data_type).into_iter().cloned().collect()
}

fn new_struct(fields: Vec<(String, Typed)>) -> Typed {
    let ty = Type::Struct(fields.iter().map(|(name, own)| (name.clone(), own.ty.clone())).collect());
    let held = fields_of(&ty.arrow());
    batchwise("struct", fields.into_iter().map(|(_, own)| own).collect(), ty, move |batch| {
        let columns = (0..held.len()).map(|position| batch.full(position)).collect::<Result<_>>()?;
        Ok(Arc::new(StructArray::try_new_with_length(held.clone(), columns, None, batch.rows)?))
    })
}

/// A later value replaces an earlier one with its key.
fn map(call: Call) -> Result<Typed> {
    let (pairs, []) = call.arguments.as_chunks::<2>() else { return wrong("`map` takes keys and values in turns") };
    let half = |side: usize| of_one_type(call.context, pairs.iter().map(|pair| pair[side].clone()).collect());
    let ((keys, key), (values, value), width) = (half(0)?, half(1)?, pairs.len());
    if !key.is_primitive() {
        return wrong(format!("a map's key cannot be {key}"));
    }
    let (halves, ty) = ([key.arrow(), value.arrow()], Type::Map(key.into(), value.into()));
    let data_type = ty.arrow();
    Ok(batchwise("map", [keys, values].concat(), ty, move |batch| {
        let all = gather(
            batch,
            0..width,
            (0..batch.rows).flat_map(|row| (0..width).map(move |position| (position, row))),
            &halves[0],
        )?;
        if all.null_count() > 0 {
            return Err(Error::bad_value("a map's key cannot be NULL").with_help("give it a value with nvl"));
        }
        let compare = make_comparator(&all, &all, SortOptions::default())?;
        let (mut firsts, mut lasts, mut lengths) = (Vec::new(), Vec::new(), Vec::new());
        for row in 0..batch.rows {
            let same = |a: usize, b: &usize| compare(row * width + a, row * width + b).is_eq();
            let before = firsts.len();
            for position in (0..width).filter(|own| !(0..*own).any(|earlier| same(earlier, own))) {
                firsts.push((position, row));
                lasts.push(((position..width).rfind(|later| same(position, later)).unwrap_or(position), row));
            }
            lengths.push(firsts.len() - before);
        }
        let columns = vec![
            gather(batch, 0..width, firsts.into_iter(), &halves[0])?,
            gather(batch, width..2 * width, lasts.into_iter(), &halves[1])?,
        ];
        let entries = StructArray::try_new(fields_of(child_fields(&data_type)[0].data_type()), columns, None)?;
        collection_of(&data_type, OffsetBuffer::from_lengths(lengths), Arc::new(entries), None)
    }))
}

/// The items of the first argument in one row.
pub(super) fn items_in(offsets: &[i32], row: Row) -> Option<Range<usize>> {
    row.place(0).map(|at| offsets[at] as usize..offsets[at + 1] as usize)
}

/// Finds the second argument among a row's `candidates`, of which there is one for each item of the first.
fn finder<'a>(batch: &'a Batch, candidates: &ArrayRef) -> Result<impl Fn(Row) -> Option<usize> + use<'a>> {
    let (offsets, compare) =
        (collection_parts(&batch.arrays[0])?.0, make_comparator(candidates, &batch.arrays[1], SortOptions::default())?);
    Ok(move |row: Row| {
        row.place(1).and_then(|wanted| items_in(offsets, row)?.find(|item| compare(*item, wanted).is_eq()))
    })
}

fn picked(batch: &Batch, values: &ArrayRef, pick: impl Fn(Row) -> Option<usize>) -> Result<ArrayRef> {
    let mut picks = Vec::with_capacity(batch.rows);
    batch.visit(|row| picks.push(pick(row).map(|own| own as u32)))?;
    Ok(take(values, &UInt32Array::from(picks), None)?)
}

/// `array[0]` and `map['key']`.
fn index(mut call: Call) -> Result<Typed> {
    let [whole, index] = call.exactly()?;
    match whole.ty.clone() {
        Type::Array(item) => Ok(batchwise("index", vec![whole, call.converted(index, 'i')?], *item, |batch| {
            let (offsets, items) = collection_parts(&batch.arrays[0])?;
            picked(batch, &items, |row| items_in(offsets, row)?.nth(usize::try_from(row.integer(1)?).ok()?))
        })),
        Type::Map(key, value) => {
            let common = key.common(&index.ty).filter(|_| !index.ty.is_text()).unwrap_or(*key);
            let arguments = vec![
                call.context.cast(whole, &Type::Map(common.clone().into(), value.clone()))?,
                call.context.convert(index, &common)?,
            ];
            Ok(batchwise("index", arguments, *value, |batch| {
                let map = batch.arrays[0].as_map();
                picked(batch, map.values(), finder(batch, map.keys())?)
            }))
        }
        other => wrong(format!("only an array or a map takes an index, and this is {other}")),
    }
}

fn column_of(structs: &ArrayRef, position: usize) -> Result<ArrayRef> {
    let column = structs.as_struct().column(position);
    Ok(if structs.null_count() == 0 || column.data_type().is_null() {
        column.clone()
    } else {
        nullif(column, &is_null(structs)?)?
    })
}

/// An array of one field of each struct in an array, or of each entry of a map.
fn of_each_item(name: &str, whole: Typed, position: usize, item: Type) -> Typed {
    let ty = Type::array(item);
    batchwise(name, vec![whole], ty.clone(), move |batch| {
        let (offsets, items) = collection_parts(&batch.arrays[0])?;
        collection_of(&ty.arrow(), offsets.clone(), column_of(&items, position)?, batch.arrays[0].nulls().cloned())
    })
}

/// A field of a struct, or of each struct in an array.
pub(crate) fn field(whole: Typed, name: &str) -> Result<Typed> {
    let (is_array, inner) = if let Type::Array(item) = &whole.ty { (true, &**item) } else { (false, &whole.ty) };
    let Type::Struct(fields) = inner else { return wrong(format!("{} has no field `{name}`", whole.ty)) };
    let position = fields.iter().position(|(own, _)| own == name);
    let position = position.ok_or_else(|| unknown("field", name, fields.iter().map(|(own, _)| own.as_str())))?;
    let (name, ty) = (format!(".{name}"), fields[position].1.clone());
    Ok(match is_array {
        true => of_each_item(&name, whole, position, ty),
        false => batchwise(&name, vec![whole], ty, move |batch| column_of(&batch.arrays[0], position)),
    })
}
