//! Filling the report from a run.

use std::collections::{BTreeMap, HashMap};

use heapsplit_graph::{self as graph, CallId, ContextId, FunctionId};

use crate::model::{Call, Context, Copy, CopyReason, FORMAT, Function, Model, Tradeoff, VERSION};
use crate::summary::detail;
use crate::{Error, Observed, Place, Run, Source, Summary};

/// More points than this do not change the curve's look.
const TRADEOFF_POINTS: usize = 200;

impl Model {
    pub fn new(run: &Run<'_>, source: &dyn Source) -> Result<Self, Error> {
        let steps = run.graph.tradeoffs(run.plan)?;
        let stride = steps.len().div_ceil(TRADEOFF_POINTS).max(1);
        let kept = steps
            .iter()
            .enumerate()
            .filter(|(at, _)| at % stride == 0 || at + 1 == steps.len());
        let mut builder = Builder {
            run,
            source,
            report: Self {
                format: FORMAT.to_owned(),
                version: VERSION,
                summary: Summary::new(run, source),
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
            first_paths: run
                .observed
                .iter()
                .zip(0..)
                .filter(|it| !it.0.paths.is_empty())
                .map(|(it, at)| (it.paths.start, at))
                .collect(),
            functions: HashMap::new(),
            calls: HashMap::new(),
            unmatched_calls: BTreeMap::new(),
        };
        for (index, observed) in run.observed.iter().enumerate() {
            let context = builder.context(index, observed);
            builder.report.contexts.push(context);
        }
        for (function, _) in run
            .graph
            .program()
            .functions()
            .filter(|it| run.plan.copies(it.0).len() > 1)
        {
            builder.function(function);
        }
        Ok(builder.report)
    }
}

/// Lists each function and call the first time that it is needed.
struct Builder<'a> {
    run: &'a Run<'a>,
    source: &'a dyn Source,
    report: Model,
    /// From an observed context's first path to its index.
    first_paths: BTreeMap<u32, usize>,
    functions: HashMap<FunctionId, usize>,
    calls: HashMap<CallId, usize>,
    unmatched_calls: BTreeMap<Place, usize>,
}

impl Builder<'_> {
    fn context(&mut self, index: usize, observed: &Observed) -> Context {
        let run = self.run;
        let outcome = run.outcome(observed);
        let nodes: Vec<_> = outcome
            .path
            .into_iter()
            .flat_map(|id| run.graph.path(id))
            .collect();
        let path = if nodes.is_empty() {
            self.source
                .unmatched_frames(index)
                .into_iter()
                .rev()
                .map(|it| (self.unmatched_call(it), 0))
                .collect()
        } else {
            nodes
                .iter()
                .map(|node| (self.call(node.call()), node.copy()))
                .collect()
        };
        Context {
            alloc_type: observed.alloc_type,
            hint: run.hint(&outcome),
            bytes: observed.bytes,
            lifetime: observed.lifetime,
            density: observed.density,
            touched: observed.touched,
            worth: observed.choice.map(|it| it.worth),
            reason: observed.choice.map(|it| it.reason),
            held: observed.held,
            path,
            missed: outcome.cause,
            detail: outcome
                .reason
                .and_then(|reason| detail(self.source, reason)),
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
            .run
            .graph
            .program()
            .call(call)
            .map(|(function, _)| self.function(function));
        let mut places = self.source.places(call);
        if places.is_empty() {
            let name = function.map(|at| self.report.functions[at].name.clone());
            places.push(Place::new(name.unwrap_or_default(), String::new(), 0));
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
        let described = self.run.graph.program().function(function);
        let copies = self
            .run
            .plan
            .copies(function)
            .iter()
            .skip(1)
            .map(|copy| self.copy(copy.reason()))
            .collect();
        self.report.functions.push(Function {
            name: self.source.function_name(function),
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
        let observed = |path: ContextId| {
            Some(
                *self
                    .first_paths
                    .range(..=path.index() as u32)
                    .next_back()?
                    .1,
            )
        };
        Copy {
            reason,
            contexts: paths.into_iter().filter_map(observed).collect(),
        }
    }
}
