use std::fs::File;
use std::hint::black_box;
use std::io::stdout;
use std::path::Path;

use arrow_ipc::writer::StreamWriter;
use orc_rust::ArrowReaderBuilder;
use orc_rust::projection::ProjectionMask;
use orc_rust::schema::TimestampPrecision;
use pilaster_benches::Result;

use crate::{BATCH_ROWS, read_in_parallel};

fn open(path: &Path) -> Result<ArrowReaderBuilder<File>> {
    Ok(ArrowReaderBuilder::try_new(File::open(path)?)?.with_batch_size(BATCH_ROWS))
}

pub fn read(path: &Path) -> Result<()> {
    let opened = open(path)?;
    let (stripes, root) = (opened.file_metadata().stripe_metadatas(), opened.file_metadata().root_data_type());
    read_in_parallel(stripes.len(), root.children().len(), |stripe, columns| {
        let start = stripes[stripe].offset() as usize;
        let ids = root.children()[columns].iter().map(|column| column.data_type().column_index());
        let reader = open(path)?.with_file_byte_range(start..start + 1);
        for batch in reader.with_projection(ProjectionMask::roots(root, ids)).build() {
            black_box(batch?);
        }
        Ok(())
    })
}

pub fn print(path: &Path, precision: TimestampPrecision) -> Result<()> {
    let builder = open(path)?.with_timestamp_precision(precision);
    let mut out = StreamWriter::try_new_buffered(stdout(), &builder.schema())?;
    for batch in builder.build() {
        out.write(&batch?)?;
    }
    Ok(out.finish()?)
}
