//! Telling the user what a run did: the summary, the JSON and HTML reports, and the CI gate.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use heapsplit_graph::{AllocType, CallId, FunctionId, Plan};
use heapsplit_llvm::{Delivery, Module, Origin, Unmatched};
use heapsplit_profile::{Context, demangle};
use heapsplit_report::{Cause, Held, Observed, Place, Report, Run, Source, Summary, Thresholds};

use crate::files;
use crate::inputs::{Contexts, Rule};
use crate::outlook::{outlook, place};
use crate::planning::share;
use crate::staleness::matched_share;

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Reporting")]
pub(crate) struct ReportArgs {
    /// Write every figure, context and copy as JSON; `heapsplit explain` reads it too
    #[arg(long, value_name = "FILE")]
    pub json: Option<PathBuf>,
    /// Write an interactive report as one HTML file
    #[arg(long, value_name = "FILE.html")]
    pub report: Option<PathBuf>,
    /// Fail if less than this share of the cold bytes is hinted, such as 90%
    #[arg(long, value_name = "PERCENT", value_parser = share)]
    pub min_hinted: Option<f64>,
    /// Hold the bytes of every heap to --min-hinted, and not only the cold ones
    #[arg(long, requires = "min_hinted")]
    every_heap: bool,
    /// Fail if less than this share of the profile still matches the program, such as 90%
    #[arg(long, value_name = "PERCENT", value_parser = share)]
    min_matched: Option<f64>,
}

impl ReportArgs {
    pub fn writes_report(&self) -> bool {
        self.json.is_some() || self.report.is_some()
    }

    /// Prints the summary and writes the reports. Hints that `delivery` leaves behind count as
    /// missed. Fails if too little is hinted.
    pub fn report(&self, planned: &Planned<'_>, delivery: Delivery) -> Result<()> {
        let run = planned.run(delivery);
        let summary = Summary::new(&run, planned);
        crate::tell(&summary);
        if self.writes_report() {
            let report = Report::new(&run, planned)?;
            self.json
                .iter()
                .try_for_each(|path| files::write(path, |out| report.write_json(out)))?;
            self.report
                .iter()
                .try_for_each(|path| files::write(path, |out| report.write_html(out)))?;
        }
        self.check(&summary, planned.contexts)
    }

    fn check(&self, summary: &Summary, contexts: &Contexts) -> Result<()> {
        if let Some(wanted) = self.min_matched {
            let matched = matched_share(contexts);
            ensure!(
                f64::from(matched) >= wanted,
                "{matched} of the profile matches, less than --min-matched asks for"
            );
        }
        let mut heaps: Vec<_> = summary
            .shares_hinted()
            .filter(|_| self.every_heap)
            .collect();
        if heaps.is_empty() {
            heaps.push((AllocType::Cold, summary.cold_share_hinted()));
        }
        for (heap, hinted) in heaps {
            ensure!(
                self.min_hinted
                    .is_none_or(|wanted| f64::from(hinted) >= wanted),
                "{hinted} of the {heap} bytes are hinted, less than --min-hinted asks for"
            );
        }
        Ok(())
    }
}

/// A module with its contexts and their plan.
pub(crate) struct Planned<'a> {
    pub name: &'a str,
    pub module: &'a Module<'a>,
    pub contexts: &'a Contexts,
    pub plan: &'a Plan,
    /// Whether the plan guards against paths that the annotations leave out.
    pub cautious: bool,
}

const CAUTIOUS: &str = "annotations omit most busy paths, which costs extra copies; --profile makes far \
                        fewer, and so does --trust-annotations at the risk of wrong hints";

