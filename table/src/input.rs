//! The files and streams to read, each with its format.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use pilaster_scan::{ByteSource, Compression, Error, FileSource, Result};

use crate::Format;
use crate::format::codec_of_name;
use crate::listing::{common_root, list};
use crate::partition::{self, PartitionValues};

/// With more files than this, each is open only while it is being read, since a process may hold few at once.
const MOST_HELD_OPEN: usize = 64;
const HEAD_BYTES: u64 = 256;

/// Files that have been found and recognised, but not yet read.
pub struct Inputs {
    pub(crate) files: Vec<Input>,
    pub(crate) root: PathBuf,
    pub(crate) bytes_read: Arc<AtomicU64>,
}

pub(crate) struct Input {
    pub name: String,
    pub format: Format,
    /// The codec of a text file.
    pub compression: Option<Compression>,
    pub content: Content,
    pub partition: PartitionValues,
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
        let paths: Vec<&Path> = paths.iter().map(AsRef::as_ref).collect();
        if paths.is_empty() {
            return Err(Error::invalid_argument("there is no input"));
        }
        let (root, mut listed) = (common_root(&paths), Vec::new());
        for path in paths {
            listed.extend(if is_standard_stream(path) { vec![path.to_owned()] } else { list(path)? });
        }
        let finder = Finder { format, hold_open: listed.len() <= MOST_HELD_OPEN, bytes_read: Arc::default() };
        let files = listed.into_iter().map(|path| {
            let partition = partition::values_in(&path, &root);
            let name = if is_standard_stream(&path) { "standard input".into() } else { path.display().to_string() };
            let (format, content) = finder.open(&path).map_err(|error| error.in_file(&name))?;
            Ok(Input { name, format, compression: codec_of_name(&path), content, partition })
        });
        let mut files: Vec<Input> = files.collect::<Result<_>>()?;
        // Hive leaves a file of no bytes and no extension for an empty bucket, whatever the table's format.
        if !files.iter().all(Input::is_placeholder) {
            files.retain(|file| !file.is_placeholder());
        }
        Ok(Self { files, root, bytes_read: finder.bytes_read })
    }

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
    fn open(&self, path: &Path) -> Result<(Format, Content)> {
        if is_standard_stream(path) {
            return self.open_stream(path, Box::new(io::stdin()));
        }
        let file = File::open(path)?;
        if !file.metadata()?.is_file() {
            return self.open_stream(path, Box::new(file));
        }
        let source = FileSource::new(file)?;
        let size = source.size();
        let ends_as_orc = || source.read(size.saturating_sub(4)..size).is_ok_and(|tail| tail.starts_with(b"ORC"));
        let format = self.recognise(path, &source.read(0..size.min(HEAD_BYTES))?, ends_as_orc)?;
        let content = match self.hold_open {
            true => self.counted_file(source),
            false => self.counted_file(ReopenedFile { path: path.to_owned(), size }),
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

struct ReopenedFile {
    path: PathBuf,
    size: u64,
}

impl ByteSource for ReopenedFile {
    fn size(&self) -> u64 {
        self.size
    }

    fn read_into(&self, offset: u64, out: &mut [u8]) -> Result<()> {
        let file = FileSource::open(&self.path)?;
        if file.size() != self.size {
            return Err(Error::from(io::Error::other("the file changed while it was being read")));
        }
        file.read_into(offset, out)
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
