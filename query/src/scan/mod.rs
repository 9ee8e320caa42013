//! Our scans, as tables of the engine's.

mod file;
mod lines;
mod origin;
mod predicate;
mod source;

use std::fmt::{self, Debug};
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::datatypes::{Field, Fields, Schema, SchemaRef};
use datafusion::catalog::Session;
use datafusion::common::DFSchema;
use datafusion::common::tree_node::TreeNode;
use datafusion::datasource::source::DataSourceExec;
use datafusion::logical_expr::expr_rewriter::unnormalize_col;
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableType};
use datafusion::physical_plan::ExecutionPlan;
use pilaster_hiveql::syntax::Sample;
use pilaster_scan::Workers;

pub(crate) use self::lines::LineFormat;
pub(crate) use self::origin::Origin;
pub(crate) use self::source::Source;
use crate::error::{EngineResult, for_engine};
use crate::functions::Clock;
use crate::rows::Warnings;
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
    context: ScanContext,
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
        Self { origin, columns: Arc::new(Columns { named, schema: Arc::new(Schema::new(fields)) }), sample, context }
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
        let schema = DFSchema::try_from(self.schema())?;
        let filters = filters.iter().map(|own| state.create_physical_expr(unnormalize_col(own.clone()), &schema));
        let mut filters = filters.collect::<EngineResult<Vec<_>>>()?;
        let files =
            self.origin.files(&self.columns, &mut filters, self.sample.as_ref(), &self.context).map_err(for_engine)?;
        self.context.warnings.watch(files.iter().map(|file| file.dataset.clone()));
        let projection = projection.cloned().unwrap_or_else(|| (0..schema.fields().len()).collect());
        let source =
            Source::new(self.origin.name(), self.columns.clone(), files, filters, &projection, self.context.clone())?;
        Ok(DataSourceExec::from_data_source(source))
    }
}
