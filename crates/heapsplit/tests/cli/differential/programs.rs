//! Seeded C programs that allocate. They call `operator new`, whose hint can be seen at run time,
//! with their line as the size.

use std::fmt::Write;

use fastrand::Rng;

use crate::tools::Folder;

const ALLOCATOR: &str = "void *_Znwm(unsigned long);\nstatic void *volatile kept;\n";

/// A program of csmith's, with an allocation at each block and label. Given an argument, `main`
/// starts from another call, so everything that runs has at least two contexts.
pub fn csmith(folder: &Folder, rng: &mut Rng) -> String {
    let generate = || {
        folder
            .run(&format!("csmith --seed {} --max-funcs 5", rng.u32(..)))
            .out
    };
    let source = std::iter::repeat_with(generate).find(|it| it.matches("block id").count() > 10);
    let mut text = format!(
        "{ALLOCATOR}__attribute__((noinline))\nstatic void note(unsigned long line) {{ kept = _Znwm(line); }}\n"
    );
    for line in source.unwrap().lines() {
        let is_header = line.starts_with("static") && line.contains(" func_");
        if is_header && (line.contains(" func_1(") || rng.u8(..4) == 0) {
            text += "__attribute__((noinline)) ";
        } else if line.trim() == "func_1();" {
            text += "    if (argc > 1) { note(__LINE__); func_1(); note(__LINE__); }\n    else\n";
        }
        text += line;
        if line.contains("{ /* block id") || line.starts_with("lbl_") {
            text += " note(__LINE__);";
            text += [" kept = _Znwm(__LINE__);", " note(1); note(2);"][rng.usize(..2)];
        }
        text += "\n";
    }
    text
}

const HELPERS: &str = "
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
typedef unsigned (*step)(unsigned, int);
struct wide { unsigned value[9]; step next; };
static jmp_buf *catcher;

static unsigned variadic(int depth, ...) {
  va_list rest;
  va_start(rest, depth);
  unsigned x = va_arg(rest, unsigned);
  x += (unsigned)va_arg(rest, double);
  step next = va_arg(rest, step);
  va_end(rest);
  kept = _Znwm(__LINE__);
  return next(x, depth) + 1;
}

__attribute__((noinline)) struct wide by_value(struct wide wide, int depth) {
  wide.value[8] = wide.next(wide.value[0], depth);
  return wide;
}

static int compare(const void *a, const void *b) {
  kept = _Znwm(__LINE__);
  return (*(const unsigned *)a > *(const unsigned *)b) - (*(const unsigned *)a < *(const unsigned *)b);
}

static void tidy(unsigned *x) {
  if (*x & 4) kept = _Znwm(__LINE__);
}
";

/// `$f` is any function, `$n` a small number, and `$l` a label's own number.
const STATEMENTS: &[&str] = &[
    "kept = _Znwm(__LINE__);",
    "if (x & $n) kept = _Znwm(__LINE__);",
    "x = x * 31 + $f(x >> 1, depth);",
    "if (x & $n) x += $f(x + $n, depth);\n  else x ^= $f(x, depth);",
    "x += table[x % 4](x, depth);",
    "x += alias(x, depth) + (table[$n % 4] == $f);",
    "x += variadic(depth, x, $n.5, $f);",
    "x += by_value((struct wide){{x}, $f}, depth).value[8];",
    "for (int i = 0; i < 2; i++) x += $f(x + i, depth / 2);",
    "{ static unsigned calls; x += ++calls; }",
    "{ unsigned v[2] = {x, $n}; qsort(v, 2, sizeof *v, compare); x += v[0]; }",
    "if (x % 11 == 0 && catcher) longjmp(*catcher, 1);",
    "__asm__ volatile(\"1: nop\");",
];

/// These may not stand in a function that ends in a forced tail call.
const FRAME_STATEMENTS: &[&str] = &[
    "{ jmp_buf here, *volatile outer = catcher; volatile unsigned y = x; catcher = &here;\n    \
     if (setjmp(here) == 0) y = $f(y, depth);\n    catcher = outer; x = y + 1; }",
    "{ volatile unsigned sized[x % 5 + 1]; sized[0] = x; x += $f(sized[0], depth); }",
    "{ __attribute__((cleanup(tidy))) unsigned held = x; x += $f(held, depth); }",
    "{ static void *const to[] = {&&a$l, &&b$l}; goto *to[x & 1]; a$l: x += 3; b$l: x ^= 5; }",
];

const QUALIFIERS: &[&str] = &[
    "",
    "static",
    "static inline",
    "static __attribute__((noinline))",
    "__attribute__((noinline))",
    "__attribute__((weak))",
    "__attribute__((visibility(\"hidden\"), section(\".text.own\")))",
];

/// A program that calls in every way that C can, with recursion throughout.
pub fn tangled(rng: &mut Rng) -> String {
    let count = rng.usize(4..12);
    let qualifiers: Vec<_> = (0..count)
        .map(|_| rng.choice(QUALIFIERS).unwrap())
        .collect();
    let header = |at: usize| format!("{} unsigned f{at}(unsigned x, int depth)", qualifiers[at]);
    let mut text = format!("{ALLOCATOR}{HELPERS}");
    (0..count).for_each(|at| writeln!(text, "{};", header(at)).unwrap());
    text += "static step volatile table[] = {$f, $f, $f, $f};\n";
    text += "unsigned aliased(unsigned x, int depth) { return $f(x, depth) + 1; }\n";
    text += "unsigned alias(unsigned, int) __attribute__((alias(\"aliased\")));\n";
    for at in 0..count {
        writeln!(text, "{} {{\n{}}}", header(at), body(rng)).unwrap();
    }
    text += "int main(void) {\n  kept = _Znwm(__LINE__);\n";
    text += &"  printf(\"%u\\n\", $f($n, 4));\n".repeat(6);
    fill(&(text + "}\n"), count, rng)
}

fn body(rng: &mut Rng) -> String {
    let forced_tail_call = rng.u8(..6) == 0;
    let mut text = String::from("  if (--depth < 0) { kept = _Znwm(__LINE__); return x + $n; }\n");
    for label in 0..rng.u8(1..5) {
        let needs_frame = !forced_tail_call && rng.u8(..4) == 0;
        let statement = rng.choice(if needs_frame {
            FRAME_STATEMENTS
        } else {
            STATEMENTS
        });
        writeln!(
            text,
            "  {}",
            statement.unwrap().replace("$l", &label.to_string())
        )
        .unwrap();
    }
    text + match rng.u8(..3) {
        _ if forced_tail_call => "  __attribute__((musttail)) return $f(x, depth);\n",
        0 => "  return $f(x, depth);\n",
        _ => "  return x;\n",
    }
}

fn fill(template: &str, functions: usize, rng: &mut Rng) -> String {
    let mut pieces = template.split('$');
    let start = pieces.next().unwrap().to_owned();
    pieces.fold(start, |text, piece| match piece.split_at(1) {
        ("f", rest) => format!("{text}f{}{rest}", rng.usize(..functions)),
        (_, rest) => format!("{text}{}{rest}", rng.u8(1..32)),
    })
}
