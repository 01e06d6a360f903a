//! Telling the user what a run did: the summary, the JSON and HTML reports, and the CI gate.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use heapsplit_graph::AllocType;
use heapsplit_report::{Outlook, Report, Run, Summary, matched_share};

use crate::files;
use crate::messages::tell;
use crate::planning::share;

pub(crate) const NO_OUTLOOK: &str =
    "--json needs a profile from heapsplit's own recorder, with at least one allocation";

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

    /// Prints the summary and writes the reports. Fails if too little is matched or hinted.
    pub fn report(&self, run: &Run<'_>) -> Result<()> {
        let summary = Summary::new(run);
        tell(&summary);
        if self.writes_report() {
            write_report(
                &Report::new(run)?,
                self.json.as_deref(),
                self.report.as_deref(),
            )?;
        }
        self.check(&summary, run)
    }

    fn check(&self, summary: &Summary, run: &Run<'_>) -> Result<()> {
        if let Some(wanted) = self.min_matched {
            let matched = matched_share(run.decision.matching());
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

/// Writes the report in each form for which a path is given.
pub(crate) fn write_report(
    report: &Report,
    json: Option<&Path>,
    page: Option<&Path>,
) -> Result<()> {
    (json.iter()).try_for_each(|path| files::write(path, |out| report.write_json(out)))?;
    (page.iter()).try_for_each(|path| files::write(path, |out| report.write_html(out)))
}

/// Writes the outlook as JSON, if a path is given.
pub(crate) fn write_outlook(outlook: Option<&Outlook>, path: Option<&Path>) -> Result<()> {
    let Some(path) = path else { return Ok(()) };
    let outlook = outlook.context(NO_OUTLOOK)?;
    files::write(path, |out| outlook.write_json(out))
}
