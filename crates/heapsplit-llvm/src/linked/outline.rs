//! A module's call graph, and little else.

use heapsplit_decide::{CallSites, Summary};
use serde::{Deserialize, Serialize};

use crate::known::Role;
use crate::module::{Linkage, Target};
use crate::text::{Kind, Span, bare, line_end, unescape};
use crate::{Allocators, Module};

/// What a [`Program`](super::Program) reads of one module.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outline {
    /// In the order of the module's symbols, by which they name each other.
    pub(super) symbols: Vec<Entry>,
    /// The resolvers of `ifunc`s.
    pub(super) resolvers: Vec<u32>,
    /// If it defines Rust's shim for allocating: that, and the functions that it enters.
    pub(super) shim: Option<(u32, Vec<String>)>,
    pub(super) has_shims: bool,
    /// See [`CallSites::definitions`].
    pub(super) definitions: Vec<(u64, u64)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Entry {
    /// Empty if no other module can name it.
    pub name: String,
    pub role: Role,
    pub address_taken: bool,
    /// Whether code other than the modules' can name it.
    pub is_visible: bool,
    /// Whether the linker is known to keep this definition.
    pub is_kept: bool,
    /// An alias is taken for a function that only jumps to its aliasee.
    pub body: Option<Body>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Body {
    pub callees: Vec<u32>,
    pub tail_callees: Vec<u32>,
    pub calls_unknown: bool,
    pub tail_calls_pointer: bool,
}

impl Outline {
    /// Lets the recorder tell this module's static functions from others of the same name.
    pub fn note_sources(&mut self, summary: &Summary) {
        self.definitions = CallSites::definitions(summary);
    }
}

impl Module<'_> {
    /// The module's outline.
    #[doc(hidden)]
    pub fn outline(&self, allocators: &Allocators) -> Outline {
        let entry = |(symbol, id): (&crate::module::Symbol<'_>, u32)| Entry {
            name: match symbol.linkage {
                Linkage::Local => String::new(),
                _ => unescape(symbol.name).into(),
            },
            role: Role::of(symbol.name, allocators),
            address_taken: symbol.address_taken,
            is_visible: !matches!(symbol.linkage, Linkage::Local | Linkage::Hidden),
            is_kept: !matches!(symbol.linkage, Linkage::Replaceable | Linkage::Interposable),
            body: self.function_behind(id).map(|it| self.body(id, it)),
        };
        Outline {
            symbols: self.symbols.iter().zip(0..).map(entry).collect(),
            resolvers: self.resolvers(),
            shim: self.allocating_shim(),
            has_shims: self.has_shims(),
            definitions: Vec::new(),
        }
    }

    fn body(&self, symbol: u32, function: u32) -> Body {
        let (function, mut body) = (&self.functions[function as usize], Body::default());
        if function.symbol != symbol {
            (body.callees, body.tail_callees) = (vec![function.symbol], vec![function.symbol]);
            return body;
        }
        for call in &self.calls[function.calls.clone()] {
            if let Target::Symbol(callee) = call.target {
                body.callees.push(callee);
                (body.tail_callees).extend(call.may_be_tail().then_some(callee));
            } else {
                body.calls_unknown = true;
                body.tail_calls_pointer |= call.may_be_tail() && call.target == Target::Pointer;
            }
        }
        body.callees.sort_unstable();
        body.callees.dedup();
        body
    }

    fn resolvers(&self) -> Vec<u32> {
        let head = (self.functions.first()).map_or(0, |it| it.span.start as usize);
        let resolver = |at| {
            let mut tokens = self.tokens(Span::new(at, line_end(self.text, at)));
            let token = tokens.find(|it| it.kind == Kind::Global)?;
            self.symbol_ids.get(bare(self.slice(token.span))).copied()
        };
        let lines = memchr::memmem::find_iter(&self.text[..head], b" ifunc ");
        lines.filter_map(resolver).collect()
    }
}
