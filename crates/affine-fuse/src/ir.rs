//! The program in memory.
//!
//! Every operation keeps its text, cut into pieces around its values and regions, so that
//! unknown syntax survives. Operations that fusion understands also carry their meaning.

use std::collections::VecDeque;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::expr::{Bounds, Condition, Expr};
use crate::value::{MAX_LEVELS, Value};

/// The [`Op::weight`] of a function such as `math.exp`.
pub(crate) const LIBRARY_CALL_WEIGHT: f64 = 32.0;

/// A range of [`Tables::text`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Span {
    pub start: usize,
    pub end: usize,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct ValueInfo {
    /// With its `%`.
    pub name: Span,
    pub group: Option<Group>,
    /// Whether affine maps may take it as a symbol.
    pub is_symbol: bool,
    /// Known for block and function arguments only.
    pub is_memref: bool,
    /// Set when its definition is gone and its uses mean another value.
    pub replacement: Option<Value>,
}

/// A value's place among results that are written `%name:size`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Group {
    pub first: Value,
    pub index: u32,
    pub size: u32,
}

/// The text and values that operations refer to.
#[derive(Clone, Debug)]
pub(crate) struct Tables {
    /// The source, followed by the text of rewritten operations.
    pub text: String,
    values: Vec<ValueInfo>,
}

impl Tables {
    pub fn new(text: String) -> Self {
        Self {
            text,
            values: vec![ValueInfo::default(); MAX_LEVELS],
        }
    }

    pub fn str(&self, span: Span) -> &str {
        &self.text[span.start..span.end]
    }

    pub fn intern(&mut self, text: &str) -> Span {
        let start = self.text.len();
        self.text.push_str(text);
        Span {
            start,
            end: self.text.len(),
        }
    }

    pub fn values(&self) -> &[ValueInfo] {
        &self.values
    }

    pub fn next_value(&self) -> Value {
        Value(self.values.len() as u32)
    }

    pub fn add_value(&mut self, info: ValueInfo) -> Value {
        let value = self.next_value();
        self.values.push(info);
        value
    }

    pub fn info(&self, value: Value) -> &ValueInfo {
        &self.values[value.index()]
    }

    pub fn info_mut(&mut self, value: Value) -> &mut ValueInfo {
        &mut self.values[value.index()]
    }

    /// The value's name in the source.
    pub fn name(&self, value: Value) -> String {
        let info = self.info(value);
        match info.group {
            Some(group) => format!("{}#{}", self.str(info.name), group.index),
            None => self.str(info.name).to_owned(),
        }
    }

    pub fn resolve(&self, mut value: Value) -> Value {
        while let Some(replacement) = self.info(value).replacement {
            value = replacement;
        }
        value
    }
}

