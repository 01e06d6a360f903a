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
    /// For each symbol's GUID, the place of the first function that had it.
    definitions: FxHashMap<u64, u64>,
}

/// Static functions of several files can share a symbol, so this tells them apart. One header has
/// many paths, and only its name counts.
fn place_of(summary: &Summary, source: &Source) -> u64 {
    let file = Path::new(&summary.file(source.file).name).file_name();
    guid(
        format!(
            "{}:{}",
            file.unwrap_or_default().display(),
            source.first_line
        )
        .as_bytes(),
    )
}

impl RecordedNames {
    /// `firsts` are some of the [definitions](Self::definitions), which keep their plain names.
    pub fn new(firsts: &[(u64, u64)]) -> Self {
        Self {
            ids: FxHashMap::default(),
            definitions: firsts.iter().copied().collect(),
        }
    }

    /// The GUID and the place of each function that may share its symbol with another.
    pub fn definitions(summary: &Summary) -> impl Iterator<Item = (u64, u64)> {
        summary.sources.iter().filter_map(|source| {
            let symbol = Some(base_name(&source.symbol)).filter(|it| !is_rust(it))?;
            Some((guid(symbol.as_bytes()), place_of(summary, source)))
        })
    }

    /// Adds the function to `profile`, and returns its GUID there.
    pub fn add(&mut self, summary: &Summary, index: SourceIndex, to: &mut ProfileBuilder) -> u64 {
        *self.ids.entry(index).or_insert_with(|| {
            let source = &summary.sources[index.index()];
            let symbol = base_name(&source.symbol);
            if is_rust(symbol) {
                let function = to.function(symbol);
                to.tag_function(function, &tag_of(summary, source).to_string());
                return function;
            }
            let own = place_of(summary, source);
            let first = self.definitions.entry(guid(symbol.as_bytes()));
            match *first.or_insert(own) == own {
                true => to.function(symbol),
                false => to.function(&format!("{symbol}{UNIQUE_MARK}{own}")),
            }
        })
    }
}
