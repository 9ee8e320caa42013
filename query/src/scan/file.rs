//! Reads one file of a scan: its columns become the table's, and then pass the filters and projections.

use std::collections::BTreeSet;
use std::sync::Arc;

use datafusion::arrow::array::{
    ArrayRef, AsArray, BooleanArray, RecordBatch, StringViewArray, UInt32Array, new_null_array,
};
use datafusion::arrow::compute::{FilterBuilder, cast, take};
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::physical_expr::PhysicalExprRef;
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_expr::utils::{collect_columns, split_conjunction};
use datafusion::physical_expr_common::physical_expr::snapshot_physical_expr;
use pilaster_scan::conform::{Target, conform_array};
use pilaster_scan::layout::batch_of;
use pilaster_scan::types::logical_type;
use pilaster_scan::{Result, RowSelection, Split, Splits};
use pilaster_table::{Dataset, Scan};

use super::Source;
use super::lines::LineFormat;
use super::predicate::to_predicate;
use crate::error::FromEngine;
use crate::functions::cast::{can_cast, cast_array};
use crate::types::Type;

#[derive(Clone)]
pub(crate) struct File {
    /// Its columns are the first of the table's, though perhaps of other types.
    pub dataset: Dataset,
    /// The value of each partition column, as an array of one row.
    pub partition: Vec<ArrayRef>,
    pub lines: Option<Arc<LineFormat>>,
    /// Only the first rows are in the sample.
    pub most_rows: Option<u64>,
}

/// Where a column of the table comes from.
enum Supply {
    /// A column of the batches that are read, of this type.
    Read(usize, Type),
    /// The reader gives it in the table's type, and nothing but a writer will look at it.
    AsRead(usize),
    Constant(ArrayRef),
}

/// The steps from a batch of the reader's to one of the scan's.
struct Steps {
    source: Source,
    file: String,
    /// The columns that are needed, by their positions in the table.
    supplies: Vec<(usize, Supply)>,
    lines: Option<(Arc<LineFormat>, Vec<usize>)>,
    schema: datafusion::arrow::datatypes::SchemaRef,
    /// With the places among the supplies of the columns that it needs.
    filters: Vec<(PhysicalExprRef, BTreeSet<usize>)>,
    projection: Vec<PhysicalExprRef>,
}

fn positions_in<'a>(exprs: impl IntoIterator<Item = &'a PhysicalExprRef>) -> BTreeSet<usize> {
    exprs.into_iter().flat_map(collect_columns).map(|column| column.index()).collect()
}

/// `array`, which is any layout of `ty`, in the engine's.
fn for_engine(array: &ArrayRef, ty: &Type) -> Result<ArrayRef> {
    match array.as_any_dictionary_opt() {
        _ if !ty.is_text() || !logical_type(array.data_type()).is_string() => {
            conform_array(array, &ty.arrow(), Target::Exact)
        }
        Some(own) if own.values().len() < own.len() => Ok(take(&cast(own.values(), &ty.arrow())?, own.keys(), None)?),
        // This cast shares the bytes, where conforming would copy each value.
        _ => Ok(cast(array, &ty.arrow())?),
    }
}

