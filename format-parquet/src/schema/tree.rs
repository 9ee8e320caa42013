//! Finds the lists, maps and structs among a schema's elements, in all the shapes that writers have used.

use std::sync::Arc;

use arrow_schema::{DataType, Field};
use pilaster_scan::limits;
use pilaster_scan::types::MAX_DEPTH;
use pilaster_scan::{Error, Result};

use super::annotations::field_metadata;
use super::leaf_type::leaf_type;
use super::stored::{StoredField, StoredSchema};
use super::{Depth, Leaf, Node, Shape, fields_of};
use crate::metadata::{Annotation, Element, Repetition};
use crate::order::Order;

/// The top-level columns, the leaves, and each element's parent.
pub fn build(elements: &[Element], stored: Option<StoredSchema>) -> Result<(Vec<Node>, Vec<Leaf>, Vec<usize>)> {
    limits::COLUMNS.check("the schema", elements.len().saturating_sub(1))?;
    let mut builder =
        Builder { elements, leaves: Vec::with_capacity(elements.len()), parents: Vec::with_capacity(elements.len()) };
    let root = builder.take(0)?;
    let columns = builder.members(root, Place::default(), |position, name| stored?.column(position, name))?;
    if builder.parents.len() < elements.len() {
        return Err(Error::corrupt("the schema has elements outside its root"));
    }
    Ok((columns, builder.leaves, builder.parents))
}

struct Builder<'a> {
    elements: &'a [Element],
    leaves: Vec<Leaf>,
    /// One for each element taken so far.
    parents: Vec<usize>,
}

/// Where the next element stands.
#[derive(Clone, Copy, Default)]
struct Place {
    parent: usize,
    nesting: usize,
    /// The parent's definition level.
    definition: u8,
    slot: Depth,
}

impl Place {
    fn in_list(self) -> Self {
        let slot = Depth { definition: self.definition + 1, repetition: self.slot.repetition + 1 };
        Self { definition: slot.definition, slot, nesting: self.nesting + 1, ..self }
    }
}

/// What an element is to its parent.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Member,
    /// The child of a list's repeated group.
    Item,
    /// The repeated element itself, whose level its list has counted.
    RepeatedItem,
    Key,
    Value,
}

impl<'a> Builder<'a> {
    fn peek(&self, ahead: usize) -> Result<&'a Element> {
        self.elements.get(self.parents.len() + ahead).ok_or_else(|| Error::corrupt("the schema ends inside a group"))
    }

    fn take(&mut self, parent: usize) -> Result<&'a Element> {
        self.peek(0).inspect(|_| self.parents.push(parent))
    }

    fn members<'s>(
        &mut self,
        group: &Element,
        place: Place,
        stored: impl Fn(usize, &str) -> Option<StoredField<'s>>,
    ) -> Result<Vec<Node>> {
        let mut members = Vec::with_capacity(group.children.min(self.elements.len()));
        for position in 0..group.children {
            let name = &self.peek(0)?.name;
            members
                .push(self.node(place, Role::Member, stored(position, name)).map_err(|error| error.in_column(name))?);
        }
        Ok(members)
    }

    fn node(&mut self, place: Place, role: Role, stored: Option<StoredField>) -> Result<Node> {
        if place.nesting > MAX_DEPTH {
            return Err(Error::unsupported(format!("types nested more than {MAX_DEPTH} deep are not supported")));
        }
        let element = self.peek(0)?;
        let optional = element.repetition == Repetition::Optional;
        let defined_at = place.definition + u8::from(optional);
        let bare_list = element.repetition == Repetition::Repeated && role != Role::RepeatedItem;
        let (data_type, shape) = match bare_list {
            true => list_of(self.node(place.in_list(), Role::RepeatedItem, stored.and_then(|s| s.child(0)))?),
            false => self.content(Place { definition: defined_at, ..place }, stored)?,
        };
        let name = match role {
            Role::Member => &element.name,
            Role::Item | Role::RepeatedItem => "item",
            Role::Key => "key",
            Role::Value => "value",
        };
        // Presto declared keys as optional. A key that really is NULL is refused when it is read.
        let mut field = Field::new(name, data_type, optional && role != Role::Key);
        if !bare_list {
            field.set_metadata(field_metadata(element, field.data_type(), stored));
        }
        Ok(Node { field: Arc::new(field), defined_at, slot: place.slot, shape })
    }

    /// Takes the next element and all below it. `place` has the element's own definition level.
    fn content(&mut self, place: Place, stored: Option<StoredField>) -> Result<(DataType, Shape)> {
        let index = self.parents.len();
        let element = self.take(place.parent)?;
        let inside = Place { parent: index, ..place };
        if let Some(physical) = element.physical {
            let data_type = leaf_type(physical, element.annotation.as_ref(), stored)?;
            self.leaves.push(Leaf {
                element: index,
                physical,
                data_type: data_type.clone(),
                depth: Depth { definition: place.definition, repetition: place.slot.repetition },
                order: Order::of(physical, element.annotation.as_ref()),
            });
            return Ok((data_type, Shape::Leaf(self.leaves.len() - 1)));
        }
        let repeated =
            self.peek(0).ok().filter(|child| element.children == 1 && child.repetition == Repetition::Repeated);
        let stored_item = stored.and_then(|stored| stored.child(0));
        match (&element.annotation, repeated.map(|child| child.children)) {
            (Some(Annotation::Map | Annotation::MapKeyValue), Some(2)) => self.map(inside.in_list(), stored_item),
            // A map without values is a list of its keys.
            (Some(Annotation::Map | Annotation::MapKeyValue), Some(1)) | (Some(Annotation::List), Some(_)) => {
                self.list_item(element, inside.in_list(), stored_item).map(list_of)
            }
            _ => {
                let inside = Place { nesting: place.nesting + 1, ..inside };
                let members = self.members(element, inside, |position, name| stored?.member(position, name))?;
                Ok((DataType::Struct(fields_of(&members)), Shape::Struct(members)))
            }
        }
    }

    fn list_item(&mut self, list: &Element, place: Place, stored: Option<StoredField>) -> Result<Node> {
        let repeated = self.peek(0)?;
        let is_the_item = repeated.children != 1
            || self.peek(1)?.repetition == Repetition::Repeated
            || repeated.name == "array"
            || repeated.name.strip_suffix("_tuple") == Some(&list.name);
        if is_the_item {
            return self.node(place, Role::RepeatedItem, stored);
        }
        let parent = self.parents.len();
        self.take(place.parent)?;
        self.node(Place { parent, ..place }, Role::Item, stored)
    }

    fn map(&mut self, place: Place, stored: Option<StoredField>) -> Result<(DataType, Shape)> {
        let inside = Place { parent: self.parents.len(), ..place };
        self.take(place.parent)?;
        let mut part = |position, role| self.node(inside, role, stored.and_then(|entries| entries.child(position)));
        let pair = vec![part(0, Role::Key)?, part(1, Role::Value)?];
        let field = Arc::new(Field::new_struct("entries", fields_of(&pair), false));
        let entries = Node { field, defined_at: place.definition, slot: place.slot, shape: Shape::Struct(pair) };
        Ok((DataType::Map(entries.field.clone(), false), Shape::List(entries.into())))
    }
}

fn list_of(item: Node) -> (DataType, Shape) {
    (DataType::List(item.field.clone()), Shape::List(item.into()))
}
