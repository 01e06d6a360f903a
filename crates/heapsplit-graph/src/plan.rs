//! The planner's answer, as plain data.

use serde::{Deserialize, Serialize};

use crate::{AllocType, CallId, Callee, Context, ContextId, FunctionId, Program, Unlisted};

/// Which copies to make, where their calls go and which hints they pass.
///
/// Copy 0 of a function is its original. Whatever a plan does not mention stays as it is: a call
/// reaches an original, and an allocation is not-cold. Applying a plan needs no graph.
///
/// A plan serialises with `serde` and carries a format version. Later releases read every
/// earlier version; a newer one is refused.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    version: Version,
    pub(crate) unlisted: Unlisted,
    pub(crate) min_share: f64,
    pub(crate) functions: Vec<FunctionPlan>,
    pub(crate) missed: Vec<Miss>,
    pub(crate) outvoted: Vec<ContextId>,
    pub(crate) growth: u64,
    pub(crate) lower_bound: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "u32", into = "u32")]
struct Version(u32);

impl From<Version> for u32 {
    fn from(version: Version) -> Self {
        version.0
    }
}

impl TryFrom<u32> for Version {
    type Error = String;

    fn try_from(found: u32) -> Result<Self, String> {
        let newest = Plan::FORMAT_VERSION;
        if (1..=newest).contains(&found) {
            return Ok(Self(found));
        }
        Err(format!(
            "plan format {found} is unknown: this release reads up to {newest}; upgrade heapsplit-graph"
        ))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct FunctionPlan {
    /// The original first. Empty if the function is untouched.
    pub copies: Vec<CopyPlan>,
    /// The copy that serves callers of which nothing is known.
    pub fallback: u32,
}

/// One copy of a function, or its original.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CopyPlan {
    pub(crate) routes: Vec<Route>,
    pub(crate) hints: Vec<Hint>,
    pub(crate) reason: CopyReason,
}

/// A call that goes to a copy. For an indirect call, only when its target is `callee`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Route {
    /// The call.
    pub call: CallId,
    /// The function called.
    pub callee: FunctionId,
    /// The copy to call instead of the original.
    pub copy: u32,
}

/// An allocation call that passes a hint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Hint {
    /// The call.
    pub call: CallId,
    /// The hint.
    pub alloc_type: AllocType,
}

/// Why a copy exists.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum CopyReason {
    /// It is the original.
    #[default]
    Original,
    /// The two contexts need different hints from one allocation call.
    Conflict(ContextId, ContextId),
    /// The context needs a hint that unlisted paths must not get.
    ApartFromUnlisted(ContextId),
    /// The original needs a change but cannot be edited.
    OriginalNotEditable,
    /// It serves paths that must not get the original's hints.
    OtherCallers,
    /// The client cloned it by hand.
    Requested,
}

/// A context that asked for a hint and stays not-cold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Miss {
    /// The context.
    pub context: ContextId,
    /// Why it gets no hint.
    pub reason: MissReason,
}

/// Why a context gets no hint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum MissReason {
    /// A context of another type has the same frames.
    Indistinguishable,
    /// It differs from other paths only above this function, which cannot be copied.
    Uncopyable(FunctionId),
    /// It runs in this function's original, which cannot be edited.
    NotEditable(FunctionId),
    /// It differs from other paths only at or above this call, which cannot be redirected.
    OpaqueCall(CallId),
    /// This function reached the limit on copies or on search work.
    CopyLimit(FunctionId),
    /// Its copies did not fit the limit on growth.
    GrowthLimit,
    /// The client's cloning left it sharing an allocation with another type.
    NotSeparated,
}

impl Plan {
    /// The format version that this release writes.
    pub const FORMAT_VERSION: u32 = 1;

    /// What promoting an indirect call for one target adds to [`growth`](Self::growth).
    pub(crate) const PROMOTION_SIZE: u64 = 2;

