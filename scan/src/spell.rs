//! Numbers, dates and timestamps as Hive spells them.
//!
//! Eight digits are made at once in one word. All eight bytes are appended, and those not wanted are cut off again.

use crate::calendar::{SECONDS_PER_DAY, civil_from_days};

const ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);
const EIGHT_DIGITS: u64 = 100_000_000;

/// The values of the digits of four numbers below 100, each held in 16 bits.
#[inline(always)]
fn split_pairs(pairs: u64) -> u64 {
    let tens = (pairs * 103) >> 10 & 0x000f_000f_000f_000f;
    tens | (pairs - tens * 10) << 8
}

/// The values of the eight digits of a number below 10^8, the first in the lowest byte.
#[inline(always)]
fn eight_digits(value: u64) -> u64 {
    let high = u64::from(value as u32 / 10_000);
    let fours = high | (value - high * 10_000) << 32;
    let hundreds = (fours * 10_486) >> 20 & 0x0000_007f_0000_007f;
    split_pairs(hundreds | (fours - hundreds * 100) << 16)
}

#[inline(always)]
fn push_word(word: u64, length: usize, out: &mut Vec<u8>) {
    let end = out.len() + length;
    out.extend_from_slice(&word.to_le_bytes());
    out.truncate(end);
}

/// A number below 10^8 in at least `least` digits, which is from 1 to 8.
#[inline(always)]
fn push_short(value: u64, least: usize, out: &mut Vec<u8>) {
    let digits = eight_digits(value);
    let unwanted = (digits | 1 << (64 - 8 * least)).trailing_zeros() as usize / 8;
    push_word((digits | ZEROS) >> (8 * unwanted), 8 - unwanted, out);
}

#[inline(always)]
fn push_minus_if(negative: bool, out: &mut Vec<u8>) {
    push_word(b'-'.into(), negative.into(), out);
}

/// A number in at least `least` digits, which is above 0.
fn push_padded(value: u128, least: usize, out: &mut Vec<u8>) {
    let (high, low) = match u64::try_from(value) {
        Ok(value) => ((value / EIGHT_DIGITS).into(), value % EIGHT_DIGITS),
        Err(_) => (value / u128::from(EIGHT_DIGITS), (value % u128::from(EIGHT_DIGITS)) as u64),
    };
    if high == 0 && least <= 8 {
        return push_short(low, least, out);
    }
    push_padded(high, least.saturating_sub(8).max(1), out);
    push_short(low, 8, out);
}

#[inline(always)]
pub fn unsigned(value: u64, out: &mut Vec<u8>) {
    if value < EIGHT_DIGITS {
        push_short(value, 1, out);
    } else if value < EIGHT_DIGITS * EIGHT_DIGITS {
        push_short(value / EIGHT_DIGITS, 1, out);
        push_short(value % EIGHT_DIGITS, 8, out);
    } else {
        push_padded(value.into(), 1, out);
    }
}

#[inline(always)]
pub fn integer(value: i64, out: &mut Vec<u8>) {
    push_minus_if(value < 0, out);
    unsigned(value.unsigned_abs(), out);
}

/// `2020-02-29`
#[inline(always)]
pub fn date(days: i64, out: &mut Vec<u8>) {
    let (year, month, day) = civil_from_days(days);
    let last_four = year.unsigned_abs() % 10_000;
    if year != last_four as i64 {
        push_minus_if(year < 0, out);
        if year.unsigned_abs() >= 10_000 {
            push_padded((year.unsigned_abs() / 10_000).into(), 1, out);
        }
    }
    let pairs = (last_four / 100) | (last_four % 100) << 16 | u64::from(month) << 32 | u64::from(day) << 48;
    let digits = split_pairs(pairs) | ZEROS;
    let dashes = u64::from_le_bytes(*b"\0\0\0\0-\0\0-");
    push_word(digits & 0xffff_ffff | (digits >> 32 & 0xffff) << 40 | dashes, 8, out);
    push_word(digits >> 48, 2, out);
}

/// `12:34:56.5`: the fraction has no trailing zeros, and there may be more than 24 hours.
#[inline(always)]
pub fn clock(seconds: u64, nanos: u32, out: &mut Vec<u8>) {
    let hours = seconds / 3600;
    if hours >= 100 {
        push_padded((hours / 100).into(), 1, out);
    }
    let mut text = [0; 18];
    let length = clock_into(seconds % 360_000, nanos, &mut text);
    out.extend_from_slice(&text[..length]);
}

