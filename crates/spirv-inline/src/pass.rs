//! Drives the inliner: visits the functions that stay, and expands those with calls to inline.

use crate::annotations::NewAnnotations;
use crate::assemble::{self, Fate};
use crate::globals::Globals;
use crate::input::Input;
use crate::module::Module;
use crate::progress::Progress;
use crate::writer::Additions;
use crate::{Error, Options, Reason, Report, expand};

/// The output's words, or `None` if there is nothing to inline.
pub(crate) fn run(module: &Module, options: &Options) -> Result<(Option<Vec<u32>>, Report), Error> {
    let input = Input::new(module, options)?;
    let mut additions = Additions {
        globals: Globals::new(module, options.max_id_bound),
        annotations: NewAnnotations::default(),
    };
    let mut progress = Progress::default();
    progress.pending.extend(input.graph.roots.iter().rev());
    let mut fates = vec![Fate::Removed; module.functions.len()];
    while let Some(function) = progress.pending.pop() {
        if fates[function] == Fate::Removed {
            fates[function] = visit(&mut progress, &input, &mut additions, function)?;
        }
    }

    let mut report = progress.report(&input, &additions.globals);
    let has_removals = options.always_remove_dead_functions
        && !options.keep_dead_functions
        && fates.contains(&Fate::Removed);
    if !progress.changed_anything() && !has_removals {
        return Ok((None, report));
    }
    for fate in fates.iter_mut().filter(|fate| **fate == Fate::Removed) {
        if options.keep_dead_functions {
            *fate = Fate::Unchanged;
        } else {
            report.removed_functions += 1;
        }
    }
    let words = assemble::assemble(module, &mut additions, &fates);
    additions.globals.check_bound()?;
    Ok((Some(words), report))
}

/// Expands a function that stays, and notes the functions that it still needs.
fn visit(
    progress: &mut Progress,
    input: &Input<'_>,
    additions: &mut Additions,
    function: usize,
) -> Result<Fate, Error> {
    let node = &input.graph.nodes[function];
    if input.graph.has_inlinable_call(function) {
        input.check_size(
            input.module.functions[function].id,
            node.expanded_words.saturating_add(progress.copied_words),
        )?;
        let words = expand::expand(input, additions, progress, function)?;
        progress.written_words += words.len() as u64;
        return Ok(Fate::Rewritten(words));
    }
    progress.pending.extend(&node.mentions);
    for &callee in &node.callees {
        let obstacle = input.graph.nodes[callee].obstacle;
        progress.record_kept(
            function,
            callee,
            obstacle.unwrap_or(Reason::UnknownControlFlow),
        );
    }
    Ok(Fate::Unchanged)
}
