//! The figures of the page's first views, for a terminal.

use crate::Outlook;
use crate::changes::{Change, Changes, Measure};
use crate::comparison::Comparison;
use crate::history::History;
use crate::model::Model;
use crate::names::printable;
use crate::units::{Bytes, counted, rounded};

const PLACES_SHOWN: usize = 2;
const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

impl Model {
    /// `top` is the most lines for each list.
    pub fn overview(&self, top: usize) -> String {
        let outlook = self.summary.outlook.as_ref();
        let mut text = match self.is_profile_only {
            true => outlook.map(|it| format!("{it}\n")).unwrap_or_default(),
            false => format!("{}\n", self.summary),
        };
        text.extend(outlook.map(|it| details(it, top)));
        text + &self.comparisons(top)
    }

    /// What was measured, and what differs from an earlier recording.
    pub fn comparisons(&self, top: usize) -> String {
        let measured = self.comparison.iter().map(measurements);
        let changed = self.changes.iter().map(|it| differences(it, top));
        measured.chain(changed).collect()
    }
}

/// Lines under one label. Those past `top` are counted.
fn section(label: &str, lines: impl IntoIterator<Item = String>, top: usize) -> String {
    let mut lines = lines.into_iter();
    let mut shown: Vec<_> = lines.by_ref().take(top).collect();
    shown.extend(
        Some(lines.count())
            .filter(|&it| it > 0)
            .map(|it| format!("and {it} more")),
    );
    let labels = std::iter::once(label).chain(std::iter::repeat(""));
    let line = |(label, line): (&str, String)| format!("{label:<12}{}\n", printable(&line));
    labels.zip(shown).map(line).collect()
}

fn details(outlook: &Outlook, top: usize) -> String {
    let heaps = outlook.heaps.iter().map(|it| {
        let (heap, at_peak, live) = (it.heap, Bytes(it.at_peak), Bytes(it.live));
        match outlook.estimate.trough {
            Some(_) => format!("{heap}: {at_peak} live at a peak, and {live} after it"),
            None => format!("{heap}: {live} live at the end"),
        }
    });
    let unmovable = outlook
        .large_pins()
        .iter()
        .filter(|it| it.is_beyond_splitting());
    let unmovable = unmovable.map(|it| {
        let (pinned, place) = (Bytes(it.pinned), it.place.brief());
        format!("no split can free {pinned}: what stays and what goes both come from {place}")
    });
    section("heaps", heaps, usize::MAX)
        + &section("one call", unmovable, top)
        + &section("live", outlook.timeline.iter().flat_map(sketch), usize::MAX)
}

fn sketch(history: &History) -> [String; 2] {
    let sizes = history.points.iter().map(|it| it.live);
    let highest = sizes.clone().max().unwrap_or(0);
    let level = |live: u64| live as f64 / highest.max(1) as f64 * (BARS.len() - 1) as f64;
    let seconds = rounded(history.seconds_per_point * history.points.len() as f64);
    [
        sizes.map(|it| BARS[level(it).round() as usize]).collect(),
        format!("up to {} over {seconds} s", Bytes(highest)),
    ]
}

fn measurements(comparison: &Comparison) -> String {
    let builds = comparison.builds.iter().map(|it| {
        let (after, peak) = (Bytes(it.after_peak_bytes), Bytes(it.peak_bytes));
        format!("{}: {after} resident after a peak of {peak}", it.name)
    });
    let verdict = &comparison.verdict;
    let words = (verdict.reasons.iter().chain(&comparison.warnings)).chain([&verdict.summary]);
    section("measured", builds.chain(words.cloned()), usize::MAX)
}

fn differences(changes: &Changes, top: usize) -> String {
    let what = match changes.measure {
        Measure::Held => "held",
        Measure::Allocated => "allocated",
    };
    let [before, after] = changes.totals.map(Bytes);
    let count = counted(
        changes.contexts.len() as u64,
        "path differs",
        "paths differ",
    );
    let total = format!(
        "{}: {before} {what}, and now {after}; {count}",
        changes.against
    );
    let lines = |list: Vec<&Change>| list.into_iter().map(describe).collect::<Vec<_>>();
    section("against", [total], 1)
        + &section("grew", lines(changes.grown()), top)
        + &section("shrank", lines(changes.shrunk()), top)
        + &section("moved", lines(changes.moved()), top)
}

fn describe(change: &Change) -> String {
    let [before, after] = [change.before, change.after].map(|side| match side {
        Some(it) => format!("{} {}", Bytes(it.size), it.heap),
        None => "nothing".to_owned(),
    });
    let places: Vec<_> = change
        .places
        .iter()
        .take(PLACES_SHOWN)
        .map(|it| it.brief())
        .collect();
    let place = places.join(" ← ");
    let number = change.context.map(|it| format!(" (context {it})"));
    format!("{before} to {after}: {place}{}", number.unwrap_or_default())
}
