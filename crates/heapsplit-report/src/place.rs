//! Places in the source, as people read them.

use heapsplit_decide::Matching;
use heapsplit_graph::{CallId, FunctionId, Node};
use heapsplit_profile::{Profile, demangle};
use serde::{Deserialize, Serialize};

use crate::names::printable;

/// A place in the source.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Place {
    /// Demangled.
    pub function: String,
    /// Empty if it is unknown.
    pub file: String,
    /// 0 if it is unknown.
    pub line: u32,
}

impl Place {
    pub fn new(function: String, file: &str, line: u32) -> Self {
        let file = file.to_owned();
        Self {
            function,
            file,
            line,
        }
    }

    /// Where a call stands, and then each place that it was inlined into.
    pub fn of_call(matching: &Matching, call: CallId) -> Vec<Self> {
        let positions = matching.positions(call);
        positions
            .map(|it| Self::new(demangle(it.function), it.file, it.line))
            .collect()
    }

    pub fn of_frame(profile: &Profile, index: u32) -> Self {
        let (file, line) = profile.frame_location(index).unwrap_or_default();
        Self::new(profile.readable_name(index), file, line)
    }

    /// The file's name and the line, to follow the function.
    pub fn position(&self) -> String {
        match self.file.rsplit('/').next() {
            None | Some("") => String::new(),
            Some(file) => format!("  {file}:{}", self.line),
        }
    }
}

/// Demangled.
pub(crate) fn function_name(matching: &Matching, function: FunctionId) -> String {
    let function = matching.program().function(function);
    demangle(function.map_or("", |it| it.name()))
}

/// A node's function, its copy, and its place in the source, fit for a terminal.
pub fn label(matching: &Matching, node: Node) -> String {
    let call = matching.program().call(node.call());
    let mut label = call.map_or(String::new(), |it| function_name(matching, it.0));
    if node.copy() > 0 {
        label += &format!(" (copy {})", node.copy());
    }
    label += &match matching.positions(node.call()).last() {
        Some(position) => format!(" at {}:{}", position.file, position.line),
        None => format!(", call {}", node.call()),
    };
    printable(&label)
}
