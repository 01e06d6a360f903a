//! Finding the binaries that a profile's addresses are in, and their frames there.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::address::{Address, Module};
use crate::folders::{Folders, debug_file};
use crate::given::Given;
use crate::symbolizer::{SourceFrame, Symbolizer};
use crate::{Binary, Error, Profile};

/// Where distributions install separate debug files.
const DEBUG_FOLDER: &str = "/usr/lib/debug";

/// Looks up the addresses of profiles, and keeps what it finds for the next one.
///
/// A binary is sought among those that were given, and in the folders. If the profile states its
/// path, it is also sought there, and then as a debug file: under `/usr/lib/debug/.build-id`, or
/// where its `.gnu_debuglink` says. Its build id must be the profile's.
///
/// ```no_run
/// use heapsplit_profile::{Binary, Symbols, read_with};
///
/// let program = Binary::open("app".as_ref())?;
/// let library = Binary::open("libstore.so".as_ref())?;
/// let mut symbols = Symbols::new(Some(&program)).binary(&library);
/// let profile = read_with(&std::fs::read("memprof.profraw.1234")?, &mut symbols)?;
/// symbols.check_all_used()?;
/// # Ok::<(), heapsplit_profile::Error>(())
/// ```
#[derive(Default)]
pub struct Symbols<'a> {
    pub(crate) given: Given<'a>,
    pub(crate) folders: Folders,
    found: BTreeMap<Module, Found>,
    /// What the folders hold, for the profiles that know a binary by its build id alone.
    builds: BTreeMap<String, Option<Binary>>,
    pub(crate) notes: BTreeSet<String>,
}

struct Found {
    /// The file at the module's own path, and another that has its debug info.
    binaries: Vec<Binary>,
    frames: BTreeMap<Address, Vec<SourceFrame>>,
    /// Why there is none, if so.
    problem: String,
}

impl std::fmt::Debug for Symbols<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_set().entries(self.found.keys()).finish()
    }
}

impl<'a> Symbols<'a> {
    /// `binary` is the profiled program or its debug file, if the user has named it.
    pub fn new(binary: Option<&'a Binary>) -> Self {
        binary.into_iter().fold(Self::default(), Self::binary)
    }

    /// Adds another program, a shared library, or the debug file of either.
    #[must_use]
    pub fn binary(mut self, binary: &'a Binary) -> Self {
        self.given.add(binary);
        self
    }

    /// Also seeks binaries in this folder, by their names or build ids, and under its `.build-id`.
    #[must_use]
    pub fn folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.folders.add(folder.into());
        self
    }

    /// Calls [`Profile::add_names`] with each binary that was given. One that adds a name counts as used.
    pub fn add_names(&mut self, profile: &mut Profile) {
        for binary in self.given.all().to_vec() {
            let before = profile.names.len();
            profile.add_names(binary);
            if profile.names.len() > before {
                self.given.mark_used(binary);
            }
        }
    }

    /// Fails if profiles with addresses were read, and a binary that was given is in none of them.
    /// Call it after the last, since each profile may need only some of the binaries.
    pub fn check_all_used(&self) -> Result<(), Error> {
        let Some(binary) = self.given.first_unused() else {
            return Ok(());
        };
        let remedy = match binary.build_id_text().as_str() {
            "" => "it has no build id, so link it with -Wl,--build-id and record again".to_owned(),
            id => format!(
                "its build id is {id}, so pass the very build that ran, with its debug info"
            ),
        };
        Err(Error::UnusedBinary {
            binary: binary.name().to_string(),
            remedy: remedy
                + ", or leave it out. A library that was closed with dlclose may be missing from a profile",
        })
    }

    /// What kept frames from being named or placed, a sentence each.
    pub fn notes(&self) -> impl Iterator<Item = &str> {
        self.notes.iter().map(String::as_str)
    }

    /// Seeks the binary that has this build id, for [`build`](Self::build). Says whether there is one.
    pub(crate) fn find_build(&mut self, build_id: &str) -> bool {
        let given = self.given.with_build_id(build_id);
        self.given.found_in(&given);
        if !given.iter().any(|it| it.has_line_tables()) && !self.builds.contains_key(build_id) {
            let module = |path: &Path| Module {
                path: path.to_string_lossy().into(),
                build_id: build_id.to_owned(),
            };
            // A folder may hold a copy of the C library, which should stay outside as it does in samples.
            let files = self.folders.files_with(build_id).into_iter();
            let files = files.filter(|it| !module(it).is_system());
            let best = (files.filter_map(|it| module(&it).open(&it))).max_by_key(detail);
            self.builds.insert(build_id.to_owned(), best);
        }
        self.build(build_id).is_some()
    }

    pub(crate) fn build(&self, build_id: &str) -> Option<&Binary> {
        let found = self.builds.get(build_id).into_iter().flatten();
        (found.chain(self.given.with_build_id(build_id))).max_by_key(|it| detail(it))
    }

    /// Looks up each module's addresses, for [`frames`](Self::frames).
    pub(crate) fn look_up(&mut self, calls: &[(&Module, Address)]) -> Result<(), Error> {
        let mut wanted: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        for &(module, address) in calls {
            wanted.entry(module).or_default().insert(address);
        }
        for module in wanted.keys() {
            self.given.found_in(&self.given.of_module(module));
        }
        wanted.retain(|it, _| !it.is_system());
        if !self.given.all().is_empty()
            && self.folders.paths().is_empty()
            && !wanted.is_empty()
            && wanted.keys().all(|it| self.given.of_module(it).is_empty())
        {
            let describe = |it: &&Module| match it.build_id.as_str() {
                "" => it.name().to_owned(),
                id => format!("{} ({id})", it.name()),
            };
            let modules = wanted.keys().map(describe).collect::<Vec<_>>().join(", ");
            return Err(self.given.mismatch(&format!("the profile has {modules}")));
        }
        for (module, mut addresses) in wanted {
            let given = self.given.of_module(module);
            let found = (self.found.entry(module.clone()))
                .or_insert_with(|| Found::new(module, &mut self.folders));
            addresses.retain(|it| !found.frames.contains_key(it));
            if !addresses.is_empty() {
                let note = found.look_up(module, &given, &addresses)?;
                self.notes
                    .extend(note.map(|it| format!("{} {it}", module.path)));
            }
        }
        Ok(())
    }

    /// Innermost first. There are none in a system library.
    pub(crate) fn frames(&self, module: &Module, address: Address) -> &[SourceFrame] {
        let found = self
            .found
            .get(module)
            .and_then(|it| it.frames.get(&address));
        found.map_or(&[], Vec::as_slice)
    }
}

