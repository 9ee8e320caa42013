//! Runs HiveQL on a warehouse folder. Hive's meaning, the scans and the writers are ours, and the rest is DataFusion's.
//!
//! ```
//! # fn main() -> pilaster_scan::Result<()> {
//! # let warehouse = tempfile::tempdir()?;
//! let mut session = pilaster_query::Session::open(warehouse.path(), &Default::default())?;
//! session.sql("create table visits (page string) stored as orc; insert into visits values ('home'), ('cart')")?;
//! for batch in session.sql("select page, count(*) from visits group by page")? {
//!     assert_eq!(batch?.num_rows(), 2);
//! }
//! # Ok(())
//! # }
//! ```

#![warn(missing_docs)]

mod bind;
mod engine;
mod error;
mod functions;
mod joins;
mod memory;
mod rows;
mod scan;
mod session;
mod settings;
mod statements;
mod storage;
mod tables;
mod typed;
mod types;

pub use datafusion;
pub use engine::Canceller;
pub use pilaster_hiveql::split_script;
pub use rows::{Rows, Warnings};
pub use scan::register::{Warehouse, register_files, register_warehouse, table_provider};
pub use session::{Flow, Outcome, Session, SessionOptions};
