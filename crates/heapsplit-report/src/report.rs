//! The whole report, and its views.

use std::io;

use crate::model::Model;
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

    /// Writes the versioned JSON form.
    ///
    /// # Errors
    /// If writing fails.
    pub fn write_json(&self, mut out: impl io::Write) -> io::Result<()> {
        serde_json::to_writer(&mut out, &self.0)?;
        writeln!(out)
    }

    /// Writes the interactive page. Past a limit, small contexts are folded together, and it says so.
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
