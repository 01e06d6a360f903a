//! The context graph's state: the contexts, the machine that they run on, and where each frame runs.
//!
//! The *machine* is the cloned program, stored as a [`Plan`]: each copy of a function with its
//! routes and hints. It answers for the calls that no context shows. Nodes and edges are an index
//! over the frames, so they cannot drift from the contexts.

mod clones;
mod contexts;
mod draft;
mod dump;
mod index;
mod invariants;
mod machine;
mod moving;
mod queries;
mod visit;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use clones::Lineage;
pub use dump::Scope;
use index::Index;
pub(crate) use machine::OnTwoTargets;
use rustc_hash::FxHashSet;
pub use visit::Typed;

use crate::handles::{Edge, Frame, Node};
use crate::plan::FunctionPlan;
use crate::{AllocType, CallId, Context, ContextId, Error, Plan, Program};

/// The calling contexts of a [`Program`], seen as a graph of calls.
///
/// A [`Node`] is a call in one copy of its function. An [`Edge`] joins a caller node to a callee
/// node, and exists while some context runs along it.
#[derive(Clone, Debug)]
pub struct ContextGraph {
    program: Arc<Program>,
    records: Vec<Record>,
    /// The calls of all contexts, one context after another.
    frames: Vec<CallId>,
    /// The last plan, with the client's clones, targets and hints added. Only its `functions` are
    /// kept current; the rest describes the plan as it was.
    machine: Plan,
    /// For each function, where each of its copies 1, 2, … came from.
    lineage: Vec<Vec<Lineage>>,
    /// For each function, how many of its copies have not been removed.
    copy_counts: Vec<u32>,
    /// For each entry of `frames`, the copy that it runs in. Those past the end run in originals.
    /// It is `None` from a plan until the next edit, because the machine then says it all.
    placement: Option<Vec<u32>>,
    /// The allocation nodes whose contexts have changed since the machine's hint was chosen.
    outdated_hints: FxHashSet<Node>,
    /// How many edits there have been.
    edits: u64,
    /// Built at the first query and kept current from then on. Planning alone never pays for it.
    index: OnceLock<Index>,
}

/// One context. Its calls are `start..end` of the graph's `frames`.
#[derive(Clone, Debug)]
struct Record {
    start: u32,
    end: u32,
    /// How many unused entries lie just before `start`, for callers that are added later.
    spare: u32,
    bytes: u64,
    worth: u64,
    alloc_type: AllocType,
    open: bool,
    removed: bool,
}

impl Record {
    fn span(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    fn len(&self) -> u32 {
        self.end - self.start
    }
}

impl ContextGraph {
    /// A graph with no contexts yet. It takes the [`Program`] itself, or a shared one.
    pub fn new(program: impl Into<Arc<Program>>) -> Self {
        let program: Arc<Program> = program.into();
        let untouched = vec![FunctionPlan::default(); program.function_count()];
        Self {
            machine: Plan::new(&program, untouched),
            lineage: vec![Vec::new(); program.function_count()],
            copy_counts: vec![1; program.function_count()],
            program,
            records: Vec::new(),
            frames: Vec::new(),
            placement: Some(Vec::new()),
            outdated_hints: FxHashSet::default(),
            edits: 0,
            index: OnceLock::new(),
        }
    }

    /// The program that the contexts run through.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// The context with this id, unless it was removed.
    pub fn context(&self, id: ContextId) -> Option<Context<'_>> {
        self.record(id).ok().map(|_| self.get(id))
    }

    /// Every context, in order of id.
    pub fn contexts(&self) -> impl Iterator<Item = (ContextId, Context<'_>)> {
        (0..self.records.len() as u32)
            .map(ContextId)
            .filter_map(|id| Some((id, self.context(id)?)))
    }

