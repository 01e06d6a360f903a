//! How a call can lead to a function: at once, or through tail calls that left no frame.
//!
//! Say `main` calls `parse`, which ends by jumping to `grow`. A profile then shows `main`'s call
//! right outside `grow`. The jump is the *bridge* between the two frames, and is put back in the path.

use std::rc::Rc;

use heapsplit_graph::{CallId, Callee, FunctionId};
use heapsplit_profile::guid;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::numbering::Numbering;
use crate::Summary;
use crate::limits::MAX_TAIL_CALLS;

/// The search for the tail calls into one function stops at this many chains.
const MAX_CHAINS: usize = 1024;

/// Which calls may have left no frame.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Frameless {
    /// Those marked `tail` that come last.
    Marked,
    /// Any that come last: the profiled binary may be optimised further than the module.
    Unmarked,
}

/// A chain of tail calls, innermost first, and the function that it starts in.
type Chain = (FunctionId, SmallVec<[CallId; 4]>);

pub(super) struct TailCalls<'m> {
    summary: &'m Summary,
    numbering: &'m Numbering,
    /// For each function, the calls to it that come last in their caller.
    last_calls_to: Vec<Vec<CallId>>,
    /// For each indirect call with a value profile, its targets and whether those are all.
    targets: FxHashMap<CallId, (Vec<FunctionId>, bool)>,
    chains: FxHashMap<(FunctionId, Frameless), Rc<[Chain]>>,
}

impl<'m> TailCalls<'m> {
    pub fn new(summary: &'m Summary, numbering: &'m Numbering) -> Self {
        let program = &numbering.program;
        let mut tail_calls = Self {
            summary,
            numbering,
            last_calls_to: vec![Vec::new(); summary.functions.len()],
            targets: FxHashMap::default(),
            chains: FxHashMap::default(),
        };
        let by_guid = std::cell::LazyCell::new(|| {
            let named = program
                .functions()
                .map(|(id, it)| (guid(it.name().as_bytes()), id));
            named.collect::<FxHashMap<_, _>>()
        });
        for id in numbering.ids() {
            let call = &summary.calls[numbering.first_call(id)];
            let callees = match program.call(id) {
                Some((_, Callee::Direct(callee))) => &[callee][..],
                Some((_, Callee::Indirect)) => {
                    let Some((guids, all)) = call.given_targets() else {
                        continue;
                    };
                    let known: Vec<_> = guids
                        .iter()
                        .filter_map(|it| by_guid.get(it).copied())
                        .collect();
                    let all = *all && known.len() == guids.len();
                    &tail_calls.targets.entry(id).or_insert((known, all)).0[..]
                }
                _ => continue,
            };
            if call.comes_last {
                callees
                    .iter()
                    .for_each(|callee| tail_calls.last_calls_to[callee.index()].push(id));
            }
        }
        tail_calls
    }

    fn is_frameless(&self, call: CallId, frameless: Frameless) -> bool {
        let call = &self.summary.calls[self.numbering.first_call(call)];
        call.comes_last && (call.marked_tail || frameless == Frameless::Unmarked)
    }

    /// Visits each chain of tail calls, perhaps empty, by which `call` can reach `function`.
    pub fn bridges(
        &mut self,
        call: CallId,
        function: FunctionId,
        frameless: Frameless,
        mut visit: impl FnMut(&[CallId]),
    ) {
        let program = &self.numbering.program;
        let Some((_, callee)) = program.call(call) else {
            return;
        };
        if callee == Callee::Direct(function) {
            return visit(&[]);
        }
        let chains = self.chains_into(function, frameless);
        let profiled = self.targets.get(&call);
        let is_entry = |it: FunctionId| program.function(it).is_some_and(|it| it.is_entry());
        let reaches = |start: FunctionId, trust_profile: bool| match (callee, profiled) {
            (Callee::Direct(callee), _) => callee == start,
            (Callee::Allocator, _) => false,
            (_, Some((targets, all))) if targets.contains(&start) || (*all && trust_profile) => {
                targets.contains(&start)
            }
            // An exported function may have its address taken elsewhere, but chains through every
            // such function would be guesses.
            _ if start == function => is_entry(start),
            _ => self.summary.functions[start.index()].address_taken,
        };
        let mut found = false;
        for (_, chain) in chains.iter().filter(|(start, _)| reaches(*start, true)) {
            found = true;
            visit(chain);
        }
        if !found && reaches(function, false) {
            visit(&[]);
        }
    }

    /// The empty chain, and every chain that ends in `function` and repeats no function.
    fn chains_into(&mut self, function: FunctionId, frameless: Frameless) -> Rc<[Chain]> {
        if let Some(chains) = self.chains.get(&(function, frameless)) {
            return Rc::clone(chains);
        }
        let program = &self.numbering.program;
        let caller = |call| program.call(call).map_or(function, |(caller, _)| caller);
        let mut chains: Vec<Chain> = vec![(function, SmallVec::new())];
        let mut at = 0;
        while let Some((start, chain)) = chains
            .get(at)
            .cloned()
            .filter(|_| chains.len() < MAX_CHAINS)
        {
            for &call in self.last_calls_to[start.index()]
                .iter()
                .filter(|&&it| self.is_frameless(it, frameless))
            {
                let repeats =
                    caller(call) == function || chain.iter().any(|&it| caller(it) == caller(call));
                if !repeats && chain.len() < MAX_TAIL_CALLS {
                    chains.push((caller(call), chain.iter().copied().chain([call]).collect()));
                }
            }
            at += 1;
        }
        Rc::clone(
            self.chains
                .entry((function, frameless))
                .or_insert(chains.into()),
        )
    }
}