/// Of two files of one build, the greater tells more about its code.
fn detail(binary: &Binary) -> (bool, usize) {
    (binary.has_line_tables(), binary.symbol_count())
}

impl Found {
    fn new(module: &Module, folders: &mut Folders) -> Self {
        let path = Path::new(&module.path);
        let copies = folders.paths().iter().map(|it| it.join(module.name()));
        let own = (copies.chain([path.into()])).find_map(|it| module.open(&it));
        let id = own
            .as_ref()
            .map_or(module.build_id.clone(), Binary::build_id_text);
        let installed = debug_file(&id).map(|it| Path::new(DEBUG_FOLDER).join(it));
        let by_id = folders.files_with(&id).into_iter().chain(installed);
        let link = own.as_ref().and_then(Binary::debug_link);
        let beside = ["", ".debug"].map(|it| path.with_file_name(it));
        let by_link = folders
            .paths()
            .iter()
            .chain(&beside)
            .filter_map(|it| Some(it.join(link?)));
        let same_build = Module {
            build_id: id.clone(),
            ..module.clone()
        };
        let debug = match own.as_ref().is_some_and(Binary::has_line_tables) {
            true => None,
            false => {
                (by_id.chain(by_link).filter_map(|it| same_build.open(&it))).max_by_key(detail)
            }
        };
        let problem = match path.exists() {
            true => format!("has changed since it was sampled, when its build id was {id}"),
            false => "is not here".to_owned(),
        };
        Self {
            binaries: own.into_iter().chain(debug).collect(),
            frames: BTreeMap::new(),
            problem,
        }
    }

    /// Returns what the binary lacks, if anything.
    fn look_up(
        &mut self,
        module: &Module,
        given: &[&Binary],
        addresses: &BTreeSet<Address>,
    ) -> Result<Option<String>, Error> {
        let candidates = || self.binaries.iter().chain(given.iter().copied());
        let best = candidates().max_by_key(|it| detail(it));
        let symbolizer = best
            .filter(|it| it.has_line_tables())
            .map(Symbolizer::new)
            .transpose()?;
        let (mut placed, mut named) = (0, 0);
        for &address in addresses {
            let at = match address {
                Address::Virtual(it) => Some(it),
                Address::FileOffset(it) => candidates().find_map(|binary| binary.address_of(it)),
            };
            let mut frames = match symbolizer.as_ref().zip(at) {
                Some((symbolizer, at)) => symbolizer.portable_frames(at)?,
                None => Vec::new(),
            };
            placed += usize::from(!frames.is_empty());
            if let Some(at) = at.filter(|_| frames.is_empty()) {
                let symbol = best.and_then(|it| it.symbol_at(at));
                named += usize::from(symbol.is_some());
                let name =
                    symbol.map_or_else(|| format!("{}+{at:#x}", module.name()), str::to_owned);
                frames.push(SourceFrame::at_address(name, at));
            }
            self.frames.insert(address, frames);
        }
        let rebuild = "install its debug package, pass its debug file with --binary, or build it with -g \
                       (in Cargo.toml, debug = 1)";
        Ok(match (best, &self.problem) {
            (None, problem) => Some(format!(
                "{problem}, so its frames have no names; pass the build that ran, or its debug file, with --binary"
            )),
            (Some(binary), _)
                if !binary.has_line_tables() && (binary.is_stripped() || named == 0) =>
            {
                Some(format!(
                    "is stripped, so only the functions that it exports have names; {rebuild}"
                ))
            }
            (Some(binary), _)
                if !binary.has_line_tables() || (addresses.len() > 8 && placed == 0) =>
            {
                Some(format!(
                    "has no line tables, so its frames are only functions, which cannot drive a build; {rebuild}"
                ))
            }
            _ => None,
        })
    }
}
