//! Queries. Their tokens are [adapted](adapt), parsed by `sqlparser`, and lowered to our own tree.

mod adapt;
mod clauses;
mod expression;

use pilaster_scan::{Error, Result};
use sqlparser::ast;
use sqlparser::parser::ParserError;
use sqlparser::tokenizer::{Token, TokenWithSpan};

use crate::depth::{nested_too_deep, with_stack_for};
use crate::dialect::Hive;
use crate::syntax::{Position, Query};
use crate::tokens::{closing, is_word, position};

/// Parses all of `tokens`, the last of which stands for the end whatever it is.
pub(crate) fn parse_query(tokens: &[TokenWithSpan]) -> Result<Query> {
    with_stack_for(tokens.len(), || parse_adapted(&adapt::adapt(tokens)?))
}

fn parse_adapted(tokens: &[TokenWithSpan]) -> Result<Query> {
    // The library backs out of a subquery that fails and reports its parenthesis, so those are tried alone.
    let error_within = || {
        let opens = (1..tokens.len()).rev().filter(|&at| is_word(&tokens[at].token, "select"));
        opens
            .filter_map(|at| Some(&tokens[at..=closing(tokens, at - 1)?]))
            .take(1000)
            .find_map(|inner| parse(inner).err())
    };
    clauses::query(parse(tokens).map_err(|error| error_within().unwrap_or(error))?)
}

fn parse(tokens: &[TokenWithSpan]) -> Result<ast::Query> {
    let mut tokens = tokens.to_vec();
    let end = tokens.last_mut().map_or((1, 1), |last| {
        last.token = Token::EOF;
        position(last.span.start)
    });
    let dialect = Hive::default();
    let mut parser = dialect.parser(tokens);
    let parsed = parser.parse_query().and_then(|query| match parser.peek_token() {
        end if end.token == Token::EOF => Ok(*query),
        other => parser.expected("the end of the query", other),
    });
    parsed.map_err(|error| match error {
        ParserError::RecursionLimitExceeded => nested_too_deep(),
        ParserError::ParserError(text) | ParserError::TokenizerError(text) => {
            let (message, at) = located(&text).unwrap_or((&text, end));
            let message = message.replace("Expected:", "expected").replace("found: EOF", "found: the end");
            Error::invalid_argument(message.replace(", found:", ", but found")).in_script(at)
        }
    })
}

/// The library gives the place only as part of its message.
fn located(text: &str) -> Option<(&str, Position)> {
    let (message, place) = text.rsplit_once(" at Line: ")?;
    let (line, column) = place.split_once(", Column: ")?;
    Some((message, (line.parse().ok()?, column.parse().ok()?)))
}

fn unsupported(part: &(impl std::fmt::Display + ast::Spanned)) -> Error {
    let text = part.to_string();
    placed(Error::unsupported(format!("`{:.80}` is not supported", text.trim())), part, &text)
}

/// Adds the place of `part`, which is spelled `text`. The library finds it by recursion, so a long part gets none.
fn placed(error: Error, part: &impl ast::Spanned, text: &str) -> Error {
    const LONGEST: usize = 1000;
    match (text.len() <= LONGEST).then(|| position(part.span().start)) {
        None | Some((0, _)) => error,
        Some(at) => error.in_script(at),
    }
}

fn lower_case(name: &ast::Ident) -> String {
    name.value.to_lowercase()
}
