//! What a command tells this crate about a finished run.

use heapsplit_decide::Decision;
use heapsplit_graph::Unlisted;

use crate::Outlook;

const CAUTIOUS: &str = "annotations omit most busy paths, which costs extra copies; --profile makes far \
                        fewer, and so does --trust-annotations at the risk of wrong hints";

/// A decision, and the little that only its front end knows.
#[derive(Clone, Copy, Debug)]
pub struct Run<'a> {
    /// The module's or the program's.
    pub name: &'a str,
    /// What was decided.
    pub decision: &'a Decision,
    /// Whether the hints go to heapsplit's own heaps. The estimate holds for no others.
    pub is_on_our_heaps: bool,
    /// How many calls were marked cold before this run, and keep that hint.
    pub settled_calls: usize,
}

impl Run<'_> {
    pub(crate) fn outlook(&self) -> Option<Outlook> {
        let decision = self.decision;
        let estimate = decision.estimate().filter(|_| self.is_on_our_heaps)?;
        Some(Outlook::new(
            decision.profile()?,
            decision.choices()?,
            &decision.hints().collect::<Vec<_>>(),
            estimate.clone(),
        ))
    }

    /// What the user should know.
    pub(crate) fn notes(&self) -> Vec<String> {
        let (decision, settled) = (self.decision, self.settled_calls);
        if decision.matching().is_of_profile() {
            return decision.notes().to_vec();
        }
        let kept = format!(
            "LLVM had already marked {settled} of the calls cold; they keep that hint, and are not counted above"
        );
        let is_costly =
            decision.unlisted() == Unlisted::NotCold && decision.plan().added_copies() > 0;
        let notes = [
            (settled > 0).then_some(kept),
            is_costly.then(|| CAUTIOUS.to_owned()),
        ];
        notes.into_iter().flatten().collect()
    }
}
