//! Columns of arrays, maps, structs and unions. Each splits its cells and hands the parts to its children.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef, BooleanArray, NullArray};
use arrow_schema::{DataType, Field, Fields, UnionFields, UnionMode};
use arrow_select::filter::filter;
use pilaster_encoding::arrays::offset_buffer;
use pilaster_encoding::text::Span;
use pilaster_scan::hive_type::type_text;
use pilaster_scan::layout::{collection_of, struct_of, union_of};
use pilaster_scan::limits;
use pilaster_scan::types::{child_fields, find_field, union_variants};
use pilaster_scan::{Error, Projection, Result};

use super::nesting::split_once;
use super::{Column, Nesting, NullRows, OR_NULL, Rules, Scratch};
use crate::map_keys::MapKeys;
use crate::read::json::{self, Container};
use crate::read::losses::{BadCell, Loss, Losses, shown};
use crate::read::rows::cells_of;

type Child<'a> = Box<dyn Column + 'a>;

pub fn column<'a>(field: &Field, projection: &Projection, rules: Rules<'a>) -> Result<Child<'a>> {
    let data_type = projection.apply_to_field(&Arc::new(field.clone())).data_type().clone();
    let child = |field: &Field, projection, levels| {
        super::column(field, projection, Rules { nesting: rules.nesting.inside(levels), ..rules })
    };
    let splitter = Splitter { rules, rows: 0, nulls: NullRows::default(), losses: Losses::default() };
    let inner = child_fields(field.data_type()).first().map(|entries| child_fields(entries.data_type()));
    match (field.data_type(), &data_type, inner.as_deref()) {
        (DataType::List(item), ..) => Ok(Box::new(Collections {
            splitter,
            offsets: vec![0],
            keys: None,
            values: child(item, projection, 1)?,
            item_cells: cells_of(item.data_type()),
            data_type,
        })),
        (DataType::Map(..), _, Some([key, value])) if !key.data_type().is_nested() => {
            let (keys, values) = (Some(child(key, &Projection::All, 2)?), child(value, projection, 2)?);
            Ok(Box::new(Collections {
                splitter,
                offsets: vec![0],
                keys,
                values,
                item_cells: cells_of(value.data_type()),
                data_type,
            }))
        }
        (DataType::Struct(all), DataType::Struct(wanted), _) => {
            let members =
                projection.children(all.len()).into_iter().map(|(at, inner)| Ok((at, child(&all[at], inner, 1)?)));
            let members = members.collect::<Result<_>>()?;
            Ok(Box::new(Structs {
                splitter,
                all: all.clone(),
                wanted: wanted.clone(),
                members,
                positions: HashMap::new(),
            }))
        }
        (DataType::Union(fields, UnionMode::Dense), ..)
            if fields.iter().any(|(_, field)| field.data_type().is_null()) =>
        {
            let variants = union_variants(fields).map(|(_, field)| child(field, &Projection::All, 1));
            Ok(Box::new(Unions {
                splitter,
                fields: fields.clone(),
                variants: variants.collect::<Result<_>>()?,
                tags: Vec::new(),
            }))
        }
        _ => Err(Error::unsupported(format!("text cannot be read as {}", type_text(field)))),
    }
}

struct Splitter<'a> {
    rules: Rules<'a>,
    rows: usize,
    nulls: NullRows,
    losses: Losses,
}

