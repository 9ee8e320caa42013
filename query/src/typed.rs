//! An expression of the engine's, with the type that it has to Hive.

use std::sync::Arc;

use datafusion::common::tree_node::TreeNode;
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::logical_expr::simplify::SimplifyContext;
use datafusion::logical_expr::{Expr, lit};
use datafusion::optimizer::simplify_expressions::ExprSimplifier;
use pilaster_scan::Result;

use crate::error::{FromEngine, wrong};
use crate::types::Type;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Typed {
    /// It gives exactly [`Type::arrow`].
    pub expr: Expr,
    pub ty: Type,
}

impl Typed {
    pub fn new(expr: Expr, ty: Type) -> Self {
        Self { expr, ty }
    }

    pub fn boolean(expr: Expr) -> Self {
        Self::new(expr, Type::Boolean)
    }

    pub fn null(ty: Type) -> Result<Self> {
        Ok(Self::new(lit(ScalarValue::try_new_null(&ty.arrow()).ours()?), ty))
    }

    pub fn text(text: &str) -> Self {
        Self::new(lit(ScalarValue::Utf8View(Some(text.to_owned()))), Type::String)
    }

    pub fn int(value: i32) -> Self {
        Self::new(lit(value), Type::Int)
    }

    /// A decimal of no more digits than its value needs, as Hive types its constants.
    pub fn decimal(mut unscaled: i128, mut scale: u8) -> Self {
        while scale > 0 && unscaled % 10 == 0 {
            (unscaled, scale) = (unscaled / 10, scale - 1);
        }
        let precision = (unscaled.unsigned_abs().checked_ilog10().unwrap_or(0) as u8 + 1).max(scale);
        Self::new(lit(ScalarValue::Decimal128(Some(unscaled), precision, scale as i8)), Type::Decimal(precision, scale))
    }

    /// The value, if it is the same for every row.
    pub fn constant(&self) -> Option<ScalarValue> {
        let varies = |part: &Expr| {
            let is_subquery = matches!(part, Expr::ScalarSubquery(_) | Expr::InSubquery(_) | Expr::Exists(_));
            Ok(is_subquery
                || matches!(part, Expr::Column(_) | Expr::OuterReferenceColumn(..))
                || part.is_volatile_node())
        };
        let folded = match &self.expr {
            Expr::Literal(value, _) => return Some(value.clone()),
            expr if expr.exists(varies).ok()? => return None,
            expr => {
                let simplifier = ExprSimplifier::new(SimplifyContext::default());
                simplifier.simplify(simplifier.coerce(expr.clone(), &Arc::new(DFSchema::empty())).ok()?).ok()?
            }
        };
        folded.as_literal().cloned()
    }

    pub fn constant_text(&self) -> Option<String> {
        self.constant()?.try_as_str().flatten().map(str::to_owned)
    }

    pub fn constant_integer(&self) -> Option<i64> {
        let wide = self.constant().filter(|_| self.ty.is_integer())?.cast_to(&Type::BigInt.arrow()).ok()?;
        wide.try_into().ok()
    }

    /// For an argument that decides a type or a shape.
    pub fn required_integer(&self, what: &str) -> Result<i64> {
        self.constant_integer().map_or_else(|| wrong(format!("{what} must be a constant integer")), Ok)
    }

    pub fn into_condition(self) -> Result<Expr> {
        match self.ty {
            Type::Boolean => Ok(self.expr),
            Type::Void => Ok(Self::null(Type::Boolean)?.expr),
            other => wrong(format!("a condition must be boolean, but this is {other}")),
        }
    }
}
