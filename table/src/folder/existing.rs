//! What a table that is about to change looks like now.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use arrow_schema::{DataType, Fields, TimeUnit};
use pilaster_scan::inspection::Detail;
use pilaster_scan::types::{contains, find_field, hive_equivalent};
use pilaster_scan::{Compat, Compression, Error, Result, WriteOptions};
use pilaster_text::{TextFormat, TextOptions};

use super::placement::Sample;
use crate::bucket::{hive_bucket, spark_bucket};
use crate::member::Member;
use crate::partition::{self, is_partition_folder, nearest_folder};
use crate::properties::Properties;
use crate::{Bucketing, Dataset, Format, Inputs, ReadOptions, listing};

const SAMPLED_FILES: usize = 24;

pub(crate) struct Existing {
    pub folder: PathBuf,
    /// From `folder`, in name order.
    pub files: Vec<PathBuf>,
    pub properties: Option<Properties>,
    /// Some files from all over the table, without their partition columns.
    pub sample: Dataset,
}

/// The folder of the partition that `file` belongs to. Hive may have put it in a further folder inside.
pub(crate) fn partition_of(file: &Path) -> &Path {
    file.ancestors().skip(1).find(|folder| is_partition_folder(folder)).unwrap_or(Path::new(""))
}

impl Existing {
    /// `None` if there is no table yet. `from` overrides the recognition of formats.
    pub fn open(folder: &Path, from: Option<Format>, read: &ReadOptions) -> Result<Option<Self>> {
        let paths = if folder.is_dir() { listing::files_to_change(folder)? } else { Vec::new() };
        Self::of_files(folder, &paths, from, read)
    }

    /// With no `paths`, it is what has been recorded of the table that `folder` is or belongs to.
    pub fn of_files(
        folder: &Path,
        paths: &[PathBuf],
        from: Option<Format>,
        read: &ReadOptions,
    ) -> Result<Option<Self>> {
        let in_file = nearest_folder(folder).map(Properties::of_table).transpose()?.flatten();
        if paths.is_empty() && in_file.is_none() {
            return Ok(None);
        }
        let mut with_bytes: Vec<&PathBuf> = Vec::new();
        for stretch in paths.chunks(paths.len().div_ceil(SAMPLED_FILES).max(1)) {
            with_bytes.extend(stretch.iter().rev().find(|path| path.metadata().is_ok_and(|found| found.len() > 0)));
        }
        let sample = Dataset::open(Inputs::of_files(&with_bytes, from, in_file)?, read)?;
        let files = paths.iter().filter_map(|path| Some(path.strip_prefix(folder).ok()?.to_owned())).collect();
        Ok(Some(Self { folder: folder.to_owned(), files, properties: sample.properties.clone(), sample }))
    }

    pub fn format(&self) -> Option<Format> {
        self.sample.format().or_else(|| self.properties.as_ref()?.format.parse().ok())
    }

    /// The file whose way of storing rows new files should follow.
    pub fn model(&self) -> Option<&Member> {
        self.sample
            .members
            .iter()
            .filter(|member| Some(member.format) == self.format())
            .max_by_key(|member| member.size)
    }

    /// The partition keys as the folders spell them.
    pub fn keys(&self) -> Result<Vec<String>> {
        let keys_of =
            |file: &PathBuf| partition::values_in(file, Path::new("")).into_iter().map(|(key, _)| key).collect();
        let all: BTreeSet<Vec<String>> = self.files.iter().map(keys_of).collect();
        if all.len() > 1 {
            return Err(Error::unsupported("the table's files are not all under the same partition keys")
                .with_help("rewrite it with `convert --overwrite --partition-by`"));
        }
        let depth = self.folder.ancestors().take_while(|folder| is_partition_folder(folder)).count();
        let recorded = || self.partition_fields().iter().skip(depth).map(|key| key.name().to_lowercase()).collect();
        Ok(all.into_iter().next().unwrap_or_else(recorded))
    }

    /// The partition columns whose types were recorded.
    pub fn partition_fields(&self) -> Fields {
        self.properties.as_ref().map(Properties::partition_fields).unwrap_or_default()
    }

    /// True if the types of the stored columns are the table's own, and not inferred.
    pub fn has_types(&self) -> bool {
        self.sample.is_declared() || self.format().is_some_and(|format| !format.is_text())
    }

    /// The columns whose types are known.
    pub fn typed_fields(&self) -> Fields {
        let stored = if self.has_types() { self.sample.schema.fields().clone() } else { Fields::empty() };
        let partitions = self.partition_fields();
        stored
            .iter()
            .chain(partitions.iter().filter(|key| find_field(&stored, key.name()).is_none()))
            .cloned()
            .collect()
    }

