//! Spells the usual values of a column many at a time. The rest are left to the speller of single values.

use std::sync::LazyLock;

use pilaster_encoding::simd::vectorized;
use pilaster_encoding::text::{Digits, Point, Span, append_cells};
use pilaster_scan::calendar::SECONDS_PER_DAY;
use pilaster_scan::layout::ByteValues;
use pilaster_scan::spell;

/// The spelled cells of some rows, one column after another.
#[derive(Default)]
pub struct Block {
    pub text: Vec<u8>,
    pub cells: Vec<Span>,
    /// The cells of the latest column that are yet to be spelled, counted within it.
    pub misses: Vec<usize>,
    digits: Digits,
    numbers: Vec<i64>,
    run_values: Vec<i64>,
    run_cells: Vec<Span>,
    ends: Vec<i32>,
}

impl Block {
    pub fn miss_all(&mut self, count: usize) {
        self.cells.resize(self.cells.len() + count, Span::NULL);
        self.misses.extend(0..count);
    }

    /// Integers, or unscaled decimals.
    #[inline(always)]
    pub fn numbers(&mut self, values: impl Iterator<Item = i64>, point: Point) {
        self.numbers.clear();
        self.numbers.extend(values);
        if !self.spell_runs(point) && !self.digits.spell(&self.numbers, point, &mut self.text, &mut self.cells) {
            self.miss_all(self.numbers.len());
        }
    }

    /// Spells each run of equal numbers once, if runs are long enough for that to pay.
    fn spell_runs(&mut self, point: Point) -> bool {
        let numbers = &self.numbers;
        let Some(&first) = numbers.first() else { return false };
        let changes = || numbers.iter().zip(&numbers[1..]).map(|(before, next)| usize::from(before != next));
        let runs = 1 + vectorized(
            #[inline(always)]
            || changes().sum::<usize>(),
        );
        if runs > numbers.len() / 3 {
            return false;
        }
        let run_of_each = || changes().scan(0, |run, change| Some(std::mem::replace(run, *run + change) + change));
        self.run_values.clear();
        self.run_values.resize(runs, first);
        if runs > 1 {
            run_of_each().zip(&numbers[1..]).for_each(|(run, &number)| self.run_values[run] = number);
        }
        self.run_cells.clear();
        if !self.digits.spell(&self.run_values, point, &mut self.text, &mut self.run_cells) {
            return false;
        }
        let second = self.cells.len() + 1;
        self.cells.resize(self.cells.len() + numbers.len(), self.run_cells[0]);
        if runs > 1 {
            self.cells[second..].iter_mut().zip(run_of_each()).for_each(|(cell, run)| *cell = self.run_cells[run]);
        }
        true
    }

    /// Floats below `limit` that have at most `places` decimals. The two must allow only as many digits as every
    /// float of the type gives back: those are then its shortest spelling.
    pub fn floats<F: Copy + Into<f64>>(&mut self, values: &[F], places: usize, limit: f64, narrow: impl Fn(f64) -> F) {
        const ROUNDER: f64 = 1.5 * (1_u64 << 52) as f64;
        let power = 10_f64.powi(places as i32);
        let scaled = |&value: &F| {
            let (value, shifted) = (value.into(), value.into() * power + ROUNDER);
            let is_same = narrow((shifted - ROUNDER) / power).into().to_bits() == value.to_bits();
            let fits = is_same & (value.abs() < limit) & ((value.abs() >= 1e-3) | (value == 0.0));
            if fits { (shifted.to_bits() as i64).wrapping_sub(ROUNDER.to_bits() as i64) } else { i64::MIN }
        };
        if values.iter().take(4).all(|value| scaled(value) == i64::MIN) {
            return self.miss_all(values.len());
        }
        self.numbers.resize(values.len(), 0);
        vectorized(
            #[inline(always)]
            || self.numbers.iter_mut().zip(values).for_each(|(number, value)| *number = scaled(value)),
        );
        for (position, number) in self.numbers.iter_mut().enumerate().filter(|(_, number)| **number == i64::MIN) {
            *number = 0;
            self.misses.push(position);
        }
        self.digits.spell(&self.numbers, Point { places, trims: true }, &mut self.text, &mut self.cells);
    }

    /// Gives each value a slot, which `fill` writes and returns the length of.
    #[inline(always)]
    fn slots<T, const SLOT: usize>(
        &mut self,
        values: impl ExactSizeIterator<Item = T>,
        fill: impl Fn(T, &mut [u8; SLOT]) -> Option<usize>,
    ) {
        let (base, first) = (self.text.len(), self.cells.len());
        self.text.resize(base + values.len() * SLOT, 0);
        self.cells.resize(first + values.len(), Span::NULL);
        let slots = self.text[base..].as_chunks_mut().0.iter_mut().zip(&mut self.cells[first..]);
        for (position, ((slot, cell), value)) in slots.zip(values).enumerate() {
            match fill(value, slot) {
                Some(length) => *cell = Span::new(base + position * SLOT, base + position * SLOT + length),
                None => self.misses.push(position),
            }
        }
    }