impl Planned<'_> {
    pub fn run(&self, delivery: Delivery) -> Run<'_> {
        let Contexts {
            matching,
            rule,
            profile,
        } = self.contexts;
        let choices = rule.as_ref().map_or(&[][..], |it| it.decision.choices());
        let falls = profile.as_ref().map_or(0, |it| it.fall_count());
        let observed = matching
            .origins()
            .iter()
            .enumerate()
            .map(|(index, origin)| {
                let context = profile.as_ref().and_then(|it| it.context(index));
                observed(origin)
                    .not_lowered(
                        delivery == Delivery::HotColdNew && !self.lowering_delivers(origin),
                    )
                    .decided(choices.get(index).copied(), held(context, falls))
                    .touched(context.and_then(|it| it.touched_share()))
                    .measured(
                        context.and_then(|it| it.lifetime()),
                        context.and_then(|it| it.density()),
                    )
            });
        let run = Run::new(self.name, matching.graph(), self.plan, observed.collect());
        let Some(Rule { decision, notes }) = rule else {
            return run.notes(self.notes_on_annotations());
        };
        let classes = decision.thresholds();
        let thresholds = Thresholds::new(
            classes.cold_lifetime(),
            classes.cold_density(),
            decision.to_string(),
        );
        // The estimate holds only for our own heaps.
        let for_runtime = profile.as_ref().filter(|_| delivery == Delivery::Runtime);
        let outlook = for_runtime.and_then(|it| outlook(it, decision, &run.hints()));
        run.thresholds(thresholds.cold_touched(classes.cold_touched_share()))
            .outlook(outlook)
            .notes(notes.clone())
    }

    fn lowering_delivers(&self, origin: &Origin) -> bool {
        let matching = &self.contexts.matching;
        let allocation = |path| matching.graph().context(path)?.frames().last();
        let mut calls = origin.paths().filter_map(allocation);
        calls.all(|&call| self.module.lowering_delivers(matching.sites(), call))
    }

    fn notes_on_annotations(&self) -> impl Iterator<Item = String> {
        let settled = self.module.cold_calls();
        let kept = format!(
            "LLVM had already marked {settled} of the calls cold; they keep that hint, and are not counted above"
        );
        let costly = self.cautious && self.plan.added_copies() > 0;
        let notes = [
            (settled > 0).then_some(kept),
            costly.then(|| CAUTIOUS.to_owned()),
        ];
        notes.into_iter().flatten()
    }
}

fn held(context: Option<Context<'_>>, falls: u64) -> Option<Held> {
    let sums = context?.falls()?;
    Some(Held {
        at_peak: sums.at_peaks.checked_div(falls)?,
        at_trough: sums.at_troughs / falls,
        pinned: sums.pinned / falls,
    })
}

fn observed(origin: &Origin) -> Observed {
    let cause = origin.unmatched().map(|unmatched| match unmatched {
        Unmatched::Outside => Cause::Outside,
        Unmatched::TooManyPaths => Cause::TooManyPaths,
        _ => Cause::Unmatched,
    });
    Observed::new(origin.alloc_type(), origin.bytes(), origin.paths())
        .unmatched(cause)
        .cut_short(origin.is_cut_short())
}

impl Source for Planned<'_> {
    fn function_name(&self, function: FunctionId) -> String {
        demangle(
            self.contexts
                .matching
                .graph()
                .program()
                .function(function)
                .map_or("", |it| it.name()),
        )
    }

    fn places(&self, call: CallId) -> Vec<Place> {
        let locations = self.module.locations(self.contexts.matching.sites(), call);
        locations
            .into_iter()
            .map(|it| Place::new(demangle(&it.function), it.file, it.line))
            .collect()
    }

    fn obstacle(&self, function: FunctionId) -> Option<String> {
        self.module
            .obstacle_in(function)
            .map(|obstacle| obstacle.to_string())
    }

    fn unmatched_frames(&self, observed: usize) -> Vec<Place> {
        let Some(profile) = &self.contexts.profile else {
            return Vec::new();
        };
        profile
            .context(observed)
            .into_iter()
            .flat_map(|context| context.stack())
            .map(|&frame| place(profile, frame))
            .collect()
    }
}
