//! The summary.
use heapsplit_graph::Plan;
use heapsplit_llvm::Module;

use crate::inputs::Contexts;

pub(crate) fn tell(_: &Module<'_>, contexts: &Contexts, plan: &Plan, _: bool) {
    let mut by = std::collections::BTreeMap::<String, (u64, u64)>::new();
    let missed: std::collections::HashMap<_, _> = plan
        .missed()
        .iter()
        .map(|m| (m.context, m.reason))
        .collect();
    for o in contexts.matching.origins() {
        let e = by
            .entry(format!(
                "{} {:?} {} {:?}",
                o.alloc_type(),
                o.unmatched(),
                o.is_cut_short(),
                o.paths().find_map(|p| missed.get(&p))
            ))
            .or_default();
        e.0 += 1;
        e.1 += o.bytes();
    }
    crate::tell(format_args!(
        "{by:?} copies {} growth {} bound {}",
        plan.added_copies(),
        plan.growth(),
        plan.lower_bound()
    ));
}
