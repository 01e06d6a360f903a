//! Kernels from linalg and stencils, fused by us and by MLIR. The benchmark shares this file.

use std::fmt::Write;
use std::path::Path;

use crate::tools;

/// Modules without aliases at the top can be joined.
const NO_ALIASES: &str = "--mlir-print-local-scope";

/// The `.mlir` files in a folder under `tests`, by name.
pub fn files(folder: &str) -> Vec<(String, String)> {
    let entries = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests")
        .join(folder)
        .read_dir()
        .unwrap();
    let read = |path: &Path| {
        (
            path.file_stem().unwrap().to_string_lossy().into_owned(),
            std::fs::read_to_string(path).unwrap(),
        )
    };
    let mut files: Vec<_> = entries.map(|entry| read(&entry.unwrap().path())).collect();
    files.sort();
    files
}

/// Each workload's name, and its text unfused, fused by us and fused by MLIR.
pub fn variants() -> impl Iterator<Item = (String, [String; 3])> {
    files("workloads").into_iter().map(|(name, source)| {
        let lowered =
            tools::opt(&source, &["--convert-linalg-to-affine-loops", NO_ALIASES]).unwrap();
        let ours = affine_fuse::fuse(&lowered, &affine_fuse::Options::new())
            .unwrap()
            .text;
        let theirs = tools::opt(&lowered, &["--affine-loop-fusion", NO_ALIASES]).unwrap();
        (name, [lowered, ours, theirs])
    })
}

/// The sizes in the first `memref<...xf32>` of a text.
fn shape(text: &str) -> Vec<usize> {
    text.split_once("memref<")
        .unwrap()
        .1
        .split('x')
        .map_while(|size| size.parse().ok())
        .collect()
}

/// The outermost loops of a function in a module.
pub fn nests(text: &str) -> usize {
    text.lines()
        .filter(|line| line.starts_with("    affine.for"))
        .count()
}

pub fn temporary_bytes(text: &str) -> usize {
    let allocations = text.lines().filter(|line| line.contains("memref.alloc"));
    allocations
        .map(|line| 4 * shape(line).iter().product::<usize>())
        .sum()
}

/// A hash of the bits of each of the kernel's arguments, after one call.
pub fn checksums(module: &str) -> Vec<String> {
    let output = tools::run_at(&with_driver(&[module], &[0], 1), &[]).unwrap();
    output.lines().skip(1).map(str::to_owned).collect()
}

/// A program that calls the kernels of `modules` in the order `turns`, `runs` times over, on the same
/// arguments. It prints the microseconds of each call, and then a checksum of each argument.
pub fn with_driver(modules: &[&str], turns: &[usize], runs: usize) -> String {
    let signature = modules[0]
        .split_once("@kernel(")
        .unwrap()
        .1
        .split_once(')')
        .unwrap()
        .0;
    let types: Vec<&str> = signature
        .split(", ")
        .map(|argument| argument.split_once(": ").unwrap().1)
        .collect();
    let (mut setup, mut arguments, mut checksums) = (String::new(), Vec::new(), String::new());
    for (k, memref) in types.iter().enumerate() {
        let sizes = shape(memref);
        let strides: Vec<usize> = (0..sizes.len())
            .map(|axis| sizes[axis + 1..].iter().product())
            .collect();
        let cells: usize = sizes.iter().product();
        let _ = write!(
            setup,
            "%n{k} = arith.constant {cells} : index
             %seed{k} = arith.constant {k} : i32
             %flat{k} = call @filled(%n{k}, %seed{k}) : (index, i32) -> memref<?xf32>
             %m{k} = memref.reinterpret_cast %flat{k} to offset: [0], sizes: {sizes:?}, strides: {strides:?} : memref<?xf32> to {memref}\n"
        );
        arguments.push(format!("%m{k}"));
        checksums +=
            &format!("call @print_checksum(%flat{k}, %n{k}) : (memref<?xf32>, index) -> ()\n");
    }
    let (mut kernels, mut calls) = (String::new(), String::new());
    let (arguments, types) = (arguments.join(", "), types.join(", "));
    for (k, module) in modules.iter().enumerate() {
        let function = &module[module.find("func.func").unwrap()..module.rfind('}').unwrap()];
        kernels += &function
            .replace("@kernel(", &format!("@kernel{k}("))
            .replacen(") {", ") attributes {no_inline} {", 1);
    }
    for (turn, k) in turns.iter().enumerate() {
        let _ = writeln!(
            calls,
            "%start{turn} = func.call @clock() : () -> i64
             func.call @kernel{k}({arguments}) : ({types}) -> ()
             func.call @print_time_since(%start{turn}) : (i64) -> ()"
        );
    }
    let driver = include_str!("driver.mlir")
        .replace("SETUP", &setup)
        .replace("RUNS", &runs.to_string())
        .replace("CALLS", &calls)
        .replace("CHECKSUMS", &checksums);
    kernels + &driver
}

/// A function of `count` nests, of the kind `chain`, `siblings` or `in-place`.
pub fn large(kind: &str, count: usize) -> String {
    const ARRAY: &str = "memref<64x64xf32>";
    let (arguments, nests): (Vec<usize>, Vec<(usize, usize)>) = match kind {
        "chain" => (vec![0, count], (0..count).map(|k| (k, k + 1)).collect()),
        "siblings" => (
            (0..=count).collect(),
            (0..count).map(|k| (0, k + 1)).collect(),
        ),
        _ => (vec![0], vec![(0, 0); count]),
    };
    let arguments: Vec<_> = arguments
        .iter()
        .map(|k| format!("%b{k}: {ARRAY}"))
        .collect();
    let mut text = format!(
        "module {{\n  func.func @kernel({}) {{\n    %c = arith.constant 0.5 : f32\n",
        arguments.join(", ")
    );
    for k in (1..count).filter(|_| kind == "chain") {
        let _ = writeln!(text, "    %b{k} = memref.alloc() : {ARRAY}");
    }
    for (source, target) in nests {
        let _ = writeln!(
            text,
            "    affine.for %i = 0 to 64 {{
      affine.for %j = 0 to 64 {{
        %v = affine.load %b{source}[%i, %j] : {ARRAY}
        %w = arith.addf %v, %c : f32
        affine.store %w, %b{target}[%i, %j] : {ARRAY}
      }}
    }}"
        );
    }
    text + "    return\n  }\n}\n"
}
