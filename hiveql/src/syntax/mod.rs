//! The syntax tree. It holds only what Pilaster runs, so all else has been refused. Names are in lower case.

mod query;
mod statement;

use pilaster_scan::{Error, Result};

pub use self::query::*;
pub use self::statement::*;

/// A line and a column of a script, counted from 1.
pub type Position = (u64, u64);

#[derive(Debug, Clone, PartialEq)]
pub struct TableName {
    pub database: Option<String>,
    pub name: String,
    pub at: Position,
}

impl TableName {
    /// From `table` or `database.table`. Hive also takes both within one pair of backticks.
    pub(crate) fn of(dotted: &str, at: Position) -> Result<Self> {
        match dotted.split('.').collect::<Vec<_>>()[..] {
            [name] => Ok(Self { database: None, name: name.to_owned(), at }),
            [database, name] => Ok(Self { database: Some(database.to_owned()), name: name.to_owned(), at }),
            _ => Err(Error::invalid_argument(format!("`{dotted}` is not the name of a table")).in_script(at)),
        }
    }
}
