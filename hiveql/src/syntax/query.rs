//! Queries and expressions.

use arrow_schema::FieldRef;

use super::{Position, TableName};

#[derive(Debug, Clone, PartialEq)]
pub struct Query {
    pub with: Vec<(Alias, Query)>,
    pub body: Body,
    pub order: Order,
    pub offset: u64,
    pub limit: Option<u64>,
}

/// `CLUSTER BY` fills in the last two.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Order {
    pub order_by: Vec<SortItem>,
    pub distribute_by: Vec<Expr>,
    pub sort_by: Vec<SortItem>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct SortItem {
    pub expr: Expr,
    pub descending: bool,
    pub nulls_first: Option<bool>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Body {
    Select(Box<Select>),
    Query(Box<Query>),
    /// A run of one operator is one node.
    Set {
        operator: SetOperator,
        all: bool,
        inputs: Vec<Body>,
    },
    Values(Vec<Vec<Expr>>),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum SetOperator {
    Union,
    Intersect,
    Except,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Select {
    pub at: Position,
    /// Each hint's name and the tables that it names.
    pub hints: Vec<(String, Vec<String>)>,
    pub distinct: bool,
    /// Each with its aliases, of which only a table function may have several.
    pub items: Vec<(Expr, Vec<String>)>,
    pub from: Option<Relation>,
    pub filter: Option<Expr>,
    pub group_by: Vec<Expr>,
    /// `ROLLUP` and `CUBE` are spelled out.
    pub grouping_sets: Option<Vec<Vec<Expr>>>,
    pub having: Option<Expr>,
    pub windows: Vec<(String, Window)>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Alias {
    pub name: String,
    pub columns: Vec<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Relation {
    Table { source: Source, alias: Option<Alias>, sample: Option<Sample> },
    Query { query: Box<Query>, alias: Option<Alias> },
    Join { left: Box<Relation>, right: Box<Relation>, kind: JoinKind, on: Option<Expr>, using: Vec<String> },
    LateralView { left: Box<Relation>, call: Expr, outer: bool, alias: Option<Alias> },
}

#[derive(Debug, Clone, PartialEq)]
pub enum Source {
    Named(TableName),
    /// A file, a folder or a glob.
    Path {
        path: String,
        format: Option<String>,
        at: Position,
    },
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum JoinKind {
    Inner,
    Left,
    Right,
    Full,
    Semi,
    Anti,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Sample {
    /// `number` counts from 1. With no expressions, it is by the table's bucket columns.
    Bucket {
        number: u32,
        out_of: u32,
        on: Vec<Expr>,
    },
    Rows(u64),
    Percent(f64),
    Bytes(u64),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Expr {
    pub kind: ExprKind,
    pub at: Position,
}

#[derive(Debug, Clone, PartialEq)]
pub enum ExprKind {
    /// A column, perhaps after its table and before fields of structs.
    Name(Vec<String>),
    /// `*` or `table.*`.
    Star(Option<String>),
    Null,
    Boolean(bool),
    /// As written, with any sign and any suffix in upper case.
    Number(String),
    Text(String),
    /// `DATE '...'` or `TIMESTAMP '...'`.
    Typed(String, FieldRef),
    /// The unit is such as `day` or `year to month`.
    Interval(Box<Expr>, String),
    Cast(Box<Expr>, FieldRef),
    Field(Box<Expr>, String),
    /// As in Hive, operators are functions too: `+`, `and`, `in`, `between`, `isnull`, `index`, `case`, `when`.
    Call(Call),
    Query(Box<Query>),
    Exists(Box<Query>),
    InQuery(Box<Expr>, Box<Query>),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Call {
    pub name: String,
    pub arguments: Vec<Expr>,
    pub distinct: bool,
    pub ignores_nulls: bool,
    pub over: Option<Box<Window>>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Window {
    /// The named window that gives what this one leaves open.
    pub base: Option<String>,
    pub partition_by: Vec<Expr>,
    pub order_by: Vec<SortItem>,
    pub frame: Option<Frame>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Frame {
    pub counts_rows: bool,
    pub start: Bound,
    pub end: Bound,
}

/// No distance means `UNBOUNDED`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Bound {
    Preceding(Option<u64>),
    CurrentRow,
    Following(Option<u64>),
}
