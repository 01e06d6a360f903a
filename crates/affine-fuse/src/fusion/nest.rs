//! A loop nest with a summary that is kept up to date as it absorbs others.

use std::collections::{BTreeMap, BTreeSet};

use crate::analysis::access::{Access, Hindrances, Place, Scan, scan};
use crate::analysis::alias::Buffers;
use crate::analysis::problem::common_prefix;
use crate::expr::Bounds;
use crate::ir::Op;
use crate::value::Value;

/// Loops that each stand directly in the body of the one before, starting with a nest's own.
#[derive(Clone)]
pub(super) struct Path {
    pub variables: Vec<Value>,
    pub loops: Vec<Bounds>,
}

impl Path {
    pub fn truncate(&mut self, depth: usize) {
        self.variables.truncate(depth);
        self.loops.truncate(depth);
    }

    pub fn keep_common(&mut self, variables: &[Value]) {
        self.truncate(common_prefix(&self.variables, variables));
    }
}

/// A nest's reads, or its writes, of one memref class.
pub(super) struct Uses {
    /// The loops around all of them.
    pub path: Path,
    /// Equal accesses are stored once, so that a long chain of like nests stays small.
    pub accesses: BTreeSet<Access>,
}

pub(super) struct Nest {
    pub op: Op,
    /// By class, and by whether they write.
    pub uses: BTreeMap<(Value, bool), Uses>,
    pub is_opaque: bool,
    /// The temporaries that fusion has brought wholly inside it, and that will therefore shrink.
    pub confined: BTreeSet<Value>,
    pub hindrances: Hindrances,
    pub size: usize,
    pub depth: usize,
    pub cost: f64,
    /// The cost of its parts before they were fused.
    pub original_cost: f64,
    /// How often its oldest part has been moved into another nest.
    pub moves: usize,
}

impl Nest {
    pub fn new(op: Op, buffers: &Buffers) -> Self {
        let found = scan([&op], &Place::outside(), buffers);
        Self::from_scan(op, found)
    }

    pub fn from_scan(op: Op, found: Scan) -> Self {
        let (cost, uses) = (found.cost, BTreeMap::new());
        let mut nest = Self {
            op,
            uses,
            is_opaque: false,
            confined: BTreeSet::new(),
            hindrances: Hindrances::default(),
            size: 0,
            depth: 0,
            cost,
            original_cost: cost,
            moves: 0,
        };
        nest.absorb(found);
        nest
    }

    /// The summary of `op`, which is this nest with the same work arranged differently.
    pub fn rebuilt(&self, op: Op, buffers: &Buffers) -> Self {
        Self {
            cost: self.cost,
            original_cost: self.original_cost,
            moves: self.moves,
            confined: self.confined.clone(),
            ..Self::new(op, buffers)
        }
    }

    /// Adds the accesses of operations that were put into the nest.
    pub fn absorb(&mut self, found: Scan) {
        self.is_opaque |= found.is_opaque;
        self.hindrances.add(found.hindrances);
        self.size += found.size;
        self.depth = self.depth.max(found.depth);
        for site in found.sites {
            let access = site.access;
            let variables = &site.variables[..site.direct_depth];
            let uses = self
                .uses
                .entry((access.class, access.is_write))
                .or_insert_with(|| {
                    let path = Path {
                        variables: variables.to_vec(),
                        loops: access.domain.loops[..variables.len()].to_vec(),
                    };
                    Uses {
                        path,
                        accesses: BTreeSet::new(),
                    }
                });
            uses.path.keep_common(variables);
            uses.accesses.insert(access);
        }
    }

    pub fn accesses(&self) -> impl Iterator<Item = &Access> {
        self.uses.values().flat_map(|uses| &uses.accesses)
    }

    pub fn accesses_of(&self, class: Value, is_write: bool) -> impl Iterator<Item = &Access> {
        self.uses
            .get(&(class, is_write))
            .into_iter()
            .flat_map(|uses| &uses.accesses)
    }

    pub fn written(&self) -> impl Iterator<Item = Value> {
        self.uses
            .keys()
            .filter(|(_, is_write)| *is_write)
            .map(|&(class, _)| class)
    }

    /// The uses whose order against an access to `class` matters.
    pub fn conflicting_uses(&self, class: Value, is_write: bool) -> impl Iterator<Item = &Uses> {
        self.uses
            .range((class, !is_write)..=(class, true))
            .map(|(_, uses)| uses)
    }

    /// Each pair of an access here and one in `other` whose order matters.
    pub fn conflicts<'a>(
        &'a self,
        other: &'a Nest,
    ) -> impl Iterator<Item = (&'a Access, &'a Access)> {
        self.accesses().flat_map(move |own| {
            let others = other
                .conflicting_uses(own.class, own.is_write)
                .flat_map(|uses| &uses.accesses);
            others.map(move |theirs| (own, theirs))
        })
    }
}
