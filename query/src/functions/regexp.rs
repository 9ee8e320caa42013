//! Java's regular expressions.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::array::{MapBuilder, MapFieldNames, StringViewBuilder};
use fancy_regex::Regex;
use pilaster_scan::{Error, Result};

use super::kernel::{Row, batchwise, listwise, rowwise, textwise};
use super::{Call, Function};
use crate::typed::Typed;
use crate::types::Type;

pub(super) const FUNCTIONS: &[Function] = &[
    ("rlike regexp", |mut call| {
        let arguments = call.take("ss")?;
        let mut known = Known::of(&arguments[1])?;
        Ok(rowwise("rlike", arguments, Type::Boolean, move |row| {
            let (text, is_empty) = (row.text(0)?, row.text(1)?.is_empty());
            Some(!is_empty && row.require(known.get(row, 1)?.regex_for(text).is_match(text).map_err(gave_up))?)
        }))
    }),
    ("regexp_extract", |mut call| {
        let arguments = call.take("ss?i")?;
        let mut known = Known::of(&arguments[1])?;
        Ok(textwise("regexp_extract", arguments, move |row| {
            let (text, group) = (row.text(0)?, if row.len() > 2 { row.integer(2)? } else { 1 });
            let Some(groups) = row.require(known.get(row, 1)?.groups(text, 0))? else { return Some("".into()) };
            row.require(group_of(&groups, group))?.map(|range| text[range].into())
        }))
    }),
    ("regexp_replace", |mut call| {
        let arguments = call.take("sss")?;
        let mut known = Known::of(&arguments[1])?;
        Ok(textwise("regexp_replace", arguments, move |row| {
            row.require(known.get(row, 1)?.replace(row.text(0)?, row.text(2)?))
        }))
    }),
    ("split", |mut call| {
        let arguments = call.take("ss")?;
        let mut known = Known::of(&arguments[1])?;
        Ok(listwise("split", arguments, move |row| {
            Some(
                row.require(known.get(row, 1)?.split(row.text(0)?, usize::MAX))?
                    .into_iter()
                    .map(|own| Some(own.into()))
                    .collect(),
            )
        }))
    }),
    ("str_to_map", text_to_map),
];

type Groups = Vec<Option<Range<usize>>>;

#[derive(Debug)]
pub(crate) struct Pattern {
    text: String,
    /// What it matches, if that is one fixed text.
    literal: Option<String>,
    regex: Regex,
    /// Java's `$` also matches before a last line end. That takes the slow engine, so it is only for such text.
    for_ended_lines: Option<Regex>,
}

/// The pattern of the last row, which is usually that of the next.
#[derive(Clone)]
struct Known(Option<Arc<Pattern>>);

impl Known {
    fn of(pattern: &Typed) -> Result<Self> {
        Ok(Self(pattern.constant_text().map(|text| Pattern::new(&text).map(Arc::new)).transpose()?))
    }

    fn get(&mut self, row: Row, position: usize) -> Option<&Pattern> {
        let text = row.text(position)?;
        if self.0.as_ref().is_none_or(|held| held.text != text) {
            self.0 = Some(Arc::new(row.require(Pattern::new(text))?));
        }
        self.0.as_deref()
    }
}

fn gave_up(cause: fancy_regex::Error) -> Error {
    Error::bad_value(format!("a regular expression could not be matched ({cause})"))
}

fn group_of(groups: &Groups, number: i64) -> Result<Option<Range<usize>>> {
    let found = usize::try_from(number).ok().and_then(|own| groups.get(own));
    found.cloned().ok_or_else(|| Error::bad_value(format!("the regular expression has no group {number}")))
}

impl Pattern {
    pub fn new(text: &str) -> Result<Self> {
        let regex = Regex::new(&translated(text));
        let regex = regex
            .map_err(|cause| Error::invalid_argument(format!("`{text}` is not a regular expression ({cause})")))?;
        let for_ended_lines =
            translated(text).strip_suffix('$').and_then(|rest| Regex::new(&format!(r"{rest}(?:$|(?=\r?\n\z))")).ok());
        let is_special = |c: char| r"\.^$|?*+()[]{}".contains(c);
        let escaped = text.strip_prefix('\\').filter(|rest| rest.len() == 1 && rest.starts_with(is_special));
        let literal = escaped.or(Some(text).filter(|own| !own.is_empty() && !own.contains(is_special)));
        Ok(Self { text: text.to_owned(), literal: literal.map(str::to_owned), regex, for_ended_lines })
    }

    fn regex_for(&self, text: &str) -> &Regex {
        self.for_ended_lines.as_ref().filter(|_| text.ends_with('\n')).unwrap_or(&self.regex)
    }

    /// Those of the first match from `start` on. Group 0 is the match.
    pub fn groups(&self, text: &str, start: usize) -> Result<Option<Groups>> {
        if let Some(literal) = &self.literal {
            return Ok(text[start..]
                .find(literal.as_str())
                .map(|at| vec![Some(start + at..start + at + literal.len())]));
        }
        let found = self.regex_for(text).captures_from_pos(text, start).map_err(gave_up)?;
        Ok(found.map(|found| found.iter().map(|group| group.map(|own| own.range())).collect()))
    }

    pub fn group_count(&self) -> usize {
        self.regex.captures_len() - 1
    }

