//! Logical types: the one Arrow type that stands for each kind of value.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef, Fields, Schema, TimeUnit, UnionFields, UnionMode};

use crate::{Error, Result};

/// Field metadata that holds `char(n)` or `varchar(n)`, which Arrow has no type for.
pub const HIVE_TYPE_KEY: &str = "hive.type";

/// Types nest at most this deep, which keeps recursion within the stack.
pub const MAX_DEPTH: usize = 100;

/// Hive's `timestamp`, a wall clock.
pub const TIMESTAMP: DataType = DataType::Timestamp(TimeUnit::Nanosecond, None);

/// Hive's `timestamp with local time zone`, an instant.
pub fn instant() -> DataType {
    DataType::Timestamp(TimeUnit::Nanosecond, Some("UTC".into()))
}

/// The declared length of a string column, in code points.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TextLimit {
    Char(u32),
    Varchar(u32),
}

impl TextLimit {
    pub fn of(field: &Field) -> Option<Self> {
        let (name, length) = field.metadata().get(HIVE_TYPE_KEY)?.strip_suffix(')')?.split_once('(')?;
        match name {
            "char" => length.parse().ok().map(Self::Char),
            "varchar" => length.parse().ok().map(Self::Varchar),
            _ => None,
        }
    }

    pub fn length(self) -> usize {
        let (Self::Char(length) | Self::Varchar(length)) = self;
        length as usize
    }

    /// `value` without the padding of a `char`, and how many more characters there is room for.
    pub fn measure(self, value: &[u8]) -> Result<(&[u8], usize)> {
        let kept = match self {
            Self::Char(_) => unpadded(value),
            Self::Varchar(_) => value,
        };
        let characters = kept.iter().filter(|&&byte| byte as i8 >= -0x40).count();
        let room = self.length().checked_sub(characters).ok_or_else(|| {
            Error::bad_value(format!("a value of {characters} characters does not fit {self}"))
                .with_help("declare the column as string")
        })?;
        Ok((kept, room))
    }

    /// A nullable string field with this limit.
    pub fn field(self, name: &str) -> Field {
        Field::new(name, DataType::Utf8, true).with_metadata([(HIVE_TYPE_KEY.to_owned(), self.to_string())].into())
    }
}

/// The value of a `char` without the spaces at its end.
#[inline]
pub(crate) fn unpadded(text: &[u8]) -> &[u8] {
    &text[..text.iter().rposition(|&byte| byte != b' ').map_or(0, |last| last + 1)]
}

impl std::fmt::Display for TextLimit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Char(length) => write!(f, "char({length})"),
            Self::Varchar(length) => write!(f, "varchar({length})"),
        }
    }
}

pub fn list_of(item: Field) -> DataType {
    DataType::List(Arc::new(item.with_name("item")))
}

pub fn map_of(key: Field, value: Field) -> DataType {
    let pair = vec![key.with_name("key").with_nullable(false), value.with_name("value")];
    DataType::Map(Arc::new(Field::new_struct("entries", pair, false)), false)
}

/// Hive's `uniontype`: a dense union whose type ids are the tags.
///
/// An Arrow union cannot itself be NULL, so one more variant, of type `Null`, stands for that.
pub fn union_of(variants: Vec<Field>) -> Result<DataType> {
    if variants.len() > i8::MAX as usize {
        return Err(Error::unsupported(format!(
            "a union of {} types is not supported; 127 is the most",
            variants.len()
        )));
    }
    let tagged = variants.into_iter().enumerate().map(|(tag, variant)| variant.with_name(tag.to_string()));
    let fields = tagged.chain([Field::new("null", DataType::Null, true)]);
    Ok(DataType::Union((0..=i8::MAX).zip(fields.map(Arc::new)).collect(), UnionMode::Dense))
}

/// A union's variants in tag order with their type ids, without the one that stands for NULL.
pub fn union_variants(fields: &UnionFields) -> impl Iterator<Item = (i8, &FieldRef)> {
    fields.iter().filter(|(_, field)| !field.data_type().is_null())
}

/// The position of a field: by its exact name, or else ignoring case as Hive does.
pub fn find_field(fields: &Fields, name: &str) -> Option<usize> {
    let names = || fields.iter().map(|field| field.name());
    names().position(|held| held == name).or_else(|| names().position(|held| held.eq_ignore_ascii_case(name)))
}

