//! Runs a scan into a writer.

use std::path::Path;

use pilaster_scan::{Error, Projection, Result, UserMetadata};

use crate::folder::existing::Existing;
use crate::timestamps::TimestampTypes;
use crate::{Destination, Format, OutputOptions, Scan, Writer};

/// What a finished write did.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Summary {
    /// The number of rows.
    pub rows: u64,
    /// The size of the new files.
    pub bytes_written: u64,
    /// The number of new files.
    pub files_written: usize,
    /// What the user should hear, such as how many bad cells became NULL.
    pub warnings: Vec<String>,
}

/// How far a job has come.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Progress {
    /// The rows done so far.
    pub rows: u64,
    /// From 0 to 1. It is not known for a stream.
    pub fraction: Option<f64>,
}

impl Scan {
    /// Writes the chosen rows, calling `progress` after each batch.
    ///
    /// From files to a file, it starts again by itself if a late value needs a wider type than it had chosen.
    pub fn write(
        &self,
        destination: Destination,
        options: &OutputOptions,
        mut progress: impl FnMut(Progress),
    ) -> Result<Summary> {
        let format = options.format_for(&destination)?;
        if self.rows.is_some() && !options.write.sorted_by.is_empty() {
            return Err(Error::invalid_argument("--limit and --offset choose rows before --sort-by orders them")
                .with_help("do the two in separate runs, in the order you mean"));
        }
        let mut scan = self.clone();
        scan.memory_limit = options.memory_limit;
        let adds_text =
            (options.append || options.overwrite_partitions) && self.dataset.format().is_some_and(Format::is_text);
        if let Some(table) = destination.path().filter(|_| adds_text) {
            // The table is not locked yet, so it may change under this look. The writer reports any lasting error.
            let look = |_| Existing::open(table, None, &options.for_reading_table(&self.dataset.workers)).ok();
            let types = (0..8).find_map(look).flatten().map(|table| table.typed_fields());
            scan.dataset = scan.dataset.with_inferred_types_from(&types.unwrap_or_default())?;
        }
        let mut timestamps = TimestampTypes::new(&scan, format, options.write.compat);
        let Some(path) = destination.staged_path().filter(|_| self.dataset.size().is_some()) else {
            timestamps.settle(&scan);
            return scan.write_once(destination, options, &timestamps, &mut progress);
        };
        loop {
            let error = match scan.write_once(Destination::file(path), options, &timestamps, &mut progress) {
                Ok(summary) => return Ok(summary),
                Err(error) => error,
            };
            if !timestamps.climb(&error) {
                scan.dataset = scan.dataset.widened(&error).ok_or(error)?;
                timestamps = TimestampTypes::new(&scan, format, options.write.compat);
            }
        }
    }

    /// Metadata may describe columns that are left out, and that of pandas numbers the rows of one file.
    fn metadata_that_holds(&self, keeps_order: bool) -> UserMetadata {
        let same_rows = keeps_order && self.rows.is_none() && self.predicate.is_none() && self.dataset.is_as_stored();
        let holds = |key: &str| self.projection == Projection::All && (same_rows || key != "pandas");
        self.dataset.metadata().into_iter().filter(|(key, _)| holds(key)).collect()
    }

    fn write_once(
        &self,
        destination: Destination,
        options: &OutputOptions,
        timestamps: &TimestampTypes,
        progress: &mut impl FnMut(Progress),
    ) -> Result<Summary> {
        let mut options = options.clone();
        options.memory_limit = options.memory_limit.map(|limit| limit.after_reading(&self.dataset));
        options.write.wide_timestamps = timestamps.may_be_wide();
        let given = std::mem::take(&mut options.write.metadata);
        let table = destination.path().filter(|path| options.mean_a_folder(Some(path))).map(Path::to_owned);
        let carried = self.metadata_that_holds(options.write.sorted_by.is_empty() && table.is_none());
        options.write.metadata.extend(carried.into_iter().filter(|(key, _)| given.iter().all(|(own, _)| own != key)));
        options.write.metadata.extend(given);

        let mut writer = Writer::new(destination, timestamps.schema(), &options, &self.dataset.workers)?;
        table.iter().try_for_each(|table| self.dataset.check_current_if_in(table))?;
        let (total_rows, total_bytes, bytes_before) =
            (self.row_count(), self.dataset.size(), self.dataset.bytes_read());
        let mut rows = 0;
        // Routing reorders a batch, so rows that are chosen by number must be chosen first.
        let (retime, router) = (timestamps.converter(), writer.router().filter(|_| self.rows.is_none()));
        let (is_routed, name) = (router.is_some(), table.unwrap_or_default());
        let prepare = move |batch| match &router {
            Some(router) => router.route(&retime(batch)?).map_err(|error| error.in_file(name.display())),
            None => retime(batch),
        };
        for batch in self.run(prepare) {
            let batch = batch?;
            rows += batch.num_rows() as u64;
            if is_routed { writer.write_routed(batch) } else { writer.write_conformed(batch) }?;
            let by_bytes = || Some((self.dataset.bytes_read() - bytes_before, total_bytes?));
            let done = total_rows.map(|total| (rows, total)).or_else(by_bytes);
            progress(Progress { rows, fraction: done.map(|(part, whole)| (part as f64 / whole as f64).min(1.0)) });
        }
        let mut summary = writer.finish()?;
        summary.warnings.splice(0..0, self.dataset.warnings());
        Ok(summary)
    }
}
