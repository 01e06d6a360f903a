//! The index of a module: where its functions, calls, attributes and metadata stand in the text.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::text::{Kind, Span, Token, Tokens, number, unescape};

/// A module of LLVM text IR, indexed but not copied.
pub struct Module<'t> {
    pub(crate) text: &'t [u8],
    pub(crate) symbols: Vec<Symbol<'t>>,
    pub(crate) symbol_ids: FxHashMap<&'t [u8], u32>,
    pub(crate) functions: Vec<Function>,
    /// Every call that is not to an intrinsic, in order.
    pub(crate) calls: Vec<Call>,
    /// The symbols that each function mentions, one function after another.
    pub(crate) mentions: Vec<u32>,
    /// By number. An undefined node has an empty span.
    pub(crate) nodes: Vec<Node>,
    /// What stands between the braces of each attribute group.
    pub(crate) groups: FxHashMap<u32, Span>,
    pub(crate) next_group: u32,
    /// What any rewrite makes untrue: `uselistorder` directives, and a ThinLTO summary.
    pub(crate) derived_lines: Vec<Span>,
    pub(crate) semantic_interposition: bool,
}

impl fmt::Debug for Module<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Module")
            .field("bytes", &self.text.len())
            .field("functions", &self.functions.len())
            .finish_non_exhaustive()
    }
}

