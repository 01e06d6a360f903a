//! Filling the report from a run.

use std::collections::{BTreeMap, HashMap};

use heapsplit_decide::{Decision, Matching, Outcome};
use heapsplit_graph::{self as graph, AllocType, CallId, ContextId, FunctionId};

use crate::model::{Call, Context, Copy, CopyReason, Function, Model, Tradeoff};
use crate::place::{Place, function_name, packages};
use crate::summary::detail;
use crate::what_if::what_ifs;
use crate::{Error, Run, Summary, measured};

/// More points than this do not change the curve's look.
const TRADEOFF_POINTS: usize = 200;

impl Model {
    pub fn new(run: &Run<'_>) -> Result<Self, Error> {
        let (decision, matching) = (run.decision, run.decision.matching());
        let steps = matching.graph().tradeoffs(decision.plan())?;
        let stride = steps.len().div_ceil(TRADEOFF_POINTS).max(1);
        let kept = steps
            .iter()
            .enumerate()
            .filter(|(at, _)| at % stride == 0 || at + 1 == steps.len());
        let classed = decision.profile().zip(decision.choices());
        let mut builder = Builder {
            decision,
            matching,
            report: Self {
                tradeoffs: kept
                    .map(|(_, it)| Tradeoff {
                        instructions_added: it.growth,
                        bytes_hinted: it.hinted_bytes,
                    })
                    .collect(),
                what_ifs: classed
                    .map_or(Vec::new(), |it| what_ifs(it.0, it.1, run.is_on_our_heaps)),
                ..Self::empty(Summary::new(run))
            },
            first_paths: (matching.origins().iter().zip(0..))
                .filter_map(|(it, at)| Some((it.paths().next()?, at)))
                .collect(),
            packages: decision.profile().map(packages).unwrap_or_default(),
            functions: HashMap::new(),
            calls: HashMap::new(),
            unmatched_calls: BTreeMap::new(),
        };
        let mut measured = classed
            .into_iter()
            .flat_map(|it| measured::contexts(it.0, it.1));
        for (index, (outcome, hint)) in decision.outcomes().zip(decision.hints()).enumerate() {
            let origin = &matching.origins()[index];
            let known =
                (measured.next()).unwrap_or(Context::new(origin.alloc_type(), origin.bytes()));
            let context = builder.context(index, outcome, hint, known);
            builder.report.contexts.push(context);
        }
        for (function, _) in matching
            .program()
            .functions()
            .filter(|it| decision.plan().copies(it.0).len() > 1)
        {
            builder.function(function);
        }
        Ok(builder.report)
    }
}

/// Lists each function and call the first time that it is needed.
struct Builder<'a> {
    decision: &'a Decision,
    matching: &'a Matching,
    report: Model,
    /// From a context's first path to its index.
    first_paths: BTreeMap<ContextId, usize>,
    packages: HashMap<String, String>,
    functions: HashMap<FunctionId, usize>,
    calls: HashMap<CallId, usize>,
    unmatched_calls: BTreeMap<Place, usize>,
}

impl Builder<'_> {
    /// Adds what the plan does with a context to what is `known` of it.
    fn context(
        &mut self,
        index: usize,
        outcome: Outcome,
        hint: AllocType,
        known: Context,
    ) -> Context {
        let (matching, profile) = (self.matching, self.decision.profile());
        let measured = profile.and_then(|it| it.context(index));
        let nodes = outcome
            .path
            .into_iter()
            .flat_map(|id| matching.graph().path(id));
        let mut path: Vec<_> = nodes.map(|it| (self.call(it.call()), it.copy())).collect();
        // A context with no path in the graph shows the profile's own frames.
        if let (true, Some(profile), Some(measured)) = (path.is_empty(), profile, measured) {
            let places = measured
                .stack()
                .iter()
                .rev()
                .map(|&it| Place::of_frame(profile, it));
            path = places.map(|it| (self.unmatched_call(it), 0)).collect();
        }
        Context {
            hint,
            path,
            missed: outcome.missed,
            detail: outcome.planners_reason.and_then(|it| detail(matching, it)),
            ..known
        }
    }

    fn unmatched_call(&mut self, place: Place) -> usize {
        *self
            .unmatched_calls
            .entry(place)
            .or_insert_with_key(|place| {
                self.report.calls.push(Call {
                    function: None,
                    places: vec![place.clone()],
                });
                self.report.calls.len() - 1
            })
    }

    fn call(&mut self, call: CallId) -> usize {
        if let Some(&index) = self.calls.get(&call) {
            return index;
        }
        let function = self
            .matching
            .program()
            .call(call)
            .map(|(function, _)| self.function(function));
        let mut places = Place::of_call(self.matching, call);
        for place in &mut places {
            place.package = self
                .packages
                .get(&place.function)
                .cloned()
                .unwrap_or_default();
        }
        if places.is_empty() {
            let name = function.map(|at| self.report.functions[at].name.clone());
            places.push(Place::new(name.unwrap_or_default(), "", 0));
        }
        self.report.calls.push(Call { function, places });
        *self
            .calls
            .entry(call)
            .or_insert(self.report.calls.len() - 1)
    }

    fn function(&mut self, function: FunctionId) -> usize {
        if let Some(&index) = self.functions.get(&function) {
            return index;
        }
        let described = self.matching.program().function(function);
        let copies = self
            .decision
            .plan()
            .copies(function)
            .iter()
            .skip(1)
            .map(|copy| self.copy(copy.reason()))
            .collect();
        self.report.functions.push(Function {
            name: function_name(self.matching, function),
            symbol: described.map(|it| it.name().to_owned()).unwrap_or_default(),
            instructions: described.map_or(0, |it| it.size()),
            copies,
        });
        *self
            .functions
            .entry(function)
            .or_insert(self.report.functions.len() - 1)
    }

    fn copy(&self, reason: graph::CopyReason) -> Copy {
        let (reason, paths) = match reason {
            graph::CopyReason::Conflict(a, b) => (CopyReason::Conflict, vec![a, b]),
            graph::CopyReason::ApartFromUnlisted(path) => {
                (CopyReason::ApartFromUnlisted, vec![path])
            }
            graph::CopyReason::OriginalNotEditable => (CopyReason::OriginalNotEditable, Vec::new()),
            _ => (CopyReason::OtherCallers, Vec::new()),
        };
        let origin = |path: ContextId| Some(*self.first_paths.range(..=path).next_back()?.1);
        Copy {
            reason,
            contexts: paths.into_iter().filter_map(origin).collect(),
        }
    }
}
