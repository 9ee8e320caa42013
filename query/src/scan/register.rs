//! Our files and tables in any DataFusion program. Names, types and filters mean what they mean to DataFusion.

use std::fmt::{self, Debug};
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::datatypes::{DataType, Field, Fields, Schema, SchemaRef, TimeUnit};
use datafusion::catalog::{CatalogProvider, SchemaProvider, Session, TableProvider};
use datafusion::common::DFSchema;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::expr_rewriter::unnormalize_col;
use datafusion::logical_expr::{Expr, Operator, TableProviderFilterPushDown, TableType, lit};
use datafusion::physical_expr::projection::ProjectionExprs;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::stream::RecordBatchReceiverStreamBuilder;
use datafusion::physical_plan::streaming::{PartitionStream, StreamingTableExec};
use datafusion::prelude::SessionContext;
use datafusion::scalar::ScalarValue;
use pilaster_scan::conform::{Target, conform};
use pilaster_scan::layout::{WIDE_TIMESTAMP, nanos_per_tick};
use pilaster_scan::types::{TIMESTAMP, map_columns, map_leaves};
use pilaster_scan::{OrderedBatches, Result, Workers};
use pilaster_table::Scan;
use pilaster_table::catalog::Catalog;

use super::predicate::to_predicate;
use super::{Origin, ScanContext};
use crate::error::{EngineResult, FromEngine, for_engine, wrong};
use crate::functions::Clock;
use crate::rows::Batches;
use crate::tables::{Found, Tables, schema_of};
use crate::types::Type;

/// Registers a file, a table folder or a glob as the table `name`.
///
/// The files are listed now. Types of text are inferred from all of it.
pub fn register_files(context: &SessionContext, name: &str, path: impl AsRef<Path>) -> Result<()> {
    let Some(path) = path.as_ref().to_str() else { return wrong("the path is not UTF-8") };
    let Origin::Files(_, dataset) = Origin::of_path(path, None, &scan_context()?)? else { return wrong("no files") };
    context.register_table(name, table_provider(dataset.scan())?).map(drop).ours()
}

/// A table of the scan's columns and rows, with the types of [`Scan::batches`].
pub fn table_provider(scan: Scan) -> Result<Arc<dyn TableProvider>> {
    Ok(Arc::new(Table { schema: scan.batches()?.schema(), rows: Rows::Files(Box::new(scan)) }))
}

/// Registers a warehouse folder as the catalog `name`, whose tables are then `name.database.table`.
///
/// Under the name of the context's default catalog, `datafusion`, they are `database.table`.
pub fn register_warehouse(context: &SessionContext, name: &str, folder: impl AsRef<Path>) -> Result<()> {
    context.register_catalog(name, Arc::new(Warehouse::open(folder)?));
    Ok(())
}

/// A warehouse as a read-only catalog. Each query sees its tables as they are then. Views are left out.
#[derive(Debug, Clone)]
pub struct Warehouse {
    catalog: Catalog,
    timestamp_unit: TimeUnit,
}

impl Warehouse {
    /// Opens the folder that a [`Session`](crate::Session) keeps its tables in.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        let folder = folder.as_ref();
        folder.read_dir().map_err(|error| pilaster_scan::Error::from(error).in_file(folder.display()))?;
        let catalog = Tables::open(folder)?.catalog;
        catalog.read()?;
        Ok(Self { catalog, timestamp_unit: TimeUnit::Microsecond })
    }

    /// Gives timestamps this unit in place of microseconds. A value that does not fit is an error.
    #[must_use]
    pub fn timestamp_unit(self, unit: TimeUnit) -> Self {
        Self { timestamp_unit: unit, ..self }
    }
}

impl CatalogProvider for Warehouse {
    fn schema_names(&self) -> Vec<String> {
        self.catalog.read().and_then(|entries| entries.databases()).unwrap_or_default()
    }

    fn schema(&self, name: &str) -> Option<Arc<dyn SchemaProvider>> {
        // There is no way to fail here, so a catalog that cannot be read fails when a table is looked up.
        let is_missing = matches!(self.catalog.read().and_then(|entries| entries.database(name)), Ok(None));
        (!is_missing).then(|| Arc::new(Database { warehouse: self.clone(), name: name.into() }) as _)
    }
}

#[derive(Debug)]
struct Database {
    warehouse: Warehouse,
    name: String,
}

impl Database {
    fn find(&self, name: &str) -> Result<Option<Found>> {
        let (catalog, database) = (self.warehouse.catalog.clone(), self.name.clone());
        let table = catalog.read()?.table(&database, name)?;
        Ok(table.map(|table| Found { catalog, database, name: name.into(), table }))
    }

