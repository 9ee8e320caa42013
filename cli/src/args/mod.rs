//! The command line.

mod read;
#[cfg(feature = "sql")]
mod sql;
mod table;
mod text;
mod write;

use std::path::PathBuf;

use clap::{Args, Parser, ValueEnum};

pub use read::{FilterArgs, ReadArgs, SelectArgs, Sink};
#[cfg(feature = "sql")]
pub use sql::SqlArgs;
pub use table::{AsOfArgs, CompactArgs, HistoryCommand, MergeArgs};
pub use write::WriteArgs;

/// Read, write, inspect, convert and query ORC, Parquet and Hive text with no JVM.
///
/// An INPUT is a file, a table folder, a glob, or - for standard input.
#[derive(Parser)]
#[command(name = "pilaster", version, max_term_width = 120)]
pub enum Command {
    /// Convert any format to any other
    Convert(ConvertArgs),
    /// Print rows
    Cat(CatArgs),
    /// Print the number of rows
    Count(CountArgs),
    /// Print columns and types
    Schema(SchemaArgs),
    /// Show how a file is stored
    Inspect(InspectArgs),
    /// Merge a table's small files
    Compact(CompactArgs),
    /// Keep and query a history (zipper) table
    #[command(subcommand)]
    History(HistoryCommand),
    /// Run HiveQL: a script, or a shell
    #[cfg(feature = "sql")]
    Sql(SqlArgs),
}

fn trimmed(names: &[String]) -> Vec<String> {
    names.iter().map(|name| name.trim().to_owned()).collect()
}

#[derive(Args)]
pub struct ConvertArgs {
    /// Files, table folders, globs, or - for standard input
    #[arg(required = true, value_name = "INPUT")]
    pub inputs: Vec<PathBuf>,
    /// The file or table folder to write, or - for standard output
    pub output: PathBuf,
    #[command(flatten)]
    pub select: SelectArgs,
    #[command(flatten)]
    pub write: WriteArgs,
    #[command(flatten)]
    pub read: ReadArgs,
}

#[derive(Args)]
pub struct CatArgs {
    /// Files, table folders, globs, or - for standard input
    #[arg(required = true, value_name = "INPUT")]
    pub inputs: Vec<PathBuf>,
    /// How to print [default: table on a terminal, else csv]
    #[arg(long, value_enum)]
    pub format: Option<PrintFormat>,
    #[command(flatten)]
    pub select: SelectArgs,
    #[command(flatten)]
    pub read: ReadArgs,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum PrintFormat {
    Table,
    Csv,
    Tsv,
    /// What Hive's command line prints
    Hive,
    Jsonl,
    /// An Arrow IPC stream
    Arrow,
}

#[derive(Args)]
pub struct CountArgs {
    /// Files, table folders, globs, or - for standard input
    #[arg(required = true, value_name = "INPUT")]
    pub inputs: Vec<PathBuf>,
    #[command(flatten)]
    pub filter: FilterArgs,
    #[command(flatten)]
    pub read: ReadArgs,
}

#[derive(Args)]
pub struct SchemaArgs {
    /// A file, a table folder, a glob, or - for standard input
    pub input: PathBuf,
    /// Print a CREATE EXTERNAL TABLE for Hive
    #[arg(long)]
    pub ddl: bool,
    #[command(flatten)]
    pub read: ReadArgs,
}

#[derive(Args)]
pub struct InspectArgs {
    /// A file, a table folder, a glob, or - for standard input
    pub input: PathBuf,
    /// Print JSON: an object for one file, an array for several
    #[arg(long)]
    pub json: bool,
    /// Also show the columns of each stripe or row group
    #[arg(long, visible_alias = "row-groups")]
    pub stripes: bool,
    /// Also show each ORC stream or Parquet page
    #[arg(long, visible_alias = "pages")]
    pub streams: bool,
    /// Also show each entry of the row index or page index
    #[arg(long)]
    pub indexes: bool,
    #[command(flatten)]
    pub read: ReadArgs,
}
