//! What each statement does.

mod alter;
mod commit;
mod create;
mod describe;
mod drop;
mod insert;
mod load;
mod ownership;
mod partitions;
mod query;
mod show;
mod write;

use pilaster_hiveql::syntax::Statement;
use pilaster_scan::Result;
use pilaster_table::MemoryLimit;

use crate::bind::Binder;
use crate::engine::Engine;
use crate::error::wrong;
use crate::functions::{Clock, Context};
use crate::joins::Caution;
use crate::rows::{Rows, Warnings};
use crate::scan::ScanContext;
use crate::settings::Settings;
use crate::tables::Tables;

pub(crate) enum Effect {
    Done,
    Rows(Rows),
    Written(u64),
}

/// Runs one statement.
pub(crate) struct Runner<'a> {
    pub tables: &'a mut Tables,
    pub settings: &'a mut Settings,
    pub engine: &'a Engine,
    pub memory_limit: Option<MemoryLimit>,
    pub warnings: Warnings,
    pub caution: Caution,
}

impl Runner<'_> {
    /// A statement that fails has changed nothing, so it can be run again with more caution.
    pub fn run(&mut self, statement: &Statement) -> Result<Effect> {
        loop {
            match self.attempt(statement) {
                Err(error) => {
                    self.caution = self.caution.after(&error).ok_or(error.clone())?;
                    if error.file().is_some() {
                        self.warnings.add([error.without_script_position().to_string()]);
                    }
                }
                done => return done,
            }
        }
    }

    fn attempt(&mut self, statement: &Statement) -> Result<Effect> {
        match statement {
            Statement::Query(query) => return self.query(query).map(Effect::Rows),
            Statement::Explain { analyze, statement } => return self.explain(statement, *analyze).map(Effect::Rows),
            Statement::Insert(inserts) => return self.insert(inserts).map(Effect::Written),
            Statement::CreateTable(create) => {
                return Ok(self.create_table(create)?.map_or(Effect::Done, Effect::Written));
            }
            Statement::Show(show) => return self.show(show).map(Effect::Rows),
            Statement::Describe { table, partition, column, detailed } => {
                return self.describe(table, partition, column.as_deref(), *detailed).map(Effect::Rows);
            }
            Statement::DescribeDatabase(name) => return self.describe_database(name).map(Effect::Rows),
            Statement::Set { key, value: None } => return Ok(Effect::Rows(self.show_setting(key))),
            Statement::Set { key, value: Some(value) } => self.settings.set(key, value),
            Statement::Reset => {
                self.settings.reset();
                Ok(())
            }
            Statement::Use(name) => self.tables.database(name).map(|_| self.tables.database = name.clone()),
            Statement::CreateDatabase { name, if_not_exists, comment, location, properties } => {
                self.create_database(name, *if_not_exists, comment, location.as_deref(), properties)
            }
            Statement::AlterDatabase { name, properties } => self.alter_database(name, properties),
            Statement::DropDatabase { name, if_exists, cascade } => self.drop_database(name, *if_exists, *cascade),
            Statement::CreateView(create) => self.create_view(create),
            Statement::Drop { name, is_view, if_exists } => self.drop_table(name, *is_view, *if_exists),
            Statement::Truncate { table, partition } => self.truncate(table, partition),
            Statement::Alter { table, partition, change } => self.alter(table, partition, change),
            Statement::Repair { table, adds, drops } => return self.repair(table, *adds, *drops).map(Effect::Rows),
            Statement::Load(load) => self.load(load),
            // Statistics come from the files' footers, so they are always there.
            Statement::Analyze(table) => self.tables.get_stored(table).map(std::mem::drop),
            Statement::Source(_) | Statement::Quit => wrong("the scripts run each other without end"),
        }
        .map(|()| Effect::Done)
    }

    fn binder(&self) -> Result<Binder<'_>> {
        let (clock, settings) = (Clock::new(&self.settings.zone())?, &*self.settings);
        let scans = ScanContext {
            workers: self.engine.workers.clone(),
            clock: clock.clone(),
            warnings: self.warnings.clone(),
            needs_partition_filter: settings.is_strict("no.partition.filter")?,
            by_position: (
                settings.flag("orc.force.positional.evolution"),
                settings.flag("parquet.column.index.access"),
            ),
        };
        Ok(Binder::new(self.tables, Context { clock, database: &self.tables.database, settings }, scans))
    }
}
