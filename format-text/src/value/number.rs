//! Integers, decimals and floats in every accepted spelling.

use std::borrow::Cow;

use super::{Cause, Misfit, Parsed, Spelling, exactly};

/// Every integer up to this is a double.
pub const EXACT_IN_DOUBLE: u64 = 1 << 53;
/// A double gives back any number of this many digits.
const DOUBLE_DIGITS: usize = 15;

/// The powers of ten that a double holds exactly.
pub const POWERS_OF_TEN: [f64; 23] = [
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20,
    1e21, 1e22,
];

/// The parts of a number as programs write it.
#[derive(Debug, Clone, Copy)]
pub struct Number<'a> {
    pub sign: Option<u8>,
    pub whole: &'a [u8],
    /// The digits after the point, if there is one.
    pub fraction: Option<&'a [u8]>,
    pub exponent: Option<i32>,
}

pub fn split_digits(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.iter().position(|byte| !byte.is_ascii_digit()).unwrap_or(text.len()))
}

impl<'a> Number<'a> {
    pub fn split(text: &'a [u8]) -> Option<Self> {
        let sign = text.first().copied().filter(|sign| matches!(sign, b'-' | b'+'));
        let (whole, rest) = split_digits(&text[usize::from(sign.is_some())..]);
        let (fraction, rest) = match rest.strip_prefix(b".").map(split_digits) {
            Some((fraction, rest)) => (Some(fraction), rest),
            None => (None, rest),
        };
        let exponent = match rest {
            [] => None,
            [b'e' | b'E', exponent @ ..] => Some(str::from_utf8(exponent).ok()?.parse::<i16>().ok()?.into()),
            _ => return None,
        };
        Some(Self { sign, whole, fraction, exponent }).filter(|number| number.digits().next().is_some())
    }

    fn digits(&self) -> impl DoubleEndedIterator<Item = u8> + Clone {
        self.whole.iter().chain(self.fraction.unwrap_or_default()).map(|digit| digit - b'0')
    }

    fn significant_digits(&self) -> impl Iterator<Item = u8> + Clone {
        let zeros = self.digits().rev().take_while(|&digit| digit == 0).count();
        self.digits().take(self.length() - zeros).skip_while(|&digit| digit == 0)
    }

    fn length(&self) -> usize {
        self.whole.len() + self.fraction.map_or(0, <[u8]>::len)
    }

    pub fn is_integer(&self) -> bool {
        self.fraction.is_none() && self.exponent.is_none()
    }

    /// `007`, `+4930123` and `12E345` are more likely codes than quantities, and `1.` an ordinal.
    pub fn may_be_code(&self) -> bool {
        let padded = self.whole.len() > 1 && self.whole[0] == b'0';
        let long_mantissa = self.exponent.is_some() && self.fraction.is_none() && self.whole.len() > 1;
        padded || long_mantissa || self.sign == Some(b'+') && self.is_integer() || self.fraction == Some(&[])
    }

    /// The digits that the value has after its point, as written.
    pub fn scale(&self) -> i64 {
        self.fraction.map_or(0, <[u8]>::len) as i64 - i64::from(self.exponent.unwrap_or(0))
    }

    /// The digits that the value needs before its point.
    pub fn whole_digits(&self) -> i64 {
        ((self.length() - self.digits().take_while(|&digit| digit == 0).count()) as i64 - self.scale()).max(0)
    }

    /// The value times `10^scale`, cut off or rounded half away from zero, and whether that is exact.
    pub fn scaled(&self, scale: i8, round: bool) -> Result<(i128, bool), Cause> {
        let shift = i64::from(scale) - self.scale();
        let kept = (self.length() as i64 + shift).clamp(0, self.length() as i64) as usize;
        let mut digits = self.digits();
        let head = digits.by_ref().take(kept.min(19)).fold(0_u64, |value, digit| value * 10 + u64::from(digit));
        let mut value = i128::from(head);
        for digit in digits.by_ref().take(kept.saturating_sub(19)).chain((0..shift.min(39)).map(|_| 0)) {
            value = value.checked_mul(10).and_then(|value| value.checked_add(digit.into())).ok_or(Cause::OutOfRange)?;
        }
        let exact = digits.clone().all(|digit| digit == 0);
        if round && self.length() as i64 + shift >= 0 && digits.next() >= Some(5) {
            value = value.saturating_add(1);
        }
        Ok((if self.sign == Some(b'-') { -value } else { value }, exact))
    }

