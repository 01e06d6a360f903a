//! Other ways to fuse a pair that was refused as it stands.
//!
//! Each gives `None` if it does not apply, and otherwise a fusion or its own refusal.

use super::{Block, MUCH_LARGER, outcome};
use crate::fusion::plan::{Request, plan};
use crate::fusion::{interchange, private, rewrite};
use crate::value::Value;
use crate::{Fusion, NodeId, NodeKind, Refusal, Relation, Resource};

type Attempt = Option<Result<Fusion, Refusal>>;

impl Block<'_, '_> {
    /// Independent siblings can also be fused by slicing the later into the earlier.
    pub(super) fn try_reversed(&mut self, guest: NodeId, host: NodeId) -> Attempt {
        if self.graph.out_edges(guest).any(|edge| edge.to == host)
            || self.nest(host).size > MUCH_LARGER * self.nest(guest).size
        {
            return None;
        }
        self.nests.swap(guest.index(), host.index());
        let plan = self.plan(guest, self.nest(host), host, Relation::Sibling);
        let fusion = plan.and_then(|plan| self.commit(guest, host, &plan));
        if fusion.is_err() {
            self.nests.swap(guest.index(), host.index());
        }
        Some(fusion)
    }

    /// A producer may fit once the consumer's dependence-free loops are outermost.
    pub(super) fn try_interchanged(&mut self, guest: NodeId, host: NodeId) -> Attempt {
        // Later stages ask again, and get the same answer unless one of the nests has grown.
        let sizes = [guest, host].map(|id| self.nest(id).size);
        if let Some((then, refusal)) = self.failed_interchanges.get(&(guest, host))
            && *then == sizes
        {
            return refusal.clone().map(Err);
        }
        let mut too_costly = None;
        for order in interchange::orders(self.nest(host), self.context) {
            let original = self.nests[host.index()].as_ref()?;
            let permuted = interchange::permuted(original, &order, self.context)?;
            let plan = match self.plan(guest, &permuted, host, Relation::Producer) {
                Ok(plan) => plan,
                Err(refusal) => {
                    too_costly = too_costly.or(Some(refusal).filter(Refusal::is_about_cost));
                    continue;
                }
            };
            let original = self.nests[host.index()].replace(permuted);
            let fusion = self.commit(guest, host, &plan);
            if fusion.is_err() {
                self.nests[host.index()] = original;
            }
            return Some(fusion.map(|fusion| Fusion {
                is_interchanged: true,
                ..fusion
            }));
        }
        self.failed_interchanges
            .insert((guest, host), (sizes, too_costly.clone()));
        too_costly.map(Err)
    }

    /// The temporary that a copy of the guest could fill for the host alone. The copy runs later
    /// than the original, so nothing between them may change what the guest touches.
    fn copyable_temporary(&self, guest: NodeId, host: NodeId) -> Option<Value> {
        let node = self.graph.node(guest)?;
        let [memref] = node.writes().collect::<Vec<_>>()[..] else {
            return None;
        };
        let resource = Resource::Memref(memref);
        let is_plain = self.temporaries.contains_key(&memref)
            && !self.context.buffers.has_views(memref)
            && self.context.has_heap;
        let only_reads = self.nest(host).accesses_of(memref, true).next().is_none();
        let has_one_source = self
            .graph
            .predecessors(host, resource)
            .all(|source| source == guest);
        let is_undisturbed = self
            .graph
            .out_edges(guest)
            .all(|edge| edge.resource == resource || !self.graph.precedes(edge.to, host))
            && !self.graph.has_edge(guest, host, Resource::Unknown);
        // Copying pays only if the original can go once its other readers have their copies.
        let can_go = self.graph.successors(guest, resource).all(|other| {
            self.graph
                .node(other)
                .is_some_and(|node| node.kind() != NodeKind::Operation)
        });
        if !can_go && self.limit.is_finite() {
            return None;
        }
        let is_flat =
            self.nest(guest).op.results.is_empty() && self.nest(guest).written().count() == 1;
        (is_plain && only_reads && has_one_source && is_undisturbed && is_flat).then_some(memref)
    }

    /// A producer that has to stay can still be copied into its consumer.
    pub(super) fn try_copy(&mut self, guest: NodeId, host: NodeId) -> Attempt {
        let memref = self.copyable_temporary(guest, host)?;
        let (relation, limit) = (Relation::Producer, self.limit);
        let request = Request {
            guest: self.nest(guest),
            host: self.nest(host),
            original_host: self.nest(host),
            relation,
            limit,
            needed_later: None,
            keeps_guest: true,
        };
        let plan = match plan(&request, self.context) {
            Ok(plan) => plan,
            Err(refusal) => return Some(Err(refusal)),
        };
        let tables = &mut *self.context.tables;
        let (alloc, dealloc) =
            private::allocate_like(self.others[self.temporaries[&memref]].as_ref()?, tables)?;
        let own = alloc.results[0];
        let mut copy = private::duplicate(&self.nests[guest.index()].as_ref()?.op, tables);
        private::redirect(&mut copy, memref, own);
        let sliced = rewrite::slice_of(copy, &plan, tables)?;

        self.context.buffers.add_allocation(own);
        self.context.fused_memrefs.insert(own);
        self.privates.push((alloc, dealloc));
        self.graph.merge_copy(guest, host, memref);
        let mut op = self.nest(host).op.clone();
        private::redirect(&mut op, memref, own);
        let mut nest = self.nest(host).rebuilt(op, &self.context.buffers);
        rewrite::insert(sliced, &mut nest, &plan, self.context);
        nest.confined.insert(own);
        self.nests[host.index()] = Some(nest);
        Some(Ok(Fusion {
            keeps_producer: true,
            ..outcome(&plan)
        }))
    }
}
