//! Whether a hint that is not a context's own belongs to another context on the same path.
//!
//! Contexts *overlap* if one ends with all of another, or if they differ only above a call that no
//! cloning can get past. One path through the program then serves both, and can have only one hint.

use heapsplit_graph::{AllocType, CallId, Callee, Context, ContextGraph, Program};
use rustc_hash::FxHashMap;

pub(super) struct Overlaps<'g> {
    program: &'g Program,
    /// Sorted by their frames from the allocation outward, to find those that extend one.
    contexts: Vec<Context<'g>>,
    /// The bytes of each type on each path that starts in an original, whatever is cloned.
    bytes_on: FxHashMap<&'g [CallId], Vec<(AllocType, u64)>>,
}

impl<'g> Overlaps<'g> {
    pub fn new(graph: &'g ContextGraph) -> Self {
        let mut contexts: Vec<_> = graph.contexts().map(|(_, context)| context).collect();
        contexts.sort_by(|a, b| a.frames().iter().rev().cmp(b.frames().iter().rev()));
        let mut bytes_on: FxHashMap<_, Vec<(AllocType, u64)>> = FxHashMap::default();
        for &context in &contexts {
            let Some(path) = from_last_original(graph.program(), context) else {
                continue;
            };
            let totals = bytes_on.entry(path).or_default();
            match totals.iter_mut().find(|it| it.0 == context.alloc_type()) {
                Some((_, bytes)) => *bytes = bytes.saturating_add(context.bytes()),
                None => totals.push((context.alloc_type(), context.bytes())),
            }
        }
        Self {
            program: graph.program(),
            contexts,
            bytes_on,
        }
    }

    /// The length of the shortest context of type `hint` that ends with all of this one.
    pub fn length_of(&self, context: Context<'_>, hint: AllocType) -> Option<usize> {
        let frames = context.frames();
        let from = self
            .contexts
            .partition_point(|it| it.frames().iter().rev().lt(frames.iter().rev()));
        let mut extending = self.contexts[from..]
            .iter()
            .take_while(|it| it.frames().ends_with(frames));
        extending
            .find(|it| it.alloc_type() == hint)
            .map(|it| it.frames().len())
    }

    /// Whether `hint` has at least half the bytes of the contexts that no cloning can part from this.
    pub fn outvotes(&self, context: Context<'g>, hint: AllocType) -> bool {
        let path = from_last_original(self.program, context);
        let totals = path
            .and_then(|it| self.bytes_on.get(it))
            .into_iter()
            .flatten();
        let (mut all, mut of_hint) = (0, 0);
        for &(alloc_type, bytes) in totals {
            all += u128::from(bytes);
            of_hint += u128::from(if alloc_type == hint { bytes } else { 0 });
        }
        of_hint > 0 && 2 * of_hint >= all
    }
}

/// The frames from the last one that must run in an original, if any must.
fn from_last_original<'g>(program: &Program, context: Context<'g>) -> Option<&'g [CallId]> {
    let frames = context.frames();
    let mut last = (!context.is_open()).then_some(0);
    for (at, &call) in frames.iter().enumerate() {
        let (function, callee) = program.call(call)?;
        let function = program.function(function)?;
        if !function.is_copyable() {
            last = Some(at);
        }
        if callee == Callee::Opaque || (last == Some(at) && !function.is_editable()) {
            last = Some(at + 1);
        }
    }
    Some(&frames[last?..]).filter(|rest| !rest.is_empty())
}
