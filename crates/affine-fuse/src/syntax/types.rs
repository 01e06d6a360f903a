//! Memref types: their shape, and whether two indices can name one cell.

use std::sync::Arc;

use super::cursor::{Cursor, SQUARE};
use super::scope::Scope;
use crate::ir::{Layout, MemrefType, Span};

/// Reads a ranked memref type, or an alias of one, and tells where it is written.
pub(super) fn memref<'a>(
    cursor: &mut Cursor<'a>,
    scope: &mut Scope<'a>,
) -> Option<(Span, Arc<MemrefType>)> {
    let tokens = cursor.tokens;
    let start = tokens.span(cursor.at).start;
    let mut inner = scope.follow_alias(*cursor);
    if !inner.eat("memref") || inner.peek() != "<" {
        return None;
    }
    let close = tokens.after(inner.at) - 1;
    let text = tokens
        .text
        .get(tokens.span(inner.at).end..tokens.span(close).start)?;
    if !scope.types.contains_key(text) {
        inner.at += 1;
        let parsed = read(text, inner, close, scope).map(Arc::new);
        scope.types.insert(text, parsed);
    }
    let parsed = scope.types.get(text)?.clone()?;
    cursor.eat("memref");
    cursor.skip();
    Some((
        Span {
            start,
            end: tokens.span(cursor.at - 1).end,
        },
        parsed,
    ))
}

fn read(text: &str, mut cursor: Cursor, close: usize, scope: &Scope) -> Option<MemrefType> {
    let mut shape = Vec::new();
    let mut rest = text.trim_start();
    while rest.starts_with(|first: char| first.is_ascii_digit() || first == '?' || first == '*') {
        let (size, after) = rest.split_once('x')?;
        shape.push(match size.trim() {
            "?" => None,
            digits => Some(digits.parse().ok()?),
        });
        rest = after.trim_start();
    }
    while cursor.at < close && cursor.peek() != "," {
        cursor.skip();
    }
    let layout = if cursor.at < close && cursor.eat(",") {
        layout(scope.follow_alias(cursor), &shape)
    } else {
        Layout::Identity
    };
    Some(MemrefType {
        shape,
        rest: rest.to_owned(),
        layout,
    })
}

fn layout(mut cursor: Cursor, shape: &[Option<i64>]) -> Layout {
    if cursor.peek() == "affine_map" {
        return Layout::Overlapping;
    }
    if !cursor.eat("strided") {
        // A memory space.
        return Layout::Identity;
    }
    cursor.eat("<");
    match cursor.list(SQUARE, |cursor| {
        if cursor.eat("?") {
            Ok(None)
        } else {
            cursor.integer().map(Some)
        }
    }) {
        Ok(strides) if strides.len() == shape.len() => strided_layout(&strides, shape),
        _ => Layout::Overlapping,
    }
}

/// Cells are distinct if each stride steps over everything that the smaller ones can reach.
fn strided_layout(strides: &[Option<i64>], shape: &[Option<i64>]) -> Layout {
    let varying = || {
        strides
            .iter()
            .zip(shape)
            .filter(|(_, size)| **size != Some(1))
    };
    let mut known: Vec<_> = varying()
        .filter_map(|(stride, size)| Some((stride.as_ref()?.abs(), *size)))
        .collect();
    known.sort_unstable();
    let mut is_certain = known.len() == varying().count();
    let mut reach: i64 = 0;
    for (position, &(stride, size)) in known.iter().enumerate() {
        if stride <= reach {
            return Layout::Overlapping;
        }
        is_certain &= size.is_some() || position + 1 == known.len();
        reach = reach.saturating_add(stride.saturating_mul(size.unwrap_or(2).max(1) - 1));
    }
    if is_certain {
        Layout::Distinct
    } else {
        Layout::Dynamic
    }
}
