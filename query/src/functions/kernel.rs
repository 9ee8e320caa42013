//! Turns a closure into a function that the engine can call.

use std::borrow::Cow;
use std::cell::Cell;
use std::fmt::{self, Debug};
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use datafusion::arrow::array::*;
use datafusion::arrow::buffer::NullBuffer;
use datafusion::arrow::datatypes::*;
use datafusion::logical_expr::{
    ColumnarValue, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility, cast,
};
use datafusion::scalar::ScalarValue;
use pilaster_scan::{Error, Result};

use crate::error::{EngineResult, for_engine};
use crate::typed::Typed;
use crate::types::Type;

/// The arguments of one call. A constant is an array of one row.
pub(crate) struct Batch<'a> {
    pub arrays: &'a [ArrayRef],
    pub rows: usize,
}

type Run = dyn Fn(&Batch) -> Result<ArrayRef> + Send + Sync;

/// Two of one name and the same types do the same, so a name must tell whatever else its closure holds.
struct Kernel {
    identity: (String, Vec<Type>, Type),
    signature: Signature,
    run: Box<Run>,
}

impl Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl PartialEq for Kernel {
    fn eq(&self, other: &Self) -> bool {
        self.identity == other.identity
    }
}

impl Eq for Kernel {}

impl Hash for Kernel {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity.hash(state);
    }
}

