//! The files and streams to read, each with its format.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use arrow_schema::SchemaRef;
use pilaster_scan::predicate::Predicate;
use pilaster_scan::{ByteSource, Compression, Error, FileSource, Result};
use rayon::prelude::*;

use crate::acid::Role;
use crate::commit::is_set_aside;
use crate::format::codec_of_name;
use crate::listing::{FLUSH_LENGTH, Listed, Listing, common_root};
use crate::partition::{self, PartitionValues};
use crate::properties::Properties;
use crate::snapshot::{ReopenedFile, Snapshot, Stamp, WatchedFile, changed};
use crate::{Bucketing, Format, WriteIds};

/// With more files than this, each is open only while it is being read, since a process may hold few at once.
const MOST_HELD_OPEN: usize = 24;
const HEAD_BYTES: u64 = 256;
const MOST_LISTINGS: usize = 8;

/// What decides which files are read.
#[derive(Debug, Clone, Default)]
pub struct FindOptions {
    /// Overrides the recognition of formats.
    pub format: Option<Format>,
    /// The dataset has only the rows that pass. Partitions that have none are not listed, and buckets not opened.
    pub filter: Option<Predicate>,
    /// Gives the types of partition columns to the filter. Pass the same in [`ReadOptions`](crate::ReadOptions).
    pub schema: Option<SchemaRef>,
    /// How the table is bucketed, unless Pilaster wrote it and so knows.
    pub bucketing: Option<Bucketing>,
    /// The writes that committed. A transactional table that has deltas is refused without them.
    pub write_ids: Option<WriteIds>,
}

/// Files that have been found and recognised, but not yet read.
#[derive(Default)]
pub struct Inputs {
    pub(crate) files: Vec<Input>,
    pub(crate) bytes_read: Arc<AtomicU64>,
    pub(crate) search: Search,
}

/// How a dataset's files were found, and what was learnt on the way.
#[derive(Default)]
pub(crate) struct Search {
    pub paths: Vec<PathBuf>,
    pub options: FindOptions,
    pub root: PathBuf,
    pub properties: Option<Properties>,
    /// The partition folders that were not listed.
    pub pruned: Vec<PartitionValues>,
    pub snapshot: Snapshot,
}

pub(crate) struct Input {
    pub name: String,
    pub format: Format,
    /// The codec of a text file.
    pub compression: Option<Compression>,
    pub content: Content,
    pub partition: PartitionValues,
    pub role: Option<Role>,
}

pub(crate) enum Content {
    File(Arc<dyn ByteSource>),
    /// Standard input or a pipe. It always holds text.
    Stream(Box<dyn Read + Send>),
}

impl Input {
    /// The size of a file; a stream has none.
    pub fn size(&self) -> Option<u64> {
        match &self.content {
            Content::File(source) => Some(source.size()),
            Content::Stream(_) => None,
        }
    }

    fn is_placeholder(&self) -> bool {
        self.size() == Some(0) && self.format == Format::HIVE_TEXT && self.compression.is_none()
    }
}

impl Inputs {
    /// Each path is a file, a table folder, a glob, or `-` for standard input. `format` overrides recognition.
    pub fn find(paths: &[impl AsRef<Path>], format: Option<Format>) -> Result<Self> {
        Self::find_with(paths, &FindOptions { format, ..FindOptions::default() })
    }

    /// Each file on its own.
    pub(crate) fn apart(self) -> Vec<Self> {
        let alone = |file| Self { files: vec![file], bytes_read: self.bytes_read.clone(), search: Search::default() };
        self.files.into_iter().map(alone).collect()
    }

    /// [`Self::find`] for a part of a table, or for a transactional one.
    pub fn find_with(paths: &[impl AsRef<Path>], options: &FindOptions) -> Result<Self> {
        let paths: Vec<&Path> = paths.iter().map(AsRef::as_ref).collect();
        if paths.is_empty() {
            return Err(Error::invalid_argument("there is no input"));
        }
        let root = common_root(&paths);
        for _ in 0..MOST_LISTINGS {
            let properties = Properties::of_table(&root)?.filter(|_| !paths.iter().copied().any(is_standard_stream));
            let declared = options.schema.as_ref().map(|schema| schema.fields.clone());
            let declared = declared.or(properties.as_ref().map(Properties::partition_fields)).unwrap_or_default();
            let mut listing = Listing::new(root.clone(), options, declared);
            let found = Self::list_and_open(&paths, &mut listing, options.format, properties.is_some());
            // A commit in the meantime may also have made it fail.
            let is_same_table = || Properties::of_table(&root).is_ok_and(|now| now == properties);
            if paths.iter().copied().any(is_standard_stream) || listing.is_whole() && is_same_table() {
                let (pruned, snapshot) =
                    (listing.pruned.into_iter().map(|(_, values)| values).collect(), listing.snapshot);
                let paths = paths.into_iter().map(Path::to_owned).collect();
                return Ok(Self {
                    search: Search { paths, options: options.clone(), root, properties, pruned, snapshot },
                    ..found?
                });
            }
        }
        Err(changed().in_file(root.display()))
    }

