//! How an access moves through memory as the loops around it run.

use smallvec::SmallVec;

use crate::analysis::access::Access;
use crate::analysis::range::trip_count;
use crate::expr::{Atom, Bounds, Expr};
use crate::fusion::slice::Slice;
use crate::value::Value;

/// The bytes in a cache line.
pub(super) const LINE: f64 = 64.0;
/// Addresses this far apart compete for the same few places in a cache.
const PAGE: u64 = 4096;

/// One loop around an access.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Sweep {
    pub trips: f64,
    /// The bytes between the cells of one iteration and the next.
    pub stride: f64,
}

#[derive(Clone, PartialEq)]
pub(super) struct Stream {
    pub class: Value,
    pub is_write: bool,
    /// The bytes in one cell.
    pub cell: f64,
    /// Whether a subscript divides the innermost variable, and so does not move evenly.
    pub is_uneven: bool,
    /// The constant part of its address.
    offset: f64,
    /// From the outermost loop inwards.
    pub sweeps: SmallVec<[Sweep; 4]>,
}

/// The memory that some of a stream's loops reach.
pub(super) struct Reach {
    pub lines: f64,
    /// The bytes of cache that it takes to hold those lines.
    pub footprint: f64,
    /// Whether the lines follow each other, so that the processor fetches them ahead of time.
    pub is_sequential: bool,
}

impl Stream {
    pub fn of(access: &Access) -> Self {
        let (sweeps, _) = sweeps(&access.domain.loops, slopes(access), None);
        Self::new(access, sweeps)
    }

    /// The stream of a guest's access once it runs in `slice`.
    pub fn sliced(access: &Access, slice: &Slice) -> Self {
        let (inner, host_slopes) = sweeps(&access.domain.loops, slopes(access), Some(slice));
        let (mut outer, _) = sweeps(&slice.path.loops, host_slopes, None);
        outer.extend(inner.into_iter().filter(|sweep| sweep.trips > 1.0));
        Self::new(access, outer)
    }

    fn new(access: &Access, sweeps: SmallVec<[Sweep; 4]>) -> Self {
        let indices = access.cell.iter().flatten().zip(&access.geometry.strides);
        let offsets = indices.map(|(index, &stride)| index.offset() as f64 * stride as f64);
        let is_innermost = |value: Value| value.level() == access.domain.loops.len().checked_sub(1);
        let mut terms = access.cell.iter().flatten().flat_map(Expr::terms);
        Self {
            is_uneven: terms
                .any(|(atom, _)| !matches!(atom, Atom::Value(_)) && atom.mentions(&is_innermost)),
            offset: offsets.sum(),
            class: access.class,
            is_write: access.is_write,
            cell: access.geometry.cell as f64,
            sweeps,
        }
    }

    /// What the loops from `level` inwards reach in one run.
    pub fn reach(&self, level: usize) -> Reach {
        let mut moving: SmallVec<[&Sweep; 4]> = self.sweeps.iter().skip(level).collect();
        moving.retain(|sweep| sweep.trips > 1.0 && sweep.stride > 0.0);
        moving.sort_by(|a, b| a.stride.total_cmp(&b.stride));
        // The cells form `runs` runs of `length` bytes, whose starts are multiples of `spacing`.
        let (mut runs, mut length, mut spacing) = (1.0, self.cell, PAGE);
        for sweep in moving {
            if sweep.stride <= length.max(LINE) {
                length += sweep.stride * (sweep.trips - 1.0);
            } else {
                runs *= sweep.trips;
                let alignment = (sweep.stride as u64 | PAGE).trailing_zeros();
                spacing = spacing.min(1 << alignment);
            }
        }
        let lines = (length / LINE).ceil();
        let wasted = if runs > 1.0 { spacing as f64 } else { 0.0 };
        Reach {
            lines: runs * lines,
            footprint: runs * (lines * LINE).max(wasted),
            is_sequential: self
                .innermost_move()
                .is_none_or(|sweep| sweep.stride <= LINE)
                || (length >= 4.0 * LINE && runs == 1.0),
        }
    }

