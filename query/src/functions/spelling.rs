//! Spells numbers for people, and hides text from them: `printf`, `format_number` and the masks.

use pilaster_scan::{Error, Result, spell};

use super::decimal::{Rounding, rescale};
use super::kernel::{Row, reused, textwise};
use super::operators::number;
use super::{Call, Function};
use crate::typed::Typed;
use crate::types::Type;

pub(super) const FUNCTIONS: &[Function] = &[
    ("printf", printf),
    ("format_number", format_number),
    ("mask", |call| mask(call, "s?sss", |_, _, _| true)),
    ("mask_first_n", |call| mask(call, "s?isss", |position, _, count| position < count)),
    ("mask_last_n", |call| mask(call, "s?isss", |position, length, count| position + count >= length)),
    ("mask_show_first_n", |call| mask(call, "s?isss", |position, _, count| position >= count)),
    ("mask_show_last_n", |call| mask(call, "s?isss", |position, length, count| position + count < length)),
];

/// Spark's, but Java spells a `%s` as a cast does, and rounds the shortest digits of a `%f` half up.
fn printf(mut call: Call) -> Result<Typed> {
    call.count(1, usize::MAX)?;
    let (format, mut next) = (call.arguments[0].constant_text().unwrap_or_default(), 1..);
    for specifier in format.replace("%%", "").split('%').skip(1) {
        let (options, letters) = specifier.split_at(specifier.find(char::is_alphabetic).unwrap_or(0));
        if letters.starts_with('n') || options.contains(['$', '<']) {
            continue;
        }
        let Some(value) = next.next().and_then(|position| call.arguments.get_mut(position)) else { break };
        let digits = options.split_once('.').and_then(|(_, digits)| digits.parse().ok()).unwrap_or(6);
        *value = match letters.chars().next() {
            Some('s' | 'S') if value.ty.is_float() => call.context.cast(value.clone(), &Type::String)?,
            Some('f') if value.ty.is_float() => call
                .context
                .call("round", vec![call.context.cast(value.clone(), &Type::Double)?, Typed::int(digits)])?,
            Some('d') if value.ty == Type::Void => Typed::null(Type::Int)?,
            _ => continue,
        };
    }
    Ok(reused(datafusion_spark::function::string::format_string(), call.arguments, Type::String))
}

/// `hides` is given a character's position, the length of the text, and the count that the call gave.
fn mask(mut call: Call, signature: &str, hides: fn(usize, usize, usize) -> bool) -> Result<Typed> {
    if let Some(other) = call.arguments.first().filter(|own| !own.ty.is_text()) {
        return Err(Error::unsupported(format!("masking {} is not supported", other.ty)).with_help("cast it to string"));
    }
    let first_sign = 1 + usize::from(signature.contains('i'));
    Ok(textwise(call.name, call.take(signature)?, move |row| {
        let (text, count) = (row.text(0)?, row.integer(1).map_or(4, |own| own.max(0) as usize));
        let sign = |kind: usize| {
            row.text(first_sign + kind).and_then(|own| own.chars().next()).unwrap_or(['X', 'x', 'n'][kind])
        };
        let length = text.chars().count();
        let masked = |(position, c): (usize, char)| {
            let kind = [c.is_uppercase(), c.is_lowercase(), c.is_numeric()].iter().position(|is| *is);
            kind.filter(|_| hides(position, length, count)).map_or(c, sign)
        };
        Some(text.chars().enumerate().map(masked).collect::<String>().into())
    }))
}

/// A pattern of Java's `DecimalFormat`, such as `#,##0.00`.
#[derive(Clone)]
struct Layout {
    prefix: String,
    suffix: String,
    group: usize,
    least_whole: usize,
    least_fraction: usize,
    most_fraction: usize,
}

impl Layout {
    fn with_digits(digits: usize) -> Self {
        let (prefix, suffix) = Default::default();
        Self { prefix, suffix, group: 3, least_whole: 1, least_fraction: digits, most_fraction: digits }
    }

    fn parse(pattern: &str) -> Result<Self> {
        let is_number = |c: char| "#0,.".contains(c);
        let (prefix, rest) = pattern.split_at(pattern.find(is_number).unwrap_or(pattern.len()));
        let (digits, suffix) = rest.split_at(rest.find(|c| !is_number(c)).unwrap_or(rest.len()));
        if digits.is_empty() || suffix.contains(is_number) || pattern.contains(['%', ';', '\'', '‰', '¤']) {
            return Err(Error::unsupported(format!("the number pattern `{pattern}` is not supported")));
        }
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let zeros = |part: &str| part.matches('0').count();
        Ok(Self {
            prefix: prefix.into(),
            suffix: suffix.into(),
            group: whole.rsplit_once(',').map_or(0, |(_, last)| last.len()),
            least_whole: zeros(whole).max(usize::from(!digits.contains('0'))),
            least_fraction: zeros(fraction),
            most_fraction: fraction.len(),
        })
    }

    /// The first argument, rounded half to even. It is an unscaled decimal if it has a `scale`.
    fn spell(&self, row: Row, scale: Option<u8>) -> Option<String> {
        let plain = match scale {
            None => format!("{:.*}", self.most_fraction, Some(row.double(0)?).filter(|own| own.is_finite())?),
            Some(scale) => {
                let kept = self.most_fraction.min(scale.into()) as u8;
                let rounded = rescale(row.exact(0)?, i32::from(kept) - i32::from(scale), Rounding::HalfEven)?;
                spell::to_string(|out| spell::decimal(rounded, kept, out))
            }
        };
        let (sign, unsigned) = plain.split_at(usize::from(plain.starts_with('-')));
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let fraction = format!("{:0<1$}", fraction.trim_end_matches('0'), self.least_fraction);
        let mut whole = format!("{:0>1$}", whole.trim_start_matches('0'), self.least_whole);
        let length = whole.len();
        (self.group..length)
            .step_by(self.group.max(1))
            .filter(|_| self.group > 0)
            .for_each(|from_point| whole.insert(length - from_point, ','));
        Some(format!(
            "{sign}{}{whole}{}{fraction}{}",
            self.prefix,
            if fraction.is_empty() { "" } else { "." },
            self.suffix
        ))
    }
}

fn format_number(mut call: Call) -> Result<Typed> {
    let [value, layout] = call.exactly()?;
    let (value, layout) =
        (number(&call, value)?, if layout.ty.is_text() { layout } else { call.converted(layout, 'i')? });
    let scale = value.ty.as_decimal().map(|(_, scale)| scale);
    Ok(textwise("format_number", vec![value, layout], move |row| {
        let layout = match row.text(1) {
            Some(pattern) => row.require(Layout::parse(pattern))?,
            None => Layout::with_digits(usize::try_from(row.integer(1)?).ok().filter(|digits| *digits <= 340)?),
        };
        layout.spell(row, scale).map(Into::into)
    }))
}
