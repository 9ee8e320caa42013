//! ORC's flat list of types, to and from a tree of Arrow fields.

use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef, Fields, TimeUnit};
use pilaster_scan::limits;
use pilaster_scan::types::{self, MAX_DEPTH, TextLimit, child_fields, union_variants};
use pilaster_scan::{Error, Projection, Result};

use crate::proto::{self, KeyValue, Type, TypeKind};

/// A type's attributes are kept in field metadata behind this.
const ATTRIBUTE_PREFIX: &str = "orc.attribute.";
/// The attribute by which Spark tells its two kinds of timestamp.
const SPARK_TYPE: &str = "spark.sql.catalyst.type";
/// The name of the only column of a file whose rows are not structs.
const BARE_VALUE: &str = "value";

/// One ORC column with the columns inside it. A map's children are its key and value.
#[derive(Debug, Clone)]
pub struct Column {
    pub id: usize,
    pub kind: TypeKind,
    pub field: FieldRef,
    pub children: Vec<Column>,
}

impl Column {
    /// The tree of `types`. `decimal_without_precision` types a column of Hive 0.11, given its id.
    pub fn from_types(types: &[Type], decimal_without_precision: &dyn Fn(usize) -> DataType) -> Result<Self> {
        limits::COLUMNS.check("the schema", types.len().saturating_sub(1))?;
        TypeReader { types, next_id: 0, decimal_without_precision }.column(BARE_VALUE, 0)
    }

    /// The tree for rows of `fields`, which must have only Hive's types.
    pub fn from_fields(fields: &Fields) -> Result<Self> {
        Self::from_field(&Arc::new(Field::new_struct("", fields.clone(), true)), &mut 0, 0)
    }

    fn from_field(field: &FieldRef, next_id: &mut usize, depth: usize) -> Result<Self> {
        check_depth(depth)?;
        let kind = match field.data_type() {
            DataType::Boolean => TypeKind::Boolean,
            DataType::Int8 => TypeKind::Byte,
            DataType::Int16 => TypeKind::Short,
            DataType::Int32 => TypeKind::Int,
            DataType::Int64 => TypeKind::Long,
            DataType::Float32 => TypeKind::Float,
            DataType::Float64 => TypeKind::Double,
            DataType::Utf8 => match TextLimit::of(field) {
                Some(TextLimit::Char(_)) => TypeKind::Char,
                Some(TextLimit::Varchar(_)) => TypeKind::Varchar,
                None => TypeKind::String,
            },
            DataType::Binary => TypeKind::Binary,
            DataType::Date32 => TypeKind::Date,
            DataType::Timestamp(_, None) => TypeKind::Timestamp,
            DataType::Timestamp(_, Some(_)) => TypeKind::TimestampInstant,
            DataType::Decimal128(..) => TypeKind::Decimal,
            DataType::List(_) => TypeKind::List,
            DataType::Map(..) => TypeKind::Map,
            DataType::Struct(_) => TypeKind::Struct,
            DataType::Union(..) => TypeKind::Union,
            other => return Err(Error::unsupported(format!("ORC has no type for {other}")).in_column(field.name())),
        };
        let inner = match field.data_type() {
            DataType::Map(entries, _) => child_fields(entries.data_type()),
            DataType::Union(fields, _) => union_variants(fields).map(|(_, field)| field).collect(),
            other => child_fields(other),
        };
        let id = std::mem::replace(next_id, *next_id + 1);
        limits::COLUMNS.check("the schema", id)?;
        let children =
            inner.into_iter().map(|child| Self::from_field(child, next_id, depth + 1)).collect::<Result<_>>()?;
        Ok(Self { id, kind, field: field.clone(), children })
    }

    /// The table's columns, if this is the root.
    pub fn top_level(&self) -> &[Column] {
        if self.kind == TypeKind::Struct { &self.children } else { std::slice::from_ref(self) }
    }

    /// This column and all inside it, in the order of their ids.
    pub fn flattened(&self) -> Vec<&Column> {
        std::iter::once(self).chain(self.children.iter().flat_map(Self::flattened)).collect()
    }

    /// The same for the table's columns, each with its dotted path.
    pub fn paths(&self) -> Vec<(String, &Column)> {
        fn walk<'a>(path: String, column: &'a Column, found: &mut Vec<(String, &'a Column)>) {
            found.push((path.clone(), column));
            column.children.iter().for_each(|child| walk(format!("{path}.{}", child.field.name()), child, found));
        }
        let mut found = Vec::new();
        self.top_level().iter().for_each(|column| walk(column.field.name().clone(), column, &mut found));
        found
    }

    pub fn pruned(&self, projection: &Projection) -> Self {
        let children = match (self.kind, &self.children[..]) {
            (TypeKind::Struct, all) => {
                projection.children(all.len()).into_iter().map(|(at, inner)| all[at].pruned(inner)).collect()
            }
            (TypeKind::List, [item]) => vec![item.pruned(projection)],
            (TypeKind::Map, [key, value]) => vec![key.clone(), value.pruned(projection)],
            (_, all) => all.to_vec(),
        };
        Self { id: self.id, kind: self.kind, field: projection.apply_to_field(&self.field), children }
    }

    /// A decimal column's precision and scale.
    pub fn digits(&self) -> Option<(u8, u8)> {
        let DataType::Decimal128(precision, scale) = *self.field.data_type() else { return None };
        Some((precision, scale as u8))
    }

