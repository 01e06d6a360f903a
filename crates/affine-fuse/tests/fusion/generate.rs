//! Random programs that stay in bounds and never read a cell before it is written.
//!
//! Their arithmetic is neither commutative nor associative, so any reordering shows.

use std::collections::BTreeSet;
use std::fmt::Write;

use fastrand::Rng;

use crate::shapes::{Index, Loop, N, points};

const MATRIX: &str = "memref<12x12xi64>";
const VECTOR: &str = "memref<24xi64>";

#[derive(Clone)]
struct Array {
    name: String,
    type_text: String,
    shape: Vec<i64>,
    /// For a temporary, the cells written so far.
    written: Option<BTreeSet<Vec<i64>>>,
}

struct Kernel {
    rng: Rng,
    text: String,
    arrays: Vec<Array>,
    /// The arrays written, latest last.
    history: Vec<usize>,
    loops: Vec<Loop>,
    names: usize,
    /// How often, in a hundred, a choice is an unusual one.
    oddness: u8,
    /// The stores of the nest being written: array, subscripts and enclosing loops.
    pending: Vec<(usize, Vec<Index>, Vec<Loop>)>,
    /// Temporaries to free at the end.
    live: Vec<usize>,
}

/// How the driver passes the kernel's arrays.
#[derive(Clone, Copy, PartialEq)]
pub enum Arguments {
    Distinct,
    /// Two are the same array, in a way that the text does not show.
    SecretlyAliased,
}

/// A module whose `@main` runs one kernel for each seed and prints a line for each.
pub fn module(seeds: std::ops::Range<u64>, arguments: Arguments) -> String {
    module_of(kernel, seeds, arguments)
}

pub fn module_of(
    kernel: fn(u64) -> String,
    seeds: std::ops::Range<u64>,
    arguments: Arguments,
) -> String {
    let mut text = include_str!("support.mlir").to_owned();
    let mut main = String::from("func.func @main() {\n");
    let driver = if arguments == Arguments::Distinct {
        "drive"
    } else {
        "drive_aliased"
    };
    for seed in seeds {
        text += &kernel(seed);
        let _ = writeln!(
            main,
            "  %f{seed} = func.constant @k{seed} : !kernel\n  call @{driver}(%f{seed}) : (!kernel) -> ()"
        );
    }
    text + &main + "  return\n}\n"
}

/// The first line of a kernel.
pub fn signature(seed: u64) -> String {
    format!(
        "func.func @k{seed}(%a: {MATRIX}, %b: {MATRIX}, %c: {MATRIX}, %p: {VECTOR}, %q: {VECTOR}, %n: index) {{\n"
    )
}

pub fn kernel(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let argument = |name: &str, is_matrix: bool| Array {
        name: name.to_owned(),
        type_text: if is_matrix { MATRIX } else { VECTOR }.to_owned(),
        shape: if is_matrix { vec![12, 12] } else { vec![24] },
        written: None,
    };
    let arrays = vec![
        argument("%a", true),
        argument("%b", true),
        argument("%c", true),
        argument("%p", false),
        argument("%q", false),
    ];
    let oddness = [5, 15, 30, 50][rng.usize(..4)];
    let text = signature(seed) + "%k = arith.constant 3 : i64\n";
    let mut kernel = Kernel {
        rng,
        text,
        arrays,
        history: Vec::new(),
        loops: Vec::new(),
        names: 0,
        oddness,
        pending: Vec::new(),
        live: Vec::new(),
    };
    kernel.body();
    kernel.text + "return\n}\n"
}

impl Kernel {
    fn is_odd(&mut self, rarity: u32) -> bool {
        self.rng.u32(..100 * rarity) < u32::from(self.oddness)
    }

    fn line(&mut self, line: &str) {
        let _ = writeln!(self.text, "{line}");
    }

    fn name(&mut self) -> String {
        self.names += 1;
        format!("%v{}", self.names)
    }

    fn define(&mut self, operation: &str) -> String {
        let name = self.name();
        self.line(&format!("{name} = {operation}"));
        name
    }

