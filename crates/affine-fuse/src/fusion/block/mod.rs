//! Decides which pairs of a block's nests to fuse, and in what order.
//!
//! Hosts are visited from the end of the block, and each pulls in earlier nests. The host is
//! the part that grows and only the guest is rescanned, which keeps long chains linear.

mod fallbacks;

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::nest::Nest;
use super::plan::{Plan, Request, plan};
use super::{Context, rewrite};
use crate::analysis::access::scan_each;
use crate::graph::Position;
use crate::ir::{Kind, Op};
use crate::value::Value;
use crate::{
    Decision, DependenceGraph, Fusion, Mode, NodeId, NodeKind, Refusal, Relation, Resource,
};

/// How many earlier readers of a memref a host tries as siblings.
const SIBLING_WINDOW: usize = 16;
/// Each round can open the way for another, but programs need only two or three.
const MAX_ROUNDS: usize = 8;
/// A large nest is moved into a much smaller one only this often, to bound the copying.
const MAX_MOVES: usize = 256;
/// The ratio of sizes at which one nest is much larger than another.
const MUCH_LARGER: usize = 8;

/// Fusions that can spoil better ones come in later stages.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Stage {
    /// Producers with one consumer, where no work is repeated.
    Free,
    /// Producers with one consumer.
    Recomputing,
    /// All producers.
    Shared,
    /// All producers, and siblings.
    All,
    /// Also copies of producers that have to stay.
    Copying,
}

/// The fallbacks, for a pair that does not fuse as it stands.
#[derive(Clone, Copy)]
enum Way {
    Reversed,
    Interchanged,
    Copied,
}

/// The nests to try on a host, nearest last.
type Queue = BTreeSet<(Position, NodeId)>;

struct Block<'a, 'c> {
    context: &'a mut Context<'c>,
    graph: DependenceGraph,
    /// By node: either a nest or another operation.
    nests: Vec<Option<Nest>>,
    others: Vec<Option<Op>>,
    /// The temporaries whose whole life is in this block, and their allocations.
    temporaries: FxHashMap<Value, usize>,
    /// The allocations and deallocations of private copies of temporaries.
    privates: Vec<(Op, Op)>,
    limit: f64,
    refusals: BTreeMap<(NodeId, NodeId), Decision>,
    /// For each pair that interchange did not fuse: the sizes of the nests then, and the refusal.
    failed_interchanges: FxHashMap<(NodeId, NodeId), ([usize; 2], Option<Refusal>)>,
}

/// `is_whole_region` says that no other block can use this one's values.
pub(super) fn fuse_block(
    ops: Vec<Op>,
    is_whole_region: bool,
    limit: f64,
    context: &mut Context,
) -> Vec<Op> {
    let buffers = &context.buffers;
    let scans = scan_each(&ops, buffers);
    let graph = DependenceGraph::build(&ops, &scans, context.tables, buffers);
    let (mut nests, mut others, mut temporaries) = (Vec::new(), Vec::new(), FxHashMap::default());
    for (index, (op, found)) in ops.into_iter().zip(scans).enumerate() {
        if is_whole_region && matches!(op.kind, Kind::Alloc) && buffers.is_temporary(op.results[0])
        {
            temporaries.insert(op.results[0], index);
        }
        let (nest, other) = if op.as_loop().is_some() {
            (Some(Nest::from_scan(op, found)), None)
        } else {
            (None, Some(op))
        };
        nests.push(nest);
        others.push(other);
    }
    let mut block = Block {
        context,
        graph,
        nests,
        others,
        temporaries,
        privates: Vec::new(),
        limit,
        refusals: BTreeMap::new(),
        failed_interchanges: FxHashMap::default(),
    };
    block.run();
    block.finish()
}

impl Block<'_, '_> {
    fn nest(&self, id: NodeId) -> &Nest {
        self.nests[id.index()]
            .as_ref()
            .expect("only live nests are candidates")
    }

    fn run(&mut self) {
        for stage in [
            Stage::Free,
            Stage::Recomputing,
            Stage::Shared,
            Stage::All,
            Stage::Copying,
        ] {
            for _ in 0..MAX_ROUNDS {
                let before = self.context.report.decisions.len();
                self.graph
                    .nodes()
                    .into_iter()
                    .rev()
                    .for_each(|host| self.fill(host, stage));
                if self.context.report.decisions.len() == before {
                    break;
                }
            }
        }
    }

