//! Takes one leaf out of nested batches: its levels, and the arrays that hold its values.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch, UInt32Array};
use arrow_buffer::NullBuffer;
use pilaster_scan::layout::{collection_parts, not_a_layout};
use pilaster_scan::{Error, Result};

use crate::schema::{Node, ParquetSchema, Shape};

#[derive(Default)]
pub struct Shredded {
    /// Empty if every row has a value.
    pub definitions: Vec<u8>,
    /// Empty outside lists.
    pub repetitions: Vec<u8>,
    /// Their values that are not NULL are the chunk's, in order.
    pub arrays: Vec<ArrayRef>,
}

/// The positions of the column and of each struct member on the way to a leaf.
pub struct LeafPath(Vec<usize>);

impl LeafPath {
    pub fn all(schema: &ParquetSchema) -> Vec<Self> {
        fn descend(shape: &Shape, path: &[usize], all: &mut Vec<LeafPath>) {
            match shape {
                Shape::Leaf(_) => all.push(LeafPath(path.to_vec())),
                Shape::List(item) => descend(&item.shape, path, all),
                Shape::Struct(members) => each(members, path, all),
            }
        }
        fn each(members: &[Node], path: &[usize], all: &mut Vec<LeafPath>) {
            members
                .iter()
                .zip(0..)
                .for_each(|(member, position)| descend(&member.shape, &[path, &[position]].concat(), all));
        }
        let mut all = Vec::new();
        each(&schema.columns, &[], &mut all);
        all
    }

    pub fn shred(&self, schema: &ParquetSchema, batches: &[RecordBatch]) -> Result<Shredded> {
        let (column, position) = (&schema.columns[self.0[0]], self.0[0]);
        let missing = || Error::invalid_argument("a batch has fewer columns than the schema");
        let arrays = batches.iter().map(|batch| batch.columns().get(position).cloned().ok_or_else(missing));
        let arrays = arrays.collect::<Result<Vec<_>>>()?;
        if matches!(column.shape, Shape::Leaf(_)) {
            return shred_flat(column, arrays);
        }
        let mut shredded = Shredded::default();
        for array in arrays {
            let mut entries = Entries::of_rows(array.len());
            shredded.arrays.push(entries.descend(column, array, &self.0[1..])?);
            shredded.definitions.extend(entries.definitions);
            shredded.repetitions.extend(entries.repetitions);
        }
        Ok(shredded)
    }
}

fn unexpected_null() -> Error {
    Error::bad_value("a value is NULL, but its field is declared as never NULL")
}

fn nulls_of(array: &dyn Array) -> Option<NullBuffer> {
    array.logical_nulls().filter(|nulls| nulls.null_count() > 0)
}

fn shred_flat(column: &Node, arrays: Vec<ArrayRef>) -> Result<Shredded> {
    let mut definitions = Vec::new();
    if arrays.iter().any(|array| nulls_of(array).is_some()) {
        if !column.field.is_nullable() {
            return Err(unexpected_null());
        }
        arrays.iter().for_each(|array| push_validity(array, &mut definitions));
    }
    Ok(Shredded { definitions, repetitions: Vec::new(), arrays })
}

/// Appends a byte for each slot: 1 if it has a value.
fn push_validity(array: &dyn Array, out: &mut Vec<u8>) {
    let start = out.len();
    out.resize(start + array.len(), 1);
    let Some(nulls) = nulls_of(array) else { return };
    let nulls = !nulls.inner();
    nulls.set_indices().for_each(|row| out[start + row] = 0);
}

/// One pair of levels for each value, NULL or empty list found so far.
struct Entries {
    definitions: Vec<u8>,
    repetitions: Vec<u8>,
    /// Entries at this definition level go on to the next node.
    level: u8,
    /// For each of them, its slot in that node's array.
    slots: Vec<u32>,
}

