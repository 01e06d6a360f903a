//! Proposes slices. Nothing here needs to be right: `legality` checks every proposal.

use super::nest::Path;
use crate::analysis::access::Access;
use crate::analysis::problem::{Point, Problem, Variable, comparable_cells};
use crate::analysis::range::{Interval, interval, residue};
use crate::expr::{Bounds, Expr};
use crate::value::Value;

/// The iterations of the guest's band that run in one iteration of the host's outer loops.
#[derive(Clone)]
pub(super) struct Slice {
    /// The host's loops around the slice.
    pub path: Path,
    /// For each level of the band, limits in terms of the host's levels; `None` is no limit.
    pub limits: Vec<Option<Interval>>,
}

impl Slice {
    /// Pairs the two nests' loops off in order, first iteration with first iteration.
    pub fn aligned(band: &[Bounds], path: &Path) -> Option<Self> {
        let mut limits: Vec<Option<Interval>> = vec![None; band.len()];
        for (level, host) in path.loops.iter().enumerate() {
            let guest = band.get(level).filter(|guest| guest.step == host.step)?;
            let start =
                guest.lower[0].substitute(&|value| Some(limits[value.level()?].clone()?.first))?;
            let position = Expr::from(Value::of_level(level)).sub(&host.lower[0])?;
            limits[level] = Some(Interval::point(start.add(&position)?));
        }
        Some(Self {
            path: path.clone(),
            limits,
        })
    }

    /// The iterations whose accesses reach the cells that the host's accesses need.
    pub fn needed(band: &[Bounds], path: &Path, pairs: &[(&Access, &Access)]) -> Self {
        let mut limits = Vec::new();
        for (level, bounds) in band.iter().enumerate() {
            let hull_at = |depth: usize| {
                let mut each = pairs
                    .iter()
                    .map(|(guest, host)| needed_at(level, guest, host, depth, &limits));
                let first = each.next()??;
                each.try_fold(first, |hull, next| hull.hull(&next?))
            };
            // Reads that move differently may still all stay within one fixed range.
            let hull = hull_at(path.loops.len())
                .or_else(|| hull_at(0).filter(|_| pairs.len() > 1 && path.loops.len() == 1));
            limits.push(hull.map(|hull| on_stride(&hull, bounds, path).unwrap_or(hull)));
        }
        for level in (0..band.len()).rev() {
            if limits[level].is_none() {
                let mut inner = band.iter().zip(&limits).skip(level + 1);
                limits[level] =
                    inner.find_map(|(bounds, limit)| tiles_holding(level, bounds, limit.as_ref()?));
            }
        }
        Self {
            path: path.clone(),
            limits,
        }
    }

    pub fn depth(&self) -> usize {
        self.path.loops.len()
    }

    /// Whether the slice changes as the innermost of the host's loops runs.
    pub fn follows_innermost_loop(&self) -> bool {
        let is_innermost = |value: Value| value.level() == Some(self.depth() - 1);
        self.limits
            .iter()
            .flatten()
            .any(|limit| limit.first.mentions(&is_innermost) || limit.last.mentions(&is_innermost))
    }

    /// Whether the slice pairs identical loops off iteration by iteration.
    pub fn is_identity(&self, band: &[Bounds]) -> bool {
        let expected = |level: usize| {
            (level < self.depth()).then(|| Interval::point(Value::of_level(level).into()))
        };
        band.starts_with(&self.path.loops)
            && self
                .limits
                .iter()
                .enumerate()
                .all(|(level, limit)| *limit == expected(level))
    }

    pub fn require_level(
        &self,
        problem: &mut Problem,
        level: usize,
        variable: Variable,
        host: &[Variable],
    ) {
        match &self.limits[level] {
            Some(limit) if limit.first == limit.last => {
                problem.require_at(variable, &limit.first, host)
            }
            Some(limit) => {
                problem.require_above(variable, &limit.first, host, 0);
                problem.require_below(variable, &limit.last, host, 0);
            }
            None => {}
        }
    }

    /// An iteration of the host whose slice holds the iteration `guest`.
    pub fn host_running(&self, problem: &mut Problem, guest: &[Variable]) -> Point {
        let host = problem.iteration(&self.path.loops, &[]);
        (0..self.limits.len())
            .for_each(|level| self.require_level(problem, level, guest[level], &host));
        host
    }