/// The position in `from` of the field that stands for `to[position]`. Case is ignored only where no name is exact.
pub fn matching_field(from: &Fields, to: &Fields, position: usize) -> Option<usize> {
    match_field(from, to, position, |name| find_field(from, name), |name| find_field(to, name))
}

/// [`find_field`] for many names, in a time that does not grow with the number of fields.
pub fn field_finder(fields: &Fields) -> impl Fn(&str) -> Option<usize> {
    const MOST_SEARCHED: usize = 32;
    let (exact, folded) = (OnceCell::<HashMap<_, _>>::new(), OnceCell::<HashMap<_, _>>::new());
    move |name| {
        if fields.len() <= MOST_SEARCHED {
            return find_field(fields, name);
        }
        let names = || fields.iter().enumerate().rev().map(|(position, field)| (field.name().as_str(), position));
        let folded = || folded.get_or_init(|| names().map(|(own, at)| (own.to_ascii_lowercase(), at)).collect());
        exact.get_or_init(|| names().collect()).get(name).or_else(|| folded().get(&name.to_ascii_lowercase())).copied()
    }
}

/// [`matching_field`] for many positions.
pub fn field_matcher<'a>(from: &'a Fields, to: &'a Fields) -> impl Fn(usize) -> Option<usize> {
    let (in_from, in_to) = (field_finder(from), field_finder(to));
    move |position| match_field(from, to, position, &in_from, &in_to)
}

fn match_field(
    from: &Fields,
    to: &Fields,
    position: usize,
    in_from: impl Fn(&str) -> Option<usize>,
    in_to: impl Fn(&str) -> Option<usize>,
) -> Option<usize> {
    let name = to[position].name();
    if from.get(position).is_some_and(|held| held.name() == name) {
        return Some(position);
    }
    let is_anothers = |held: &String| in_to(held).is_some_and(|other| to[other].name() == held);
    in_from(name).filter(|&found| from[found].name() == name || !is_anothers(from[found].name()))
}

/// `data_type` with `leaf` applied to every type in it that has no children.
pub fn map_leaves(data_type: &DataType, leaf: &impl Fn(&DataType) -> DataType) -> DataType {
    map_children(data_type, |child| map_leaves(child, leaf)).unwrap_or_else(|| leaf(data_type))
}

/// A nested type with `change` applied to the type of each child, or `None` for any other type.
fn map_children(data_type: &DataType, change: impl Fn(&DataType) -> DataType) -> Option<DataType> {
    let child = |field: &FieldRef| with_type(field, change(field.data_type()));
    Some(match data_type {
        DataType::List(item) => DataType::List(child(item)),
        DataType::Map(entries, sorted) => DataType::Map(child(entries), *sorted),
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(child).collect()),
        DataType::Union(fields, mode) => DataType::Union(fields.iter().map(|(id, f)| (id, child(f))).collect(), *mode),
        _ => return None,
    })
}

/// The fields directly inside a nested logical type. A map has one, the struct of its entries.
pub fn child_fields(data_type: &DataType) -> Vec<&FieldRef> {
    match data_type {
        DataType::List(child) | DataType::Map(child, _) => vec![child],
        DataType::Struct(fields) => fields.iter().collect(),
        DataType::Union(fields, _) => fields.iter().map(|(_, field)| field).collect(),
        _ => Vec::new(),
    }
}

/// True if `test` holds for `data_type` or any type inside it.
pub fn contains(data_type: &DataType, test: &impl Fn(&DataType) -> bool) -> bool {
    test(data_type) || child_fields(data_type).into_iter().any(|field| contains(field.data_type(), test))
}

/// `field` with another type, shared rather than copied if the type is the same.
pub fn with_type(field: &FieldRef, data_type: DataType) -> FieldRef {
    if *field.data_type() == data_type {
        field.clone()
    } else {
        Arc::new(field.as_ref().clone().with_data_type(data_type))
    }
}

/// `schema` with `change` applied to each column's type.
pub fn map_columns(schema: &Schema, change: impl Fn(&DataType) -> DataType) -> Schema {
    let fields: Fields = schema.fields().iter().map(|field| with_type(field, change(field.data_type()))).collect();
    Schema::new_with_metadata(fields, schema.metadata().clone())
}

