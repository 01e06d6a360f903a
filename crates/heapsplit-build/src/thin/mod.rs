//! The thin link: lld says which modules a program has, and what each imports from the others.
//!
//! lld runs twice on the program's own command line, and optimises nothing. The first run only writes
//! an index for each module, which stands for it in the cache. The second is for the modules that the
//! cache lacks, and writes each with its imports, so that its job needs no other file.
//!
//! Modules that were compiled for full LTO are merged and optimised by the first run, into one more.

pub(crate) mod archive;
pub(crate) mod fat;
mod index;
mod inputs;
mod linker;
mod mending;
mod resolution;

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;

pub(crate) use inputs::Argument;
pub use inputs::{Bitcode, Inputs, Origin};
pub(crate) use linker::{Driver, Linker};
use linker::{Given, Scratch};
pub use mending::mended;
pub use resolution::Resolved;

use crate::jobs::Slots;
use crate::{Error, is_bitcode};

/// A module of the program.
#[non_exhaustive]
pub struct ThinModule {
    /// What to call it in a message.
    pub label: String,
    /// Its size, before it imports anything.
    pub size: usize,
    /// Describes in full what [`ThinLink::read`] gives.
    pub identity: Vec<u8>,
    /// What the linker decided about its symbols. Empty for the merged module.
    pub symbols: Vec<Resolved>,
    /// How far it is optimised.
    pub stage: Stage,
    file: String,
}

/// What is left to do to a module.
#[derive(Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Stage {
    /// ThinLTO's passes.
    Thin,
    /// Nothing: lld has merged and optimised it.
    Merged,
    /// Every pass: it is a whole program, as rustc joined it.
    Whole,
}

/// A link whose modules are known.
pub struct ThinLink {
    scratch: Scratch,
    linker: Option<Linker>,
    /// With the name of its file in place of each module.
    arguments: Vec<Argument<String>>,
    modules: Vec<ThinModule>,
    definitions: Vec<Definitions>,
}

/// An input's label, and symbols.
type Definitions = (String, Vec<String>);

impl ThinLink {
    /// Runs the thin link. With no linker, the inputs must have just one module.
    pub fn run(inputs: Inputs) -> Result<Self, Error> {
        let mut scratch = Scratch::new()?;
        let arguments =
            (inputs.arguments.into_iter()).map(|it| it.try_map(|module| scratch.add(module)));
        let mut link = Self {
            arguments: arguments.collect::<Result<_, _>>()?,
            scratch,
            linker: inputs.linker,
            modules: Vec::new(),
            definitions: Vec::new(),
        };
        match &link.linker {
            Some(linker) => (link.modules, link.definitions) = link.index(linker)?,
            None => link
                .modules
                .extend(link.scratch.given.clone().into_iter().map(|(file, given)| {
                    ThinModule::alone(given.label, given.size, Stage::Whole, file)
                })),
        }
        Ok(link)
    }

    fn index(&self, linker: &Linker) -> Result<(Vec<ThinModule>, Vec<Definitions>), Error> {
        let options = [
            format!("--thinlto-index-only={}", Scratch::path_for_lld("modules")),
            "--thinlto-emit-imports-files".into(),
            "--save-temps=resolution".into(),
        ];
        linker.run(&self.scratch, &self.arguments, &options, "merged")?;
        let mut modules = Vec::new();
        if let Some(merged) = self.scratch.read("merged").ok().filter(|it| is_bitcode(it)) {
            let file = format!("{}.merged", blake3::hash(&merged));
            self.scratch.write(&file, &merged)?;
            let label = "the modules for full LTO".into();
            modules.push(ThinModule::alone(label, merged.len(), Stage::Merged, file));
        }
        let mut resolutions = resolution::read(&self.scratch.read("merged.resolution.txt")?);
        let mut definitions: Vec<_> = (resolutions.iter())
            .filter_map(|(file, resolution)| {
                let exported = resolution
                    .symbols
                    .iter()
                    .filter(|it| it.prevails && it.is_visible);
                Some((
                    self.scratch.given.get(file)?.label.clone(),
                    exported.map(|it| it.name.clone()).collect(),
                ))
            })
            .collect();
        definitions.sort();
        let setting = linker.setting(&self.arguments);
        for file in self.scratch.read_list("modules")? {
            let Given { label, size } =
                self.scratch.given.get(&file).cloned().ok_or_else(|| {
                    Error::Link(format!(
                        "only bitcode needs {file}; name its library with --whole-archive"
                    ))
                })?;
            // The index names the module and its imports by their contents. It leaves out which of
            // the symbols that they only declare are in this link.
            let mut identity = [setting.as_bytes(), file.as_bytes()].concat();
            identity.extend(index::meaning(
                self.scratch.read(&format!("{file}.thinlto.bc"))?,
            ));
            for source in
                (self.scratch.read_list(&format!("{file}.imports"))?.iter()).chain([&file])
            {
                identity.extend(resolutions.get(source).iter().flat_map(|it| it.locality));
            }
            let symbols = resolutions
                .get_mut(&file)
                .map(|it| std::mem::take(&mut it.symbols));
            modules.push(ThinModule {
                label,
                size,
                identity: blake3::hash(&identity).as_bytes().to_vec(),
                symbols: symbols.unwrap_or_default(),
                stage: Stage::Thin,
                file,
            });
        }
        Ok((modules, definitions))
    }

