//! Picks values out of JSON text. Only the objects and arrays on the way are taken apart.

use std::borrow::Cow;
use std::fmt;

use pilaster_scan::spell;
use pilaster_text::hive_values;
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::Function;
use super::kernel::{Row, Texts, textwise};

/// Spelling a value recurses into it.
const DEEPEST: usize = 200;

pub(super) const FUNCTIONS: &[Function] = &[("get_json_object", |mut call| {
    Ok(textwise("get_json_object", call.take("ss")?, |row| at_path(row.text(0)?, row.text(1)?)))
})];

/// An object's members in their order.
struct Members<'a>(Vec<(Key<'a>, &'a RawValue)>);

#[derive(serde::Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'a> Deserialize<'a> for Members<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Members(Vec::new()))
    }
}

impl<'a> Visitor<'a> for Members<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}

impl<'a> Members<'a> {
    fn get(&self, name: &str) -> Option<&'a str> {
        self.0
            .iter()
            .rev()
            .find(|(key, _)| key.0 == name)
            .map(|(_, value)| value.get())
            .filter(|value| *value != "null")
    }
}

/// Like Hive, it ignores what follows the value.
fn parsed<'a, T: Deserialize<'a>>(text: &'a str) -> Option<T> {
    T::deserialize(&mut serde_json::Deserializer::from_str(text)).ok()
}

fn items(text: &str) -> Option<Vec<&str>> {
    parsed::<Vec<&RawValue>>(text).map(|items| items.into_iter().map(RawValue::get).collect())
}

/// The members of the first argument that the others name.
pub(super) fn tuple(row: Row<'_>) -> Option<Texts<'_>> {
    let members: Members = parsed(row.text(0)?)?;
    Some((1..row.len()).map(|position| as_result(members.get(row.text(position)?)?)).collect())
}

/// A name applies to each item of an array, and an index to each of several values found.
fn at_path<'a>(text: &'a str, path: &str) -> Option<Cow<'a, str>> {
    let (mut found, mut is_list) = (vec![text.trim_ascii_start()], false);
    let mut rest = path.strip_prefix('$').filter(|_| found[0].starts_with(['{', '[']))?;
    while !rest.is_empty() {
        if let Some(after) = rest.strip_prefix('[') {
            let index;
            (index, rest) = after.split_once(']')?;
            let lists = found.into_iter().filter_map(items);
            found = match index {
                "*" => lists.flatten().collect(),
                _ => index.parse::<usize>().ok().map(|at| lists.filter_map(|own| own.get(at).copied()).collect())?,
            };
            is_list = found.len() > 1;
        } else {
            let after = rest.strip_prefix('.')?;
            let name;
            (name, rest) = after.split_at(after.find(['.', '[']).unwrap_or(after.len()));
            if let [only] = found[..]
                && only.starts_with('[')
            {
                (found, is_list) = (items(only)?, true);
            }
            found = found.into_iter().filter_map(|own| parsed::<Members>(own)?.get(name)).collect();
        }
    }
    match found[..] {
        [] | ["null"] => None,
        [only] if !is_list => as_result(only),
        _ => {
            let mut out = String::new();
            enclose(['[', ']'], found, &mut out, |item, out| respell(item, 0, out)).map(|()| out.into())
        }
    }
}

/// A string loses its quotes.
fn as_result(value: &str) -> Option<Cow<'_, str>> {
    if value.starts_with('"') {
        return parsed::<Key>(value).map(|text| text.0);
    }
    let mut out = String::new();
    respell(value, 0, &mut out).map(|()| out.into())
}

fn enclose<T>(
    [open, close]: [char; 2],
    parts: Vec<T>,
    out: &mut String,
    spell: impl Fn(T, &mut String) -> Option<()>,
) -> Option<()> {
    out.push(open);
    for (position, part) in parts.into_iter().enumerate() {
        out.extend((position > 0).then_some(','));
        spell(part, out)?;
    }
    out.push(close);
    Some(())
}

/// Without spaces, and with fractions as Java's doubles.
fn respell(value: &str, depth: usize, out: &mut String) -> Option<()> {
    match value.bytes().next().filter(|_| depth < DEEPEST)? {
        b'[' => enclose(['[', ']'], items(value)?, out, |item, out| respell(item, depth + 1, out))?,
        b'{' => enclose(['{', '}'], parsed::<Members>(value)?.0, out, |(key, member), out| {
            *out += &(serde_json::to_string(&key.0).ok()? + ":");
            respell(member.get(), depth + 1, out)
        })?,
        b'"' => *out += &serde_json::to_string(&parsed::<Key>(value)?.0).ok()?,
        b'-' | b'0'..=b'9' if value.contains(['.', 'e', 'E']) => {
            let number = hive_values::double(value).filter(|own| own.is_finite())?;
            *out += &spell::to_string(|bytes| hive_values::spell_float(number, bytes));
        }
        _ => *out += value,
    }
    Some(())
}
