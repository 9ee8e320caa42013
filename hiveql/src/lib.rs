//! Parses HiveQL.

mod condition;
mod tokens;

pub use condition::parse_predicate;
