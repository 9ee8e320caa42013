//! Kernels for ORC streams.

mod bitpack;
pub mod byte_rle;
pub mod decimal;
pub mod hash;
pub mod rle_read;
pub mod rle_write;

pub use bitpack::Lane;

/// The most values in one integer run.
const MAX_RUN: usize = 512;

/// The bit widths of RLE v2, by their five-bit code.
const WIDTHS: [u8; 32] = [
    1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 26, 28, 30, 32, 40, 48, 56,
    64,
];

/// The code of the narrowest width that holds `bits` bits, which must be at most 64.
#[inline(always)]
fn width_code(bits: u32) -> u8 {
    (match bits {
        0..=24 => bits.saturating_sub(1),
        25..=32 => 24 + (bits - 25) / 2,
        _ => 28 + (bits - 33) / 8,
    }) as u8
}

#[inline(always)]
fn fixed_width(bits: u32) -> u32 {
    WIDTHS[usize::from(width_code(bits))].into()
}