    /// The nodes that a context runs through, outermost first.
    pub fn path(&self, id: ContextId) -> impl Iterator<Item = Node> {
        let span = self.record(id).map_or(0..0, Record::span);
        let mut previous = None;
        span.map(move |position| {
            let call = self.frames[position];
            let copy = match (&self.placement, previous) {
                (Some(placement), _) => placement.get(position).copied().unwrap_or(0),
                (None, Some(caller)) => {
                    (self.machine).target(&self.program, caller, self.program.caller(call))
                }
                (None, None) => self.machine.first_copy(&self.program, self.get(id)),
            };
            *previous.insert(Node::new(call, copy))
        })
    }

    /// Replaces all clones, targets and hints with the plan's, and runs every context through them.
    ///
    /// An open context is shown starting in the copy that serves unprofiled callers.
    ///
    /// # Errors
    /// If the plan was not made for this program.
    pub fn apply_plan(&mut self, plan: &Plan) -> Result<(), Error> {
        plan.check_fits(&self.program)?;
        self.adopt(plan.clone());
        Ok(())
    }

    /// Applies a plan that is known to fit.
    pub(crate) fn adopt(&mut self, plan: Plan) {
        for (lineage, planned) in self.lineage.iter_mut().zip(&plan.functions) {
            *lineage = vec![Lineage::PLANNED; planned.copies.len().saturating_sub(1)];
        }
        self.copy_counts = self.lineage.iter().map(|it| it.len() as u32 + 1).collect();
        self.machine = plan;
        self.placement = None;
        self.outdated_hints.clear();
        self.edits += 1;
        self.index.take();
    }

    /// The plan that was last applied. Edits change its copies, but not what it says of contexts.
    pub(crate) fn last_plan(&self) -> &Plan {
        &self.machine
    }

    /// Whether a plan has been applied, and nothing edited since.
    pub(crate) fn is_as_planned(&self) -> bool {
        self.placement.is_none()
    }

    /// One more than the highest context id ever given out.
    pub(crate) fn context_id_limit(&self) -> usize {
        self.records.len()
    }

    /// The context with an id that this graph gave out.
    pub(crate) fn get(&self, id: ContextId) -> Context<'_> {
        let record = &self.records[id.index()];
        Context::new(&self.frames[record.span()], record.alloc_type, record.bytes).open(record.open)
    }

    /// The worth of a context with an id that this graph gave out.
    pub(crate) fn worth(&self, id: ContextId) -> u64 {
        self.records[id.index()].worth
    }

    fn record(&self, id: ContextId) -> Result<&Record, Error> {
        let record = self.records.get(id.index());
        record
            .filter(|record| !record.removed)
            .ok_or(Error::UnknownContext(id))
    }

    /// Every edit calls this first. It writes down where the frames run, as that can no longer be
    /// read off the machine.
    fn begin_edit(&mut self) {
        self.edits += 1;
        if self.placement.is_none() {
            let mut placement = vec![0; self.frames.len()];
            for (record, id) in self.records.iter().zip((0..).map(ContextId)) {
                for (copy, node) in placement[record.span()].iter_mut().zip(self.path(id)) {
                    *copy = node.copy();
                }
            }
            self.placement = Some(placement);
        }
    }

    /// The placement, with an entry for every frame. Only for use during an edit.
    fn placement_mut(&mut self) -> &mut Vec<u32> {
        let placement = self.placement.get_or_insert_default();
        placement.resize(self.frames.len(), 0);
        placement
    }

    fn position(&self, frame: Frame) -> usize {
        (self.records[frame.context.index()].end - 1 - frame.height) as usize
    }

    /// Where a frame runs. Only for use during an edit.
    fn node_at(&self, frame: Frame) -> Node {
        let position = self.position(frame);
        let copy = self.placement.as_ref().and_then(|all| all.get(position));
        Node::new(self.frames[position], copy.copied().unwrap_or(0))
    }

    /// The next frame outward.
    fn caller_of(&self, frame: Frame) -> Option<Frame> {
        let outer = Frame::new(frame.context, frame.height + 1);
        (outer.height < self.records[frame.context.index()].len()).then_some(outer)
    }

    /// Notes that a context is joining or leaving the allocation node where it now ends.
    fn outdate_hint(&mut self, id: ContextId) {
        self.outdated_hints.insert(self.node_at(Frame::new(id, 0)));
    }
}
