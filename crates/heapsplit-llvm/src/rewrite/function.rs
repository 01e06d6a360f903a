//! Writing one function: its original, and each of its copies.

use heapsplit_graph::{CopyPlan, Route};

use super::copy::copy_templates;
use super::hints::Hints;
use super::output::Output;
use super::planned::Planned;
use super::scopes::{self, Scopes, Steps};
use super::template::{Hole, Template, push_number};
use crate::instrument::shims::Replacement;
use crate::module::{Function, Target};
use crate::text::bare;
use crate::{Delivery, Module, Settings, Sites};

pub(super) struct FunctionWriter<'m> {
    module: &'m Module<'m>,
    sites: &'m Sites,
    planned: Planned<'m>,
    hints: Hints<'m>,
    /// The two ways in which hints reach the runtime. At most one is in use.
    replaces_shims: bool,
    scopes: Option<Scopes<'m>>,
    /// For each function, what to add to a copy's number so that its name is not taken.
    name_offsets: Vec<u64>,
    /// For each function, its symbol as written. One table, as every retargeted call reads it.
    names: Vec<&'m [u8]>,
    next_node: u64,
}

/// The copy being written.
struct Version<'a> {
    function: u32,
    number: u32,
    plan: &'a CopyPlan,
    steps: &'a Steps,
    first_node: u64,
    /// The start of the names of added values.
    value_prefix: &'a str,
}

impl<'m> FunctionWriter<'m> {
    pub fn new(planned: Planned<'m>, settings: &Settings) -> Self {
        let Planned { module, sites, .. } = planned;
        let mut name_offsets = vec![0; module.functions.len()];
        for symbol in &module.symbols {
            if let Some((original, number)) = module.original_of(symbol.name) {
                let offset = &mut name_offsets[original as usize];
                *offset = u64::from(number).max(*offset);
            }
        }
        let names = (0..module.functions.len() as u32)
            .map(|it| module.slice(module.symbol_of(it).token))
            .collect();
        let is_for_runtime = settings.delivery == Delivery::Runtime;
        let replaces_shims = is_for_runtime && module.replaces_shims(settings);
        Self {
            module,
            sites,
            planned,
            hints: Hints::new(module, settings.delivery),
            replaces_shims,
            scopes: (is_for_runtime && !replaces_shims)
                .then(|| Scopes::new(planned))
                .flatten(),
            name_offsets,
            names,
            next_node: module.nodes.len() as u64,
        }
    }

    pub fn changes_nothing(&self) -> bool {
        let mut indices = 0..self.module.functions.len() as u32;
        self.planned.plan.added_copies() == 0
            && !self.replaces_shims
            && self.scopes.is_none()
            && indices.all(|it| self.template(it).holes().next().is_none())
    }

    /// The holes that the original and its copies have in common.
    pub fn template(&self, index: u32) -> Template {
        let function = &self.module.functions[index as usize];
        let copies = self.planned.versions(index);
        let mut routed: Vec<_> = copies
            .iter()
            .flat_map(CopyPlan::routes)
            .map(|route| route.call)
            .collect();
        routed.sort_unstable();
        let mut template = Template::new(function.span);
        for at in function.calls.clone() {
            let call = &self.module.calls[at];
            for annotation in [call.memprof, call.callsite].into_iter().flatten() {
                template.replace(annotation.span, Hole::Nothing);
            }
            let goes_to_runtime =
                self.replaces_shims && Replacement::for_call(self.module, call).is_some();
            if goes_to_runtime {
                template.replace(call.callee, Hole::ShimCallee(at));
                template.insert(call.arguments.end, Hole::ShimHeap(at));
            }
            let Some(id) = self.sites.id_of[at] else {
                continue;
            };
            if self.sites.allocates(id) {
                self.add_hint_holes(at, self.sites.ends_context[id.index()], &mut template);
            } else if !goes_to_runtime && routed.binary_search(&id).is_ok() {
                template.replace(call.callee, Hole::Callee(at));
                if call.target == Target::Pointer {
                    template.insert(call.start, Hole::Promotion(at));
                    if let Some(callees) = call.callees {
                        template.replace(callees.span, Hole::Callees(at));
                    }
                }
            }
        }
        template
    }

