//! Finds the loops that fusion cannot look at.

use crate::Warning;
use crate::ir::{Kind, Op, Region, Tables};

/// A warning for the first loop of each kind that fusion does not look at.
pub(crate) fn loops_passed_over(top: &Region, tables: &Tables) -> Vec<Warning> {
    let mut warnings: Vec<Warning> = Vec::new();
    let mut worklist: Vec<(&Op, bool)> = top.ops.iter().rev().map(|op| (op, false)).collect();
    while let Some((op, is_reached)) = worklist.pop() {
        let message = match (&op.kind, tables.str(op.name)) {
            (Kind::For(_), _) if !is_reached => {
                "loops outside a function, or inside an unknown operation, are not fused"
            }
            (Kind::Unknown, "affine.for") => {
                "this loop is too complex to analyse, or runs into text that is not understood, so it is not fused"
            }
            (_, name) if name.starts_with("linalg.") => {
                "linalg operations are not fused; run `mlir-opt --convert-linalg-to-affine-loops` first"
            }
            _ => "",
        };
        if !message.is_empty() && warnings.iter().all(|warning| warning.message != message) {
            warnings.push(Warning {
                line: op.line,
                message: message.to_owned(),
            });
        }
        let is_reached = matches!(op.kind, Kind::Function(_))
            || (is_reached && !matches!(op.kind, Kind::Unknown));
        worklist.extend(
            op.regions
                .iter()
                .flat_map(|region| &region.ops)
                .rev()
                .map(|child| (child, is_reached)),
        );
    }
    warnings
}

/// The warning for a function that holds one of `forward_uses`, which are sorted lines.
pub(crate) fn use_before_definition(function: &Op, forward_uses: &[u32]) -> Option<Warning> {
    let line = *forward_uses.get(forward_uses.partition_point(|&line| line < function.line))?;
    let mut last_line = function.line;
    function.walk(&mut |op| last_line = last_line.max(op.line));
    (line <= last_line).then(|| Warning {
        line,
        message: "a value is used before the text defines it, so this function is left alone; \
                  put its blocks in dominance order"
            .to_owned(),
    })
}
