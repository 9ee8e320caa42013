//! Turns a chunk into batches.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{DataType, Field, FieldRef, SchemaRef};
use pilaster_scan::layout::batch_of;
use pilaster_scan::{Error, Projection, Result};

use super::chunk::Chunk;
use super::column::{self, Column, Nesting, Rules, Scratch};
use super::losses::{BadCell, Losses};
use super::plan::Plan;
use super::rows::MOST_CELLS;
use crate::dialect::{Dialect, Family};

const INFERRED_TOO_EARLY: &str =
    "the types were inferred from the first rows, so give --schema, or --infer-all to look at all of a file";

/// What all splits of a scan share.
pub struct Decoder {
    plan: Arc<Plan>,
    within_cell: Dialect,
    projection: Projection,
    schema: SchemaRef,
}

/// A column, and the field of each row that it reads.
type Reading<'a> = (usize, Box<dyn Column + 'a>);

impl Decoder {
    /// Refuses types that text cannot be read as.
    pub fn new(plan: Arc<Plan>, projection: &Projection) -> Result<Self> {
        let (within_cell, schema) = (plan.dialect.within_cell(), projection.apply(&plan.schema));
        let decoder = Self { plan, within_cell, projection: projection.clone(), schema };
        decoder.columns(0)?;
        Ok(decoder)
    }

    fn is_json(&self) -> bool {
        self.plan.dialect.family == Family::Json
    }

    /// A line of JSON is one cell, whose type is the struct of all columns.
    fn columns(&self, capacity: usize) -> Result<Vec<Reading<'_>>> {
        let Plan { dialect, schema, sources, spellings, .. } = &*self.plan;
        let null = dialect.null.as_deref().unwrap_or_default();
        let rules = |nesting, spelling| Rules { dialect: &self.within_cell, nesting, spelling, null, capacity };
        if self.is_json() {
            let row = Field::new_struct("", schema.fields().clone(), true);
            return Ok(vec![(0, column::column(&row, &self.projection, rules(Nesting::Cell, spellings[0]))?)]);
        }
        let reading = |(position, inner): (usize, &Projection)| {
            let field = schema.field(position);
            let by_level = dialect.family == Family::Hive || dialect.nests_by_level && field.data_type().is_nested();
            let rules = rules(if by_level { Nesting::Level(1) } else { Nesting::Cell }, spellings[position]);
            Ok((sources[position], column::column(field, inner, rules).map_err(|error| error.in_column(field.name()))?))
        };
        self.projection.children(schema.fields().len()).into_iter().map(reading).collect()
    }

    /// Decodes rows from `start`, which it moves past them. That is nearly always the rest of the chunk.
    pub fn batch(&self, chunk: &mut Chunk, start: &mut usize) -> Result<(RecordBatch, Losses)> {
        let (mut rows, mut losses) = (self.plan.rows(*start), Losses::default());
        let (mut cells, mut scratch, mut count, mut columns) = (Vec::new(), Scratch::default(), 0, None);
        let most_rows = MOST_CELLS / self.schema.fields().len().max(1);
        while count <= most_rows && rows.advance(chunk)? {
            rows.apply(self.plan.shape, chunk, &mut losses).map_err(|error| self.with_new_column(error, chunk))?;
            let expected = rows.rows.len() as u64 * (chunk.rows.end - *start) as u64 / (rows.next - *start) as u64;
            let columns = match &mut columns {
                Some(columns) => columns,
                None => columns.insert(self.columns(most_rows.min((expected + expected / 16) as usize))?),
            };
            for (source, column) in columns {
                rows.column(*source, &mut chunk.text, &mut cells);
                column.push(&mut chunk.text, &mut cells, &mut scratch);
            }
            count += rows.rows.len();
        }
        let arrays = self.finish(columns.map_or_else(|| self.columns(0), Ok)?, &mut losses)?;
        if let Some(cell) = losses.first.take() {
            self.judge(cell, chunk, *start)?;
        }
        *start = rows.next;
        Ok((batch_of(&self.schema, arrays, count)?, losses))
    }

    fn finish(&self, columns: Vec<Reading>, losses: &mut Losses) -> Result<Vec<ArrayRef>> {
        let mut arrays = Vec::with_capacity(columns.len());
        for (position, (_, column)) in columns.into_iter().enumerate() {
            let (array, lost) = column.finish()?;
            if self.is_json() {
                losses.absorb(lost, |cell| cell);
                return Ok(array.as_struct().columns().to_vec());
            }
            let name = self.schema.field(position).name();
            losses.absorb(lost, |cell| BadCell { error: cell.error.in_column(name), ..cell });
            arrays.push(array);
        }
        Ok(arrays)
    }

    /// Stops at a bad cell unless it is forgiven. One that a wider inferred type would hold never is.
    fn judge(&self, BadCell { row, error, help }: BadCell, chunk: &mut Chunk, start: usize) -> Result<()> {
        let mut wider = Plan::clone(&self.plan);
        wider.observe(chunk);
        wider.settle_types();
        let has_grown = |field: &&FieldRef| match self.plan.schema.field_with_name(field.name()) {
            Ok(held) => {
                held != field.as_ref()
                    && *held.data_type() != DataType::Utf8
                    && self.schema.index_of(held.name()).is_ok()
            }
            Err(_) => true,
        };
        let mut grown = wider.schema.fields().iter().filter(has_grown);
        // Only a new JSON key has neither a column nor a way out of its own.
        let is_cause =
            |field: &&FieldRef| error.column().map_or(help.is_empty(), |path| path.starts_with(field.name()));
        let error = match grown.clone().find(is_cause).or_else(|| grown.next().filter(|_| self.plan.forgives)) {
            Some(field) => error.with_wider_type(field.data_type().clone()).with_help(INFERRED_TOO_EARLY),
            None if self.plan.forgives => return Ok(()),
            None => error.with_help(if help.is_empty() { "give --schema" } else { &help }),
        };
        let position = self.row_start(row, chunk, start);
        Err(chunk.locate(error, position))
    }

    /// Marks the error for a long row if inference would make a column of its last field.
    fn with_new_column(&self, error: Error, chunk: &mut Chunk) -> Error {
        let mut wider = Plan::clone(&self.plan);
        wider.observe(chunk);
        if wider.shape.width > self.plan.shape.width { error.with_wider_type(DataType::Utf8) } else { error }
    }

    /// Where a row of the batch from `start` lies.
    fn row_start(&self, mut row: usize, chunk: &mut Chunk, start: usize) -> usize {
        let mut rows = self.plan.rows(start);
        while rows.advance(chunk).is_ok_and(|more| more)
            && rows.apply(self.plan.shape, chunk, &mut Losses::default()).is_ok()
            && row >= rows.rows.len()
        {
            row -= rows.rows.len();
        }
        rows.rows.get(row).map_or(start, |row| row.line_start as usize)
    }
}
