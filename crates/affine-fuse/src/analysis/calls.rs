//! Finds the functions whose arguments visibly overlap at a call in the module.

use rustc_hash::{FxHashMap, FxHashSet};

use super::alias::{ArgumentOverlap, Buffers, Origin};
use crate::ir::{Kind, Op, Piece, Tables};
use crate::value::Value;

/// The symbol that a function defines or a call names, without its `@` and quotes.
pub(crate) fn symbol<'a>(op: &Op, tables: &'a Tables) -> &'a str {
    match op.kind {
        Kind::Function(span) | Kind::Call(span, _) => tables.str(span).trim_matches(['@', '"']),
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
            let callees = callees(op, tables).filter_map(|name| by_name.get(name));
            for &callee in callees.flatten() {
                let passed = passed_memrefs(op, functions[callee], tables, &buffers[caller]);
                let overlap = overlap_of(&passed, &buffers[caller], overlaps[caller]);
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

/// The function that a call names. An unknown operation, such as the launch of a kernel, may
/// call any function that it names.
fn callees<'a>(op: &'a Op, tables: &'a Tables) -> impl Iterator<Item = &'a str> {
    let direct = matches!(op.kind, Kind::Call(..)).then(|| symbol(op, tables));
    let unknown = op
        .pieces
        .iter()
        .filter_map(|piece| match (piece, &op.kind) {
            (Piece::Text(span), Kind::Unknown) => Some(tables.str(*span)),
            _ => None,
        });
    let ends_name = |next: char| !next.is_alphanumeric() && !"_$.-".contains(next);
    let named = unknown.flat_map(|text| text.split('@').skip(1));
    direct
        .into_iter()
        .chain(named.filter_map(move |rest| rest.trim_start_matches('"').split(ends_name).next()))
}

fn passed_memrefs(call: &Op, callee: &Op, tables: &Tables, buffers: &Buffers) -> Vec<Value> {
    if matches!(call.kind, Kind::Unknown) {
        let is_known = |&operand: &Value| buffers.origin(operand) != Origin::Unknown;
        return call.operands().filter(is_known).collect();
    }
    let pairs = call.operands().zip(callee.parameters());
    let memrefs = pairs.filter(|&(_, parameter)| tables.info(parameter).is_memref);
    memrefs.map(|(memref, _)| memref).collect()
}

fn overlap_of(passed: &[Value], buffers: &Buffers, in_caller: ArgumentOverlap) -> ArgumentOverlap {
    let mut roots = FxHashSet::default();
    let (mut arguments, mut globals) = (0, 0);
    for &memref in passed {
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
