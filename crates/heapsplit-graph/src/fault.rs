//! What the checker can find.

use crate::{AllocType, CallId, ContextId, FunctionId};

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
