//! The machine for [`Unlisted::NotCold`](super::Unlisted::NotCold): Aho–Corasick over calls.
//!
//! A state remembers the longest run of recent calls that begins some context. Every path is
//! accounted for, so there is nothing to search: minimising this machine gives the fewest copies.

use super::machine::{Machine, Rows, StateId, Step};
use super::trie::{Leaf, Trie};
use crate::{AllocType, ContextId, CopyReason, Program};

pub(super) fn exact_machine(program: &Program, trie: &Trie, leaves: &[Leaf]) -> Machine {
    let roots = program.function_count() as StateId;
    // For each state, the state of its longest proper suffix, which is earlier in the trie.
    let mut suffix: Vec<StateId> = trie.function.iter().map(|function| function.0).collect();
    let mut hints: Vec<_> = leaves
        .iter()
        .map(|leaf| leaf.required_hint().unwrap_or_default())
        .collect();
    let mut rows = Rows::new();
    let mut inherited: Vec<Step> = Vec::new();
    for state in 0..trie.function.len() as StateId {
        inherited.clear();
        if state >= roots {
            inherited.extend_from_slice(rows.row(suffix[state as usize]));
        }
        let mut inherited = inherited.iter().copied().peekable();
        for &own in trie.rows.row(state) {
            while let Some(step) = inherited.next_if(|step| step.key < own.key) {
                rows.push(step);
            }
            if let Some(shorter) = inherited.next_if(|step| step.key == own.key) {
                let (at, shorter_at) = (own.target as usize, shorter.target as usize);
                if own.key.callee().is_some() {
                    suffix[at] = shorter.target;
                } else {
                    hints[at] = overriding(&leaves[at], &leaves[shorter_at], hints[shorter_at]);
                }
            }
            rows.push(own);
        }
        inherited.for_each(|step| rows.push(step));
        rows.end_row();
    }
    for step in rows
        .all_steps_mut()
        .iter_mut()
        .filter(|step| step.key.callee().is_none())
    {
        *step = Step::hinting(step.key.call, hints[step.target as usize]);
    }
    let originals = trie.in_original.iter().zip(0..);
    Machine {
        function: trie.function.clone(),
        reason: reasons(trie, leaves),
        rows,
        fallback: (0..roots).collect(),
        original: originals
            .map(|(original, root)| original.unwrap_or(root))
            .collect(),
    }
}

/// The hint for a path that matches `leaf`, and also `shorter`, which alone would give `inherited`.
fn overriding(leaf: &Leaf, shorter: &Leaf, inherited: AllocType) -> AllocType {
    let tied = leaf.length == shorter.length;
    match leaf.required_hint() {
        Some(hint) if !tied || shorter.allowed.contains(hint) => hint,
        None if leaf.allowed.contains(inherited) => inherited,
        _ => AllocType::NotCold,
    }
}

/// Names, for each state, a context below it that needs a hint.
fn reasons(trie: &Trie, leaves: &[Leaf]) -> Vec<CopyReason> {
    let mut below: Vec<Option<ContextId>> = vec![None; trie.function.len()];
    for state in (0..below.len()).rev() {
        below[state] = trie.rows.row(state as StateId).iter().find_map(|step| {
            let at = step.target as usize;
            match step.key.callee() {
                Some(_) => below[at],
                None => leaves[at].required_hint().map(|_| leaves[at].witness),
            }
        });
    }
    let reason = |context: Option<_>| {
        context.map_or(CopyReason::OtherCallers, CopyReason::ApartFromUnlisted)
    };
    below.into_iter().map(reason).collect()
}
