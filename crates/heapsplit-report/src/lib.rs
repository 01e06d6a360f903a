//! Views of a plan, for people and for CI.
//!
//! A front end describes a finished [`Run`]. From that comes a [`Summary`], which is cheap, or a
//! whole [`Report`], which can be stored as JSON, drawn as HTML, or asked to explain one place.
//!
//! This is a private part of the `heapsplit` command, which pins its exact version. Other programs
//! should read the JSON.
#![doc(hidden)]

mod build;
mod cause;
mod explain;
mod html;
mod model;
mod names;
mod outlook;
mod report;
mod run;
mod summary;
mod units;

pub use cause::Cause;
pub use explain::Style;
pub use names::printable;
pub use outlook::{Outlook, Pin};
pub use report::Report;
pub use run::{Held, Observed, Place, Run, Source, Thresholds};
pub use summary::Summary;
pub use units::{Bytes, Share};

/// Why a report cannot be made, read or asked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The text is not a whole report.
    #[error("not a whole heapsplit report ({0}); write it again with --json")]
    Malformed(String),
    /// The report comes from a later release.
    #[error("report format {0} is newer than this heapsplit reads; upgrade it")]
    Version(u64),
    /// Nothing in the report fits the question.
    #[error(
        "no profiled context runs through `{0}`; give part of a function's name, FILE:LINE or a context's number"
    )]
    NoMatch(String),
    /// The plan does not belong to the graph.
    #[error(transparent)]
    Graph(#[from] heapsplit_graph::Error),
}