pub(crate) struct Symbol<'t> {
    /// Without `@` and quotes, but still escaped.
    pub name: &'t [u8],
    /// Where it is first written, with `@` and quotes.
    pub token: Span,
    pub definition: Definition,
    /// For a function, from the word `declare` or `define` through its parameters.
    pub signature: Span,
    pub linkage: Linkage,
    pub dso_local: bool,
    /// Whether it is in a comdat that the linker may discard.
    pub in_comdat: bool,
    pub address_taken: bool,
    pub block_address_taken: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Definition {
    Missing,
    /// A variable, a declaration, or an alias of an expression.
    Other,
    Function(u32),
    Alias(u32),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Linkage {
    External,
    Local,
    /// The linker may pick another definition, which behaves the same.
    Replaceable,
    /// The linker may pick another definition, which may behave differently.
    Interposable,
    /// The linker has said that it keeps this definition, and that only bitcode names it.
    Hidden,
    /// A shared library exports it, so the loader may pick another definition.
    Preemptible,
}

impl Linkage {
    pub fn from_keyword(word: &[u8]) -> Option<Self> {
        Some(match word {
            b"external" | b"appending" => Self::External,
            b"internal" | b"private" => Self::Local,
            b"linkonce_odr" | b"weak_odr" | b"available_externally" => Self::Replaceable,
            b"linkonce" | b"weak" | b"extern_weak" | b"common" => Self::Interposable,
            _ => return None,
        })
    }
}

#[derive(Default)]
pub(crate) struct Function {
    pub symbol: u32,
    /// From `define` through the line of the closing brace.
    pub span: Span,
    pub header: Span,
    /// What follows the parameters in the header.
    pub attributes: Span,
    pub calls: Range<usize>,
    pub mentions: Range<usize>,
    pub instructions: u32,
    pub subprogram: Option<u32>,
    pub assembly_defines_symbols: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) enum Target {
    Symbol(u32),
    Pointer,
    /// Assembly, a constant expression, or a pointer that cannot be swapped for another.
    #[default]
    Fixed,
}

#[derive(Default)]
pub(crate) struct Call {
    pub function: u32,
    /// Where the instruction's first token starts.
    pub start: u32,
    pub target: Target,
    pub callee: Span,
    /// What stands between the parentheses.
    pub arguments: Span,
    /// The function attributes, starting just after the closing parenthesis.
    pub attributes: Span,
    pub marked_tail: bool,
    pub must_tail: bool,
    /// Whether a `ret` or an unconditional branch comes next.
    pub may_return_next: bool,
    pub location: Option<u32>,
    pub value_profile: Option<u32>,
    pub memprof: Option<Attachment>,
    pub callsite: Option<Attachment>,
    pub callees: Option<Attachment>,
}

impl Call {
    pub fn may_be_tail(&self) -> bool {
        self.must_tail || (self.marked_tail && self.may_return_next)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Attachment {
    pub node: u32,
    /// From the comma through the node's number.
    pub span: Span,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Node {
    /// The whole definition, with its newline.
    pub span: Span,
    /// Where the text after `=` starts.
    pub value: u32,
    pub uses: u32,
}

/// Aliases of aliases are rare, and a cycle of them must not hang.
const MAX_ALIAS_HOPS: usize = 16;

impl<'t> Module<'t> {
    /// Whether some call has `!memprof` metadata or a `"memprof"` attribute.
    pub fn has_annotations(&self) -> bool {
        self.calls
            .iter()
            .any(|call| call.memprof.is_some() || self.memprof_attribute(call).is_some())
    }

    /// How many calls have the cold attribute already. They keep it unless a profile is given.
    pub fn cold_calls(&self) -> usize {
        self.calls
            .iter()
            .filter(|call| self.memprof_attribute(call) == Some(b"\"cold\""))
            .count()
    }

    /// Whether the module defines or declares this symbol.
    pub fn has_symbol(&self, name: &str) -> bool {
        self.symbol_ids.contains_key(name.as_bytes())
    }

    /// Whether some call has a debug location or a `!callsite` id, by which to match a profile.
    pub fn has_locations(&self) -> bool {
        self.calls
            .iter()
            .any(|call| call.location.is_some() || call.callsite.is_some())
    }

    pub(crate) fn unindexed(text: &'t [u8]) -> Self {
        Self {
            text,
            symbols: Vec::new(),
            symbol_ids: FxHashMap::default(),
            functions: Vec::new(),
            calls: Vec::new(),
            mentions: Vec::new(),
            nodes: Vec::new(),
            groups: FxHashMap::default(),
            next_group: 0,
            derived_lines: Vec::new(),
            semantic_interposition: false,
        }
    }

    pub(crate) fn slice(&self, span: Span) -> &'t [u8] {
        &self.text[span.range()]
    }

    pub(crate) fn tokens(&self, span: Span) -> Tokens<'t> {
        Tokens::new(self.text, span)
    }

    pub(crate) fn symbol_of(&self, function: u32) -> &Symbol<'t> {
        &self.symbols[self.functions[function as usize].symbol as usize]
    }

    /// The function that is defined under this symbol name.
    pub(crate) fn function_named(&self, name: &[u8]) -> Option<u32> {
        match self.symbols[*self.symbol_ids.get(name)? as usize].definition {
            Definition::Function(function) => Some(function),
            _ => None,
        }
    }

    /// For a name `f.memprof.N`, this module's function `f` and the number.
    pub(crate) fn original_of(&self, name: &[u8]) -> Option<(u32, u32)> {
        let dot = memchr::memrchr(b'.', name)?;
        let original = self.function_named(name[..dot].strip_suffix(b".memprof")?)?;
        Some((original, number(&name[dot + 1..])?.try_into().ok()?))
    }

    pub(crate) fn function_name(&self, function: u32) -> Cow<'t, str> {
        unescape(self.symbol_of(function).name)
    }

    pub(crate) fn callee_name(&self, call: &Call) -> Option<&'t [u8]> {
        match call.target {
            Target::Symbol(symbol) => Some(self.symbols[symbol as usize].name),
            _ => None,
        }
    }

    pub(crate) fn is_interposable(&self, symbol: &Symbol<'_>) -> bool {
        let preemptible = self.semantic_interposition && !symbol.dso_local;
        symbol.linkage == Linkage::Interposable
            || (symbol.linkage == Linkage::External && preemptible)
    }

    /// The definition that a direct call reaches.
    pub(crate) fn callee_function(&self, call: &Call) -> Option<u32> {
        match call.target {
            Target::Symbol(id) => self.function_behind(id),
            _ => None,
        }
    }

    /// The definition that a symbol stands for, seen through aliases that the linker must keep.
    pub(crate) fn function_behind(&self, mut id: u32) -> Option<u32> {
        for _ in 0..MAX_ALIAS_HOPS {
            let symbol = &self.symbols[id as usize];
            match symbol.definition {
                Definition::Function(function) => return Some(function),
                Definition::Alias(aliasee) if !self.is_interposable(symbol) => id = aliasee,
                _ => return None,
            }
        }
        None
    }

    /// The tokens of a list of attributes, with groups expanded.
    pub(crate) fn attribute_tokens(&self, span: Span) -> impl Iterator<Item = Token> {
        self.tokens(span).flat_map(|token| match token.kind {
            Kind::Group(group) => self.tokens(self.groups.get(&group).copied().unwrap_or_default()),
            _ => self.tokens(token.span),
        })
    }

    /// The value of the call's `"memprof"` attribute, with its quotes.
    pub(crate) fn memprof_attribute(&self, call: &Call) -> Option<&'t [u8]> {
        let words = self
            .attribute_tokens(call.attributes)
            .map(|token| self.slice(token.span));
        words.skip_while(|&word| word != b"\"memprof\"").nth(2)
    }
}
