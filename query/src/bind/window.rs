//! Functions `OVER` a window.

use datafusion::logical_expr::expr::{NullTreatment, WindowFunction};
use datafusion::logical_expr::{
    Expr, LogicalPlan, LogicalPlanBuilder, WindowFrame, WindowFrameBound, WindowFrameUnits, cast,
};
use datafusion::scalar::ScalarValue;
use pilaster_hiveql::syntax::{self, Bound, Frame, Window};
use pilaster_scan::{Error, Result};

use super::Binder;
use super::expression::Scope;
use crate::error::{FromEngine, unknown, wrong};
use crate::functions::aggregates::{Aggregation, Part, find_aggregate, find_window_function};
use crate::typed::Typed;
use crate::types::Type;

/// `window` with what it leaves open taken from those that it names.
fn completed(mut window: Window, named: &[(String, Window)]) -> Result<Window> {
    for _ in 0..=named.len() {
        let Some(name) = window.base.take() else { return Ok(window) };
        let base = named.iter().find(|(own, _)| *own == name).map(|(_, base)| base.clone());
        let base = base.ok_or_else(|| unknown("window", &name, named.iter().map(|(own, _)| own.as_str())))?;
        window = Window {
            base: base.base,
            partition_by: if window.partition_by.is_empty() { base.partition_by } else { window.partition_by },
            order_by: if window.order_by.is_empty() { base.order_by } else { window.order_by },
            frame: window.frame.or(base.frame),
        };
    }
    wrong("the windows refer to each other")
}

fn has_distance(frame: Frame) -> bool {
    [frame.start, frame.end].iter().any(|bound| matches!(bound, Bound::Preceding(Some(_)) | Bound::Following(Some(_))))
}

fn engine_frame(frame: Option<Frame>, is_ordered: bool) -> WindowFrame {
    let Some(frame) = frame.filter(|own| is_ordered || own.counts_rows) else {
        return WindowFrame::new(is_ordered.then_some(false));
    };
    let distance = |given: Option<u64>| match given {
        // The engine reads it as the type of the order's key.
        Some(distance) if !frame.counts_rows => ScalarValue::Utf8(Some(distance.to_string())),
        _ => ScalarValue::UInt64(given),
    };
    let bound = |bound| match bound {
        Bound::Preceding(given) => WindowFrameBound::Preceding(distance(given)),
        Bound::CurrentRow => WindowFrameBound::CurrentRow,
        Bound::Following(given) => WindowFrameBound::Following(distance(given)),
    };
    WindowFrame::new_bounds(
        if frame.counts_rows { WindowFrameUnits::Rows } else { WindowFrameUnits::Range },
        bound(frame.start),
        bound(frame.end),
    )
}

impl Binder<'_> {
    pub(super) fn over_window(&self, call: &syntax::Call, scope: Scope) -> Result<Typed> {
        let (Some(named), Some(collected), Some(window)) = (scope.windows, scope.collected, &call.over) else {
            return Err(
                Error::invalid_argument("a window function cannot stand here").with_help("compute it in a subquery")
            );
        };
        let bind = find_window_function(&call.name).or_else(|| find_aggregate(&call.name));
        let bind = bind.ok_or_else(|| {
            Error::invalid_argument(format!("`{}` is neither an aggregate nor a window function", call.name))
        })?;
        let (window, inner) = (completed(Window::clone(window), named)?, Scope { windows: None, ..scope });
        let varies = |own: &Typed| own.constant().is_none();
        let partition_by: Vec<Expr> =
            self.expressions(&window.partition_by, inner)?.into_iter().filter(varies).map(|own| own.expr).collect();
        let mut order_by = Vec::new();
        for item in &window.order_by {
            let mut key = self.expression(&item.expr, inner)?;
            if window.frame.is_some_and(|own| !own.counts_rows && has_distance(own)) {
                key = range_key(key, window.order_by.len())?;
            }
            order_by.extend(varies(&key).then(|| self.sort(key.expr, item)));
        }
        let frame = engine_frame(window.frame, !order_by.is_empty());
        let mut compute = |Part { function, arguments, ignores_nulls }| {
            let mut own = WindowFunction::new(function, arguments);
            (own.params.partition_by, own.params.order_by) = (partition_by.clone(), order_by.clone());
            (own.params.window_frame, own.params.distinct) = (frame.clone(), call.distinct);
            own.params.null_treatment = ignores_nulls.then_some(NullTreatment::IgnoreNulls);
            self.collect(own.into(), &mut collected.borrow_mut().windows)
        };
        bind(&mut Aggregation {
            call: self.aggregation_call(call, inner)?,
            ignores_nulls: call.ignores_nulls,
            compute: &mut compute,
        })
    }
}

/// The key of a `RANGE` with a distance, which counts days for a date and seconds for a timestamp.
fn range_key(key: Typed, keys: usize) -> Result<Typed> {
    match key.ty {
        _ if keys > 1 || !(key.ty.is_number() || key.ty.is_time()) => {
            wrong("RANGE with a distance needs one key, which is a number, a date or a timestamp")
        }
        // The engine would overflow a narrow key by adding the distance.
        _ if key.ty == Type::Date || key.ty.is_integer() => {
            Ok(Typed::new(cast(key.expr, Type::BigInt.arrow()), Type::BigInt))
        }
        _ => Ok(key),
    }
}

/// Those of one partition and order are computed together.
pub(super) fn add_windows(plan: LogicalPlan, mut windows: Vec<(Expr, String)>) -> Result<LogicalPlan> {
    let keys = |expr: &Expr| {
        if let Expr::WindowFunction(own) = expr {
            Some((own.params.partition_by.clone(), own.params.order_by.clone()))
        } else {
            None
        }
    };
    let mut builder = LogicalPlanBuilder::new(plan);
    while let Some(shared) = windows.first().map(|(first, _)| keys(first)) {
        let together = windows.extract_if(.., |(expr, _)| keys(expr) == shared);
        builder = builder.window(together.map(|(expr, name)| expr.alias(name)).collect::<Vec<_>>()).ours()?;
    }
    builder.build().ours()
}