    /// The delimiter that the files seem to have, if it is not the one that `text` would write.
    pub fn guessed_delimiter(&self, text: &TextOptions) -> Option<String> {
        let model = self.model().filter(|model| model.format.is_text() && text.delimiter.is_none())?;
        let usual = match model.format {
            Format::Text(TextFormat::Csv) => "','",
            Format::Text(TextFormat::Tsv) => "'\\t'",
            _ => "'\\u{1}'",
        };
        let properties = model.reader.inspect(Detail::Summary).ok()?.properties;
        properties
            .into_iter()
            .find(|(key, value)| key == "delimiter" && value != usual && !text.open_csv)
            .map(|(_, value)| value)
    }

    /// True if every file has a number that may be a bucket's.
    pub fn is_numbered(&self) -> bool {
        self.files.iter().all(|file| hive_bucket(file).is_some())
    }

    pub fn has_spark_buckets(&self) -> bool {
        self.files.iter().any(|file| spark_bucket(file).is_some())
    }

    /// The recorded bucketing, or else `declared` once the files have borne it out.
    pub fn bucketing(&self, declared: Option<&Bucketing>) -> Result<Option<Bucketing>> {
        match (self.properties.as_ref().and_then(|properties| properties.bucketing.clone()), declared) {
            (Some(recorded), Some(declared)) => {
                let lower = |bucketing: &Bucketing| bucketing.columns.join(",").to_lowercase();
                let agrees = (lower(declared), declared.count) == (lower(&recorded), recorded.count)
                    && declared.version.is_none_or(|_| declared.version == recorded.version);
                if agrees { Ok(Some(recorded)) } else { Err(differs(format!("has `{recorded}`"))) }
            }
            (None, Some(_)) if !self.is_numbered() => Err(differs("does not have Hive's bucket files")),
            (None, Some(declared)) => Sample::of(&self.sample)?.confirm(declared).map(Some),
            (recorded, None) => Ok(recorded),
        }
    }
}

/// The error for options that contradict the table.
pub(crate) fn differs(fact: impl std::fmt::Display) -> Error {
    Error::bad_value(format!("the table {fact}"))
        .with_help("leave out the option that differs, or rewrite the table with `convert --overwrite`")
}

/// Fills in what `write` leaves open so that whoever reads `model` can read the new files, and filter them as well.
pub(crate) fn follow(model: &Member, write: &mut WriteOptions) -> Result<()> {
    let found = model.reader.inspect(Detail::Summary).map_err(|error| error.in_file(&model.name))?;
    let codec = found.codec.parse().ok().filter(|codec| *codec != Compression::Lzo);
    write.compression = write.compression.or(codec);
    if model.format.is_text() {
        return Ok(());
    }
    let property = |key: &str| found.properties.iter().find(|(held, _)| held == key).map(|(_, value)| value.as_str());
    let calendars = || found.properties.iter().filter(|(key, _)| key.ends_with("calendar")).map(|(_, value)| value);
    let is_by = |name| found.writer.as_deref().is_some_and(|writer| writer.starts_with(name));
    let is_new_type = |leaf: &DataType| match leaf {
        DataType::Timestamp(unit, zone) => {
            *unit != TimeUnit::Nanosecond || zone.is_some() && model.format == Format::Orc
        }
        DataType::List(_) | DataType::Map(..) | DataType::Struct(_) | DataType::Union(..) => false,
        _ => hive_equivalent(leaf).as_ref() != Some(leaf),
    };
    let is_old_encoding = |name: &String| ["PLAIN", "PLAIN_DICTIONARY", "RLE", "BIT_PACKED"].contains(&name.as_str());
    let is_for_old_readers = calendars().any(|calendar| calendar.starts_with("hybrid"))
        || model.format == Format::Parquet
            && found.columns.iter().flat_map(|column| &column.encodings).all(is_old_encoding)
            && (is_by("pilaster") || is_by("parquet-mr") && calendars().next().is_none());
    let has_old_codec = match write.compression {
        Some(Compression::Zstd | Compression::Brotli) => false,
        codec => codec != Some(Compression::Lz4) || model.format == Format::Orc,
    };
    let has_old_types = !model.fields.iter().any(|field| contains(field.data_type(), &is_new_type));
    if write.compat == Compat::Default && is_for_old_readers && has_old_codec && has_old_types {
        write.compat = Compat::Legacy;
    }
    write.index_stride = write.index_stride.or(property("row index stride").and_then(|stride| stride.parse().ok()));
    if write.bloom_columns.is_empty() && write.index_stride != Some(0) {
        let filtered = found.columns.iter().filter(|column| column.indexes.iter().any(|index| index == "bloom filter"));
        let names = filtered.map(|column| column.name.clone());
        write.bloom_columns = names
            .filter(|name| {
                pilaster_scan::Projection::of_names(&arrow_schema::Schema::new(model.fields.clone()), &[name]).is_ok()
            })
            .collect();
    }
    Ok(())
}
