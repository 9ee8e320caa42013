//! Our scans, as tables of the engine's.

mod buckets;
mod estimate;
mod file;
mod lines;
mod origin;
mod predicate;
pub(crate) mod register;
mod source;

use std::collections::HashSet;
use std::fmt::{self, Debug};
use std::sync::{Arc, Mutex, PoisonError};

use async_trait::async_trait;
use datafusion::arrow::datatypes::{Field, Fields, Schema, SchemaRef};
use datafusion::catalog::Session;
use datafusion::common::DFSchema;
use datafusion::common::tree_node::TreeNode;
use datafusion::datasource::source::DataSourceExec;
use datafusion::logical_expr::expr_rewriter::unnormalize_col;
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableScan, TableType};
use datafusion::physical_expr::projection::ProjectionExprs;
use datafusion::physical_plan::ExecutionPlan;
use pilaster_hiveql::syntax::Sample;
use pilaster_scan::{Splits, Workers};

pub(crate) use self::buckets::Buckets;
pub(crate) use self::estimate::Estimate;
pub(crate) use self::lines::LineFormat;
pub(crate) use self::origin::Origin;
pub(crate) use self::source::{KEPT_ROWS, Source};
use crate::error::{EngineResult, for_engine};
use crate::functions::Clock;
use crate::joins::Role;
use crate::rows::{Batches, Warnings};
use crate::types::Type;

/// What all scans of a statement share.
#[derive(Clone)]
pub(crate) struct ScanContext {
    pub workers: Workers,
    pub clock: Clock,
    pub warnings: Warnings,
    pub needs_partition_filter: bool,
    /// The settings that have columns of ORC and of Parquet matched by position.
    pub by_position: (bool, bool),
}

/// The columns of one use of a table: those in its files, then its partition columns, then the file's name.
pub(crate) struct Columns {
    pub named: Vec<(String, Type)>,
    /// The same, as the engine knows them.
    pub schema: SchemaRef,
}

pub(crate) struct TableProvider {
    origin: Origin,
    columns: Arc<Columns>,
    /// One by bucket is only given if it is by the table's own bucket columns. It chooses files, and not yet rows.
    sample: Option<Sample>,
    pub role: Option<Role>,
    context: ScanContext,
    /// The scan that was opened for an estimate, and its filters.
    opened: Mutex<Option<(Vec<Expr>, Source)>>,
}

/// The batches of all splits, decoded by whoever takes them.
fn in_turn(splits: Splits) -> Batches {
    Box::new(splits.flat_map(|split| split.unwrap_or_else(|error| Box::new(std::iter::once(Err(error))))))
}

impl TableProvider {
    pub fn new(
        origin: Origin,
        named: Vec<(String, Type)>,
        engine_names: &[String],
        sample: Option<Sample>,
        context: ScanContext,
    ) -> Self {
        let fields: Fields =
            named.iter().zip(engine_names).map(|((_, ty), name)| Field::new(name, ty.arrow(), true)).collect();
        Self {
            origin,
            columns: Arc::new(Columns { named, schema: Arc::new(Schema::new(fields)) }),
            sample,
            role: None,
            context,
            opened: Mutex::default(),
        }
    }

    fn open(&self, filters: &[Expr], state: &dyn Session) -> EngineResult<Source> {
        let mut opened = self.opened.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, source)) = opened.as_ref().filter(|(held, _)| held == filters) {
            return Ok(source.clone());
        }
        let schema = DFSchema::try_from(self.columns.schema.clone())?;
        let tests = filters.iter().map(|own| state.create_physical_expr(unnormalize_col(own.clone()), &schema));
        let mut tests = tests.collect::<EngineResult<Vec<_>>>()?;
        let files =
            self.origin.files(&self.columns, &mut tests, self.sample.as_ref(), &self.context).map_err(for_engine)?;
        let layout = self.origin.layout().map_err(for_engine)?;
        let source = Source::new(self.origin.name(), self.columns.clone(), files, tests, layout, self.context.clone());
        Ok(opened.insert((filters.to_vec(), source)).1.clone())
    }

    /// What is expected of a scan of ours, and any hint about it.
    pub fn estimate(
        scan: &TableScan,
        keys: &HashSet<String>,
        state: &dyn Session,
    ) -> EngineResult<Option<(Estimate, Option<Role>)>> {
        let provider = datafusion::datasource::source_as_provider(&scan.source)?;
        let Some(own) = provider.downcast_ref::<Self>() else { return Ok(None) };
        Ok(Some((own.open(&scan.filters, state)?.estimate(keys).map_err(for_engine)?, own.role)))
    }
}

impl Debug for TableProvider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.origin.name())
    }
}

#[async_trait]
impl datafusion::catalog::TableProvider for TableProvider {
    fn schema(&self) -> SchemaRef {
        self.columns.schema.clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    /// What a file's reader cannot test is tested straight after it, on the same thread.
    fn supports_filters_pushdown(&self, filters: &[&Expr]) -> EngineResult<Vec<TableProviderFilterPushDown>> {
        let needs_more = |part: &Expr| {
            Ok(part.is_volatile_node()
                || matches!(
                    part,
                    Expr::ScalarSubquery(_) | Expr::InSubquery(_) | Expr::Exists(_) | Expr::OuterReferenceColumn(..)
                ))
        };
        let support = |filter: &&Expr| {
            Ok(if filter.exists(needs_more)? {
                TableProviderFilterPushDown::Unsupported
            } else {
                TableProviderFilterPushDown::Exact
            })
        };
        filters.iter().map(support).collect()
    }

    async fn scan(
        &self,
        state: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        _: Option<usize>,
    ) -> EngineResult<Arc<dyn ExecutionPlan>> {
        let source = self.open(filters, state)?;
        self.context.warnings.watch(source.files.iter().map(|file| file.dataset.clone()));
        let picked = projection.map(|own| source.projected(&ProjectionExprs::from_indices(own, &self.columns.schema)));
        Ok(DataSourceExec::from_data_source(picked.transpose()?.flatten().unwrap_or(source)))
    }
}
