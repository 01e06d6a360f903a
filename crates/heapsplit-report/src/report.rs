//! The whole report, and its views.

use std::io;

use heapsplit_decide::Choices;
use heapsplit_profile::Profile;

use crate::changes::Changes;
use crate::comparison::Comparison;
use crate::model::{FORMAT, Model};
use crate::{Error, Run, Style, Summary};

/// Everything about a run that the views show.
#[derive(Clone, Debug, PartialEq)]
pub struct Report(Model);

impl Report {
    /// Describes every context of a run, with the calls and functions that it passes through.
    ///
    /// # Errors
    /// If the run's plan was not made for its graph.
    pub fn new(run: &Run<'_>) -> Result<Self, Error> {
        Model::new(run).map(Self)
    }

    /// Describes a profile by itself, as if every context got the hint that it asks for.
    pub fn of_profile(name: &str, profile: &Profile, choices: &Choices) -> Self {
        Self(Model::of_profile(name, profile, choices))
    }

    /// Whether this JSON calls itself a report, even if it is damaged.
    pub fn is_named_in(json: &[u8]) -> bool {
        String::from_utf8_lossy(json).contains(&format!("\"{FORMAT}\""))
    }

    /// Sets what `compare` measured beside the estimate.
    pub fn add_measurements(&mut self, comparison: Comparison) {
        self.0.comparison = Some(comparison);
    }

    /// Adds what grew and what changed heap since an earlier recording.
    pub fn compare_with(&mut self, earlier: &Self) {
        self.0.changes = Some(Changes::between(&earlier.0, &self.0));
    }

    /// The outcome as text, with at most `top` lines for each list.
    pub fn overview(&self, top: usize) -> String {
        self.0.overview(top)
    }

    /// Only the end of that: the measurements and the changes, if any were added.
    pub fn comparisons(&self, top: usize) -> String {
        self.0.comparisons(top)
    }

    /// Reads the JSON form of this release or an earlier one.
    ///
    /// # Errors
    /// If it is damaged or comes from a later release.
    pub fn from_json(json: &[u8]) -> Result<Self, Error> {
        Model::from_json(json).map(Self)
    }

    /// The headline figures.
    pub fn summary(&self) -> &Summary {
        &self.0.summary
    }

    /// Writes the versioned JSON form. For a profile by itself, that is its outlook's.
    ///
    /// # Errors
    /// If writing fails, or such a profile has no outlook.
    pub fn write_json(&self, mut out: impl io::Write) -> io::Result<()> {
        let Model {
            summary,
            comparison,
            changes,
            ..
        } = &self.0;
        if self.0.is_profile_only {
            let outlook = summary.outlook.as_ref().ok_or(io::ErrorKind::Unsupported)?;
            return outlook.write_json_with(comparison.as_ref(), changes.as_ref(), out);
        }
        serde_json::to_writer(&mut out, &self.0)?;
        writeln!(out)
    }

    /// Writes the interactive page. Past a limit, the smallest contexts are left out, and it says so.
    ///
    /// # Errors
    /// If writing fails.
    pub fn write_html(&self, out: impl io::Write) -> io::Result<()> {
        self.0.write_html(out)
    }

    /// Explains a context given by its number, a `FILE:LINE`, or a function given by its symbol
    /// or by part of its name. The symbol of a copy, `NAME.memprof.N`, selects that copy.
    ///
    /// # Errors
    /// If no context fits.
    pub fn explain(&self, query: &str, style: Style) -> Result<String, Error> {
        self.0.explain(query, style)
    }
}
