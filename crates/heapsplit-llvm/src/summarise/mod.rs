//! Describing a module as a [`Summary`]. Its functions and its calls keep their positions.

mod annotations;
mod debug_info;

use annotations::{AnnotationReader, read_stack_ids};
pub(crate) use debug_info::DebugInfo;
use heapsplit_decide::limits::BASE_FRAMES;
use heapsplit_decide::{self as decide, FunctionIndex, Import, ImportIndex, Summary};

use crate::allocators::{hint_from_word, is_built_in, is_plain_new};
use crate::module::{Call, Definition, Linkage, Target};
use crate::text::{bare, unescape};
use crate::{Delivery, Detail, Error, Module, Obstacle, Settings};

impl Module<'_> {
    /// Describes the module for [`decide`](heapsplit_decide::decide). `name` is what to call it
    /// in an error.
    ///
    /// # Errors
    /// If its annotations are malformed, or if they or its inlining stand for far more frames than
    /// the text could spell out.
    pub fn summarise(&self, name: &str, settings: &Settings) -> Result<Summary, Error> {
        let mut summariser = Summariser {
            module: self,
            settings,
            summary: Summary::new(name),
            debug: DebugInfo::new(self),
            annotations: AnnotationReader::new(self),
            is_allocator: Vec::with_capacity(self.symbols.len()),
            imports: vec![None; self.symbols.len()],
            stack_ids: Vec::new(),
            frames: 0,
        };
        summariser.add_symbols();
        (0..self.functions.len() as u32).for_each(|it| summariser.add_function(it));
        (self.calls.iter()).try_for_each(|it| summariser.add_call(it))?;
        Ok(summariser.summary)
    }
}

struct Summariser<'m> {
    module: &'m Module<'m>,
    settings: &'m Settings,
    summary: Summary,
    debug: DebugInfo<'m>,
    annotations: AnnotationReader<'m>,
    /// These two have an entry for each symbol.
    is_allocator: Vec<bool>,
    imports: Vec<Option<ImportIndex>>,
    /// Those of the call in hand.
    stack_ids: Vec<u64>,
    /// How many the calls so far stand for.
    frames: usize,
}

