//! Filling the report from a run.

use std::collections::{BTreeMap, HashMap};

use heapsplit_decide::{Decision, Matching, Outcome};
use heapsplit_graph::{self as graph, AllocType, CallId, ContextId, FunctionId};
use heapsplit_profile::Profile;

use crate::model::{
    Call, Context, Copy, CopyReason, FORMAT, Function, Held, Model, Tradeoff, VERSION,
};
use crate::place::{Place, function_name};
use crate::summary::detail;
use crate::{Error, Run, Summary};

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
        let mut builder = Builder {
            decision,
            matching,
            report: Self {
                format: FORMAT.to_owned(),
                version: VERSION,
                summary: Summary::new(run),
                tradeoffs: kept
                    .map(|(_, it)| Tradeoff {
                        instructions_added: it.growth,
                        bytes_hinted: it.hinted_bytes,
                    })
                    .collect(),
                functions: Vec::new(),
                calls: Vec::new(),
                contexts: Vec::new(),
            },
            first_paths: (matching.origins().iter().zip(0..))
                .filter_map(|(it, at)| Some((it.paths().next()?, at)))
                .collect(),
            functions: HashMap::new(),
            calls: HashMap::new(),
            unmatched_calls: BTreeMap::new(),
        };
        for (index, (outcome, hint)) in decision.outcomes().zip(decision.hints()).enumerate() {
            let context = builder.context(index, outcome, hint);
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
    functions: HashMap<FunctionId, usize>,
    calls: HashMap<CallId, usize>,
    unmatched_calls: BTreeMap<Place, usize>,
}

impl Builder<'_> {
    fn context(&mut self, index: usize, outcome: Outcome, hint: AllocType) -> Context {
        let (matching, profile) = (self.matching, self.decision.profile());
        let (origin, measured) = (
            &matching.origins()[index],
            profile.and_then(|it| it.context(index)),
        );
        let choice = self.decision.choices().map(|it| it.each()[index]);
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
            alloc_type: origin.alloc_type(),
            hint,
            bytes: origin.bytes(),
            lifetime: measured
                .and_then(|it| it.lifetime())
                .map(|it| it.as_secs_f64()),
            density: measured
                .and_then(|it| it.density())
                .filter(|it| it.is_finite()),
            touched: measured.and_then(|it| it.touched_share()),
            worth: choice.map(|it| it.worth),
            reason: choice.map(|it| it.reason),
            held: profile.and_then(|it| held(it, index)),
            path,
            missed: outcome.missed,
            detail: outcome.planners_reason.and_then(|it| detail(matching, it)),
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

fn held(profile: &Profile, context: usize) -> Option<Held> {
    let (sums, falls) = (profile.context(context)?.falls()?, profile.fall_count());
    Some(Held {
        at_peak: sums.at_peaks.checked_div(falls)?,
        at_trough: sums.at_troughs / falls,
        pinned: sums.pinned / falls,
    })
}
