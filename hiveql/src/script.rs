//! What Hive's command line does before it parses: it cuts a script into statements and puts variables in.

use pilaster_scan::{Error, Result};

use crate::syntax::Position;

/// The text of one statement, without the comments before it and the semicolon after it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Piece<'a> {
    pub text: &'a str,
    pub at: Position,
    /// False for a last statement that has no semicolon yet.
    pub is_ended: bool,
}

/// How long the string, quoted name or comment is that starts `text`, and whether it is a comment.
fn opaque_start(text: &str) -> Option<(usize, bool)> {
    let through = |end: &str| text[2..].find(end).map_or(text.len(), |at| at + 2 + end.len());
    match *text.as_bytes() {
        [b'-', b'-', ..] => Some((through("\n"), true)),
        // One that never ends is left for the parser to report.
        [b'/', b'*', ..] => Some((through("*/"), text[2..].contains("*/"))),
        [b'\\', b';', ..] => Some((2, false)),
        [quote @ (b'\'' | b'"' | b'`'), ref rest @ ..] => {
            let mut is_escaped = false;
            let closes = |&byte: &u8| {
                let closes = byte == quote && !is_escaped;
                is_escaped = !is_escaped && byte == b'\\' && quote != b'`';
                closes
            };
            Some((rest.iter().position(closes).map_or(text.len(), |at| at + 2), false))
        }
        _ => None,
    }
}

/// The statements of `script`. Empty ones are left out.
pub fn split_script(script: &str) -> Vec<Piece<'_>> {
    let (mut pieces, mut start, mut offset, mut at) = (Vec::new(), None, 0, (1, 1));
    while let Some(next) = script[offset..].chars().next() {
        // The value of a setting may hold `--` or a glob such as `/*`.
        let is_setting = start.is_some_and(|(first, _)| is_setting(&script[first..]));
        let starts_line = || script[..offset].trim_end_matches([' ', '\t']).ends_with('\n');
        let opaque = if is_setting && matches!(next, '-' | '/') && !starts_line() {
            None
        } else {
            opaque_start(&script[offset..])
        };
        let (length, is_blank) = opaque.unwrap_or((next.len_utf8(), next.is_whitespace() || next == '\u{feff}'));
        if next == ';' {
            let ended = |(first, at)| Piece { text: script[first..offset].trim_end(), at, is_ended: true };
            pieces.extend(start.take().map(ended));
        } else if !is_blank {
            start.get_or_insert((offset, at));
        }
        for c in script[offset..offset + length].chars() {
            at = if c == '\n' { (at.0 + 1, 1) } else { (at.0, at.1 + 1) };
        }
        offset += length;
    }
    pieces.extend(start.map(|(first, at)| Piece { text: script[first..].trim_end(), at, is_ended: false }));
    pieces
}

pub(crate) fn is_setting(statement: &str) -> bool {
    statement.get(..3).is_some_and(|word| word.eq_ignore_ascii_case("set"))
        && statement[3..].chars().next().is_none_or(char::is_whitespace)
}

/// Replaces each `${name}` that has a value, again and again. The others stay.
pub fn substitute(text: &str, value_of: impl Fn(&str) -> Option<String>) -> Result<String> {
    const MOST_ROUNDS: usize = 40;
    const MOST_BYTES: usize = 256 << 20;
    let mut text = text.to_owned();
    for _ in 0..MOST_ROUNDS {
        let mut pieces = text.split("${");
        let mut replaced = pieces.next().unwrap_or_default().to_owned();
        let mut has_changed = false;
        for piece in pieces {
            match piece.split_once('}').and_then(|(name, rest)| Some((value_of(name)?, rest))) {
                Some((value, rest)) => {
                    replaced.extend([&value, rest]);
                    has_changed = true;
                }
                None => replaced.extend(["${", piece]),
            }
            if replaced.len() > MOST_BYTES {
                return Err(endless());
            }
        }
        if !has_changed {
            return Ok(text);
        }
        text = replaced;
    }
    Err(endless())
}

fn endless() -> Error {
    Error::invalid_argument("putting variables in does not come to an end")
        .with_help("look for one that refers to itself")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn semicolons_end_statements_only_outside_strings_and_comments() {
        let script = "\u{feff}-- it's; a comment\r\nselect \"o'neil;\", `a;b`;; /* ; */ set p=/x/*--;\n  select '\\';' -- ;\n, 2";
        let pieces: Vec<_> = split_script(script).iter().map(|piece| (piece.text, piece.at, piece.is_ended)).collect();
        let expected = [
            ("select \"o'neil;\", `a;b`", (2, 1), true),
            ("set p=/x/*--", (2, 35), true),
            ("select '\\';' -- ;\n, 2", (3, 3), false),
        ];
        assert_eq!(pieces, expected);
    }

    #[test]
    fn variables_nest_and_unknown_ones_stay() {
        let value_of = |name: &str| match name {
            "a" => Some("b".to_owned()),
            "b" => Some("<${a}>".to_owned()),
            "loop" => Some("${loop}".to_owned()),
            _ => None,
        };
        assert_eq!(substitute("${${a}} ${c} ${", value_of).unwrap(), "<b> ${c} ${");
        assert!(substitute("${loop}", value_of).is_err());
    }
}
