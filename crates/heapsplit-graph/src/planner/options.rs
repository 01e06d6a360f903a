//! The planner's settings.

use crate::Unlisted;

/// Settings for [`ContextGraph::plan`](crate::ContextGraph::plan).
#[derive(Clone, Debug, PartialEq)]
pub struct Options {
    pub(super) unlisted: Unlisted,
    pub(super) min_share: f64,
    pub(super) max_growth: Option<u64>,
    pub(super) max_copies: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            unlisted: Unlisted::Free,
            min_share: 0.99,
            max_growth: None,
            max_copies: 256,
        }
    }
}

impl Options {
    /// The defaults, which each setter states.
    pub fn new() -> Self {
        Self::default()
    }

    /// What to assume about unlisted paths. The default is [`Unlisted::Free`].
    #[must_use]
    pub fn unlisted(mut self, unlisted: Unlisted) -> Self {
        self.unlisted = unlisted;
        self
    }

    /// Contexts that cannot be told apart get a hint if its type holds this share of their bytes.
    /// The default is 0.99. Values are kept between 0.5 and 1; at 1 they must all agree.
    #[must_use]
    pub fn min_share(mut self, share: f64) -> Self {
        self.min_share = if share.is_nan() {
            1.0
        } else {
            share.clamp(0.5, 1.0)
        };
        self
    }

    /// Keeps [`Plan::growth`](crate::Plan::growth) within `size`, by giving up the contexts that are
    /// [worth](crate::ContextGraph::set_worth) the least for the code they need. The default is no limit.
    #[must_use]
    pub fn max_growth(mut self, size: u64) -> Self {
        self.max_growth = Some(size);
        self
    }

    /// The most versions of one function that the search makes; 256 by default. With
    /// [`Unlisted::NotCold`] there is no search, and it limits how often one context may pass
    /// through a function.
    #[must_use]
    pub fn max_copies(mut self, copies: usize) -> Self {
        self.max_copies = copies.max(1);
        self
    }
}
