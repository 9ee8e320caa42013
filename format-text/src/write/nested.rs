//! Spells values of any type, as JSON or with Hive's separators.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, UnionArray};
use arrow_buffer::NullBuffer;
use arrow_schema::{DataType, Field, FieldRef};
use pilaster_scan::layout::not_a_layout;
use pilaster_scan::types::{child_fields, union_variants};
use pilaster_scan::{Result, spell};

use super::guard::escape;
use super::leaf::{Kind, Leaf, Style, trim_fraction};
use super::unreadable;
use crate::dialect::Dialect;
use crate::map_keys::MapKeys;

const OTHER_FORMAT: &str = "write JSON Lines, CSV, ORC or Parquet";

/// An array that is ready to be spelled.
pub struct Value<'a> {
    nulls: Option<NullBuffer>,
    parts: Parts<'a>,
}

enum Parts<'a> {
    None(Leaf<'a>),
    List {
        offsets: &'a [i32],
        item: Box<Value<'a>>,
    },
    Map {
        offsets: &'a [i32],
        pair: Box<[Value<'a>; 2]>,
        keys: MapKeys<'a>,
    },
    /// Each member with its JSON key and colon.
    Struct(Vec<(Vec<u8>, Value<'a>)>),
    /// Each variant with its type id. The one that stands for NULL is left out.
    Union(&'a UnionArray, Vec<(i8, Value<'a>)>),
}

fn items(offsets: &[i32], row: usize) -> Range<usize> {
    offsets[row] as usize..offsets[row + 1] as usize
}

impl<'a> Value<'a> {
    pub fn new(array: &'a dyn Array, field: &Field, style: Style) -> Result<Self> {
        let mismatch = || not_a_layout(array, "a nested column");
        let parts = match field.data_type() {
            DataType::List(item) => {
                let list = array.as_list_opt::<i32>().ok_or_else(mismatch)?;
                Parts::List { offsets: list.value_offsets(), item: Box::new(Self::new(list.values(), item, style)?) }
            }
            DataType::Map(entries, _) => {
                let map = array.as_map_opt().ok_or_else(mismatch)?;
                let [key, value] = child_fields(entries.data_type())[..] else { return Err(mismatch()) };
                let pair = Box::new([Self::new(map.keys(), key, style)?, Self::new(map.values(), value, style)?]);
                Parts::Map { offsets: map.value_offsets(), pair, keys: MapKeys::of(map.keys()) }
            }
            DataType::Struct(fields) => {
                Self::object(fields, array.as_struct_opt().ok_or_else(mismatch)?.columns(), style)?.parts
            }
            DataType::Union(fields, _) => {
                let union = array.as_union_opt().ok_or_else(mismatch)?;
                let variants =
                    union_variants(fields).map(|(id, field)| Ok((id, Self::new(union.child(id), field, style)?)));
                return Ok(Self { nulls: None, parts: Parts::Union(union, variants.collect::<Result<_>>()?) });
            }
            _ => Parts::None(Leaf::new(array, field, style)?),
        };
        Ok(Self { nulls: array.logical_nulls().filter(|nulls| nulls.null_count() > 0), parts })
    }

    /// `columns` as the members of one struct.
    fn object(fields: &[FieldRef], columns: &'a [ArrayRef], style: Style) -> Result<Self> {
        let member = |(field, column): (&FieldRef, &'a ArrayRef)| {
            let mut key =
                Vec::from(if style == Style::HiveResult { field.name().to_lowercase() } else { field.name().clone() });
            quote_json(0, &mut key);
            key.push(b':');
            Ok((key, Self::new(column, field, style).map_err(|error| error.in_column(field.name()))?))
        };
        Ok(Self { nulls: None, parts: Parts::Struct(fields.iter().zip(columns).map(member).collect::<Result<_>>()?) })
    }

    pub fn leaf(&self) -> Option<&Leaf<'a>> {
        if let Parts::None(leaf) = &self.parts { Some(leaf) } else { None }
    }

    pub fn nulls(&self) -> Option<&NullBuffer> {
        self.nulls.as_ref()
    }

    pub fn is_null(&self, row: usize) -> bool {
        match &self.parts {
            Parts::Union(..) => self.variant(row).is_none(),
            _ => self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)),
        }
    }

    /// The tag of a union's value, with its array and its row there.
    fn variant(&self, row: usize) -> Option<(i64, &Self, usize)> {
        let Parts::Union(union, variants) = &self.parts else { return None };
        let tag = variants.iter().position(|(id, _)| *id == union.type_id(row))?;
        Some((tag as i64, &variants[tag].1, union.value_offset(row)))
    }

    /// A value that is not NULL, with no quotes around it.
    pub fn write_cell(&self, row: usize, style: Style, out: &mut Vec<u8>) {
        match self.leaf() {
            Some(leaf) => leaf.write(row, out),
            None => self.write_json(row, style, out),
        }
    }

    /// JSON, or in Hive's result style something like it: keys, binary values and `NaN` have no quotes there.
    pub fn write_json(&self, row: usize, style: Style, out: &mut Vec<u8>) {
        if self.is_null(row) {
            return out.extend_from_slice(b"null");
        }
        let write_key = |out: &mut Vec<u8>, write: &dyn Fn(&mut Vec<u8>)| {
            let start = out.len();
            write(out);
            if style != Style::HiveResult && out[start] != b'"' {
                quote_json(start, out);
            }
            out.push(b':');
        };
        match &self.parts {
            Parts::None(leaf) => write_json_leaf(leaf, row, style, out),
            Parts::List { offsets, item } => {
                enclose(*b"[]", items(offsets, row), out, |position, out| item.write_json(position, style, out));
            }
            Parts::Map { offsets, pair, .. } => enclose(*b"{}", items(offsets, row), out, |entry, out| {
                write_key(out, &|out| pair[0].write_json(entry, style, out));
                pair[1].write_json(entry, style, out);
            }),
            Parts::Struct(members) => enclose(*b"{}", members.iter(), out, |(key, member), out| {
                out.extend_from_slice(key);
                member.write_json(row, style, out);
            }),
            Parts::Union(..) => enclose(*b"{}", self.variant(row).into_iter(), out, |(tag, variant, row), out| {
                write_key(out, &|out| spell::integer(tag, out));
                variant.write_json(row, style, out);
            }),
        }
    }

    /// Hive's layout of a value whose parts are divided by the separator of `level`.
    pub fn write_by_level(&self, row: usize, level: usize, dialect: &Dialect, out: &mut Vec<u8>) -> Result<()> {
        let (start, null) = (out.len(), dialect.null.as_deref().unwrap_or_default());
        if self.is_null(row) {
            out.extend_from_slice(null);
            return Ok(());
        }
        let separator = dialect.separators.get(level).copied();
        match &self.parts {
            Parts::None(leaf) => {
                leaf.write(row, out);
                return escape(out, start, level, dialect);
            }
            Parts::List { offsets, item } => {
                join(separator, items(offsets, row), out, |at, out| item.write_by_level(at, level + 1, dialect, out))?;
                if out.len() == start && !items(offsets, row).is_empty() {
                    dialect.unreadable("an array of one empty value is spelled as an empty array is", OTHER_FORMAT)?;
                }
            }
            Parts::Map { offsets, pair, keys } => {
                if !keys.repeats(items(offsets, row), |_| true).is_empty() {
                    return Err(unreadable("the map has a key twice", OTHER_FORMAT));
                }
                join(separator, items(offsets, row), out, |entry, out| {
                    let between = dialect.separators.get(level + 1).copied();
                    join(between, pair.iter(), out, |half, out| half.write_by_level(entry, level + 2, dialect, out))
                })?;
            }
            Parts::Struct(members) => {
                join(separator, members.iter(), out, |(_, member), out| {
                    member.write_by_level(row, level + 1, dialect, out)
                })?;
            }
            Parts::Union(..) => self.variant(row).into_iter().try_for_each(|(tag, variant, row)| {
                spell::integer(tag, out);
                out.extend(separator);
                variant.write_by_level(row, level + 1, dialect, out)
            })?,
        }
        if out[start..] == *null {
            dialect.unreadable("a value that is empty or holds only a NULL is spelled as NULL is", OTHER_FORMAT)?;
        }
        Ok(())
    }
}

