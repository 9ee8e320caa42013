//! Turns a predicate into a filter.
//!
//! Each `NOT` is carried down to the tests, so a filter only ever asks whether a row passes. That
//! leaves nothing above a test that could turn its "may match" into "cannot".

use arrow_schema::{DataType, Field, Schema};

use super::condition::{Condition, Values};
use super::domain::Domain;
use super::filter::{Node, Pair, Side, Test};
use super::like::Pattern;
use super::literal::{MOMENTS, Value};
use super::ranges::Ranges;
use super::{Column, Comparison, Key, Literal, Operand, Predicate, pair};
use crate::hive_type::type_text;
use crate::projection::{no_such_column, resolve};
use crate::types::{MAX_DEPTH, child_fields, find_field};
use crate::{Error, Result};

/// Which of a predicate's three values pass. The default is true alone.
#[derive(Clone, Copy, Default)]
pub(super) struct Wanted {
    /// False in place of true.
    negated: bool,
    unknown: bool,
}

pub(super) fn bind(predicate: &Predicate, schema: &Schema, wanted: Wanted, depth: usize) -> Result<Node> {
    let Wanted { negated, unknown } = wanted;
    if depth > MAX_DEPTH {
        return Err(Error::invalid_argument(format!("the condition nests more than {MAX_DEPTH} deep")));
    }
    match predicate {
        Predicate::Not(inner) => bind(inner, schema, Wanted { negated: !negated, unknown }, depth + 1),
        Predicate::IsTrue(inner) => bind(inner, schema, Wanted { negated, unknown: negated }, depth + 1),
        Predicate::And(terms) | Predicate::Or(terms) => {
            let terms = terms.iter().map(|term| bind(term, schema, wanted, depth + 1)).collect::<Result<_>>()?;
            Ok(Node::joined(terms, matches!(predicate, Predicate::And(_)) != negated))
        }
        Predicate::Like(column, pattern) => Found::new(column, schema)?.like(Pattern::new(pattern), wanted),
        Predicate::Compare(left, comparison, right) => {
            let outcomes = comparison.outcomes().map(|outcome| outcome != negated);
            let (one_null, both_null) =
                if *comparison == Comparison::NullSafeEqual { (negated, !negated) } else { (unknown, unknown) };
            let rule = Rule { outcomes, one_null, both_null };
            match (left, right) {
                (Operand::Column(a), Operand::Column(b)) => Found::new(a, schema)?.pair(Found::new(b, schema)?, rule),
                (Operand::Column(column), Operand::Literal(value)) => Found::new(column, schema)?.compare(value, rule),
                (Operand::Literal(value), Operand::Column(column)) => {
                    let [below, on, above] = outcomes;
                    Found::new(column, schema)?.compare(value, Rule { outcomes: [above, on, below], ..rule })
                }
                (Operand::Literal(a), Operand::Literal(b)) => compare_constants(a, b, rule).map(Node::constant),
            }
        }
    }
}

/// When a comparison passes.
#[derive(Clone, Copy)]
pub(super) struct Rule {
    /// If the left side is below, equal to and above the right.
    pub outcomes: [bool; 3],
    pub one_null: bool,
    pub both_null: bool,
}

fn compare_constants(a: &Literal, b: &Literal, rule: Rule) -> Result<bool> {
    let order = match (&a.0, &b.0) {
        (Value::Null, Value::Null) => return Ok(rule.both_null),
        (Value::Number(_) | Value::Boolean(_), Value::Null) | (Value::Null, Value::Number(_) | Value::Boolean(_)) => {
            return Ok(rule.one_null);
        }
        (Value::Number(a), Value::Number(b)) => a.cmp(b),
        (Value::Boolean(a), Value::Boolean(b)) => a.cmp(b),
        // In other dialects `"name" = 'x'` means a column, and here it would quietly match nothing.
        _ => {
            return Err(Error::invalid_argument(format!("{a} and {b} are both constants"))
                .with_help("quote a column's name with backticks"));
        }
    };
    Ok(rule.outcomes[(order as i8 + 1) as usize])
}

/// A column of the schema.
struct Found<'a> {
    name: String,
    path: Vec<usize>,
    field: &'a Field,
    domain: Domain,
}

