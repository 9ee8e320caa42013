//! Turns a chunk into batches.

use std::collections::VecDeque;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{DataType, Field, FieldRef};
use pilaster_scan::layout::batch_of;
use pilaster_scan::pushdown::{Columns, Picks, ScanPlan, Sifter, Summary};
use pilaster_scan::{Error, Projection, Result};

use super::chunk::Chunk;
use super::column::{self, Column, Nesting, Rules, Scratch};
use super::losses::{BadCell, Losses};
use super::plan::Plan;
use super::rows::cells_in;
use super::rows::{MOST_CELLS, Row, Rows};
use crate::dialect::{Dialect, Family};

const INFERRED_TOO_EARLY: &str =
    "the types were inferred from the first rows, so give --schema, or --infer-all to look at all of a file";

/// With a filter, rows are found this much text at a time, and parsed in runs of rows that stay in cache.
const SIFTED_BYTES: usize = 512 << 10;
const PARSED_CELLS: usize = 4096;
const PROBED_BYTES: usize = 2 << 10;

/// What all splits of a scan share.
pub struct Decoder {
    plan: Arc<Plan>,
    within_cell: Dialect,
    scan: Arc<ScanPlan>,
    all_columns: Vec<usize>,
}

/// A column, and the field of each row that it reads.
type Reading<'a> = (usize, Box<dyn Column + 'a>);

impl Decoder {
    /// Refuses types that text cannot be read as.
    pub fn new(plan: Arc<Plan>, scan: Arc<ScanPlan>) -> Result<Self> {
        let (within_cell, all_columns) = (plan.dialect.within_cell(), (0..scan.schema.fields().len()).collect());
        let decoder = Self { plan, within_cell, scan, all_columns };
        decoder.columns(&decoder.all_columns, 0)?;
        Ok(decoder)
    }

    fn is_json(&self) -> bool {
        self.plan.dialect.family == Family::Json
    }

