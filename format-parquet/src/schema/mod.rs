//! A Parquet schema as a tree of Arrow fields over its leaf columns.

mod annotations;
mod leaf_type;
mod shared;
mod stored;
mod to_parquet;
mod tree;

use std::sync::Arc;

use arrow_schema::{DataType, FieldRef, Fields, Schema, SchemaRef};
use pilaster_scan::{Projection, Result};

pub use shared::shared_schema;
pub use stored::StoredSchema;
pub use to_parquet::{Mapped, map_schema};

use crate::metadata::{Element, Physical};
use crate::order::Order;

/// The definition and repetition levels that an item of a list has at least and at most. Rows have zeros.
#[derive(Debug, Clone, Copy, Default)]
pub struct Depth {
    pub definition: u8,
    pub repetition: u8,
}

#[derive(Debug, Clone)]
pub struct Node {
    pub field: FieldRef,
    /// The definition level from which the value is not NULL.
    pub defined_at: u8,
    /// The innermost list around this node. The node's array has a slot for each of its items.
    pub slot: Depth,
    pub shape: Shape,
}

#[derive(Debug, Clone)]
pub enum Shape {
    /// The column's number.
    Leaf(usize),
    Struct(Vec<Node>),
    /// A list, or a map over the struct of its entries.
    List(Box<Node>),
}

/// A stored column.
#[derive(Debug)]
pub struct Leaf {
    pub element: usize,
    pub physical: Physical,
    pub data_type: DataType,
    /// The highest levels.
    pub depth: Depth,
    pub order: Option<Order>,
}

#[derive(Debug)]
pub struct ParquetSchema {
    /// Depth first, from the root.
    pub elements: Vec<Element>,
    parents: Vec<usize>,
    pub leaves: Vec<Leaf>,
    pub columns: Vec<Node>,
    pub arrow: SchemaRef,
}

impl ParquetSchema {
    pub fn new(elements: Vec<Element>, stored: Option<StoredSchema>) -> Result<Self> {
        let (columns, leaves, parents) = tree::build(&elements, stored)?;
        Ok(Self { arrow: Arc::new(Schema::new(fields_of(&columns))), elements, parents, leaves, columns })
    }

    /// The names from below the root down to `leaf`.
    pub fn path(&self, leaf: usize) -> Vec<&str> {
        let upwards = std::iter::successors(Some(self.leaves[leaf].element), |&element| Some(self.parents[element]));
        let mut path: Vec<&str> =
            upwards.take_while(|&index| index > 0).map(|index| &*self.elements[index].name).collect();
        path.reverse();
        path
    }

    pub fn project(&self, projection: &Projection) -> Vec<Node> {
        project_all(&self.columns, projection)
    }
}

fn fields_of(nodes: &[Node]) -> Fields {
    nodes.iter().map(|node| node.field.clone()).collect()
}

fn project_all(nodes: &[Node], projection: &Projection) -> Vec<Node> {
    projection.children(nodes.len()).into_iter().map(|(position, inner)| nodes[position].project(inner)).collect()
}

impl Node {
    fn project(&self, projection: &Projection) -> Self {
        let shape = match (&self.shape, self.field.data_type()) {
            (Shape::Struct(fields), _) => Shape::Struct(project_all(fields, projection)),
            (Shape::List(entries), DataType::Map(..)) => {
                let pair = Projection::Fields(vec![(0, Projection::All), (1, projection.clone())]);
                Shape::List(entries.project(&pair).into())
            }
            (Shape::List(item), _) => Shape::List(item.project(projection).into()),
            (leaf, _) => leaf.clone(),
        };
        Self { field: projection.apply_to_field(&self.field), shape, ..*self }
    }

    /// Calls `visit` with the number and node of each leaf at or below this node.
    pub fn for_each_leaf<'a>(&'a self, visit: &mut impl FnMut(usize, &'a Node)) {
        match &self.shape {
            Shape::Leaf(leaf) => visit(*leaf, self),
            Shape::Struct(fields) => fields.iter().for_each(|field| field.for_each_leaf(visit)),
            Shape::List(item) => item.for_each_leaf(visit),
        }
    }
}
