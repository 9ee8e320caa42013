//! A predicate bound to a schema.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch, UInt32Array, new_null_array};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_schema::{DataType, Fields, Schema};

use super::bind::{Rule, Wanted, bind};
use super::condition::{Condition, Values, uniform};
use super::domain::Domain;
use super::ranges::Ranges;
use super::{Key, Predicate, pair};
use crate::layout::not_a_layout;
use crate::pushdown::Summary;
use crate::types::matching_field;
use crate::{Error, Result};

/// A [`Predicate`] whose columns are positions, and whose literals are values of their types.
#[derive(Clone)]
pub struct Filter(pub(crate) Node);

#[derive(Clone)]
pub(crate) enum Node {
    All(Vec<Node>),
    Any(Vec<Node>),
    Test(Test),
    Pair(Pair),
}

/// A condition on one column.
#[derive(Clone)]
pub(crate) struct Test {
    /// The position of a column, then of a field in each struct on the way down.
    pub path: Vec<usize>,
    pub(super) domain: Domain,
    pub(super) condition: Arc<Condition>,
}

#[derive(Clone)]
pub(crate) struct Pair {
    pub(super) sides: [(Side, Domain); 2],
    pub(super) rule: Rule,
}

#[derive(Clone)]
pub(super) enum Side {
    Column(Vec<usize>),
    Constant(Leaf),
}

/// A column's values, with the NULLs of the structs around it.
#[derive(Clone)]
pub(super) struct Leaf {
    array: ArrayRef,
    nulls: Option<NullBuffer>,
}

impl Leaf {
    fn new(column: &ArrayRef, fields: &[usize]) -> Result<Self> {
        let top = Self { array: column.clone(), nulls: column.logical_nulls() };
        fields.iter().try_fold(top, |Self { array, nulls }, &position| {
            let field = array.as_struct_opt().ok_or_else(|| not_a_layout(&array, "a struct"))?.column(position);
            Ok(Self { array: field.clone(), nulls: NullBuffer::union(nulls.as_ref(), field.logical_nulls().as_ref()) })
        })
    }

    fn valid(&self) -> BooleanBuffer {
        self.nulls.as_ref().map_or_else(|| uniform(self.array.len(), true), |nulls| nulls.inner().clone())
    }

    fn has_no_value(&self) -> bool {
        self.nulls.as_ref().map_or(0, NullBuffer::null_count) == self.array.len()
    }

    fn repeated(&self, rows: usize) -> Result<Self> {
        let array = arrow_select::take::take(&self.array, &UInt32Array::from_value(0, rows), None)?;
        Ok(Self { array, nulls: self.has_no_value().then(|| NullBuffer::new_null(rows)) })
    }
}

impl Filter {
    /// Fails if a column is not there, or cannot be compared with what the predicate gives.
    pub fn bind(predicate: &Predicate, schema: &Schema) -> Result<Self> {
        bind(predicate, schema, Wanted::default(), 0).map(Self)
    }

    /// True if it is known that no row passes.
    pub fn is_never(&self) -> bool {
        self.0.as_constant() == Some(false)
    }

    /// Which rows of `batch` pass. It has the columns of the schema, in any layout.
    pub fn test(&self, batch: &RecordBatch) -> Result<BooleanBuffer> {
        self.0.test(&|column| batch.columns().get(column), batch.num_rows())
    }

    /// This filter for rows in which each column that `value` gives an array of one row for has that value.
    pub fn with_constants(&self, value: impl Fn(usize) -> Option<Result<ArrayRef>>) -> Result<Self> {
        let side = |path: &[usize], domain| match value(path[0]) {
            Some(column) => Ok((Side::Constant(Leaf::new(&column?, &path[1..])?), domain)),
            None => Ok((Side::Column(path.to_vec()), domain)),
        };
        self.0.rewritten(&side).map(Self)
    }

