//! What the checker can find.

use std::fmt::{self, Display, Formatter};

use crate::names::Names;
use crate::{AllocType, CallId, ContextId, FunctionId, Program};

/// Something wrong with a plan.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    /// The plan cannot be applied to this function; the text says why.
    Malformed(FunctionId, &'static str),
    /// What the plan records about itself is impossible; the text says what.
    Damaged(&'static str),
    /// The plan's list of missed or outvoted contexts names one that does not exist.
    UnknownContext(ContextId),
    /// The context reaches a hint that is not its own.
    WrongHint(ContextId, AllocType),
    /// The context stays not-cold, and the plan gives no reason.
    UnexplainedMiss(ContextId),
    /// A path that no context asked a hint for reaches one at this allocation call.
    UnaskedHint(CallId),
    /// The contexts outvoted at this allocation call hold more bytes than the plan's share allows.
    Outvoted(CallId),
}

impl Fault {
    /// The message, with the name of each function that it concerns.
    pub fn named(&self, program: &Program) -> String {
        self.message(Names(Some(program)))
    }

    pub(crate) fn message(&self, names: Names<'_>) -> String {
        match *self {
            Self::Malformed(id, problem) => format!("{}: {problem}", names.function(id)),
            Self::Damaged(problem) => format!("the plan is damaged: {problem}"),
            Self::UnknownContext(id) => {
                format!("the plan names context {id}, which does not exist")
            }
            Self::WrongHint(id, hint) => format!("context {id} is wrongly hinted {hint}"),
            Self::UnexplainedMiss(id) => {
                format!("context {id} misses its hint, and the plan does not say why")
            }
            Self::UnaskedHint(call) => format!(
                "allocation {} passes a hint that no context asked for",
                names.call(call)
            ),
            Self::Outvoted(call) => {
                format!("allocation {} outvotes too many bytes", names.call(call))
            }
        }
    }
}

impl Display for Fault {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message(Names(None)))
    }
}
