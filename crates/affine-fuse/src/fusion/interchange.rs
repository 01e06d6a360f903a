//! Moves a host's dependence-free loops outwards, so that a guest can be sliced along them.

use super::Context;
use super::nest::Nest;
use crate::analysis::access::band_bounds;
use crate::analysis::problem::Problem;
use crate::ir::{Kind, Op};
use crate::syntax::spell::respell;

/// Larger hosts are not worth copying for every guest that fails to fit.
const MAX_SIZE: usize = 256;

/// The host with its free loops outermost, if that is a change.
///
/// A loop is free if accesses that conflict always agree on its variable. Moving it then
/// reverses no dependence, so reductions keep their order.
pub(super) fn free_loops_first(host: &Nest, context: &mut Context) -> Option<Nest> {
    if host.is_opaque || host.size > MAX_SIZE {
        return None;
    }
    let loops = band_bounds(&host.op, &context.buffers);
    let is_rectangular = !loops
        .iter()
        .flat_map(|bounds| bounds.exprs())
        .any(|expr| expr.mentions(&|value| value.level().is_some()));
    if loops.len() < 2 || !is_rectangular {
        return None;
    }
    let carries = |level: usize| {
        host.conflicts(host).any(|(a, b)| {
            let (problem, at_a, at_b) = Problem::conflict(a, b);
            problem.may_precede(&[at_a[level]], &[at_b[level]])
        })
    };
    let mut order: Vec<usize> = (0..loops.len()).collect();
    order.sort_by_cached_key(|&level| carries(level));
    if order.is_sorted() {
        return None;
    }
    let headers: Vec<Kind> = host.op.band().map(|op| op.kind.clone()).collect();
    let mut permuted = host.op.clone();
    let mut op: Option<&mut Op> = Some(&mut permuted);
    for level in order {
        let current = op?;
        current.kind = headers[level].clone();
        respell(current, context.tables);
        op = current.regions[0].ops.front_mut();
    }
    Some(host.rebuilt(permuted, &context.buffers))
}