impl Splitter<'_> {
    fn is_json(&self) -> bool {
        !matches!(self.rules.nesting, Nesting::Level(_))
    }

    /// Takes the next row, and appends up to `most` parts of it to `out`, the last with all the rest.
    /// JSON objects, and Hive's parts if `in_pairs`, give keys and values in turn.
    fn split(
        &mut self,
        text: &[u8],
        cell: Span,
        container: Container,
        in_pairs: bool,
        most: usize,
        out: &mut Vec<Span>,
    ) {
        self.rows += 1;
        let Nesting::Level(level) = self.rules.nesting else {
            if cell.is_empty() {
                self.nulls.push(self.rows - 1);
            } else if let Err(cause) = json::split(text, cell, container, out) {
                if container == Container::Object
                    && self.rules.nesting == Nesting::Cell
                    && cell.of(text).trim_ascii().starts_with(b"[")
                {
                    self.nulls.push(self.rows - 1);
                    let error = Error::bad_value("this is a JSON array, where an object should be");
                    let help = "JSON Lines has one object a line, and `jq -c '.[]'` makes that of an array";
                    return self.losses.add_cell(Loss::Nulled, self.rows - 1, || (error, help.into()));
                }
                let name = if container == Container::Array { "array" } else { "object" };
                self.reject(|| format!("{} is not a JSON {name}: {cause}", shown(cell.of(text))));
            }
            return;
        };
        if cell.is_null() {
            return self.nulls.push(self.rows - 1);
        }
        let (separators, escape) = (&self.rules.dialect.separators[level..], self.rules.dialect.escape);
        let mut rest = if cell.is_empty() && most == usize::MAX { Span::NULL } else { cell };
        for left in (0..most).rev() {
            if rest.is_null() {
                break;
            }
            let part;
            (part, rest) = if left == 0 { (rest, Span::NULL) } else { split_once(text, rest, separators[0], escape) };
            if in_pairs {
                out.extend(<[Span; 2]>::from(split_once(text, part, separators[1], escape)))
            } else {
                out.push(part)
            }
        }
    }

    /// Makes the current row NULL.
    fn reject(&mut self, message: impl FnOnce() -> String) {
        self.nulls.push(self.rows - 1);
        let describe = || (Error::bad_value(message()), format!("correct it or the schema, or {OR_NULL}"));
        self.losses.add_cell(Loss::Nulled, self.rows - 1, describe);
    }
}

/// Arrays, or maps if there are `keys`.
struct Collections<'a> {
    splitter: Splitter<'a>,
    data_type: DataType,
    offsets: Vec<i32>,
    keys: Option<Child<'a>>,
    values: Child<'a>,
    /// A byte or two of text can stand for an item with thousands of fields, all NULL.
    item_cells: usize,
}

impl Collections<'_> {
    fn check_size(&self) -> Result<()> {
        let cells = self.offsets[self.offsets.len() - 1] as usize * self.item_cells;
        limits::VALUES.check("a chunk of rows, counting each field of each item,", cells)
    }
}

impl Column for Collections<'_> {
    fn push(&mut self, text: &mut Vec<u8>, cells: &mut [Span], scratch: &mut Scratch) {
        let (is_map, before, mut parts) = (self.keys.is_some(), self.offsets[self.offsets.len() - 1], Vec::new());
        for &cell in &*cells {
            let container = if is_map { Container::Object } else { Container::Array };
            self.splitter.split(text, cell, container, is_map, usize::MAX, &mut parts);
            self.offsets.push(before + (parts.len() >> usize::from(is_map)) as i32);
        }
        if self.check_size().is_err() {
            return;
        }
        if let Some(keys) = &mut self.keys {
            let mut key_cells: Vec<Span>;
            (key_cells, parts) = parts.as_chunks().0.iter().map(|&[key, value]| (key, value)).unzip();
            keys.push(text, &mut key_cells, scratch);
        }
        self.values.push(text, &mut parts, scratch);
    }

    fn finish(self: Box<Self>) -> Result<(ArrayRef, Losses)> {
        self.check_size()?;
        let keeps_repeats = self.splitter.is_json() && !self.splitter.rules.merges_keys;
        let Self { splitter: Splitter { rows, nulls, mut losses, .. }, data_type, mut offsets, keys, values, .. } =
            *self;
        let mut finish = |child: Child| {
            let (array, inner) = child.finish()?;
            let row_of = |item| offsets.partition_point(|&start| start as usize <= item) - 1;
            losses.absorb(inner, |cell| BadCell { row: row_of(cell.row), ..cell });
            Ok::<_, Error>(array)
        };
        let (keys, mut items) = (keys.map(&mut finish).transpose()?, finish(values)?);
        if let (Some(keys), DataType::Map(entries, _)) = (keys, &data_type) {
            let pair: Fields = child_fields(entries.data_type()).into_iter().cloned().collect();
            let kept = kept_entries(&keys, &mut offsets, keeps_repeats);
            losses.add(Loss::MapEntry, kept.false_count());
            items = Arc::new(struct_of(
                &pair,
                vec![filter(&keys, &kept)?, filter(&items, &kept)?],
                None,
                kept.true_count(),
            )?);
        }
        Ok((collection_of(&data_type, offset_buffer(offsets)?, items, nulls.buffer(rows))?, losses))
    }
}

