//! Probes that keep the recorder's stack of call sites, and let it write before the process ends.

use super::blocks::Block;
use super::reach::Reach;
use super::table::SiteTable;
use crate::edits::Edits;
use crate::glibc::source_name;
use crate::linked::Surroundings;
use crate::module::Call;
use crate::{Error, Module};

/// These skip the destructors, from which the recorder otherwise writes.
const ENDINGS: &[&str] = &[
    "_exit",
    "_Exit",
    "quick_exit",
    "daemon",
    "execl",
    "execle",
    "execlp",
    "execv",
    "execve",
    "execveat",
    "execvp",
    "execvpe",
    "fexecve",
];

const LEAVE: &str = "call void @heapsplit.leave(ptr %heapsplit.slot)";

pub(super) struct Frames<'m> {
    module: &'m Module<'m>,
    reach: Reach<'m>,
    pub table: SiteTable<'m>,
}

impl<'m> Frames<'m> {
    pub fn new(module: &'m Module<'m>, surroundings: &'m Surroundings) -> Self {
        Self {
            module,
            reach: Reach::new(module, surroundings),
            table: SiteTable::new(module, &surroundings.first_definitions),
        }
    }

    pub fn add_probes(
        &mut self,
        function: u32,
        blocks: &[Block<'_>],
        edits: &mut Edits,
    ) -> Result<(), Error> {
        let module = self.module;
        let calls = &module.calls[module.functions[function as usize].calls.clone()];
        let Some(entry) = blocks.first() else {
            return Ok(());
        };
        if !calls.iter().any(|it| self.reach.may_allocate(it)) {
            return Ok(());
        }
        // As late as possible: the probe splits the block, and allocas should stay in the first part.
        let first_call = entry.body().find(|it| it.start == calls[0].start);
        if let Some(first) = first_call.or(entry.instructions.last()) {
            edits.precede(
                first.start,
                format_args!("%heapsplit.slot = call ptr @heapsplit.enter()"),
            );
        }
        for call in calls {
            self.watch_endings(call, edits);
            self.push_site(call, edits)?;
        }
        // The module's own callers set the stack before each call, so only outside ones need this.
        if self.reach.is_callback(function) {
            leave_at_exits(blocks, self.reach.has_jumps(function), edits);
        }
        Ok(())
    }

    fn watch_endings(&self, call: &Call, edits: &mut Edits) {
        let module = self.module;
        let Some(name) = module
            .callee_name(call)
            .filter(|it| self.reach.is_outside(it))
        else {
            return;
        };
        if ENDINGS.iter().any(|it| it.as_bytes() == name) {
            edits.precede(
                call.start,
                format_args!("call void @heapsplit_record_finish()"),
            );
        } else if source_name(name) == b"sigaction" {
            edits.replace(call.callee, format_args!("@heapsplit_record_sigaction"));
        } else if source_name(name) == b"signal" && !call.must_tail {
            // Each form sets other flags, so the recorder is told which one to call.
            let form = String::from_utf8_lossy(module.slice(call.callee));
            edits.replace(call.callee, format_args!("@heapsplit_record_signal"));
            edits.insert(call.arguments.end, format_args!(", ptr {form}"));
        }
    }

    fn push_site(&mut self, call: &Call, edits: &mut Edits) -> Result<(), Error> {
        if call.must_tail {
            edits.precede(call.start, format_args!("{LEAVE}"));
            return Ok(());
        }
        if !self.reach.may_allocate(call) {
            return Ok(());
        }
        let enters_library = self.reach.enters_library(call);
        let site = self.table.site(call, enters_library)?;
        let probe = match self.reach.is_jump(call) {
            true => "jump",
            false => "call",
        };
        edits.precede(
            call.start,
            format_args!("call void @heapsplit.{probe}(ptr %heapsplit.slot, i64 {site})"),
        );
        Ok(())
    }
}

fn leave_at_exits(blocks: &[Block<'_>], jumps: bool, edits: &mut Edits) {
    for block in blocks {
        let Some(exit) = block.instructions.last() else {
            continue;
        };
        let before = block.body().take_while(|it| it.start < exit.start).last();
        let may_follow_jump = jumps && before.is_none_or(|it| it.is_call());
        if exit.opcode == b"resume" || (exit.opcode == b"ret" && !may_follow_jump) {
            edits.precede(exit.start, format_args!("{LEAVE}"));
        }
    }
}
