//! Builds structs, lists and maps from the levels of their first leaf.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_schema::{DataType, FieldRef};
use pilaster_encoding::arrays::offset_buffer;
use pilaster_encoding::simd::vectorized;
use pilaster_scan::columnar::ColumnCursor;
use pilaster_scan::layout::{collection_of, struct_of};
use pilaster_scan::{Error, Result};

use super::Chunk;
use super::leaf::LeafReader;
use crate::schema::{Depth, Node, Shape};

/// A column's levels for some whole rows. A kind of level that the column lacks is empty.
#[derive(Default)]
pub struct Levels {
    pub definitions: Vec<u8>,
    pub repetitions: Vec<u8>,
}

impl Depth {
    /// Whether these levels start a row or item at this depth.
    #[inline(always)]
    fn starts(self, definition: u8, repetition: u8) -> bool {
        (definition >= self.definition) & (repetition <= self.repetition)
    }
}

impl Levels {
    pub fn clear(&mut self) {
        self.definitions.clear();
        self.repetitions.clear();
    }

    /// Which slots at depth `slot` are NULL, for a value that is there from level `defined_at`.
    pub fn nulls(&self, slot: Depth, defined_at: u8) -> Option<NullBuffer> {
        let any_null = vectorized(
            #[inline(always)]
            || self.definitions.iter().fold(false, |any, &level| any | (slot.definition..defined_at).contains(&level)),
        );
        if !any_null {
            return None;
        }
        let mut own = self.definitions.clone();
        if !self.repetitions.is_empty() {
            let mut slots = 0;
            for (&definition, &repetition) in self.definitions.iter().zip(&self.repetitions) {
                own[slots] = definition;
                slots += usize::from(slot.starts(definition, repetition));
            }
            own.truncate(slots);
        }
        Some(BooleanBuffer::collect_bool(own.len(), |row| own[row] >= defined_at).into())
    }

    /// Where the items of each list at depth `slot` start.
    fn offsets(&self, slot: Depth, item: Depth) -> Vec<i32> {
        let (mut offsets, mut lists, mut items) = (vec![0; self.definitions.len() + 1], 0, 0_i32);
        for (&definition, &repetition) in self.definitions.iter().zip(&self.repetitions) {
            offsets[lists] = items;
            lists += usize::from(slot.starts(definition, repetition));
            items = items.wrapping_add(item.starts(definition, repetition).into());
        }
        offsets[lists] = items;
        offsets[..=lists].to_vec()
    }
}

pub enum ColumnReader {
    Leaf(Box<LeafReader>),
    Group(Group),
}

/// A struct over its members, or a list or map over its one child.
pub struct Group {
    field: FieldRef,
    defined_at: u8,
    slot: Depth,
    item: Depth,
    children: Vec<ColumnReader>,
}

impl ColumnReader {
    pub fn new(node: &Node, keeps_dictionaries: bool, chunk: &impl Fn(usize) -> Result<Arc<Chunk>>) -> Result<Self> {
        // Extension types are not defined over dictionaries.
        let keeps_dictionaries = keeps_dictionaries && node.field.extension_type_name().is_none();
        let children = match &node.shape {
            Shape::Leaf(leaf) => {
                return Ok(Self::Leaf(LeafReader::new(node, chunk(*leaf)?, keeps_dictionaries)?.into()));
            }
            Shape::Struct(members) => members,
            Shape::List(item) => std::slice::from_ref(item.as_ref()),
        };
        let item = children.first().ok_or_else(|| Error::unsupported("a group with no columns cannot be read"))?.slot;
        let children =
            children.iter().map(|child| Self::new(child, keeps_dictionaries, chunk)).collect::<Result<_>>()?;
        Ok(Self::Group(Group {
            field: node.field.clone(),
            defined_at: node.defined_at,
            slot: node.slot,
            item,
            children,
        }))
    }

    fn levels(&self) -> &Levels {
        match self {
            Self::Leaf(leaf) => &leaf.levels,
            Self::Group(group) => group.children[0].levels(),
        }
    }
}

impl ColumnCursor for ColumnReader {
    fn read(&mut self, rows: usize) -> Result<ArrayRef> {
        match self {
            Self::Leaf(leaf) => leaf.read(rows),
            Self::Group(group) => group.read(rows),
        }
    }

    fn skip(&mut self, rows: usize) -> Result<()> {
        match self {
            Self::Leaf(leaf) => leaf.skip(rows),
            Self::Group(group) => group.children.iter_mut().try_for_each(|child| child.skip(rows)),
        }
    }
}

impl Group {
    fn read(&mut self, rows: usize) -> Result<ArrayRef> {
        let DataType::Struct(fields) = self.field.data_type() else {
            let items = self.children[0].read(rows)?;
            let levels = self.children[0].levels();
            let offsets = offset_buffer(levels.offsets(self.slot, self.item))?;
            let nulls = levels.nulls(self.slot, self.defined_at);
            return collection_of(self.field.data_type(), offsets, items, nulls).map_err(disagreement);
        };
        let members = self.children.iter_mut().zip(fields);
        let members = members.map(|(member, field)| member.read(rows).map_err(|error| error.in_column(field.name())));
        let members = members.collect::<Result<Vec<_>>>()?;
        let (length, nulls) = (members[0].len(), self.children[0].levels().nulls(self.slot, self.defined_at));
        if nulls.is_none() && members[0].null_count() > 0 && !fields[0].is_nullable() && fields[0].name() == "key" {
            return Err(Error::bad_value("a map has a NULL key").with_help("leave the column out with --columns"));
        }
        Ok(Arc::new(struct_of(fields, members, nulls, length).map_err(disagreement)?))
    }
}

fn disagreement(cause: Error) -> Error {
    Error::corrupt(format!("the levels of the nested columns do not agree ({cause})"))
}
