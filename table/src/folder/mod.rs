//! Writes a table folder: partitions, buckets, and files of a chosen size.

pub(crate) mod existing;
pub(crate) mod names;
pub(crate) mod placement;
pub(crate) mod plan;
pub(crate) mod replace;
mod route;
pub(crate) mod series;
#[cfg(test)]
mod tests;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use arrow_array::RecordBatch;
use arrow_array::cast::AsArray;
use arrow_array::types::UInt32Type;
use pilaster_scan::{Result, Workers};
use rayon::prelude::*;

use self::names::Endings;
use self::plan::Plan;
pub(crate) use self::route::Router;
use self::series::{FileMaker, Series, Written};
use crate::commit::Transaction;
use crate::formats::parts;
use crate::shuffle::{Queue, Shuffle, Taken};

const SEVERAL_FILES_A_BUCKET: &str = "a bucket now has several files, and Hive 2 samples and joins buckets rightly only with one; `compact` or CONCATENATE merges them";

/// Runs `work` on each item, with at most one under way for each thread. Stops at the first error.
///
/// A parallel iterator would let a thread that waits inside one item start another, and hold the memory of both.
pub(crate) fn in_lanes<T, R: Send>(
    workers: &Workers,
    items: impl Iterator<Item = T> + Send,
    work: impl Fn(T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let items = Mutex::new(Some(items.enumerate()));
    let lock = || items.lock().unwrap_or_else(PoisonError::into_inner);
    let lane = |_| {
        let run = |(number, item)| (number, work(item).inspect_err(|_| *lock() = None));
        std::iter::from_fn(|| lock().as_mut()?.next()).map(run).collect::<Vec<_>>()
    };
    let mut done: Vec<_> =
        workers.run(|| (0..workers.threads()).into_par_iter().with_max_len(1).flat_map_iter(lane).collect());
    done.sort_by_key(|(number, _)| *number);
    done.into_iter().map(|(_, result)| result).collect()
}

/// Writes files into a transaction, which its owner commits.
pub(crate) struct FolderWriter {
    router: Arc<Router>,
    shuffle: Shuffle,
    groups: Vec<Group>,
    files: Files,
}

#[derive(Default)]
struct Group {
    queue: Queue,
    /// Not started until there is a whole part to write.
    series: Option<Box<Series>>,
}

/// What is needed to start the files of any group.
struct Files {
    plan: Plan,
    maker: FileMaker,
    endings: Endings,
    transaction: Arc<Transaction>,
    workers: Workers,
}

impl Files {
    fn series(&self, router: &Router, group: usize, groups: usize) -> Box<Series> {
        let (folder, bucket) = (self.folder(router, group), (group % router.bucket_count()) as u32);
        let names = match (&self.plan.bucketing, self.plan.task) {
            (Some(_), _) => self.plan.taken.of_bucket(&folder, bucket, &self.endings),
            (None, Some(task)) => self.plan.taken.of_tasks(&folder, task, &self.endings),
            (None, None) => self.plan.taken.numbered(&folder, self.plan.prefix, &self.endings),
        };
        Box::new(Series::new(names, self.workers.threads().div_ceil(groups)))
    }

    /// A partition that exists keeps its folder, however that spells its values.
    fn folder(&self, router: &Router, group: usize) -> PathBuf {
        let usual = router.folder(group);
        self.plan
            .partitions
            .get(&usual)
            .and_then(|folders| folders.first())
            .cloned()
            .unwrap_or_else(|| self.plan.base.iter().chain(&usual).collect())
    }

    /// Hive's sampling counts on a file for every bucket, and an empty table keeps its columns in one.
    fn needs_a_file(&self, router: &Router, group: usize) -> bool {
        let bucket = (group % router.bucket_count()) as u32;
        match self.plan.bucketing {
            Some(_) => !self.plan.taken.has_bucket(&self.folder(router, group), bucket),
            None => self.plan.needs_a_file,
        }
    }
}

impl FolderWriter {
    pub fn new(plan: Plan, transaction: &Arc<Transaction>, workers: &Workers) -> Result<Self> {
        let halves = parts::halves(plan.format, &plan.stored, (&plan.write, &plan.text), plan.model.as_deref())?;
        let scratch = Some(transaction.scratch_folder().to_owned());
        let router = Arc::new(Router::new(&plan)?);
        let mut maker = FileMaker::new(halves, plan.file_size, transaction, workers)?;
        maker.starts_small = router.shuffles() && !router.is_sorted && !plan.has_part_size;
        let known_groups = if router.is_partitioned() { 0 } else { router.bucket_count() };
        Ok(Self {
            router,
            shuffle: Shuffle::new(&plan.stored, &plan.write.sorted_by, plan.held_bytes, scratch, workers)?,
            groups: std::iter::repeat_with(Group::default).take(known_groups).collect(),
            files: Files {
                maker,
                endings: Endings::new(plan.format, plan.write.compression),
                plan,
                transaction: transaction.clone(),
                workers: workers.clone(),
            },
        })
    }

    pub fn router(&self) -> Arc<Router> {
        self.router.clone()
    }

    pub fn write(&mut self, batch: &RecordBatch) -> Result<()> {
        self.write_routed(self.router.route(batch)?)
    }

    /// Takes what [`Router::route`] returned.
    pub fn write_routed(&mut self, mut batch: RecordBatch) -> Result<()> {
        if batch.num_rows() == 0 {
            return Ok(());
        }
        if !self.router.shuffles() {
            let series = self.groups[0].series.get_or_insert_with(|| self.files.series(&self.router, 0, 1));
            return series.push(&self.files.maker, batch);
        }
        if self.shuffle.is_full() {
            self.make_room()?;
        }
        let groups = batch.remove_column(batch.num_columns() - 1);
        self.shuffle.hold(batch)?;
        let (mut start, mut ready) = (0, Vec::new());
        for run in groups.as_primitive::<UInt32Type>().values().chunk_by(|a, b| a == b) {
            let group = run[0] as usize;
            if group >= self.groups.len() {
                self.groups.resize_with((group + 1).next_multiple_of(self.router.bucket_count()), Group::default);
            }
            let Group { queue, series } = &mut self.groups[group];
            self.shuffle.assign(start, run.len(), queue);
            start += run.len();
            if !self.router.is_sorted
                && queue.fills(self.files.maker.whole_part(series.as_deref()))
                && queue.has_long_runs()
            {
                ready.push((group, self.shuffle.take(queue)));
            }
        }
        self.write_parts(ready)
    }

    /// Writes whole parts as soon as groups have them, so that a table of few partitions needs little memory.
    fn write_parts(&mut self, ready: Vec<(usize, Taken)>) -> Result<()> {
        let (shuffle, files, router) = (&self.shuffle, &self.files, &self.router);
        let write = |(number, rows, mut group): (usize, Taken, Group)| {
            let series = group.series.get_or_insert_with(|| files.series(router, number, usize::MAX));
            shuffle.read(rows, &mut |batch| series.push(&files.maker, batch))?;
            shuffle.put_back(&series.pause(&files.maker)?, &mut group.queue).map(|()| (number, group))
        };
        let ready: Vec<_> =
            ready.into_iter().map(|(number, rows)| (number, rows, std::mem::take(&mut self.groups[number]))).collect();
        if !ready.is_empty() {
            in_lanes(&files.workers, ready.into_iter(), write)?
                .into_iter()
                .for_each(|(number, group)| self.groups[number] = group);
        }
        Ok(())
    }

    fn make_room(&mut self) -> Result<()> {
        let sealed = self.shuffle.seal()?;
        in_lanes(&self.files.workers, self.groups.iter_mut(), |group| sealed.set_aside(&mut group.queue)).map(drop)
    }

    pub fn finish(mut self) -> Result<Written> {
        if self.shuffle.needs_room_to_merge() {
            self.make_room()?;
        }
        let is_usable = |queue: &Queue| !self.router.is_sorted && queue.has_long_runs();
        let taken: Vec<_> = self
            .groups
            .iter_mut()
            .map(|group| is_usable(&group.queue).then(|| self.shuffle.take(&mut group.queue)))
            .collect();
        let (sealed, files, router, count) = (self.shuffle.seal()?, &self.files, &self.router, self.groups.len());
        let finish = |((number, Group { mut queue, series }), taken): ((usize, Group), Option<Taken>)| {
            let mut series = series.unwrap_or_else(|| files.series(router, number, count));
            let mut push = |batch| series.push(&files.maker, batch);
            match taken {
                Some(rows) => sealed.shuffle.read(rows, &mut push)?,
                None => sealed.drain(&mut queue, &mut push)?,
            }
            let needs_a_file = files.needs_a_file(router, number);
            let mut written = series.finish(&files.maker, needs_a_file)?;
            if files.plan.bucketing.is_some() && written.files.len() + usize::from(!needs_a_file) > 1 {
                written.warn(SEVERAL_FILES_A_BUCKET.into());
            }
            Ok(written)
        };
        let mut all = Written { warnings: files.plan.warnings.clone(), ..Written::default() };
        for written in in_lanes(&files.workers, self.groups.into_iter().enumerate().zip(taken), finish)? {
            all.add(written);
        }
        all.warnings.extend(router.warnings());
        let partitions = (0..count).step_by(router.bucket_count()).map(|group| router.folder(group));
        files.plan.complete(partitions, !all.files.is_empty(), &files.transaction)?;
        Ok(all)
    }
}
