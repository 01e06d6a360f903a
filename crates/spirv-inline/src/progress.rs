//! What is remembered from one function's expansion to the next.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::body::{Body, Role};
use crate::globals::Globals;
use crate::input::Input;
use crate::ir::Id;
use crate::{Error, KeptCall, Reason, Report};

/// The work done so far, and the work still to do.
#[derive(Default)]
pub(crate) struct Progress {
    /// The size of the functions already rewritten.
    pub written_words: u64,
    /// The size of the bodies copied, which is more when a body is little but calls.
    pub copied_words: u64,
    /// Functions found to be in use.
    pub pending: Vec<usize>,
    prepared: FxHashMap<(usize, Role), Rc<Body>>,
    inlined_calls: usize,
    lost_calls: bool,
    kept_calls: BTreeMap<(usize, usize, Reason), usize>,
    /// How often each function calls each wrapper that inlining added.
    wrapped_aborts: BTreeMap<(usize, Id), usize>,
}

impl Progress {
    pub fn prepare(
        &mut self,
        input: &Input<'_>,
        globals: &mut Globals,
        function: usize,
        role: Role,
    ) -> Result<Rc<Body>, Error> {
        if let Some(body) = self.prepared.get(&(function, role)) {
            return Ok(Rc::clone(body));
        }
        let body = Rc::new(Body::prepare(input, globals, function, role)?);
        globals.check_bound()?;
        self.lost_calls |= body.lost_calls;
        self.pending.extend(&input.graph.nodes[function].mentions);
        self.prepared.insert((function, role), Rc::clone(&body));
        Ok(body)
    }

    pub fn record_inlined(&mut self, input: &Input<'_>, callee: usize) {
        self.inlined_calls += 1;
        self.copied_words += input.module.functions[callee].span.len() as u64;
    }

    pub fn record_kept(&mut self, caller: usize, callee: usize, reason: Reason) {
        *self.kept_calls.entry((caller, callee, reason)).or_default() += 1;
        self.pending.push(callee);
    }

    pub fn record_wrapped(&mut self, caller: usize, wrapper: Id) {
        *self.wrapped_aborts.entry((caller, wrapper)).or_default() += 1;
    }

    /// Whether the output differs from the input.
    pub fn changed_anything(&self) -> bool {
        self.inlined_calls > 0 || self.lost_calls
    }

    pub fn report(&self, input: &Input<'_>, globals: &Globals) -> Report {
        let kept_calls = self
            .kept_calls
            .iter()
            .map(|(&(caller, callee, reason), &count)| KeptCall {
                caller: input.name_of(caller),
                callee: input.name_of(callee),
                reason,
                count,
                detail: match reason {
                    Reason::UnknownInstruction => input.graph.nodes[callee].unknown.clone(),
                    Reason::UnknownControlFlow => input.graph.nodes[caller].unknown_branch.clone(),
                    _ => None,
                },
            });
        let wrapped = self.wrapped_aborts.iter().map(|(&(caller, id), &count)| {
            let wrapper = globals.wrappers.iter().find(|wrapper| wrapper.id == id);
            KeptCall {
                caller: input.name_of(caller),
                callee: format!("%{id}"),
                reason: Reason::AbortInContinue,
                count,
                detail: wrapper
                    .map(|it| format!("a new function that holds only Op{:?}", it.terminator)),
            }
        });
        Report {
            inlined_calls: self.inlined_calls,
            removed_functions: 0,
            kept_calls: kept_calls.chain(wrapped).collect(),
        }
    }
}
