//! Aggregate and window functions. Each is one or more of the engine's, with conversions around them.

use std::sync::Arc;

use datafusion::arrow::array::{AsArray, Float64Builder, ListBuilder};
use datafusion::arrow::datatypes::Float64Type;
use datafusion::functions_aggregate as engine;
use datafusion::functions_window as window;
use datafusion::logical_expr::{AggregateUDF, Expr, Operator, WindowFunctionDefinition, WindowUDF, cast, lit};
use pilaster_scan::Result;

use super::collect_set::CollectSet;
use super::collections::{items_in, or_empty};
use super::kernel::batchwise;
use super::operators::number;
use super::{Call, balanced, decimal};
use crate::error::wrong;
use crate::typed::Typed;
use crate::types::{MOST_DIGITS, Type};

/// One call of the engine's.
pub(crate) struct Part {
    pub function: WindowFunctionDefinition,
    pub arguments: Vec<Expr>,
    pub ignores_nulls: bool,
}

pub(crate) struct Aggregation<'a> {
    pub call: Call<'a>,
    /// `IGNORE NULLS` was written.
    pub ignores_nulls: bool,
    /// Has the part computed, for each group or over a window, and gives the column that will hold it.
    pub compute: &'a mut dyn FnMut(Part) -> Expr,
}

type Aggregate = fn(&mut Aggregation) -> Result<Typed>;

const AGGREGATES: &[(&str, Aggregate)] = &[
    ("count", count),
    ("sum", |own| own.number().and_then(|value| sum(own, value))),
    ("avg", average),
    ("min max", |own| {
        let [value] = own.call.exactly()?;
        if value.ty.contains(&|ty| matches!(ty, Type::Map(..))) {
            return own.call.mismatch(&[&value.ty]);
        }
        let function = if own.call.name == "min" { engine::min_max::min_udaf() } else { engine::min_max::max_udaf() };
        let value = if value.ty == Type::Void { Typed::null(Type::String)? } else { value };
        Ok(own.aggregate(function, vec![value.clone()], value.ty))
    }),
    ("variance var_pop", |own| own.of_doubles(engine::variance::var_pop_udaf(), "f")),
    ("var_samp", |own| own.of_sample(engine::variance::var_samp_udaf())),
    ("std stddev stddev_pop", |own| own.of_doubles(engine::stddev::stddev_pop_udaf(), "f")),
    ("stddev_samp", |own| own.of_sample(engine::stddev::stddev_udaf())),
    ("covar_pop", |own| own.of_doubles(engine::covariance::covar_pop_udaf(), "ff")),
    ("covar_samp", |own| own.of_doubles(engine::covariance::covar_samp_udaf(), "ff")),
    ("corr", |own| own.of_doubles(engine::correlation::corr_udaf(), "ff")),
    ("regr_slope", |own| own.of_doubles(engine::regr::regr_slope_udaf(), "ff")),
    ("regr_intercept", |own| own.of_doubles(engine::regr::regr_intercept_udaf(), "ff")),
    ("regr_r2", |own| own.of_doubles(engine::regr::regr_r2_udaf(), "ff")),
    ("regr_avgx", |own| own.of_doubles(engine::regr::regr_avgx_udaf(), "ff")),
    ("regr_avgy", |own| own.of_doubles(engine::regr::regr_avgy_udaf(), "ff")),
    ("regr_sxx", |own| own.of_doubles(engine::regr::regr_sxx_udaf(), "ff")),
    ("regr_sxy", |own| own.of_doubles(engine::regr::regr_sxy_udaf(), "ff")),
    ("regr_syy", |own| own.of_doubles(engine::regr::regr_syy_udaf(), "ff")),
    ("regr_count", |own| own.call.count(2, 2).and_then(|()| count(own))),
    ("collect_list", |own| own.call.exactly().and_then(|[value]| or_empty(own.list_of(value)))),
    ("collect_set", |own| {
        let [value] = own.call.exactly()?;
        let value = if value.ty == Type::Void { Typed::null(Type::String)? } else { value };
        Ok(own.aggregate(Arc::new(CollectSet::default().into()), vec![value.clone()], Type::array(value.ty)))
    }),
    ("percentile percentile_approx", percentile),
];

