//! Everything that is decided about a file before its rows are read.

use std::sync::Arc;

use arrow_schema::{DataType, Fields, Schema, SchemaRef};
use pilaster_encoding::text::Span;
use pilaster_scan::ErrorKind;
use pilaster_scan::types::with_type;
use pilaster_scan::{Error, Result};

use super::chunk::{Chunk, Cutter, LONGEST_ROW, Origin, count_lines, next_line, too_long_a_row, whole_lines};
use super::column::Nesting;
use super::header::{Header, unnamed};
use super::infer::{Members, Shape};
use super::input::{Chunks, Input};
use super::preview::{FEWEST_ROWS, Preview, settle_padding, sniff_delimiter};
use super::rows::cells_in;
use super::rows::{Row, RowShape, Rows};
use super::{Sizes, customs};
use crate::dialect::{BYTE_ORDER_MARK, Dialect, Direction, Family};
use crate::value::Spelling;
use crate::{OnBadCell, TextFormat, TextOptions};

#[derive(Clone)]
pub struct Plan {
    pub dialect: Dialect,
    pub schema: SchemaRef,
    /// For each column, the field that holds it and how it is spelled. JSON has one of each for the whole line.
    pub sources: Vec<usize>,
    pub spellings: Vec<Spelling>,
    pub shape: RowShape,
    /// The byte and the line where the rows start.
    pub start: (u64, u64),
    pub footer_lines: usize,
    /// What has been seen of each column, if there is no declared schema.
    pub inferred: Option<Members>,
    /// Types that other files of the same table need, by column.
    pub imposed: Vec<(String, DataType)>,
    /// Bad cells become NULL.
    pub forgives: bool,
    /// A line of JSON that is no object is not forgiven.
    pub needs_objects: bool,
    pub notes: Vec<String>,
    most_width: usize,
    sizes: Sizes,
}

impl Plan {
    pub fn new(
        input: &Input,
        format: TextFormat,
        declared: Option<SchemaRef>,
        options: &TextOptions,
        sizes: Sizes,
    ) -> Result<Self> {
        let mut dialect = Dialect::new(format, options, Direction::Read)?;
        if dialect.family == Family::HiveResult {
            return Err(Error::unsupported("Hive's result format can be written but not read"));
        }
        // With a schema the sample only has to show the file's customs.
        let mut sample =
            sample(input, &dialect, options, if declared.is_some() { sizes.sample / 4 } else { sizes.sample })?;
        let header = match dialect.family {
            Family::Json => Header {
                data_start: None,
                width: 1,
                most_width: 1,
                sources: vec![0],
                names: Vec::new(),
                notes: Vec::new(),
            },
            _ => read_header(&mut sample, &mut dialect, format, declared.as_deref(), options)?,
        };
        sample.rows.start = header.data_start.unwrap_or(sample.rows.start);
        let (family, is_inferred) = (dialect.family, declared.is_none());
        let spelling = Spelling {
            lenient: matches!(family, Family::Csv | Family::OpenCsv) || options.decimal_comma == Some(true),
            inferred: is_inferred,
            only_java_words: family == Family::Hive && options.on_bad_cell != OnBadCell::Error,
            decimal_mark: options.decimal_comma.map(|comma| if comma { b',' } else { b'.' }),
            date_order: options.date_order,
            ..Spelling::default()
        };
        let (forgives, is_hive_s) =
            (options.on_bad_cell != OnBadCell::Error, matches!(family, Family::Hive | Family::OpenCsv));
        let mut plan = Self {
            shape: RowShape {
                width: header.width.max(1),
                pads_short: forgives || is_hive_s,
                cuts_long: forgives || is_hive_s && !is_inferred,
                last_takes_rest: options.last_column_takes_rest || family == Family::Json,
            },
            dialect,
            schema: declared.unwrap_or_else(|| Arc::new(Schema::empty())),
            spellings: vec![spelling; header.sources.len()],
            sources: header.sources,
            start: (sample.rows.start as u64, 1 + count_lines(&sample.text[..sample.rows.start])),
            footer_lines: options.skip_footer_lines,
            inferred: is_inferred.then(|| Members::named(header.names)),
            imposed: Vec::new(),
            forgives,
            needs_objects: options.on_bad_cell == OnBadCell::NullInObjects,
            notes: header.notes,
            most_width: header.most_width,
            sizes,
        };
        plan.dialect.checked_levels(plan.schema.fields())?;
        if spelling.lenient {
            customs::survey(&mut plan, &mut sample);
        }
        plan.observe(&mut sample);
        if input.size().is_some() && sample.text.len() >= sizes.sample {
            plan.look_further(input);
        }
        plan.settle_types();
        Ok(plan)
    }

