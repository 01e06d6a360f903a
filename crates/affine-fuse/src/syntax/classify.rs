//! What an operation without affine expressions does, going by its name.

use crate::ir::{Kind, LIBRARY_CALL_WEIGHT, Op, Span};

const PURE_DIALECTS: [&str; 4] = ["arith", "math", "index", "complex"];

/// The operations of the `vector` dialect that touch no memory.
const VECTOR_ARITHMETIC: &str = "bitcast broadcast constant_mask contract create_mask \
    deinterleave extract extract_strided_slice fma from_elements insert insert_strided_slice \
    interleave multi_reduction outerproduct reduction shape_cast shuffle splat step to_elements \
    transpose";

/// What the two forms of an operation spell differently.
pub(super) struct Details {
    /// The symbol that it defines or names.
    pub symbol: Span,
    /// For a subview, whether one of its strides may be zero.
    pub may_have_zero_stride: bool,
}

/// Whether `name` is that of a function, in any dialect.
pub(super) fn is_function(name: &str) -> bool {
    name.trim_matches('"').ends_with(".func")
}

pub(super) fn kind(op: &Op, name: &str, details: &Details) -> Kind {
    let (dialect, short_name) = name.split_once('.').unwrap_or_default();
    match (name, op.results.len(), op.operands().count()) {
        _ if is_function(name) => Kind::Function(details.symbol),
        ("scf.for" | "scf.if" | "scf.while" | "scf.index_switch", ..) => Kind::Control,
        ("scf.parallel" | "scf.forall" | "affine.parallel", ..) => Kind::Parallel,
        _ if !op.regions.is_empty() => Kind::Unknown,
        ("func.call" | "call", ..) => Kind::Call(details.symbol, None),
        ("func.return" | "return", ..) => Kind::Return,
        ("affine.yield" | "scf.yield" | "scf.condition", ..) => Kind::Yield,
        ("memref.alloc" | "memref.alloca", 1, _) => Kind::Alloc,
        ("memref.dealloc", 0, 1) => Kind::Dealloc,
        ("memref.load" | "vector.load" | "vector.transfer_read", 0 | 1, 1..) => Kind::Load,
        ("memref.store" | "vector.store", 0, 2..) => Kind::Store,
        ("memref.copy", 0, 2) => Kind::Copy,
        ("memref.dim", 1, 2) => Kind::Dim(None),
        ("memref.get_global", 1, 0) => Kind::Global(details.symbol),
        ("memref.cast" | "memref.assume_alignment" | "memref.memory_space_cast", 1, 1) => {
            Kind::Cast
        }
        ("memref.reinterpret_cast", 1, 1..) => Kind::View {
            may_repeat_cells: true,
        },
        ("memref.subview", 1, 1..) => Kind::View {
            may_repeat_cells: details.may_have_zero_stride,
        },
        (
            "memref.view" | "memref.transpose" | "memref.expand_shape" | "memref.collapse_shape",
            1,
            1..,
        ) => Kind::View {
            may_repeat_cells: false,
        },
        ("vector.transfer_write", 0, 2..) => Kind::Store,
        (
            "affine.min"
            | "affine.max"
            | "affine.linearize_index"
            | "affine.delinearize_index"
            | "memref.rank"
            | "ub.poison",
            ..,
        ) => Kind::Pure,
        (_, 1.., _) if PURE_DIALECTS.contains(&dialect) => Kind::Pure,
        _ if dialect == "vector" && VECTOR_ARITHMETIC.split(' ').any(|it| it == short_name) => {
            Kind::Pure
        }
        _ => Kind::Unknown,
    }
}

/// Roughly how many additions take as long as the operation.
pub(super) fn weight(name: &str) -> f64 {
    match name.split_once('.').unwrap_or_default() {
        ("math", "absf" | "absi" | "fma" | "copysign" | "ceil" | "floor" | "trunc") => 1.0,
        ("math", "sqrt" | "rsqrt") => 8.0,
        ("math", _) => LIBRARY_CALL_WEIGHT,
        ("arith" | "index", name) if name.contains("div") || name.starts_with("rem") => 8.0,
        _ => 1.0,
    }
}