    /// A line of JSON is one cell, whose type is the struct of all columns. So `wanted` must then be all.
    fn columns(&self, wanted: &[usize], capacity: usize) -> Result<Vec<Reading<'_>>> {
        let Plan { dialect, schema, sources, spellings, .. } = &*self.plan;
        let null = dialect.null.as_deref().unwrap_or_default();
        let rules = |nesting, spelling| Rules {
            dialect: &self.within_cell,
            nesting,
            spelling,
            null,
            capacity,
            merges_keys: self.plan.forgives,
        };
        if self.is_json() {
            let row = Field::new_struct("", schema.fields().clone(), true);
            return Ok(vec![(0, column::column(&row, &self.scan.projection, rules(Nesting::Cell, spellings[0]))?)]);
        }
        let reading = |(position, inner): (usize, &Projection)| {
            let field = schema.field(position);
            let by_level = dialect.family == Family::Hive || dialect.nests_by_level && field.data_type().is_nested();
            let rules = rules(if by_level { Nesting::Level(1) } else { Nesting::Cell }, spellings[position]);
            Ok((sources[position], column::column(field, inner, rules).map_err(|error| error.in_column(field.name()))?))
        };
        let chosen = self.scan.projection.children(schema.fields().len());
        wanted.iter().map(|&column| reading(chosen[column])).collect()
    }

    /// Appends batches of the rows from `start`, which it moves past them.
    pub fn decode(&self, chunk: &mut Chunk, start: &mut usize, out: &mut VecDeque<RecordBatch>) -> Result<Losses> {
        let is_lazy = self.scan.pushes_down() && !self.is_json();
        if !is_lazy || self.keeps_most(chunk, *start) {
            let (mut rows, mut losses) = (self.plan.rows(*start), Losses::default());
            match self.batch(&mut rows, chunk, &mut losses) {
                // A bad cell only counts in a row that the filter keeps, which the other way finds out.
                parsed if is_lazy && (parsed.is_err() || losses.has_bad_cells()) => {}
                parsed => {
                    let (mut batch, mut sifter) = (parsed?, Sifter::new(&self.scan, |_| 1, |_| Summary::default()));
                    sifter.sift(0..batch.num_rows() as u64, &mut batch, out)?;
                    *start = rows.next;
                    return Ok(losses);
                }
            }
        }
        let (mut rows, mut losses) = (self.plan.rows(*start).in_blocks_of(SIFTED_BYTES), Losses::default());
        if self.advance(&mut rows, chunk, &mut losses)? {
            self.sift(&mut Block { decoder: self, rows: &rows, chunk, losses: &mut losses }, out)?;
        }
        *start = rows.next;
        Ok(losses)
    }

    /// True if so many of the rows at `start` pass that parsing all of them in one go is quicker.
    fn keeps_most(&self, chunk: &mut Chunk, start: usize) -> bool {
        let (mut rows, mut losses) = (self.plan.rows(start).in_blocks_of(PROBED_BYTES), Losses::default());
        let has_rows = self.advance(&mut rows, chunk, &mut losses).is_ok_and(|more| more) && !rows.rows.is_empty();
        let mut block = Block { decoder: self, rows: &rows, chunk, losses: &mut losses };
        has_rows
            && self.scan.count_passing(rows.rows.len(), &mut block).is_ok_and(|kept| 3 * kept > 2 * rows.rows.len())
    }

    fn advance(&self, rows: &mut Rows, chunk: &mut Chunk, losses: &mut Losses) -> Result<bool> {
        if !rows.advance(chunk)? {
            return Ok(false);
        }
        rows.apply(self.plan.shape, chunk, losses).map(|()| true).map_err(|error| self.with_new_column(error, chunk))
    }

    fn sift(&self, block: &mut Block, out: &mut VecDeque<RecordBatch>) -> Result<()> {
        let Some(&first) = block.rows.rows.first() else { return Ok(()) };
        let chosen = self.scan.projection.children(self.plan.schema.fields().len());
        let cell_bytes = |column: usize| block.rows.field(first, self.plan.sources[chosen[column].0]).len();
        let mut sifter = Sifter::new(&self.scan, |column| 4 + cell_bytes(column) as u64, |_| Summary::default());
        sifter.sift(0..block.rows.rows.len() as u64, block, out)
    }

    /// All columns of the next rows. That is nearly always the rest of the chunk.
    fn batch(&self, rows: &mut Rows, chunk: &mut Chunk, losses: &mut Losses) -> Result<RecordBatch> {
        let (mut cells, mut scratch, mut count, mut columns) = (Vec::new(), Scratch::default(), 0, None);
        let (all, start) = (&self.all_columns, rows.next);
        let most_rows = MOST_CELLS / cells_in(self.scan.schema.fields()).max(1);
        while count <= most_rows && self.advance(rows, chunk, losses)? {
            let expected = rows.rows.len() as u64 * (chunk.rows.end - start) as u64 / (rows.next - start) as u64;
            let columns = match &mut columns {
                Some(columns) => columns,
                None => columns.insert(self.columns(all, most_rows.min((expected + expected / 16) as usize))?),
            };
            for (source, column) in columns {
                rows.column(*source, &mut chunk.text, &mut cells);
                column.push(&mut chunk.text, &mut cells, &mut scratch);
            }
            count += rows.rows.len();
        }
        let arrays = self.finish(all, columns.map_or_else(|| self.columns(all, 0), Ok)?, losses)?;
        if let Some(cell) = losses.first.take() {
            self.judge(cell, chunk, |row, chunk| self.row_start(row, chunk, start))?;
        }
        batch_of(&self.scan.schema, arrays, count)
    }

    fn finish(&self, wanted: &[usize], columns: Vec<Reading>, losses: &mut Losses) -> Result<Vec<ArrayRef>> {
        let mut arrays = Vec::with_capacity(columns.len());
        for (index, (_, column)) in columns.into_iter().enumerate() {
            let (array, lost) = column.finish()?;
            if self.is_json() {
                losses.absorb(lost, |cell| cell);
                let is_checked = self.plan.needs_objects && array.null_count() > 0;
                if let Some(row) = is_checked.then(|| (0..array.len()).find(|row| array.is_null(*row))).flatten() {
                    let help = "mend or remove it; each line must be one whole object".into();
                    losses.first = Some(BadCell { row, error: Error::corrupt("this line is not a JSON object"), help });
                }
                return Ok(array.as_struct().columns().to_vec());
            }
            let name = self.scan.schema.field(wanted[index]).name();
            losses.absorb(lost, |cell| BadCell { error: cell.error.in_column(name), ..cell });
            arrays.push(array);
        }
        Ok(arrays)
    }

    /// Stops at a bad cell unless it is forgiven. One that a wider inferred type would hold never is.
    fn judge(
        &self,
        BadCell { row, error, help }: BadCell,
        chunk: &mut Chunk,
        row_start: impl Fn(usize, &mut Chunk) -> usize,
    ) -> Result<()> {
        let mut wider = Plan::clone(&self.plan);
        wider.observe(chunk);
        wider.settle_types();
        let has_grown = |field: &&FieldRef| match self.plan.schema.field_with_name(field.name()) {
            Ok(held) => {
                held != field.as_ref()
                    && *held.data_type() != DataType::Utf8
                    && self.scan.schema.index_of(held.name()).is_ok()
            }
            Err(_) => true,
        };
        let mut grown = wider.schema.fields().iter().filter(has_grown);
        // Only a new JSON key has neither a column nor a way out of its own.
        let is_cause =
            |field: &&FieldRef| error.column().map_or(help.is_empty(), |path| path.starts_with(field.name()));
        let error = match grown.clone().find(is_cause).or_else(|| grown.next().filter(|_| self.plan.forgives)) {
            Some(field) => error.with_wider_type(field.data_type().clone()).with_help(INFERRED_TOO_EARLY),
            None if self.plan.forgives && error.kind() != pilaster_scan::ErrorKind::Corrupt => return Ok(()),
            None => error.with_help(if help.is_empty() { "give --schema" } else { &help }),
        };
        let position = row_start(row, chunk);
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

/// The cells of a block, which are parsed only for the rows and columns that a filter asks for.
struct Block<'a> {
    decoder: &'a Decoder,
    rows: &'a Rows<'a>,
    chunk: &'a mut Chunk,
    losses: &'a mut Losses,
}

impl Columns for Block<'_> {
    fn read(&mut self, wanted: &[usize], picks: &Picks) -> Result<Vec<ArrayRef>> {
        let spanned = &self.rows.rows[picks.rows.start as usize..picks.rows.end as usize];
        let picked = picks
            .offsets
            .as_ref()
            .map(|offsets| offsets.iter().map(|&row| spanned[row as usize]).collect::<Vec<Row>>());
        let (picked, text) = (picked.as_deref().unwrap_or(spanned), &mut self.chunk.text);
        let (mut columns, mut cells, mut scratch) =
            (self.decoder.columns(wanted, picked.len())?, Vec::new(), Scratch::default());
        for rows in picked.chunks((PARSED_CELLS / wanted.len()).clamp(64, 1024)) {
            for (source, column) in &mut columns {
                self.rows.column_of(rows, *source, text, &mut cells);
                column.push(text, &mut cells, &mut scratch);
            }
        }
        let arrays = self.decoder.finish(wanted, columns, self.losses)?;
        if let Some(cell) = self.losses.first.take() {
            self.decoder.judge(cell, self.chunk, |row, _| picked[row.min(picked.len() - 1)].line_start as usize)?;
        }
        Ok(arrays)
    }
}