    pub fn rows(&self, start: usize) -> Rows<'_> {
        Rows::new(&self.dialect, start, self.shape.width.max(cells_in(self.schema.fields())))
    }

    /// Chunks grow with the number of columns, so that arrays are not tiny.
    pub fn chunks(&self, input: &Input) -> Result<Chunks> {
        let size = self.sizes.chunk * self.schema.fields().len().div_ceil(256).clamp(1, 16);
        input.chunks(self.start.0, self.start.1, size, Cutter::new(self.dialect.syntax(), self.footer_lines))
    }

    /// Shows the cells of `chunk` to the inferred columns. Faults in it are left for the scan to report.
    pub fn observe(&mut self, chunk: &mut Chunk) {
        self.observe_where(chunk, &[]);
    }

    /// Passes over the columns that are marked as `known`.
    fn observe_where(&mut self, chunk: &mut Chunk, known: &[bool]) {
        let Some(mut members) = self.inferred.take() else { return };
        let (dialect, mut cells) = (self.dialect.clone(), Vec::new());
        let mut rows = Rows::new(&dialect, chunk.rows.start, self.shape.width);
        while rows.advance(chunk).is_ok_and(|more| more) {
            self.add_columns(&rows, &mut members);
            let _ = rows.apply(
                RowShape { pads_short: true, cuts_long: true, ..self.shape },
                chunk,
                &mut Default::default(),
            );
            for (column, (&source, spelling)) in self.sources.iter().zip(&self.spellings).enumerate() {
                match dialect.family {
                    Family::Json => {
                        rows.column(source, &mut chunk.text, &mut cells);
                        cells.iter().for_each(|&line| members.observe_json(&chunk.text, line, spelling, 0));
                    }
                    // Every column of OpenCSVSerde is a string.
                    Family::OpenCsv => {}
                    _ if known.get(column) == Some(&true) => {}
                    _ => {
                        rows.column(source, &mut chunk.text, &mut cells);
                        observe_cells(&mut members.shapes[column].1, &mut chunk.text, &mut cells, &dialect, spelling);
                    }
                }
            }
        }
        self.inferred = Some(members);
    }

    /// Makes columns of fields that were missing or empty in the sample.
    fn add_columns(&mut self, rows: &Rows, members: &mut Members) {
        let (width, padding) = (self.sources.len(), usize::from(self.dialect.padded));
        let last_filled = |&row: &Row| {
            (width..self.most_width.min(row.width as usize)).rfind(|&field| rows.field(row, field).len() > padding)
        };
        let last = rows.rows.iter().filter_map(last_filled).max().filter(|_| !self.shape.last_takes_rest);
        let Some((last, spelling)) = last.zip(self.spellings.last().copied()) else { return };
        members.shapes.extend((width..=last).map(|field| (unnamed(field), Shape::default())));
        self.sources.extend(width..=last);
        self.spellings.resize(last + 1, spelling);
        self.shape.width = last + 1;
    }

    /// Reads on, for a small share of a large file, while some column has had only NULLs.
    fn look_further(&mut self, input: &Input) {
        let known = |plan: &Self| {
            plan.inferred
                .iter()
                .flat_map(|members| &members.shapes)
                .map(|(_, shape)| !shape.is_unseen())
                .collect::<Vec<bool>>()
        };
        if self.dialect.family == Family::OpenCsv || !known(self).contains(&false) {
            return;
        }
        let fewest = if self.dialect.family == Family::Json { 4 } else { 8 };
        let most = fewest.max(input.size().unwrap_or(0) as usize / self.sizes.chunk / 32);
        for mut chunk in self.chunks(input).into_iter().flatten().take(most).map_while(|chunk| chunk().ok()) {
            let known = known(self);
            if !known.contains(&false) {
                break;
            }
            self.observe_where(&mut chunk, &known);
            input.buffers.give_back(chunk.text);
        }
    }

    /// Shows the inferred columns all of the input, as far as it can be read.
    pub fn observe_all(&mut self, input: &Input) -> Result<()> {
        for chunk in self.chunks(input)? {
            let mut chunk = chunk()?;
            self.observe(&mut chunk);
            input.buffers.give_back(chunk.text);
        }
        Ok(())
    }

    /// Gives the inferred columns the types that hold what they have seen.
    pub fn settle_types(&mut self) {
        let Some(members) = &self.inferred else { return };
        for (spelling, (_, shape)) in self.spellings.iter_mut().zip(&members.shapes) {
            spelling.empty_is_text = matches!(shape, Shape::Scalar(profile) if profile.has_bare);
        }
        let imposed = |field: &arrow_schema::FieldRef| match self.imposed.iter().rfind(|(name, _)| name == field.name())
        {
            Some((_, data_type)) => with_type(field, data_type.clone()),
            None => field.clone(),
        };
        self.schema = Arc::new(Schema::new(members.fields(&DataType::Utf8).iter().map(imposed).collect::<Fields>()));
    }
}

