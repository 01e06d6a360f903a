//! Writing one function: its original, and each of its copies.

use heapsplit_decide::{self as decide, FunctionIndex, Home, Redirect};

use super::copy::copy_templates;
use super::hints::Hints;
use super::names::Symbols;
use super::output::Output;
use super::planned::{Planned, call_index};
use super::scopes::{Scopes, Steps};
use super::template::{Hole, Template, push_number};
use crate::instrument::shims::{self, Replacement};
use crate::linked::Surroundings;
use crate::module::Function;
use crate::{Delivery, Module};

pub(super) struct FunctionWriter<'m> {
    module: &'m Module<'m>,
    planned: &'m Planned<'m>,
    symbols: Symbols<'m>,
    hints: Hints<'m>,
    /// The two ways in which hints reach the runtime.
    replaces_shims: bool,
    scopes: Option<Scopes<'m>>,
    next_node: u64,
}

/// The copy being written.
struct Version<'a> {
    function: u32,
    number: u32,
    plan: &'a decide::Version,
    steps: &'a Steps,
    first_node: u64,
    /// The start of the names of added values.
    value_prefix: &'a str,
}

impl Version<'_> {
    fn home(&self) -> Home {
        Home::Here(FunctionIndex::new(self.function))
    }
}

impl<'m> FunctionWriter<'m> {
    /// `runtime` is given if the hints go to that.
    pub fn new(
        planned: &'m Planned<'m>,
        delivery: Delivery,
        runtime: Option<&'m Surroundings>,
    ) -> Self {
        let module = planned.module;
        Self {
            module,
            planned,
            symbols: Symbols::new(planned),
            hints: Hints::new(module, delivery, planned.slice.hintless_allocators()),
            replaces_shims: runtime.is_some_and(|it| it.tie.replaces_shims),
            scopes: runtime.and_then(|it| Scopes::new(planned, it)),
            next_node: module.nodes.len() as u64,
        }
    }

    pub fn changes_nothing(&self) -> bool {
        let mut indices = 0..self.module.functions.len() as u32;
        (self.planned.slice.changes().iter()).all(|it| it.versions.len() == 1)
            && !self.replaces_shims
            && self.scopes.is_none()
            && indices.all(|it| self.template(it).holes().next().is_none())
    }

    /// The holes that the original and its copies have in common.
    pub fn template(&self, index: u32) -> Template {
        let function = &self.module.functions[index as usize];
        let copies = self.planned.versions(index);
        let mut routed: Vec<_> = (copies.iter().flat_map(|it| &it.redirects))
            .map(|it| (it.call, !self.symbols.is_checked(it)))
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
            let route = routed.get(routed.partition_point(|it| it.0 < call_index(at)));
            if let Some(ends_context) = self.planned.ends_context(at) {
                self.add_hint_holes(at, ends_context, &mut template);
            } else if let Some(&(_, is_plain)) =
                route.filter(|it| it.0 == call_index(at) && !goes_to_runtime)
            {
                template.replace(call.callee, Hole::Callee(at));
                if !is_plain {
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
            || (self.planned.slice.is_of_profile()
                && self.module.memprof_attribute(call).is_some());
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
                (self.symbols).write(Home::Here(FunctionIndex::new(index)), copy, &mut name);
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
            Hole::Define if version.plan.is_shared => out.extend_from_slice(b"define hidden"),
            Hole::Define => out.extend_from_slice(b"define internal"),
            Hole::Symbol => self.symbols.write(version.home(), version.number, out),
            Hole::Suffix => self
                .symbols
                .write_suffix(version.function, version.number, out),
            Hole::LinkageName => {
                out.extend([b"linkageName: \"", module.symbol_of(version.function).name].concat());
                self.symbols
                    .write_suffix(version.function, version.number, out);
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
            Hole::Callee(at) => match self.redirects(at, version).enumerate().last() {
                None => out.extend_from_slice(replaced),
                Some((step, last)) if self.symbols.is_checked(last) => {
                    out.extend(value(version, "to", at, step).bytes())
                }
                Some((_, only)) => self.symbols.write(only.callee, only.copy, out),
            },
            // `!callees` promises that the call reaches nothing else.
            Hole::Callees(at) if self.redirects(at, version).next().is_none() => {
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
        self.symbols.finish(out);
        if self.replaces_shims {
            out.extend(shims::DECLARATIONS.bytes());
        }
        out.extend(self.scopes.iter().flat_map(|it| it.declaration().bytes()));
    }

    fn redirects<'a>(
        &'a self,
        at: usize,
        version: &Version<'a>,
    ) -> impl Iterator<Item = &'a Redirect> {
        let all = version.plan.redirects_of(call_index(at)).iter();
        all.filter(|it| !self.symbols.is_checked(it) || self.symbols.can_compare(it))
    }

    /// Swaps the pointer for a copy's if it equals the original's. The call itself stays one
    /// instruction in its block, so `invoke` edges, phis and `musttail` need no repair.
    fn write_promotion(&self, at: usize, version: &Version<'_>, out: &mut Vec<u8>) {
        let pointer = self.module.slice(self.module.calls[at].callee);
        let mut fallback = pointer.to_vec();
        for (step, route) in self.redirects(at, version).enumerate() {
            let (test, chosen) = (
                value(version, "is", at, step),
                value(version, "to", at, step),
            );
            out.extend([test.as_bytes(), b" = icmp eq ptr ", pointer, b", "].concat());
            self.symbols.write_original(route.callee, out);
            out.extend(format!("\n  {chosen} = select i1 {test}, ptr ").bytes());
            self.symbols.write(route.callee, route.copy, out);
            out.extend([b", ptr ", &fallback[..], b"\n  "].concat());
            fallback = chosen.into_bytes();
        }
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
