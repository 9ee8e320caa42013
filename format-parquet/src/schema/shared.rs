//! The files of a table mostly have one schema, which is then built and held once.

use std::cell::RefCell;
use std::sync::Arc;

use pilaster_scan::Result;

use super::{ParquetSchema, StoredSchema};
use crate::metadata::Element;

/// A thread keeps its last schema for good, so that must be small.
const MOST_ELEMENTS: usize = 2000;
const MOST_STORED_BYTES: usize = 256 << 10;

struct Built {
    schema: Arc<ParquetSchema>,
    stored: Option<Vec<u8>>,
    is_damaged: bool,
}

thread_local! {
    static LAST: RefCell<Option<Built>> = const { RefCell::new(None) };
}

/// The schema of a footer, and whether its `stored` Arrow schema is damaged.
pub fn shared_schema(elements: Vec<Element>, stored: Option<&[u8]>) -> Result<(Arc<ParquetSchema>, bool)> {
    LAST.with_borrow_mut(|last| {
        if let Some(last) =
            last.as_ref().filter(|last| last.schema.elements == elements && last.stored.as_deref() == stored)
        {
            return Ok((last.schema.clone(), last.is_damaged));
        }
        let mut scratch = Vec::new();
        let decoded = stored.map(|value| StoredSchema::decode(value, &mut scratch));
        let (schema, is_damaged) =
            (Arc::new(ParquetSchema::new(elements, decoded.flatten())?), matches!(decoded, Some(None)));
        if schema.elements.len() <= MOST_ELEMENTS && stored.map_or(0, <[u8]>::len) <= MOST_STORED_BYTES {
            *last = Some(Built { schema: schema.clone(), stored: stored.map(<[u8]>::to_vec), is_damaged });
        }
        Ok((schema, is_damaged))
    })
}
