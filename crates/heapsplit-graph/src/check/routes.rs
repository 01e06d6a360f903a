//! A plan's routes, laid out so that following millions of contexts through them is quick.

use crate::{CallId, Callee, FunctionId, Plan, Program};

/// A function with more copies than this gets no rows, which keeps the table in proportion to the plan.
const MAX_ROW: usize = 16;
/// In place of a row: no copy routes the call.
const UNROUTED: u32 = u32::MAX;
/// In place of a row: the call's routes must be looked up in the plan.
const IN_PLAN: u32 = u32::MAX - 1;

pub(super) struct Routes<'a> {
    program: &'a Program,
    plan: &'a Plan,
    /// For each call, where its row starts in `targets`.
    rows: Vec<u32>,
    /// A row has, for each copy of the call's function, the copy that the call reaches.
    targets: Vec<u32>,
}

impl<'a> Routes<'a> {
    /// The plan must fit the program.
    pub fn new(program: &'a Program, plan: &'a Plan) -> Self {
        let (mut rows, mut targets) = (vec![UNROUTED; program.call_count()], Vec::new());
        for (function, _) in program.functions() {
            let copies = plan.copies(function);
            for (copy, body) in copies.iter().enumerate() {
                for route in body.routes() {
                    let row = &mut rows[route.call.index()];
                    if copies.len() > MAX_ROW || program.callee(route.call) == Callee::Indirect {
                        *row = IN_PLAN;
                        continue;
                    }
                    if *row == UNROUTED {
                        *row = targets.len() as u32;
                        targets.resize(targets.len() + copies.len(), 0);
                    }
                    targets[*row as usize + copy] = route.copy;
                }
            }
        }
        Self {
            program,
            plan,
            rows,
            targets,
        }
    }

    /// The copy that the last of the frames runs in, if the first runs in an original.
    pub fn last_copy(&self, frames: &[CallId]) -> u32 {
        let step = |copy: u32, pair: &[CallId]| match self.rows[pair[0].index()] {
            UNROUTED => 0,
            IN_PLAN => self.in_plan(pair[0], copy, self.program.caller(pair[1])),
            row => self.targets[(row + copy) as usize],
        };
        frames.windows(2).fold(0, step)
    }

    fn in_plan(&self, call: CallId, copy: u32, callee: FunctionId) -> u32 {
        self.plan.copies(self.program.caller(call))[copy as usize].target(call, callee)
    }
}
