//! Writes each target's seeds to `corpus/TARGET`, where `cargo fuzz` looks for them.

use std::error::Error;
use std::fs;
use std::path::Path;

use parquet::arrow::{ArrowSchemaConverter, ArrowWriter};
use parquet::basic::{Encoding, Type};
use parquet::file::properties::{WriterProperties, WriterVersion};
use pilaster_fuzz::{TARGETS, seeds};

/// Our writer gives every page a checksum, which no mutation gets past. These pages have none, and every encoding.
fn parquet_without_checksums() -> Result<Vec<Vec<u8>>, Box<dyn Error>> {
    use Encoding::*;
    let mut files = Vec::new();
    for batch in seeds::samples().iter().filter(|batch| batch.column_by_name("u").is_none()) {
        for variant in 0..4 {
            let mut properties = WriterProperties::builder()
                .set_writer_version([WriterVersion::PARQUET_1_0, WriterVersion::PARQUET_2_0][variant % 2])
                .set_dictionary_enabled(variant == 3)
                .set_offset_index_disabled(variant == 1)
                .set_write_batch_size(16)
                .set_data_page_row_count_limit(16);
            for column in ArrowSchemaConverter::new().convert(&batch.schema())?.columns() {
                let encodings = match column.physical_type() {
                    Type::BOOLEAN => [PLAIN, RLE, RLE],
                    Type::INT32 | Type::INT64 => [PLAIN, DELTA_BINARY_PACKED, BYTE_STREAM_SPLIT],
                    Type::BYTE_ARRAY => [PLAIN, DELTA_LENGTH_BYTE_ARRAY, DELTA_BYTE_ARRAY],
                    Type::FIXED_LEN_BYTE_ARRAY => [PLAIN, DELTA_BYTE_ARRAY, BYTE_STREAM_SPLIT],
                    _ => [PLAIN, BYTE_STREAM_SPLIT, PLAIN],
                };
                properties = properties.set_column_encoding(column.path().clone(), encodings[variant % 3]);
            }
            let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties.build()))?;
            writer.write(batch)?;
            files.push(writer.into_inner()?);
        }
    }
    Ok(files)
}

fn main() -> Result<(), Box<dyn Error>> {
    for (target, _) in TARGETS {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus").join(target);
        fs::create_dir_all(&folder)?;
        let more = if target == "parquet" { parquet_without_checksums()? } else { Vec::new() };
        for (number, seed) in seeds::of(target).into_iter().chain(more).enumerate() {
            fs::write(folder.join(format!("seed-{number}")), seed)?;
        }
    }
    Ok(())
}
