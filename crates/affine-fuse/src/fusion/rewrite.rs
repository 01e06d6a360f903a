//! Carries out a plan: writes the guest's slice and puts it into the host.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Context;
use super::nest::Nest;
use super::plan::{Plan, Step};
use crate::analysis::access::{Place, scan};
use crate::analysis::range::Interval;
use crate::expr::{Bounds, Expr};
use crate::ir::{Carried, Kind, Op, Span, Tables};
use crate::syntax::spell::{Speller, respell};
use crate::value::Value;

/// A guest's slice, ready to go into its host.
pub(super) struct Sliced {
    ops: VecDeque<Op>,
    /// The guest's `iter_args` and results, and what it yields for them.
    carried: Vec<Carried>,
    results: Vec<Value>,
    yielded: Vec<Value>,
}

/// Returns `None` if an expression overflows or grows too large.
pub(super) fn slice_of(mut guest: Op, plan: &Plan, tables: &mut Tables) -> Option<Sliced> {
    let variables = &plan.slice.path.variables;
    let in_host = |expr: &Expr| expr.substitute(&|value| Some(variables[value.level()?].into()));
    let mut limits = Vec::new();
    let mut fixed = FxHashMap::default();
    for ((op, step), limit) in guest.band().zip(&plan.steps).zip(&plan.slice.limits) {
        let limit = match limit {
            Some(limit) => Some(Interval {
                first: in_host(&limit.first)?,
                last: in_host(&limit.last)?,
            }),
            None => None,
        };
        if let (Step::Fixed, Some(limit)) = (step, &limit) {
            fixed.insert(op.as_loop()?.variable, limit.first.clone());
        }
        limits.push(limit);
    }
    substitute(&mut guest, &fixed, tables)?;
    let (carried, results, leading) = (
        guest.as_loop()?.carried.clone(),
        guest.results.to_vec(),
        guest.leading,
    );
    let mut ops = narrow(guest, &plan.steps, &limits, tables)?;
    let yielded = take_yield(&mut ops);
    remove_unused_applies(&mut ops, &yielded);
    // Keep the comment that introduced the guest.
    if let Some(first) = ops
        .front_mut()
        .filter(|first| !has_comment(first.leading, tables))
    {
        first.leading = if has_comment(leading, tables) {
            leading
        } else {
            Span::default()
        };
    }
    Some(Sliced {
        ops,
        carried,
        results,
        yielded,
    })
}

fn has_comment(gap: Span, tables: &Tables) -> bool {
    tables.str(gap).contains("//")
}

/// Replaces induction variables in expressions and, where a single value will do, in operands.
fn substitute(op: &mut Op, fixed: &FxHashMap<Value, Expr>, tables: &mut Tables) -> Option<()> {
    let mut succeeded = Some(());
    op.walk_mut(&mut |op| {
        let is_fixed = |value| fixed.contains_key(&value);
        let needs_new_text = op.exprs().iter().any(|expr| expr.mentions(&is_fixed));
        op.rename(&|value| fixed.get(&value).and_then(Expr::as_value).unwrap_or(value));
        if needs_new_text {
            for expr in op.exprs_mut() {
                match expr.substitute(&|value| fixed.get(&value).cloned()) {
                    Some(new) => *expr = new,
                    None => succeeded = None,
                }
            }
            respell(op, tables);
        }
    });
    succeeded
}

/// Applies each step to its loop of the band.
fn narrow(
    mut op: Op,
    steps: &[Step],
    limits: &[Option<Interval>],
    tables: &mut Tables,
) -> Option<VecDeque<Op>> {
    let mut body = std::mem::take(&mut op.regions.first_mut()?.ops);
    if steps.len() > 1 {
        body = narrow(body.pop_front()?, &steps[1..], &limits[1..], tables)?;
    }
    let Kind::For(header) = &mut op.kind else {
        return None;
    };
    match (&steps[0], &limits[0]) {
        (Step::Fixed, Some(limit)) => {
            if header.carried.is_empty() {
                take_yield(&mut body);
            }
            if limit.first.as_value().is_none() {
                let mut apply = Op::new(Kind::Apply(limit.first.clone()), op.line);
                apply.results.push(header.variable);
                respell(&mut apply, tables);
                body.push_front(apply);
            }
            return Some(body);
        }
        (
            Step::Narrowed {
                keeps_lower,
                keeps_upper,
                starts_on_stride,
            },
            Some(limit),
        ) => {
            header.bounds = narrowed(
                &header.bounds,
                limit,
                keeps_lower,
                keeps_upper,
                *starts_on_stride,
            )?;
            respell(&mut op, tables);
        }
        _ => {}
    }
    op.regions[0].ops = body;
    Some(VecDeque::from([op]))
}

