//! The functions of the source, as a module and as a profile know them.

use std::collections::BTreeMap;

use heapsplit_profile::{Frame, FunctionTag, Profile, base_name, guid};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::recorded::tag_of;
use super::stem::{Stem, UNIQUE_MARK, is_rust, may_change};
use crate::matching::OrderedMap;
use crate::{Source, Summary};

/// A line offset and a column.
type Place = (u32, u32);

/// A function that the module holds, perhaps only inlined.
pub(super) struct Present {
    pub guid: u64,
    pub stem: Stem,
    pub tag: FunctionTag,
    /// Whether the number of a closure is in its name or its generic arguments.
    pub is_numbered: bool,
    pub file: String,
    pub first_line: u32,
    pub sources: Vec<u32>,
    /// An index into [`Catalogue::places`].
    definition: usize,
}

/// All that a [`Catalogue`] will be asked for. Most of a large program is in no profile.
pub(super) struct Sought {
    guids: FxHashSet<u64>,
    keys: IndexSet<String, FxBuildHasher>,
    tags: FxHashSet<u64>,
}

impl Sought {
    /// `guids` are those of the profile's functions.
    pub fn new(profile: &Profile, guids: &[u64]) -> Self {
        let symbols = guids.iter().filter_map(|&it| profile.function_name(it));
        let tags = guids
            .iter()
            .filter_map(|&it| FunctionTag::parse(profile.function_tag(it)?));
        Self {
            keys: symbols.map(|it| Stem::of(it).key).collect(),
            tags: tags.map(|it| it.instance).collect(),
            guids: guids.iter().copied().collect(),
        }
    }

    fn includes(&self, source: &Source) -> bool {
        let has_tag = || {
            self.tags
                .contains(&FunctionTag::of_cpp(&source.name).instance)
        };
        self.keys.contains(&Stem::of(&source.symbol).key)
            || (self.guids).contains(&guid(base_name(&source.symbol).as_bytes()))
            || (!self.tags.is_empty() && !is_rust(&source.symbol) && has_tag())
    }
}

/// The functions of the module that a profiled one may stand for.
pub(super) struct Catalogue {
    pub functions: Vec<Present>,
    /// For each definition in the source, the calls that any of its instances makes.
    places: Vec<FxHashSet<Place>>,
    by_key: OrderedMap<String, Vec<usize>>,
    by_guid: OrderedMap<u64, Vec<usize>>,
    by_cpp_tag: OrderedMap<u64, Vec<usize>>,
}

impl Catalogue {
    pub fn new(summary: &Summary, sought: &Sought) -> Self {
        let mut catalogue = Self {
            functions: Vec::new(),
            places: Vec::new(),
            by_key: OrderedMap::default(),
            by_guid: OrderedMap::default(),
            by_cpp_tag: OrderedMap::default(),
        };
        let mut definitions = OrderedMap::default();
        for (position, places) in calls_by_source(summary, sought) {
            let described = &summary.sources[position as usize];
            let (symbol, first_line) = (&described.symbol, described.first_line);
            let (guid, file) = (
                guid(base_name(symbol).as_bytes()),
                summary.file(described.file).name.clone(),
            );
            let namesakes = catalogue.by_guid.entry(guid).or_default();
            let known = namesakes.iter().copied().find(|&it| {
                let other = &catalogue.functions[it];
                other.first_line == first_line && shared_parts(&other.file, &file) > 0
            });
            let index = known.unwrap_or(catalogue.functions.len());
            if known.is_none() {
                let (stem, tag) = (Stem::of(symbol), tag_of(summary, described));
                let source = (
                    stem.key.clone(),
                    tag.folder.clone(),
                    file.clone(),
                    first_line,
                );
                let next = definitions.len();
                let definition = *definitions.entry(source).or_insert(next);
                (catalogue.places).resize_with(definitions.len(), FxHashSet::default);
                namesakes.push(index);
                (catalogue.by_key.entry(stem.key.clone()).or_default()).push(index);
                if !is_rust(symbol) {
                    let tag = FunctionTag::of_cpp(&described.name).instance;
                    catalogue.by_cpp_tag.entry(tag).or_default().push(index);
                }
                catalogue.functions.push(Present {
                    is_numbered: stem.is_closure || described.name.contains('#'),
                    sources: Vec::new(),
                    guid,
                    stem,
                    tag,
                    file,
                    first_line,
                    definition,
                });
            }
            let function = &mut catalogue.functions[index];
            function.sources.push(position);
            catalogue.places[function.definition].extend(places);
        }
        catalogue
    }

