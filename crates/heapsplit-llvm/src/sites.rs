//! The way from a plan's ids back to the module's calls.

use std::sync::Arc;

use heapsplit_decide::{CallIndex, Matching, Slice};
use heapsplit_graph::{CallId, Callee, FunctionId, Plan, Program};

use crate::module::{Call, Target};
use crate::{Error, Module};

/// Which calls of a [`Module`] each call of its [`Program`] stands for.
///
/// Function ids count the module's definitions in order. Calls of one function that no profile
/// could tell apart, as after loop unrolling, share one id.
#[derive(Clone, Debug)]
pub struct Sites {
    pub(crate) program: Arc<Program>,
    /// For each call of the module. Calls that leave it without allocating have none.
    pub(crate) id_of: Vec<Option<CallId>>,
    /// For each id, the first call of the module that has it.
    first_call: Vec<u32>,
    /// For each id, whether some context ends there.
    ends_context: Vec<bool>,
    /// If so, the profile overrides the hints that the module has.
    is_of_profile: bool,
    /// The length of the module's text.
    module_size: usize,
}

impl Sites {
    /// Fails unless each function and call of the matching is what the module has in its place, so
    /// that a plan for the one cannot change what the other does.
    pub(crate) fn new(module: &Module<'_>, matching: &Matching) -> Result<Self, Error> {
        let program = Arc::clone(matching.program());
        let names = (0..module.functions.len() as u32).map(|it| module.function_name(it));
        if !names.eq(program.functions().map(|it| it.1.name())) {
            return Err(Error::OtherModule);
        }
        let (mut id_of, mut first_call) = (Vec::with_capacity(module.calls.len()), Vec::new());
        for (call, at) in module.calls.iter().zip(0..) {
            let id = matching.call_id(0, CallIndex::new(at));
            if !fits(module, call, id.and_then(|it| program.call(it))) {
                return Err(Error::OtherModule);
            }
            if id.is_some_and(|it| it.index() == first_call.len()) {
                first_call.push(at);
            }
            id_of.push(id);
        }
        if program.call(CallId::new(first_call.len() as u32)).is_some() {
            return Err(Error::OtherModule);
        }
        Ok(Self {
            program,
            id_of,
            first_call,
            ends_context: matching.context_ends(),
            is_of_profile: matching.is_of_profile(),
            module_size: module.text.len(),
        })
    }

    /// Catches a mix-up of modules, though not one between two of the very same size and shape.
    pub(crate) fn seem_made_for(&self, module: &Module<'_>) -> bool {
        self.module_size == module.text.len()
            && self.id_of.len() == module.calls.len()
            && self.program.functions().len() == module.functions.len()
    }

    /// The position in the module of the first call with this id.
    pub(crate) fn first_call(&self, id: CallId) -> usize {
        self.first_call[id.index()] as usize
    }

    /// The same call, for an id and a module that come from a client.
    pub(crate) fn call_in<'m>(&self, module: &'m Module<'_>, id: CallId) -> Option<&'m Call> {
        module.calls.get(*self.first_call.get(id.index())? as usize)
    }

    /// The plan must fit the program.
    pub(crate) fn slice(&self, plan: &Plan) -> Slice {
        let planned = (&*self.program, plan);
        Slice::of_whole(planned, &self.id_of, &self.ends_context, self.is_of_profile)
    }
}

/// Whether a call is what the program describes. It describes none that leaves the module.
fn fits(module: &Module<'_>, call: &Call, described: Option<(FunctionId, Callee)>) -> bool {
    let callee = module.callee_function(call).map(FunctionId::new);
    let Some((caller, described)) = described else {
        return callee.is_none() && matches!(call.target, Target::Symbol(_));
    };
    caller == FunctionId::new(call.function)
        && match described {
            Callee::Direct(function) => callee == Some(function),
            Callee::Indirect => call.target == Target::Pointer,
            _ => true,
        }
}
