//! The inlined module, and an account of what was done to it.

use std::fmt;

/// The inlined module and its report.
#[derive(Clone, Debug)]
pub struct Output {
    pub(crate) bytes: Vec<u8>,
    pub(crate) report: Report,
    pub(crate) version: (u8, u8),
}

impl Output {
    /// The module, in the input's byte order.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Takes the module, dropping the report.
    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }

    /// The module's major and minor version, which are the input's.
    pub fn version(&self) -> (u8, u8) {
        self.version
    }

    /// What was inlined, and what was not.
    pub fn report(&self) -> &Report {
        &self.report
    }
}

/// What was inlined, and what was not.
#[derive(Clone, Debug, Default)]
pub struct Report {
    pub(crate) inlined_calls: usize,
    pub(crate) removed_functions: usize,
    pub(crate) kept_calls: Vec<KeptCall>,
}

impl Report {
    /// How many copies of a function's body were made.
    pub fn inlined_calls(&self) -> usize {
        self.inlined_calls
    }

    /// How many unused functions were removed.
    pub fn removed_functions(&self) -> usize {
        self.removed_functions
    }

    /// The calls that remain in reachable functions, grouped by caller, callee and reason.
    pub fn kept_calls(&self) -> &[KeptCall] {
        &self.kept_calls
    }
}

/// Calls from one function to another that remain in the output for one reason.
#[derive(Clone, Debug)]
pub struct KeptCall {
    pub(crate) caller: String,
    pub(crate) callee: String,
    pub(crate) reason: Reason,
    pub(crate) count: usize,
    pub(crate) detail: Option<String>,
}

impl KeptCall {
    /// The name of the output function that holds the calls, or its id as `%12`.
    pub fn caller(&self) -> &str {
        &self.caller
    }

    /// The name of the function called, or its id as `%12`.
    pub fn callee(&self) -> &str {
        &self.callee
    }

    /// Why the calls remain.
    pub fn reason(&self) -> Reason {
        self.reason
    }

    /// More on the reason, for people: the instruction at fault, or what the callee is.
    pub fn detail(&self) -> Option<&str> {
        self.detail.as_deref()
    }

    /// How many calls remain.
    pub fn count(&self) -> usize {
        self.count
    }
}

/// Why a call was not inlined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Reason {
    /// The options do not select the callee.
    NotSelected,
    /// The callee can call itself.
    Recursive,
    /// The callee has the `DontInline` function control.
    DontInline,
    /// The callee has no body in this module.
    Imported,
    /// The callee holds `OpKill` or a similar terminator, which a continue construct may not.
    /// Where it can, inlining leaves only that terminator in the callee.
    AbortInContinue,
    /// The copy would nest control flow deeper than SPIR-V allows.
    NestingLimit,
    /// The callee holds something newer than the grammar, which may hide one of its ids.
    UnknownInstruction,
    /// The caller ends a block with something newer than the grammar.
    UnknownControlFlow,
}

impl fmt::Display for Reason {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::NotSelected => "the options do not select it",
            Self::Recursive => "it is recursive",
            Self::DontInline => "it is marked DontInline",
            Self::Imported => "it is imported, so it has no body here",
            Self::AbortInContinue => {
                "it can end the invocation (OpKill or similar), which a continue construct may not"
            }
            Self::NestingLimit => "control flow would nest deeper than SPIR-V allows",
            Self::UnknownInstruction => "its ids cannot all be told from its literals",
            Self::UnknownControlFlow => "the caller's branches cannot all be followed",
        })
    }
}
