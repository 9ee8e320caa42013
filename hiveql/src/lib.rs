//! Parses HiveQL: scripts into statements, and a `WHERE` condition into a predicate.

mod condition;
mod depth;
mod dialect;
mod query;
mod script;
mod statement;
pub mod syntax;
mod tokens;

pub use condition::parse_predicate;
pub use script::{Piece, split_script, substitute};
pub use statement::parse_statement;
