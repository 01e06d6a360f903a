//! What a front end tells this crate about a finished run.

use std::time::Duration;

use heapsplit_decide::Choice;
use heapsplit_graph::{AllocType, CallId, ContextGraph, ContextId, FunctionId, MissReason, Plan};
use serde::{Deserialize, Serialize};

use crate::{Cause, Outlook};

/// Names and source positions, which only the front end knows.
pub trait Source {
    /// A function's name, demangled.
    fn function_name(&self, function: FunctionId) -> String;

    /// Where a call stands, and then each place that it was inlined into.
    fn places(&self, call: CallId) -> Vec<Place>;

    /// What keeps a function from being copied or edited.
    fn obstacle(&self, function: FunctionId) -> Option<String>;

    /// The frames, innermost first, of the observed context with this index. It is asked for
    /// only if the context has no path in the graph.
    fn unmatched_frames(&self, observed: usize) -> Vec<Place>;
}

/// A place in the source.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Place {
    pub(crate) function: String,
    pub(crate) file: String,
    pub(crate) line: u32,
}

impl Place {
    /// `function` is demangled. `file` is empty and `line` is 0 where they are unknown.
    pub fn new(function: String, file: String, line: u32) -> Self {
        Self {
            function,
            file,
            line,
        }
    }

    /// The function's name.
    pub fn function(&self) -> &str {
        &self.function
    }

    /// The file's path, or nothing.
    pub fn file(&self) -> &str {
        &self.file
    }

    /// The file's name and the line, to follow the function.
    pub(crate) fn position(&self) -> String {
        match self.file.rsplit('/').next() {
            None | Some("") => String::new(),
            Some(file) => format!("  {file}:{}", self.line),
        }
    }
}

/// A context's bytes in the mean fall.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Held {
    /// Live at the peak.
    pub at_peak: u64,
    /// Live at the trough.
    pub at_trough: u64,
    /// Free, but kept resident by those.
    pub pinned: u64,
}

/// The rule by which contexts were classed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Thresholds {
    pub(crate) cold_lifetime: f64,
    pub(crate) cold_density: f64,
    pub(crate) cold_touched: Option<f64>,
    pub(crate) description: String,
}

impl Thresholds {
    /// `description` states the whole rule in one line.
    pub fn new(cold_lifetime: Duration, cold_density: f64, description: String) -> Self {
        Self {
            cold_lifetime: cold_lifetime.as_secs_f64(),
            cold_density: cold_density.min(f64::MAX),
            cold_touched: None,
            description,
        }
    }

    /// Says that cold meant long-lived and touched in under this share of the run instead.
    #[must_use]
    pub fn cold_touched(mut self, share: Option<f64>) -> Self {
        self.cold_touched = share;
        self
    }
}

/// One context of the profile or the annotations.
#[derive(Clone, Debug)]
pub struct Observed {
    pub(crate) alloc_type: AllocType,
    pub(crate) bytes: u64,
    pub(crate) paths: std::ops::Range<u32>,
    pub(crate) unmatched: Option<Cause>,
    pub(crate) cut_short: bool,
    pub(crate) not_lowered: bool,
    pub(crate) lifetime: Option<f64>,
    pub(crate) density: Option<f64>,
    pub(crate) touched: Option<f64>,
    pub(crate) choice: Option<Choice>,
    pub(crate) held: Option<Held>,
}

impl Observed {
    /// `paths` are the consecutive contexts of the graph that stand for it.
    pub fn new(
        alloc_type: AllocType,
        bytes: u64,
        mut paths: impl ExactSizeIterator<Item = ContextId>,
    ) -> Self {
        let count = paths.len() as u32;
        let first = paths.next().map_or(0, |id| id.index() as u32);
        let paths = first..first.saturating_add(count);
        Self {
            alloc_type,
            bytes,
            paths,
            unmatched: None,
            cut_short: false,
            not_lowered: false,
            lifetime: None,
            density: None,
            touched: None,
            choice: None,
            held: None,
        }
    }

    /// Gives its worth and the reason for its type, and what it holds in a fall.
    #[must_use]
    pub fn decided(mut self, choice: Option<Choice>, held: Option<Held>) -> Self {
        (self.choice, self.held) = (choice, held);
        self
    }

    /// Says why it never reached the planner.
    #[must_use]
    pub fn unmatched(mut self, cause: Option<Cause>) -> Self {
        self.unmatched = cause;
        self
    }

