//! Runnable modules and their profiles, from one line of text for each context.
//!
//! A line is a type, optionally `*BYTES`, and the calls from `m` inward: `cold m0 f1 g0`. A call is
//! its function's letter and a number. `?` after it makes it indirect, and `~` a tail call, which
//! leaves no frame. Frames before `|` are cut off the profiled stack.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use heapsplit_profile::{guid, stack_id};

use crate::tools::Folder;

pub struct Sketch {
    pub folder: Folder,
    contexts: Vec<Line>,
}

struct Line {
    kind: String,
    bytes: u64,
    calls: Vec<String>,
    /// (function, line offset), innermost first.
    frames: Vec<(char, u32)>,
}

fn function(call: &str) -> char {
    call.chars().next().unwrap()
}

fn number(call: &str) -> u32 {
    call[1..].trim_end_matches(['?', '~']).parse().unwrap()
}

impl Sketch {
    /// Writes `in.ll`, which is annotated, and `p.yaml`. Functions in `inlined` are then inlined.
    pub fn new(lines: &[&str], inlined: &str) -> Self {
        let parse = |line: &&str| {
            let (head, path) = line.split_once(' ').unwrap();
            let (kind, bytes) = head.split_once('*').unwrap_or((head, "64"));
            let recorded = path
                .rsplit('|')
                .next()
                .unwrap()
                .split_whitespace()
                .filter(|it| !it.ends_with('~'));
            Line {
                kind: kind.to_owned(),
                bytes: bytes.parse().unwrap(),
                calls: path
                    .split(' ')
                    .filter(|&it| it != "|")
                    .map(str::to_owned)
                    .collect(),
                frames: recorded
                    .rev()
                    .map(|call| (function(call), number(call) + 1))
                    .collect(),
            }
        };
        let sketch = Self {
            folder: Folder::new(),
            contexts: lines.iter().map(parse).collect(),
        };
        sketch.folder.write("in.ll", sketch.module(inlined));
        sketch.folder.write("p.yaml", sketch.profile());
        if !inlined.is_empty() {
            sketch
                .folder
                .run("opt -passes=always-inline -S in.ll -o in.ll");
        }
        sketch
    }

