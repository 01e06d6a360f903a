//! From a link's modules to their object files, whichever compilers made them.
//!
//! The linker does the thin link. Each module is then optimised and described, this process plans
//! from the descriptions, and each module is rewritten and compiled.

mod batch;
mod job;
mod shelf;

use anyhow::{Context, Result};
use heapsplit_build::Llvm;
use heapsplit_build::jobs::{Runner, Slots};
use heapsplit_build::thin::{Inputs, Origin, ThinLink, ThinModule};
use heapsplit_decide::{Digest, Slice, Summary};
use heapsplit_llvm::linked::{Fate, Program, Tie};
use heapsplit_report::Stale;
use heapsplit_runtime::Runtime;

use crate::messages::progress;
use crate::splitting::Split;
use batch::{Batch, Order};
pub(crate) use job::work;
use job::{Description, Job, Reading, Rewrite, encoded};
use shelf::{Place, Shelf};

/// Which program to make.
pub(crate) enum Mode<'a> {
    Record,
    /// Only for Rust.
    Sample,
    NoHints,
    Use(Split<'a>),
}

impl Mode<'_> {
    pub fn runtime(&self) -> Runtime {
        match self {
            Self::Record => Runtime::Recorder,
            Self::Sample => Runtime::Sampler,
            Self::NoHints | Self::Use(..) => Runtime::Heaps,
        }
    }
}

/// What holds for all of a link's modules.
pub(crate) struct Recipe {
    /// What to call the program in a message.
    pub name: String,
    /// How far to optimise: what follows `-O`.
    pub level: String,
    pub is_library: bool,
    /// Whether a call into machine code carries a hint for what that allocates.
    pub hints_library_calls: bool,
    pub keeps_tcmalloc: bool,
}

/// A program whose modules are optimised.
pub(crate) struct Pipeline {
    recipe: Recipe,
    runner: Runner,
    thin: ThinLink,
    /// In the order of the thin link's.
    modules: Vec<Optimised>,
    shelf: Shelf,
}

struct Optimised {
    description: Description,
    text: Place,
}

/// What to link.
pub(crate) struct Compiled {
    /// One for each module.
    pub objects: Vec<Vec<u8>>,
    pub has_hints: bool,
    /// A warning that should be the build's last words.
    pub stale: Option<Stale>,
}

impl Pipeline {
    /// Runs the thin link, and optimises the modules that the cache lacks.
    pub fn optimise(recipe: Recipe, mut inputs: Inputs, llvm: Llvm, slots: Slots) -> Result<Self> {
        let runner = Runner::new(llvm, slots, work)?;
        if inputs.has_linker() {
            pre_link(&recipe, &runner, &mut inputs)?;
        }
        let (thin, shelf) = (ThinLink::run(inputs)?, Shelf::new()?);
        let orders = thin.modules().iter().map(|module| Order {
            label: &module.label,
            size: module.size,
            identity: module.identity.clone(),
            job: Job::Optimise {
                level: recipe.level.clone(),
                stage: module.stage,
                reading: recipe.reading(module),
            },
        });
        let batch = Batch {
            verb: "Optimising",
            what: &recipe.name,
            orders: orders.collect(),
            ready: &|positions| Ok(thin.import(positions, runner.slots())?),
            module: &|position| Ok(thin.read(position)?),
        };
        let modules = batch::run(&runner, batch, |it| Optimised::new(&it, &shelf))?;
        Ok(Self {
            recipe,
            runner,
            thin,
            modules,
            shelf,
        })
    }

    pub fn thin_link(&self) -> &ThinLink {
        &self.thin
    }

