//! One module for each command.

pub mod advise;
pub mod cat;
pub mod compact;
pub mod completions;
pub mod convert;
pub mod count;
pub mod diff;
pub mod history;
pub mod inspect;
pub mod schema;
#[cfg(feature = "sql")]
pub mod sql;
pub mod verify;
