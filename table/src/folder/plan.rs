//! Settles how a table folder is written, from the options and from the table that is there.

use std::collections::{BTreeSet, HashMap};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow_schema::{DataType, Field, FieldRef, Fields, Schema, SchemaRef};
use pilaster_scan::conform::check_conversion;
use pilaster_scan::hive_type::type_text;
use pilaster_scan::types::{field_matcher, find_field};
use pilaster_scan::{Compat, Error, Result, Workers, WriteOptions};
use pilaster_text::{TextFormat, TextOptions, spell_cells};

use super::existing::{Existing, differs, follow, partition_of};
use super::names::Taken;
use super::placement::{Sample, Verdict};
use super::replace::check_is_table;
use crate::commit::Transaction;
use crate::format::codec_of_name;
use crate::partition::{self, folder_name, is_partition_folder};
use crate::properties::{self, Properties, columns_text, dialect_of};
use crate::{Bucketing, FileSize, Format, MemoryLimit, OutputOptions, ReadOptions, listing};

/// Where a column is in the input, and its name and type in the table.
pub(crate) type Source = (usize, FieldRef);

pub(crate) struct Plan {
    pub format: Format,
    pub write: WriteOptions,
    pub text: TextOptions,
    /// The columns in the files.
    pub stored: SchemaRef,
    /// The stored columns, then the partition columns.
    pub sources: Vec<Source>,
    /// The partition keys as folders spell them.
    pub keys: Vec<String>,
    pub bucketing: Option<Bucketing>,
    pub file_size: Option<FileSize>,
    /// The user chose the size of stripes or row groups.
    pub has_part_size: bool,
    pub held_bytes: usize,
    /// A Parquet file whose physical types to keep.
    pub model: Option<PathBuf>,
    /// How the names of files start, unless they are buckets.
    pub prefix: &'static str,
    /// In place of a prefix, files are named as Hive's tasks name them, from this number on.
    pub task: Option<u32>,
    /// The folder, from the transaction's, that the partitions or files go into.
    pub base: PathBuf,
    pub taken: Taken,
    /// The folders that are there, by the name that they would be given here.
    pub partitions: HashMap<PathBuf, Vec<PathBuf>>,
    pub needs_a_file: bool,
    /// The types of text are recorded even where it has a header.
    pub keeps_types: bool,
    pub warnings: Vec<String>,
    replaces_partitions: bool,
    /// Not given if this write leaves the table's file of properties as it is.
    properties: Option<Properties>,
}

impl Plan {
    /// For a write that replaces the table, adds to it or starts it, as `options` say.
    pub fn new(
        transaction: &Transaction,
        schema: &SchemaRef,
        options: &OutputOptions,
        workers: &Workers,
    ) -> Result<Self> {
        let table = transaction.table();
        if [options.overwrite, options.append, options.overwrite_partitions].into_iter().filter(|set| *set).count() > 1
        {
            return Err(Error::invalid_argument("choose one of --overwrite, --overwrite-partitions and --append"));
        }
        if table.exists() && !table.is_dir() {
            return Err(Error::unsupported("this is a file, and a table is a folder").with_help("name a folder"));
        }
        let format = options.format_for_table(table)?;
        if options.append || options.overwrite_partitions {
            let existing = Existing::open(table, None, &options.for_reading_table(workers))?;
            let mut plan = Self::following(table, schema, options, existing.as_ref(), format)?;
            if let Some(existing) = existing.filter(|_| options.append) {
                plan.taken = existing.files.iter().collect();
            }
            if options.overwrite_partitions && plan.keys.is_empty() {
                return Err(Error::invalid_argument("--overwrite-partitions needs a table with partitions"));
            }
            return Ok(plan);
        }
        if table.is_dir() && options.overwrite {
            check_is_table(table)?;
            transaction.remove(Path::new(""));
        } else if table.is_dir() && !listing::is_vacant(table)? {
            return Err(Error::from(io::Error::new(
                io::ErrorKind::AlreadyExists,
                "the folder exists and is not empty",
            ))
            .with_help("pass --overwrite to replace the table, --overwrite-partitions, or --append"));
        }
        let read = options.for_reading_table(workers);
        let whole =
            is_partition_folder(table).then(|| Existing::of_files(table, &[], None, &read)).transpose()?.flatten();
        Self::following(table, schema, options, whole.as_ref(), format)
    }

