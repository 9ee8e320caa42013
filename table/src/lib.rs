//! Files and folders as tables. The `pilaster` crate is the way in.

#![warn(missing_docs)]

mod acid;
mod advise;
mod batches;
mod bucket;
#[doc(hidden)]
pub mod catalog;
mod commit;
mod compact;
mod convert;
mod dataset;
mod ddl;
mod declared;
mod diff;
mod disk;
mod folder;
mod format;
mod formats;
mod history;
mod input;
mod listing;
mod member;
mod memory;
mod merge;
mod meter;
mod output;
mod partition;
mod properties;
mod prune;
mod report;
mod scan;
mod shuffle;
mod snapshot;
mod timestamps;
mod update;
mod verify;
mod write;

pub use acid::WriteIds;
pub use advise::{Advice, AdviseOptions, Goal, Trial, advise};
pub use batches::Batches;
pub use bucket::Bucketing;
pub use commit::is_being_written;
pub use compact::{CompactOptions, Compaction, Merged, compact, compact_with_progress};
pub use convert::{Progress, Summary};
pub use dataset::{Dataset, Pruned, ReadOptions};
pub use diff::{ColumnDifference, Diff, DiffOptions, RowDifference, diff};
pub use folder::series::FileSize;
pub use format::Format;
pub use history::{Day, HistoryColumns, MergeOptions, MergeSummary, merge_history, merge_history_with_progress};
pub use input::{FindOptions, Inputs};
pub use memory::MemoryLimit;
pub use output::{Destination, discard_staged_files};
pub use report::{ColumnTotal, FileReport, Finding, PartitionReport, SizeClass, TableReport};
pub use scan::Scan;
pub use verify::verify;
pub use write::{OutputOptions, Writer};

/// What a query engine needs to read and change the tables of a [`catalog`].
#[doc(hidden)]
pub mod engine {
    pub use crate::bucket::hive_hashes;
    pub use crate::commit::{Witness, top_folder};
    pub use crate::ddl::{check_ddl_name, string_literal};
    pub use crate::declared::{BucketChoice, DeclaredFolder, open_declared};
    pub use crate::memory::memory_of_machine;
    pub use crate::partition::{DEFAULT_PARTITION, folder_name, parse_folder_name};
    pub use crate::update::{
        Placement, ReadyUpdate, Update, UpdateWriter, check_replaceable, data_files, files_to_load, strange_folder,
    };
}
