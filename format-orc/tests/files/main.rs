//! Whole files, written and read by this crate and by `orc-rust`.

#![allow(clippy::unwrap_used)]

mod damage;
mod reading;
mod round_trip;
mod support;
mod writing;
