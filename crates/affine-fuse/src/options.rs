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

/// Settings for fusion. Only the assumptions, about aliasing and purity, affect correctness.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub(crate) mode: Mode,
    pub(crate) is_maximal: bool,
    pub(crate) recomputation_limit: Option<f64>,
    pub(crate) arguments_may_alias: bool,
    pub(crate) pure: Vec<String>,
    /// A memory space, and the most bytes of a temporary that goes there.
    pub(crate) fast_memory: Option<(u32, u64)>,
}

/// The limit on recomputation, unless one is set.
const DEFAULT_RECOMPUTATION_LIMIT: f64 = 0.3;

impl Options {
    /// Greedy fusion wherever it is estimated to cost no time, with at most 30% recomputation,
    /// assuming that arguments do not overlap.
    pub fn new() -> Self {
        Self::default()
    }

    /// Chooses which pairs are fused.
    #[must_use]
    pub fn mode(self, mode: Mode) -> Self {
        Self { mode, ..self }
    }

    /// Fuses wherever it is legal, however much work or time that adds.
    #[must_use]
    pub fn maximal(self, is_maximal: bool) -> Self {
        Self { is_maximal, ..self }
    }

    /// How much more work a fused nest may do than the nests it replaces; 0.3 is 30%.
    /// A negative limit, or one that is not a number, counts as 0. Once a limit is set, work
    /// within it is accepted even where it makes the program slower.
    #[must_use]
    pub fn recomputation_limit(self, fraction: f64) -> Self {
        Self {
            recomputation_limit: Some(fraction.max(0.0)),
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

    /// Assumes that an operation touches no memory and has no other effect, so that it may be
    /// moved, repeated or dropped. This method may be repeated.
    ///
    /// `name` is that of an operation without regions (`my.scale`), the start of such names
    /// (`my.*`), or a function whose calls are meant (`@scale`).
    #[must_use]
    pub fn assume_pure(mut self, name: impl Into<String>) -> Self {
        self.pure.push(name.into());
        self
    }

    /// Puts each temporary that shrinks to at most `max_bytes` into the memory space `space`.
    #[must_use]
    pub fn fast_memory(self, space: u32, max_bytes: u64) -> Self {
        Self {
            fast_memory: Some((space, max_bytes)),
            ..self
        }
    }

    pub(crate) fn work_limit(&self) -> f64 {
        match self.is_maximal {
            true => f64::INFINITY,
            false => self
                .recomputation_limit
                .unwrap_or(DEFAULT_RECOMPUTATION_LIMIT),
        }
    }
}
