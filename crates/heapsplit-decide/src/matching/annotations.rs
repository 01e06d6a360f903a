//! Contexts from the annotations that a compiler left on allocation calls.

use heapsplit_graph::Unlisted;
use heapsplit_profile::{guid, stack_id};
use rustc_hash::FxHashMap;

use super::calls_by_spot::CallsBySpot;
use super::chains::Chains;
use super::collect::{Collected, Collector};
use super::frames::Frames;
use super::numbering::{Basis, Numbering};
use super::origin::Unmatched;
use super::walk::{End, Walker};
use crate::{Error, Summary, Target};

/// Here a frame is its own spot, and one that no call has is past the end of the table.
struct StackIds {
    spot_of: FxHashMap<u64, u32>,
    identity: Vec<u32>,
}

impl Frames for StackIds {
    fn count(&self) -> usize {
        self.identity.len()
    }

    fn spots(&self, frame: u32) -> &[u32] {
        self.identity
            .get(frame as usize)
            .map_or(&[], std::slice::from_ref)
    }
}

pub(super) fn read(summary: &Summary) -> Result<Collected, Error> {
    let (chains, ids) = chains(summary)?;
    let numbering = Numbering::new(summary, &chains, Basis::Annotations)?;
    let merged = vec![false; ids.identity.len()];
    let calls = CallsBySpot::new(summary, &numbering, &chains, &merged);
    let mut walker = Walker::new(&calls, &ids);
    let mut collector = Collector::new(&numbering);
    let mut stack = Vec::new();
    for id in numbering.ids() {
        let Some(annotations) = summary.calls[numbering.first_call(id)].given_annotations() else {
            continue;
        };
        for (annotated, alloc_type, bytes) in annotations.iter() {
            let spot = |id| ids.spot_of.get(id).copied().unwrap_or(u32::MAX);
            stack.clear();
            stack.extend(annotated.iter().map(spot));
            let own = calls.chain(id);
            let start = ids.agree(own, &stack).then_some((id, own.len().max(1)));
            let paths = walker.walk(&stack, start.as_slice());
            // What is left of a context also covers the busy ones that LLVM pruned.
            let problem = match paths.iter().next() {
                _ if paths.too_many => Some(Unmatched::TooManyPaths),
                Some((_, End::Exhausted)) => None,
                _ => Some(Unmatched::Caller),
            };
            collector.add(paths, (alloc_type, bytes), problem, |_, _| true)?;
        }
    }
    Ok(collector.finish(numbering, Unlisted::NotCold))
}

fn chains(summary: &Summary) -> Result<(Chains, StackIds), Error> {
    let (mut chains, mut spot_of) = (Chains::default(), FxHashMap::default());
    let mut guids = vec![None; summary.sources.len()];
    let mut ids = Vec::new();
    for call in &summary.calls {
        ids.clear();
        ids.extend_from_slice(call.given_stack_ids());
        let is_on_a_stack = call.given_annotations().is_some()
            || matches!(call.target, Target::Function(_) | Target::Pointer);
        if ids.is_empty() && is_on_a_stack {
            // Optimisation drops a call's ids, but keeps the location that they were made from.
            ids.extend(summary.inlining(call.location).map(|location| {
                let function = *guids[location.source.index()]
                    .get_or_insert_with(|| guid(summary.source_of(location).symbol.as_bytes()));
                stack_id(function, summary.line_offset(location), location.column)
            }));
        }
        let spots = ids.iter().map(|&id| {
            let next = spot_of.len() as u32;
            *spot_of.entry(id).or_insert(next)
        });
        chains.push(summary, spots)?;
    }
    let identity = (0..spot_of.len() as u32).collect();
    Ok((chains, StackIds { spot_of, identity }))
}
