//! Fuses the nests of a function, block by block from the outside in, then shrinks temporaries.
//!
//! In each fusion a *guest* nest is cut into slices, one for each iteration of the outer loops
//! of a *host* nest, and each slice runs at the start of its iteration.

mod block;
mod contract;
mod cost;
mod interchange;
mod legality;
mod nest;
mod plan;
mod private;
mod rewrite;
mod shrink;
mod slice;

use rustc_hash::FxHashSet;

use crate::analysis::alias::Buffers;
use crate::ir::{Kind, Op, Region, Tables};
use crate::value::Value;
use crate::{Options, Report};

/// The state shared by all blocks of a function.
struct Context<'a> {
    tables: &'a mut Tables,
    buffers: Buffers,
    options: &'a Options,
    report: &'a mut Report,
    /// Whether `memref.alloc` may be added. The functions of other dialects may run on a device.
    has_heap: bool,
    /// The memrefs whose accesses fusion brought together.
    fused_memrefs: FxHashSet<Value>,
    /// The induction variables of the nests that repeat work.
    recomputing: FxHashSet<Value>,
}

pub(crate) fn fuse_function(
    function: &mut Op,
    buffers: Buffers,
    tables: &mut Tables,
    options: &Options,
    report: &mut Report,
) {
    let mut context = Context {
        has_heap: tables.str(function.name) == "func.func",
        tables,
        buffers,
        options,
        report,
        fused_memrefs: FxHashSet::default(),
        recomputing: FxHashSet::default(),
    };
    let limit = options.work_limit();
    for region in &mut function.regions {
        fuse_region(region, &mut context, limit);
    }
    shrink::shrink_temporaries(function, &mut context);
}

fn fuse_region(region: &mut Region, context: &mut Context, limit: f64) {
    if region
        .ops
        .iter()
        .filter(|op| op.as_loop().is_some())
        .count()
        > 1
    {
        let is_one_block = !region.ops.iter().skip(1).any(Op::is_label);
        let mut rest = std::mem::take(&mut region.ops).into_iter().peekable();
        while rest.peek().is_some() {
            region.ops.extend(rest.next_if(Op::is_label));
            let ops = std::iter::from_fn(|| rest.next_if(|op| !op.is_label())).collect();
            region
                .ops
                .extend(block::fuse_block(ops, is_one_block, limit, context));
        }
    }
    for op in &mut region.ops {
        // A nest may spend its allowance only once, not again at each level.
        let has_spent = op
            .as_loop()
            .is_some_and(|header| context.recomputing.contains(&header.variable));
        let limit = if has_spent && limit.is_finite() {
            0.0
        } else {
            limit
        };
        if matches!(
            op.kind,
            Kind::For(_) | Kind::If(_) | Kind::Control | Kind::Parallel
        ) {
            op.regions
                .iter_mut()
                .for_each(|inner| fuse_region(inner, context, limit));
        }
    }
}
