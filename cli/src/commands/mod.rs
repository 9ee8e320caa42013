//! One module for each command.

pub mod cat;
pub mod compact;
pub mod convert;
pub mod count;
pub mod history;
pub mod inspect;
pub mod schema;
#[cfg(feature = "sql")]
pub mod sql;
