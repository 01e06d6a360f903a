//! Lists the memory accesses under an operation, each with the iterations in which it runs.
//!
//! Expressions here name loops by level (see [`Value::of_level`]). Any other value in them is
//! defined outside the scanned operation, and so is a constant of unknown size.

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::alias::{Buffers, Origin, accessed_operands, may_keep};
use super::range::trip_count;
use crate::expr::{Bounds, Condition, Expr};
use crate::ir::{Geometry, Kind, LIBRARY_CALL_WEIGHT, Loop, Op};
use crate::value::{MAX_LEVELS, Value};

/// The loops and conditions around an access, as far as they are affine. A vector access has a
/// further loop for each dimension of the vector.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Domain {
    pub loops: Vec<Bounds>,
    pub guards: Vec<Condition>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Access {
    pub class: Value,
    pub is_write: bool,
    /// Subscripts can be compared only between accesses with the same base.
    pub base: Value,
    /// `None` if it may touch any cell of the class.
    pub cell: Option<Vec<Expr>>,
    pub domain: Rc<Domain>,
    /// Whether it runs at every point of the domain, not only at some.
    pub is_certain: bool,
    pub geometry: Arc<Geometry>,
}

/// An access and its place in the program.
#[derive(Clone, Debug)]
pub(crate) struct Site {
    pub access: Access,
    /// The induction variables of the domain's loops, but for those over a vector's lanes.
    pub variables: Rc<Vec<Value>>,
    /// How many of those loops, from the outside, are each directly in the body of the last.
    pub direct_depth: usize,
    /// Whether the access itself is directly in the body of the last of those.
    pub is_direct: bool,
    pub is_vector: bool,
}

/// What keeps a compiler from vectorising, beyond what the accesses show.
#[derive(Clone, Copy, Default)]
pub(crate) struct Hindrances {
    pub has_iter_args: bool,
    /// Functions such as `math.exp` become calls too.
    pub has_calls: bool,
}

impl Hindrances {
    pub fn add(&mut self, other: Self) {
        self.has_iter_args |= other.has_iter_args;
        self.has_calls |= other.has_calls;
    }
}

#[derive(Default)]
pub(crate) struct Scan {
    /// In source order.
    pub sites: Vec<Site>,
    /// Whether there is an unknown operation, or a call that could touch anything.
    pub is_opaque: bool,
    /// The allocations that these operations could make known to other code.
    pub escaping: Vec<Value>,
    pub hindrances: Hindrances,
    /// An estimate of how many operations run.
    pub cost: f64,
    /// How many operations are written.
    pub size: usize,
    /// The deepest level of affine loops.
    pub depth: usize,
}

/// The surroundings of the operations being scanned.
#[derive(Clone)]
pub(crate) struct Place {
    pub domain: Rc<Domain>,
    pub variables: Rc<Vec<Value>>,
    direct_depth: usize,
    is_direct: bool,
    is_certain: bool,
    /// False inside regions whose order of execution is unknown.
    is_sequential: bool,
    /// True inside an unknown operation, which may run its regions later.
    is_captured: bool,
    repeats: f64,
}

impl Place {
    pub fn outside() -> Self {
        Self::inside(&[], &[])
    }

    /// The body of directly nested loops.
    pub fn inside(variables: &[Value], loops: &[Bounds]) -> Self {
        Self {
            domain: Rc::new(Domain {
                loops: loops.to_vec(),
                guards: Vec::new(),
            }),
            variables: Rc::new(variables.to_vec()),
            direct_depth: variables.len(),
            is_direct: true,
            is_certain: true,
            is_sequential: true,
            is_captured: false,
            repeats: loops.iter().map(trip_count).product(),
        }
    }

    fn uncertain(&self) -> Self {
        Self {
            is_direct: false,
            is_certain: false,
            ..self.clone()
        }
    }
}

pub(crate) fn scan<'a>(
    ops: impl IntoIterator<Item = &'a Op>,
    place: &Place,
    buffers: &Buffers,
) -> Scan {
    let mut scanner = Scanner {
        buffers,
        locals: FxHashSet::default(),
        found: Scan::default(),
    };
    ops.into_iter().for_each(|op| scanner.op(op, place));
    scanner.found
}