    fn body(&mut self) {
        for _ in 0..self.rng.usize(..4) {
            self.allocate();
        }
        while self.is_odd(1) {
            self.view();
        }
        let wrapper = match self.rng.u8(..12) {
            0 => "affine.for %time = 0 to 2 {",
            1 => {
                "%one = arith.constant 1 : index\n%four = arith.constant 4 : index\nscf.for %time = %four to %n step %one {"
            }
            _ => "",
        };
        self.line(wrapper);
        for _ in 0..self.rng.usize(2..=6) {
            self.nest();
            self.settle();
            if self.is_odd(3) {
                self.interlude(wrapper.is_empty());
                self.settle();
            }
        }
        self.line(if wrapper.is_empty() { "" } else { "}" });
        for temporary in std::mem::take(&mut self.live) {
            if self.rng.bool() {
                self.free(temporary);
            }
        }
    }

    /// Cells count as written only once the whole nest has run.
    fn settle(&mut self) {
        for (array, indices, loops) in self.pending.drain(..) {
            if let Some(written) = &mut self.arrays[array].written {
                written.extend(
                    points(&loops)
                        .iter()
                        .map(|point| Index::cell(&indices, point)),
                );
            }
        }
    }

    fn allocate(&mut self) {
        let (shape, allocation, type_text) = match self.rng.u8(..8) {
            0 => (vec![N, 12], "alloc(%n)", "memref<?x12xi64>"),
            1 => (vec![24], "alloca()", VECTOR),
            2 | 3 => (vec![24], "alloc()", VECTOR),
            _ => (vec![12, 12], "alloc()", MATRIX),
        };
        let name = self.define(&format!("memref.{allocation} : {type_text}"));
        self.live
            .extend((allocation != "alloca()").then_some(self.arrays.len()));
        self.arrays.push(Array {
            name,
            type_text: type_text.to_owned(),
            shape,
            written: Some(BTreeSet::new()),
        });
    }

    fn free(&mut self, temporary: usize) {
        let Array {
            name, type_text, ..
        } = self.arrays[temporary].clone();
        self.line(&format!("memref.dealloc {name} : {type_text}"));
        self.arrays[temporary].shape.fill(0);
    }

    fn view(&mut self) {
        let mut of = self.arrays[self.rng.usize(..3)].name.clone();
        if self.rng.bool() {
            let local = self.define(&format!("memref.alloc() : {MATRIX}"));
            self.line(&format!("memref.copy {of}, {local} : {MATRIX} to {MATRIX}"));
            self.arrays.push(Array {
                name: local.clone(),
                ..self.arrays[0].clone()
            });
            of = local;
        }
        let (operation, word, type_text, shape) = match self.rng.u8(..6) {
            0 => (
                format!("memref.cast {of}"),
                "to",
                "memref<?x?xi64>",
                vec![12, 12],
            ),
            1 => (
                format!("memref.subview {of}[1, 2] [10, 10] [1, 1]"),
                "to",
                "memref<10x10xi64, strided<[12, 1], offset: 14>>",
                vec![10, 10],
            ),
            2 => (
                format!("memref.collapse_shape {of} [[0, 1]]"),
                "into",
                "memref<144xi64>",
                vec![144],
            ),
            3 => (
                format!("memref.transpose {of} (i, j) -> (j, i)"),
                "to",
                "memref<12x12xi64, strided<[1, 12]>>",
                vec![12, 12],
            ),
            4 => (
                format!(
                    "memref.reinterpret_cast {of} to offset: [0], sizes: [12, 12], strides: [2, 1]"
                ),
                "to",
                "memref<12x12xi64, strided<[2, 1]>>",
                vec![12, 12],
            ),
            _ => (format!("func.call @same({of})"), "->", MATRIX, vec![12, 12]),
        };
        let from = if word == "->" {
            format!("({MATRIX})")
        } else {
            MATRIX.to_owned()
        };
        let name = self.define(&format!("{operation} : {from} {word} {type_text}"));
        self.history.push(self.arrays.len());
        self.arrays.push(Array {
            name,
            type_text: type_text.to_owned(),
            shape,
            written: None,
        });
    }

