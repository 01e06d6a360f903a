//! Scanning numbered metadata nodes, and counting their uses.

use super::Scanner;
use crate::Error;
use crate::module::Node;
use crate::text::{Span, leading_number, line_end, saturate};

/// Nodes are tabled by number, so a small file must not name a huge one.
const SPARE_NODE_NUMBERS: usize = 1 << 20;

impl Scanner<'_> {
    /// The fast path for most of a large module: `!7 = ...` on one line, searched but not lexed.
    pub(super) fn one_line_node(&mut self) -> Result<bool, Error> {
        let (start, text) = (self.at, self.text);
        let [b'!', rest @ ..] = &text[start..] else {
            return Ok(false);
        };
        let Some((number, digits)) = leading_number(rest) else {
            return Ok(false);
        };
        let (value, end) = (start + 1 + digits + 3, line_end(text, start));
        let line = text[..end].trim_ascii_end();
        let plain = line
            .get(value..)
            .is_some_and(|it| memchr::memchr2(b'@', b';', it).is_none());
        if !(plain
            && rest[digits..].starts_with(b" = ")
            && matches!(line.last(), Some(b')' | b'}')))
        {
            return Ok(false);
        }
        let mut in_string = false;
        for at in memchr::memchr2_iter(b'!', b'"', &line[value..]).map(|at| value + at) {
            if line[at] == b'"' {
                in_string = !in_string;
            } else if let Some((used, _)) = leading_number(&line[at + 1..]).filter(|_| !in_string) {
                self.use_node(saturate(used), at as u32)?;
            }
        }
        self.at = end;
        self.define_node(saturate(number), Span::new(start, end), value as u32)?;
        Ok(true)
    }

    pub(super) fn use_node(&mut self, number: u32, at: u32) -> Result<(), Error> {
        self.node(number, at).map(|node| node.uses += 1)
    }

    pub(super) fn define_node(&mut self, number: u32, span: Span, value: u32) -> Result<(), Error> {
        let node = self.node(number, span.start)?;
        if !node.span.is_empty() {
            return Err(self.error(
                span.start,
                format!("!{number} is defined twice; pass a single module"),
            ));
        }
        (node.span, node.value) = (span, value);
        Ok(())
    }

    fn node(&mut self, number: u32, at: u32) -> Result<&mut Node, Error> {
        let index = number as usize;
        if index >= self.module.nodes.len() {
            if index > self.text.len() / 4 + SPARE_NODE_NUMBERS {
                return Err(self.error(
                    at,
                    "this metadata number is too large; renumber with `opt -S`",
                ));
            }
            self.module.nodes.resize(index + 1, Node::default());
        }
        Ok(&mut self.module.nodes[index])
    }
}
