//! Why a profile or a binary could not be read.

use std::fmt;

/// A position in a profile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Place {
    /// An offset from the start of a binary file.
    Byte(usize),
    /// A line of a text file, counted from 1.
    Line(usize),
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Byte(offset) => write!(f, "byte {offset}"),
            Self::Line(line) => write!(f, "line {line}"),
        }
    }
}

/// Why a profile or a binary could not be read. Messages leave it to the caller to name the file
/// that it asked to read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The binary's file could not be read.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// The data is not a heap profile.
    #[error("not a heap profile: {problem}")]
    #[non_exhaustive]
    NotAProfile {
        /// What it is instead, and what to do.
        problem: String,
    },
    /// The format is known, but not this version of it.
    #[error(
        "{format} version {found} is not supported (this release reads {supported}); upgrade heapsplit, or record again in a version that it reads"
    )]
    #[non_exhaustive]
    Version {
        /// The format's name.
        format: &'static str,
        /// The version that the file states.
        found: u64,
        /// The versions that can be read.
        supported: &'static str,
    },
    /// The file is cut short, or breaks its format's rules.
    #[error("{place}: {problem}")]
    #[non_exhaustive]
    Malformed {
        /// Where reading stopped.
        place: Place,
        /// What is wrong, and what to do.
        problem: String,
    },
    /// The profile holds only addresses, and no binary was given.
    #[error(
        "a raw MemProf profile holds only addresses; pass the program that wrote it with --binary"
    )]
    NeedsBinary,
    /// The profile comes from another program, or another build.
    #[error(
        "the binary is not the one that was profiled: {evidence}; pass the very build that wrote this profile"
    )]
    #[non_exhaustive]
    WrongBinary {
        /// How the two differ.
        evidence: String,
    },
    /// One of the binaries that were given has no part in any profile that was read.
    #[error("{binary} matches no code in the profiles; {remedy}")]
    #[non_exhaustive]
    UnusedBinary {
        /// The path that it was opened by.
        binary: String,
        /// What to do.
        remedy: String,
    },
    /// The binary cannot turn addresses into frames.
    #[error("{problem}")]
    #[non_exhaustive]
    UnusableBinary {
        /// What it lacks, and what to do.
        problem: String,
    },
}

impl Error {
    /// A fault in a binary file, which its user cannot mend by editing.
    pub(crate) fn damaged(offset: usize, problem: impl fmt::Display) -> Self {
        Self::Malformed {
            place: Place::Byte(offset),
            problem: format!(
                "{problem}; the file is cut short or damaged, so copy or record it again"
            ),
        }
    }

    pub(crate) fn not_a_profile(problem: impl Into<String>) -> Self {
        let problem = problem.into();
        Self::NotAProfile { problem }
    }

    pub(crate) fn wrong_binary(evidence: impl Into<String>) -> Self {
        let evidence = evidence.into();
        Self::WrongBinary { evidence }
    }

    pub(crate) fn unusable_binary(problem: impl Into<String>) -> Self {
        let problem = problem.into();
        Self::UnusableBinary { problem }
    }

    pub(crate) fn on_line(line: usize, problem: impl Into<String>) -> Self {
        Self::Malformed {
            place: Place::Line(line),
            problem: problem.into(),
        }
    }
}
