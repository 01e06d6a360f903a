//! Debug locations, read as the frames that a profile would record.

use heapsplit_profile::{base_name, guid};
use rustc_hash::FxHashMap;

use crate::Module;
use crate::limits::MAX_NESTING;
use crate::metadata::field_node;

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

    /// Knows a subprogram by another id than the GUID of its name.
    pub fn rename(&mut self, subprogram: u32, id: u64) {
        let first_line = self.module.subprogram_name(subprogram).1;
        self.functions.insert(subprogram, (id, first_line));
    }

    /// The GUID and first line of the function that holds a scope.
    pub fn function(&mut self, scope: u32) -> (u64, u32) {
        let (mut passed, mut next) = (Vec::new(), Some(scope));
        let found = loop {
            let Some(scope) = next.filter(|_| passed.len() < MAX_NESTING) else {
                break (guid(b""), 0);
            };
            if let Some(&known) = self.functions.get(&scope) {
                break known;
            }
            passed.push(scope);
            if self.module.node_kind(scope) == b"DISubprogram" {
                let (name, line) = self.module.subprogram_name(scope);
                let name = if self.strip_suffixes {
                    base_name(&name)
                } else {
                    &name
                };
                break (guid(name.as_bytes()), line);
            }
            next = field_node(self.module.fields(scope, ["scope"])[0]);
        };
        self.functions
            .extend(passed.into_iter().map(|scope| (scope, found)));
        found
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
