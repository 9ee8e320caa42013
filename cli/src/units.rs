//! Sizes, counts and times for people.

use std::time::Duration;

/// `1.5 MB`, in powers of 1000.
pub fn bytes(count: u64) -> String {
    let mut value = count as f64;
    for unit in ["B", "kB", "MB", "GB"] {
        if value < 999.95 {
            return format!("{value:.0$} {unit}", usize::from(unit != "B"));
        }
        value /= 1000.0;
    }
    format!("{value:.1} TB")
}

/// `1,234,567`
pub fn count(number: u64) -> String {
    indicatif::HumanCount(number).to_string()
}

/// `1 file` or `1,200 files`
pub fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

/// `12.5%`
pub fn percent(part: u64, whole: u64) -> String {
    format!("{:.1}%", part as f64 * 100.0 / whole.max(1) as f64)
}

/// `4.2x` or `1,300x`
pub fn ratio(times: f64) -> String {
    if times < 99.95 { format!("{times:.1}x") } else { format!("{}x", count(times.round() as u64)) }
}

pub fn duration(time: Duration) -> String {
    if time.as_secs() == 0 {
        format!("{:.1} ms", time.as_secs_f64() * 1000.0)
    } else {
        format!("{:.2} s", time.as_secs_f64())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes() {
        assert_eq!([999, 1000, 999_999, 1_500_000].map(bytes), ["999 B", "1.0 kB", "1.0 MB", "1.5 MB"]);
    }
}
