//! Building stacks from source frames, for the formats that record addresses.

use crate::symbolizer::SourceFrame;
use crate::{Frame, ProfileBuilder};

/// Interns `source`, with its name and location.
pub(super) fn intern(builder: &mut ProfileBuilder, source: &SourceFrame) -> u32 {
    let function = builder.function(&source.function);
    let frame = match source.function_line {
        Some(first) => Frame::new(function, source.line.wrapping_sub(first), source.column),
        None => Frame::new(function, source.line, Frame::ABSOLUTE_LINE),
    };
    let index = builder.frame(frame.inlined(source.inline));
    if !source.file.is_empty() {
        builder.locate(index, &source.file, source.line);
    }
    index
}

/// Appends one address's frames to `stack`. An address with none lies outside the binary.
pub(super) fn extend(builder: &mut ProfileBuilder, stack: &mut Vec<u32>, frames: &[u32]) {
    if frames.is_empty() {
        let outside = builder.frame(Frame::OUTSIDE);
        if stack.last() != Some(&outside) {
            stack.push(outside);
        }
    }
    stack.extend_from_slice(frames);
}
