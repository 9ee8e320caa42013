//! What each fuzz target does with its input. A function returns if all is well, and panics if not.

#![allow(clippy::unwrap_used, clippy::panic, reason = "a panic is how a target reports")]

mod catalog;
mod choices;
mod decoders;
mod files;
mod hiveql;
pub mod seeds;
mod tables;
mod text;

pub use catalog::catalog;
pub use decoders::decoders;
pub use files::{open_orc, open_parquet, orc, parquet, tails};
pub use hiveql::hiveql;
pub use tables::{pushdown, round_trip, write_orc, write_parquet};
pub use text::{framings, text};

pub type Target = fn(&[u8]);

pub const TARGETS: [(&str, Target); 10] = [
    ("tails", tails),
    ("orc", orc),
    ("parquet", parquet),
    ("decoders", decoders),
    ("text", text),
    ("framings", framings),
    ("catalog", catalog),
    ("hiveql", hiveql),
    ("round_trip", round_trip),
    ("pushdown", pushdown),
];
