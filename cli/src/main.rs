//! The `pilaster` command: arguments and printing over the `pilaster` library.

mod allocator;
mod args;
mod commands;
mod progress;
mod stats;
mod terminal;
mod units;
mod writing;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;
use pilaster::ErrorKind;

use crate::args::{Command, HistoryCommand};

const WRONG_USAGE: u8 = 2;

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Convert(args) => commands::convert::run(&args),
        Command::Cat(args) => commands::cat::run(&args),
        Command::Count(args) => commands::count::run(&args),
        Command::Schema(args) => commands::schema::run(&args),
        Command::Inspect(args) => commands::inspect::run(&args),
        Command::Compact(args) => commands::compact::run(&args),
        Command::History(HistoryCommand::Merge(args)) => commands::history::merge(&args),
        Command::History(HistoryCommand::AsOf(args)) => commands::history::as_of(&args),
        #[cfg(feature = "sql")]
        Command::Sql(args) => commands::sql::run(&args),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if error.kind() == ErrorKind::Io(io::ErrorKind::BrokenPipe) => ExitCode::SUCCESS,
        Err(error) => {
            note(&format!("error: {error}"));
            if error.kind() == ErrorKind::InvalidArgument { ExitCode::from(WRONG_USAGE) } else { ExitCode::FAILURE }
        }
    }
}

/// Prints one line on standard error. It may quote a file's content, so control characters are escaped.
fn note(line: &str) {
    // There is nowhere left to report a failure to.
    let _ = writeln!(io::stderr(), "{}", terminal::escaped(line));
}