    pub fn booleans(&mut self, values: impl Iterator<Item = bool>) {
        let base = self.text.len();
        self.text.extend_from_slice(b"falsetrue");
        let words = [Span::new(base, base + 5), Span::new(base + 5, base + 9)];
        self.cells.extend(values.map(|value| words[usize::from(value)]));
    }

    pub fn dates(&mut self, days: &[i32]) {
        let almanac = &*ALMANAC;
        self.slots(days.iter(), |&days, slot: &mut [u8; 12]| almanac.date(days.into(), slot));
    }

    /// Timestamps from their seconds and nanoseconds, each followed by `zone`.
    #[inline(always)]
    pub fn timestamps(&mut self, values: impl ExactSizeIterator<Item = (i64, u32)>, zone: &[u8]) {
        let (almanac, mut suffix) = (&*ALMANAC, [0; 4]);
        suffix[..zone.len()].copy_from_slice(zone);
        self.slots(values, |(seconds, nanos), slot: &mut [u8; 36]| {
            almanac.date(seconds.div_euclid(SECONDS_PER_DAY), slot.first_chunk_mut()?)?;
            slot[10] = b' ';
            let end = 11
                + spell::clock_into(seconds.rem_euclid(SECONDS_PER_DAY) as u64, nanos, slot[11..].first_chunk_mut()?);
            slot[end..][..4].copy_from_slice(&suffix);
            Some(end + zone.len())
        });
    }

    /// Copies cells of `data`.
    pub fn copies(&mut self, data: &[u8], cells: impl Iterator<Item = Span>) {
        let first = self.cells.len();
        self.cells.extend(cells);
        self.ends.clear();
        append_cells(data, &self.cells[first..], &mut self.text, &mut self.ends);
        for (cell, &end) in self.cells[first..].iter_mut().zip(&self.ends) {
            *cell = Span { start: (end as u32).wrapping_sub(cell.len() as u32), end: end as u32 };
        }
    }

    /// Copies strings that lie end to end.
    pub fn run(&mut self, data: &[u8], offsets: &[i32]) {
        let shift = (self.text.len() as u32).wrapping_sub(offsets[0] as u32);
        let moved = |offset: i32| (offset as u32).wrapping_add(shift);
        self.cells.extend(
            offsets.iter().zip(&offsets[1..]).map(|(&start, &end)| Span { start: moved(start), end: moved(end) }),
        );
        self.text.extend_from_slice(&data[offsets[0] as usize..offsets[offsets.len() - 1] as usize]);
    }
}

/// A copy of a small dictionary with room after it, which lets its entries be copied as whole vectors.
pub fn padded_dictionary(values: ByteValues, entries: usize) -> Option<(Vec<u8>, Vec<Span>)> {
    const SMALL: usize = 16 << 10;
    let flat = values.keys.filter(|keys| entries <= keys.len() / 4).and(Some(values.flat))?;
    let (mut data, mut cells) = (Vec::new(), Vec::with_capacity(entries));
    for entry in (0..entries).map(|entry| flat.get(entry)) {
        cells.push(Some(Span::new(data.len(), data.len() + entry.len())).filter(|cell| cell.end as usize <= SMALL)?);
        data.extend_from_slice(entry);
    }
    data.resize(data.len() + 64, 0);
    Some((data, cells))
}

/// The spelled dates from 1904 to 2099, over which the calendar repeats every four years.
struct Almanac {
    years: [[u8; 4]; 196],
    /// `-MM-DD`, a spare byte, and the year within the cycle.
    cycle: [[u8; 8]; CYCLE_DAYS],
}

const CYCLE_DAYS: usize = 1461;
const START_OF_1904: i64 = -24_107;

static ALMANAC: LazyLock<Almanac> = LazyLock::new(|| {
    let spelled = |day: usize| {
        let mut text = Vec::with_capacity(16);
        spell::date(START_OF_1904 + day as i64, &mut text);
        text
    };
    let day_entry = |day| {
        let text = spelled(day);
        [text[4], text[5], text[6], text[7], text[8], text[9], 0, text[3] - b'4']
    };
    let year_entry = |year| spelled(year * CYCLE_DAYS / 4 + 1).first_chunk().copied().unwrap_or_default();
    Almanac { years: std::array::from_fn(year_entry), cycle: std::array::from_fn(day_entry) }
});

impl Almanac {
    #[inline(always)]
    fn date(&self, days: i64, slot: &mut [u8; 12]) -> Option<usize> {
        let day = u32::try_from(days - START_OF_1904).ok()? as usize;
        let entry = &self.cycle[day % CYCLE_DAYS];
        slot[..4].copy_from_slice(self.years.get(day / CYCLE_DAYS * 4 + usize::from(entry[7]))?);
        slot[4..].copy_from_slice(entry);
        Some(10)
    }
}
