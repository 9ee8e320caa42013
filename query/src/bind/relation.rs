//! What stands after `FROM`: tables, views, files, samples, joins and lateral views.

use std::sync::Arc;

use datafusion::common::{JoinType, NullHandling, TableReference, UnnestOptions};
use datafusion::datasource::provider_as_source;
use datafusion::logical_expr::{Expr, LogicalPlanBuilder, Operator};
use pilaster_hiveql::parse_statement;
use pilaster_hiveql::syntax::{self, Alias, ExprKind, JoinKind, Relation, Sample, Source, Statement, TableName};
use pilaster_scan::{Error, Result};
use pilaster_table::catalog::View;

use super::expression::{Scope, find};
use super::{Binder, Named, Planned, Purpose, Surroundings};
use crate::error::{FromEngine, unknown, wrong};
use crate::functions::generators::{self, Generated};
use crate::functions::{Call, balanced, comparable};
use crate::scan::{Origin, TableProvider};
use crate::tables::Found;
use crate::typed::Typed;
use crate::types::Type;

/// The virtual column that has each row's file.
pub(super) const FILE_NAME: &str = "input__file__name";
const DEEPEST_VIEW: usize = 32;

/// Makes a row of each item of the last `count` columns, which are arrays of equal lengths.
pub(super) fn unnest(mut planned: Planned, count: usize, keeps_empty: bool) -> Result<Planned> {
    let (first, mut arrays) = (planned.columns.len() - count, Vec::new());
    for Named { value, .. } in &mut planned.columns[first..] {
        if let (Expr::Column(column), Type::Array(item)) = (&mut value.expr, value.ty.clone()) {
            arrays.push(column.clone());
            column.relation = None;
            value.ty = *item;
        }
    }
    let null_handling = if keeps_empty { NullHandling::PreserveAndExpandEmpty } else { NullHandling::Drop };
    planned
        .with(|plan| plan.unnest_columns_with_options(arrays, UnnestOptions { null_handling, recursions: Vec::new() }))
}

