//! Finds the parts of a JSON value. They stay text, so that numbers keep their digits.

use std::borrow::Cow;
use std::fmt;

use pilaster_encoding::text::Span;
use serde::Deserializer as _;
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use crate::value::number::is_infinity_or_nan;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Container {
    Array,
    Object,
}

struct Parts<'a> {
    text: &'a [u8],
    container: Container,
    out: &'a mut Vec<Span>,
}

impl Parts<'_> {
    fn push(&mut self, part: &RawValue) {
        let start = part.get().as_ptr().addr() - self.text.as_ptr().addr();
        self.out.push(if part.get() == "null" { Span::NULL } else { Span::new(start, start + part.get().len()) });
    }
}

impl<'de> Visitor<'de> for Parts<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(if self.container == Container::Array { "an array" } else { "an object" })
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<(), A::Error> {
        while let Some(item) = items.next_element()? {
            self.push(item);
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<(), A::Error> {
        while let Some((key, value)) = entries.next_entry()? {
            self.push(key);
            self.push(value);
        }
        Ok(())
    }
}

/// Appends an array's items, or an object's keys and values in turn, to `out`. After an error it has appended none.
pub fn split(text: &[u8], cell: Span, container: Container, out: &mut Vec<Span>) -> Result<(), String> {
    let json = simdutf8::basic::from_utf8(cell.of(text)).map_err(|_| "it is not UTF-8, so give --encoding")?;
    let (mut parser, before) = (serde_json::Deserializer::from_str(json), out.len());
    let parts = Parts { text, container, out };
    let parsed = match container {
        Container::Array => parser.deserialize_seq(parts),
        Container::Object => parser.deserialize_map(parts),
    };
    parsed.and_then(|()| parser.end()).map_err(|error| {
        out.truncate(before);
        let message = error.to_string();
        let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
        format!("{cause} at its byte {}", error.column().max(1))
    })
}

/// The text of a JSON string, or `None` for any other value and for half a surrogate pair.
pub fn string(value: &[u8]) -> Option<Cow<'_, [u8]>> {
    match value {
        [b'"', inner @ .., b'"'] if !inner.contains(&b'\\') => Some(Cow::Borrowed(inner)),
        [b'"', ..] => serde_json::from_slice::<String>(value).ok().map(|text| Cow::Owned(text.into_bytes())),
        _ => None,
    }
}

/// Takes the quotes and escapes off the strings among `cells`. With `only_floats`, only off `"NaN"` and the like.
pub fn unquote(text: &mut Vec<u8>, cells: &mut [Span], only_floats: bool) {
    for cell in cells {
        let raw = cell.of(text);
        let value = match string(raw).filter(|value| !only_floats || is_infinity_or_nan(value)) {
            Some(Cow::Borrowed(_)) => {
                *cell = Span { start: cell.start + 1, end: cell.end - 1 };
                continue;
            }
            Some(Cow::Owned(value)) => value,
            // Half a surrogate pair has no UTF-8, and this has the column say so.
            None if raw.starts_with(b"\"") && !only_floats => [raw, &[0xff]].concat(),
            None => continue,
        };
        *cell = Span::new(text.len(), text.len() + value.len());
        text.extend_from_slice(&value);
    }
}
