//! Scanning global names: their linkage, aliases and comdats.

use rustc_hash::FxHashSet;

use super::{CUT, Scanner};
use crate::Error;
use crate::module::{Definition, Linkage, Symbol};
use crate::text::{Kind, Span, bare};

impl<'t> Scanner<'t> {
    pub(super) fn symbol(&mut self, token: Span) -> u32 {
        let name = bare(&self.text[token.range()]);
        let symbols = &mut self.module.symbols;
        *self.module.symbol_ids.entry(name).or_insert_with(|| {
            symbols.push(Symbol {
                name,
                token,
                definition: Definition::Missing,
                signature: Span::default(),
                linkage: Linkage::External,
                dso_local: false,
                in_comdat: false,
                address_taken: false,
                block_address_taken: false,
            });
            symbols.len() as u32 - 1
        })
    }

    /// Defines the symbol at token `name`, reading its linkage from the current statement.
    pub(super) fn define_symbol(
        &mut self,
        name: usize,
        definition: Definition,
    ) -> Result<u32, Error> {
        let token = self.tokens[name].span;
        let id = self.symbol(token);
        if self.module.symbols[id as usize].definition != Definition::Missing {
            return Err(self.error(
                token.start,
                "this name is defined twice; pass a single module",
            ));
        }
        let comdat = (0..self.tokens.len())
            .find(|&at| self.word(at) == b"comdat")
            .map(|at| match self.word(at + 1) {
                b"(" => self.comdat_name(at + 2),
                _ => bare(self.word(name)),
            });
        let parameters = (self.word(name + 1) == b"(").then(|| &self.tokens[name + 2..]);
        let close = parameters.and_then(|it| it.iter().find(|token| token.depth == 0));
        let symbol = &mut self.module.symbols[id as usize];
        symbol.definition = definition;
        symbol.signature = close.map_or(Span::default(), |it| Span {
            start: self.tokens[0].span.start,
            end: it.span.end,
        });
        self.comdat_members
            .extend(comdat.map(|comdat| (id, comdat)));
        for token in self
            .tokens
            .iter()
            .filter(|it| it.depth == 0 && it.kind == Kind::Word)
        {
            match &self.text[token.span.range()] {
                b"dso_local" | b"hidden" | b"protected" => symbol.dso_local = true,
                word => symbol.linkage = Linkage::from_keyword(word).unwrap_or(symbol.linkage),
            }
        }
        Ok(id)
    }

    pub(super) fn name_in_header(&self) -> Result<usize, Error> {
        let name = self
            .tokens
            .iter()
            .position(|it| it.kind == Kind::Global && it.depth == 0);
        let expected = || {
            self.error(
                self.tokens[0].span.start,
                format!("expected `@name(`; {CUT}"),
            )
        };
        name.filter(|&name| self.word(name + 1) == b"(")
            .ok_or_else(expected)
    }

    pub(super) fn global(&mut self) -> Result<(), Error> {
        let outer = |index: &usize| self.tokens[*index].depth == 0;
        let is_alias = (2..self.tokens.len())
            .filter(outer)
            .any(|index| self.word(index) == b"alias");
        let aliasee = (2..self.tokens.len())
            .filter(outer)
            .find(|&it| self.kind(it) == Some(Kind::Global));
        let definition = match aliasee.filter(|_| is_alias) {
            Some(aliasee) => Definition::Alias(self.symbol(self.tokens[aliasee].span)),
            None => Definition::Other,
        };
        self.define_symbol(0, definition)?;
        self.note_uses(Some(0))
    }

    /// `$name` is one token, and `$"name"` is two.
    pub(super) fn comdat_name(&self, index: usize) -> &'t [u8] {
        bare(self.word(index + usize::from(self.word(index) == b"$")))
    }

    /// A comdat with only local members, as link-time optimisation leaves many, is never discarded.
    pub(super) fn mark_discardable_comdats(&mut self) {
        let symbols = &mut self.module.symbols;
        let exported = self
            .comdat_members
            .iter()
            .filter(|(id, _)| symbols[*id as usize].linkage != Linkage::Local);
        let shared: FxHashSet<_> = exported.map(|&(_, comdat)| comdat).collect();
        for (id, comdat) in &self.comdat_members {
            symbols[*id as usize].in_comdat =
                shared.contains(comdat) && !self.kept_comdats.contains(comdat);
        }
    }
}