impl Binder<'_> {
    pub(super) fn relation(&self, relation: &Relation, around: &Surroundings) -> Result<Planned> {
        match relation {
            Relation::Table { source: Source::Named(name), alias, sample } => {
                let alias = alias.clone().unwrap_or(Alias { name: name.name.clone(), columns: Vec::new() });
                self.named(name, &alias, sample.as_ref(), &around.within(&alias.name))
                    .map_err(|error| error.in_script(name.at))
            }
            Relation::Table { source: Source::Path { path, format, at }, alias, sample } => {
                let alias = alias.clone().unwrap_or(Alias { name: "files".into(), columns: Vec::new() });
                let scan = || {
                    self.scan(
                        Origin::of_path(path, format.as_deref(), &self.scans)?,
                        &alias,
                        sample.as_ref(),
                        &around.within(&alias.name),
                    )
                };
                scan().map_err(|error: Error| error.in_script(*at))
            }
            Relation::Query { query, alias } => self
                .query(query, &around.within(alias.as_ref().map_or("", |own| &own.name)), Purpose::Subquery)?
                .aliased(alias.as_ref()),
            Relation::Join { left, right, kind, on, using } => self.join(
                self.relation(left, around)?,
                self.relation(right, around)?,
                *kind,
                (on.as_ref(), using),
                around,
            ),
            Relation::LateralView { left, call, outer, alias } => self
                .lateral_view(self.relation(left, around)?, call, *outer, alias.as_ref(), around)
                .map_err(|error| error.in_script(call.at)),
        }
    }

    fn named(
        &self,
        name: &TableName,
        alias: &Alias,
        sample: Option<&Sample>,
        around: &Surroundings,
    ) -> Result<Planned> {
        let defined =
            around.with.iter().rposition(|(own, _)| own.name == name.name).filter(|_| name.database.is_none());
        let planned = match defined {
            Some(position) => {
                let ((own, query), before) = (around.with[position], around.with[..position].to_vec());
                self.query(query, &Surroundings { with: before, outer: &[], ..*around }, Purpose::Subquery)?
                    .aliased(Some(own))?
            }
            None => {
                let database = name.database.clone().or_else(|| Some(around.database.to_owned()));
                let found = self.tables.get(&TableName { database, ..name.clone() })?;
                let Some(view) = &found.table.view else {
                    return self.scan(Origin::Table(Box::new(found)), alias, sample, around);
                };
                self.view(&found, view, around)
                    .map_err(|error| error.without_script_position().at(format!("view `{}`", found.name)))?
            }
        };
        if sample.is_some() { wrong("TABLESAMPLE needs a table that has files") } else { planned.aliased(Some(alias)) }
    }

    fn view(&self, found: &Found, view: &View, around: &Surroundings) -> Result<Planned> {
        self.views.borrow_mut().push(found.full_name());
        let (Statement::Query(query), true) = (parse_statement(&view.text, (1, 1))?, around.view_depth < DEEPEST_VIEW)
        else {
            return wrong("it refers to itself");
        };
        let around = Surroundings {
            database: &view.database,
            with: Vec::new(),
            outer: &[],
            view_depth: around.view_depth + 1,
            ..*around
        };
        let mut planned = self.query(&query, &around, Purpose::Subquery)?;
        if !planned.columns.iter().map(|own| &own.name).eq(&view.source_columns) {
            let by_name = |name: &String| {
                planned.columns.iter().find(|own| own.name == *name).cloned().ok_or_else(|| unknown("column", name, []))
            };
            planned.columns = view.source_columns.iter().map(by_name).collect::<Result<_>>()?;
        }
        planned.aliased(Some(&Alias {
            name: found.name.clone(),
            columns: found.table.columns.iter().map(|own| own.name.clone()).collect(),
        }))
    }

    fn scan(&self, origin: Origin, alias: &Alias, sample: Option<&Sample>, around: &Surroundings) -> Result<Planned> {
        let (columns, bucketing) =
            ([origin.columns()?, vec![(FILE_NAME.into(), Type::String)]].concat(), origin.bucketing()?);
        let fresh_names: Vec<String> = columns.iter().map(|(name, _)| self.fresh_name(name)).collect();
        let table = TableReference::bare(alias.name.as_str());
        let named = |((name, ty), fresh): (&(String, Type), &String)| Named {
            table: Some(alias.name.clone()),
            name: name.clone(),
            value: Typed::new(Expr::Column(datafusion::common::Column::new(Some(table.clone()), fresh)), ty.clone()),
            is_in_star: name != FILE_NAME,
        };
        let mut named: Vec<Named> = columns.iter().zip(&fresh_names).map(named).collect();
        let (mut filter, mut of_files) = (None, sample.cloned());
        if let Some(&Sample::Bucket { number, out_of, ref on }) = sample {
            let column =
                |name: &String| Ok(find(&named, std::slice::from_ref(name))?.map(|(own, _)| own.value.clone()));
            let own_keys = bucketing
                .iter()
                .flat_map(|own| &own.columns)
                .map(column)
                .collect::<Result<Option<Vec<_>>>>()?
                .unwrap_or_default();
            let keys =
                if on.is_empty() { own_keys.clone() } else { self.expressions(on, Scope::plain(&named, around))? };
            if keys.is_empty() {
                return wrong("the table has no buckets, so TABLESAMPLE needs ON");
            }
            let version = if keys == own_keys { origin.hash_version(&self.scans)? } else { 1 };
            of_files = of_files.filter(|_| keys == own_keys);
            filter = Some(self.bucket_of(keys, out_of as i32, version)?.expr.eq(Typed::int(number as i32 - 1).expr));
        }
        let mut provider = TableProvider::new(origin, columns, &fresh_names, of_files, self.scans.clone());
        provider.role = around.role;
        let plan = LogicalPlanBuilder::scan(table, provider_as_source(Arc::new(provider)), None)
            .and_then(LogicalPlanBuilder::build)
            .ours()?;
        let virtual_column = named.pop();
        let mut planned = Planned { plan, columns: named, task: None }.aliased(Some(alias))?;
        planned.columns.extend(virtual_column);
        filter.into_iter().try_fold(planned, |planned, filter| planned.with(|plan| plan.filter(filter)))
    }

    fn join(
        &self,
        left: Planned,
        right: Planned,
        kind: JoinKind,
        (on, using): (Option<&syntax::Expr>, &[String]),
        around: &Surroundings,
    ) -> Result<Planned> {
        let (left_count, mut columns) = (left.columns.len(), [&left.columns[..], &right.columns].concat());
        let mut conditions: Vec<Expr> =
            on.map(|own| self.condition(own, Scope::plain(&columns, around))).transpose()?.into_iter().collect();
        let mut merged = Vec::new();
        for name in using {
            let [a, b] = [&left, &right].map(|side| {
                find(&side.columns, std::slice::from_ref(name))?
                    .map(|(own, _)| own.value.clone())
                    .ok_or_else(|| unknown("column on both sides called", name, []))
            });
            let (a, b) = (a?, b?);
            conditions.push(comparable(&self.context, a.clone(), b.clone()).map(|(a, b)| a.eq(b))?);
            let value = match kind {
                JoinKind::Full => self.context.call("coalesce", vec![a, b])?,
                JoinKind::Right => b,
                _ => a,
            };
            columns.iter_mut().filter(|own| own.name == *name).for_each(|own| own.is_in_star = false);
            merged.push(Named { table: None, name: name.clone(), value, is_in_star: true });
        }
        let join_type = match kind {
            JoinKind::Inner => JoinType::Inner,
            JoinKind::Left => JoinType::Left,
            JoinKind::Right => JoinType::Right,
            JoinKind::Full => JoinType::Full,
            JoinKind::Semi => JoinType::LeftSemi,
            JoinKind::Anti => JoinType::LeftAnti,
        };
        if matches!(kind, JoinKind::Semi | JoinKind::Anti) {
            columns.truncate(left_count);
        }
        Planned { plan: left.plan, columns: [merged, columns].concat(), task: None }.with(|plan| {
            match conditions.is_empty() && kind == JoinKind::Inner {
                true => plan.cross_join(right.plan),
                false => plan.join_on(right.plan, join_type, [balanced(conditions, Operator::And)]),
            }
        })
    }

    /// The columns of a function that gives rows, under `aliases` if there are any.
    pub(super) fn generate(&self, call: &syntax::Call, aliases: &[String], scope: Scope) -> Result<Generated> {
        let bind = generators::find(&call.name)
            .ok_or_else(|| Error::invalid_argument(format!("`{}` does not give rows", call.name)))?;
        let mut generated = bind(Call {
            name: &call.name,
            arguments: self.expressions(&call.arguments, scope)?,
            context: &self.context,
        })?;
        if !aliases.is_empty() && aliases.len() != generated.columns.len() {
            return wrong(format!(
                "`{}` gives {} columns here, but there are {} names",
                call.name,
                generated.columns.len(),
                aliases.len()
            ));
        }
        generated.columns.iter_mut().zip(aliases).for_each(|((name, _), alias)| *name = alias.clone());
        Ok(generated)
    }

    fn lateral_view(
        &self,
        left: Planned,
        call: &syntax::Expr,
        is_outer: bool,
        alias: Option<&Alias>,
        around: &Surroundings,
    ) -> Result<Planned> {
        let ExprKind::Call(call) = &call.kind else { return wrong("LATERAL VIEW needs a call") };
        let generated =
            self.generate(call, alias.map_or(&[], |own| &own.columns), Scope::plain(&left.columns, around))?;
        let (plan, values) = self.extend(
            left.plan,
            generated.columns.iter().map(|(name, value)| (name.as_str(), value.clone())).collect(),
        )?;
        let named = |((name, _), value): (&(String, Typed), Typed)| Named {
            table: alias.map(|own| own.name.clone()),
            name: name.clone(),
            value,
            is_in_star: true,
        };
        let planned = Planned {
            plan,
            columns: left.columns.into_iter().chain(generated.columns.iter().zip(values).map(named)).collect(),
            ..left
        };
        if generated.are_arrays { unnest(planned, generated.columns.len(), is_outer) } else { Ok(planned) }
    }
}