/// Which entries a map keeps. `offsets` are changed to count only those.
fn kept_entries(keys: &dyn Array, offsets: &mut [i32], keeps_repeats: bool) -> BooleanArray {
    let mut kept: Vec<bool> = (0..keys.len()).map(|entry| keys.is_valid(entry)).collect();
    let (keys, mut start) = (MapKeys::of(keys), 0);
    for row in 1..offsets.len() {
        let entries = start..offsets[row] as usize;
        if !keeps_repeats {
            keys.repeats(entries.clone(), |entry| kept[entry]).into_iter().for_each(|entry| kept[entry] = false);
        }
        start = entries.end;
        offsets[row] = offsets[row - 1] + kept[entries].iter().filter(|&&is_kept| is_kept).count() as i32;
    }
    kept.into()
}

struct Structs<'a> {
    splitter: Splitter<'a>,
    all: Fields,
    wanted: Fields,
    /// The wanted members, each with its position among all.
    members: Vec<(usize, Child<'a>)>,
    /// The position of each JSON key that has turned up out of order.
    positions: HashMap<Vec<u8>, Option<usize>>,
}

impl Structs<'_> {
    /// The field of a JSON key. A declared name matches in any case, as in Hive.
    fn position(&mut self, key: &[u8], expected: usize) -> Option<usize> {
        let name = json::string(key)?;
        if self.all.get(expected).is_some_and(|field| *field.name().as_bytes() == *name) {
            return Some(expected);
        }
        if let Some(&known) = self.positions.get(&*name) {
            return known;
        }
        let exact = |&at: &usize| !self.splitter.rules.spelling.inferred || *self.all[at].name().as_bytes() == *name;
        let found = find_field(&self.all, &String::from_utf8_lossy(&name)).filter(exact);
        self.positions.insert(name.into_owned(), found);
        found
    }

    /// Puts the values of a JSON object in the order of the fields.
    fn arrange(&mut self, text: &[u8], pairs: &[[Span; 2]], row: &mut [Span]) {
        let mut expected = 0;
        for &[key, value] in pairs {
            match self.position(key.of(text), expected) {
                Some(position) => {
                    self.splitter.losses.add(Loss::MapEntry, usize::from(!row[position].is_null()));
                    (row[position], expected) = (value, position + 1);
                }
                None if self.splitter.rules.spelling.inferred && self.members.len() < self.all.len() => {}
                None if self.splitter.rules.spelling.inferred => {
                    let error = || (Error::bad_value(format!("the key {} is new", shown(key.of(text)))), String::new());
                    self.splitter.losses.add_cell(Loss::Member, self.splitter.rows - 1, error);
                }
                None => self.splitter.losses.add(Loss::Member, 1),
            }
        }
    }
}

