//! A call in the body of a function.

use std::sync::Arc;

use heapsplit_graph::AllocType;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::index::{FunctionIndex, ImportIndex, LocationIndex};

/// What a call names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Target {
    /// A function of the same module.
    Function(FunctionIndex),
    /// A function of another module, or of a library.
    Import(ImportIndex),
    /// A function pointer. To redirect the call, the front end compares the pointer with an
    /// original and, if they are equal, calls a copy.
    Pointer,
    /// Anything that cannot be redirected.
    Opaque,
}

/// The calling contexts that a compiler has already attached to an allocation call, as LLVM's
/// `!memprof` metadata does.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Annotations {
    /// Every context's stack, end to end.
    stacks: Vec<u64>,
    /// The length of each one's stack, its type and its bytes.
    contexts: Vec<(usize, AllocType, u64)>,
}

impl Annotations {
    /// An empty list.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a context. `stack` holds [stack ids](heapsplit_profile::stack_id), innermost first.
    /// `bytes` is 0 if it is not known.
    pub fn add(&mut self, stack: &[u64], alloc_type: AllocType, bytes: u64) {
        self.stacks.extend_from_slice(stack);
        self.contexts.push((stack.len(), alloc_type, bytes));
    }

    /// Whether the contexts' stacks are all there, which a stored list has to show.
    pub(crate) fn is_whole(&self) -> bool {
        let mut lengths = self.contexts.iter().map(|it| it.0);
        lengths.try_fold(0, usize::checked_add) == Some(self.stacks.len())
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&[u64], AllocType, u64)> {
        let mut rest = &self.stacks[..];
        self.contexts
            .iter()
            .map(move |&(length, alloc_type, bytes)| {
                let stack;
                (stack, rest) = rest.split_at(length);
                (stack, alloc_type, bytes)
            })
    }
}

/// A call. By default it does not allocate, has no place in the source, and is not a tail call.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[must_use]
pub struct Call {
    pub(crate) caller: FunctionIndex,
    pub(crate) target: Target,
    pub(crate) location: Option<LocationIndex>,
    pub(crate) comes_last: bool,
    pub(crate) marked_tail: bool,
    pub(crate) allocates: bool,
    pub(crate) may_call_back: bool,
    pub(crate) drops_hint: bool,
    /// Boxed, since most calls have none of it.
    pub(crate) earlier: Option<Box<EarlierProfile>>,
}

/// What an earlier profile left on a call when the compiler read it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct EarlierProfile {
    pub stack_ids: SmallVec<[u64; 2]>,
    /// Calls share these, so they are stored apart.
    #[serde(skip)]
    pub annotations: Option<Arc<Annotations>>,
    /// The GUIDs of a pointer's targets, and whether those are all.
    pub targets: Option<(Vec<u64>, bool)>,
}

impl Call {
    /// A call in the body of `caller`.
    pub fn new(caller: FunctionIndex, target: Target) -> Self {
        Self {
            caller,
            target,
            location: None,
            comes_last: false,
            marked_tail: false,
            allocates: false,
            may_call_back: false,
            drops_hint: false,
            earlier: None,
        }
    }

    /// Sets its place in the source. A profile's frames can match only a call that has one, or
    /// that has [stack ids](Self::stack_ids).
    pub fn at(mut self, location: LocationIndex) -> Self {
        self.location = Some(location);
        self
    }

    /// Says whether it is a call to an allocator, and so can carry a hint.
    pub fn allocates(mut self, allocates: bool) -> Self {
        self.allocates = allocates;
        self
    }

    /// Says whether the allocator that it calls may call the program in turn, as a pool with a
    /// callback does and `malloc` does not.
    pub fn may_call_back(mut self, may_call_back: bool) -> Self {
        self.may_call_back = may_call_back;
        self
    }

    /// Says whether a hint on this allocation would stop short of the allocator. Its contexts are
    /// still planned, but count as missed.
    pub fn drops_hint(mut self, drops_hint: bool) -> Self {
        self.drops_hint = drops_hint;
        self
    }

    /// Says whether its caller may return right after it. An optimiser can make such a call a jump,
    /// and the caller's frame is then missing from a profile's stacks.
    pub fn comes_last(mut self, comes_last: bool) -> Self {
        self.comes_last = comes_last;
        self
    }

    /// Says whether the optimiser has marked it as fit for that. Marked calls are tried first.
    pub fn marked_tail(mut self, marked_tail: bool) -> Self {
        self.marked_tail = marked_tail;
        self
    }

    /// Gives the [GUIDs](heapsplit_profile::guid) of the functions that its pointer was seen to
    /// reach, and says whether it reached no others.
    pub fn seen_targets(mut self, guids: Vec<u64>, are_all: bool) -> Self {
        self.earlier.get_or_insert_default().targets = Some((guids, are_all));
        self
    }

    /// Gives its frames as [stack ids](heapsplit_profile::stack_id), innermost first, as LLVM's
    /// `!callsite` metadata does.
    pub fn stack_ids(mut self, ids: &[u64]) -> Self {
        self.earlier.get_or_insert_default().stack_ids = ids.into();
        self
    }

    /// Gives the contexts that end at this allocation, for use when there is no profile. Calls that
    /// were made from one, as by unrolling a loop, should share one list.
    pub fn annotations(mut self, annotations: Arc<Annotations>) -> Self {
        self.earlier.get_or_insert_default().annotations = Some(annotations);
        self.allocates(true)
    }

    pub(crate) fn given_stack_ids(&self) -> &[u64] {
        self.earlier.as_ref().map_or(&[], |it| &it.stack_ids)
    }

    pub(crate) fn given_annotations(&self) -> Option<&Arc<Annotations>> {
        self.earlier.as_ref()?.annotations.as_ref()
    }

    pub(crate) fn given_targets(&self) -> Option<&(Vec<u64>, bool)> {
        self.earlier.as_ref()?.targets.as_ref()
    }
}
