//! Runs scripts, statement by statement.

use std::path::Path;
use std::time::Instant;

use pilaster_hiveql::syntax::Statement;
use pilaster_hiveql::{Piece, parse_statement, split_script, substitute};
use pilaster_scan::{Error, Result, Workers};
use pilaster_table::MemoryLimit;
use pilaster_table::engine::memory_of_machine;

use crate::engine::{Canceller, Engine};
use crate::error::for_script;
use crate::rows::{Rows, Warnings};
use crate::settings::Settings;
use crate::statements::{Effect, Runner};
use crate::tables::Tables;

const DEEPEST_SOURCE: usize = 16;
/// Binding recurses as deep as a query nests, which the caller's stack may not allow.
const STACK_BYTES: usize = if cfg!(debug_assertions) { 128 << 20 } else { 48 << 20 };

/// The resources of a [`Session`].
#[derive(Debug, Clone, Default)]
pub struct SessionOptions {
    /// If not given, a shared pool with a thread for each core.
    pub workers: Option<Workers>,
    /// If not given, it follows from the memory of the machine or container.
    pub memory_limit: Option<MemoryLimit>,
}

/// A current database, settings and temporary tables, on one warehouse.
pub struct Session {
    tables: Tables,
    settings: Settings,
    engine: Engine,
    memory_limit: Option<MemoryLimit>,
}

/// What one statement did.
pub struct Outcome {
    /// Given for a statement that prints.
    pub rows: Option<Rows>,
    /// Hive would print the names of the columns first.
    pub has_header: bool,
    /// Given for a statement that writes rows.
    pub rows_written: Option<u64>,
    /// Complete once the rows have been taken.
    pub warnings: Warnings,
    /// When the statement began.
    pub started: Instant,
}

/// How a script ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    /// After its last statement.
    Ended,
    /// At `QUIT` or `EXIT`.
    Quit,
}

impl Session {
    /// The warehouse is a folder. It is made when the first table or database is.
    pub fn open(warehouse: impl AsRef<Path>, options: &SessionOptions) -> Result<Self> {
        let workers = options.workers.clone().map_or_else(Workers::shared, Ok)?;
        let memory = options.memory_limit.map(MemoryLimit::bytes).or_else(memory_of_machine).unwrap_or(usize::MAX);
        let (tables, engine) = (Tables::open(warehouse.as_ref())?, Engine::new(workers, memory / 5 * 2)?);
        Ok(Self { tables, settings: Settings::default(), engine, memory_limit: options.memory_limit })
    }

    /// As `SET key=value`. A variable's key starts with `hivevar:`.
    pub fn set(&mut self, key: &str, value: &str) -> Result<()> {
        self.settings.set(key, value)
    }

    /// The value of a setting or variable, under the key that [`Self::set`] takes.
    pub fn setting(&self, key: &str) -> Option<&str> {
        self.settings.get(key)
    }

    /// The current database.
    pub fn database(&self) -> &str {
        &self.tables.database
    }

    /// A handle that stops the running statement from another thread.
    pub fn canceller(&self) -> Canceller {
        self.engine.canceller.clone()
    }

    /// Runs a script, and returns the rows of its last statement, which may have neither rows nor columns.
    pub fn sql(&mut self, script: &str) -> Result<Rows> {
        let mut last = None;
        self.run(script, &mut |outcome| {
            last = outcome
                .rows
                .map(|rows| Ok::<_, Error>((rows.schema(), rows.collect::<Result<Vec<_>>>()?)))
                .transpose()?;
            Ok(())
        })?;
        Ok(last.map_or_else(
            || Rows::of_texts([], []),
            |(schema, batches)| Rows { schema, batches: Box::new(batches.into_iter().map(Ok)) },
        ))
    }

    /// Runs a script, and hands each statement's outcome to `take`. It stops at the first error, which has its place.
    pub fn run(&mut self, script: &str, take: &mut dyn FnMut(Outcome) -> Result<()>) -> Result<Flow> {
        self.engine.canceller.rearm();
        self.run_nested(script, take, 0).map_err(for_script)
    }

    fn run_nested(&mut self, script: &str, take: &mut dyn FnMut(Outcome) -> Result<()>, depth: usize) -> Result<Flow> {
        // Hive reads a script by lines, however they end.
        for piece in split_script(&script.replace("\r\n", "\n").replace('\r', "\n")) {
            if self.run_statement(piece, take, depth).map_err(|error| error.in_script(piece.at))? == Flow::Quit {
                return Ok(Flow::Quit);
            }
        }
        Ok(Flow::Ended)
    }

    fn run_statement(
        &mut self,
        piece: Piece,
        take: &mut dyn FnMut(Outcome) -> Result<()>,
        depth: usize,
    ) -> Result<Flow> {
        self.engine.canceller.check()?;
        let (started, warnings, substitutes) =
            (Instant::now(), Warnings::default(), self.settings.flag("hive.variable.substitute"));
        let text = substitute(piece.text, |name| self.settings.variable(name).filter(|_| substitutes))?;
        let statement = parse_statement(&text, piece.at)?;
        let effect = match &statement {
            Statement::Quit => return Ok(Flow::Quit),
            Statement::Source(path) if depth < DEEPEST_SOURCE => {
                let script = std::fs::read_to_string(path).map_err(|error| Error::from(error).in_file(path))?;
                let within = |error: Error| {
                    let line = error.script_position().map_or(0, |(line, _)| line);
                    error.without_script_position().at(format!("line {line} of {path}"))
                };
                return self.run_nested(&script, take, depth + 1).map_err(within);
            }
            statement => {
                let Self { tables, settings, engine, memory_limit } = self;
                let mut runner = Runner {
                    tables,
                    settings,
                    engine,
                    memory_limit: *memory_limit,
                    warnings: warnings.clone(),
                    caution: Default::default(),
                };
                stacker::maybe_grow(STACK_BYTES, STACK_BYTES, || runner.run(statement))?
            }
        };
        let has_header = self.settings.flag("hive.cli.print.header")
            && !matches!(statement, Statement::Set { .. } | Statement::Repair { .. });
        let (rows, rows_written) = match effect {
            Effect::Done => (None, None),
            Effect::Rows(rows) => (Some(rows), None),
            Effect::Written(count) => (None, Some(count)),
        };
        take(Outcome { rows, has_header, rows_written, warnings, started }).map(|()| Flow::Ended)
    }
}
