//! A Rust program as optimised modules, and the executables made from them.

use anyhow::{Context, Result};
use heapsplit_build::cargo::{Artifact, Build, Executable, Kind, Project};
use heapsplit_build::jobs::Slots;
use heapsplit_build::thin::Origin;
use heapsplit_build::{Error, Llvm};
use heapsplit_report::Stale;

use super::allocator::Allocator;
use super::options::CargoArgs;
use crate::files;
use crate::messages::{progress, set_quiet, tell};
use crate::pipeline::{Mode, Pipeline, Recipe};

pub(super) struct Program {
    project: Project,
    build: Build,
    pipeline: Pipeline,
    allocator: Allocator,
    wants_json: bool,
}

pub(super) struct Linked {
    pub executable: Executable,
    pub stale: Option<Stale>,
}

impl Program {
    /// Runs cargo, optimises what it made, and readies that for our heaps.
    pub fn compile(project: Project, args: &CargoArgs) -> Result<Self> {
        let mut program = Self::compile_as_it_is(project, args)?;
        program.allocator.give_way(&mut program.pipeline)?;
        Ok(program)
    }

    /// The same, but the program keeps its allocator, whichever that is.
    pub fn compile_as_it_is(project: Project, args: &CargoArgs) -> Result<Self> {
        set_quiet(args.quiet);
        let slots = Slots::from_environment(args.jobs())?;
        let build = Build::run(&project).inspect_err(|error| {
            if let (Error::Cargo { messages, .. }, true) = (error, args.wants_json()) {
                _ = files::print(|out| out.write_all(messages));
            }
        })?;
        for option in build.capture().lost_options() {
            tell(format_args!(
                "warning: -C{option} has no effect, since heapsplit generates the program's code itself"
            ));
        }
        for setting in build.compilers_passed_over() {
            tell(format_args!(
                "warning: what {setting} compiles is not split; name clang alone, from version 19 up to that of rustc's LLVM"
            ));
        }
        let mut inputs = build.inputs()?;
        let has_c = inputs.modules().any(|it| it.origin == Origin::Clang);
        let is_library = project.kind() == Kind::Library;
        let recipe = Recipe {
            name: project.name().to_owned(),
            level: build.capture().level().to_owned(),
            is_library,
            hints_library_calls: has_c || args.plug_ins,
            keeps_tcmalloc: false,
        };
        let pipeline = Pipeline::optimise(recipe, inputs, Llvm::for_rust()?, slots)?;
        Ok(Self {
            wants_json: args.wants_json(),
            allocator: Allocator::of(&pipeline, has_c, is_library, args.plug_ins)?,
            project,
            build,
            pipeline,
        })
    }

    /// Lets other builds of the workspace go on.
    pub fn into_project(self) -> Project {
        self.project
    }

    /// Writes `target/heapsplit/NAME`, with `suffix` added to the name.
    pub fn link(&self, mut mode: Mode<'_>, suffix: &str) -> Result<Linked> {
        if let Mode::Use(split) = &mut mode {
            split.allow_empty |= self.allocator.is_out_of_reach();
        }
        let (language, tie) = self.allocator.tie(&mode);
        let runtime = (mode.runtime().object(language))
            .context("this heapsplit was not built for x86_64-unknown-linux-gnu")?;
        let mut compiled = self.pipeline.compile(&mode, tie)?;
        compiled.objects.push(runtime.to_vec());
        let path = self
            .project
            .output_folder()
            .join(self.project.file_name() + suffix);
        // The sampler's addresses are looked up in the executable.
        let may_strip = !matches!(mode, Mode::Sample);
        let objects = (&compiled.objects[..], language);
        self.build
            .link(self.pipeline.thin_link(), objects, &path, may_strip)?;
        let executable = Executable::new(&self.project, path, self.build.library_paths().to_vec());
        progress("Wrote", &executable);
        Ok(Linked {
            executable,
            stale: compiled.stale,
        })
    }

    /// Passes on cargo's messages, if the user asked for them.
    pub fn print_messages(&self, executable: &Executable) -> Result<()> {
        let mut messages = (self.build.messages(executable.path())).filter(|_| self.wants_json);
        files::print(|out| messages.try_for_each(|it| writeln!(out, "{it}")))
    }

    /// Builds it as `cargo build` does, with its own allocator and settings.
    pub fn build_ordinary(&self) -> Result<Executable> {
        progress(
            "Building",
            format_args!("{} the ordinary way", self.project.name()),
        );
        let built = Artifact::ordinary(&self.project)?;
        Ok(Executable::new(
            &self.project,
            built.executable,
            built.library_paths,
        ))
    }
}
