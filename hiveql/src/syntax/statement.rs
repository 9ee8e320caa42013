//! Statements.

use arrow_schema::FieldRef;
use pilaster_scan::SortKey;

use super::{Query, TableName};

pub type Properties = Vec<(String, String)>;

/// `PARTITION (day = '2024-01-31', region)`. A key without a value is dynamic.
pub type PartitionSpec = Vec<(String, Option<String>)>;

#[derive(Debug, Clone, PartialEq)]
pub enum Statement {
    Query(Box<Query>),
    /// Several for a multi-insert.
    Insert(Vec<Insert>),
    Explain {
        analyze: bool,
        statement: Box<Statement>,
    },
    CreateDatabase {
        name: String,
        if_not_exists: bool,
        comment: Option<String>,
        location: Option<String>,
        properties: Properties,
    },
    AlterDatabase {
        name: String,
        properties: Properties,
    },
    DropDatabase {
        name: String,
        if_exists: bool,
        cascade: bool,
    },
    Use(String),
    CreateTable(Box<CreateTable>),
    CreateView(Box<CreateView>),
    Drop {
        name: TableName,
        is_view: bool,
        if_exists: bool,
    },
    Alter {
        table: TableName,
        partition: PartitionSpec,
        change: Change,
    },
    Truncate {
        table: TableName,
        partition: PartitionSpec,
    },
    Repair {
        table: TableName,
        adds: bool,
        drops: bool,
    },
    Analyze(TableName),
    Load(Load),
    Show(Show),
    Describe {
        table: TableName,
        partition: PartitionSpec,
        column: Option<String>,
        detailed: bool,
    },
    DescribeDatabase(String),
    /// With no value it prints the key's, and with no key all.
    Set {
        key: String,
        value: Option<String>,
    },
    Reset,
    /// Runs another script.
    Source(String),
    Quit,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Insert {
    pub target: Target,
    pub query: Query,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Target {
    Table { name: TableName, partition: PartitionSpec, columns: Vec<String>, overwrite: bool, if_not_exists: bool },
    Directory { path: String, storage: Storage },
}

/// `ROW FORMAT` and `STORED AS`. Delimiters have become the properties that Hive makes of them.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Storage {
    pub serde: Option<String>,
    pub serde_properties: Properties,
    /// Such as `orc`, or the class of an input format.
    pub format: Option<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct ColumnDefinition {
    pub field: FieldRef,
    pub comment: Option<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Clustering {
    pub columns: Vec<String>,
    pub sorted_by: Vec<SortKey>,
    pub buckets: u32,
}

#[derive(Debug, Clone, PartialEq)]
pub struct CreateTable {
    pub name: TableName,
    pub temporary: bool,
    pub external: bool,
    pub if_not_exists: bool,
    pub like: Option<TableName>,
    pub columns: Vec<ColumnDefinition>,
    pub comment: Option<String>,
    /// With `AS SELECT` they have no types, which is `void` here.
    pub partitioned_by: Vec<ColumnDefinition>,
    pub clustering: Option<Clustering>,
    pub storage: Storage,
    pub location: Option<String>,
    pub properties: Properties,
    pub query: Option<Query>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct CreateView {
    pub name: TableName,
    pub replace: bool,
    pub if_not_exists: bool,
    /// Names and comments.
    pub columns: Vec<(String, Option<String>)>,
    pub comment: Option<String>,
    pub properties: Properties,
    pub query: Query,
    /// The query as it was written.
    pub text: String,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Change {
    Rename(TableName),
    RenamePartition(PartitionSpec),
    AddColumns {
        columns: Vec<ColumnDefinition>,
        cascade: bool,
    },
    ReplaceColumns {
        columns: Vec<ColumnDefinition>,
        cascade: bool,
    },
    ChangeColumn {
        old: String,
        new: ColumnDefinition,
        place: Option<Place>,
        cascade: bool,
    },
    /// Each with its location.
    AddPartitions {
        if_not_exists: bool,
        partitions: Vec<(PartitionSpec, Option<String>)>,
    },
    /// Each is a list of keys, operators and values.
    DropPartitions {
        if_exists: bool,
        partitions: Vec<Vec<(String, String, String)>>,
    },
    SetProperties(Properties),
    UnsetProperties {
        if_exists: bool,
        keys: Vec<String>,
    },
    SetStorage(Storage),
    SetLocation(String),
    /// None for `NOT CLUSTERED`.
    Cluster(Option<Clustering>),
    NotSorted,
    /// Takes partitions over from another table.
    Exchange {
        partition: PartitionSpec,
        from: TableName,
    },
    Concatenate,
    Touch,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Place {
    First,
    After(String),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Load {
    /// The files are copied. Otherwise they are moved.
    pub local: bool,
    pub path: String,
    pub overwrite: bool,
    pub table: TableName,
    pub partition: PartitionSpec,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Show {
    Databases { like: Option<String> },
    Tables { database: Option<String>, like: Option<String>, only_views: bool },
    Partitions { table: TableName, partition: PartitionSpec },
    Columns(TableName),
    Properties { table: TableName, key: Option<String> },
    CreateTable(TableName),
    Functions { like: Option<String> },
}
