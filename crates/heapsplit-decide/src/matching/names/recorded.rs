//! What a recording notes of each function, so that a later build can find it again.

use std::path::Path;

use heapsplit_profile::{ProfileBuilder, base_name, guid};
use rustc_hash::FxHashMap;

use super::stem::{UNIQUE_MARK, is_rust, without_numbers};
use crate::{Source, SourceIndex, Summary};

/// What tells Rust functions of one path apart, now that the hash in their symbols cannot.
#[derive(Clone)]
pub(super) struct Tag {
    /// A hash of the name with its generic arguments, which can be very long.
    pub instance: u64,
    /// The last part of the crate's folder, which for a dependency has its version.
    pub folder: String,
}

impl Tag {
    pub fn of(summary: &Summary, source: &Source) -> Self {
        let name = without_numbers(&source.name);
        let folder = &summary.file(source.file).folder;
        Self {
            instance: guid(name.as_bytes()),
            folder: folder.rsplit('/').next().unwrap_or_default().to_owned(),
        }
    }

    pub fn parse(text: &str) -> Option<Self> {
        let (instance, folder) = text.split_once(' ')?;
        Some(Self {
            instance: u64::from_str_radix(instance, 16).ok()?,
            folder: folder.to_owned(),
        })
    }

    fn text(&self) -> String {
        format!("{:x} {}", self.instance, self.folder)
    }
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
                to.tag_function(function, &Tag::of(summary, source).text());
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
