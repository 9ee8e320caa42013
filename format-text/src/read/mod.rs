//! Reads every kind of text.
//!
//! A sample settles the [`plan`]. The input is then cut into [`chunk`]s of whole rows, one for each split. A worker
//! finds the [`rows`] of its chunk a block at a time, and parses each wanted [`column`] of the block in one go.

mod chunk;
mod column;
mod customs;
mod decode;
mod header;
mod hive_serde;
mod infer;
mod input;
mod join;
mod json;
mod losses;
mod open_csv;
mod plan;
mod preview;
mod rows;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use arrow_array::RecordBatch;
use arrow_schema::{DataType, Schema, SchemaRef};
use pilaster_scan::hive_type::type_text;
use pilaster_scan::inspection::{Column, Detail, Inspection};
use pilaster_scan::limits;
use pilaster_scan::pushdown::ScanPlan;
use pilaster_scan::{Compression, Error, Result, ScanRequest, Split, Splits, TableReader};

use self::chunk::Chunk;
use self::decode::Decoder;
pub use self::hive_serde::HiveSerde;
pub use self::input::TextInput;
use self::input::{Input, PendingChunk};
pub use self::join::{JoinKey, TextJoiner};
use self::losses::Losses;
use self::plan::Plan;
use crate::dialect::Family;
use crate::{TextFormat, TextOptions, charset};

/// How much text is taken at a time. No row depends on it.
#[derive(Clone, Copy)]
struct Sizes {
    sample: usize,
    chunk: usize,
}

/// A fuzzer's small inputs should span several chunks too.
const SIZES: Sizes =
    if cfg!(fuzzing) { Sizes { sample: 1 << 10, chunk: 1 << 9 } } else { Sizes { sample: 1 << 20, chunk: 1 << 20 } };

/// An open text file or stream.
pub struct TextReader {
    input: Arc<Input>,
    plan: Arc<Plan>,
    /// Those of the latest scan.
    losses: Mutex<Arc<Mutex<Losses>>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl TextReader {
    /// Reads the start of the text to settle what `schema` and `options` leave open.
    ///
    /// Without a `compression`, gzip, zstd and bzip2 are known by their first bytes.
    pub fn open(
        input: TextInput,
        format: TextFormat,
        compression: Option<Compression>,
        schema: Option<SchemaRef>,
        options: &TextOptions,
    ) -> Result<Self> {
        Self::open_with(
            Input::new(input, compression, charset::named(options.encoding.as_deref())?)?,
            format,
            schema,
            options,
            SIZES,
        )
    }

    fn open_with(
        input: Input,
        format: TextFormat,
        schema: Option<SchemaRef>,
        options: &TextOptions,
        sizes: Sizes,
    ) -> Result<Self> {
        if options.infer_all && (schema.is_some() || input.size().is_none()) {
            let obstacle = if schema.is_some() { "with --schema" } else { "to a stream, which can only be read once" };
            return Err(
                Error::invalid_argument(format!("--infer-all does not apply {obstacle}")).with_help("leave it out")
            );
        }
        let mut plan = Plan::new(&input, format, schema, options, sizes)?;
        if options.infer_all {
            plan.observe_all(&input)?;
            plan.settle_types();
        }
        limits::COLUMNS.with_way_out("give --schema").check("the table", plan.schema.fields().len())?;
        Ok(Self { input: Arc::new(input), plan: Arc::new(plan), losses: Mutex::default() })
    }

    /// How Hive must be told to read this text, if it can.
    pub fn hive_serde(&self) -> Result<HiveSerde> {
        hive_serde::of(&self.plan, self.input.encoding)
    }
}

impl TableReader for TextReader {
    fn schema(&self) -> SchemaRef {
        self.plan.schema.clone()
    }

    fn observed_schema(&self) -> SchemaRef {
        let observed = self.plan.inferred.as_ref().map(|members| Schema::new(members.fields(&DataType::Null)).into());
        observed.unwrap_or_else(|| self.schema())
    }

    fn row_count(&self) -> Option<u64> {
        None
    }

