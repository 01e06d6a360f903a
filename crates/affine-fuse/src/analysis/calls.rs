//! Finds the functions whose arguments visibly overlap at a call in the module.

use rustc_hash::{FxHashMap, FxHashSet};

use super::alias::{ArgumentOverlap, Buffers, Origin};
use crate::ir::{Kind, Op, Tables};

/// The symbol that a function defines or a call names, without its `@` and quotes.
pub(crate) fn symbol<'a>(op: &Op, tables: &'a Tables) -> &'a str {
    match op.kind {
        Kind::Function(span) | Kind::Call(span) => tables.str(span).trim_matches(['@', '"']),
        _ => "",
    }
}

/// The alias classes of each function.
pub(crate) fn buffers(
    functions: &[&Op],
    tables: &Tables,
    arguments_may_alias: bool,
) -> Vec<Buffers> {
    let assumed = if arguments_may_alias {
        ArgumentOverlap::Anything
    } else {
        ArgumentOverlap::Nothing
    };
    let mut overlaps = vec![assumed; functions.len()];
    let mut buffers: Vec<_> = functions
        .iter()
        .map(|function| Buffers::of(function, tables, assumed))
        .collect();
    let mut by_name: FxHashMap<&str, Vec<usize>> = FxHashMap::default();
    for (index, function) in functions.iter().enumerate() {
        by_name
            .entry(symbol(function, tables))
            .or_default()
            .push(index);
    }
    let mut worklist: Vec<usize> = (0..functions.len()).collect();
    while let Some(caller) = worklist.pop() {
        functions[caller].walk(&mut |op| {
            let callees = by_name
                .get(symbol(op, tables))
                .filter(|_| matches!(op.kind, Kind::Call(_)));
            for &callee in callees.into_iter().flatten() {
                let overlap = overlap_at(
                    op,
                    functions[callee],
                    tables,
                    &buffers[caller],
                    overlaps[caller],
                );
                if overlap > overlaps[callee] {
                    overlaps[callee] = overlap;
                    buffers[callee] = Buffers::of(functions[callee], tables, overlap);
                    worklist.push(callee);
                }
            }
        });
    }
    buffers
}

fn overlap_at(
    call: &Op,
    callee: &Op,
    tables: &Tables,
    buffers: &Buffers,
    in_caller: ArgumentOverlap,
) -> ArgumentOverlap {
    let passed = call
        .operands()
        .zip(callee.arguments())
        .filter(|&(_, parameter)| tables.info(parameter).is_memref);
    let mut roots = FxHashSet::default();
    let (mut arguments, mut globals) = (0, 0);
    for (memref, _) in passed {
        if !roots.insert(buffers.root(memref)) {
            return ArgumentOverlap::Anything;
        }
        arguments += usize::from(buffers.origin(memref) == Origin::Argument);
        globals += usize::from(buffers.origin(memref) == Origin::Global);
    }
    match (in_caller, arguments, globals) {
        (ArgumentOverlap::Anything, 2.., _) => ArgumentOverlap::Anything,
        (ArgumentOverlap::Nothing, _, 0) | (_, 0, 0) => ArgumentOverlap::Nothing,
        (ArgumentOverlap::Nothing, ..) | (_, 0, _) | (_, _, 0) => ArgumentOverlap::Globals,
        _ => ArgumentOverlap::Anything,
    }
}
