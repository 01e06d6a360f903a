//! Places in the source, as people read them.

use std::collections::HashMap;

use heapsplit_decide::Matching;
use heapsplit_graph::{CallId, FunctionId, Node};
use heapsplit_profile::{FunctionTag, Profile, demangle};
use serde::{Deserialize, Serialize};

use crate::names::{printable, shortened, without_arguments};

const BRIEF_NAME_LENGTH: usize = 60;

/// A place in the source.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Place {
    /// Demangled.
    pub function: String,
    /// Empty if it is unknown.
    pub file: String,
    /// 0 if it is unknown.
    pub line: u32,
    /// For a Rust dependency, its name and version. Its `file` is relative to its own folder.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub package: String,
}

impl Place {
    pub fn new(function: String, file: &str, line: u32) -> Self {
        let file = file.to_owned();
        Self {
            function,
            file,
            line,
            package: String::new(),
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
        let function = profile.frames().get(index as usize).map(|it| it.function);
        let tag = function.and_then(|it| FunctionTag::parse(profile.function_tag(it)?));
        Self {
            package: tag
                .map(|it| it.folder)
                .filter(|it| has_version(it))
                .unwrap_or_default(),
            ..Self::new(profile.readable_name(index), file, line)
        }
    }

    /// The function and the position, to fit a line of a terminal.
    pub fn brief(&self) -> String {
        let name = shortened(&without_arguments(&self.function), BRIEF_NAME_LENGTH);
        printable(&(name + &self.position()))
    }

    /// The file's name and the line, to follow the function.
    pub fn position(&self) -> String {
        match self.file.rsplit('/').next() {
            None | Some("") => String::new(),
            Some(file) => format!("  {file}:{}", self.line),
        }
    }
}

/// Cargo unpacks a dependency in a folder such as `tokio-1.55.0`.
fn has_version(folder: &str) -> bool {
    let is_version = |it: &str| it.starts_with(|it: char| it.is_ascii_digit()) && it.contains('.');
    folder.split('-').skip(1).any(is_version)
}

/// The package of each function that is a dependency's, by its name. A module does not say.
pub(crate) fn packages(profile: &Profile) -> HashMap<String, String> {
    let places = (0..profile.frames().len() as u32).map(|it| Place::of_frame(profile, it));
    let packaged = places.filter(|it| !it.package.is_empty());
    packaged.map(|it| (it.function, it.package)).collect()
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
