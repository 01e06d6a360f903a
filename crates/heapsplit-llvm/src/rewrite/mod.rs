//! Streaming a module with a plan applied. Whatever needs no change is copied through.

mod copy;
mod function;
mod hints;
mod names;
mod output;
mod planned;
mod scopes;
mod template;

use std::io::{self, Write};

use function::FunctionWriter;
use heapsplit_decide::{Decision, Slice};
use heapsplit_graph::Plan;
use output::Output;
use planned::Planned;
use template::Hole;

use crate::linked::Surroundings;
use crate::scan::content_start;
use crate::text::Span;
use crate::{Delivery, Module, Settings, Sites};

impl Module<'_> {
    /// Writes the module with the decision's copies, call targets and hints, and without its
    /// annotations. With nothing to do, the output equals the input, less any byte order mark.
    ///
    /// Copy `N` of `f` follows `f` as `f.memprof.N`, counting on from any such name already taken.
    ///
    /// # Errors
    /// If writing fails, or if the decision was not made from this module's summary alone.
    pub fn apply(
        &self,
        decision: &Decision,
        settings: &Settings,
        mut out: impl Write,
    ) -> io::Result<()> {
        let sites = Sites::new(self, decision.matching()).map_err(refused)?;
        self.write_plan(&sites, decision.plan(), settings, &mut out)
    }

    /// Does the same as [`apply`](Self::apply), for a plan of a [`Matching`](crate::Matching)'s graph.
    ///
    /// # Errors
    /// If writing fails, or if `sites` and `plan` were not made for this module.
    pub fn write(
        &self,
        sites: &Sites,
        plan: &Plan,
        delivery: Delivery,
        mut out: impl Write,
    ) -> io::Result<()> {
        if !sites.seem_made_for(self) {
            return Err(refused("the sites were matched in another module"));
        }
        self.write_plan(sites, plan, &Settings::new().delivery(delivery), &mut out)
    }

    /// Does the same as [`apply`](Self::apply), for one module of several. A copy that another
    /// module calls is hidden, and the copies that this one calls are declared.
    ///
    /// Compare the [slice's digest](Slice::digest) with the module's first. Only their shapes are
    /// compared here.
    ///
    /// # Errors
    /// If writing fails, or if the slice does not fit the module.
    pub fn apply_slice(
        &self,
        slice: &Slice,
        settings: &Settings,
        mut out: impl Write,
    ) -> io::Result<()> {
        let runtime = (settings.delivery == Delivery::Runtime)
            .then(|| Surroundings::of_whole(self, &crate::Allocators::new()));
        self.write_slice(slice, settings.delivery, runtime.as_ref(), &mut out)
    }

    /// The same with [`Delivery::Runtime`], for a module whose program is known.
    #[doc(hidden)]
    pub fn write_split(
        &self,
        slice: &Slice,
        surroundings: &Surroundings,
        mut out: impl Write,
    ) -> io::Result<()> {
        self.write_slice(slice, Delivery::Runtime, Some(surroundings), &mut out)
    }

    fn write_plan(
        &self,
        sites: &Sites,
        plan: &Plan,
        settings: &Settings,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        plan.check_fits(&sites.program)
            .map_err(|fault| refused(format!("the plan does not fit this module: {fault}")))?;
        self.apply_slice(&sites.slice(plan), settings, out)
    }

    fn write_slice(
        &self,
        slice: &Slice,
        delivery: Delivery,
        runtime: Option<&Surroundings>,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        runtime.map_or(Ok(()), |it| self.check_can_be_tied(it))?;
        let planned = Planned::new(self, slice)
            .ok_or_else(|| refused("the slice was made for another module"))?;
        self.write_functions(FunctionWriter::new(&planned, delivery, runtime), out)
    }

    /// Has `writer` write each function, and copies the text between them.
    fn write_functions(
        &self,
        mut writer: FunctionWriter<'_>,
        sink: &mut dyn Write,
    ) -> io::Result<()> {
        if writer.changes_nothing() {
            return sink.write_all(&self.text[content_start(self.text)..]);
        }
        let mut out = Output::new(sink);
        let mut dropped = self.dropped_lines().into_iter().peekable();
        let mut at = content_start(self.text);
        let mut copy_up_to = |gap: Span, out: &mut Output<'_>| {
            let from = std::mem::replace(&mut at, gap.end as usize);
            out.copy(&self.text[from..gap.start as usize])
        };
        for (function, index) in self.functions.iter().zip(0..) {
            while let Some(line) = dropped.next_if(|line| line.start < function.span.start) {
                copy_up_to(line, &mut out)?;
            }
            copy_up_to(function.span, &mut out)?;
            let mut template = writer.template(index);
            while let Some(line) = dropped.next_if(|line| line.start < function.span.end) {
                template.replace(line, Hole::Nothing);
            }
            writer.write(index, template, &mut out)?;
        }
        for line in dropped.chain([Span::new(self.text.len(), self.text.len())]) {
            copy_up_to(line, &mut out)?;
        }
        out.end_line();
        writer.finish(&mut out.buffer);
        out.finish()
    }

    /// In order: the lines that a rewrite makes untrue, and the metadata that only annotations use.
    fn dropped_lines(&self) -> Vec<Span> {
        let mut lines = self.derived_lines.clone();
        let mut uses: Vec<_> = self.nodes.iter().map(|node| node.uses).collect();
        let annotations = self
            .calls
            .iter()
            .flat_map(|call| [call.memprof, call.callsite])
            .flatten();
        let mut released: Vec<_> = annotations.map(|annotation| annotation.node).collect();
        while let Some(node) = released.pop() {
            uses[node as usize] = uses[node as usize].wrapping_sub(1);
            if uses[node as usize] == 0 {
                lines.push(self.nodes[node as usize].span);
                let value = self.node_value(node);
                // Stacks are most of the text, and name no node.
                if !self.slice(value).starts_with(b"!{i64") {
                    released.extend(self.references(value).map(|(operand, _)| operand));
                }
            }
        }
        lines.sort_unstable();
        lines
    }
}

fn refused(problem: impl ToString) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, problem.to_string())
}
