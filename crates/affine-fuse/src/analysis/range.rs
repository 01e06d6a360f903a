//! Symbolic bounds on an expression as inner loops run.

use crate::expr::{Atom, Bounds, Expr};
use crate::value::Value;

/// The cost model's guess for a loop whose length is not a constant.
pub(crate) const ASSUMED_TRIP_COUNT: f64 = 1024.0;

/// The values from `first` to `last`, both included.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Interval {
    pub first: Expr,
    pub last: Expr,
}

impl Interval {
    pub fn point(expr: Expr) -> Self {
        Self {
            first: expr.clone(),
            last: expr,
        }
    }

    pub fn width(&self) -> Option<i64> {
        self.last.distance_from(&self.first)?.checked_add(1)
    }

    /// The smallest interval around both, if their ends can be compared.
    pub fn hull(&self, other: &Interval) -> Option<Interval> {
        let first = if self.first.distance_from(&other.first)? <= 0 {
            &self.first
        } else {
            &other.first
        };
        let last = if self.last.distance_from(&other.last)? >= 0 {
            &self.last
        } else {
            &other.last
        };
        Some(Interval {
            first: first.clone(),
            last: last.clone(),
        })
    }
}

/// The least constant distance from a lower bound to an upper one.
pub(crate) fn constant_length(bounds: &Bounds) -> Option<i64> {
    let lengths = bounds.upper.iter().flat_map(|upper| {
        bounds
            .lower
            .iter()
            .filter_map(|lower| upper.distance_from(lower))
    });
    lengths.min()
}

pub(crate) fn trip_count(bounds: &Bounds) -> f64 {
    constant_length(bounds).map_or(ASSUMED_TRIP_COUNT, |length| {
        (length as f64 / bounds.step as f64).ceil().max(1.0)
    })
}

/// An interval that holds `expr` while the loops from level `depth` inwards run. Its ends are
/// expressions over the outer levels.
pub(crate) fn interval(expr: &Expr, loops: &[Bounds], depth: usize) -> Option<Interval> {
    let mut result = Interval::point(expr.clone());
    for level in (depth..loops.len()).rev() {
        let (variable, range) = (Value::of_level(level), loop_interval(&loops[level])?);
        result = Interval {
            first: extreme(&result.first, variable, &range, false)?,
            last: extreme(&result.last, variable, &range, true)?,
        };
    }
    Some(result)
}

/// Any one lower and upper bound enclose the loop; the closest pair is the most useful.
fn loop_interval(bounds: &Bounds) -> Option<Interval> {
    let pairs = bounds
        .lower
        .iter()
        .flat_map(|lower| bounds.upper.iter().map(move |upper| (lower, upper)));
    let (lower, upper) =
        pairs.min_by_key(|(lower, upper)| upper.distance_from(lower).unwrap_or(i64::MAX))?;
    let last = match upper.distance_from(lower) {
        Some(length @ 1..) => lower.shift((length - 1) / bounds.step * bounds.step)?,
        _ => upper.shift(-1)?,
    };
    Some(Interval {
        first: lower.clone(),
        last,
    })
}

fn extreme(expr: &Expr, variable: Value, range: &Interval, wants_largest: bool) -> Option<Expr> {
    if range.first == range.last {
        return expr.substitute(&|value| (value == variable).then(|| range.first.clone()));
    }
    expr.terms()
        .iter()
        .try_fold(Expr::constant(expr.offset()), |sum, (atom, factor)| {
            let upwards = wants_largest == (*factor > 0);
            let bound = match atom {
                _ if !atom.mentions(&|value| value == variable) => atom.clone().into(),
                Atom::Value(_) => if upwards { &range.last } else { &range.first }.clone(),
                Atom::FloorDiv(inner, by) => {
                    extreme(inner, variable, range, upwards)?.floor_div(*by)?
                }
                Atom::Mod(_, by) => Expr::constant(if upwards { by - 1 } else { 0 }),
                Atom::SemiAffine(..) => return None,
            };
            sum.add_scaled(&bound, *factor)
        })
}

/// The remainder of `expr` over `modulus`, if it is the same in every iteration of `loops`.
pub(crate) fn residue(expr: &Expr, loops: &[Bounds], modulus: i64) -> Option<i64> {
    let mut rest = expr.clone();
    for (level, bounds) in loops.iter().enumerate().rev() {
        // The variable is its lower bound plus whole steps, and the steps must not matter.
        let variable = Value::of_level(level);
        let factor = rest.coefficient(variable);
        if factor.checked_mul(bounds.step)? % modulus != 0 {
            return None;
        }
        rest = rest.add_scaled(&bounds.lower[0].sub(&variable.into())?, factor)?;
    }
    let remainder = rest.offset().rem_euclid(modulus);
    rest.shift(-remainder)?
        .is_multiple_of(modulus)
        .then_some(remainder)
}
