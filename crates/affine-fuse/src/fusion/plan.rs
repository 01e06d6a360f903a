//! Chooses the depth and slice for a pair of nests, or the reason to leave them apart.

use super::Context;
use super::cost::{self, Change};
use super::legality::Pair;
use super::nest::{Nest, Path};
use super::slice::{Slice, on_stride};
use crate::analysis::access::{Access, band_bounds};
use crate::analysis::problem::{Problem, supplies};
use crate::analysis::range::{Interval, constant_length, trip_count};
use crate::expr::Bounds;
use crate::value::{MAX_LEVELS, Value};
use crate::{Refusal, Relation};

/// The most pairs of conflicting accesses that are tested for one fusion.
const MAX_CONFLICTS: usize = 20_000;

/// The estimated slowdown that still counts as none.
const TOLERANCE: f64 = 1.03;
/// A compiler unrolls and simplifies nests of fewer operations than this, so that their time
/// cannot be told from their text.
const TOO_SMALL_TO_TIME: f64 = 1024.0;

#[derive(Clone, Copy)]
pub(super) struct Request<'a> {
    pub guest: &'a Nest,
    pub host: &'a Nest,
    /// The host before its loops were interchanged, if they were.
    pub original_host: &'a Nest,
    pub relation: Relation,
    /// The most recomputation allowed.
    pub limit: f64,
    /// A memref that the guest writes and a third party may read.
    pub needed_later: Option<Value>,
    /// Whether the guest stays, and a copy of it fills a private memref in the host.
    pub keeps_guest: bool,
}

/// What becomes of one loop of the guest's band.
pub(super) enum Step {
    /// It disappears, and its variable takes the slice's one value.
    Fixed,
    /// It stays, within the slice's limits and those of its own bounds that are marked.
    Narrowed {
        keeps_lower: Vec<bool>,
        keeps_upper: Vec<bool>,
        /// Whether the first limit is known to be one of the values that the loop steps through.
        starts_on_stride: bool,
    },
    Whole,
}

pub(super) struct Plan {
    pub slice: Slice,
    pub steps: Vec<Step>,
    /// The estimated costs of the fused nest and of its parts before any fusion.
    pub cost: f64,
    pub original_cost: f64,
    /// Whether this fusion itself adds work.
    pub adds_work: bool,
    /// Whether nothing but the fused nest reads what the guest writes.
    pub confines_writes: bool,
    /// The operations that all the slices run.
    sliced_work: f64,
}

impl Plan {
    pub fn recomputation(&self) -> f64 {
        (self.cost / self.original_cost.max(1.0) - 1.0).max(0.0)
    }
}

/// Deeper fusion leaves smaller temporaries, so the deepest legal and affordable slice wins.
pub(super) fn plan(request: &Request, context: &Context) -> Result<Plan, Refusal> {
    let Request { guest, host, .. } = *request;
    let band = band_bounds(&guest.op, &context.buffers);
    let is_too_large = |other| guest.conflicts(other).nth(MAX_CONFLICTS).is_some();
    if band.is_empty() || is_too_large(host) || is_too_large(guest) {
        return Err(Refusal::TooComplex);
    }
    let mut path = shared_path(request).ok_or(Refusal::NoCommonLoop)?;
    let pairs = defining_pairs(request);
    let mut refusal = Refusal::DifferentIterations;
    for depth in (1..=path.loops.len()).rev() {
        path.truncate(depth);
        let mut refusal_here = None;
        for slice in proposals(request, &band, &path, &pairs) {
            let pair = Pair {
                guest,
                host,
                band: &band,
                slice: &slice,
                tables: context.tables,
                buffers: &context.buffers,
            };
            match evaluate(request, &pair).and_then(|plan| check_speed(request, plan, context)) {
                Ok(plan) => return Ok(plan),
                Err(reason) if reason.is_about_cost() => refusal_here = Some(reason),
                Err(reason) => drop(refusal_here.get_or_insert(reason)),
            }
        }
        // Report the shallowest legal plan if there was one, and otherwise the shallowest failure.
        if let Some(new) =
            refusal_here.filter(|new| new.is_about_cost() || !refusal.is_about_cost())
        {
            refusal = new;
        }
    }
    Err(match refusal {
        Refusal::Recomputation(extra) if extra <= context.options.work_limit() => {
            Refusal::RecomputationAgain(extra)
        }
        other => other,
    })
}

/// Refuses a legal plan that would make the program slower.
fn check_speed(request: &Request, plan: Plan, context: &Context) -> Result<Plan, Refusal> {
    if context.options.is_maximal || plan.cost < TOO_SMALL_TO_TIME {
        return Ok(plan);
    }
    // Whoever sets a limit on recomputation accepts the time that it takes.
    let is_accepted = context.options.recomputation_limit.is_some();
    let slowdown = cost::slowdown(&Change {
        guest: request.guest,
        host: request.original_host,
        new_host: request.host,
        slice: &plan.slice,
        sliced_work: match (is_accepted, request.keeps_guest) {
            (true, true) => 0.0,
            (true, false) => plan.sliced_work.min(request.guest.cost),
            (false, _) => plan.sliced_work,
        },
        keeps_guest: request.keeps_guest,
        confines_writes: plan.confines_writes,
    });
    if slowdown > TOLERANCE {
        return Err(Refusal::Slower(slowdown));
    }
    Ok(plan)
}

