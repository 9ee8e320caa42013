//! The reading side of a format.

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;

use crate::inspection::{Detail, Inspection};
use crate::predicate::Filter;
use crate::pushdown::ScanStats;
use crate::verify::{RowsDone, Verification};
use crate::{Error, OrderedBatches, Projection, Result, RowSelection, Workers};

/// Keys and values that a file's writer attached to it.
pub type UserMetadata = Vec<(String, Vec<u8>)>;

/// Consecutive rows that decode independently of all others.
///
/// It does its work in `next`, on a worker thread, and is not called again after an error.
pub type Split = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

/// A scan's splits in row order. `next` runs on the consumer's thread, so it should do little.
///
/// Where splits and batches end must not depend on the number of threads: written bytes depend on it.
pub type Splits = Box<dyn Iterator<Item = Result<Split>> + Send>;

/// The part of a file that a scan wants.
#[derive(Debug, Clone, Default)]
pub struct ScanRequest {
    /// The columns.
    pub projection: Projection,
    /// Rows by number. Only given to readers that know their [`TableReader::row_count`].
    pub rows: Option<RowSelection>,
    /// Of those rows, only the ones that pass. It is bound to the reader's schema, and may use any of its columns.
    pub filter: Option<Filter>,
    /// Decode every row before applying the filter. The rows are the same.
    pub no_pushdown: bool,
    /// Where to count what the filter skips.
    pub stats: Option<ScanStats>,
}

/// An open file of any format.
pub trait TableReader: Send + Sync {
    /// The logical types of the columns.
    fn schema(&self) -> SchemaRef;

    /// The schema, but with `Null` wherever inference has met no value, so that other files can decide the type.
    fn observed_schema(&self) -> SchemaRef {
        self.schema()
    }

    /// The number of rows, if it is known without reading them.
    fn row_count(&self) -> Option<u64>;

    /// The user's own metadata, without keys that describe how this particular file is stored.
    fn metadata(&self) -> UserMetadata {
        UserMetadata::new()
    }

    /// Divides the requested rows into splits. With no columns projected, batches still carry their row counts.
    fn splits(&self, request: &ScanRequest) -> Result<Splits>;

    /// The requested rows in order, in any layout, decoded ahead on [`Workers::shared`].
    fn batches(&self, request: &ScanRequest) -> Result<OrderedBatches> {
        Ok(OrderedBatches::new(self.splits(request)?, &Workers::shared()?))
    }

    /// How the file is stored.
    fn inspect(&self, detail: Detail) -> Result<Inspection>;

    /// Decodes everything on the current `rayon` pool, and checks statistics and indexes against it. Text has none.
    fn verify(&self, _progress: RowsDone) -> Result<Verification> {
        Ok(Verification::default())
    }

    /// A reader of the same input whose inferred types hold the value that `error` was about, if there can be one.
    fn widened(&self, _error: &Error) -> Option<Arc<dyn TableReader>> {
        None
    }

    /// True if metadata proves that every timestamp lies in the range of 64-bit nanoseconds.
    fn timestamps_fit_nanoseconds(&self) -> bool {
        false
    }

    /// What the user should hear about the rows read so far, such as how many bad cells became NULL.
    fn warnings(&self) -> Vec<String> {
        Vec::new()
    }
}
