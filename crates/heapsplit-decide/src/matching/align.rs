//! Pairing one function's profiled calls with its calls in the module, when lines may have moved.
//!
//! A doubtful pair is left out. Its context is then cut short there, which can cost a hint but
//! does not hand it another call's. What cannot be seen is an edit that leaves a like call, in
//! the same column, on every profiled line.

use std::collections::BTreeMap;

/// What a call leads to, which is what survives an edit.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Leads {
    Function(u64),
    Pointer,
    /// To the allocator or out of the module, which a profile may not tell apart.
    Out,
}

/// A call in the source of one function.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Placed {
    /// Line offset and column, or `None` for a call that the optimiser merged.
    pub place: Option<(u32, u32)>,
    pub leads: Leads,
    /// A frame on the profile's side, and a spot on the module's.
    pub id: u32,
}

type Place = (u32, u32);

/// The distinct places of the calls that lead to one thing, in order.
#[derive(Default)]
struct Group {
    profiled: Vec<Place>,
    present: Vec<Place>,
    has_merged: bool,
}

pub(super) struct Alignment {
    /// (frame, spot) pairs.
    pub pairs: Vec<(u32, u32)>,
    /// Whether the function was edited. If not, the optimiser removed any call that has no pair.
    pub moved: bool,
}

/// Both lists must be sorted. `reaches` says whether a call that
/// leads to one thing can show in a profile as leading to another, through tail calls.
pub(super) fn align(
    profiled: &[Placed],
    present: &[Placed],
    inlined: bool,
    reaches: impl Fn(Leads, Leads) -> bool,
) -> Alignment {
    let mut groups: BTreeMap<Leads, Group> = BTreeMap::new();
    for call in present {
        let group = groups.entry(call.leads).or_default();
        group.has_merged |= call.place.is_none();
        group.present.extend(
            call.place
                .filter(|place| group.present.last() != Some(place)),
        );
    }
    let at = |place: Option<Place>| {
        let from = present.partition_point(|call| call.place < place);
        present[from..]
            .iter()
            .take_while(move |call| call.place == place)
    };
    // A callee that the function never names was reached through a pointer or a tail call.
    let through_pointer = |call: &Placed| {
        !groups.contains_key(&call.leads)
            || (at(call.place).any(|it| it.leads == Leads::Pointer)
                && at(call.place).all(|it| it.leads != call.leads))
    };
    let leads: Vec<_> = profiled
        .iter()
        .map(|it| {
            if through_pointer(it) {
                Leads::Pointer
            } else {
                it.leads
            }
        })
        .collect();
    for (call, leads) in profiled.iter().zip(&leads) {
        let by_tail_call =
            *leads == Leads::Pointer && at(call.place).any(|it| it.leads != Leads::Pointer);
        if let Some(group) = groups.get_mut(leads).filter(|_| !by_tail_call) {
            group.profiled.extend(
                call.place
                    .filter(|place| group.profiled.last() != Some(place)),
            );
        }
    }
    let moved = groups.iter().any(|(&leads, group)| {
        group.has_moved(|place| at(Some(place)).any(|it| reaches(it.leads, leads)))
    });
    let anchors = if moved { anchors(&groups) } else { Vec::new() };

    let mut pairs = Vec::new();
    for (call, leads) in profiled.iter().zip(leads) {
        let alike = |it: &&Placed| it.leads == leads;
        let before = pairs.len();
        match call.place {
            None => pairs.extend(present.iter().filter(alike).map(|it| (call.id, it.id))),
            Some(place) if !moved => pairs.extend(at(Some(place)).map(|it| (call.id, it.id))),
            Some(place) => {
                let new_place = groups
                    .get(&leads)
                    .and_then(|group| group.new_place(place, &anchors));
                pairs.extend(
                    new_place
                        .into_iter()
                        .flat_map(|it| at(Some(it)))
                        .map(|it| (call.id, it.id)),
                );
            }
        }
        // Some inlined copies of a call may be merged while others keep their line.
        if pairs.len() == before || (inlined && !moved) {
            pairs.extend(at(None).filter(alike).map(|it| (call.id, it.id)));
        }
    }
    Alignment { pairs, moved }
}

