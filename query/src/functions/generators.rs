//! Functions that give rows, for `LATERAL VIEW`.

use std::sync::Arc;

use datafusion::arrow::array::Int32Array;
use datafusion::arrow::buffer::OffsetBuffer;
use pilaster_scan::Result;
use pilaster_scan::layout::{collection_of, collection_parts};

use super::kernel::{batchwise, listwise};
use super::{Call, collections, json};
use crate::error::wrong;
use crate::typed::Typed;
use crate::types::Type;

/// The columns that a call gives, under their usual names.
pub(crate) struct Generated {
    pub columns: Vec<(String, Typed)>,
    /// Each is an array with an item for each new row. Otherwise a row gives one row.
    pub are_arrays: bool,
}

type Generator = fn(Call) -> Result<Generated>;

const GENERATORS: &[(&str, Generator)] = &[
    ("explode posexplode", explode),
    ("inline", |mut call| {
        let [array] = call.exactly()?;
        let Type::Array(item) = &array.ty else { return call.mismatch(&[&array.ty]) };
        let Type::Struct(fields) = &**item else { return call.mismatch(&[&array.ty]) };
        arrays(fields.iter().map(|(name, _)| Ok((name.clone(), collections::field(array.clone(), name)?))))
    }),
    ("stack", |call| {
        call.count(2, usize::MAX)?;
        let (rows, values) = (call.arguments[0].required_integer("the number of rows")?, &call.arguments[1..]);
        let Ok(rows @ 1..=100_000) = usize::try_from(rows) else { return wrong("`stack` needs from 1 to 100000 rows") };
        let width = values.len().div_ceil(rows);
        arrays((0..width).map(|column| {
            let items = (0..rows)
                .map(|row| values.get(row * width + column).cloned().map_or_else(|| Typed::null(Type::Void), Ok));
            Ok((format!("col{column}"), call.context.call("array", items.collect::<Result<_>>()?)?))
        }))
    }),
    ("json_tuple", |mut call| {
        let arguments = call.take("ss*")?;
        let (count, all) = (arguments.len() as i32 - 1, listwise("json_tuple", arguments, json::tuple));
        one_row((0..count).map(|position| call.context.call("index", vec![all.clone(), Typed::int(position)])))
    }),
    ("parse_url_tuple", |mut call| {
        let arguments = call.take("ss*")?;
        one_row(arguments[1..].iter().map(|part| {
            let key = part.constant_text().and_then(|own| own.strip_prefix("QUERY:").map(Typed::text));
            let parts = key.map_or(vec![part.clone()], |key| vec![Typed::text("QUERY"), key]);
            call.context.call("parse_url", [&arguments[..1], &parts].concat())
        }))
    }),
];

pub(crate) fn find(name: &str) -> Option<Generator> {
    super::find(GENERATORS, name)
}

pub(super) fn names() -> impl Iterator<Item = &'static str> {
    GENERATORS.iter().map(|(names, _)| *names)
}

fn arrays(columns: impl Iterator<Item = Result<(String, Typed)>>) -> Result<Generated> {
    Ok(Generated { columns: columns.collect::<Result<_>>()?, are_arrays: true })
}

fn one_row(values: impl Iterator<Item = Result<Typed>>) -> Result<Generated> {
    let columns = values.enumerate().map(|(position, value)| Ok((format!("c{position}"), value?)));
    Ok(Generated { columns: columns.collect::<Result<_>>()?, are_arrays: false })
}

fn explode(mut call: Call) -> Result<Generated> {
    let ([whole], is_numbered) = (call.exactly()?, call.name == "posexplode");
    let half = |name: &str| Ok((name.to_owned(), call.context.call(&format!("map_{name}s"), vec![whole.clone()])?));
    let columns = match whole.ty {
        Type::Array(_) => vec![Ok((if is_numbered { "val" } else { "col" }.to_owned(), whole.clone()))],
        Type::Map(..) => vec![half("key"), half("value")],
        _ => return call.mismatch(&[&whole.ty]),
    };
    let ty = Type::array(Type::Int);
    let positions = batchwise("positions", vec![whole], ty.clone(), move |batch| {
        let lengths = || collection_parts(&batch.arrays[0]).map(|(offsets, _)| offsets.lengths());
        let numbers = Int32Array::from_iter_values(lengths()?.flat_map(|length| 0..length as i32));
        collection_of(
            &ty.arrow(),
            OffsetBuffer::from_lengths(lengths()?),
            Arc::new(numbers),
            batch.arrays[0].nulls().cloned(),
        )
    });
    arrays(is_numbered.then(|| Ok(("pos".to_owned(), positions))).into_iter().chain(columns))
}