    fn add_hint_holes(&self, at: usize, ends_context: bool, template: &mut Template) {
        let call = &self.module.calls[at];
        // A hint that the programmer wrote as an argument has no attribute, and stays.
        let outdated = call.memprof.is_some()
            || (self.sites.is_of_profile && self.module.memprof_attribute(call).is_some());
        let hinted =
            ends_context || (self.hints.lowers(call) && self.planned.settled_hint(call).is_some());
        if hinted || outdated {
            self.hints.add_holes(at, hinted, template);
        }
    }

    /// Writes the original and then each copy with its metadata.
    pub fn write(
        &mut self,
        index: u32,
        mut template: Template,
        out: &mut Output<'_>,
    ) -> std::io::Result<()> {
        let (module, copies) = (self.module, self.planned.versions(index));
        let function = &module.functions[index as usize];
        if self.replaces_shims
            && let Some(replacement) = Replacement::for_function(module, index)
        {
            for copy in 0..copies.len() as u32 {
                let mut name = Vec::new();
                self.write_symbol(index, copy, &mut name);
                out.buffer
                    .extend(replacement.shim_definition(&name).bytes());
            }
            return out.drain_if_full();
        }
        let steps = self
            .scopes
            .as_ref()
            .map_or(Vec::new(), |it| it.steps(index));
        add_scope_holes(&steps, &mut template);
        let no_steps = Steps::default();
        let steps_of = |copy: u32| steps.get(copy as usize).unwrap_or(&no_steps);
        let promotes = template
            .holes()
            .any(|hole| matches!(hole, Hole::Promotion(_)));
        let value_prefix = &if promotes {
            unused_prefix(module, function)
        } else {
            String::new()
        };
        let mut version = Version {
            function: index,
            number: 0,
            plan: &copies[0],
            steps: steps_of(0),
            first_node: 0,
            value_prefix,
        };
        let for_copies =
            (copies.len() > 1).then(|| copy_templates(module, function, template.clone()));
        self.render(&template.seal(), &version, &mut out.buffer);
        let Some((body, nodes)) = for_copies else {
            return out.drain_if_full();
        };
        for (plan, number) in copies.iter().zip(0..).skip(1) {
            version = Version {
                number,
                plan,
                steps: steps_of(number),
                first_node: self.next_node,
                ..version
            };
            self.next_node += nodes.len() as u64;
            for template in std::iter::once(&body).chain(&nodes) {
                out.end_line();
                self.render(template, &version, &mut out.buffer);
            }
            out.end_line();
            out.drain_if_full()?;
        }
        Ok(())
    }

    fn render(&mut self, template: &Template, version: &Version<'_>, out: &mut Vec<u8>) {
        let (module, planned) = (self.module, self.planned);
        template.render(module.text, out, |hole, replaced, out| match hole {
            Hole::Nothing => {}
            Hole::Literal(text) => out.extend_from_slice(text.as_bytes()),
            Hole::Symbol => self.write_symbol(version.function, version.number, out),
            Hole::Suffix => self.write_suffix(version.function, version.number, out),
            Hole::LinkageName => {
                out.extend([b"linkageName: \"", module.symbol_of(version.function).name].concat());
                self.write_suffix(version.function, version.number, out);
                out.extend_from_slice(b"\", ");
            }
            Hole::Node(position) => {
                out.push(b'!');
                push_number(out, version.first_node + u64::from(position));
            }
            Hole::Scope(start) => version.steps.write(start, out),
            Hole::ShimCallee(at) => {
                let replacement = Replacement::for_call(module, &module.calls[at]);
                out.extend(
                    replacement
                        .map(Replacement::symbol)
                        .unwrap_or_default()
                        .bytes(),
                );
            }
            Hole::ShimHeap(at) => {
                let replacement = Replacement::for_call(module, &module.calls[at]);
                let argument =
                    replacement.map(|it| it.heap_argument(planned.heap(at, version.plan)));
                out.extend(argument.unwrap_or_default().bytes());
            }
            Hole::Promotion(at) => self.write_promotion(at, version, out),
            Hole::Callee(at) => match (self.routes(at, version), module.calls[at].target) {
                ([], _) => out.extend_from_slice(replaced),
                (routes, Target::Pointer) => {
                    out.extend(value(version, "to", at, routes.len() - 1).bytes())
                }
                ([route, ..], _) => self.write_symbol(route.callee.index() as u32, route.copy, out),
            },
            // `!callees` promises that the call reaches nothing else.
            Hole::Callees(at) if self.routes(at, version).is_empty() => {
                out.extend_from_slice(replaced)
            }
            Hole::Callees(_) => {}
            Hole::HintArgument(at) => {
                let hint = planned.hint(at, version.plan).unwrap_or_default();
                self.hints
                    .write_argument(&module.calls[at], hint, replaced, out);
            }
            Hole::Attributes(at) => {
                self.hints
                    .write_attributes(&module.calls[at], planned.hint(at, version.plan), out)
            }
        });
    }

