//! Finding a profile's functions in a module whose symbols have changed.
//!
//! A Rust symbol holds a hash of its crate, a closure's holds a number, and a static function's may
//! hold a hash of its path. Each such function of the profile goes to the functions of the module
//! that are most like it. If several are, they share one id, and the calls around them decide.

mod recorded;
mod sources;
mod stem;

use std::borrow::Cow;

use heapsplit_profile::{Frame, Profile, base_name, guid};
pub(crate) use recorded::RecordedNames;
use rustc_hash::{FxHashMap, FxHashSet};
use sources::{Catalogue, Profiled, Sought, shared_parts};
use stem::outline;

use crate::Summary;

/// The ids under which the module's functions and the profile's meet. Others go by their GUIDs.
#[derive(Default)]
pub(super) struct Renaming {
    sources: Vec<(u32, u64)>,
    profiled: FxHashMap<u64, u64>,
    /// Functions that differ only in a closure's number are twins, and have the same value here.
    pub twins: FxHashMap<u64, u64>,
}

impl Renaming {
    pub fn new(summary: &Summary, profile: &Profile) -> Self {
        // A large profile finds names much faster in the order of their GUIDs.
        let mut functions: Vec<_> = profile.frames().iter().map(|it| it.function).collect();
        functions.sort_unstable();
        functions.dedup();
        let mut symbols = functions.iter().filter_map(|&it| profile.function_name(it));
        let has_tags = functions
            .iter()
            .any(|&it| profile.function_tag(it).is_some());
        if !has_tags && !symbols.any(stem::may_change) {
            return Self::default();
        }
        let catalogue = Catalogue::new(summary, &Sought::new(profile, &functions));
        let profiled = Profiled::all_in(profile, &catalogue);
        let mut pairing = Pairing::new(&catalogue, &profiled);
        let mut pending: Vec<_> = (0..profiled.len())
            .filter(|&it| profiled[it].may_change)
            .collect();
        // A static function that kept its plain symbol is not free for another file's namesake.
        for (index, function) in profiled.iter().enumerate().filter(|it| !it.1.may_change) {
            pairing.join(index, &pairing.in_own_file(function));
        }
        // The surer rules go first, so that the last one guesses only among what is left.
        for rule in [
            Pairing::namesakes,
            Pairing::same_instance,
            Pairing::respelled,
            Pairing::likeliest,
        ] {
            let found = pending
                .iter()
                .map(|&it| (it, rule(&pairing, &profiled[it])));
            let (missing, found): (Vec<_>, _) = found.partition(|it| it.1.is_empty());
            pending = missing.into_iter().map(|it| it.0).collect();
            for (function, present) in found {
                pairing.join(function, &present);
            }
        }
        pairing.renaming()
    }

    /// The id of each of the summary's source functions.
    pub fn source_ids(&self, summary: &Summary) -> Vec<u64> {
        let symbols = summary.sources.iter().map(|it| base_name(&it.symbol));
        let mut ids: Vec<_> = symbols.map(|it| guid(it.as_bytes())).collect();
        for &(source, id) in &self.sources {
            ids[source as usize] = id;
        }
        ids
    }

    pub fn frames<'p>(&self, profile: &'p Profile) -> Cow<'p, [Frame]> {
        if self.profiled.is_empty() {
            return profile.frames().into();
        }
        let renamed = |mut frame: Frame| {
            frame.function = *self
                .profiled
                .get(&frame.function)
                .unwrap_or(&frame.function);
            frame
        };
        profile.frames().iter().copied().map(renamed).collect()
    }
}

/// How alike two functions are. Earlier fields count for more.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Likeness {
    same_path: bool,
    parts_of_file: usize,
    /// Two versions of a crate differ early in the folder's name, and two releases of one late.
    start_of_folder: usize,
    calls_in_place: usize,
    same_line: bool,
}

fn the_best<L: Copy + Ord>(rated: Vec<(L, usize)>) -> Vec<usize> {
    let best = rated.iter().map(|it| it.0).max();
    let tied = rated.into_iter().filter(|it| Some(it.0) == best);
    tied.map(|it| it.1).collect()
}

struct Pairing<'a> {
    catalogue: &'a Catalogue,
    profiled: &'a [Profiled<'a>],
    /// In these a line says nothing of which function starts there.
    edited_files: FxHashSet<&'a str>,
    may_be_renumbered: bool,
    /// For each function of the module, a profiled one that it stands for.
    owners: Vec<Option<usize>>,
    /// For each profiled function, itself, or another that shares its id.
    leaders: Vec<usize>,
}

impl<'a> Pairing<'a> {
    fn new(catalogue: &'a Catalogue, profiled: &'a [Profiled<'a>]) -> Self {
        let is_in_place = |function: &Profiled<'_>| {
            let namesakes = catalogue.with_guid(function.guid).iter();
            let mut alike = namesakes.chain(catalogue.with_key(&function.stem.key));
            function.places.is_empty()
                || alike.any(|&it| {
                    function.start.map(|it| it.1) == Some(catalogue.functions[it].first_line)
                        && catalogue.fit(function, it) == function.places.len()
                })
        };
        let located = profiled.iter().filter(|it| it.start.is_some());
        let edited_files: FxHashSet<_> = (located.filter(|it| !is_in_place(it)))
            .map(Profiled::file)
            .collect();
        Self {
            may_be_renumbered: (profiled.iter())
                .any(|it| it.stem.is_closure && edited_files.contains(it.file())),
            owners: vec![None; catalogue.functions.len()],
            leaders: (0..profiled.len()).collect(),
            catalogue,
            profiled,
            edited_files,
        }
    }

