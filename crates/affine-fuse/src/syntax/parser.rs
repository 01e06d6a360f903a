//! Finds the operations, regions and values in a text, whatever their dialect.
//!
//! An unknown operation has no known grammar, so it ends where the next one visibly starts.

use super::cursor::{Cursor, Failure};
use super::lexer::{TokenKind, Tokens};
use super::scope::{Scope, result_number, undefined};
use super::{classify, meaning};
use crate::ir::{Group, Kind, Op, Piece, Region, Span, Tables, ValueInfo};
use crate::value::Value;
use crate::{MAX_TEXT_SIZE, ParseError};

const MAX_NESTING: usize = 100;
/// `%x:4096` takes few bytes and much memory, so a text may define only this many more values
/// than it has bytes.
const SPARE_VALUES: usize = 1 << 16;

/// Operations that may be written without their dialect.
const SHORT_NAMES: [&str; 6] = [
    "return",
    "call",
    "call_indirect",
    "module",
    "constant",
    "unrealized_conversion_cast",
];

pub(crate) struct Parsed {
    pub tables: Tables,
    pub top: Region,
    /// Lines on which a value is used before the text defines it, in order.
    pub forward_uses: Vec<u32>,
}

pub(crate) fn parse(text: &str) -> Result<Parsed, ParseError> {
    if text.len() > MAX_TEXT_SIZE {
        return Err(ParseError::at(
            text,
            0,
            "the text is larger than 1 GiB; split the module",
        ));
    }
    let text = text
        .strip_prefix('\u{feff}')
        .unwrap_or(text)
        .replace("\r\n", "\n")
        .replace('\r', "\n");
    let tokens = Tokens::new(&text)?;
    let mut parser = Parser {
        tokens: &tokens,
        at: 0,
        depth: 0,
        scope: Scope::new(&text),
        forward_uses: Vec::new(),
    };
    let top = parser.region_body(false)?;
    parser.check_all_defined()?;
    parser.forward_uses.sort_unstable();
    Ok(Parsed {
        tables: parser.scope.tables,
        top,
        forward_uses: parser.forward_uses,
    })
}

struct Parser<'a> {
    tokens: &'a Tokens<'a>,
    at: usize,
    depth: usize,
    scope: Scope<'a>,
    forward_uses: Vec<u32>,
}

/// A name in an operation's text that is not in scope: its piece and its token.
type Unresolved = (usize, usize);

