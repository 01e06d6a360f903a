//! The frames that each call would leave in a profile: its own, then one for each inlining.

use crate::limits::MAX_NESTING;
use crate::{Error, Summary};

/// For each call of the program, its [spots](super::spots), innermost first. Inlining and unrolling
/// put one spot in many chains.
#[derive(Default)]
pub(super) struct Chains {
    spots: Vec<u32>,
    ends: Vec<u32>,
}

impl Chains {
    pub fn of(&self, call: usize) -> &[u32] {
        let start = call
            .checked_sub(1)
            .map_or(0, |previous| self.ends[previous]);
        &self.spots[start as usize..self.ends[call] as usize]
    }

    /// Adds the chain of the program's next call.
    pub fn push(
        &mut self,
        summary: &Summary,
        chain: impl IntoIterator<Item = u32>,
    ) -> Result<(), Error> {
        let start = self.spots.len();
        self.spots.extend(chain);
        if self.spots.len() - start >= MAX_NESTING {
            let caller = summary.calls[self.ends.len()].caller;
            let symbol = &summary.functions[caller.index()].symbol;
            return Err(Error::TooDeep(symbol.clone()));
        }
        let end = self.spots.len().try_into().map_err(|_| Error::TooLarge)?;
        self.ends.push(end);
        Ok(())
    }
}
