use std::sync::Arc;

use arrow_schema::SchemaRef;
use pilaster_scan::{Compression, Result, TableWriter, Workers};
pub(crate) use pilaster_text::codec_of_suffix;
use pilaster_text::{HiveSerde, TextFormat, TextInput, TextOptions, TextReader, text_writer};

use super::{HiveStorage, Opened};
use crate::ddl::string_literal;
use crate::input::Content;

pub(crate) fn open(
    content: Content,
    format: TextFormat,
    compression: Option<Compression>,
    schema: Option<SchemaRef>,
    options: &TextOptions,
) -> Result<Opened> {
    let input = match content {
        Content::File(source) => TextInput::File(source),
        Content::Stream(stream) => TextInput::Stream(stream),
    };
    let reader = TextReader::open(input, format, compression, schema, options)?;
    Ok(Opened { hive_storage: reader.hive_serde().map(hive_storage), reader: Arc::new(reader) })
}

fn hive_storage(serde: HiveSerde) -> HiveStorage {
    let pair = |(key, value): &(String, String)| format!("{}={}", string_literal(key), string_literal(value));
    let mut clauses = format!("ROW FORMAT SERDE {}\n", string_literal(serde.class));
    if !serde.serde_properties.is_empty() {
        let pairs: Vec<String> = serde.serde_properties.iter().map(pair).collect();
        clauses += &format!("WITH SERDEPROPERTIES ({})\n", pairs.join(", "));
    }
    HiveStorage { clauses: clauses + "STORED AS TEXTFILE", properties: serde.table_properties }
}

pub(crate) fn writer(
    schema: SchemaRef,
    format: TextFormat,
    compression: Option<Compression>,
    level: Option<i32>,
    options: &TextOptions,
    workers: &Workers,
) -> Result<Box<dyn TableWriter>> {
    text_writer(&schema, format, compression, level, options, workers)
}
