//! A comparison as people read it: a column for each build, the plot, and the verdict last.

use super::figures::{Build, FEWEST_SAMPLES, Spread};
use super::plot;
use super::stored::{Comparison, Output, Windows};
use crate::units::Bytes;

/// A cell is a figure, and its change against the first figure of the row.
struct Row {
    label: &'static str,
    cells: Vec<[String; 2]>,
    note: &'static str,
}

impl Row {
    fn new(label: &'static str, cells: impl Iterator<Item = [String; 2]>) -> Self {
        Self {
            label,
            cells: cells.collect(),
            note: "",
        }
    }

    /// `None` if no build has the figure.
    fn of_counts(
        label: &'static str,
        builds: &[Build],
        figure: impl Fn(&Build) -> Option<u64>,
        show: fn(u64) -> String,
    ) -> Option<Self> {
        let figures: Vec<_> = builds.iter().map(figure).collect();
        let (first, reference) =
            (figures.iter().enumerate()).find_map(|(at, it)| Some((at, (*it)?)))?;
        let cells = figures
            .iter()
            .enumerate()
            .map(|(at, figure)| match *figure {
                None => ["–".to_owned(), String::new()],
                Some(it) if at == first || reference == 0 => [show(it), String::new()],
                Some(it) => [show(it), change(it as f64 / reference as f64)],
            });
        Some(Self::new(label, cells))
    }
}

fn change(ratio: f64) -> String {
    format!("{:+.1}%", 100.0 * (ratio - 1.0))
}

fn rows(
    Comparison {
        builds,
        windows,
        load,
        ..
    }: &Comparison,
) -> Vec<Row> {
    let sizes = |label, figure: fn(&Build) -> u64| {
        let figure = |it: &Build| (it.timeline.len() >= FEWEST_SAMPLES).then(|| figure(it));
        Row::of_counts(label, builds, figure, |it| Bytes(it).to_string())
    };
    let counts = |label, figure: fn(&Build) -> Option<u64>| {
        Row::of_counts(label, builds, figure, |it| it.to_string())
    };
    let note = match windows {
        Some(Windows::Allocations) => "(in 1/64 of the allocations)",
        _ => "(in 1/16 of the CPU time)",
    };
    let times = |it: &Build| Spread::of(it.cpu_seconds.iter().copied());
    let medians = builds.iter().enumerate().map(|(at, it)| {
        let change = (at > 0).then(|| change(it.cpu_ratios_to(&builds[0]).median));
        [
            format!("{:.3} s", times(it).median),
            change.unwrap_or_default(),
        ]
    });
    let ranges = (builds.iter().map(times))
        .map(|it| [format!("{:.3}–{:.3}", it.least, it.most), String::new()]);
    let rows = [
        Some(Row::new(
            "",
            builds.iter().map(|it| [it.name.clone(), String::new()]),
        )),
        sizes("peak resident", |it| it.peak_bytes),
        sizes("after the peak", |it| it.after_peak_bytes),
        // Under a load, the second half of the time may be mostly the wait after it.
        sizes("resident", |it| it.resident_bytes).filter(|_| load.is_none()),
        counts("pages touched", |it| it.touched_pages).map(|row| Row { note, ..row }),
        counts("instructions", |it| it.instructions),
        Some(Row::new("CPU time", medians)),
        (builds[0].cpu_seconds.len() > 1).then(|| Row::new("  least to most", ranges)),
    ];
    rows.into_iter().flatten().collect()
}

/// Lines of a label and a text, in which the cells line up.
fn aligned(rows: &[Row]) -> impl Iterator<Item = (&str, String)> {
    let width = |column: usize, part: usize| {
        let widths = rows.iter().map(|it| it.cells[column][part].chars().count());
        widths.max().unwrap_or(0)
    };
    rows.iter().map(move |row| {
        let cells = row
            .cells
            .iter()
            .enumerate()
            .map(|(column, [figure, change])| {
                let (left, right) = (width(column, 0), width(column, 1));
                format!("{figure:>left$} {change:>right$}   ")
            });
        (row.label, cells.collect::<String>() + row.note)
    })
}

/// The table, the plot and the verdict.
pub fn render(comparison: &Comparison) -> String {
    let Comparison {
        builds,
        verdict,
        warnings,
        ..
    } = comparison;
    let blank = || ("", String::new());
    let rows = rows(comparison);
    let mut lines: Vec<_> = aligned(&rows).collect();
    if builds.iter().any(|it| it.timeline.len() >= FEWEST_SAMPLES) {
        lines.push(blank());
        lines.extend(plot::lines(builds));
    }
    lines.push(blank());
    if let Some(last) = builds.iter().rfind(|it| !it.heaps.is_empty()) {
        lines.push(("heaps", format!("of {}", last.name)));
        lines.extend(last.heaps.iter().map(|it| ("", it.clone())));
    }
    let output = match comparison.output {
        Output::Same => "the same in every run".to_owned(),
        Output::Different => "DIFFERENT".to_owned(),
        Output::NotCompared => format!(
            "not compared: that of {} was not seen to repeat",
            builds[0].name
        ),
    };
    lines.push(("output", output));
    lines.extend(warnings.iter().map(|it| ("warning", it.clone())));
    lines.push(("verdict", verdict.summary.clone()));
    lines.extend(verdict.reasons.iter().map(|it| ("", it.clone())));

    let width = lines
        .iter()
        .map(|it| it.0.chars().count())
        .max()
        .unwrap_or(0);
    let line = |(label, text): &(&str, String)| {
        format!("{label:width$}   {text}").trim_end().to_owned() + "\n"
    };
    lines.iter().map(line).collect()
}
