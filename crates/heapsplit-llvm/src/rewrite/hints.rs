//! Passing a hint: as an attribute, or as an argument of `operator new`.

use std::collections::{BTreeMap, BTreeSet};

use heapsplit_graph::{AllocType, CallId};
use rustc_hash::FxHashMap;

use super::template::{Hole, Template, push_number};
use crate::allocators::{HOT_COLD_SUFFIX, is_plain_new, spelling, takes_hint};
use crate::module::{Call, Definition, Linkage, Symbol};
use crate::text::{Kind, Span};
use crate::{Delivery, Module, Sites};

/// Writes hints, and collects the attribute groups and declarations that they need.
pub(super) struct Hints<'m> {
    module: &'m Module<'m>,
    delivery: Delivery,
    /// The allocators that other modules define with no hinted form.
    hintless: &'m [String],
    /// The new text for a list of attributes with a hint.
    rewritten: FxHashMap<(&'m [u8], Option<AllocType>), Vec<u8>>,
    /// Groups are shared, so one is added and none is edited.
    groups: BTreeMap<Vec<u8>, u32>,
    lowered: BTreeSet<&'m [u8]>,
}

impl<'m> Hints<'m> {
    pub fn new(module: &'m Module<'m>, delivery: Delivery, hintless: &'m [String]) -> Self {
        Self {
            module,
            delivery,
            hintless,
            rewritten: FxHashMap::default(),
            groups: BTreeMap::new(),
            lowered: BTreeSet::new(),
        }
    }

    /// Adds the holes that an allocation call needs.
    pub fn add_holes(&self, index: usize, hinted: bool, template: &mut Template) {
        let call = &self.module.calls[index];
        let name = self.module.callee_name(call).unwrap_or_default();
        template.replace(call.attributes, Hole::Attributes(index));
        if takes_hint(name) {
            if let Some(constant) = self.module.hint_argument(call) {
                template.replace(constant, Hole::HintArgument(index));
            }
        } else if hinted && self.lowers(call) {
            let name_end =
                call.callee.end - u32::from(self.module.slice(call.callee).ends_with(b"\""));
            template.insert(name_end, Hole::Literal("12__hot_cold_t"));
            template.insert(call.arguments.end, Hole::HintArgument(index));
        }
    }

    pub fn lowers(&self, call: &Call) -> bool {
        let is_callee = |name: &String| self.module.callee_name(call) == Some(name.as_bytes());
        self.delivery == Delivery::HotColdNew
            && self.module.can_lower(call)
            && !self.hintless.iter().any(is_callee)
    }

    pub fn write_argument(
        &mut self,
        call: &Call,
        hint: AllocType,
        replaced: &[u8],
        out: &mut Vec<u8>,
    ) {
        if replaced.is_empty() {
            self.lowered.extend(self.module.callee_name(call));
            out.extend_from_slice(b", i8 zeroext ");
        }
        push_number(out, spelling(hint).1.cast_signed());
    }

    /// Writes the call's attributes with this hint in place of any that it had.
    pub fn write_attributes(&mut self, call: &Call, hint: Option<AllocType>, out: &mut Vec<u8>) {
        let key = (self.module.slice(call.attributes), hint);
        if !self.rewritten.contains_key(&key) {
            let text = self.rewrite_attributes(call.attributes, hint);
            self.rewritten.insert(key, text);
        }
        out.extend_from_slice(&self.rewritten[&key]);
    }

    fn rewrite_attributes(&mut self, span: Span, hint: Option<AllocType>) -> Vec<u8> {
        let mut inline = self.without_hint(span);
        let mut grouped = Vec::new();
        for token in self.module.tokens(span) {
            if let Kind::Group(group) = token.kind {
                let inside = self.module.groups.get(&group).copied().unwrap_or_default();
                grouped.extend(self.without_hint(inside));
            }
        }
        if let Some(hint) = hint {
            grouped.extend(format!(" \"memprof\"=\"{}\"", spelling(hint).0).bytes());
        }
        if !grouped.is_empty() {
            let next = self.module.next_group + self.groups.len() as u32;
            inline.extend_from_slice(b" #");
            push_number(&mut inline, *self.groups.entry(grouped).or_insert(next));
        }
        inline
    }

