//! Files read together as one table.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use arrow_schema::{DataType, FieldRef, Fields, Schema, SchemaRef};
use pilaster_scan::conform::check_conversion;
use pilaster_scan::inspection::{Detail, Inspection};
use pilaster_scan::predicate::Filter;
use pilaster_scan::types::{field_finder, field_matcher, find_field, map_columns, map_leaves, with_type};
use pilaster_scan::{Error, Result, RowSelection, ScanRequest, Splits, UserMetadata, Workers, WriterHints};
use pilaster_text::TextOptions;
use rayon::prelude::*;

use crate::bucket::hive_bucket;
use crate::input::{Input, Search};
use crate::member::Member;
use crate::merge::merge_fields;
use crate::properties::{self, Properties};
use crate::prune::{FolderFilter, inferred_field, wanted_buckets};
use crate::{Bucketing, FindOptions, Format, Inputs, Scan, acid, snapshot};

/// How files are read, for [`Dataset::open`].
#[derive(Debug, Clone, Default)]
pub struct ReadOptions {
    /// The table's columns, for example from [`parse_schema`](pilaster_scan::hive_type::parse_schema). Text is parsed as these types.
    /// Columns of ORC and Parquet files are matched by name and widened. If not given, the files decide.
    pub schema: Option<SchemaRef>,
    /// Delimiters, encoding and the like. What is not given is inferred.
    pub text: TextOptions,
    /// What to assume where ORC or Parquet does not say how its times were written.
    pub hints: WriterHints,
    /// In a string column, read the partition for NULL as `__HIVE_DEFAULT_PARTITION__`, as Hive's queries show it.
    pub partitions_as_hive_prints: bool,
    /// If not given, a shared pool with a thread for each core.
    pub workers: Option<Workers>,
}

/// What the filter of [`FindOptions`] kept from being read.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Pruned {
    /// Folders that were not listed.
    pub partition_folders: usize,
    /// Files that were not opened.
    pub bucket_files: usize,
}

/// Open files with one schema. Cloning is cheap.
#[derive(Clone)]
pub struct Dataset {
    pub(crate) members: Arc<[Member]>,
    pub(crate) schema: SchemaRef,
    /// The columns that come from folder names.
    pub(crate) partition_keys: Vec<String>,
    pub(crate) search: Arc<Search>,
    pub(crate) properties: Option<Properties>,
    pruned_buckets: usize,
    pub(crate) workers: Workers,
    declared: Option<SchemaRef>,
    bytes_read: Arc<AtomicU64>,
}

impl Dataset {
    /// Reads each file's footer, or for text a sample.
    pub fn open(inputs: Inputs, options: &ReadOptions) -> Result<Self> {
        let dataset = Self::open_found(inputs, options)?;
        let Search { paths, options: find, pruned, .. } = &*dataset.search;
        let Some(filter) = &find.filter else { return Ok(dataset) };
        // Folders were ruled out by guessed types, and the filter may name a column that only their files have.
        let keys = dataset.schema.fields().iter().filter(|field| has_name(&dataset.partition_keys, field.name()));
        let (folders, bound) =
            (FolderFilter::new(filter, keys.cloned().collect()), Filter::bind(filter, &dataset.schema));
        if pruned.is_empty() || bound.is_ok() && pruned.iter().all(|folder| folders.rules_out(folder)) {
            return bound.map(|_| dataset.clone());
        }
        let mut all = Inputs::find_with(paths, &FindOptions { filter: None, ..find.clone() })?;
        all.search.options = find.clone();
        Self::open(all, options)
    }

