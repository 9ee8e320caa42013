//! Columns chosen by name, down to nested fields.

use std::sync::Arc;

use arrow_schema::{DataType, FieldRef, Fields, Schema, SchemaRef};

use crate::types::{field_finder, find_field};
use crate::{Error, Result};

/// Which fields of a row or struct to read. On a list it applies to the elements, and on a map to the values.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Projection {
    /// Every column or field, whole.
    #[default]
    All,
    /// Field positions in output order, each named once, with what to read of each.
    Fields(Vec<(usize, Projection)>),
}

impl Projection {
    /// Resolves names such as `id` or `address.city`. A name that holds a dot is matched whole first.
    pub fn of_names(schema: &Schema, names: &[impl AsRef<str>]) -> Result<Self> {
        let (mut projection, find) = (Self::Fields(Vec::new()), field_finder(schema.fields()));
        for name in names.iter().map(AsRef::as_ref) {
            let path = find(name).map(|position| vec![position]).or_else(|| resolve(schema.fields(), name));
            projection.add(&path.ok_or_else(|| no_such_column(schema, name))?);
        }
        Ok(projection)
    }

    pub(crate) fn add(&mut self, path: &[usize]) {
        let Some((&position, rest)) = path.split_first() else { return *self = Self::All };
        let Self::Fields(fields) = self else { return };
        let index = fields.iter().position(|(held, _)| *held == position).unwrap_or_else(|| {
            fields.push((position, Self::Fields(Vec::new())));
            fields.len() - 1
        });
        fields[index].1.add(rest);
    }

    /// Where the field at `path` through structs lies once this projection, which has it, is applied.
    pub(crate) fn locate(&self, path: &[usize]) -> Vec<usize> {
        let found = match (self, path) {
            (Self::Fields(fields), [position, rest @ ..]) => (fields.iter().enumerate())
                .find(|(_, (held, _))| held == position)
                .map(|(index, (_, inner))| [vec![index], inner.locate(rest)].concat()),
            _ => None,
        };
        found.unwrap_or_else(|| path.to_vec())
    }

    /// The chosen positions among `field_count` fields, each with its own projection.
    pub fn children(&self, field_count: usize) -> Vec<(usize, &Projection)> {
        match self {
            Self::All => (0..field_count).map(|position| (position, self)).collect(),
            Self::Fields(fields) => fields.iter().map(|(position, inner)| (*position, inner)).collect(),
        }
    }

    /// The chosen columns of `schema`.
    pub fn apply(&self, schema: &Schema) -> SchemaRef {
        Arc::new(Schema::new_with_metadata(self.apply_to_fields(schema.fields()), schema.metadata().clone()))
    }

    fn apply_to_fields(&self, fields: &Fields) -> Fields {
        self.children(fields.len())
            .into_iter()
            .map(|(position, inner)| inner.apply_to_field(&fields[position]))
            .collect()
    }

    /// `field` with only the chosen fields inside it.
    pub fn apply_to_field(&self, field: &FieldRef) -> FieldRef {
        let retyped = |field: &FieldRef, data_type| Arc::new(field.as_ref().clone().with_data_type(data_type));
        match (self, field.data_type()) {
            (Self::Fields(_), DataType::Struct(fields)) => {
                retyped(field, DataType::Struct(self.apply_to_fields(fields)))
            }
            (Self::Fields(_), DataType::List(item)) => retyped(field, DataType::List(self.apply_to_field(item))),
            (Self::Fields(_), DataType::Map(entries, sorted)) => {
                let pair = Self::Fields(vec![(0, Self::All), (1, self.clone())]);
                retyped(field, DataType::Map(pair.apply_to_field(entries), *sorted))
            }
            _ => field.clone(),
        }
    }
}

/// The field positions along a dotted name, passing through lists and map values.
pub fn resolve(fields: &Fields, name: &str) -> Option<Vec<usize>> {
    if let Some(position) = find_field(fields, name) {
        return Some(vec![position]);
    }
    name.match_indices('.').find_map(|(dot, _)| {
        let position = find_field(fields, &name[..dot])?;
        let mut path = resolve(nested_fields(fields[position].data_type())?, &name[dot + 1..])?;
        path.insert(0, position);
        Some(path)
    })
}

fn nested_fields(data_type: &DataType) -> Option<&Fields> {
    match data_type {
        DataType::Struct(fields) => Some(fields),
        DataType::List(item) => nested_fields(item.data_type()),
        DataType::Map(entries, _) => nested_fields(nested_fields(entries.data_type())?.get(1)?.data_type()),
        _ => None,
    }
}

fn dotted_names(fields: &Fields) -> Vec<String> {
    let with_inner = |field: &FieldRef| {
        let inner = nested_fields(field.data_type()).map(dotted_names).unwrap_or_default();
        let inner: Vec<String> = inner.iter().map(|name| format!("{}.{name}", field.name())).collect();
        std::iter::once(field.name().clone()).chain(inner)
    };
    fields.iter().flat_map(with_inner).collect()
}

/// The error for an unknown column, with the nearest name.
pub(crate) fn no_such_column(schema: &Schema, name: &str) -> Error {
    const SHOWN: usize = 20;
    let mut names: Vec<&str> = schema.fields().iter().take(SHOWN).map(|field| field.name().as_str()).collect();
    if schema.fields().len() > SHOWN {
        names.push("...");
    }
    let wanted = name.to_lowercase();
    let likeness = |held: &str| {
        // Leaving off a prefix such as `l_` is as likely as a slip of the hand.
        strsim::normalized_damerau_levenshtein(held, &wanted) + if held.contains(&wanted) { 0.4 } else { 0.0 }
    };
    let scored = dotted_names(schema.fields()).into_iter().rev().map(|held| (likeness(&held.to_lowercase()), held));
    let nearest = scored.max_by(|a, b| a.0.total_cmp(&b.0)).filter(|(likeness, _)| *likeness >= 0.4);
    let guess = nearest.map(|(_, held)| format!("the nearest is `{held}`, and ")).unwrap_or_default();
    Error::invalid_argument(format!("there is no column `{name}`"))
        .with_help(format!("{guess}the columns are {}", names.join(", ")))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hive_type::{parse_schema, schema_text};

    #[test]
    fn nested_names_prune_the_schema() {
        let schema = parse_schema(
            "`a.b` int, s struct<x:int,y:int>, l array<struct<k:int,v:int>>, m map<int,struct<p:int,q:int>>",
        )
        .unwrap();
        let pruned = |names: &[&str]| schema_text(&Projection::of_names(&schema, names).unwrap().apply(&schema));
        assert_eq!(pruned(&["m.q", "L.v", "a.b"]), "m map<int,struct<q:int>>, l array<struct<v:int>>, `a.b` int");
        assert_eq!(pruned(&["s.y", "s", "s.x"]), "s struct<x:int,y:int>");
        assert!(Projection::of_names(&schema, &["s.z"]).unwrap_err().to_string().contains("no column `s.z`"));
    }
}
