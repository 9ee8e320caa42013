//! Runs of bytes, which also carry booleans.

/// The most bytes that one run takes or gives.
pub const MAX_RUN: usize = 130;
const MAX_LITERALS: usize = 128;

/// Appends the run at the front of `input` to `out` and returns the bytes consumed, or `None` if it is cut off.
#[inline]
pub fn read_run(input: &[u8], out: &mut Vec<u8>) -> Option<usize> {
    let (&header, body) = input.split_first()?;
    if header < 0x80 {
        out.resize(out.len() + usize::from(header) + 3, *body.first()?);
        return Some(2);
    }
    let count = 0x100 - usize::from(header);
    out.extend_from_slice(body.get(..count)?);
    Some(1 + count)
}

/// Appends whole runs that hold `values`.
pub fn write_runs(mut values: &[u8], out: &mut Vec<u8>) {
    // Inside literals, a repeat of three saves nothing.
    let repeats = |four: &[u8]| four[..3] == four[1..];
    while let Some(&first) = values.first() {
        let repeat = values.iter().take(MAX_RUN).take_while(|&&value| value == first).count();
        let taken = if repeat >= 3 {
            out.extend_from_slice(&[repeat as u8 - 3, first]);
            repeat
        } else {
            let most = values.len().min(MAX_LITERALS);
            let count = values.windows(4).take(most).position(repeats).unwrap_or(most);
            out.push((count as u8).wrapping_neg());
            out.extend_from_slice(&values[..count]);
            count
        };
        values = &values[taken..];
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_are_as_in_the_specification_and_read_back() {
        let encode = |values: &[u8]| {
            let mut bytes = Vec::new();
            write_runs(values, &mut bytes);
            bytes
        };
        assert_eq!(encode(&[0; 100]), [0x61, 0x00]);
        assert_eq!(encode(&[0x44, 0x45]), [0xfe, 0x44, 0x45]);

        let values: Vec<u8> = (0..=255).chain([9; 300]).chain([1, 1, 1, 2, 3, 3, 3, 4]).collect();
        let (bytes, mut decoded, mut position) = (encode(&values), Vec::new(), 0);
        while let Some(consumed) = read_run(&bytes[position..], &mut decoded) {
            position += consumed;
        }
        assert_eq!(decoded, values);
    }
}
