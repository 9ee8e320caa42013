//! The Parquet schema for an Arrow schema, in the types that a compatibility level's readers have.

use std::sync::Arc;

use arrow_schema::{DataType, Field, Fields, IntervalUnit, Schema, TimeUnit};
use pilaster_scan::hive_type::type_text;
use pilaster_scan::layout::NARROW_DECIMAL_DIGITS;
use pilaster_scan::types::{self, MAX_DEPTH, hive_equivalent, logical_type};
use pilaster_scan::{Compat, Error, Result, WriteOptions};

use super::annotations::{FIELD_ID, TIME_IN_UTC, annotation_of};
use super::{ParquetSchema, StoredSchema};
use crate::metadata::{Annotation, Element, Physical, Repetition};

pub struct Mapped {
    pub schema: ParquetSchema,
    /// The Arrow schema for the footer, if the Parquet schema alone would lose something.
    pub stored: Option<String>,
    pub warnings: Vec<String>,
}

pub fn map_schema(arrow: &Schema, options: &WriteOptions) -> Result<Mapped> {
    if arrow.fields().is_empty() {
        return Err(Error::unsupported("Parquet cannot hold a table with no columns"));
    }
    let root = Element { name: "schema".into(), children: arrow.fields().len(), ..Element::default() };
    let mut mapper = Mapper { options, elements: vec![root], warnings: Vec::new() };
    let widened = Schema::new(mapper.members(arrow.fields(), 0)?);
    let Mapper { elements, warnings, .. } = mapper;
    let alone = ParquetSchema::new(elements, None)?;
    if *alone.arrow == widened {
        return Ok(Mapped { schema: alone, stored: None, warnings });
    }
    let stored = StoredSchema::encode(&widened);
    let schema = ParquetSchema::new(alone.elements, StoredSchema::decode(stored.as_bytes(), &mut Vec::new()))?;
    Ok(Mapped { schema, stored: Some(stored), warnings })
}

struct Mapper<'a> {
    options: &'a WriteOptions,
    elements: Vec<Element>,
    warnings: Vec<String>,
}

