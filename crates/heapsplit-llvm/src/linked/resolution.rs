//! What the linker has decided about a module's symbols.

use serde::{Deserialize, Serialize};

use crate::Module;
use crate::module::{Definition, Linkage};
use crate::text::unescape;

/// What the linker does with one module's definition of a symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Fate {
    /// It is kept, and only bitcode names it.
    Hidden,
    /// It is kept, and machine code or the loader may name it too.
    Visible,
    /// Another is kept in its place.
    Discarded,
}

impl Module<'_> {
    /// Replaces what the text says of each function's linkage with what is now known.
    #[doc(hidden)]
    pub fn resolve(&mut self, fate_of: impl Fn(&str) -> Option<Fate>, is_library: bool) {
        for id in 0..self.symbols.len() {
            let symbol = &self.symbols[id];
            if symbol.definition == Definition::Other || symbol.linkage == Linkage::Local {
                continue;
            }
            let name = unescape(symbol.name);
            // ThinLTO promotes local functions after the linker has had its say.
            let fate = fate_of(&name).or(name.contains(".llvm.").then_some(Fate::Hidden));
            self.symbols[id].linkage = match (fate, symbol.linkage) {
                (Some(Fate::Hidden), _) => Linkage::Hidden,
                _ if self.is_interposable(symbol) => continue,
                (Some(Fate::Discarded), Linkage::External) => Linkage::Interposable,
                (Some(Fate::Visible), Linkage::Replaceable) => Linkage::External,
                (_, Linkage::External) if is_library && !symbol.dso_local => Linkage::Preemptible,
                (_, unchanged) => unchanged,
            };
        }
    }
}
