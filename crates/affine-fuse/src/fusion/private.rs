//! Gives a host its own copy of a temporary, for when the producer has to stay.

use rustc_hash::FxHashMap;

use crate::ir::{Group, Kind, MemrefType, Op, Piece, Tables, ValueInfo};
use crate::syntax::spell::{Speller, type_text};
use crate::value::Value;

/// A copy of `op` that defines values of its own.
pub(super) fn duplicate(op: &Op, tables: &mut Tables) -> Op {
    let mut fresh: FxHashMap<Value, Value> = FxHashMap::default();
    op.walk(&mut |op| {
        for value in op.results.iter().copied().chain(op.arguments()) {
            fresh.insert(value, tables.next_value());
            let mut info = tables.info(value).clone();
            info.group = info.group.map(|group| Group {
                first: fresh[&group.first],
                ..group
            });
            tables.add_value(info);
        }
    });
    let mut copy = op.clone();
    copy.walk_mut(&mut |op| {
        op.rename(&|value| fresh.get(&value).copied().unwrap_or(value));
        for expr in op.exprs_mut() {
            // Renaming changes neither a number nor the size, so it cannot fail.
            *expr = expr
                .substitute(&|value| Some(fresh.get(&value).copied()?.into()))
                .unwrap_or_else(|| expr.clone());
        }
    });
    copy
}

pub(super) fn redirect(op: &mut Op, from: Value, to: Value) {
    op.walk_mut(&mut |op| op.rename(&|value| if value == from { to } else { value }));
}

/// An allocation and a deallocation of a new memref like that of `alloc`, if its size is static.
pub(super) fn allocate_like(alloc: &Op, tables: &mut Tables) -> Option<(Op, Op)> {
    let (_, memref_type) = alloc
        .memref_type
        .clone()
        .filter(|_| alloc.operands().next().is_none())?;
    let info = ValueInfo {
        name: tables.info(alloc.results[0]).name,
        ..ValueInfo::default()
    };
    let memref = tables.add_value(info);
    let mut typed =
        |kind: Kind, head: &str, operands: &[Value], of: &std::sync::Arc<MemrefType>| {
            let mut op = Op::new(kind, alloc.line);
            op.pieces = Speller::new(tables).text(head).values(operands).finish();
            op.head = op.pieces.len();
            let (colon, written) = (tables.intern(" : "), tables.intern(&type_text(of)));
            op.pieces.extend([Piece::Text(colon), Piece::Text(written)]);
            op.memref_type = Some((written, of.clone()));
            op
        };
    let mut new = typed(Kind::Alloc, "memref.alloc()", &[], &memref_type);
    let dealloc = typed(Kind::Dealloc, "memref.dealloc ", &[memref], &memref_type);
    new.results.push(memref);
    new.name = tables.intern("memref.alloc");
    Some((new, dealloc))
}
