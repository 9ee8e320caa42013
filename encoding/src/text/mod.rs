//! Kernels for delimited text.

mod copy;
mod digits;
mod index;
mod numbers;

use std::ops::Range;

pub use copy::{JOIN_PADDING, append_cells, gather, join_rows};
pub use digits::{Digits, Point};
pub use index::{Index, Syntax, find_any};
pub use numbers::{NumberForm, Numbers};

/// Where a cell lies in a block of text.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// A cell with no value. It is empty and lies outside every text.
    pub const NULL: Self = Self { start: u32::MAX, end: u32::MAX };

    #[inline(always)]
    pub fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    #[inline(always)]
    pub fn is_null(self) -> bool {
        self.start == u32::MAX
    }

    #[inline(always)]
    pub fn len(self) -> usize {
        self.end.wrapping_sub(self.start) as usize
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.start == self.end
    }

    #[inline(always)]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// The cell's bytes. [`Span::NULL`] has none.
    #[inline(always)]
    pub fn of(self, text: &[u8]) -> &[u8] {
        text.get(self.range()).unwrap_or_default()
    }

    /// `N` bytes from the cell's start, whatever its length, if the text has that many.
    #[inline(always)]
    pub fn window<const N: usize>(self, text: &[u8]) -> Option<&[u8; N]> {
        text.get(self.start as usize..(self.start as usize).checked_add(N)?)?.first_chunk()
    }
}
