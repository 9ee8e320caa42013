//! Columns whose values are in the names of `key=value` folders.

use std::sync::Arc;

use arrow_array::{ArrayRef, DictionaryArray, Int32Array, StringArray, new_null_array};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{DataType, Field};
use pilaster_scan::hive_type::type_text;
use pilaster_scan::{Error, Result};

/// Keys and values from the outermost folder inwards.
pub(crate) type PartitionValues = Vec<(String, String)>;

/// Hive's folder for NULL and the empty string. As in Hive, it reads as itself in a string column.
const DEFAULT_PARTITION: &str = "__HIVE_DEFAULT_PARTITION__";

pub(crate) fn parse_folder_name(name: &str) -> Option<(String, String)> {
    let (key, value) = name.split_once('=').filter(|(key, _)| !key.is_empty())?;
    Some((unescape(key), unescape(value)))
}

/// Hive's escaping: each `%XX` is one character, and any other `%` is itself.
fn unescape(text: &str) -> String {
    let mut pieces = text.split('%');
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let digits = piece.get(..2).filter(|digits| digits.bytes().all(|byte| byte.is_ascii_hexdigit()));
        match digits.and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(code) => plain.extend(std::iter::once(char::from(code)).chain(piece[2..].chars())),
            None => plain.extend(std::iter::once('%').chain(piece.chars())),
        }
    }
    plain
}

/// The first type that spells every value exactly as its folder does.
pub(crate) fn infer_type<'a>(values: impl Iterator<Item = &'a str>) -> DataType {
    let texts = StringArray::from_iter_values(values.filter(|value| *value != DEFAULT_PARTITION).collect::<Vec<_>>());
    let spells_alike = |candidate: &DataType| {
        let respelled = arrow_cast::cast(&texts, candidate).and_then(|typed| arrow_cast::cast(&typed, &DataType::Utf8));
        respelled.is_ok_and(|respelled| respelled.as_ref() == &texts as &dyn arrow_array::Array)
    };
    [DataType::Int32, DataType::Int64, DataType::Date32].into_iter().find(spells_alike).unwrap_or(DataType::Utf8)
}

/// A folder's value as an array of one row.
pub(crate) fn typed_value(text: &str, field: &Field) -> Result<ArrayRef> {
    if text == DEFAULT_PARTITION && *field.data_type() != DataType::Utf8 {
        return Ok(new_null_array(field.data_type(), 1));
    }
    let checked = CastOptions { safe: false, ..CastOptions::default() };
    cast_with_options(&StringArray::from(vec![text]), field.data_type(), &checked).map_err(|_| {
        Error::bad_value(format!("the partition value `{text}` does not fit {}", type_text(field)))
            .in_column(field.name())
            .with_help("declare the column as string")
    })
}

/// `rows` copies of a [`typed_value`].
pub(crate) fn repeated(value: &ArrayRef, rows: usize) -> Result<ArrayRef> {
    let zeros = Int32Array::from_value(0, rows);
    Ok(match value.data_type() {
        DataType::Utf8 => Arc::new(DictionaryArray::try_new(zeros, value.clone())?),
        _ => arrow_select::take::take(value, &zeros, None)?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folder_names_are_split_then_unescaped_once() {
        let parsed = parse_folder_name("k%3Dey=a%2Fb+100%%2541%+1=北").unwrap();
        assert_eq!(parsed, ("k=ey".to_owned(), "a/b+100%%41%+1=北".to_owned()));
    }

    #[test]
    fn inferred_types_keep_the_spelling() {
        let inferred = |values: &[&str]| infer_type(values.iter().copied());
        assert_eq!(inferred(&["6", DEFAULT_PARTITION]), DataType::Int32);
        assert_eq!(inferred(&["6", "06"]), DataType::Utf8);
        assert_eq!(inferred(&["20240101120000"]), DataType::Int64);
        assert_eq!(inferred(&["2024-01-31"]), DataType::Date32);
        assert_eq!(inferred(&["2024-1-31"]), DataType::Utf8);
    }
}
