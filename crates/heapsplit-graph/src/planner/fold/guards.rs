//! Protecting the callers that the profile does not know.
//!
//! Say that `f` is exported, and that its allocation is cold for one caller and busy for another.
//! A caller in another library reaches the original `f`, and may be of either kind, so the original
//! must not be the cold copy. A *guard* sees to that. It is a subtree that asks for no hint, and
//! only forbids each hint that some profiled path through the function does not want. It is folded
//! into the original before anything else.

use super::{Folder, Mixing};
use crate::planner::call_graph::Component;
use crate::planner::forest::{OnConflict, Source};
use crate::planner::machine::StateId;
use crate::{AllocTypes, FunctionId};

impl Folder<'_> {
    /// For each function of the component, its guard if it needs one.
    pub(super) fn guards(&mut self, index: usize, component: &Component) -> Vec<Option<StateId>> {
        let exposed =
            |f: &FunctionId| self.calls.entered[f.index()] && self.program.get(*f).is_editable();
        let mut guards = vec![None; component.functions.len()];
        if !component.functions.iter().any(exposed) {
            return guards;
        }
        let arrivals = self.arrivals(index, component);
        let mut seen = vec![(0, AllocTypes::ANY); guards.len()];
        let slot = |function| {
            component
                .functions
                .binary_search(&function)
                .unwrap_or_default()
        };
        for state in arrivals.iter().map(|&state| self.forest.state(state)) {
            let (count, common) = &mut seen[slot(state.function)];
            (*count, *common) = (*count + 1, *common & state.common);
        }
        let busy_trees_join = self.busy_trees_join_original(component, &arrivals);
        for tree in arrivals {
            let state = *self.forest.state(tree);
            let (count, common) = seen[slot(state.function)];
            let may_disagree = count > 1 && common.is_empty() && state.restrictive;
            // Half the room and work are kept for what cannot be left out.
            if exposed(&state.function)
                && may_disagree
                && self.forest.links.len() < self.max_links / 2
                && self.forest.work < self.max_work / 2
            {
                let guard = guards[slot(state.function)]
                    .get_or_insert_with(|| self.forest.add_state(state.function));
                if busy_trees_join && state.common == AllocTypes::NOT_COLD {
                    self.forest.states[*guard as usize].common &= state.common;
                } else {
                    self.forest
                        .force(*guard, tree, Source::KeptAsGuard, OnConflict::StayNotCold);
                }
            }
        }
        guards
    }

    /// Whether every subtree that is wholly not-cold is sure to be folded into a not-cold original.
    /// It is then its own guard, and need not be duplicated.
    fn busy_trees_join_original(&self, component: &Component, arrivals: &[StateId]) -> bool {
        let function = component.functions[0];
        let is_unmixed = |&tree: &StateId| !self.forest.state(tree).common.is_empty();
        self.mixing == Mixing::Nowhere
            && !component.recursive
            && self.trie.in_original[function.index()].is_none()
            && self.forest.is_empty(function.0)
            && arrivals.iter().all(is_unmixed)
    }

    /// Every tree node in the component, outermost first.
    fn arrivals(&self, index: usize, component: &Component) -> Vec<StateId> {
        let called = self.waiting[index]
            .iter()
            .map(|(_, link)| self.forest.links[link.0 as usize].target);
        let from_outside = component
            .functions
            .iter()
            .filter_map(|f| self.trie.in_original[f.index()]);
        let mut arrivals: Vec<_> = called.chain(from_outside).collect();
        let mut at = 0;
        while let Some(&state) = arrivals.get(at).filter(|_| component.recursive) {
            let inside =
                |callee: FunctionId| self.calls.component_of[callee.index()] as usize == index;
            let links = self
                .forest
                .links_of(state)
                .filter(|(_, link)| link.key.callee().is_some_and(inside));
            arrivals.extend(links.map(|(_, link)| link.target));
            at += 1;
        }
        arrivals
    }
}