    /// This filter of a `table` for a file that `stored` other columns. They match by name, and missing ones are NULL.
    pub fn for_stored(&self, table: &Fields, stored: &Fields) -> Result<Self> {
        let side = |path: &[usize], domain: Domain| {
            let (mut wanted, mut held, mut found, mut own) = (table.clone(), stored.clone(), Vec::new(), domain);
            for &position in path {
                let Some(position_held) = matching_field(&held, &wanted, position) else {
                    return Ok((Side::Constant(Leaf::new(&new_null_array(&DataType::Null, 1), &[])?), domain));
                };
                found.push(position_held);
                own = Domain::of(&held[position_held]);
                [wanted, held] = [&wanted[position], &held[position_held]].map(|field| match field.data_type() {
                    DataType::Struct(fields) => fields.clone(),
                    _ => Fields::empty(),
                });
            }
            // Only numbers and times change their keys; the table says whether text is padded.
            Ok((Side::Column(found), if matches!(own, Domain::Text { .. } | Domain::Binary) { domain } else { own }))
        };
        self.0.rewritten(&side).map(Self)
    }

    /// This filter with the path of each column changed.
    pub fn moved(&self, path_of: impl Fn(&[usize]) -> Vec<usize>) -> Result<Self> {
        self.0.rewritten(&|path, domain| Ok((Side::Column(path_of(path)), domain))).map(Self)
    }

    /// All the values that top-level `column` can have in a row that passes, if the filter lists them. `None` is NULL.
    pub fn wanted_values(&self, column: usize) -> Option<Vec<Option<Key>>> {
        fn wanted(node: &Node, column: usize) -> Option<Vec<Option<Key>>> {
            match node {
                Node::All(terms) => terms.iter().filter_map(|term| wanted(term, column)).min_by_key(Vec::len),
                Node::Any(terms) => {
                    Some(terms.iter().map(|term| wanted(term, column)).collect::<Option<Vec<_>>>()?.concat())
                }
                Node::Test(test) if test.path == [column] => Some(
                    test.listed_values()?.iter().cloned().map(Some).chain(test.passes_null().then_some(None)).collect(),
                ),
                _ => None,
            }
        }
        wanted(&self.0, column)
    }
}

impl fmt::Debug for Filter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Filter").field("columns", &self.0.paths()).finish_non_exhaustive()
    }
}

impl Node {
    pub(super) fn constant(passes: bool) -> Self {
        if passes { Self::All(Vec::new()) } else { Self::Any(Vec::new()) }
    }

    fn as_constant(&self) -> Option<bool> {
        match self {
            Self::All(terms) | Self::Any(terms) if terms.is_empty() => Some(matches!(self, Self::All(_))),
            _ => None,
        }
    }

    /// All of `terms`, or any. The sets of one column become one set.
    pub(super) fn joined(terms: Vec<Self>, all: bool) -> Self {
        let flat = terms.into_iter().flat_map(|term| match (term, all) {
            (Self::All(inner), true) | (Self::Any(inner), false) => inner,
            (term, _) => vec![term],
        });
        let (mut terms, mut sets) = (Vec::new(), BTreeMap::<_, Vec<Test>>::new());
        for term in flat {
            match term {
                _ if term.as_constant().is_some() => return term,
                Self::Test(test) if !matches!(test.condition.values, Values::Like { .. }) => {
                    let is_keys = matches!(test.condition.values, Values::Keys(_));
                    sets.entry((test.path.clone(), is_keys)).or_default().push(test);
                }
                _ => terms.push(term),
            }
        }
        terms.splice(0..0, sets.into_values().map(|tests| Self::Test(Test::combined(&tests, all))));
        match (terms.len(), all) {
            (1, _) => terms.remove(0),
            (_, true) => Self::All(terms),
            (_, false) => Self::Any(terms),
        }
    }