impl<'a> Parser<'a> {
    fn cursor(&self, at: usize) -> Cursor<'a> {
        Cursor {
            tokens: self.tokens,
            at,
        }
    }

    fn check_all_defined(&self) -> Result<(), ParseError> {
        match self.scope.forward.values().map(|&(_, token)| token).min() {
            Some(token) => Err(self.tokens.error(token, undefined(self.tokens.str(token)))),
            None => Ok(()),
        }
    }

    fn region_body(&mut self, is_function: bool) -> Result<Region, ParseError> {
        let mut region = Region::default();
        while self.tokens.kind(self.at) != TokenKind::End && self.tokens.str(self.at) != "}" {
            let leading = self.tokens.gap_before(self.at);
            let op = match self.tokens.kind(self.at) {
                TokenKind::Label => self.label(is_function)?,
                _ => self.op(is_function)?,
            };
            // A function of another dialect need not be isolated from the values around it.
            if self.scope.tables.str(op.name) == "func.func" {
                self.check_all_defined()?;
            }
            if matches!(op.kind, Kind::Function(_))
                || (is_function && matches!(op.kind, Kind::Label))
            {
                self.scope.sizes.clear();
            }
            region.ops.push_back(Op { leading, ..op });
        }
        region.trailing = self.tokens.gap_before(self.at);
        Ok(region)
    }

    /// The index after `^name(arguments):`, if a label starts at `index`.
    fn label_end(&self, index: usize) -> Option<usize> {
        let colon = match self.tokens.str(index + 1) {
            "(" => self.tokens.after(index + 1),
            _ => index + 1,
        };
        (self.tokens.kind(index) == TokenKind::Label && self.tokens.str(colon) == ":")
            .then_some(colon + 1)
    }

    fn label(&mut self, in_function_body: bool) -> Result<Op, ParseError> {
        let end = self
            .label_end(self.at)
            .ok_or_else(|| self.tokens.expected(self.at, "a block label and `:`"))?;
        let mut op = Op::new(Kind::Label, self.tokens.get(self.at).line);
        let mut start = self.tokens.span(self.at).start;
        for index in self.at..end {
            if self.tokens.kind(index) == TokenKind::Value {
                let span = self.tokens.span(index);
                op.pieces.push(Piece::Text(Span {
                    start,
                    end: span.start,
                }));
                op.pieces
                    .push(Piece::Def(self.define_argument(index, in_function_body)));
                start = span.end;
            }
        }
        op.pieces.push(Piece::Text(Span {
            start,
            end: self.tokens.span(end - 1).end,
        }));
        self.at = end;
        Ok(op)
    }

    fn define_argument(&mut self, token: usize, is_symbol: bool) -> Value {
        let is_memref = self.tokens.str(token + 1) == ":"
            && self.scope.follow_alias(self.cursor(token + 2)).peek() == "memref";
        let info = ValueInfo {
            name: self.tokens.span(token),
            is_symbol,
            is_memref,
            ..ValueInfo::default()
        };
        let value = self.scope.tables.add_value(info);
        self.scope.define(self.tokens.str(token), value);
        value
    }

    /// The index after `%a, %b:2 =`, if such a list starts at `index`.
    fn results_end(&self, mut index: usize) -> Option<usize> {
        while self.tokens.kind(index) == TokenKind::Value {
            index += if self.tokens.str(index + 1) == ":" {
                3
            } else {
                1
            };
            match self.tokens.str(index) {
                "=" => return Some(index + 1),
                "," => index += 1,
                _ => break,
            }
        }
        None
    }

    fn is_op_name(&self, index: usize) -> bool {
        let (text, next) = (self.tokens.str(index), self.tokens.str(index + 1));
        match self.tokens.kind(index) {
            TokenKind::Word => {
                (text.contains('.') || SHORT_NAMES.contains(&text)) && !matches!(next, "=" | ",")
            }
            TokenKind::String => next == "(" && self.has_generic_signature(index),
            _ => false,
        }
    }

    /// Whether the string at `index` is followed by bracketed groups and then by a colon, as an
    /// operation's name is in the generic form.
    fn has_generic_signature(&self, index: usize) -> bool {
        let mut cursor = self.cursor(index + 1);
        while matches!(cursor.peek(), "(" | "[" | "<" | "{") {
            cursor.skip();
        }
        cursor.peek() == ":"
    }

    fn is_alias_definition(&self, index: usize) -> bool {
        self.depth == 0
            && self.tokens.kind(index) == TokenKind::Alias
            && self.tokens.str(index + 1) == "="
    }

    fn starts_op(&self, index: usize) -> bool {
        let previous = self.tokens.str(index.saturating_sub(1));
        let on_new_line = self.tokens.starts_line(index) || previous == "{";
        match self.tokens.kind(index) {
            _ if matches!(previous, "," | "=" | "->") => false,
            TokenKind::Value => self
                .results_end(index)
                .is_some_and(|name| self.is_op_name(name)),
            TokenKind::Label => on_new_line && self.label_end(index).is_some(),
            TokenKind::Metadata => true,
            TokenKind::Alias => self.is_alias_definition(index),
            // `llvm.mlir.global constant @x` is one operation.
            TokenKind::Word if self.tokens.str(index) == "constant" => false,
            // So is `llvm.call_intrinsic "llvm.smin"(%a, %b)`.
            TokenKind::String if !on_new_line && self.is_op_name(index - 1) => false,
            _ => self.is_op_name(index),
        }
    }

    /// Tells a region from an attribute dictionary, at the `{` under the cursor.
    fn starts_region(&self, op: &Op, is_outermost: bool) -> bool {
        let name = self.scope.tables.str(op.name);
        let previous = self.tokens.str(self.at - 1);
        let takes_body =
            matches!(name, "affine.for" | "affine.if" | "func.func") || name.starts_with("scf.");
        let is_announced = matches!(previous, "else" | "do" | "default")
            || self.tokens.kind(self.at - 1) == TokenKind::Number;
        if takes_body
            && is_outermost
            && previous != "attributes"
            && (op.regions.is_empty() || is_announced)
        {
            return true;
        }
        self.starts_op(self.at + 1) && self.tokens.str(self.at + 2) != "}"
    }

    fn op(&mut self, in_function_body: bool) -> Result<Op, ParseError> {
        let first = self.at;
        let mut op = Op::new(Kind::Unknown, self.tokens.get(first).line);
        let name = self.results_end(first).unwrap_or(first);
        self.at = name + 1;
        if self.is_alias_definition(name) {
            self.scope.aliases.insert(self.tokens.str(name), name + 2);
        } else if !matches!(
            self.tokens.kind(name),
            TokenKind::Word | TokenKind::String | TokenKind::Metadata
        ) || (self.depth == 0
            && self.tokens.kind(name) != TokenKind::Metadata
            && !self.is_op_name(name))
        {
            return Err(self
                .tokens
                .expected(name, "an operation such as `func.func`"));
        }
        op.name = self.tokens.span(name);
        self.pieces(&mut op)?;
        let result_names = self.results(&mut op, first..name, in_function_body)?;
        let cursor = self.cursor(name);
        match meaning::attach(&mut op, &mut self.scope, cursor, self.at, in_function_body) {
            Ok(()) | Err(Failure::TooComplex) => {}
            Err(Failure::Malformed(error)) => return Err(error),
        }
        for (token, value) in result_names {
            let name = self.tokens.str(token);
            if self.scope.lookup(name).is_some() {
                return Err(self.tokens.error(
                    token,
                    format!("`{name}` is already defined; choose another name"),
                ));
            }
            self.scope.define(name, value);
        }
        Ok(op)
    }

    /// Makes the results, and returns the token and first value of each name.
    fn results(
        &mut self,
        op: &mut Op,
        tokens: std::ops::Range<usize>,
        is_symbol: bool,
    ) -> Result<Vec<(usize, Value)>, ParseError> {
        let mut names = Vec::new();
        for token in tokens.filter(|&token| self.tokens.kind(token) == TokenKind::Value) {
            let size = self.result_count(token + 1)?;
            let first = self.scope.tables.next_value();
            for index in 0..size {
                let group = (size > 1).then_some(Group { first, index, size });
                let info = ValueInfo {
                    name: self.tokens.span(token),
                    group,
                    is_symbol,
                    ..ValueInfo::default()
                };
                op.results.push(self.scope.tables.add_value(info));
            }
            names.push((token, first));
        }
        Ok(names)
    }

    /// Reads the `:2` that may follow a result's name.
    fn result_count(&self, colon: usize) -> Result<u32, ParseError> {
        if self.tokens.str(colon) != ":" {
            return Ok(1);
        }
        let room = self.tokens.text.len() + SPARE_VALUES;
        match self.tokens.str(colon + 1).parse::<u32>() {
            Ok(0) | Err(_) => Err(self.tokens.expected(colon + 1, "a number of results")),
            Ok(count) if self.scope.tables.values().len() + count as usize > room => {
                Err(self.tokens.error(
                    colon + 1,
                    "this makes far more values than the text has bytes",
                ))
            }
            Ok(count) => Ok(count),
        }
    }

    /// Reads up to the start of the next operation.
    fn pieces(&mut self, op: &mut Op) -> Result<(), ParseError> {
        let mut start = op.name.start;
        let mut unresolved: Vec<Unresolved> = Vec::new();
        // Tokens before this index are inside one of the operation's brackets.
        let mut bracket_end = 0;
        loop {
            let (kind, text) = (self.tokens.kind(self.at), self.tokens.str(self.at));
            let is_outermost = self.at >= bracket_end;
            if kind == TokenKind::End || (is_outermost && (text == "}" || self.starts_op(self.at)))
            {
                break;
            }
            let is_region = text == "{" && self.starts_region(op, is_outermost);
            if kind != TokenKind::Value && !is_region {
                bracket_end = bracket_end.max(self.tokens.after(self.at));
                self.at += 1;
                continue;
            }
            op.pieces.push(Piece::Text(Span {
                start,
                end: self.tokens.span(self.at).start,
            }));
            if is_region {
                self.region(op, std::mem::take(&mut unresolved))?;
            } else {
                self.operand(op, &mut unresolved)?;
            }
            start = self.tokens.span(self.at - 1).end;
        }
        op.pieces.push(Piece::Text(Span {
            start,
            end: self.tokens.span(self.at - 1).end,
        }));
        let is_declaration = classify::is_function(self.scope.tables.str(op.name));
        for (piece, token) in unresolved.into_iter().filter(|_| !is_declaration) {
            op.pieces[piece] = Piece::Use(self.forward_value(token, op.line));
        }
        Ok(())
    }

    fn operand(&mut self, op: &mut Op, unresolved: &mut Vec<Unresolved>) -> Result<(), ParseError> {
        let mut cursor = self.cursor(self.at);
        if self.scope.lookup(cursor.peek()).is_none() {
            unresolved.push((op.pieces.len(), self.at));
            op.pieces.push(Piece::Text(self.tokens.span(self.at)));
            self.at += 1;
            return Ok(());
        }
        match self.scope.value(&mut cursor) {
            Ok(value) => op.pieces.push(Piece::Use(value)),
            Err(Failure::Malformed(error)) => return Err(error),
            Err(Failure::TooComplex) => return Err(self.tokens.expected(self.at, "a value")),
        }
        self.at = cursor.at;
        Ok(())
    }

    fn forward_value(&mut self, token: usize, line: u32) -> Value {
        self.forward_uses.push(line);
        let info = ValueInfo {
            name: self.tokens.span(token),
            ..ValueInfo::default()
        };
        let tables = &mut self.scope.tables;
        let entry = self.scope.forward.entry(self.tokens.str(token));
        entry.or_insert_with(|| (tables.add_value(info), token)).0
    }

    /// Reads a region. Names before it that were not in scope are its arguments.
    fn region(&mut self, op: &mut Op, names: Vec<Unresolved>) -> Result<(), ParseError> {
        if self.depth == MAX_NESTING {
            return Err(self.tokens.error(
                self.at,
                format!("regions are nested more than {MAX_NESTING} deep"),
            ));
        }
        let is_function = classify::is_function(self.scope.tables.str(op.name));
        let mark = self.scope.mark();
        for (piece, token) in names {
            op.pieces[piece] = match self.scope.lookup(self.tokens.str(token)) {
                Some(value) => Piece::Use(value),
                None if result_number(self.tokens, token + 1).is_some() => {
                    Piece::Use(self.forward_value(token, op.line))
                }
                None => Piece::Def(self.define_argument(token, is_function)),
            };
        }
        self.at += 1;
        self.depth += 1;
        op.regions.push(self.region_body(is_function)?);
        op.pieces.push(Piece::Region);
        self.depth -= 1;
        self.at += 1;
        self.scope.leave(mark);
        Ok(())
    }
}
