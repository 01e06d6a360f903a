//! Lets a callee that ends the invocation be copied into a continue construct.
//!
//! Every path through a continue construct must reach the loop's back edge, so `OpKill` may not
//! stand there. A call may, so each such terminator becomes a call to a function that holds
//! nothing else.

use spirv::{FunctionControl, Op};

use crate::globals::{Globals, Wrapper};
use crate::ir::{self, Block, Id, Inst};

/// Whether a terminator ends the invocation and takes no operands, so that one function can
/// stand for all its uses.
pub(crate) fn can_wrap(op: Op) -> bool {
    matches!(
        op,
        Op::Kill | Op::TerminateInvocation | Op::TerminateRayKHR | Op::IgnoreIntersectionKHR
    )
}

/// Replaces those terminators by calls, after which the block's end is unreachable.
pub(crate) fn wrap(globals: &mut Globals, blocks: &mut [Block]) {
    for block in blocks
        .iter_mut()
        .filter(|block| can_wrap(block.terminator.op))
    {
        let abort = std::mem::replace(&mut block.terminator, Inst::new(Op::Unreachable, &[]));
        let void = globals.intern(Op::TypeVoid, 0, &[]);
        let wrapper = wrapper(globals, void, abort.op);
        let call = Inst::value(Op::FunctionCall, void, globals.fresh(), &[wrapper]);
        block.body.push(call.at(abort.location));
    }
}

fn wrapper(globals: &mut Globals, void: Id, terminator: Op) -> Id {
    if let Some(known) = globals
        .wrappers
        .iter()
        .find(|it| it.terminator == terminator)
    {
        return known.id;
    }
    let signature = globals.intern(Op::TypeFunction, 0, &[void]);
    let (id, label, mut words) = (globals.fresh(), globals.fresh(), Vec::new());
    let header = [void, id, FunctionControl::NONE.bits(), signature];
    ir::encode(&mut words, Op::Function, &header);
    ir::encode(&mut words, Op::Label, &[label]);
    ir::encode(&mut words, terminator, &[]);
    ir::encode(&mut words, Op::FunctionEnd, &[]);
    globals.wrappers.push(Wrapper {
        id,
        terminator,
        words,
    });
    id
}
