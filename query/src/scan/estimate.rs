//! What a sample of a scan's rows says of all: how many pass its filters, and how many values its keys have.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, AsArray};
use datafusion::arrow::compute::{cast, concat_batches};
use datafusion::arrow::datatypes::{DataType, Int64Type};
use datafusion::arrow::row::{RowConverter, SortField};
use datafusion::physical_expr::conjunction;
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_expr::projection::{ProjectionExpr, ProjectionExprs};
use pilaster_scan::{Result, RowSelection};

use super::Source;
use super::file::File;
use crate::error::FromEngine;

const STRETCHES: u64 = 3;
const STRETCH_ROWS: u64 = 1500;
/// About how much of a text file its first split has.
const TEXT_SPLIT_BYTES: f64 = (1 << 20) as f64;

#[derive(Debug, Clone, Default)]
pub(crate) struct Estimate {
    pub rows: f64,
    /// By the name of a column, how many values it has in its table before any filter, and that table's rows.
    pub domains: HashMap<String, (f64, f64)>,
}

/// The rows to sample of a file, if it can seek to them.
fn stretches(file: &File, count: u64) -> Option<RowSelection> {
    let rows = file.dataset.row_count()?;
    let step = rows.saturating_sub(STRETCH_ROWS) / count.saturating_sub(1).max(1);
    Some((0..count).map(|number| number * step..rows.min(number * step + STRETCH_ROWS)).collect())
}

impl Source {
    /// `keys` are the names of the columns whose values are worth counting.
    pub(super) fn estimate(&self, keys: &HashSet<String>) -> Result<Estimate> {
        let schema = &self.columns.schema;
        let wanted = schema
            .fields()
            .iter()
            .enumerate()
            .filter(|(_, own)| keys.contains(own.name()) && !own.data_type().is_nested());
        let columns =
            wanted.map(|(position, own)| ProjectionExpr::new(Arc::new(Column::new(own.name(), position)), own.name()));
        let projection = ProjectionExprs::new(
            [ProjectionExpr::new(conjunction(self.filters.clone()), "")].into_iter().chain(columns),
        );
        let sampled = Arc::new(projection.project_schema(schema).ours()?);
        let probe =
            Self { filters: Vec::new(), projections: vec![projection], schemas: vec![sampled.clone()], ..self.clone() };

        let files: Vec<&File> =
            self.files.iter().step_by(self.files.len().div_ceil(STRETCHES as usize).max(1)).collect();
        let (mut batches, mut text_rows, mut text_bytes) = (Vec::new(), 0.0, 0.0);
        for file in &files {
            let rows = stretches(file, STRETCHES / files.len() as u64);
            let (is_text, before) = (rows.is_none(), batches.len());
            for split in file.splits(&probe, false, rows)?.take(if is_text { 1 } else { usize::MAX }) {
                batches.extend(split?.collect::<Result<Vec<_>>>()?);
            }
            if is_text {
                text_rows += batches[before..].iter().map(|own| own.num_rows() as f64).sum::<f64>();
                text_bytes += (file.dataset.size().unwrap_or(0) as f64).min(TEXT_SPLIT_BYTES);
            }
        }
        let guessed = |file: &File| {
            file.dataset.size().unwrap_or(0) as f64 * if text_bytes > 0.0 { text_rows / text_bytes } else { 0.01 }
        };
        let rows: f64 = self
            .files
            .iter()
            .map(|file| file.dataset.row_count().map_or_else(|| guessed(file), |own| own as f64))
            .sum();
        let sample = concat_batches(&sampled, &batches)?;
        let passing = sample.column(0).as_boolean_opt().map_or(0, |own| own.true_count());
        let domain = |(field, column): (&datafusion::arrow::datatypes::FieldRef, &ArrayRef)| {
            Ok((field.name().clone(), (distinct(column, rows)?, rows)))
        };
        Ok(Estimate {
            rows: (rows * (passing as f64).max(0.5) / sample.num_rows().max(1) as f64).max(1.0),
            domains: sampled.fields().iter().zip(sample.columns()).skip(1).map(domain).collect::<Result<_>>()?,
        })
    }
}

/// How many values a column of `rows` rows has, given a sample of it.
fn distinct(sample: &ArrayRef, rows: f64) -> Result<f64> {
    let keys = RowConverter::new(vec![SortField::new(sample.data_type().clone())])?
        .convert_columns(std::slice::from_ref(sample))?;
    let (seen, is_sorted) = (keys.iter().collect::<HashSet<_>>().len() as f64, keys.iter().is_sorted());
    let share = seen / sample.len().max(1) as f64;
    if share < 0.1 && !is_sorted {
        return Ok(seen.max(1.0));
    }
    // Scattered integers seldom repeat within a sample, but their range shows how many there can be.
    let integers =
        (sample.data_type().is_integer() && !is_sorted).then(|| cast(sample, &DataType::Int64)).transpose()?;
    let range = integers.and_then(|own| {
        let values = || own.as_primitive::<Int64Type>().iter().flatten();
        Some(values().max()? as f64 - values().min()? as f64 + 1.0)
    });
    Ok((rows * share).min(range.unwrap_or(rows)).max(1.0))
}
