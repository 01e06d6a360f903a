//! The blocks that a return breaks to, on its way out of loops and switches.

use crate::globals::Globals;
use crate::ir::{Id, Inst};

/// A loop or switch that some return must break out of.
pub(crate) struct Guard {
    /// The positions of the construct's header and old merge block.
    pub header: usize,
    pub merge: usize,
    /// The next guard out.
    pub parent: Option<usize>,
    /// Phis still lacking their operands, each with the value it takes if nothing has returned.
    pub carried: Vec<(Inst, Id)>,
    pub exit: Exit,
}

impl Guard {
    pub fn contains(&self, position: usize) -> bool {
        self.header < position && position < self.merge
    }
}

/// A block that returns branch to, and the `(value, predecessor)` of each.
pub(crate) struct Exit {
    pub label: Id,
    pub returns: Vec<(Id, Id)>,
}

impl Exit {
    pub fn new(globals: &mut Globals) -> Self {
        Self {
            label: globals.fresh(),
            returns: Vec::new(),
        }
    }
}
