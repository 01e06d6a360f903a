//! Contexts from a profile.

use heapsplit_graph::{AllocType, CallId, Callee, FunctionId, Program};
use heapsplit_profile::Profile;

use super::spots::{ProfileFrames, Spots};
use super::walk::{End, Walker, merged_length};
use super::{Collector, Matching, Unmatched};
use crate::{Allocators, Error, Module, Sites};

pub(super) fn read(
    module: &Module<'_>,
    allocators: &Allocators,
    profile: &Profile,
    types: &[AllocType],
) -> Result<Matching, Error> {
    let (spots, chains) = Spots::new(module, allocators);
    let (mut sites, program) = Sites::describe(module, allocators, &chains)?;
    sites.overrides_hints = true;
    let frames = ProfileFrames::new(module, &spots, profile);
    let merged = spots.merged();
    let mut walker = Walker::new(module, &sites, &program, &chains, &merged);
    let has_callers = has_callers(module, &program);
    let allocates = |call: &CallId| sites.profiled[call.index()].is_some();
    let allocations = || {
        (0..sites.profiled.len() as u32)
            .map(CallId::new)
            .filter(allocates)
    };
    let is_merged = |call: &CallId| {
        walker
            .chain(*call)
            .first()
            .is_some_and(|&spot| merged[spot as usize])
    };
    let merged: Vec<_> = allocations().filter(is_merged).collect();
    let frameless: Vec<_> = allocations()
        .filter(|&it| walker.is_frameless(it))
        .map(|it| (it, 0))
        .collect();

    let mut collector = Collector::new(program);
    let mut starts = Vec::new();
    let types = types
        .iter()
        .copied()
        .chain(std::iter::repeat(AllocType::NotCold));
    for (context, alloc_type) in profile.contexts().zip(types) {
        let stack = frames.past_allocator(context.stack());
        starts.clear();
        let matching = walker.calls_matching(&frames, stack).filter(allocates);
        starts.extend(matching.map(|call| (call, walker.chain(call).len())));
        let outside = frames.starts_outside(context.stack())
            || stack
                .first()
                .is_none_or(|&frame| walker.leaves_module(&frames, frame));
        if starts.is_empty() && !outside {
            starts.extend(
                merged
                    .iter()
                    .filter_map(|&it| Some((it, merged_length(&frames, walker.chain(it), stack)?))),
            );
        }
        let as_tail_call = starts.is_empty() && !outside;
        let bounded = walker.walk(
            collector.program(),
            &frames,
            stack,
            if as_tail_call { &frameless } else { &starts },
        );
        if as_tail_call {
            // A path that matched no frame at all is only a guess.
            walker.paths.retain(|path| path.calls.len() > 1);
        }
        let problem = match walker.paths.first() {
            None if outside => Some(Unmatched::Outside),
            None => Some(Unmatched::Allocation),
            Some(_) => (!bounded).then_some(Unmatched::TooManyPaths),
        };
        let is_open = |(function, end): (FunctionId, End)| {
            end != End::Entered && has_callers[function.index()]
        };
        collector.add(&walker, alloc_type, context.bytes(), problem, is_open)?;
    }
    Ok(collector.finish(sites))
}

/// For each function, whether the module may call it. If not, a stack that ends there is whole.
fn has_callers(module: &Module<'_>, program: &Program) -> Vec<bool> {
    let mut called: Vec<_> = (0..module.functions.len() as u32)
        .map(|it| module.symbol_of(it).address_taken)
        .collect();
    for (function, _) in program.functions() {
        for &call in program.calls_in(function) {
            if let Some((_, Callee::Direct(callee))) = program.call(call) {
                called[callee.index()] = true;
            }
        }
    }
    called
}
