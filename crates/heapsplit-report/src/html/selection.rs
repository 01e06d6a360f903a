//! Which contexts a page lists when not all of them fit.

use std::cmp::Reverse;

use serde::Serialize;

use crate::model::Context;
use crate::summary::Tally;

/// A browser takes too long over more rows than this, however well they compress.
const MOST_CONTEXTS: usize = 150_000;

/// What the page can sort by. A context is listed if it is among the largest by any of these, so
/// the head of each list is true.
const MEASURES: [fn(&Context) -> u64; 5] = [
    |it| it.bytes.max(1),
    |it| it.at_peak(),
    |it| it.live_bytes().unwrap_or(0),
    |it| it.held.map_or(0, |held| held.pinned),
    |it| it.missed.map_or(0, |_| it.bytes.max(1)),
];

pub(super) struct Ranking<'a> {
    contexts: &'a [Context],
    /// For each context, its best position in any order.
    ranks: Vec<usize>,
}

pub(super) struct Selection {
    pub listed: Vec<usize>,
    pub left_out: LeftOut,
}

#[derive(Clone, Copy, Serialize)]
pub(super) struct LeftOut {
    #[serde(flatten)]
    tally: Tally,
    /// This many at the head of each order are all listed.
    depth: usize,
}

impl<'a> Ranking<'a> {
    pub fn new(contexts: &'a [Context]) -> Self {
        let mut ranks = vec![usize::MAX; contexts.len()];
        for measure in MEASURES {
            let sizes = contexts
                .iter()
                .map(|it| Reverse(measure(it)))
                .zip(0_usize..);
            let mut order: Vec<_> = sizes.filter(|it| it.0.0 > 0).collect();
            order.sort_unstable();
            for (rank, (_, number)) in order.into_iter().enumerate() {
                ranks[number] = ranks[number].min(rank);
            }
        }
        Self { contexts, ranks }
    }

    /// The most that is worth trying.
    pub fn first_depth(&self) -> usize {
        let mut ranks = self.ranks.clone();
        ranks.sort_unstable();
        ranks.get(MOST_CONTEXTS).copied().unwrap_or(ranks.len())
    }

    pub fn down_to(&self, depth: usize) -> Selection {
        let mut tally = Tally::default();
        for (context, &rank) in self.contexts.iter().zip(&self.ranks) {
            tally.add_if(rank >= depth, context.bytes);
        }
        Selection {
            listed: (0..self.ranks.len())
                .filter(|&it| self.ranks[it] < depth)
                .collect(),
            left_out: LeftOut { tally, depth },
        }
    }
}

#[cfg(test)]
mod tests {
    use heapsplit_decide::Cause;
    use heapsplit_graph::AllocType;

    use super::*;

    #[test]
    fn a_small_context_is_listed_if_it_leads_any_order_and_the_rest_is_counted() {
        let mut contexts = [900, 1, 2, 30, 40].map(|bytes| Context::new(AllocType::Cold, bytes));
        (contexts[1].live_at_end, contexts[2].missed) = (Some(1), Some(Cause::Outside));
        let ranking = Ranking::new(&contexts);
        let Selection { listed, left_out } = ranking.down_to(1);
        assert_eq!(listed, [0, 1, 2]);
        assert_eq!((left_out.tally.contexts, left_out.tally.bytes), (2, 70));
        assert_eq!(ranking.down_to(ranking.first_depth()).listed.len(), 5);
    }
}
