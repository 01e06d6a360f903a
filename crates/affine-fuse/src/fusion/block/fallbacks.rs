//! Other ways to fuse a pair that was refused as it stands.

use super::{Block, MUCH_LARGER, outcome};
use crate::fusion::plan::{Request, plan};
use crate::fusion::{interchange, private, rewrite};
use crate::ir::Value;
use crate::{Fusion, NodeId, NodeKind, Relation, Resource};

impl Block<'_, '_> {
    /// Independent siblings can also be fused by slicing the later into the earlier.
    pub(super) fn try_reversed(&mut self, guest: NodeId, host: NodeId) -> Option<Fusion> {
        if self.graph.out_edges(guest).any(|edge| edge.to == host)
            || self.nest(host).size > MUCH_LARGER * self.nest(guest).size
        {
            return None;
        }
        self.nests.swap(guest.index(), host.index());
        let plan = self.plan(guest, self.nest(host), host, Relation::Sibling);
        let fusion = plan.and_then(|plan| self.commit(guest, host, &plan)).ok();
        if fusion.is_none() {
            self.nests.swap(guest.index(), host.index());
        }
        fusion
    }

    /// A producer may fit once the consumer's dependence-free loops are outermost.
    pub(super) fn try_interchanged(&mut self, guest: NodeId, host: NodeId) -> Option<Fusion> {
        let permuted =
            interchange::free_loops_first(self.nests[host.index()].as_ref()?, self.context)?;
        let plan = self.plan(guest, &permuted, host, Relation::Producer).ok()?;
        let original = self.nests[host.index()].replace(permuted);
        let fusion = self.commit(guest, host, &plan).ok();
        if fusion.is_none() {
            self.nests[host.index()] = original;
        }
        Some(Fusion {
            is_interchanged: true,
            ..fusion?
        })
    }

    /// The temporary that a copy of the guest could fill for the host alone. The copy runs later
    /// than the original, so nothing between them may change what the guest touches.
    fn copyable_temporary(&self, guest: NodeId, host: NodeId) -> Option<Value> {
        let node = self.graph.node(guest)?;
        let [memref] = node.writes().collect::<Vec<_>>()[..] else {
            return None;
        };
        let resource = Resource::Memref(memref);
        let is_plain =
            self.temporaries.contains_key(&memref) && !self.context.buffers.has_views(memref);
        let only_reads = self.nest(host).accesses_of(memref, true).next().is_none();
        let has_one_source = self
            .graph
            .predecessors(host, resource)
            .all(|source| source == guest);
        let is_undisturbed = self
            .graph
            .out_edges(guest)
            .all(|edge| edge.resource == resource || !self.graph.precedes(edge.to, host));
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
    pub(super) fn try_copy(&mut self, guest: NodeId, host: NodeId) -> Option<Fusion> {
        let memref = self.copyable_temporary(guest, host)?;
        let (relation, limit) = (Relation::Producer, self.limit);
        let request = Request {
            guest: self.nest(guest),
            host: self.nest(host),
            relation,
            limit,
            needed_later: None,
            keeps_guest: true,
        };
        let plan = plan(&request, self.context).ok()?;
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
        self.nests[host.index()] = Some(nest);
        Some(Fusion {
            keeps_producer: true,
            ..outcome(&plan)
        })
    }
}
