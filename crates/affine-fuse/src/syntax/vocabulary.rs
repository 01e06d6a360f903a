//! Checks that a known operation holds nothing but its own syntax.
//!
//! The parser ends an operation where the next one visibly starts, and a bare word such as
//! `barrier` does not visibly start one. It would pass for the tail of the operation before it.
//! Every operation has a word or a string for a name, so it is enough to account for those.

use super::cursor::Cursor;
use super::lexer::TokenKind;

/// Whether each word from `cursor` up to `end`, outside brackets, belongs to the operation `name`.
pub(super) fn accounts_for(name: &str, mut cursor: Cursor, end: usize) -> bool {
    let dialect = name.split('.').next().unwrap_or_default();
    while cursor.at < end {
        let word = cursor.peek();
        let is_known = match cursor.kind() {
            TokenKind::Word => {
                word == "loc"
                    || is_builtin_type(word)
                    || keywords(dialect).split(' ').any(|keyword| keyword == word)
            }
            TokenKind::String | TokenKind::Label => false,
            _ => true,
        };
        if !is_known {
            return false;
        }
        cursor.skip();
    }
    true
}

fn keywords(dialect: &str) -> &'static str {
    match dialect {
        "affine" => "to step iter_args else min max affine_map affine_set reduce by into disjoint",
        "scf" => "to step iter_args else do case default in init shared_outs unsigned attributes",
        "memref" => "to into offset sizes strides output_shape",
        "vector" => "to into from",
        "arith" | "math" | "index" | "complex" => {
            "to fastmath overflow exact nneg true false dense dense_resource sparse \
             eq ne slt sle sgt sge ult ule ugt uge oeq ogt oge olt ole one ord ueq une uno \
             to_nearest_even to_nearest_away downward upward toward_zero"
        }
        _ => "",
    }
}

fn is_builtin_type(word: &str) -> bool {
    let has_width = |prefix: &str| {
        word.strip_prefix(prefix)
            .is_some_and(|width| width.starts_with(|first: char| first.is_ascii_digit()))
    };
    ["i", "si", "ui", "f", "bf", "tf"]
        .into_iter()
        .any(has_width)
        || [
            "index", "none", "memref", "tensor", "vector", "complex", "tuple",
        ]
        .contains(&word)
}
