//! Memref and vector types: their shape and size, and whether two indices can name one cell.

use std::sync::Arc;

use super::cursor::{Cursor, Reading, SQUARE};
use super::scope::Scope;
use crate::analysis::range::ASSUMED_TRIP_COUNT;
use crate::ir::{Geometry, Layout, MemrefType, Span};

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

/// Reads a vector type, or an alias of one. Returns where it is written, and its shape.
pub(super) fn vector(cursor: &mut Cursor, scope: &Scope) -> Reading<(Span, Vec<Option<i64>>)> {
    let (tokens, mut inner) = (cursor.tokens, scope.follow_alias(*cursor));
    let text = |inner: Cursor| {
        let close = tokens.span(tokens.after(inner.at) - 1);
        tokens.text.get(tokens.span(inner.at).end..close.start)
    };
    let is_vector = inner.eat("vector") && inner.peek() == "<";
    let (shape, _) = text(inner)
        .filter(|_| is_vector)
        .and_then(dimensions)
        .ok_or_else(|| cursor.expected("a vector type such as `vector<4xf32>`"))?;
    let start = tokens.span(cursor.at).start;
    cursor.eat("vector");
    cursor.skip();
    let end = tokens.span(cursor.at - 1).end;
    Ok((Span { start, end }, shape))
}

/// Splits `4x?xf32` into sizes and the rest. A size not known until run time is `None`.
fn dimensions(text: &str) -> Option<(Vec<Option<i64>>, &str)> {
    let mut shape = Vec::new();
    let mut rest = text.trim_start();
    while rest.starts_with(|first: char| first.is_ascii_digit() || "?*[".contains(first)) {
        let (size, after) = rest.split_once('x')?;
        shape.push(match size.trim() {
            size if size.starts_with(['?', '[']) => None,
            digits => Some(digits.parse().ok()?),
        });
        rest = after.trim_start();
    }
    Some((shape, rest))
}

fn read(text: &str, mut cursor: Cursor, close: usize, scope: &Scope) -> Option<MemrefType> {
    let (shape, rest) = dimensions(text)?;
    while cursor.at < close && cursor.peek() != "," {
        cursor.skip();
    }
    let after_element =
        cursor.tokens.span(close).start - cursor.tokens.span(cursor.at.min(close)).start;
    let element = rest.get(..rest.len().checked_sub(after_element)?)?;
    let (layout, strides) = if cursor.at < close && cursor.eat(",") {
        layout(scope.follow_alias(cursor), &shape)
    } else {
        (Layout::Identity, Vec::new())
    };
    let element_bits = bits(element.trim());
    Some(MemrefType {
        geometry: geometry(&shape, &strides, element_bits),
        shape,
        rest: rest.to_owned(),
        element_length: element.len(),
        element_bits,
        layout,
    })
}

/// The width of a built-in element type.
fn bits(element: &str) -> Option<i64> {
    let inside = |name: &str| element.strip_prefix(name)?.strip_suffix('>');
    if let Some(vector) = inside("vector<") {
        let (shape, scalar) = dimensions(vector)?;
        let mut sizes = shape.into_iter();
        return sizes.try_fold(scalar_bits(scalar)?, |bits, size| bits.checked_mul(size?));
    }
    match inside("complex<") {
        Some(part) => scalar_bits(part)?.checked_mul(2),
        None => scalar_bits(element),
    }
}

fn scalar_bits(name: &str) -> Option<i64> {
    if name == "index" {
        return Some(64);
    }
    let mut prefixes = ["i", "si", "ui", "f", "bf", "tf"].into_iter();
    let width = prefixes.find_map(|prefix| name.strip_prefix(prefix))?;
    width.split('E').next()?.parse().ok()
}

/// `strides` counts cells. Where it has no answer, rows are taken to follow each other.
fn geometry(shape: &[Option<i64>], strides: &[Option<i64>], bits: Option<i64>) -> Arc<Geometry> {
    let cell = bits.map_or(8, cell_bytes);
    let mut bytes = vec![0; shape.len()];
    let mut next = cell;
    for (axis, size) in shape.iter().enumerate().rev() {
        let known = strides.get(axis).copied().flatten();
        bytes[axis] = known.map_or(next, |stride| stride.saturating_mul(cell));
        next = bytes[axis].saturating_mul(size.unwrap_or(ASSUMED_TRIP_COUNT as i64));
    }
    Arc::new(Geometry {
        cell,
        strides: bytes,
    })
}

/// An element takes a power of two of bytes.
fn cell_bytes(bits: i64) -> i64 {
    (bits.clamp(1, 1 << 40) as u64)
        .div_ceil(8)
        .next_power_of_two() as i64
}

/// The type with another shape, and in another memory space if `fast` gives one and the size
/// that it takes at most. The layout must be the identity.
pub(crate) fn resized(
    old: &MemrefType,
    shape: Vec<Option<i64>>,
    fast: Option<(u32, u64)>,
) -> MemrefType {
    let bytes = old.element_bits.and_then(|bits| {
        let mut sizes = shape.iter();
        sizes.try_fold(cell_bytes(bits), |bytes, size| bytes.checked_mul((*size)?))
    });
    let rest = match fast.zip(bytes) {
        Some(((space, limit), bytes)) if bytes as u64 <= limit => {
            format!("{}, {space}", &old.rest[..old.element_length])
        }
        _ => old.rest.clone(),
    };
    MemrefType {
        geometry: geometry(&shape, &[], old.element_bits),
        shape,
        rest,
        ..*old
    }
}

/// The layout, and the strides if the type lists them.
fn layout(mut cursor: Cursor, shape: &[Option<i64>]) -> (Layout, Vec<Option<i64>>) {
    if cursor.peek() == "affine_map" {
        return (Layout::Overlapping, Vec::new());
    }
    if !cursor.eat("strided") {
        // A memory space.
        return (Layout::Identity, Vec::new());
    }
    cursor.eat("<");
    match cursor.list(SQUARE, |cursor| {
        if cursor.eat("?") {
            Ok(None)
        } else {
            cursor.integer().map(Some)
        }
    }) {
        Ok(strides) if strides.len() == shape.len() => (strided_layout(&strides, shape), strides),
        _ => (Layout::Overlapping, Vec::new()),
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
