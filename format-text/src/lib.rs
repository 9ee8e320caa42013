//! Hive text, CSV, TSV and JSON Lines reader and writer.

mod options;

pub use options::{TextFormat, TextOptions};
