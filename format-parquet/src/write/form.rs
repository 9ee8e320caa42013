//! The forms that a chunk's values can take, and the choice among them by trying each on a sample.

use std::ops::Range;

use pilaster_encoding::effort::Effort;
use pilaster_encoding::parquet::delta::Packing;
use pilaster_scan::Result;

use super::bounds::Bounds;
use super::keys::Keyed;
use super::settings::Settings;
use crate::metadata::Encoding;

#[derive(Debug, Clone, Copy)]
pub struct Form {
    pub encoding: Encoding,
    pub packing: Packing,
    pub effort: Effort,
}

impl Form {
    pub fn new(encoding: Encoding, effort: Effort) -> Self {
        Self { encoding, packing: Packing::Tight, effort }
    }

    /// The forms of a bit-packed encoding that are worth trying, the quickest first.
    pub fn packed(encoding: Encoding, settings: &Settings) -> Vec<Self> {
        let form = |packing, effort| Self { encoding, packing, effort };
        let mut forms = vec![form(Packing::Tight, Effort::Symbols)];
        if settings.is_hasty {
            return forms;
        }
        if settings.chooses_effort() {
            forms.push(form(Packing::Aligned, Effort::Symbols));
        }
        if settings.codes_entropy() {
            forms.push(form(Packing::Aligned, Effort::Numbers));
        }
        forms
    }
}

/// Values that can be written to pages.
pub trait Encode: Sync {
    fn len(&self) -> usize;

    fn encode(&self, range: Range<usize>, form: Form, out: &mut Vec<u8>);
}

/// A chunk's values, without its NULLs.
pub trait Values: Sync {
    fn bounds(&self, range: Range<usize>) -> Bounds;

    /// The Bloom filter's hash of each value, at least once.
    fn hashes(&self) -> Vec<u64>;

    /// What goes into the data pages.
    fn body(&self) -> &dyn Encode;

    fn dictionary(&self) -> Option<&Keyed>;

    /// Roughly what the data pages take before compression.
    fn encoded_bytes(&self) -> usize;

    /// The lengths of all values together, if they are byte arrays.
    fn total_length(&self) -> Option<u64> {
        None
    }
}

/// A form, and the compressed bytes that it takes for each value.
#[derive(Clone, Copy)]
pub struct Choice {
    pub form: Form,
    pub cost: f64,
}

/// A slower form has to be this much smaller.
pub const WORTHWHILE: f64 = 0.97;

/// The smallest of `forms`, which must not be empty and are in order of preference.
pub fn choose(values: &dyn Encode, forms: &[Form], settings: &Settings) -> Result<Choice> {
    let count = (values.len() / 64).clamp(if settings.is_hasty { 256 } else { 1024 }, 8192).min(values.len());
    // One stretch, so that runs and repeats show; from the middle, since columns often start untypically.
    let sample = (values.len() - count) / 2..(values.len() + count) / 2;
    let (mut encoded, mut compressed) = (Vec::new(), Vec::new());
    let mut best = Choice { form: forms[0], cost: f64::INFINITY };
    let mut held = None;
    for &form in forms {
        if held.replace((form.encoding, form.packing)) != Some((form.encoding, form.packing)) {
            encoded.clear();
            values.encode(sample.clone(), form, &mut encoded);
        }
        compressed.clear();
        if !settings.is_hasty {
            settings.compress(form.effort, &encoded, &mut compressed)?;
        }
        let cost = if settings.is_hasty { &encoded } else { &compressed }.len() as f64 / count.max(1) as f64;
        if cost < best.cost * WORTHWHILE {
            best = Choice { form, cost };
        }
    }
    Ok(best)
}
