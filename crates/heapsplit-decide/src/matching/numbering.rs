//! The program as the planner sees it, and the way between its ids and the summary's calls.

use std::sync::Arc;

use heapsplit_graph::{CallId, Callee, Function, FunctionId, Program};
use rustc_hash::FxHashMap;

use super::chains::Chains;
use crate::{Call, Error, Linkage, Summary, Target};

/// A function's id is its index in the summary. Calls of one function that no profile could tell
/// apart, as after loop unrolling, share one id.
#[derive(Debug)]
pub(super) struct Numbering {
    pub program: Arc<Program>,
    /// For each call of the summary. Calls that leave the program without allocating have none.
    pub id_of: Vec<Option<CallId>>,
    /// For each id, the first call that has it.
    first_call: Vec<u32>,
    pub basis: Basis,
}

/// Where the contexts come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Basis {
    Annotations,
    /// It may be of another build.
    Profile,
}

impl Numbering {
    pub fn new(summary: &Summary, chains: &Chains, basis: Basis) -> Result<Self, Error> {
        let mut program = functions(summary);
        let (mut id_of, mut first_call) = (Vec::with_capacity(summary.calls.len()), Vec::new());
        for calls in summary
            .calls
            .chunk_by(|one, next| one.caller == next.caller)
        {
            let mut alike = FxHashMap::with_capacity_and_hasher(calls.len(), Default::default());
            for call in calls {
                let (at, chain) = (id_of.len(), chains.of(id_of.len()));
                let Some(callee) = callee(summary, call) else {
                    id_of.push(None);
                    continue;
                };
                let key = (
                    chain,
                    (call.target, call.allocates, call.marked_tail),
                    call.given_annotations().map(Arc::as_ptr),
                    call.given_targets(),
                );
                let next = CallId::new(first_call.len() as u32);
                let id = match chain {
                    [] => next,
                    _ => *alike.entry(key).or_insert(next),
                };
                if id == next {
                    program.add_call(FunctionId::new(call.caller.0), callee)?;
                    first_call.push(at as u32);
                }
                id_of.push(Some(id));
            }
        }
        Ok(Self {
            program: Arc::new(program),
            id_of,
            first_call,
            basis,
        })
    }

    pub fn ids(&self) -> impl ExactSizeIterator<Item = CallId> + DoubleEndedIterator + use<> {
        (0..self.first_call.len() as u32).map(CallId::new)
    }

    /// The position in the summary of the first call with this id.
    pub fn first_call(&self, id: CallId) -> usize {
        self.first_call[id.index()] as usize
    }

    pub fn allocates(&self, id: CallId) -> bool {
        matches!(self.program.call(id), Some((_, Callee::Allocator)))
    }
}

/// What a call reaches, or `None` if it leaves the program without allocating.
fn callee(summary: &Summary, call: &Call) -> Option<Callee> {
    match call.target {
        _ if call.allocates => Some(Callee::Allocator),
        Target::Function(function) => Some(Callee::Direct(FunctionId::new(function.0))),
        Target::Import(_) => summary.hints_library_calls.then_some(Callee::Allocator),
        Target::Pointer => Some(Callee::Indirect),
        Target::Opaque => Some(Callee::Opaque),
    }
}

/// A program with the summary's functions, and no calls yet.
fn functions(summary: &Summary) -> Program {
    // The program does not show where an allocation call leads, so such a caller is unknown to it.
    let mut called_as_allocator = vec![false; summary.functions.len()];
    for call in summary.calls.iter().filter(|it| it.allocates) {
        if let Target::Function(function) = call.target {
            called_as_allocator[function.index()] = true;
        }
    }
    let mut program = Program::new();
    for (function, called_as_allocator) in summary.functions.iter().zip(called_as_allocator) {
        let linkage = function.linkage;
        let is_named_outside = !matches!(linkage, Linkage::Local | Linkage::Hidden);
        program.add_function(
            Function::new(&function.symbol, function.size)
                .entry(is_named_outside || function.address_taken || called_as_allocator)
                .copyable(function.copyable && linkage != Linkage::Interposable)
                .editable(linkage == Linkage::Local || linkage.is_strong()),
        );
    }
    program
}