    fn splits(&self, request: &ScanRequest) -> Result<Splits> {
        let decoder = Arc::new(Decoder::new(self.plan.clone(), ScanPlan::new(request, &self.plan.schema, None)?)?);
        let (input, losses) = (self.input.clone(), Arc::<Mutex<Losses>>::default());
        *lock(&self.losses) = losses.clone();
        Ok(Box::new(self.plan.chunks(&self.input)?.map(move |pending| {
            let (decoder, input, losses) = (decoder.clone(), input.clone(), losses.clone());
            Ok(Box::new(ChunkBatches {
                pending: Some(pending),
                unread: None,
                ready: VecDeque::new(),
                decoder,
                input,
                losses,
            }) as Split)
        })))
    }

    fn inspect(&self, _: Detail) -> Result<Inspection> {
        let dialect = &self.plan.dialect;
        let spelled = |bytes: &[u8]| format!("'{}'", String::from_utf8_lossy(bytes).escape_debug());
        let delimited = |bytes: Option<&[u8]>| bytes.filter(|_| dialect.family != Family::Json).map(spelled);
        let properties = [
            ("delimiter", delimited(Some(&dialect.separators[..1]))),
            ("quote", delimited(dialect.quote.as_ref().map(std::slice::from_ref))),
            ("escape", delimited(dialect.escape.as_ref().map(std::slice::from_ref))),
            ("null", delimited(dialect.null.as_deref())),
            ("encoding", Some(self.input.encoding.map_or("UTF-8", |encoding| encoding.name()).into())),
            ("first row", Some(format!("line {}", self.plan.start.1))),
            ("types", Some(if self.plan.inferred.is_some() { "inferred" } else { "declared" }.into())),
        ];
        let column = |field: &arrow_schema::FieldRef| Column {
            name: field.name().clone(),
            type_name: type_text(field),
            ..Column::default()
        };
        Ok(Inspection {
            format: dialect.family.name().into(),
            codec: self.input.compression.to_string(),
            bytes: self.input.size(),
            properties: properties.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect(),
            columns: self.plan.schema.fields().iter().map(column).collect(),
            ..Inspection::default()
        })
    }

    /// After a scan's error it looks at the whole file, so that one new start is enough. An error that has no line
    /// is a request for its type, from a caller that wants several files to agree.
    fn widened(&self, error: &Error) -> Option<Arc<dyn TableReader>> {
        let wanted = error.wider_type().filter(|_| self.plan.inferred.is_some())?;
        let mut plan = Plan::clone(&self.plan);
        if error.line().is_some() {
            self.input.size()?;
            plan.imposed.clear();
            // Whatever stops this will stop the next scan, which reports it.
            let _ = plan.observe_all(&self.input);
        } else {
            plan.imposed.push((error.column()?.to_owned(), wanted.clone()));
        }
        plan.settle_types();
        let is_wider = plan.schema != self.plan.schema;
        is_wider
            .then(|| Arc::new(Self { input: self.input.clone(), plan: Arc::new(plan), losses: Mutex::default() }) as _)
    }

    fn warnings(&self) -> Vec<String> {
        let doubts = self.plan.inferred.iter().flat_map(|members| members.notes());
        let losses = lock(&self.losses).clone();
        self.plan.notes.iter().cloned().chain(doubts).chain(lock(&losses).warnings()).collect()
    }
}

/// The split of one chunk.
struct ChunkBatches {
    pending: Option<PendingChunk>,
    /// Where the next batch starts, and in what.
    unread: Option<(usize, Chunk)>,
    ready: VecDeque<RecordBatch>,
    decoder: Arc<Decoder>,
    input: Arc<Input>,
    losses: Arc<Mutex<Losses>>,
}

impl ChunkBatches {
    fn step(&mut self) -> Result<Option<RecordBatch>> {
        if let Some(pending) = self.pending.take() {
            let chunk = pending()?;
            self.unread = Some((chunk.rows.start, chunk));
        }
        while self.ready.is_empty()
            && let Some((mut start, mut chunk)) = self.unread.take()
        {
            let losses = self.decoder.decode(&mut chunk, &mut start, &mut self.ready)?;
            lock(&self.losses).absorb(losses, |cell| cell);
            if start < chunk.rows.end {
                self.unread = Some((start, chunk));
            } else {
                self.input.buffers.give_back(chunk.text);
            }
        }
        Ok(self.ready.pop_front())
    }
}

impl Iterator for ChunkBatches {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        self.step().transpose()
    }
}