    pub(crate) fn new(program: &Program, functions: Vec<FunctionPlan>) -> Self {
        let mut growth = 0;
        for ((_, function), planned) in program.functions().zip(&functions) {
            growth += u64::from(function.size()) * planned.copies.len().saturating_sub(1) as u64;
            let routes = planned.copies.iter().flat_map(|copy| &copy.routes);
            let promoted = routes.filter(|route| program.callee(route.call) == Callee::Indirect);
            growth += Self::PROMOTION_SIZE * promoted.count() as u64;
        }
        Self {
            version: Version(Self::FORMAT_VERSION),
            unlisted: Unlisted::Free,
            min_share: 1.0,
            functions,
            missed: Vec::new(),
            outvoted: Vec::new(),
            growth,
            lower_bound: 0,
        }
    }

    /// The original of `function` and then its copies; empty if the plan leaves it alone.
    pub fn copies(&self, function: FunctionId) -> &[CopyPlan] {
        self.functions
            .get(function.index())
            .map_or(&[], |planned| &planned.copies)
    }

    /// How many copies the plan adds, over all functions.
    pub fn added_copies(&self) -> usize {
        self.functions
            .iter()
            .map(|planned| planned.copies.len().saturating_sub(1))
            .sum()
    }

    /// The contexts that asked for a hint and get none, in order of id.
    pub fn missed(&self) -> &[Miss] {
        &self.missed
    }

    /// The contexts that get another type's hint, because they cannot be told from contexts
    /// that hold the [share](crate::Options::min_share) of bytes. In order of id.
    pub fn outvoted(&self) -> &[ContextId] {
        &self.outvoted
    }

    /// The added size: each copy's [size](crate::Function::size), and 2 for each promoted target.
    pub fn growth(&self) -> u64 {
        self.growth
    }

    /// A growth that no plan with the same hints can stay under.
    pub fn lower_bound(&self) -> u64 {
        self.lower_bound
    }

    /// The copy that `context` runs in at each of its frames, and the hint that it reaches.
    pub(crate) fn trace(
        &self,
        program: &Program,
        context: Context<'_>,
        visit: impl FnMut(FunctionId, u32),
    ) -> AllocType {
        let first = &self.functions[program.caller(context.frames[0]).index()];
        self.trace_from(
            program,
            context,
            if context.open { first.fallback } else { 0 },
            visit,
        )
    }

    pub(crate) fn trace_from(
        &self,
        program: &Program,
        context: Context<'_>,
        mut copy: u32,
        mut visit: impl FnMut(FunctionId, u32),
    ) -> AllocType {
        let mut function = program.caller(context.frames[0]);
        for pair in context.frames.windows(2) {
            visit(function, copy);
            let callee = program.caller(pair[1]);
            copy = self
                .copies(function)
                .get(copy as usize)
                .map_or(0, |c| c.target(pair[0], callee));
            function = callee;
        }
        visit(function, copy);
        let last = self.copies(function).get(copy as usize);
        last.map_or(AllocType::NotCold, |last| last.hint(context.allocation()))
    }
}

impl CopyPlan {
    /// The calls that go to copies, sorted.
    pub fn routes(&self) -> &[Route] {
        &self.routes
    }

    /// The allocation calls that pass a hint, sorted by call.
    pub fn hints(&self) -> &[Hint] {
        &self.hints
    }

    /// Why this copy exists.
    pub fn reason(&self) -> CopyReason {
        self.reason
    }

    /// The copy of `callee` that `call` reaches from this copy.
    pub fn target(&self, call: CallId, callee: FunctionId) -> u32 {
        let found = self
            .routes
            .binary_search_by_key(&(call, callee), |r| (r.call, r.callee));
        found.map_or(0, |index| self.routes[index].copy)
    }

    /// The hint that the allocation `call` passes in this copy.
    pub fn hint(&self, call: CallId) -> AllocType {
        let found = self.hints.binary_search_by_key(&call, |hint| hint.call);
        found.map_or(AllocType::NotCold, |index| self.hints[index].alloc_type)
    }

    pub(crate) fn is_unedited(&self) -> bool {
        self.routes.is_empty() && self.hints.is_empty()
    }
}
