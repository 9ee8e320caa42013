//! Takes samples that compress as the whole would.
//!
//! Rows picked at random would not: neighbours lose their likeness, and sorted keys lie further apart. So a sample is
//! a few unbroken slices of the output in question, together about a stripe. A first pass finds where in each order
//! the slices lie, and a second collects their rows.

use arrow_array::RecordBatch;
use pilaster_scan::layout::batch_bytes;
use pilaster_scan::{Error, Result, RowSelection, SortKey};

use crate::scan::BatchIterator;
use crate::shuffle::{Order, Pile};
use crate::{Dataset, Scan};

const SAMPLE_BYTES: usize = 48 << 20;
const SLICES: usize = 8;
/// Of larger ORC and Parquet, only this much is read, from all over.
const MOST_COLUMNAR_BYTES: u64 = 512 << 20;
/// Of text, only so much from the start, measured in memory.
const MOST_TEXT_BYTES: usize = 2 << 30;
const MOST_STREAM_BYTES: usize = 256 << 20;
/// The rows that stand for all in finding sort keys and slices: between this and twice as many.
const THIN_ROWS: usize = 8192;
const THIN_BYTES: usize = 16 << 20;

#[derive(Default)]
pub(super) struct Sample {
    pub batches: Vec<RecordBatch>,
    pub rows: u64,
    pub bytes: usize,
}

impl Sample {
    fn add(&mut self, scan: &Scan, batch: &RecordBatch, rows: impl Iterator<Item = usize>) -> Result<()> {
        let picks: Vec<(u32, u32)> = rows.map(|row| (0, row as u32)).collect();
        if !picks.is_empty() {
            let picked = Pile::new(&scan.schema(), std::slice::from_ref(batch))?.gather(&picks)?;
            (self.rows, self.bytes) = (self.rows + picks.len() as u64, self.bytes + batch_bytes(&picked));
            self.batches.push(picked);
        }
        Ok(())
    }

    /// The rows of `batch`, which starts at `first_row`, whose numbers `step` divides.
    fn add_every(&mut self, step: u64, scan: &Scan, batch: &RecordBatch, first_row: u64) -> Result<()> {
        let first = (first_row.next_multiple_of(step) - first_row) as usize;
        self.add(scan, batch, (first..batch.num_rows()).step_by(step as usize))
    }
}

/// What the first pass learnt.
pub(super) struct Survey {
    /// Of the surveyed rows.
    pub scan: Scan,
    /// Those of a stream, which cannot be read again.
    held: Option<Vec<RecordBatch>>,
    /// The rows of the whole input.
    pub rows: u64,
    surveyed_bytes: usize,
    /// Every `step`th surveyed row.
    pub thin: Sample,
    step: u64,
}

impl Survey {
    pub fn take(dataset: &Dataset) -> Result<Self> {
        let mut dataset = dataset.clone();
        loop {
            match Self::take_once(&dataset) {
                Err(error) => dataset = dataset.widened(&error).filter(|_| dataset.size().is_some()).ok_or(error)?,
                taken => return taken,
            }
        }
    }

