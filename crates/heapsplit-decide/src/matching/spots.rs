//! The program's calls as they stand in the source, where a profile's frames can find them.
//!
//! A *spot* is one call in the source: a function, a line and a column. It is not one call of the
//! compiled program. If `push` calls `grow` and is inlined into both `load` and `serve`, that spot
//! is now part of two compiled calls, and each of those holds a second spot: its call to `push`.

use heapsplit_profile::{base_name, guid};
use rustc_hash::{FxHashMap, FxHashSet};

use super::OrderedMap;
use super::align::{Leads, Placed};
use super::chains::Chains;
use super::names::Renaming;
use crate::{Error, FileIndex, Summary, Target};

/// A function's first calls are searched in its own list, which is in the processor's cache. Only
/// the rest go through a table of the whole program, which in a large one is not.
const SEARCHED_CALLS: usize = 32;

/// Where a spot stands.
#[derive(Clone, Copy)]
pub(super) struct SourceFrame {
    pub function: u64,
    pub line_offset: u32,
    pub column: u32,
    pub line: u32,
    pub file: Option<FileIndex>,
}

/// Functions are known here by their GUIDs, or by the ids that a [`Renaming`] gives them.
#[derive(Default)]
pub(super) struct Spots {
    /// `None` for a spot that is known only by its stack id.
    pub sources: Vec<Option<SourceFrame>>,
    pub by_stack_id: FxHashMap<u64, u32>,
    /// For each function, whether defined or inlined, its calls.
    pub calls_in: OrderedMap<u64, Vec<Placed>>,
    /// For each function, where the calls that come last in it lead.
    last_calls_in: OrderedMap<u64, Vec<Leads>>,
    pub allocators: FxHashSet<u64>,
    /// The functions that were inlined somewhere.
    pub inlined: FxHashSet<u64>,
    /// As in [`Renaming::twins`].
    pub twins: FxHashMap<u64, u64>,
}

impl Spots {
    pub fn new(summary: &Summary, renaming: &Renaming) -> Result<(Self, Chains), Error> {
        let (mut spots, mut chains) = (Self::default(), Chains::default());
        spots.twins.clone_from(&renaming.twins);
        let source_ids = renaming.source_ids(summary);
        let leads_to = spots.add_functions(summary, &source_ids);
        let mut by_place = FxHashMap::default();
        for call in &summary.calls {
            if let (None, ids @ [_, ..]) = (call.location, call.given_stack_ids()) {
                chains.push(summary, ids.iter().map(|&id| spots.with_stack_id(id)))?;
                continue;
            }
            let mut leads = match call.target {
                Target::Function(function) => leads_to[function.index()],
                Target::Import(_) => Leads::Out,
                Target::Pointer | Target::Opaque => Leads::Pointer,
            };
            if let (true, Leads::Function(caller)) =
                (call.comes_last, leads_to[call.caller.index()])
            {
                spots.last_calls_in.entry(caller).or_default().push(leads);
            }
            let chain = summary.inlining(call.location).map(|location| {
                let frame = SourceFrame {
                    function: source_ids[location.source.index()],
                    line_offset: summary.line_offset(location),
                    column: location.column,
                    line: location.line,
                    file: summary.file_index(location),
                };
                if location.inlined_at.is_some() {
                    spots.inlined.insert(frame.function);
                }
                let place = (frame.line != 0).then_some((frame.line_offset, frame.column));
                let calls = spots.calls_in.entry(frame.function).or_default();
                let mut add = || add_spot(&mut spots.sources, Some(frame));
                let id = match calls
                    .iter()
                    .take(SEARCHED_CALLS)
                    .find(|it| it.place == place)
                {
                    Some(known) => known.id,
                    None if calls.len() < SEARCHED_CALLS => add(),
                    None => *by_place.entry((frame.function, place)).or_insert_with(add),
                };
                // The next spot outward is the call to this one's function.
                let leads = std::mem::replace(&mut leads, Leads::Function(frame.function));
                calls.push(Placed { place, leads, id });
                id
            });
            chains.push(summary, chain)?;
        }
        spots.calls_in.values_mut().for_each(sort_distinct);
        Ok((spots, chains))
    }

    /// Notes which functions are there and which are allocators, and returns where a call to each leads.
    fn add_functions(&mut self, summary: &Summary, source_ids: &[u64]) -> Vec<Leads> {
        let named = |symbol: &str| guid(base_name(symbol).as_bytes());
        let allocators: FxHashSet<_> = summary.allocators.iter().map(String::as_str).collect();
        self.allocators = allocators.iter().map(|it| named(it)).collect();
        let functions = summary.functions.iter().map(|function| {
            let id = (function.source)
                .map_or_else(|| named(&function.symbol), |it| source_ids[it.index()]);
            if allocators.contains(&function.symbol[..]) {
                self.allocators.insert(id);
                return Leads::Out;
            }
            self.calls_in.entry(id).or_default();
            Leads::Function(id)
        });
        functions.collect()
    }

    fn with_stack_id(&mut self, id: u64) -> u32 {
        let spot = self.by_stack_id.entry(id);
        *spot.or_insert_with(|| add_spot(&mut self.sources, None))
    }

    pub fn reaches_by_tail_calls(&self, from: Leads, to: Leads) -> bool {
        let (mut pending, mut seen) = (vec![from], FxHashSet::default());
        while let Some(leads) = pending.pop() {
            match leads {
                _ if leads == to || leads == Leads::Pointer => return true,
                Leads::Function(function) if seen.insert(function) => {
                    pending.extend(self.last_calls_in.get(&function).into_iter().flatten())
                }
                _ => {}
            }
        }
        false
    }

    /// For each spot, whether the optimiser merged several calls into it.
    pub fn merged(&self) -> Vec<bool> {
        self.sources
            .iter()
            .map(|it| it.is_some_and(|it| it.line == 0))
            .collect()
    }
}

fn add_spot(sources: &mut Vec<Option<SourceFrame>>, source: Option<SourceFrame>) -> u32 {
    sources.push(source);
    sources.len() as u32 - 1
}

fn sort_distinct<T: Ord>(list: &mut Vec<T>) {
    list.sort_unstable();
    list.dedup();
}
