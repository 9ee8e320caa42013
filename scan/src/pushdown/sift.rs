//! Decodes a filter's columns term by term, each for the rows that have passed so far, and then the other columns.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_buffer::{BooleanBuffer, ScalarBuffer};

use super::picks::{compacted, positions_of, take};
use super::{Picks, ScanPlan, Skipped, Step, Summary, Term};
use crate::Result;
use crate::conform::{Target, conform_array};
use crate::layout::batch_of;
use crate::predicate::Node;

/// Rows this far apart are read apart, so that what lies between can be skipped by an index.
const LONG_GAP: u32 = 4096;
/// A guess at a term's share of passing rows weighs as much as this many rows seen.
const GUESS_WEIGHT: f64 = 64.0;

/// The columns of a [`ScanPlan`], each read forwards.
pub trait Columns {
    /// One array for each of `columns`, which rise, with the picked rows.
    fn read(&mut self, columns: &[usize], picks: &Picks) -> Result<Vec<ArrayRef>>;
}

/// Columns that have been decoded already.
impl Columns for RecordBatch {
    fn read(&mut self, columns: &[usize], picks: &Picks) -> Result<Vec<ArrayRef>> {
        let picked =
            |&column: &usize| picks.take_from(self.column(column).slice(picks.rows.start as usize, picks.span()));
        columns.iter().map(picked).collect()
    }
}

impl ScanPlan {
    /// How many of the first `rows` rows of `columns` pass.
    pub fn count_passing(&self, rows: usize, columns: &mut impl Columns) -> Result<usize> {
        let mut all = Survivors::all(0..rows as u64, self);
        let passed = self.terms.iter().try_fold(BooleanBuffer::new_set(rows), |passed, term| -> Result<_> {
            Ok(&passed & &all.test(term, columns)?)
        });
        Ok(passed?.count_set_bits())
    }
}

/// How a term has done. Only counts go into it, never times, so that the same input gives the same batches.
#[derive(Clone)]
struct Record {
    term: usize,
    cost: f64,
    seen: f64,
    passed: f64,
}

impl Record {
    fn cost_per_dropped_row(&self) -> f64 {
        self.cost / (1.001 - self.passed / self.seen)
    }
}

/// Filters one split.
#[derive(Clone)]
pub struct Sifter {
    plan: Arc<ScanPlan>,
    /// In the order that the terms are tried.
    records: Vec<Record>,
}

/// Rows that have passed the first `terms` terms, with the columns read for them so far.
struct Survivors {
    picks: Picks,
    held: Vec<Option<ArrayRef>>,
    terms: usize,
    /// Whether some rows around them have been dropped.
    are_fewer: bool,
}

impl Survivors {
    fn all(rows: Range<u64>, plan: &ScanPlan) -> Self {
        Self { picks: Picks::all(rows), held: vec![None; plan.schema.fields().len()], terms: 0, are_fewer: false }
    }

    fn test(&mut self, term: &Term, columns: &mut impl Columns) -> Result<BooleanBuffer> {
        self.fill(term.columns.iter().copied(), columns)?;
        term.node.test(&|column| self.held[column].as_ref(), self.picks.count())
    }

    fn fill(&mut self, wanted: impl Iterator<Item = usize>, columns: &mut impl Columns) -> Result<()> {
        let missing: Vec<usize> = wanted.filter(|&column| self.held[column].is_none()).collect();
        if !missing.is_empty() {
            missing
                .iter()
                .zip(columns.read(&missing, &self.picks)?)
                .for_each(|(&at, array)| self.held[at] = Some(array));
        }
        Ok(())
    }
}

pub(super) fn guessed_share(node: &Node, summary: &impl Fn(&[usize]) -> Summary) -> f64 {
    match node {
        Node::All(terms) => terms.iter().map(|term| guessed_share(term, summary)).product(),
        Node::Any(terms) => 1.0 - terms.iter().map(|term| 1.0 - guessed_share(term, summary)).product::<f64>(),
        Node::Test(test) => test.guessed_share(&summary(&test.path)),
        Node::Pair(_) => 0.5,
    }
}

