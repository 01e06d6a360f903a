//! What a front end says of one module. Nothing here knows an IR.

mod call;
mod function;
mod index;
mod source;
mod stored;

pub use call::{Annotations, Call, Target};
use function::{Alias, HintlessAllocator};
pub use function::{Function, Import, Linkage};
use heapsplit_graph::AllocType;
pub use index::{CallIndex, FileIndex, FunctionIndex, ImportIndex, LocationIndex, SourceIndex};
use serde::{Deserialize, Serialize};
pub(crate) use source::File;
pub use source::{Location, Position, Source};

use crate::Digest;

/// Profiles cut a line's offset in its function to 16 bits, as LLVM does.
pub(crate) const LINE_OFFSET_MASK: u32 = 0xffff;

/// One module's functions, and their calls with the places in the source that those come from.
///
/// List every call, profiled or not: the planner may repurpose a function whose callers it knows.
/// Each kind of index counts from 0 in order of adding, so a call can name a function that is
/// added later. [`decide`](crate::decide) checks that every index is there in the end.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Summary {
    pub(crate) name: String,
    pub(crate) digest: Digest,
    pub(crate) functions: Vec<Function>,
    pub(crate) imports: Vec<Import>,
    pub(crate) aliases: Vec<Alias>,
    pub(crate) calls: Vec<Call>,
    pub(crate) files: Vec<File>,
    pub(crate) sources: Vec<Source>,
    pub(crate) locations: Vec<Location>,
    pub(crate) allocators: Vec<String>,
    pub(crate) hintless_allocators: Vec<HintlessAllocator>,
    pub(crate) settled_hints: Vec<AllocType>,
    pub(crate) hints_library_calls: bool,
}

/// Adds to a table, and returns the position.
fn add<T>(table: &mut Vec<T>, item: T) -> u32 {
    table.push(item);
    table.len() as u32 - 1
}

impl Summary {
    /// An empty summary. `name` is what to call the module in an error.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            ..Self::default()
        }
    }

    /// What the module is called.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Changes what the module is called.
    pub fn set_name(&mut self, name: impl Into<String>) {
        self.name = name.into();
    }

    /// Says which version of the module this is of. Its [slice](crate::Slice) gets the same digest.
    pub fn set_digest(&mut self, digest: Digest) {
        self.digest = digest;
    }

    /// Which version of the module this is of.
    pub fn digest(&self) -> Digest {
        self.digest
    }

    /// Whether some call has a location or stack ids, by which to match a profile.
    pub fn has_locations(&self) -> bool {
        (self.calls.iter()).any(|it| it.location.is_some() || !it.given_stack_ids().is_empty())
    }

    /// Whether some call has [annotations](Call::annotations).
    pub fn has_annotations(&self) -> bool {
        self.calls.iter().any(|it| it.given_annotations().is_some())
    }

    /// Adds a function that the module defines.
    pub fn add_function(&mut self, function: Function) -> FunctionIndex {
        FunctionIndex(add(&mut self.functions, function))
    }

    /// Adds a function that the module only names.
    pub fn add_import(&mut self, import: Import) -> ImportIndex {
        ImportIndex(add(&mut self.imports, import))
    }

    /// Adds another name by which other modules can call a function, if the linker must keep it.
    pub fn add_alias(&mut self, symbol: impl Into<String>, function: FunctionIndex) {
        let symbol = symbol.into();
        self.aliases.push(Alias { symbol, function });
    }

    /// Adds a call. Add those of one function one after another.
    pub fn add_call(&mut self, call: Call) -> CallIndex {
        CallIndex(add(&mut self.calls, call))
    }

    /// Adds a source file. `name` is as the compiler was given it, and may be relative to `folder`.
    pub fn add_file(&mut self, folder: impl Into<String>, name: impl Into<String>) -> FileIndex {
        let (folder, name) = (folder.into(), name.into());
        FileIndex(add(&mut self.files, File { folder, name }))
    }

    /// Adds a function of the source.
    pub fn add_source(&mut self, source: Source) -> SourceIndex {
        SourceIndex(add(&mut self.sources, source))
    }

    /// Adds a place in the source.
    pub fn add_location(&mut self, location: Location) -> LocationIndex {
        LocationIndex(add(&mut self.locations, location))
    }

    /// Names an allocator. A profile's frames in it, and in whatever it calls, are passed over.
    pub fn add_allocator(&mut self, symbol: impl Into<String>) {
        self.allocators.push(symbol.into());
    }

    /// Names an allocator that the module exports with no form that takes a hint. Every
    /// [slice](crate::Slice::hintless_allocators) lists it, since the modules that call it see only
    /// a declaration. `drops_hints` stands for [`Call::drops_hint`] on each of their calls.
    pub fn add_hintless_allocator(&mut self, symbol: impl Into<String>, drops_hints: bool) {
        self.hintless_allocators.push(HintlessAllocator {
            symbol: symbol.into(),
            drops_hints,
        });
    }

    /// Notes that one more call has its hint already, as where all its contexts agreed. This is
    /// for reports, and does not affect the plan.
    pub fn add_settled_hint(&mut self, hint: AllocType) {
        self.settled_hints.push(hint);
    }

    /// The hints that calls [have already](Self::add_settled_hint).
    pub fn settled_hints(&self) -> &[AllocType] {
        &self.settled_hints
    }

    /// Says whether the front end can hint any call to a function that no summary defines, for
    /// whatever that function allocates. It counts only if every summary says so.
    pub fn set_hints_library_calls(&mut self, enabled: bool) {
        self.hints_library_calls = enabled;
    }

    // The rest take indexes that have been checked.

    /// The location, and then each one that it was inlined at.
    pub(crate) fn inlining(&self, from: Option<LocationIndex>) -> impl Iterator<Item = &Location> {
        let at = |index: LocationIndex| &self.locations[index.index()];
        std::iter::successors(from.map(at), move |it| it.inlined_at.map(at))
    }

    pub(crate) fn source_of(&self, location: &Location) -> &Source {
        &self.sources[location.source.index()]
    }

    /// The location's line, as a profile counts it.
    pub(crate) fn line_offset(&self, location: &Location) -> u32 {
        let first_line = self.source_of(location).first_line;
        location.line.wrapping_sub(first_line) & LINE_OFFSET_MASK
    }

    pub(crate) fn file_index(&self, location: &Location) -> Option<FileIndex> {
        location.file.or(self.source_of(location).file)
    }

    /// A file with an empty name, if it is not known.
    pub(crate) fn file(&self, file: Option<FileIndex>) -> &File {
        static UNKNOWN: File = File {
            folder: String::new(),
            name: String::new(),
        };
        file.map_or(&UNKNOWN, |it| &self.files[it.index()])
    }

    pub(crate) fn position(&self, location: &Location) -> Position<'_> {
        Position {
            function: &self.source_of(location).symbol,
            file: &self.file(self.file_index(location)).name,
            line: location.line,
            column: location.column,
        }
    }
}