    /// Whether the iteration `guest` can lie outside the slice of the iteration `host`.
    pub fn may_miss(&self, problem: &Problem, guest: &[Variable], host: &[Variable]) -> bool {
        self.limits.iter().zip(guest).any(|(limit, &variable)| {
            let Some(limit) = limit else { return false };
            let (mut below, mut above) = (problem.clone(), problem.clone());
            below.require_below(variable, &limit.first, host, 1);
            above.require_above(variable, &limit.last, host, 1);
            below.may_hold() || above.may_hold()
        })
    }
}

/// The part of `limit` from the first to the last value that the guest's loop takes, if those are
/// always the same distance from its ends.
pub(super) fn on_stride(limit: &Interval, guest: &Bounds, host: &Path) -> Option<Interval> {
    let start =
        Some(&guest.lower[0]).filter(|start| !start.mentions(&|it| it.level().is_some()))?;
    let past = |end: &Expr| residue(&end.sub(start)?, &host.loops, guest.step);
    Some(Interval {
        first: limit
            .first
            .shift((-past(&limit.first)?).rem_euclid(guest.step))?,
        last: limit.last.shift(-past(&limit.last)?)?,
    })
}

/// If the loop at `level` steps over tiles that `inner` fills, the tiles that meet `wanted`.
fn tiles_holding(level: usize, inner: &Bounds, wanted: &Interval) -> Option<Interval> {
    let tile = Expr::from(Value::of_level(level));
    let offset = |bounds: &[Expr]| bounds.iter().find_map(|bound| bound.distance_from(&tile));
    Some(Interval {
        first: wanted.first.shift(-offset(&inner.upper)?)?.shift(1)?,
        last: wanted.last.shift(-offset(&inner.lower)?)?,
    })
}

/// Solves one of the guest's subscripts for the loop at `level`, preferring a narrow answer.
fn needed_at(
    level: usize,
    guest: &Access,
    host: &Access,
    depth: usize,
    outer: &[Option<Interval>],
) -> Option<Interval> {
    let variable = Value::of_level(level);
    let (guest_cell, host_cell) = comparable_cells(guest, host)?;
    let solve = |(own, wanted): (&Expr, &Expr)| {
        let factor = Some(own.coefficient(variable)).filter(|&factor| factor != 0)?;
        let rest = own.add_scaled(&variable.into(), -factor)?;
        let rest = in_host_terms(&interval(&rest, &guest.domain.loops, level)?, guest, outer)?;
        let wanted = interval(wanted, &host.domain.loops, depth)?;
        let (mut first, mut last) = (wanted.first.sub(&rest.last)?, wanted.last.sub(&rest.first)?);
        if factor < 0 {
            (first, last) = (last.scale(-1)?, first.scale(-1)?);
        }
        Some(Interval {
            first: first.ceil_div(factor.abs())?,
            last: last.floor_div(factor.abs())?,
        })
    };
    let answers = guest_cell.iter().zip(host_cell).filter_map(solve);
    let narrowest = answers.min_by_key(|answer| answer.width().unwrap_or(i64::MAX));
    // No one subscript of `[i floordiv 4, i mod 4]` can be solved for `i`, but the address can.
    narrowest.or_else(|| {
        let is_split = guest_cell
            .iter()
            .any(|index| index.mentions(&|it| it == variable));
        is_split.then(|| solve((&address(guest)?, &address(host)?)))?
    })
}

/// The offset of an access in cells.
fn address(access: &Access) -> Option<Expr> {
    let mut terms = access.cell.iter().flatten().zip(&access.geometry.strides);
    let sum = terms.try_fold(Expr::default(), |sum, (index, stride)| {
        sum.add_scaled(index, stride / access.geometry.cell)
    })?;
    sum.recombined()
}

/// Replaces the guest's outer levels by the single values that the slice gives them, or failing
/// that by their whole range.
fn in_host_terms(range: &Interval, guest: &Access, outer: &[Option<Interval>]) -> Option<Interval> {
    let fixed = |value: Value| {
        outer[value.level()?]
            .as_ref()
            .filter(|limit| limit.width() == Some(1))
            .map(|limit| limit.first.clone())
    };
    let is_loose = |value: Value| value.level().is_some() && fixed(value).is_none();
    if range.first.mentions(&is_loose) || range.last.mentions(&is_loose) {
        let loops = &guest.domain.loops;
        return Some(Interval {
            first: interval(&range.first, loops, 0)?.first,
            last: interval(&range.last, loops, 0)?.last,
        });
    }
    Some(Interval {
        first: range.first.substitute(&fixed)?,
        last: range.last.substitute(&fixed)?,
    })
}
