//! Reads the generic form, `"name"(operands) <{properties}> ({regions}) {attributes} : type`.
//!
//! Operations that fusion may rewrite are given their custom form at once, so that the rest of
//! the crate has one spelling to deal with. MLIR reads a mixture of the two forms.

use super::cursor::{Cursor, Failure, PARENTHESES, Reading};
use super::lexer::TokenKind;
use super::meaning::{check_yield, type_text};
use super::scope::Scope;
use super::spell::{Speller, respell};
use super::{affine, types};
use crate::expr::{Bounds, Expr};
use crate::ir::{Carried, Kind, Loop, Op, Piece, Span, Subscript};
use crate::value::Value;

/// The properties that the custom form expresses in other ways.
const SPELLED_OUT: [&str; 7] = [
    "condition",
    "lowerBoundMap",
    "map",
    "operandSegmentSizes",
    "operand_segment_sizes",
    "step",
    "upperBoundMap",
];

/// The parts of an operation in generic form.
pub(super) struct Generic<'a> {
    /// At the operation's name.
    start: Cursor<'a>,
    /// Each property and attribute: a cursor at its name, and its whole text.
    entries: Vec<(Cursor<'a>, Span)>,
    /// At each operand's type.
    pub operand_types: Vec<Cursor<'a>>,
    /// At each result's type.
    pub result_types: Vec<Cursor<'a>>,
    /// The `loc(...)` at the end, with the space before it, if there is one.
    location: Span,
}

impl<'a> Generic<'a> {
    /// Fails unless the generic form accounts for every token up to `end`.
    pub fn read(start: Cursor<'a>, end: usize) -> Option<Self> {
        let (mut cursor, mut entries) = (start, Vec::new());
        cursor.at += 1;
        while matches!(cursor.peek(), "(" | "[" | "<" | "{") {
            let mut inside = cursor;
            inside.eat("<");
            if inside.peek() == "{" {
                entries.extend(inside.list(["{", "}"], item).ok()?);
            }
            cursor.skip();
        }
        cursor.expect(":").ok()?;
        let operand_types = cursor.list(PARENTHESES, item).ok()?;
        cursor.expect("->").ok()?;
        let result_types = if cursor.peek() == "(" {
            let types = cursor.list(PARENTHESES, item).ok()?;
            types.into_iter().map(|(at, _)| at).collect()
        } else {
            let only = cursor;
            cursor.skip();
            if cursor.peek() == "<" {
                cursor.skip();
            }
            vec![only]
        };
        let type_end = cursor.tokens.span(cursor.at - 1).end;
        cursor.skip_location();
        (cursor.at == end).then(|| Self {
            start,
            entries,
            operand_types: operand_types.into_iter().map(|(at, _)| at).collect(),
            result_types,
            location: Span {
                start: type_end,
                end: cursor.tokens.span(end - 1).end,
            },
        })
    }

