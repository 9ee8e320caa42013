//! Hive's words, numbers and strings, on top of `sqlparser`'s tokenizer.

use pilaster_scan::{Error, Result};
use sqlparser::ast::Expr;
use sqlparser::dialect::Dialect;
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer};

/// Only backticks quote a name; both kinds of quotation mark make a string.
#[derive(Debug)]
pub struct Hive;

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

    /// The library would take all that follows `IS DISTINCT FROM`, an `AND` too, for its right side.
    fn parse_infix(
        &self,
        parser: &mut Parser,
        left: &Expr,
        precedence: u8,
    ) -> Option<std::result::Result<Expr, ParserError>> {
        use Keyword::{DISTINCT, FROM, IS, NOT};
        let build = match parser.parse_keywords(&[IS, DISTINCT, FROM]) {
            true => Expr::IsDistinctFrom,
            false => parser.parse_keywords(&[IS, NOT, DISTINCT, FROM]).then_some(Expr::IsNotDistinctFrom)?,
        };
        Some(parser.parse_subexpr(precedence).map(|right| build(Box::new(left.clone()), Box::new(right))))
    }

    fn supports_bang_not_operator(&self) -> bool {
        true
    }
}

/// The tokens of `text`, with strings and names unescaped and the type suffixes of numbers left out.
pub fn tokenize(text: &str) -> Result<Vec<TokenWithSpan>> {
    let tokens = Tokenizer::new(&Hive, text).with_unescape(false).tokenize_with_location();
    let mut tokens = tokens.map_err(Error::invalid_argument)?;
    tokens.dedup_by(|next, before| match (&before.token, &next.token) {
        (Token::Number(..), Token::Word(suffix)) if suffix.quote_style.is_none() => {
            ["y", "s", "l", "d", "bd"].contains(&suffix.value.to_lowercase().as_str())
        }
        _ => false,
    });
    for TokenWithSpan { token, .. } in &mut tokens {
        match token {
            Token::SingleQuotedString(raw) => *raw = unescape(raw, '\''),
            Token::DoubleQuotedString(raw) => *token = Token::SingleQuotedString(unescape(raw, '"')),
            Token::Word(word) => word.value = word.value.replace("``", "`"),
            _ => {}
        }
    }
    Ok(tokens)
}

/// Undoes Hive's escapes. `\%` and `\_` stay as they are, for `LIKE`.
fn unescape(mut raw: &str, quote: char) -> String {
    // In UTF-16, since two `\u` escapes may make one character.
    let mut units: Vec<u16> = Vec::new();
    while let Some(at) = raw.find(['\\', quote]) {
        units.extend(raw[..at].encode_utf16());
        let escaped = &raw[at + 1..];
        let number = |start: usize, end: usize, radix: u32| {
            let digits = escaped.get(start..end).filter(|digits| digits.chars().all(|c| c.is_digit(radix)))?;
            Some((u16::from_str_radix(digits, radix).ok()?, end))
        };
        let Some(next) = escaped.chars().next() else { break };
        let coded = match next {
            'u' => number(1, 5, 16),
            '0' | '1' => number(0, 3, 8).or((next == '0').then_some((0, 1))),
            _ => "bnrtZ".find(next).map(|position| ([8, 10, 13, 9, 26][position], 1)),
        };
        let length = coded.map_or(next.len_utf8(), |(_, length)| length);
        match coded {
            Some((unit, _)) => units.push(unit),
            None => units.extend(raw[at + usize::from(!"%_".contains(next))..at + 1 + length].encode_utf16()),
        }
        raw = &escaped[length..];
    }
    units.extend(raw.encode_utf16());
    String::from_utf16_lossy(&units)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_are_those_of_hive() {
        assert_eq!(unescape(r"a\tb\001\u4e2d\0\\\'''\,\%\_\中", '\''), "a\tb\u{1}中\0\\'',\\%\\_中");
        assert_eq!(unescape(r"\ud83d\ude00\u12\18", '"'), "😀u1218");
    }
}
