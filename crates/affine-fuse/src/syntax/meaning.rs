//! Gives an operation its [`Kind`], once the parser has found its extent.

use super::classify::{self, Details};
use super::cursor::{Cursor, Failure, PARENTHESES, Reading};
use super::generic::Generic;
use super::lexer::TokenKind;
use super::scope::Scope;
use super::{affine, types, vocabulary};
use crate::expr::{Bounds, Expr};
use crate::ir::{Carried, Kind, Loop, Op, Piece, Span, Subscript};
use crate::value::Value;

/// `cursor` is at the operation's name, and `end` is the token after the operation.
pub(super) fn attach<'a>(
    op: &mut Op,
    scope: &mut Scope<'a>,
    cursor: Cursor<'a>,
    end: usize,
    in_function_body: bool,
) -> Reading<()> {
    let name = cursor.peek().trim_matches('"');
    op.weight = classify::weight(name);
    if cursor.kind() == TokenKind::String {
        (op.name.start, op.name.end) = (op.name.start + 1, op.name.end - 1);
        attach_generic(op, name, scope, cursor, end)?;
    } else {
        attach_custom(op, name, scope, cursor, end)?;
    }
    record_sizes(op, scope, in_function_body);
    Ok(())
}

fn attach_generic<'a>(
    op: &mut Op,
    name: &str,
    scope: &mut Scope<'a>,
    cursor: Cursor<'a>,
    end: usize,
) -> Reading<()> {
    let Some(generic) = Generic::read(cursor, end) else {
        op.may_hide_another = true;
        return Ok(());
    };
    if generic.translate(op, name, scope)? {
        return Ok(());
    }
    if let Some(&(mut first)) = generic.operand_types.first()
        && name.starts_with("memref.")
    {
        op.memref_type = types::memref(&mut first, scope);
    }
    let details = Details {
        symbol: generic.symbol().unwrap_or_default(),
        may_have_zero_stride: name == "memref.subview"
            && !generic
                .integers("static_strides")
                .is_ok_and(|strides| !strides.contains(&0)),
    };
    op.kind = classify::kind(op, name, &details);
    if let Some(value) = generic.property("value") {
        record_constant(op, scope, name, value);
    }
    Ok(())
}

fn attach_custom<'a>(
    op: &mut Op,
    name: &str,
    scope: &mut Scope<'a>,
    mut cursor: Cursor<'a>,
    end: usize,
) -> Reading<()> {
    cursor.at += 1;
    op.may_hide_another = !vocabulary::accounts_for(name, cursor, end);
    let kind = match name {
        "affine.for" => for_loop(op, scope, &mut cursor)?,
        "affine.if" => Kind::If(affine::applied_set(&mut cursor, scope)?),
        "affine.load" | "affine.store" | "affine.vector_load" | "affine.vector_store" => {
            access(op, name, scope, &mut cursor, end)?
        }
        "affine.apply" => apply(op, scope, &mut cursor)?,
        _ if op.may_hide_another && !classify::is_function(name) => return Ok(()),
        _ => {
            if name.starts_with("memref.") {
                find_memref_type(op, scope, cursor, end);
            }
            record_constant(op, scope, name, cursor);
            match classify::kind(op, name, &details(name, cursor, end)) {
                Kind::Alloc if cursor.peek() == "(" => cursor.skip(),
                Kind::Alloc => return Ok(()),
                kind => {
                    op.kind = kind;
                    return Ok(());
                }
            }
            Kind::Alloc
        }
    };
    let has_body = matches!(kind, Kind::For(_) | Kind::If(_));
    if op.may_hide_another || op.children().any(Op::is_label) {
        return Err(Failure::TooComplex);
    }
    if cursor.at > end || has_body == op.regions.is_empty() {
        return Err(cursor.error(format!("this `{name}` is incomplete or has stray braces")));
    }
    split_head(op, cursor);
    op.kind = kind;
    Ok(())
}

/// Marks the text before `cursor` as the part that spells the operation's kind.
fn split_head(op: &mut Op, cursor: Cursor) {
    let boundary = cursor.tokens.span(cursor.at - 1).end;
    for (index, piece) in op.pieces.iter().enumerate() {
        if let Piece::Text(Span { start, end }) = *piece
            && (start..=end).contains(&boundary)
        {
            let halves = [
                Span {
                    start,
                    end: boundary,
                },
                Span {
                    start: boundary,
                    end,
                },
            ];
            op.pieces.splice(index..=index, halves.map(Piece::Text));
            op.head = index + 1;
            return;
        }
    }
}