/// These need `OVER`.
const WINDOW_FUNCTIONS: &[(&str, Aggregate)] = &[
    ("row_number", |own| own.ranking(window::row_number::row_number_udwf(), Type::Int)),
    ("rank", |own| own.ranking(window::rank::rank_udwf(), Type::Int)),
    ("dense_rank", |own| own.ranking(window::rank::dense_rank_udwf(), Type::Int)),
    ("percent_rank", |own| own.ranking(window::rank::percent_rank_udwf(), Type::Double)),
    ("cume_dist", |own| own.ranking(window::cume_dist::cume_dist_udwf(), Type::Double)),
    ("ntile", |own| match own.call.exactly().and_then(|[count]| count.required_integer("the number of tiles"))? {
        count @ 1.. => Ok(own.part(window::ntile::ntile_udwf().into(), vec![lit(count)], false, Type::Int)),
        _ => wrong("the number of tiles must be above zero"),
    }),
    ("lag lead", shifted),
    ("first_value last_value", |own| {
        own.call.count(1, 2)?;
        let function = if own.call.name == "first_value" {
            window::nth_value::first_value_udwf()
        } else {
            window::nth_value::last_value_udwf()
        };
        let skips = match own.call.arguments.get(1).map(|skips| skips.constant().map(bool::try_from)) {
            None => own.ignores_nulls,
            Some(Some(Ok(skips))) => skips,
            Some(_) => return wrong("whether to skip NULL must be true or false"),
        };
        let value = own.call.arguments.swap_remove(0);
        Ok(own.part(function.into(), vec![value.expr], skips, value.ty))
    }),
];

pub(crate) fn find_aggregate(name: &str) -> Option<Aggregate> {
    super::find(AGGREGATES, name)
}

pub(crate) fn find_window_function(name: &str) -> Option<Aggregate> {
    super::find(WINDOW_FUNCTIONS, name)
}

pub(super) fn names() -> impl Iterator<Item = &'static str> {
    AGGREGATES.iter().chain(WINDOW_FUNCTIONS).map(|(names, _)| *names).chain(["grouping"])
}

impl Aggregation<'_> {
    fn part(
        &mut self,
        function: WindowFunctionDefinition,
        arguments: Vec<Expr>,
        ignores_nulls: bool,
        ty: Type,
    ) -> Typed {
        Typed::new(cast((self.compute)(Part { function, arguments, ignores_nulls }), ty.arrow()), ty)
    }

    fn aggregate(&mut self, function: Arc<AggregateUDF>, arguments: Vec<Typed>, ty: Type) -> Typed {
        self.part(function.into(), arguments.into_iter().map(|own| own.expr).collect(), false, ty)
    }

    fn of_doubles(&mut self, function: Arc<AggregateUDF>, signature: &str) -> Result<Typed> {
        self.call.take(signature).map(|arguments| self.aggregate(function, arguments, Type::Double))
    }

    /// To Hive 2 a sample of one row has a spread of zero.
    fn of_sample(&mut self, function: Arc<AggregateUDF>) -> Result<Typed> {
        let values = self.call.take("f")?;
        let is_one = self.aggregate(engine::count::count_udaf(), values.clone(), Type::BigInt).expr.eq(lit(1_i64));
        self.call
            .context
            .call("if", vec![Typed::boolean(is_one), Typed::int(0), self.aggregate(function, values, Type::Double)])
    }

    /// Hive lets the order's columns be repeated as arguments.
    fn ranking(&mut self, function: Arc<WindowUDF>, ty: Type) -> Result<Typed> {
        Ok(self.part(function.into(), Vec::new(), false, ty))
    }

    fn number(&mut self) -> Result<Typed> {
        self.call.exactly().and_then(|[value]| number(&self.call, value))
    }

    /// The values that are not NULL, or NULL if there are none.
    fn list_of(&mut self, value: Typed) -> Typed {
        let (expr, item) = if value.ty == Type::Void {
            (cast(value.expr, Type::String.arrow()), Type::String)
        } else {
            (value.expr, value.ty)
        };
        self.part(engine::array_agg::array_agg_udaf().into(), vec![expr], true, Type::array(item))
    }
}

/// With several values, the rows in which none is NULL.
fn count(own: &mut Aggregation) -> Result<Typed> {
    let mut values = std::mem::take(&mut own.call.arguments);
    let counted = match values.len() {
        0 => Typed::new(lit(1_i64), Type::BigInt),
        1 if values[0].ty == Type::Void => Typed::null(Type::Int)?,
        1 => values.remove(0),
        _ => {
            let is_whole = Typed::boolean(balanced(
                values.iter().map(|value| value.expr.clone().is_not_null()).collect(),
                Operator::And,
            ));
            own.call.context.call("when", vec![is_whole, own.call.context.call("struct", values)?])?
        }
    };
    Ok(own.aggregate(engine::count::count_udaf(), vec![counted], Type::BigInt))
}

fn sum(own: &mut Aggregation, value: Typed) -> Result<Typed> {
    let ty = match value.ty {
        // The engine's sum wraps, and a few such values can take it past 128 bits and back into the type's range.
        Type::Decimal(precision, scale) if precision + 10 > MOST_DIGITS => {
            let (function, arguments) = (engine::sum::sum_udaf().into(), vec![decimal::in_256_bits(value)]);
            let total = (own.compute)(Part { function, arguments, ignores_nulls: false });
            return Ok(decimal::from_256_bits(total, scale));
        }
        Type::Decimal(precision, scale) => {
            let total = own.aggregate(engine::sum::sum_udaf(), vec![value], Type::Decimal(precision + 10, scale));
            return Ok(decimal::checked(total));
        }
        _ if value.ty.is_integer() => Type::BigInt,
        _ => Type::Double,
    };
    Ok(own.aggregate(engine::sum::sum_udaf(), vec![own.call.context.cast(value, &ty)?], ty))
}

