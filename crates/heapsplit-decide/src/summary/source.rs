//! Where calls stand in the source, which is all that a profile knows of them.

use serde::{Deserialize, Serialize};

use super::index::{FileIndex, LocationIndex, SourceIndex};

/// A source file.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct File {
    /// What the name is relative to.
    pub folder: String,
    pub name: String,
}

/// A function of the source, whether it was compiled by itself or only inlined.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[must_use]
pub struct Source {
    pub(crate) symbol: String,
    pub(crate) name: String,
    pub(crate) file: Option<FileIndex>,
    pub(crate) first_line: u32,
}

impl Source {
    /// `symbol` is the mangled name that a profile knows it by. A profile counts the line of each
    /// call from `first_line`, so that edits above the function do not matter.
    pub fn new(symbol: impl Into<String>, first_line: u32) -> Self {
        Self {
            symbol: symbol.into(),
            name: String::new(),
            file: None,
            first_line,
        }
    }

    /// Sets the file that defines it.
    pub fn file(mut self, file: FileIndex) -> Self {
        self.file = Some(file);
        self
    }

    /// Sets its unqualified name with any generic arguments, such as `push<u8>`. This tells the
    /// instances of a Rust function apart when their symbols have changed since the profile.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.name = name.into();
        self
    }
}

/// A place in a source function. With the places that it was inlined at, it gives the frames that
/// a call leaves in a profile.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[must_use]
pub struct Location {
    pub(crate) source: SourceIndex,
    pub(crate) line: u32,
    pub(crate) column: u32,
    pub(crate) file: Option<FileIndex>,
    pub(crate) inlined_at: Option<LocationIndex>,
}

impl Location {
    /// `line` counts from 1 in the file, and is 0 if the optimiser merged calls from several lines.
    /// `column` is 0 if it is not known.
    pub fn new(source: SourceIndex, line: u32, column: u32) -> Self {
        Self {
            source,
            line,
            column,
            file: None,
            inlined_at: None,
        }
    }

    /// Says that its function was inlined at `call`, which must have been added already.
    pub fn inlined_at(mut self, call: LocationIndex) -> Self {
        self.inlined_at = Some(call);
        self
    }

    /// Sets its file, if that is not its function's, as after an `#include` in a function's body.
    pub fn file(mut self, file: FileIndex) -> Self {
        self.file = Some(file);
        self
    }
}

/// A [`Location`] as people read it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Position<'a> {
    /// The mangled name of the source function, which may have been inlined.
    pub function: &'a str,
    /// The file as the compiler was given it, or nothing.
    pub file: &'a str,
    /// 0 if the optimiser merged calls from several lines.
    pub line: u32,
    /// 0 if it is not known.
    pub column: u32,
}
