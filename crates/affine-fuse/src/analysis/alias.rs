//! Sorts a function's memrefs into classes such that memrefs of different classes never overlap.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{Kind, Layout, Op, Tables};
use crate::value::Value;

/// What a function's memref arguments may overlap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum ArgumentOverlap {
    Nothing,
    Globals,
    Anything,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    Allocation,
    Argument,
    Global,
    /// The result of a call, a `select`, a block argument and the like.
    Unknown,
}

/// Where a memref value comes from.
#[derive(Clone, Copy)]
struct Source {
    /// The value it is a view of, or itself.
    root: Value,
    /// The earliest value in which the same indices name the same cells.
    base: Value,
    /// Whether dynamic strides, if it has any, can be trusted to keep cells apart.
    has_trusted_strides: bool,
}

pub(crate) struct Buffers {
    sources: FxHashMap<Value, Source>,
    origins: FxHashMap<Value, Origin>,
    /// Allocations and arguments given to an operation that could keep them.
    escaped: FxHashSet<Value>,
    /// Allocations and arguments that are returned.
    returned: FxHashSet<Value>,
    /// Roots that have views or casts.
    viewed: FxHashSet<Value>,
    /// If set, all exposed memrefs form this one class.
    shared_class: Option<Value>,
}

impl Buffers {
    pub fn of(function: &Op, tables: &Tables, overlap: ArgumentOverlap) -> Self {
        let mut buffers = Self {
            sources: FxHashMap::default(),
            origins: FxHashMap::default(),
            escaped: FxHashSet::default(),
            returned: FxHashSet::default(),
            viewed: FxHashSet::default(),
            shared_class: None,
        };
        for argument in function
            .parameters()
            .filter(|&argument| tables.info(argument).is_memref)
        {
            buffers.add_root(
                argument,
                Origin::Argument,
                overlap != ArgumentOverlap::Anything,
            );
            if overlap == ArgumentOverlap::Anything {
                buffers.shared_class.get_or_insert(argument);
            }
        }
        let mut globals = FxHashMap::default();
        function.walk(&mut |op| {
            buffers.record_uses(op);
            match op.kind {
                Kind::Alloc => buffers.add_allocation(op.results[0]),
                Kind::Global(symbol) => {
                    let first = *globals
                        .entry(tables.str(symbol).trim_matches(['@', '"']))
                        .or_insert(op.results[0]);
                    buffers.add_root(first, Origin::Global, false);
                    buffers.sources.insert(op.results[0], buffers.source(first));
                    if overlap != ArgumentOverlap::Nothing {
                        buffers.shared_class.get_or_insert(first);
                    }
                }
                Kind::Cast | Kind::View { .. } => buffers.add_view(op),
                Kind::Unknown | Kind::Function(_) if !std::ptr::eq(op, function) => {
                    buffers.record_captures(op)
                }
                _ => {}
            }
        });
        buffers
    }

    fn add_root(&mut self, root: Value, origin: Origin, has_trusted_strides: bool) {
        self.sources.insert(
            root,
            Source {
                root,
                base: root,
                has_trusted_strides,
            },
        );
        self.origins.insert(root, origin);
    }

    pub fn add_allocation(&mut self, memref: Value) {
        self.add_root(memref, Origin::Allocation, false);
    }

    fn add_view(&mut self, op: &Op) {
        let Some(operand) = op.operands().next() else {
            return;
        };
        let (source, result) = (self.source(operand), op.results[0]);
        let operand_is_distinct = op
            .memref_type
            .as_ref()
            .is_some_and(|(_, of)| self.has_distinct_cells(operand, of.layout));
        let has_trusted_strides = operand_is_distinct
            && !matches!(
                op.kind,
                Kind::View {
                    may_repeat_cells: true
                }
            );
        let base = if matches!(op.kind, Kind::Cast) {
            source.base
        } else {
            result
        };
        self.sources.insert(
            result,
            Source {
                root: source.root,
                base,
                has_trusted_strides,
            },
        );
        self.viewed.insert(source.root);
    }