/// [`clock`] for less than 100 hours. It returns the length.
#[inline(always)]
pub fn clock_into(seconds: u64, nanos: u32, out: &mut [u8; 18]) -> usize {
    let (minutes, seconds) = (u64::from(seconds as u32 / 60), u64::from(seconds as u32 % 60));
    let digits = split_pairs((minutes / 60) | (minutes % 60) << 16 | seconds << 32);
    let spread = digits & 0xffff | (digits & 0xffff_0000) << 8 | (digits & 0xffff_0000_0000) << 16;
    out[..8].copy_from_slice(&(spread | u64::from_le_bytes(*b"00:00:00")).to_le_bytes());
    if nanos == 0 {
        return 8;
    }
    let (first, rest) = (u64::from(nanos) / EIGHT_DIGITS, eight_digits(u64::from(nanos) % EIGHT_DIGITS));
    (out[8], out[9]) = (b'.', b'0' + first as u8);
    out[10..].copy_from_slice(&(rest | ZEROS).to_le_bytes());
    18 - rest.leading_zeros() as usize / 8
}

/// `2020-02-29 12:34:56.5`
#[inline(always)]
pub fn timestamp(seconds: i64, nanos: u32, out: &mut Vec<u8>) {
    date(seconds.div_euclid(SECONDS_PER_DAY), out);
    out.push(b' ');
    clock(seconds.rem_euclid(SECONDS_PER_DAY) as u64, nanos, out);
}

/// `-0.50`: always `scale` digits after the point.
#[inline(always)]
pub fn decimal(unscaled: i128, scale: u8, out: &mut Vec<u8>) {
    push_minus_if(unscaled < 0, out);
    let (size, scale) = (unscaled.unsigned_abs(), usize::from(scale));
    if !(1..8).contains(&scale) || size >= (EIGHT_DIGITS * EIGHT_DIGITS).into() {
        return long_decimal(size, scale, out);
    }
    let (mut low, mut least) = (size as u64, scale + 1);
    if low >= EIGHT_DIGITS {
        push_short(low / EIGHT_DIGITS, 1, out);
        (low, least) = (low % EIGHT_DIGITS, 8);
    }
    let digits = eight_digits(low);
    let unwanted = (digits | 1 << (64 - 8 * least)).trailing_zeros() as usize / 8;
    push_word((digits | ZEROS) >> (8 * unwanted), 8 - unwanted - scale, out);
    push_word((digits | ZEROS) >> (64 - 8 * scale) << 8 | u64::from(b'.'), scale + 1, out);
}

fn long_decimal(size: u128, scale: usize, out: &mut Vec<u8>) {
    push_padded(size, scale + 1, out);
    if scale > 0 {
        out.insert(out.len() - scale, b'.');
    }
}

/// What one of the functions above writes, as a string.
pub fn to_string(spell: impl FnOnce(&mut Vec<u8>)) -> String {
    let mut text = Vec::new();
    spell(&mut text);
    String::from_utf8_lossy(&text).into_owned()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn numbers_are_spelled_as_the_standard_library_does(bits: i128, shift in 0..128_u32, scale in 0..40_u8) {
            let value: i128 = bits >> shift;
            prop_assert_eq!(to_string(|out| integer(value as i64, out)), (value as i64).to_string());
            for scale in [scale, scale % 9] {
                let mut expected = format!("{:01$}", value.unsigned_abs(), usize::from(scale) + 1);
                expected.insert(expected.len() - usize::from(scale), '.');
                let expected = format!("{}{}", if value < 0 { "-" } else { "" }, expected.trim_end_matches('.'));
                prop_assert_eq!(to_string(|out| decimal(value, scale, out)), expected);
            }
        }
    }

    #[test]
    fn dates_and_times() {
        let stamp = |seconds, nanos| to_string(|out| timestamp(seconds, nanos, out));
        assert_eq!(stamp(1_582_979_696, 500_000_000), "2020-02-29 12:34:56.5");
        assert_eq!(stamp(-1, 1), "1969-12-31 23:59:59.000000001");
        assert_eq!(stamp(-62_135_596_800, 0), "0001-01-01 00:00:00");
        assert_eq!(stamp(253_402_300_800, 120_000), "10000-01-01 00:00:00.00012");
        assert_eq!(to_string(|out| date(-719_529, out)), "-0001-12-31");
        assert_eq!(to_string(|out| clock(100 * 3600 + 61, 0, out)), "100:01:01");
    }
}
