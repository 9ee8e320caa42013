//! Codecs, bit packing, varints, hashes and SIMD kernels for Pilaster.
//!
//! This is the only crate that may use `unsafe`. Every use sits behind a safe function.

#![allow(unsafe_code)]

pub mod arrays;
pub mod codec;
pub mod effort;
mod error;
pub mod flatten;
pub mod orc;
pub mod parquet;
pub mod simd;
pub mod snappy;
pub mod text;
pub mod varint;

pub use error::{Error, Result};