    /// Whether any double gives back this many digits.
    pub fn is_short(&self) -> bool {
        self.exponent.is_none() && self.length() <= DOUBLE_DIGITS
    }

    /// Whether `double`, which was read from this number, gives back all of its digits.
    pub fn survives_as(&self, double: f64) -> bool {
        if self.is_integer() {
            return self.scaled(0, false).is_ok_and(|(value, _)| value.unsigned_abs() <= EXACT_IN_DOUBLE.into());
        }
        if self.is_short() {
            return true;
        }
        let power = usize::try_from(self.scale()).ok().and_then(|scale| POWERS_OF_TEN.get(scale));
        let digits = || self.digits().fold(0, |value, digit| value * 10 + i64::from(digit));
        if power.filter(|_| self.length() <= 18).and_then(|&power| quotient(digits(), power))
            == Some((double.abs(), true))
        {
            return true;
        }
        let count = self.significant_digits().count();
        let gives_back = |text: &str| {
            Number::split(text.as_bytes()).is_some_and(|back| back.significant_digits().eq(self.significant_digits()))
        };
        double.is_normal() && count <= DOUBLE_DIGITS
            || gives_back(zmij::Buffer::new().format(double))
            || count <= 20 && gives_back(&format!("{double:.*e}", count.saturating_sub(1)))
    }
}

/// The double nearest to `digits / power`, unless that is too close to call, and whether it is within half a unit of
/// the last digit. `digits` is below 2^62, and `power` is exact.
#[inline(always)]
pub fn quotient(digits: i64, power: f64) -> Option<(f64, bool)> {
    // Dekker's halves have 26 bits each, so their products are exact and give what rounding took from a product.
    let halves = |value: f64| {
        let spread = value * 134_217_729.0;
        let high = spread - (spread - value);
        (high, value - high)
    };
    let rounded = digits as f64;
    let guess = rounded / power;
    let ((a, b), (c, d), product) = (halves(guess), halves(power), guess * power);
    let rest = (rounded - product) - (((a * c - product) + a * d + b * c) + b * d) + (digits - rounded as i64) as f64;
    let step = rest / power;
    let nearest = guess + step * (1.0 + 1e-9);
    (nearest == guess + step * (1.0 - 1e-9)).then_some((nearest, (rest - (nearest - guess) * power).abs() < 0.499))
}

/// `cell` as programs write numbers, if it is one that is written for people.
pub fn plain<'a>(cell: &'a [u8], spelling: &Spelling) -> Result<Cow<'a, [u8]>, Cause> {
    let cell = spelling.trimmed(cell);
    let is_usual = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'-' | b'+');
    if !spelling.lenient || spelling.point() == Some(b'.') && cell.last() != Some(&b'-') && cell.iter().all(is_usual) {
        return Ok(Cow::Borrowed(cell));
    }
    match (spelling.decimal_mark, mark_shown_by(cell)) {
        (None, None)
            if (cell.contains(&b',') || spelling.doubts_point && cell.contains(&b'.'))
                && is_number_with(b',', cell) =>
        {
            Err(Cause::AmbiguousComma)
        }
        _ => respell(cell, spelling.point().unwrap_or(b'.'), spelling).map(Cow::Owned).ok_or(Cause::Unreadable),
    }
}

/// The decimal mark that `cell` must have, if it is a number with one mark and none with the other.
pub fn mark_shown_by(cell: &[u8]) -> Option<u8> {
    memchr::memchr2(b'.', b',', cell)?;
    match (is_number_with(b'.', cell), is_number_with(b',', cell)) {
        (true, false) => Some(b'.'),
        (false, true) => Some(b','),
        _ => None,
    }
}