impl<'a> Found<'a> {
    fn new(column: &Column, schema: &'a Schema) -> Result<Self> {
        let name = column.0.join(".");
        let mut fields = schema.fields().clone();
        let step = |part: &String| {
            let position = find_field(&fields, part)?;
            fields = child_fields(fields[position].data_type()).into_iter().cloned().collect();
            Some(position)
        };
        let path = column.0.iter().map(step).collect::<Option<Vec<usize>>>();
        let path = path.or_else(|| resolve(schema.fields(), &name)).ok_or_else(|| no_such_column(schema, &name))?;
        let field = path[1..].iter().try_fold(schema.field(path[0]), |field, &position| match field.data_type() {
            DataType::Struct(fields) => Ok(fields[position].as_ref()),
            _ => Err(Error::invalid_argument(format!(
                "`{name}` is inside {}, and conditions reach only into structs",
                type_text(field)
            ))),
        })?;
        Ok(Self { name, path, field, domain: Domain::of(field) })
    }

    fn test(&self, values: Values, passes_null: bool) -> Node {
        let condition = Condition::new(values, passes_null, self.domain.is_padded());
        Node::Test(Test { path: self.path.clone(), domain: self.domain, condition })
    }

    fn mismatch(&self, other: impl std::fmt::Display) -> Error {
        let (name, own) = (&self.name, type_text(self.field));
        Error::invalid_argument(format!("`{name}` is {own}, which cannot be compared with {other}"))
    }

    fn compare(&self, literal: &Literal, rule: Rule) -> Result<Node> {
        let values = match (&literal.0, self.domain) {
            (Value::Null, _) => return Ok(self.test(Values::all(rule.one_null), rule.both_null)),
            (Value::Number(number), Domain::Text { .. }) => {
                let ranges = Ranges::around(((number.clone(), false), (number.clone(), true)), rule.outcomes);
                Values::Numerals { ranges, others: rule.one_null }
            }
            (value, domain) => {
                let place = domain.place(value).ok_or_else(|| self.mismatch(literal).with_help(advice(domain)))?;
                Values::Keys(Ranges::around(place, rule.outcomes))
            }
        };
        Ok(self.test(values, rule.one_null))
    }

    fn pair(self, other: Self, rule: Rule) -> Result<Node> {
        if !pair::are_comparable(self.domain, other.domain) {
            return Err(self.mismatch(format!("`{}`, which is {}", other.name, type_text(other.field))));
        }
        Ok(Node::Pair(Pair { sides: [self, other].map(|found| (Side::Column(found.path), found.domain)), rule }))
    }

    /// A pattern's literal start becomes a range, which statistics can judge.
    fn like(&self, pattern: Pattern, Wanted { negated, unknown }: Wanted) -> Result<Node> {
        let own = self.field.data_type();
        if own.is_integer() || matches!(own, DataType::Date32 | DataType::Null) {
            return Ok(self.test(Values::Like { pattern, negated }, unknown));
        }
        if *own != DataType::Utf8 {
            return Err(self.mismatch("a pattern").with_help("LIKE takes strings, integers and dates"));
        }
        let start = Key::Bytes(pattern.prefix().to_vec());
        // No byte of UTF-8 is 0xff.
        let next = pattern.prefix().split_last().map(|(last, rest)| Key::Bytes([rest, &[last + 1]].concat()));
        let edges = match next {
            _ if pattern.is_literal() => Ranges::new(negated, [start.clone(), start.successor()]),
            Some(next) => Ranges::new(negated, [start, next]),
            None => Ranges::new(!negated, []),
        };
        let mut tests = vec![self.test(Values::Keys(edges), unknown)];
        if !pattern.is_literal() && !pattern.is_prefix() {
            tests.push(self.test(Values::Like { pattern, negated }, unknown));
        }
        Ok(Node::joined(tests, !negated))
    }
}

fn advice(domain: Domain) -> String {
    match domain {
        Domain::Boolean => "write true or false".into(),
        Domain::Exact { .. } | Domain::Float { .. } => {
            "give a number, or another type with --schema or, for text, --infer-all".into()
        }
        Domain::Moment { is_instant: true, .. } => format!("{MOMENTS}, in UTC or with an offset"),
        Domain::Moment { .. } => format!("{MOMENTS}, with no offset"),
        Domain::Clock { .. } | Domain::Duration { .. } => "write it as '12:30:00'".into(),
        Domain::Text { .. } | Domain::Binary => "give a plain string in quotes".into(),
        Domain::Uuid => "write its 32 hexadecimal digits in quotes".into(),
        Domain::Void | Domain::Unordered => "only IS NULL and IS NOT NULL apply to it".into(),
    }
}