    /// For files whose layout a catalog knows, so that nothing is recorded beside or in them.
    pub fn unrecorded(schema: &SchemaRef, options: &OutputOptions) -> Result<Self> {
        let mut plan =
            Self::following(Path::new(""), schema, options, None, options.format.unwrap_or(Format::HIVE_TEXT))?;
        plan.write.metadata.retain(|(key, _)| key != properties::METADATA_KEY);
        Ok(Self { properties: None, ..plan })
    }

    /// For new files that fit in with those of `existing`.
    pub fn following(
        table: &Path,
        schema: &SchemaRef,
        options: &OutputOptions,
        existing: Option<&Existing>,
        format: Format,
    ) -> Result<Self> {
        let mut plan = Self {
            format,
            write: options.write_within_limit(format),
            text: options.text.clone(),
            stored: schema.clone(),
            sources: Vec::new(),
            keys: options.partition_by.iter().map(|key| key.to_lowercase()).collect(),
            bucketing: options.bucketing.clone(),
            file_size: options.file_size,
            has_part_size: options.write.part_bytes.or(options.write.part_rows).is_some(),
            held_bytes: MemoryLimit::held_bytes(options.memory_limit),
            model: None,
            prefix: "part",
            task: None,
            base: PathBuf::new(),
            taken: Taken::default(),
            partitions: HashMap::new(),
            needs_a_file: existing.is_none(),
            keeps_types: false,
            warnings: Vec::new(),
            replaces_partitions: options.overwrite_partitions,
            properties: None,
        };
        crate::write::refuse_unused_options(format, None, &options.write)?;
        plan.write.compression = plan.write.compression.or(codec_of_name(table).filter(|_| format.is_text()));
        existing.map_or(Ok(()), |existing| plan.adopt_layout(existing))?;
        let names = if options.partition_by.len() == plan.keys.len() { &options.partition_by } else { &plan.keys };
        let partitions = partition_columns(schema, names, existing)?;
        let mut sources: Vec<Source> = schema.fields().iter().cloned().enumerate().collect();
        let is_stored_too =
            |field: &Field| existing.is_some_and(|e| find_field(e.sample.schema.fields(), field.name()).is_some());
        sources.retain(|(position, field)| partitions.iter().all(|(key, _)| key != position) || is_stored_too(field));
        if let Some(existing) = existing {
            sources = plan.in_table_order(sources, existing)?;
            plan.partitions = partition_folders(existing, &plan.keys, &partitions);
        }
        if sources.is_empty() {
            return Err(Error::invalid_argument("a table needs a column besides those it is partitioned by"));
        }
        plan.stored = Arc::new(Schema::new(sources.iter().map(|(_, field)| field.clone()).collect::<Fields>()));
        // Within a partition, its own columns have one value.
        plan.write
            .sorted_by
            .retain(|key| !partitions.iter().any(|(_, field)| field.name().eq_ignore_ascii_case(&key.column)));
        if let Some(bucketing) = &mut plan.bucketing {
            bucketing.version.get_or_insert(if plan.write.compat == Compat::Legacy { 1 } else { 2 });
        }
        plan.record(table, &partitions.iter().map(|(_, field)| field.clone()).collect(), existing);
        plan.sources = [sources, partitions].concat();
        Ok(plan)
    }

