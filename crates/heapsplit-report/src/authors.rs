//! Whose code a frame is in, so that a view can put the user's own line first.

use heapsplit_profile::RustShim;

use crate::labels::bare_name;
use crate::place::Place;

/// Without line tables, only the name says whose a function is.
const STANDARD_NAMES: &[&str] = &[
    "(",
    "0x",
    "_start",
    "__libc_",
    "std::",
    "core::",
    "alloc::",
    "__gnu_cxx::",
];
/// A function with one of these in its name, such as `zmalloc`, only passes a request on.
const WRAPPER_NAMES: &[&str] = &["malloc", "calloc", "realloc", "operator new"];
const DEPENDENCY_FOLDERS: &[&str] = &["/registry/src/", "/git/checkouts/", "/usr/include/"];

/// From the most to the least use to the reader.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Author {
    /// The crate that has `main`.
    Program,
    /// Other code that is built from the user's own tree.
    Other,
    Dependency,
    /// A standard library, or a wrapper around the allocator.
    Standard,
    /// What is inside this frame is the program's `#[global_allocator]`.
    RustAllocator,
}

impl Author {
    /// One for each of a program's places.
    pub fn of_each<'a>(places: impl Iterator<Item = &'a Place> + Clone) -> Vec<Self> {
        let main = places.clone().find(|it| it.function.ends_with("::main"));
        places.map(|it| Self::of(it, main)).collect()
    }

    /// Whether the user is unlikely to edit it.
    pub fn is_library(self) -> bool {
        self >= Self::Dependency
    }

    fn of(place: &Place, main: Option<&Place>) -> Self {
        let (name, file) = (place.function.trim_start_matches('<'), &place.file);
        let is_standard = file.is_empty() && STANDARD_NAMES.iter().any(|it| name.starts_with(it))
            || file.starts_with("/rustc/")
            || file.starts_with("library/")
            || file.contains("/rustlib/")
            || file.contains("include/c++/")
            || name.starts_with("hashbrown::");
        let is_packaged =
            !place.package.is_empty() && main.is_none_or(|it| it.package != place.package);
        match main.and_then(|it| it.function.strip_suffix("main")) {
            _ if RustShim::named(name.as_bytes()).is_some() => Self::RustAllocator,
            _ if is_standard || is_wrapper(name) => Self::Standard,
            Some(program) if name.starts_with(program) => Self::Program,
            _ if is_packaged || DEPENDENCY_FOLDERS.iter().any(|it| file.contains(it)) => {
                Self::Dependency
            }
            _ => Self::Other,
        }
    }
}

fn is_wrapper(name: &str) -> bool {
    let name = bare_name(name);
    WRAPPER_NAMES.iter().any(|it| name.contains(it))
}

/// The frames of a stack, innermost first, that lie outside the program's allocator.
pub(crate) fn outside_allocator<'a>(stack: &'a [u32], authors: &[Author]) -> &'a [u32] {
    let is_allocator = |&frame: &u32| authors[frame as usize] == Author::RustAllocator;
    stack.rsplit(is_allocator).next().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use heapsplit_profile::{Frame, FunctionTag, ProfileBuilder};

    use super::*;

    #[test]
    fn dependencies_the_standard_library_and_wrappers_are_libraries() {
        let cases = [
            ("shop::main", "shop-2.0.0", "src/main.rs", false),
            ("store::put", "shop-2.0.0", "src/lib.rs", false),
            ("log_2::write", "log-2", "src/lib.rs", false),
            ("tokio::spawn", "tokio-1.55.0", "src/lib.rs", true),
            (
                "alloc::vec::Vec<T>::push",
                "",
                "library/alloc/src/vec.rs",
                true,
            ),
            ("zmalloc", "", "zmalloc.c", true),
            ("grow(realloc_policy)", "", "table.cc", false),
        ];
        let mut builder = ProfileBuilder::new();
        let frames = cases.map(|(name, folder, file, _)| {
            let function = builder.function(name);
            builder.tag_function(function, &FunctionTag::new(name, folder).to_string());
            let frame = builder.frame(Frame::new(function, 1, 1));
            builder.locate(frame, file, 1);
            frame
        });
        let profile = builder.finish();
        let places = frames.map(|it| Place::of_frame(&profile, it));
        for (author, case) in Author::of_each(places.iter()).into_iter().zip(cases) {
            assert_eq!(author.is_library(), case.3, "{}", case.0);
        }
    }
}
