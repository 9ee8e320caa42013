//! Kernels for Parquet pages, one file an encoding.

pub mod alp;
pub mod bits;
pub mod delta;
pub mod framing;
pub mod gather;
pub mod hybrid;
pub mod levels;
pub mod stream_split;
pub mod views;

use crate::{Error, Result};

/// An empty vector with room for `count` values. Runs let few bytes stand for many values, so this may be refused.
pub fn room_for<T>(count: usize) -> Result<Vec<T>> {
    let mut values = Vec::new();
    values.try_reserve_exact(count).map_err(|_| Error::Corrupt("a page declares more values than memory holds"))?;
    Ok(values)
}
