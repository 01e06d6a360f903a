//! Which global allocator a Rust program has, and so where our heaps can go.

use heapsplit_profile::{RustShim, demangle};

use super::Program;
use crate::known::{Role, is_shim};
use crate::{Module, underlying};

/// These only allocate, so nothing but speed changes when another takes their place.
const GENERAL_PURPOSE: &[&str] = &[
    "std::alloc::System",
    "jemallocator::Jemalloc",
    "tikv_jemallocator::Jemalloc",
    "mimalloc::MiMalloc",
    "mimalloc_rust::GlobalMiMalloc",
    "rpmalloc::RpMalloc",
    "snmalloc_rs::SnMalloc",
    "tcmalloc::TCMalloc",
    "tcmalloc_better::TCMalloc",
    "libc_alloc::LibcAlloc",
];
const UNNAMED: &str = "the program's own";

/// A Rust program's global allocator, by the name of its type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum GlobalAllocator {
    /// It sets none.
    Default,
    /// A general-purpose one, whose place our heaps take.
    Replaced(String),
    /// One that keeps running, with our heaps in place of the allocator that it calls.
    Wrapper {
        /// Its type.
        name: String,
        /// What it calls: `malloc`, `jemalloc` or `mimalloc`.
        under: &'static str,
    },
    /// One that finds its memory by itself. It keeps running, and its blocks get no hints.
    Foreign(String),
}

impl GlobalAllocator {
    /// Whether its code is still in our builds.
    pub fn keeps_running(&self) -> bool {
        matches!(self, Self::Wrapper { .. } | Self::Foreign(_))
    }
}

impl Program<'_> {
    /// `None` unless this is a Rust program, optimised with its shims kept apart. A library has
    /// no heaps of its own to take an allocator's place, only its host's `malloc`.
    pub fn global_allocator(&self, is_library: bool) -> Option<GlobalAllocator> {
        self.outlines.iter().find(|it| it.has_shims)?;
        let mut modules = self.outlines.iter().zip(&self.starts);
        let Some(((shim, entered), start)) =
            modules.find_map(|(outline, start)| Some((outline.shim.as_ref()?, start)))
        else {
            return Some(GlobalAllocator::Default);
        };
        if entered.iter().any(|it| it.ends_with("__rdl_alloc")) {
            return Some(GlobalAllocator::Default);
        }
        let name = entered.iter().find_map(|it| implementing_type(it));
        let name = name.unwrap_or(UNNAMED).to_owned();
        Some(match self.allocator_under(start + *shim as usize) {
            _ if !is_library && GENERAL_PURPOSE.contains(&&*name) => {
                GlobalAllocator::Replaced(name)
            }
            Some(under) => GlobalAllocator::Wrapper { name, under },
            None => GlobalAllocator::Foreign(name),
        })
    }

    /// For each module, whether it names a function of the allocator that is
    /// [under](GlobalAllocator::Wrapper) the global one.
    pub fn users_of(&self, family: &str) -> Vec<bool> {
        let modules = self.starts.windows(2);
        (modules.map(|it| (it[0]..it[1]).any(|it| self.family_of(it) == Some(family)))).collect()
    }

    fn family_of(&self, node: usize) -> Option<&'static str> {
        let entry = Some(self.entries[self.reached[node]]).filter(|it| it.body.is_none());
        underlying::family_of(entry?.name.as_bytes())
    }

    /// The allocator that a function can reach, if it is one that we can stand in for.
    fn allocator_under(&self, function: usize) -> Option<&'static str> {
        let mut seen = vec![false; self.entries.len()];
        let (mut pending, mut found) = (vec![function], None);
        while let Some(node) = pending.pop() {
            if std::mem::replace(&mut seen[node], true) {
                continue;
            }
            if let Some(family) = self.family_of(node) {
                return self.can_do_without(family).then_some(family);
            }
            if self.entries[node].body.is_none() && self.entries[node].role == Role::Allocator {
                found = Some("malloc");
            }
            pending.extend(self.calls(node, |it| &it.callees));
        }
        found
    }

    fn can_do_without(&self, family: &str) -> bool {
        let mut used = (0..self.entries.len()).filter(|&it| self.family_of(it) == Some(family));
        used.all(|it| {
            underlying::can_do_without(&self.entries[it].name, self.entries[it].address_taken)
        })
    }
}

impl Module<'_> {
    pub(super) fn has_shims(&self) -> bool {
        self.symbols.iter().any(|it| is_shim(it.name))
    }

    /// The symbol of the shim that allocates, and the functions that it enters.
    pub(super) fn allocating_shim(&self) -> Option<(u32, Vec<String>)> {
        let mut functions = 0..self.functions.len() as u32;
        let shim = functions
            .find(|&it| RustShim::named(self.symbol_of(it).name) == Some(RustShim::Alloc))?;
        Some((
            self.functions[shim as usize].symbol,
            self.entered_from(shim),
        ))
    }

    /// The functions that the calls of `function` were inlined from, outermost first, and their callees.
    fn entered_from(&self, function: u32) -> Vec<String> {
        let mut entered = Vec::new();
        for call in &self.calls[self.functions[function as usize].calls.clone()] {
            let callee = self.callee_name(call).map(String::from_utf8_lossy);
            let inlined = self.locations_from(call.location).into_iter();
            let inlined = inlined.map(|it| it.function.into());
            let names: Vec<_> = callee.into_iter().chain(inlined).collect();
            entered.extend(names.iter().rev().map(|it| demangle(it)));
        }
        entered
    }
}

/// The type in `<T as GlobalAlloc>::alloc` or `<impl GlobalAlloc for T>::alloc`, without its arguments.
fn implementing_type(function: &str) -> Option<&str> {
    const TRAIT: &str = "core::alloc::global::GlobalAlloc";
    let (before, after) = function.split_once(TRAIT)?;
    let name = match after.strip_prefix(" for ") {
        Some(name) => name,
        None => before.strip_prefix('<')?.strip_suffix(" as ")?,
    };
    name.split(['<', '>']).next()
}

#[test]
fn the_allocators_type_is_read_from_either_spelling() {
    let of = |name: &str| implementing_type(name).map(str::to_owned);
    let counting = "<app::Counting<A> as core::alloc::global::GlobalAlloc>::alloc";
    assert_eq!(of(counting).unwrap(), "app::Counting");
    let system = "std::sys::<impl core::alloc::global::GlobalAlloc for std::alloc::System>::alloc";
    assert_eq!(of(system).unwrap(), "std::alloc::System");
    assert_eq!(of("core::alloc::global::GlobalAlloc::realloc"), None);
}
