//! Why a function must not be copied, or its original not edited.

use std::fmt;

use heapsplit_graph::FunctionId;

use crate::Module;
use crate::module::{Linkage, Symbol};

/// What stands in the way of copying or editing a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Obstacle {
    /// The linker may swap it for an equivalent definition, so only its copies are edited.
    Replaceable,
    /// The linker or loader may swap it for a different definition.
    Interposable,
    /// It uses a local symbol that the linker may discard with its comdat.
    ComdatLocal,
    /// The address of one of its blocks is taken.
    BlockAddress,
    /// It has the `naked` attribute.
    Naked,
    /// It is a coroutine that has not been split yet.
    Coroutine,
    /// Its inline assembly defines a symbol.
    Assembly,
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.words())
    }
}

impl Obstacle {
    pub(crate) fn words(self) -> &'static str {
        match self {
            Self::Replaceable => "the linker may discard it; link into one module and internalize",
            Self::Interposable => "another definition may replace it; make it not weak",
            Self::ComdatLocal => {
                "it uses a comdat's local symbol; link into one module and internalize"
            }
            Self::BlockAddress => "the address of one of its labels is taken",
            Self::Naked => "it is naked",
            Self::Coroutine => "it is an unsplit coroutine; run LLVM's coroutine passes first",
            Self::Assembly => "its inline assembly defines a symbol; use numeric labels",
        }
    }
}

impl Module<'_> {
    /// What stands in the way of copying or editing a function.
    pub fn obstacle_in(&self, function: FunctionId) -> Option<Obstacle> {
        self.functions
            .get(function.index())
            .and_then(|_| self.obstacle(function.index() as u32))
    }

    pub(crate) fn is_editable(&self, function: u32) -> bool {
        let symbol = self.symbol_of(function);
        symbol.linkage != Linkage::Replaceable && !self.is_interposable(symbol)
    }

    pub(crate) fn obstacle(&self, index: u32) -> Option<Obstacle> {
        let (function, symbol) = (&self.functions[index as usize], self.symbol_of(index));
        let from_attributes = || {
            self.attribute_tokens(function.attributes)
                .find_map(|token| match self.slice(token.span) {
                    b"naked" => Some(Obstacle::Naked),
                    b"presplitcoroutine" => Some(Obstacle::Coroutine),
                    _ => None,
                })
        };
        let mut mentioned = self.mentions[function.mentions.clone()]
            .iter()
            .map(|&it| &self.symbols[it as usize]);
        // Code outside a comdat must not name its local symbols: neither a copy, nor a promoted call.
        let is_comdat_local = |it: &Symbol<'_>| it.linkage == Linkage::Local && it.in_comdat;
        if self.is_interposable(symbol) {
            Some(Obstacle::Interposable)
        } else if symbol.block_address_taken {
            Some(Obstacle::BlockAddress)
        } else if function.assembly_defines_symbols {
            Some(Obstacle::Assembly)
        } else if (symbol.in_comdat && mentioned.any(is_comdat_local))
            || (symbol.address_taken && is_comdat_local(symbol))
        {
            Some(Obstacle::ComdatLocal)
        } else {
            from_attributes()
                .or((symbol.linkage == Linkage::Replaceable).then_some(Obstacle::Replaceable))
        }
    }
}
