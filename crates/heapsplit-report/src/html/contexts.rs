//! The page's contexts. Their paths are stored as a tree, since most start alike.

use heapsplit_graph::AllocType;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::tables::Numbered;
use crate::model::{Context, Model};
use crate::place::Place;
use crate::remedies::cause_and_remedy;
use crate::stacks::Stacks;
use crate::units::rounded;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ContextTable {
    /// Each call's places, innermost first.
    calls: Vec<Vec<usize>>,
    /// For each node after the root, how many nodes back its parent is, and its call.
    node_parents: Vec<usize>,
    node_calls: Vec<usize>,
    rows: Vec<Row>,
    texts: Vec<String>,
}

/// It is written as an array, which `page/data.js` takes apart in this order.
#[derive(Serialize)]
struct Row(
    /// Its number, its type, and its hint.
    (usize, AllocType, AllocType),
    /// The bytes allocated, live at a peak, live after it, and pinned, and whether no split frees those.
    (u64, u64, u64, u64, bool),
    /// Its lifetime, its density, and the share of the run that it was touched in.
    [Option<f64>; 3],
    /// Its node, the place that it is known by, and its pin.
    (usize, Option<usize>, Option<usize>),
    /// Texts: the reason for its type, and a miss's cause, remedy and detail.
    [Option<usize>; 4],
    /// The depth and the copy of each call that runs in one.
    Vec<(usize, u32)>,
);

impl ContextTable {
    /// `pins` gives a context's pin. The places that the table refers to are added to `places`.
    pub fn new<'a>(
        report: &'a Model,
        listed: &[usize],
        pins: &FxHashMap<usize, usize>,
        places: &mut Numbered<&'a Place>,
    ) -> Self {
        let (stacks, mut table) = (Stacks::new(report), Self::default());
        let (mut calls, mut nodes) = (Numbered::default(), Numbered::default());
        let mut texts = Numbered::default();
        for &number in listed {
            let context = &report.contexts[number];
            let node = (context.path.iter()).fold(0, |parent, &(call, _)| {
                nodes.number((parent, calls.number(call))) + 1
            });
            let lead = (stacks.lead(context)).map(|it| places.number(stacks.places[it as usize]));
            let copies = context.path.iter().map(|it| it.1).enumerate();
            table.rows.push(Row(
                (number, context.alloc_type, context.hint),
                sizes(context),
                [context.lifetime, context.density, context.touched].map(|it| it.map(rounded)),
                (node, lead, pins.get(&number).copied()),
                words(context).map(|text| text.map(|it| texts.number(it))),
                copies.filter(|it| it.1 > 0).collect(),
            ));
        }
        for (index, (parent, call)) in nodes.all.into_iter().enumerate() {
            table.node_parents.push(index + 1 - parent);
            table.node_calls.push(call);
        }
        for call in calls.all {
            let own = report.calls[call].places.iter();
            table.calls.push(own.map(|it| places.number(it)).collect());
        }
        table.texts = texts.all;
        table
    }
}

fn sizes(context: &Context) -> (u64, u64, u64, u64, bool) {
    (
        context.bytes,
        context.at_peak(),
        context.live_bytes().unwrap_or(0),
        context.held.map_or(0, |it| it.pinned),
        context.held.is_some_and(|it| it.is_beyond_splitting()),
    )
}

fn words(context: &Context) -> [Option<String>; 4] {
    let (cause, remedy) = context.missed.map(cause_and_remedy).unzip();
    [
        context.reason.map(|it| it.to_string()),
        cause.map(str::to_owned),
        remedy.map(str::to_owned),
        context.detail.clone(),
    ]
}
