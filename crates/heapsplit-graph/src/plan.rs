//! The planner's answer, as plain data.

use serde::{Deserialize, Serialize};

use crate::{AllocType, CallId, Callee, Context, ContextId, Error, FunctionId, Node, Program};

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

/// What the planner may assume about a path that no context lists.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Unlisted {
    /// It hardly runs, so it may share any copy. Right for a whole profile; makes few copies.
    #[default]
    Free,
    /// It may be busy, so it must get no hint. Right when not-cold contexts have been pruned.
    NotCold,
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

    /// One copy of `function`. Unlike indexing [`copies`](Self::copies), this cannot panic. It is
    /// `None` also for the original of a function that the plan leaves alone.
    pub fn copy(&self, function: FunctionId, copy: u32) -> Option<&CopyPlan> {
        self.copies(function).get(copy as usize)
    }

    /// The hint that a path of calls, outermost first, reaches from the original of its first
    /// function. For a context, pass its [`frames`](Context::frames).
    ///
    /// # Errors
    /// If the frames are not a path through `program` that ends in an allocation.
    pub fn hint_for(&self, program: &Program, frames: &[CallId]) -> Result<AllocType, Error> {
        program.check_path(frames)?;
        let context = Context::new(frames, AllocType::NotCold, 0);
        Ok(self.trace(program, context, |_, _| {}))
    }

    /// The copy of `callee` that a call reaches.
    pub(crate) fn target(&self, program: &Program, node: Node, callee: FunctionId) -> u32 {
        let body = self.copy(program.caller(node.call()), node.copy());
        body.map_or(0, |body| body.target(node.call(), callee))
    }

    /// The hint that an allocation passes.
    pub(crate) fn hint(&self, program: &Program, node: Node) -> AllocType {
        let body = self.copy(program.caller(node.call()), node.copy());
        body.map_or(AllocType::NotCold, |body| body.hint(node.call()))
    }

    /// One copy of `function`, which is added if the plan does not list it yet.
    pub(crate) fn copy_mut(&mut self, function: FunctionId, copy: u32) -> &mut CopyPlan {
        let copies = &mut self.functions[function.index()].copies;
        copies.resize(copies.len().max(copy as usize + 1), CopyPlan::default());
        &mut copies[copy as usize]
    }

    /// The copy that a context is shown to start in. An open one also applies in all the others.
    pub(crate) fn first_copy(&self, program: &Program, context: Context<'_>) -> u32 {
        match context.open {
            true => self.functions[program.caller(context.frames[0]).index()].fallback,
            false => 0,
        }
    }

    /// Visits the copy that `context` runs in at each of its frames, and returns its hint.
    pub(crate) fn trace(
        &self,
        program: &Program,
        context: Context<'_>,
        visit: impl FnMut(FunctionId, u32),
    ) -> AllocType {
        let start = self.first_copy(program, context);
        self.hint(program, self.end_from(program, context, start, visit))
    }

    /// Follows `context` from a copy of its first function, and returns the allocation it reaches.
    pub(crate) fn end_from(
        &self,
        program: &Program,
        context: Context<'_>,
        mut copy: u32,
        mut visit: impl FnMut(FunctionId, u32),
    ) -> Node {
        let mut function = program.caller(context.frames[0]);
        for pair in context.frames.windows(2) {
            visit(function, copy);
            let callee = program.caller(pair[1]);
            copy = (self.copy(function, copy)).map_or(0, |body| body.target(pair[0], callee));
            function = callee;
        }
        visit(function, copy);
        Node::new(context.allocation(), copy)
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
        self.listed_hint(call).unwrap_or_default()
    }

    pub(crate) fn listed_hint(&self, call: CallId) -> Option<AllocType> {
        let found = self.hints.binary_search_by_key(&call, |hint| hint.call);
        found.ok().map(|index| self.hints[index].alloc_type)
    }

    /// The routes of one call. Only an indirect call can have several.
    pub(crate) fn routes_of(&self, call: CallId) -> impl Iterator<Item = &Route> {
        let first = self.routes.partition_point(|route| route.call < call);
        (self.routes[first..].iter()).take_while(move |route| route.call == call)
    }

    pub(crate) fn set_target(&mut self, call: CallId, callee: FunctionId, copy: u32) {
        match (self.routes).binary_search_by_key(&(call, callee), |it| (it.call, it.callee)) {
            Ok(index) => self.routes[index].copy = copy,
            Err(index) => self.routes.insert(index, Route { call, callee, copy }),
        }
    }

    pub(crate) fn set_hint(&mut self, call: CallId, alloc_type: AllocType) {
        match self.hints.binary_search_by_key(&call, |hint| hint.call) {
            Ok(index) => self.hints[index].alloc_type = alloc_type,
            Err(index) => self.hints.insert(index, Hint { call, alloc_type }),
        }
    }

    pub(crate) fn is_unedited(&self) -> bool {
        self.routes.is_empty() && self.hints.is_empty()
    }
}
