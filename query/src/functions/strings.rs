//! Functions of strings and bytes. They count characters from 1.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use datafusion::arrow::array::{Array, AsArray};
use datafusion::functions::{crypto, string, unicode};
use datafusion::logical_expr::ScalarUDF;
use datafusion_spark::function as spark;
use encoding_rs::Encoding;
use pilaster_scan::{Error, Result};

use super::kernel::{Row, batchwise, reused, rowwise, textwise};
use super::{Call, Function};
use crate::typed::Typed;
use crate::types::Type;

/// Longer strings would take all memory before anything could refuse them.
const LONGEST: usize = 1 << 30;

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true),
);

pub(super) const FUNCTIONS: &[Function] = &[
    ("upper ucase", |call| same_type(call, string::upper())),
    ("lower lcase", |call| same_type(call, string::lower())),
    ("trim", |call| as_is(call, string::btrim(), "s", Type::String)),
    ("ltrim", |call| as_is(call, string::ltrim(), "s", Type::String)),
    ("rtrim", |call| as_is(call, string::rtrim(), "s", Type::String)),
    ("reverse", |call| as_is(call, unicode::reverse(), "s", Type::String)),
    ("repeat", |call| as_is(call, string::repeat(), "si", Type::String)),
    ("translate", |call| as_is(call, unicode::translate(), "sss", Type::String)),
    ("instr", |call| as_is(call, unicode::strpos(), "ss", Type::Int)),
    ("find_in_set", |call| as_is(call, unicode::find_in_set(), "ss", Type::Int)),
    ("substring_index", |call| as_is(call, unicode::substr_index(), "ssi", Type::String)),
    ("levenshtein", |call| as_is(call, string::levenshtein(), "ss", Type::Int)),
    ("concat", |mut call| {
        match !call.arguments.is_empty() && call.arguments.iter().all(|own| own.ty == Type::Binary) {
            true => Ok(batchwise("concat", call.take("b*")?, Type::Binary, |batch| {
                batch.binaries(&mut |row| {
                    (0..row.len()).map(|own| row.bytes(own)).collect::<Option<Vec<_>>>().map(|own| own.concat().into())
                })
            })),
            false => as_is(call, spark::string::concat(), "s*", Type::String),
        }
    }),
    ("soundex", |call| as_is(call, spark::string::soundex(), "s", Type::String)),
    ("chr", |call| as_is(call, spark::string::char(), "i", Type::String)),
    ("uuid", |call| as_is(call, string::uuid(), "", Type::String)),
    ("md5", |call| as_is(call, crypto::md5(), "b", Type::String)),
    ("sha sha1", |call| as_is(call, spark::hash::sha1(), "b", Type::String)),
    ("crc32", |call| as_is(call, spark::hash::crc32(), "b", Type::BigInt)),
    ("unhex", |call| as_is(call, spark::math::unhex(), "s", Type::Binary)),
    ("sha2", |mut call| {
        call.arguments = call.take("bi")?;
        let [bytes, bits] = call.exactly()?;
        Ok(reused(spark::hash::sha2(), vec![bytes, call.context.cast(bits, &Type::Int)?], Type::String))
    }),
    ("space", |mut call| {
        Ok(reused(string::repeat(), [vec![Typed::text(" ")], call.take("i")?].concat(), Type::String))
    }),
    ("hex", |call| {
        let signature = if call.arguments.first().is_some_and(|own| own.ty.is_number()) { "i" } else { "b" };
        as_is(call, spark::math::hex(), signature, Type::String)
    }),
    ("length char_length character_length octet_length", |mut call| match is_binary(&call) {
        true => Ok(rowwise("length", call.take("b")?, Type::Int, |row| Some(row.bytes(0)?.len() as i64))),
        false if call.name == "octet_length" => as_is(call, string::octet_length(), "s", Type::Int),
        false => as_is(call, unicode::character_length(), "s", Type::Int),
    }),
    ("substr substring", substring),
    ("concat_ws", concat_with_separator),
    ("lpad rpad", pad),
    ("replace", |mut call| {
        Ok(textwise("replace", call.take("sss")?, |row| {
            let (text, from, to) = (row.text(0)?, row.text(1)?, row.text(2)?);
            Some(if from.is_empty() || !text.contains(from) { text.into() } else { text.replace(from, to).into() })
        }))
    }),
    ("locate", |mut call| Ok(rowwise("locate", call.take("ss?i")?, Type::Int, locate))),
    ("ascii", |mut call| {
        Ok(rowwise("ascii", call.take("s")?, Type::Int, |row| {
            Some(row.bytes(0)?.first().map_or(0, |&first| i64::from(first as i8)))
        }))
    }),
    ("initcap", |mut call| {
        Ok(textwise("initcap", call.take("s")?, |row| {
            let capitalised = |word: &str| {
                let (first, rest) = word.split_at(word.chars().next().map_or(0, char::len_utf8));
                first.to_uppercase() + &rest.to_lowercase()
            };
            Some(row.text(0)?.split_inclusive(char::is_whitespace).map(capitalised).collect::<String>().into())
        }))
    }),
    ("elt", |mut call| {
        Ok(textwise("elt", call.take("is*")?, |row| row.text(usize::try_from(row.integer(0)?).ok()?).map(Cow::from)))
    }),
    ("base64", |mut call| Ok(textwise("base64", call.take("b")?, |row| Some(BASE64.encode(row.bytes(0)?).into())))),
    ("unbase64", |mut call| {
        Ok(batchwise("unbase64", call.take("s")?, Type::Binary, |batch| {
            batch.binaries(&mut |row| BASE64.decode(row.text(0)?.replace(char::is_whitespace, "")).ok().map(Cow::from))
        }))
    }),
    ("decode", |mut call| {
        Ok(textwise("decode", call.take("bs")?, |row| row.require(decode(row.bytes(0)?, row.text(1)?))))
    }),
    ("encode", |mut call| {
        Ok(batchwise("encode", call.take("ss")?, Type::Binary, |batch| {
            batch.binaries(&mut |row| row.require(encode(row.text(0)?, row.text(1)?)).map(Cow::from))
        }))
    }),
    ("current_database", |call| call.count(0, 0).map(|()| Typed::text(call.context.database))),
];

