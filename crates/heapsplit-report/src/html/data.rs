//! The report, in the shape that the page reads. `page/types.d.ts` has the same types.

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::contexts::ContextTable;
use super::flags::max_growth;
use super::selection::{LeftOut, Selection};
use super::tables::{Numbered, PlaceTable};
use crate::Summary;
use crate::changes::{Change, Changes, Side};
use crate::comparison::Comparison;
use crate::model::Model;
use crate::outlook::why_no_gain;
use crate::pins::Pin;
use crate::place::Place;
use crate::remedies::cause_and_remedy;
use crate::what_if::WhatIf;

/// The most pins, and the most changes of each kind. The page counts the rest.
const LONGEST_LIST: usize = 1000;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct PageData<'a> {
    is_profile_only: bool,
    /// Without its pins.
    summary: Summary,
    why_no_gain: Option<&'static str>,
    touches_less: bool,
    /// The cause and remedy for each entry of the summary's `missed`.
    causes: Vec<(&'static str, &'static str)>,
    /// The instructions added, the bytes hinted, and the flag.
    tradeoffs: Vec<(u64, u64, String)>,
    what_ifs: &'a [WhatIf],
    comparison: Option<&'a Comparison>,
    pins: List<PinRow>,
    large_pins: usize,
    changes: Option<ChangeLists>,
    left_out: LeftOut,
    #[serde(flatten)]
    contexts: ContextTable,
    #[serde(flatten)]
    places: PlaceTable,
}

/// The head of a list, and the length of it all.
#[derive(Serialize)]
struct List<T> {
    head: Vec<T>,
    length: usize,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct PinRow {
    place: usize,
    contexts: usize,
    live: u64,
    pinned: u64,
    is_beyond_splitting: bool,
}

#[derive(Serialize)]
struct ChangeLists {
    /// Without its contexts.
    whole: Changes,
    grown: List<ChangeRow>,
    shrunk: List<ChangeRow>,
    moved: List<ChangeRow>,
}

#[derive(Serialize)]
struct ChangeRow {
    context: Option<usize>,
    places: Vec<usize>,
    before: Option<Side>,
    after: Option<Side>,
}

type Places<'a> = Numbered<&'a Place>;

impl<'a> PageData<'a> {
    pub fn new(report: &'a Model, selection: &Selection) -> Self {
        let (mut summary, mut places) = (report.summary.clone(), Places::default());
        summary.outlook.iter_mut().for_each(|it| it.pins.clear());
        let outlook = report.summary.outlook.as_ref();
        let pins = outlook.map_or(&[][..], |it| &it.pins);
        let pin_of_context: FxHashMap<_, _> = (pins.iter().take(LONGEST_LIST).enumerate())
            .flat_map(|(index, pin)| pin.contexts.iter().map(move |&context| (context, index)))
            .collect();
        let size = summary.growth.instructions_before;
        let tradeoffs = report.tradeoffs.iter().map(|it| {
            let flag = max_growth(it.instructions_added, size);
            (it.instructions_added, it.bytes_hinted, flag)
        });
        Self {
            is_profile_only: report.is_profile_only,
            why_no_gain: outlook.and_then(|it| it.estimate.no_gain).map(why_no_gain),
            touches_less: outlook.is_some_and(|it| it.estimate.touched.is_gain()),
            causes: (summary.missed.iter().map(|it| cause_and_remedy(it.cause))).collect(),
            summary,
            tradeoffs: tradeoffs.collect(),
            what_ifs: &report.what_ifs,
            comparison: report.comparison.as_ref(),
            pins: List::of(pins.iter(), |it| PinRow::new(it, &mut places)),
            large_pins: outlook.map_or(0, |it| it.large_pins().len()),
            changes: (report.changes.as_ref()).map(|it| ChangeLists::new(it, &mut places)),
            left_out: selection.left_out,
            contexts: ContextTable::new(report, &selection.listed, &pin_of_context, &mut places),
            places: PlaceTable::new(&places.all),
        }
    }
}

impl<T> List<T> {
    fn of<I: ExactSizeIterator>(items: I, row: impl FnMut(I::Item) -> T) -> Self {
        Self {
            length: items.len(),
            head: items.take(LONGEST_LIST).map(row).collect(),
        }
    }
}

impl PinRow {
    fn new<'a>(pin: &'a Pin, places: &mut Places<'a>) -> Self {
        Self {
            place: places.number(&pin.place),
            contexts: pin.contexts.len(),
            live: pin.live,
            pinned: pin.pinned,
            is_beyond_splitting: pin.is_beyond_splitting(),
        }
    }
}

impl ChangeLists {
    fn new<'a>(changes: &'a Changes, places: &mut Places<'a>) -> Self {
        let mut list = |changes: Vec<&'a Change>| {
            List::of(changes.into_iter(), |change| ChangeRow {
                context: change.context,
                places: change.places.iter().map(|it| places.number(it)).collect(),
                before: change.before,
                after: change.after,
            })
        };
        Self {
            whole: Changes {
                against: changes.against.clone(),
                contexts: Vec::new(),
                ..*changes
            },
            grown: list(changes.grown()),
            shrunk: list(changes.shrunk()),
            moved: list(changes.moved()),
        }
    }
}
