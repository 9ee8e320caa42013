//! Rules out partitions before they are listed, and buckets before they are opened.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, Int64Array, RecordBatch, StringArray, UInt32Array};
use arrow_schema::{DataType, Field, FieldRef, Fields, Schema};
use pilaster_scan::predicate::{Filter, Key, Predicate};
use pilaster_scan::types::{TextLimit, find_field};

use crate::Bucketing;
use crate::partition::{PartitionValues, infer_type, typed_value};

const MOST_KEYS: usize = 10_000;

/// A predicate on the columns of `schema` alone that holds wherever `predicate`, or its opposite, does.
fn weakened(predicate: &Predicate, schema: &Schema, is_negated: bool) -> Predicate {
    let whole = if is_negated { !predicate.clone() } else { predicate.clone() };
    if Filter::bind(&whole, schema).is_ok() {
        return whole;
    }
    let each = |terms: &[Predicate]| terms.iter().map(|term| weakened(term, schema, is_negated)).collect();
    match (predicate, is_negated) {
        (Predicate::Not(inner), _) => weakened(inner, schema, !is_negated),
        (Predicate::And(terms), false) | (Predicate::Or(terms), true) => Predicate::And(each(terms)),
        (Predicate::Or(terms), false) | (Predicate::And(terms), true) => Predicate::Or(each(terms)),
        _ => Predicate::And(Vec::new()),
    }
}

/// What a predicate says of partition folders.
pub(crate) struct FolderFilter {
    schema: Schema,
    filter: Option<Filter>,
}

impl FolderFilter {
    pub fn new(predicate: &Predicate, keys: Fields) -> Self {
        let schema = Schema::new(keys);
        Self { filter: Filter::bind(&weakened(predicate, &schema, false), &schema).ok(), schema }
    }

    /// For `folders` side by side. The types that are not `declared` are guessed from their names.
    pub fn for_siblings(predicate: &Predicate, folders: &[&PartitionValues], declared: &Fields) -> Self {
        let keys: BTreeSet<&String> = folders.iter().flat_map(|values| values.iter().map(|(key, _)| key)).collect();
        let field = |key: &String| match find_field(declared, key) {
            Some(found) => declared[found].clone(),
            None => inferred_field(key, folders.iter().copied()),
        };
        Self::new(predicate, keys.into_iter().map(field).collect())
    }

    pub fn rules_out(&self, folder: &PartitionValues) -> bool {
        let value = |position: usize| {
            let field = self.schema.field(position);
            folder
                .iter()
                .find(|(key, _)| key.eq_ignore_ascii_case(field.name()))
                .map(|(_, text)| typed_value(text, field, false))
        };
        self.filter.as_ref().is_some_and(|filter| filter.with_constants(value).is_ok_and(|filter| filter.is_never()))
    }
}

pub(crate) fn inferred_field<'a>(key: &str, folders: impl Iterator<Item = &'a PartitionValues>) -> FieldRef {
    let values = folders.flatten().filter(|(held, _)| held.eq_ignore_ascii_case(key)).map(|(_, value)| value.as_str());
    Field::new(key, infer_type(values), true).into()
}

/// The buckets that rows which pass can be in, if `predicate` lists the values of every bucket column.
///
/// Unless the types `are_exact`, a string may be a `varchar` to the table, which hashes differently.
pub(crate) fn wanted_buckets(
    predicate: &Predicate,
    bucketing: &Bucketing,
    fields: &Fields,
    are_exact: bool,
) -> Option<BTreeSet<u32>> {
    let key: Fields =
        bucketing.columns.iter().map(|name| Some(fields[find_field(fields, name)?].clone())).collect::<Option<_>>()?;
    let schema = Schema::new(key.clone());
    let filter = Filter::bind(&weakened(predicate, &schema, false), &schema).ok()?;
    let lists: Vec<ArrayRef> =
        (0..key.len()).map(|at| array_of(filter.wanted_values(at)?, &key[at])).collect::<Option<_>>()?;
    let count = lists
        .iter()
        .try_fold(1_usize, |count, list| count.checked_mul(list.len()))
        .filter(|count| *count <= MOST_KEYS)?;
    let mut stride = 1;
    let every_combination = lists.iter().map(|list| {
        let picks = UInt32Array::from_iter_values((0..count).map(|row| (row / stride % list.len()) as u32));
        stride *= list.len();
        arrow_select::take::take(list, &picks, None).ok()
    });
    let keys = RecordBatch::try_from_iter(
        key.iter().map(|field| field.name()).zip(every_combination.collect::<Option<Vec<_>>>()?),
    )
    .ok()?;
    let strings: Vec<usize> =
        (0..key.len()).filter(|&at| !are_exact && *key[at].data_type() == DataType::Utf8).collect();
    let mut wanted = BTreeSet::new();
    for varchars in 0..1_usize.checked_shl(strings.len() as u32).filter(|choices| *choices <= 64)? {
        let mut fields = key.to_vec();
        for (_, &at) in strings.iter().enumerate().filter(|(bit, _)| varchars >> bit & 1 == 1) {
            fields[at] = TextLimit::Varchar(65_535).field(key[at].name()).into();
        }
        for version in bucketing.versions() {
            wanted.extend(bucketing.bind(&Schema::new(fields.clone()), version).ok()?.of_rows(&keys).ok()?);
        }
    }
    Some(wanted)
}

/// Only for the types whose equal values are sure to have equal hashes.
fn array_of(keys: Vec<Option<Key>>, field: &Field) -> Option<ArrayRef> {
    let wholes = || keys.iter().map(|key| key.as_ref().and_then(|key| i64::try_from(key.to_i128()?).ok()));
    Some(match field.data_type() {
        DataType::Boolean => Arc::new(wholes().map(|whole| whole.map(|whole| whole != 0)).collect::<BooleanArray>()),
        own if own.is_signed_integer() => arrow_cast::cast(&wholes().collect::<Int64Array>(), own).ok()?,
        DataType::Utf8 if TextLimit::of(field).is_none() => {
            let texts = keys
                .iter()
                .map(|key| if let Some(Key::Bytes(bytes)) = key { str::from_utf8(bytes).ok() } else { None });
            Arc::new(texts.collect::<StringArray>())
        }
        _ => return None,
    })
}
