//! One schema for files whose own schemas have drifted apart.

use arrow_schema::{DataType, FieldRef, Fields};
use pilaster_scan::hive_type::type_text;
use pilaster_scan::types::{self, HIVE_TYPE_KEY, decimal_holding, field_matcher};
use pilaster_scan::{Error, Result};

/// The fields of both, matched by name. Types inferred `from_text` can be parsed again, so they always merge.
pub(crate) fn merge_fields(held: &Fields, new: &Fields, from_text: bool) -> Result<Fields> {
    if held == new {
        return Ok(held.clone());
    }
    let optional = |field: &FieldRef| field.as_ref().clone().with_nullable(true).into();
    let mut merged: Vec<FieldRef> = held.iter().map(optional).collect();
    let matching = field_matcher(held, new);
    for (index, field) in new.iter().enumerate() {
        match matching(index) {
            Some(position) => merged[position] = merge_field(&held[position], field, from_text)?,
            None => merged.push(optional(field)),
        }
    }
    Ok(merged.into())
}

fn merge_field(held: &FieldRef, new: &FieldRef, from_text: bool) -> Result<FieldRef> {
    use DataType::*;
    let data_type = match (held.data_type(), new.data_type()) {
        (Struct(a), Struct(b)) => merge_fields(a, b, from_text).map(Struct),
        (List(a), List(b)) => merge_field(a, b, from_text).map(List),
        (Map(a, _), Map(b, _)) => {
            match (&types::child_fields(a.data_type())[..], &types::child_fields(b.data_type())[..]) {
                ([key, value], [new_key, new_value]) => merge_field(key, new_key, from_text).and_then(|key| {
                    Ok(types::map_of(key.as_ref().clone(), merge_field(value, new_value, from_text)?.as_ref().clone()))
                }),
                _ => Ok(held.data_type().clone()),
            }
        }
        (Date32, stamp @ Timestamp(_, None)) | (stamp @ Timestamp(_, None), Date32) if from_text => Ok(stamp.clone()),
        (a, b) => common_type(a, b).or(from_text.then_some(Utf8)).ok_or_else(|| {
            Error::bad_value(format!("it is {} here but {} in an earlier file", type_text(new), type_text(held)))
                .with_help("read these files apart")
        }),
    };
    let mut field = held.as_ref().clone().with_data_type(data_type.map_err(|error| error.in_column(held.name()))?);
    field.set_nullable(held.is_nullable() || new.is_nullable());
    if held.metadata().get(HIVE_TYPE_KEY) != new.metadata().get(HIVE_TYPE_KEY) {
        field.metadata_mut().remove(HIVE_TYPE_KEY);
    }
    Ok(field.into())
}

/// The digits before and after the point that hold every value of an exact number type.
fn digits(data_type: &DataType) -> Option<(i32, i8)> {
    use DataType::*;
    Some(match data_type {
        Int8 | UInt8 => (3, 0),
        Int16 | UInt16 => (5, 0),
        Int32 | UInt32 => (10, 0),
        Int64 => (19, 0),
        UInt64 => (20, 0),
        Decimal128(precision, scale) => (i32::from(*precision) - i32::from(*scale), *scale),
        _ => return None,
    })
}

fn common_type(a: &DataType, b: &DataType) -> Option<DataType> {
    use DataType::*;
    let wider = if a.primitive_width() >= b.primitive_width() { a } else { b };
    let both = |test: fn(&DataType) -> bool| test(a) && test(b);
    Some(match (a, b) {
        _ if a == b => a.clone(),
        (Null, other) | (other, Null) => other.clone(),
        _ if both(DataType::is_signed_integer)
            || both(DataType::is_unsigned_integer)
            || both(DataType::is_floating) =>
        {
            wider.clone()
        }
        // An integer that a double cannot hold is an error when it is read.
        (integer, Float16 | Float32 | Float64) | (Float16 | Float32 | Float64, integer) if integer.is_integer() => {
            Float64
        }
        (Utf8 | Binary | FixedSizeBinary(_), Utf8 | Binary | FixedSizeBinary(_)) => Binary,
        (Timestamp(unit, zone), Timestamp(other_unit, other_zone)) if zone.is_some() == other_zone.is_some() => {
            Timestamp(*unit.max(other_unit), zone.clone())
        }
        _ => {
            let ((whole, scale), (other_whole, other_scale)) = (digits(a)?, digits(b)?);
            decimal_holding(whole.max(other_whole), scale.max(other_scale))?
        }
    })
}

#[cfg(test)]
mod tests {
    use arrow_schema::Schema;
    use pilaster_scan::hive_type::{parse_schema, schema_text};

    use super::*;

    fn merged(a: &str, b: &str, from_text: bool) -> Result<String> {
        let fields = merge_fields(parse_schema(a)?.fields(), parse_schema(b)?.fields(), from_text)?;
        Ok(schema_text(&Schema::new(fields)))
    }

    #[test]
    fn types_widen_and_columns_add_up() {
        assert_eq!(
            merged(
                "a int, b array<struct<x:float>>, c char(2), d int",
                "D decimal(4,2), c char(3), b array<struct<y:int,x:double>>, a bigint, e date",
                false
            )
            .unwrap(),
            "a bigint, b array<struct<x:double,y:int>>, c string, d decimal(12,2), e date"
        );
    }

    #[test]
    fn unrelated_types_are_refused_unless_text_can_be_read_again() {
        assert!(merged("a int", "a date", false).unwrap_err().to_string().contains("date here but int"));
        assert_eq!(merged("a int", "a date", true).unwrap(), "a string");
    }
}
