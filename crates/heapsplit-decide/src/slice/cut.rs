//! Cutting a plan into a slice for each module.

use std::collections::BTreeSet;

use heapsplit_graph::{CallId, Callee, CopyPlan, FunctionId, Plan, Program};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Allocation, COPY_INFIX, FunctionChange, Home, Names, Redirect, Slice, Version};
use crate::link::Extent;
use crate::{CallIndex, Digest, FunctionIndex, Linkage, Summary};

pub(crate) struct Cutter<'a> {
    pub program: &'a Program,
    pub plan: &'a Plan,
    pub extents: &'a [Extent],
    /// The summaries, linked. Only a plan that crosses modules reads their functions.
    pub whole: &'a Summary,
    /// For each call of the summaries.
    pub id_of: &'a [Option<CallId>],
    /// For each id.
    pub ends_context: &'a [bool],
    pub is_of_profile: bool,
}

/// What ThinLTO puts between a local function's name and a number, when it promotes the function.
/// Symbolisers already pass over such a suffix.
const PROMOTED_INFIX: &str = ".llvm.";

/// What the modules must agree on.
#[derive(Default)]
struct Shared {
    copies: FxHashSet<(FunctionId, u32)>,
    names: FxHashMap<FunctionId, Names>,
}

impl Slice {
    /// The slice of a program that is one module, for a plan that the client made.
    #[doc(hidden)]
    pub fn of_whole(
        (program, plan): (&Program, &Plan),
        id_of: &[Option<CallId>],
        ends_context: &[bool],
        is_of_profile: bool,
    ) -> Self {
        let extent = Extent {
            functions: 0..program.functions().len(),
            calls: 0..id_of.len(),
            digest: Digest::default(),
        };
        let cutter = Cutter {
            program,
            plan,
            extents: &[extent],
            whole: &Summary::default(),
            id_of,
            ends_context,
            is_of_profile,
        };
        cutter.slices().remove(0)
    }
}