    /// Unlike the library, Java also finds an empty match right after another.
    fn matches<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Result<(Range<usize>, Groups)>> + 'a {
        let mut next = Some(0);
        std::iter::from_fn(move || {
            let found = self
                .groups(text, next.take()?)
                .transpose()?
                .map(|groups| (groups[0].clone().unwrap_or_default(), groups));
            let whole = found.as_ref().map_or(0..0, |(whole, _)| whole.clone());
            let step = if whole.is_empty() { text[whole.end..].chars().next().map(char::len_utf8) } else { Some(0) };
            next = step.filter(|_| found.is_ok()).map(|step| whole.end + step);
            Some(found)
        })
    }

    fn split<'a>(&self, text: &'a str, most: usize) -> Result<Vec<&'a str>> {
        if let Some(literal) = &self.literal {
            return Ok(text.splitn(most, literal.as_str()).collect());
        }
        let (mut parts, mut start) = (Vec::new(), 0);
        for found in
            self.matches(text).filter(|found| !matches!(found, Ok((whole, _)) if whole.end == 0)).take(most - 1)
        {
            let (whole, _) = found?;
            parts.push(&text[start..whole.start]);
            start = whole.end;
        }
        parts.push(&text[start..]);
        Ok(parts)
    }

    /// In `replacement`, `$1` is a group and a backslash escapes.
    fn replace<'a>(&self, text: &'a str, replacement: &str) -> Result<Cow<'a, str>> {
        let (mut out, mut end) = (String::new(), None);
        for found in self.matches(text) {
            let ((whole, groups), mut rest) = (found?, replacement.chars().peekable());
            out += &text[end.replace(whole.end).unwrap_or(0)..whole.start];
            while let Some(c) = rest.next() {
                if c != '$' {
                    out.extend(if c == '\\' { rest.next() } else { Some(c) });
                    continue;
                }
                let stray =
                    || Error::bad_value("a `$` in the replacement has no group's number").with_help(r"write '\\$'");
                let mut number = rest.next().and_then(|own| own.to_digit(10)).ok_or_else(stray)?;
                let longer = |number: u32, next: char| {
                    next.to_digit(10).map(|digit| number * 10 + digit).filter(|own| (*own as usize) < groups.len())
                };
                while let Some(more) = rest.peek().and_then(|&next| longer(number, next)) {
                    (number, _) = (more, rest.next());
                }
                out += &text[group_of(&groups, number.into())?.unwrap_or_default()];
            }
        }
        Ok(end.map_or(text.into(), |end| (out + &text[end..]).into()))
    }
}

/// Java's classes hold only ASCII, and it lets a backslash escape any sign.
fn translated(java: &str) -> String {
    const POSIX: [&str; 13] = [
        "Lower", "Upper", "ASCII", "Alpha", "Digit", "Alnum", "Punct", "Graph", "Print", "Blank", "Cntrl", "XDigit",
        "Space",
    ];
    let (mut out, mut rest) = (String::new(), java);
    while let Some((before, after)) = rest.split_once('\\') {
        out += before;
        let Some(c) = after.chars().next() else { return out + "\\" };
        rest = &after[c.len_utf8()..];
        let class = |name: &str| format!("[[:{}{}:]]", if c.is_uppercase() { "^" } else { "" }, name.to_lowercase());
        let property = rest.strip_prefix('{').and_then(|own| own.split_once('}')).filter(|_| matches!(c, 'p' | 'P'));
        let octal = rest.bytes().take(3).take_while(|byte| (b'0'..=b'7').contains(byte)).count();
        out += &match (c, property) {
            ('d' | 'D', _) => class("digit"),
            ('w' | 'W', _) => class("word"),
            ('s' | 'S', _) => class("space"),
            (_, Some((name, later))) => {
                rest = later;
                if POSIX.contains(&name) {
                    class(name)
                } else {
                    format!("\\{c}{{{}}}", name.strip_prefix("Is").unwrap_or(name))
                }
            }
            ('Q', _) => {
                let quoted;
                (quoted, rest) = rest.split_once(r"\E").unwrap_or((rest, ""));
                fancy_regex::escape(quoted).into_owned()
            }
            ('0', _) if octal > 0 => {
                let digits;
                (digits, rest) = rest.split_at(octal);
                format!("\\x{{{:x}}}", u32::from_str_radix(digits, 8).unwrap_or_default())
            }
            _ if c.is_ascii_alphanumeric() => format!("\\{c}"),
            _ => format!("\\x{{{:x}}}", u32::from(c)),
        };
    }
    out + rest
}

/// A later pair replaces the value of an earlier one with its key.
fn text_to_map(mut call: Call) -> Result<Typed> {
    let mut arguments = call.take("s?ss")?;
    arguments.extend([",", ":"].map(Typed::text).into_iter().skip(arguments.len() - 1));
    let known = (Known::of(&arguments[1])?, Known::of(&arguments[2])?);
    Ok(batchwise("str_to_map", arguments, Type::Map(Type::String.into(), Type::String.into()), move |batch| {
        let names = MapFieldNames { entry: "entries".into(), key: "key".into(), value: "value".into() };
        let (mut maps, (mut between_pairs, mut within_pair)) =
            (MapBuilder::new(Some(names), StringViewBuilder::new(), StringViewBuilder::new()), known.clone());
        batch.visit(|row| {
            let mut entries: Vec<(&str, Option<&str>)> = Vec::new();
            let mut read = || {
                for pair in row.require(between_pairs.get(row, 1)?.split(row.text(0)?, usize::MAX))? {
                    let halves = row.require(within_pair.get(row, 2)?.split(pair, 2))?;
                    match entries.iter_mut().find(|(key, _)| *key == halves[0]) {
                        Some((_, value)) => *value = halves.get(1).copied(),
                        None => entries.push((halves[0], halves.get(1).copied())),
                    }
                }
                Some(())
            };
            read();
            for (key, value) in entries {
                maps.keys().append_value(key);
                maps.values().append_option(value);
            }
            row.require(maps.append(true).map_err(Error::from));
        })?;
        Ok(Arc::new(maps.finish()))
    }))
}