/// A scan of each of a block's operations.
pub(crate) fn scan_each<'a>(ops: impl IntoIterator<Item = &'a Op>, buffers: &Buffers) -> Vec<Scan> {
    let scans = ops
        .into_iter()
        .map(|op| scan([op], &Place::outside(), buffers));
    scans.collect()
}

/// The bounds of the perfectly nested affine loops that start at `op`.
pub(crate) fn band_bounds(op: &Op, buffers: &Buffers) -> Vec<Bounds> {
    let scanner = Scanner {
        buffers,
        locals: FxHashSet::default(),
        found: Scan::default(),
    };
    let mut place = Place::outside();
    for op in op.band() {
        let Some(inner) = op
            .as_loop()
            .and_then(|header| scanner.enter_loop(header, &place))
        else {
            break;
        };
        place = inner;
    }
    place.domain.loops.clone()
}

struct Scanner<'a> {
    buffers: &'a Buffers,
    /// Values defined in the scanned operations, which may differ between iterations.
    locals: FxHashSet<Value>,
    found: Scan,
}

impl Scanner<'_> {
    /// Rewrites an expression over levels, if it is affine in the loops of `place`.
    fn by_level(&self, expr: &Expr, place: &Place) -> Option<Expr> {
        let level = |value: Value| {
            place
                .variables
                .iter()
                .position(|&variable| variable == value)
        };
        let expr = expr.substitute(&|value| Some(Value::of_level(level(value)?).into()))?;
        let varies = expr.mentions(&|value| self.locals.contains(&value))
            || expr.is_semi_affine_in(&|value| value.level().is_some());
        (!varies).then_some(expr)
    }

    fn all_by_level(&self, exprs: &[Expr], place: &Place) -> Option<Vec<Expr>> {
        exprs
            .iter()
            .map(|expr| self.by_level(expr, place))
            .collect()
    }

    fn enter_loop(&self, header: &Loop, place: &Place) -> Option<Place> {
        let lower = self.all_by_level(&header.bounds.lower, place)?;
        let upper = self.all_by_level(&header.bounds.upper, place)?;
        let step = header.bounds.step;
        // Otherwise the values taken would depend on which lower bound is largest.
        let on_one_stride = lower.iter().all(|bound| {
            bound
                .sub(&lower[0])
                .is_some_and(|gap| gap.is_multiple_of(step))
        });
        if !on_one_stride || place.variables.len() == MAX_LEVELS {
            return None;
        }
        let bounds = Bounds { lower, upper, step };
        let mut inner = place.clone();
        inner.repeats *= trip_count(&bounds);
        inner.direct_depth += usize::from(place.is_direct);
        Rc::make_mut(&mut inner.domain).loops.push(bounds);
        Rc::make_mut(&mut inner.variables).push(header.variable);
        Some(inner)
    }

    fn enter_then(&self, conditions: &[Condition], place: &Place) -> Option<Place> {
        let mut inner = Place {
            is_direct: false,
            ..place.clone()
        };
        for condition in conditions {
            let expr = self.by_level(&condition.expr, place)?;
            Rc::make_mut(&mut inner.domain)
                .guards
                .push(Condition { expr, ..*condition });
        }
        Some(inner)
    }

    fn op(&mut self, op: &Op, place: &Place) {
        self.found.size += 1;
        self.found.depth = self.found.depth.max(place.variables.len());
        self.found.is_opaque |= matches!(
            op.kind,
            Kind::Unknown | Kind::Call(_, None) | Kind::Function(_)
        );
        self.found.hindrances.add(Hindrances {
            has_iter_args: op.as_loop().is_some_and(|it| !it.carried.is_empty()),
            has_calls: op.weight >= LIBRARY_CALL_WEIGHT
                || matches!(op.kind, Kind::Unknown | Kind::Call(..)),
        });
        if !matches!(op.kind, Kind::For(_) | Kind::Yield) {
            self.found.cost += place.repeats * op.weight;
        }
        self.accesses(op, place);
        self.locals
            .extend(op.results.iter().copied().chain(op.arguments()));
        for (index, region) in op.regions.iter().enumerate() {
            let inner = match &op.kind {
                Kind::For(header) => self.enter_loop(header, place),
                Kind::If(conditions) if index == 0 => self.enter_then(conditions, place),
                Kind::If(_) | Kind::Control => None,
                _ => Some(Place {
                    is_sequential: false,
                    is_captured: place.is_captured || !matches!(op.kind, Kind::Parallel),
                    ..place.uncertain()
                }),
            };
            let inner = inner.unwrap_or_else(|| {
                let repeats = op
                    .as_loop()
                    .map_or(1.0, |header| trip_count(&header.bounds));
                Place {
                    repeats: place.repeats * repeats,
                    ..place.uncertain()
                }
            });
            region.ops.iter().for_each(|child| self.op(child, &inner));
        }
    }

    fn accesses(&mut self, op: &Op, place: &Place) {
        for &(position, is_write) in accessed_operands(op) {
            if let Some(memref) = op.operands().nth(position) {
                self.add_site(op, memref, is_write, self.cells(op, place), place);
            }
        }
        // Once an allocation escapes, anything may write it, so the escape counts as a write.
        for (position, memref) in op.operands().enumerate() {
            if self.buffers.origin(memref) == Origin::Allocation
                && (place.is_captured || may_keep(op, position))
            {
                self.found.escaping.push(self.buffers.root(memref));
                self.add_site(op, memref, true, None, place);
            }
        }
    }

    fn add_site(
        &mut self,
        op: &Op,
        memref: Value,
        is_write: bool,
        cells: Option<(Vec<Expr>, Rc<Domain>)>,
        place: &Place,
    ) {
        let (cell, domain) = cells.unzip();
        let geometry = match &op.memref_type {
            Some((_, memref_type)) => Arc::clone(&memref_type.geometry),
            None => Arc::new(Geometry {
                cell: 8,
                strides: Vec::new(),
            }),
        };
        let access = Access {
            class: self.buffers.class(memref),
            is_write,
            base: self.buffers.base(memref),
            cell,
            domain: domain.unwrap_or_else(|| Rc::clone(&place.domain)),
            is_certain: place.is_certain,
            geometry,
        };
        self.found.sites.push(Site {
            access,
            variables: Rc::clone(&place.variables),
            direct_depth: place.direct_depth,
            is_direct: place.is_direct,
            is_vector: matches!(&op.kind, Kind::Access(subscript) if subscript.lanes.is_some()),
        });
    }

    /// The subscripts and their domain, if they are exact.
    fn cells(&self, op: &Op, place: &Place) -> Option<(Vec<Expr>, Rc<Domain>)> {
        let (Kind::Access(subscript), Some((_, memref_type))) = (&op.kind, &op.memref_type) else {
            return None;
        };
        let is_fixed = !self.locals.contains(&self.buffers.base(subscript.memref));
        let is_exact = is_fixed
            && place.is_sequential
            && self
                .buffers
                .has_distinct_cells(subscript.memref, memref_type.layout);
        let mut cell = self
            .all_by_level(&subscript.indices, place)
            .filter(|_| is_exact)?;
        let mut domain = Rc::clone(&place.domain);
        if let Some(lanes) = &subscript.lanes {
            // A vector packs elements of other widths more tightly than a memref does.
            memref_type
                .element_bits
                .filter(|&bits| bits == 8 * memref_type.geometry.cell)?;
            let first_axis = cell.len().checked_sub(lanes.len())?;
            for (index, count) in cell[first_axis..].iter_mut().zip(lanes) {
                let loops = &mut Rc::make_mut(&mut domain).loops;
                let level = Some(loops.len()).filter(|&level| level < MAX_LEVELS)?;
                *index = index.add(&Value::of_level(level).into())?;
                loops.push(Bounds {
                    lower: vec![Expr::constant(0)],
                    upper: vec![Expr::constant((*count)?)],
                    step: 1,
                });
            }
        }
        Some((cell, domain))
    }
}