    fn provider(&self, found: Found) -> Result<Arc<dyn TableProvider>> {
        if found.table.view.is_some() {
            return wrong(format!("`{}` is a view in HiveQL, which only Pilaster's own sessions run", found.name));
        }
        let (stored, origin) = (found.table.columns.len(), Origin::Table(Box::new(found)));
        let columns = origin.columns()?;
        let leaf = |own: &DataType| match own {
            DataType::Utf8 => DataType::Utf8View,
            own if *own == TIMESTAMP => DataType::Timestamp(self.warehouse.timestamp_unit, None),
            own => own.clone(),
        };
        let schema = Arc::new(map_columns(&schema_of(&columns), |own| map_leaves(own, &leaf)));
        // Our scans have one more column, for the name of the file.
        let columns = [columns, vec![(String::new(), Type::String)]].concat();
        let names: Vec<String> = columns.iter().map(|(name, _)| name.clone()).collect();
        let table = Box::new(super::TableProvider::new(origin, columns, &names, None, scan_context()?));
        Ok(Arc::new(Table { schema, rows: Rows::Stored { table, first_key: stored } }))
    }
}

#[async_trait]
impl SchemaProvider for Database {
    fn table_names(&self) -> Vec<String> {
        let names = self.warehouse.catalog.read().and_then(|entries| entries.tables(&self.name));
        names.into_iter().flatten().filter(|name| self.table_exist(name)).collect()
    }

    fn table_exist(&self, name: &str) -> bool {
        matches!(self.find(name), Ok(Some(found)) if found.table.view.is_none())
    }

    async fn table(&self, name: &str) -> EngineResult<Option<Arc<dyn TableProvider>>> {
        self.find(name).and_then(|found| found.map(|found| self.provider(found)).transpose()).map_err(for_engine)
    }
}

fn scan_context() -> Result<ScanContext> {
    let (workers, clock) = (Workers::shared()?, Clock::new("UTC")?);
    Ok(ScanContext {
        workers,
        clock,
        warnings: Default::default(),
        needs_partition_filter: false,
        by_position: (false, false),
    })
}

struct Table {
    schema: SchemaRef,
    rows: Rows,
}

enum Rows {
    Files(Box<Scan>),
    Stored { table: Box<super::TableProvider>, first_key: usize },
}

impl Debug for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PilasterTable").field("schema", &self.schema).finish()
    }
}

/// Whether this node of a filter means to our readers what it means to DataFusion.
fn is_plain(node: &Expr, schema: &Schema) -> bool {
    use Operator::*;
    let is_float = |side: &Expr| {
        let field = side.try_as_col().and_then(|column| schema.field_with_name(&column.name).ok());
        field.is_some_and(|field| field.data_type().is_floating())
    };
    match node {
        Expr::BinaryExpr(own) => {
            matches!(own.op, And | Or | Eq | NotEq | Lt | LtEq | Gt | GtEq | IsNotDistinctFrom) && !is_float(&own.right)
        }
        Expr::Like(own) => {
            let pattern = own.pattern.as_literal().and_then(|value| value.try_as_str()?);
            own.escape_char.is_none() && pattern.is_some_and(|text| !text.contains('\\'))
        }
        Expr::Column(_) | Expr::InList(_) | Expr::Not(_) | Expr::IsNull(_) | Expr::IsNotNull(_) => true,
        Expr::Literal(ScalarValue::Float32(value), _) => value.is_some_and(f32::is_normal),
        Expr::Literal(ScalarValue::Float64(value), _) => value.is_some_and(f64::is_normal),
        Expr::Literal(..) => true,
        _ => false,
    }
}

/// Our engine holds every timestamp as a decimal number of seconds.
fn with_wide_timestamps(filter: Expr) -> EngineResult<Expr> {
    let widened = filter.transform(|node| {
        let (ticks, unit) = match node.as_literal() {
            Some(&ScalarValue::TimestampSecond(ticks, _)) => (ticks, TimeUnit::Second),
            Some(&ScalarValue::TimestampMillisecond(ticks, _)) => (ticks, TimeUnit::Millisecond),
            Some(&ScalarValue::TimestampMicrosecond(ticks, _)) => (ticks, TimeUnit::Microsecond),
            Some(&ScalarValue::TimestampNanosecond(ticks, _)) => (ticks, TimeUnit::Nanosecond),
            _ => return Ok(Transformed::no(node)),
        };
        let nanos = ticks.map(|ticks| i128::from(ticks) * i128::from(nanos_per_tick(unit)));
        Ok(Transformed::yes(lit(ScalarValue::Decimal128(nanos, 28, 9))))
    });
    Ok(widened?.data)
}

