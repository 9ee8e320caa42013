//! The options of the commands that check, compare and advise.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use pilaster::{Compat, DiffOptions, Format, Goal, SortKey};

use super::{ReadArgs, SelectArgs};

#[derive(Args)]
pub struct VerifyArgs {
    /// Files, table folders, globs, or - for standard input
    #[arg(required = true, value_name = "INPUT")]
    pub inputs: Vec<PathBuf>,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub read: ReadArgs,
}

#[derive(Args)]
#[command(mut_arg("timestamp_unit", |unit| unit.hide(true)))]
pub struct DiffArgs {
    /// A file, a table folder, a glob, or - for standard input
    pub a: PathBuf,
    /// Another, in any format
    pub b: PathBuf,
    /// Ignore the order of the rows; how often each is there still counts
    #[arg(long)]
    pub unordered: bool,
    /// Types and the order of columns must be the same too
    #[arg(long)]
    pub strict: bool,
    /// How many differing rows to show; all are counted
    #[arg(long, value_name = "N", default_value_t = DiffOptions::default().examples)]
    pub examples: usize,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub select: SelectArgs,
    #[command(flatten)]
    pub read: ReadArgs,
}

#[derive(Args)]
pub struct AdviseArgs {
    /// A file, a table folder, a glob, or - for standard input
    pub input: PathBuf,
    /// What to choose by
    #[arg(long, value_enum, default_value = "balanced")]
    pub goal: GoalArg,
    /// Try only orc or parquet
    #[arg(long, value_name = "FORMAT")]
    pub to: Option<Format>,
    /// Try only what these can read: legacy (Hive 2.3), default (Spark 3.5, DuckDB, ...) or latest (current Arrow)
    #[arg(long, default_value = "default", value_name = "LEVEL")]
    pub compat: Compat,
    /// Try this order [default: the most promising ones]
    #[arg(long, value_delimiter = ',', value_name = "A,B")]
    pub sort_by: Vec<SortKey>,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub read: ReadArgs,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum GoalArg {
    /// The smallest, but a slower codec, a higher level or a sort must save about a tenth
    Balanced,
    /// The smallest
    Size,
    /// The quickest to write and then read
    Speed,
}

impl From<GoalArg> for Goal {
    fn from(goal: GoalArg) -> Self {
        match goal {
            GoalArg::Balanced => Self::Balanced,
            GoalArg::Size => Self::Size,
            GoalArg::Speed => Self::Speed,
        }
    }
}
