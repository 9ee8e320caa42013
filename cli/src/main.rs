//! The `pilaster` command: arguments and printing over the `pilaster` library.

mod allocator;
mod args;
mod commands;
mod progress;
mod screen;
mod stats;
mod tables;
mod terminal;
mod units;
mod writing;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{ArgMatches, CommandFactory, FromArgMatches};
use console::Style;
use pilaster::{ErrorKind, Result};

use crate::args::{Command, HistoryCommand};

const WRONG_USAGE: u8 = 2;

fn run(given: &ArgMatches) -> Result<ExitCode> {
    let done = match Command::from_arg_matches(given).unwrap_or_else(|error| error.exit()) {
        Command::Convert(args) => commands::convert::run(&args),
        Command::Cat(args) => commands::cat::run(&args),
        Command::Count(args) => commands::count::run(&args),
        Command::Schema(args) => commands::schema::run(&args),
        Command::Inspect(args) => commands::inspect::run(&args),
        Command::Verify(args) => return commands::verify::run(&args),
        Command::Diff(args) => return commands::diff::run(&args),
        Command::Advise(args) => commands::advise::run(&args, given.subcommand().map_or(given, |(_, own)| own)),
        Command::Compact(args) => commands::compact::run(&args),
        Command::History(HistoryCommand::Merge(args)) => commands::history::merge(&args),
        Command::History(HistoryCommand::AsOf(args)) => commands::history::as_of(&args),
        #[cfg(feature = "sql")]
        Command::Sql(args) => commands::sql::run(&args),
        Command::Completions { shell } => commands::completions::run(shell),
    };
    done.map(|()| ExitCode::SUCCESS)
}

fn main() -> ExitCode {
    match run(&Command::command().get_matches()) {
        Ok(status) => status,
        Err(error) if error.kind() == ErrorKind::Io(io::ErrorKind::BrokenPipe) => ExitCode::SUCCESS,
        Err(error) => {
            note(&format!("error: {error}"));
            if error.kind() == ErrorKind::InvalidArgument { ExitCode::from(WRONG_USAGE) } else { ExitCode::FAILURE }
        }
    }
}

/// Prints one line on standard error. It may quote a file's content, so control characters are escaped.
fn note(line: &str) {
    let line = terminal::escaped(line);
    let labels = [("error:", Style::new().red()), ("warning:", Style::new().yellow())];
    let (label, style) = labels.into_iter().find(|(label, _)| line.starts_with(label)).unwrap_or_default();
    let label_shown =
        if label.is_empty() { String::new() } else { style.bold().for_stderr().apply_to(label).to_string() };
    // There is nowhere left to report a failure to.
    let _ = writeln!(io::stderr(), "{label_shown}{}", &line[label.len()..]);
}
