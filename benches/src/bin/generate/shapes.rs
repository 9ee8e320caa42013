//! Tables that each stress one kind of data.

use std::io::{self, Write};

use rand::RngExt;
use rand_distr::StandardNormal;

use crate::{Random, skewed, word};

pub const FLOATS_SCHEMA: &str =
    "sensor int, latitude double, longitude double, temperature float, price double, noise double, gust double";
pub const QUOTED_SCHEMA: &str = "id bigint, author string, stars int, title string, review string";
const WIDE_COLUMNS: usize = 1000;
const WIDE_TYPES: [&str; 5] = ["int", "bigint", "double", "string", "boolean"];

/// Slow drifts, short decimals, full-precision noise, and a column that is mostly NULL.
pub fn floats(rows: u64, random: &mut Random, out: &mut impl Write) -> io::Result<()> {
    let (mut latitude, mut longitude) = (48.0, 11.0);
    for row in 0..rows {
        let [north, east, heat, cost, noise]: [f64; 5] = std::array::from_fn(|_| random.sample(StandardNormal));
        latitude += north * 1e-4;
        longitude += east * 1e-4;
        write!(out, "{},{latitude:.6},{longitude:.6},{:.1},", row % 500, 15.0 + heat * 8.0)?;
        write!(out, "{:.2},{noise},", (3.0 + cost).exp())?;
        if random.random_ratio(1, 10) {
            write!(out, "{:.3}", random.random_range(0.0..40.0))?;
        }
        writeln!(out)?;
    }
    Ok(())
}

pub fn wide_schema() -> String {
    let columns: Vec<String> = (0..WIDE_COLUMNS).map(|n| format!("c{n} {}", WIDE_TYPES[n % 5])).collect();
    columns.join(", ")
}

/// The five [`WIDE_TYPES`] over and over, with ranges that differ by column.
pub fn wide(rows: u64, random: &mut Random, out: &mut impl Write) -> io::Result<()> {
    let labels: Vec<String> = (0..200).map(|n| word(2 + n % 4, random)).collect();
    for row in 0..rows {
        for group in 0..WIDE_COLUMNS / WIDE_TYPES.len() {
            let separator = if group == 0 { "" } else { "," };
            write!(out, "{separator}{},", random.random_range(0..2_u32 << (group % 20)))?;
            write!(out, "{},{:.2},", row * group as u64, random.random_range(0.0..100.0))?;
            write!(out, "{},{}", labels[random.random_range(0..=group)], random.random_ratio(1, 4))?;
        }
        writeln!(out)?;
    }
    Ok(())
}

/// Product reviews as a spreadsheet exports them.
pub fn quoted(rows: u64, random: &mut Random, out: &mut impl Write) -> io::Result<()> {
    let words: Vec<String> = (0..20_000).map(|n| word(1 + n % 4, random)).collect();
    let pick = skewed(words.len(), 1.0);
    for row in 0..rows {
        let [surname, name, adjective, noun] = std::array::from_fn(|_| &words[pick(random)]);
        write!(out, r#""{row}","{surname}, {name}","{}","{adjective} {noun}",""#, random.random_range(1..=5))?;
        for _ in 0..random.random_range(3..25) {
            let word = &words[pick(random)];
            match random.random_range(0..100) {
                0 => write!(out, r#"""{word}"" "#),
                1 => writeln!(out, "{word}."),
                2..10 => write!(out, "{word}, "),
                _ => write!(out, "{word} "),
            }?;
        }
        writeln!(out, "{}.\"", words[pick(random)])?;
    }
    Ok(())
}