fn average(own: &mut Aggregation) -> Result<Typed> {
    let (value, context) = (own.number()?, own.call.context);
    let Type::Decimal(precision, scale) = value.ty else {
        return Ok(own.aggregate(engine::average::avg_udaf(), vec![context.cast(value, &Type::Double)?], Type::Double));
    };
    let count = context
        .cast(own.aggregate(engine::count::count_udaf(), vec![value.clone()], Type::BigInt), &Type::Decimal(19, 0))?;
    Ok(decimal::with_result("/", sum(own, value)?, count, Type::decimal_holding(precision - scale, scale + 4)))
}

fn shifted(own: &mut Aggregation) -> Result<Typed> {
    own.call.count(1, 3)?;
    let (arguments, context) = (std::mem::take(&mut own.call.arguments), own.call.context);
    let distance = arguments.get(1).map_or(Ok(1), |own| own.required_integer("the distance"))?;
    if distance < 0 {
        return wrong("the distance cannot be negative");
    }
    let (is_lag, ignores_nulls) = (own.call.name == "lag", own.ignores_nulls);
    let mut shift = |value: Typed| {
        let function = if is_lag { window::lead_lag::lag_udwf() } else { window::lead_lag::lead_udwf() };
        own.part(function.into(), vec![value.expr, lit(distance)], ignores_nulls, value.ty)
    };
    let value = shift(arguments[0].clone());
    let Some(outside) = arguments.get(2) else { return Ok(value) };
    // The engine takes only a constant for the rows beyond the ends.
    let probe = if ignores_nulls { value.clone() } else { shift(Typed::boolean(arguments[0].expr.clone().is_null())) };
    context.call("if", vec![Typed::boolean(probe.expr.is_null()), context.cast(outside.clone(), &value.ty)?, value])
}

/// Both are exact here. `percentile_approx` interpolates as Hive's does while every distinct value has its own bin.
fn percentile(own: &mut Aggregation) -> Result<Typed> {
    let (is_approximate, context) = (own.call.name == "percentile_approx", own.call.context);
    own.call.count(2, 2 + usize::from(is_approximate))?;
    let (value, shares) = (own.call.converted(own.call.arguments[0].clone(), 'f')?, own.call.arguments[1].clone());
    let is_one = !matches!(shares.ty, Type::Array(_));
    let shares =
        context.cast(if is_one { context.call("array", vec![shares])? } else { shares }, &Type::array(Type::Double))?;
    let listed = shares.constant().and_then(|own| own.to_array().ok()).filter(|own| own.is_valid(0));
    let listed = listed.and_then(|own| {
        own.as_list::<i32>().value(0).as_primitive::<Float64Type>().iter().collect::<Option<Vec<f64>>>()
    });
    let Some(listed) = listed.filter(|own| own.iter().all(|share| (0.0..=1.0).contains(share))) else {
        return wrong("a percentile must be a constant from 0 to 1");
    };
    let name = format!("{}{listed:?}", own.call.name);
    let all = batchwise(&name, vec![own.list_of(value)], shares.ty, move |batch| {
        let (lists, mut results) = (batch.arrays[0].as_list::<i32>(), ListBuilder::new(Float64Builder::new()));
        batch.visit(|row| {
            let range = items_in(lists.value_offsets(), row).unwrap_or_default();
            let mut sorted = lists.values().as_primitive::<Float64Type>().values()[range].to_vec();
            sorted.sort_unstable_by(f64::total_cmp);
            let at = |share: &f64| {
                Some(if is_approximate { within_bins(&sorted, *share) } else { between_ranks(&sorted, *share) })
            };
            results.append_option((!sorted.is_empty()).then(|| listed.iter().map(at)));
        })?;
        Ok(Arc::new(results.finish()))
    });
    if is_one { context.call("index", vec![all, Typed::int(0)]) } else { Ok(all) }
}

fn between_ranks(sorted: &[f64], share: f64) -> f64 {
    let rank = (sorted.len() - 1) as f64 * share;
    let (low, high) = (sorted[rank.floor() as usize], sorted[rank.ceil() as usize]);
    if low == high { low } else { (rank.ceil() - rank) * low + (rank - rank.floor()) * high }
}

fn within_bins(sorted: &[f64], share: f64) -> f64 {
    let (total, mut before) = (sorted.len() as f64, 0);
    for bin in sorted.chunk_by(|a, b| a == b) {
        if (before + bin.len()) as f64 / total >= share {
            let previous = sorted[before.saturating_sub(1)];
            return previous + (share * total - before as f64) * (bin[0] - previous) / bin.len() as f64;
        }
        before += bin.len();
    }
    f64::NAN
}