    fn open_found(inputs: Inputs, options: &ReadOptions) -> Result<Self> {
        let Inputs { files, bytes_read, search } = inputs;
        let workers = options.workers.clone().map_or_else(Workers::shared, Ok)?;
        let is_of_table = |table: &Properties| {
            files.iter().all(|file| file.size() == Some(0) || file.format.short_name() == table.format)
        };
        let properties = search.properties.clone().filter(is_of_table);
        let mut options = options.clone();
        let mut partition_keys: Vec<String> = Vec::new();
        if let Some(table) = &properties {
            let is_empty_table = files.is_empty() && !search.paths.is_empty();
            options.text = table.text_options(&options.text);
            options.schema = options.schema.take().or(table.stored_schema()?);
            partition_keys
                .extend(table.partition_fields().iter().filter(|_| is_empty_table).map(|key| key.name().clone()));
        }
        for (key, _) in files.iter().flat_map(|file| &file.partition) {
            if !has_name(&partition_keys, key) {
                partition_keys.push(key.clone());
            }
        }
        let declared = options.schema.clone();
        let stored = declared.as_ref().map(|schema| Arc::new(Schema::new(stored_fields(schema, &partition_keys))));
        let (members, schema, search) = (Arc::default(), Arc::new(Schema::empty()), Arc::new(search));
        let mut dataset = Self {
            members,
            schema,
            partition_keys,
            search,
            properties,
            pruned_buckets: 0,
            workers,
            declared,
            bytes_read,
        };
        let open = |mut file: Input| {
            let role = file.role.take();
            Ok((Member::open(file, stored.as_ref(), &options)?, role))
        };
        let members = dataset.workers.clone().run(|| acid::merge(dataset.open_wanted_buckets(files, open)?))?;
        if dataset.properties.is_none() {
            let embedded = members.iter().rev().find_map(|member| Some((member, embedded_properties(member)?)));
            let parse = |(member, bytes): (&Member, Vec<u8>)| {
                Properties::parse(&bytes).map_err(|error| error.in_file(&member.name))
            };
            dataset.properties = embedded.map(parse).transpose()?;
        }
        dataset.with_members(members)
    }

    /// Opens the first file, which gives the types of the bucket columns, and those others that the filter needs.
    fn open_wanted_buckets<T: Send>(
        &mut self,
        files: Vec<Input>,
        open: impl Fn(Input) -> Result<(Member, T)> + Sync,
    ) -> Result<Vec<(Member, T)>> {
        let is_transactional = files.iter().any(|file| file.role.is_some());
        let mut files = files.into_iter();
        let Some(first) = files.next().map(&open).transpose()? else { return Ok(Vec::new()) };
        let mut others: Vec<Input> = files.collect();
        let bucket = |name: &String| hive_bucket(Path::new(name));
        let wanted = self.search.options.filter.as_ref().zip(self.bucketing()).and_then(|(filter, bucketing)| {
            let mut names = others.iter().map(|file| &file.name).chain([&first.0.name]);
            let is_as_declared =
                !is_transactional && names.all(|name| bucket(name).is_some_and(|bucket| bucket < bucketing.count));
            let fields = self
                .declared
                .as_ref()
                .map(|schema| &schema.fields)
                .or((!first.0.format.is_text()).then_some(&first.0.fields));
            let are_exact = self.declared.is_some() || self.properties.is_some() || first.0.format == Format::Orc;
            wanted_buckets(filter, bucketing, fields.filter(|_| is_as_declared)?, are_exact)
        });
        let is_wanted =
            |name: &String| wanted.as_ref().is_none_or(|wanted| bucket(name).is_some_and(|own| wanted.contains(&own)));
        let count = others.len() + 1;
        others.retain(|file| is_wanted(&file.name));
        let first = Some(first).filter(|(first, _)| is_wanted(&first.name) || others.is_empty());
        self.pruned_buckets = count - others.len() - usize::from(first.is_some());
        let others: Vec<Result<_>> = others.into_par_iter().map(&open).collect();
        first.map(Ok).into_iter().chain(others).collect()
    }