    pub fn to_type(&self) -> Type {
        let attribute =
            |(key, value): (&String, &String)| Some((key.strip_prefix(ATTRIBUTE_PREFIX)?.to_owned(), value.clone()));
        let mut attributes: Vec<_> = self.field.metadata().iter().filter_map(attribute).collect();
        if self.kind == TypeKind::TimestampInstant {
            // Without this, Spark cannot parse the type's name.
            attributes.push((SPARK_TYPE.to_owned(), "timestamp".to_owned()));
        }
        attributes.sort();
        let named = self.children.iter().filter(|_| self.kind == TypeKind::Struct);
        Type {
            kind: Some(self.kind.into()),
            subtypes: self.children.iter().map(|child| child.id as u32).collect(),
            field_names: named.map(|child| child.field.name().clone()).collect(),
            maximum_length: TextLimit::of(&self.field).map(|limit| limit.length() as u32),
            precision: self.digits().map(|(precision, _)| precision.into()),
            scale: self.digits().map(|(_, scale)| scale.into()),
            attributes: attributes
                .into_iter()
                .map(|(key, value)| KeyValue { key: Some(key), value: Some(value.into()) })
                .collect(),
        }
    }
}

fn check_depth(depth: usize) -> Result<()> {
    if depth > MAX_DEPTH { Err(Error::unsupported(format!("types nest more than {MAX_DEPTH} deep"))) } else { Ok(()) }
}

struct TypeReader<'a> {
    types: &'a [Type],
    next_id: usize,
    decimal_without_precision: &'a dyn Fn(usize) -> DataType,
}

impl TypeReader<'_> {
    fn column(&mut self, name: &str, depth: usize) -> Result<Column> {
        check_depth(depth)?;
        let id = self.next_id;
        self.next_id += 1;
        let stored = self.types.get(id).ok_or_else(|| Error::corrupt("the list of types is incomplete"))?;
        let kind = TypeKind::try_from(stored.kind.unwrap_or(0)).map_err(|unknown| {
            Error::unsupported(format!("ORC type number {} is not supported", unknown.0)).in_column(name)
        })?;
        let names: Vec<String> = match kind {
            TypeKind::Struct => stored.field_names.clone(),
            TypeKind::List => vec!["item".into()],
            TypeKind::Map => vec!["key".into(), "value".into()],
            TypeKind::Union => (0..stored.subtypes.len()).map(|tag| tag.to_string()).collect(),
            _ => Vec::new(),
        };
        if names.len() != stored.subtypes.len() {
            return Err(Error::corrupt(format!("type {id} has the wrong number of children")));
        }
        let child = |(name, &subtype): (&String, &u32)| match subtype as usize == self.next_id {
            true => self.column(name, depth + 1),
            false => Err(Error::corrupt(format!("the children of type {id} are out of order"))),
        };
        let children: Vec<Column> = names.iter().zip(&stored.subtypes).map(child).collect::<Result<_>>()?;
        let mut field = self.field(name, id, kind, &children).map_err(|error| error.in_column(name))?;
        for attribute in stored.attributes.iter().filter(|attribute| attribute.key() != SPARK_TYPE) {
            let value = String::from_utf8_lossy(attribute.value()).into_owned();
            field.metadata_mut().insert(format!("{ATTRIBUTE_PREFIX}{}", attribute.key()), value);
        }
        Ok(Column { id, kind, field: Arc::new(field), children })
    }

    fn field(&self, name: &str, id: usize, kind: TypeKind, children: &[Column]) -> Result<Field> {
        let stored = &self.types[id];
        let child = |position: usize| children[position].field.as_ref().clone();
        let is_spark_wall_clock = |pair: &proto::KeyValue| pair.key() == SPARK_TYPE && pair.value() == b"timestamp_ntz";
        let data_type = match kind {
            TypeKind::Boolean => DataType::Boolean,
            TypeKind::Byte => DataType::Int8,
            TypeKind::Short => DataType::Int16,
            TypeKind::Int => DataType::Int32,
            TypeKind::Long if stored.attributes.iter().any(is_spark_wall_clock) => {
                DataType::Timestamp(TimeUnit::Microsecond, None)
            }
            TypeKind::Long => DataType::Int64,
            TypeKind::Float => DataType::Float32,
            TypeKind::Double => DataType::Float64,
            TypeKind::Char if stored.maximum_length() > 0 => {
                return Ok(TextLimit::Char(stored.maximum_length()).field(name));
            }
            TypeKind::Varchar if stored.maximum_length() > 0 => {
                return Ok(TextLimit::Varchar(stored.maximum_length()).field(name));
            }
            TypeKind::String | TypeKind::Char | TypeKind::Varchar => DataType::Utf8,
            TypeKind::Binary | TypeKind::Geometry | TypeKind::Geography => DataType::Binary,
            TypeKind::Date => DataType::Date32,
            TypeKind::Timestamp => types::TIMESTAMP,
            TypeKind::TimestampInstant => types::instant(),
            TypeKind::Decimal => match (stored.precision(), stored.scale()) {
                (0, _) => (self.decimal_without_precision)(id),
                (precision @ ..=38, scale) if scale <= precision => DataType::Decimal128(precision as u8, scale as i8),
                (precision, scale) => {
                    return Err(Error::corrupt(format!("decimal({precision},{scale}) is not a type")));
                }
            },
            TypeKind::List => types::list_of(child(0)),
            TypeKind::Map => types::map_of(child(0), child(1)),
            TypeKind::Struct => DataType::Struct(children.iter().map(|child| child.field.clone()).collect()),
            TypeKind::Union => types::union_of((0..children.len()).map(child).collect())?,
        };
        Ok(Field::new(name, data_type, true))
    }
}
