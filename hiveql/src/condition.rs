//! A `WHERE` condition as a predicate.

use pilaster_scan::predicate::{Comparison, Literal, Operand, Predicate, col};
use pilaster_scan::{Error, Result};
use sqlparser::ast::{BinaryOperator, DataType, Expr, UnaryOperator, Value};
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::Token;

use crate::depth::{descend, nested_too_deep, with_stack_for};
use crate::dialect::{Hive, IS_DISTINCT, IS_NOT_DISTINCT};
use crate::tokens::{DoubledQuote, tokenize};

/// Parses a condition such as `day >= '2024-01-01' AND city IN ('Oslo', 'Lima')`.
///
/// Whatever is not a comparison, `IN`, `BETWEEN`, `IS`, `LIKE`, `AND`, `OR` or `NOT` is refused by name.
pub fn parse_predicate(text: &str) -> Result<Predicate> {
    let tokens = tokenize(text, (1, 1), DoubledQuote::IsQuote)?;
    with_stack_for(tokens.len(), || parse(Hive::default().parser(tokens)))
}

fn parse(mut parser: Parser) -> Result<Predicate> {
    let parsed = parser.parse_expr().and_then(|condition| match parser.peek_token() {
        end if end.token == Token::EOF => Ok(condition),
        other => parser.expected("AND, OR or the end", other),
    });
    predicate(&parsed.map_err(|error| {
        match error {
            ParserError::RecursionLimitExceeded => nested_too_deep(),
            ParserError::ParserError(cause) | ParserError::TokenizerError(cause) => {
                Error::invalid_argument(format!("the condition cannot be parsed ({cause})"))
                    .with_help("put text and dates in 'quotes', and odd column names in `backticks`")
            }
        }
    })?)
}

fn unsupported(part: &Expr) -> Error {
    Error::invalid_argument(format!("`{:.200}` is not supported in a condition", part.to_string()))
        .with_help("compare columns and constants with = <> < <= > >= <=> IN BETWEEN LIKE or IS NULL")
}

fn predicate(condition: &Expr) -> Result<Predicate> {
    use Comparison::*;
    let _level = descend(1)?;
    let compare = |left, comparison, right| Ok(Predicate::Compare(operand(left)?, comparison, operand(right)?));
    let is_null = |value| Ok(Predicate::Compare(operand(value)?, NullSafeEqual, Literal::NULL.into()));
    let is = |inner, truth: bool| {
        predicate(inner).map(|inner| Predicate::IsTrue(Box::new(if truth { inner } else { !inner })))
    };
    let (affirmed, negated): (Result<Predicate>, bool) = match condition {
        Expr::Nested(inner) => (predicate(inner), false),
        Expr::UnaryOp { op: UnaryOperator::Not | UnaryOperator::BangNot, expr } => (predicate(expr), true),
        Expr::BinaryOp { op: op @ BinaryOperator::And, .. } => (chain(condition, op).map(Predicate::And), false),
        Expr::BinaryOp { op: op @ BinaryOperator::Or, .. } => (chain(condition, op).map(Predicate::Or), false),
        Expr::BinaryOp { left, op: BinaryOperator::Custom(name), right } if name == IS_DISTINCT => {
            (compare(left, NullSafeEqual, right), true)
        }
        Expr::BinaryOp { left, op, right } => {
            (compare(left, comparison(op).ok_or_else(|| unsupported(condition))?, right), false)
        }

        Expr::IsNull(value) => (is_null(value), false),
        Expr::IsNotNull(value) => (is_null(value), true),
        Expr::IsTrue(value) => (is(value, true), false),
        Expr::IsNotTrue(value) => (is(value, true), true),
        Expr::IsFalse(value) => (is(value, false), false),
        Expr::IsNotFalse(value) => (is(value, false), true),
        Expr::InList { expr, list, negated } => {
            (list.iter().map(|item| compare(expr, Equal, item)).collect::<Result<_>>().map(Predicate::Or), *negated)
        }
        Expr::Between { expr, low, high, negated } => {
            (Ok(compare(expr, GreaterOrEqual, low)?.and(compare(expr, LessOrEqual, high)?)), *negated)
        }
        Expr::Like { expr, pattern, negated, any: false, escape_char: None } => match (operand(expr)?, text(pattern)) {
            (Operand::Column(column), Some(pattern)) => (Ok(column.like(pattern)), *negated),
            _ => return Err(unsupported(condition)),
        },
        value => (Ok(Predicate::Compare(operand(value)?, Equal, true.into())), false),
    };
    affirmed.map(|affirmed| if negated { !affirmed } else { affirmed })
}

/// The terms of `a AND b AND ...`, which leans left as deep as it is long.
fn chain(mut condition: &Expr, joint: &BinaryOperator) -> Result<Vec<Predicate>> {
    let mut terms = Vec::new();
    while let Expr::BinaryOp { left, op, right } = condition
        && op == joint
    {
        terms.push(right.as_ref());
        condition = left;
    }
    terms.into_iter().chain([condition]).rev().map(predicate).collect()
}

fn comparison(operator: &BinaryOperator) -> Option<Comparison> {
    Some(match operator {
        BinaryOperator::Eq => Comparison::Equal,
        BinaryOperator::Spaceship => Comparison::NullSafeEqual,
        BinaryOperator::Custom(name) if name == IS_NOT_DISTINCT => Comparison::NullSafeEqual,
        BinaryOperator::NotEq => Comparison::NotEqual,
        BinaryOperator::Lt => Comparison::Less,
        BinaryOperator::LtEq => Comparison::LessOrEqual,
        BinaryOperator::Gt => Comparison::Greater,
        BinaryOperator::GtEq => Comparison::GreaterOrEqual,
        _ => return None,
    })
}

