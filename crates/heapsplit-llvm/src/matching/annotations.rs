//! Contexts from `!memprof` and `!callsite` metadata.

use heapsplit_graph::{AllocType, Unlisted};
use heapsplit_profile::stack_id;
use rustc_hash::FxHashMap;

use super::call_index::CallIndex;
use super::chains::Chains;
use super::collect::Collector;
use super::debug_frames::DebugFrames;
use super::frames::Frames;
use super::walk::{End, Walker};
use super::{Matching, Unmatched};
use crate::allocators::hint_from_word;
use crate::limits::BASE_FRAMES;
use crate::module::Target;
use crate::sites::Basis;
use crate::text::{Kind, bare};
use crate::{Allocators, Error, Module, Sites};

/// A record takes about as much memory as this many frames.
const RECORD_WEIGHT: usize = 16;

/// Here a frame is its own spot, and one that no call has is past the end of the table.
struct StackIds {
    spot_of: FxHashMap<u64, u32>,
    identity: Vec<u32>,
}

impl Frames for StackIds {
    fn spots(&self, frame: u32) -> &[u32] {
        self.identity
            .get(frame as usize)
            .map_or(&[], std::slice::from_ref)
    }
}

pub(super) fn read(module: &Module<'_>, allocators: &Allocators) -> Result<Matching, Error> {
    let (chains, ids) = chains(module)?;
    let sites = Sites::describe(module, allocators, &chains, Basis::Annotations)?;
    let calls = CallIndex::new(module, &sites, &chains, &vec![false; ids.identity.len()]);
    let mut walker = Walker::new(&calls, &ids);
    let mut collector = Collector::new(&sites);
    let (mut stack, mut room) = (Vec::new(), BASE_FRAMES + module.text.len());
    for id in sites.ids() {
        let Some(memprof) = module.calls[sites.first_call(id)].memprof else {
            continue;
        };
        for (record, _) in module.references(module.node_value(memprof.node)) {
            let allocated = read_record(module, record, &ids, &mut stack)?;
            room = (room.checked_sub(RECORD_WEIGHT + stack.len()))
                .ok_or_else(|| malformed(module, memprof.node, "far fewer repeated stacks"))?;
            let own = calls.chain(id);
            let start = ids.agree(own, &stack).then_some((id, own.len().max(1)));
            let paths = walker.walk(&stack, start.as_slice());
            // What is left of a context also covers the busy ones that LLVM pruned.
            let problem = match paths.iter().next() {
                _ if paths.too_many => Some(Unmatched::TooManyPaths),
                Some((_, End::Exhausted)) => None,
                _ => Some(Unmatched::Caller),
            };
            collector.add(paths, allocated, problem, |_, _| true)?;
        }
    }
    Ok(collector.finish(sites, Unlisted::NotCold))
}

fn chains(module: &Module<'_>) -> Result<(Chains, StackIds), Error> {
    let (mut chains, mut spot_of) = (Chains::default(), FxHashMap::default());
    let mut debug = DebugFrames::new(module, false);
    let mut ids = Vec::new();
    for call in &module.calls {
        ids.clear();
        if let Some(callsite) = call.callsite {
            for id in module.integers(callsite.node) {
                ids.push(
                    id.ok_or_else(|| malformed(module, callsite.node, "a list of i64 stack ids"))?,
                );
            }
        } else if call.memprof.is_some()
            || call.target == Target::Pointer
            || module.callee_function(call).is_some()
        {
            // Optimisation drops `!callsite` but keeps the location that the ids were made from.
            ids.extend(
                debug
                    .chain(call.location)
                    .map(|it| stack_id(it.function, it.line_offset, it.column)),
            );
        }
        let spots = ids.iter().map(|&id| {
            let next = spot_of.len() as u32;
            *spot_of.entry(id).or_insert(next)
        });
        chains.push(module, spots)?;
    }
    Ok((
        chains,
        StackIds {
            identity: (0..spot_of.len() as u32).collect(),
            spot_of,
        },
    ))
}

/// Reads `!{STACK, !"TYPE", SIZES...}` into `stack`, and returns its type and bytes.
fn read_record(
    module: &Module<'_>,
    record: u32,
    ids: &StackIds,
    stack: &mut Vec<u32>,
) -> Result<(AllocType, u64), Error> {
    let mut operands = module
        .tokens(module.node_value(record))
        .filter(|it| matches!(it.kind, Kind::Node(_) | Kind::String));
    let (Some(Kind::Node(frames)), Some(name)) =
        (operands.next().map(|it| it.kind), operands.next())
    else {
        return Err(malformed(module, record, "a stack and an allocation type"));
    };
    stack.clear();
    for id in module.integers(frames) {
        let id = id.ok_or_else(|| malformed(module, frames, "a list of i64 stack ids"))?;
        stack.push(ids.spot_of.get(&id).copied().unwrap_or(u32::MAX));
    }
    let bytes = operands.filter_map(|size| match size.kind {
        Kind::Node(pair) => module.integers(pair).nth(1)?,
        _ => None,
    });
    Ok((
        hint_from_word(bare(module.slice(name.span))),
        bytes.fold(0, u64::saturating_add),
    ))
}

fn malformed(module: &Module<'_>, node: u32, expected: &str) -> Error {
    let problem = format!("expected {expected} in !{node}; annotate the module again");
    Error::at(module.text, module.node_value(node).start as usize, problem)
}
