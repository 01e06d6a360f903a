//! The calling-context tree of the demands, with ties between equal paths settled.

use std::collections::VecDeque;
use std::ops::Range;

use super::demand::{Demand, Start};
use super::machine::{Key, Rows, StateId, Step};
use crate::{AllocType, AllocTypes, CallId, ContextGraph, ContextId, FunctionId, Program};

/// How states are numbered after the roots.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Order {
    /// Shorter paths first.
    BreadthFirst,
    /// A subtree stays together in memory, which makes walking it several times faster.
    DepthFirst,
}

/// A state that has no row yet: its demands, its depth, and the position of the step into it.
type Waiting = (Range<usize>, usize, Option<usize>);

/// A forest in which a parent's id is below its children's.
///
/// State `f` is the root of the open demands that start in function `f`. The step for an
/// allocation call leads to a [`Leaf`].
pub(super) struct Trie {
    pub function: Vec<FunctionId>,
    pub rows: Rows,
    /// For each function, the root of the demands that start in its original.
    pub in_original: Vec<Option<StateId>>,
    /// For each function, the root of the demands that start at its deciding calls.
    pub decided: Vec<Option<StateId>>,
    pub leaves: Vec<Leaf>,
    /// For each context, the leaf where it asks for its hint.
    pub leaf_of: Vec<Option<u32>>,
    /// For each allocation call, the types of all its contexts.
    pub types_at: Vec<AllocTypes>,
}

/// The end of one path.
#[derive(Clone, Copy)]
pub(super) struct Leaf {
    pub allowed: AllocTypes,
    /// The heaviest context that asks for what is allowed.
    pub witness: ContextId,
    pub length: u32,
    pub busy_bytes: u64,
}

impl Leaf {
    /// The hint that it insists on, if any.
    pub fn required_hint(&self) -> Option<AllocType> {
        self.allowed.single().filter(|only| only.is_hint())
    }
}

