//! Views of a profile and of a plan, for people and for CI.
//!
//! A command describes a finished [`Run`]. From that comes a [`Summary`], which is cheap, or a
//! whole [`Report`], which can be stored as JSON, drawn as HTML, or asked to explain one place.
//! A profile by itself gives a report of the best case.
//!
//! This is a private part of the `heapsplit` command, which pins its exact version. Other programs
//! should read the JSON.
#![doc(hidden)]

mod authors;
mod build;
mod changes;
pub mod comparison;
mod explain;
mod history;
mod html;
mod labels;
mod listing;
mod measured;
mod model;
mod names;
mod outlook;
mod overview;
mod pairing;
mod pins;
mod place;
mod remedies;
mod report;
mod run;
mod stacks;
mod staleness;
mod summary;
mod units;
mod what_if;

pub use explain::Style;
pub use listing::Listing;
pub use outlook::Outlook;
pub use place::label;
pub use report::Report;
pub use run::Run;
pub use staleness::{Stale, matched_share, why_nothing_matches};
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
    /// The text is not a whole comparison.
    #[error("not a comparison that this heapsplit reads ({0}); write one with `compare --json`")]
    NoComparison(String),
    /// Nothing in the report fits the question.
    #[error(
        "no profiled context runs through `{0}`; give part of a function's name, FILE:LINE or a context's number"
    )]
    NoMatch(String),
    /// The plan does not belong to the graph.
    #[error(transparent)]
    Graph(#[from] heapsplit_graph::Error),
}
