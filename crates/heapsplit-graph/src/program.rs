//! The client's description of its functions and calls.

use crate::{CallId, Error, FunctionId};

/// A function, and what may be done to it.
///
/// By default it can be copied and edited, and all its callers are in the [`Program`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function {
    name: String,
    size: u32,
    entry: bool,
    copyable: bool,
    editable: bool,
}

impl Function {
    /// A function whose every copy costs `size`, usually its instruction count.
    pub fn new(name: impl Into<String>, size: u32) -> Self {
        Self {
            name: name.into(),
            size,
            entry: false,
            copyable: true,
            editable: true,
        }
    }

    /// Says whether it has unknown callers, being exported or address-taken. They get the original.
    #[must_use]
    pub fn entry(mut self, entry: bool) -> Self {
        self.entry = entry;
        self
    }

    /// Says whether it can be copied. If not, every context runs in the original.
    #[must_use]
    pub fn copyable(mut self, copyable: bool) -> Self {
        self.copyable = copyable;
        self
    }

    /// Says whether the original can be edited. If not, say because the linker may swap it for
    /// another definition, only its copies get hints and new call targets.
    #[must_use]
    pub fn editable(mut self, editable: bool) -> Self {
        self.editable = editable;
        self
    }

    /// The name shown in dumps.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The cost of one copy.
    pub fn size(&self) -> u32 {
        self.size
    }

    /// See [`entry`](Self::entry).
    pub fn is_entry(&self) -> bool {
        self.entry
    }

    /// See [`copyable`](Self::copyable).
    pub fn is_copyable(&self) -> bool {
        self.copyable
    }

    /// See [`editable`](Self::editable).
    pub fn is_editable(&self) -> bool {
        self.editable
    }
}

/// What a call reaches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Callee {
    /// The allocator. Such a call can carry a hint.
    Allocator,
    /// One function of the program.
    Direct(FunctionId),
    /// A function pointer. The call can be *promoted*: compare the pointer with an original and,
    /// if they are equal, call a copy. Its targets are learnt from the contexts.
    Indirect,
    /// Anything that cannot be redirected, so it always reaches an original.
    Opaque,
}

/// The functions and calls that contexts run through.
///
/// Describe every direct call between the functions, profiled or not, or mark the callee as an
/// [entry](Function::entry): the planner may repurpose an original whose callers it knows.
#[derive(Clone, Debug, Default)]
pub struct Program {
    functions: Vec<Function>,
    calls_in: Vec<Vec<CallId>>,
    // Two tables, since walking a context reads only the first.
    callers: Vec<FunctionId>,
    callees: Vec<Callee>,
}

impl Program {
    /// A program with no functions.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a function.
    pub fn add_function(&mut self, function: Function) -> FunctionId {
        self.functions.push(function);
        self.calls_in.push(Vec::new());
        FunctionId(self.functions.len() as u32 - 1)
    }

    /// Adds a call in the body of `caller`.
    ///
    /// # Errors
    /// If either function is not in this program.
    pub fn add_call(&mut self, caller: FunctionId, callee: Callee) -> Result<CallId, Error> {
        if let Callee::Direct(target) = callee {
            self.function(target)
                .ok_or(Error::UnknownFunction(target))?;
        }
        let call = CallId(self.callers.len() as u32);
        self.calls_in
            .get_mut(caller.index())
            .ok_or(Error::UnknownFunction(caller))?
            .push(call);
        self.callers.push(caller);
        self.callees.push(callee);
        Ok(call)
    }

    /// Every function, in order of creation.
    pub fn functions(&self) -> impl ExactSizeIterator<Item = (FunctionId, &Function)> {
        self.functions
            .iter()
            .enumerate()
            .map(|(index, each)| (FunctionId(index as u32), each))
    }

    /// The function with this id.
    pub fn function(&self, function: FunctionId) -> Option<&Function> {
        self.functions.get(function.index())
    }

    /// The calls in the body of `function`, in order of creation.
    pub fn calls_in(&self, function: FunctionId) -> &[CallId] {
        self.calls_in
            .get(function.index())
            .map_or(&[], Vec::as_slice)
    }

    /// The function that holds `call`, and what the call reaches.
    pub fn call(&self, call: CallId) -> Option<(FunctionId, Callee)> {
        Some((*self.callers.get(call.index())?, self.callees[call.index()]))
    }

    /// The summed size of all functions.
    pub fn size(&self) -> u64 {
        self.functions
            .iter()
            .map(|function| u64::from(function.size))
            .sum()
    }

    pub(crate) fn check_path(&self, frames: &[CallId]) -> Result<(), Error> {
        for pair in frames.windows(2) {
            self.check_step(pair[0], pair[1])?;
        }
        let &last = frames.last().ok_or(Error::NoAllocation)?;
        match self.call(last).ok_or(Error::UnknownCall(last))? {
            (_, Callee::Allocator) => Ok(()),
            _ => Err(Error::NoAllocation),
        }
    }

    pub(crate) fn check_step(&self, outer: CallId, inner: CallId) -> Result<(), Error> {
        let (_, callee) = self.call(outer).ok_or(Error::UnknownCall(outer))?;
        let (function, _) = self.call(inner).ok_or(Error::UnknownCall(inner))?;
        match callee {
            Callee::Allocator => Err(Error::BrokenPath(outer, inner)),
            Callee::Direct(target) if target != function => Err(Error::BrokenPath(outer, inner)),
            _ => Ok(()),
        }
    }

    // The rest take ids that were checked on their way in.

    pub(crate) fn function_count(&self) -> usize {
        self.functions.len()
    }

    pub(crate) fn call_count(&self) -> usize {
        self.callers.len()
    }

    pub(crate) fn get(&self, function: FunctionId) -> &Function {
        &self.functions[function.index()]
    }

    pub(crate) fn caller(&self, call: CallId) -> FunctionId {
        self.callers[call.index()]
    }

    pub(crate) fn callee(&self, call: CallId) -> Callee {
        self.callees[call.index()]
    }

    pub(crate) fn direct_calls(
        &self,
        function: FunctionId,
    ) -> impl Iterator<Item = (CallId, FunctionId)> {
        self.calls_in(function)
            .iter()
            .filter_map(|&call| match self.callee(call) {
                Callee::Direct(callee) => Some((call, callee)),
                _ => None,
            })
    }
}