    /// What each input of bitcode defines for machine code and the loader, merged inputs included.
    pub(crate) fn definitions(&self) -> &[Definitions] {
        &self.definitions
    }

    /// Whether some module names this symbol, and the link itself defines it, even as machine code.
    pub fn holds(&self, name: &str) -> bool {
        let mut symbols = self.modules.iter().flat_map(|it| &it.symbols);
        symbols.any(|it| it.name == name && it.is_in_link)
    }

    /// The modules, in the order in which the linker loaded them.
    pub fn modules(&self) -> &[ThinModule] {
        &self.modules
    }

    /// Readies the modules in these positions to be [read](Self::read).
    pub fn import(&self, positions: &[usize], slots: &Slots) -> Result<(), Error> {
        let thin =
            (positions.iter().map(|&it| &self.modules[it])).filter(|it| it.stage == Stage::Thin);
        let mut options: Vec<_> = thin
            .map(|it| format!("--thinlto-single-module=/{}", it.file))
            .collect();
        let Some(linker) = self.linker.as_ref().filter(|_| !options.is_empty()) else {
            return Ok(());
        };
        options.extend(
            [
                "--lto-newpm-passes=no-op-module",
                "--disable-verify",
                "--save-temps=opt",
            ]
            .map(String::from),
        );
        slots.lend(|threads| {
            options.push(format!("--thinlto-jobs={threads}"));
            linker.run(&self.scratch, &self.arguments, &options, "unused")
        })
    }

    /// A module's bitcode, with all that it imports.
    pub fn read(&self, position: usize) -> Result<Vec<u8>, Error> {
        let module = &self.modules[position];
        if module.stage != Stage::Thin {
            return self.scratch.read(&module.file);
        }
        let name = format!("{}.4.opt.bc", module.file);
        let bitcode = self.scratch.read(&name)?;
        _ = fs::remove_file(self.scratch.path().join(name));
        Ok(bitcode)
    }

    /// The arguments for the real link, with each module's object in that module's place. The
    /// objects are in the order of the modules, and any further ones go where the first module was.
    pub(crate) fn arguments_with(&self, objects: &[OsString]) -> Vec<OsString> {
        let (mut placed, mut unplaced) = (HashMap::new(), Vec::new());
        for (position, object) in objects.iter().enumerate() {
            match self
                .modules
                .get(position)
                .filter(|it| it.stage == Stage::Thin)
            {
                Some(module) => _ = placed.insert(&module.file, object),
                None => unplaced.push(object),
            }
        }
        let mut arguments = Vec::new();
        for argument in &self.arguments {
            match argument {
                Argument::Plain(word) => arguments.push(word.clone()),
                Argument::Module(file) | Argument::Spare(file) => {
                    arguments.extend(unplaced.drain(..).chain(placed.remove(file)).cloned());
                }
            }
        }
        arguments
    }

    /// Writes an object or a script for the real link, in a folder that lasts as long as this does.
    pub(crate) fn save(&self, name: &str, contents: &[u8]) -> Result<OsString, Error> {
        self.scratch.write(name, contents).map(OsString::from)
    }

    /// Writes the objects under names that a linker's message can show.
    pub(crate) fn save_objects(&self, objects: &[Vec<u8>]) -> Result<Vec<OsString>, Error> {
        let save = |(position, object): (usize, &Vec<u8>)| {
            let label = self.modules.get(position).map_or("runtime", |it| &it.label);
            let name = label.rsplit(['/', '(']).next().unwrap_or_default();
            let name: String = (name
                .chars()
                .filter(|it| it.is_alphanumeric() || "._-".contains(*it)))
            .take(40)
            .collect();
            self.save(
                &format!("heapsplit-{position}-{}.o", name.trim_end_matches(".o")),
                object,
            )
        };
        objects.iter().enumerate().map(save).collect()
    }

    pub(crate) fn folder(&self) -> &std::path::Path {
        self.scratch.path()
    }
}

impl ThinModule {
    /// One that imports nothing. Its file is named by its contents.
    fn alone(label: String, size: usize, stage: Stage, file: String) -> Self {
        Self {
            label,
            size,
            identity: file.clone().into_bytes(),
            symbols: Vec::new(),
            stage,
            file,
        }
    }
}
