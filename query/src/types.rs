//! Hive's types, how the engine holds each, and the type that two have in common.

use std::fmt::{self, Display};
use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field, FieldRef};
use pilaster_scan::Result;
use pilaster_scan::hive_type::{parse_schema, type_text};
use pilaster_scan::layout::WIDE_TIMESTAMP;
use pilaster_scan::types::{self, TIMESTAMP, TextLimit, child_fields, hive_equivalent};

pub(crate) const MOST_DIGITS: u8 = 38;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Type {
    Void,
    Boolean,
    TinyInt,
    SmallInt,
    Int,
    BigInt,
    Float,
    Double,
    Decimal(u8, u8),
    String,
    Varchar(u32),
    /// Held without its padding, which only writers add.
    Char(u32),
    Binary,
    Date,
    Timestamp,
    /// `interval_year_month`.
    Months,
    /// `interval_day_time`.
    Duration,
    Array(Box<Type>),
    Map(Box<Type>, Box<Type>),
    Struct(Vec<(String, Type)>),
    /// One that queries only pass on, such as a union.
    Other(DataType),
}

impl Type {
    /// A type that Hive lacks becomes the narrowest that holds its values.
    pub fn of(field: &Field) -> Self {
        let inner = |data_type, position: usize| Box::new(Self::of(child_fields(data_type)[position]));
        match field.data_type() {
            DataType::Null => Self::Void,
            DataType::List(_) => Self::Array(inner(field.data_type(), 0)),
            DataType::Map(entries, _) => Self::Map(inner(entries.data_type(), 0), inner(entries.data_type(), 1)),
            DataType::Struct(fields) => {
                Self::Struct(fields.iter().map(|own| (own.name().to_lowercase(), Self::of(own))).collect())
            }
            leaf => match (hive_equivalent(leaf), TextLimit::of(field)) {
                (Some(DataType::Boolean), _) => Self::Boolean,
                (Some(DataType::Int8), _) => Self::TinyInt,
                (Some(DataType::Int16), _) => Self::SmallInt,
                (Some(DataType::Int32), _) => Self::Int,
                (Some(DataType::Int64), _) => Self::BigInt,
                (Some(DataType::Float32), _) => Self::Float,
                (Some(DataType::Float64), _) => Self::Double,
                (Some(DataType::Decimal128(precision, scale)), _) => Self::Decimal(precision, scale as u8),
                (Some(DataType::Utf8), Some(TextLimit::Varchar(length))) => Self::Varchar(length),
                (Some(DataType::Utf8), Some(TextLimit::Char(length))) => Self::Char(length),
                (Some(DataType::Utf8), None) => Self::String,
                (Some(DataType::Binary), _) => Self::Binary,
                (Some(DataType::Date32), _) => Self::Date,
                (Some(DataType::Timestamp(..)), _) => Self::Timestamp,
                _ => Self::Other(leaf.clone()),
            },
        }
    }

    pub fn parse(text: &str) -> Result<Self> {
        parse_schema(&format!("c {text}")).map(|schema| Self::of(schema.field(0)))
    }

    pub fn array(item: Self) -> Self {
        Self::Array(Box::new(item))
    }

    /// The logical type that readers and writers know it by.
    pub fn field(&self, name: &str) -> FieldRef {
        let inner = |own: &Self| own.field("").as_ref().clone();
        let data_type = match self {
            Self::Varchar(length) => return Arc::new(TextLimit::Varchar(*length).field(name)),
            Self::Char(length) => return Arc::new(TextLimit::Char(*length).field(name)),
            Self::String => DataType::Utf8,
            Self::Timestamp => TIMESTAMP,
            Self::Array(item) => types::list_of(inner(item)),
            Self::Map(key, value) => types::map_of(inner(key), inner(value)),
            Self::Struct(fields) => DataType::Struct(fields.iter().map(|(name, own)| own.field(name)).collect()),
            _ => self.arrow(),
        };
        Arc::new(Field::new(name, data_type, true))
    }

    /// The one layout that the engine holds it in. Only the wide one has all of Hive's timestamps.
    pub fn arrow(&self) -> DataType {
        let inner = |name: &str, own: &Self| Field::new(name, own.arrow(), true);
        match self {
            Self::Void => DataType::Null,
            Self::Boolean => DataType::Boolean,
            Self::TinyInt => DataType::Int8,
            Self::SmallInt => DataType::Int16,
            Self::Int | Self::Months => DataType::Int32,
            Self::BigInt => DataType::Int64,
            Self::Float => DataType::Float32,
            Self::Double => DataType::Float64,
            Self::Decimal(precision, scale) => DataType::Decimal128(*precision, *scale as i8),
            Self::String | Self::Varchar(_) | Self::Char(_) => DataType::Utf8View,
            Self::Binary => DataType::Binary,
            Self::Date => DataType::Date32,
            Self::Timestamp | Self::Duration => WIDE_TIMESTAMP,
            Self::Array(item) => types::list_of(inner("", item)),
            Self::Map(key, value) => types::map_of(inner("", key), inner("", value)),
            Self::Struct(fields) => DataType::Struct(fields.iter().map(|(name, own)| inner(name, own)).collect()),
            Self::Other(own) => own.clone(),
        }
    }

