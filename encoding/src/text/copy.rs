//! Copies many short cells. Each copy moves whole vectors, and the next one overwrites the excess.

use std::ptr::copy_nonoverlapping;

use super::Span;
use crate::simd::vectorized;

pub const JOIN_PADDING: usize = 32;

/// The sum of the lengths, and the greatest.
#[inline(always)]
fn lengths(cells: &[Span]) -> (usize, u32) {
    cells.iter().fold((0, 0), |(total, longest), cell| (total + cell.len(), longest.max(cell.len() as u32)))
}

/// Copies `length` bytes in steps of `WIDTH`, or unless `LONG` in one step.
///
/// # Safety
/// Both sides must have `WIDTH` bytes, and if `LONG` another `length`. They must not overlap.
#[inline(always)]
unsafe fn copy_cell<const WIDTH: usize, const LONG: bool>(from: *const u8, to: *mut u8, length: usize) {
    // The first step stands apart because the compiler turns the loop into a call.
    // SAFETY: each step starts at zero or below `length`.
    unsafe {
        copy_nonoverlapping(from, to, WIDTH);
        let mut done = WIDTH;
        while LONG && done < length {
            copy_nonoverlapping(from.add(done), to.add(done), WIDTH);
            done += WIDTH;
        }
    }
}

/// It is out of line so that the compiler cannot merge it with [`copy_cell`] into one call.
///
/// # Safety
/// `to` must have room for `bytes`, outside them.
#[inline(never)]
unsafe fn copy_exactly(bytes: &[u8], to: *mut u8) {
    // SAFETY: the caller vouches for `to`.
    unsafe { copy_nonoverlapping(bytes.as_ptr(), to, bytes.len()) };
}

/// Appends the bytes of each cell to `data`, and where it then ends to `offsets`.
pub fn append_cells(text: &[u8], cells: &[Span], data: &mut Vec<u8>, offsets: &mut Vec<i32>) {
    vectorized(
        #[inline(always)]
        || match lengths(cells) {
            (total, ..=16) => append::<16, false>(text, cells, total, data, offsets),
            (total, 17..=32) => append::<32, false>(text, cells, total, data, offsets),
            // A step that most cells fit spares a branch that cannot be foreseen.
            (total, _) if total <= 22 * cells.len() => append::<32, true>(text, cells, total, data, offsets),
            (total, _) => append::<64, true>(text, cells, total, data, offsets),
        },
    );
}

/// `total` is the sum of the lengths. Unless `LONG`, none exceeds `WIDTH`.
#[inline(always)]
fn append<const WIDTH: usize, const LONG: bool>(
    text: &[u8],
    cells: &[Span],
    total: usize,
    data: &mut Vec<u8>,
    offsets: &mut Vec<i32>,
) {
    data.reserve(total + WIDTH);
    offsets.reserve(cells.len());
    let (base, mut end) = (data.as_mut_ptr(), data.len());
    for (&cell, offset) in cells.iter().zip(offsets.spare_capacity_mut()) {
        let (start, length) = (cell.start as usize, cell.len());
        // SAFETY: room was reserved for the sum of the lengths and one step, and each source is checked here.
        unsafe {
            if start as u64 + (if LONG { length as u64 } else { 0 }) + WIDTH as u64 <= text.len() as u64 {
                copy_cell::<WIDTH, LONG>(text.as_ptr().add(start), base.add(end), length);
            } else if length > 0 {
                copy_exactly(&text[start..][..length], base.add(end));
            }
        }
        end += length;
        offset.write(end as i32);
    }
    // SAFETY: the cells were written end to end up to `end`, with an offset for each.
    unsafe {
        data.set_len(end);
        offsets.set_len(offsets.len() + cells.len());
    }
}

/// Appends the cell of `column`, which is not the first, from each row of `width` field ends.
pub fn gather(ends: &[u32], width: usize, column: usize, cells: &mut Vec<Span>) {
    assert!((1..width).contains(&column), "the column has a field end before it and one after it");
    cells.extend((0..ends.len() / width).map(move |row| {
        // SAFETY: the row lies within `ends`, and both `column - 1` and `column` within the row.
        let [before, end] = unsafe { ends.as_ptr().add(row * width + column - 1).cast::<[u32; 2]>().read() };
        Span { start: before.wrapping_add(1), end }
    }));
}

