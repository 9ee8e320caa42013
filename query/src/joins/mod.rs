//! Chooses how tables are joined: in which order, which side is held in memory, and by which operator.

mod bucket;
mod fence;
mod order;
mod sieve;
mod stop;
mod strategy;

use std::collections::HashMap;

pub(crate) use self::order::order_joins;
pub(crate) use self::sieve::Sieve;
pub(crate) use self::stop::stoppable;
pub(crate) use self::strategy::Strategies;

/// What a hint asks of a table.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Role {
    /// `MAPJOIN`
    Held,
    /// `STREAMTABLE`
    Streamed,
}

/// The side of a join that would be held in memory.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct HeldSide {
    pub bytes: f64,
    pub is_hinted: bool,
    /// It has only a small share of the values that the other side's key has.
    pub is_selective: bool,
}

/// By the names of two columns that it compares, which no other join of the plan does.
pub(crate) type HeldSides = HashMap<(String, String), HeldSide>;

/// What a statement avoids after it has failed for one of these reasons, and is run again.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Caution {
    /// The memory ran out, so joins spill and batches are small.
    pub saves_memory: bool,
    /// A file's rows were not in the bucket or the order that its table declares.
    pub distrusts_buckets: bool,
}

impl Caution {
    /// A more careful way to run a statement that ended in `error`, if there is one.
    pub fn after(self, error: &pilaster_scan::Error) -> Option<Self> {
        use std::io::ErrorKind::OutOfMemory;
        let more = match error.kind() {
            pilaster_scan::ErrorKind::Io(OutOfMemory) => Self { saves_memory: true, ..self },
            _ if error.to_string().contains(bucket::NOT_AS_DECLARED) => Self { distrusts_buckets: true, ..self },
            _ => self,
        };
        (more != self).then_some(more)
    }
}