    /// The digits of an integer type.
    pub fn integer_digits(&self) -> Option<u8> {
        [(Self::TinyInt, 3), (Self::SmallInt, 5), (Self::Int, 10), (Self::BigInt, 19)]
            .into_iter()
            .find_map(|(own, digits)| (own == *self).then_some(digits))
    }

    pub fn is_integer(&self) -> bool {
        self.integer_digits().is_some()
    }

    pub fn is_float(&self) -> bool {
        matches!(self, Self::Float | Self::Double)
    }

    /// The precision and scale of a decimal or an integer.
    pub fn as_decimal(&self) -> Option<(u8, u8)> {
        if let Self::Decimal(precision, scale) = *self {
            Some((precision, scale))
        } else {
            Some((self.integer_digits()?, 0))
        }
    }

    pub fn is_number(&self) -> bool {
        self.is_float() || self.as_decimal().is_some()
    }

    pub fn is_text(&self) -> bool {
        matches!(self, Self::String | Self::Varchar(_) | Self::Char(_))
    }

    pub fn is_time(&self) -> bool {
        matches!(self, Self::Date | Self::Timestamp)
    }

    pub fn is_interval(&self) -> bool {
        matches!(self, Self::Months | Self::Duration)
    }

    pub fn is_primitive(&self) -> bool {
        !matches!(self, Self::Array(_) | Self::Map(..) | Self::Struct(_) | Self::Other(_))
    }

    /// True if `test` holds for this type or any inside it.
    pub fn contains(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self)
            || match self {
                Self::Array(item) => item.contains(test),
                Self::Map(key, value) => key.contains(test) || value.contains(test),
                Self::Struct(fields) => fields.iter().any(|(_, own)| own.contains(test)),
                _ => false,
            }
    }

    /// The same with strings for `char`, as files hold it before its padding is taken off.
    pub fn padded(&self) -> Self {
        match self {
            Self::Char(_) => Self::String,
            Self::Array(item) => Self::array(item.padded()),
            Self::Map(key, value) => Self::Map(key.padded().into(), value.padded().into()),
            Self::Struct(fields) => {
                Self::Struct(fields.iter().map(|(name, own)| (name.clone(), own.padded())).collect())
            }
            _ => self.clone(),
        }
    }

    /// Digits after the point give way if there are more than 38 in all.
    pub fn decimal_holding(whole_digits: u8, scale: u8) -> Self {
        let whole_digits = whole_digits.min(MOST_DIGITS);
        let scale = scale.min(MOST_DIGITS - whole_digits);
        Self::Decimal((whole_digits + scale).max(1), scale)
    }

    /// The type of a column or a `CASE` that has values of both.
    pub fn common(&self, other: &Self) -> Option<Self> {
        use Type::*;
        let one_way = |a: &Self, b: &Self| match (a, b) {
            (Void, _) | (Date, Timestamp) | (Float, Double) => Some(b.clone()),
            (Char(a), Char(b)) => Some(Char(*a.max(b))),
            (Varchar(a), Varchar(b)) => Some(Varchar(*a.max(b))),
            _ if a.is_text() && (b.is_text() || b.is_number() || b.is_time()) => Some(String),
            _ if a.is_integer() && a.integer_digits() < b.integer_digits() => Some(b.clone()),
            _ if a.as_decimal().is_some() && b.is_float() => Some(b.clone()),
            (Decimal(precision, scale), _) => {
                let (other_precision, other_scale) = b.as_decimal()?;
                Some(Self::decimal_holding(
                    (precision - scale).max(other_precision - other_scale),
                    other_scale.max(*scale),
                ))
            }
            _ => None,
        };
        match (self, other) {
            _ if self == other => Some(self.clone()),
            (Array(a), Array(b)) => a.common(b).map(Self::array),
            (Map(a, x), Map(b, y)) => Some(Map(a.common(b)?.into(), x.common(y)?.into())),
            (Struct(a), Struct(b)) if a.len() == b.len() => a
                .iter()
                .zip(b)
                .map(|((name, a), (_, b))| Some((name.clone(), a.common(b)?)))
                .collect::<Option<_>>()
                .map(Struct),
            _ => one_way(self, other).or_else(|| one_way(other, self)),
        }
    }

    /// The type in which the two are compared. Text meets a number as a double, and a date as a date.
    pub fn common_for_comparing(&self, other: &Self) -> Option<Self> {
        use Type::*;
        let one_way = |a: &Self, b: &Self| match a {
            _ if a.is_text() && b.is_text() => Some(String),
            _ if a.is_text() && (b.is_time() || *b == Binary) => Some(b.clone()),
            _ if a.is_text() && (b.is_number() || *b == Boolean) => Some(Double),
            Boolean | Timestamp if b.is_number() => Some(Double),
            _ => None,
        };
        one_way(self, other).or_else(|| one_way(other, self)).or_else(|| self.common(other))
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Months => f.write_str("interval_year_month"),
            Self::Duration => f.write_str("interval_day_time"),
            _ => f.write_str(&type_text(&self.field(""))),
        }
    }
}