fn value(constant: &Expr) -> Option<&Value> {
    if let Expr::Value(value) = constant { Some(&value.value) } else { None }
}

fn text(constant: &Expr) -> Option<&str> {
    if let Value::SingleQuotedString(text) = value(constant)? { Some(text) } else { None }
}

fn operand(side: &Expr) -> Result<Operand> {
    let literal = match side {
        Expr::Nested(inner) => return operand(inner),
        Expr::Identifier(name) => return Ok(col(&name.value).into()),
        Expr::CompoundIdentifier(names) => {
            return Ok(names[1..].iter().fold(col(&names[0].value), |column, name| column.field(&name.value)).into());
        }
        Expr::Value(value) => literal(&value.value),
        Expr::UnaryOp { op: sign @ (UnaryOperator::Minus | UnaryOperator::Plus), expr } => match value(expr) {
            Some(Value::Number(digits, _)) => Some(number(&format!("{sign}{digits}"))),
            _ => None,
        },
        Expr::TypedString(typed) => typed_literal(&typed.value.value, &typed.data_type),
        Expr::Cast { expr, data_type, format: None, .. } => value(expr).and_then(|own| typed_literal(own, data_type)),
        _ => None,
    };
    literal.ok_or_else(|| unsupported(side))?.map(Operand::Literal)
}

/// The column decides a number's type, so a suffix such as `L` means nothing.
fn number(digits: &str) -> Result<Literal> {
    Literal::number(digits.trim_end_matches(|c: char| c.is_ascii_uppercase()))
}

fn literal(value: &Value) -> Option<Result<Literal>> {
    Some(Ok(match value {
        Value::Null => Literal::NULL,
        Value::Boolean(value) => (*value).into(),
        Value::Number(digits, _) => return Some(number(digits)),
        Value::SingleQuotedString(text) => text.as_str().into(),
        Value::HexStringLiteral(digits) if digits.bytes().all(|digit| digit.is_ascii_hexdigit()) => {
            let byte = |start: usize| u8::from_str_radix(digits.get(start..start + 2)?, 16).ok();
            (0..digits.len()).step_by(2).map(byte).collect::<Option<Vec<u8>>>()?.into()
        }
        _ => return None,
    }))
}

/// `DATE '...'` and `TIMESTAMP '...'`, also as casts.
fn typed_literal(value: &Value, data_type: &DataType) -> Option<Result<Literal>> {
    match (value, data_type) {
        // A cast to a date would drop the time.
        (Value::SingleQuotedString(text), DataType::Date) if !text.contains([' ', 'T', 't']) => {
            Some(Literal::timestamp(text))
        }
        (Value::SingleQuotedString(text), DataType::Timestamp(None, _)) => Some(Literal::timestamp(text)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(text: &str) -> Predicate {
        parse_predicate(text).unwrap()
    }

    #[test]
    fn operators_bind_as_in_hive() {
        let expected =
            (!col("a").eq(1)).or(Predicate::And(vec![col("b").between(-2, 3), !col("s").field("x").like("a\\_%")]));
        assert_eq!(parsed(r"NOT a == 1 or b between -2 and +3 AND s.x not like 'a\_%'"), expected);
        assert_eq!(parsed("!(a != 1)"), !col("a").not_eq(1));
        assert_eq!(parsed("a<=>null"), col("a").is_null());
        assert_eq!(parsed("a not in (1, NULL)"), !col("a").is_in([Some(1), None]));
        let distinct = (!col("a").null_safe_eq(1)).and(col("b").null_safe_eq(2));
        assert_eq!(parsed("a is distinct from 1 and b is not distinct from 2"), distinct);
        assert_eq!(parsed("ok and a<-1"), col("ok").eq(true).and(col("a").lt(-1)));
    }

    #[test]
    fn names_and_constants_are_those_of_hive() {
        assert_eq!(parsed("`a``b c` = \"it's\""), col("a`b c").eq("it's"));
        assert_eq!(parsed("_col0 in (1Y, 2s, 3L, 4.5BD, 6e0D)"), col("_col0").is_in([1.0, 2.0, 3.0, 4.5, 6.0]));
        assert_eq!(parsed("城市 = X'00ff'"), col("城市").eq(vec![0, 255]));
        let day = col("date").gt(Literal::timestamp("2024-01-31").unwrap());
        assert_eq!(parsed("date > DATE '2024-01-31'"), day);
        assert_eq!(parsed("date > cast('2024-01-31' as date)"), day);
        for name in ["user", "timestamp", "year", "order", "rank", "value", "key", "count", "position"] {
            assert_eq!(parsed(&format!("{name} = 1")), col(name).eq(1));
        }
    }

    #[test]
    fn the_rest_is_refused_by_name() {
        for (text, named) in [
            ("a + 1 = 2", "`a + 1`"),
            ("lower(a) = 'x'", "`lower(a)`"),
            ("a rlike 'x'", "RLIKE"),
            ("a like 'x' escape '!'", "ESCAPE"),
            ("a in (select 1)", "SELECT"),
            ("m['k'] = 1", "m['k']"),
            ("day = 2024-01-31", "`2024 - 01 - 31`"),
            ("a = 1 b", "Column: 7"),
            ("a = 'x", "Unterminated"),
            ("", "cannot be parsed"),
            ("a = date '2024-02-30'", "not a date"),
            (&format!("{}a{}", "(".repeat(5000), ")".repeat(5000)), "too deep"),
            (&format!("a = {}1", "1+".repeat(5000)), "not supported"),
        ] {
            let message = parse_predicate(text).unwrap_err().to_string();
            assert!(message.contains(named), "{message}");
        }
    }
}
