//! One call in a profiled stack.

/// A call, named by its function and its place in that function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Frame {
    /// The [`guid`](crate::guid) of the function that holds the call.
    pub function: u64,
    /// The call's line minus the function's first line. It wraps for a call on line 0.
    pub line_offset: u32,
    /// The call's column, 0 if unknown, or [`Frame::ABSOLUTE_LINE`].
    pub column: u32,
    /// Whether the profiled binary had this function inlined into the next frame's.
    pub inline: bool,
}

impl Frame {
    /// One or more consecutive frames outside the binary, or without debug info.
    pub const OUTSIDE: Self = Self::new(0, 0, 0);

    /// The `column` of a frame whose function has no known first line. Its `line_offset` is a
    /// line of the file that [`Profile::frame_location`](crate::Profile::frame_location) gives,
    /// and its function's name may be demangled.
    pub const ABSOLUTE_LINE: u32 = u32::MAX;

    /// A frame that was not inlined.
    pub const fn new(function: u64, line_offset: u32, column: u32) -> Self {
        Self {
            function,
            line_offset,
            column,
            inline: false,
        }
    }

    /// This frame with the given inline flag.
    #[must_use]
    pub const fn inlined(self, inline: bool) -> Self {
        Self { inline, ..self }
    }
}