fn as_is(mut call: Call, function: std::sync::Arc<ScalarUDF>, signature: &str, ty: Type) -> Result<Typed> {
    Ok(reused(function, call.take(signature)?, ty))
}

fn same_type(call: Call, function: std::sync::Arc<ScalarUDF>) -> Result<Typed> {
    let (context, limited) = (call.context, call.arguments.first().map(|own| own.ty.clone()).filter(Type::is_text));
    context.cast(as_is(call, function, "s", Type::String)?, &limited.unwrap_or(Type::String))
}

fn is_binary(call: &Call) -> bool {
    call.arguments.first().is_some_and(|own| own.ty == Type::Binary)
}

/// Which of `length` characters or bytes the arguments after the first choose.
fn chosen(row: Row, length: usize) -> Option<std::ops::Range<usize>> {
    let (position, most) = (row.integer(1)?, if row.len() > 2 { row.integer(2)? } else { i64::MAX });
    if position.unsigned_abs() > length as u64 || most <= 0 {
        return Some(0..0);
    }
    let start =
        if position < 0 { length - position.unsigned_abs() as usize } else { (position as usize).saturating_sub(1) };
    Some(start..length.min(start.saturating_add(most as usize)))
}

fn substring(mut call: Call) -> Result<Typed> {
    if is_binary(&call) {
        return Ok(batchwise("substr", call.take("bi?i")?, Type::Binary, |batch| {
            batch.binaries(&mut |row| row.bytes(0).and_then(|own| Some(own[chosen(row, own.len())?].into())))
        }));
    }
    Ok(textwise("substr", call.take("si?i")?, |row| {
        let text = row.text(0)?;
        if text.is_ascii() {
            return Some(text[chosen(row, text.len())?].into());
        }
        let range = chosen(row, text.chars().count())?;
        Some(text[offset_of(text, range.start)..offset_of(text, range.end)].into())
    }))
}

fn offset_of(text: &str, characters: usize) -> usize {
    text.char_indices().nth(characters).map_or(text.len(), |(offset, _)| offset)
}

