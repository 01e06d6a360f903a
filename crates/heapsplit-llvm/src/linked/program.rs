//! Following calls through all modules of a program.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::outline::{Body, Entry};
use super::{Facts, Outline, Surroundings, Tie};

/// The outlines, linked. A *node* is one symbol of one module, and they are numbered end to end.
pub struct Program<'o> {
    pub(super) outlines: &'o [&'o Outline],
    pub(super) entries: Vec<&'o Entry>,
    /// Each module's first node, and then the end.
    pub(super) starts: Vec<usize>,
    /// For each node, the one that a call to it reaches.
    pub(super) reached: Vec<usize>,
    definitions: FxHashMap<&'o str, usize>,
}

impl<'o> Program<'o> {
    /// Links them in this order.
    pub fn new(outlines: &'o [&'o Outline]) -> Self {
        let (mut entries, mut starts) = (Vec::new(), vec![0]);
        for outline in outlines {
            entries.extend(&outline.symbols);
            starts.push(entries.len());
        }
        let mut definitions = FxHashMap::default();
        for (node, entry) in entries.iter().enumerate() {
            if entry.body.is_some() && !entry.name.is_empty() {
                let known: &mut usize = definitions.entry(&entry.name[..]).or_insert(node);
                if entry.is_kept && !entries[*known].is_kept {
                    *known = node;
                }
            }
        }
        let reached = (entries.iter().enumerate())
            .map(|(node, it)| definitions.get(&it.name[..]).copied().unwrap_or(node))
            .collect();
        Self {
            outlines,
            entries,
            starts,
            reached,
            definitions,
        }
    }

    /// Whether some module defines this function for the others.
    pub fn defines(&self, name: &str) -> bool {
        self.definitions.contains_key(name)
    }

    /// Whether some module defines or declares this symbol.
    pub fn names(&self, name: &str) -> bool {
        self.entries.iter().any(|it| it.name == name)
    }

    fn module_of(&self, node: usize) -> Range<usize> {
        let next = self.starts.partition_point(|&start| start <= node);
        self.starts[next - 1]..self.starts[next]
    }

    /// Where the calls in one of a node's lists lead.
    pub(super) fn calls(
        &self,
        node: usize,
        list: fn(&Body) -> &[u32],
    ) -> impl Iterator<Item = usize> {
        let callees = self.entries[node].body.as_ref().map_or(&[][..], list);
        let start = self.module_of(node).start;
        (callees.iter()).map(move |&it| self.reached[start + it as usize])
    }

    /// Each module's surroundings.
    pub fn surroundings(&self, tie: Tie) -> Vec<Surroundings> {
        let mut facts: Vec<_> = (self.entries.iter())
            .map(|entry| Facts {
                role: entry.role,
                is_in_program: entry.body.is_some(),
                body_may_allocate: false,
                is_endless: false,
                starts_early: false,
                address_taken: false,
                is_visible: entry.is_visible,
            })
            .collect();
        for (entry, &reached) in self.entries.iter().zip(&self.reached) {
            facts[reached].address_taken |= entry.address_taken;
        }
        self.find_allocating(&mut facts);
        self.find_endless(&mut facts);
        self.find_early(&mut facts);
        // A module has no use for more than this about another's function.
        let seen_from = |node: usize| match facts[self.reached[node]] {
            own if self.entries[node].body.is_some() => own,
            other => Facts {
                starts_early: false,
                address_taken: false,
                is_visible: false,
                ..other
            },
        };
        let modules = self.starts.windows(2).zip(self.first_definitions());
        let surroundings = modules.map(|(nodes, first_definitions)| Surroundings {
            tie,
            symbols: (nodes[0]..nodes[1]).map(seen_from).collect(),
            first_definitions,
        });
        surroundings.collect()
    }

    fn find_allocating(&self, facts: &mut [Facts]) {
        let (mut callers, mut pending) = (vec![Vec::new(); facts.len()], Vec::new());
        for (node, entry) in self.entries.iter().enumerate() {
            let mut allocates = entry.body.as_ref().is_some_and(|it| it.calls_unknown);
            for callee in self.calls(node, |it| &it.callees) {
                allocates |= facts[callee].may_allocate();
                if facts[callee].is_in_program {
                    callers[callee].push(node);
                }
            }
            pending.extend(allocates.then_some(node));
        }
        while let Some(node) = pending.pop() {
            facts[node].body_may_allocate = true;
            if facts[node].may_allocate() {
                pending.append(&mut callers[node]);
            }
        }
    }

    /// Rules out the functions whose tail calls all end, until only the others are left.
    fn find_endless(&self, facts: &mut [Facts]) {
        let (mut open, mut callers) = (Vec::new(), vec![Vec::new(); facts.len()]);
        for (node, entry) in self.entries.iter().enumerate() {
            let pointers = entry.body.as_ref().is_some_and(|it| it.tail_calls_pointer);
            let callees = self.calls(node, |it| &it.tail_callees);
            open.push(usize::from(pointers) + callees.map(|it| callers[it].push(node)).count());
        }
        let mut ending: Vec<_> = (0..open.len()).filter(|&it| open[it] == 0).collect();
        while let Some(node) = ending.pop() {
            for &caller in &callers[node] {
                open[caller] -= 1;
                ending.extend((open[caller] == 0).then_some(caller));
            }
        }
        for (facts, open) in facts.iter_mut().zip(open) {
            facts.is_endless = open > 0;
        }
    }

    fn find_early(&self, facts: &mut [Facts]) {
        let modules = self.outlines.iter().zip(&self.starts);
        let mut pending: Vec<_> = modules
            .flat_map(|(outline, start)| {
                outline.resolvers.iter().map(move |&it| start + it as usize)
            })
            .map(|it| self.reached[it])
            .collect();
        pending.iter().for_each(|&it| facts[it].starts_early = true);
        let mut seen = FxHashSet::default();
        while let Some(node) = pending.pop() {
            if seen.insert(node) {
                for callee in self.calls(node, |it| &it.callees) {
                    facts[callee].starts_early |= !self.module_of(node).contains(&callee);
                    pending.push(callee);
                }
            }
        }
    }

    /// For each module, the first definition of each symbol of which it has a later one.
    fn first_definitions(&self) -> Vec<Vec<(u64, u64)>> {
        let mut firsts = FxHashMap::default();
        let of_module = |outline: &&Outline| {
            let later = outline.definitions.iter().filter_map(|&(symbol, place)| {
                let first = *firsts.entry(symbol).or_insert(place);
                (first != place).then_some((symbol, first))
            });
            later.collect()
        };
        self.outlines.iter().map(of_module).collect()
    }
}
