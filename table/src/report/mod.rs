//! How files and tables are stored, and what about it makes them big or slow.

mod findings;
mod table;

use pilaster_scan::Result;
use pilaster_scan::inspection::{Detail, Inspection};
use rayon::prelude::*;
use serde::Serialize;

pub use self::findings::Finding;
pub use self::table::{ColumnTotal, PartitionReport, SizeClass, TableReport};
use crate::Dataset;
use crate::member::Member;

/// How one file is stored. Serialized, it is what `pilaster inspect --json` prints.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct FileReport {
    /// Its path.
    pub file: String,
    /// Such as `day=2024-01-31/hour=7`. It is empty outside partition folders.
    pub partition: String,
    /// What the file says of itself.
    #[serde(flatten)]
    pub inspection: Inspection,
    /// What makes it big or slow.
    pub findings: Vec<Finding>,
}

impl Dataset {
    /// Each file's layout and findings. No rows are decoded.
    pub fn file_reports(&self, detail: Detail) -> Result<Vec<FileReport>> {
        let reports = self.members.par_iter().map(|member| FileReport::of(member, detail));
        self.workers.run(|| reports.collect::<Vec<_>>()).into_iter().collect()
    }
}

impl FileReport {
    fn of(member: &Member, detail: Detail) -> Result<Self> {
        let inspection = member.reader.inspect(detail).map_err(|error| error.in_file(&member.name))?;
        Ok(Self {
            file: member.name.clone(),
            partition: member
                .partition
                .iter()
                .map(|(key, value)| format!("{key}={value}"))
                .collect::<Vec<_>>()
                .join("/"),
            findings: findings::of_file(&inspection, member.format),
            inspection,
        })
    }
}