impl Table {
    /// `filter` as our scans take it, if they can skip by it.
    fn own_form(&self, filter: &Expr) -> EngineResult<Option<Expr>> {
        let filter = unnormalize_col(filter.clone());
        let position = |column: &datafusion::common::Column| self.schema.index_of(&column.name).ok();
        let Some(positions) = filter.column_refs().into_iter().map(position).collect::<Option<Vec<_>>>() else {
            return Ok(None);
        };
        let type_at = |position: &usize| self.schema.field(*position).data_type();
        if !filter.exists(|node| Ok(!is_plain(node, &self.schema)))? {
            let is_flat = !positions.iter().map(type_at).any(DataType::is_nested);
            return is_flat.then(|| with_wide_timestamps(filter)).transpose();
        }
        // DataFusion itself evaluates a filter on the values of partitions.
        let Rows::Stored { table, first_key } = &self.rows else { return Ok(None) };
        let is_key = |at: &usize| at >= first_key && type_at(at) == table.columns.schema.field(*at).data_type();
        let is_taken = table.supports_filters_pushdown(&[&filter])? == [TableProviderFilterPushDown::Exact];
        Ok(Some(filter).filter(|_| is_taken && positions.iter().all(is_key)))
    }

    /// `scan` with those of `filters` that its readers can test.
    fn filtered(&self, mut scan: Scan, filters: Vec<Expr>, state: &dyn Session) -> EngineResult<Scan> {
        let wide = |field: &Arc<Field>| match field.data_type() {
            DataType::Timestamp(..) => Arc::new(Field::new(field.name(), WIDE_TIMESTAMP, true)),
            _ => field.clone(),
        };
        let (logical, fields) = (scan.schema(), self.schema.fields().iter().map(wide).collect::<Fields>());
        let schema = DFSchema::try_from(Schema::new(fields))?;
        let testable = |at: usize| Some((logical.field(at).name().clone(), Type::of(logical.field(at))));
        for filter in filters {
            let predicate = to_predicate(&state.create_physical_expr(filter, &schema)?, &testable);
            scan = predicate.and_then(|own| scan.clone().filter(own).ok()).unwrap_or(scan);
        }
        Ok(scan)
    }
}

#[async_trait]
impl TableProvider for Table {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    fn supports_filters_pushdown(&self, filters: &[&Expr]) -> EngineResult<Vec<TableProviderFilterPushDown>> {
        use TableProviderFilterPushDown::{Inexact, Unsupported};
        filters.iter().map(|filter| Ok(self.own_form(filter)?.map_or(Unsupported, |_| Inexact))).collect()
    }

    async fn scan(
        &self,
        state: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        limit: Option<usize>,
    ) -> EngineResult<Arc<dyn ExecutionPlan>> {
        let chosen = projection.cloned().unwrap_or_else(|| (0..self.schema.fields().len()).collect());
        let filters: Vec<Expr> =
            filters.iter().filter_map(|own| self.own_form(own).transpose()).collect::<EngineResult<_>>()?;
        let schema = Arc::new(self.schema.project(&chosen)?);
        let exact = schema.clone();
        let start: Box<dyn Fn() -> Batches + Send + Sync> = match &self.rows {
            Rows::Files(scan) => {
                let names: Vec<&String> = exact.fields().iter().map(|field| field.name()).collect();
                // A limit of the scan's own counts rows before the query's filters.
                let filters = if scan.chooses_rows_by_number() { Vec::new() } else { filters };
                let scan = self.filtered(scan.as_ref().clone(), filters, state)?.columns(&names).map_err(for_engine)?;
                Box::new(move || Box::new(scan.batches_as(&exact)))
            }
            Rows::Stored { table, .. } => {
                let all = table.open(&filters, state)?;
                let source = all.projected(&ProjectionExprs::from_indices(&chosen, &all.schema()))?.unwrap_or(all);
                Box::new(move || {
                    let (batches, exact) =
                        (OrderedBatches::new(source.splits(false), &source.context.workers), exact.clone());
                    Box::new(batches.map(move |batch| conform(&batch?, &exact, Target::Exact)))
                })
            }
        };
        let stream = Arc::new(Stream { schema: schema.clone(), start });
        Ok(Arc::new(StreamingTableExec::try_new(schema, vec![stream], None, [], false, limit)?))
    }
}

/// The rows in order. They are decoded on all of our threads, and waited for off the threads of the runtime.
struct Stream {
    schema: SchemaRef,
    start: Box<dyn Fn() -> Batches + Send + Sync>,
}

impl Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("PilasterScan")
    }
}

impl PartitionStream for Stream {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        let mut stream = RecordBatchReceiverStreamBuilder::new(self.schema.clone(), 2);
        let (sender, mut batches) = (stream.tx(), (self.start)());
        stream.spawn_blocking(move || {
            // A send fails when the query wants no more.
            let _ = batches.try_for_each(|batch| sender.blocking_send(batch.map_err(for_engine)).map_err(drop));
            Ok(())
        });
        stream.build()
    }
}
