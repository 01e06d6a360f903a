//! Noting what each statement uses, and checking at the end that all of it was defined.

use memchr::memmem;

use super::{CUT, Scanner};
use crate::Error;
use crate::module::Definition;
use crate::text::{Kind, Token};

impl Scanner<'_> {
    /// Records the symbols, nodes and groups in the statement, but for the token it defines or calls.
    pub(super) fn note_uses(&mut self, except: Option<usize>) -> Result<(), Error> {
        for index in 0..self.tokens.len() {
            let Token { kind, span, .. } = self.tokens[index];
            match kind {
                Kind::Global if Some(index) != except => {
                    let id = self.symbol(span);
                    let of_block = index >= 2 && self.word(index - 2) == b"blockaddress";
                    let symbol = &mut self.module.symbols[id as usize];
                    *(if of_block {
                        &mut symbol.block_address_taken
                    } else {
                        &mut symbol.address_taken
                    }) = true;
                    self.module.mentions.push(id);
                }
                Kind::Node(number) if Some(index) != except => self.use_node(number, span.start)?,
                Kind::Group(group) if group > u32::MAX / 2 => {
                    return Err(self.error(
                        span.start,
                        "this group number is too large; renumber with `opt -S`",
                    ));
                }
                Kind::Group(group) => {
                    self.module.next_group = self.module.next_group.max(group + 1)
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub(super) fn check_everything_is_defined(&self) -> Result<(), Error> {
        let undefined = |at: u32, name: &[u8]| {
            Err(self.error(
                at,
                format!("{} is never defined; {CUT}", String::from_utf8_lossy(name)),
            ))
        };
        let first_use = |name: String| {
            let ends_here = |at: &usize| {
                !self
                    .text
                    .get(at + name.len())
                    .is_some_and(u8::is_ascii_digit)
            };
            undefined(
                memmem::find_iter(self.text, &name)
                    .find(ends_here)
                    .unwrap_or(0) as u32,
                name.as_bytes(),
            )
        };
        if let Some(symbol) = self
            .module
            .symbols
            .iter()
            .find(|it| it.definition == Definition::Missing)
        {
            return undefined(symbol.token.start, &self.text[symbol.token.range()]);
        }
        if let Some(number) = self
            .module
            .nodes
            .iter()
            .position(|it| it.uses > 0 && it.span.is_empty())
        {
            return first_use(format!("!{number}"));
        }
        // LLVM lets a group be undefined, so only a file that ends before its groups is refused.
        if self.module.next_group > 0
            && self.module.groups.is_empty()
            && self.module.nodes.is_empty()
        {
            return first_use(format!("#{}", self.module.next_group - 1));
        }
        Ok(())
    }
}
