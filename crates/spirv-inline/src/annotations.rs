//! Names and decorations: looking them up, and copying them to new ids.

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Decoration, Op};

use crate::ir::{self, Id, Origin};
use crate::module::Module;
use crate::raw::Raw;

/// The decorations that hold for whatever forwards a value.
const OF_A_VALUE: [Decoration; 3] = [
    Decoration::RelaxedPrecision,
    Decoration::NonUniform,
    Decoration::Alignment,
];

/// The input's names and decorations, by target.
pub(crate) struct Annotations<'m> {
    by_target: FxHashMap<Id, Vec<Raw<'m>>>,
}

/// The ids that an instruction names or decorates.
pub(crate) fn targets<'m>(raw: Raw<'m>) -> &'m [Id] {
    let range = match raw.op() {
        Op::Name | Op::Decorate | Op::DecorateId | Op::DecorateString => 1..2,
        Op::GroupDecorate => 2..raw.words.len(),
        _ => return &[],
    };
    raw.words.get(range).unwrap_or_default()
}

impl<'m> Annotations<'m> {
    pub fn new(module: &'m Module) -> Self {
        let mut by_target: FxHashMap<Id, Vec<Raw<'m>>> = FxHashMap::default();
        for raw in module.globals() {
            for &target in targets(raw) {
                by_target.entry(target).or_default().push(raw);
            }
        }
        Self { by_target }
    }

    fn of(&self, id: Id) -> impl Iterator<Item = Raw<'m>> {
        self.by_target.get(&id).into_iter().flatten().copied()
    }

    pub fn has_any(&self, id: Id) -> bool {
        self.by_target.contains_key(&id)
    }

    /// The `OpDecorate`s of one kind that apply to `id`, directly or through a group.
    pub fn decorations(&self, id: Id, kind: Decoration) -> impl Iterator<Item = Raw<'m>> {
        let groups = self.of(id).filter(|raw| raw.op() == Op::GroupDecorate);
        let all = self
            .of(id)
            .chain(groups.flat_map(|raw| self.of(raw.word(1))));
        all.filter(move |raw| raw.op() == Op::Decorate && raw.word(2) == kind as u32)
    }

    pub fn has(&self, id: Id, kind: Decoration) -> bool {
        self.decorations(id, kind).next().is_some()
    }

    /// The debug names of `id`, then its linkage name.
    pub fn names(&self, id: Id) -> impl Iterator<Item = String> {
        let debug = self
            .of(id)
            .filter(|raw| raw.op() == Op::Name)
            .map(|raw| raw.string(2));
        let linkage = self
            .decorations(id, Decoration::LinkageAttributes)
            .map(|raw| raw.string(3));
        debug.chain(linkage).filter(|name| !name.is_empty())
    }

    /// A name for messages, with control characters escaped.
    pub fn display_name(&self, id: Id) -> String {
        self.names(id)
            .next()
            .map_or_else(|| format!("%{id}"), |name| name.escape_debug().collect())
    }
}

/// The names and decorations of the rewritten functions.
#[derive(Default)]
pub(crate) struct NewAnnotations {
    pub names: Vec<u32>,
    pub decorations: Vec<u32>,
    /// Input ids that a rewritten function still defines, and whose annotations therefore stay.
    pub survivors: FxHashSet<Id>,
}

impl NewAnnotations {
    /// Gives `result` the annotations that its origin calls for.
    pub fn attach(&mut self, input: &Annotations<'_>, origin: Origin, result: Id) {
        match origin {
            Origin::None => {}
            Origin::Instruction(id) if id == result => drop(self.survivors.insert(id)),
            Origin::Instruction(id) => input.of(id).for_each(|raw| self.copy(input, raw, result)),
            Origin::Value(id) => {
                for kind in OF_A_VALUE {
                    if let Some(raw) = input.decorations(id, kind).next() {
                        self.copy(input, raw, result);
                    }
                }
            }
        }
    }

    fn copy(&mut self, input: &Annotations<'_>, raw: Raw<'_>, target: Id) {
        let linkage = Decoration::LinkageAttributes;
        let out = match raw.op() {
            Op::GroupDecorate if input.has(raw.word(1), linkage) => return,
            Op::GroupDecorate => {
                return ir::encode(&mut self.decorations, raw.op(), &[raw.word(1), target]);
            }
            Op::Name => &mut self.names,
            _ if raw.word(2) == linkage as u32 => return,
            _ => &mut self.decorations,
        };
        out.extend([raw.word(0), target]);
        out.extend_from_slice(raw.words_from(2));
    }
}
