//! Turns a query's syntax into one of the engine's plans.
//!
//! The engine's own planner has no hook for casts or calls, checks their types before any rule could convert them, and
//! drops clauses that it does not know. So names and types are settled here, by Hive's rules.

mod expression;
mod grouping;
mod order;
mod relation;
mod select;
mod set;
mod subquery;
mod window;

use std::cell::RefCell;
use std::collections::HashMap;

use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::common::{Column, DFSchema};
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, Projection};
use pilaster_hiveql::syntax::{Alias, Body, Query};
use pilaster_scan::{Error, Result};

use crate::error::{EngineResult, FromEngine, wrong};
use crate::functions::Context;
use crate::joins::Role;
use crate::scan::ScanContext;
use crate::tables::Tables;
use crate::typed::Typed;
use crate::types::Type;

pub(crate) struct Binder<'a> {
    pub tables: &'a Tables,
    pub context: Context<'a>,
    pub scans: ScanContext,
    /// How often each name has been given to a column. No two columns of a plan share one.
    names: RefCell<HashMap<String, usize>>,
    /// The full names of the views that have been bound.
    pub views: RefCell<Vec<String>>,
}

/// A column as a query can name it.
#[derive(Debug, Clone)]
pub(crate) struct Named {
    pub table: Option<String>,
    pub name: String,
    pub value: Typed,
    /// False for a virtual column, and for one that `USING` has merged.
    pub is_in_star: bool,
}

/// The plan may have more columns than these.
#[derive(Debug, Clone)]
pub(crate) struct Planned {
    pub plan: LogicalPlan,
    pub columns: Vec<Named>,
    /// The number of the reducer that each row would be with. The rows are in that order.
    pub task: Option<Typed>,
}

/// Where a query's rows go.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    Print,
    Write,
    Subquery,
}

/// What a query sees around it.
#[derive(Clone)]
struct Surroundings<'a> {
    database: &'a str,
    with: Vec<&'a (Alias, Query)>,
    /// The columns of the query that this one is an expression of.
    outer: &'a [Named],
    view_depth: usize,
    /// The queries around this one, also through `WITH` and views.
    depth: usize,
    hints: &'a [(String, Vec<String>)],
    /// What a hint asks of the tables in here.
    role: Option<Role>,
}

impl Surroundings<'_> {
    /// For what the select's hints know as `name`.
    fn within(&self, name: &str) -> Self {
        let role = |(hint, tables): &(String, Vec<String>)| match hint.as_str() {
            "mapjoin" | "broadcast" if tables.iter().any(|own| own == name) => Some(Role::Held),
            "streamtable" if tables.iter().any(|own| own == name) => Some(Role::Streamed),
            _ => None,
        };
        Self { role: self.hints.iter().find_map(role).or(self.role), ..self.clone() }
    }
}

impl Planned {
    fn with(self, step: impl FnOnce(LogicalPlanBuilder) -> EngineResult<LogicalPlanBuilder>) -> Result<Self> {
        Ok(Self { plan: step(LogicalPlanBuilder::new(self.plan)).and_then(LogicalPlanBuilder::build).ours()?, ..self })
    }

    pub fn values(&self) -> Vec<Typed> {
        self.columns.iter().map(|column| column.value.clone()).collect()
    }

    fn aliased(mut self, alias: Option<&Alias>) -> Result<Self> {
        let names = alias.map_or(&[][..], |alias| &alias.columns);
        if !names.is_empty() && names.len() != self.columns.len() {
            return wrong(format!("there are {} names for {} columns", names.len(), self.columns.len()));
        }
        self.columns.iter_mut().zip(names).for_each(|(column, name)| column.name = name.clone());
        self.columns.iter_mut().for_each(|column| column.table = alias.map(|alias| alias.name.clone()));
        Ok(self)
    }
}

impl<'a> Binder<'a> {
    pub fn new(tables: &'a Tables, context: Context<'a>, scans: ScanContext) -> Self {
        Self { tables, context, scans, names: RefCell::default(), views: RefCell::default() }
    }

