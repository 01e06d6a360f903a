//! LLVM's `identifyClones`, written on the public graph.

use heapsplit_graph::petgraph::visit::{DfsPostOrder, Reversed};
use heapsplit_graph::{
    AllocType, AllocTypes, Callee, Context, ContextGraph, Edge, Error, Function, Node, Program,
    Scope,
};

/// Works outward from each allocation, and splits callers before their callees.
pub fn identify_clones(graph: &mut ContextGraph) -> Result<(), Error> {
    let mut order = Vec::new();
    let mut walk = DfsPostOrder::empty(&*graph);
    for allocation in graph.nodes().filter(|&node| graph.is_allocation(node)) {
        walk.move_to(allocation);
        order.extend(std::iter::from_fn(|| walk.next(Reversed(&*graph))));
    }
    for node in order {
        // Splitting another call of the same function has cloned this one too.
        for clone in graph.clones_of(node).collect::<Vec<_>>() {
            split(graph, clone)?;
        }
    }
    Ok(())
}

/// Moves callers away from a node until it serves one type, or has one caller left.
fn split(graph: &mut ContextGraph, node: Node) -> Result<(), Error> {
    let mut edges: Vec<_> = graph.caller_edges(node).collect();
    // Not-cold callers come last, so they are the ones that stay.
    edges.sort_by_key(|&edge| graph.edge_types(edge).single() == Some(AllocType::NotCold));
    for edge in edges {
        if graph.node_types(node).single().is_some() || graph.caller_edges(node).nth(1).is_none() {
            break;
        }
        // In a recursion, an earlier move may have taken this edge's contexts along.
        if graph.try_edge_types(edge).is_err() {
            continue;
        }
        let others: Vec<_> = graph.clones_of(node).filter(|&it| it != node).collect();
        match others.into_iter().find(|&clone| suits(graph, edge, clone)) {
            Some(clone) => graph.move_edge(edge, clone)?,
            None => _ = graph.move_edge_to_new_clone(edge)?,
        }
    }
    Ok(())
}

/// Whether the edge's caller can share a clone. All the caller's edges into the function would
/// move, so each must bring the types that the clone has there, and go on to the same callees.
fn suits(graph: &ContextGraph, edge: Edge, clone: Node) -> bool {
    let function = graph.function_of(clone);
    // Moving a recursive call changes what the moved frames themselves call.
    if graph.function_of(edge.caller()) == function {
        return false;
    }
    graph.callee_edges(edge.caller()).all(|sibling| {
        let (from, contexts) = (sibling.callee(), graph.edge_contexts(sibling));
        let to = Node::new(from.call(), clone.copy());
        if graph.function_of(from) != function || graph.node_types(to).is_empty() {
            return true;
        }
        let goes_on_alike = |onward: Edge| {
            let mut ids = graph.edge_contexts(onward);
            ids.retain(|id| contexts.binary_search(id).is_ok());
            let types = ids.iter().filter_map(|&id| graph.context(id));
            let types: AllocTypes = types.map(|context| context.alloc_type()).collect();
            let existing = graph.find_edge(to, onward.callee());
            let callee = graph.function_of(onward.callee());
            ids.is_empty()
                || (callee.and_then(|it| graph.target(to, it)) == Ok(onward.callee().copy())
                    && existing.is_none_or(|it| graph.edge_types(it) == types))
        };
        graph.node_types(to) == graph.edge_types(sibling)
            && graph.callee_edges(from).all(goes_on_alike)
    })
}

fn main() -> Result<(), Error> {
    // fn main() { record(); record(); record() }   fn record() { buffer() }   fn buffer() { alloc }
    let mut program = Program::new();
    let main = program.add_function(Function::new("main", 4).entry(true));
    let record = program.add_function(Function::new("record", 2));
    let buffer = program.add_function(Function::new("buffer", 2));
    let inner = program.add_call(record, Callee::Direct(buffer))?;
    let alloc = program.add_call(buffer, Callee::Allocator)?;
    let mut stacks = Vec::new();
    for alloc_type in [AllocType::Cold, AllocType::NotCold, AllocType::Cold] {
        let outer = program.add_call(main, Callee::Direct(record))?;
        stacks.push(([outer, inner, alloc], alloc_type));
    }
    let mut graph = ContextGraph::new(program);
    for (stack, alloc_type) in &stacks {
        graph.add_context(Context::new(stack, *alloc_type, 64))?;
    }

    identify_clones(&mut graph)?;
    print!("{}", graph.dump(Scope::All, |node| graph.label(node)));
    let plan = graph.to_plan()?;
    let (copies, missed) = (plan.added_copies(), plan.missed().len());
    println!("{copies} copies added, {missed} contexts missed");
    Ok(())
}