    /// The innermost loop that runs more than once.
    pub fn innermost(&self) -> Option<&Sweep> {
        self.sweeps.iter().rfind(|sweep| sweep.trips > 1.0)
    }

    /// Whether this write meets `read` a few iterations of the innermost loop away, as in
    /// `a[i] = a[i - 1] + x`.
    pub fn feeds_back(&self, read: &Stream) -> bool {
        const FEW: f64 = 8.0;
        let distance = (self.offset - read.offset).abs();
        self.is_write
            && !read.is_write
            && self.keeps_pace_with(read, usize::MAX)
            && distance > 0.0
            && self
                .innermost()
                .is_some_and(|sweep| distance <= FEW * sweep.stride)
    }

    fn innermost_move(&self) -> Option<&Sweep> {
        let mut sweeps = self.sweeps.iter().rev();
        sweeps.find(|sweep| sweep.trips > 1.0 && sweep.stride > 0.0)
    }

    /// How often the loops outside `level` run what is inside.
    pub fn repeats(&self, level: usize) -> f64 {
        let outer = self.sweeps.iter().take(level);
        outer.map(|sweep| sweep.trips).product()
    }

    /// Whether the two touch the same memref in step, in the loops outside `level`.
    pub fn keeps_pace_with(&self, other: &Stream, level: usize) -> bool {
        let outer = |stream: &'_ Stream| level.min(stream.sweeps.len());
        self.class == other.class && self.sweeps[..outer(self)] == other.sweeps[..outer(other)]
    }
}

/// The bytes that an access moves for each unit of each loop's variable.
fn slopes(access: &Access) -> Vec<f64> {
    let loops = &access.domain.loops;
    let mut slopes = vec![0.0; loops.len()];
    let Some(cell) = &access.cell else {
        // Where subscripts are unknown, assume that the author chose a good order.
        let mut stride = access.geometry.cell as f64;
        for (slope, bounds) in slopes.iter_mut().zip(loops).rev() {
            *slope = stride / bounds.step as f64;
            stride *= trip_count(bounds);
        }
        return slopes;
    };
    for (index, &stride) in cell.iter().zip(&access.geometry.strides) {
        add_slopes(&mut slopes, index, stride as f64);
    }
    slopes
}

/// Adds how fast `factor * expr` grows with each level.
fn add_slopes(slopes: &mut [f64], expr: &Expr, factor: f64) {
    for (atom, coefficient) in expr.terms() {
        let factor = factor * *coefficient as f64;
        match atom {
            Atom::Value(value) => {
                if let Some(slope) = value.level().and_then(|level| slopes.get_mut(level)) {
                    *slope += factor;
                }
            }
            Atom::FloorDiv(inner, by) => add_slopes(slopes, inner, factor / *by as f64),
            // On average a remainder stays where it is.
            Atom::Mod(..) | Atom::SemiAffine(..) => {}
        }
    }
}

/// The sweep of each loop, and the slopes that `slice` passes on to the host's loops.
///
/// A loop that starts at an outer variable, as the inner loop of a tile does, makes the access
/// move with that variable too.
fn sweeps(
    loops: &[Bounds],
    mut slopes: Vec<f64>,
    slice: Option<&Slice>,
) -> (SmallVec<[Sweep; 4]>, Vec<f64>) {
    let mut host_slopes = vec![0.0; slice.map_or(0, Slice::depth)];
    let mut sweeps = SmallVec::new();
    for (level, bounds) in loops.iter().enumerate().rev() {
        let (slope, step) = (slopes[level], bounds.step as f64);
        let mut trips = trip_count(bounds);
        match slice.and_then(|slice| slice.limits.get(level)?.as_ref()) {
            Some(limit) => {
                add_slopes(&mut host_slopes, &limit.first, slope);
                let width = limit.width().map(|width| (width as f64 / step).ceil());
                trips = width.map_or(trips, |width| width.clamp(1.0, trips));
            }
            None => add_slopes(&mut slopes[..level], &bounds.lower[0], slope),
        }
        let stride = (slope * step).abs();
        sweeps.push(Sweep { trips, stride });
    }
    sweeps.reverse();
    (sweeps, host_slopes)
}
