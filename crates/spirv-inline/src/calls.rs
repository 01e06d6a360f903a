//! The call graph: which functions must stay, which may be inlined, and how large they grow.

use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashSet;
use spirv::{Decoration, FunctionControl, Op};

use crate::aborts;
use crate::annotations::{self, Annotations};
use crate::debug::{self, DebugOp};
use crate::decode::{Gap, decode};
use crate::grammar;
use crate::ir::Id;
use crate::module::Module;
use crate::raw::Raw;
use crate::types::Types;
use crate::{Error, Options, Reason};

/// Facts about one function. Functions are numbered in input order.
#[derive(Default)]
pub(crate) struct Node {
    /// One entry for each call.
    pub callees: Vec<usize>,
    /// The functions it mentions other than by calling them.
    pub mentions: Vec<usize>,
    /// Why no call to it can be inlined.
    pub obstacle: Option<Reason>,
    /// Why it cannot be copied, if that is for something newer than the grammar.
    pub unknown: Option<String>,
    /// Why not even its own calls can be inlined: a branch that is newer than the grammar.
    pub unknown_branch: Option<String>,
    /// It ends the invocation in a way that a wrapper cannot stand for, or is itself no more
    /// than such a wrapper.
    pub is_barred_from_continue: bool,
    /// The words copied when it is expanded in full.
    pub expanded_words: u64,
    has_body: bool,
    has_unknown_opcode: bool,
    passes_opaque: bool,
}

pub(crate) struct CallGraph {
    pub nodes: Vec<Node>,
    /// The functions that stay even when nothing calls them.
    pub roots: Vec<usize>,
    /// Ids inside functions that instructions outside them mention.
    pub pinned: FxHashSet<Id>,
}

impl CallGraph {
    pub fn new(
        module: &Module,
        types: &Types,
        annotations: &Annotations<'_>,
        options: &Options,
    ) -> Result<Self, Error> {
        let nodes = (0..module.functions.len()).map(|index| scan(module, types, index));
        let mut graph = Self {
            nodes: nodes.collect::<Result<_, _>>()?,
            roots: Vec::new(),
            pinned: FxHashSet::default(),
        };
        graph.find_roots(module, annotations);
        let named = named_functions(module, annotations, &options.functions)?;
        for component in graph.components_callees_first() {
            for &index in &component {
                let node = &graph.nodes[index];
                let selected = (options.functions.is_empty() || named.contains(&index))
                    && (!options.opaque_only || node.passes_opaque);
                let recursive = component.len() > 1 || node.callees.contains(&index);
                graph.nodes[index].obstacle = obstacle(module, index, node, selected, recursive);
            }
            component
                .iter()
                .for_each(|&index| graph.add_callee_sizes(index));
        }
        Ok(graph)
    }

    pub fn has_inlinable_call(&self, index: usize) -> bool {
        self.nodes[index].unknown_branch.is_none()
            && self.nodes[index]
                .callees
                .iter()
                .any(|&callee| self.nodes[callee].obstacle.is_none())
    }

    fn find_roots(&mut self, module: &Module, annotations: &Annotations<'_>) {
        for raw in module.globals() {
            if !annotations::targets(raw).is_empty() || debug::described_function(module, raw) != 0
            {
                continue;
            }
            for id in possible_ids(module, raw) {
                if let Some(owner) = module.owner(id) {
                    self.roots.push(owner);
                    self.pinned.insert(id);
                }
            }
        }
        for (index, function) in module.functions.iter().enumerate() {
            // An unknown instruction may define an id whose annotations could not be removed.
            if self.nodes[index].has_unknown_opcode
                || annotations.has(function.id, Decoration::LinkageAttributes)
            {
                self.roots.push(index);
            }
        }
    }

    fn components_callees_first(&self) -> Vec<Vec<usize>> {
        let mut graph = DiGraph::<(), ()>::new();
        for _ in &self.nodes {
            graph.add_node(());
        }
        for (caller, node) in self.nodes.iter().enumerate() {
            for &callee in &node.callees {
                graph.add_edge(NodeIndex::new(caller), NodeIndex::new(callee), ());
            }
        }
        let components = petgraph::algo::kosaraju_scc(&graph).into_iter();
        components
            .map(|nodes| nodes.into_iter().map(NodeIndex::index).collect())
            .collect()
    }

    fn add_callee_sizes(&mut self, index: usize) {
        let callees = self.nodes[index]
            .callees
            .iter()
            .map(|&callee| &self.nodes[callee]);
        let sizes = callees
            .filter(|node| node.obstacle.is_none())
            .map(|node| node.expanded_words);
        self.nodes[index].expanded_words =
            sizes.fold(self.nodes[index].expanded_words, u64::saturating_add);
    }
}

