//! Where calls stand in the source, from their debug info.

use heapsplit_decide::limits::MAX_NESTING;
use heapsplit_graph::CallId;

use crate::metadata::field_node;
use crate::text::{leading_number, saturate};
use crate::{Module, Sites};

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

/// The fields of a `DILocation`.
#[derive(Clone, Copy)]
pub(crate) struct LocationNode {
    pub line: u32,
    pub column: u32,
    pub scope: u32,
    pub inlined_at: Option<u32>,
}

impl Module<'_> {
    /// Where a call stands in the source, and then each place that it was inlined into.
    /// Empty without debug info.
    pub fn locations(&self, sites: &Sites, call: CallId) -> Vec<Location> {
        self.locations_from(sites.call_in(self, call).and_then(|call| call.location))
    }

    /// The same for a `DILocation`.
    pub(crate) fn locations_from(&self, node: Option<u32>) -> Vec<Location> {
        let first = node.and_then(|it| self.location_node(it));
        let nodes = std::iter::successors(first, |it| self.location_node(it.inlined_at?));
        let location = |node: LocationNode| {
            let names =
                (self.subprogram_of(node.scope)).map(|it| self.fields(it, ["linkageName", "name"]));
            let file = field_node(self.fields(node.scope, ["file"])[0]);
            Location {
                function: self
                    .field_text(names.and_then(|[symbol, name]| symbol.or(name)))
                    .into_owned(),
                file: self
                    .field_text(file.and_then(|it| self.fields(it, ["filename"])[0]))
                    .into_owned(),
                line: node.line,
                column: node.column,
            }
        };
        nodes.take(MAX_NESTING).map(location).collect()
    }

    fn subprogram_of(&self, scope: u32) -> Option<u32> {
        let outer = |&scope: &u32| field_node(self.fields(scope, ["scope"])[0]);
        let mut scopes = std::iter::successors(Some(scope), outer).take(MAX_NESTING);
        scopes.find(|&scope| self.node_kind(scope) == b"DISubprogram")
    }

    /// `None` if the node has no scope, and so is not a location.
    pub(crate) fn location_node(&self, node: u32) -> Option<LocationNode> {
        as_llvm_prints_it(self.slice(self.node_value(node))).or_else(|| {
            let [line, column, scope, outer] =
                self.fields(node, ["line", "column", "scope", "inlinedAt"]);
            Some(LocationNode {
                line: self.field_number(line),
                column: self.field_number(column),
                scope: field_node(scope)?,
                inlined_at: field_node(outer),
            })
        })
    }
}

/// A short cut past the lexer, since a module has a location for nearly every call.
fn as_llvm_prints_it(text: &[u8]) -> Option<LocationNode> {
    let mut rest = text.strip_prefix(b"distinct ").unwrap_or(text);
    let mut number_after = |label: &[u8]| {
        let digits = rest.strip_prefix(label)?;
        let (value, length) = leading_number(digits)?;
        rest = &digits[length..];
        Some(saturate(value))
    };
    let node = LocationNode {
        line: number_after(b"!DILocation(line: ")?,
        column: number_after(b", column: ").unwrap_or(0),
        scope: number_after(b", scope: !")?,
        inlined_at: number_after(b", inlinedAt: !"),
    };
    rest.starts_with(b")").then_some(node)
}
