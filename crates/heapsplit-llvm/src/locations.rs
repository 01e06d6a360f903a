//! Where calls stand in the source, from their debug info.

use std::borrow::Cow;

use heapsplit_graph::CallId;

use crate::limits::MAX_NESTING;
use crate::metadata::field_node;
use crate::text::{bare, unescape};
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

impl Module<'_> {
    /// Where a call stands in the source, and then each place that it was inlined into.
    /// Empty without debug info.
    pub fn locations(&self, sites: &Sites, call: CallId) -> Vec<Location> {
        let mut next = sites.call_in(self, call).and_then(|call| call.location);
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
            next = subprogram.and(field_node(outer));
        }
        locations
    }

    pub(crate) fn file_of(&self, scope: u32) -> String {
        self.part_of_file(scope, "filename")
    }

    /// What the scope's file is relative to.
    pub(crate) fn folder_of(&self, scope: u32) -> String {
        self.part_of_file(scope, "directory")
    }

    fn part_of_file(&self, scope: u32, field: &str) -> String {
        let file = field_node(self.fields(scope, ["file"])[0]);
        (file.map(|file| self.text_field(file, field).into_owned())).unwrap_or_default()
    }

    pub(crate) fn text_field(&self, node: u32, field: &str) -> Cow<'_, str> {
        let [text] = self.fields(node, [field]);
        (text.map(|text| unescape(bare(self.slice(text.span))))).unwrap_or_default()
    }

    pub(crate) fn subprogram_of(&self, scope: u32) -> Option<u32> {
        let outer = |&scope: &u32| field_node(self.fields(scope, ["scope"])[0]);
        let mut scopes = std::iter::successors(Some(scope), outer).take(MAX_NESTING);
        scopes.find(|&scope| self.node_kind(scope) == b"DISubprogram")
    }

    /// The name that profiles know a subprogram by, and its first line.
    pub(crate) fn subprogram_name(&self, node: u32) -> (Cow<'_, str>, u32) {
        let [linkage_name, name, line] = self.fields(node, ["linkageName", "name", "line"]);
        let name = linkage_name
            .or(name)
            .map(|name| unescape(bare(self.slice(name.span))));
        (name.unwrap_or_default(), self.field_number(line))
    }
}