    fn list_and_open(
        paths: &[&Path],
        listing: &mut Listing,
        format: Option<Format>,
        may_be_empty: bool,
    ) -> Result<Self> {
        for &path in paths {
            let found = |listing: &Listing| listing.files.len() + listing.pruned.len();
            let before = found(listing);
            match is_standard_stream(path) {
                true => listing.files.push(Listed { path: path.to_owned(), role: None }),
                false => listing.add(path)?,
            }
            if found(listing) == before && !(may_be_empty && path.is_dir()) {
                return Err(Error::from(io::Error::new(io::ErrorKind::NotFound, "there are no data files here"))
                    .in_file(path.display()));
            }
        }
        listing.keep_one_partition()?;
        let finder = Finder { format, hold_open: listing.files.len() <= MOST_HELD_OPEN, bytes_read: Arc::default() };
        let files =
            listing.files.drain(..).map(|file| finder.input(partition::values_in(&file.path, &listing.root), file));
        let mut files: Vec<Input> = files.collect::<Result<_>>()?;
        // Hive leaves a file of no bytes and no extension for an empty bucket, whatever the table's format.
        if !files.iter().all(Input::is_placeholder) {
            files.retain(|file| !file.is_placeholder());
        }
        Ok(Self { files, bytes_read: finder.bytes_read, search: Search::default() })
    }

    /// Exactly these files, with no partition columns. On a thread of a pool, they are opened in parallel.
    pub(crate) fn of_files(
        paths: &[impl AsRef<Path> + Sync],
        format: Option<Format>,
        properties: Option<Properties>,
    ) -> Result<Self> {
        let finder = Finder { format, hold_open: false, bytes_read: Arc::default() };
        let open =
            |path: &_| finder.input(Vec::new(), Listed { path: Path::to_owned(AsRef::as_ref(path)), role: None });
        let files: Result<_> = match rayon::current_thread_index() {
            Some(_) => paths.par_iter().map(open).collect(),
            None => paths.iter().map(open).collect(),
        };
        Ok(Self { files: files?, bytes_read: finder.bytes_read, search: Search { properties, ..Search::default() } })
    }

    /// The files of each folder that `choose` leaves, as they were at one moment. It runs on a thread of a pool.
    pub(crate) fn of_folders(folders: &[&Path], choose: impl Fn(&mut Vec<PathBuf>)) -> Result<Vec<Vec<Input>>> {
        let (root, options) = (common_root(folders), FindOptions::default());
        for _ in 0..MOST_LISTINGS {
            let mut listing = Listing::new(root.clone(), &options, Default::default());
            let list = |folder: &&Path| {
                // The second look is for a table that came back in the meantime.
                if folder.exists() || is_set_aside(folder) || folder.exists() {
                    listing.add(folder)?;
                }
                if listing.files.iter().any(|file| file.role.is_some()) {
                    return Err(Error::unsupported("a declared table cannot have Hive's ACID folders")
                        .in_file(folder.display())
                        .with_help("make a plain table of it with `pilaster convert`"));
                }
                let mut files = listing.files.drain(..).map(|file| file.path).collect();
                choose(&mut files);
                Ok(files)
            };
            let found = folders.iter().map(list).collect::<Result<Vec<Vec<PathBuf>>>>().and_then(|listed| {
                let hold_open = listed.iter().map(Vec::len).sum::<usize>() <= MOST_HELD_OPEN;
                let finder = Finder { format: None, hold_open, bytes_read: Arc::default() };
                let open = |path| finder.input(Vec::new(), Listed { path, role: None });
                listed.into_par_iter().map(|files| files.into_par_iter().map(open).collect()).collect()
            });
            if listing.is_whole() {
                return found;
            }
        }
        Err(changed().in_file(root.display()))
    }

    /// True if any input is text.
    pub fn has_text(&self) -> bool {
        self.files.iter().any(|file| file.format.is_text())
    }
}