fn details(name: &str, cursor: Cursor, end: usize) -> Details {
    let symbol = (cursor.at..end).find(|&index| {
        cursor.tokens.kind(index) == TokenKind::Symbol || cursor.tokens.str(index) == "("
    });
    Details {
        symbol: symbol.map_or(Span::default(), |index| cursor.tokens.span(index)),
        may_have_zero_stride: name == "memref.subview" && may_have_zero_stride(cursor),
    }
}

/// Reads the last list of a subview's `%source[offsets] [sizes] [strides]`.
fn may_have_zero_stride(mut cursor: Cursor) -> bool {
    cursor.skip();
    if cursor.kind() == TokenKind::Alias {
        cursor.skip();
    }
    cursor.skip();
    cursor.skip();
    let is_zero = |text: &str| text.trim_matches(['0', 'x']).is_empty();
    (cursor.at..cursor.tokens.after(cursor.at)).any(|index| {
        cursor.tokens.kind(index) == TokenKind::Value || is_zero(cursor.tokens.str(index))
    })
}

fn find_memref_type<'a>(op: &mut Op, scope: &mut Scope<'a>, mut cursor: Cursor<'a>, end: usize) {
    while cursor.at < end && !cursor.eat(":") {
        cursor.skip();
    }
    if cursor.at < end {
        op.memref_type = types::memref(&mut cursor, scope);
    }
}

fn record_constant(op: &Op, scope: &mut Scope, name: &str, mut cursor: Cursor) {
    if let ("arith.constant", [result]) = (name, &op.results[..])
        && let colon = cursor.at + 1 + usize::from(cursor.peek() == "-")
        && (cursor.tokens.str(colon), cursor.tokens.str(colon + 1)) == (":", "index")
        && let Ok(number) = cursor.integer()
    {
        scope.equals.insert(*result, Expr::constant(number));
    }
}

/// Lowered code asks for the same size again before each nest. The answers must compare equal
/// for the nests to line up. Only values of the function's own block are recorded, because
/// they are valid symbols everywhere after.
fn record_sizes(op: &mut Op, scope: &mut Scope, in_function_body: bool) {
    let (Some((_, memref_type)), [result]) = (&op.memref_type, &op.results[..]) else {
        return;
    };
    let operands: Vec<Value> = op.operands().collect();
    match op.kind {
        Kind::Alloc if in_function_body => {
            let dynamic =
                (0..memref_type.shape.len()).filter(|&axis| memref_type.shape[axis].is_none());
            for (axis, size) in dynamic.zip(operands) {
                scope.sizes.insert((*result, axis), scope.expr_of(size));
            }
        }
        Kind::Dim(_) => {
            let axis = scope
                .expr_of(operands[1])
                .as_constant()
                .and_then(|axis| usize::try_from(axis).ok());
            let Some(axis) = axis.filter(|&axis| axis < memref_type.shape.len()) else {
                return;
            };
            let key = (operands[0], axis);
            let known = memref_type.shape[axis]
                .map(Expr::constant)
                .or_else(|| scope.sizes.get(&key).cloned());
            if let Some(size) = known {
                scope.equals.insert(*result, size);
            } else if in_function_body {
                scope.sizes.insert(key, (*result).into());
            }
            op.kind = Kind::Dim(Some(axis));
        }
        _ => {}
    }
}

fn apply(op: &Op, scope: &mut Scope, cursor: &mut Cursor) -> Reading<Kind> {
    let start = *cursor;
    let results = affine::applied_map(cursor, scope)?;
    let ([expr], [result]) = (&results[..], &op.results[..]) else {
        return Err(start.error("`affine.apply` needs a map with one result, and a name for it"));
    };
    scope.equals.insert(*result, expr.clone());
    Ok(Kind::Apply(expr.clone()))
}