/// The frames of the calls to twins that have changed their order. Either the calls traded places,
/// or the closures did, and their numbers with them. Nothing says which.
pub(super) fn traded(
    profiled: &[Placed],
    present: &[Placed],
    kind_of: impl Fn(Leads) -> Option<u64>,
) -> Vec<u32> {
    let mut kinds: BTreeMap<u64, [Vec<&Placed>; 2]> = BTreeMap::new();
    for (side, calls) in [profiled, present].into_iter().enumerate() {
        for call in calls.iter().filter(|it| it.place.is_some()) {
            if let Some(kind) = kind_of(call.leads) {
                kinds.entry(kind).or_default()[side].push(call);
            }
        }
    }
    let mut frames = Vec::new();
    for [mut old, new] in kinds.into_values() {
        old.retain(|call| new.iter().any(|it| it.leads == call.leads));
        let mut order: Vec<_> = old.iter().map(|it| it.leads).collect();
        order.dedup();
        let mut rest = new.iter();
        if !order.iter().all(|&leads| rest.any(|it| it.leads == leads)) {
            frames.extend(old.iter().map(|it| it.id));
        }
    }
    frames
}

/// The (old, new) places of the calls that pair off by order alone, sorted.
fn anchors(groups: &BTreeMap<Leads, Group>) -> Vec<(Place, Place)> {
    let paired = groups.values().filter(|group| group.pairs_off());
    let mut anchors: Vec<_> = paired
        .flat_map(|it| it.profiled.iter().copied().zip(it.present.iter().copied()))
        .collect();
    anchors.sort_unstable();
    anchors
}

impl Group {
    /// Whether a profiled call is gone from its place while a like call stands somewhere new.
    fn has_moved(&self, explained: impl Fn(Place) -> bool) -> bool {
        let mut gone = self
            .profiled
            .iter()
            .filter(|place| self.present.binary_search(place).is_err());
        let appeared = self
            .present
            .iter()
            .any(|place| self.profiled.binary_search(place).is_err());
        appeared
            && gone.any(|&place| !explained(place) && (!self.has_merged || self.slides_from(place)))
    }

    /// Merging explains a missing call too. But not if the like calls after it are profiled ones
    /// and then a new one in its column: that is how a run of calls looks once it has slid.
    fn slides_from(&self, gone: Place) -> bool {
        let (before, after) = self
            .present
            .split_at(self.present.partition_point(|&it| it < gone));
        let slid = |run: &mut dyn Iterator<Item = &Place>| {
            let new = run
                .enumerate()
                .find(|(_, place)| self.profiled.binary_search(place).is_err());
            new.is_some_and(|(passed, place)| passed > 0 && place.1 == gone.1)
        };
        slid(&mut after.iter()) || slid(&mut before.iter().rev())
    }

    /// Whether there are as many calls as before, all indented alike.
    fn pairs_off(&self) -> bool {
        let mut indents = self
            .profiled
            .iter()
            .zip(&self.present)
            .map(|(old, new)| new.1.wrapping_sub(old.1));
        let first = indents.next();
        self.profiled.len() == self.present.len() && indents.all(|indent| Some(indent) == first)
    }

    fn new_place(&self, old: Place, anchors: &[(Place, Place)]) -> Option<Place> {
        if self.pairs_off() {
            return self
                .profiled
                .binary_search(&old)
                .ok()
                .map(|index| self.present[index]);
        }
        let next = anchors.partition_point(|anchor| anchor.0 < old);
        let before = next
            .checked_sub(1)
            .map_or(((0, 0), (0, 0)), |index| anchors[index]);
        let after = anchors.get(next);
        let shift = |(old, new): &(Place, Place)| new.0.wrapping_sub(old.0);
        if after.is_some_and(|after| shift(after) == shift(&before)) {
            let shifted = (old.0.wrapping_add(shift(&before)), old.1);
            return self
                .present
                .binary_search(&shifted)
                .is_ok()
                .then_some(shifted);
        }
        // Otherwise its column must single it out between the neighbouring anchors, on both sides.
        let like = |places: &[Place], low: Place, high: Option<Place>| -> Vec<Place> {
            let between =
                |it: &Place| it.1 == old.1 && *it >= low && high.is_none_or(|high| *it <= high);
            places.iter().copied().filter(between).collect()
        };
        let olds = like(&self.profiled, before.0, after.map(|it| it.0));
        let news = like(&self.present, before.1, after.map(|it| it.1));
        let index = olds
            .binary_search(&old)
            .ok()
            .filter(|_| olds.len() == news.len())?;
        Some(news[index])
    }
}