    /// A cursor at the value of a property or attribute.
    pub fn property(&self, name: &str) -> Option<Cursor<'a>> {
        let (mut cursor, _) = *self.entries.iter().find(|(at, _)| at.peek() == name)?;
        cursor.at += 1;
        cursor.eat("=").then_some(cursor)
    }

    fn required(&self, name: &str) -> Reading<Cursor<'a>> {
        self.property(name).ok_or_else(|| {
            let message = format!("this operation lacks its `{name}` property");
            self.start.error(message)
        })
    }

    /// The first symbol that a property names or defines.
    pub fn symbol(&self) -> Option<Span> {
        let mut names = ["sym_name", "callee", "name"].into_iter();
        let cursor = names.find_map(|name| self.property(name))?;
        Some(cursor.tokens.span(cursor.at))
    }

    /// The numbers of a property such as `array<i64: 1, 2>`. Fails if one is out of range, as
    /// the mark of a dynamic size is.
    pub fn integers(&self, name: &str) -> Reading<Vec<i64>> {
        let mut cursor = self.required(name)?;
        cursor.expect("array")?;
        cursor.expect("<")?;
        cursor.skip();
        cursor.list([":", ">"], Cursor::integer)
    }

    /// Gives an affine operation or an allocation its kind and its custom form. Returns whether
    /// it was one of those.
    pub fn translate(&self, op: &mut Op, name: &str, scope: &mut Scope<'a>) -> Reading<bool> {
        let operands: Vec<Value> = op.operands().collect();
        match name {
            "affine.for" => self.for_loop(op, &operands, scope)?,
            "affine.if" => self.conditional(op, &operands, scope)?,
            "affine.apply" => self.apply(op, &operands, scope)?,
            "affine.load" | "affine.store" | "affine.vector_load" | "affine.vector_store" => {
                self.access(op, name, &operands, scope)?;
            }
            "memref.alloc" | "memref.alloca" if scope.has_loops => {
                self.allocation(op, name, &operands, scope)?;
            }
            _ => return Ok(false),
        }
        op.pieces.push(Piece::Text(self.location));
        Ok(true)
    }

    fn map(&self, name: &str, operands: &[Value], scope: &mut Scope) -> Reading<Vec<Expr>> {
        affine::map_of(self.required(name)?, operands, scope)
    }

    fn for_loop(&self, op: &mut Op, operands: &[Value], scope: &mut Scope) -> Reading<()> {
        let malformed = || {
            self.start
                .error("this loop's operands do not match its block")
        };
        let arguments: Vec<Value> = op.parameters().collect();
        let sizes = self.integers("operandSegmentSizes")?;
        let split = || {
            let size = |index: usize| usize::try_from(*sizes.get(index)?).ok();
            let (lower, rest) = operands.split_at_checked(size(0)?)?;
            Some((lower, rest.split_at_checked(size(1)?)?))
        };
        let (lower, (upper, initials)) = split().ok_or_else(malformed)?;
        if arguments.len() != initials.len() + 1 || self.result_types.len() != initials.len() {
            return Err(malformed());
        }
        let bounds = Bounds {
            lower: self.map("lowerBoundMap", lower, scope)?,
            upper: self.map("upperBoundMap", upper, scope)?,
            step: self.required("step")?.integer()?,
        };
        if bounds.step < 1 || bounds.lower.is_empty() || bounds.upper.is_empty() {
            return Err(self
                .start
                .error("a loop needs two bounds and a positive step"));
        }
        check_yield(op, initials.len(), self.start)?;
        let mut carried = Vec::new();
        for (index, &initial) in initials.iter().enumerate() {
            carried.push(Carried {
                argument: arguments[index + 1],
                initial,
                type_text: self.result_type(index)?,
            });
        }
        if op.children().skip(1).any(Op::is_label) {
            return Err(Failure::TooComplex);
        }
        op.regions[0].ops.pop_front();
        let header = Loop {
            variable: arguments[0],
            bounds,
            carried,
        };
        become_custom(op, Kind::For(Box::new(header)), scope);
        let mut tail = Speller::new(&mut scope.tables);
        tail.text(" ").piece(Piece::Region);
        op.pieces.extend(self.attributes(&mut tail).finish());
        Ok(())
    }

    fn conditional(&self, op: &mut Op, operands: &[Value], scope: &mut Scope) -> Reading<()> {
        let conditions = affine::set_of(self.required("condition")?, operands, scope)?;
        if !matches!(op.regions.len(), 1 | 2) || op.children().any(Op::is_label) {
            return Err(Failure::TooComplex);
        }
        let results = (0..self.result_types.len()).map(|index| self.result_type(index));
        let results = results.collect::<Reading<Vec<Span>>>()?;
        become_custom(op, Kind::If(conditions), scope);
        let mut tail = Speller::new(&mut scope.tables);
        if !results.is_empty() {
            tail.text(" -> (").spans(&results).text(")");
        }
        tail.text(" ").piece(Piece::Region);
        if op.regions.len() == 2 {
            tail.text(" else ").piece(Piece::Region);
        }
        op.pieces.extend(self.attributes(&mut tail).finish());
        Ok(())
    }

    fn apply(&self, op: &mut Op, operands: &[Value], scope: &mut Scope) -> Reading<()> {
        let results = self.map("map", operands, scope)?;
        let ([expr], [result], []) = (&results[..], &op.results[..], &op.regions[..]) else {
            return Err(Failure::TooComplex);
        };
        scope.equals.insert(*result, expr.clone());
        become_custom(op, Kind::Apply(expr.clone()), scope);
        let mut tail = Speller::new(&mut scope.tables);
        op.pieces.extend(self.attributes(&mut tail).finish());
        Ok(())
    }

    fn access(
        &self,
        op: &mut Op,
        name: &str,
        operands: &[Value],
        scope: &mut Scope<'a>,
    ) -> Reading<()> {
        let malformed = || self.start.error("this access does not match its memref");
        let position = usize::from(name.ends_with("store"));
        let (Some(&memref), Some(&(mut at_type))) =
            (operands.get(position), self.operand_types.get(position))
        else {
            return Err(malformed());
        };
        let (written, memref_type) = types::memref(&mut at_type, scope).ok_or_else(malformed)?;
        let indices = self.map("map", &operands[position + 1..], scope)?;
        if indices.len() != memref_type.shape.len()
            || op.results.len() + position > 1
            || !op.regions.is_empty()
        {
            return Err(malformed());
        }
        let mut vector = None;
        if name.contains("vector") {
            let mut values = self.result_types.iter().chain(&self.operand_types);
            let mut at_value = *values.next().ok_or_else(malformed)?;
            vector = Some(types::vector(&mut at_value, scope)?);
        }
        let subscript = Subscript {
            memref,
            indices,
            stored: (position == 1).then(|| operands[0]),
            lanes: vector.as_ref().map(|(_, lanes)| lanes.clone()),
        };
        become_custom(op, Kind::Access(subscript), scope);
        let types = [written].into_iter().chain(vector.map(|(span, _)| span));
        let mut tail = Speller::new(&mut scope.tables);
        self.attributes(&mut tail).text(" : ");
        op.pieces
            .extend(tail.spans(&types.collect::<Vec<_>>()).finish());
        op.memref_type = Some((written, memref_type));
        Ok(())
    }

    fn allocation(
        &self,
        op: &mut Op,
        name: &str,
        operands: &[Value],
        scope: &mut Scope<'a>,
    ) -> Reading<()> {
        let (&[mut at_type], [_], []) = (&self.result_types[..], &op.results[..], &op.regions[..])
        else {
            return Err(Failure::TooComplex);
        };
        let (written, memref_type) =
            types::memref(&mut at_type, scope).ok_or(Failure::TooComplex)?;
        let dynamic = memref_type.shape.iter().filter(|size| size.is_none());
        let (sizes, symbols) = operands
            .split_at_checked(dynamic.count())
            .ok_or(Failure::TooComplex)?;
        let mut speller = Speller::new(&mut scope.tables);
        op.pieces = speller
            .text(name)
            .text("(")
            .values(sizes)
            .text(")")
            .finish();
        op.head = op.pieces.len();
        if !symbols.is_empty() {
            speller.text("[").values(symbols).text("]");
        }
        self.attributes(&mut speller).text(" : ");
        op.pieces.extend(speller.spans(&[written]).finish());
        (op.kind, op.memref_type) = (Kind::Alloc, Some((written, memref_type)));
        Ok(())
    }

    fn result_type(&self, index: usize) -> Reading<Span> {
        let mut cursor = self.result_types[index];
        type_text(&mut cursor, self.location.start)
    }

    /// Writes the dictionary of whatever the custom form has no other place for.
    fn attributes<'s, 't>(&self, speller: &'s mut Speller<'t>) -> &'s mut Speller<'t> {
        let kept = self
            .entries
            .iter()
            .filter(|(at, _)| !SPELLED_OUT.contains(&at.peek()));
        let kept: Vec<Span> = kept.map(|&(_, span)| span).collect();
        if kept.is_empty() {
            return speller;
        }
        speller.text(" {").spans(&kept).text("}")
    }
}

/// Replaces all the operation's text by the head that spells `kind`.
fn become_custom(op: &mut Op, kind: Kind, scope: &mut Scope) {
    (op.kind, op.head) = (kind, op.pieces.len());
    respell(op, &mut scope.tables);
}

/// Steps over one item of a list, and returns a cursor at its start, and its text.
fn item<'a>(cursor: &mut Cursor<'a>) -> Reading<(Cursor<'a>, Span)> {
    let first = *cursor;
    while !matches!(cursor.peek(), "," | ")" | "}") && cursor.kind() != TokenKind::End {
        cursor.skip();
    }
    if cursor.at == first.at {
        return Err(Failure::TooComplex);
    }
    let span = Span {
        start: cursor.tokens.span(first.at).start,
        end: cursor.tokens.span(cursor.at - 1).end,
    };
    Ok((first, span))
}
