//! Tries formats, codecs, levels and sort keys on a sample.

mod sample;
mod sort_keys;
mod trial;

use pilaster_scan::{Compat, Compression, Error, Result, SortKey, WriteOptions};
use pilaster_text::TextFormat;
use serde::Serialize;

use self::sample::{Sample, Survey};
use self::trial::Bench;
use crate::{Dataset, Format, Progress};

/// What [`advise`] tries.
#[derive(Debug, Clone, Default)]
pub struct AdviseOptions {
    /// Only this format, ORC or Parquet.
    pub format: Option<Format>,
    /// Only what these readers can open.
    pub compat: Compat,
    /// The order to try. If not given, the most promising are found.
    pub sort_by: Vec<SortKey>,
    /// What to choose by.
    pub goal: Goal,
}

/// What [`Advice::choice`] is best at.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Goal {
    /// The smallest, but a slower codec, a higher level or a sort must save about a tenth for the time that it takes.
    #[default]
    Balanced,
    /// The smallest.
    Size,
    /// The quickest to write and then read.
    Speed,
}

/// What [`advise`] found. Sizes are estimates for all rows.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Advice {
    /// The rows of the input. Of text over 2 GB, it is an estimate; of a stream, the rows that were read.
    pub rows: u64,
    /// The rows that each trial wrote.
    pub sampled_rows: u64,
    /// The size of the input, unless it is a stream.
    pub input_bytes: Option<u64>,
    /// The size as CSV, which ratios and speeds are measured against.
    pub text_bytes: u64,
    /// From the smallest.
    pub trials: Vec<Trial>,
    /// The position in `trials` of the best for the goal.
    pub choice: usize,
    /// Why a format could not be tried.
    pub skipped: Vec<String>,
}

/// One way to write the rows.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Trial {
    /// `orc` or `parquet`.
    pub format: &'static str,
    /// As `--codec` takes it.
    pub codec: String,
    /// If not the default.
    pub level: Option<i32>,
    /// As `--sort-by` takes them.
    pub sort_by: Vec<String>,
    /// The estimated size.
    pub bytes: u64,
    /// The size as CSV over this size.
    pub ratio: f64,
    /// Bytes of CSV that are encoded in a second, with the sort and without the disk.
    pub write_speed: u64,
    /// Bytes of CSV that are decoded in a second.
    pub read_speed: u64,
}

impl Trial {
    /// Lower is better.
    fn cost(&self, goal: Goal) -> f64 {
        let for_level = self.level.map_or(1.0, |level| 1.0 + f64::from(level) / 90.0);
        let for_order = if self.sort_by.is_empty() { 1.0 } else { 1.1 };
        let for_codec = if matches!(self.codec.as_str(), "zlib" | "gzip") { 1.1 } else { 1.0 };
        match goal {
            Goal::Balanced => self.bytes as f64 * for_level * for_order * for_codec,
            Goal::Size => self.bytes as f64,
            Goal::Speed => 1.0 / self.write_speed as f64 + 1.0 / self.read_speed as f64,
        }
    }
}

/// The first is the default, which sorts are tried with.
fn codecs(format: Format, compat: Compat) -> Vec<(Compression, Option<i32>)> {
    use Compression::{Gzip, Lz4, Snappy, Zlib, Zstd};
    let zstd = [(Zstd, None), (Zstd, Some(6)), (Zstd, Some(12))];
    match (format, compat) {
        (Format::Orc, Compat::Legacy) => vec![(Zlib, None), (Zlib, Some(9)), (Snappy, None)],
        (Format::Orc, _) => [&zstd[..], &[(Zlib, None), (Snappy, None), (Lz4, None)]].concat(),
        (_, Compat::Legacy) => vec![(Snappy, None), (Gzip, None), (Gzip, Some(9))],
        _ => [&zstd[..], &[(Gzip, None), (Snappy, None)]].concat(),
    }
}

/// Writes a sample of `dataset` in several ways, reads each back, and scales the sizes up to all rows.
pub fn advise(dataset: &Dataset, options: &AdviseOptions, mut progress: impl FnMut(Progress)) -> Result<Advice> {
    let formats = match options.format {
        None => vec![Format::Orc, Format::Parquet],
        Some(format @ (Format::Orc | Format::Parquet)) => vec![format],
        Some(other) => return Err(Error::invalid_argument(format!("advice is about ORC and Parquet, not {other}"))),
    };
    let survey = Survey::take(dataset)?;
    let bench = Bench::new(&survey.scan, options.compat);
    let mut orders = match options.sort_by.is_empty() {
        true => sort_keys::promising(&survey, &bench, &formats),
        false => vec![options.sort_by.clone()],
    };
    orders.insert(0, Vec::new());
    let samples = survey.slices(&orders)?;

    let scaled = |bytes: u64, sample: &Sample| (bytes as f64 * survey.rows as f64 / sample.rows as f64) as u64;
    let as_text = bench.write(&samples[0], Format::Text(TextFormat::Csv), &WriteOptions::default());
    let text_bytes = scaled(as_text.map_or(samples[0].bytes as u64, |written| written.file.len() as u64), &samples[0]);
    let mut plans = Vec::new();
    for &format in &formats {
        let codecs = codecs(format, options.compat);
        plans.extend(codecs.iter().map(|&codec| (format, codec, 0)));
        plans.extend((1..orders.len()).map(|order| (format, codecs[0], order)));
    }
    let (mut trials, mut failures, count) = (Vec::new(), Vec::<(Format, Error)>::new(), plans.len());
    for (done, (format, (codec, level), order)) in plans.into_iter().enumerate() {
        progress(Progress { rows: done as u64 * samples[0].rows, fraction: Some(done as f64 / count as f64) });
        if failures.iter().any(|(failed, _)| *failed == format) {
            continue;
        }
        let (sample, sorted_by) = (&samples[order], orders[order].clone());
        let write = WriteOptions { compression: Some(codec), level, sorted_by, ..WriteOptions::default() };
        let measured =
            bench.write(sample, format, &write).and_then(|written| Ok((bench.read(format, &written)?, written)));
        let (read_time, written) = match measured {
            Ok(measured) => measured,
            Err(error) => {
                failures.push((format, error));
                continue;
            }
        };
        let bytes = scaled(written.file.len() as u64, sample);
        let sampled_text = text_bytes as f64 * sample.rows as f64 / survey.rows as f64;
        trials.push(Trial {
            format: format.short_name(),
            codec: codec.to_string(),
            level,
            sort_by: orders[order]
                .iter()
                .map(|key| key.column.clone() + if key.descending { " desc" } else { "" })
                .collect(),
            bytes,
            ratio: text_bytes as f64 / bytes as f64,
            write_speed: (sampled_text / written.time.as_secs_f64()) as u64,
            read_speed: (sampled_text / read_time.as_secs_f64()) as u64,
        });
    }
    trials.sort_by_key(|trial| trial.bytes);
    let best = (0..trials.len()).min_by(|&a, &b| trials[a].cost(options.goal).total_cmp(&trials[b].cost(options.goal)));
    let choice = best.ok_or_else(|| failures[0].1.clone())?;
    let skipped = failures.iter().map(|(format, error)| format!("{format}: {error}")).collect();
    let (rows, sampled_rows, input_bytes) = (survey.rows, samples[0].rows, dataset.size());
    Ok(Advice { rows, sampled_rows, input_bytes, text_bytes, trials, choice, skipped })
}
