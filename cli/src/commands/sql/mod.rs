//! `sql`: scripts, and a shell if there is none.

mod shell;

use std::io::{self, IsTerminal};
use std::path::Path;

use pilaster::sql::{Flow, Outcome, Rows, Session, SessionOptions};
use pilaster::{
    Destination, Error, ErrorKind, Format, OutputOptions, Result, TextFormat, TextOptions, Workers, Writer,
};

use crate::args::SqlArgs;
use crate::{note, terminal, units, writing};

/// Prints what each statement gives.
struct Printer {
    workers: Workers,
    is_silent: bool,
}

pub fn run(args: &SqlArgs) -> Result<()> {
    let most = args.memory_limit.map_or(usize::MAX, |limit| limit.threads());
    let threads = args.threads.or_else(|| std::thread::available_parallelism().ok()).map_or(1, usize::from);
    let printer = Printer { workers: Workers::new(threads.min(most))?, is_silent: args.silent };
    let options = SessionOptions { workers: Some(printer.workers.clone()), memory_limit: args.memory_limit };
    let mut session = Session::open(&args.warehouse, &options)?;
    args.hiveconf.iter().try_for_each(|(key, value)| session.set(key, value))?;
    args.hivevar.iter().try_for_each(|(key, value)| session.set(&format!("hivevar:{key}"), value))?;
    if let Some(database) = &args.database {
        session.sql(&format!("use `{}`", database.replace('`', "``"))).map_err(Error::without_script_position)?;
    }
    let is_shell = args.text.is_none() && args.file.is_none() && io::stdin().is_terminal();
    args.memory_limit.map_or(Ok(()), crate::allocator::keep_within)?;
    let canceller = session.canceller();
    writing::cancel_on_signals(move || canceller.cancel(), is_shell)?;
    for file in args.init.iter().chain(&args.file) {
        if printer.run(&mut session, &read_script(file)?).map_err(|error| failed(error, Some(file)))? == Flow::Quit {
            return Ok(());
        }
    }
    let script = match (&args.text, &args.file) {
        (_, Some(_)) => return Ok(()),
        (Some(text), _) => text.clone(),
        _ if is_shell => return shell::run(&mut session, &printer),
        _ => io::read_to_string(io::stdin()).map_err(not_utf8)?,
    };
    printer.run(&mut session, &script).map(drop).map_err(|error| failed(error, None))
}

fn not_utf8(error: io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::InvalidData => Error::bad_value("the script is not UTF-8").with_help("save it as UTF-8"),
        _ => error.into(),
    }
}

fn read_script(file: &Path) -> Result<String> {
    std::fs::read_to_string(file).map_err(|error| not_utf8(error).in_file(file.display()))
}

/// A mistake in a script is a failure, and not wrong usage of the command.
fn failed(error: Error, file: Option<&Path>) -> Error {
    let kind = if matches!(error.kind(), ErrorKind::Io(_)) { error.kind() } else { ErrorKind::BadValue };
    Error::new(kind, file.map_or(error.to_string(), |file| format!("{}, {error}", file.display())))
}

impl Printer {
    fn run(&self, session: &mut Session, script: &str) -> Result<Flow> {
        session.run(script, &mut |outcome| self.print(outcome))
    }

    fn print(&self, Outcome { rows, has_header, rows_written, warnings, started }: Outcome) -> Result<()> {
        let printed = match rows.map(|rows| self.print_rows(rows, has_header)).transpose() {
            // Nobody wants more rows, but the statements that follow may write tables.
            Err(error) if error.kind() == ErrorKind::Io(io::ErrorKind::BrokenPipe) => return Ok(()),
            printed => printed?,
        };
        warnings.list().iter().for_each(|warning| note(&format!("warning: {warning}")));
        let done = match (printed, rows_written) {
            _ if self.is_silent => return Ok(()),
            (Some(rows), _) => units::counted(rows, "row"),
            (None, Some(rows)) => format!("{} written", units::counted(rows, "row")),
            (None, None) => "done".into(),
        };
        note(&format!("{done} in {}", units::duration(started.elapsed())));
        Ok(())
    }

    fn print_rows(&self, mut rows: Rows, has_header: bool) -> Result<u64> {
        let schema = rows.schema();
        if io::stdout().is_terminal() {
            return super::cat::print_table(&schema, rows);
        }
        let text = TextOptions { header: Some(has_header), ..TextOptions::default() };
        let options =
            OutputOptions { format: Some(Format::Text(TextFormat::HiveResult)), text, ..OutputOptions::default() };
        let mut writer = Writer::new(Destination::Stream(terminal::text_output()?), schema, &options, &self.workers)?;
        rows.try_for_each(|batch| writer.write(&batch?))?;
        writer.finish().map(|summary| summary.rows)
    }
}