impl Cutter<'_> {
    pub fn slices(&self) -> Vec<Slice> {
        let mut hinted = vec![false; self.ends_context.len()];
        for (_, version) in self.versions() {
            let hints = version.hints().iter().filter(|it| it.alloc_type.is_hint());
            hints.for_each(|it| hinted[it.call.index()] = true);
        }
        let mut calls = self.whole.calls.iter().zip(self.id_of);
        let hintless = self.whole.hintless_allocators.iter();
        let hintless: BTreeSet<_> = hintless.map(|it| it.symbol.clone()).collect();
        let common = Slice {
            hintless_allocators: hintless.into_iter().collect(),
            is_of_profile: self.is_of_profile,
            program_has_hints: hinted.contains(&true),
            program_hints_library_calls: calls
                .any(|(call, id)| !call.allocates && id.is_some_and(|it| hinted[it.index()])),
            ..Slice::default()
        };
        let shared = self.shared();
        let slice = |extent| self.slice(extent, &shared, common.clone());
        self.extents.iter().map(slice).collect()
    }

    fn versions(&self) -> impl Iterator<Item = (FunctionId, &CopyPlan)> {
        (self.program.functions())
            .flat_map(|(id, _)| self.plan.copies(id).iter().map(move |it| (id, it)))
    }

    fn module_of(&self, function: FunctionId) -> usize {
        (self.extents).partition_point(|it| it.functions.end <= function.index())
    }

    fn linkage(&self, function: FunctionId) -> Linkage {
        let described = self.whole.functions.get(function.index());
        described.map_or(Linkage::Local, |it| it.linkage)
    }

    fn shared(&self) -> Shared {
        let (mut copies, mut named) = (FxHashSet::default(), FxHashSet::default());
        for (caller, version) in self.versions() {
            let own = &self.extents[self.module_of(caller)].functions;
            for route in version.routes().iter().filter(|it| it.copy > 0) {
                let crosses = !own.contains(&route.callee.index());
                copies.extend(crosses.then_some((route.callee, route.copy)));
                if crosses || self.linkage(route.callee) == Linkage::Preemptible {
                    named.insert(route.callee);
                }
            }
        }
        if named.is_empty() {
            return Shared::default();
        }
        let (tags, clashing) = (self.tags(), self.clashing_symbols());
        let names = |function: FunctionId| {
            let symbol = &self.whole.functions[function.index()].symbol;
            let (linkage, clashes) = (self.linkage(function), clashing.contains(&symbol[..]));
            let is_checked = linkage == Linkage::Preemptible;
            // A module with a local function of this name could not name the original either.
            let is_alias =
                is_checked || linkage == Linkage::Local || (clashes && linkage.is_strong());
            let stem = match is_alias || clashes {
                true => format!("{symbol}{PROMOTED_INFIX}{}", tags[self.module_of(function)]),
                false => symbol.clone(),
            };
            Names {
                original: if is_alias { &stem } else { symbol }.clone(),
                is_alias,
                is_checked,
                stem,
            }
        };
        Shared {
            copies,
            names: named.into_iter().map(|it| (it, names(it))).collect(),
        }
    }

    /// A number for each module that depends on no other, unless that one is just the same.
    fn tags(&self) -> Vec<u64> {
        let mut seen = FxHashMap::default();
        let tag = |extent: &Extent| {
            let identity = self.identity(extent);
            let earlier = seen.entry(identity).and_modify(|it| *it += 1);
            identity.short().wrapping_add(*earlier.or_insert(0))
        };
        self.extents.iter().map(tag).collect()
    }

    /// What tells a module from the others. A symbol that only it defines outlasts most edits, so
    /// the slices of the modules that call its copies stay as they are.
    fn identity(&self, extent: &Extent) -> Digest {
        let functions = &self.whole.functions[extent.functions.clone()];
        // An earlier plan has then used the names that such a symbol would give.
        if functions.iter().any(|it| it.symbol.contains(COPY_INFIX)) {
            return extent.digest;
        }
        let own = functions.iter().filter(|it| it.linkage.is_strong());
        let mut lasting = own.filter(|it| !it.symbol.contains(PROMOTED_INFIX));
        (lasting.next()).map_or(extent.digest, |it| Digest::of(it.symbol.as_bytes()))
    }

    /// The symbols whose copies' plain names some module may already use, or be about to.
    fn clashing_symbols(&self) -> FxHashSet<&str> {
        let (functions, imports) = (&self.whole.functions, &self.whole.imports);
        let local = functions.iter().filter(|it| it.linkage == Linkage::Local);
        let symbols =
            (functions.iter().map(|it| &it.symbol)).chain(imports.iter().map(|it| &it.symbol));
        let copied = symbols.filter_map(|it| Some(it.rsplit_once(COPY_INFIX)?.0));
        local.map(|it| &it.symbol[..]).chain(copied).collect()
    }

    fn slice(&self, extent: &Extent, shared: &Shared, mut slice: Slice) -> Slice {
        slice.digest = extent.digest;
        slice.function_count = extent.functions.len() as u32;
        slice.call_count = extent.calls.len() as u32;
        let ids = self.id_of[extent.calls.clone()].iter().zip(0..);
        let mut calls: Vec<_> = (ids.filter_map(|(&id, at)| Some((id?, CallIndex(at))))).collect();
        for &(id, call) in &calls {
            if let Some((_, Callee::Allocator)) = self.program.call(id) {
                let ends_context = self.ends_context[id.index()];
                slice.allocations.push(Allocation { call, ends_context });
            }
        }
        calls.sort();
        let calls_with = |id: CallId| {
            let from = &calls[calls.partition_point(|it| it.0 < id)..];
            from.iter().take_while(move |it| it.0 == id).map(|it| it.1)
        };
        let own = |function: usize| FunctionIndex((function - extent.functions.start) as u32);
        let mut outside = FxHashMap::default();
        let mut home = |callee: FunctionId| match extent.functions.contains(&callee.index()) {
            true => Home::Here(own(callee.index())),
            false => Home::Outside(*outside.entry(callee).or_insert_with(|| {
                slice.outside.push(shared.names[&callee].clone());
                slice.outside.len() as u32 - 1
            })),
        };
        for function in (extent.functions.clone()).map(|it| FunctionId::new(it as u32)) {
            let version = |(planned, number): (&CopyPlan, u32)| {
                let mut version = Version {
                    is_shared: shared.copies.contains(&(function, number)),
                    ..Version::default()
                };
                for route in planned.routes().iter().filter(|it| it.copy > 0) {
                    let (callee, copy) = (home(route.callee), route.copy);
                    let redirect = |call| Redirect { call, callee, copy };
                    (version.redirects).extend(calls_with(route.call).map(redirect));
                }
                for hint in planned.hints() {
                    (version.hints).extend(calls_with(hint.call).map(|it| (it, hint.alloc_type)));
                }
                version.redirects.sort_by_key(|it| it.call);
                version.hints.sort_by_key(|it| it.0);
                version
            };
            let versions = self.plan.copies(function).iter().zip(0..).map(version);
            let versions: Vec<_> = versions.collect();
            if !versions.is_empty() {
                slice.changes.push(FunctionChange {
                    function: own(function.index()),
                    names: shared.names.get(&function).cloned(),
                    versions,
                });
            }
        }
        slice
    }
}