    fn surroundings(&self) -> Surroundings<'a> {
        Surroundings {
            database: &self.tables.database,
            with: Vec::new(),
            outer: &[],
            view_depth: 0,
            depth: 0,
            hints: &[],
            role: None,
        }
    }

    pub fn bind(&self, query: &Query, purpose: Purpose) -> Result<Planned> {
        self.query(query, &self.surroundings(), purpose)
    }

    /// As [`Self::bind`], but each constant of a `VALUES` goes straight to the type of its column.
    pub fn bind_for_insert(&self, query: &Query, types: &[Type]) -> Result<Planned> {
        match &query.body {
            Body::Values(rows) if query.limit.is_none() && query.order == Default::default() => {
                self.values(rows, Some(types), &self.surroundings())
            }
            _ => self.bind(query, Purpose::Write),
        }
    }

    fn query<'q>(&self, query: &'q Query, around: &Surroundings<'q>, purpose: Purpose) -> Result<Planned> {
        const DEEPEST: usize = 600;
        const SPARE_STACK: usize = 8 << 20;
        if around.depth == DEEPEST || stacker::remaining_stack().is_some_and(|bytes| bytes < SPARE_STACK) {
            return Err(Error::invalid_argument(format!(
                "this nests too deep: the limit is {DEEPEST} queries that read one another"
            ))
            .with_help("store a step with CREATE TABLE ... AS"));
        }
        let mut around = Surroundings { depth: around.depth + 1, ..around.clone() };
        around.with.extend(&query.with);
        let (planned, order) = match &query.body {
            Body::Select(select) => {
                self.select(select, &query.order, &around, purpose).map_err(|error| error.in_script(select.at))?
            }
            body => {
                self.body(body, &around).and_then(|planned| self.order_of_results(planned, &query.order, &around))?
            }
        };
        self.arrange(planned, order, query, purpose)
    }

    fn fresh_name(&self, name: &str) -> String {
        let mut names = self.names.borrow_mut();
        let count = names.entry(name.to_owned()).and_modify(|count| *count += 1).or_insert(1);
        if *count == 1 && !name.contains('#') { name.to_owned() } else { format!("{name}#{count}") }
    }

    /// A plan with exactly these columns, and the values as columns of it. `keeps` lets a column keep its name.
    fn project(&self, plan: LogicalPlan, values: Vec<(&str, Typed)>, keeps: bool) -> Result<(LogicalPlan, Vec<Typed>)> {
        let (mut exprs, mut columns) = (Vec::new(), Vec::new());
        let mut kept = std::collections::HashSet::new();
        for (name, Typed { expr, ty }) in values {
            let (expr, column) = match expr {
                Expr::Column(column) if keeps && kept.insert(column.clone()) => (Expr::Column(column.clone()), column),
                expr => {
                    let name = self.fresh_name(name);
                    (expr.alias(&name), Column::new_unqualified(name))
                }
            };
            exprs.push(expr);
            columns.push(Typed::new(Expr::Column(column), ty));
        }
        Ok((projection(plan, exprs).ours()?, columns))
    }

    /// The plan with `values` after all its columns, and those values as columns of it.
    fn extend(&self, plan: LogicalPlan, values: Vec<(&str, Typed)>) -> Result<(LogicalPlan, Vec<Typed>)> {
        let held: Vec<_> = plan
            .schema()
            .columns()
            .into_iter()
            .map(|column| ("", Typed::new(Expr::Column(column), Type::Void)))
            .collect();
        let count = held.len();
        self.project(plan, [held, values].concat(), true).map(|(plan, mut columns)| (plan, columns.split_off(count)))
    }

    /// A plan that gives exactly `values`.
    pub fn finish(&self, plan: LogicalPlan, values: Vec<Typed>) -> Result<LogicalPlan> {
        let given = plan.schema().columns().into_iter().map(Expr::Column);
        let plan = match given.eq(values.iter().map(|own| own.expr.clone())) {
            true => plan,
            false => self.project(plan, values.into_iter().map(|value| ("result", value)).collect(), true)?.0,
        };
        as_scan(&plan).unwrap_or(Ok(plan)).ours()
    }
}

/// The engine's builder would go through all of `input` again for each expression, to find out what is known here.
fn projection(input: LogicalPlan, exprs: Vec<Expr>) -> EngineResult<LogicalPlan> {
    let given = input.schema().clone();
    let by_name: HashMap<&String, _> = given.iter().map(|(table, field)| (field.name(), (table, field))).collect();
    let qualified = |part: Expr| match part {
        Expr::Column(own) if own.relation.is_none() => {
            let relation = by_name.get(&own.name).and_then(|(table, _)| table.cloned());
            Ok(Transformed::yes(Expr::Column(Column { relation, ..own })))
        }
        other => Ok(Transformed::no(other)),
    };
    let exprs: Vec<Expr> =
        exprs.into_iter().map(|own| own.transform_up(qualified).data()).collect::<EngineResult<_>>()?;
    let picked =
        |expr: &Expr| by_name.get(&expr.try_as_col()?.name).map(|(table, field)| (table.cloned(), (*field).clone()));
    match exprs.iter().map(picked).collect::<Option<_>>().filter(|_| given.functional_dependencies().is_empty()) {
        Some(fields) => {
            let schema = DFSchema::new_with_metadata(fields, given.metadata().clone())?;
            Projection::try_new_with_schema(exprs, input.into(), schema.into())
        }
        None => Projection::try_new(exprs, input.into()),
    }
    .map(LogicalPlan::Projection)
}

/// A plan that only picks columns of a table, as a scan of those. The optimizer searches for each column of a projection.
fn as_scan(plan: &LogicalPlan) -> Option<EngineResult<LogicalPlan>> {
    let mut step = plan;
    while let LogicalPlan::Projection(own) = step
        && own.expr.iter().all(|expr| matches!(expr, Expr::Column(_)))
    {
        step = &own.input;
    }
    let LogicalPlan::TableScan(scan) = step else { return None };
    let positions: HashMap<&String, usize> =
        scan.projected_schema.fields().iter().map(|own| own.name()).zip(0..).collect();
    let picked = plan.schema().fields().iter().map(|own| positions.get(own.name()).copied()).collect::<Option<_>>()?;
    Some(
        LogicalPlanBuilder::scan(scan.table_name.clone(), scan.source.clone(), Some(picked))
            .and_then(|own| own.build()),
    )
}
