//! What names mean at the parser's position.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::cursor::{Cursor, Reading};
use super::lexer::{TokenKind, Tokens};
use crate::expr::Expr;
use crate::ir::{MemrefType, Tables};
use crate::value::Value;

/// Aliases of aliases are followed this far.
const MAX_ALIAS_CHAIN: usize = 32;

pub(super) struct Scope<'a> {
    pub tables: Tables,
    /// If the text has no affine loop, no temporary will shrink.
    pub has_loops: bool,
    visible: FxHashMap<&'a str, Value>,
    /// Each definition in force, with the one it hides.
    definitions: Vec<(&'a str, Option<Value>)>,
    /// Names used before their definition, with the token of the first use.
    pub forward: FxHashMap<&'a str, (Value, usize)>,
    /// The token at which each alias's definition starts.
    pub aliases: FxHashMap<&'a str, usize>,
    /// Index values that equal a constant or an expression of earlier values.
    pub equals: FxHashMap<Value, Expr>,
    /// Known sizes of a memref's dimensions, valid throughout the current function block.
    pub sizes: FxHashMap<(Value, usize), Expr>,
    pub types: FxHashMap<&'a str, Option<Arc<MemrefType>>>,
}

impl<'a> Scope<'a> {
    pub fn new(text: &str) -> Self {
        Self {
            tables: Tables::new(text.to_owned()),
            has_loops: text.contains("affine.for"),
            visible: FxHashMap::default(),
            definitions: Vec::new(),
            forward: FxHashMap::default(),
            aliases: FxHashMap::default(),
            equals: FxHashMap::default(),
            sizes: FxHashMap::default(),
            types: FxHashMap::default(),
        }
    }

    pub fn lookup(&self, name: &str) -> Option<Value> {
        self.visible.get(name).copied()
    }

    pub fn define(&mut self, name: &'a str, value: Value) {
        self.forward.remove(name);
        self.definitions
            .push((name, self.visible.insert(name, value)));
    }

    pub fn mark(&self) -> usize {
        self.definitions.len()
    }

    /// Forgets the definitions made since `mark`.
    pub fn leave(&mut self, mark: usize) {
        for (name, hidden) in self.definitions.drain(mark..).rev() {
            match hidden {
                Some(value) => self.visible.insert(name, value),
                None => self.visible.remove(name),
            };
        }
    }

    /// Reads `%name` or `%name#index`.
    pub fn value(&self, cursor: &mut Cursor) -> Reading<Value> {
        if cursor.kind() != TokenKind::Value {
            return Err(cursor.expected("a value such as `%x`"));
        }
        let name = cursor.peek();
        let earlier = || self.forward.get(name).map(|&(value, _)| value);
        let first = self
            .lookup(name)
            .or_else(earlier)
            .ok_or_else(|| cursor.error(undefined(name)))?;
        cursor.at += 1;
        let Some(index) = result_number(cursor.tokens, cursor.at) else {
            return Ok(first);
        };
        let value = match self.tables.info(first).group {
            Some(group) => group.member(index),
            None => (index == 0 || self.lookup(name).is_none()).then_some(first),
        };
        let value =
            value.ok_or_else(|| cursor.error(format!("`{name}` has no result #{index}")))?;
        cursor.at += 1;
        Ok(value)
    }

    pub fn expr_of(&self, value: Value) -> Expr {
        self.equals
            .get(&value)
            .cloned()
            .unwrap_or_else(|| value.into())
    }

    /// Moves from an alias to its definition; any other position stays as it is.
    pub fn follow_alias<'t>(&self, mut cursor: Cursor<'t>) -> Cursor<'t> {
        for _ in 0..MAX_ALIAS_CHAIN {
            match self.aliases.get(cursor.peek()) {
                Some(&definition) => cursor.at = definition,
                None => break,
            }
        }
        cursor
    }
}

pub(super) fn result_number(tokens: &Tokens, index: usize) -> Option<u32> {
    tokens.str(index).strip_prefix('#')?.parse().ok()
}

pub(super) fn undefined(name: &str) -> String {
    let hint = if name.contains('-') {
        "; to subtract, put spaces around `-`"
    } else {
        ""
    };
    format!("`{name}` is not defined here{hint}")
}
