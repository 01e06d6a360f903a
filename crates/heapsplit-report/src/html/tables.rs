//! Names, files and places, each written once and then referred to by its index.

use std::hash::Hash;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::authors::Author;
use crate::labels::labels;
use crate::names::shortened;
use crate::place::Place;

/// Templates make names of any length, and nobody reads further than this.
const LONGEST_NAME: usize = 4000;

/// Numbers things in the order that they are first seen.
pub(super) struct Numbered<T> {
    pub all: Vec<T>,
    numbers: FxHashMap<T, usize>,
}

impl<T> Default for Numbered<T> {
    fn default() -> Self {
        Self {
            all: Vec::new(),
            numbers: FxHashMap::default(),
        }
    }
}

impl<T: Clone + Eq + Hash> Numbered<T> {
    pub fn number(&mut self, item: T) -> usize {
        *self.numbers.entry(item).or_insert_with_key(|item| {
            self.all.push(item.clone());
            self.all.len() - 1
        })
    }
}

#[derive(Serialize)]
pub(super) struct PlaceTable {
    /// Each function's name, and its label.
    functions: Vec<(String, String)>,
    files: Vec<PathBuf>,
    /// A function, a file, a line, and whether it is a library's.
    places: Vec<(usize, usize, u32, bool)>,
}

impl PlaceTable {
    pub fn new<'a>(places: &[&'a Place]) -> Self {
        let (mut names, mut files) = (Numbered::default(), Numbered::default());
        let authors = Author::of_each(places.iter().copied());
        let row = |(place, author): (&&'a Place, Author)| {
            let name = names.number(&place.function[..]);
            let file = files.number(Path::new(&place.package).join(&place.file));
            (name, file, place.line, author.is_library())
        };
        let places = places.iter().zip(authors).map(row).collect();
        let whole = names.all.iter().map(|it| shortened(it, LONGEST_NAME));
        Self {
            functions: whole.zip(labels(&names.all)).collect(),
            files: files.all,
            places,
        }
    }
}