    /// Fuses into one host whatever it can take.
    fn fill(&mut self, host: NodeId, stage: Stage) {
        if self.nests[host.index()].is_none() {
            return;
        }
        let mut queue = Queue::new();
        self.enqueue(&mut queue, host, &self.memrefs(host), stage);
        while let Some((_, guest)) = queue.pop_last() {
            let Some((relation, memref)) = self.relation(guest, host, stage) else {
                continue;
            };
            let (first_line, second_line) = (self.nest(guest).op.line, self.nest(host).op.line);
            let memrefs = self.memrefs(guest);
            let Some(outcome) = self.try_pair(guest, host, relation, stage).transpose() else {
                continue;
            };
            let decision = Decision {
                first_line,
                second_line,
                relation,
                memref: self.context.tables.name(memref),
                outcome,
            };
            if decision.outcome.is_ok() {
                self.context.report.decisions.push(decision);
                self.refusals.remove(&(guest, host));
                self.enqueue(&mut queue, host, &memrefs, stage);
            } else {
                self.refusals.insert((guest, host), decision);
            }
        }
    }

    fn memrefs(&self, id: NodeId) -> BTreeSet<Value> {
        self.graph
            .node(id)
            .into_iter()
            .flat_map(|node| node.reads().chain(node.writes()))
            .collect()
    }

    fn enqueue(&self, queue: &mut Queue, host: NodeId, memrefs: &BTreeSet<Value>, stage: Stage) {
        let window = if stage == Stage::All {
            SIBLING_WINDOW
        } else {
            0
        };
        for &memref in memrefs {
            let guests = self
                .graph
                .producers_of(host, memref)
                .chain(self.graph.earlier_readers(host, memref).take(window));
            queue.extend(
                guests.filter_map(|guest| Some((self.graph.position(guest)?.clone(), guest))),
            );
        }
    }

    /// How the pair is related, and by which memref, if this stage and mode consider it.
    fn relation(&self, guest: NodeId, host: NodeId, stage: Stage) -> Option<(Relation, Value)> {
        let node = self
            .graph
            .node(guest)
            .filter(|_| self.graph.precedes(guest, host))?;
        let is_read = |memref: &Value| self.nest(host).uses.contains_key(&(*memref, false));
        let mode = self.context.options.mode;
        if !self.graph.feeds(guest, host) {
            return Some((Relation::Sibling, node.reads().find(is_read)?))
                .filter(|_| mode != Mode::Producer);
        }
        let mut later = node
            .writes()
            .flat_map(|memref| self.graph.successors(guest, Resource::Memref(memref)));
        let is_due = stage >= Stage::Shared
            || later.all(|other| other == host || self.nests[other.index()].is_none());
        Some((Relation::Producer, node.writes().find(is_read)?))
            .filter(|_| is_due && mode != Mode::Sibling)
    }

    /// Fuses the pair if it can be done. `Ok(None)` puts it off to a later stage.
    fn try_pair(
        &mut self,
        guest: NodeId,
        host: NodeId,
        relation: Relation,
        stage: Stage,
    ) -> Result<Option<Fusion>, Refusal> {
        let mut refusal = match self
            .check_order(guest, host)
            .and_then(|()| self.plan(guest, self.nest(host), host, relation))
        {
            Ok(plan) if stage == Stage::Free && plan.adds_work => return Ok(None),
            Ok(plan) => return self.commit(guest, host, &plan).map(Some),
            Err(refusal) => refusal,
        };
        let can_meet = stage >= Stage::Shared
            && self.check_order(guest, host).is_ok()
            && refusal != Refusal::TooComplex;
        for way in [Way::Reversed, Way::Interchanged, Way::Copied] {
            let attempt = match (way, relation) {
                (Way::Reversed, Relation::Sibling) if can_meet => self.try_reversed(guest, host),
                (Way::Interchanged, Relation::Producer) if can_meet => {
                    self.try_interchanged(guest, host)
                }
                (Way::Copied, Relation::Producer) if stage == Stage::Copying => {
                    self.try_copy(guest, host)
                }
                _ => None,
            };
            match attempt {
                Some(Ok(fusion)) => return Ok(Some(fusion)),
                // If some way is legal, then its cost is what keeps the two apart.
                Some(Err(other)) if other.is_about_cost() && !refusal.is_about_cost() => {
                    refusal = other;
                }
                _ => {}
            }
        }
        Err(refusal)
    }

