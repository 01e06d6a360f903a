//! A Rust program as an optimised module, and the executables made from it.

use anyhow::{Context, Result};
use heapsplit_build::cargo::{Artifact, Build, Executable, Project};
use heapsplit_build::{Error, Llvm};
use heapsplit_llvm::{Delivery, GlobalAllocator, Module, Settings, SourceLanguage};
use heapsplit_profile::RustShim;
use heapsplit_report::Stale;
use heapsplit_runtime::{LINK_ARGUMENTS, Language};

use super::options::CargoArgs;
use crate::files::{self, Contents};
use crate::messages::{progress, set_quiet, tell};
use crate::pipeline::{Mode, Pipeline};

pub(super) struct Program {
    project: Project,
    build: Build,
    llvm: Llvm,
    /// The optimised module.
    text: Contents,
    allocator: GlobalAllocator,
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
        (program.text, program.allocator) = on_our_heaps(program.text)?;
        Ok(program)
    }

    /// The same, but the program keeps its allocator, whichever that is.
    pub fn compile_as_it_is(project: Project, args: &CargoArgs) -> Result<Self> {
        set_quiet(args.quiet);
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
        let llvm = Llvm::for_rust()?;
        let text = optimised(&project, &build, &llvm)?;
        Ok(Self {
            wants_json: args.wants_json(),
            project,
            build,
            llvm,
            text,
            allocator: GlobalAllocator::Default,
        })
    }

    /// Lets other builds of the workspace go on.
    pub fn into_project(self) -> Project {
        self.project
    }

    /// Writes `target/heapsplit/NAME`, with `suffix` added to the name.
    pub fn link(&self, mut mode: Mode<'_>, suffix: &str) -> Result<Linked> {
        let (capture, name) = (self.build.capture(), self.project.name());
        let pipeline = Pipeline {
            llvm: &self.llvm,
            name,
            settings: (Settings::new().language(SourceLanguage::Rust)).delivery(Delivery::Runtime),
        };
        if let (Mode::Use(split), GlobalAllocator::Foreign(_)) = (&mut mode, &self.allocator) {
            split.allow_empty = true;
        }
        let language = match self.allocator {
            GlobalAllocator::Wrapper { .. } => Language::C,
            _ => Language::Rust,
        };
        let runtime = (mode.runtime().object(language))
            .context("this heapsplit was not built for x86_64-unknown-linux-gnu")?;
        let (code, stale) = pipeline.compile(&self.text, &mode)?;
        let objects = ["program.o", "runtime.o"].map(|it| capture.folder().join(it));
        files::write(&objects[0], |out| out.write_all(&code))?;
        files::write(&objects[1], |out| out.write_all(runtime))?;
        let path = self.project.output_folder().join(format!("{name}{suffix}"));
        // The sampler's addresses are looked up in the executable.
        let may_strip = !matches!(mode, Mode::Sample);
        capture.link(
            &[&objects[0], &objects[1]],
            LINK_ARGUMENTS,
            &path,
            may_strip,
        )?;
        let executable = Executable::new(&self.project, path, self.build.library_paths().to_vec());
        progress("Wrote", &executable);
        Ok(Linked { executable, stale })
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

/// Optimising is the slowest step, so its result is kept until the program changes.
fn optimised(project: &Project, build: &Build, llvm: &Llvm) -> Result<Contents> {
    let capture = build.capture();
    let text = (capture.folder()).join(format!("optimised-{}.ll", llvm.version()));
    if !text.exists() {
        let mut unit = capture.module(llvm, &RustShim::ALL.map(RustShim::name))?;
        progress(
            "Optimising",
            format_args!("{} as one module", project.name()),
        );
        unit.verify()?;
        unit.run_passes(&capture.passes())?;
        unit.verify()?;
        files::write(&text, |out| out.write_all(&unit.text()))?;
    }
    files::read(&text)
}

/// Says what becomes of the program's global allocator, and readies the module for that.
fn on_our_heaps(text: Contents) -> Result<(Contents, GlobalAllocator)> {
    let module = Module::parse(&text)?;
    let allocator = module
        .global_allocator()
        .unwrap_or(GlobalAllocator::Default);
    let own = "the program sets its own #[global_allocator]";
    match &allocator {
        GlobalAllocator::Default => {}
        GlobalAllocator::Replaced(name) => tell(format_args!(
            "note: {own}, {name}; heapsplit replaces it with its heaps, so its settings and statistics do not apply"
        )),
        GlobalAllocator::Foreign(name) => tell(format_args!(
            "warning: {own}, {name}, which calls no allocator that heapsplit can stand in for; it keeps \
             running, so nothing is split. Have it call `System`, or build without it"
        )),
        GlobalAllocator::Wrapper { name, under } => {
            tell(format_args!(
                "note: {own}, {name}; it keeps running, with heapsplit's heaps in place of {under}"
            ));
            if *under != "malloc" {
                let mut rewritten = Vec::with_capacity(text.len());
                module.write_without(under, &mut rewritten)?;
                return Ok((Contents::Owned(rewritten), allocator));
            }
        }
    }
    drop(module);
    Ok((text, allocator))
}