impl File {
    /// With `keeps_layouts`, a column that is only passed on stays as it was decoded.
    pub fn splits(&self, source: &Source, keeps_layouts: bool, rows: Option<RowSelection>) -> Result<Splits> {
        let (table, own) = (&source.columns.named, self.dataset.schema());
        let own_types: Vec<Type> = own.fields().iter().map(|field| Type::of(field)).collect();
        let is_as_declared =
            |position: usize| self.lines.is_none() && own_types.get(position) == Some(&table[position].1);
        let testable = |position: usize| {
            (is_as_declared(position) && self.most_rows.is_none())
                .then(|| (own.field(position).name().clone(), table[position].1.clone()))
        };
        let (mut scan, mut left_over) = (self.dataset.scan(), Vec::new());
        let mut pushes = |filter: &PhysicalExprRef| {
            let filtered: Option<Scan> = to_predicate(filter, &testable).and_then(|own| scan.clone().filter(own).ok());
            filtered.map(|filtered| scan = filtered).is_some()
        };
        left_over.extend(source.filters.iter().filter(|own| !pushes(own)).cloned());
        for hint in &source.hints {
            for term in split_conjunction(&snapshot_physical_expr(hint.clone()).ours()?) {
                pushes(term);
            }
        }

        let projection: Vec<PhysicalExprRef> = source.projections[0].expr_iter().collect();
        let passes_on = |expr: &&PhysicalExprRef| keeps_layouts && source.projections.len() == 1 && expr.is::<Column>();
        let examined = positions_in(projection.iter().filter(|own| !passes_on(own)).chain(&left_over));
        let needed: Vec<usize> = positions_in(projection.iter().chain(&left_over)).into_iter().collect();
        let first_key = table.len() - 1 - self.partition.len();
        let read: Vec<usize> = needed
            .iter()
            .copied()
            .filter(|own| *own < if self.lines.is_some() { first_key } else { own_types.len() })
            .collect();
        let supply = |&position: &usize| {
            let ty = &table[position].1;
            let supply = match read.binary_search(&position) {
                Ok(at) if self.lines.is_some() => Supply::Read(at, Type::String),
                Ok(at)
                    if !examined.contains(&position)
                        && own.field(position).data_type() == ty.field("").data_type()
                        && is_as_declared(position) =>
                {
                    Supply::AsRead(at)
                }
                Ok(at) if can_cast(&own_types[position], ty) => Supply::Read(at, own_types[position].clone()),
                Ok(_) => {
                    let error = pilaster_scan::Error::bad_value(format!(
                        "the file has {}, which cannot be read as {ty}",
                        own_types[position]
                    ));
                    return Err(error.in_column(&table[position].0).in_file(self.dataset.name().unwrap_or_default()));
                }
                Err(_) if position < first_key => Supply::Constant(new_null_array(&ty.arrow(), 1)),
                Err(_) => {
                    Supply::Constant(self.partition.get(position - first_key).cloned().unwrap_or_else(|| self.name()))
                }
            };
            Ok((position, supply))
        };
        let schema = Arc::new(source.columns.schema.project(&needed)?);
        let renumbered = |part: PhysicalExprRef| {
            let column = part.downcast_ref::<Column>();
            let moved = column.map(|own| Column::new(own.name(), needed.partition_point(|at| *at < own.index())));
            Ok(moved.map_or(Transformed::no(part), |own| Transformed::yes(Arc::new(own) as _)))
        };
        let moved = |expr: PhysicalExprRef| expr.transform_up(renumbered).data().ours();
        let steps = Arc::new(Steps {
            source: source.clone(),
            file: self.dataset.name().unwrap_or_default().to_owned(),
            supplies: needed.iter().map(supply).collect::<Result<_>>()?,
            lines: self.lines.clone().map(|format| (format, read.clone())),
            filters: left_over
                .into_iter()
                .map(|own| moved(own).map(|own| (own.clone(), positions_in([&own]))))
                .collect::<Result<_>>()?,
            projection: projection.into_iter().map(moved).collect::<Result<_>>()?,
            schema: schema.clone(),
        });
        if self.lines.is_none() {
            scan = scan.columns(&read.iter().map(|&position| own.field(position).name()).collect::<Vec<_>>())?;
        }
        let splits = self.most_rows.into_iter().fold(scan.splits(rows), first_rows);
        Ok(Box::new(splits.map(move |split| {
            let steps = steps.clone();
            Ok(Box::new(split?.map(move |batch| steps.apply(&batch?))) as Split)
        })))
    }

    fn name(&self) -> ArrayRef {
        Arc::new(StringViewArray::from(vec![format!("file:{}", self.dataset.name().unwrap_or_default())]))
    }
}