    /// The attributes in a span but for groups and `"memprof"`, after a space if there are any.
    fn without_hint(&self, span: Span) -> Vec<u8> {
        let (mut kept, mut at) = (Vec::new(), span.start);
        let mut tokens = self.module.tokens(span);
        while let Some(token) = tokens.next() {
            let text = self.module.slice(token.span);
            if text == b"\"memprof\"" {
                tokens.nth(1);
            } else if !matches!(token.kind, Kind::Group(_)) {
                kept.extend_from_slice(if token.span.start > at || kept.is_empty() {
                    b" "
                } else {
                    b""
                });
                kept.extend_from_slice(text);
                at = token.span.end;
            }
        }
        kept
    }

    /// Appends the new declarations and groups.
    pub fn finish(&self, out: &mut Vec<u8>) {
        for &name in &self.lowered {
            let hinted = [name, HOT_COLD_SUFFIX].concat();
            if self.module.symbol_ids.contains_key(&hinted[..]) {
                continue;
            }
            let has = |part: &[u8]| memchr::memmem::find(name, part).is_some();
            let size = if name[4] == b'j' { "i32, " } else { "i64, " };
            let (alignment, nothrow) = (
                if has(b"align_val_t") { size } else { "" },
                if has(b"nothrow_t") { "ptr, " } else { "" },
            );
            let name = String::from_utf8_lossy(&hinted);
            out.extend(
                format!("declare ptr @{name}({size}{alignment}{nothrow}i8 zeroext) nobuiltin\n")
                    .bytes(),
            );
        }
        for (attributes, number) in &self.groups {
            out.extend(
                [
                    format!("attributes #{number} = {{").as_bytes(),
                    attributes,
                    b" }\n",
                ]
                .concat(),
            );
        }
    }
}

impl Module<'_> {
    /// Whether [`Delivery::HotColdNew`] gets this allocation call's hint to the allocator.
    pub fn lowering_delivers(&self, sites: &Sites, call: CallId) -> bool {
        let call = sites.call_in(self, call);
        call.is_some_and(|it| self.is_delivered_by_lowering(it))
    }

    pub(crate) fn is_delivered_by_lowering(&self, call: &Call) -> bool {
        self.can_lower(call) || self.hint_argument(call).is_some()
    }

    /// The constant that a call passes to a `__hot_cold_t` form. A computed hint is left alone.
    pub(crate) fn hint_argument(&self, call: &Call) -> Option<Span> {
        self.callee_name(call).filter(|name| takes_hint(name))?;
        let last = self.tokens(call.arguments).last()?;
        (last.kind == Kind::Word).then_some(last.span)
    }

    /// As in LLVM, a call that is not `builtin` keeps its callee: the program asked for that
    /// very function. A `musttail` call cannot gain an argument.
    fn can_lower(&self, call: &Call) -> bool {
        let Some(name) = self.callee_name(call).filter(|name| is_plain_new(name)) else {
            return false;
        };
        let keeps_allocator =
            (self.callee_function(call)).is_none_or(|own| self.has_hinted_form(name, own));
        let mut attributes = self.attribute_tokens(call.attributes);
        keeps_allocator && !call.must_tail && attributes.any(|it| self.slice(it.span) == b"builtin")
    }

    /// A program's own `new` goes with its own `delete`, and once internal it may have lost
    /// arguments. So the function `own`, called as `name`, gives way only to the program's own
    /// hinted form.
    pub(crate) fn has_hinted_form(&self, name: &[u8], own: u32) -> bool {
        let hinted = self
            .symbol_ids
            .get(&[name, HOT_COLD_SUFFIX].concat()[..])
            .map(|&id| &self.symbols[id as usize]);
        let exported = |it: &Symbol<'_>| {
            it.linkage != Linkage::Local && matches!(it.definition, Definition::Function(_))
        };
        exported(self.symbol_of(own)) && hinted.is_some_and(exported)
    }
}