fn join<T>(
    separator: Option<u8>,
    items: impl Iterator<Item = T>,
    out: &mut Vec<u8>,
    mut write: impl FnMut(T, &mut Vec<u8>) -> Result<()>,
) -> Result<()> {
    items.enumerate().try_for_each(|(position, item)| {
        out.extend(separator.filter(|_| position > 0));
        write(item, out)
    })
}

fn enclose<T>(
    [open, close]: [u8; 2],
    items: impl Iterator<Item = T>,
    out: &mut Vec<u8>,
    write: impl Fn(T, &mut Vec<u8>),
) {
    out.push(open);
    for item in items {
        write(item, out);
        out.push(b',');
    }
    out.pop_if(|last| *last == b',');
    out.push(close);
}

fn write_json_leaf(leaf: &Leaf, row: usize, style: Style, out: &mut Vec<u8>) {
    let start = out.len();
    leaf.write(row, out);
    match (leaf.kind, style) {
        (Kind::Decimal, Style::HiveResult) => trim_fraction(start, out),
        (Kind::Bare | Kind::Decimal, _) | (Kind::Float | Kind::Binary, Style::HiveResult) => {}
        (Kind::Float, _) if out.last().is_some_and(u8::is_ascii_digit) => {}
        _ => quote_json(start, out),
    }
}

/// Makes a JSON string of the text from `start`.
fn quote_json(start: usize, out: &mut Vec<u8>) {
    if !out[start..].iter().fold(false, |any, &byte| any | (byte < b' ') | (byte == b'"') | (byte == b'\\')) {
        out.insert(start, b'"');
        return out.push(b'"');
    }
    let text = out.split_off(start);
    let _ = serde_json::to_writer(&mut *out, &String::from_utf8_lossy(&text));
}
