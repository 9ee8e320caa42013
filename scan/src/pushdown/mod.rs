//! Reads as little as a filter allows. Formats supply facts and columns; the logic is all here.
//!
//! [`ScanPlan::may_match`] and [`ScanPlan::prune`] rule out rows by what a file says of them. A [`Sifter`] then
//! decodes the filter's columns for the rows left, and the other columns for those that pass.

mod picks;
mod prune;
mod sift;
mod stats;

use std::sync::Arc;

use arrow_schema::{Schema, SchemaRef};

pub use picks::Picks;
pub use prune::{Extent, Facts, Summary};
pub use sift::{Columns, Sifter};
pub use stats::{ScanStats, Skipped, Step};

use crate::predicate::Node;
use crate::{Projection, Result, ScanRequest};

/// How one file answers a [`ScanRequest`].
pub struct ScanPlan {
    /// What to read: the requested columns, then those that only the filter needs.
    ///
    /// Columns and paths in [`Facts`] and [`Columns`] count within this.
    pub projection: Projection,
    /// The types of `projection`.
    pub schema: SchemaRef,
    output: SchemaRef,
    /// A row must pass each.
    terms: Vec<Term>,
    pushdown: bool,
    tally: Option<stats::FileTally>,
}

struct Term {
    node: Node,
    /// The top-level columns that it needs.
    columns: Vec<usize>,
}

impl ScanPlan {
    /// `rows` is the file's row count, if it is known.
    pub fn new(request: &ScanRequest, schema: &Schema, rows: Option<u64>) -> Result<Arc<Self>> {
        let (mut projection, mut terms) = (request.projection.clone(), Vec::new());
        if let Some(filter) = &request.filter {
            filter.0.paths().into_iter().for_each(|path| projection.add(path));
            let nodes = match filter.moved(|path| projection.locate(path))?.0 {
                Node::All(nodes) => nodes,
                node => vec![node],
            };
            terms.extend(nodes.into_iter().map(|node| {
                let mut columns: Vec<usize> = node.paths().into_iter().map(|path| path[0]).collect();
                columns.sort_unstable();
                columns.dedup();
                Term { node, columns }
            }));
        }
        let output = request.projection.apply(schema);
        Ok(Arc::new(Self {
            schema: if projection == request.projection { output.clone() } else { projection.apply(schema) },
            projection,
            output,
            terms,
            pushdown: !request.no_pushdown,
            tally: request.stats.clone().map(|stats| stats::FileTally::new(stats, rows)),
        }))
    }

    /// How many times longer than usual a split should be. One that gives few rows can cover more in the same memory.
    pub fn split_growth(&self, facts: &dyn Facts) -> u64 {
        let share = |term: &Term| sift::guessed_share(&term.node, &|column| facts.summary(column));
        if self.pushdown && self.terms.iter().map(share).product::<f64>() < 0.1 { 4 } else { 1 }
    }

    /// True if there is a filter, and it may be used to skip work.
    pub fn pushes_down(&self) -> bool {
        self.pushdown && !self.terms.is_empty()
    }
}
