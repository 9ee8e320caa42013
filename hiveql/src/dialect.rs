//! What `sqlparser` must know of Hive's grammar.

use std::cell::Cell;

use sqlparser::ast::{Expr, UnaryOperator};
use sqlparser::dialect::{Dialect, Precedence};
use sqlparser::keywords::{Keyword, RESERVED_FOR_IDENTIFIER, RESERVED_FOR_TABLE_ALIAS};
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::Token;
use sqlparser::tokenizer::TokenWithSpan;

use crate::depth::MOST_NESTED;

/// Above that of `*`.
const XOR_PRECEDENCE: u8 = 45;

/// Operators that become one token each. The library lacks `DIV`, and would take all that follows `IS DISTINCT FROM`,
/// an `AND` too, for its right side.
pub const DIV: &str = "DIV";
pub const IS_DISTINCT: &str = "IS DISTINCT FROM";
pub const IS_NOT_DISTINCT: &str = "IS NOT DISTINCT FROM";

/// Only backticks quote a name; both kinds of quotation mark make a string.
#[derive(Debug, Default)]
pub struct Hive {
    /// How many more operands may be parsed. The library tries some forms twice, which doubles its work at each level.
    attempts_left: Cell<usize>,
}

impl Hive {
    pub fn parser(&self, tokens: Vec<TokenWithSpan>) -> Parser<'_> {
        self.attempts_left.set(1000 + 50 * tokens.len());
        Parser::new(self).with_recursion_limit(MOST_NESTED + 8).with_tokens_with_locations(tokens)
    }
}

impl Dialect for Hive {
    fn is_delimited_identifier_start(&self, c: char) -> bool {
        c == '`'
    }

    fn is_identifier_start(&self, c: char) -> bool {
        c.is_alphabetic() || c == '_'
    }

    fn is_identifier_part(&self, c: char) -> bool {
        c.is_alphanumeric() || c == '_'
    }

    fn supports_string_literal_backslash_escape(&self) -> bool {
        true
    }

    /// Signs bind more tightly than any operator.
    fn parse_prefix(&self, parser: &mut Parser) -> Option<Result<Expr, ParserError>> {
        let Some(left) = self.attempts_left.get().checked_sub(1) else {
            return Some(Err(ParserError::RecursionLimitExceeded));
        };
        self.attempts_left.set(left);
        let signs = [(Token::Tilde, UnaryOperator::BitwiseNot), (Token::Minus, UnaryOperator::Minus)];
        let (_, op) = signs.into_iter().find(|(sign, _)| parser.consume_token(sign))?;
        Some(parser.parse_subexpr(XOR_PRECEDENCE).map(|operand| Expr::UnaryOp { op, expr: Box::new(operand) }))
    }

    fn get_next_precedence(&self, parser: &Parser) -> Option<Result<u8, ParserError>> {
        match &parser.peek_token_ref().token {
            Token::CustomBinaryOperator(name) => {
                Some(Ok(self.prec_value(if name == DIV { Precedence::MulDivModOp } else { Precedence::Is })))
            }

            Token::Caret => Some(Ok(XOR_PRECEDENCE)),
            Token::StringConcat => Some(Ok(self.prec_value(Precedence::PlusMinus) - 1)),
            _ => None,
        }
    }

    /// Where `NOT` or `CASE` fails, the library would take it for a name and report something else.
    fn is_reserved_for_identifier(&self, keyword: Keyword) -> bool {
        matches!(keyword, Keyword::NOT | Keyword::CASE) || RESERVED_FOR_IDENTIFIER.contains(&keyword)
    }

    fn is_table_alias(&self, keyword: &Keyword, _: &mut Parser) -> bool {
        !RESERVED_FOR_TABLE_ALIAS.contains(keyword) && *keyword != Keyword::FROM
    }

    fn supports_bang_not_operator(&self) -> bool {
        true
    }

    fn supports_comment_optimizer_hint(&self) -> bool {
        true
    }

    fn supports_cross_join_constraint(&self) -> bool {
        true
    }

    fn supports_from_first_select(&self) -> bool {
        true
    }

    fn supports_group_by_expr(&self) -> bool {
        true
    }

    fn supports_group_by_with_modifier(&self) -> bool {
        true
    }

    fn supports_limit_comma(&self) -> bool {
        true
    }

    fn supports_select_item_multi_column_alias(&self) -> bool {
        true
    }

    fn supports_window_clause_named_window_reference(&self) -> bool {
        true
    }

    fn allow_extract_custom(&self) -> bool {
        true
    }

    fn require_interval_qualifier(&self) -> bool {
        true
    }
}
