//! Finding the binaries that a profile's addresses are in, and their frames there.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::symbolizer::{SourceFrame, Symbolizer};
use crate::{Binary, Error};

/// Where distributions install separate debug files.
const DEBUG_FOLDER: &str = "/usr/lib/debug";
/// The starts of the names of the libraries that no build of ours would change.
const SYSTEM_LIBRARIES: &[&str] = &[
    "libc.so",
    "libc-2",
    "ld-linux",
    "ld-2",
    "libm.so",
    "libpthread",
    "libdl",
    "libstdc++.so",
    "libc++.so",
    "libc++abi.so",
    "libgcc_s",
    "libjemalloc",
    "libtcmalloc",
    "libmimalloc",
    "linux-vdso",
    "[",
];

/// A program or a library, as a profile names it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Module {
    pub path: String,
    /// In hexadecimal, or empty if it is not known.
    pub build_id: String,
}

/// Where a call is in its binary.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Address {
    /// As the binary's own tables have it.
    Virtual(u64),
    FileOffset(u64),
}

/// Looks up the addresses of sampled profiles, and keeps what it finds for the next one.
///
/// A binary is sought among those that were given, then at the path that the profile states, and
/// then as a debug file: under `/usr/lib/debug/.build-id`, or where its `.gnu_debuglink` says. Its
/// build id must be the profile's.
#[derive(Default)]
pub struct Symbols<'a> {
    given: Option<&'a Binary>,
    folders: Vec<PathBuf>,
    found: BTreeMap<Module, Found>,
    notes: BTreeSet<String>,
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
        Self {
            given: binary,
            ..Self::default()
        }
    }

    /// Also seeks binaries in this folder, by their names and under its `.build-id`.
    #[must_use]
    pub fn folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.folders.push(folder.into());
        self
    }

    /// What kept frames from being named or placed, a sentence each.
    pub fn notes(&self) -> impl Iterator<Item = &str> {
        self.notes.iter().map(String::as_str)
    }

    pub(crate) fn given(&self) -> Option<&'a Binary> {
        self.given
    }

    /// Looks up each module's addresses, for [`frames`](Self::frames).
    pub(crate) fn look_up(&mut self, calls: &[(&Module, Address)]) -> Result<(), Error> {
        let mut wanted: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        for &(module, address) in calls.iter().filter(|it| !it.0.is_system()) {
            wanted.entry(module).or_default().insert(address);
        }
        if let Some(given) = self.given
            && !wanted.is_empty()
            && !wanted.keys().any(|it| it.is_given(given))
        {
            let ids = wanted
                .keys()
                .map(|it| format!("{} has {}", it.name(), it.build_id));
            let (own, ids) = (given.build_id_text(), ids.collect::<Vec<_>>().join(", "));
            return Err(Error::wrong_binary(format!(
                "its build id is {own}, and the profile's {ids}"
            )));
        }
        for (module, mut addresses) in wanted {
            let given = self.given.filter(|it| module.is_given(it));
            let found = (self.found.entry(module.clone()))
                .or_insert_with(|| Found::new(module, &self.folders));
            addresses.retain(|it| !found.frames.contains_key(it));
            if !addresses.is_empty() {
                let note = found.look_up(module, given, &addresses)?;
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

impl Module {
    fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    pub fn is_system(&self) -> bool {
        SYSTEM_LIBRARIES
            .iter()
            .any(|it| self.name().starts_with(it))
    }

    /// With no build id to go by, the user's binary is taken for the program.
    fn is_given(&self, given: &Binary) -> bool {
        match self.build_id.as_str() {
            "" => !self.name().contains(".so"),
            id => given.build_id_text() == id,
        }
    }

    fn open(&self, path: &Path) -> Option<Binary> {
        // A profile could name a pipe.
        let binary = path.is_file().then(|| Binary::open(path).ok())??;
        (self.build_id.is_empty() || binary.build_id_text() == self.build_id).then_some(binary)
    }
}

impl Found {
    fn new(module: &Module, folders: &[PathBuf]) -> Self {
        let path = Path::new(&module.path);
        let copies = folders.iter().map(|it| it.join(module.name()));
        let own = (copies.chain([path.into()])).find_map(|it| module.open(&it));
        let id = own
            .as_ref()
            .map_or(module.build_id.clone(), Binary::build_id_text);
        let roots = folders
            .iter()
            .map(PathBuf::as_path)
            .chain([Path::new(DEBUG_FOLDER)]);
        let by_id = id
            .split_at_checked(2)
            .map(|(start, rest)| format!(".build-id/{start}/{rest}.debug"));
        let by_id = roots.filter_map(|it| Some(it.join(by_id.as_ref()?)));
        let link = own.as_ref().and_then(Binary::debug_link);
        let beside = ["", ".debug"].map(|it| path.with_file_name(it));
        let by_link = folders
            .iter()
            .chain(&beside)
            .filter_map(|it| Some(it.join(link?)));
        let same_build = Module {
            build_id: id.clone(),
            ..module.clone()
        };
        let debug = match own.as_ref().is_some_and(Binary::has_line_tables) {
            true => None,
            false => by_id.chain(by_link).find_map(|it| same_build.open(&it)),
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
        given: Option<&Binary>,
        addresses: &BTreeSet<Address>,
    ) -> Result<Option<String>, Error> {
        let candidates = || self.binaries.iter().chain(given);
        let best = candidates().max_by_key(|it| (it.has_line_tables(), it.symbol_count()));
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