/// The first `count` rows, as one split.
fn first_rows(splits: Splits, count: u64) -> Splits {
    let (mut batches, mut left) = (super::in_turn(splits), count);
    let next = move || {
        let batch = (left > 0).then(|| batches.next())??;
        Some(
            batch
                .map(|batch| batch.slice(0, left.min(batch.num_rows() as u64) as usize))
                .inspect(|batch| left -= batch.num_rows() as u64),
        )
    };
    Box::new(std::iter::once(Ok(Box::new(std::iter::from_fn(next)) as Split)))
}

impl Steps {
    fn count_bad_cells(&self, texts: &[ArrayRef], converted: &RecordBatch) {
        for ((_, supply), values) in self.supplies.iter().zip(converted.columns()) {
            let Supply::Read(at, _) = supply else { continue };
            let cells = texts[*at].as_string_view().iter().enumerate();
            let lost = cells.filter(|(row, text)| values.is_null(*row) && text.is_some_and(|own| !own.is_empty()));
            let loss = "cells that did not fit their type and became NULL";
            self.source.context.warnings.count(&self.file, loss, lost.count());
        }
    }

    fn apply(&self, read: &RecordBatch) -> Result<RecordBatch> {
        let (mut rows, Source { columns: table, context, .. }) = (read.num_rows(), &self.source);
        let mut arrays = match &self.lines {
            Some((format, positions)) => {
                let lines = for_engine(read.column(0), &Type::String)?;
                let (fields, lacking) = format.fields(lines.as_string_view(), positions)?;
                context.warnings.count(&self.file, format.loss(), lacking);
                fields
            }
            None => read.columns().to_vec(),
        };
        // A column is converted only when it is needed, by when the filters may have left few of its rows.
        let converted = |arrays: &[ArrayRef], rows: usize, is_needed: &dyn Fn(usize) -> bool| {
            let column = |(place, (position, supply)): (usize, &(usize, Supply))| match supply {
                _ if !is_needed(place) => Ok(new_null_array(&Type::Void.arrow(), rows)),
                Supply::AsRead(at) => Ok(arrays[*at].clone()),
                Supply::Read(at, from) => cast_array(
                    &for_engine(&arrays[*at], from)?,
                    &from.padded(),
                    &table.named[*position].1,
                    &context.clock,
                ),
                Supply::Constant(value) => Ok(take(value, &UInt32Array::from_value(0, rows), None)?),
            };
            batch_of(&self.schema, self.supplies.iter().enumerate().map(column).collect::<Result<_>>()?, rows)
        };
        for (filter, places) in &self.filters {
            let passes = filter
                .evaluate(&converted(&arrays, rows, &|place| places.contains(&place))?)
                .and_then(|own| own.into_array(rows))
                .ours()?;
            let kept =
                FilterBuilder::new(passes.as_boolean_opt().unwrap_or(&BooleanArray::new_null(rows))).optimize().build();
            arrays = arrays.iter().map(|own| kept.filter(own)).collect::<std::result::Result<_, _>>()?;
            rows = kept.count();
        }
        let batch = converted(&arrays, rows, &|_| true)?;
        if self.lines.is_some() {
            self.count_bad_cells(&arrays, &batch);
        }
        let project = |batch: RecordBatch, exprs: &mut dyn Iterator<Item = &PhysicalExprRef>, schema| {
            let columns =
                exprs.map(|expr| expr.evaluate(&batch).and_then(|own| own.into_array(batch.num_rows())).ours());
            batch_of(schema, columns.collect::<Result<_>>()?, batch.num_rows())
        };
        let first = project(batch, &mut self.projection.iter(), &self.source.schemas[0])?;
        let mut later = self.source.projections.iter().zip(&self.source.schemas).skip(1);
        later.try_fold(first, |batch, (exprs, schema)| project(batch, &mut exprs.iter().map(|own| &own.expr), schema))
    }
}
