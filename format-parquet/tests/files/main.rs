//! Whole files, checked against the `parquet` crate in both directions.

#![allow(clippy::unwrap_used, clippy::panic)]

mod damage;
mod old_shapes;
mod pruning;
mod reading;
mod support;
mod writing;
