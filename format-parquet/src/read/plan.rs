//! Divides row groups into splits.
//!
//! A large row group is cut into ranges of rows. Its splits share each dictionary, and each page that a cut falls
//! in, so nothing is decompressed twice.

use std::sync::{Arc, OnceLock};

use pilaster_scan::columnar::{self, ColumnCursor, ColumnSource};
use pilaster_scan::pushdown::ScanPlan;
use pilaster_scan::{Error, Result, RowSelection, ScanRequest, Splits};

use super::column::ColumnReader;
use super::{Chunk, File};
use crate::schema::Node;

const BATCHES_PER_SPLIT: u64 = 2;

pub struct Scan {
    file: Arc<File>,
    plan: Arc<ScanPlan>,
    pub columns: Vec<Node>,
    /// The leaves to read, in rising order.
    pub leaves: Vec<usize>,
    rows: u64,
    /// Parsing them takes time, which only a filter or a check repays.
    with_statistics: bool,
}

impl Scan {
    pub fn new(file: &Arc<File>, request: &ScanRequest, with_statistics: bool) -> Result<Arc<Self>> {
        let rows = file.row_count();
        let plan = ScanPlan::new(request, &file.schema.arrow, Some(rows))?;
        let (columns, mut leaves) = (file.schema.project(&plan.projection), Vec::new());
        columns.iter().for_each(|column| column.for_each_leaf(&mut |leaf, _| leaves.push(leaf)));
        leaves.sort_unstable();
        Ok(Arc::new(Self { file: file.clone(), plan, columns, leaves, rows, with_statistics }))
    }
}

pub fn splits(file: &Arc<File>, request: &ScanRequest) -> Result<Splits> {
    let scan = Scan::new(file, request, request.filter.is_some())?;
    let (wanted, mut end) = (request.rows.clone().unwrap_or_else(|| (0..scan.rows).into()), 0);
    let row_groups = (0..file.footer.row_groups.len()).filter_map(move |index| {
        let start = end;
        end += scan.file.footer.row_groups[index].rows;
        let rows = Some(wanted.relative_to(start..end)).filter(|rows| !rows.is_empty())?;
        let source = RowGroupSource::new(&scan, index);
        let (place, admitted) = (source.place(), scan.plan.admits(&source, &rows));
        let failed = |error: Error| Box::new(std::iter::once(Err(error.at(place)))) as Splits;
        admitted.then(|| row_group_splits(source, rows).unwrap_or_else(failed))
    });
    Ok(Box::new(row_groups.flatten()))
}

fn row_group_splits(source: RowGroupSource, wanted: RowSelection) -> Result<Splits> {
    let scan = source.scan.clone();
    let chunks: Vec<&Arc<Chunk>> = scan.leaves.iter().map(|&leaf| source.chunk(leaf)).collect::<Result<_>>()?;
    let rows = source.rows();
    let decoded_bytes = chunks.iter().fold(0, |bytes: u64, chunk| bytes.saturating_add(chunk.decoded_bytes()));
    let row_bytes = (decoded_bytes / rows) as usize;
    let (batch_rows, least_rows) = match chunks.is_empty() {
        true => (usize::MAX, u64::MAX),
        false => (columnar::batch_rows(row_bytes), columnar::split_rows(row_bytes, scan.rows)),
    };
    let least_rows = least_rows.min((batch_rows as u64).saturating_mul(BATCHES_PER_SPLIT));
    let least_rows = least_rows.saturating_mul(scan.plan.split_growth(&source));
    let split_rows = divide(&chunks, &wanted, least_rows).unwrap_or(rows);
    Ok(columnar::splits(source, &scan.plan, wanted, split_rows, batch_rows))
}

/// The rows in each split, or `None` if the row group is small or some chunk can only be read from its start.
fn divide(chunks: &[&Arc<Chunk>], wanted: &RowSelection, least_rows: u64) -> Option<u64> {
    if wanted.row_count() <= least_rows {
        return None;
    }
    // A split finds its first row by stepping through a page, so it should be no shorter than the pages that matter.
    let (mut weighted_rows, mut weights) = (0.0, 0.0);
    for chunk in chunks {
        let (pages, weight) = (chunk.page_table()?.len() as f64, chunk.meta.compressed_bytes as f64);
        (weighted_rows, weights) = (weighted_rows + weight * chunk.rows as f64 / pages, weights + weight);
    }
    // A power of two, at which our own pages and those of many other writers end.
    let split_rows = ((weighted_rows / weights) as u64).checked_next_power_of_two()?.max(1 << least_rows.ilog2());
    chunks.iter().for_each(|chunk| chunk.share_pages_cut_every(split_rows));
    Some(split_rows)
}

pub struct RowGroupSource {
    pub scan: Arc<Scan>,
    index: usize,
    /// One for each of the scan's leaves. Those of a row group that statistics rule out are never parsed.
    chunks: Vec<OnceLock<Result<Arc<Chunk>>>>,
}

impl RowGroupSource {
    pub fn new(scan: &Arc<Scan>, index: usize) -> Self {
        Self { scan: scan.clone(), index, chunks: vec![OnceLock::new(); scan.leaves.len()] }
    }

    pub fn rows(&self) -> u64 {
        self.scan.file.footer.row_groups[self.index].rows
    }

    pub fn chunk(&self, leaf: usize) -> Result<&Arc<Chunk>> {
        let (file, slot) = (&self.scan.file, &self.chunks[self.scan.leaves.partition_point(|&held| held < leaf)]);
        let chunk =
            slot.get_or_init(|| Chunk::open_with(file, self.index, leaf, self.scan.with_statistics).map(Arc::new));
        chunk.as_ref().map_err(|error| error.clone().in_column(&file.schema.path(leaf).join(".")))
    }
}

impl ColumnSource for RowGroupSource {
    fn open(&self, column: usize, row: u64) -> Result<Box<dyn ColumnCursor>> {
        let mut reader = ColumnReader::new(&self.scan.columns[column], true, &|leaf| self.chunk(leaf).cloned())?;
        reader.skip(row as usize)?;
        Ok(Box::new(reader))
    }

    fn place(&self) -> String {
        format!("row group {}", self.index)
    }
}
