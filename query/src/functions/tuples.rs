//! `(a, b) IN ((1, 2), (3, 4))`, whose parts each meet in their own type.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex, PoisonError};

use datafusion::arrow::array::{Array, ArrayRef, BooleanArray};
use datafusion::arrow::row::{RowConverter, Rows, SortField};
use datafusion::logical_expr::{Expr, Operator, lit};
use datafusion::scalar::ScalarValue;
use pilaster_scan::Result;

use super::kernel::{Batch, batchwise};
use super::{Context, balanced, comparable};
use crate::error::{FromEngine, wrong};
use crate::typed::Typed;
use crate::types::Type;

/// Up to this many are compared in turn. The optimizer's time for such a chain grows with the square of its length.
const MOST_COMPARED: usize = 32;

pub(crate) fn tuple_in(context: &Context, tuple: &[Typed], list: &[Vec<Typed>]) -> Result<Typed> {
    let (mut terms, mut lookups) = (Vec::new(), Vec::<(Vec<Expr>, Vec<Vec<ScalarValue>>)>::new());
    // The engine's equality of floats and of nested values is not that of their bytes.
    let is_plain = |own: &ScalarValue| !(own.is_null() || own.data_type().is_floating() || own.data_type().is_nested());
    for item in list {
        if item.len() != tuple.len() {
            return wrong("the tuples differ in length");
        }
        let pairs = tuple.iter().zip(item).map(|(a, b)| comparable(context, a.clone(), b.clone()));
        let (values, parts): (Vec<Expr>, Vec<Expr>) = pairs.collect::<Result<_>>()?;
        let constant = |part: &Expr| Typed::new(part.clone(), Type::Void).constant().filter(is_plain);
        match (list.len() > MOST_COMPARED).then(|| parts.iter().map(constant).collect()).flatten() {
            None => terms.push(balanced(values.into_iter().zip(parts).map(|(a, b)| a.eq(b)).collect(), Operator::And)),
            Some(constants) => match lookups.iter_mut().find(|(held, _)| *held == values) {
                Some((_, all)) => all.push(constants),
                None => lookups.push((values, vec![constants])),
            },
        }
    }
    for (values, constants) in lookups {
        terms.push(lookup(values, &constants)?);
    }
    Ok(Typed::boolean(balanced(terms, Operator::Or)))
}

fn lookup(values: Vec<Expr>, constants: &[Vec<ScalarValue>]) -> Result<Expr> {
    let column = |position: usize| constants.iter().map(move |own| own[position].clone());
    // These follow from the whole, and readers and partitions can be pruned by them.
    let is_first = |(position, value): &(usize, &Expr)| !values[..*position].contains(value);
    let listed = |(position, value): (usize, &Expr)| {
        let mut seen = HashSet::new();
        value.clone().in_list(column(position).filter(|own| seen.insert(own.clone())).map(lit).collect(), false)
    };
    let mut terms: Vec<Expr> = values.iter().enumerate().filter(is_first).map(listed).collect();
    let columns = (0..values.len()).map(|position| ScalarValue::iter_to_array(column(position)).ours());
    let (list, mut name) =
        (List { columns: columns.collect::<Result<_>>()?, known: Mutex::default() }, DefaultHasher::new());
    constants.hash(&mut name);
    let arguments = values.into_iter().map(|own| Typed::new(own, Type::Void)).collect();
    let name = format!("in_tuples_{:x}", name.finish());
    terms.push(batchwise(&name, arguments, Type::Boolean, move |batch| list.test(batch)).expr);
    // The optimizer merges two lists for one value only if they stand side by side, and is then wrong about NULL.
    Ok(terms.into_iter().rev().reduce(|rest, term| term.and(rest)).unwrap_or(lit(false)))
}

type Keys = HashSet<Vec<u8>>;

struct List {
    columns: Vec<ArrayRef>,
    /// For the parts that a row does not have NULL in, the tuples cut down to those.
    known: Mutex<HashMap<Vec<bool>, Arc<Keys>>>,
}

fn encoded(columns: &[ArrayRef]) -> Result<Vec<Rows>> {
    let encode = |own: &ArrayRef| {
        RowConverter::new(vec![SortField::new(own.data_type().clone())])?.convert_columns(std::slice::from_ref(own))
    };
    Ok(columns.iter().map(encode).collect::<std::result::Result<_, _>>()?)
}

fn key_of(columns: &[Rows], row: usize, is_there: &[bool], key: &mut Vec<u8>) {
    key.clear();
    columns
        .iter()
        .zip(is_there)
        .filter(|(_, is_there)| **is_there)
        .for_each(|(own, _)| key.extend(own.row(row).data()));
}

impl List {
    fn keys(&self, is_there: &[bool]) -> Result<Arc<Keys>> {
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        if !known.contains_key(is_there) {
            let (columns, mut key) = (encoded(&self.columns)?, Vec::new());
            let each = |row| {
                key_of(&columns, row, is_there, &mut key);
                key.clone()
            };
            known.insert(is_there.to_vec(), Arc::new((0..self.columns[0].len()).map(each).collect()));
        }
        Ok(known[is_there].clone())
    }

    /// A row with a NULL is unknown if its other parts are those of a tuple.
    fn test(&self, batch: &Batch) -> Result<ArrayRef> {
        let arrays = (0..self.columns.len()).map(|position| batch.full(position)).collect::<Result<Vec<_>>>()?;
        let (columns, mut is_there, mut key) = (encoded(&arrays)?, vec![true; arrays.len()], Vec::new());
        let whole = self.keys(&is_there)?;
        let test = |row| {
            is_there.iter_mut().zip(&arrays).for_each(|(is_there, own)| *is_there = own.is_valid(row));
            key_of(&columns, row, &is_there, &mut key);
            Ok(match is_there.contains(&false) {
                true => (!self.keys(&is_there)?.contains(&key)).then_some(false),
                false => Some(whole.contains(&key)),
            })
        };
        Ok(Arc::new((0..batch.rows).map(test).collect::<Result<BooleanArray>>()?))
    }
}
