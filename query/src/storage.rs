//! How a table's `ROW FORMAT`, `STORED AS` and properties become the options of readers and writers.

use pilaster_hiveql::syntax;
use pilaster_scan::{Compat, Compression, Error, Result, WriteOptions};
use pilaster_table::catalog::{Properties, Serde, Storage};
use pilaster_table::{Format, OutputOptions};
use pilaster_text::{OnBadCell, Quote, TextFormat, TextOptions};

use crate::settings::{Settings, TEXT_CODEC, parse_flag, parse_number};

/// The classes that Hive knows them by. The first of each is the one shown.
const SERDES: [(Serde, &str); 11] = [
    (Serde::Delimited, "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe"),
    (Serde::OpenCsv, "org.apache.hadoop.hive.serde2.OpenCSVSerde"),
    (Serde::Json, "org.apache.hive.hcatalog.data.JsonSerDe"),
    (Serde::Json, "org.apache.hadoop.hive.serde2.JsonSerDe"),
    (Serde::Regex, "org.apache.hadoop.hive.serde2.RegexSerDe"),
    (Serde::Regex, "org.apache.hadoop.hive.contrib.serde2.RegexSerDe"),
    (Serde::MultiDelimited, "org.apache.hadoop.hive.contrib.serde2.MultiDelimitSerDe"),
    (Serde::MultiDelimited, "org.apache.hadoop.hive.serde2.MultiDelimitSerDe"),
    (Serde::Orc, "org.apache.hadoop.hive.ql.io.orc.OrcSerde"),
    (Serde::Parquet, "org.apache.hadoop.hive.ql.io.parquet.serde.ParquetHiveSerDe"),
    (Serde::Parquet, "parquet.hive.serde.ParquetHiveSerDe"),
];

/// UTF-8 never has this byte, so a line is one field.
const NO_DELIMITER: u8 = 0xff;

pub(crate) fn class_of(serde: Serde) -> &'static str {
    SERDES.iter().find(|(own, _)| *own == serde).map_or("", |(_, class)| class)
}

pub(crate) fn format_of(serde: Serde) -> Format {
    match serde {
        Serde::Orc => Format::Orc,
        Serde::Parquet => Format::Parquet,
        Serde::Json => Format::Text(TextFormat::JsonLines),
        _ => Format::HIVE_TEXT,
    }
}

fn serde_of_format(name: &str) -> Result<Serde> {
    Ok(match name.rsplit('.').next().unwrap_or(name).to_lowercase().as_str() {
        "textfile" | "textinputformat" => Serde::Delimited,
        "jsonfile" => Serde::Json,
        "orc" | "orcfile" | "orcinputformat" => Serde::Orc,
        "parquet" | "parquetfile" | "mapredparquetinputformat" | "deprecatedparquetinputformat" => Serde::Parquet,
        _ => {
            return Err(Error::unsupported(format!("the file format `{name}` is not supported"))
                .with_help("choose TEXTFILE, ORC or PARQUET"));
        }
    })
}

/// `held` with what the clauses say in place of its own.
pub(crate) fn declared(mut held: Storage, clauses: &syntax::Storage) -> Result<Storage> {
    let named = |class: &String| {
        let found = SERDES.iter().find(|(_, own)| own == class).map(|(serde, _)| *serde);
        found.ok_or_else(|| Error::unsupported(format!("the SerDe `{class}` is not supported")))
    };
    held.serde = match (
        clauses.serde.as_ref().map(named).transpose()?,
        clauses.format.as_deref().map(serde_of_format).transpose()?,
    ) {
        (Some(serde), Some(format))
            if serde != format && !(format_of(serde).is_text() && format_of(format).is_text()) =>
        {
            return Err(Error::invalid_argument(format!("the SerDe does not read {} files", format_of(format))));
        }
        (serde, format) => serde.or(format).unwrap_or(held.serde),
    };
    held.properties.extend(clauses.serde_properties.iter().cloned());
    Ok(held)
}

/// What a new table has if its statement says nothing.
pub(crate) fn usual(settings: &Settings) -> Result<Storage> {
    Ok(Storage {
        serde: serde_of_format(settings.get("hive.default.fileformat").unwrap_or_default())?,
        ..Storage::default()
    })
}

/// A storage with the properties of its table, which count too.
#[derive(Clone, Copy)]
pub(crate) struct Stored<'a> {
    pub storage: &'a Storage,
    pub table: &'a Properties,
}

