//! Shrinks the temporaries that fusion has confined to one nest, and removes those of one cell.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Context;
use super::contract::{Window, windows};
use crate::Shrink;
use crate::analysis::access::{Place, Site, scan};
use crate::expr::Expr;
use crate::ir::{Kind, Layout, MemrefType, Op, Region, Tables};
use crate::syntax::spell::{Speller, replace_head, respell, retype, type_text};
use crate::syntax::types::resized;
use crate::value::Value;

/// A temporary that is only loaded, stored, measured and freed.
struct Candidate {
    line: u32,
    memref_type: Arc<MemrefType>,
    /// The operand for each dynamic dimension.
    sizes: Vec<Option<Value>>,
    accesses: usize,
}

struct Change {
    windows: Vec<Option<Window>>,
    /// `None` if loads can take the stored value directly.
    new_type: Option<Arc<MemrefType>>,
}

struct Shrinker<'a, 'c> {
    context: &'a mut Context<'c>,
    candidates: FxHashMap<Value, Candidate>,
    changes: BTreeMap<Value, Change>,
    /// The value last stored to each temporary that is being removed.
    stored: FxHashMap<Value, Value>,
}

pub(super) fn shrink_temporaries(function: &mut Op, context: &mut Context) {
    let candidates = candidates(function, context);
    if candidates.is_empty() {
        return;
    }
    let mut shrinker = Shrinker {
        context,
        candidates,
        changes: BTreeMap::new(),
        stored: FxHashMap::default(),
    };
    for region in &mut function.regions {
        shrinker.find_changes(region, &mut FxHashSet::default(), false);
        shrinker.rewrite(region);
    }
    for (memref, change) in &shrinker.changes {
        let candidate = &shrinker.candidates[memref];
        let (from, to) = (
            type_text(&candidate.memref_type),
            change.new_type.as_deref().map(type_text),
        );
        let memref = shrinker.context.tables.name(*memref);
        shrinker.context.report.shrinks.push(Shrink {
            line: candidate.line,
            memref,
            from,
            to,
        });
    }
}

fn candidates(function: &Op, context: &Context) -> FxHashMap<Value, Candidate> {
    let mut found: FxHashMap<Value, Candidate> = FxHashMap::default();
    function.walk(&mut |op| {
        for (position, operand) in op.operands().enumerate() {
            let Some(candidate) = found.get_mut(&operand) else {
                continue;
            };
            // A dynamic size can stand in for `memref.dim` wherever that was a valid symbol.
            let is_known = |axis: usize| {
                candidate
                    .sizes
                    .get(axis)
                    .is_some_and(|size| size.is_none_or(|size| context.tables.info(size).is_symbol))
            };
            match &op.kind {
                Kind::Access(subscript) if position == usize::from(subscript.stored.is_some()) => {
                    candidate.accesses += 1
                }
                Kind::Dealloc if op.memref_type.is_some() => {}
                Kind::Dim(Some(axis)) if is_known(*axis) => {}
                _ => drop(found.remove(&operand)),
            }
        }
        if let (Kind::Alloc, Some((_, memref_type))) = (&op.kind, &op.memref_type)
            && memref_type.layout == Layout::Identity
            && context.fused_memrefs.contains(&op.results[0])
            && op.operands().count()
                == memref_type
                    .shape
                    .iter()
                    .filter(|size| size.is_none())
                    .count()
        {
            let mut operands = op.operands();
            let sizes = memref_type
                .shape
                .iter()
                .map(|size| {
                    if size.is_none() {
                        operands.next()
                    } else {
                        None
                    }
                })
                .collect();
            found.insert(
                op.results[0],
                Candidate {
                    line: op.line,
                    memref_type: Arc::clone(memref_type),
                    sizes,
                    accesses: 0,
                },
            );
        }
    });
    found
}

impl Shrinker<'_, '_> {
    /// `reachable` holds the temporaries allocated above, with only sequential code between.
    /// Iterations of a parallel loop must not come to share a window.
    fn find_changes(
        &mut self,
        region: &Region,
        reachable: &mut FxHashSet<Value>,
        is_loop_body: bool,
    ) {
        let mut in_block = FxHashSet::default();
        for op in &region.ops {
            match op.kind {
                Kind::Label => in_block.clear(),
                Kind::Alloc => {
                    in_block.insert(op.results[0]);
                    reachable.insert(op.results[0]);
                }
                Kind::For(_) if !is_loop_body || !in_block.is_empty() => {
                    self.examine(op, reachable, &in_block)
                }
                _ => {}
            }
            for inner in &op.regions {
                match op.kind {
                    Kind::For(_) | Kind::If(_) | Kind::Control => {
                        self.find_changes(inner, reachable, op.as_loop().is_some())
                    }
                    _ => self.find_changes(inner, &mut FxHashSet::default(), false),
                }
            }
        }
    }

