//! What makes a copy a function of its own: its header, and its debug info.

use rustc_hash::FxHashMap;

use super::template::{Hole, Template};
use crate::Module;
use crate::metadata::field_node;
use crate::module::{Function, Linkage};
use crate::text::{Kind, Span};

/// The template of a copy's text, and of each metadata node that a copy needs its own version of.
pub(super) fn copy_templates(
    module: &Module<'_>,
    function: &Function,
    mut body: Template,
) -> (Template, Vec<Template>) {
    rewrite_header(module, function, &mut body);
    let kept = body.clone().seal();
    let mentioned: Vec<_> = module
        .references(function.span)
        .filter(|&(_, span)| !kept.covers(span))
        .collect();
    let own = OwnNodes::find(module, function, mentioned.iter().map(|&(node, _)| node));
    own.renumber(mentioned.into_iter(), &mut body);
    (
        body.seal(),
        own.order.iter().map(|&node| own.template(node)).collect(),
    )
}

/// Whether a word of a header gives its linkage, visibility or DLL storage.
pub(super) fn is_linkage_word(word: &[u8]) -> bool {
    Linkage::from_keyword(word).is_some()
        || matches!(
            word,
            b"dso_local"
                | b"dso_preemptable"
                | b"default"
                | b"hidden"
                | b"protected"
                | b"dllimport"
                | b"dllexport"
        )
}

/// Gives the header a copy's linkage and name, and no comdat.
fn rewrite_header(module: &Module<'_>, function: &Function, body: &mut Template) {
    let tokens: Vec<_> = module
        .tokens(function.header)
        .filter(|token| token.depth == 0)
        .collect();
    let word = |index: usize| {
        tokens
            .get(index)
            .map_or(&[][..], |token| module.slice(token.span))
    };
    let through = |first: usize, last: usize| Span {
        start: tokens[first].span.start,
        end: tokens[last].span.end,
    };
    let last_prefix = (1..)
        .take_while(|&index| is_linkage_word(word(index)))
        .count();
    body.replace(through(0, last_prefix), Hole::Define);
    if let Some(name) = tokens.iter().find(|token| token.kind == Kind::Global) {
        body.replace(name.span, Hole::Symbol);
    }
    if let Some(comdat) = (0..tokens.len()).find(|&index| word(index) == b"comdat") {
        let named = word(comdat + 1) == b"(" && word(comdat + 2) == b")";
        body.replace(
            through(comdat, comdat + if named { 2 } else { 0 }),
            Hole::Nothing,
        );
    }
}

/// The nodes that belong to one function: its subprogram, and whatever leads back to that.
///
/// Types are never entered, so local types stay shared. So do the variables of inlined callees,
/// which lead to another subprogram.
struct OwnNodes<'m> {
    module: &'m Module<'m>,
    order: Vec<u32>,
    position: FxHashMap<u32, u32>,
    /// The subprogram's `retainedNodes`.
    retained: Option<u32>,
}

impl<'m> OwnNodes<'m> {
    fn find(
        module: &'m Module<'m>,
        function: &Function,
        mentioned: impl Iterator<Item = u32>,
    ) -> Self {
        let mut own = Self {
            module,
            order: Vec::new(),
            position: FxHashMap::default(),
            retained: None,
        };
        let mut pending: Vec<_> = mentioned.collect();
        if let Some(subprogram) = function.subprogram {
            let [declaration, retained] = module
                .fields(subprogram, ["declaration", "retainedNodes"])
                .map(field_node);
            own.retained =
                retained.filter(|&it| module.references(module.node_value(it)).next().is_some());
            [Some(subprogram), own.retained]
                .into_iter()
                .flatten()
                .for_each(|node| own.add(node));
            pending.extend(own.retained);
            declaration.into_iter().for_each(|node| own.add(node));
        }
        // (operand, user) pairs.
        let mut uses = Vec::new();
        let mut seen = rustc_hash::FxHashSet::default();
        while let Some(node) = pending.pop() {
            if !seen.insert(node) {
                continue;
            }
            match module.node_kind(node) {
                b"DIAssignID" => own.add(node),
                b""
                | b"DILocation"
                | b"DILexicalBlock"
                | b"DILexicalBlockFile"
                | b"DILocalVariable"
                | b"DILabel"
                | b"DIImportedEntity"
                | b"DICommonBlock" => {
                    for (operand, _) in module.references(module.node_value(node)) {
                        uses.push((operand, node));
                        pending.push(operand);
                    }
                }
                _ => {}
            }
        }
        uses.sort_unstable();
        let mut at = 0;
        while let Some(&node) = own.order.get(at) {
            let from = &uses[uses.partition_point(|it| it.0 < node)..];
            from.iter()
                .take_while(|it| it.0 == node)
                .for_each(|&(_, user)| own.add(user));
            at += 1;
        }
        own
    }

    fn add(&mut self, node: u32) {
        self.position.entry(node).or_insert_with(|| {
            self.order.push(node);
            self.order.len() as u32 - 1
        });
    }

    fn renumber(&self, references: impl Iterator<Item = (u32, Span)>, template: &mut Template) {
        for (node, span) in references {
            if let Some(&position) = self.position.get(&node) {
                template.replace(span, Hole::Node(position));
            }
        }
    }

    fn template(&self, node: u32) -> Template {
        let module = self.module;
        let mut template = Template::new(
            module
                .nodes
                .get(node as usize)
                .map(|it| it.span)
                .unwrap_or_default(),
        );
        self.renumber(module.references(template.span), &mut template);
        if module.node_kind(node) == b"DISubprogram" {
            let open = || {
                module
                    .tokens(module.node_value(node))
                    .find(|token| token.kind == Kind::Open)
            };
            match module.fields(node, ["linkageName"]) {
                [Some(name)] => template.insert(name.span.end - 1, Hole::Suffix),
                [None] => open()
                    .into_iter()
                    .for_each(|it| template.insert(it.span.end, Hole::LinkageName)),
            }
        }
        if Some(node) == self.retained {
            self.drop_shared_operands(node, &mut template);
        }
        template.seal()
    }

    /// A shared node, such as a local type, may be retained only by the original.
    fn drop_shared_operands(&self, tuple: u32, template: &mut Template) {
        let operands: Vec<_> = self
            .module
            .references(self.module.node_value(tuple))
            .collect();
        let mut kept_any = false;
        for (index, &(operand, span)) in operands.iter().enumerate() {
            let comma = Span {
                start: index
                    .checked_sub(1)
                    .map_or(span.start, |it| operands[it].1.end),
                end: span.start,
            };
            if !self.position.contains_key(&operand) {
                template.replace(
                    Span {
                        end: span.end,
                        ..comma
                    },
                    Hole::Nothing,
                );
            } else if !std::mem::replace(&mut kept_any, true) {
                template.replace(comma, Hole::Nothing);
            }
        }
    }
}
