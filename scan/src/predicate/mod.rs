//! Conditions on rows.
//!
//! A [`Predicate`] names its columns and holds its literals as they were written. Bound to a schema it becomes a
//! [`Filter`], whose tests are sets of values in each column's own terms.

mod bind;
mod condition;
mod domain;
mod filter;
mod like;
mod literal;
mod pair;
mod ranges;
mod wholes;

pub use domain::Key;
pub use filter::Filter;
pub(crate) use filter::{Node, Test};
pub use literal::Literal;
pub(crate) use wholes::Wholes;

/// A condition in SQL's three-valued logic. A scan keeps the rows for which it is true.
///
/// ```
/// use pilaster_scan::predicate::col;
///
/// let recent = col("day").gt_eq("2024-01-01").and(col("clicks").between(1, 9).or(!col("url").like("%.gif")));
/// ```
#[derive(Debug, Clone, PartialEq)]
#[must_use]
#[non_exhaustive]
pub enum Predicate {
    /// Unknown if a side is NULL, except under [`Comparison::NullSafeEqual`].
    Compare(Operand, Comparison, Operand),
    /// See [`Column::like`].
    Like(Column, String),
    /// True if there are none.
    And(Vec<Predicate>),
    /// False if there are none.
    Or(Vec<Predicate>),
    /// Unknown where the predicate is unknown.
    Not(Box<Predicate>),
    /// False where the predicate is unknown.
    IsTrue(Box<Predicate>),
}

/// How two values are compared.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Comparison {
    /// `=`
    Equal,
    /// `<=>`, to which NULL is a value like any other.
    NullSafeEqual,
    /// `<>`
    NotEqual,
    /// `<`
    Less,
    /// `<=`
    LessOrEqual,
    /// `>`
    Greater,
    /// `>=`
    GreaterOrEqual,
}

impl Comparison {
    /// Whether it holds when the left side is below, equal to and above the right.
    fn outcomes(self) -> [bool; 3] {
        match self {
            Self::Equal | Self::NullSafeEqual => [false, true, false],
            Self::NotEqual => [true, false, true],
            Self::Less => [true, false, false],
            Self::LessOrEqual => [true, true, false],
            Self::Greater => [false, false, true],
            Self::GreaterOrEqual => [false, true, true],
        }
    }
}

/// One side of a comparison.
#[derive(Debug, Clone, PartialEq)]
pub enum Operand {
    /// The value in each row.
    Column(Column),
    /// A constant.
    Literal(Literal),
}

impl<T: Into<Literal>> From<T> for Operand {
    fn from(value: T) -> Self {
        Self::Literal(value.into())
    }
}

impl From<Column> for Operand {
    fn from(column: Column) -> Self {
        Self::Column(column)
    }
}

/// A column, or a field of a struct.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Column(Vec<String>);

/// The column `name`. As in a projection, `address.city` is a field of a struct unless a column has that whole name.
pub fn col(name: &str) -> Column {
    Column(vec![name.to_owned()])
}

impl Column {
    /// A field of this struct.
    pub fn field(mut self, name: &str) -> Self {
        self.0.push(name.to_owned());
        self
    }

    fn compare(self, comparison: Comparison, other: impl Into<Operand>) -> Predicate {
        Predicate::Compare(self.into(), comparison, other.into())
    }

    /// `=`, with a constant or another column.
    pub fn eq(self, other: impl Into<Operand>) -> Predicate {
        self.compare(Comparison::Equal, other)
    }

    /// `<=>`: equal, or both NULL.
    pub fn null_safe_eq(self, other: impl Into<Operand>) -> Predicate {
        self.compare(Comparison::NullSafeEqual, other)
    }

    /// `<>`
    pub fn not_eq(self, other: impl Into<Operand>) -> Predicate {
        self.compare(Comparison::NotEqual, other)
    }

    /// `<`
    pub fn lt(self, other: impl Into<Operand>) -> Predicate {
        self.compare(Comparison::Less, other)
    }

    /// `<=`
    pub fn lt_eq(self, other: impl Into<Operand>) -> Predicate {
        self.compare(Comparison::LessOrEqual, other)
    }

    /// `>`
    pub fn gt(self, other: impl Into<Operand>) -> Predicate {
        self.compare(Comparison::Greater, other)
    }

    /// `>=`
    pub fn gt_eq(self, other: impl Into<Operand>) -> Predicate {
        self.compare(Comparison::GreaterOrEqual, other)
    }

    /// Both ends are included.
    pub fn between(self, low: impl Into<Operand>, high: impl Into<Operand>) -> Predicate {
        self.clone().gt_eq(low).and(self.lt_eq(high))
    }

    /// Equal to any of `values`.
    pub fn is_in(self, values: impl IntoIterator<Item = impl Into<Operand>>) -> Predicate {
        Predicate::Or(values.into_iter().map(|value| self.clone().eq(value)).collect())
    }

    /// `IS NULL`
    pub fn is_null(self) -> Predicate {
        self.null_safe_eq(Literal::NULL)
    }

    /// `IS NOT NULL`
    pub fn is_not_null(self) -> Predicate {
        !self.is_null()
    }

    /// `%` stands for any text and `_` for one character. A backslash before either makes it itself.
    pub fn like(self, pattern: &str) -> Predicate {
        Predicate::Like(self, pattern.to_owned())
    }
}

impl Predicate {
    /// True where both are.
    pub fn and(self, other: Self) -> Self {
        let mut terms = if let Self::And(terms) = self { terms } else { vec![self] };
        terms.push(other);
        Self::And(terms)
    }

    /// True where either is.
    pub fn or(self, other: Self) -> Self {
        let mut terms = if let Self::Or(terms) = self { terms } else { vec![self] };
        terms.push(other);
        Self::Or(terms)
    }
}

impl std::ops::Not for Predicate {
    type Output = Self;

    fn not(self) -> Self {
        Self::Not(Box::new(self))
    }
}