    /// Appends the declarations and attribute groups that the functions need.
    pub fn finish(&self, out: &mut Vec<u8>) {
        self.hints.finish(out);
        if self.replaces_shims {
            out.extend(Replacement::declarations().bytes());
        } else if self.scopes.is_some() {
            out.extend(scopes::DECLARATION.bytes());
        }
    }

    fn routes<'v>(&self, at: usize, version: &Version<'v>) -> &'v [Route] {
        self.planned.routes(at, version.plan)
    }

    /// Swaps the pointer for a copy's if it equals the original's. The call itself stays one
    /// instruction in its block, so `invoke` edges, phis and `musttail` need no repair.
    fn write_promotion(&self, at: usize, version: &Version<'_>, out: &mut Vec<u8>) {
        let pointer = self.module.slice(self.module.calls[at].callee);
        let mut fallback = pointer.to_vec();
        for (step, route) in self.routes(at, version).iter().enumerate() {
            let callee = route.callee.index() as u32;
            let (test, chosen) = (
                value(version, "is", at, step),
                value(version, "to", at, step),
            );
            out.extend([test.as_bytes(), b" = icmp eq ptr ", pointer, b", "].concat());
            self.write_symbol(callee, 0, out);
            out.extend(format!("\n  {chosen} = select i1 {test}, ptr ").bytes());
            self.write_symbol(callee, route.copy, out);
            out.extend([b", ptr ", &fallback[..], b"\n  "].concat());
            fallback = chosen.into_bytes();
        }
    }

    fn write_symbol(&self, function: u32, copy: u32, out: &mut Vec<u8>) {
        let token = self.names[function as usize];
        if copy == 0 {
            return out.extend_from_slice(token);
        }
        let quoted = token.ends_with(b"\"") || token.get(1).is_some_and(u8::is_ascii_digit);
        out.extend_from_slice(if quoted { b"@\"" } else { b"@" });
        out.extend_from_slice(bare(token));
        self.write_suffix(function, copy, out);
        out.extend(quoted.then_some(b'"'));
    }

    fn write_suffix(&self, function: u32, copy: u32, out: &mut Vec<u8>) {
        out.extend_from_slice(b".memprof.");
        push_number(out, self.name_offsets[function as usize] + u64::from(copy));
    }
}

/// Adds a hole wherever any version has a step.
fn add_scope_holes(steps: &[Steps], template: &mut Template) {
    let mut starts: Vec<_> = steps.iter().flat_map(Steps::positions).collect();
    starts.sort_unstable();
    starts.dedup();
    for start in starts {
        template.insert(start, Hole::Scope(start));
    }
}

/// Added values are named, since numbered ones would have to stay in sequence.
fn value(version: &Version<'_>, role: &str, call: usize, step: usize) -> String {
    format!("%{}.{role}.{call}.{step}", version.value_prefix)
}

/// A prefix that no value of the function starts with, even if it has been through here before.
fn unused_prefix(module: &Module<'_>, function: &Function) -> String {
    let text = module.slice(function.span);
    let taken =
        memchr::memmem::find_iter(text, b"%memprof").map(|at| &text[at + b"%memprof".len()..]);
    let underscores = taken
        .map(|rest| rest.iter().take_while(|&&byte| byte == b'_').count() + 1)
        .max();
    format!("memprof{}", "_".repeat(underscores.unwrap_or(0)))
}