    fn namesakes(&self, function: &Profiled<'_>) -> Vec<usize> {
        let namesakes = self.catalogue.with_guid(function.guid);
        // With no tag to go by, a Rust function's hash is still the best that there is.
        let has_more = function.tag.is_some() || function.stem.key == function.stem.path;
        let is_numbered = |&it: &usize| self.catalogue.functions[it].is_numbered;
        match self.may_be_renumbered && has_more && namesakes.iter().any(is_numbered) {
            true => Vec::new(),
            false => namesakes.to_vec(),
        }
    }

    fn in_own_file(&self, function: &Profiled<'_>) -> Vec<usize> {
        let shared = |it: usize| shared_parts(function.file(), &self.catalogue.functions[it].file);
        let namesakes = self.catalogue.with_guid(function.guid).iter().copied();
        let first_line = function.start.map(|it| it.1);
        let closeness = |it: usize| {
            let line = self.catalogue.functions[it].first_line;
            (shared(it), Some(line) == first_line)
        };
        let closest = namesakes.max_by_key(|&it| closeness(it));
        closest.filter(|&it| shared(it) > 0).into_iter().collect()
    }

    fn same_instance(&self, function: &Profiled<'_>) -> Vec<usize> {
        let instance = function.tag.as_ref().map(|it| it.instance);
        self.best(function, |it| {
            Some(self.catalogue.functions[it].tag.instance) == instance
        })
    }

    /// Of the functions with its name in its file, those on its line and with the most like symbols.
    fn respelled(&self, function: &Profiled<'_>) -> Vec<usize> {
        let tag = function.tag.as_ref().filter(|_| function.is_foreign);
        let candidates = tag
            .map_or(&[][..], |it| self.catalogue.with_cpp_tag(it))
            .iter();
        let rated = candidates.filter_map(|&index| {
            let present = &self.catalogue.functions[index];
            let letters = present.stem.path.bytes().zip(function.stem.path.bytes());
            let likeness = (
                function.start.map(|it| it.1) == Some(present.first_line),
                letters.take_while(|(old, new)| old == new).count(),
            );
            let is_free = self.owners[index].is_none();
            (is_free && shared_parts(function.file(), &present.file) > 0)
                .then_some((likeness, index))
        });
        the_best(rated.collect())
    }

    fn likeliest(&self, function: &Profiled<'_>) -> Vec<usize> {
        let free = self.best(function, |it| self.owners[it].is_none());
        let may_share = |it: usize| self.owners[it].is_none_or(|it| self.profiled[it].may_change);
        match self.best(function, may_share) {
            // Merged profiles of two builds have two symbols for it.
            only if only.len() == 1 => only,
            _ => free,
        }
    }

    fn best(&self, function: &Profiled<'_>, is_candidate: impl Fn(usize) -> bool) -> Vec<usize> {
        let candidates = self.catalogue.with_key(&function.stem.key).iter();
        let rated: Vec<_> = (candidates.filter(|&&it| is_candidate(it)))
            .filter_map(|&it| Some((self.likeness(function, it)?, it)))
            .collect();
        the_best(rated)
    }

    /// Rust's two manglings spell a path differently, so the same file or outline is enough too.
    fn likeness(&self, function: &Profiled<'_>, index: usize) -> Option<Likeness> {
        let present = &self.catalogue.functions[index];
        let same_path = present.stem.path == function.stem.path;
        let parts_of_file = shared_parts(function.file(), &present.file);
        let folder = function.tag.as_ref().map_or("", |it| &it.folder);
        let letters = folder.bytes().zip(present.tag.folder.bytes());
        let same_outline =
            || !same_path && outline(&present.stem.path) == outline(&function.stem.path);
        // Every file may have a static function of this name.
        let is_elsewhere = function.is_static && function.start.is_some() && parts_of_file == 0;
        ((same_path && !is_elsewhere) || parts_of_file > 1 || same_outline()).then(|| Likeness {
            same_path,
            parts_of_file,
            start_of_folder: letters.take_while(|(old, new)| old == new).count(),
            calls_in_place: self.catalogue.fit(function, index),
            same_line: function.start.is_some_and(|(file, line)| {
                line == present.first_line && !self.edited_files.contains(file)
            }),
        })
    }

    fn join(&mut self, function: usize, present: &[usize]) {
        for &index in present {
            let owner = *self.owners[index].get_or_insert(function);
            let (one, other) = (self.leader(owner), self.leader(function));
            self.leaders[one.max(other)] = one.min(other);
        }
    }

    fn leader(&mut self, mut function: usize) -> usize {
        while self.leaders[function] != function {
            self.leaders[function] = self.leaders[self.leaders[function]];
            function = self.leaders[function];
        }
        function
    }

    fn renaming(mut self) -> Renaming {
        let (catalogue, profiled) = (self.catalogue, self.profiled);
        let mut renaming = Renaming::default();
        for (index, function) in profiled.iter().enumerate().filter(|it| it.1.may_change) {
            let id = profiled[self.leader(index)].guid;
            renaming.profiled.insert(function.guid, id);
        }
        for (present, owner) in catalogue.functions.iter().zip(self.owners) {
            let id = match owner.map(|it| profiled[it].guid) {
                Some(own) => *renaming.profiled.get(&own).unwrap_or(&own),
                // Its symbol was another function's when the profile was made.
                None if renaming.profiled.contains_key(&present.guid) => !present.guid,
                None => continue,
            };
            if present.is_numbered {
                // A C++ symbol has the generic arguments already, and its tag has a lambda's line.
                let is_rust = present.stem.key != present.stem.path;
                let instance = if is_rust { present.tag.instance } else { 0 };
                let kind = guid(present.stem.path.as_bytes()) ^ instance;
                renaming.twins.insert(id, kind);
            }
            (renaming.sources).extend(present.sources.iter().map(|&it| (it, id)));
        }
        renaming
    }
}
