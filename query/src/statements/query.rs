//! `SELECT` and `EXPLAIN`.

use std::sync::Arc;

use datafusion::physical_plan::display::DisplayableExecutionPlan;
use pilaster_hiveql::syntax::{Query, Statement, Target};
use pilaster_scan::layout::batch_of;
use pilaster_scan::{Error, Result};

use super::Runner;
use crate::bind::{Named, Purpose};
use crate::engine::Prepared;
use crate::rows::Rows;
use crate::tables::schema_of;
use crate::types::Type;

impl Runner<'_> {
    /// The plan, and the names and types of its columns.
    fn prepare(&self, query: &Query, purpose: Purpose) -> Result<(Prepared, Vec<(String, Type)>)> {
        let binder = self.binder()?;
        let planned = binder.bind(query, purpose)?;
        let printable = |own: &Named| {
            if own.value.ty.is_interval() {
                binder.context.cast(own.value.clone(), &Type::String)
            } else {
                Ok(own.value.clone())
            }
        };
        let values = planned.columns.iter().map(printable).collect::<Result<Vec<_>>>()?;
        let heading = |own: &Named| match own
            .table
            .as_ref()
            .filter(|_| self.settings.flag("hive.resultset.use.unique.column.names"))
        {
            Some(table) => format!("{table}.{}", own.name),
            None => own.name.clone(),
        };
        let columns =
            planned.columns.iter().zip(&values).map(|(own, value)| (heading(own), value.ty.clone())).collect();
        Ok((self.engine.prepare(&binder.finish(planned.plan, values)?, self.settings, self.caution)?, columns))
    }

    pub(super) fn query(&self, query: &Query) -> Result<Rows> {
        let (prepared, columns) = self.prepare(query, Purpose::Print)?;
        let (schema, named) = (schema_of(&columns), schema_of(&columns));
        let mut batches = self
            .engine
            .run(&prepared, Arc::new(move |batch| batch_of(&named, batch.columns().to_vec(), batch.num_rows())));
        // Until its first rows are out, a query can still start again another way.
        let first = batches.next().transpose()?;
        Ok(Rows { schema, batches: Box::new(first.map(Ok).into_iter().chain(batches)) })
    }

    /// With `analyze` the queries run, but nothing is written.
    pub(super) fn explain(&self, statement: &Statement, analyze: bool) -> Result<Rows> {
        let into = |target: &Target| match target {
            Target::Table { name, .. } => {
                self.tables.get_stored(name).map(|found| format!("Write into {}", found.full_name()))
            }
            Target::Directory { path, .. } => Ok(format!("Write into {path}")),
        };
        let queries: Vec<(Option<String>, &Query)> = match statement {
            Statement::Query(query) => vec![(None, query)],
            Statement::Insert(inserts) => {
                inserts.iter().map(|own| Ok((Some(into(&own.target)?), &own.query))).collect::<Result<_>>()?
            }
            Statement::CreateTable(create) => {
                create.query.iter().map(|own| (Some(format!("Write into {}", create.name.name)), own)).collect()
            }
            _ => Vec::new(),
        };
        if queries.is_empty() {
            return Err(Error::unsupported("EXPLAIN takes only a query, an INSERT or a CREATE TABLE AS SELECT"));
        }
        let mut lines = Vec::new();
        for (heading, query) in queries {
            let (prepared, _) = self.prepare(query, if heading.is_some() { Purpose::Write } else { Purpose::Print })?;
            let shown = match analyze {
                true => {
                    self.engine.run_in_engine(&prepared, Arc::new(Ok)).try_for_each(|batch| batch.map(drop))?;
                    DisplayableExecutionPlan::with_metrics(prepared.plan.as_ref())
                        .set_metric_types(vec![datafusion::physical_plan::metrics::MetricType::Summary])
                }
                false => DisplayableExecutionPlan::new(prepared.plan.as_ref()),
            };
            let indent = if heading.is_some() { "  " } else { "" };
            lines.extend(heading);
            lines.extend(shown.indent(false).to_string().lines().map(|line| format!("{indent}{line}")));
        }
        Ok(Rows::of_lines("Explain", lines))
    }
}
