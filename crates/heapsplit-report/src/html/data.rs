//! The report, cut down to what a browser can open quickly. `page/common.js` has the same types.

use std::collections::{BTreeMap, HashMap, HashSet};

use heapsplit_graph::AllocType;
use serde::Serialize;

use crate::Summary;
use crate::model::{Context, Model, Tradeoff};
use crate::names::{shortened, without_arguments};
use crate::remedies::cause_and_remedy;

const MAX_CONTEXTS: usize = 8_000;
const MAX_FRAMES: usize = 200_000;
const MAX_CALLS: usize = 6_000;
/// Allocation calls listed only for the folded contexts.
const MAX_EXTRA_SITES: usize = 3_000;
const MAX_NAME: usize = 200;
/// The plot's grid passes through the thresholds, so a slider at rest gives the run's own figure.
const STEPS_PER_DECADE: f64 = 8.0;
const MAX_STEP: f64 = 56.0;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct PageData<'a> {
    summary: &'a Summary,
    /// The cause and remedy for each entry of the summary's `missed`.
    causes: Vec<(&'static str, &'static str)>,
    tradeoffs: &'a [Tradeoff],
    names: Vec<String>,
    calls: Vec<Call>,
    rows: Vec<Row>,
    folded: u64,
    steps_per_decade: f64,
    cells: Vec<Cell>,
    #[serde(skip)]
    name_index: HashMap<String, usize>,
    #[serde(skip)]
    call_index: HashMap<usize, usize>,
}

/// Indices into the names: the function that holds the call, where the call stands in it,
/// and for an inlined call the innermost function.
#[derive(Serialize)]
struct Call(usize, usize, Option<usize>);

/// One context, or several that are folded together.
#[derive(Serialize)]
struct Row {
    #[serde(rename = "type")]
    alloc_type: AllocType,
    hint: AllocType,
    bytes: u64,
    /// `None` if folded.
    number: Option<usize>,
    count: u64,
    path: Vec<(usize, u32)>,
}

/// The bytes in one square of the plot, which counts grid steps from the thresholds.
#[derive(Serialize)]
struct Cell {
    lifetime: i32,
    density: i32,
    #[serde(rename = "type")]
    alloc_type: AllocType,
    bytes: u64,
}

impl<'a> PageData<'a> {
    pub fn new(report: &'a Model) -> Self {
        let mut data = Self {
            summary: &report.summary,
            causes: report
                .summary
                .missed
                .iter()
                .map(|missed| cause_and_remedy(missed.cause))
                .collect(),
            tradeoffs: &report.tradeoffs,
            names: Vec::new(),
            calls: Vec::new(),
            rows: Vec::new(),
            folded: 0,
            steps_per_decade: STEPS_PER_DECADE,
            cells: cells(report),
            name_index: HashMap::new(),
            call_index: HashMap::new(),
        };
        let mut largest_first: Vec<_> = report.contexts.iter().enumerate().collect();
        largest_first.sort_by_key(|(_, context)| std::cmp::Reverse(context.bytes));
        let mut folded: BTreeMap<_, (u64, u64)> = BTreeMap::new();
        let mut frames = 0;
        for (number, context) in largest_first {
            let Context {
                alloc_type,
                hint,
                bytes,
                ..
            } = *context;
            if data.has_room(context, frames) {
                frames += context.path.len();
                let path = context
                    .path
                    .iter()
                    .map(|&(call, copy)| (data.call(report, call), copy))
                    .collect();
                data.rows.push(Row {
                    alloc_type,
                    hint,
                    bytes,
                    number: Some(number),
                    count: 1,
                    path,
                });
                continue;
            }
            let listed = |call: &usize| {
                data.call_index.contains_key(call) || data.calls.len() < MAX_CALLS + MAX_EXTRA_SITES
            };
            let site = context
                .path
                .last()
                .map(|step| step.0)
                .filter(listed)
                .map(|call| data.call(report, call));
            let (count, total) = folded.entry((site, alloc_type, hint)).or_default();
            (*count, *total) = (*count + 1, total.saturating_add(bytes));
            data.folded += 1;
        }
        data.rows.extend(
            folded
                .into_iter()
                .map(|((site, alloc_type, hint), (count, bytes))| Row {
                    alloc_type,
                    hint,
                    bytes,
                    number: None,
                    count,
                    path: Vec::from_iter(site.map(|call| (call, 0))),
                }),
        );
        data
    }

    fn has_room(&self, context: &Context, frames: usize) -> bool {
        let unlisted = || {
            let calls = context.path.iter().map(|step| step.0);
            calls
                .filter(|call| !self.call_index.contains_key(call))
                .collect::<HashSet<_>>()
                .len()
        };
        self.rows.len() < MAX_CONTEXTS
            && frames + context.path.len() <= MAX_FRAMES
            && self.calls.len() + unlisted() <= MAX_CALLS
    }

    fn call(&mut self, report: &Model, call: usize) -> usize {
        if let Some(&index) = self.call_index.get(&call) {
            return index;
        }
        let places = &report.calls[call].places;
        // A program's `main` is often inlined into the standard library, whose name would say nothing.
        let is_library = |file: &str| {
            ["/rustc/", "library/", "/usr/"]
                .iter()
                .any(|it| file.starts_with(it))
        };
        let shown = places
            .iter()
            .rposition(|place| !is_library(&place.file))
            .unwrap_or(places.len() - 1);
        let outermost = &places[shown];
        let file = outermost.file.rsplit('/').next().unwrap_or_default();
        let position = if file.is_empty() {
            format!("call {call}")
        } else {
            format!("{file}:{}", outermost.line)
        };
        // The last levels are the same allocator plumbing everywhere, so name the one that calls it.
        let is_plumbing = |name: &str| {
            ["allocat", "alloc::alloc", "raw_vec"]
                .iter()
                .any(|it| without_arguments(name).contains(it))
        };
        let inlined = places[..shown]
            .iter()
            .find(|place| !is_plumbing(&place.function));
        let inlined = inlined.map(|place| self.name(&place.function));
        let entry = Call(
            self.name(&outermost.function),
            self.name(&position),
            inlined,
        );
        self.calls.push(entry);
        *self.call_index.entry(call).or_insert(self.calls.len() - 1)
    }

    fn name(&mut self, name: &str) -> usize {
        let name = if name.len() > MAX_NAME {
            shortened(&without_arguments(name), MAX_NAME)
        } else {
            name.to_owned()
        };
        *self.name_index.entry(name).or_insert_with_key(|name| {
            self.names.push(name.clone());
            self.names.len() - 1
        })
    }
}

fn cells(report: &Model) -> Vec<Cell> {
    let Some(thresholds) = &report.summary.thresholds else {
        return Vec::new();
    };
    let step = |value: f64, threshold: f64| {
        let decades = (value / threshold.max(f64::MIN_POSITIVE)).log10();
        (decades * STEPS_PER_DECADE)
            .floor()
            .clamp(-MAX_STEP, MAX_STEP) as i32
    };
    let mut bytes: BTreeMap<_, u64> = BTreeMap::new();
    for context in &report.contexts {
        let Some((lifetime, density)) = context.lifetime.zip(context.density) else {
            continue;
        };
        let key = (
            step(lifetime, thresholds.cold_lifetime),
            step(density, thresholds.cold_density),
            context.alloc_type,
        );
        let total = bytes.entry(key).or_default();
        *total = total.saturating_add(context.bytes);
    }
    bytes
        .into_iter()
        .map(|((lifetime, density, alloc_type), bytes)| Cell {
            lifetime,
            density,
            alloc_type,
            bytes,
        })
        .collect()
}