impl Trie {
    /// Reorders `demands` as it sorts them into the tree.
    pub fn new(
        graph: &ContextGraph,
        demands: &mut [Demand<'_>],
        min_share: f64,
        order: Order,
    ) -> Self {
        let program = graph.program();
        let mut trie = Self {
            function: program.functions().map(|(function, _)| function).collect(),
            rows: Rows::new(),
            in_original: vec![None; program.function_count()],
            decided: vec![None; program.function_count()],
            leaves: Vec::new(),
            leaf_of: vec![None; graph.context_id_limit()],
            types_at: vec![AllocTypes::NONE; program.call_count()],
        };
        for (_, context) in graph.contexts() {
            trie.types_at[context.allocation().index()] |= context.alloc_type.into();
        }

        let mut queue: VecDeque<Waiting> = vec![(0..0, 0, None); program.function_count()].into();
        let mut sorter = Sorter::default();
        let root = |demand: &Demand<'_>| {
            (demand.start as u64) << 32 | u64::from(program.caller(demand.frames[0]).0)
        };
        for (_, range) in sorter.group(demands, 0..demands.len(), root) {
            let first = demands[range.start];
            let function = program.caller(first.frames[0]);
            let roots = match first.start {
                Start::AnyCopy => {
                    queue[function.index()] = (range, 0, None);
                    continue;
                }
                Start::Original => &mut trie.in_original,
                Start::DecidingCall => &mut trie.decided,
            };
            roots[function.index()] = Some(trie.function.len() as StateId);
            trie.add_state(function);
            queue.push_back((range, 0, None));
        }
        while let Some(&(_, _, step_into_first)) = queue.front() {
            let newest = step_into_first.is_some() && order == Order::DepthFirst;
            let next = if newest {
                queue.pop_back()
            } else {
                queue.pop_front()
            };
            let Some((range, depth, step_into)) = next else {
                break;
            };
            if let Some(at) = step_into {
                let state = trie.add_state(program.caller(demands[range.start].frames[depth]));
                trie.rows.all_steps_mut()[at].target = state;
            }
            if range.len() == 1 && order == Order::DepthFirst && step_into.is_some() {
                trie.add_chain(program, &demands[range.start], depth, min_share);
                continue;
            }
            let key = |demand: &Demand<'_>| match demand.frames.get(depth + 1) {
                Some(&next) => Key::call(demand.frames[depth], program.caller(next)).bits(),
                None => Key::allocation(demand.frames[depth]).bits(),
            };
            for (bits, range) in sorter.group(demands, range, key) {
                let key = Key::from_bits(bits);
                let target = match key.callee() {
                    Some(_) => {
                        queue.push_back((range, depth + 1, Some(trie.rows.all_steps().len())));
                        StateId::MAX
                    }
                    None => trie.add_leaf(&demands[range], min_share),
                };
                trie.rows.push(Step { key, target });
            }
            trie.rows.end_row();
        }
        trie
    }

    /// Whether the contexts of this allocation call want different things.
    pub fn is_contested(&self, allocation: CallId) -> bool {
        self.types_at[allocation.index()].single().is_none()
    }

    fn add_state(&mut self, function: FunctionId) -> StateId {
        self.function.push(function);
        self.function.len() as StateId - 1
    }

    /// Gives the newest state its row, and adds all below it, where one demand is all that is left.
    /// Most states are of this kind, and they need no sorting.
    fn add_chain(&mut self, program: &Program, demand: &Demand<'_>, depth: usize, min_share: f64) {
        for pair in demand.frames[depth..].windows(2) {
            let callee = program.caller(pair[1]);
            let (key, target) = (Key::call(pair[0], callee), self.add_state(callee));
            self.rows.push(Step { key, target });
            self.rows.end_row();
        }
        let key = Key::allocation(demand.frames[demand.frames.len() - 1]);
        let target = self.add_leaf(std::slice::from_ref(demand), min_share);
        self.rows.push(Step { key, target });
        self.rows.end_row();
    }

    fn add_leaf(&mut self, demands: &[Demand<'_>], min_share: f64) -> u32 {
        let index = self.leaves.len() as u32;
        let mut tolerated = AllocTypes::ANY;
        let mut asked = AllocTypes::NONE;
        let mut bytes = [0_u64; AllocType::ALL.len()];
        let mut sizes_known = true;
        for demand in demands {
            if demand.insists {
                self.leaf_of[demand.context.index()] = Some(index);
                asked |= demand.alloc_type.into();
                let total = &mut bytes[demand.alloc_type as usize];
                *total = total.saturating_add(demand.bytes);
                sizes_known &= demand.bytes > 0;
            } else {
                tolerated &= demand.allowed();
            }
        }
        let all_bytes: f64 = bytes.iter().map(|&each| each as f64).sum();
        let holds_share = |candidate: &AllocType| {
            sizes_known
                && min_share < 1.0
                && bytes[*candidate as usize] as f64 >= min_share * all_bytes
        };
        let allowed = match asked.single().or_else(|| asked.iter().find(holds_share)) {
            _ if asked.is_empty() => tolerated,
            Some(winner) if tolerated.contains(winner) => winner.into(),
            _ => AllocTypes::NOT_COLD,
        };
        let witness = demands.iter().max_by_key(|it| {
            (
                allowed.contains(it.alloc_type),
                it.bytes,
                std::cmp::Reverse(it.context),
            )
        });
        self.leaves.push(Leaf {
            allowed,
            witness: witness.map_or(demands[0].context, |it| it.context),
            length: demands[0].frames.len() as u32,
            busy_bytes: bytes[AllocType::NotCold as usize]
                .max(u64::from(asked.contains(AllocType::NotCold))),
        });
        index
    }
}

/// Sorts ranges of demands by a key that is worked out once, reusing its buffer.
#[derive(Default)]
struct Sorter<'g> {
    keyed: Vec<(u64, Demand<'g>)>,
}

impl<'g> Sorter<'g> {
    /// Sorts `demands[range]`, and returns each key with the range that has it.
    fn group<K: Fn(&Demand<'g>) -> u64>(
        &mut self,
        demands: &mut [Demand<'g>],
        range: Range<usize>,
        key: K,
    ) -> impl Iterator<Item = (u64, Range<usize>)> + use<'_, 'g, K> {
        self.keyed.clear();
        self.keyed.extend(
            demands[range.clone()]
                .iter()
                .map(|demand| (key(demand), *demand)),
        );
        self.keyed.sort_unstable_by_key(|&(key, _)| key);
        for (slot, (_, demand)) in demands[range.clone()].iter_mut().zip(&self.keyed) {
            *slot = *demand;
        }
        let mut end = range.start;
        self.keyed.chunk_by(|a, b| a.0 == b.0).map(move |group| {
            end += group.len();
            (group[0].0, end - group.len()..end)
        })
    }
}
