//! The frames that each call would leave in a profile: its own, then one for each inlining.

use heapsplit_profile::{base_name, guid};
use rustc_hash::FxHashMap;

use crate::Module;
use crate::metadata::field_node;
use crate::sites::MAX_NESTING;

/// For each call of the module, its *spots*, innermost first. A spot is a call in the source,
/// numbered densely; inlining and unrolling put one spot in many chains.
#[derive(Default)]
pub(crate) struct Chains {
    spots: Vec<u32>,
    ends: Vec<u32>,
}

impl Chains {
    pub fn of(&self, call: usize) -> &[u32] {
        let start = call
            .checked_sub(1)
            .map_or(0, |previous| self.ends[previous]);
        &self.spots[start as usize..self.ends[call] as usize]
    }

    pub(super) fn push(&mut self, chain: impl IntoIterator<Item = u32>) {
        self.spots.extend(chain);
        self.ends.push(self.spots.len() as u32);
    }
}

/// One level of a debug location.
#[derive(Clone, Copy)]
pub(crate) struct SourceFrame {
    pub function: u64,
    /// From the function's first line, cut to 16 bits as LLVM does.
    pub line_offset: u32,
    pub column: u32,
    pub line: u32,
    pub scope: u32,
}

pub(super) const LINE_OFFSET_MASK: u32 = 0xffff;

/// Reads debug locations, remembering each scope's function.
pub(crate) struct DebugFrames<'m> {
    module: &'m Module<'m>,
    /// The GUID and first line.
    functions: FxHashMap<u32, (u64, u32)>,
    /// Whether to hash names without the suffixes that optimisers add, as profiles do.
    strip_suffixes: bool,
}

impl<'m> DebugFrames<'m> {
    pub fn new(module: &'m Module<'m>, strip_suffixes: bool) -> Self {
        Self {
            module,
            functions: FxHashMap::default(),
            strip_suffixes,
        }
    }

    pub fn function(&mut self, scope: u32) -> (u64, u32) {
        *self.functions.entry(scope).or_insert_with(|| {
            let subprogram = self.module.subprogram_of(scope);
            let (name, line) = subprogram
                .map(|it| self.module.subprogram_name(it))
                .unwrap_or_default();
            (
                guid(
                    if self.strip_suffixes {
                        base_name(&name)
                    } else {
                        &name
                    }
                    .as_bytes(),
                ),
                line,
            )
        })
    }

    pub fn chain(&mut self, mut next: Option<u32>) -> impl Iterator<Item = SourceFrame> {
        let frames = std::iter::from_fn(move || {
            let [line, column, scope, outer] = self
                .module
                .fields(next?, ["line", "column", "scope", "inlinedAt"]);
            next = field_node(outer);
            let (scope, line) = (field_node(scope)?, self.module.field_number(line));
            let (function, first_line) = self.function(scope);
            let line_offset = line.wrapping_sub(first_line) & LINE_OFFSET_MASK;
            Some(SourceFrame {
                function,
                line_offset,
                column: self.module.field_number(column),
                line,
                scope,
            })
        });
        frames.take(MAX_NESTING)
    }
}
