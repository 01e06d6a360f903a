//! Why a module could not be inlined.

/// Why a module could not be inlined. Offsets count bytes from the start of the input.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The input does not start with SPIR-V's magic number.
    #[error(
        "not a SPIR-V binary (no magic number at byte 0); \
         assemble text with spirv-as, or compile a shader with glslangValidator -V"
    )]
    NotSpirv,

    /// The header names a version other than 1.0 to 1.6.
    #[error("SPIR-V {major}.{minor} is not supported; build the module for 1.0 to 1.6")]
    #[non_exhaustive]
    UnsupportedVersion {
        /// The major version.
        major: u8,
        /// The minor version.
        minor: u8,
    },

    /// The input ends early.
    #[error("the module is cut short at byte {offset}: {problem}; build or copy it again")]
    #[non_exhaustive]
    Truncated {
        /// Where the input ends.
        offset: usize,
        /// What is missing.
        problem: String,
    },

    /// The input breaks a rule of SPIR-V that inlining relies on.
    #[error("invalid SPIR-V at byte {offset}: {problem}; check the module with spirv-val")]
    #[non_exhaustive]
    Malformed {
        /// Where the instruction starts.
        offset: usize,
        /// The broken rule.
        problem: String,
    },

    /// A function cannot be copied, because an instruction's ids cannot be told from its literals.
    ///
    /// This is no longer returned. The call stays instead, with
    /// [`Reason::UnknownInstruction`](crate::Reason::UnknownInstruction).
    #[error(
        "cannot inline: function {function} has {instruction} at byte {offset}; \
         mark the function DontInline, or select other functions"
    )]
    #[non_exhaustive]
    UnknownInstruction {
        /// Where the instruction starts.
        offset: usize,
        /// The function that holds it.
        function: String,
        /// What is unknown about it.
        instruction: String,
    },

    /// A name given to [`Options::function`](crate::Options::function) matches no function.
    #[error("no function is named `{name}`; the module has {known}")]
    #[non_exhaustive]
    NoSuchFunction {
        /// The name asked for.
        name: String,
        /// Some of the module's functions, listed for display.
        known: String,
    },

    /// The output needs more ids than [`Options::max_id_bound`](crate::Options::max_id_bound).
    #[error(
        "id overflow: the output needs an id bound above {limit}; \
         inline fewer functions, run spirv-opt --compact-ids first, or raise the limit"
    )]
    #[non_exhaustive]
    IdOverflow {
        /// The limit in force.
        limit: u32,
    },

    /// Inlining would copy more than [`Options::max_size`](crate::Options::max_size).
    #[error(
        "inlining into {function} would pass the size limit of {limit} bytes; \
         inline fewer functions, or raise the limit"
    )]
    #[non_exhaustive]
    TooLarge {
        /// The function that grows too much.
        function: String,
        /// The limit in force.
        limit: u64,
    },

    /// A function would have more local variables than SPIR-V allows.
    #[error(
        "inlining into {function} would pass SPIR-V's limit of {limit} local variables; \
         inline fewer functions, or run spirv-opt --ssa-rewrite --eliminate-dead-code-aggressive first"
    )]
    #[non_exhaustive]
    TooManyVariables {
        /// The function that grows too much.
        function: String,
        /// SPIR-V's limit.
        limit: usize,
    },

    /// Joining a function's returns needs a phi longer than one instruction can be.
    #[error(
        "cannot inline: function {function} has more returns than one OpPhi can join; \
         mark the function DontInline, or select other functions"
    )]
    #[non_exhaustive]
    TooManyReturns {
        /// The function that holds them.
        function: String,
    },
}

impl Error {
    pub(crate) fn malformed(word: usize, problem: impl Into<String>) -> Self {
        Self::Malformed {
            offset: word * 4,
            problem: problem.into(),
        }
    }

    pub(crate) fn truncated(offset: usize, problem: impl Into<String>) -> Self {
        Self::Truncated {
            offset,
            problem: problem.into(),
        }
    }
}