    fn take_once(dataset: &Dataset) -> Result<Self> {
        let (mut scan, known_rows, size) = (dataset.scan(), dataset.row_count(), dataset.size());
        if let Some((rows, size)) = known_rows.zip(size).filter(|(_, size)| *size > MOST_COLUMNAR_BYTES) {
            let gap = rows / (2 * SLICES as u64);
            let length = (gap as f64 * MOST_COLUMNAR_BYTES as f64 / size as f64).ceil() as u64;
            scan = scan
                .rows((0..2 * SLICES as u64).map(|slice| slice * gap..slice * gap + length).collect::<RowSelection>());
        }
        let most_bytes =
            known_rows.map_or(if size.is_some() { MOST_TEXT_BYTES } else { MOST_STREAM_BYTES }, |_| usize::MAX);
        let (mut held, read_before) = (size.is_none().then(Vec::new), dataset.bytes_read());
        let (mut thin, mut step, mut rows, mut bytes, mut share) = (Sample::default(), 1, 0, 0, 1.0);
        for batch in scan.run(Ok) {
            let batch = batch?;
            thin.add_every(step, &scan, &batch, rows)?;
            while thin.rows > 2 * THIN_ROWS as u64 || thin.bytes > THIN_BYTES && thin.rows > 1 {
                let (dense, mut first_row) = (std::mem::take(&mut thin), 0);
                for batch in dense.batches {
                    thin.add_every(2, &scan, &batch, first_row)?;
                    first_row += batch.num_rows() as u64;
                }
                step *= 2;
            }
            (rows, bytes) = (rows + batch.num_rows() as u64, bytes + batch_bytes(&batch));
            held.iter_mut().for_each(|held| held.push(batch.clone()));
            if bytes >= most_bytes {
                share = size.map_or(1.0, |size| ((dataset.bytes_read() - read_before) as f64 / size as f64).min(1.0));
                break;
            }
        }
        if rows == 0 || dataset.schema.fields().is_empty() {
            return Err(Error::bad_value("there are no rows to try anything on"));
        }
        let all_rows = known_rows.unwrap_or((rows as f64 / share) as u64);
        Ok(Self { scan: scan.limit(rows), held, rows: all_rows, surveyed_bytes: bytes, thin, step })
    }

    /// For each order, the rows of some slices of the sorted table, not yet sorted.
    pub fn slices(&self, orders: &[Vec<SortKey>]) -> Result<Vec<Sample>> {
        let cuts = orders.iter().map(|keys| Cuts::new(self, keys)).collect::<Result<Vec<_>>>()?;
        let (mut samples, mut first_row): (Vec<Sample>, _) = (orders.iter().map(|_| Sample::default()).collect(), 0);
        let batches: BatchIterator = match &self.held {
            Some(held) => Box::new(held.clone().into_iter().map(Ok)),
            None => self.scan.run(Ok),
        };
        for batch in batches {
            let batch = batch?;
            for (cuts, sample) in cuts.iter().zip(&mut samples) {
                sample.add(&self.scan, &batch, cuts.rows_inside(&batch, first_row)?.into_iter())?;
            }
            first_row += batch.num_rows() as u64;
        }
        Ok(samples)
    }
}

/// Where the slices of one order start and end, in turns. A stable sort orders rows by key and then by number.
struct Cuts {
    order: Option<Order>,
    edges: Vec<(Vec<u8>, u64)>,
}

impl Cuts {
    fn new(survey: &Survey, keys: &[SortKey]) -> Result<Self> {
        let order = (!keys.is_empty()).then(|| Order::new(&survey.scan.schema(), keys)).transpose()?;
        let share = SAMPLE_BYTES as f64 / survey.surveyed_bytes as f64;
        if share >= 0.8 {
            return Ok(Self { order: None, edges: vec![(Vec::new(), 0)] });
        }
        let mut known = Vec::new();
        for batch in &survey.thin.batches {
            let keys = order.as_ref().map(|order| order.keys(batch)).transpose()?;
            for row in 0..batch.num_rows() {
                known.push((
                    keys.as_ref().map_or(Vec::new(), |keys| keys.row(row).data().to_vec()),
                    known.len() as u64 * survey.step,
                ));
            }
        }
        known.sort_unstable();
        let slices = SLICES.min(known.len());
        let gap = known.len() / slices;
        let length = ((gap as f64 * share).round() as usize).max(1);
        let starts = (0..slices).map(|slice| slice * gap + (gap - length) / 2);
        let edges = starts.flat_map(|start| [start, start + length]).filter_map(|at| known.get(at).cloned()).collect();
        Ok(Self { order, edges })
    }

    fn rows_inside(&self, batch: &RecordBatch, first_row: u64) -> Result<Vec<usize>> {
        let keys = self.order.as_ref().map(|order| order.keys(batch)).transpose()?;
        let is_inside = |&row: &usize| {
            let own = (keys.as_ref().map_or(&[][..], |keys| keys.row(row).data()), first_row + row as u64);
            self.edges.partition_point(|(key, number)| (&key[..], *number) <= own) % 2 == 1
        };
        Ok((0..batch.num_rows()).filter(is_inside).collect())
    }
}
