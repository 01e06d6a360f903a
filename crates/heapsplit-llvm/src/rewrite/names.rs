//! The symbols of copies, and the declarations of those that other modules define.

use std::collections::BTreeMap;

use heapsplit_decide::{COPY_INFIX, Home, Names, Redirect};

use super::copy::is_linkage_word;
use super::planned::Planned;
use super::template::push_number;
use crate::module::{Linkage, Symbol, Target};
use crate::text::{Kind, Span, bare, escape};

pub(super) struct Symbols<'m> {
    planned: &'m Planned<'m>,
    /// For each function, what to add to a copy's number so that its name is not taken.
    offsets: Vec<u64>,
    /// For each function, its symbol as written. One table, as every retargeted call reads it.
    written: Vec<&'m [u8]>,
}

impl<'m> Symbols<'m> {
    pub fn new(planned: &'m Planned<'m>) -> Self {
        let module = planned.module;
        let mut offsets = vec![0; module.functions.len()];
        for symbol in &module.symbols {
            if let Some((original, number)) = module.original_of(symbol.name) {
                let offset = &mut offsets[original as usize];
                *offset = u64::from(number).max(*offset);
            }
        }
        let functions = 0..module.functions.len() as u32;
        Self {
            planned,
            offsets,
            written: (functions.map(|it| module.slice(module.symbol_of(it).token))).collect(),
        }
    }

    fn agreed(&self, home: Home) -> Option<&'m Names> {
        match home {
            Home::Here(function) => self.planned.change(function.index() as u32)?.names.as_ref(),
            Home::Outside(at) => self.planned.slice.outside().get(at as usize),
        }
    }

    fn known(&self, name: &str) -> Option<&'m Symbol<'m>> {
        let module = self.planned.module;
        Some(&module.symbols[*module.symbol_ids.get(escape(name).as_bytes())? as usize])
    }

    /// Whether the call must compare its callee with the original first.
    pub fn is_checked(&self, redirect: &Redirect) -> bool {
        self.planned.module.calls[redirect.call.index()].target == Target::Pointer
            || self.agreed(redirect.callee).is_some_and(|it| it.is_checked)
    }

    /// Whether the module can name the original. A local symbol of its own may have that name.
    pub fn can_compare(&self, redirect: &Redirect) -> bool {
        let outside = matches!(redirect.callee, Home::Outside(_));
        let names = self.agreed(redirect.callee).filter(|_| outside);
        (names.and_then(|it| self.known(&it.original)))
            .is_none_or(|it| it.linkage != Linkage::Local)
    }

    /// Writes what a pointer is compared with.
    pub fn write_original(&self, home: Home, out: &mut Vec<u8>) {
        match (self.agreed(home), home) {
            (Some(names), _) => out.extend(token(&names.original).bytes()),
            (None, Home::Here(function)) => out.extend(self.written[function.index()]),
            (None, Home::Outside(_)) => {}
        }
    }

    /// Writes a copy's symbol. Copy 0 of one of the module's functions is its original.
    pub fn write(&self, home: Home, copy: u32, out: &mut Vec<u8>) {
        match (self.agreed(home), home) {
            (_, Home::Here(function)) if copy == 0 => out.extend(self.written[function.index()]),
            (Some(names), _) => out.extend(copy_token(names, copy).bytes()),
            (None, Home::Here(function)) => {
                let token = self.written[function.index()];
                let quoted = token.ends_with(b"\"") || token.get(1).is_some_and(u8::is_ascii_digit);
                out.extend_from_slice(if quoted { b"@\"" } else { b"@" });
                out.extend_from_slice(bare(token));
                self.write_suffix(function.index() as u32, copy, out);
                out.extend(quoted.then_some(b'"'));
            }
            (None, Home::Outside(_)) => {}
        }
    }

    /// Writes what a copy's name adds to the original's in debug info.
    pub fn write_suffix(&self, function: u32, copy: u32, out: &mut Vec<u8>) {
        out.extend_from_slice(COPY_INFIX.as_bytes());
        push_number(out, self.offsets[function as usize] + u64::from(copy));
    }

    /// Appends the aliases that this module owes, and declares what it uses of the others.
    pub fn finish(&self, out: &mut Vec<u8>) {
        let (module, changes) = (self.planned.module, self.planned.slice.changes());
        for change in changes {
            if let Some(names) = change.names.as_ref().filter(|it| it.is_alias) {
                out.extend(
                    format!("{} = hidden alias void (), ptr ", token(&names.original)).bytes(),
                );
                out.extend([self.written[change.function.index()], b"\n"].concat());
            }
        }
        let versions = changes.iter().flat_map(|it| &it.versions);
        let mut declarations = BTreeMap::new();
        for redirect in versions.flat_map(|it| &it.redirects) {
            let (Home::Outside(_), Some(names)) = (redirect.callee, self.agreed(redirect.callee))
            else {
                continue;
            };
            // It is weak, since a later pass may drop an inline function that its module no longer needs.
            if self.is_checked(redirect) && self.known(&names.original).is_none() {
                let hidden = if names.is_alias { "hidden " } else { "" };
                let name = token(&names.original);
                let line = format!("declare extern_weak {hidden}void {name}()\n");
                declarations.insert(name, line.into_bytes());
            }
            let name = copy_token(names, redirect.copy);
            if let Target::Symbol(callee) = module.calls[redirect.call.index()].target
                && let Some(line) = self.declaration_like(&module.symbols[callee as usize], &name)
            {
                declarations.insert(name, line);
            } else {
                let line = format!("declare hidden void {name}()\n");
                declarations.entry(name).or_insert(line.into_bytes());
            }
        }
        out.extend(declarations.into_values().flatten());
    }

    /// Declares `name` with a function's type, so that later passes still see a direct call.
    fn declaration_like(&self, original: &Symbol<'_>, name: &str) -> Option<Vec<u8>> {
        let module = self.planned.module;
        let mut tokens = module.tokens(original.signature).skip(1);
        let first = tokens.find(|it| {
            !matches!(it.kind, Kind::MetadataName | Kind::Node(_))
                && !is_linkage_word(module.slice(it.span))
        })?;
        let own = tokens.find(|it| it.kind == Kind::Global && it.depth == 0)?;
        let between = |start, end| module.slice(Span { start, end });
        let result = between(first.span.start, own.span.start);
        let parameters = between(own.span.end, original.signature.end);
        Some(
            [
                b"declare hidden ",
                result,
                name.as_bytes(),
                parameters,
                b"\n",
            ]
            .concat(),
        )
    }
}

fn copy_token(names: &Names, copy: u32) -> String {
    token(&format!("{}{COPY_INFIX}{copy}", names.stem))
}

/// A symbol as LLVM would print it.
fn token(name: &str) -> String {
    let is_plain = |it: char| it.is_ascii_alphanumeric() || "-._".contains(it);
    match name.chars().all(is_plain) && !name.starts_with(|it: char| it.is_ascii_digit()) {
        true => format!("@{name}"),
        false => format!("@\"{}\"", escape(name)),
    }
}