    fn record_uses(&mut self, op: &Op) {
        for (position, operand) in op.operands().enumerate() {
            let root = self.root(operand);
            let is_accessed = accessed_operands(op)
                .iter()
                .any(|&(accessed, _)| accessed == position);
            match (&op.kind, self.origin(operand)) {
                (_, Origin::Unknown) if is_accessed => drop(self.shared_class.get_or_insert(root)),
                (_, Origin::Unknown | Origin::Global) => {}
                (Kind::Return, _) => drop(self.returned.insert(root)),
                _ if may_keep(op, position) => drop(self.escaped.insert(root)),
                _ => {}
            }
        }
    }

    /// An unknown operation may run its regions later, as `async.execute` does, so the
    /// allocations that they name escape.
    fn record_captures(&mut self, op: &Op) {
        for child in op.children() {
            child.walk(&mut |inner| {
                for operand in inner.operands() {
                    if self.origin(operand) == Origin::Allocation {
                        self.escaped.insert(self.root(operand));
                    }
                }
            });
        }
    }

    fn source(&self, memref: Value) -> Source {
        let unknown = Source {
            root: memref,
            base: memref,
            has_trusted_strides: false,
        };
        self.sources.get(&memref).copied().unwrap_or(unknown)
    }

    pub fn root(&self, memref: Value) -> Value {
        self.source(memref).root
    }

    pub fn base(&self, memref: Value) -> Value {
        self.source(memref).base
    }

    pub fn origin(&self, memref: Value) -> Origin {
        self.origins
            .get(&self.root(memref))
            .copied()
            .unwrap_or(Origin::Unknown)
    }

    /// The value that stands for everything `memref` may overlap.
    pub fn class(&self, memref: Value) -> Value {
        self.shared_class
            .filter(|_| self.is_exposed(memref))
            .unwrap_or_else(|| self.root(memref))
    }

    /// Whether a call or an unknown operation could reach the memref.
    pub fn is_exposed(&self, memref: Value) -> bool {
        self.origin(memref) != Origin::Allocation || self.escaped.contains(&self.root(memref))
    }

    /// Whether only this function's loads and stores can observe the memref's contents.
    pub fn is_temporary(&self, memref: Value) -> bool {
        !self.is_exposed(memref) && !self.returned.contains(&self.root(memref))
    }

    /// Whether any allocation or argument escapes or is returned.
    pub fn lets_any_out(&self) -> bool {
        !self.escaped.is_empty() || !self.returned.is_empty()
    }

    pub fn has_views(&self, memref: Value) -> bool {
        self.viewed.contains(&self.root(memref))
    }

    pub fn has_distinct_cells(&self, memref: Value, layout: Layout) -> bool {
        match layout {
            Layout::Identity | Layout::Distinct => true,
            Layout::Dynamic => self.source(memref).has_trusted_strides,
            Layout::Overlapping => false,
        }
    }
}

/// Whether the operation could make a memref at this operand known to other code.
pub(crate) fn may_keep(op: &Op, position: usize) -> bool {
    let is_accessed = accessed_operands(op).iter().any(|&(at, _)| at == position);
    !is_accessed
        && !matches!(
            op.kind,
            Kind::Dim(_) | Kind::Cast | Kind::View { .. } | Kind::Return | Kind::Call(_, Some(_))
        )
}

/// The positions of the operands whose contents a known operation touches, and whether it writes.
pub(crate) fn accessed_operands(op: &Op) -> &[(usize, bool)] {
    match &op.kind {
        Kind::Access(subscript) if subscript.stored.is_some() => &[(1, true)],
        Kind::Access(_) | Kind::Load => &[(0, false)],
        Kind::Store => &[(1, true)],
        Kind::Copy => &[(0, false), (1, true)],
        Kind::Dealloc => &[(0, true)],
        Kind::Call(_, Some(touched)) => touched,
        _ => &[],
    }
}