impl Column for Structs<'_> {
    fn push(&mut self, text: &mut Vec<u8>, cells: &mut [Span], scratch: &mut Scratch) {
        let (width, mut parts) = (self.all.len().max(1), Vec::new());
        // Short rows of a wide struct would otherwise take memory out of all proportion.
        for cells in cells.chunks(((1 << 16) / width).max(1)) {
            let mut table = vec![Span::NULL; cells.len() * width];
            for (&cell, row) in cells.iter().zip(table.chunks_mut(width)) {
                parts.clear();
                self.splitter.split(text, cell, Container::Object, false, width + 1, &mut parts);
                if self.splitter.is_json() {
                    self.arrange(text, parts.as_chunks().0, row);
                } else {
                    self.splitter
                        .losses
                        .add(Loss::Member, parts.iter().skip(width).filter(|rest| !rest.is_empty()).count());
                    row.iter_mut().zip(&parts).for_each(|(slot, part)| *slot = *part);
                }
            }
            for (position, member) in &mut self.members {
                parts.clear();
                parts.extend(table.iter().skip(*position).step_by(width));
                member.push(text, &mut parts, scratch);
            }
        }
    }

    fn finish(self: Box<Self>) -> Result<(ArrayRef, Losses)> {
        let Splitter { rows, nulls, mut losses, .. } = self.splitter;
        let mut columns = Vec::new();
        for ((_, member), field) in self.members.into_iter().zip(&self.wanted) {
            let (array, inner) = member.finish()?;
            losses.absorb(inner, |cell| BadCell { error: cell.error.in_column(field.name()), ..cell });
            columns.push(array);
        }
        Ok((Arc::new(struct_of(&self.wanted, columns, nulls.buffer(rows), rows)?), losses))
    }
}

struct Unions<'a> {
    splitter: Splitter<'a>,
    fields: UnionFields,
    variants: Vec<Child<'a>>,
    /// The variant of each row that is not NULL.
    tags: Vec<Option<usize>>,
}

impl Column for Unions<'_> {
    fn push(&mut self, text: &mut Vec<u8>, cells: &mut [Span], scratch: &mut Scratch) {
        let (mut values, mut parts) = (vec![Vec::new(); self.variants.len()], Vec::new());
        for &cell in &*cells {
            parts.clear();
            let nulls = self.splitter.nulls.0.len();
            self.splitter.split(text, cell, Container::Object, false, 2, &mut parts);
            let tagged = <[Span; 2]>::try_from(&parts[..]).ok().and_then(|[tag, value]| {
                let tag: usize = str::from_utf8(tag.of(text)).ok()?.trim_matches('"').parse().ok()?;
                values.get_mut(tag).map(|values| values.push(value)).and(Some(tag))
            });
            if tagged.is_none() && self.splitter.nulls.0.len() == nulls && !cell.is_empty() {
                self.splitter.reject(|| format!("{} is not one of the union's tags and a value", shown(cell.of(text))));
            }
            self.tags.push(tagged);
        }
        self.variants.iter_mut().zip(&mut values).for_each(|(variant, cells)| variant.push(text, cells, scratch));
    }

    fn finish(self: Box<Self>) -> Result<(ArrayRef, Losses)> {
        let (mut losses, tags) = (self.splitter.losses, self.tags);
        let rows_of = |tag| (0..tags.len()).filter(|&row| tags[row] == tag).collect::<Vec<usize>>();
        let (mut variants, mut arrays) = (self.variants.into_iter().enumerate(), Vec::<ArrayRef>::new());
        let (mut type_ids, mut offsets) = (vec![0; tags.len()], vec![0; tags.len()]);
        for (id, field) in self.fields.iter() {
            let variant = if field.data_type().is_null() { None } else { variants.next() };
            let rows = rows_of(variant.as_ref().map(|(tag, _)| *tag));
            (0..).zip(&rows).for_each(|(offset, &row)| (type_ids[row], offsets[row]) = (id, offset));
            let nulls = || Ok((Arc::new(NullArray::new(rows.len())) as ArrayRef, Losses::default()));
            let (array, inner) = variant.map_or_else(nulls, |(_, variant)| variant.finish())?;
            losses.absorb(inner, |cell| BadCell { row: rows[cell.row], ..cell });
            arrays.push(array);
        }
        Ok((union_of(&self.fields, type_ids.into(), Some(offsets.into()), arrays)?, losses))
    }
}