/// The logical type that holds the same values as any Arrow type.
pub fn logical_type(data_type: &DataType) -> DataType {
    use DataType::*;
    match data_type {
        LargeUtf8 | Utf8View => Utf8,
        LargeBinary | BinaryView => Binary,
        Date64 => Date32,
        Decimal32(precision, scale) | Decimal64(precision, scale) | Decimal256(precision @ ..=38, scale) => {
            Decimal128(*precision, *scale)
        }
        Dictionary(_, values) => logical_type(values),
        RunEndEncoded(_, values) => logical_type(values.data_type()),
        LargeList(item) | FixedSizeList(item, _) | ListView(item) | LargeListView(item) => {
            logical_type(&List(item.clone()))
        }
        other => map_children(other, logical_type).unwrap_or_else(|| other.clone()),
    }
}

/// The narrowest type of Hive's that holds every value of a logical leaf type, if there is one.
pub fn hive_equivalent(leaf: &DataType) -> Option<DataType> {
    use DataType::*;
    Some(match leaf {
        UInt8 => Int16,
        UInt16 => Int32,
        UInt32 => Int64,
        UInt64 => Decimal128(20, 0),
        Float16 => Float32,
        FixedSizeBinary(_) => Binary,
        Null => Utf8,
        Decimal128(precision, scale) => decimal_holding(i32::from(*precision) - i32::from(*scale), *scale)?,
        Boolean | Int8 | Int16 | Int32 | Int64 | Float32 | Float64 | Utf8 | Binary | Date32 | Timestamp(..) => {
            leaf.clone()
        }
        _ => return None,
    })
}

/// A decimal with these digits before and after the point, if 38 suffice.
pub fn decimal_holding(whole_digits: i32, scale: i8) -> Option<DataType> {
    let precision = whole_digits.max(0) + i32::from(scale.max(0));
    (1..=38).contains(&precision).then_some(DataType::Decimal128(precision as u8, scale.max(0)))
}

/// `field` with [`hive_equivalent`] types throughout. A type that has none is refused by name.
pub fn hive_field(field: &FieldRef) -> Result<FieldRef> {
    let children = |fields: &Fields| fields.iter().map(hive_field).collect::<Result<Fields>>();
    let data_type = match field.data_type() {
        DataType::List(item) => hive_field(item).map(DataType::List),
        DataType::Map(entries, sorted) => hive_field(entries).map(|entries| DataType::Map(entries, *sorted)),
        DataType::Struct(fields) => children(fields).map(DataType::Struct),
        DataType::Union(fields, mode) => {
            let variant =
                |field: &FieldRef| if field.data_type().is_null() { Ok(field.clone()) } else { hive_field(field) };
            let variants = fields.iter().map(|(id, field)| Ok((id, variant(field)?)));
            variants.collect::<Result<_>>().map(|fields| DataType::Union(fields, *mode))
        }
        leaf => hive_equivalent(leaf).ok_or_else(|| {
            Error::unsupported(format!("Hive and ORC have no type for {}", crate::hive_type::type_text(field)))
                .with_help("leave the column out with --columns")
        }),
    };
    Ok(with_type(field, data_type.map_err(|error| error.in_column(field.name()))?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wide_table_is_searched_as_a_narrow_one() {
        let fields = |names: &[&str], filler: &str| -> Fields {
            let all = names.iter().map(|own| own.to_string()).chain((0..40).map(|n| format!("{filler}{n}")));
            all.map(|name| Field::new(name, DataType::Int32, true)).collect()
        };
        let (from, to) = (fields(&["Ab", "aB", "ab", "ab", "x"], "c"), fields(&["x", "X", "AB", "ab", "y", "z"], "C"));
        let (find, matching) = (field_finder(&from), field_matcher(&from, &to));
        assert_eq!(["ab", "AB", "C39", "y"].map(find), [Some(2), Some(0), Some(44), None]);
        assert_eq!([0, 1, 2, 3, 4, 6].map(&matching), [Some(4), None, Some(0), Some(3), None, Some(5)]);
        assert!((0..to.len()).all(|position| matching(position) == matching_field(&from, &to, position)));
    }
}