    /// Answers a question about all modules together.
    pub fn ask<T>(&self, question: impl FnOnce(&Program<'_>) -> T) -> T {
        let outlines: Vec<_> = self
            .modules
            .iter()
            .map(|it| &it.description.outline)
            .collect();
        question(&Program::new(&outlines))
    }

    /// Has the program call `malloc` in place of the allocator that `family` names.
    pub fn do_without(&mut self, family: &str) -> Result<()> {
        let is_user = self.ask(|it| it.users_of(family));
        let users: Vec<_> = (0..is_user.len()).filter(|&it| is_user[it]).collect();
        let jobs = (users.iter()).map(|&position| {
            let (family, reading) = (family.into(), self.reading(position));
            (position, Job::DoWithout { family, reading })
        });
        let what = format!("{} to our heaps", self.recipe.name);
        let keep = |result: Vec<u8>| Optimised::new(&result, &self.shelf);
        let changed = self.on_texts(("Moving", &what), jobs.collect(), keep)?;
        for (position, module) in users.into_iter().zip(changed) {
            self.modules[position] = module;
        }
        Ok(())
    }

    /// Rewrites and compiles the modules that the cache lacks.
    pub fn compile(&self, mode: &Mode<'_>, tie: Tie) -> Result<Compiled> {
        let around = self.ask(|it| it.surroundings(tie)).into_iter();
        let (mut has_hints, mut stale) = (false, None);
        let (how, rewrites): (_, Vec<_>) = match mode {
            Mode::Record => ("with the recorder", around.map(Rewrite::Record).collect()),
            Mode::Sample => ("with the sampler", around.map(Rewrite::Sample).collect()),
            Mode::NoHints => ("with one heap", around.map(Rewrite::Unsplit).collect()),
            Mode::Use(split) => {
                progress(
                    "Planning",
                    format_args!("the heaps of {}", self.recipe.name),
                );
                let slices;
                (slices, stale) = split.plan(&self.recipe.name, self.summaries()?)?;
                has_hints = slices.iter().any(Slice::program_has_hints);
                let rewrite = |(slice, around): (&Slice, _)| match self.recipe.keeps_tcmalloc {
                    true => Rewrite::ForTcmalloc(slice.to_bytes()),
                    false => Rewrite::Split(slice.to_bytes(), around),
                };
                (
                    "with its hints",
                    slices.iter().zip(around).map(rewrite).collect(),
                )
            }
        };
        let jobs = rewrites.into_iter().enumerate().map(|(position, rewrite)| {
            let (level, reading) = (self.recipe.level.clone(), self.reading(position));
            (
                position,
                Job::Compile {
                    level,
                    rewrite,
                    reading,
                },
            )
        });
        let what = format!("code for {} {how}", self.recipe.name);
        let objects = self.on_texts(("Generating", &what), jobs.collect(), Ok)?;
        Ok(Compiled {
            objects,
            has_hints,
            stale,
        })
    }

    fn reading(&self, position: usize) -> Reading {
        self.recipe.reading(&self.thin.modules()[position])
    }

    fn summaries(&self) -> Result<Vec<Summary>> {
        let summary = |(module, linked): (&Optimised, &ThinModule)| {
            let mut summary = Summary::from_bytes(&module.description.summary)?;
            summary.set_name(&linked.label);
            Ok(summary)
        };
        self.modules
            .iter()
            .zip(self.thin.modules())
            .map(summary)
            .collect()
    }

    /// Runs each job on the text of the module in its position.
    fn on_texts<T: Send>(
        &self,
        (verb, what): (&str, &str),
        jobs: Vec<(usize, Job)>,
        keep: impl Fn(Vec<u8>) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let texts: Vec<_> = jobs.iter().map(|it| self.modules[it.0].text).collect();
        let orders = jobs.into_iter().map(|(position, job)| Order {
            label: &self.thin.modules()[position].label,
            size: self.modules[position].text.size,
            identity: encoded(&self.modules[position].description.digest),
            job,
        });
        let batch = Batch {
            verb,
            what,
            orders: orders.collect(),
            ready: &|_| Ok(()),
            module: &|at| self.shelf.get(texts[at]),
        };
        batch::run(&self.runner, batch, keep)
    }
}

impl Recipe {
    fn reading(&self, module: &ThinModule) -> Reading {
        let fates = module.symbols.iter().map(|symbol| {
            let fate = match (symbol.prevails, symbol.is_visible) {
                (false, _) => Fate::Discarded,
                (true, false) => Fate::Hidden,
                (true, true) => Fate::Visible,
            };
            (symbol.name.clone(), fate)
        });
        Reading {
            fates: fates.collect(),
            is_library: self.is_library,
            hints_library_calls: self.hints_library_calls,
            keeps_tcmalloc: self.keeps_tcmalloc,
        }
    }
}

impl Optimised {
    fn new(result: &[u8], shelf: &Shelf) -> Result<Self> {
        let (description, text) =
            postcard::take_from_bytes(result).context("a job's result is damaged")?;
        Ok(Self {
            description,
            text: shelf.put(text)?,
        })
    }
}

/// Readies what rustc left unoptimised for the thin link.
fn pre_link(recipe: &Recipe, runner: &Runner, inputs: &mut Inputs) -> Result<()> {
    let raw: Vec<_> = inputs
        .modules()
        .filter(|it| it.origin == Origin::RawRust)
        .collect();
    let orders = raw.iter().map(|module| Order {
        label: &module.label,
        size: module.contents.len(),
        identity: encoded(&Digest::of(&module.contents)),
        job: Job::PreLink {
            level: recipe.level.clone(),
        },
    });
    let batch = Batch {
        verb: "Preparing",
        what: &recipe.name,
        orders: orders.collect(),
        ready: &|_| Ok(()),
        module: &|position| Ok(raw[position].contents.clone()),
    };
    let prepared = batch::run(runner, batch, Ok)?;
    for (module, contents) in raw.into_iter().zip(prepared) {
        module.contents = contents;
    }
    Ok(())
}
