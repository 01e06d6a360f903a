//! The module's calls as they stand in the source, where a profile's frames can find them.

use heapsplit_profile::{base_name, guid};
use rustc_hash::{FxHashMap, FxHashSet};

use super::align::{Leads, Placed};
use super::chains::Chains;
use super::debug_frames::SourceFrame;
use super::names::Renaming;
use crate::module::Target;
use crate::text::unescape;
use crate::{Allocators, Error, Module};

/// Functions are known here by their GUIDs, or by the ids that a [`Renaming`] gives them.
#[derive(Default)]
pub(super) struct Spots {
    /// `None` for a spot that is known only by its `!callsite` id.
    pub sources: Vec<Option<SourceFrame>>,
    pub by_stack_id: FxHashMap<u64, u32>,
    /// For each function, whether defined or inlined, its calls.
    pub calls_in: FxHashMap<u64, Vec<Placed>>,
    /// For each function, where the calls that come last in it lead.
    last_calls_in: FxHashMap<u64, Vec<Leads>>,
    pub allocators: FxHashSet<u64>,
    /// The functions that were inlined somewhere.
    pub inlined: FxHashSet<u64>,
    /// See [`Renaming::twins`].
    pub twins: FxHashMap<u64, u64>,
}

impl Spots {
    pub fn new(
        module: &Module<'_>,
        allocators: &Allocators,
        renaming: &Renaming,
    ) -> Result<(Self, Chains), Error> {
        let (mut spots, mut chains) = (Self::default(), Chains::default());
        let mut debug = renaming.debug_frames(module);
        spots.twins.clone_from(&renaming.twins);
        let named = |name| guid(base_name(&unescape(name)).as_bytes());
        spots.allocators = module
            .symbols
            .iter()
            .filter(|it| allocators.contains(it.name))
            .map(|it| named(it.name))
            .collect();
        let leads_to: Vec<_> = (module.functions.iter().zip(0..))
            .map(|(function, index)| {
                let name = module.symbol_of(index).name;
                let id = function
                    .subprogram
                    .map_or_else(|| named(name), |it| debug.function(it).0);
                if allocators.contains(name) {
                    spots.allocators.insert(id);
                    return Leads::Out;
                }
                spots.calls_in.entry(id).or_default();
                Leads::Function(id)
            })
            .collect();
        let mut by_place = FxHashMap::default();
        for call in &module.calls {
            if let (None, Some(callsite)) = (call.location, call.callsite) {
                chains.push(
                    module,
                    module.integers(callsite.node).flatten().map(|id| {
                        *spots
                            .by_stack_id
                            .entry(id)
                            .or_insert_with(|| add_spot(&mut spots.sources, None))
                    }),
                )?;
                continue;
            }
            let mut leads = match (module.callee_function(call), call.target) {
                (Some(function), _) => leads_to[function as usize],
                (None, Target::Symbol(_)) => Leads::Out,
                (None, _) => Leads::Pointer,
            };
            if let (true, Leads::Function(caller)) =
                (call.may_return_next, leads_to[call.function as usize])
            {
                spots.last_calls_in.entry(caller).or_default().push(leads);
            }
            let mut inner_function = None;
            chains.push(
                module,
                debug.chain(call.location).map(|frame| {
                    spots.inlined.extend(inner_function.replace(frame.function));
                    let place = (frame.line != 0).then_some((frame.line_offset, frame.column));
                    let id = *by_place
                        .entry((frame.function, place))
                        .or_insert_with(|| add_spot(&mut spots.sources, Some(frame)));
                    let inner = std::mem::replace(&mut leads, Leads::Function(frame.function));
                    spots
                        .calls_in
                        .entry(frame.function)
                        .or_default()
                        .push(Placed {
                            place,
                            leads: inner,
                            id,
                        });
                    id
                }),
            )?;
        }
        spots.calls_in.values_mut().for_each(sort_distinct);
        Ok((spots, chains))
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
