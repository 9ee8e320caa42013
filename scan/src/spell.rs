//! Dates, timestamps and decimals as Hive spells them.

use std::io::Write;

use crate::calendar::{SECONDS_PER_DAY, civil_from_days};

/// `2020-02-29`
pub fn date(days: i64, out: &mut Vec<u8>) {
    let (year, month, day) = civil_from_days(days);
    let sign = if year < 0 { "-" } else { "" };
    let _ = write!(out, "{sign}{:04}-{month:02}-{day:02}", year.abs());
}

/// `2020-02-29 12:34:56.5`: the fraction has no trailing zeros.
pub fn timestamp(seconds: i64, nanos: u32, out: &mut Vec<u8>) {
    date(seconds.div_euclid(SECONDS_PER_DAY), out);
    let clock = seconds.rem_euclid(SECONDS_PER_DAY);
    let _ = write!(out, " {:02}:{:02}:{:02}", clock / 3600, clock / 60 % 60, clock % 60);
    if nanos > 0 {
        out.extend_from_slice(format!(".{nanos:09}").trim_end_matches('0').as_bytes());
    }
}

/// `-0.50`: always `scale` digits after the point.
pub fn decimal(unscaled: i128, scale: u8, out: &mut Vec<u8>) {
    let sign = if unscaled < 0 { "-" } else { "" };
    let _ = write!(out, "{sign}{:0width$}", unscaled.unsigned_abs(), width = usize::from(scale) + 1);
    if scale > 0 {
        out.insert(out.len() - usize::from(scale), b'.');
    }
}

/// What one of the functions above writes, as a string.
pub fn to_string(spell: impl FnOnce(&mut Vec<u8>)) -> String {
    let mut text = Vec::new();
    spell(&mut text);
    String::from_utf8_lossy(&text).into_owned()
}