    /// Whether the graph lets the two stand together.
    fn check_order(&self, guest: NodeId, host: NodeId) -> Result<(), Refusal> {
        let nest = self.nest(guest);
        if let Some(&result) = nest
            .op
            .results
            .iter()
            .find(|&&result| self.graph.has_edge(guest, host, Resource::Value(result)))
        {
            return Err(Refusal::UsesResult(self.context.tables.name(result)));
        }
        if nest.moves >= MAX_MOVES && nest.size > MUCH_LARGER * self.nest(host).size {
            return Err(Refusal::TooComplex);
        }
        match self
            .graph
            .blocker(guest, host)
            .and_then(|blocker| self.graph.node(blocker))
        {
            Some(blocker) => Err(Refusal::Between(blocker.line())),
            None if self.graph.has_edge(guest, host, Resource::Unknown) => {
                Err(Refusal::UnknownEffects)
            }
            None => Ok(()),
        }
    }

    fn plan(
        &self,
        guest: NodeId,
        into: &Nest,
        host: NodeId,
        relation: Relation,
    ) -> Result<Plan, Refusal> {
        let is_used_after = |id: NodeId, memref: Value| {
            let is_dealloc = |other| {
                self.graph
                    .node(other)
                    .is_some_and(|node| node.kind() == NodeKind::Dealloc)
            };
            self.graph
                .successors(id, Resource::Memref(memref))
                .any(|other| other != host && !is_dealloc(other))
        };
        // A private copy has no edges: it never leaves the nest that holds it.
        let is_needed = |&memref: &Value| {
            !self.temporaries.contains_key(&memref)
                || is_used_after(guest, memref)
                || is_used_after(host, memref)
        };
        let needed_later = self
            .graph
            .node(guest)
            .and_then(|node| node.writes().find(is_needed));
        plan(
            &Request {
                guest: self.nest(guest),
                host: into,
                original_host: self.nest(host),
                relation,
                limit: self.limit,
                needed_later,
                keeps_guest: false,
            },
            self.context,
        )
    }

    fn commit(&mut self, guest: NodeId, host: NodeId, plan: &Plan) -> Result<Fusion, Refusal> {
        let sliced = rewrite::slice_of(self.nest(guest).op.clone(), plan, self.context.tables)
            .ok_or(Refusal::TooComplex)?;
        self.graph.merge(guest, host).ok_or(Refusal::TooComplex)?;
        let (Some(old), Some(nest)) = (
            self.nests[guest.index()].take(),
            &mut self.nests[host.index()],
        ) else {
            unreachable!("only live nests are candidates");
        };
        rewrite::insert(sliced, nest, plan, self.context);
        nest.moves = nest.moves.max(old.moves + 1);
        self.context.fused_memrefs.extend(old.written());
        if plan.confines_writes {
            nest.confined.extend(old.written());
        }
        nest.confined.extend(&old.confined);
        Ok(outcome(plan))
    }

    fn finish(mut self) -> Vec<Op> {
        let is_live = |id: &NodeId| self.nests[id.index()].is_some();
        let standing = self
            .refusals
            .into_iter()
            .filter(|((guest, host), _)| is_live(guest) && is_live(host));
        self.context
            .report
            .decisions
            .extend(standing.map(|(_, decision)| decision));
        let recomputing = self
            .nests
            .iter()
            .flatten()
            .filter(|nest| nest.cost > nest.original_cost);
        self.context
            .recomputing
            .extend(recomputing.filter_map(|nest| Some(nest.op.as_loop()?.variable)));

        let mut take = |id: NodeId| {
            self.others[id.index()]
                .take()
                .or_else(|| Some(self.nests[id.index()].take()?.op))
        };
        let mut ops: Vec<Op> = self
            .graph
            .nodes()
            .into_iter()
            .filter_map(&mut take)
            .collect();
        let (allocs, deallocs): (Vec<Op>, Vec<Op>) = self.privates.into_iter().unzip();
        let end = ops
            .iter()
            .rposition(|op| op.as_loop().is_some())
            .map_or(0, |last_nest| last_nest + 1);
        ops.splice(end..end, deallocs);
        ops.splice(..0, allocs);
        ops
    }
}

fn outcome(plan: &Plan) -> Fusion {
    Fusion {
        depth: plan.slice.depth(),
        recomputation: plan.recomputation(),
        keeps_producer: false,
        is_interchanged: false,
    }
}
