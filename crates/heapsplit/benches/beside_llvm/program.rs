//! Random programs with their contexts, and the module and profile that they make.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::time::Duration;

use fastrand::Rng;
use heapsplit_profile::{Frame, Measures, ProfileBuilder, guid, stack_id};

const LEVELS: usize = 12;

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Plain,
    Recursive,
    Indirect,
}

/// A call. It allocates if it has no callee, and is indirect if it has several.
#[derive(Clone)]
struct Call {
    callees: Vec<usize>,
    /// Whether what is allocated below it is cold, unless a call further in decides too.
    decides: Option<bool>,
}

/// (function, call) pairs, innermost first.
type Stack = Vec<(usize, usize)>;

pub struct Program {
    functions: Vec<Vec<Call>>,
    /// Sorted, each with whether it is cold.
    contexts: Vec<(Stack, bool)>,
}

impl Program {
    /// Functions stand in levels that narrow towards a few allocating helpers. There are eight
    /// contexts for each function.
    pub fn random(shape: Shape, size: usize, seed: u64) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let start = |level: usize| 1 + size - size * (LEVELS - level).pow(2) / LEVELS.pow(2);
        let direct = |callee| Call {
            callees: vec![callee],
            decides: None,
        };
        let mut functions = vec![(1..start(1)).map(direct).collect::<Vec<_>>()];
        for level in 0..LEVELS {
            for function in start(level)..start(level + 1) {
                let mut calls = Vec::new();
                for _ in 0..if level + 1 < LEVELS {
                    rng.usize(2..5)
                } else {
                    0
                } {
                    let targets = if shape == Shape::Indirect && rng.u8(..12) == 0 {
                        3
                    } else {
                        1
                    };
                    let callees = (0..targets)
                        .map(|_| rng.usize(start(level + 1)..start(LEVELS.min(level + 3))))
                        .collect();
                    calls.push(Call {
                        callees,
                        decides: (level < 8 && rng.u8(..5) == 0).then(|| rng.bool()),
                    });
                }
                if shape == Shape::Recursive && rng.u8(..8) == 0 {
                    calls.push(direct(function));
                }
                if level + 1 == LEVELS || (level > 6 && rng.u8(..5) == 0) {
                    calls.push(Call {
                        callees: Vec::new(),
                        decides: None,
                    });
                }
                functions.push(calls);
            }
        }
        let contexts = random_contexts(rng, &functions, 8 * size);
        Self {
            functions,
            contexts,
        }
    }

    /// The same functions, with contexts that this program's profile does not have.
    pub fn unprofiled(&self, seed: u64) -> Self {
        let rng = &mut Rng::with_seed(seed);
        let mut contexts = random_contexts(rng, &self.functions, self.contexts.len());
        contexts.retain(|context| self.contexts.binary_search(context).is_err());
        Self {
            functions: self.functions.clone(),
            contexts,
        }
    }

    /// A cold and a busy context that share a chain of calls, through one function if `recursive`.
    pub fn chain(depth: usize, recursive: bool) -> Self {
        let call = |callees: &[usize]| Call {
            callees: callees.to_vec(),
            decides: None,
        };
        let last = if recursive { 1 } else { depth };
        let mut functions = vec![vec![call(&[1]), call(&[1])]];
        functions
            .extend((1..=last).map(|function| vec![call(&[last.min(function + 1)]), call(&[])]));
        let shared = (1..depth).rev().map(|function| (function.min(last), 0));
        let stack = |first| {
            [(last, 1)]
                .into_iter()
                .chain(shared.clone())
                .chain([(0, first)])
                .collect()
        };
        Self {
            functions,
            contexts: vec![(stack(0), true), (stack(1), false)],
        }
    }

    /// With `annotated`, each cold context is listed as far as it differs from every busy one.
    pub fn write_module(&self, annotated: bool, mut out: impl Write) -> io::Result<()> {
        let mut nodes = vec![
            "distinct !DICompileUnit(language: DW_LANG_C_plus_plus, file: !1, emissionKind: LineTablesOnly)".to_owned(),
            "!DIFile(filename: \"generated.cc\", directory: \".\")".to_owned(),
            "!{i32 2, !\"Debug Info Version\", i32 3}".to_owned(),
        ];
        let mut node = |value: String| {
            nodes.push(value);
            format!("!{}", nodes.len() - 1)
        };
        let trimmed = if annotated {
            self.trimmed_cold_stacks()
        } else {
            BTreeSet::new()
        };
        let guids = self.guids();
        let ids = |stack: &[(usize, usize)]| {
            let id = |&(f, call): &(usize, usize)| {
                format!(
                    "i64 {}",
                    stack_id(guids[f], call as u32 + 1, 1).cast_signed()
                )
            };
            format!(
                "!{{{}}}",
                stack.iter().map(id).collect::<Vec<_>>().join(", ")
            )
        };
        writeln!(
            out,
            "target triple = \"x86_64-pc-linux-gnu\"\ndeclare ptr @_Znwm(i64) nobuiltin"
        )?;
        for (function, calls) in self.functions.iter().enumerate() {
            let scope = node(format!(
                "distinct !DISubprogram(name: \"f{function}\", file: !1, line: 1, spFlags: DISPFlagDefinition, unit: !0)"
            ));
            let linkage = if function == 0 { "" } else { "internal " };
            writeln!(
                out,
                "define {linkage}ptr @f{function}(i64 %x) !dbg {scope} {{\n  %mixed = mul i64 %x, 31\n  switch i64 %x, label %c0 ["
            )?;
            (1..calls.len()).try_for_each(|at| writeln!(out, "    i64 {at}, label %c{at}"))?;
            writeln!(out, "  ]")?;
            for (at, call) in calls.iter().enumerate() {
                writeln!(out, "c{at}:")?;
                let callee = match call.callees[..] {
                    [] => "@_Znwm(i64 16) builtin".to_owned(),
                    [callee] => format!("@f{callee}(i64 %mixed)"),
                    ref callees => {
                        let choices: Vec<_> = callees
                            .iter()
                            .map(|callee| format!("ptr @f{callee}"))
                            .collect();
                        writeln!(
                            out,
                            "  %p{at} = extractelement <3 x ptr> <{}>, i64 %mixed",
                            choices.join(", ")
                        )?;
                        format!("%p{at}(i64 %mixed)")
                    }
                };
                let location = node(format!(
                    "!DILocation(line: {}, column: 1, scope: {scope})",
                    at + 2
                ));
                write!(out, "  %r{at} = call ptr {callee}, !dbg {location}")?;
                if annotated {
                    let own = [(function, at)];
                    let ending_here = trimmed
                        .range(&own[..]..)
                        .take_while(|stack| stack[0] == own[0]);
                    let records = ending_here.map(|stack| {
                        let stack = node(ids(stack));
                        node(format!("!{{{stack}, !\"cold\"}}"))
                    });
                    let records = records.collect::<Vec<_>>().join(", ");
                    if !records.is_empty() {
                        write!(out, ", !memprof {}", node(format!("!{{{records}}}")))?;
                    }
                    write!(out, ", !callsite {}", node(ids(&own)))?;
                }
                writeln!(out, "\n  ret ptr %r{at}")?;
            }
            writeln!(out, "}}")?;
        }
        writeln!(out, "!llvm.dbg.cu = !{{!0}}\n!llvm.module.flags = !{{!2}}")?;
        nodes
            .iter()
            .enumerate()
            .try_for_each(|(at, value)| writeln!(out, "!{at} = {value}"))?;
        out.flush()
    }

    fn guids(&self) -> Vec<u64> {
        (0..self.functions.len())
            .map(|function| guid(format!("f{function}").as_bytes()))
            .collect()
    }

    fn trimmed_cold_stacks(&self) -> BTreeSet<&[(usize, usize)]> {
        let busy: Vec<_> = self
            .contexts
            .iter()
            .filter(|it| !it.1)
            .map(|it| &it.0)
            .collect();
        let cold = self.contexts.iter().filter(|it| it.1).map(|(stack, _)| {
            let next = busy.partition_point(|&other| other < stack);
            let neighbours = &busy[next.saturating_sub(1)..busy.len().min(next + 1)];
            let shared = neighbours
                .iter()
                .map(|other| other.iter().zip(stack).take_while(|(a, b)| a == b).count());
            &stack[..=shared.max().unwrap_or(0)]
        });
        cold.collect()
    }

    /// The profile in our own format, since at the largest size its YAML would take gigabytes.
    pub fn write_stored_profile(&self, mut out: impl Write) -> io::Result<()> {
        let (mut builder, guids) = (ProfileBuilder::new(), self.guids());
        for (stack, cold) in &self.contexts {
            let stack: Vec<_> = stack
                .iter()
                .map(|&(f, call)| builder.frame(Frame::new(guids[f], call as u32 + 1, 1)))
                .collect();
            let (seconds, density) = if *cold { (400, 0.01) } else { (1, 9.0) };
            builder.add(
                &stack,
                &Measures::new(1, 16)
                    .total_lifetime(Duration::from_secs(seconds))
                    .density(density),
            );
        }
        builder.finish().write(&mut out)?;
        out.flush()
    }

    /// The profile in LLVM's YAML form, with the call-site records that LLVM needs.
    pub fn write_profile(&self, mut out: impl Write) -> io::Result<()> {
        let frame = |&(f, call): &(usize, usize)| {
            format!(
                "{{ Function: f{f}, LineOffset: {}, Column: 1, IsInlineFrame: false }}",
                call + 1
            )
        };
        writeln!(out, "---\nHeapProfileRecords:")?;
        let mut contexts = self.contexts.iter().peekable();
        for (function, calls) in self.functions.iter().enumerate() {
            writeln!(out, "  - GUID: f{function}\n    CallSites:")?;
            (0..calls.len()).try_for_each(|call| {
                writeln!(
                    out,
                    "      - Frames:\n          - {}",
                    frame(&(function, call))
                )
            })?;
            let mut heading = "    AllocSites:\n";
            while let Some((stack, cold)) = contexts.next_if(|it| it.0[0].0 == function) {
                writeln!(out, "{}      - Callstack:", std::mem::take(&mut heading))?;
                stack
                    .iter()
                    .try_for_each(|each| writeln!(out, "          - {}", frame(each)))?;
                let (lifetime, density) = if *cold { (400_000, 1) } else { (10, 900) };
                writeln!(
                    out,
                    "        MemInfoBlock: {{ AllocCount: 1, TotalSize: 16, TotalLifetime: {lifetime}, TotalLifetimeAccessDensity: {density} }}"
                )?;
            }
        }
        writeln!(out, "...")?;
        out.flush()
    }
}

fn random_contexts(rng: &mut Rng, functions: &[Vec<Call>], count: usize) -> Vec<(Stack, bool)> {
    let stacks: BTreeSet<_> = (0..count).map(|_| random_stack(rng, functions)).collect();
    let typed = stacks.into_iter().map(|stack| {
        let decided = stack
            .iter()
            .find_map(|&(f, call)| functions[f][call].decides);
        (stack, decided == Some(true))
    });
    typed.collect()
}

fn random_stack(rng: &mut Rng, functions: &[Vec<Call>]) -> Stack {
    let (mut stack, mut next) = (Vec::new(), Some(0));
    while let Some(function) = next {
        let call = rng.usize(..functions[function].len());
        stack.push((function, call));
        next = rng.choice(&functions[function][call].callees).copied();
    }
    stack.reverse();
    stack
}
