//! Reading `!memprof` and `!callsite` metadata.

use std::sync::Arc;

use heapsplit_decide::Annotations;
use heapsplit_decide::limits::BASE_FRAMES;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::allocators::hint_from_word;
use crate::module::{Call, Target};
use crate::text::{Kind, bare};
use crate::{Error, Module};

/// A record takes about as much memory as this many frames.
const RECORD_WEIGHT: usize = 16;

/// A call's function, its target, its `!memprof`, and the node that gives its frames.
type Twin = (u32, Target, u32, u32);

/// A small module can stand for very many frames, by naming one stack or one list often. So each
/// list is read once, and all its uses together must fit a limit.
pub(super) struct AnnotationReader<'m> {
    module: &'m Module<'m>,
    /// The list of each `!memprof` node, and its weight in frames.
    lists: FxHashMap<u32, (Arc<Annotations>, usize)>,
    /// The calls so far. Their twins, as from unrolling, are matched with them and cost nothing.
    counted: FxHashSet<Twin>,
    room: usize,
    stack: Vec<u64>,
}

impl<'m> AnnotationReader<'m> {
    pub fn new(module: &'m Module<'m>) -> Self {
        Self {
            module,
            lists: FxHashMap::default(),
            counted: FxHashSet::default(),
            room: BASE_FRAMES + module.text.len(),
            stack: Vec::new(),
        }
    }

    /// The list at the node `memprof`. `frames` is the node that gives the call its frames, if any does.
    pub fn of(
        &mut self,
        call: &Call,
        memprof: u32,
        frames: Option<u32>,
    ) -> Result<Arc<Annotations>, Error> {
        let is_twin = frames.is_some_and(|it| {
            !self
                .counted
                .insert((call.function, call.target, memprof, it))
        });
        if let Some((list, weight)) = self.lists.get(&memprof).cloned() {
            self.spend(if is_twin { 0 } else { weight }, memprof)?;
            return Ok(list);
        }
        let (module, room, mut list) = (self.module, self.room, Annotations::new());
        for (record, _) in module.references(module.node_value(memprof)) {
            self.add_record(record, &mut list)?;
            self.spend(RECORD_WEIGHT + self.stack.len(), memprof)?;
        }
        let list = Arc::new(list);
        (self.lists).insert(memprof, (Arc::clone(&list), room - self.room));
        Ok(list)
    }

    fn spend(&mut self, frames: usize, memprof: u32) -> Result<(), Error> {
        self.room = (self.room.checked_sub(frames))
            .ok_or_else(|| malformed(self.module, memprof, "far fewer repeated stacks"))?;
        Ok(())
    }

    /// Reads `!{STACK, !"TYPE", SIZES...}`.
    fn add_record(&mut self, record: u32, to: &mut Annotations) -> Result<(), Error> {
        let module = self.module;
        let mut operands = module
            .tokens(module.node_value(record))
            .filter(|it| matches!(it.kind, Kind::Node(_) | Kind::String));
        let (Some(Kind::Node(frames)), Some(name)) =
            (operands.next().map(|it| it.kind), operands.next())
        else {
            return Err(malformed(module, record, "a stack and an allocation type"));
        };
        read_stack_ids(module, frames, &mut self.stack)?;
        let sizes = operands.filter_map(|size| match size.kind {
            Kind::Node(pair) => module.integers(pair).nth(1)?,
            _ => None,
        });
        let alloc_type = hint_from_word(bare(module.slice(name.span)));
        let bytes = sizes.fold(0, u64::saturating_add);
        to.add(&self.stack, alloc_type, bytes);
        Ok(())
    }
}

/// Replaces `ids` with those at `node`. After an error it has the ones before the fault.
pub(super) fn read_stack_ids(
    module: &Module<'_>,
    node: u32,
    ids: &mut Vec<u64>,
) -> Result<(), Error> {
    ids.clear();
    for id in module.integers(node) {
        ids.push(id.ok_or_else(|| malformed(module, node, "a list of i64 stack ids"))?);
    }
    Ok(())
}

fn malformed(module: &Module<'_>, node: u32, expected: &str) -> Error {
    let problem = format!("expected {expected} in !{node}; annotate the module again");
    Error::at(module.text, module.node_value(node).start as usize, problem)
}
