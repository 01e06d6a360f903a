//! The input, with the facts that every stage consults.

use rustc_hash::FxHashMap;

use crate::annotations::Annotations;
use crate::calls::CallGraph;
use crate::ir::Id;
use crate::module::Module;
use crate::types::Types;
use crate::{Error, Options, debug};

/// Everything known about the input. It never changes.
pub(crate) struct Input<'m> {
    pub module: &'m Module,
    pub types: Types,
    pub annotations: Annotations<'m>,
    pub graph: CallGraph,
    pub function_scopes: FxHashMap<Id, Id>,
    options: &'m Options,
}

impl<'m> Input<'m> {
    pub fn new(module: &'m Module, options: &'m Options) -> Result<Self, Error> {
        let types = Types::new(module);
        let annotations = Annotations::new(module);
        let graph = CallGraph::new(module, &types, &annotations, options)?;
        let function_scopes = debug::function_scopes(module);
        Ok(Self {
            module,
            types,
            annotations,
            graph,
            function_scopes,
            options,
        })
    }

    pub fn name_of(&self, function: usize) -> String {
        self.annotations
            .display_name(self.module.functions[function].id)
    }

    /// Refuses `words` of code for the function with this id, if they pass the limit.
    pub fn check_size(&self, function: Id, words: u64) -> Result<(), Error> {
        let limit = self.options.max_size;
        if words.saturating_mul(4) > limit {
            return Err(Error::TooLarge {
                function: self.annotations.display_name(function),
                limit,
            });
        }
        Ok(())
    }
}
