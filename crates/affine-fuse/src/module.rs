//! A parsed program.

use std::fmt;

use crate::analysis::access::{Place, scan};
use crate::analysis::calls;
use crate::ir::{Kind, Op, Region, Tables};
use crate::{DependenceGraph, Options, ParseError, Report, Warning, fusion, syntax};

/// An MLIR program. Displaying it gives its text, with comments and unknown operations kept.
#[derive(Clone, Debug)]
pub struct Module {
    tables: Tables,
    top: Region,
    /// Lines on which a value is used before the text defines it, in order.
    forward_uses: Vec<u32>,
}

impl Module {
    /// Reads MLIR text.
    ///
    /// # Errors
    ///
    /// If the text is not well-formed MLIR. Types are not checked.
    pub fn parse(text: &str) -> Result<Self, ParseError> {
        let mut parsed = syntax::parse(text)?;
        parsed.forward_uses.sort_unstable();
        Ok(Self {
            tables: parsed.tables,
            top: parsed.top,
            forward_uses: parsed.forward_uses,
        })
    }

    /// The dependence graph of each block of each function's body, in source order.
    pub fn graphs(&self, options: &Options) -> Vec<DependenceGraph> {
        let functions = calls::functions(&self.top);
        let all_buffers = calls::buffers(&functions, &self.tables, options.arguments_may_alias);
        let mut graphs = Vec::new();
        for (function, buffers) in functions.into_iter().zip(&all_buffers) {
            let ops: Vec<&Op> = function.children().collect();
            for block in ops
                .split(|op| matches!(op.kind, Kind::Label))
                .filter(|block| !block.is_empty())
            {
                let scans: Vec<_> = block
                    .iter()
                    .map(|&op| scan([op], &Place::outside(), buffers))
                    .collect();
                let graph =
                    DependenceGraph::build(block.iter().copied(), &scans, &self.tables, buffers);
                graphs.push(graph.with_names(calls::symbol(function, &self.tables), &self.tables));
            }
        }
        graphs
    }

    /// Fuses the loop nests of every function.
    pub fn fuse(&mut self, options: &Options) -> Report {
        let mut report = Report {
            nests_before: count_nests(&self.top),
            ..Report::default()
        };
        report.warnings.extend(self.passed_over());
        let all_buffers = calls::buffers(
            &calls::functions(&self.top),
            &self.tables,
            options.arguments_may_alias,
        );
        for (function, buffers) in calls::functions_mut(&mut self.top)
            .into_iter()
            .zip(all_buffers)
        {
            if let Some(line) = first_within(&self.forward_uses, function) {
                let message = "a value is used before the text defines it, so this function is left alone; put its blocks in dominance order";
                report.warnings.push(Warning {
                    line,
                    message: message.to_owned(),
                });
            } else {
                fusion::fuse_function(function, buffers, &mut self.tables, options, &mut report);
            }
        }
        report.nests_after = count_nests(&self.top);
        report
    }

    /// A warning for the first loop of each kind that fusion does not look at.
    fn passed_over(&self) -> impl Iterator<Item = Warning> {
        let mut warnings: Vec<Warning> = Vec::new();
        let mut worklist: Vec<(&Op, bool)> =
            self.top.ops.iter().rev().map(|op| (op, false)).collect();
        while let Some((op, is_reached)) = worklist.pop() {
            let message = match (&op.kind, self.tables.str(op.name)) {
                (Kind::For(_), _) if !is_reached => {
                    "loops outside a `func.func`, or inside an unknown operation, are not fused"
                }
                (Kind::Unknown, "affine.for") => {
                    "this loop is too complex to analyse, so it is not fused"
                }
                (_, "\"affine.for\"") => {
                    "loops in generic form are not fused; pass the file through `mlir-opt` first"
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
        warnings.into_iter()
    }
}

fn first_within(sorted_lines: &[u32], function: &Op) -> Option<u32> {
    let first = *sorted_lines.get(sorted_lines.partition_point(|&line| line < function.line))?;
    let mut last_line = function.line;
    function.walk(&mut |op| last_line = last_line.max(op.line));
    (first <= last_line).then_some(first)
}

fn count_nests(region: &Region) -> usize {
    let count = |op: &Op| {
        if op.as_loop().is_some() {
            1
        } else {
            op.regions.iter().map(count_nests).sum()
        }
    };
    region.ops.iter().map(count).sum()
}

impl fmt::Display for Module {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&syntax::print(&self.top, &self.tables))
    }
}
