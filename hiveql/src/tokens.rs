//! Hive's words, numbers and strings, on top of `sqlparser`'s tokenizer.

use pilaster_scan::{Error, Result};
use sqlparser::tokenizer::{Location, Token, TokenWithSpan, Tokenizer, Whitespace, Word};

use crate::depth::{MOST_NESTED, nested_too_deep};
use crate::dialect::{Hive, IS_DISTINCT, IS_NOT_DISTINCT};
use crate::syntax::Position;

/// The letters that give a number its type.
pub const NUMBER_SUFFIXES: [&str; 5] = ["BD", "Y", "S", "L", "D"];

/// What `''` means inside a string.
#[derive(Clone, Copy, PartialEq)]
pub enum DoubledQuote {
    /// One quote, as in standard SQL.
    IsQuote,
    /// The end of a string and the start of the next, as in Hive.
    IsNothing,
}

pub fn position(location: Location) -> Position {
    (location.line, location.column)
}

/// The tokens of `text`, which lies at `start` of its script, with strings and names unescaped.
///
/// Of spaces and comments only the hints after `SELECT` stay. The last token is the end.
pub fn tokenize(text: &str, start: Position, doubled: DoubledQuote) -> Result<Vec<TokenWithSpan>> {
    let shifted =
        |at: Location| Location::new(at.line + start.0 - 1, at.column + if at.line == 1 { start.1 - 1 } else { 0 });
    let raw = Tokenizer::new(&Hive::default(), text).with_unescape(false).tokenize_with_location();
    let raw =
        raw.map_err(|error| Error::invalid_argument(error.message).in_script(position(shifted(error.location))))?;
    let (mut tokens, mut open) = (Vec::<TokenWithSpan>::new(), Vec::new());
    for TokenWithSpan { token, span } in raw {
        let (start, end) = (shifted(span.start), shifted(span.end));
        follow_brackets(&mut open, tokens.last(), &token);
        if open.len() > MOST_NESTED {
            return Err(nested_too_deep().in_script(position(start)));
        }
        let follows_select = tokens.last().is_some_and(|last| is_word(&last.token, "select"));
        let touching = tokens.last_mut().filter(|last| last.span.end == start);
        let token = match (touching, token) {
            (Some(TokenWithSpan { token: last @ Token::Number(..), span }), Token::Word(word))
                if word.quote_style.is_none() =>
            {
                (*last, span.end) = (number_or_name(&last.to_string(), &word.value), end);
                continue;
            }
            // `t.2nd` is a name and not a name before `.2`.
            (Some(TokenWithSpan { token: Token::Word(_), .. }), Token::Number(digits, is_long))
                if digits.starts_with('.') =>
            {
                tokens.push(TokenWithSpan::at(Token::Period, start, start));
                Token::Number(digits[1..].to_owned(), is_long)
            }
            (_, Token::Whitespace(Whitespace::MultiLineComment(hint))) if follows_select && hint.starts_with('+') => {
                Token::Whitespace(Whitespace::MultiLineComment(hint))
            }
            (_, Token::Whitespace(_)) => continue,
            (_, Token::SingleQuotedString(raw)) => Token::SingleQuotedString(unescape(&raw, '\'', doubled)),
            (_, Token::DoubleQuotedString(raw)) => Token::SingleQuotedString(unescape(&raw, '"', doubled)),
            (_, Token::Word(word)) => Token::Word(Word { value: word.value.replace("``", "`"), ..word }),
            (_, other) => other,
        };
        tokens.push(TokenWithSpan::at(token, start, end));
        join_operator(&mut tokens);
    }
    let end = tokens.last().map_or(shifted(Location::new(1, 1)), |last| last.span.end);
    tokens.push(TokenWithSpan::at(Token::EOF, end, end));
    Ok(tokens)
}

/// Keeps the parentheses and array types that are open. The library recurses into a type without any limit.
fn follow_brackets(open: &mut Vec<Token>, before: Option<&TokenWithSpan>, token: &Token) {
    match token {
        Token::LParen => open.push(Token::LParen),
        Token::RParen => open.truncate(open.iter().rposition(|own| *own == Token::LParen).unwrap_or(0)),
        Token::Lt if before.is_some_and(|before| is_word(&before.token, "array")) => open.push(Token::Lt),
        Token::Gt | Token::ShiftRight => {
            for _ in 0..=usize::from(*token == Token::ShiftRight) {
                open.pop_if(|own| *own == Token::Lt);
            }
        }
        _ => {}
    }
}

/// Makes one token of an operator of several words that ends `tokens`.
fn join_operator(tokens: &mut Vec<TokenWithSpan>) {
    for operator in [IS_DISTINCT, IS_NOT_DISTINCT] {
        let mut backwards = tokens.iter().rev();
        if operator.rsplit(' ').all(|word| backwards.next().is_some_and(|own| is_word(&own.token, word))) {
            let first = backwards.len();
            tokens[first].token = Token::CustomBinaryOperator(operator.into());
            tokens.truncate(first + 1);
        }
    }
}

fn number_or_name(digits: &str, letters: &str) -> Token {
    match NUMBER_SUFFIXES.contains(&letters.to_uppercase().as_str()) && !digits.ends_with('L') {
        true => Token::Number(format!("{digits}{}", letters.to_uppercase()), false),
        false => Token::make_word(&format!("{digits}{letters}"), None),
    }
}

/// True for `word` in any case, without backticks.
pub fn is_word(token: &Token, word: &str) -> bool {
    matches!(token, Token::Word(own) if own.quote_style.is_none() && own.value.eq_ignore_ascii_case(word))
}

/// How a token changes the depth of parentheses.
pub fn nesting(token: &Token) -> i32 {
    i32::from(*token == Token::LParen) - i32::from(*token == Token::RParen)
}

/// Where the parenthesis that opens at `open` closes.
pub fn closing(tokens: &[TokenWithSpan], open: usize) -> Option<usize> {
    let mut depth = 0;
    let is_back_out = |token: &TokenWithSpan| {
        depth += nesting(&token.token);
        depth == 0
    };
    tokens.get(open).filter(|first| first.token == Token::LParen)?;
    tokens[open..].iter().position(is_back_out).map(|length| open + length)
}

/// Undoes Hive's escapes. `\%` and `\_` stay as they are, for `LIKE`.
fn unescape(mut raw: &str, quote: char, doubled: DoubledQuote) -> String {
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
            None if doubled == DoubledQuote::IsNothing && raw[at..].starts_with(quote) => {}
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
        assert_eq!(
            unescape(r"a\tb\001\u4e2d\0\\\'''\,\%\_\中", '\'', DoubledQuote::IsQuote),
            "a\tb\u{1}中\0\\'',\\%\\_中"
        );
        assert_eq!(unescape(r#"\ud83d\ude00\u12\18""x"#, '"', DoubledQuote::IsNothing), "😀u1218x");
    }
}
