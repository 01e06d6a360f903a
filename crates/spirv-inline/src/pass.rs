//! Drives the inliner: visits the functions that stay, and expands those with calls to inline.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::annotations::{Annotations, NewAnnotations};
use crate::assemble::{self, Fate};
use crate::body::{Body, Role};
use crate::calls::CallGraph;
use crate::globals::Globals;
use crate::ir::Id;
use crate::module::Module;
use crate::types::Types;
use crate::{Error, KeptCall, Options, Reason, Report, debug, expand};

/// Everything known about the input. It never changes.
pub(crate) struct Input<'m> {
    pub module: &'m Module,
    pub types: Types,
    pub annotations: Annotations<'m>,
    pub graph: CallGraph,
    pub function_scopes: FxHashMap<Id, Id>,
    options: &'m Options,
}

impl<'m> Input<'m> {
    fn new(module: &'m Module, options: &'m Options) -> Result<Self, Error> {
        let types = Types::new(module);
        let annotations = Annotations::new(module);
        let graph = CallGraph::new(module, &types, &annotations, options)?;
        let function_scopes = debug::function_scopes(module);
        Ok(Self {
            module,
            types,
            annotations,
            graph,
            function_scopes,
            options,
        })
    }

    pub fn name_of(&self, function: usize) -> String {
        self.annotations
            .display_name(self.module.functions[function].id)
    }

    pub fn check_bound(&self, globals: &Globals) -> Result<(), Error> {
        let limit = self.options.max_id_bound;
        // A bound that the input already had is not the inliner's doing.
        let allowed = limit.max(self.module.words[crate::module::BOUND_WORD]);
        if globals.bound() > allowed.into() {
            return Err(Error::IdOverflow { limit });
        }
        Ok(())
    }

    pub fn check_size(&self, function: usize, words: u64) -> Result<(), Error> {
        let limit = self.options.max_size;
        if words.saturating_mul(4) > limit {
            return Err(Error::TooLarge {
                function: self.name_of(function),
                limit,
            });
        }
        Ok(())
    }
}

/// What the rewritten functions need outside themselves.
pub(crate) struct Additions {
    pub globals: Globals,
    pub annotations: NewAnnotations,
}

impl Additions {
    pub fn size(&self) -> usize {
        self.globals.words.len() + self.annotations.names.len() + self.annotations.decorations.len()
    }
}

/// The work done so far, and the work still to do.
#[derive(Default)]
pub(crate) struct Progress {
    /// The size of the functions already rewritten.
    pub written_words: u64,
    /// The size of the bodies copied, which is more when a body is little but calls.
    copied_words: u64,
    /// Functions found to be in use.
    pending: Vec<usize>,
    prepared: FxHashMap<(usize, Role), Rc<Body>>,
    inlined_calls: usize,
    lost_calls: bool,
    kept_calls: BTreeMap<(usize, usize, Reason), usize>,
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
        input.check_bound(globals)?;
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

    fn visit(
        &mut self,
        input: &Input<'_>,
        additions: &mut Additions,
        function: usize,
    ) -> Result<Fate, Error> {
        let node = &input.graph.nodes[function];
        if input.graph.has_inlinable_call(function) {
            input.check_size(
                function,
                node.expanded_words.saturating_add(self.copied_words),
            )?;
            let words = expand::expand(input, additions, self, function)?;
            self.written_words += words.len() as u64;
            return Ok(Fate::Rewritten(words));
        }
        self.pending.extend(&node.mentions);
        for &callee in &node.callees {
            if let Some(reason) = input.graph.nodes[callee].obstacle {
                self.record_kept(function, callee, reason);
            }
        }
        Ok(Fate::Unchanged)
    }

    fn report(&self, input: &Input<'_>) -> Report {
        let kept_calls = self
            .kept_calls
            .iter()
            .map(|(&(caller, callee, reason), &count)| KeptCall {
                caller: input.name_of(caller),
                callee: input.name_of(callee),
                reason,
                count,
            });
        Report {
            inlined_calls: self.inlined_calls,
            removed_functions: 0,
            kept_calls: kept_calls.collect(),
        }
    }
}

/// The output's words, or `None` if there is nothing to inline.
pub(crate) fn run(module: &Module, options: &Options) -> Result<(Option<Vec<u32>>, Report), Error> {
    let input = Input::new(module, options)?;
    let mut additions = Additions {
        globals: Globals::new(module),
        annotations: NewAnnotations::default(),
    };
    let mut progress = Progress::default();
    progress.pending.extend(input.graph.roots.iter().rev());
    let mut fates = vec![Fate::Removed; module.functions.len()];
    while let Some(function) = progress.pending.pop() {
        if fates[function] == Fate::Removed {
            fates[function] = progress.visit(&input, &mut additions, function)?;
        }
    }

    let mut report = progress.report(&input);
    if report.inlined_calls == 0 && !progress.lost_calls {
        return Ok((None, report));
    }
    for fate in fates.iter_mut().filter(|fate| **fate == Fate::Removed) {
        if options.keep_dead_functions {
            *fate = Fate::Unchanged;
        } else {
            report.removed_functions += 1;
        }
    }
    let words = assemble::assemble(module, &mut additions, &fates);
    input.check_bound(&additions.globals)?;
    Ok((Some(words), report))
}
