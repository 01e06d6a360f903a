//! Errors, with the place in the text.

/// Why a module cannot be read or matched.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The text is malformed or cut short.
    #[error("line {line}, column {column}: {problem}")]
    #[non_exhaustive]
    Syntax {
        /// Counted from 1.
        line: usize,
        /// Counted in bytes from 1.
        column: usize,
        /// What is wrong there, and what to do.
        problem: String,
    },
    /// The text is 4 GiB or more.
    #[error("the module is 4 GiB or more; build it with line tables only, not full debug info")]
    TooLarge,
    /// The rewritten module lacks a function or call of the original.
    #[error("{0} has no counterpart in the rewritten module; pass the module it was made from")]
    NotARewrite(String),
    /// The context graph refused a request.
    #[error(transparent)]
    Graph(#[from] heapsplit_graph::Error),
    /// The module's summary cannot be matched.
    #[error(transparent)]
    Summary(heapsplit_decide::Error),
    /// A matching or a decision was not made from this module's summary alone.
    #[error("the contexts were matched in another module, or in several")]
    OtherModule,
}

impl From<heapsplit_decide::Error> for Error {
    fn from(error: heapsplit_decide::Error) -> Self {
        match error {
            heapsplit_decide::Error::Graph(error) => Self::Graph(error),
            other => Self::Summary(other),
        }
    }
}

impl Error {
    pub(crate) fn at(text: &[u8], offset: usize, problem: impl Into<String>) -> Self {
        let before = &text[..offset.min(text.len())];
        let line_start = memchr::memrchr(b'\n', before).map_or(0, |newline| newline + 1);
        Self::Syntax {
            line: memchr::memchr_iter(b'\n', before).count() + 1,
            column: before.len() - line_start + 1,
            problem: problem.into(),
        }
    }
}
