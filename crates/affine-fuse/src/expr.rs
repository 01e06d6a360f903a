//! Affine expressions over SSA values, kept as sorted sums so that equal sums compare equal.
//!
//! Arithmetic returns `None` on overflow or when an expression grows too large.

use std::collections::BTreeMap;

use crate::value::Value;

/// Bounds the growth of expressions under repeated substitution.
const MAX_ATOMS: usize = 96;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Operator {
    Mul,
    FloorDiv,
    CeilDiv,
    Mod,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Atom {
    Value(Value),
    /// The divisor is at least 2.
    FloorDiv(Box<Expr>, i64),
    /// The modulus is at least 2.
    Mod(Box<Expr>, i64),
    /// A product with, or a division by, a symbol.
    SemiAffine(Operator, Box<[Expr; 2]>),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Expr {
    terms: Vec<(Atom, i64)>,
    offset: i64,
}

/// `expr == 0` or `expr >= 0`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Condition {
    pub expr: Expr,
    pub is_equality: bool,
}

/// A loop runs from the largest `lower` up to, but not including, the smallest `upper`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Bounds {
    pub lower: Vec<Expr>,
    pub upper: Vec<Expr>,
    pub step: i64,
}

impl Bounds {
    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        self.lower.iter().chain(&self.upper)
    }
}

/// MLIR cannot spell `i64::MIN`, and negating it overflows.
fn spellable(number: Option<i64>) -> Option<i64> {
    number.filter(|&number| number != i64::MIN)
}

impl Atom {
    fn operands(&self) -> &[Expr] {
        match self {
            Atom::Value(_) => &[],
            Atom::FloorDiv(inner, _) | Atom::Mod(inner, _) => std::slice::from_ref(inner),
            Atom::SemiAffine(_, operands) => &operands[..],
        }
    }

    pub fn mentions(&self, test: &impl Fn(Value) -> bool) -> bool {
        match self {
            Atom::Value(value) => test(*value),
            _ => self.operands().iter().any(|inner| inner.mentions(test)),
        }
    }
}

impl From<Atom> for Expr {
    fn from(atom: Atom) -> Self {
        Self {
            terms: vec![(atom, 1)],
            offset: 0,
        }
    }
}

impl From<Value> for Expr {
    fn from(value: Value) -> Self {
        Atom::Value(value).into()
    }
}

impl Expr {
    pub fn constant(offset: i64) -> Self {
        Self {
            terms: Vec::new(),
            offset,
        }
    }

    pub fn terms(&self) -> &[(Atom, i64)] {
        &self.terms
    }

    pub fn offset(&self) -> i64 {
        self.offset
    }

