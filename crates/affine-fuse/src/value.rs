//! The numbers of SSA values.

/// The deepest loop nest that is analysed, or made by fusion.
pub(crate) const MAX_LEVELS: usize = 16;

/// An SSA value of one text. [`DependenceGraph::name`](crate::DependenceGraph::name) names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(pub(crate) u32);

impl Value {
    /// A stand-in for the induction variable of the loop at `level`, counted from the outside.
    /// Analyses use these so that nests of the same shape have equal descriptions.
    pub(crate) fn of_level(level: usize) -> Self {
        Self(level as u32)
    }

    pub(crate) fn level(self) -> Option<usize> {
        Some(self.index()).filter(|&level| level < MAX_LEVELS)
    }

    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}