    pub fn with_guid(&self, guid: u64) -> &[usize] {
        self.by_guid.get(&guid).map_or(&[], Vec::as_slice)
    }

    pub fn with_cpp_tag(&self, tag: &FunctionTag) -> &[usize] {
        self.by_cpp_tag
            .get(&tag.instance)
            .map_or(&[], Vec::as_slice)
    }

    pub fn with_key(&self, key: &str) -> &[usize] {
        self.by_key.get(key).map_or(&[], Vec::as_slice)
    }

    /// How many of the profiled calls stand in the same places in a function of the module.
    pub fn fit(&self, profiled: &Profiled<'_>, present: usize) -> usize {
        let places = &self.places[self.functions[present].definition];
        let profiled = profiled.places.iter();
        profiled.filter(|it| places.contains(it)).count()
    }
}

fn calls_by_source(summary: &Summary, sought: &Sought) -> BTreeMap<u32, Vec<Place>> {
    let is_sought: Vec<_> = summary
        .sources
        .iter()
        .map(|it| sought.includes(it))
        .collect();
    let mut calls: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for location in summary
        .locations
        .iter()
        .filter(|it| is_sought[it.source.index()])
    {
        let place = (summary.line_offset(location), location.column);
        calls.entry(location.source.0).or_default().push(place);
    }
    calls
}

/// A function that a profile names.
pub(super) struct Profiled<'p> {
    pub guid: u64,
    pub stem: Stem,
    pub may_change: bool,
    /// Whether its symbol says that it belongs to one file.
    pub is_static: bool,
    /// Whether another compiler made its symbol, and the module has none like it.
    pub is_foreign: bool,
    pub tag: Option<FunctionTag>,
    /// Its file and its first line.
    pub start: Option<(&'p str, u32)>,
    pub places: Vec<Place>,
}

impl<'p> Profiled<'p> {
    /// In the order of their GUIDs.
    pub fn all_in(profile: &'p Profile, catalogue: &Catalogue) -> Vec<Self> {
        let mut functions = BTreeMap::new();
        let mut frames: Vec<_> = profile.frames().iter().copied().zip(0..).collect();
        frames.sort_by_key(|it| it.0.function);
        for (frame, index) in frames {
            let Some(symbol) = profile.function_name(frame.function) else {
                continue;
            };
            let is_foreign = profile.function_tag(frame.function).is_some()
                && !is_rust(symbol)
                && catalogue.with_guid(frame.function).is_empty();
            let function = functions.entry(frame.function).or_insert_with(|| Self {
                guid: frame.function,
                stem: Stem::of(symbol),
                may_change: is_foreign || may_change(symbol),
                is_foreign,
                is_static: symbol.contains(UNIQUE_MARK),
                tag: profile
                    .function_tag(frame.function)
                    .and_then(FunctionTag::parse),
                start: None,
                places: Vec::new(),
            });
            let location = profile.frame_location(index);
            let has_line = frame.column != 0 || location.is_some_and(|it| it.1 != 0);
            if frame.column == Frame::ABSOLUTE_LINE || !has_line {
                // A merged call has no line to count back from.
                function.start = function.start.or(location.map(|it| (it.0, 0)));
                continue;
            }
            (function.places)
                .extend((frame.column != 0).then_some((frame.line_offset, frame.column)));
            let start = location.map(|(file, line)| (file, line.wrapping_sub(frame.line_offset)));
            function.start = start.or(function.start);
        }
        functions.into_values().collect()
    }

    pub fn file(&self) -> &'p str {
        self.start.map_or("", |it| it.0)
    }
}

/// How many folders and names two paths end with in common.
pub(super) fn shared_parts(one: &str, other: &str) -> usize {
    let pairs = one.rsplit('/').zip(other.rsplit('/'));
    pairs.take_while(|(one, other)| one == other).count()
}