impl ScalarUDFImpl for Kernel {
    fn name(&self) -> &str {
        &self.identity.0
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> EngineResult<DataType> {
        Ok(self.identity.2.arrow())
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> EngineResult<ColumnarValue> {
        let is_constant = self.signature.volatility != Volatility::Volatile
            && call.args.iter().all(|argument| matches!(argument, ColumnarValue::Scalar(_)));
        let rows = if is_constant { 1 } else { call.number_rows };
        let array = |argument| match argument {
            ColumnarValue::Array(array) => Ok(array),
            ColumnarValue::Scalar(value) => value.to_array(),
        };
        let arrays = call.args.into_iter().map(array).collect::<EngineResult<Vec<_>>>()?;
        let result = (self.run)(&Batch { arrays: &arrays, rows }).map_err(for_engine)?;
        if is_constant { ScalarValue::try_from_array(&result, 0).map(ColumnarValue::Scalar) } else { Ok(result.into()) }
    }
}

pub(crate) fn with_volatility(
    volatility: Volatility,
    name: &str,
    arguments: Vec<Typed>,
    ty: Type,
    run: Box<Run>,
) -> Typed {
    let (exprs, types): (Vec<_>, Vec<_>) = arguments.into_iter().map(|own| (own.expr, own.ty)).unzip();
    let signature =
        if exprs.is_empty() { Signature::nullary(volatility) } else { Signature::any(exprs.len(), volatility) };
    let kernel = Kernel { identity: (name.to_owned(), types, ty.clone()), signature, run };
    Typed::new(ScalarUDF::from(kernel).call(exprs), ty)
}

/// A function of whole arrays.
pub(crate) fn batchwise(
    name: &str,
    arguments: Vec<Typed>,
    ty: Type,
    run: impl Fn(&Batch) -> Result<ArrayRef> + Send + Sync + 'static,
) -> Typed {
    with_volatility(Volatility::Immutable, name, arguments, ty, Box::new(run))
}

/// The same value, of which the optimizer can assume nothing.
pub(crate) fn opaque(value: Typed) -> Typed {
    let ty = value.ty.clone();
    batchwise("opaque", vec![value], ty, |batch| batch.full(0))
}

/// One of DataFusion's or Spark's functions that agrees with Hive's.
pub(crate) fn reused(function: Arc<ScalarUDF>, arguments: Vec<Typed>, ty: Type) -> Typed {
    Typed::new(cast(function.call(arguments.into_iter().map(|own| own.expr).collect()), ty.arrow()), ty)
}

/// A function that gives a value of fixed size. Each batch starts with a fresh copy of the closure.
pub(crate) fn rowwise<T: Value>(
    name: &str,
    arguments: Vec<Typed>,
    ty: Type,
    each: impl FnMut(Row) -> Option<T> + Clone + Send + Sync + 'static,
) -> Typed {
    let data_type = ty.arrow();
    batchwise(name, arguments, ty, move |batch| batch.values(&data_type, &mut each.clone()))
}

/// A function that gives a string.
pub(crate) fn textwise(
    name: &str,
    arguments: Vec<Typed>,
    each: impl FnMut(Row<'_>) -> Option<Cow<'_, str>> + Clone + Send + Sync + 'static,
) -> Typed {
    batchwise(name, arguments, Type::String, move |batch| batch.texts(&mut each.clone()))
}

pub(crate) type Texts<'a> = Vec<Option<Cow<'a, str>>>;

/// A function that gives an array of strings.
pub(crate) fn listwise(
    name: &str,
    arguments: Vec<Typed>,
    each: impl FnMut(Row<'_>) -> Option<Texts<'_>> + Clone + Send + Sync + 'static,
) -> Typed {
    batchwise(name, arguments, Type::array(Type::String), move |batch| {
        let (mut each, mut lists) = (each.clone(), ListBuilder::new(StringViewBuilder::new()));
        batch.visit(|row| lists.append_option(each(row)))?;
        Ok(Arc::new(lists.finish()))
    })
}

/// A value of fixed size.
pub(crate) trait Value: Copy + Default + 'static {
    fn array(values: Vec<Self>, nulls: Option<NullBuffer>, data_type: &DataType) -> ArrayRef;
}

impl Value for bool {
    fn array(values: Vec<Self>, nulls: Option<NullBuffer>, _: &DataType) -> ArrayRef {
        Arc::new(BooleanArray::new(values.into(), nulls))
    }
}

/// An integer or a date. A narrower type keeps the low bits, as Java does.
impl Value for i64 {
    fn array(values: Vec<Self>, nulls: Option<NullBuffer>, data_type: &DataType) -> ArrayRef {
        let wide = Int64Array::new(values.into(), nulls);
        match data_type {
            DataType::Int8 => Arc::new(wide.unary::<_, Int8Type>(|value| value as i8)),
            DataType::Int16 => Arc::new(wide.unary::<_, Int16Type>(|value| value as i16)),
            DataType::Int32 => Arc::new(wide.unary::<_, Int32Type>(|value| value as i32)),
            DataType::Date32 => Arc::new(wide.unary::<_, Date32Type>(|value| value as i32)),
            _ => Arc::new(wide),
        }
    }
}

impl Value for f64 {
    fn array(values: Vec<Self>, nulls: Option<NullBuffer>, data_type: &DataType) -> ArrayRef {
        let wide = Float64Array::new(values.into(), nulls);
        if *data_type == DataType::Float32 {
            Arc::new(wide.unary::<_, Float32Type>(|value| value as f32))
        } else {
            Arc::new(wide)
        }
    }
}

/// An unscaled decimal, or nanoseconds. One that has too many digits is NULL.
impl Value for i128 {
    fn array(values: Vec<Self>, nulls: Option<NullBuffer>, data_type: &DataType) -> ArrayRef {
        let array = Decimal128Array::new(values.into(), nulls).with_data_type(data_type.clone());
        let limit = 10_u128.pow(array.precision().into());
        match array.values().iter().all(|value| value.unsigned_abs() < limit) {
            true => Arc::new(array),
            false => Arc::new(array.null_if_overflow_precision(array.precision()).with_data_type(data_type.clone())),
        }
    }
}

enum Values<'a> {
    Booleans(&'a BooleanArray),
    TinyInts(&'a [i8]),
    SmallInts(&'a [i16]),
    Ints(&'a [i32]),
    BigInts(&'a [i64]),
    Floats(&'a [f32]),
    Doubles(&'a [f64]),
    Decimals(&'a [i128]),
    Texts(&'a StringViewArray),
    Bytes(&'a BinaryArray),
    Other,
}

struct Argument<'a> {
    values: Values<'a>,
    nulls: Option<&'a NullBuffer>,
    /// Zero for a constant, so that every row finds its one value.
    index_mask: usize,
}

/// The arguments in one row. Each is `None` if it is NULL or was left out.
#[derive(Clone, Copy)]
pub(crate) struct Row<'a> {
    arguments: &'a [Argument<'a>],
    pub index: usize,
    failure: &'a Cell<Option<Error>>,
}

impl<'a> Row<'a> {
    pub fn len(self) -> usize {
        self.arguments.len()
    }

    /// Where the argument's array has this row.
    #[inline]
    pub fn place(self, position: usize) -> Option<usize> {
        let argument = self.arguments.get(position)?;
        Some(self.index & argument.index_mask).filter(|&at| argument.nulls.is_none_or(|nulls| nulls.is_valid(at)))
    }

    /// Also a boolean, or a date in days.
    #[inline]
    pub fn integer(self, position: usize) -> Option<i64> {
        let at = self.place(position)?;
        match self.arguments[position].values {
            Values::BigInts(values) => Some(values[at]),
            Values::Ints(values) => Some(values[at].into()),
            Values::SmallInts(values) => Some(values[at].into()),
            Values::TinyInts(values) => Some(values[at].into()),
            Values::Booleans(values) => Some(values.value(at).into()),
            _ => None,
        }
    }

    #[inline]
    pub fn double(self, position: usize) -> Option<f64> {
        let at = self.place(position)?;
        match self.arguments[position].values {
            Values::Doubles(values) => Some(values[at]),
            Values::Floats(values) => Some(values[at].into()),
            _ => self.integer(position).map(|value| value as f64),
        }
    }

    /// An unscaled decimal, an integer, or nanoseconds.
    #[inline]
    pub fn exact(self, position: usize) -> Option<i128> {
        let at = self.place(position)?;
        if let Values::Decimals(values) = self.arguments[position].values {
            Some(values[at])
        } else {
            self.integer(position).map(i128::from)
        }
    }

    #[inline]
    pub fn text(self, position: usize) -> Option<&'a str> {
        let at = self.place(position)?;
        if let Values::Texts(values) = self.arguments[position].values { Some(values.value(at)) } else { None }
    }

    #[inline]
    pub fn bytes(self, position: usize) -> Option<&'a [u8]> {
        let at = self.place(position)?;
        if let Values::Bytes(values) = self.arguments[position].values {
            Some(values.value(at))
        } else {
            self.text(position).map(str::as_bytes)
        }
    }

    /// The value, or else the statement fails.
    pub fn require<T>(self, outcome: Result<T>) -> Option<T> {
        outcome.map_err(|error| self.failure.set(Some(error))).ok()
    }
}

impl Batch<'_> {
    /// An argument with a value for every row.
    pub fn full(&self, position: usize) -> Result<ArrayRef> {
        let array = &self.arrays[position];
        if array.len() == self.rows {
            return Ok(array.clone());
        }
        Ok(datafusion::arrow::compute::take(array, &UInt32Array::from_value(0, self.rows), None)?)
    }

    pub fn visit(&self, mut each: impl FnMut(Row)) -> Result<()> {
        let (arguments, failure) = (self.arguments(), Cell::new(None));
        (0..self.rows).for_each(|index| each(Row { arguments: &arguments, index, failure: &failure }));
        failure.take().map_or(Ok(()), Err)
    }

    pub fn values<T: Value>(&self, data_type: &DataType, each: &mut dyn FnMut(Row) -> Option<T>) -> Result<ArrayRef> {
        let (mut values, mut nulls) = (Vec::with_capacity(self.rows), NullBufferBuilder::new(self.rows));
        self.visit(|row| {
            let value = each(row);
            nulls.append(value.is_some());
            values.push(value.unwrap_or_default());
        })?;
        Ok(T::array(values, nulls.finish(), data_type))
    }

    pub fn texts(&self, each: &mut dyn FnMut(Row<'_>) -> Option<Cow<'_, str>>) -> Result<ArrayRef> {
        let mut texts = StringViewBuilder::with_capacity(self.rows);
        self.visit(|row| texts.append_option(each(row)))?;
        Ok(Arc::new(texts.finish()))
    }

    pub fn binaries(&self, each: &mut dyn FnMut(Row<'_>) -> Option<Cow<'_, [u8]>>) -> Result<ArrayRef> {
        let mut binaries = BinaryBuilder::new();
        self.visit(|row| binaries.append_option(each(row)))?;
        Ok(Arc::new(binaries.finish()))
    }

    fn arguments(&self) -> Vec<Argument<'_>> {
        fn values(array: &ArrayRef) -> Values<'_> {
            match array.data_type() {
                DataType::Boolean => Values::Booleans(array.as_boolean()),
                DataType::Int8 => Values::TinyInts(array.as_primitive::<Int8Type>().values()),
                DataType::Int16 => Values::SmallInts(array.as_primitive::<Int16Type>().values()),
                DataType::Int32 => Values::Ints(array.as_primitive::<Int32Type>().values()),
                DataType::Date32 => Values::Ints(array.as_primitive::<Date32Type>().values()),
                DataType::Int64 => Values::BigInts(array.as_primitive::<Int64Type>().values()),
                DataType::Float32 => Values::Floats(array.as_primitive::<Float32Type>().values()),
                DataType::Float64 => Values::Doubles(array.as_primitive::<Float64Type>().values()),
                DataType::Decimal128(..) => Values::Decimals(array.as_primitive::<Decimal128Type>().values()),
                DataType::Utf8View => Values::Texts(array.as_string_view()),
                DataType::Binary => Values::Bytes(array.as_binary()),
                _ => Values::Other,
            }
        }
        let index_mask = |array: &ArrayRef| if array.len() == self.rows { usize::MAX } else { 0 };
        self.arrays
            .iter()
            .map(|array| Argument { values: values(array), nulls: array.nulls(), index_mask: index_mask(array) })
            .collect()
    }
}