    /// Clones, then runs every context and returns the hints that `operator new` receives.
    #[track_caller]
    pub fn hints(&self, options: &str) -> Vec<&'static str> {
        self.folder.clone_module(&format!("--lower {options}"));
        self.folder.write("driver.ll", self.driver());
        let printed = self
            .folder
            .run("llvm-link --suppress-warnings out.ll driver.ll | lli")
            .out;
        let named = |byte| match byte {
            "1" => "cold",
            "254" => "hot",
            _ => "notcold",
        };
        printed.lines().map(named).collect()
    }

    pub fn types(&self) -> Vec<&str> {
        self.contexts
            .iter()
            .map(|line| line.kind.as_str())
            .collect()
    }

    /// Each function reads from `%p` which of its calls to make, and an indirect call's target.
    fn module(&self, inlined: &str) -> String {
        let mut callees: BTreeMap<&str, BTreeSet<char>> = BTreeMap::new();
        for line in &self.contexts {
            for (at, call) in line.calls.iter().enumerate() {
                callees
                    .entry(call)
                    .or_default()
                    .extend(line.calls.get(at + 1).map(|next| function(next)));
            }
        }
        let mut text = String::from("@table = constant [26 x ptr] [");
        let targets: BTreeSet<_> = callees
            .iter()
            .filter(|it| it.0.ends_with('?'))
            .flat_map(|it| it.1)
            .collect();
        let slots = ('a'..='z').map(|it| {
            if targets.contains(&it) {
                format!("ptr @{it}")
            } else {
                "ptr null".into()
            }
        });
        text += &(slots.collect::<Vec<_>>().join(", ") + "]\n");
        let mut nodes = vec![
            "distinct !DICompileUnit(language: DW_LANG_C_plus_plus, file: !1, emissionKind: LineTablesOnly)".to_owned(),
            "!DIFile(filename: \"src/sketch.cc\", directory: \".\")".to_owned(),
            "!{i32 2, !\"Debug Info Version\", i32 3}".to_owned(),
            "!DISubroutineType(types: !{})".to_owned(),
        ];
        let mut node = |value: String| {
            nodes.push(value);
            format!("!{}", nodes.len() - 1)
        };
        let id = |&(function, line): &(char, u32)| {
            format!(
                "i64 {}",
                stack_id(guid(&[function as u8]), line, 3).cast_signed()
            )
        };
        let calls: Vec<_> = callees.into_iter().collect();
        for calls in calls.chunk_by(|a, b| function(a.0) == function(b.0)) {
            let name = function(calls[0].0);
            let first_line = 100 * (name as u32 - 'a' as u32 + 1);
            let scope = node(format!(
                "distinct !DISubprogram(name: \"{name}\", file: !1, line: {first_line}, type: !3, spFlags: DISPFlagDefinition, unit: !0)"
            ));
            let cases: String = calls
                .iter()
                .map(|it| format!("i8 {0}, label %c{0} ", number(it.0)))
                .collect();
            let linkage = if name == 'm' { "" } else { "internal" };
            let inlining = if inlined.contains(name) {
                "alwaysinline"
            } else {
                "noinline"
            };
            writeln!(
                text,
                "define {linkage} ptr @{name}(ptr %p) {inlining} !dbg {scope} {{\n  %which = load i8, ptr %p\n  \
                 %q = getelementptr i8, ptr %p, i64 1\n  %slot = load i8, ptr %q\n  %next = getelementptr i8, ptr %p, i64 2\n  \
                 %entry = getelementptr ptr, ptr @table, i8 %slot\n  %target = load ptr, ptr %entry\n  \
                 switch i8 %which, label %none [ {cases}]\nnone:\n  unreachable"
            )
            .unwrap();
            for (call, targets) in calls {
                let at = number(call);
                let location = node(format!(
                    "!DILocation(line: {}, column: 3, scope: {scope})",
                    first_line + at + 1
                ));
                let mut tail = format!(
                    ", !dbg {location}, !callsite {}",
                    node(format!("!{{{}}}", id(&(name, at + 1))))
                );
                let callee = match targets.first() {
                    None => "@_Znwm(i64 8) builtin".to_owned(),
                    Some(_) if call.ends_with('?') => "%target(ptr %next)".to_owned(),
                    Some(callee) => format!("@{callee}(ptr %next)"),
                };
                let ending_here = self
                    .contexts
                    .iter()
                    .filter(|line| line.calls.last().unwrap() == call);
                let records = ending_here.map(|line| {
                    let stack = node(format!(
                        "!{{{}}}",
                        line.frames.iter().map(id).collect::<Vec<_>>().join(", ")
                    ));
                    let size = node(format!("!{{i64 0, i64 {}}}", line.bytes));
                    node(format!("!{{{stack}, !\"{}\", {size}}}", line.kind))
                });
                let records = records.collect::<Vec<_>>().join(", ");
                if targets.is_empty() {
                    tail += &format!(", !memprof {}", node(format!("!{{{records}}}")));
                }
                let marker = if call.ends_with('~') { "musttail" } else { "" };
                writeln!(
                    text,
                    "c{at}:\n  %r{at} = {marker} call ptr {callee}{tail}\n  ret ptr %r{at}"
                )
                .unwrap();
            }
            text += "}\n";
        }
        text +=
            "declare ptr @_Znwm(i64) nobuiltin\n!llvm.dbg.cu = !{!0}\n!llvm.module.flags = !{!2}\n";
        nodes
            .iter()
            .enumerate()
            .for_each(|(at, value)| writeln!(text, "!{at} = {value}").unwrap());
        text
    }

    fn profile(&self) -> String {
        let mut text = String::from("---\nHeapProfileRecords:\n");
        for (line, inline) in self.contexts.iter().zip([false, true].into_iter().cycle()) {
            writeln!(
                text,
                "  - GUID: {}\n    AllocSites:\n      - Callstack:",
                line.frames[0].0
            )
            .unwrap();
            for (at, (function, offset)) in line.frames.iter().enumerate() {
                let inline = inline && at == 1;
                writeln!(text, "          - {{ Function: {function}, LineOffset: {offset}, Column: 3, IsInlineFrame: {inline} }}").unwrap();
            }
            let (lifetime, density) = match line.kind.as_str() {
                "cold" => (400_000, 1),
                "hot" => (10, 900_000),
                _ => (10, 900),
            };
            writeln!(
                text,
                "        MemInfoBlock: {{ AllocCount: 1, TotalSize: {}, TotalLifetime: {lifetime}, TotalLifetimeAccessDensity: {density} }}",
                line.bytes
            )
            .unwrap();
        }
        text + "...\n"
    }

    fn driver(&self) -> String {
        let (mut text, mut calls) = (
            String::from(include_str!("../data/print_hints.ll")),
            String::new(),
        );
        for (at, line) in self.contexts.iter().enumerate() {
            let slots = line
                .calls
                .iter()
                .skip(1)
                .map(|next| function(next) as u8 - b'a')
                .chain([0]);
            let steps: String = line
                .calls
                .iter()
                .zip(slots)
                .map(|(call, slot)| format!("\\{:02x}\\{slot:02x}", number(call)))
                .collect();
            writeln!(
                text,
                "@steps{at} = constant [{} x i8] c\"{steps}\"",
                2 * line.calls.len()
            )
            .unwrap();
            writeln!(calls, "  call ptr @m(ptr @steps{at})").unwrap();
        }
        format!("{text}declare ptr @m(ptr)\ndefine i32 @main() {{\n{calls}  ret i32 0\n}}\n")
    }
}
