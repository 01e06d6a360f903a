//! Builds small graphs from one line of text for each context.

use std::collections::BTreeMap;

use heapsplit_graph::{
    AllocType, CallId, Callee, Context, ContextGraph, ContextId, Function, FunctionId, Plan,
    Program,
};

pub struct Sketch {
    pub graph: ContextGraph,
    calls: BTreeMap<String, CallId>,
}

/// A line is a type, optionally `*BYTES`, then the frames outermost first: `cold m0 f1 g0`.
/// A frame is its function's letter and a number. `..` before the frames makes the context open,
/// and `?` or `!` after a frame makes the call indirect or opaque. `m` is an entry.
pub fn sketch(lines: &[&str]) -> Sketch {
    sketch_with(lines, |_, function| function)
}

pub fn sketch_with(lines: &[&str], adjust: impl Fn(char, Function) -> Function) -> Sketch {
    let mut program = Program::new();
    for letter in 'a'..='z' {
        program.add_function(adjust(
            letter,
            Function::new(letter, 10).entry(letter == 'm'),
        ));
    }
    let mut calls = BTreeMap::new();
    let mut contexts = Vec::new();
    for line in lines {
        let words: Vec<_> = line.split(' ').filter(|&word| word != "..").collect();
        let frames = words.iter().enumerate().skip(1).map(|(at, &word)| {
            let callee = match words.get(at + 1) {
                None => Callee::Allocator,
                Some(_) if word.ends_with('?') => Callee::Indirect,
                Some(_) if word.ends_with('!') => Callee::Opaque,
                Some(next) => Callee::Direct(function(next)),
            };
            *calls
                .entry(word.to_owned())
                .or_insert_with(|| program.add_call(function(word), callee).unwrap())
        });
        let (name, bytes) = words[0].split_once('*').unwrap_or((words[0], "100"));
        let alloc_type = *AllocType::ALL
            .iter()
            .find(|each| each.name() == name)
            .unwrap();
        contexts.push((
            frames.collect::<Vec<_>>(),
            alloc_type,
            bytes.parse().unwrap(),
            line.contains(".."),
        ));
    }
    let mut graph = ContextGraph::new(program);
    for (frames, alloc_type, bytes, open) in contexts {
        graph
            .add_context(Context::new(&frames, alloc_type, bytes).open(open))
            .unwrap();
    }
    Sketch { graph, calls }
}

pub fn function(name: &str) -> FunctionId {
    FunctionId::new(u32::from(name.as_bytes()[0] - b'a'))
}

pub fn id(index: u32) -> ContextId {
    ContextId::new(index)
}

impl Sketch {
    pub fn call(&self, name: &str) -> CallId {
        self.calls[name]
    }

    /// The hint that a path of named frames reaches from the original of its first function.
    pub fn hint(&self, plan: &Plan, path: &str) -> AllocType {
        let frames: Vec<_> = path.split(' ').map(|name| self.call(name)).collect();
        run(self.graph.program(), plan, &frames, 0)
    }
}

/// Runs a path through the planned program, using only what a front end would.
pub fn run(program: &Program, plan: &Plan, frames: &[CallId], mut copy: u32) -> AllocType {
    let function_of = |call| program.call(call).unwrap().0;
    let body = |call, copy: u32| plan.copies(function_of(call)).get(copy as usize);
    for pair in frames.windows(2) {
        copy = body(pair[0], copy).map_or(0, |body| body.target(pair[0], function_of(pair[1])));
    }
    let allocation = *frames.last().unwrap();
    body(allocation, copy).map_or(AllocType::NotCold, |body| body.hint(allocation))
}
