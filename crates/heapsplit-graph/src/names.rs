//! How messages refer to functions, calls, nodes and edges.

use crate::{CallId, Edge, FunctionId, Node, Program};

/// Words an id by its number, and adds its function's name if the program is at hand.
#[derive(Clone, Copy)]
pub(crate) struct Names<'a>(pub Option<&'a Program>);

impl Names<'_> {
    pub fn function(self, id: FunctionId) -> String {
        match self.0.and_then(|program| program.function(id)) {
            Some(function) => format!("function `{}`", function.name()),
            None => format!("function {id}"),
        }
    }

    pub fn call(self, call: CallId) -> String {
        format!("call {call}{}", self.place(call))
    }

    pub fn node(self, node: Node) -> String {
        format!("node {node}{}", self.place(node.call()))
    }

    pub fn edge(self, edge: Edge) -> String {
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
