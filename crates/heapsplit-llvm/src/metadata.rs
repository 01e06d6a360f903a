//! Reading metadata nodes on demand.

use std::borrow::Cow;

use crate::Module;
use crate::text::{Kind, Span, Token, Tokens, bare, leading_number, number, saturate, unescape};

impl<'t> Module<'t> {
    /// The text after the node's `=`.
    pub(crate) fn node_value(&self, node: u32) -> Span {
        let node = self.nodes.get(node as usize).copied().unwrap_or_default();
        Span {
            start: node.value,
            end: node.span.end,
        }
    }

    /// `DILocation` and the like, or nothing for a tuple.
    pub(crate) fn node_kind(&self, node: u32) -> &'t [u8] {
        // A short cut past the lexer for the two kinds that most nodes have.
        let value = self.slice(self.node_value(node));
        if value.starts_with(b"!DILocation(") {
            return b"DILocation";
        } else if value.starts_with(b"distinct !DISubprogram(") {
            return b"DISubprogram";
        }
        let first = self
            .tokens(self.node_value(node))
            .find(|token| token.kind != Kind::Word);
        first
            .filter(|token| token.kind == Kind::MetadataName)
            .map_or(&[], |it| &self.slice(it.span)[1..])
    }

    /// The nodes that are named in a span, each with the span of its name.
    pub(crate) fn references(&self, span: Span) -> impl Iterator<Item = (u32, Span)> + use<'t> {
        // A search, since lexing whole functions again would be much slower.
        let text = &self.text[..span.end as usize];
        let (mut at, node_count) = (span.start as usize, self.nodes.len());
        std::iter::from_fn(move || {
            loop {
                let found = at + memchr::memchr3(b'!', b'"', b';', &text[at..])?;
                let token = Tokens::new(text, Span::new(found, text.len())).next()?;
                at = token.span.end as usize;
                if let Kind::Node(node) = token.kind
                    && (node as usize) < node_count
                {
                    return Some((node, token.span));
                }
            }
        })
    }

    /// The first token of each of these fields of a specialised node.
    pub(crate) fn fields<const N: usize>(&self, node: u32, names: [&str; N]) -> [Option<Token>; N] {
        let mut values = [None; N];
        let mut tokens = self.tokens(self.node_value(node));
        let mut previous = &[][..];
        while let Some(token) = tokens.next() {
            if token.kind == Kind::Mark(b':')
                && token.depth == 1
                && let Some(index) = names.iter().position(|name| name.as_bytes() == previous)
            {
                values[index] = tokens.next();
                if values.iter().all(Option::is_some) {
                    break;
                }
            }
            previous = self.slice(token.span);
        }
        values
    }

    pub(crate) fn field_number(&self, field: Option<Token>) -> u32 {
        field
            .and_then(|token| number(self.slice(token.span)))
            .map_or(0, saturate)
    }

    pub(crate) fn field_text(&self, field: Option<Token>) -> Cow<'t, str> {
        (field.map(|it| unescape(bare(self.slice(it.span))))).unwrap_or_default()
    }

    /// Whether one of the module flags named in `flags` has this name and is not 0.
    pub(crate) fn sets_flag(&self, flags: Span, name: &str) -> bool {
        self.references(flags).any(|(flag, _)| {
            let mut tokens = self.tokens(self.node_value(flag));
            let key = tokens.find(|token| token.kind == Kind::String);
            key.is_some_and(|key| bare(self.slice(key.span)) == name.as_bytes())
                && tokens.find_map(|token| number(self.slice(token.span))) != Some(0)
        })
    }

    /// The operands of a tuple of `i64`s. Ends with `None` at anything else.
    pub(crate) fn integers(&self, node: u32) -> impl Iterator<Item = Option<u64>> + use<'t> {
        let value = self.slice(self.node_value(node));
        let mut rest = value
            .strip_prefix(b"distinct ")
            .unwrap_or(value)
            .strip_prefix(b"!{");
        let mut failed = false;
        std::iter::from_fn(move || {
            let operand = rest.map(<[u8]>::trim_ascii_start);
            if failed || operand.is_some_and(|it| it.starts_with(b"}")) {
                return None;
            }
            let value = operand.and_then(|operand| {
                let digits = operand.strip_prefix(b"i64")?.trim_ascii_start();
                let (value, length) = leading_number(digits)?;
                let after = digits[length..].trim_ascii_start();
                rest = Some(after.strip_prefix(b",").unwrap_or(after));
                Some(value)
            });
            failed = value.is_none();
            Some(value)
        })
    }

    /// The GUIDs of an indirect call's profiled targets, and whether they cover all its calls.
    pub(crate) fn profiled_targets(&self, node: u32) -> Option<(Vec<u64>, bool)> {
        let tokens = self.tokens(self.node_value(node));
        let mut words = tokens
            .map(|token| self.slice(token.span))
            .skip_while(|&word| word != b"\"VP\"");
        words.next()?;
        let numbers: Vec<u64> = words.filter_map(number).collect();
        let [0, total, pairs @ ..] = &numbers[..] else {
            return None;
        };
        let counted = pairs
            .chunks_exact(2)
            .fold(0_u64, |sum, pair| sum.saturating_add(pair[1]));
        Some((
            pairs.chunks_exact(2).map(|pair| pair[0]).collect(),
            counted == *total,
        ))
    }
}

/// The node that a field names.
pub(crate) fn field_node(field: Option<Token>) -> Option<u32> {
    match field?.kind {
        Kind::Node(node) => Some(node),
        _ => None,
    }
}
