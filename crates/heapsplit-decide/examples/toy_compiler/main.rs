//! A compiler with its own IR gets everything between a profile and a plan from one call. It writes
//! only `summarise` and `apply`.
//!
//! The toy compiles the calls in `shop.c`, and ignores the rest. The profile was recorded from a
//! real build of that file, in which clang had inlined every function.
//!
//! `cargo run -p heapsplit-decide --example toy_compiler`

use std::collections::BTreeMap;
use std::error::Error;

use heapsplit_decide::{
    self as decide, CallIndex, Decision, FunctionIndex, Import, Linkage, Location, Options, Source,
    Summary, Target, decide,
};
use heapsplit_graph::CopyPlan;
use heapsplit_profile::AllocType;

#[derive(Clone)]
struct Function {
    name: String,
    line: u32,
    body: Vec<Call>,
}

#[derive(Clone)]
struct Call {
    callee: Callee,
    times: u64,
    line: u32,
    column: u32,
}

#[derive(Clone, Copy)]
enum Callee {
    /// A position in the program.
    Function(usize),
    Malloc {
        size: u64,
        heap: AllocType,
    },
}

/// Takes one call from each line, to `malloc` or to a function above it.
fn parse(text: &str) -> Vec<Function> {
    let mut program: Vec<Function> = Vec::new();
    for (text, line) in text.lines().zip(1..) {
        let number_in = |name| text.split_once(name)?.1.split(')').next()?.parse().ok();
        if let Some(head) = text.strip_suffix("(void) {") {
            let name = head.rsplit([' ', '*']).next().unwrap_or(head).to_owned();
            program.push(Function {
                name,
                line,
                body: Vec::new(),
            });
            continue;
        }
        let find = |name: &str| text.find(&format!("{name}("));
        let mut functions = program.iter().enumerate();
        let own = functions.find_map(|(at, it)| Some((find(&it.name)?, Callee::Function(at))));
        let heap = AllocType::NotCold;
        let malloc = number_in("malloc(").map(|size| Callee::Malloc { size, heap });
        let found = own.or(find("malloc").zip(malloc));
        if let (Some((offset, callee)), Some(function)) = (found, program.last_mut()) {
            let (times, column) = (number_in("TIMES(").unwrap_or(1), offset as u32 + 1);
            function.body.push(Call {
                callee,
                times,
                line,
                column,
            });
        }
    }
    program
}

/// Functions and calls are added in the program's order, so their indexes are their positions.
fn summarise(program: &[Function]) -> Summary {
    let mut summary = Summary::new("shop.c");
    let malloc = Target::Import(summary.add_import(Import::new("malloc")));
    for function in program {
        let source = summary.add_source(Source::new(&function.name, function.line));
        let linkage = match &function.name[..] {
            "main" => Linkage::Exported,
            _ => Linkage::Local,
        };
        let described = decide::Function::new(&function.name, function.body.len() as u32);
        let caller = summary.add_function(described.linkage(linkage).source(source));
        for call in &function.body {
            let target = match call.callee {
                Callee::Function(at) => Target::Function(FunctionIndex::new(at as u32)),
                Callee::Malloc { .. } => malloc,
            };
            let location = summary.add_location(Location::new(source, call.line, call.column));
            let described = decide::Call::new(caller, target).at(location);
            summary.add_call(described.allocates(target == malloc));
        }
    }
    summary
}

/// Writes each function once for each of its versions, with the original first.
fn apply(program: &[Function], decision: &Decision) -> Option<Vec<Function>> {
    let (matching, untouched) = (decision.matching(), [CopyPlan::default()]);
    let id = |function: usize| matching.function_id(0, FunctionIndex::new(function as u32));
    let (mut output, mut new_positions, mut first_call) = (Vec::new(), Vec::new(), 0);
    for (position, function) in program.iter().enumerate() {
        new_positions.push(output.len());
        let versions = match decision.plan().copies(id(position)?) {
            [] => &untouched,
            versions => versions,
        };
        for (number, version) in versions.iter().enumerate() {
            let mut copy = function.clone();
            copy.name = format!("{}.{number}", function.name);
            for (call, index) in copy.body.iter_mut().zip(first_call..) {
                let call_id = matching.call_id(0, CallIndex::new(index))?;
                match &mut call.callee {
                    Callee::Function(at) => {
                        *at = new_positions[*at] + version.target(call_id, id(*at)?) as usize;
                    }
                    Callee::Malloc { heap, .. } => *heap = version.hint(call_id),
                }
            }
            output.push(copy);
        }
        first_call += function.body.len() as u32;
    }
    Some(output)
}

/// Runs `main`, which comes last, and returns the bytes that it asked of each heap.
fn run(program: &[Function]) -> BTreeMap<AllocType, u64> {
    let mut heaps = BTreeMap::new();
    let mut pending = vec![program.len() - 1];
    while let Some(function) = pending.pop() {
        for call in &program[function].body {
            match call.callee {
                Callee::Function(callee) => pending.extend((0..call.times).map(|_| callee)),
                Callee::Malloc { size, heap } => {
                    *heaps.entry(heap).or_default() += call.times * size
                }
            }
        }
    }
    heaps
}

fn compile() -> Result<(Vec<Function>, Decision), Box<dyn Error>> {
    let program = parse(include_str!("shop.c"));
    let profile = heapsplit_profile::read(include_bytes!("shop.profile"), None)?;
    let decision = decide([summarise(&program)], [profile], &Options::new())?;
    let split = apply(&program, &decision).ok_or("the decision is for another program")?;
    Ok((split, decision))
}

fn main() -> Result<(), Box<dyn Error>> {
    let (split, decision) = compile()?;
    let names: Vec<_> = split.iter().map(|it| &it.name[..]).collect();
    println!("functions: {}", names.join(" "));
    for (heap, bytes) in run(&split) {
        println!("{heap}: {bytes} bytes");
    }
    if let Some(trough) = decision.estimate().and_then(|it| it.trough) {
        let saving = 100.0 * trough.resident.saving();
        println!("about {saving:.0}% less resident after the peak");
    }
    Ok(())
}

#[test]
fn the_sessions_get_a_heap_apart_from_the_catalogue() {
    let (split, decision) = compile().unwrap();
    let unsplit = run(&parse(include_str!("shop.c")));
    assert_eq!(unsplit, [(AllocType::NotCold, 200_000 * 256)].into());
    let mut heaps = run(&split);
    assert_eq!(heaps.remove(&AllocType::MidLived), Some(180_000 * 256));
    assert!(heaps.into_values().eq([20_000 * 256]));
    assert_eq!(decision.plan().added_copies(), 2);
    let trough = decision.estimate().unwrap().trough.unwrap();
    assert!(trough.resident.saving() > 0.5, "{trough:?}");
}
