//! What becomes of a Rust program's allocators, and so how its blocks reach the runtime.

use anyhow::{Context, Result};
use heapsplit_llvm::linked::{GlobalAllocator, Tie};
use heapsplit_runtime::Language;

use crate::messages::tell;
use crate::pipeline::{Mode, Pipeline};

pub(super) struct Allocator {
    global: GlobalAllocator,
    is_library: bool,
    has_c: bool,
    /// Whether the runtime is to serve `malloc`, for C in the program or for its libraries.
    wants_malloc: bool,
}

impl Allocator {
    /// `has_plug_ins` is the user's word that the program loads libraries which heapsplit built.
    pub fn of(
        pipeline: &Pipeline,
        has_c: bool,
        is_library: bool,
        has_plug_ins: bool,
    ) -> Result<Self> {
        let global = pipeline.ask(|it| it.global_allocator(is_library));
        Ok(Self {
            global: global
                .context("the program has no Rust allocator, so there is no heap to split")?,
            is_library,
            has_c,
            wants_malloc: has_c || has_plug_ins,
        })
    }

    /// Whether no hint can reach the allocator that Rust uses.
    pub fn is_out_of_reach(&self) -> bool {
        matches!(self.global, GlobalAllocator::Foreign(_))
    }

    /// Says what becomes of the program's global allocator, and readies the modules for that.
    pub fn give_way(&mut self, pipeline: &mut Pipeline) -> Result<()> {
        self.settle_malloc(pipeline);
        let own = "the program sets its own #[global_allocator]";
        match &self.global {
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
                    pipeline.do_without(under)?;
                }
            }
        }
        Ok(())
    }

    /// Replacing `malloc` is not always safe, so the user is told when it happens, and when it would help.
    fn settle_malloc(&mut self, pipeline: &Pipeline) {
        if self.is_library || matches!(self.global, GlobalAllocator::Wrapper { .. }) {
            return;
        }
        if !self.wants_malloc {
            if pipeline.ask(|it| it.names("dlopen")) {
                tell(
                    "note: the program can load plug-ins; pass --plug-ins if heapsplit built them too",
                );
            }
        } else if pipeline.thin_link().holds("malloc") {
            tell(
                "warning: the program links a malloc of its own, so its C and its plug-ins are not split",
            );
            self.wants_malloc = false;
        } else if self.has_c {
            tell(
                "note: the program holds C or C++ from clang, so heapsplit's heaps serve all of its malloc",
            );
        }
    }

    /// Which runtime to link, and how the modules reach it.
    pub fn tie(&self, mode: &Mode<'_>) -> (Language, Tie) {
        let is_wrapper = matches!(self.global, GlobalAllocator::Wrapper { .. });
        let language = match mode {
            _ if self.is_library => Language::Library,
            Mode::Sample => Language::Rust,
            _ if is_wrapper || self.wants_malloc => Language::C,
            _ => Language::Rust,
        };
        let uses_malloc = language != Language::Rust;
        let tie = Tie {
            replaces_shims: !self.is_library && !self.global.keeps_running(),
            uses_malloc,
            has_default_allocator: self.global == GlobalAllocator::Default,
            probes_libraries: uses_malloc && self.wants_malloc,
            is_library: self.is_library,
            hosts_libraries: language == Language::C,
        };
        (language, tie)
    }
}