    fn examine(&mut self, nest: &Op, reachable: &FxHashSet<Value>, in_block: &FxHashSet<Value>) {
        let found = scan([nest], &Place::outside(), &self.context.buffers);
        let mut by_memref: FxHashMap<Value, Vec<&Site>> = FxHashMap::default();
        for site in found
            .sites
            .iter()
            .filter(|site| reachable.contains(&site.access.base))
        {
            by_memref.entry(site.access.base).or_default().push(site);
        }
        for (memref, sites) in by_memref {
            let candidate = self
                .candidates
                .get(&memref)
                .filter(|candidate| candidate.accesses == sites.len());
            if let Some(change) = candidate.and_then(|candidate| {
                change(
                    &sites,
                    &candidate.memref_type,
                    in_block.contains(&memref),
                    self.context.options.fast_memory,
                )
            }) {
                self.changes.entry(memref).or_insert(change);
            }
        }
    }

    fn rewrite(&mut self, region: &mut Region) {
        region.ops.retain_mut(|op| {
            op.regions.iter_mut().for_each(|inner| self.rewrite(inner));
            self.rewrite_op(op)
        });
    }

    /// Returns whether the operation stays.
    fn rewrite_op(&mut self, op: &mut Op) -> bool {
        let memref = match &op.kind {
            Kind::Alloc => Some(op.results[0]),
            Kind::Access(subscript) => Some(subscript.memref),
            Kind::Dealloc | Kind::Dim(_) => op.operands().next(),
            _ => None,
        };
        let Some((&memref, change)) = memref.and_then(|memref| self.changes.get_key_value(&memref))
        else {
            return true;
        };
        let (candidate, tables) = (&self.candidates[&memref], &mut *self.context.tables);
        match (&mut op.kind, &change.new_type) {
            (&mut Kind::Dim(Some(axis)), _) => return rewrite_dim(op, candidate, axis, tables),
            (Kind::Access(subscript), None) => match subscript.stored {
                Some(value) => drop(self.stored.insert(memref, tables.resolve(value))),
                None => op.results.iter().for_each(|&loaded| {
                    tables.info_mut(loaded).replacement = self.stored.get(&memref).copied();
                }),
            },
            (Kind::Access(subscript), Some(_)) => {
                for (index, window) in subscript.indices.iter_mut().zip(&change.windows) {
                    if let Some(window) = window {
                        *index =
                            rebased(index, window).expect("`change` has tried every subscript");
                    }
                }
                respell(op, tables);
            }
            (Kind::Alloc, Some(_)) => {
                let kept = candidate
                    .sizes
                    .iter()
                    .zip(&change.windows)
                    .filter(|(_, window)| window.is_none());
                let sizes: Vec<Value> = kept.filter_map(|(size, _)| *size).collect();
                let name = tables.str(op.name).to_owned();
                replace_head(
                    op,
                    Speller::new(tables)
                        .text(&name)
                        .text("(")
                        .values(&sizes)
                        .text(")")
                        .finish(),
                );
            }
            _ => {}
        }
        change
            .new_type
            .as_ref()
            .map(|new_type| retype(op, new_type, tables))
            .is_some()
    }
}

fn rebased(index: &Expr, window: &Window) -> Option<Expr> {
    if window.size == 1 {
        Some(Expr::constant(0))
    } else {
        index.sub(&window.start)
    }
}

fn change(
    sites: &[&Site],
    old: &MemrefType,
    starts_empty: bool,
    fast: Option<(u32, u64)>,
) -> Option<Change> {
    let windows = windows(sites, &old.shape, starts_empty)?;
    for site in sites {
        for (index, window) in site.access.cell.iter().flatten().zip(&windows) {
            let index =
                index.substitute(&|value| Some((*site.variables.get(value.level()?)?).into()))?;
            window
                .as_ref()
                .map_or(Some(()), |window| rebased(&index, window).map(drop))?;
        }
    }
    let size = |(window, old): (&Option<Window>, &Option<i64>)| {
        window.as_ref().map(|window| window.size).or(*old)
    };
    let shape: Vec<Option<i64>> = windows.iter().zip(&old.shape).map(size).collect();
    let is_straight_line = sites
        .iter()
        .all(|site| site.is_direct && site.variables == sites[0].variables);
    let are_scalar = sites.iter().all(|site| !site.is_vector);
    if is_straight_line
        && are_scalar
        && sites[0].access.is_write
        && shape.iter().all(|size| *size == Some(1))
    {
        return Some(Change {
            windows,
            new_type: None,
        });
    }
    let new_type = resized(old, shape, fast);
    (new_type.shape != old.shape).then(|| Change {
        windows,
        new_type: Some(Arc::new(new_type)),
    })
}

/// Makes `memref.dim` give the size from before shrinking. Returns whether the operation stays.
fn rewrite_dim(op: &mut Op, candidate: &Candidate, axis: usize, tables: &mut Tables) -> bool {
    tables.info_mut(op.results[0]).replacement = candidate.sizes[axis];
    let Some(size) = candidate.memref_type.shape[axis] else {
        return false;
    };
    op.pieces = Speller::new(tables)
        .text(&format!("arith.constant {size} : index"))
        .finish();
    (op.kind, op.memref_type) = (Kind::Pure, None);
    true
}
