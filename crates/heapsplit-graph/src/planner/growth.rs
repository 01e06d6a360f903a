//! Choosing which hints to give up when growth is limited.
//!
//! Copies are shared, so no context has a cost of its own. Instead the copy that is worth the least
//! for its size is peeled off, again and again, taking its contexts with it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::{ContextGraph, ContextId, FunctionId, Plan};

/// What a plan would hint if growth were limited.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tradeoff {
    /// The added size, as in [`Plan::growth`].
    pub growth: u64,
    /// The bytes of the contexts that still get their hint.
    pub hinted_bytes: u64,
}

pub(super) struct Ranking {
    /// The hinted contexts, those to give up first coming first.
    users: Vec<User>,
    /// The size of each added copy.
    sizes: Vec<u64>,
    /// The estimated result after each peel, by falling growth.
    steps: Vec<Tradeoff>,
}

impl Ranking {
    /// The order in which to give contexts up, and how many are expected to go. One that cannot
    /// fit the limit goes before all that can, so that it does not crowd out cheaper ones.
    pub fn within(mut self, mut room: u64) -> (Vec<ContextId>, usize) {
        let (mut fitting, mut order) = (Vec::new(), Vec::new());
        for user in self.users.iter().rev() {
            match room.checked_sub(user.copies.iter().map(|&copy| self.sizes[copy]).sum()) {
                Some(left) => {
                    room = left;
                    user.copies.iter().for_each(|&copy| self.sizes[copy] = 0);
                    fitting.push(user.id);
                }
                None => order.push(user.id),
            }
        }
        let excess = order.len();
        order.reverse();
        order.extend(fitting.into_iter().rev());
        (order, excess)
    }
}

#[derive(Clone, Default)]
struct AddedCopy {
    size: u64,
    /// Positions in the list of hinted contexts.
    users: Vec<u32>,
    /// The summed [`User::worth`] of the users that are left.
    worth: u128,
}

/// A hinted context.
struct User {
    id: ContextId,
    /// The added copies that it runs through.
    copies: Vec<usize>,
    /// The context's worth for each unit of those copies' size, in fixed point.
    worth: u128,
}

pub(super) fn rank(graph: &ContextGraph, plan: &Plan) -> Ranking {
    let (mut copies, hinted) = usage(graph, plan);
    let bytes = |id: ContextId| graph.get(id).bytes;
    let mut left = Tradeoff {
        growth: plan.growth(),
        hinted_bytes: hinted
            .iter()
            .fold(0, |sum, user| sum.saturating_add(bytes(user.id))),
    };
    let mut steps = vec![left];
    // For each context, the peel that takes it. One that uses no added copy outlasts them all.
    let mut peeled = vec![usize::MAX; hinted.len()];
    let mut queue: BinaryHeap<_> = copies
        .iter()
        .zip(0_usize..)
        .map(|(copy, at)| Reverse((copy.worth, at)))
        .collect();
    while let Some(Reverse((worth, at))) = queue.pop() {
        if worth != copies[at].worth || copies[at].worth == 0 {
            continue;
        }
        let mut changed = Vec::new();
        for user in std::mem::take(&mut copies[at].users) {
            let User {
                id,
                copies: used,
                worth,
            } = &hinted[user as usize];
            if peeled[user as usize] != usize::MAX {
                continue;
            }
            peeled[user as usize] = steps.len();
            left.hinted_bytes = left.hinted_bytes.saturating_sub(bytes(*id));
            for &copy in used {
                copies[copy].worth -= worth;
                if copies[copy].worth == 0 {
                    left.growth = left.growth.saturating_sub(copies[copy].size);
                }
            }
            changed.extend_from_slice(used);
        }
        changed.sort_unstable();
        changed.dedup();
        queue.extend(
            changed
                .into_iter()
                .map(|copy| Reverse((copies[copy].worth, copy))),
        );
        steps.push(left);
    }
    let mut users: Vec<_> = peeled.into_iter().zip(hinted).collect();
    users.sort_by_key(|(peel, user)| (*peel, user.worth));
    Ranking {
        users: users.into_iter().map(|(_, user)| user).collect(),
        sizes: copies.iter().map(|copy| copy.size).collect(),
        steps,
    }
}

/// The added copies, and each hinted context with the added copies that it runs through.
fn usage(graph: &ContextGraph, plan: &Plan) -> (Vec<AddedCopy>, Vec<User>) {
    let program = graph.program();
    let (mut copies, mut first_copy) = (Vec::new(), Vec::new());
    for (id, function) in program.functions() {
        first_copy.push(copies.len());
        let blank = AddedCopy {
            size: function.size().into(),
            ..AddedCopy::default()
        };
        copies.resize(
            copies.len() + plan.copies(id).len().saturating_sub(1),
            blank,
        );
    }
    let mut hinted = Vec::new();
    for (id, context) in graph
        .contexts()
        .filter(|(_, context)| context.alloc_type.is_hint())
    {
        let mut used = Vec::new();
        let note = |function: FunctionId, copy: u32| {
            used.extend(
                copy.checked_sub(1)
                    .map(|added| first_copy[function.index()] + added as usize),
            );
        };
        if plan.trace(program, context, note) != context.alloc_type {
            continue;
        }
        used.sort_unstable();
        used.dedup();
        let size: u64 = used.iter().map(|&copy| copies[copy].size).sum();
        let worth = (u128::from(graph.worth(id).max(1)) << 24).div_ceil(size.max(1).into());
        for &copy in &used {
            copies[copy].users.push(hinted.len() as u32);
            copies[copy].worth += worth;
        }
        hinted.push(User {
            id,
            copies: used,
            worth,
        });
    }
    (copies, hinted)
}

impl ContextGraph {
    /// Estimates what smaller versions of `plan` would hint, by rising growth. The last entry is
    /// the plan itself. It helps to choose [`Options::max_growth`](crate::Options::max_growth).
    ///
    /// # Errors
    /// If the plan was not made for this program.
    pub fn tradeoffs(&self, plan: &Plan) -> Result<Vec<Tradeoff>, crate::Error> {
        plan.check_fits(self.program())?;
        Ok(rank(self, plan).steps.into_iter().rev().collect())
    }
}
