//! Narrows down what calls and unknown operations can touch.
//!
//! A function is *contained* if it does nothing but compute, and load and store through its own
//! arguments and allocations. A call to it is then no more than an access to those arguments.

use rustc_hash::FxHashMap;

use super::access::{Place, scan};
use super::alias::{ArgumentOverlap, Buffers, Origin};
use super::calls::symbol;
use crate::ir::{Kind, Op, Region, Tables, Touched};

/// Marks the operations that the user declares pure, then the calls to contained functions.
pub(crate) fn narrow(top: &mut Region, tables: &Tables, pure: &[String]) {
    // Nested modules may each have a function of the same name.
    let mut definitions: FxHashMap<String, usize> = FxHashMap::default();
    for op in &mut top.ops {
        op.walk_mut(&mut |op| match op.kind {
            Kind::Function(_) => *definitions.entry(symbol(op, tables).into()).or_default() += 1,
            _ if is_declared_pure(op, tables, pure) => op.kind = Kind::Pure,
            _ => {}
        });
    }
    let mut functions = top.functions_mut();
    let mut callers: FxHashMap<&str, Vec<usize>> = FxHashMap::default();
    let mut open_calls = vec![0; functions.len()];
    for (index, function) in functions.iter().enumerate() {
        function.walk(&mut |op| {
            if matches!(op.kind, Kind::Call(..)) {
                callers.entry(symbol(op, tables)).or_default().push(index);
                open_calls[index] += 1;
            }
        });
    }
    // A function is examined once all that it calls is known to be contained.
    let mut summaries: FxHashMap<&str, (Touched, f64)> = FxHashMap::default();
    let mut ready: Vec<usize> = (0..functions.len())
        .filter(|&index| open_calls[index] == 0)
        .collect();
    while let Some(index) = ready.pop() {
        let name = symbol(functions[index], tables);
        let Some(waiting) = callers
            .get(name)
            .filter(|_| definitions.get(name) == Some(&1))
        else {
            continue;
        };
        mark_calls(functions[index], tables, &summaries);
        if let Some(summary) = summary(functions[index], tables) {
            summaries.insert(name, summary);
            for &caller in waiting {
                open_calls[caller] -= 1;
                ready.extend((open_calls[caller] == 0).then_some(caller));
            }
        }
    }
    if !summaries.is_empty() {
        for function in &mut functions {
            mark_calls(function, tables, &summaries);
        }
    }
}

fn is_declared_pure(op: &Op, tables: &Tables, pure: &[String]) -> bool {
    pure.iter().any(|pattern| match op.kind {
        Kind::Call(..) => pattern.strip_prefix('@') == Some(symbol(op, tables)),
        Kind::Unknown if op.regions.is_empty() && !op.may_hide_another => {
            let name = tables.str(op.name);
            match pattern.strip_suffix('*') {
                Some(prefix) => name.starts_with(prefix),
                None => name == pattern,
            }
        }
        _ => false,
    })
}

fn mark_calls(function: &mut Op, tables: &Tables, summaries: &FxHashMap<&str, (Touched, f64)>) {
    function.walk_mut(&mut |op| {
        if let Some((touched, cost)) = summaries.get(symbol(op, tables))
            && let Kind::Call(_, known) = &mut op.kind
        {
            *known = Some(touched.clone());
            op.weight = 1.0 + cost;
        }
    });
}

/// The arguments that a function touches and its cost, if it is contained.
fn summary(function: &Op, tables: &Tables) -> Option<(Touched, f64)> {
    let buffers = Buffers::of(function, tables, ArgumentOverlap::Nothing);
    let found = scan(function.children(), &Place::outside(), &buffers);
    if found.is_opaque || buffers.lets_any_out() {
        return None;
    }
    let positions: FxHashMap<_, usize> = function.parameters().zip(0..).collect();
    let mut touched = Vec::new();
    for site in &found.sites {
        match buffers.origin(site.access.class) {
            Origin::Allocation => {}
            Origin::Argument => touched.push((positions[&site.access.class], site.access.is_write)),
            Origin::Global | Origin::Unknown => return None,
        }
    }
    touched.sort_unstable();
    touched.dedup();
    // Costs multiply along a chain of calls, and must stay finite.
    Some((touched.into(), found.cost.min(1e30)))
}
