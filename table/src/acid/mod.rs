//! Hive's transactional tables, merged as they are read.

mod folders;
mod merge;
mod write_ids;

pub(crate) use folders::{Role, choose, is_acid_folder};
pub(crate) use merge::merge;
pub use write_ids::WriteIds;
