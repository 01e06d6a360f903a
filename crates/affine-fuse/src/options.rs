//! What to fuse, and what to assume.

/// Which pairs of nests are fused.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mode {
    /// Producers into their consumers, and siblings.
    #[default]
    Greedy,
    /// Only producers into their consumers.
    Producer,
    /// Only nests that read the same memref.
    Sibling,
}

/// Settings for fusion. No setting but the assumption about aliasing affects correctness.
#[derive(Clone, Debug)]
pub struct Options {
    pub(crate) mode: Mode,
    pub(crate) is_maximal: bool,
    pub(crate) recomputation_limit: f64,
    pub(crate) arguments_may_alias: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            mode: Mode::Greedy,
            is_maximal: false,
            recomputation_limit: 0.3,
            arguments_may_alias: false,
        }
    }
}

impl Options {
    /// Greedy fusion with at most 30% recomputation, assuming that arguments do not overlap.
    pub fn new() -> Self {
        Self::default()
    }

    /// Chooses which pairs are fused.
    #[must_use]
    pub fn mode(self, mode: Mode) -> Self {
        Self { mode, ..self }
    }

    /// Fuses wherever it is legal, however much work that adds.
    #[must_use]
    pub fn maximal(self, is_maximal: bool) -> Self {
        Self { is_maximal, ..self }
    }

    /// How much more work a fused nest may do than the nests it replaces; 0.3 is 30%.
    /// A negative limit, or one that is not a number, counts as 0.
    #[must_use]
    pub fn recomputation_limit(self, fraction: f64) -> Self {
        Self {
            recomputation_limit: fraction.max(0.0),
            ..self
        }
    }

    /// Drops the assumption that a function's memref arguments overlap neither each other, nor
    /// themselves through dynamic strides, nor the globals that the function names.
    #[must_use]
    pub fn arguments_may_alias(self, arguments_may_alias: bool) -> Self {
        Self {
            arguments_may_alias,
            ..self
        }
    }
}
