//! One column chunk, with what the splits of its row group share.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use pilaster_encoding::parquet::{bits, hybrid};
use pilaster_scan::{Error, Result};

use super::bodies::Bodies;
use super::pages::Page;
use super::values::Dictionary;
use super::{File, PageReader};
use crate::metadata::{ChunkMeta, Encoding, PageKind, PageLocation, read_offset_index};
use crate::order::Trust;
use crate::schema::Leaf;

/// More than the header of a dictionary page.
const UNDERSTATED_BYTES: u64 = 100;
/// A chunk this small is read at once, and not header by header and page by page.
const SMALL_BYTES: u64 = 8 << 10;

pub struct Chunk {
    pub file: Arc<File>,
    leaf: usize,
    pub meta: ChunkMeta,
    pub rows: u64,
    /// The bytes in which pages start.
    pub span: Range<u64>,
    /// No page reaches past this.
    pub limit: u64,
    pub(super) dictionary: OnceLock<Result<Dictionary>>,
    page_table: OnceLock<Option<Vec<PageLocation>>>,
    bodies: OnceLock<Bodies>,
    whole: OnceLock<Option<Bytes>>,
}

impl Chunk {
    pub fn open(file: &Arc<File>, row_group: usize, leaf: usize) -> Result<Self> {
        Self::open_with(file, row_group, leaf, true)
    }

    pub fn open_with(file: &Arc<File>, row_group: usize, leaf: usize, statistics: bool) -> Result<Self> {
        let (meta, rows) =
            (file.footer.chunk_with(row_group, leaf, statistics)?, file.footer.row_groups[row_group].rows);
        if let Some(path) = &meta.file_path {
            return Err(Error::unsupported(format!("the values are in another file, `{path}`"))
                .with_help("read that file, or its folder"));
        }
        if meta.values < rows || (meta.values > rows && file.schema.leaves[leaf].depth.repetition == 0) {
            return Err(Error::corrupt(format!("there are {} values for {rows} rows", meta.values)));
        }
        let span = meta.start()..meta.start() + meta.compressed_bytes;
        if span.end > file.source.size() {
            let Range { start, end } = span;
            return Err(Error::truncated(format!("the pages lie at bytes {start} to {end}, past the end of the file")));
        }
        let slack = if file.origin.understates_chunks() { UNDERSTATED_BYTES } else { 0 };
        let (limit, (dictionary, page_table, bodies, whole)) =
            ((span.end + slack).min(file.source.size()), Default::default());
        Ok(Self { file: file.clone(), leaf, meta, rows, span, limit, dictionary, page_table, bodies, whole })
    }

    /// The bytes from `offset` to the limit, if the chunk is small. An error is left to be met by a plain read.
    pub fn held_from(&self, offset: u64) -> Option<&[u8]> {
        let read = || self.file.source.read(self.span.start..self.limit).ok();
        let whole = (self.limit - self.span.start <= SMALL_BYTES).then(|| self.whole.get_or_init(read))?;
        whole.as_ref()?.get(offset.checked_sub(self.span.start)? as usize..)
    }

    pub fn leaf(&self) -> &Leaf {
        &self.file.schema.leaves[self.leaf]
    }

    pub fn trust(&self) -> Trust {
        self.file.trust(self.leaf)
    }

    /// Roughly the memory that all its values take in batches.
    pub fn decoded_bytes(&self) -> u64 {
        let at_least = |width: usize| self.meta.values.saturating_mul(width as u64);
        match self.leaf().physical.width() {
            Some(width) => at_least(width),
            None if self.mostly_uses_dictionary() => at_least(4).saturating_add(self.meta.uncompressed_bytes),
            None => at_least(16).saturating_add(self.meta.uncompressed_bytes),
        }
    }