fn observe_cells(shape: &mut Shape, text: &mut Vec<u8>, cells: &mut [Span], dialect: &Dialect, spelling: &Spelling) {
    let (Shape::Scalar(profile), null) = (shape, dialect.null.as_deref().unwrap_or_default()) else { return };
    if dialect.family == Family::Hive {
        Nesting::Level(1).undo(text, cells, dialect, &DataType::Utf8, true);
    }
    let quote = dialect.quote.filter(|_| null.is_empty());
    for cell in cells.iter().filter(|cell| !cell.is_null()) {
        if let Some(quote) = quote {
            profile.has_quoted_empty |= cell.is_empty();
            profile.has_bare |= text.get(cell.end as usize) != Some(&quote);
        }
        if cell.of(text) != null {
            profile.observe(cell.of(text), spelling);
        }
    }
}

/// The start of the text. Its rows are those after the skipped lines, and enough of them to judge by.
fn sample(input: &Input, dialect: &Dialect, options: &TextOptions, mut size: usize) -> Result<Chunk> {
    loop {
        let mut text = input.head(size)?;
        let is_all = text.len() < size;
        let mut start = if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
        if is_all && text[start..].last().is_some_and(|last| !matches!(last, b'\n' | b'\r')) {
            text.push(b'\n');
        }
        for _ in 0..options.skip_header_lines.min(text.len()) {
            start = next_line(&text, start).unwrap_or(text.len());
        }
        let end = start + whole_lines(&text[start..], is_all, options.skip_footer_lines);
        let mut sample = Chunk { text, rows: start..end, origin: Origin::Line(0) };
        sample.origin = Origin::Line(1 + count_lines(&sample.text[..start]));
        let rows = match Preview::new(&mut sample, dialect) {
            // No more text will bring a row back within a limit.
            Preview { error: Some(error), .. } if error.kind() == ErrorKind::Unsupported => return Err(error),
            preview => preview.lines.len(),
        };
        if is_all || rows >= FEWEST_ROWS || rows > 0 && size > LONGEST_ROW / 16 {
            return Ok(sample);
        }
        if size > LONGEST_ROW {
            return Err(sample.locate(too_long_a_row(), start));
        }
        size = 2 * size + 1;
    }
}

fn read_header(
    sample: &mut Chunk,
    dialect: &mut Dialect,
    format: TextFormat,
    declared: Option<&Schema>,
    options: &TextOptions,
) -> Result<Header> {
    // Excel takes its delimiter from such a line.
    let announced = match sample.text[sample.rows.clone()] {
        [b's', b'e', b'p', b'=', byte, b'\r' | b'\n', ..]
            if dialect.family == Family::Csv && byte.is_ascii_punctuation() | (byte == b'\t') =>
        {
            Some(byte)
        }
        _ => None,
    };
    if let Some(byte) = announced {
        dialect.separators[0] = options.delimiter.unwrap_or(byte);
        let end = next_line(&sample.text, sample.rows.start).unwrap_or(sample.rows.end);
        (sample.rows.start, sample.origin) = (end, Origin::Line(1 + count_lines(&sample.text[..end])));
    } else if options.delimiter.is_none() && format != TextFormat::Tsv {
        let width = declared.map(|schema| schema.fields().len());
        if width != Some(1) || options.header.unwrap_or(format == TextFormat::Csv) {
            sniff_delimiter(sample, dialect, width);
        }
    }
    let by_default = format != TextFormat::Hive;
    let preview = settle_padding(sample, dialect, options.header.unwrap_or(by_default))?;
    Header::find(&preview, dialect.family, options.header, declared, by_default)
}
