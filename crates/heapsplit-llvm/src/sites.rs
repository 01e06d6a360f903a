//! The module as the planner sees it, and the way back from the planner's ids.

use heapsplit_graph::{CallId, Callee, Function, FunctionId, Program};
use rustc_hash::FxHashMap;

use crate::matching::Chains;
use crate::metadata::field_node;
use crate::module::{Linkage, Target};
use crate::text::{bare, unescape};
use crate::{Allocators, Error, Module, Obstacle};

/// Which calls of a [`Module`] each call of its [`Program`] stands for.
///
/// Function ids count the module's definitions in order. Calls of one function that no profile
/// could tell apart, as after loop unrolling, share one id.
#[derive(Clone, Debug)]
pub struct Sites {
    /// For each call of the module. Calls that leave it without allocating have none.
    pub(crate) id_of: Vec<Option<CallId>>,
    /// For each id, the first call of the module that has it.
    pub(crate) first_call: Vec<u32>,
    /// For each id, whether it allocates, and if so whether some context ends there.
    pub(crate) profiled: Vec<Option<bool>>,
    /// Whether hints already in the module give way.
    pub(crate) overrides_hints: bool,
}

/// A place in the source.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Location {
    /// The mangled name of the source function, which may have been inlined.
    pub function: String,
    /// The file, as the compiler was given it.
    pub file: String,
    /// 0 if the optimiser merged calls from several lines.
    pub line: u32,
    /// 0 if unknown.
    pub column: u32,
}

/// Debug scopes nest far less deeply than this, and a cycle of them must not hang.
pub(crate) const MAX_NESTING: usize = 4096;

impl Sites {
    pub(crate) fn describe(
        module: &Module<'_>,
        allocators: &Allocators,
        chains: &Chains,
    ) -> Result<(Self, Program), Error> {
        let allocates: Vec<_> = module
            .symbols
            .iter()
            .map(|it| allocators.contains(it.name))
            .collect();
        let mut called_as_allocator = vec![false; module.functions.len()];
        let callees: Vec<_> = (module.calls.iter())
            .map(|call| match (call.target, module.callee_function(call)) {
                (target, defined)
                    if call.memprof.is_some()
                        || matches!(target, Target::Symbol(it) if allocates[it as usize]) =>
                {
                    defined
                        .into_iter()
                        .for_each(|it| called_as_allocator[it as usize] = true);
                    Some(Callee::Allocator)
                }
                (_, Some(function)) => Some(Callee::Direct(FunctionId::new(function))),
                (Target::Symbol(_), None) => allocators.library_calls.then_some(Callee::Allocator),
                (Target::Pointer, None) => Some(Callee::Indirect),
                (Target::Fixed, None) => Some(Callee::Opaque),
            })
            .collect();

        let mut program = Program::new();
        for (function, index) in module.functions.iter().zip(0..) {
            let symbol = module.symbol_of(index);
            let described = Function::new(module.function_name(index), function.instructions)
                .entry(
                    symbol.linkage != Linkage::Local
                        || symbol.address_taken
                        || called_as_allocator[index as usize],
                )
                .copyable(matches!(
                    module.obstacle(index),
                    None | Some(Obstacle::Replaceable)
                ))
                .editable(module.is_editable(index));
            program.add_function(described);
        }
        let mut sites = Self {
            id_of: Vec::new(),
            first_call: Vec::new(),
            profiled: Vec::new(),
            overrides_hints: false,
        };
        for (function, index) in module.functions.iter().zip(0..) {
            let mut alike = FxHashMap::default();
            for at in function.calls.clone() {
                let (call, chain) = (&module.calls[at], chains.of(at));
                let key = (
                    chain,
                    call.target,
                    call.memprof.map(|it| it.node),
                    call.value_profile,
                    call.marked_tail,
                );
                let id = match (callees[at], alike.get(&key).filter(|_| !chain.is_empty())) {
                    (None, _) => None,
                    (Some(_), Some(&id)) => Some(id),
                    (Some(callee), None) => {
                        let id = program.add_call(FunctionId::new(index), callee)?;
                        sites.first_call.push(at as u32);
                        sites
                            .profiled
                            .push((callee == Callee::Allocator).then_some(false));
                        alike.insert(key, id);
                        Some(id)
                    }
                };
                sites.id_of.push(id);
            }
        }
        Ok((sites, program))
    }
}

impl Module<'_> {
    /// Where a call stands in the source, and then each place that it was inlined into.
    /// Empty without debug info.
    pub fn locations(&self, sites: &Sites, call: CallId) -> Vec<Location> {
        let call = sites
            .first_call
            .get(call.index())
            .and_then(|&at| self.calls.get(at as usize));
        self.locations_from(call.and_then(|call| call.location))
    }

    /// What stands in the way of copying or editing a function.
    pub fn obstacle_in(&self, function: FunctionId) -> Option<Obstacle> {
        self.functions
            .get(function.index())
            .and_then(|_| self.obstacle(function.index() as u32))
    }

    pub(crate) fn locations_from(&self, mut next: Option<u32>) -> Vec<Location> {
        let mut locations = Vec::new();
        while let Some(node) = next.filter(|_| locations.len() < MAX_NESTING) {
            let [line, column, scope, outer] =
                self.fields(node, ["line", "column", "scope", "inlinedAt"]);
            let scope = field_node(scope);
            let subprogram = scope.and_then(|scope| self.subprogram_of(scope));
            locations.push(Location {
                function: subprogram
                    .map(|it| self.subprogram_name(it).0.into_owned())
                    .unwrap_or_default(),
                file: scope.map(|scope| self.file_of(scope)).unwrap_or_default(),
                line: self.field_number(line),
                column: self.field_number(column),
            });
            next = field_node(outer);
        }
        locations
    }

    pub(crate) fn file_of(&self, scope: u32) -> String {
        let file = field_node(self.fields(scope, ["file"])[0]);
        let name = file.and_then(|file| self.fields(file, ["filename"])[0]);
        name.map(|name| unescape(bare(self.slice(name.span))).into_owned())
            .unwrap_or_default()
    }

    pub(crate) fn subprogram_of(&self, scope: u32) -> Option<u32> {
        let outer = |&scope: &u32| field_node(self.fields(scope, ["scope"])[0]);
        let mut scopes = std::iter::successors(Some(scope), outer).take(MAX_NESTING);
        scopes.find(|&scope| self.node_kind(scope) == b"DISubprogram")
    }

    /// The name that profiles know a subprogram by, and its first line.
    pub(crate) fn subprogram_name(&self, node: u32) -> (std::borrow::Cow<'_, str>, u32) {
        let [linkage_name, name, line] = self.fields(node, ["linkageName", "name", "line"]);
        let name = linkage_name
            .or(name)
            .map(|name| unescape(bare(self.slice(name.span))));
        (name.unwrap_or_default(), self.field_number(line))
    }
}
