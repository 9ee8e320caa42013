//! Floats as Java prints them up to version 18, which is what Hive runs on.
//!
//! That is nearly always the shortest text that reads back. It is longer for some large values and powers of two,
//! such as `1.23456792E8` and `1.9999999999999998E23`, and only those take the slow way.

use std::io::Write;

use num_bigint::BigUint;

pub trait Float: Copy + Into<f64> + zmij::Float + std::fmt::LowerExp {
    const MANTISSA_BITS: i32;
    /// The power of two of the smallest value.
    const LEAST_EXPONENT: i32;
}

impl Float for f32 {
    const MANTISSA_BITS: i32 = 24;
    const LEAST_EXPONENT: i32 = -149;
}

impl Float for f64 {
    const MANTISSA_BITS: i32 = 53;
    const LEAST_EXPONENT: i32 = -1074;
}

/// The digits of a value, and the power of ten of the first.
type Digits = (Vec<u8>, i32);

/// A positive value, as an odd number times a power of two.
#[derive(Clone, Copy)]
struct Binary {
    odd: u64,
    exponent: i32,
    /// The power of two of the first bit.
    magnitude: i32,
    /// The power of two of the distance to the next value.
    step: i32,
}

/// Writes a finite value.
pub fn write<F: Float>(value: F, out: &mut Vec<u8>) {
    let size = value.into().abs();
    if size == 0.0 || (1e-3..1e7).contains(&size) {
        return out.extend_from_slice(zmij::Buffer::new().format_finite(value).as_bytes());
    }
    let binary = Binary::of::<F>(size);
    let is_subnormal = binary.magnitude - binary.step < F::MANTISSA_BITS - 1;
    let (digits, exponent) = match binary {
        Binary { exponent: 0.., magnitude: ..=62, .. } => binary.whole_digits(),
        // Only here can an end of the rounding interval be a short decimal, which Java never picks.
        Binary { magnitude: 63..140, .. } | Binary { odd: 1, .. } => binary.digits_by_division(),
        _ if is_subnormal => binary.digits_by_division(),
        _ => shortest_digits(value),
    };
    let length = digits.iter().rposition(|&digit| digit != b'0').unwrap_or(0) + 1;
    out.extend((value.into() < 0.0).then_some(b'-'));
    out.extend([digits[0], b'.']);
    out.extend_from_slice(if length > 1 { &digits[1..length] } else { b"0" });
    let _ = write!(out, "E{exponent}");
}

fn shortest_digits(value: impl Float) -> Digits {
    let mut buffer = zmij::Buffer::new();
    let text = buffer.format_finite(value).trim_start_matches('-');
    let (mantissa, exponent) = text.split_once('e').unwrap_or((text, "0"));
    let whole = mantissa.find('.').unwrap_or(mantissa.len()) as i32;
    let digits = mantissa.bytes().filter(u8::is_ascii_digit);
    let zeros = digits.clone().take_while(|&digit| digit == b'0').count();
    (digits.skip(zeros).collect(), exponent.parse().unwrap_or(0) + whole - 1 - zeros as i32)
}

impl Binary {
    fn of<F: Float>(size: f64) -> Self {
        let (biased, fraction) = ((size.to_bits() >> 52) as i32, size.to_bits() & ((1 << 52) - 1));
        let mantissa = fraction | u64::from(biased > 0) << 52;
        let (odd, exponent) =
            (mantissa >> mantissa.trailing_zeros(), biased.max(1) - 1075 + mantissa.trailing_zeros() as i32);
        let magnitude = exponent + odd.ilog2() as i32;
        Self { odd, exponent, magnitude, step: (magnitude + 1 - F::MANTISSA_BITS).max(F::LEAST_EXPONENT) }
    }

    /// An integer keeps all its digits but those below a quarter of a step.
    fn whole_digits(self) -> Digits {
        let unit = 10_u64.pow((1_u64 << (self.step - 2).max(0)).ilog10());
        let digits = (((self.odd << self.exponent) + unit / 2) / unit * unit).to_string().into_bytes();
        let exponent = digits.len() as i32 - 1;
        (digits, exponent)
    }

    /// Makes digits until the rest is within the margin: half a step, or a quarter for a power of two.
    fn digits_by_division(self) -> Digits {
        let margin_exponent = self.step - 1 - i32::from(self.odd == 1);
        let leading = self.odd as f64 / (1_u64 << self.odd.ilog2()) as f64;
        let estimate =
            (leading - 1.5) * 0.289_529_654 + 0.176_091_259 + f64::from(self.magnitude) * std::f64::consts::LOG10_2;
        let exponent = estimate.floor() as i32;

        // The value is `rest / unit` times ten to `exponent`, with the powers of two that all share taken out.
        let shared = margin_exponent.min(exponent);
        let power = |twos: i32, fives: i32| BigUint::from(5_u8).pow(fives.max(0) as u32) << (twos - shared);
        let (mut rest, mut margin) = (power(self.exponent, -exponent) * self.odd, power(margin_exponent, -exponent));
        let unit = power(exponent, exponent);
        let ten_units = &unit * 10_u8;
        // Java works in `long` where the numbers start out fitting one, and lets the margin overflow.
        let rest_bits = u64::from(self.odd.ilog2()) + power(self.exponent, -exponent).bits() + u64::from(exponent < 0);
        let is_long = rest_bits < 64 && ten_units.bits() < 64;

        let mut digits = Vec::new();
        let round_up = loop {
            let digit = u8::try_from(&rest / &unit).unwrap_or(0);
            (rest, margin) = (rest % &unit * 10_u8, margin * 10_u8);
            let (mut low, mut high) = (rest < margin, &rest + &margin > ten_units);
            if is_long && (&rest + &margin).bits() > 63 {
                (low, high) = if margin.bits() > 63 { (true, true) } else { (low, false) };
            } else if !is_long {
                high |= &rest + &margin == ten_units;
            }
            digits.push(b'0' + digit);
            // Scientific notation always gets a second digit.
            if (low || high) && digits.len() > 1 {
                break high && (!low || (&rest * 2_u8, digit % 2) > (ten_units, 0));
            }
        };
        if round_up {
            let nines = digits.iter().rev().take_while(|&&digit| digit == b'9').count();
            digits.truncate(digits.len() - nines);
            match digits.last_mut() {
                Some(last) => *last += 1,
                None => return (vec![b'1'], exponent + 1),
            }
        }
        // The estimate may have been one too high.
        if digits[0] == b'0' { (digits.split_off(1), exponent - 1) } else { (digits, exponent) }
    }
}

#[cfg(test)]
mod tests {
    use pilaster_scan::spell::to_string;

    use super::*;

    #[test]
    fn java_s_own_spellings_come_back() {
        for text in [
            "-0.0",
            "0.001",
            "9.0E-4",
            "9999999.0",
            "1.0E7",
            "1.23456789125E8",
            "1.0E21",
            "-1.5E-10",
            "4.9E-324",
            "1.9999999999999998E23",
            "1.7976931348623157E308",
        ] {
            assert_eq!(to_string(|out| write(text.parse::<f64>().unwrap(), out)), text);
        }
        for text in ["0.1", "1.23456792E8", "1.6777216E7", "1.0E21", "1.4E-45", "3.4028235E38", "1.17549435E-38"] {
            assert_eq!(to_string(|out| write(text.parse::<f32>().unwrap(), out)), text);
        }
    }
}
