//! Rules out rows without decoding them. Whatever is absent, unreadable or not to be trusted rules out nothing.

use std::ops::Range;

use arrow_array::ArrayRef;

use super::{ScanPlan, Skipped, Step};
use crate::RowSelection;
use crate::predicate::{Key, Node, Test};

/// With more values than this, some false positive lets nearly every Bloom filter pass.
const MOST_PROBES: usize = 500;

/// What is known of one column in some rows. The default is nothing.
#[derive(Debug, Clone, PartialEq)]
pub struct Summary {
    /// No value but NaN is below the first or above the second. They need not be values themselves.
    pub bounds: Option<(Key, Key)>,
    /// A field is also NULL where its struct is.
    pub may_have_null: bool,
    pub may_have_value: bool,
    pub may_have_nan: bool,
}

impl Default for Summary {
    fn default() -> Self {
        Self { bounds: None, may_have_null: true, may_have_value: true, may_have_nan: true }
    }
}

/// The stored data that some rows lie in.
#[derive(Debug, Clone, Copy, Default)]
pub struct Extent {
    pub pages: u64,
    pub bytes: u64,
}

/// What a stripe or row group says about itself. A `column` is a path through structs, and rows count from its start.
pub trait Facts {
    /// It should be quick, and read nothing of the stripe or row group itself.
    fn summary(&self, column: &[usize]) -> Summary;

    /// Summaries of runs of rows that together are all rows.
    fn index(&self, column: &[usize]) -> Option<Vec<(Range<u64>, Summary)>>;

    /// The rows in which a Bloom filter allows one of `values`. Only those `among` some matter.
    fn bloom(&self, column: &[usize], values: &[Key], among: &RowSelection) -> Option<RowSelection>;

    /// An array that holds every value of the column.
    fn dictionary(&self, column: &[usize]) -> Option<ArrayRef>;

    /// Roughly the work of decoding a top-level column, in bytes.
    fn cost(&self, column: usize) -> u64;

    fn extent(&self, rows: &RowSelection) -> Extent;
}

fn may_match(node: &Node, summary: &impl Fn(&[usize]) -> Summary) -> bool {
    match node {
        Node::All(terms) => terms.iter().all(|term| may_match(term, summary)),
        Node::Any(terms) => terms.iter().any(|term| may_match(term, summary)),
        Node::Test(test) => test.may_pass(&summary(&test.path)),
        Node::Pair(_) => true,
    }
}

/// The rows that `node` may pass, given those of each of its tests in the order of [`Node::visit`].
fn possible<'a>(node: &Node, all: &RowSelection, tests: &mut impl Iterator<Item = &'a RowSelection>) -> RowSelection {
    match node {
        Node::All(terms) => terms.iter().fold(all.clone(), |rows, term| rows.intersection(&possible(term, all, tests))),
        Node::Any(terms) => terms.iter().flat_map(|term| possible(term, all, tests).ranges().to_vec()).collect(),
        Node::Test(_) => tests.next().unwrap_or(all).clone(),
        Node::Pair(_) => all.clone(),
    }
}

/// The rows that `test` may pass as far as `step` can tell, if it can.
fn judged(step: Step, test: &Test, facts: &dyn Facts, among: &RowSelection) -> Option<RowSelection> {
    let all_or_none = |all: bool| if all { among.clone() } else { RowSelection::default() };
    match step {
        Step::Statistics => Some(all_or_none(test.may_pass(&facts.summary(&test.path)))),
        Step::Index => {
            let entries = facts.index(&test.path)?.into_iter();
            Some(entries.filter(|(_, summary)| test.may_pass(summary)).map(|(rows, _)| rows).collect())
        }
        _ if test.passes_null() && facts.summary(&test.path).may_have_null => None,
        Step::BloomFilter => {
            let mut values = test.listed_values()?;
            if let Some((min, max)) = facts.summary(&test.path).bounds.filter(|(min, max)| min <= max) {
                values = &values
                    [values.partition_point(|value| *value < min)..values.partition_point(|value| *value <= max)];
            }
            (values.len() <= MOST_PROBES).then(|| facts.bloom(&test.path, values, among))?
        }
        _ => Some(all_or_none(test.passes_any_entry(&facts.dictionary(&test.path)?))),
    }
}

impl ScanPlan {
    /// False if no row can pass where columns have these summaries.
    pub fn may_match(&self, summary: impl Fn(&[usize]) -> Summary) -> bool {
        !self.pushdown || self.terms.iter().all(|term| may_match(&term.node, &summary))
    }

    /// The first step, which is quick. False if it rules out all of `rows`.
    pub fn admits(&self, facts: &dyn Facts, rows: &RowSelection) -> bool {
        let admitted = !rows.is_empty() && self.may_match(|column| facts.summary(column));
        if !admitted {
            self.count(Step::Statistics, facts, rows, &RowSelection::default());
        }
        admitted
    }

    /// Those of `rows` that no step rules out.
    pub fn prune(&self, facts: &dyn Facts, mut rows: RowSelection) -> RowSelection {
        let mut tests = Vec::new();
        for term in self.terms.iter().filter(|_| self.pushdown) {
            term.node.visit(&mut |node| tests.extend(if let Node::Test(test) = node { Some(test) } else { None }));
        }
        // Each test keeps its own rows, so that an OR whose sides fall to different steps falls too.
        let mut open = vec![rows.clone(); tests.len()];
        for step in [Step::Statistics, Step::Index, Step::BloomFilter, Step::Dictionary] {
            let before = rows.clone();
            for (number, test) in tests.iter().enumerate() {
                let among = open[number].intersection(&rows);
                let narrowed = (!among.is_empty()).then(|| judged(step, test, facts, &among)).flatten();
                if let Some(narrowed) = narrowed.map(|kept| kept.intersection(&among)).filter(|kept| *kept != among) {
                    open[number] = narrowed;
                    let mut each = open.iter();
                    rows =
                        self.terms.iter().fold(rows, |rows, t| rows.intersection(&possible(&t.node, &rows, &mut each)));
                }
            }
            self.count(step, facts, &before, &rows);
        }
        rows
    }

    fn count(&self, step: Step, facts: &dyn Facts, before: &RowSelection, after: &RowSelection) {
        let Some(tally) = self.tally.as_ref().filter(|_| before != after) else { return };
        let (was, is) = (facts.extent(before), if after.is_empty() { Extent::default() } else { facts.extent(after) });
        let (pages, bytes) = (was.pages.saturating_sub(is.pages), was.bytes.saturating_sub(is.bytes));
        let rows = before.row_count() - after.row_count();
        tally.add(step, Skipped { files: 0, stripes: after.is_empty().into(), pages, rows, bytes });
    }
}
