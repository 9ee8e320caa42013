//! Divides row groups into splits.
//!
//! A large row group is cut into ranges of rows. Its splits share each dictionary, and each page that a cut falls
//! in, so nothing is decompressed twice.

use std::ops::Range;
use std::sync::Arc;

use arrow_schema::SchemaRef;
use pilaster_scan::columnar::{self, ColumnCursor, ColumnSource};
use pilaster_scan::{Result, RowSelection, ScanRequest, Split, Splits};

use super::column::ColumnReader;
use super::{Chunk, File};
use crate::schema::Node;

const BATCHES_PER_SPLIT: u64 = 2;

struct Scan {
    file: Arc<File>,
    schema: SchemaRef,
    columns: Vec<Node>,
    /// The projected leaves, in rising order.
    leaves: Vec<usize>,
    rows: u64,
}

pub fn splits(file: &Arc<File>, request: &ScanRequest) -> Splits {
    let (columns, mut leaves) = (file.schema.project(&request.projection), Vec::new());
    columns.iter().for_each(|column| column.for_each_leaf(&mut |leaf, _| leaves.push(leaf)));
    leaves.sort_unstable();
    let scan = Arc::new(Scan {
        file: file.clone(),
        schema: request.projection.apply(&file.schema.arrow),
        columns,
        leaves,
        rows: file.row_count(),
    });
    let wanted = request.rows.clone().unwrap_or_else(|| (0..file.row_count()).into());
    let mut end = 0;
    Box::new((0..file.footer.row_groups.len()).flat_map(move |index| -> Splits {
        let start = end;
        end += scan.file.footer.row_groups[index].rows;
        match wanted.relative_to(start..end) {
            rows if rows.is_empty() => Box::new(std::iter::empty()),
            rows => row_group_splits(&scan, index, rows)
                .unwrap_or_else(|error| Box::new(std::iter::once(Err(error.at(place(index)))))),
        }
    }))
}

fn place(row_group: usize) -> String {
    format!("row group {row_group}")
}

fn row_group_splits(scan: &Arc<Scan>, index: usize, wanted: RowSelection) -> Result<Splits> {
    let in_leaf = |leaf| move |error: pilaster_scan::Error| error.in_column(&scan.file.schema.path(leaf).join("."));
    let open = |&leaf: &usize| Chunk::open(&scan.file, index, leaf).map(Arc::new).map_err(in_leaf(leaf));
    let chunks: Arc<[Arc<Chunk>]> = scan.leaves.iter().map(open).collect::<Result<_>>()?;
    let rows = scan.file.footer.row_groups[index].rows;
    let decoded_bytes = chunks.iter().fold(0, |bytes: u64, chunk| bytes.saturating_add(chunk.decoded_bytes()));
    let row_bytes = (decoded_bytes / rows) as usize;
    let (batch_rows, least_rows) = match chunks.is_empty() {
        true => (usize::MAX, u64::MAX),
        false => (columnar::batch_rows(row_bytes), columnar::split_rows(row_bytes, scan.rows)),
    };
    let least_rows = least_rows.min((batch_rows as u64).saturating_mul(BATCHES_PER_SPLIT));
    let split_rows = divide(&chunks, &wanted, least_rows).unwrap_or(rows);

    let (source, span) = (RowGroupSource { scan: scan.clone(), index, chunks }, wanted.span());
    let windows =
        (span.start / split_rows..span.end.div_ceil(split_rows)).map(move |n| n * split_rows..(n + 1) * split_rows);
    let selections = windows.map(move |window| wanted.within(window)).filter(|rows| !rows.is_empty());
    let split = move |rows| -> Split { columnar::split(source.clone(), source.scan.schema.clone(), &rows, batch_rows) };
    Ok(Box::new(selections.map(split).map(Ok)))
}

/// The rows in each split, or `None` if the row group is small or some chunk can only be read from its start.
fn divide(chunks: &[Arc<Chunk>], wanted: &RowSelection, least_rows: u64) -> Option<u64> {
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

#[derive(Clone)]
struct RowGroupSource {
    scan: Arc<Scan>,
    index: usize,
    /// One for each of the scan's leaves.
    chunks: Arc<[Arc<Chunk>]>,
}

impl ColumnSource for RowGroupSource {
    fn open(&self, column: usize, rows: Range<u64>) -> Result<Box<dyn ColumnCursor>> {
        let chunk = |leaf| self.chunks[self.scan.leaves.partition_point(|&held| held < leaf)].clone();
        let mut reader = ColumnReader::new(&self.scan.columns[column], true, &chunk)?;
        reader.skip(rows.start as usize)?;
        Ok(Box::new(reader))
    }

    fn place(&self) -> String {
        place(self.index)
    }
}