fn scan(module: &Module, types: &Types, index: usize) -> Result<Node, Error> {
    let span = module.functions[index].span.clone();
    let mut node = Node {
        expanded_words: span.len() as u64,
        ..Node::default()
    };
    let (mut has_work, mut has_abort) = (false, false);
    for raw in module.instructions(span) {
        let (inst, gap) = decode(module, raw);
        if let Some((gap, rest)) = gap {
            node.note_gap(module, index, raw, gap, rest)?;
        }
        has_work |= !aborts::can_wrap(inst.op)
            && !matches!(inst.op, Op::Function | Op::Label | Op::FunctionEnd);
        match inst.op {
            Op::Function | Op::FunctionParameter => {
                node.passes_opaque |= types.involves_opaque(inst.result_type);
            }
            Op::Label => node.has_body = true,
            Op::Unreachable => {}
            _ if debug::op_of(module, raw) == Some(DebugOp::DebugFunctionDefinition) => {}
            Op::FunctionCall => node.callees.extend(module.function_index(inst.operand(0))),
            op if aborts::can_wrap(op) => has_abort = true,
            _ if grammar::is_abort(&inst) => node.is_barred_from_continue = true,
            _ => {
                let words = raw.words_from(1).iter().copied();
                let ids = inst.ids().chain(words.filter(|_| gap.is_some()));
                node.mentions
                    .extend(ids.filter_map(|id| module.function_index(id)));
            }
        }
    }
    node.is_barred_from_continue |= has_abort && !has_work;
    Ok(node)
}

impl Node {
    /// Takes in an instruction of function `index` whose last words, `rest`, are not understood.
    fn note_gap(
        &mut self,
        module: &Module,
        index: usize,
        raw: Raw<'_>,
        gap: Gap,
        rest: &[u32],
    ) -> Result<(), Error> {
        if gap == Gap::MissingOperand {
            return Err(Error::malformed(raw.offset, gap.describe(raw)));
        }
        let describe = || format!("{} at byte {}", gap.describe(raw), raw.offset * 4);
        let is_new_opcode = gap == Gap::UnknownOpcode;
        let ends_block = matches!(module.at(raw.end()).op(), Op::Label | Op::FunctionEnd);
        if raw.op() == Op::Switch || (is_new_opcode && ends_block) {
            self.unknown_branch.get_or_insert_with(describe);
        }
        // A copy renames only the function's own ids. A word that equals none of them is right
        // as it stands, whether it is a literal or a global id.
        let may_need_renaming = rest.iter().any(|&word| module.owner(word) == Some(index));
        if is_new_opcode || may_need_renaming || raw.op() == Op::Switch {
            self.unknown.get_or_insert_with(describe);
        }
        self.has_unknown_opcode |= is_new_opcode;
        Ok(())
    }
}

/// An instruction's id operands, or all its words if they cannot be told apart.
fn possible_ids(module: &Module, raw: Raw<'_>) -> Vec<Id> {
    match decode(module, raw) {
        (inst, None) => inst.ids().collect(),
        (_, Some(_)) => raw.words_from(1).to_vec(),
    }
}

fn obstacle(
    module: &Module,
    index: usize,
    node: &Node,
    selected: bool,
    recursive: bool,
) -> Option<Reason> {
    let control = module.at(module.functions[index].header).word(3);
    if !selected {
        Some(Reason::NotSelected)
    } else if !node.has_body {
        Some(Reason::Imported)
    } else if control & FunctionControl::DONT_INLINE.bits() != 0 {
        Some(Reason::DontInline)
    } else if node.unknown.is_some() {
        Some(Reason::UnknownInstruction)
    } else {
        recursive.then_some(Reason::Recursive)
    }
}

fn named_functions(
    module: &Module,
    annotations: &Annotations<'_>,
    names: &[String],
) -> Result<FxHashSet<usize>, Error> {
    let mut named = FxHashSet::default();
    for wanted in names {
        let is_wanted = |name: String| name == *wanted || name.split('(').next() == Some(wanted);
        let matches = module.functions.iter().enumerate().filter(|(_, function)| {
            annotations
                .names(function.id)
                .chain([format!("%{}", function.id)])
                .any(is_wanted)
        });
        let found: Vec<usize> = matches.map(|(index, _)| index).collect();
        if found.is_empty() {
            let known = list_functions(module, annotations);
            return Err(Error::NoSuchFunction {
                name: wanted.clone(),
                known,
            });
        }
        named.extend(found);
    }
    Ok(named)
}

fn list_functions(module: &Module, annotations: &Annotations<'_>) -> String {
    const SHOWN: usize = 20;
    let shown = module.functions.iter().take(SHOWN);
    let names: Vec<String> = shown
        .map(|function| format!("`{}`", annotations.display_name(function.id)))
        .collect();
    match module.functions.len() {
        0 => "no functions".into(),
        1..=SHOWN => names.join(", "),
        count => format!("{} and {} more", names.join(", "), count - SHOWN),
    }
}