fn is_number_with(mark: u8, cell: &[u8]) -> bool {
    respell(cell, mark, &Spelling::default()).is_some_and(|text| Number::split(&text).is_some())
}

/// Undoes grouped digits, the decimal `mark` and other ways to write a minus.
fn respell(cell: &[u8], mark: u8, spelling: &Spelling) -> Option<Vec<u8>> {
    let text = str::from_utf8(cell).ok()?.trim();
    let as_in_accounts = || text.strip_suffix('-').or_else(|| text.strip_prefix('(')?.strip_suffix(')'));
    let negated = text.strip_prefix(['-', '\u{2212}']).or_else(|| as_in_accounts().filter(|_| !spelling.inferred));
    let size = negated.unwrap_or(text);
    let (whole, fraction) = size.split_at(size.find(char::from(mark)).unwrap_or(size.len()));
    let other_mark = if mark == b'.' { ',' } else { '.' };
    // Plain spaces also divide telephone and account numbers.
    let is_grouping = |c| [other_mark, '\'', '\u{a0}', '\u{202f}'].contains(&c) || c == ' ' && !spelling.inferred;
    let mut groups = whole.split(is_grouping);
    let first = groups.next()?;
    let mut plain = [if negated.is_some() { "-" } else { "" }, first].concat();
    for group in groups {
        if group.len() != 3 || !(1..=3).contains(&first.len()) || first.starts_with('0') {
            return None;
        }
        plain.push_str(group);
    }
    plain.push_str(&fraction.replacen(char::from(mark), ".", 1));
    Some(plain.into_bytes())
}

/// The value times `10^scale`, and whether that is exact. Hive cuts off an integer and rounds a decimal.
pub fn scaled(cell: &[u8], spelling: &Spelling, scale: Option<i8>) -> Result<(i128, bool), Cause> {
    let text = plain(cell, spelling)?;
    let number = Number::split(&text).ok_or(Cause::Unreadable)?;
    let unwanted = match (spelling.inferred, scale) {
        (true, None) => number.may_be_code() || !number.is_integer(),
        (true, Some(_)) => number.may_be_code(),
        (false, None) => number.exponent.is_some() && !spelling.lenient,
        (false, Some(_)) => false,
    };
    if unwanted { Err(Cause::Unreadable) } else { number.scaled(scale.unwrap_or(0), scale.is_some()) }
}

pub fn is_infinity_or_nan(text: &[u8]) -> bool {
    matches!(text, b"NaN" | b"nan" | b"Infinity" | b"-Infinity" | b"inf" | b"-inf" | b"Inf" | b"-Inf")
}

pub fn float<F: fast_float2::FastFloat + Into<f64>>(cell: &[u8], spelling: &Spelling) -> Parsed<F> {
    let (text, value) = match fast_float2::parse::<F, _>(cell) {
        Ok(value) if spelling.point() == Some(b'.') => (Cow::Borrowed(cell), value),
        _ => {
            let text = plain(cell.trim_ascii(), spelling)?;
            // Java allows a letter for the type.
            let digits = match &text[..] {
                [digits @ .., b'd' | b'D' | b'f' | b'F'] if !spelling.lenient => digits,
                digits => digits,
            };
            let value = fast_float2::parse::<F, _>(digits).map_err(|_| Cause::Unreadable)?;
            (text, value)
        }
    };
    if spelling.inferred {
        let kept = Number::split(&text).map(|number| !number.may_be_code() && number.survives_as(value.into()));
        return exactly(value, kept.unwrap_or_else(|| is_infinity_or_nan(&text)));
    }
    if value.into().is_finite() {
        return Ok(value);
    }
    if text.iter().any(u8::is_ascii_digit) {
        return Err(Misfit { cause: Cause::OutOfRange, instead: Some(value) });
    }
    if spelling.only_java_words
        && !matches!(&text[..], [b'+' | b'-', word @ ..] | word if word == b"NaN" || word == b"Infinity")
    {
        return Err(Cause::Unreadable.into());
    }
    Ok(value)
}