fn access<'a>(
    op: &mut Op,
    name: &str,
    scope: &mut Scope<'a>,
    cursor: &mut Cursor<'a>,
    end: usize,
) -> Reading<Kind> {
    let is_store = name.ends_with("store");
    if op.results.len() > usize::from(!is_store) {
        return Err(cursor.error("a load has one result, and a store has none"));
    }
    let mut stored = None;
    if is_store {
        stored = Some(scope.value(cursor)?);
        cursor.expect(",")?;
    }
    let memref = scope.value(cursor)?;
    let subscripts = *cursor;
    let indices = affine::subscripts(cursor, scope)?;
    let mut tail = *cursor;
    if tail.peek() == "{" {
        tail.skip();
    }
    tail.expect(":")?;
    let (span, memref_type) = types::memref(&mut tail, scope)
        .ok_or_else(|| tail.expected("a memref type such as `memref<4x?xf32>`"))?;
    let (rank, given) = (memref_type.shape.len(), indices.len());
    if rank != given {
        return Err(subscripts.error(format!(
            "the memref has rank {rank}, but the number of subscripts is {given}"
        )));
    }
    let mut lanes = None;
    if name.contains("vector") {
        tail.expect(",")?;
        lanes = Some(types::vector(&mut tail, scope)?.1);
    }
    tail.skip_location();
    if tail.at != end && tail.kind() == TokenKind::Word {
        return Err(Failure::TooComplex);
    } else if tail.at != end {
        return Err(tail.expected("an operation"));
    }
    op.memref_type = Some((span, memref_type));
    Ok(Kind::Access(Subscript {
        memref,
        indices,
        stored,
        lanes,
    }))
}

fn for_loop(op: &Op, scope: &mut Scope, cursor: &mut Cursor) -> Reading<Kind> {
    let mut arguments = op.arguments();
    let mut argument = |cursor: &mut Cursor, scope: &Scope| -> Reading<Value> {
        let is_new = cursor.kind() == TokenKind::Value && scope.lookup(cursor.peek()).is_none();
        let value = arguments
            .next()
            .filter(|_| is_new)
            .ok_or_else(|| cursor.expected("a name that is not in use, such as `%i`"))?;
        cursor.at += 1;
        cursor.skip_location();
        cursor.expect("=")?;
        Ok(value)
    };
    let variable = argument(cursor, scope)?;
    let bounds = loop_bounds(scope, cursor)?;
    let mut carried = Vec::new();
    if cursor.eat("iter_args") {
        let pairs = cursor.list(PARENTHESES, |cursor| {
            Ok((argument(cursor, scope)?, scope.value(cursor)?))
        })?;
        cursor.expect("->")?;
        let types = if cursor.peek() == "(" {
            cursor.list(PARENTHESES, |cursor| type_text(cursor, usize::MAX))?
        } else {
            vec![type_text(cursor, usize::MAX)?]
        };
        if types.len() != pairs.len() {
            return Err(cursor.error("the loop needs one result type for each of its `iter_args`"));
        }
        let described = pairs.into_iter().zip(types);
        carried.extend(described.map(|((argument, initial), type_text)| Carried {
            argument,
            initial,
            type_text,
        }));
    }
    if cursor.peek() != "{" {
        return Err(cursor.expected("`{`"));
    }
    check_yield(op, carried.len(), *cursor)?;
    Ok(Kind::For(Box::new(Loop {
        variable,
        bounds,
        carried,
    })))
}

/// Checks that a loop with `carried` values yields as many, and names as many results.
pub(super) fn check_yield(op: &Op, carried: usize, cursor: Cursor) -> Reading<()> {
    let last = op
        .children()
        .last()
        .filter(|last| matches!(last.kind, Kind::Yield));
    if last.map_or(0, |last| last.operands().count()) != carried {
        return Err(cursor.error(
            "the loop must end in an `affine.yield` of one value for each of its `iter_args`",
        ));
    }
    if op.results.len() != carried || op.regions.len() != 1 {
        // Results may be left unnamed, and then cannot be merged with another loop's.
        return Err(Failure::TooComplex);
    }
    Ok(())
}

fn loop_bounds(scope: &mut Scope, cursor: &mut Cursor) -> Reading<Bounds> {
    let lower = affine::bound(cursor, scope, "max")?;
    cursor.expect("to")?;
    let upper = affine::bound(cursor, scope, "min")?;
    let start = *cursor;
    let step = if cursor.eat("step") {
        cursor.integer()?
    } else {
        1
    };
    if step < 1 {
        return Err(start.error("a loop's step must be positive"));
    }
    Ok(Bounds { lower, upper, step })
}

/// Reads a type, which ends at punctuation or at the byte offset `end`.
pub(super) fn type_text(cursor: &mut Cursor, end: usize) -> Reading<Span> {
    let first = cursor.at;
    while !matches!(cursor.peek(), "," | ")" | "{" | "}" | "")
        && cursor.tokens.span(cursor.at).start < end
    {
        cursor.skip();
    }
    if cursor.at == first {
        return Err(cursor.expected("a type"));
    }
    Ok(Span {
        start: cursor.tokens.span(first).start,
        end: cursor.tokens.span(cursor.at - 1).end,
    })
}