    fn with_members(mut self, mut members: Vec<Member>) -> Result<Self> {
        let declared = self.declared.as_ref().map(|schema| stored_fields(schema, &self.partition_keys));
        let named = members.iter().filter(|member| !member.is_nameless()).map(|member| member.fields.clone());
        if let Some(names) = declared.clone().or_else(|| named.reduce(longer_names)) {
            members.iter_mut().filter(|member| member.is_nameless()).for_each(|member| member.name_by_position(&names));
        }
        let stored = declared.map_or_else(|| merged_fields(&members), Ok)?;
        for member in &mut members {
            adopt_types(member, &stored).map_err(|error| error.in_file(&member.name))?;
        }
        self.partition_keys.retain(|key| find_field(&stored, key).is_none());
        let mut fields = self.declared.as_ref().map_or(&stored, |schema| schema.fields()).to_vec();
        let recorded = self.properties.as_ref().map(Properties::partition_fields).unwrap_or_default();
        for key in &self.partition_keys {
            if !fields.iter().any(|field| field.name().eq_ignore_ascii_case(key)) {
                let folders = members.iter().map(|member| &member.partition).chain(&self.search.pruned);
                fields.push(
                    find_field(&recorded, key).map_or_else(|| inferred_field(key, folders), |at| recorded[at].clone()),
                );
            }
        }
        Ok(Self { members: members.into(), schema: Arc::new(Schema::new(fields)), ..self })
    }

    /// The same files with inferred types that hold the value that `error` was about.
    pub(crate) fn widened(&self, error: &Error) -> Option<Self> {
        let mut members = self.members.to_vec();
        let member = members.iter_mut().find(|member| Some(member.name.as_str()) == error.file())?;
        member.reader = member.reader.widened(error)?;
        member.fields = member.reader.schema().fields().clone();
        self.clone().with_members(members).ok().filter(|wider| wider.schema != self.schema)
    }

    /// The same files, with inferred types replaced by those of the columns in `table` that have their names.
    pub(crate) fn with_inferred_types_from(&self, table: &Fields) -> Result<Self> {
        let find = field_finder(table);
        let known = |field: &FieldRef| {
            find(field.name())
                .map(|at| FieldRef::new(table[at].as_ref().clone().with_name(field.name()).with_nullable(true)))
        };
        let fields = self.schema.fields().iter().map(|field| known(field).unwrap_or_else(|| field.clone()));
        if self.declared.is_some() || !self.format().is_some_and(Format::is_text) || table.is_empty() {
            return Ok(self.clone());
        }
        let declared = Some(Arc::new(Schema::new(fields.collect::<Fields>())));
        Self { declared, ..self.clone() }.with_members(self.members.to_vec())
    }

    /// The same files, with the names of the folders for `key` read as `data_type`.
    pub(crate) fn with_partition_type(&self, key: &str, data_type: &DataType) -> Self {
        let retyped =
            |field: &FieldRef| if field.name() == key { with_type(field, data_type.clone()) } else { field.clone() };
        Self {
            schema: Arc::new(Schema::new(self.schema.fields().iter().map(retyped).collect::<Fields>())),
            ..self.clone()
        }
    }

    /// Only some of the files, under the same schema.
    pub(crate) fn only(&self, members: Vec<Member>) -> Self {
        Self { members: members.into(), ..self.clone() }
    }

    pub(crate) fn of_member(member: Member, schema: SchemaRef, workers: &Workers) -> Self {
        let (partition_keys, search, properties, pruned_buckets, declared, bytes_read) = Default::default();
        let (members, workers) = ([member].into(), workers.clone());
        Self { members, schema, partition_keys, search, properties, pruned_buckets, workers, declared, bytes_read }
    }

    /// Each file as a dataset of its own, under the same schema.
    pub fn files(&self) -> impl Iterator<Item = Self> {
        self.members.iter().map(|member| self.only(vec![member.clone()]))
    }

    /// The path of the first file.
    pub fn name(&self) -> Option<&str> {
        self.members.first().map(|member| member.name.as_str())
    }

    /// The bucket that the name of the first file states.
    pub fn bucket(&self) -> Option<u32> {
        hive_bucket(self.name()?.as_ref())
    }