impl Mapper<'_> {
    fn members(&mut self, fields: &Fields, nesting: usize) -> Result<Fields> {
        let member =
            |field: &Arc<Field>| self.field(field, field.name(), nesting).map_err(|e| e.in_column(field.name()));
        fields.iter().map(member).collect()
    }

    /// Adds the elements of `field`, and returns it as a reader will see it.
    fn field(&mut self, field: &Field, name: &str, nesting: usize) -> Result<Field> {
        if nesting > MAX_DEPTH {
            return Err(Error::unsupported(format!("types nested more than {MAX_DEPTH} deep are not supported")));
        }
        let field = field.clone().with_data_type(logical_type(field.data_type()));
        let optional = field.is_nullable() || field.data_type().is_null();
        let mut element = Element {
            name: name.to_owned(),
            repetition: if optional { Repetition::Optional } else { Repetition::Required },
            annotation: self.readable_annotation(&field),
            field_id: field.metadata().get(FIELD_ID).and_then(|id| id.parse().ok()),
            ..Element::default()
        };
        let data_type = match field.data_type() {
            DataType::Struct(fields) if !fields.is_empty() => {
                self.elements.push(Element { children: fields.len(), ..element });
                DataType::Struct(self.members(fields, nesting + 1)?)
            }
            DataType::List(item) => {
                self.open_collection(element, Annotation::List, "list", 1);
                types::list_of(self.field(item, "element", nesting + 1)?)
            }
            DataType::Map(entries, _) if let [key, value] = types::child_fields(entries.data_type())[..] => {
                self.open_collection(element, Annotation::Map, "key_value", 2);
                let key = self.field(&Field::clone(key).with_nullable(false), "key", nesting + 1)?;
                types::map_of(key, self.field(value, "value", nesting + 1)?)
            }
            _ => {
                let data_type = self.widened(&field);
                let (physical, annotation) = self.storage(&field, &data_type)?;
                if physical == Physical::Int96 && self.options.compat > Compat::Legacy {
                    self.warn_of_int96(&field);
                }
                if matches!(annotation, Some(Annotation::Time { .. })) && self.options.compat < Compat::Latest {
                    self.warnings.push(format!("`{}` is a time of day, which Spark 3.5 has no type for", field.name()));
                }
                (element.physical, element.annotation) = (Some(physical), element.annotation.or(annotation));
                self.elements.push(element);
                data_type
            }
        };
        let mut metadata = field.metadata().clone();
        if data_type != *field.data_type() && !data_type.is_nested() {
            metadata.retain(|key, _| !key.starts_with("ARROW:extension:"));
        }
        Ok(Field::new(field.name(), data_type, optional).with_metadata(metadata))
    }

    fn open_collection(&mut self, outer: Element, annotation: Annotation, inner: &str, children: usize) {
        self.elements.push(Element { children: 1, annotation: Some(annotation), ..outer });
        self.elements.push(Element {
            name: inner.into(),
            repetition: Repetition::Repeated,
            children,
            ..Element::default()
        });
    }

    /// An annotation that the level's readers refuse is left to the stored Arrow schema.
    fn readable_annotation(&mut self, field: &Field) -> Option<Annotation> {
        let annotation = annotation_of(field)?;
        let needed = match annotation {
            Annotation::Json | Annotation::Enum | Annotation::Bson => Compat::Default,
            _ => Compat::Latest,
        };
        if self.options.compat < needed {
            self.warnings.push(format!(
                "`{}` is stored without its Parquet annotation, which older readers refuse; --compat latest writes it",
                field.name()
            ));
            return None;
        }
        Some(annotation)
    }

    fn warn_of_int96(&mut self, field: &Field) {
        self.warnings.push(format!(
            "`{}` has nanoseconds and is stored as INT96, which DuckDB reads in microseconds and without a zone, and \
             some readers only from 1677 to 2262; within those years, --compat latest avoids it",
            field.name()
        ));
    }

    fn widened(&self, field: &Field) -> DataType {
        use DataType::*;
        let (own, compat) = (field.data_type(), self.options.compat);
        match own {
            Timestamp(_, zone) if compat == Compat::Legacy => Timestamp(TimeUnit::Nanosecond, zone.clone()),
            Timestamp(TimeUnit::Second, zone) => Timestamp(TimeUnit::Millisecond, zone.clone()),
            Time32(_) => Time32(TimeUnit::Millisecond),
            Interval(_) => Interval(IntervalUnit::MonthDayNano),
            Float16 if compat < Compat::Latest => Float32,
            FixedSizeBinary(0) => Binary,
            Null => Null,
            _ if compat == Compat::Legacy || matches!(own, Decimal128(..)) => {
                hive_equivalent(own).unwrap_or(own.clone())
            }
            _ => own.clone(),
        }
    }

    fn storage(&self, field: &Field, data_type: &DataType) -> Result<(Physical, Option<Annotation>)> {
        use {Annotation as A, DataType::*, Physical as P};
        let WriteOptions { compat, wide_timestamps, .. } = *self.options;
        let integer = |physical, bits, signed| (physical, Some(A::Integer { bits, signed }));
        let utc = field.metadata().contains_key(TIME_IN_UTC);
        Ok(match *data_type {
            Time32(_) | Time64(_) if compat == Compat::Legacy => {
                return Err(
                    Error::unsupported("Hive has no type for a time of day").with_help("write with --compat default")
                );
            }
            Interval(_) | Decimal256(..) if compat < Compat::Latest => {
                let message = format!("Hive and Spark 3.5 cannot read {} from Parquet", type_text(field));
                return Err(Error::unsupported(message).with_help("write with --compat latest"));
            }
            Null => (P::Int32, Some(A::Null)),
            Boolean => (P::Boolean, None),
            Int8 => integer(P::Int32, 8, true),
            Int16 => integer(P::Int32, 16, true),
            Int32 => (P::Int32, None),
            Int64 | Duration(_) => (P::Int64, None),
            UInt8 => integer(P::Int32, 8, false),
            UInt16 => integer(P::Int32, 16, false),
            UInt32 => integer(P::Int32, 32, false),
            UInt64 => integer(P::Int64, 64, false),
            Float16 => (P::Fixed(2), Some(A::Float16)),
            Float32 => (P::Float, None),
            Float64 => (P::Double, None),
            Utf8 => (P::ByteArray, Some(A::String)),
            Binary => (P::ByteArray, None),
            FixedSizeBinary(width @ 1..) => (P::Fixed(width as usize), None),
            Date32 => (P::Int32, Some(A::Date)),
            Time32(unit) => (P::Int32, Some(A::Time { utc, unit })),
            Time64(unit) => (P::Int64, Some(A::Time { utc, unit })),
            Timestamp(TimeUnit::Nanosecond, _) if compat < Compat::Latest || wide_timestamps => (P::Int96, None),
            Timestamp(unit, ref zone) => (P::Int64, Some(A::Timestamp { utc: zone.is_some(), unit })),
            Interval(_) => (P::Fixed(12), Some(A::Interval)),
            Decimal128(precision, scale @ 0..) | Decimal256(precision, scale @ 0..) if scale as u8 <= precision => (
                decimal_carrier(precision, compat),
                Some(A::Decimal { precision: precision.into(), scale: scale.into() }),
            ),
            _ => {
                let message = format!("Parquet has no type for {}", type_text(field));
                return Err(Error::unsupported(message).with_help("leave the column out with --columns"));
            }
        })
    }
}

fn decimal_carrier(precision: u8, compat: Compat) -> Physical {
    match precision {
        ..=9 if compat > Compat::Legacy => Physical::Int32,
        ..=NARROW_DECIMAL_DIGITS if compat > Compat::Legacy => Physical::Int64,
        // The digits' bits, and one for the sign.
        _ => Physical::Fixed(((f64::from(precision) * std::f64::consts::LOG2_10 + 1.0) / 8.0).ceil() as usize),
    }
}