    /// Something other than a nest.
    fn interlude(&mut self, is_top_level: bool) {
        match self.rng.u8(..5) {
            0 => self.call(),
            1 if is_top_level => self.allocate(),
            2 if is_top_level && !self.live.is_empty() => {
                let temporary = self.live.swap_remove(0);
                self.free(temporary);
            }
            3 => self.line(&format!("memref.copy %a, %c : {MATRIX} to {MATRIX}")),
            _ => self.statement(&[], true),
        }
    }

    fn call(&mut self) {
        let matrices = self
            .arrays
            .iter()
            .filter(|array| array.type_text == MATRIX && array.written.is_none());
        let name = self
            .rng
            .choice(matrices.collect::<Vec<_>>())
            .unwrap()
            .name
            .clone();
        let callee = self.rng.choice(["bump", "bump_by_count"]).unwrap();
        self.line(&format!("func.call @{callee}({name}) : ({MATRIX}) -> ()"));
    }

    fn nest(&mut self) {
        if self.loops.is_empty() || self.rng.u8(..5) == 0 || self.is_odd(1) {
            let depth = [1, 2, 2, 2, 3][self.rng.usize(..5)];
            self.loops = (0..depth)
                .map(|level| {
                    if self.is_odd(1) {
                        Loop::random(&mut self.rng, level)
                    } else {
                        Loop::Range(1, 7, 1)
                    }
                })
                .collect();
        }
        if self.is_odd(4) {
            self.loops = vec![Loop::Range(1, 7, 2), Loop::Window(0, 2)];
        }
        let mut loops = self.loops.clone();
        // A producer with a margin lets its consumers be stencils, or use only part of it.
        let has_fresh = self
            .arrays
            .iter()
            .any(|array| array.written.as_ref().is_some_and(BTreeSet::is_empty));
        if has_fresh && self.rng.u8(..3) == 0 {
            loops = vec![Loop::Range(0, 9, 1); 2];
        }
        let carried_from = if self.is_odd(2) {
            self.rng.usize(..loops.len())
        } else {
            loops.len()
        };
        self.nest_from(&loops, 0, carried_from, "%k");
    }

    /// Writes the loops from `level` in. Those from `carried_from` carry a value, which is returned.
    fn nest_from(
        &mut self,
        loops: &[Loop],
        level: usize,
        carried_from: usize,
        initial: &str,
    ) -> String {
        let (header, outer) = (loops[level].header(level), &loops[..=level]);
        let is_carried = level >= carried_from;
        let (mut result, mut value) = (String::new(), "%k".to_owned());
        if is_carried {
            value = self.name();
            result = self.define(&format!(
                "{header} iter_args({value} = {initial}) -> (i64) {{"
            ));
        } else {
            self.line(&format!("{header} {{"));
        }
        if self.is_odd(4) {
            self.statement(outer, true);
        }
        if level + 1 < loops.len() {
            value = self.nest_from(loops, level + 1, carried_from, &value);
        } else if is_carried {
            value = self.compute(outer, value);
        } else {
            self.innermost(outer);
        }
        if self.is_odd(6) {
            self.statement(outer, true);
        }
        self.line(&if is_carried {
            format!("affine.yield {value} : i64\n}}")
        } else {
            "}".to_owned()
        });
        if level == carried_from {
            self.store(&loops[..level], &result, true);
        }
        result
    }

    fn innermost(&mut self, loops: &[Loop]) {
        if self.is_odd(4) {
            let condition = self
                .rng
                .choice(["d0 - 3 >= 0", "d0 mod 2 == 0", "d0 <= s0 - 2, d0 >= 1"])
                .unwrap();
            self.line(&format!(
                "affine.if affine_set<(d0)[s0] : ({condition})>(%i{})[%n] {{",
                loops.len() - 1
            ));
            self.statement(loops, false);
            if self.rng.bool() {
                self.line("} else {");
                self.statement(loops, false);
            }
            return self.line("}");
        }
        self.statement(loops, true);
        if self.is_odd(10) {
            self.call();
        }
    }

    fn statement(&mut self, loops: &[Loop], always_runs: bool) {
        let value = self.compute(loops, "%k".to_owned());
        self.store(loops, &value, always_runs);
    }