impl<'a> Stored<'a> {
    pub fn get(&self, key: &str) -> Option<&'a str> {
        self.table.get(key).or_else(|| self.storage.properties.get(key)).map(String::as_str)
    }

    pub fn flag(&self, key: &str) -> Result<bool> {
        self.get(key).map_or(Ok(false), |value| parse_flag(key, value))
    }

    /// A number is a byte's value. Of anything else only the first character counts.
    fn byte(&self, key: &str) -> Result<Option<u8>> {
        let Some(text) = self.get(key).filter(|text| !text.is_empty()) else { return Ok(None) };
        let number = text.parse::<i8>().ok().filter(|_| self.storage.serde != Serde::OpenCsv).map(|own| own as u8);
        let byte = number.or_else(|| text.bytes().next().filter(u8::is_ascii));
        byte.map(Some).ok_or_else(|| {
            Error::unsupported(format!("`{text}` cannot be {key}, which is one byte"))
                .with_help("use MultiDelimitSerDe")
        })
    }

    fn text(&self) -> Result<TextOptions> {
        if self.get("line.delim").is_some_and(|own| own != "\n" && own != "10") {
            return Err(Error::unsupported(r"LINES TERMINATED BY takes only '\n'"));
        }
        let plain = TextOptions {
            encoding: self.get("serialization.encoding").map(str::to_owned),
            header: Some(false),
            ..TextOptions::default()
        };
        Ok(match self.storage.serde {
            Serde::Orc | Serde::Parquet => TextOptions::default(),
            Serde::Json => plain,
            Serde::Regex | Serde::MultiDelimited => TextOptions { delimiter: Some(NO_DELIMITER), ..plain },
            Serde::OpenCsv => TextOptions {
                open_csv: true,
                delimiter: self.byte("separatorChar")?,
                quote: self.byte("quoteChar")?.map(Quote::Byte),
                escape: self.byte("escapeChar")?,
                ..plain
            },
            Serde::Delimited => TextOptions {
                delimiter: self.byte("field.delim")?.or(self.byte("serialization.format")?),
                // Hive 2 knows the key only in the second spelling.
                collection_delimiter: self.byte("collection.delim")?.or(self.byte("colelction.delim")?),
                map_key_delimiter: self.byte("mapkey.delim")?,
                escape: self.byte("escape.delim")?,
                null: self.get("serialization.null.format").map(str::to_owned),
                ..plain
            },
        })
    }

    pub fn for_reading(&self) -> Result<TextOptions> {
        let text = self.text()?;
        if !format_of(self.storage.serde).is_text() {
            return Ok(text);
        }
        if self.get("timestamp.formats").is_some() {
            return Err(Error::unsupported("timestamp.formats is not supported")
                .with_help("read the column as string, and use unix_timestamp"));
        }
        let lines = |key| self.get(key).map_or(Ok(0), |value| parse_number(key, value));
        Ok(TextOptions {
            // Lines are found first, so a field that ends at one is alone in its row.
            delimiter: text.delimiter.map(|byte| if matches!(byte, b'\n' | b'\r') { NO_DELIMITER } else { byte }),
            skip_header_lines: lines("skip.header.line.count")?,
            skip_footer_lines: lines("skip.footer.line.count")?,
            last_column_takes_rest: self.storage.serde == Serde::Delimited
                && self.flag("serialization.last.column.takes.rest")?,
            on_bad_cell: if self.storage.serde == Serde::Json { OnBadCell::NullInObjects } else { OnBadCell::Null },
            ..text
        })
    }

    pub fn for_writing(&self, settings: &Settings) -> Result<OutputOptions> {
        if matches!(self.storage.serde, Serde::Regex | Serde::MultiDelimited) {
            return Err(Error::unsupported(format!("{} can only be read", class_of(self.storage.serde))));
        }
        let (reading, mut text) = (self.for_reading()?, self.text()?);
        text.writes_unreadable = true;
        if reading.skip_header_lines + reading.skip_footer_lines > 0 {
            return Err(Error::unsupported(
                "this table skips header or footer lines, so it would lose rows that are written to it",
            )
            .with_help("write to a table without skip.header.line.count and skip.footer.line.count"));
        }
        let write = self.write_options(settings)?;
        Ok(OutputOptions { format: Some(format_of(self.storage.serde)), write, text, ..OutputOptions::default() })
    }

    /// A property of the table goes before a setting of the same name.
    pub fn write_options(&self, settings: &Settings) -> Result<WriteOptions> {
        let get = |key: &str| self.get(key).or_else(|| settings.get(key));
        let size = |key: &str| get(key).map(|value| parse_number(key, value)).transpose();
        let codec = |key: &str| get(key).map(str::parse::<Compression>).transpose();
        let mut write = match self.storage.serde {
            Serde::Orc => WriteOptions {
                compression: codec("orc.compress")?,
                part_bytes: size("orc.stripe.size")?,
                index_stride: if get("orc.create.index").is_some_and(|own| own.eq_ignore_ascii_case("false")) {
                    Some(0)
                } else {
                    size("orc.row.index.stride")?
                },
                bloom_columns: get("orc.bloom.filter.columns")
                    .into_iter()
                    .flat_map(|own| own.split(','))
                    .map(|own| own.trim().to_lowercase())
                    .filter(|own| !own.is_empty())
                    .collect(),
                bloom_false_positives: get("orc.bloom.filter.fpp")
                    .map(|value| parse_number("orc.bloom.filter.fpp", value))
                    .transpose()?,
                ..WriteOptions::default()
            },
            Serde::Parquet => WriteOptions {
                compression: codec("parquet.compression")?,
                part_bytes: size("parquet.block.size")?,
                ..WriteOptions::default()
            },
            _ => WriteOptions { compression: text_codec(settings)?, ..WriteOptions::default() },
        };
        let is_new_codec = matches!(write.compression, Some(Compression::Zstd | Compression::Brotli))
            || write.compression == Some(Compression::Lz4) && self.storage.serde == Serde::Parquet;
        write.compat = get("pilaster.compat")
            .map_or(Ok(if is_new_codec { Compat::Default } else { Compat::Legacy }), str::parse)?;
        write.bloom_false_positives = write.bloom_false_positives.filter(|_| !write.bloom_columns.is_empty());
        Ok(WriteOptions { wide_timestamps: true, ..write })
    }
}

fn text_codec(settings: &Settings) -> Result<Option<Compression>> {
    let Some(class) = settings.get(TEXT_CODEC).filter(|_| settings.flag("hive.exec.compress.output")) else {
        return Ok(None);
    };
    Ok(Some(match class.rsplit('.').next().unwrap_or(class) {
        "DefaultCodec" | "DeflateCodec" => Compression::Zlib,
        "GzipCodec" => Compression::Gzip,
        "BZip2Codec" => Compression::Bzip2,
        "SnappyCodec" => Compression::Snappy,
        "Lz4Codec" => Compression::Lz4,
        "ZStandardCodec" => Compression::Zstd,
        _ => return Err(Error::unsupported(format!("the codec `{class}` is not supported"))),
    }))
}