    /// All columns of some rows of one file, for a caller that is on a worker thread already.
    pub(crate) fn member_splits(&self, member: &Member, rows: Option<RowSelection>) -> Result<Splits> {
        member
            .splits(&self.schema, &ScanRequest { rows, ..ScanRequest::default() })
            .map_err(|error| error.in_file(&member.name))
    }

    /// True if the types were given or recorded, and not inferred.
    pub fn is_declared(&self) -> bool {
        self.declared.is_some()
    }

    /// How the table is bucketed, as Pilaster recorded it or else as it was declared.
    pub fn bucketing(&self) -> Option<&Bucketing> {
        self.properties.as_ref().and_then(|table| table.bucketing.as_ref()).or(self.search.options.bucketing.as_ref())
    }

    /// The columns that come from the names of folders.
    pub fn partition_columns(&self) -> &[String] {
        &self.partition_keys
    }

    /// What the filter of [`FindOptions`] kept from being read.
    pub fn pruned(&self) -> Pruned {
        Pruned { partition_folders: self.search.pruned.len(), bucket_files: self.pruned_buckets }
    }

    /// Rows that were read from `table` must not replace what another writer has put there since.
    pub(crate) fn check_current_if_in(&self, table: &Path) -> Result<()> {
        if self.search.snapshot.is_current_within(table) {
            Ok(())
        } else {
            Err(snapshot::changed().in_file(table.display()))
        }
    }

    /// The logical types of the columns: the files' own, then those of partition folders.
    pub fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    /// The format of the first file.
    pub fn format(&self) -> Option<Format> {
        self.members.first().map(|member| member.format)
    }

    /// The number of rows, if footers give it.
    pub fn row_count(&self) -> Option<u64> {
        let members = Some(self.members.iter()).filter(|_| self.search.options.filter.is_none());
        members?.try_fold(0_u64, |rows, member| rows.checked_add(member.reader.row_count()?))
    }

    /// The size of all files. It is not known if one is a stream.
    pub fn size(&self) -> Option<u64> {
        self.members.iter().map(|member| member.size).sum()
    }

    /// The bytes read from the files so far.
    pub fn bytes_read(&self) -> u64 {
        self.bytes_read.load(Ordering::Relaxed)
    }

    /// The user metadata that all files agree on.
    pub fn metadata(&self) -> UserMetadata {
        let each = self.members.iter().filter(|member| member.size != Some(0)).map(|member| member.reader.metadata());
        let common = each.reduce(|common, next| common.into_iter().filter(|pair| next.contains(pair)).collect());
        common.into_iter().flatten().filter(|(key, _)| key != properties::METADATA_KEY).collect()
    }

    /// True for one file under its own schema.
    pub(crate) fn is_as_stored(&self) -> bool {
        self.members.len() == 1 && self.declared.is_none()
    }

    /// What the user should hear about the rows read so far, such as how many bad cells became NULL.
    pub fn warnings(&self) -> Vec<String> {
        let of_member = |member: &Member| {
            member
                .reader
                .warnings()
                .into_iter()
                .map(|warning| format!("{}: {warning}", member.name))
                .collect::<Vec<_>>()
        };
        let finders: Vec<_> = self.members.iter().map(|member| field_finder(&member.fields)).collect();
        let is_missing = |field: &&FieldRef| {
            !has_name(&self.partition_keys, field.name()) && finders.iter().all(|find| find(field.name()).is_none())
        };
        let has_seen_all = self.search.pruned.is_empty() && !self.members.is_empty();
        let missing =
            self.declared.iter().filter(|_| has_seen_all).flat_map(|schema| schema.fields()).filter(is_missing);
        let missing = missing.map(|field| format!("no file has the column `{}`, so it is NULL", field.name()));
        missing.chain(self.members.iter().flat_map(of_member)).collect()
    }