impl Group {
    pub fn member(self, index: u32) -> Option<Value> {
        (index < self.size).then(|| Value(self.first.0 + index))
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Piece {
    Text(Span),
    Use(Value),
    /// An argument of the next region, or of the block that this label starts.
    Def(Value),
    /// The next of the operation's regions.
    Region,
}

/// Operations in order. Each block after the first starts with a [`Kind::Label`].
#[derive(Clone, Debug, Default)]
pub(crate) struct Region {
    pub ops: VecDeque<Op>,
    /// White space and comments after the last operation.
    pub trailing: Span,
}

impl Region {
    /// The functions that have bodies, in source order.
    pub fn functions(&self) -> Vec<&Op> {
        let found = self.ops.iter().flat_map(|op| match op.kind {
            Kind::Function(_) if !op.regions.is_empty() => vec![op],
            _ => op.regions.iter().flat_map(Self::functions).collect(),
        });
        found.collect()
    }

    /// The same functions as [`Self::functions`], for editing.
    pub fn functions_mut(&mut self) -> Vec<&mut Op> {
        let found = self.ops.iter_mut().flat_map(|op| match op.kind {
            Kind::Function(_) if !op.regions.is_empty() => vec![op],
            _ => op
                .regions
                .iter_mut()
                .flat_map(Self::functions_mut)
                .collect(),
        });
        found.collect()
    }

    /// How many outermost `affine.for` loops it holds.
    pub fn count_nests(&self) -> usize {
        let count = |op: &Op| match op.kind {
            Kind::For(_) => 1,
            _ => op.regions.iter().map(Self::count_nests).sum(),
        };
        self.ops.iter().map(count).sum()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Layout {
    Identity,
    /// Known strides that give each index a cell of its own.
    Distinct,
    /// Strides that are not known until run time.
    Dynamic,
    /// Two indices may name one cell.
    Overlapping,
}

#[derive(Debug)]
pub(crate) struct MemrefType {
    /// `None` is a dynamic size.
    pub shape: Vec<Option<i64>>,
    /// What follows the shape: element type, layout and memory space.
    pub rest: String,
    /// How many bytes of `rest` spell the element type.
    pub element_length: usize,
    /// `None` if the element type is not a built-in one of known width.
    pub element_bits: Option<i64>,
    pub layout: Layout,
    pub geometry: Arc<Geometry>,
}

/// Where a memref's cells lie, with guesses for what its type leaves open. Only estimates and
/// proposals rely on it.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Geometry {
    /// The bytes in one cell.
    pub cell: i64,
    /// The bytes from one index to the next, in each dimension.
    pub strides: Vec<i64>,
}

/// The positions of the operands whose contents an operation touches, and whether it writes.
pub(crate) type Touched = Arc<[(usize, bool)]>;

/// One of a loop's `iter_args`.
#[derive(Clone, Debug)]
pub(crate) struct Carried {
    pub argument: Value,
    pub initial: Value,
    pub type_text: Span,
}

#[derive(Clone, Debug)]
pub(crate) struct Loop {
    pub variable: Value,
    pub bounds: Bounds,
    pub carried: Vec<Carried>,
}

/// An `affine.load` or `affine.store`, of one cell or of a vector.
#[derive(Clone, Debug)]
pub(crate) struct Subscript {
    pub memref: Value,
    pub indices: Vec<Expr>,
    pub stored: Option<Value>,
    /// The vector's shape, which covers the last dimensions. `None` inside is a scalable size.
    pub lanes: Option<Vec<Option<i64>>>,
}

#[derive(Clone, Debug)]
pub(crate) enum Kind {
    For(Box<Loop>),
    If(Vec<Condition>),
    Access(Subscript),
    Apply(Expr),
    /// A load whose subscripts are not affine, such as `memref.load`.
    Load,
    /// A store whose subscripts are not affine.
    Store,
    Copy,
    Alloc,
    Dealloc,
    /// `memref.dim`, with its dimension if that is constant.
    Dim(Option<usize>),
    /// Another name for the first operand, with the same indices.
    Cast,
    /// Part of the first operand, or all of it under other indices.
    View {
        /// Whether two of its indices may name one cell even if the operand's cannot.
        may_repeat_cells: bool,
    },
    /// `memref.get_global` of this symbol.
    Global(Span),
    /// A direct call of this symbol, with all that it touches if that is known.
    Call(Span, Option<Touched>),
    /// A function of any dialect, with its symbol.
    Function(Span),
    Return,
    Yield,
    /// Touches no memory.
    Pure,
    /// Sequential control flow with no effect beyond that of its regions.
    Control,
    /// A loop whose iterations may run at the same time.
    Parallel,
    Label,
    Unknown,
}

#[derive(Clone, Debug)]
pub(crate) struct Op {
    pub kind: Kind,
    /// Without the quotes of the generic form.
    pub name: Span,
    pub line: u32,
    /// Roughly how many additions take as long.
    pub weight: f64,
    /// Whether its text holds a bare word that could be the name of a second operation.
    pub may_hide_another: bool,
    /// White space and comments before the operation.
    pub leading: Span,
    pub results: SmallVec<[Value; 1]>,
    /// The text from the operation's name on.
    pub pieces: Vec<Piece>,
    /// How many leading pieces spell `kind`, and so must be rewritten when it changes.
    pub head: usize,
    pub regions: Vec<Region>,
    /// The first ranked memref type after the colon, and where it is written.
    pub memref_type: Option<(Span, Arc<MemrefType>)>,
}

impl Op {
    pub fn new(kind: Kind, line: u32) -> Self {
        Self {
            kind,
            name: Span::default(),
            line,
            weight: 1.0,
            may_hide_another: false,
            leading: Span::default(),
            results: SmallVec::new(),
            pieces: Vec::new(),
            head: 0,
            regions: Vec::new(),
            memref_type: None,
        }
    }

    pub fn as_loop(&self) -> Option<&Loop> {
        match &self.kind {
            Kind::For(header) => Some(header),
            _ => None,
        }
    }

    pub fn operands(&self) -> impl Iterator<Item = Value> {
        self.pieces.iter().filter_map(|piece| match piece {
            Piece::Use(value) => Some(*value),
            _ => None,
        })
    }

    /// The arguments that the operation gives its regions.
    pub fn arguments(&self) -> impl Iterator<Item = Value> {
        self.pieces.iter().filter_map(|piece| match piece {
            Piece::Def(value) => Some(*value),
            _ => None,
        })
    }

    /// The arguments of the first block, whether the operation or the block's label names them.
    pub fn parameters(&self) -> impl Iterator<Item = Value> {
        let label = self.children().next().filter(|first| first.is_label());
        self.arguments()
            .chain(label.into_iter().flat_map(Op::arguments))
    }

    pub fn is_label(&self) -> bool {
        matches!(self.kind, Kind::Label)
    }

    pub fn children(&self) -> impl Iterator<Item = &Op> {
        self.regions.iter().flat_map(|region| &region.ops)
    }

    /// The loop that is this loop's whole body, if neither carries values.
    fn perfectly_nested(&self) -> Option<&Op> {
        let is_plain = |op: &Op| op.as_loop().is_some_and(|header| header.carried.is_empty());
        let mut body = self.children();
        let inner = body.next()?;
        (is_plain(self) && is_plain(inner) && body.all(|op| matches!(op.kind, Kind::Yield)))
            .then_some(inner)
    }

    /// This loop and those perfectly nested in it.
    pub fn band(&self) -> impl Iterator<Item = &Op> {
        std::iter::successors(Some(self), |op| op.perfectly_nested())
    }

    pub fn exprs(&self) -> SmallVec<[&Expr; 4]> {
        match &self.kind {
            Kind::For(header) => header.bounds.exprs().collect(),
            Kind::If(conditions) => conditions.iter().map(|condition| &condition.expr).collect(),
            Kind::Access(subscript) => subscript.indices.iter().collect(),
            Kind::Apply(expr) => [expr].into_iter().collect(),
            _ => SmallVec::new(),
        }
    }

    pub fn exprs_mut(&mut self) -> SmallVec<[&mut Expr; 4]> {
        match &mut self.kind {
            Kind::For(header) => header
                .bounds
                .lower
                .iter_mut()
                .chain(&mut header.bounds.upper)
                .collect(),
            Kind::If(conditions) => conditions
                .iter_mut()
                .map(|condition| &mut condition.expr)
                .collect(),
            Kind::Access(subscript) => subscript.indices.iter_mut().collect(),
            Kind::Apply(expr) => [expr].into_iter().collect(),
            _ => SmallVec::new(),
        }
    }

    /// Visits the values that the text names, and those that its expressions were traced to.
    pub fn for_each_use(&self, visit: &mut impl FnMut(Value)) {
        self.operands().for_each(&mut *visit);
        self.exprs()
            .iter()
            .for_each(|expr| expr.for_each_value(visit));
    }

    /// Renames uses and definitions everywhere but in expressions and regions.
    pub fn rename(&mut self, renamed: &impl Fn(Value) -> Value) {
        let update = |value: &mut Value| *value = renamed(*value);
        self.results.iter_mut().for_each(update);
        for piece in &mut self.pieces {
            if let Piece::Use(value) | Piece::Def(value) = piece {
                update(value);
            }
        }
        match &mut self.kind {
            Kind::For(header) => {
                update(&mut header.variable);
                for carried in &mut header.carried {
                    update(&mut carried.argument);
                    update(&mut carried.initial);
                }
            }
            Kind::Access(subscript) => {
                update(&mut subscript.memref);
                subscript.stored.iter_mut().for_each(update);
            }
            _ => {}
        }
    }

    /// Visits this operation and those inside it, in source order. The parser bounds the depth.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Op)) {
        visit(self);
        self.children().for_each(|op| op.walk(visit));
    }

    pub fn walk_mut(&mut self, visit: &mut impl FnMut(&mut Op)) {
        visit(self);
        for region in &mut self.regions {
            region.ops.iter_mut().for_each(|op| op.walk_mut(visit));
        }
    }
}
