//! The module as the planner sees it, and the way back from the planner's ids.

use std::sync::Arc;

use heapsplit_graph::{CallId, Callee, Function, FunctionId, Program};
use rustc_hash::FxHashMap;

use crate::matching::Chains;
use crate::module::{Call, Linkage, Target};
use crate::{Allocators, Error, Module, Obstacle};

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
    pub(crate) ends_context: Vec<bool>,
    pub(crate) basis: Basis,
    /// The length of the module's text.
    module_size: usize,
}

/// Where the contexts come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Basis {
    Annotations,
    /// It may be of another build, and it overrides the hints that the module has.
    Profile,
}

impl Sites {
    pub(crate) fn describe(
        module: &Module<'_>,
        allocators: &Allocators,
        chains: &Chains,
        basis: Basis,
    ) -> Result<Self, Error> {
        let callees = callees(module, allocators);
        let mut program = functions(module, &callees);
        let (mut id_of, mut first_call) = (Vec::with_capacity(callees.len()), Vec::new());
        for (function, index) in module.functions.iter().zip(0..) {
            let mut alike = FxHashMap::default();
            for at in function.calls.clone() {
                let (call, chain) = (&module.calls[at], chains.of(at));
                let annotation = call.memprof.map(|it| it.node);
                let key = (
                    chain,
                    call.target,
                    annotation,
                    call.value_profile,
                    call.marked_tail,
                );
                id_of.push(
                    match (callees[at], alike.get(&key).filter(|_| !chain.is_empty())) {
                        (None, _) => None,
                        (Some(_), Some(&id)) => Some(id),
                        (Some(callee), None) => {
                            let id = program.add_call(FunctionId::new(index), callee)?;
                            first_call.push(at as u32);
                            alike.insert(key, id);
                            Some(id)
                        }
                    },
                );
            }
        }
        Ok(Self {
            program: Arc::new(program),
            id_of,
            ends_context: vec![false; first_call.len()],
            first_call,
            basis,
            module_size: module.text.len(),
        })
    }

    /// Catches a mix-up of modules, though not one between two of the very same size and shape.
    pub(crate) fn seem_made_for(&self, module: &Module<'_>) -> bool {
        self.module_size == module.text.len()
            && self.id_of.len() == module.calls.len()
            && self.program.functions().len() == module.functions.len()
    }

    pub(crate) fn ids(&self) -> impl Iterator<Item = CallId> + use<> {
        (0..self.first_call.len() as u32).map(CallId::new)
    }

    /// The position in the module of the first call with this id.
    pub(crate) fn first_call(&self, id: CallId) -> usize {
        self.first_call[id.index()] as usize
    }

    /// The same call, for an id and a module that come from a client.
    pub(crate) fn call_in<'m>(&self, module: &'m Module<'_>, id: CallId) -> Option<&'m Call> {
        module.calls.get(*self.first_call.get(id.index())? as usize)
    }

    pub(crate) fn allocates(&self, id: CallId) -> bool {
        matches!(self.program.call(id), Some((_, Callee::Allocator)))
    }
}

/// What each call of the module reaches, or `None` if it leaves without allocating.
fn callees(module: &Module<'_>, allocators: &Allocators) -> Vec<Option<Callee>> {
    let symbols = module.symbols.iter();
    let allocates: Vec<_> = symbols.map(|it| allocators.contains(it.name)).collect();
    let callee = |call: &Call| match (call.target, module.callee_function(call)) {
        _ if call.memprof.is_some() => Some(Callee::Allocator),
        (Target::Symbol(symbol), _) if allocates[symbol as usize] => Some(Callee::Allocator),
        (_, Some(function)) => Some(Callee::Direct(FunctionId::new(function))),
        (Target::Symbol(_), None) => allocators.library_calls.then_some(Callee::Allocator),
        (Target::Pointer, None) => Some(Callee::Indirect),
        (Target::Fixed, None) => Some(Callee::Opaque),
    };
    module.calls.iter().map(callee).collect()
}

/// A program with the module's functions, and no calls yet.
fn functions(module: &Module<'_>, callees: &[Option<Callee>]) -> Program {
    // The program does not show where an allocation call leads, so such a caller is unknown to it.
    let mut called_as_allocator = vec![false; module.functions.len()];
    for (call, &callee) in module.calls.iter().zip(callees) {
        if callee == Some(Callee::Allocator)
            && let Some(function) = module.callee_function(call)
        {
            called_as_allocator[function as usize] = true;
        }
    }
    let mut program = Program::new();
    for (function, index) in module.functions.iter().zip(0..) {
        let symbol = module.symbol_of(index);
        let exposed = symbol.linkage != Linkage::Local || symbol.address_taken;
        let copyable = matches!(module.obstacle(index), None | Some(Obstacle::Replaceable));
        program.add_function(
            Function::new(module.function_name(index), function.instructions)
                .entry(exposed || called_as_allocator[index as usize])
                .copyable(copyable)
                .editable(module.is_editable(index)),
        );
    }
    program
}
