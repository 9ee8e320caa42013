//! One nameless temporary file that holds batches of any number of queues.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use arrow_array::RecordBatch;
use arrow_buffer::Buffer;
use arrow_ipc::reader::StreamDecoder;
use arrow_ipc::writer::StreamWriter;
use pilaster_scan::{Error, Result};

/// Where a batch lies in the file.
pub type Segment = Range<u64>;

pub struct Spill {
    /// If not given, the one that `TMPDIR` names.
    folder: Option<PathBuf>,
    file: OnceLock<Result<File>>,
    end: AtomicU64,
}

impl Spill {
    pub fn new(folder: Option<PathBuf>) -> Self {
        Self { folder, file: OnceLock::new(), end: AtomicU64::new(0) }
    }

    pub fn is_used(&self) -> bool {
        self.file.get().is_some()
    }

    fn with_file<T>(&self, action: impl FnOnce(&File) -> Result<T>) -> Result<T> {
        let create = || Ok(self.folder.as_ref().map_or_else(tempfile::tempfile, tempfile::tempfile_in)?);
        let place = if self.folder.is_some() { "a temporary file" } else { "sorting in the folder that TMPDIR names" };
        self.file.get_or_init(create).as_ref().map_err(Error::clone).and_then(action).map_err(|error| error.at(place))
    }

    pub fn write(&self, batch: &RecordBatch) -> Result<Segment> {
        let room = Vec::with_capacity(batch.get_array_memory_size() + 512 * batch.num_columns());
        let mut stream = StreamWriter::try_new(room, batch.schema_ref())?;
        stream.write(batch)?;
        let bytes = stream.into_inner()?;
        let start = self.end.fetch_add(bytes.len() as u64, Ordering::Relaxed);
        self.with_file(|file| Ok(file.write_all_at(&bytes, start)?))?;
        Ok(start..start + bytes.len() as u64)
    }

    pub fn read(&self, segment: &Segment) -> Result<RecordBatch> {
        self.with_file(|file| {
            let mut bytes = vec![0; (segment.end - segment.start) as usize];
            file.read_exact_at(&mut bytes, segment.start)?;
            let batch = StreamDecoder::new().decode(&mut Buffer::from_vec(bytes))?;
            batch.ok_or_else(|| Error::truncated("a batch is missing"))
        })
    }
}
