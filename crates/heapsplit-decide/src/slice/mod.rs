//! One module's part of a plan, in that module's own indexes.

mod cut;

pub(crate) use cut::Cutter;
use heapsplit_graph::AllocType;
use serde::{Deserialize, Serialize};

use crate::stored::{Format, StoredError};
use crate::{CallIndex, Digest, FunctionIndex};

const FORMAT: Format = Format {
    name: "slice",
    version: 1,
};

/// What stands between a [stem](Names::stem) and a copy's number.
pub const COPY_INFIX: &str = ".memprof.";

/// All that a front end needs to rewrite one module. It says nothing else of the others, so an
/// edit to one of them seldom changes it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Slice {
    digest: Digest,
    function_count: u32,
    call_count: u32,
    is_of_profile: bool,
    program_has_hints: bool,
    program_hints_library_calls: bool,
    hintless_allocators: Vec<String>,
    allocations: Vec<Allocation>,
    changes: Vec<FunctionChange>,
    outside: Vec<Names>,
}

/// A call that can carry a hint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Allocation {
    /// The call.
    pub call: CallIndex,
    /// Whether some context ends there. If not, nothing is known of it.
    pub ends_context: bool,
}

/// What becomes of one function.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FunctionChange {
    /// The function.
    pub function: FunctionIndex,
    /// The names that its module must give it. With none, the front end chooses.
    pub names: Option<Names>,
    /// The original, and then each copy.
    pub versions: Vec<Version>,
}

/// The names on which all modules agree for a function and its copies.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Names {
    /// What to compare a pointer with.
    pub original: String,
    /// Whether that is a new name, which the function's module defines as a hidden alias.
    pub is_alias: bool,
    /// Whether even a direct call must compare its callee with the original first.
    pub is_checked: bool,
    /// A copy's name is this, [`COPY_INFIX`] and its number.
    pub stem: String,
}

/// A function's original, or one of its copies.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Version {
    /// Whether it is a copy that another module calls. Such a copy is hidden, and any other local.
    pub is_shared: bool,
    /// The calls that go to copies, in order. Only a call through a pointer has several.
    pub redirects: Vec<Redirect>,
    /// The calls that pass a hint, in order.
    pub hints: Vec<(CallIndex, AllocType)>,
}

/// A call that goes to a copy. For a call through a pointer, only when that leads to `callee`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Redirect {
    /// The call.
    pub call: CallIndex,
    /// The function called.
    pub callee: Home,
    /// The copy to call in place of the original.
    pub copy: u32,
}

/// Where a function's copies are defined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Home {
    /// In this module.
    Here(FunctionIndex),
    /// In another. This is a position in [`Slice::outside`].
    Outside(u32),
}

impl Slice {
    /// The [digest](crate::Summary::set_digest) of the module that it was made for.
    pub fn digest(&self) -> Digest {
        self.digest
    }

    /// How many functions and how many calls that module has. Every index is below these.
    pub fn counts(&self) -> (usize, usize) {
        (self.function_count as usize, self.call_count as usize)
    }

    /// Whether the contexts were a profile's, which overrides the hints that the module has.
    pub fn is_of_profile(&self) -> bool {
        self.is_of_profile
    }

    /// Whether a call in any module passes a hint.
    pub fn program_has_hints(&self) -> bool {
        self.program_has_hints
    }

    /// Whether one of those is a [call into a library](crate::Summary::set_hints_library_calls).
    pub fn program_hints_library_calls(&self) -> bool {
        self.program_hints_library_calls
    }

    /// The allocators that some module [exports with no form that takes a
    /// hint](crate::Summary::add_hintless_allocator). Calls to them must keep their callee.
    pub fn hintless_allocators(&self) -> &[String] {
        &self.hintless_allocators
    }

    /// The calls that can carry a hint, in order.
    pub fn allocations(&self) -> &[Allocation] {
        &self.allocations
    }

    /// The functions that are edited or copied, in order.
    pub fn changes(&self) -> &[FunctionChange] {
        &self.changes
    }

    /// The other modules' functions whose copies this one calls.
    pub fn outside(&self) -> &[Names] {
        &self.outside
    }

    /// The slice as it is stored. Later releases read it.
    pub fn to_bytes(&self) -> Vec<u8> {
        FORMAT.seal(self)
    }

    /// Reads a stored slice.
    ///
    /// # Errors
    /// If it is not one, is damaged, or comes from a later release.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, StoredError> {
        let slice: Self = FORMAT.open(bytes)?;
        (slice.is_sound().then_some(slice)).ok_or_else(|| FORMAT.damaged())
    }

    fn is_sound(&self) -> bool {
        let is_call = |call: CallIndex| call.0 < self.call_count;
        let leads_somewhere = |redirect: &Redirect| match redirect.callee {
            _ if redirect.copy == 0 => false,
            Home::Here(function) => (self.changes)
                .binary_search_by_key(&function, |it| it.function)
                .is_ok_and(|at| (redirect.copy as usize) < self.changes[at].versions.len()),
            Home::Outside(at) => (at as usize) < self.outside.len(),
        };
        let is_version = |version: &Version| {
            version.redirects.is_sorted_by_key(|it| it.call)
                && (version.redirects.iter()).all(|it| is_call(it.call) && leads_somewhere(it))
                && version.hints.is_sorted_by_key(|it| it.0)
                && version.hints.iter().all(|it| is_call(it.0))
        };
        self.allocations.iter().all(|it| is_call(it.call))
            && self.changes.is_sorted_by(|a, b| a.function < b.function)
            && self.changes.iter().all(|it| {
                it.function.0 < self.function_count
                    && !it.versions.is_empty()
                    && it.versions.iter().all(is_version)
            })
    }
}

impl Version {
    /// The copies that a call goes to.
    pub fn redirects_of(&self, call: CallIndex) -> &[Redirect] {
        let from = &self.redirects[self.redirects.partition_point(|it| it.call < call)..];
        &from[..from.partition_point(|it| it.call == call)]
    }

    /// The hint that a call passes.
    pub fn hint(&self, call: CallIndex) -> AllocType {
        let found = self.hints.binary_search_by_key(&call, |it| it.0);
        found.map_or(AllocType::NotCold, |at| self.hints[at].1)
    }
}
