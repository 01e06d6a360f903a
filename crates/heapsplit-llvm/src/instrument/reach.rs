//! Which calls can lead to an allocation. The others need no probes and no care for scopes.

use heapsplit_profile::RustShim;

use super::glibc::is_among;
use super::jumps::Jumps;
use crate::module::{Call, Linkage, Target};
use crate::{Allocators, Module};

/// Common library functions that neither allocate nor call back.
pub(super) const PLAIN: &[&str] = &[
    "memcpy",
    "mempcpy",
    "memmove",
    "memset",
    "memcmp",
    "bcmp",
    "memchr",
    "strlen",
    "strcmp",
    "strncmp",
    "strchr",
    "strcpy",
    "__errno_location",
    "__ctype_b_loc",
    "__stack_chk_fail",
    "pow",
    "fmod",
];

/// libstdc++'s functions that allocate text start with these. They hand the blocks to the
/// program, whose accesses to them are seen.
const STRING_FUNCTIONS: &[&str] = &[
    "_ZNSt7__cxx1112basic_string",
    "_ZNKSt7__cxx1112basic_string",
    "_ZStpl",
    "_ZSt7getline",
    "_ZNSt13runtime_errorC",
    "_ZNSt11logic_errorC",
];
/// These C functions do the same.
const GIVERS: &[&str] = &["asprintf", "vasprintf", "getline", "getdelim", "realpath"];

pub(crate) struct Reach {
    allocators: Vec<bool>,
    functions: Vec<bool>,
    pub jumps: Jumps,
}

pub(super) fn frees(name: &[u8]) -> bool {
    matches!(
        name,
        b"free"
            | b"free_sized"
            | b"free_aligned_sized"
            | b"cfree"
            | b"__libc_free"
            | [b'_', b'Z', b'd', b'l' | b'a', b'P', b'v', ..]
    ) || RustShim::named(name) == Some(RustShim::Dealloc)
}

impl Reach {
    pub fn new(module: &Module<'_>, allocators: &Allocators) -> Self {
        let mut reach = Self {
            allocators: module
                .symbols
                .iter()
                .map(|it| allocators.contains(it.name))
                .collect(),
            functions: vec![false; module.functions.len()],
            jumps: Jumps::new(module),
        };
        let mut callers = vec![Vec::new(); module.functions.len()];
        let mut pending = Vec::new();
        for call in &module.calls {
            if reach.may_allocate(module, call) {
                pending.push(call.function);
            } else if let Some(callee) = module.callee_function(call) {
                callers[callee as usize].push(call.function);
            }
        }
        while let Some(function) = pending.pop() {
            reach.functions[function as usize] = true;
            pending.append(&mut callers[function as usize]);
        }
        reach
    }

    pub fn calls_allocator(&self, call: &Call) -> bool {
        matches!(call.target, Target::Symbol(symbol) if self.allocators[symbol as usize])
    }

    pub fn may_allocate(&self, module: &Module<'_>, call: &Call) -> bool {
        match (module.callee_name(call), module.callee_function(call)) {
            _ if self.calls_allocator(call) => true,
            (Some(name), _) if frees(name) => false,
            (_, Some(function)) => self.functions[function as usize],
            (Some(name), None) => !is_among(name, PLAIN),
            (None, None) => true,
        }
    }

    /// Whether the call enters a library that may keep blocks, and use them unseen.
    pub fn enters_library(&self, module: &Module<'_>, call: &Call) -> bool {
        let gives_blocks = |name: &[u8]| {
            STRING_FUNCTIONS
                .iter()
                .any(|it| name.starts_with(it.as_bytes()))
                || is_among(name, GIVERS)
        };
        module.callee_function(call).is_none()
            && !self.calls_allocator(call)
            && self.may_allocate(module, call)
            && !module.callee_name(call).is_none_or(gives_blocks)
    }

    /// Whether outside code can call the function, and it may then allocate.
    pub fn is_callback(&self, module: &Module<'_>, function: u32) -> bool {
        let symbol = module.symbol_of(function);
        self.functions[function as usize]
            && (symbol.address_taken || symbol.linkage != Linkage::Local)
    }
}