impl Summariser<'_> {
    fn add_symbols(&mut self) {
        let allocators = &self.settings.allocators;
        (self.summary).set_hints_library_calls(allocators.library_calls);
        for (symbol, id) in self.module.symbols.iter().zip(0..) {
            let is_allocator = allocators.contains(symbol.name);
            self.is_allocator.push(is_allocator);
            if is_allocator {
                self.summary.add_allocator(unescape(symbol.name));
            }
            // The module that defines it must learn that a pointer can lead there.
            let may_be_imported =
                symbol.definition == Definition::Other && symbol.linkage != Linkage::Local;
            if may_be_imported && symbol.address_taken {
                self.import(id);
            }
            if let Some(function) = self.module.function_behind(id)
                && symbol.linkage != Linkage::Local
            {
                self.add_export(id, function);
            }
        }
    }

    /// Adds what other modules must know of a symbol that stands for one of our functions.
    fn add_export(&mut self, id: u32, function: u32) {
        let symbol = &self.module.symbols[id as usize];
        if matches!(symbol.definition, Definition::Alias(_)) && !self.is_alias_of_weak(id) {
            (self.summary).add_alias(unescape(symbol.name), FunctionIndex::new(function));
        }
        if is_plain_new(symbol.name) && !self.module.has_hinted_form(symbol.name, function) {
            let is_lowered = self.settings.delivery == Delivery::HotColdNew;
            (self.summary).add_hintless_allocator(unescape(symbol.name), is_lowered);
        }
    }

    /// Such an alias keeps this module's body even when the linker picks another for the function's
    /// own name, so a call to it is not a call to that name.
    fn is_alias_of_weak(&self, id: u32) -> bool {
        let module = self.module;
        matches!(module.symbols[id as usize].definition, Definition::Alias(_))
            && (module.function_behind(id))
                .is_some_and(|it| module.is_interposable(module.symbol_of(it)))
    }

    fn import(&mut self, id: u32) -> ImportIndex {
        let symbol = &self.module.symbols[id as usize];
        *self.imports[id as usize].get_or_insert_with(|| {
            let import = Import::new(unescape(symbol.name)).address_taken(symbol.address_taken);
            self.summary.add_import(import)
        })
    }

    fn add_function(&mut self, index: u32) {
        let module = self.module;
        let (function, symbol) = (&module.functions[index as usize], module.symbol_of(index));
        let linkage = match symbol.linkage {
            _ if module.is_interposable(symbol) => decide::Linkage::Interposable,
            Linkage::Local => decide::Linkage::Local,
            Linkage::Replaceable => decide::Linkage::Replaceable,
            Linkage::Hidden => decide::Linkage::Hidden,
            Linkage::Preemptible => decide::Linkage::Preemptible,
            Linkage::External | Linkage::Interposable => decide::Linkage::Exported,
        };
        let mut described =
            decide::Function::new(module.function_name(index), function.instructions)
                .linkage(linkage)
                .address_taken(symbol.address_taken);
        if let Some(obstacle) = module.obstacle(index) {
            let copyable = obstacle == Obstacle::Replaceable;
            described = described.copyable(copyable).obstacle(obstacle.words());
        }
        let needs_source = self.settings.detail != Detail::ForAnnotations;
        if let Some(subprogram) = function.subprogram.filter(|_| needs_source) {
            described = described.source(self.debug.scope(subprogram, &mut self.summary).0);
        }
        self.summary.add_function(described);
    }

    fn add_call(&mut self, call: &Call) -> Result<(), Error> {
        let module = self.module;
        let target = match (module.callee_function(call), call.target) {
            (_, Target::Symbol(it)) if self.is_alias_of_weak(it) => decide::Target::Opaque,
            (Some(function), _) => decide::Target::Function(FunctionIndex::new(function)),
            (None, Target::Symbol(symbol)) => decide::Target::Import(self.import(symbol)),
            (None, Target::Pointer) => decide::Target::Pointer,
            (None, Target::Fixed) => decide::Target::Opaque,
        };
        let mut described = decide::Call::new(FunctionIndex::new(call.function), target)
            .comes_last(call.may_return_next)
            .marked_tail(call.marked_tail);
        let names_allocator =
            matches!(call.target, Target::Symbol(it) if self.is_allocator[it as usize]);
        if names_allocator || call.memprof.is_some() {
            let is_lowered = self.settings.delivery == Delivery::HotColdNew;
            described = described
                .allocates(true)
                .may_call_back(!module.callee_name(call).is_some_and(is_built_in))
                .drops_hint(is_lowered && !module.is_delivered_by_lowering(call));
            if let Some(word) = module.memprof_attribute(call) {
                self.summary.add_settled_hint(hint_from_word(bare(word)));
            }
        }
        let value_profile = call
            .value_profile
            .filter(|_| call.target == Target::Pointer);
        if let Some((guids, are_all)) = value_profile.and_then(|it| module.profiled_targets(it)) {
            described = described.seen_targets(guids, are_all);
        }
        let described = self.with_frames(call, described)?;
        self.summary.add_call(described);
        Ok(())
    }

    /// Adds the call's location, its stack ids and its annotations.
    fn with_frames(
        &mut self,
        call: &Call,
        mut described: decide::Call,
    ) -> Result<decide::Call, Error> {
        let (module, detail) = (self.module, self.settings.detail);
        let is_for_profile = detail == Detail::ForProfile;
        // Annotations go by stack ids where a call has them, and never run through a library.
        let leaves = matches!(call.target, Target::Symbol(_))
            && call.memprof.is_none()
            && module.callee_function(call).is_none();
        let location = match detail {
            Detail::ForAnnotations if leaves || call.callsite.is_some() => None,
            _ => self.debug.location(call, &mut self.summary)?,
        };
        // The metadata node that gives the call its frames.
        let mut frames = location.and(call.location);
        if let Some(location) = location {
            described = described.at(location);
        }
        self.stack_ids.clear();
        // A profile needs stack ids only where there is no location, and makes do with any.
        if let Some(callsite) = call
            .callsite
            .filter(|_| !is_for_profile || location.is_none())
        {
            let read = read_stack_ids(module, callsite.node, &mut self.stack_ids);
            read.or_else(|error| if is_for_profile { Ok(()) } else { Err(error) })?;
            if !self.stack_ids.is_empty() {
                (described, frames) = (described.stack_ids(&self.stack_ids), Some(callsite.node));
            }
        }
        self.frames += self.stack_ids.len().max(self.debug.depth(location));
        let most = BASE_FRAMES + module.text.len();
        if self.frames > most {
            let problem = format!(
                "the calls up to here are inlined through more than {most} frames in all; compile with less inlining"
            );
            return Err(Error::at(module.text, call.start as usize, problem));
        }
        match call.memprof.filter(|_| !is_for_profile) {
            Some(memprof) => {
                Ok(described.annotations(self.annotations.of(call, memprof.node, frames)?))
            }
            None => Ok(described),
        }
    }
}
