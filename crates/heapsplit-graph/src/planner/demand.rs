//! Turning contexts into demands: the part of each context that cloning can act on.
//!
//! Nothing above a call that cannot be redirected, or above a function that cannot be copied,
//! can change the hint. Cutting contexts there leaves the later phases free of those cases.

use super::{Options, Unlisted};
use crate::{AllocTypes, CallId, Callee, ContextGraph, ContextId, MissReason, Program};

/// A path that should reach one of the `allowed` hints.
#[derive(Clone, Copy)]
pub(super) struct Demand<'g> {
    pub context: ContextId,
    pub frames: &'g [CallId],
    /// Whether it starts in the original. Otherwise it applies in every copy.
    pub pinned: bool,
    /// Whether it asks for its own type. Otherwise it only forbids the other hints.
    pub firm: bool,
}

impl Demand<'_> {
    pub fn allowed(&self, graph: &ContextGraph) -> AllocTypes {
        let own = AllocTypes::from(graph.get(self.context).alloc_type);
        if self.firm {
            own
        } else {
            own | AllocTypes::NOT_COLD
        }
    }
}

pub(super) struct Demands<'g> {
    pub list: Vec<Demand<'g>>,
    /// For each context, why it was cut. That is the reason to give if it misses its hint.
    pub cuts: Vec<Option<MissReason>>,
}

pub(super) fn demands<'g>(graph: &'g ContextGraph, options: &Options) -> Demands<'g> {
    let program = graph.program();
    let obstacles = obstacles(program);
    let exact = options.unlisted == Unlisted::NotCold;
    let mut demands = Demands {
        list: Vec::new(),
        cuts: vec![None; graph.context_id_limit()],
    };
    let mut visits = vec![0; program.function_count()];
    for (id, context) in graph.contexts() {
        let mut demand = Demand {
            context: id,
            frames: context.frames,
            pinned: !context.open,
            firm: true,
        };
        let mut cut = cut_at_obstacle(program, &obstacles, &mut demand);
        if exact && demand.frames.len() > options.max_copies {
            cut = cut_deep_recursion(program, options.max_copies, &mut visits, &mut demand).or(cut);
        }
        let first = program.caller(demand.frames[0]);
        if !program.get(first).is_editable() {
            cut = cut.or(Some(MissReason::NotEditable(first)));
            let through_original = past_unedited_originals(program, demand);
            if demand.pinned {
                demand = through_original;
            } else if !through_original.frames.is_empty() {
                demands.list.push(Demand {
                    firm: false,
                    ..through_original
                });
            }
        }
        demands.cuts[id.index()] = cut;
        if !demand.frames.is_empty() {
            demands.list.push(demand);
        }
    }
    if exact {
        demands
            .list
            .iter_mut()
            .for_each(|demand| spare_unlisted_paths(graph, demand));
    }
    demands
}

/// For each call, whether it is opaque or stands in a function that cannot be copied.
fn obstacles(program: &Program) -> Vec<bool> {
    let calls = (0..program.call_count() as u32).map(CallId);
    let blocked = |call| {
        program.callee(call) == Callee::Opaque || !program.get(program.caller(call)).is_copyable()
    };
    calls.map(blocked).collect()
}

fn cut_at_obstacle(
    program: &Program,
    obstacles: &[bool],
    demand: &mut Demand<'_>,
) -> Option<MissReason> {
    let at = demand
        .frames
        .iter()
        .rposition(|call| obstacles[call.index()])?;
    let call = demand.frames[at];
    let (start, reason) = match program.callee(call) {
        Callee::Opaque => (at + 1, MissReason::OpaqueCall(call)),
        _ => (at, MissReason::Uncopyable(program.caller(call))),
    };
    demand.frames = &demand.frames[start..];
    demand.pinned = true;
    (start > 0).then_some(reason)
}

/// Keeps the innermost frames, in which no function stands more than `limit` times.
fn cut_deep_recursion(
    program: &Program,
    limit: usize,
    visits: &mut [usize],
    demand: &mut Demand<'_>,
) -> Option<MissReason> {
    let frames = demand.frames;
    let excess = frames.iter().rposition(|&call| {
        let count = &mut visits[program.caller(call).index()];
        *count += 1;
        *count > limit
    });
    frames
        .iter()
        .for_each(|&call| visits[program.caller(call).index()] = 0);
    let at = excess?;
    demand.frames = &frames[at + 1..];
    demand.pinned = false;
    Some(MissReason::CopyLimit(program.caller(frames[at])))
}

/// An original that cannot be edited calls only originals, so the path is pinned further in.
/// No frames are left if the allocation itself is in such an original.
fn past_unedited_originals<'g>(program: &Program, demand: Demand<'g>) -> Demand<'g> {
    let fixed = |call: &&CallId| !program.get(program.caller(**call)).is_editable();
    let skipped = demand.frames.iter().take_while(fixed).count();
    Demand {
        frames: &demand.frames[skipped..],
        pinned: true,
        ..demand
    }
}

/// Unlisted paths share what is left of a cut context, so it can no longer ask for its hint.
fn spare_unlisted_paths(graph: &ContextGraph, demand: &mut Demand<'_>) {
    let (program, context) = (graph.program(), graph.get(demand.context));
    let first = program.caller(demand.frames[0]);
    let only_version = !program.get(first).is_copyable();
    let cut = demand.frames.len() < context.frames.len();
    demand.firm &= !cut && (context.open || !only_version);
    demand.pinned &= !only_version;
}
