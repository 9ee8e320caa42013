//! Files and folders as tables. The `pilaster` crate is the way in.

mod batches;
mod convert;
mod dataset;
mod ddl;
mod format;
mod formats;
mod input;
mod listing;
mod member;
mod merge;
mod output;
mod partition;
mod scan;
mod sort;
mod timestamps;
mod write;

pub use batches::Batches;
pub use convert::{Progress, Summary};
pub use dataset::{Dataset, ReadOptions};
pub use format::Format;
pub use input::Inputs;
pub use output::{Destination, discard_staged_files};
pub use scan::Scan;
pub use write::{OutputOptions, Writer};