fn is_standard_stream(path: &Path) -> bool {
    path.as_os_str() == "-"
}

struct Finder {
    format: Option<Format>,
    hold_open: bool,
    bytes_read: Arc<AtomicU64>,
}

impl Finder {
    fn input(&self, partition: PartitionValues, Listed { path, role }: Listed) -> Result<Input> {
        let name = if is_standard_stream(&path) { "standard input".into() } else { path.display().to_string() };
        let open = || self.open(&path, role.as_ref().map(|_| flushed_length(&path)).transpose()?.flatten());
        let (format, content) = open().map_err(|error| error.in_file(&name))?;
        Ok(Input { name, format, compression: codec_of_name(&path), content, partition, role })
    }

    /// Only the first `length` bytes count, if that is given.
    fn open(&self, path: &Path, length: Option<u64>) -> Result<(Format, Content)> {
        if is_standard_stream(path) {
            return self.open_stream(path, Box::new(io::stdin()));
        }
        let file = File::open(path)?;
        let found = file.metadata()?;
        if !found.is_file() {
            return self.open_stream(path, Box::new(file));
        }
        let (stamp, size) = (Stamp::of(&found), found.len().min(length.unwrap_or(u64::MAX)));
        let read = |range: Range<u64>| {
            let mut bytes = vec![0; (range.end - range.start) as usize];
            file.read_exact_at(&mut bytes, range.start).map(|()| bytes)
        };
        let ends_as_orc = || read(size.saturating_sub(4)..size).is_ok_and(|tail| tail.starts_with(b"ORC"));
        let format = self.recognise(path, &read(0..size.min(HEAD_BYTES))?, ends_as_orc)?;
        let content = match (length, self.hold_open) {
            (Some(_), _) => self.counted_file(Prefix { source: WatchedFile::growing(file, stamp)?, size }),
            (None, true) => self.counted_file(WatchedFile::growing(file, stamp)?),
            (None, false) => self.counted_file(ReopenedFile::new(path, stamp)),
        };
        Ok((format, content))
    }

    fn open_stream(&self, path: &Path, mut stream: Box<dyn Read + Send>) -> Result<(Format, Content)> {
        let mut head = Vec::new();
        stream.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
        let format = self.recognise(path, &head, || false)?;
        let mut whole = Cursor::new(head).chain(stream);
        if format.is_text() {
            return Ok((format, Content::Stream(Box::new(Counted { inner: whole, bytes: self.bytes_read.clone() }))));
        }
        // Columnar files are read from the back.
        let mut spool = tempfile::tempfile()?;
        io::copy(&mut whole, &mut spool)?;
        Ok((format, self.counted_file(FileSource::new(spool)?)))
    }

    fn counted_file(&self, inner: impl ByteSource + 'static) -> Content {
        Content::File(Arc::new(Counted { inner, bytes: self.bytes_read.clone() }))
    }

    fn recognise(&self, path: &Path, head: &[u8], ends_as_orc: impl Fn() -> bool) -> Result<Format> {
        // Text may start with a magic's letters, but it has no NUL after them.
        let magic = Format::of_magic(head).filter(|_| head.contains(&0) || ends_as_orc());
        if let Some(format) = self.format.or(magic) {
            return Ok(format);
        }
        Ok(Format::of_name(path)?.unwrap_or(Format::HIVE_TEXT))
    }
}

/// How much of a file that Hive is still streaming into is whole: the last of the 8-byte numbers in its side file.
fn flushed_length(path: &Path) -> Result<Option<u64>> {
    let mut side = path.as_os_str().to_owned();
    side.push(FLUSH_LENGTH);
    match std::fs::read(side) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        lengths => Ok(Some(lengths?.as_chunks().0.last().map_or(0, |last| u64::from_be_bytes(*last)))),
    }
}

struct Prefix {
    source: WatchedFile,
    size: u64,
}

impl ByteSource for Prefix {
    fn size(&self) -> u64 {
        self.size
    }

    fn read_into(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        self.source.read_into(offset, out)
    }
}

struct Counted<T> {
    inner: T,
    bytes: Arc<AtomicU64>,
}

impl<T: ByteSource> ByteSource for Counted<T> {
    fn size(&self) -> u64 {
        self.inner.size()
    }

    fn read_into(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        self.bytes.fetch_add(out.len() as u64, Ordering::Relaxed);
        self.inner.read_into(offset, out)
    }
}

impl<T: Read> Read for Counted<T> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(out)?;
        self.bytes.fetch_add(count as u64, Ordering::Relaxed);
        Ok(count)
    }
}
