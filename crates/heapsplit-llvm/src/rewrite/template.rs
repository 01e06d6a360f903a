//! Text with holes in it. A function is analysed once, and each copy only fills the holes.

use crate::text::Span;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Hole {
    Nothing,
    Literal(&'static str),
    /// The word `define`, and the copy's linkage.
    Define,
    /// The copy's symbol.
    Symbol,
    /// What the copy's name adds to the original's.
    Suffix,
    /// A `linkageName` field for a subprogram that has none.
    LinkageName,
    /// The copy's own version of a metadata node, by its position in the function's list.
    Node(u32),
    /// What happens to the runtime's scope before the instruction that starts here.
    Scope(u32),
    /// The rest are parts of the call with this index.
    Promotion(usize),
    Callee(usize),
    HintArgument(usize),
    Attributes(usize),
    Callees(usize),
    /// The runtime's function in place of a Rust shim, and the argument that names its heap.
    ShimCallee(usize),
    ShimHeap(usize),
}

#[derive(Clone, Default)]
pub(super) struct Template {
    pub span: Span,
    holes: Vec<(Span, Hole)>,
}

impl Template {
    pub fn new(span: Span) -> Self {
        Self {
            span,
            holes: Vec::new(),
        }
    }

    pub fn replace(&mut self, span: Span, hole: Hole) {
        self.holes.push((span, hole));
    }

    pub fn insert(&mut self, at: u32, hole: Hole) {
        self.replace(Span { start: at, end: at }, hole);
    }

    /// Sorts the holes, and drops any that lies inside another.
    pub fn seal(mut self) -> Self {
        self.holes.sort_unstable();
        let mut end = 0;
        self.holes.retain(|(span, _)| {
            let clear = span.start >= end;
            end = if clear { span.end } else { end };
            clear
        });
        self
    }

    /// Whether a hole of a sealed template swallows this span.
    pub fn covers(&self, span: Span) -> bool {
        let before = self
            .holes
            .partition_point(|(hole, _)| hole.start <= span.start);
        self.holes[..before]
            .last()
            .is_some_and(|(hole, _)| hole.end >= span.end)
    }

    pub fn holes(&self) -> impl Iterator<Item = Hole> {
        self.holes.iter().map(|&(_, hole)| hole)
    }

    /// Appends the text, asking `fill` for each hole along with the text that it replaces.
    pub fn render(
        &self,
        text: &[u8],
        out: &mut Vec<u8>,
        mut fill: impl FnMut(Hole, &[u8], &mut Vec<u8>),
    ) {
        let mut at = self.span.start as usize;
        for &(span, hole) in &self.holes {
            out.extend_from_slice(&text[at..span.start as usize]);
            fill(hole, &text[span.range()], out);
            at = span.end as usize;
        }
        out.extend_from_slice(&text[at..self.span.end as usize]);
    }
}

pub(super) fn push_number(out: &mut Vec<u8>, number: impl itoa::Integer) {
    out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
}
