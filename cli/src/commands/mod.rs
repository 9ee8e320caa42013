//! One module for each command.

pub mod cat;
pub mod convert;
pub mod count;
pub mod inspect;
pub mod schema;