/// Appends `rows` lines to `out`. `cells` holds one column after another.
///
/// It is quick if `text` has [`JOIN_PADDING`] bytes after the last cell.
pub fn join_rows(text: &[u8], cells: &[Span], rows: usize, delimiter: u8, out: &mut Vec<u8>) {
    vectorized(
        #[inline(always)]
        move || {
            let cells = &cells[..cells.len().checked_div(rows).unwrap_or(0) * rows];
            let bounds = cells.iter().fold(0, |largest, cell| largest.max(cell.start).max(cell.end));
            let (total, longest) = lengths(cells);
            if cells.is_empty() || bounds.max(longest) as usize + JOIN_PADDING > text.len().min(i32::MAX as usize) {
                return join_plainly(text, cells, rows, delimiter, out);
            }
            out.reserve(total + cells.len() + JOIN_PADDING);
            // SAFETY: no cell ends before it starts, since its length would then exceed `i32::MAX`. So each lies in
            // `text` with the padding after it. Room was reserved for the cells, a byte after each and the padding.
            unsafe {
                let to = out.as_mut_ptr().add(out.len());
                match longest {
                    ..=16 => join::<16, false>(text, cells, rows, delimiter, to),
                    17..=32 => join::<32, false>(text, cells, rows, delimiter, to),
                    _ => join::<32, true>(text, cells, rows, delimiter, to),
                }
                out.set_len(out.len() + total + cells.len());
            }
        },
    );
}

fn join_plainly(text: &[u8], cells: &[Span], rows: usize, delimiter: u8, out: &mut Vec<u8>) {
    for row in 0..rows {
        let cells: Vec<&[u8]> = cells.iter().skip(row).step_by(rows).map(|cell| cell.of(text)).collect();
        out.extend(cells.join(&delimiter).into_iter().chain([b'\n']));
    }
}

/// # Safety
/// `cells` must be one or more whole columns, each cell within `text` and `WIDTH` bytes before its end. `to` must have
/// room for the lines and `WIDTH` bytes more. Unless `LONG`, no cell may be longer than `WIDTH`.
#[inline(always)]
unsafe fn join<const WIDTH: usize, const LONG: bool>(
    text: &[u8],
    cells: &[Span],
    rows: usize,
    delimiter: u8,
    mut to: *mut u8,
) {
    // SAFETY: no copy goes more than `WIDTH` bytes past its cell. Every row has a delimiter for the newline to replace.
    unsafe {
        for row in 0..rows {
            let mut position = row;
            while let Some(&cell) = cells.get(position) {
                copy_cell::<WIDTH, LONG>(text.as_ptr().add(cell.start as usize), to, cell.len());
                to.add(cell.len()).write(delimiter);
                (to, position) = (to.add(cell.len() + 1), position + rows);
            }
            to.sub(1).write(b'\n');
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn cells_are_gathered_from_whole_rows() {
        let mut cells = Vec::new();
        gather(&[1, 3, 6, 7, 8, 12, 14], 3, 2, &mut cells);
        assert_eq!(cells, [Span::new(4, 6), Span::new(9, 12)]);
    }

    proptest! {
        #[test]
        fn copies_equal_plain_joins(pairs in prop::collection::vec(["[a-z]{0,5}", "[a-z]{0,16}|[a-z]{0,32}|[a-z]{0,100}"], 0..9)) {
            let values: Vec<&str> = (0..2).flat_map(|column| pairs.iter().map(move |row| &*row[column])).collect();
            let (text, mut end) = (values.concat(), 0);
            let span = |value: &&str| if value.is_empty() { Span::NULL } else { Span::new(end, { end += value.len(); end }) };
            let cells: Vec<Span> = values.iter().map(span).collect();

            let (mut data, mut offsets) = (Vec::new(), vec![0]);
            append_cells(text.as_bytes(), &cells, &mut data, &mut offsets);
            let copied: Vec<&[u8]> = offsets.windows(2).map(|ends| &data[ends[0] as usize..ends[1] as usize]).collect();
            prop_assert_eq!(copied, values.iter().map(|value| value.as_bytes()).collect::<Vec<_>>());

            let cells: Vec<Span> = cells.iter().map(|&cell| if cell.is_null() { Span::default() } else { cell }).collect();
            for padding in [0, JOIN_PADDING] {
                let mut lines = Vec::new();
                join_rows((text.clone() + &" ".repeat(padding)).as_bytes(), &cells, pairs.len(), b'|', &mut lines);
                prop_assert_eq!(lines, pairs.iter().map(|row| row.join("|") + "\n").collect::<String>().into_bytes());
            }
        }
    }
}