impl Entries {
    fn of_rows(rows: usize) -> Self {
        Self { definitions: vec![0; rows], repetitions: Vec::new(), level: 0, slots: (0..rows as u32).collect() }
    }

    /// Follows `members` down to a leaf and returns the slots of its array that were reached.
    fn descend(&mut self, node: &Node, array: ArrayRef, members: &[usize]) -> Result<ArrayRef> {
        match &node.shape {
            Shape::Leaf(_) => {
                let reached = self.reached(&array)?;
                self.pass_nulls(node, &array).map(|()| reached)
            }
            Shape::Struct(nodes) => {
                self.pass_nulls(node, &array)?;
                let member = array.as_struct_opt().and_then(|parent| parent.columns().get(members[0]));
                let member = member.ok_or_else(|| not_a_layout(&array, "a struct"))?;
                self.descend(&nodes[members[0]], member.clone(), &members[1..])
            }
            Shape::List(item) => {
                self.pass_nulls(node, &array)?;
                let (offsets, items) = collection_parts(&array)?;
                self.enter_lists(offsets, item.slot.repetition);
                self.descend(item, items, members)
            }
        }
    }

    fn reached(&self, array: &ArrayRef) -> Result<ArrayRef> {
        Ok(match self.slots[..] {
            [first, .., last] if (last - first) as usize >= self.slots.len() => {
                arrow_select::take::take(array, &UInt32Array::from(self.slots.clone()), None)?
            }
            _ => array.slice(self.slots.first().map_or(0, |&first| first as usize), self.slots.len()),
        })
    }

    fn pass_nulls(&mut self, node: &Node, array: &dyn Array) -> Result<()> {
        let level = self.level;
        match nulls_of(array) {
            None if node.defined_at == level => {}
            None => self.definitions.iter_mut().for_each(|held| *held += u8::from(*held == level)),
            Some(nulls) if node.defined_at == level => {
                if self.slots.iter().any(|&slot| nulls.is_null(slot as usize)) {
                    return Err(unexpected_null());
                }
            }
            Some(nulls) => {
                let mut kept = 0;
                for (index, held) in self.definitions.iter_mut().filter(|held| **held == level).enumerate() {
                    let slot = self.slots[index];
                    let valid = nulls.is_valid(slot as usize);
                    self.slots[kept] = slot;
                    (*held, kept) = (level + u8::from(valid), kept + usize::from(valid));
                }
                self.slots.truncate(kept);
            }
        }
        self.level = node.defined_at;
        Ok(())
    }

    /// Gives each list that was reached one entry for each of its items.
    fn enter_lists(&mut self, offsets: &[i32], repetition: u8) {
        let range = |slot: u32| offsets[slot as usize] as u32..offsets[slot as usize + 1] as u32;
        let (items, later) = self
            .slots
            .iter()
            .map(|&slot| range(slot).len())
            .fold((0, 0), |(all, later), items| (all + items, later + items.saturating_sub(1)));
        // Filled as for items after their list's first, so that only one entry a list is left to set.
        let mut definitions = vec![self.level + 1; self.definitions.len() + later];
        let mut repetitions = vec![repetition; definitions.len()];
        let (mut lists, mut position) = (self.slots.iter(), 0);
        for (index, &definition) in self.definitions.iter().enumerate() {
            let items = if definition == self.level { lists.next().map_or(0, |&slot| range(slot).len()) } else { 0 };
            definitions[position] = definition + u8::from(items > 0);
            repetitions[position] = self.repetitions.get(index).copied().unwrap_or(0);
            position += items.max(1);
        }
        let span = self.slots.first().zip(self.slots.last()).map_or(0..0, |(&a, &b)| range(a).start..range(b).end);
        let slots = if span.len() == items {
            span.collect()
        } else {
            self.slots.iter().flat_map(|&slot| range(slot)).collect()
        };
        *self = Self { definitions, repetitions, level: self.level + 1, slots };
    }
}
