//! Streaming a module with a plan applied. Whatever needs no change is copied through.

mod copy;
mod function;
mod hints;
mod template;

use std::io::{self, Write};

use function::{FunctionWriter, end_line};
use heapsplit_graph::{FunctionId, Plan};
pub use hints::Delivery;
use template::Hole;

use crate::scan::BYTE_ORDER_MARK;
use crate::text::{Span, number};
use crate::{Module, Sites};

/// Small enough to stay in cache, large enough that writes are few.
const BUFFER_SIZE: usize = 256 << 10;

impl Module<'_> {
    /// Writes the module with the plan's copies, call targets and hints, and without its
    /// annotations. With nothing to do, the output equals the input.
    ///
    /// Copy `N` of `f` follows `f` as `f.memprof.N`, counting on from any such name already taken.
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
        if !self.fits(sites, plan) {
            return Err(io::Error::new(
                io::ErrorKind::InvalidInput,
                "the plan is for another module",
            ));
        }
        if delivery == Delivery::Runtime {
            let mut marked = Vec::with_capacity(self.text.len());
            let sink: &mut dyn Write = &mut marked;
            self.write(sites, plan, Delivery::Attribute, sink)?;
            let marked = Module::parse(&marked).map_err(io::Error::other)?;
            return marked.write_for_heaps(out);
        }
        let mut writer = FunctionWriter::new(self, sites, plan, delivery);
        let indices = 0..self.functions.len() as u32;
        let unchanged = |index| writer.template(index).holes().next().is_none();
        if plan.added_copies() == 0 && indices.clone().all(unchanged) {
            return out.write_all(self.text);
        }

        let mut dropped = self.dropped_lines().into_iter().peekable();
        let mut buffer = Vec::with_capacity(2 * BUFFER_SIZE);
        let mut flush = |buffer: &mut Vec<u8>| {
            // The last byte stays behind, to show whether a line is open.
            if buffer.len() >= BUFFER_SIZE {
                out.write_all(&buffer[..buffer.len() - 1])?;
                buffer.drain(..buffer.len() - 1);
            }
            Ok(())
        };
        // LLVM cannot read a byte order mark.
        let mut at = if self.text.starts_with(BYTE_ORDER_MARK) {
            BYTE_ORDER_MARK.len()
        } else {
            0
        };
        for index in indices.map(Some).chain([None]) {
            let end = Span::new(self.text.len(), self.text.len());
            let next = index.map_or(end, |index| self.functions[index as usize].span);
            let before = std::iter::from_fn(|| dropped.next_if(|line| line.start < next.start));
            for gap in before.chain([next]) {
                for chunk in self.text[at..gap.start as usize].chunks(BUFFER_SIZE) {
                    buffer.extend_from_slice(chunk);
                    flush(&mut buffer)?;
                }
                at = gap.end as usize;
            }
            if let Some(index) = index {
                let mut template = writer.template(index);
                while let Some(line) = dropped.next_if(|line| line.start < next.end) {
                    template.replace(line, Hole::Nothing);
                }
                writer.write(index, template, &mut buffer, &mut flush)?;
                flush(&mut buffer)?;
            }
        }
        end_line(&mut buffer);
        writer.hints.finish(&mut buffer);
        out.write_all(&buffer)
    }

    fn fits(&self, sites: &Sites, plan: &Plan) -> bool {
        let count = self.functions.len();
        let mut copies = (0..count as u32).flat_map(|index| plan.copies(FunctionId::new(index)));
        let is_copy = |callee: FunctionId, copy: u32| {
            callee.index() < count && (copy as usize) < plan.copies(callee).len()
        };
        sites.id_of.len() == self.calls.len()
            && copies.all(|copy| {
                copy.routes()
                    .iter()
                    .all(|route| is_copy(route.callee, route.copy))
            })
    }

    /// In order: the `uselistorder` directives, which retargeting makes invalid, and the metadata
    /// that only the annotations use.
    fn dropped_lines(&self) -> Vec<Span> {
        let mut lines = self.use_list_orders.clone();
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

    /// For a name `f.memprof.N`, this module's function `f` and the number.
    pub(crate) fn original_of(&self, name: &[u8]) -> Option<(u32, u32)> {
        let dot = memchr::memrchr(b'.', name)?;
        let original = self.function_named(name[..dot].strip_suffix(b".memprof")?)?;
        Some((original, number(&name[dot + 1..])?.try_into().ok()?))
    }
}
