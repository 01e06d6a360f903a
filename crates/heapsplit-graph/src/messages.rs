//! The wording of errors and faults, with or without the names of functions.

use std::fmt::{self, Display, Formatter};

use crate::{CallId, Edge, Error, Fault, FunctionId, Node, Program};

impl Error {
    /// The message, with the name of each function that it concerns.
    pub fn named(&self, program: &Program) -> String {
        self.message(Names(Some(program)))
    }

    fn message(&self, names: Names<'_>) -> String {
        const ORDER: &str = "list a context's frames outermost first";
        match *self {
            Self::UnknownFunction(id) => format!("the program has no function {id}"),
            Self::UnknownCall(id) => format!("the program has no call {id}"),
            Self::UnknownContext(id) => format!("the graph has no context {id}"),
            Self::UnknownNode(node) => format!("the graph has no {}", names.node(node)),
            Self::UnknownEdge(edge) => format!("the graph has no {}", names.edge(edge)),
            Self::NoAllocation => format!("a context must end in an allocation call; {ORDER}"),
            Self::BrokenPath(outer, inner) => {
                let (outer, inner) = (names.call(outer), names.call(inner));
                format!("{outer} does not lead to {inner}; {ORDER}")
            }
            Self::TooLarge => {
                "the contexts hold more than 2^31 frames; leave out the smallest ones".to_owned()
            }
            Self::Uncopyable(id) => format!("{} cannot be copied", names.function(id)),
            Self::NotAClone(a, b) => {
                format!("{} is not a clone of {}", names.node(a), names.node(b))
            }
            Self::NotOnEdge(id, edge) => format!("context {id} is not on {}", names.edge(edge)),
            Self::TwoTargets(node, callee) => format!(
                "{} calls two copies of {}; clone it too, or move all its contexts",
                names.node(node),
                names.function(callee)
            ),
            Self::Invariant(ref text) => format!("broken invariant: {text}"),
            Self::Check(ref fault) => {
                format!("the plan failed its check: {}", fault.message(names))
            }
            Self::UnknownCopy(id, copy) => format!("{} has no copy {copy}", names.function(id)),
            Self::Original(id) => {
                format!("the original of {} cannot be removed", names.function(id))
            }
            Self::NotAtNode(id, node) => format!("context {id} is not at {}", names.node(node)),
            Self::StartsInOriginal(id, node) => format!(
                "context {id} comes from outside, so it must start at {}",
                names.node(node)
            ),
            Self::NotACallee(node, id) => {
                format!("{} does not call {}", names.node(node), names.function(id))
            }
            Self::NotAnAllocation(node) => format!("{} does not allocate", names.node(node)),
            Self::NotEditable(node) => format!("{} cannot be edited", names.node(node)),
        }
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message(Names(None)))
    }
}

impl Fault {
    /// The message, with the name of each function that it concerns.
    pub fn named(&self, program: &Program) -> String {
        self.message(Names(Some(program)))
    }

    fn message(&self, names: Names<'_>) -> String {
        match *self {
            Self::Malformed(id, problem) => format!("{}: {problem}", names.function(id)),
            Self::Damaged(problem) => format!("the plan is damaged: {problem}"),
            Self::UnknownContext(id) => {
                format!("the plan names context {id}, which does not exist")
            }
            Self::WrongHint(id, hint) => format!("context {id} is wrongly hinted {hint}"),
            Self::UnexplainedMiss(id) => {
                format!("context {id} misses its hint, and the plan does not say why")
            }
            Self::UnaskedHint(call) => format!(
                "allocation {} passes a hint that no context asked for",
                names.call(call)
            ),
            Self::Outvoted(call) => {
                format!("allocation {} outvotes too many bytes", names.call(call))
            }
        }
    }
}

impl Display for Fault {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message(Names(None)))
    }
}

/// Words an id by its number, and adds its function's name if the program is at hand.
#[derive(Clone, Copy)]
struct Names<'a>(Option<&'a Program>);

impl Names<'_> {
    fn function(self, id: FunctionId) -> String {
        match self.0.and_then(|program| program.function(id)) {
            Some(function) => format!("function `{}`", function.name()),
            None => format!("function {id}"),
        }
    }

    fn call(self, call: CallId) -> String {
        format!("call {call}{}", self.place(call))
    }

    fn node(self, node: Node) -> String {
        format!("node {node}{}", self.place(node.call()))
    }

    fn edge(self, edge: Edge) -> String {
        let [caller, callee] =
            [edge.caller(), edge.callee()].map(|end| format!("{end}{}", self.place(end.call())));
        format!("edge {caller} -> {callee}")
    }

    fn place(self, call: CallId) -> String {
        let name = |program: &Program| {
            let (function, _) = program.call(call)?;
            Some(format!(" in `{}`", program.get(function).name()))
        };
        self.0.and_then(name).unwrap_or_default()
    }
}