    fn rewritten(&self, side: &impl Fn(&[usize], Domain) -> Result<(Side, Domain)>) -> Result<Self> {
        Ok(match self {
            Self::All(terms) | Self::Any(terms) => {
                let terms = terms.iter().map(|term| term.rewritten(side)).collect::<Result<_>>()?;
                Self::joined(terms, matches!(self, Self::All(_)))
            }
            Self::Test(test) => match side(&test.path, test.domain)? {
                (Side::Constant(leaf), _) => Self::constant(test.test(&leaf)?.value(0)),
                (Side::Column(path), domain) => Self::Test(Test { path, ..test.in_domain(domain) }),
            },
            Self::Pair(Pair { sides, rule }) => {
                let [left, right] = sides.each_ref().map(|own| match own {
                    (Side::Column(path), domain) => side(path, *domain),
                    constant => Ok(constant.clone()),
                });
                let pair = Self::Pair(Pair { sides: [left?, right?], rule: *rule });
                if pair.paths().is_empty() { Self::constant(pair.test(&|_| None, 1)?.value(0)) } else { pair }
            }
        })
    }

    /// Calls `visit` with each test and pair.
    pub(crate) fn visit<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        match self {
            Self::All(terms) | Self::Any(terms) => terms.iter().for_each(|term| term.visit(visit)),
            _ => visit(self),
        }
    }

    /// The paths of the columns that it looks at.
    pub(crate) fn paths(&self) -> Vec<&[usize]> {
        let mut paths = Vec::new();
        self.visit(&mut |node| match node {
            Self::Test(test) => paths.push(&test.path[..]),
            Self::Pair(pair) => paths.extend(pair.sides.iter().filter_map(|(side, _)| match side {
                Side::Column(path) => Some(&path[..]),
                Side::Constant(_) => None,
            })),
            _ => {}
        });
        paths
    }

    /// Which of `rows` rows pass, given the top-level columns by position.
    pub(crate) fn test<'a>(
        &self,
        column: &impl Fn(usize) -> Option<&'a ArrayRef>,
        rows: usize,
    ) -> Result<BooleanBuffer> {
        let leaf = |path: &[usize]| {
            let missing = || Error::invalid_argument("the batch lacks a column of the filter");
            Leaf::new(column(path[0]).ok_or_else(missing)?, &path[1..])
        };
        match self {
            Self::All(terms) => terms.iter().try_fold(uniform(rows, true), |all, t| Ok(&all & &t.test(column, rows)?)),
            Self::Any(terms) => terms.iter().try_fold(uniform(rows, false), |any, t| Ok(&any | &t.test(column, rows)?)),
            Self::Test(test) => test.test(&leaf(&test.path)?),
            Self::Pair(Pair { sides, rule }) => {
                let [left, right] = sides.each_ref().map(|(side, _)| match side {
                    Side::Column(path) => leaf(path),
                    Side::Constant(value) => value.repeated(rows),
                });
                let (left, right) = (left?, right?);
                let (a, b) = (left.valid(), right.valid());
                let compared = match left.has_no_value() || right.has_no_value() {
                    true => uniform(rows, false),
                    false => pair::compare([(&left.array, sides[0].1), (&right.array, sides[1].1)], rule.outcomes)?,
                };
                let one_null = &(&a ^ &b) & &uniform(rows, rule.one_null);
                let both_null = &!&(&a | &b) & &uniform(rows, rule.both_null);
                Ok(&(&(&compared & &(&a & &b)) | &one_null) | &both_null)
            }
        }
    }
}

impl Test {
    fn combined(tests: &[Self], all: bool) -> Self {
        let first = &tests[0];
        if tests.len() == 1 {
            return first.clone();
        }
        let (mut keys, mut numerals, mut others, mut passes_null) = (Vec::new(), Vec::new(), all, all);
        let join = |a: bool, b: bool| if all { a && b } else { a || b };
        for Self { condition, .. } in tests {
            passes_null = join(passes_null, condition.passes_null);
            match &condition.values {
                Values::Keys(ranges) => keys.push(ranges),
                Values::Numerals { ranges, others: own } => {
                    numerals.push(ranges);
                    others = join(others, *own);
                }
                Values::Like { .. } => {}
            }
        }
        let values = match keys.is_empty() {
            true => Values::Numerals { ranges: Ranges::combined(&numerals, all), others },
            false => Values::Keys(Ranges::combined(&keys, all)),
        };
        Self { condition: Condition::new(values, passes_null, first.condition.padded), ..first.clone() }
    }

