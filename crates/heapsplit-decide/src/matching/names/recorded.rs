//! What a recording notes of each function, so that a later build can find it again.

use std::path::Path;

use heapsplit_profile::{FunctionTag, ProfileBuilder, base_name, guid};
use rustc_hash::FxHashMap;

use super::stem::{UNIQUE_MARK, is_rust};
use crate::{Source, SourceIndex, Summary};

pub(super) fn tag_of(summary: &Summary, source: &Source) -> FunctionTag {
    FunctionTag::new(&source.name, &summary.file(source.file).folder)
}

/// Names the functions of a profile that is being made from a module.
#[derive(Default)]
pub(crate) struct RecordedNames {
    ids: FxHashMap<SourceIndex, u64>,
    /// For each symbol, where the first function that had it is defined.
    definitions: FxHashMap<u64, String>,
}

impl RecordedNames {
    /// Adds the function to `profile`, and returns its GUID there.
    pub fn add(&mut self, summary: &Summary, index: SourceIndex, to: &mut ProfileBuilder) -> u64 {
        *self.ids.entry(index).or_insert_with(|| {
            let source = &summary.sources[index.index()];
            let (symbol, line) = (base_name(&source.symbol), source.first_line);
            if is_rust(symbol) {
                let function = to.function(symbol);
                to.tag_function(function, &tag_of(summary, source).to_string());
                return function;
            }
            // Static functions of several files can share a symbol. One header has many paths.
            let file = &summary.file(source.file).name;
            let own = format!(
                "{}:{line}",
                Path::new(file).file_name().unwrap_or_default().display()
            );
            let first = self.definitions.entry(guid(symbol.as_bytes()));
            if *first.or_insert_with(|| own.clone()) == own {
                return to.function(symbol);
            }
            to.function(&format!("{symbol}{UNIQUE_MARK}{}", guid(own.as_bytes())))
        })
    }
}
