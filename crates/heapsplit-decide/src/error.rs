//! Why no decision can be made.

use crate::limits::MAX_NESTING;

/// Why summaries cannot be matched or planned.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A summary uses an index that it did not give out, or a location is inlined at a later one.
    #[error("the summary of {summary} refers to {what} {index}, which had not been added to it")]
    #[non_exhaustive]
    UnknownIndex {
        /// The summary's name.
        summary: String,
        /// The kind of index, such as `function`.
        what: &'static str,
        /// Its position.
        index: u32,
    },
    /// Two modules export a function of one name.
    #[error("{symbol} is defined in both {first} and {second}; give each module's summary once")]
    #[non_exhaustive]
    DefinedTwice {
        /// The function.
        symbol: String,
        /// The name of one summary.
        first: String,
        /// The name of the other.
        second: String,
    },
    /// A call in this function stands for too many frames.
    #[error("a call in {0} is inlined {MAX_NESTING} deep or more; compile with less inlining")]
    TooDeep(String),
    /// The summaries have 2³² or more of one thing.
    #[error("the program has more functions, calls or inlined frames than can be numbered")]
    TooLarge,
    /// The context graph refused a request.
    #[error(transparent)]
    Graph(#[from] heapsplit_graph::Error),
}
