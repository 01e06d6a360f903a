//! Turning contexts into demands. A *demand* is the part of a context that cloning can act on,
//! with the hint that this path should reach.
//!
//! Nothing above a call that cannot be redirected, or above a function that cannot be copied, can
//! change the hint. If `f` cannot be copied, then `main → f → g → alloc` runs in the original `f`
//! whatever `main` does, so its demand is `f → g → alloc`, starting in the original. Cutting
//! contexts like this leaves the later phases free of those cases.

use super::{Options, Unlisted};
use crate::{AllocType, AllocTypes, CallId, Callee, ContextGraph, ContextId, MissReason, Program};

/// The copies of its first function in which a demand has to hold.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Start {
    /// Every copy, except on the paths of longer demands. This is where open contexts start.
    AnyCopy,
    /// The original alone. This is where complete contexts start.
    Original,
    /// Every copy, and no other type's demand takes its first call. See [`super::deciding`].
    DecidingCall,
}

#[derive(Clone, Copy)]
pub(super) struct Demand<'g> {
    pub context: ContextId,
    pub alloc_type: AllocType,
    pub bytes: u64,
    pub frames: &'g [CallId],
    pub start: Start,
    /// Whether it asks for its own type. Otherwise it only forbids the other hints.
    pub insists: bool,
}

impl Demand<'_> {
    pub fn allowed(&self) -> AllocTypes {
        let own = AllocTypes::from(self.alloc_type);
        if self.insists {
            own
        } else {
            own | AllocTypes::NOT_COLD
        }
    }

    /// For how many frames, counting from the allocation, the two run together.
    pub fn shared_inner_frames(&self, other: &Demand<'_>) -> usize {
        let pairs = self.frames.iter().rev().zip(other.frames.iter().rev());
        pairs.take_while(|(a, b)| a == b).count()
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
        list: Vec::with_capacity(graph.context_id_limit()),
        cuts: vec![None; graph.context_id_limit()],
    };
    let mut visits = vec![0; program.function_count()];
    for (id, context) in graph.contexts() {
        let mut demand = Demand {
            context: id,
            alloc_type: context.alloc_type,
            bytes: context.bytes,
            frames: context.frames,
            start: if context.open {
                Start::AnyCopy
            } else {
                Start::Original
            },
            insists: true,
        };
        let mut cut = cut_at_obstacle(program, &obstacles, &mut demand);
        if exact && demand.frames.len() > options.max_copies {
            cut = cut_deep_recursion(program, options.max_copies, &mut visits, &mut demand).or(cut);
        }
        let first = program.caller(demand.frames[0]);
        if !program.get(first).is_editable() {
            cut = cut.or(Some(MissReason::NotEditable(first)));
            let through_original = past_unedited_originals(program, demand);
            if demand.start == Start::Original {
                demand = through_original;
            } else if !through_original.frames.is_empty() {
                demands.list.push(Demand {
                    insists: false,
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
    demand.start = Start::Original;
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
    demand.start = Start::AnyCopy;
    Some(MissReason::CopyLimit(program.caller(frames[at])))
}

/// An original that cannot be edited calls only originals, so the path starts in an original further in.
/// No frames are left if the allocation itself is in such an original.
fn past_unedited_originals<'g>(program: &Program, demand: Demand<'g>) -> Demand<'g> {
    let fixed = |call: &&CallId| !program.get(program.caller(**call)).is_editable();
    let skipped = demand.frames.iter().take_while(fixed).count();
    Demand {
        frames: &demand.frames[skipped..],
        start: Start::Original,
        ..demand
    }
}

/// Unlisted paths share what is left of a cut context, so it can no longer ask for its hint.
fn spare_unlisted_paths(graph: &ContextGraph, demand: &mut Demand<'_>) {
    let (program, context) = (graph.program(), graph.get(demand.context));
    let first = program.caller(demand.frames[0]);
    let only_version = !program.get(first).is_copyable();
    let cut = demand.frames.len() < context.frames.len();
    demand.insists &= !cut && (context.open || !only_version);
    if only_version {
        demand.start = Start::AnyCopy;
    }
}