fn locate(row: Row) -> Option<i64> {
    let (wanted, text) = (row.text(0)?, row.text(1)?);
    let skipped = if row.len() > 2 { row.integer(2).unwrap_or(0) } else { 1 }
        .checked_sub(1)
        .and_then(|own| usize::try_from(own).ok());
    if wanted.is_empty() {
        return Some(skipped.is_some_and(|own| own <= text.chars().count()).into());
    }
    let found = skipped.and_then(|skipped| {
        let start = offset_of(text, skipped);
        text[start..].find(wanted).map(|offset| text[..start + offset].chars().count() as i64 + 1)
    });
    Some(found.unwrap_or(0))
}

fn pad(mut call: Call) -> Result<Typed> {
    let is_left = call.name == "lpad";
    Ok(textwise(call.name, call.take("sis")?, move |row| {
        let (text, length, filler) = (row.text(0)?, usize::try_from(row.integer(1)?).ok()?, row.text(2)?);
        let Some(missing @ 1..) = length.checked_sub(text.chars().count()) else {
            return Some(text[..offset_of(text, length)].into());
        };
        if length > LONGEST {
            return row.require(Err(Error::bad_value(format!("a string of {length} characters is too long"))));
        }
        let padding: String = Some(filler).filter(|own| !own.is_empty())?.chars().cycle().take(missing).collect();
        Some(if is_left { padding + text } else { text.to_owned() + &padding }.into())
    }))
}

/// Arrays give their items, and NULL is left out.
fn concat_with_separator(call: Call) -> Result<Typed> {
    call.count(2, usize::MAX)?;
    let text_or_texts = |own: Typed| match own.ty {
        Type::Array(ref item) if item.is_text() => call.context.cast(own, &Type::array(Type::String)),
        _ => call.converted(own, 's'),
    };
    let arguments = call.arguments.clone().into_iter().map(text_or_texts).collect::<Result<_>>()?;
    Ok(batchwise("concat_ws", arguments, Type::String, |batch| {
        let lists: Vec<_> = batch.arrays.iter().map(|array| array.as_list_opt::<i32>()).collect();
        batch.texts(&mut |row| {
            let mut parts = Vec::with_capacity(row.len());
            for (position, list) in lists.iter().enumerate().skip(1) {
                parts.extend(row.text(position));
                if let Some((list, at)) = list.zip(row.place(position)) {
                    let (items, offsets) = (list.values().as_string_view(), list.value_offsets());
                    let range = offsets[at] as usize..offsets[at + 1] as usize;
                    parts.extend(range.filter(|item| items.is_valid(*item)).map(|item| items.value(item)));
                }
            }
            Some(parts.join(row.text(0)?).into())
        })
    }))
}

/// The library reads ISO-8859-1 as Windows does, and plain UTF-16 as little-endian, where Java does neither.
fn charset(name: &str) -> Result<Option<&'static Encoding>> {
    match name.to_uppercase().as_str() {
        "ISO-8859-1" | "US-ASCII" => Ok(None),
        "UTF-16" => Ok(Some(encoding_rs::UTF_16BE)),
        _ => Encoding::for_label_no_replacement(name.as_bytes())
            .map(Some)
            .ok_or_else(|| Error::bad_value(format!("there is no character set `{name}`"))),
    }
}

fn decode<'a>(bytes: &'a [u8], name: &str) -> Result<Cow<'a, str>> {
    Ok(charset(name)?.map_or_else(|| encoding_rs::mem::decode_latin1(bytes), |encoding| encoding.decode(bytes).0))
}

fn encode(text: &str, name: &str) -> Result<Vec<u8>> {
    let unfit = || Error::bad_value(format!("`{text:.40}` has characters that {name} lacks"));
    let mark = name.eq_ignore_ascii_case("UTF-16").then_some(0xfeff);
    match charset(name)? {
        None => text.chars().map(|c| u8::try_from(c).map_err(|_| unfit())).collect(),
        Some(own) if own == encoding_rs::UTF_16LE => Ok(text.encode_utf16().flat_map(u16::to_le_bytes).collect()),
        Some(own) if own == encoding_rs::UTF_16BE => {
            Ok(mark.into_iter().chain(text.encode_utf16()).flat_map(u16::to_be_bytes).collect())
        }
        Some(own) => Some(own.encode(text))
            .filter(|(.., has_failed)| !has_failed)
            .map(|(bytes, ..)| bytes.into())
            .ok_or_else(unfit),
    }
}
