//! Building stacks from source frames, for the formats that record addresses.

use crate::address::{Address, Module};
use crate::symbolizer::SourceFrame;
use crate::{Error, Frame, ProfileBuilder, RustShim, Symbols, demangle};

/// The starts of the names of other functions that are a part of the allocator, or of a sampler.
const ALLOCATORS: &[&str] = &["heapsplit_sampled_", "__rustc::__rdl_", "__rdl_", "_rjem_"];

/// The calls of a profile that samples an ordinary build, ready to be put into stacks.
pub(crate) struct Calls(Vec<Call>);

#[derive(Default)]
pub(crate) struct Call {
    frames: Vec<u32>,
    /// Whether it is in the C or C++ library. To the program, a call into those is the allocation.
    is_system: bool,
    /// How many of the frames are inside the allocator.
    in_allocator: usize,
}

impl Call {
    pub fn new(builder: &mut ProfileBuilder, frames: &[SourceFrame], is_system: bool) -> Self {
        let is_allocator = |frame: &SourceFrame| {
            let name = demangle(&frame.function);
            RustShim::named(name.as_bytes()).is_some()
                || ALLOCATORS.iter().any(|it| name.starts_with(it))
        };
        // The entry point has no caller and no source, and no compiler sees it.
        let frames = if frames.iter().any(|it| it.function == "_start") {
            &[]
        } else {
            frames
        };
        Self {
            frames: frames.iter().map(|it| intern(builder, it)).collect(),
            in_allocator: frames.iter().rposition(is_allocator).map_or(0, |at| at + 1),
            is_system,
        }
    }
}

impl FromIterator<Call> for Calls {
    fn from_iter<T: IntoIterator<Item = Call>>(calls: T) -> Self {
        Self(calls.into_iter().collect())
    }
}

impl Calls {
    pub fn look_up(
        builder: &mut ProfileBuilder,
        symbols: &mut Symbols<'_>,
        calls: &[(&Module, Address)],
    ) -> Result<Self, Error> {
        symbols.look_up(calls)?;
        let call = |&(module, address): &(&Module, Address)| {
            Call::new(builder, symbols.frames(module, address), module.is_system())
        };
        Ok(calls.iter().map(call).collect())
    }

    /// The frames of these calls, from the program's call to the allocator outward.
    pub fn stack(&self, builder: &mut ProfileBuilder, calls: &[u32]) -> Vec<u32> {
        let call = |&index: &u32| &self.0[index as usize];
        let allocator = calls.iter().rposition(|it| call(it).in_allocator > 0);
        let calls = calls[allocator.unwrap_or(0)..].iter().map(call);
        let mut stack = Vec::new();
        for call in calls.skip_while(|it| it.is_system) {
            match call.in_allocator {
                0 => extend(builder, &mut stack, &call.frames),
                inside => stack.extend(&call.frames[inside..]),
            }
        }
        stack
    }
}

/// Interns `source`, with its name and location.
pub(super) fn intern(builder: &mut ProfileBuilder, source: &SourceFrame) -> u32 {
    let function = builder.function(&source.function);
    if let Some(tag) = &source.tag {
        builder.tag_function(function, &tag.to_string());
    }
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
