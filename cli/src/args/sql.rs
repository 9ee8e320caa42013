use std::path::PathBuf;

use clap::Args;
use pilaster::MemoryLimit;

#[derive(Args)]
pub struct SqlArgs {
    /// Run these statements
    #[arg(short = 'e', value_name = "TEXT", conflicts_with = "file", allow_hyphen_values = true)]
    pub text: Option<String>,
    /// Run the script in this file
    #[arg(short = 'f', value_name = "FILE")]
    pub file: Option<PathBuf>,
    /// Run this script first
    #[arg(short = 'i', value_name = "FILE")]
    pub init: Vec<PathBuf>,
    /// The folder of the catalog and the managed tables
    #[arg(long, value_name = "DIR", default_value = "warehouse")]
    pub warehouse: PathBuf,
    /// The database to start in
    #[arg(long, value_name = "NAME")]
    pub database: Option<String>,
    /// Set a variable, for ${KEY} or ${hivevar:KEY}
    #[arg(long, short = 'd', visible_alias = "define", value_name = "KEY=VALUE", value_parser = pair)]
    pub hivevar: Vec<(String, String)>,
    /// Set a setting, as SET does
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair)]
    pub hiveconf: Vec<(String, String)>,
    /// Print no timings
    #[arg(short = 'S', long)]
    pub silent: bool,
    /// Threads to use [default: all cores]
    #[arg(long, value_name = "N")]
    pub threads: Option<std::num::NonZeroUsize>,
    /// Stay within this much memory, such as 512M, by spilling to disk
    #[arg(long, value_name = "SIZE")]
    pub memory_limit: Option<MemoryLimit>,
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(key, value)| (key.to_owned(), value.to_owned())).ok_or("it must be KEY=VALUE")
}