    /// The same test on a narrower type's keys.
    fn in_domain(&self, domain: Domain) -> Self {
        let condition = match self.condition.keys().filter(|_| domain != self.domain) {
            Some(Ranges { starts_inside, edges }) => {
                let ranges = Ranges::new(*starts_inside, edges.iter().map(|edge| domain.first_from(edge, self.domain)));
                Condition::new(Values::Keys(ranges), self.passes_null(), false)
            }
            None => self.condition.clone(),
        };
        Self { path: self.path.clone(), domain, condition }
    }

    fn test(&self, leaf: &Leaf) -> Result<BooleanBuffer> {
        if leaf.has_no_value() {
            return Ok(uniform(leaf.array.len(), self.passes_null()));
        }
        let passed = self.condition.test(&leaf.array)?;
        Ok(match leaf.nulls.as_ref().map(NullBuffer::inner) {
            Some(valid) if self.passes_null() => &passed | &!valid,
            Some(valid) => &passed & valid,
            None => passed,
        })
    }

    pub(crate) fn passes_null(&self) -> bool {
        self.condition.passes_null
    }

    /// The values that pass, if they can be listed. NaN cannot, since it has many forms.
    pub(crate) fn listed_values(&self) -> Option<&[Key]> {
        let ranges = self.condition.keys().filter(|ranges| !ranges.starts_inside)?;
        let has_nan = matches!(self.domain, Domain::Float { .. }) && ranges.contains(&Key::nan());
        self.condition.exceptions().filter(|_| !has_nan)
    }

    pub(crate) fn passes_any_entry(&self, dictionary: &ArrayRef) -> bool {
        self.condition.with_verdicts(dictionary, |verdicts| verdicts.contains(&1)).unwrap_or(true)
    }

    pub(crate) fn may_pass(&self, summary: &Summary) -> bool {
        let may_pass_value = || {
            let Some(ranges) = self.condition.keys() else { return true };
            let nan =
                summary.may_have_nan && matches!(self.domain, Domain::Float { .. }) && ranges.contains(&Key::nan());
            match summary.bounds.as_ref().filter(|(min, max)| min <= max) {
                Some((min, max)) => nan || ranges.overlaps(min, max),
                None => ranges.starts_inside || !ranges.edges.is_empty(),
            }
        };
        (summary.may_have_null && self.passes_null()) || (summary.may_have_value && may_pass_value())
    }

    /// A guess at the share of rows that pass, as if values were spread evenly between their bounds.
    pub(crate) fn guessed_share(&self, summary: &Summary) -> f64 {
        const SINGLE_VALUE: f64 = 0.05;
        let Some(ranges) = self.condition.keys() else { return 0.3 };
        let number = |key: &Key| match self.domain {
            Domain::Float { .. } => key.to_float(),
            _ => key.to_i128().map(|whole| whole as f64),
        };
        let by_bounds = summary.bounds.as_ref().filter(|(min, max)| min <= max).and_then(|(min, max)| {
            let (min, end) = (number(min)?, number(&max.successor())?);
            let offset = |edge: Option<&Key>| edge.and_then(number).map_or(end, |edge| edge.max(min).min(end));
            let covered: f64 = ranges.edges.chunks(2).map(|pair| offset(pair.get(1)) - offset(pair.first())).sum();
            Some(covered / (end - min)).filter(|share| share.is_finite())
        });
        let by_count =
            || self.condition.exceptions().map_or(0.3, |listed| (SINGLE_VALUE * listed.len() as f64).min(0.5));
        let changed = by_bounds.unwrap_or_else(by_count);
        if ranges.starts_inside { 1.0 - changed } else { changed }
    }
}