fn narrowed(
    bounds: &Bounds,
    limit: &Interval,
    keeps_lower: &[bool],
    keeps_upper: &[bool],
    starts_on_stride: bool,
) -> Option<Bounds> {
    let start = &bounds.lower[0];
    let on_stride = match starts_on_stride {
        true => limit.first.clone(),
        false => start.add_scaled(&limit.first.sub(start)?.ceil_div(bounds.step)?, bounds.step)?,
    };
    let with_kept = |new: Expr, own: &[Expr], keeps: &[bool]| {
        let kept = own
            .iter()
            .zip(keeps)
            .filter(|(_, keep)| **keep)
            .map(|(bound, _)| bound.clone());
        std::iter::once(new).chain(kept).collect()
    };
    let lower = with_kept(on_stride, &bounds.lower, keeps_lower);
    let upper = with_kept(limit.last.shift(1)?, &bounds.upper, keeps_upper);
    Some(Bounds {
        lower,
        upper,
        step: bounds.step,
    })
}

/// Removes a body's final `affine.yield`, if it has one, and returns its operands.
fn take_yield(body: &mut VecDeque<Op>) -> Vec<Value> {
    let last = body.pop_back_if(|op| matches!(op.kind, Kind::Yield));
    last.iter().flat_map(Op::operands).collect()
}

/// Rewritten subscripts no longer go through the `affine.apply` they were traced through.
fn remove_unused_applies(ops: &mut VecDeque<Op>, also_used: &[Value]) {
    let mut used: FxHashSet<Value> = also_used.iter().copied().collect();
    ops.iter()
        .for_each(|op| op.walk(&mut |op| used.extend(op.operands())));
    let is_needed = |op: &Op| !matches!(op.kind, Kind::Apply(_)) || used.contains(&op.results[0]);
    ops.retain(is_needed);
    for op in ops {
        op.walk_mut(&mut |op| {
            op.regions
                .iter_mut()
                .for_each(|region| region.ops.retain(is_needed))
        });
    }
}

pub(super) fn insert(sliced: Sliced, host: &mut Nest, plan: &Plan, context: &mut Context) {
    let path = &plan.slice.path;
    let place = Place::inside(&path.variables, &path.loops);
    host.absorb(scan(&sliced.ops, &place, &context.buffers));
    (host.cost, host.original_cost) = (plan.cost, plan.original_cost);
    if !sliced.carried.is_empty() {
        host.hindrances.has_iter_args = true;
        add_results(&mut host.op, &sliced, context.tables);
    }
    let mut body = &mut host.op.regions[0].ops;
    for &variable in &path.variables[1..] {
        let position = body.iter().position(|op| {
            op.as_loop()
                .is_some_and(|header| header.variable == variable)
        });
        body = &mut body[position.expect("a nest's summary lists only loops that it has")].regions
            [0]
        .ops;
    }
    sliced
        .ops
        .into_iter()
        .rev()
        .for_each(|op| body.push_front(op));
}

/// Makes the host's outer loop carry the guest's values after its own.
fn add_results(host: &mut Op, sliced: &Sliced, tables: &mut Tables) {
    let Kind::For(header) = &mut host.kind else {
        return;
    };
    header.carried.extend_from_slice(&sliced.carried);
    host.results.extend_from_slice(&sliced.results);
    let body = &mut host.regions[0].ops;
    let yielded = [take_yield(body), sliced.yielded.clone()].concat();
    let mut last = Op::new(Kind::Yield, host.line);
    last.pieces = Speller::new(tables)
        .text("affine.yield ")
        .values(&yielded)
        .text(" : ")
        .carried_types(&header.carried)
        .finish();
    body.push_back(last);
    respell(host, tables);
}
