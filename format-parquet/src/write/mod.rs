//! Writing: a row group is encoded apart from its place in the file, and then appended.

mod appender;
mod bounds;
mod chunk;
mod copy;
mod form;
mod gather;
mod keys;
mod numbers;
mod settings;
mod shred;
mod strings;

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use pilaster_scan::limits;
use pilaster_scan::{PartEncoder, PartLimits, Result, WriteOptions};
use rayon::prelude::*;

pub use appender::RowGroupAppender;
use chunk::EncodedChunk;
pub use copy::{StoredRowGroup, writer_like};
use settings::Settings;
use shred::LeafPath;

use crate::schema::{Mapped, ParquetSchema, map_schema};

/// The two halves of a writer of `schema`, to be joined by [`pilaster_scan::parallel_writer`].
pub fn writer(schema: SchemaRef, options: &WriteOptions) -> Result<(RowGroupEncoder, RowGroupAppender)> {
    writer_of(map_schema(&schema, options)?, options)
}

fn writer_of(mapped: Mapped, options: &WriteOptions) -> Result<(RowGroupEncoder, RowGroupAppender)> {
    let Mapped { schema, stored, warnings } = mapped;
    let schema = Arc::new(schema);
    let encoder = RowGroupEncoder {
        settings: Settings::new(&schema, options)?,
        paths: LeafPath::all(&schema),
        schema: schema.clone(),
    };
    Ok((encoder, RowGroupAppender::new(schema, stored, warnings, options)?))
}

/// Encodes batches as a row group. Many threads may use it at once.
pub struct RowGroupEncoder {
    schema: Arc<ParquetSchema>,
    paths: Vec<LeafPath>,
    settings: Settings,
}

/// A row group's pages and metadata, with offsets that count from the start of each chunk.
#[derive(Clone)]
pub struct EncodedRowGroup {
    rows: u64,
    chunks: Vec<EncodedChunk>,
}

impl PartEncoder for RowGroupEncoder {
    type Part = EncodedRowGroup;

    fn limits(&self) -> PartLimits {
        self.settings.limits
    }

    fn encode(&self, batches: Vec<RecordBatch>) -> Result<EncodedRowGroup> {
        limits::check_rows(&batches)?;
        let rows = batches.iter().map(RecordBatch::num_rows).sum();
        let settings = &self.settings.for_rows(rows);
        let encode_leaf = |(number, path): (usize, &LeafPath)| {
            let leaf = &self.schema.leaves[number];
            let shredded = path.shred(&self.schema, &batches);
            let chunk =
                shredded.and_then(|shredded| chunk::encode(leaf, shredded, rows, settings.blooms[number], settings));
            chunk.map_err(|error| error.in_column(&self.schema.path(number).join(".")))
        };
        // Collected in two steps, so that of several errors the first column's is reported.
        let chunks: Vec<_> = self.paths.par_iter().enumerate().with_max_len(1).map(encode_leaf).collect();
        Ok(EncodedRowGroup { rows: rows as u64, chunks: chunks.into_iter().collect::<Result<_>>()? })
    }
}