    fn adopt_layout(&mut self, existing: &Existing) -> Result<()> {
        if let Some(format) = existing.format().filter(|format| *format != self.format) {
            return Err(differs(format!("is stored as {format}")));
        }
        let keys = existing.keys()?;
        if !self.keys.is_empty() && self.keys.join("/") != keys.join("/").to_lowercase() {
            return Err(differs(if keys.is_empty() {
                "has no partitions".into()
            } else {
                format!("is partitioned by {}", keys.join(", "))
            }));
        }
        self.keys = keys;
        if existing.has_spark_buckets() {
            return Err(Error::unsupported("rows cannot be added to Spark's buckets, whose hash is not Hive's"));
        }
        self.bucketing = existing.bucketing(self.bucketing.as_ref())?;
        if self.bucketing.is_none()
            && existing.is_numbered()
            && let Verdict::Bucketed(key) = Sample::of(&existing.sample)?.verdict()
        {
            return Err(Error::bad_value(format!("the table's files seem to be buckets by {}", key.join(", ")))
                .with_help("say how with --bucket-by and --buckets, so that the new rows are placed alike"));
        }
        if let Some(recorded) = &existing.properties {
            let (order, text) = (recorded.sorted_by(), recorded.text_options(&TextOptions::default()));
            if !order.is_empty() && !self.write.sorted_by.is_empty() && order != self.write.sorted_by {
                return Err(differs("is sorted in another order"));
            }
            self.write.sorted_by = if order.is_empty() { self.write.sorted_by.clone() } else { order };
            self.text = recorded.text_options(&self.text);
            if dialect_of(&self.text) != text {
                return Err(differs("has other text options"));
            }
        }
        if let Some(model) = existing.model() {
            if let Some(delimiter) = existing.guessed_delimiter(&self.text) {
                return Err(Error::bad_value(format!("the table's fields are separated by {delimiter}"))
                    .with_help("give that with --out-delimiter"));
            }
            follow(model, &mut self.write)?;
            self.model = Some(model.name.clone().into());
        }
        Ok(())
    }

    /// Hive matches columns by position, so they must come in the table's order and types. New ones follow.
    fn in_table_order(&mut self, mut given: Vec<Source>, existing: &Existing) -> Result<Vec<Source>> {
        let table = existing.sample.schema.fields();
        let is_nameless = table.iter().all(|field| {
            ["_c", "_col"]
                .iter()
                .any(|start| field.name().strip_prefix(start).is_some_and(|number| number.parse::<u32>().is_ok()))
        });
        let names: Fields = given.iter().map(|(_, field)| field.clone()).collect();
        if is_nameless && !table.is_empty() && table.len() != given.len() {
            return Err(Error::bad_value(format!(
                "the table has {} columns, and the input {}",
                table.len(),
                given.len()
            ))
            .with_help("choose the table's with --columns; for text, give its delimiter too"));
        }
        let (mut ordered, matching) = (Vec::new(), field_matcher(&names, table));
        for (position, field) in table.iter().enumerate() {
            let found = if is_nameless { Some(position) } else { matching(position) };
            let lacking = || Error::bad_value("the input lacks this column of the table").in_column(field.name());
            let (source, own) = &given[found.ok_or_else(lacking)?];
            let name = if is_nameless { own.name() } else { field.name() };
            let typed = if existing.has_types() { converted(own, field)? } else { own.clone() };
            ordered.push((*source, Arc::new(Field::clone(&typed).with_name(name))));
        }
        let used: BTreeSet<usize> = ordered.iter().map(|(source, _)| *source).collect();
        given.retain(|(source, _)| !used.contains(source));
        for (_, field) in given.iter().filter(|_| !table.is_empty()) {
            if self.format.is_text() {
                return Err(Error::bad_value("the table has no such column")
                    .in_column(field.name())
                    .with_help("leave it out with --columns"));
            }
            self.warnings.push(format!("the table had no column `{}`; it is NULL in the older rows", field.name()));
        }
        Ok([ordered, given].concat())
    }

    /// Decides what is recorded of the table, and where.
    fn record(&mut self, table: &Path, partitions: &Fields, existing: Option<&Existing>) {
        let mut recorded = Properties::new(self.format, &self.write.sorted_by, &self.text);
        (recorded.partitioned_by, recorded.bucketing) = (columns_text(partitions), self.bucketing.clone());
        let has_more_than_files_say = recorded.partitioned_by.is_some() || !self.write.sorted_by.is_empty();
        self.write.metadata.retain(|(key, _)| key != properties::METADATA_KEY);
        if has_more_than_files_say && self.bucketing.is_none() && !self.format.is_text() {
            self.write.metadata.push((properties::METADATA_KEY.into(), recorded.to_bytes()));
        }
        // What is said of one partition, or of rows added to others' files, may not hold for the table.
        let is_whole = existing.is_none_or(|existing| existing.files.is_empty()) && !is_partition_folder(table);
        self.properties = is_whole.then_some(recorded);
    }

