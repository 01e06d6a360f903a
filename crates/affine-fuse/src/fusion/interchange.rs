//! Moves a host's dependence-free loops outwards, so that a guest can be sliced along them.

use super::Context;
use super::nest::Nest;
use crate::analysis::access::band_bounds;
use crate::analysis::problem::Problem;
use crate::ir::{Kind, Op};
use crate::syntax::spell::respell;

/// Larger hosts are not worth copying for every guest that fails to fit.
const MAX_SIZE: usize = 256;

/// The other orders of the host's loops that are worth trying: all its free loops outermost, and
/// then each of them alone.
///
/// A loop is free if accesses that conflict always agree on its variable. Moving it then
/// reverses no dependence, so reductions keep their order.
pub(super) fn orders(host: &Nest, context: &Context) -> Vec<Vec<usize>> {
    if host.is_opaque || host.size > MAX_SIZE {
        return Vec::new();
    }
    let loops = band_bounds(&host.op, &context.buffers);
    let is_rectangular = !loops
        .iter()
        .flat_map(|bounds| bounds.exprs())
        .any(|expr| expr.mentions(&|value| value.level().is_some()));
    if loops.len() < 2 || !is_rectangular {
        return Vec::new();
    }
    let carries = |level: usize| {
        host.conflicts(host).any(|(a, b)| {
            let (problem, at_a, at_b) = Problem::conflict(a, b);
            problem.may_precede(&[at_a[level]], &[at_b[level]])
        })
    };
    let (carrying, free): (Vec<usize>, Vec<usize>) =
        (0..loops.len()).partition(|&level| carries(level));
    let mut orders = vec![[&free[..], &carrying].concat()];
    for &first in &free {
        let rest = (0..loops.len()).filter(|&level| level != first);
        let order = [first].into_iter().chain(rest).collect();
        if !orders.contains(&order) {
            orders.push(order);
        }
    }
    orders.retain(|order| !order.is_sorted());
    orders
}

/// The host with its loops in `order`.
pub(super) fn permuted(host: &Nest, order: &[usize], context: &mut Context) -> Option<Nest> {
    let headers: Vec<Kind> = host.op.band().map(|op| op.kind.clone()).collect();
    let mut permuted = host.op.clone();
    let mut op: Option<&mut Op> = Some(&mut permuted);
    for &level in order {
        let current = op?;
        current.kind = headers[level].clone();
        respell(current, context.tables);
        op = current.regions[0].ops.front_mut();
    }
    Some(host.rebuilt(permuted, &context.buffers))
}
