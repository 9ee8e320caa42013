//! Hive text, CSV, TSV and JSON Lines reader and writer.

mod charset;
mod compression;
mod dialect;
mod map_keys;
mod options;
mod read;
mod value;
mod write;

pub use compression::{Packed as TextBlock, codec_of_suffix};
pub use options::{DateOrder, OnBadCell, Quote, TextFormat, TextOptions, parse_byte};
pub use read::{HiveSerde, JoinKey, TextInput, TextJoiner, TextReader};
pub use value::hive as hive_values;
pub use write::{Appender as TextAppender, Encoder as TextEncoder, spell_cells, text_parts, text_writer};
