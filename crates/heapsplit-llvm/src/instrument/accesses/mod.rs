//! Probes that count accesses to memory, and the iterations of loops, by which windows advance.

mod indirect;
mod outside;

use rustc_hash::{FxHashMap, FxHashSet};

use super::blocks::{Block, Instruction};
use super::reach::Reach;
use crate::Module;
use crate::edits::Edits;
use crate::glibc::is_among;
use crate::known::{frees, is_shim};
use crate::text::{Kind, Token, bare, number};

/// Each of these touches its pointer arguments for as many bytes as its third argument says.
const RANGE_FUNCTIONS: &[&str] = &["memcpy", "memmove", "memset", "memcmp", "bcmp", "mempcpy"];
const RANGE_INTRINSICS: &[&str] = &["llvm.memcpy.", "llvm.memmove.", "llvm.memset."];
/// A copy of a constant length up to this counts as a few plain accesses.
const SHORT_RANGE: u64 = 64;
const BYTES_PER_ACCESS: u64 = 8;
/// Unreachable code may define an address in terms of itself.
const MAX_HOPS: usize = 16;

/// How a pointer was made.
#[derive(Clone, Copy)]
enum Origin<'t> {
    /// In the stack or in a global.
    NotHeap,
    Offset {
        base: &'t [u8],
        constant: bool,
    },
}

/// Accesses at constant offsets from one pointer, with no call between, share one probe.
struct Group<'t> {
    at: u32,
    pointer: &'t [u8],
    accesses: u64,
}

struct Prober<'a, 't> {
    module: &'a Module<'t>,
    reach: Reach<'a>,
    edits: &'a mut Edits,
    origins: FxHashMap<&'t [u8], Origin<'t>>,
    groups: FxHashMap<&'t [u8], Group<'t>>,
}

pub(super) fn add_probes<'t>(
    module: &Module<'t>,
    reach: Reach<'_>,
    blocks: &[Block<'t>],
    edits: &mut Edits,
) {
    count_iterations(module, blocks, edits);
    let instructions = blocks.iter().flat_map(|block| &block.instructions);
    let origins = instructions.filter_map(|it| Some((it.result, origin(module, it)?)));
    let mut prober = Prober {
        module,
        reach,
        edits,
        origins: origins.collect(),
        groups: FxHashMap::default(),
    };
    for block in blocks {
        block.instructions.iter().for_each(|it| prober.visit(it));
        prober.end_groups();
    }
}

/// In any order of the blocks, every cycle has a jump that does not go forward.
fn count_iterations<'t>(module: &Module<'t>, blocks: &[Block<'t>], edits: &mut Edits) {
    let mut jumped_to = FxHashSet::default();
    for block in blocks.iter().rev() {
        jumped_to.extend(
            block
                .instructions
                .last()
                .into_iter()
                .flat_map(|it| it.targets(module)),
        );
        if let Some(first) = block
            .body()
            .next()
            .filter(|_| jumped_to.contains(block.label))
        {
            edits.precede(first.start, format_args!("call void @heapsplit.step()"));
        }
    }
}

fn origin<'t>(module: &Module<'t>, instruction: &Instruction<'t>) -> Option<Origin<'t>> {
    match instruction.opcode {
        b"alloca" => Some(Origin::NotHeap),
        b"getelementptr" => {
            let mut tokens = module.tokens(instruction.operands);
            tokens.find(is_outer_comma)?;
            let base = pointer_operand(module, &mut tokens)?;
            Some(match base.kind {
                Kind::Global => Origin::NotHeap,
                _ => Origin::Offset {
                    base: module.slice(base.span),
                    constant: tokens.all(|it| it.kind != Kind::Local),
                },
            })
        }
        _ => None,
    }
}

fn is_outer_comma(token: &Token) -> bool {
    token.depth == 0 && token.kind == Kind::Mark(b',')
}

/// Reads `ptr NAME`. Other address spaces and constant expressions are not in the heap.
fn pointer_operand(module: &Module<'_>, tokens: &mut impl Iterator<Item = Token>) -> Option<Token> {
    tokens.next().filter(|it| module.slice(it.span) == b"ptr")?;
    tokens
        .next()
        .filter(|it| matches!(it.kind, Kind::Local | Kind::Global))
}