    /// Removes what the written `partitions` replace, and writes the file of properties if the table needs one.
    pub fn complete(
        &self,
        partitions: impl Iterator<Item = PathBuf>,
        has_files: bool,
        transaction: &Arc<Transaction>,
    ) -> Result<()> {
        for folder in
            partitions.filter(|_| self.replaces_partitions).flat_map(|usual| self.partitions.get(&usual)).flatten()
        {
            check_is_table(&transaction.table().join(folder))?;
            transaction.remove(folder);
        }
        if has_files {
            // It lists the row groups of the files that were there.
            transaction.remove(Path::new("_metadata"));
        }
        let Some(mut recorded) = self.properties.clone() else { return Ok(()) };
        transaction.remove(Path::new(properties::FILE_NAME));
        let text_needs_it = self.format == Format::Text(TextFormat::Hive)
            || self.format.is_text()
                && (self.keeps_types || recorded.has_dialect() || !self.write.sorted_by.is_empty());
        if has_files && !text_needs_it && self.bucketing.is_none() {
            return Ok(());
        }
        recorded.columns = columns_text(self.stored.fields()).filter(|_| self.format.is_text() || !has_files);
        let mut file = transaction.create(properties::FILE_NAME.into())?;
        file.write_all(&recorded.to_bytes())?;
        file.finish().map(drop)
    }
}

impl OutputOptions {
    /// How to read the table that these options add to.
    pub(crate) fn for_reading_table(&self, workers: &Workers) -> ReadOptions {
        ReadOptions { text: dialect_of(&self.text), workers: Some(workers.clone()), ..ReadOptions::default() }
    }
}

/// `table`'s field, if the values of `own` can become its values.
fn converted(own: &Field, table: &FieldRef) -> Result<FieldRef> {
    check_conversion(own.data_type(), table.data_type()).map_err(|_| {
        Error::bad_value(format!("it is {} in the input but {} in the table", type_text(own), type_text(table)))
            .in_column(table.name())
            .with_help("give the input the table's types with --schema")
    })?;
    Ok(Arc::new(Field::clone(table).with_nullable(table.is_nullable() || own.is_nullable())))
}

fn partition_columns(schema: &Schema, names: &[String], existing: Option<&Existing>) -> Result<Vec<Source>> {
    let (recorded, mut seen) = (existing.map(Existing::partition_fields).unwrap_or_default(), BTreeSet::new());
    let column = |name: &String| {
        let missing = || Error::invalid_argument(format!("the input has no column `{name}` to partition by"));
        let position = find_field(schema.fields(), name).ok_or_else(missing)?;
        let own = &schema.fields()[position];
        let refuse = |why: String| Err(Error::invalid_argument(why).in_column(name));
        if own.data_type().is_nested() || matches!(own.data_type(), DataType::Binary | DataType::FixedSizeBinary(_)) {
            return refuse(format!("{} cannot be the name of a folder", type_text(own)));
        }
        if !seen.insert(position) || name.is_empty() || name.starts_with(['_', '.']) {
            return refuse(
                "a partition key must be named once, and cannot start with `_` or `.`, which hide a folder".into(),
            );
        }
        Ok((position, find_field(&recorded, name).map_or(Ok(own.clone()), |found| converted(own, &recorded[found]))?))
    };
    names.iter().map(column).collect()
}

/// The table's partition folders, by the name that each would be given here. `day=06` is `day=6` for an integer.
fn partition_folders(existing: &Existing, keys: &[String], columns: &[Source]) -> HashMap<PathBuf, Vec<PathBuf>> {
    let usual_name = |((_, text), (key, (_, field))): ((String, String), (&String, &Source))| {
        let value = partition::typed_value(&text, field, false).ok()?;
        folder_name(key, spell_cells(&value, field).ok()?.pop()?.as_deref()).ok()
    };
    let mut found: HashMap<PathBuf, Vec<PathBuf>> = HashMap::new();
    for folder in existing.files.iter().map(|file| partition_of(file)).collect::<BTreeSet<_>>() {
        let values = partition::values_in(&folder.join("file"), Path::new(""));
        if let Some(usual) = values.into_iter().zip(keys.iter().zip(columns)).map(usual_name).collect() {
            found.entry(usual).or_default().push(folder.to_owned());
        }
    }
    found
}
