//! Writes a sample to memory as `convert` would, and reads it back.

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use pilaster_scan::{Compat, OrderedBatches, Result, ScanRequest, WriteOptions, WriterHints};

use super::sample::Sample;
use crate::timestamps::TimestampTypes;
use crate::write::table_writer;
use crate::{Format, OutputOptions, Scan, formats};

const LEAST_TIMED_BYTES: usize = 64 << 10;

pub(super) struct Bench<'a> {
    scan: &'a Scan,
    compat: Compat,
}

pub(super) struct Written {
    pub file: Bytes,
    pub time: Duration,
}

impl<'a> Bench<'a> {
    pub fn new(scan: &'a Scan, compat: Compat) -> Self {
        Self { scan, compat }
    }

    pub fn write(&self, sample: &Sample, format: Format, options: &WriteOptions) -> Result<Written> {
        let mut timestamps = TimestampTypes::new(self.scan, format, self.compat);
        let batches = loop {
            match sample.batches.iter().cloned().map(timestamps.converter()).collect::<Result<Vec<_>>>() {
                Err(error) if timestamps.climb(&error) => {}
                converted => break converted?,
            }
        };
        let write = WriteOptions { compat: self.compat, wide_timestamps: timestamps.may_be_wide(), ..options.clone() };
        let (options, mut file, started) =
            (OutputOptions { write, ..OutputOptions::default() }, Vec::new(), Instant::now());
        let mut writer = table_writer(format, None, &timestamps.schema(), &options, &self.scan.dataset.workers)?;
        batches.into_iter().try_for_each(|batch| writer.write(batch, &mut file))?;
        writer.finish(&mut file)?;
        Ok(Written { time: started.elapsed(), file: file.into() })
    }

    /// The better of two times, unless the file is so small that neither says much.
    pub fn read(&self, format: Format, written: &Written) -> Result<Duration> {
        let once = || {
            let started = Instant::now();
            let opened = formats::open_columnar(format, Arc::new(written.file.clone()), &WriterHints::default())?;
            let splits = opened.reader.splits(&ScanRequest::default())?;
            OrderedBatches::new(splits, &self.scan.dataset.workers)
                .try_for_each(|batch| batch.map(drop))
                .map(|()| started.elapsed())
        };
        if written.file.len() < LEAST_TIMED_BYTES { once() } else { Ok(once()?.min(once()?)) }
    }
}