/// The host's loops around all of its accesses that must follow the guest's. Independent
/// siblings have none, and meet at the deepest of the reads they share.
fn shared_path(request: &Request) -> Option<Path> {
    let Request { guest, host, .. } = *request;
    let mut conflicting = guest
        .uses
        .keys()
        .flat_map(|&(class, is_write)| host.conflicting_uses(class, is_write));
    let shared_reads = guest.uses.keys().filter_map(|key| host.uses.get(key));
    let first = conflicting
        .next()
        .or_else(|| shared_reads.max_by_key(|uses| uses.path.loops.len()))?;
    let mut path = first.path.clone();
    conflicting.for_each(|uses| path.keep_common(&uses.path.variables));
    // Nothing is gained in a loop that never runs, and MLIR misfolds `max` and `min` bounds there.
    path.truncate(
        path.loops
            .iter()
            .take_while(|bounds| constant_length(bounds).is_none_or(|length| length > 0))
            .count(),
    );
    Some(path).filter(|path| !path.loops.is_empty())
}

/// The pairs of accesses that fusion should bring together.
fn defining_pairs<'a>(request: &Request<'a>) -> Vec<(&'a Access, &'a Access)> {
    let is_producer = request.relation == Relation::Producer;
    let own = request
        .guest
        .accesses()
        .filter(|access| access.is_write == is_producer);
    let pairs = own.flat_map(|own| {
        request
            .host
            .accesses_of(own.class, false)
            .map(move |read| (own, read))
    });
    // Siblings need not agree on every read, so one pair is enough to line them up.
    pairs
        .take(if is_producer { usize::MAX } else { 1 })
        .collect()
}

fn proposals(
    request: &Request,
    band: &[Bounds],
    path: &Path,
    pairs: &[(&Access, &Access)],
) -> Vec<Slice> {
    let aligned = Slice::aligned(band, path);
    if !request.guest.op.results.is_empty() {
        // Its results must come out of the host's outermost loop, in the same order.
        return aligned.into_iter().collect();
    }
    let needed = Slice::needed(band, path, pairs);
    // Inside a loop that the slice does not follow, it would only be repeated. That is a last
    // resort, for the outermost loop.
    let follows_host = needed.follows_innermost_loop();
    let is_useful = follows_host || needed.depth() == 1;
    let aligned = aligned.filter(|aligned| !is_useful || aligned.limits != needed.limits);
    // Identical loops pair off without guards or changes of order, so siblings try that first.
    let is_aligned_first = aligned.as_ref().is_some_and(|aligned| {
        !follows_host || (request.relation == Relation::Sibling && aligned.is_identity(band))
    });
    let mut slices = [Some(needed).filter(|_| is_useful), aligned];
    if is_aligned_first {
        slices.reverse();
    }
    slices.into_iter().flatten().collect()
}

fn evaluate(request: &Request, pair: &Pair) -> Result<Plan, Refusal> {
    let may_repeat = pair.may_repeat();
    let covers_guest = pair.covers_guest();
    let has_results = !request.guest.op.results.is_empty();
    if request.guest.is_opaque
        && (request.keeps_guest || may_repeat || !covers_guest || pair.may_reorder_guest())
    {
        return Err(Refusal::UnknownOrder);
    }
    if request.keeps_guest {
        pair.check_self_contained(may_repeat)?;
        check_private(pair)?;
    } else if covers_guest && !may_repeat {
        pair.check_reordering()?;
    } else if has_results || request.relation == Relation::Sibling {
        return Err(Refusal::DifferentIterations);
    } else {
        pair.check_self_contained(may_repeat)?;
        if let Some(memref) = request.needed_later.filter(|_| !covers_guest) {
            return Err(Refusal::StillNeeded(pair.tables.name(memref)));
        }
    }
    let steps: Vec<Step> = (0..pair.band.len())
        .map(|level| step(pair, level))
        .collect();
    let is_guarded = |(step, limit): (&Step, &Option<Interval>)| {
        !matches!(step, Step::Fixed) && limit.as_ref().is_some_and(|limit| limit.width() == Some(1))
    };
    let forbids_guards =
        has_results || (request.relation == Relation::Sibling && request.limit.is_finite());
    if forbids_guards && steps.iter().zip(&pair.slice.limits).any(is_guarded) {
        return Err(Refusal::DifferentIterations);
    }
    let fixed = steps
        .iter()
        .filter(|step| matches!(step, Step::Fixed))
        .count();
    if pair.slice.depth() + request.guest.depth.max(steps.len()) - fixed > MAX_LEVELS {
        return Err(Refusal::TooComplex);
    }
    let plan = with_cost(request, pair, steps, may_repeat);
    if plan.adds_work && plan.recomputation() > request.limit {
        return Err(Refusal::Recomputation(plan.recomputation()));
    }
    Ok(plan)
}