    pub fn as_constant(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.offset)
    }

    pub fn as_value(&self) -> Option<Value> {
        match self.terms[..] {
            [(Atom::Value(value), 1)] if self.offset == 0 => Some(value),
            _ => None,
        }
    }

    /// The factor of `value` where it stands as a term of its own.
    pub fn coefficient(&self, value: Value) -> i64 {
        let term = self
            .terms
            .iter()
            .find(|(atom, _)| *atom == Atom::Value(value));
        term.map_or(0, |&(_, factor)| factor)
    }

    /// `self - other`, if that is a constant.
    pub fn distance_from(&self, other: &Expr) -> Option<i64> {
        (self.terms == other.terms).then(|| spellable(self.offset.checked_sub(other.offset)))?
    }

    pub fn is_multiple_of(&self, divisor: i64) -> bool {
        self.offset % divisor == 0 && self.terms.iter().all(|(_, factor)| factor % divisor == 0)
    }

    pub fn mentions(&self, test: &impl Fn(Value) -> bool) -> bool {
        self.terms.iter().any(|(atom, _)| atom.mentions(test))
    }

    /// Whether a value that passes `test` occurs inside a semi-affine product or division.
    pub fn is_semi_affine_in(&self, test: &impl Fn(Value) -> bool) -> bool {
        self.terms.iter().any(|(atom, _)| match atom {
            Atom::SemiAffine(..) => atom.mentions(test),
            _ => atom
                .operands()
                .iter()
                .any(|inner| inner.is_semi_affine_in(test)),
        })
    }

    pub fn for_each_value(&self, visit: &mut impl FnMut(Value)) {
        for (atom, _) in &self.terms {
            match atom {
                Atom::Value(value) => visit(*value),
                _ => atom
                    .operands()
                    .iter()
                    .for_each(|inner| inner.for_each_value(visit)),
            }
        }
    }

    fn atom_count(&self) -> usize {
        let nested = self.terms.iter().flat_map(|(atom, _)| atom.operands());
        self.terms.len() + nested.map(Expr::atom_count).sum::<usize>()
    }

    fn within_limit(self) -> Option<Expr> {
        (self.atom_count() <= MAX_ATOMS).then_some(self)
    }

    /// `self + factor * other`.
    pub fn add_scaled(&self, other: &Expr, factor: i64) -> Option<Expr> {
        let add = |sum: i64, term: i64| spellable(sum.checked_add(term.checked_mul(factor)?));
        let mut sums: BTreeMap<&Atom, i64> =
            self.terms.iter().map(|(atom, n)| (atom, *n)).collect();
        for (atom, term) in &other.terms {
            let sum = sums.entry(atom).or_insert(0);
            *sum = add(*sum, *term)?;
        }
        let terms = sums.into_iter().filter(|&(_, sum)| sum != 0);
        let terms = terms.map(|(atom, sum)| (atom.clone(), sum)).collect();
        Expr {
            terms,
            offset: add(self.offset, other.offset)?,
        }
        .within_limit()
    }

    pub fn add(&self, other: &Expr) -> Option<Expr> {
        self.add_scaled(other, 1)
    }

    pub fn sub(&self, other: &Expr) -> Option<Expr> {
        self.add_scaled(other, -1)
    }

    pub fn shift(&self, amount: i64) -> Option<Expr> {
        let offset = spellable(self.offset.checked_add(amount))?;
        Some(Expr {
            terms: self.terms.clone(),
            offset,
        })
    }

    pub fn scale(&self, factor: i64) -> Option<Expr> {
        Expr::default().add_scaled(self, factor)
    }

    /// Splits `self` into `divisor * whole + rest`.
    fn split(&self, divisor: i64) -> (Expr, Expr) {
        let mut whole = Expr::constant(self.offset.div_euclid(divisor));
        let mut rest = Expr::constant(self.offset.rem_euclid(divisor));
        for (atom, factor) in &self.terms {
            if factor % divisor == 0 {
                whole.terms.push((atom.clone(), factor / divisor));
            } else {
                rest.terms.push((atom.clone(), *factor));
            }
        }
        (whole, rest)
    }

    /// Division by a positive constant, rounding down.
    pub fn floor_div(&self, divisor: i64) -> Option<Expr> {
        let (whole, rest) = self.split(divisor);
        if rest.terms.is_empty() {
            return Some(whole);
        }
        whole.add(&Atom::FloorDiv(Box::new(rest), divisor).into())
    }

    /// Division by a positive constant, rounding up.
    pub fn ceil_div(&self, divisor: i64) -> Option<Expr> {
        self.shift(divisor - 1)?.floor_div(divisor)
    }

    fn modulo(&self, modulus: i64) -> Option<Expr> {
        let (_, rest) = self.split(modulus);
        if rest.terms.is_empty() {
            return Some(rest);
        }
        Expr::from(Atom::Mod(Box::new(rest), modulus)).within_limit()
    }

    pub fn combine(&self, operator: Operator, right: &Expr) -> Option<Expr> {
        match (operator, self.as_constant(), right.as_constant()) {
            (Operator::Mul, _, Some(factor)) => self.scale(factor),
            (Operator::Mul, Some(factor), _) => right.scale(factor),
            (Operator::FloorDiv, _, Some(divisor @ 1..)) => self.floor_div(divisor),
            (Operator::CeilDiv, _, Some(divisor @ 1..)) => self.ceil_div(divisor),
            (Operator::Mod, _, Some(modulus @ 1..)) => self.modulo(modulus),
            (_, _, Some(_)) => None,
            _ => {
                let operands = Box::new([self.clone(), right.clone()]);
                Expr::from(Atom::SemiAffine(operator, operands)).within_limit()
            }
        }
    }

    /// Replaces, all at once, each value for which `replacement` has an answer.
    pub fn substitute(&self, replacement: &impl Fn(Value) -> Option<Expr>) -> Option<Expr> {
        self.terms
            .iter()
            .try_fold(Expr::constant(self.offset), |sum, (atom, factor)| {
                let term = match atom {
                    Atom::Value(value) => replacement(*value).unwrap_or_else(|| (*value).into()),
                    Atom::FloorDiv(inner, by) => inner.substitute(replacement)?.floor_div(*by)?,
                    Atom::Mod(inner, by) => inner.substitute(replacement)?.modulo(*by)?,
                    Atom::SemiAffine(operator, operands) => {
                        let right = operands[1].substitute(replacement)?;
                        operands[0]
                            .substitute(replacement)?
                            .combine(*operator, &right)?
                    }
                };
                sum.add_scaled(&term, *factor)
            })?
            .recombined()
    }

    /// Turns `(x floordiv c) * c + x mod c` back into `x`.
    pub fn recombined(self) -> Option<Expr> {
        for (atom, factor) in &self.terms {
            let Atom::Mod(inner, by) = atom else { continue };
            let quotient = (
                Atom::FloorDiv(inner.clone(), *by),
                factor.saturating_mul(*by),
            );
            if self.terms.contains(&quotient) {
                let remainder = inner.add_scaled(&quotient.0.into(), -by)?;
                return self.add_scaled(&remainder.sub(&atom.clone().into())?, *factor);
            }
        }
        Some(self)
    }
}
