//! `parse_url`. Like `java.net.URL`, and unlike a browser, it gives each part as it was written.

use super::Function;
use super::kernel::{Row, textwise};

const PROTOCOLS: [&str; 6] = ["http", "https", "ftp", "file", "jar", "mailto"];

pub(super) const FUNCTIONS: &[Function] =
    &[("parse_url", |mut call| Ok(textwise("parse_url", call.take("ss?s")?, |row| part_of(row).map(Into::into))))];

fn cut(text: &str, sign: char) -> (&str, Option<&str>) {
    text.split_once(sign).map_or((text, None), |(before, after)| (before, Some(after)))
}

fn part_of(row: Row<'_>) -> Option<&str> {
    let (scheme, rest) = row.text(0)?.trim_matches(|c| c <= ' ').split_once(':')?;
    let protocol = PROTOCOLS.into_iter().find(|own| own.eq_ignore_ascii_case(scheme))?;
    let (rest, reference) = cut(rest, '#');
    let (authority, file) = match rest.strip_prefix("//") {
        Some(rest) => {
            Some(rest.split_at(rest.find(['/', '?']).unwrap_or(rest.len()))).map(|(own, file)| (Some(own), file))?
        }
        None => (None, rest),
    };
    let (user, address) = authority
        .and_then(|own| own.split_once('@'))
        .map_or((None, authority.unwrap_or_default()), |(user, own)| (Some(user), own));
    let port_start = address.find(']').map_or_else(|| address.find(':'), |end| Some(end + 1));
    let ((host, port), (path, query)) = (address.split_at(port_start.unwrap_or(address.len())), cut(file, '?'));
    if !port.bytes().skip(1).all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    match (row.text(1)?, row.len()) {
        ("PROTOCOL", 2) => Some(protocol),
        ("HOST", 2) => Some(host),
        ("AUTHORITY", 2) => authority,
        ("USERINFO", 2) => user,
        ("PATH", 2) => Some(path),
        ("FILE", 2) => Some(file),
        ("REF", 2) => reference,
        ("QUERY", 2) => query,
        ("QUERY", _) => query?.split('&').find_map(|pair| pair.strip_prefix(row.text(2)?)?.strip_prefix('=')),
        _ => None,
    }
}