/// A private memref starts empty, so the copy of the guest must store all that is loaded.
fn check_private(pair: &Pair) -> Result<(), Refusal> {
    for class in pair.guest.written() {
        let is_supplied = |read| {
            pair.guest
                .accesses_of(class, true)
                .any(|write| supplies(write, read, 0))
        };
        if !pair.host.accesses_of(class, false).all(is_supplied)
            || !pair.reads_not_written_first().is_empty()
        {
            return Err(Refusal::StillNeeded(pair.tables.name(class)));
        }
    }
    Ok(())
}

/// Finds which of a loop's own bounds the slice's limits already imply.
fn step(pair: &Pair, level: usize) -> Step {
    let Some(limit) = &pair.slice.limits[level] else {
        return Step::Whole;
    };
    if pair.slice.is_identity(pair.band) {
        return Step::Fixed;
    }
    let mut problem = Problem::default();
    let host = problem.iteration(&pair.slice.path.loops, &[]);
    let mut guest = problem.iteration(&pair.band[..level], &[]);
    guest.push(problem.free_variable());
    for (outer, &variable) in guest.iter().enumerate() {
        pair.slice
            .require_level(&mut problem, outer, variable, &host);
    }
    let bounds = &pair.band[level];
    if limit.first == limit.last {
        let mut claim = problem.clone();
        claim.begin_goal();
        claim.require_in_loop(guest[level], bounds, &guest);
        if claim.prove() {
            return Step::Fixed;
        }
    }
    let may_break = |require: &dyn Fn(&mut Problem)| {
        let mut case = problem.clone();
        require(&mut case);
        case.may_hold()
    };
    Step::Narrowed {
        starts_on_stride: on_stride(limit, bounds, &pair.slice.path)
            .is_some_and(|it| it.first == limit.first),
        keeps_lower: bounds
            .lower
            .iter()
            .map(|lower| may_break(&|case| case.require_below(guest[level], lower, &guest, 1)))
            .collect(),
        keeps_upper: bounds
            .upper
            .iter()
            .map(|upper| may_break(&|case| case.require_above(guest[level], upper, &guest, 0)))
            .collect(),
    }
}

fn with_cost(request: &Request, pair: &Pair, steps: Vec<Step>, may_repeat: bool) -> Plan {
    let Request { guest, host, .. } = *request;
    let slices: f64 = pair.slice.path.loops.iter().map(trip_count).product();
    let share_of_loop = |(bounds, limit): (&Bounds, &Option<Interval>)| {
        let width = limit.as_ref().and_then(Interval::width);
        width.map_or(1.0, |width| {
            ((width as f64 / bounds.step as f64).ceil() / trip_count(bounds)).clamp(0.0, 1.0)
        })
    };
    let share: f64 = pair
        .band
        .iter()
        .zip(&pair.slice.limits)
        .map(share_of_loop)
        .product();
    let confines_writes = request.needed_later.is_none() && request.relation == Relation::Producer;
    // A temporary that shrinks to one cell loses its store and its load.
    let is_forwarded = confines_writes
        && steps.iter().all(|step| matches!(step, Step::Fixed))
        && guest
            .accesses()
            .all(|access| access.domain.loops.len() == steps.len());
    let saved = if is_forwarded { 2.0 * slices } else { 0.0 };
    let sliced_cost = guest.cost * share * slices - saved;
    // Narrowed loops may be entered many times only to find nothing to do.
    let iterations: f64 = pair.band.iter().map(trip_count).product();
    let is_narrowed = steps
        .iter()
        .any(|step| matches!(step, Step::Narrowed { .. }));
    let idle = if is_narrowed {
        (iterations * share * slices - iterations.max(slices)).max(0.0)
    } else {
        0.0
    };
    let added = match (request.keeps_guest, may_repeat) {
        (true, _) => sliced_cost,
        (false, true) => (sliced_cost - guest.cost).max(0.0),
        (false, false) => idle,
    };
    let (guest_cost, guest_original) = if request.keeps_guest {
        (0.0, 0.0)
    } else {
        (guest.cost, guest.original_cost)
    };
    Plan {
        slice: pair.slice.clone(),
        steps,
        cost: host.cost + guest_cost + added,
        original_cost: host.original_cost + guest_original,
        adds_work: may_repeat || request.keeps_guest || added > 0.0,
        confines_writes,
        sliced_work: match may_repeat || request.keeps_guest {
            true => sliced_cost.max(0.0),
            false => (guest.cost + idle - saved).max(0.0),
        },
    }
}
