//! A scan seen bucket by bucket.

use std::sync::Arc;

use datafusion::arrow::datatypes::FieldRef;
use datafusion::physical_expr::PhysicalExprRef;
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::projection::ProjectionExec;

use super::{Source, in_turn};
use crate::rows::Batches;

/// How a table says that its rows are placed.
#[derive(Clone)]
pub(crate) struct Buckets {
    /// Each one's position in the table, and its type.
    pub columns: Vec<(usize, FieldRef)>,
    pub count: u32,
    pub version: u8,
    /// Given if each file is sorted by those columns in turn: whether each descends.
    pub descending: Option<Vec<bool>>,
}

impl Source {
    /// The scan that gives the rows of `plan`, if that is a scan under nothing but projections.
    pub fn fused(plan: &Arc<dyn ExecutionPlan>) -> Option<Self> {
        match plan.downcast_ref::<ProjectionExec>() {
            Some(own) => Self::fused(own.input())?.projected(own.projection_expr()).ok()?,
            None => Self::of(plan.as_ref()).cloned(),
        }
    }

    /// `None` unless every file is named as a bucket's.
    pub fn buckets(&self) -> Option<Buckets> {
        let (bucketing, sorted_by) = self.layout.as_ref()?;
        let named = &self.columns.named;
        let column = |name: &String| {
            named.iter().position(|own| own.0 == name.to_lowercase()).map(|at| (at, named[at].1.field("")))
        };
        self.files.iter().all(|file| file.dataset.bucket().is_some_and(|own| own < bucketing.count)).then_some(())?;
        let is_sorted = sorted_by.iter().map(|key| &key.column).take(bucketing.columns.len()).eq(&bucketing.columns);
        Some(Buckets {
            columns: bucketing.columns.iter().map(column).collect::<Option<_>>()?,
            count: bucketing.count,
            version: bucketing
                .version
                .or_else(|| bucketing.version_in(self.files.iter().map(|file| &file.dataset)).ok())?,
            descending: is_sorted
                .then(|| sorted_by.iter().take(bucketing.columns.len()).map(|key| key.descending).collect()),
        })
    }

    /// Where the table's column at `position` is among the results.
    pub fn result_of(&self, position: usize) -> Option<usize> {
        let is_it =
            |expr: &PhysicalExprRef, position| expr.downcast_ref::<Column>().is_some_and(|own| own.index() == position);
        self.projections
            .iter()
            .try_fold(position, |position, own| own.expr_iter().position(|expr| is_it(&expr, position)))
    }

    /// The name and the rows of each file that is in `bucket`, if there were only `count` of them.
    pub fn files_in(&self, bucket: u32, count: u32) -> impl Iterator<Item = (String, Batches)> {
        let files = self.files.iter().filter(move |file| file.dataset.bucket().map(|own| own % count) == Some(bucket));
        files.map(|file| {
            let source = Self { files: [file.clone()].into(), ..self.clone() };
            (file.dataset.name().unwrap_or_default().to_owned(), in_turn(source.splits(false)))
        })
    }
}