    /// Each file's name and how it is stored.
    pub fn inspect(&self, detail: Detail) -> impl Iterator<Item = Result<(&str, Inspection)>> {
        self.members.iter().map(move |member| {
            Ok((member.name.as_str(), member.reader.inspect(detail).map_err(|error| error.in_file(&member.name))?))
        })
    }

    /// A scan of all columns and rows, which its methods narrow.
    pub fn scan(&self) -> Scan {
        Scan::new(self.clone())
    }
}

pub(crate) fn embedded_properties(member: &Member) -> Option<Vec<u8>> {
    member.reader.metadata().into_iter().find(|(key, _)| key == properties::METADATA_KEY).map(|(_, value)| value)
}

pub(crate) fn has_name(names: &[String], name: &str) -> bool {
    names.iter().any(|held| held.eq_ignore_ascii_case(name))
}

/// The fields of `first`, then those of `later` in the positions after them.
fn longer_names(first: Fields, later: Fields) -> Fields {
    first.iter().chain(later.iter().skip(first.len())).cloned().collect()
}

fn stored_fields(schema: &Schema, partition_keys: &[String]) -> Fields {
    schema.fields().iter().filter(|field| !has_name(partition_keys, field.name())).cloned().collect()
}

fn merged_fields(members: &[Member]) -> Result<Fields> {
    // A file with no columns has no rows, so it makes no column optional.
    let described: Vec<&Member> = members.iter().filter(|member| !member.fields.is_empty()).collect();
    let [first, others @ ..] = &described[..] else { return Ok(Fields::empty()) };
    if others.is_empty() {
        return Ok(first.fields.clone());
    }
    if let Some(text) = described.iter().find(|member| member.format.is_text())
        && described.iter().any(|member| !member.format.is_text())
    {
        return Err(Error::bad_value("this file is not ORC or Parquet, as others are")
            .in_file(&text.name)
            .with_help("leave it out with a glob, or give --schema to read it as text"));
    }
    let from_text = first.format.is_text();
    let observed = |member: &Member| match from_text {
        true => member.reader.observed_schema().fields().clone(),
        false => member.fields.clone(),
    };
    let merged = others.iter().try_fold(observed(first), |held, member| {
        if member.fields.iter().all(|field| find_field(&held, field.name()).is_none()) {
            return Err(Error::bad_value("this file has no column in common with those before it")
                .in_file(&member.name)
                .with_help("read these files apart"));
        }
        merge_fields(&held, &observed(member), from_text).map_err(|error| error.in_file(&member.name))
    })?;
    let settled = |leaf: &DataType| if from_text && leaf.is_null() { DataType::Utf8 } else { leaf.clone() };
    Ok(map_columns(&Schema::new(merged), |data_type| map_leaves(data_type, &settled)).fields)
}

/// Makes sure that the member's values can become the table's. Text with inferred types is parsed as those instead.
fn adopt_types(member: &mut Member, table: &Fields) -> Result<()> {
    if member.fields == *table || member.fields.is_empty() {
        return Ok(());
    }
    let fields = member.fields.clone();
    let matching = field_matcher(&fields, table);
    let pair = |position| Some((fields[matching(position)?].clone(), table[position].data_type().clone()));
    let pairs: Vec<_> = (0..table.len()).filter_map(pair).collect();
    if pairs.is_empty() {
        return Err(Error::bad_value("the file has none of the schema's columns")
            .with_help("columns are matched by name; `pilaster schema` shows the file's"));
    }
    for (held, wanted) in pairs.into_iter().filter(|(held, wanted)| held.data_type() != wanted) {
        let request = Error::bad_value("other files need a wider type").in_column(held.name());
        match member.reader.widened(&request.with_wider_type(wanted.clone())) {
            Some(reader) => (member.fields, member.reader) = (reader.schema().fields().clone(), reader),
            None => check_conversion(held.data_type(), &wanted).map_err(|error| error.in_column(held.name()))?,
        }
    }
    Ok(())
}