impl<'t> Prober<'_, 't> {
    fn visit(&mut self, instruction: &Instruction<'t>) {
        let module = self.module;
        let mut tokens = module.tokens(instruction.operands);
        let pointer = match instruction.opcode {
            b"load" | b"store" => tokens
                .find(is_outer_comma)
                .and_then(|_| pointer_operand(module, &mut tokens)),
            b"atomicrmw" | b"cmpxchg" => pointer_operand(
                module,
                &mut tokens.skip_while(|it| module.slice(it.span) != b"ptr"),
            ),
            _ if instruction.is_call() => return self.visit_call(instruction),
            _ => None,
        };
        if let Some(pointer) = pointer {
            self.touch(instruction.start, module.slice(pointer.span), 1);
        }
    }

    fn visit_call(&mut self, call: &Instruction<'t>) {
        let module = self.module;
        let tokens: Vec<_> = module.tokens(call.operands).collect();
        let is_callee = |pair: &[Token]| {
            pair[0].depth == 0 && pair[0].kind == Kind::Global && module.slice(pair[1].span) == b"("
        };
        let Some(callee) = tokens.windows(2).position(is_callee) else {
            return self.end_groups();
        };
        let name = bare(module.slice(tokens[callee].span));
        let arguments = &tokens[callee + 2..];
        let arguments = &arguments[..arguments.iter().take_while(|it| it.depth > 0).count()];
        if name.starts_with(b"llvm.masked.") || name.starts_with(b"llvm.x86.") {
            return self.visit_vector_access(call.start, name, arguments);
        }
        if memchr::memmem::find(name, b"12basic_string").is_some() && self.reach.is_outside(name) {
            self.touch_strings(call.start, arguments);
        }
        // Each argument's type and value.
        let arguments: Vec<_> = arguments
            .split(|it| it.depth == 1 && it.kind == Kind::Mark(b','))
            .filter(|it| {
                !it.iter()
                    .any(|token| matches!(module.slice(token.span), b"addrspace" | b"swifterror"))
            })
            .filter_map(|it| {
                Some((
                    module.slice(it.first()?.span),
                    module.slice(it.last()?.span),
                ))
            })
            .collect();
        let pointers = arguments.iter().filter(|it| it.0 == b"ptr").map(|it| it.1);
        let is_range = is_among(name, RANGE_FUNCTIONS) && self.reach.is_outside(name)
            || RANGE_INTRINSICS
                .iter()
                .any(|it| name.starts_with(it.as_bytes()));
        if let (true, Some(&(b"i64", length))) = (is_range, arguments.get(2)) {
            pointers.for_each(|pointer| self.touch_range(call.start, pointer, length));
        } else if !name.starts_with(b"llvm.") {
            // What a library does with a pointer is unknown, but most likely it reads.
            if self.reach.is_outside(name)
                && !frees(name)
                && !is_shim(name)
                && !is_among(name, &["realloc", "reallocarray"])
            {
                pointers.for_each(|pointer| self.touch(call.start, pointer, 1));
                self.visit_outside_call(call.start, module.slice(tokens[callee].span), &arguments);
            }
            self.end_groups();
        }
    }

    /// The pointer that this one is a constant offset from, unless it is known not to be in the heap.
    fn heap_root(&self, pointer: &'t [u8]) -> Option<&'t [u8]> {
        let (mut root, mut current) = (pointer, pointer);
        for _ in 0..MAX_HOPS {
            match self.origins.get(current) {
                Some(Origin::NotHeap) => return None,
                Some(&Origin::Offset { base, constant }) => {
                    root = if constant && root == current {
                        base
                    } else {
                        root
                    };
                    current = base;
                }
                None => break,
            }
        }
        pointer.starts_with(b"%").then_some(root)
    }

    fn touch(&mut self, at: u32, pointer: &'t [u8], accesses: u64) {
        if let Some(root) = self.heap_root(pointer) {
            let new = Group {
                at,
                pointer,
                accesses: 0,
            };
            self.groups.entry(root).or_insert(new).accesses += accesses;
        }
    }

    fn touch_range(&mut self, at: u32, pointer: &'t [u8], length: &[u8]) {
        match number(length) {
            Some(0) => {}
            Some(bytes @ ..=SHORT_RANGE) => {
                self.touch(at, pointer, bytes.div_ceil(BYTES_PER_ACCESS))
            }
            None if !length.starts_with(b"%") => self.touch(at, pointer, 1),
            _ if self.heap_root(pointer).is_none() => {}
            _ => {
                let [pointer, length] = [pointer, length].map(String::from_utf8_lossy);
                self.edits.precede(
                    at,
                    format_args!("call void @heapsplit_record_range(ptr {pointer}, i64 {length})"),
                );
            }
        }
    }

    fn end_groups(&mut self) {
        for Group {
            at,
            pointer,
            accesses,
        } in std::mem::take(&mut self.groups).into_values()
        {
            let pointer = String::from_utf8_lossy(pointer);
            self.edits.precede(
                at,
                format_args!("call void @heapsplit.touch(ptr {pointer}, i64 {accesses})"),
            );
        }
    }
}
