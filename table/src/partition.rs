//! Columns whose values are in the names of `key=value` folders.

use std::path::Path;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef, DictionaryArray, Int32Array, StringArray, new_null_array};
use arrow_schema::{DataType, Field, Schema};
use bytes::Bytes;
use pilaster_scan::hive_type::type_text;
use pilaster_scan::types::TextLimit;
use pilaster_scan::{Error, Result, ScanRequest, TableReader};
use pilaster_text::{TextFormat, TextInput, TextOptions, TextReader};

use crate::listing::depth_below;

/// Keys and values from the outermost folder inwards.
pub(crate) type PartitionValues = Vec<(String, String)>;

/// The folder for NULL, where Hive also puts the empty string.
pub const DEFAULT_PARTITION: &str = "__HIVE_DEFAULT_PARTITION__";

/// The values that the folders between `root` and `file` give.
pub(crate) fn values_in(file: &Path, root: &Path) -> PartitionValues {
    let folders = file.ancestors().take(depth_below(file, root)).skip(1);
    let mut values: Vec<_> =
        folders.filter_map(|folder| parse_folder_name(&folder.file_name()?.to_string_lossy())).collect();
    values.reverse();
    values
}

pub(crate) fn is_partition_folder(path: &Path) -> bool {
    path.file_name().is_some_and(|name| parse_folder_name(&name.to_string_lossy()).is_some())
}

/// `path` if it is a folder. For a partition that is not there yet, the nearest folder above it in its table.
pub(crate) fn nearest_folder(path: &Path) -> Option<&Path> {
    if path.is_dir() { Some(path) } else { nearest_folder(path.parent().filter(|_| is_partition_folder(path))?) }
}

/// The folder for a value as CSV spells it.
pub fn folder_name(key: &str, value: Option<&str>) -> Result<String> {
    const LONGEST_NAME: usize = 255;
    let name =
        format!("{}={}", escape(key), escape(value.filter(|value| !value.is_empty()).unwrap_or(DEFAULT_PARTITION)));
    if name.len() > LONGEST_NAME {
        return Err(Error::bad_value(format!("`{name:.40}...` is too long for the name of a folder"))
            .in_column(key)
            .with_help("partition by another column"));
    }
    Ok(name)
}

fn escape(text: &str) -> String {
    let spell = |c: char| {
        let is_special = c.is_ascii_control() || "\"#%'*/:=?\\{[]^".contains(c);
        if is_special { format!("%{:02X}", c as u32) } else { c.to_string() }
    };
    text.chars().map(spell).collect()
}

/// The key and value of a name such as `day=2`.
pub fn parse_folder_name(name: &str) -> Option<(String, String)> {
    let (key, value) = name.split_once('=').filter(|(key, _)| !key.is_empty())?;
    Some((unescape(key), unescape(value)))
}

/// Each `%XX` is a byte, and any other `%` is itself. Hive escapes only ASCII, but pyarrow and DuckDB all of UTF-8.
fn unescape(text: &str) -> String {
    let mut pieces = text.split('%');
    let mut bytes = pieces.next().unwrap_or_default().as_bytes().to_vec();
    for piece in pieces {
        let digits = piece.get(..2).filter(|digits| digits.bytes().all(|byte| byte.is_ascii_hexdigit()));
        let escaped = digits.and_then(|digits| u8::from_str_radix(digits, 16).ok());
        bytes.push(escaped.unwrap_or(b'%'));
        bytes.extend_from_slice(&piece.as_bytes()[if escaped.is_some() { 2 } else { 0 }..]);
    }
    // To Hive, a byte that is not part of UTF-8 is a character of its own.
    bytes
        .utf8_chunks()
        .flat_map(|chunk| chunk.valid().chars().chain(chunk.invalid().iter().map(|&byte| byte.into())))
        .collect()
}

/// The first type that spells every value exactly as its folder does.
pub(crate) fn infer_type<'a>(values: impl Iterator<Item = &'a str>) -> DataType {
    let texts = StringArray::from_iter_values(values.filter(|value| *value != DEFAULT_PARTITION).collect::<Vec<_>>());
    let spells_alike = |candidate: &DataType| {
        let respelled = arrow_cast::cast(&texts, candidate).and_then(|typed| arrow_cast::cast(&typed, &DataType::Utf8));
        respelled.is_ok_and(|respelled| respelled.as_ref() == &texts as &dyn Array)
    };
    [DataType::Int32, DataType::Int64, DataType::Date32].into_iter().find(spells_alike).unwrap_or(DataType::Utf8)
}

/// A folder's value as an array of one row. With `as_hive_prints`, a string is not NULL but the name of NULL's folder.
pub(crate) fn typed_value(text: &str, field: &Field, as_hive_prints: bool) -> Result<ArrayRef> {
    let is_string = *field.data_type() == DataType::Utf8;
    if text == DEFAULT_PARTITION && !(is_string && as_hive_prints) {
        return Ok(new_null_array(field.data_type(), 1));
    }
    if is_string && (TextLimit::of(field).is_none() || text == DEFAULT_PARTITION) {
        return Ok(Arc::new(StringArray::from(vec![text])));
    }
    parsed_as_hive_text(text, field).ok_or_else(|| {
        Error::bad_value(format!("the partition value `{text}` does not fit {}", type_text(field)))
            .in_column(field.name())
            .with_help("declare the column as string")
    })
}

fn parsed_as_hive_text(text: &str, field: &Field) -> Option<ArrayRef> {
    let (line, schema) =
        (TextInput::File(Arc::new(Bytes::from(format!("{text}\n")))), Schema::new(vec![field.clone()]));
    let reader = TextReader::open(line, TextFormat::Hive, None, Some(schema.into()), &TextOptions::default()).ok()?;
    let batch = reader.splits(&ScanRequest::default()).ok()?.next()?.ok()?.next()?.ok()?;
    (batch.num_rows() == 1 && reader.warnings().is_empty()).then(|| batch.column(0).clone())
}

/// `rows` copies of a [`typed_value`].
pub(crate) fn repeated(value: &ArrayRef, rows: usize) -> Result<ArrayRef> {
    let zeros = Int32Array::from_value(0, rows);
    Ok(match value.data_type() {
        DataType::Utf8 if value.null_count() == 0 => Arc::new(DictionaryArray::try_new(zeros, value.clone())?),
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
        assert_eq!(unescape("%E5%8C%97%E9"), "北é");
    }

    #[test]
    fn only_what_hive_escapes_is_escaped() {
        assert_eq!(folder_name("k", Some("../a b+}{北\n")).unwrap(), "k=..%2Fa b+}%7B北%0A");
        assert_eq!(folder_name("k", Some("")).unwrap(), folder_name("k", None).unwrap());
        assert!(folder_name("k", Some(&"/".repeat(90))).is_err());
    }

    #[test]
    fn a_declared_type_never_changes_a_value() {
        let schema = pilaster_scan::hive_type::parse_schema("m decimal(5,2), d date, v varchar(2)").unwrap();
        let fit =
            |texts: [&str; 3]| [0, 1, 2].map(|column| typed_value(texts[column], schema.field(column), false).is_ok());
        assert_eq!(fit(["1.23", "9999-12-31", "ab"]), [true; 3]);
        assert_eq!(fit(["1.239", "2024-01-01 10:00:00", "abc"]), [false; 3]);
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