    /// False if the footer shows that most pages have left the dictionary behind.
    pub fn mostly_uses_dictionary(&self) -> bool {
        let data = self.meta.data_page_counts();
        data.map(|pages| i64::from(pages.count) * if pages.encoding.uses_dictionary() { 1 } else { -1 }).sum::<i64>()
            >= 0
    }

    /// The data pages, if each is known to start a row and can be decoded alone.
    pub fn page_table(self: &Arc<Self>) -> Option<&[PageLocation]> {
        let chained =
            self.file.origin.chains_delta_pages() && self.meta.encodings.contains(&Encoding::DELTA_BYTE_ARRAY);
        let find = || self.indexed_pages().or_else(|| self.walked_pages());
        self.page_table.get_or_init(|| if chained { None } else { find() }).as_deref()
    }

    /// The rows and the stored size of each page in the page table.
    pub fn page_rows(self: &Arc<Self>) -> Option<Vec<(Range<u64>, u64)>> {
        let pages = self.page_table()?;
        let ends = pages.iter().skip(1).map(|page| page.first_row).chain([self.rows]);
        Some(pages.iter().zip(ends).map(|(page, end)| (page.first_row..end, page.bytes)).collect())
    }

    /// The page table, if something has needed it already.
    pub fn known_page_table(&self) -> Option<&[PageLocation]> {
        self.page_table.get()?.as_deref()
    }

    fn indexed_pages(&self) -> Option<Vec<PageLocation>> {
        let pages = read_offset_index(&self.file.source.read(self.meta.offset_index.clone()?).ok()?).ok()?;
        let (first, last) = (pages.first()?, pages.last()?);
        let sound = (first.first_row == 0 && first.offset >= self.span.start)
            && (last.first_row < self.rows && last.offset.checked_add(last.bytes) == Some(self.span.end))
            && pages
                .is_sorted_by(|page, next| page.offset + page.bytes == next.offset && page.first_row < next.first_row);
        sound.then_some(pages)
    }

    /// Damage is left for the scan to meet, after the rows before it.
    fn walked_pages(self: &Arc<Self>) -> Option<Vec<PageLocation>> {
        let (mut reader, mut pages, mut first_row) = (PageReader::new(self.clone()), Vec::new(), 0);
        while first_row < self.rows {
            let page = reader.next_header().ok()??;
            let rows = match (page.header.kind, self.leaf().depth.repetition) {
                (PageKind::Dictionary | PageKind::Other(_), _) => continue,
                (_, 0) => page.header.values,
                (PageKind::DataV2 { rows, .. }, _) if self.first_repetition(&page)? == 0 => rows,
                _ => return None,
            };
            pages.push(PageLocation { offset: page.offset, bytes: page.body.end - page.offset, first_row });
            first_row += rows as u64;
        }
        (first_row == self.rows).then_some(pages)
    }

    /// A version 2 page should start a row, but some writers have let lists run on into one.
    fn first_repetition(&self, page: &Page) -> Option<u32> {
        const FIRST_RUN_BYTES: u64 = 8;
        let start =
            self.file.source.read(page.body.start..page.body.end.min(page.body.start + FIRST_RUN_BYTES)).ok()?;
        let (width, mut level) = (bits::width_of(self.leaf().depth.repetition.into()), [0]);
        hybrid::Decoder::new(start.into(), width).ok()?.read(&mut level).ok().map(|()| level[0])
    }

    pub fn share_pages_cut_every(self: &Arc<Self>, split_rows: u64) {
        let pages = self.page_rows().unwrap_or_default().into_iter();
        self.bodies.get_or_init(|| {
            Bodies::new(pages.map(|(rows, _)| rows.end.div_ceil(split_rows) - rows.start / split_rows))
        });
    }

    /// The shared bodies and the number among them of the page at `offset`, if it is one of them.
    pub fn shared_page(&self, offset: u64) -> Option<(&Bodies, usize)> {
        self.bodies.get().zip(self.known_page_table()?.binary_search_by_key(&offset, |page| page.offset).ok())
    }
}