    fn mix(&mut self, left: &str, right: &str) -> String {
        let scaled = self.define(&format!("arith.muli {left}, %k : i64"));
        self.define(&format!("arith.addi {scaled}, {right} : i64"))
    }

    fn compute(&mut self, loops: &[Loop], mut value: String) -> String {
        if !loops.is_empty() && self.rng.u8(..4) == 0 {
            let level = self.rng.usize(..loops.len());
            value = self.define(&format!("arith.index_cast %i{level} : index to i64"));
        }
        for _ in 0..self.rng.usize(1..=3) {
            let (array, indices) = self.pick_access(loops, false);
            let loaded = self.load(array, &indices);
            value = self.mix(&value, &loaded);
        }
        value
    }

    fn load(&mut self, array: usize, indices: &[Index]) -> String {
        let Array {
            name, type_text, ..
        } = self.arrays[array].clone();
        if !self.is_odd(3) {
            return self.define(&format!(
                "affine.load {name}[{}] : {type_text}",
                Index::list(indices)
            ));
        }
        let applied: Vec<String> = indices
            .iter()
            .map(|index| self.define(&index.apply()))
            .collect();
        let dialect = if self.rng.u8(..4) == 0 {
            "memref"
        } else {
            "affine"
        };
        self.define(&format!(
            "{dialect}.load {name}[{}] : {type_text}",
            applied.join(", ")
        ))
    }

    fn store(&mut self, loops: &[Loop], value: &str, always_runs: bool) {
        let (array, indices) = self.pick_access(loops, true);
        let mut value = value.to_owned();
        if (self.is_odd(1) || indices.len() < loops.len())
            && self.allows(array, &indices, loops, false)
        {
            let old = self.load(array, &indices);
            value = self.mix(&old, &value);
        }
        let Array {
            name, type_text, ..
        } = self.arrays[array].clone();
        self.line(&format!(
            "affine.store {value}, {name}[{}] : {type_text}",
            Index::list(&indices)
        ));
        if always_runs {
            self.pending.push((array, indices, loops.to_vec()));
        }
        self.history.push(array);
    }

    fn allows(&self, array: usize, indices: &[Index], loops: &[Loop], is_write: bool) -> bool {
        let Array { shape, written, .. } = &self.arrays[array];
        let is_safe = is_write
            || self.pending.iter().any(|(stored, at, around)| {
                *stored == array && at == indices && around.len() <= loops.len()
            });
        shape[0] > 0
            && points(loops)
                .iter()
                .map(|point| Index::cell(indices, point))
                .all(|cell| {
                    let in_bounds = cell
                        .iter()
                        .zip(shape)
                        .all(|(index, size)| (0..*size).contains(index));
                    in_bounds
                        && (is_safe
                            || written
                                .as_ref()
                                .is_none_or(|written| written.contains(&cell)))
                })
    }

    /// Reads favour what was just written, and writes favour fresh temporaries.
    fn pick_access(&mut self, loops: &[Loop], is_write: bool) -> (usize, Vec<Index>) {
        loop {
            let fresh = self
                .arrays
                .iter()
                .position(|array| array.written.as_ref().is_some_and(BTreeSet::is_empty));
            let recent = self
                .history
                .iter()
                .rev()
                .nth(self.rng.usize(..4) / 3)
                .copied();
            let favourite = if is_write { fresh } else { recent }.filter(|_| self.rng.u8(..4) > 0);
            let array = favourite.unwrap_or_else(|| self.rng.usize(..self.arrays.len()));
            let rank = self.arrays[array].shape.len();
            let index = |axis: usize| match loops.len() {
                0 => Index::constant(self.rng.i64(0..8)),
                depth if self.is_odd(1) => Index::random(&mut self.rng, depth),
                depth if !is_write && self.is_odd(1) => {
                    Index::shifted(axis.min(depth - 1), self.rng.i64(-1..=1))
                }
                depth => Index::shifted(axis.min(depth - 1), 0),
            };
            let indices: Vec<Index> = (0..rank).map(index).collect();
            if self.allows(array, &indices, loops, is_write) {
                return (array, indices);
            }
        }
    }
}
