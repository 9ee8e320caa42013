//! The command line.

mod checks;
mod examples;
mod read;
#[cfg(feature = "sql")]
mod sql;
mod table;
mod text;
mod write;

use std::path::PathBuf;

use clap::{Args, Parser, ValueEnum};

pub use checks::{AdviseArgs, DiffArgs, VerifyArgs};
pub use read::{FilterArgs, ReadArgs, SelectArgs, Sink, reading_options};
#[cfg(feature = "sql")]
pub use sql::SqlArgs;
pub use table::{AsOfArgs, CompactArgs, HistoryCommand, MergeArgs};
pub use write::WriteArgs;

/// Read, write, inspect, convert and query ORC, Parquet and Hive text with no JVM.
///
/// An INPUT is a file, a table folder, a glob, or - for standard input.
#[derive(Parser)]
#[command(name = "pilaster", version, max_term_width = 120, after_help = examples::ALL)]
pub enum Command {
    /// Convert any format to any other
    #[command(after_help = examples::CONVERT)]
    Convert(ConvertArgs),
    /// Print rows
    #[command(after_help = examples::CAT)]
    Cat(CatArgs),
    /// Print the number of rows
    #[command(after_help = examples::COUNT)]
    Count(CountArgs),
    /// Print columns and types
    #[command(after_help = examples::SCHEMA)]
    Schema(SchemaArgs),
    /// Show how a file or table is stored, and why it is big or slow
    #[command(after_help = examples::INSPECT)]
    Inspect(InspectArgs),
    /// Decode everything, and check CRCs, statistics, indexes, Bloom filters and buckets
    #[command(after_help = examples::VERIFY)]
    Verify(VerifyArgs),
    /// Compare the columns and rows of two inputs, in any formats
    #[command(after_help = examples::DIFF)]
    Diff(DiffArgs),
    /// Try formats, codecs and sort keys on a sample, and print the command to run
    #[command(after_help = examples::ADVISE)]
    Advise(AdviseArgs),
    /// Merge a table's small files
    #[command(after_help = examples::COMPACT)]
    Compact(CompactArgs),
    /// Keep and query a history (zipper) table
    #[command(subcommand)]
    History(HistoryCommand),
    /// Run HiveQL: a script, or a shell
    #[cfg(feature = "sql")]
    #[command(after_help = examples::SQL)]
    Sql(SqlArgs),
    /// Print a script that makes a shell complete commands and options
    #[command(after_help = examples::COMPLETIONS)]
    Completions { shell: clap_complete::Shell },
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
    /// Print JSON: an object for one file or with --table, else an array
    #[arg(long)]
    pub json: bool,
    /// Show the files as one table, with every partition
    #[arg(long, conflicts_with_all = ["files", "stripes", "streams", "indexes"])]
    pub table: bool,
    /// Show each file of a table
    #[arg(long)]
    pub files: bool,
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