impl Sifter {
    /// `cost` gives the work of decoding a top-level column, in any one unit.
    pub fn new(plan: &Arc<ScanPlan>, cost: impl Fn(usize) -> u64, summary: impl Fn(&[usize]) -> Summary) -> Self {
        let record = |(term, Term { node, columns }): (usize, &Term)| {
            // A single term has no order to choose.
            let (cost, share) = match plan.terms.len() {
                1 => (1.0, 1.0),
                _ => (columns.iter().map(|&column| cost(column) as f64).sum(), guessed_share(node, &summary)),
            };
            Record { term, cost, seen: GUESS_WEIGHT, passed: GUESS_WEIGHT * share }
        };
        Self { records: plan.terms.iter().enumerate().map(record).collect(), plan: plan.clone() }
    }

    /// Appends batches with those of `rows` that pass.
    pub fn sift(
        &mut self,
        rows: Range<u64>,
        columns: &mut impl Columns,
        out: &mut VecDeque<RecordBatch>,
    ) -> Result<()> {
        self.records.sort_by(|a, b| a.cost_per_dropped_row().total_cmp(&b.cost_per_dropped_row()));
        let (mut first, mut dropped) = (Survivors::all(rows, &self.plan), 0);
        first.fill((0..first.held.len()).filter(|_| !self.plan.pushdown), columns)?;
        let mut waiting = vec![first];
        while let Some(mut survivors) = waiting.pop() {
            let Some(record) = self.records.get_mut(survivors.terms) else {
                out.push_back(self.finish(survivors, columns)?);
                continue;
            };
            let passed = survivors.test(&self.plan.terms[record.term], columns)?;
            let (count, kept) = (passed.len(), passed.count_set_bits());
            (record.seen, record.passed) = (record.seen + count as f64, record.passed + kept as f64);
            dropped += count - kept;
            survivors.terms += 1;
            match kept {
                0 => {}
                _ if kept == count => waiting.push(survivors),
                _ => waiting.extend(self.narrowed(survivors, &positions_of(&passed, kept))?.into_iter().rev()),
            }
        }
        if let Some(tally) = &self.plan.tally {
            tally.add(Step::Values, Skipped { rows: dropped as u64, ..Skipped::default() });
        }
        Ok(())
    }

    fn narrowed(&self, before: Survivors, positions: &ScalarBuffer<u32>) -> Result<Vec<Survivors>> {
        let later = || self.records[before.terms..].iter().flat_map(|record| &self.plan.terms[record.term].columns);
        let is_needed = |column: usize| column < self.plan.output.fields().len() || later().any(|&own| own == column);
        let kept = before.held.iter().enumerate().map(|(column, array)| {
            array.as_ref().filter(|_| is_needed(column)).map(|array| take(array, positions)).transpose()
        });
        let kept: Vec<Option<ArrayRef>> = kept.collect::<Result<_>>()?;
        let cluster = |(picks, part): (Picks, Range<usize>)| {
            let held = kept.iter().map(|array| Some(array.as_ref()?.slice(part.start, part.len()))).collect();
            Survivors { picks, held, terms: before.terms, are_fewer: true }
        };
        Ok(before.picks.narrowed(positions, LONG_GAP).into_iter().map(cluster).collect())
    }

    fn finish(&self, mut survivors: Survivors, columns: &mut impl Columns) -> Result<RecordBatch> {
        let (output, read) = (self.plan.output.fields(), self.plan.schema.fields());
        survivors.fill(0..output.len(), columns)?;
        let arrays =
            survivors.held.into_iter().flatten().zip(output.iter().zip(read)).map(|(array, (wanted, read))| {
                // A struct may have been read with more fields, for the filter.
                let array =
                    if wanted == read { array } else { conform_array(&array, wanted.data_type(), Target::AnyLayout)? };
                if survivors.are_fewer { compacted(array) } else { Ok(array) }
            });
        batch_of(&self.plan.output, arrays.collect::<Result<_>>()?, survivors.picks.count())
    }
}
