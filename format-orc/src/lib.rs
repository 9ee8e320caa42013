//! Apache ORC reader and writer.
//!
//! [`OrcReader`] is a [`TableReader`](pilaster_scan::TableReader); [`writer`] gives the two halves that
//! [`parallel_writer`](pilaster_scan::parallel_writer) joins.

mod bloom;
mod compression;
mod proto;
mod read;
mod schema;
mod write;

pub use read::OrcReader;
pub use write::{EncodedStripe, StoredStripe, StripeAppender, StripeEncoder, writer};

const MAGIC: &[u8] = b"ORC";

/// Our `writer` in the footer. It is unassigned, so readers assume none of other writers' old faults.
const WRITER_ID: u32 = 80;

/// 2015-01-01 00:00:00 as a Unix time. Timestamps count from that wall clock in the stripe's zone.
const TIMESTAMP_EPOCH: i64 = 1_420_070_400;
