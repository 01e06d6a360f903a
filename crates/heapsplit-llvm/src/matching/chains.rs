//! The frames that each call would leave in a profile: its own, then one for each inlining.

use crate::limits::{BASE_FRAMES, MAX_NESTING};
use crate::{Error, Module};

/// For each call of the module, its *spots*, innermost first. A spot is a call in the source,
/// numbered densely; inlining and unrolling put one spot in many chains.
#[derive(Default)]
pub(crate) struct Chains {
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

    /// Adds the chain of the module's next call.
    pub(super) fn push(
        &mut self,
        module: &Module<'_>,
        chain: impl IntoIterator<Item = u32>,
    ) -> Result<(), Error> {
        let start = self.spots.len();
        self.spots.extend(chain);
        let most = (BASE_FRAMES + module.text.len()).min(u32::MAX as usize);
        let problem = if self.spots.len() - start >= MAX_NESTING {
            format!("this call is inlined {MAX_NESTING} deep or more, or in a cycle")
        } else if self.spots.len() > most {
            format!("the calls up to here are inlined through more than {most} frames in all")
        } else {
            self.ends.push(self.spots.len() as u32);
            return Ok(());
        };
        let at = module.calls[self.ends.len()].start as usize;
        Err(Error::at(
            module.text,
            at,
            problem + "; compile with less inlining",
        ))
    }
}