    /// Says whether only its inner frames matched.
    #[must_use]
    pub fn cut_short(mut self, cut_short: bool) -> Self {
        self.cut_short = cut_short;
        self
    }

    /// Says whether a hint that the plan gives it would stop short of the allocator.
    #[must_use]
    pub fn not_lowered(mut self, not_lowered: bool) -> Self {
        self.not_lowered = not_lowered;
        self
    }

    /// Gives the share of the run in which it was touched.
    #[must_use]
    pub fn touched(mut self, share: Option<f64>) -> Self {
        self.touched = share;
        self
    }

    /// Gives its mean lifetime, and its accesses per byte per second.
    #[must_use]
    pub fn measured(mut self, lifetime: Option<Duration>, density: Option<f64>) -> Self {
        self.lifetime = lifetime.map(|it| it.as_secs_f64());
        self.density = density.filter(|it| it.is_finite());
        self
    }
}

/// A planned graph, and where its contexts came from.
#[derive(Clone, Debug)]
pub struct Run<'a> {
    pub(crate) name: String,
    pub(crate) graph: &'a ContextGraph,
    pub(crate) plan: &'a Plan,
    pub(crate) observed: Vec<Observed>,
    pub(crate) thresholds: Option<Thresholds>,
    pub(crate) outlook: Option<Outlook>,
    pub(crate) notes: Vec<String>,
}

/// What became of an observed context.
pub(crate) struct Outcome {
    /// The path to show: one that fell short, if any did.
    pub path: Option<ContextId>,
    pub cause: Option<Cause>,
    pub reason: Option<MissReason>,
    pub outvoted: bool,
}

impl<'a> Run<'a> {
    /// `graph` is as planning left it, cloned. `name` is the module's or the program's.
    pub fn new(
        name: impl Into<String>,
        graph: &'a ContextGraph,
        plan: &'a Plan,
        observed: Vec<Observed>,
    ) -> Self {
        Self {
            name: name.into(),
            graph,
            plan,
            observed,
            thresholds: None,
            outlook: None,
            notes: Vec::new(),
        }
    }

    /// Says that the contexts come from a profile, classed by this rule.
    #[must_use]
    pub fn thresholds(mut self, thresholds: Thresholds) -> Self {
        self.thresholds = Some(thresholds);
        self
    }

    /// Adds things that the user should know.
    #[must_use]
    pub fn notes(mut self, notes: impl IntoIterator<Item = String>) -> Self {
        self.notes.extend(notes);
        self
    }

    /// Says what the plan is expected to gain.
    #[must_use]
    pub fn outlook(mut self, outlook: Option<Outlook>) -> Self {
        self.outlook = outlook;
        self
    }

    /// The hint that each observed context really gets.
    pub fn hints(&self) -> Vec<AllocType> {
        let hint = |observed| self.hint(&self.outcome(observed));
        self.observed.iter().map(hint).collect()
    }

    pub(crate) fn hint(&self, outcome: &Outcome) -> AllocType {
        let reached = || {
            let node = self.graph.path(outcome.path?).last()?;
            let (function, _) = self.graph.program().call(node.call())?;
            let copy = self.plan.copies(function).get(node.copy() as usize)?;
            Some(copy.hint(node.call()))
        };
        let lost = outcome.cause.is_some() && !outcome.outvoted;
        reached().filter(|_| !lost).unwrap_or(AllocType::NotCold)
    }

    pub(crate) fn outcome(&self, observed: &Observed) -> Outcome {
        let paths = observed.paths.start as usize..observed.paths.end as usize;
        let (missed, outvoted) = (self.plan.missed(), self.plan.outvoted());
        let miss = missed.get(missed.partition_point(|miss| miss.context.index() < paths.start));
        let miss = miss.filter(|miss| paths.contains(&miss.context.index()));
        let loser = outvoted.get(outvoted.partition_point(|id| id.index() < paths.start));
        let loser = loser.copied().filter(|id| paths.contains(&id.index()));
        let first = observed.paths.clone().next().map(ContextId::new);
        Outcome {
            path: miss.map(|miss| miss.context).or(loser).or(first),
            cause: observed
                .unmatched
                .or(miss.map(|miss| miss.reason.into()))
                .or(observed.not_lowered.then_some(Cause::NotLowered))
                .filter(|_| observed.alloc_type.is_hint()),
            reason: miss.map(|miss| miss.reason),
            outvoted: loser.is_some(),
        }
    }
}
