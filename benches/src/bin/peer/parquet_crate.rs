use std::fs::File;
use std::hint::black_box;
use std::io::stdout;
use std::path::Path;
use std::sync::Arc;

use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::basic::Compression;
use parquet::column::page::Page;
use parquet::file::serialized_reader::SerializedPageReader;
use peer_arrow_ipc::writer::StreamWriter;
use peer_arrow_schema::{DataType, FieldRef, Fields, Schema};
use pilaster_benches::Result;
use pilaster_encoding::codec::Codec;
use rayon::prelude::*;

use crate::{BATCH_ROWS, read_in_parallel};

pub fn open(path: &Path) -> Result<ArrowReaderMetadata> {
    Ok(ArrowReaderMetadata::load(&File::open(path)?, ArrowReaderOptions::new())?)
}

/// String views are the crate's fastest way to read strings.
fn with_string_views(footer: &ArrowReaderMetadata) -> Result<ArrowReaderMetadata> {
    let as_view = |field: &FieldRef| match field.data_type() {
        DataType::Utf8 => Arc::new(field.as_ref().clone().with_data_type(DataType::Utf8View)),
        _ => field.clone(),
    };
    let schema = Schema::new(footer.schema().fields().iter().map(as_view).collect::<Fields>());
    Ok(ArrowReaderMetadata::try_new(footer.metadata().clone(), ArrowReaderOptions::new().with_schema(schema.into()))?)
}

fn reader(path: &Path, footer: &ArrowReaderMetadata) -> Result<ParquetRecordBatchReaderBuilder<File>> {
    let builder = ParquetRecordBatchReaderBuilder::new_with_metadata(File::open(path)?, footer.clone());
    Ok(builder.with_batch_size(BATCH_ROWS))
}

pub fn read(path: &Path) -> Result<()> {
    let footer = with_string_views(&open(path)?)?;
    read_in_parallel(footer.metadata().num_row_groups(), footer.schema().fields().len(), |group, columns| {
        let projection = ProjectionMask::roots(footer.parquet_schema(), columns);
        for batch in reader(path, &footer)?.with_row_groups(vec![group]).with_projection(projection).build()? {
            black_box(batch?);
        }
        Ok(())
    })
}

pub fn print(path: &Path) -> Result<()> {
    let footer = with_string_views(&open(path)?)?;
    let mut out = StreamWriter::try_new_buffered(stdout(), footer.schema())?;
    for batch in reader(path, &footer)?.build()? {
        out.write(&batch?)?;
    }
    Ok(out.finish()?)
}

/// Every page as it is stored: the crate leaves a chunk's pages alone if told that they are not compressed.
pub fn stored_pages(path: &Path) -> Result<Vec<Page>> {
    let file = Arc::new(File::open(path)?);
    let mut pages = Vec::new();
    for group in open(path)?.metadata().row_groups() {
        for chunk in group.columns() {
            let raw = chunk.clone().into_builder().set_compression(Compression::UNCOMPRESSED).build()?;
            for page in SerializedPageReader::new(file.clone(), &raw, group.num_rows() as usize, None)? {
                pages.push(page?);
            }
        }
    }
    Ok(pages)
}

fn compressed_part(page: &Page) -> Option<&[u8]> {
    match page {
        Page::DataPageV2 { buf, def_levels_byte_len, rep_levels_byte_len, is_compressed, .. } => {
            buf.get((def_levels_byte_len + rep_levels_byte_len) as usize..).filter(|_| *is_compressed)
        }
        _ => Some(page.buffer()),
    }
}

pub fn undo_snappy(pages: &[Page]) -> Result<()> {
    pages.par_iter().filter_map(compressed_part).try_for_each_init(Vec::new, |plain, compressed| {
        plain.resize(plain.len().max(snap::raw::decompress_len(compressed)?), 0);
        black_box(Codec::Snappy.decompress(compressed, plain)?);
        Ok(())
    })
}
