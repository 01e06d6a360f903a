//! The Khronos tools, and the checks that most tests share.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use spirv_inline::{Options, Output, Reason};

use crate::vulkan;

/// Runs a tool in a scratch directory holding `input` as `name`. Returns the file `out`.
fn tool(program: &str, arguments: &str, name: &str, input: &[u8]) -> Result<Vec<u8>, String> {
    let scratch = tempfile::tempdir().unwrap();
    fs::write(scratch.path().join(name), input).unwrap();
    let output = Command::new(program)
        .current_dir(scratch.path())
        .args(arguments.split_whitespace())
        .arg(name)
        .output()
        .unwrap_or_else(|error| panic!("{program} (see scripts/debian-packages.txt): {error}"));
    match output.status.success() {
        true => Ok(fs::read(scratch.path().join("out")).unwrap_or_default()),
        false => Err(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into()),
    }
}

pub fn assemble(text: &str) -> Vec<u8> {
    tool(
        "spirv-as",
        "--target-env spv1.3 -o out",
        "in",
        text.as_bytes(),
    )
    .unwrap_or_else(|log| panic!("{log}{text}"))
}

pub fn try_compile(stage: &str, flags: &str, source: &str) -> Result<Vec<u8>, String> {
    let (arguments, name) = (format!("-V {flags} -o out"), format!("in.{stage}"));
    tool("glslangValidator", &arguments, &name, source.as_bytes())
}

pub fn compile(stage: &str, flags: &str, source: &str) -> Vec<u8> {
    try_compile(stage, flags, source).unwrap_or_else(|log| panic!("{log}{source}"))
}

pub fn optimise(passes: &str, module: &[u8]) -> Vec<u8> {
    tool("spirv-opt", &format!("{passes} -o out"), "in", module).unwrap()
}

pub fn disassemble(module: &[u8]) -> String {
    String::from_utf8(tool("spirv-dis", "--no-indent -o out", "in", module).unwrap()).unwrap()
}

pub fn validate(module: &[u8]) -> Result<(), String> {
    tool("spirv-val", "", "in", module).map(drop)
}

pub fn case_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/cases")
        .join(name)
}

/// Builds a file from `tests/cases`. `flags` apply to GLSL.
pub fn case(name: &str, flags: &str) -> Vec<u8> {
    let text = fs::read_to_string(case_path(name)).unwrap();
    match name.rsplit_once('.').unwrap().1 {
        "spvasm" => assemble(&text),
        stage => compile(stage, flags, &text),
    }
}

pub fn words(module: &[u8]) -> Vec<u32> {
    module
        .as_chunks()
        .0
        .iter()
        .copied()
        .map(u32::from_le_bytes)
        .collect()
}

pub fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// The offset of each instruction.
pub fn offsets(words: &[u32]) -> Vec<usize> {
    let next = |&at: &usize| Some(at + (words[at] >> 16) as usize).filter(|&at| at < words.len());
    std::iter::successors(Some(5), next).collect()
}

/// A valid output, and its disassembly.
pub struct Inlined {
    pub output: Output,
    pub text: String,
}

impl Inlined {
    /// The lines that contain `pattern`.
    pub fn lines(&self, pattern: &str) -> Vec<&str> {
        self.text
            .lines()
            .filter(|line| line.contains(pattern))
            .collect()
    }

    pub fn count(&self, pattern: &str) -> usize {
        self.lines(pattern).len()
    }

    /// The words after `=` in the line that defines `id`.
    pub fn definition(&self, id: &str) -> Vec<&str> {
        let line = self
            .text
            .lines()
            .find(|line| line.starts_with(&format!("{id} = ")));
        line.unwrap_or_else(|| panic!("no {id} in\n{}", self.text))
            .split(' ')
            .skip(2)
            .collect()
    }

    pub fn reasons(&self) -> Vec<Reason> {
        self.output
            .report()
            .kept_calls()
            .iter()
            .map(|call| call.reason())
            .collect()
    }
}

/// Inlines a valid module, and checks that the output is valid.
pub fn inline_with(module: &[u8], options: &Options) -> Inlined {
    validate(module).unwrap_or_else(|log| panic!("the test's input is invalid: {log}"));
    let output = spirv_inline::inline_with(module, options).unwrap();
    let text = disassemble(output.bytes());
    validate(output.bytes()).unwrap_or_else(|log| panic!("{log}\n{text}"));
    Inlined { output, text }
}

pub fn inline(module: &[u8]) -> Inlined {
    inline_with(module, &Options::new())
}

/// A compute shader that replaces each buffer element `x` with `%f(x)`.
pub fn shader(annotations: &str, functions: &str) -> Vec<u8> {
    let template = fs::read_to_string(case_path("map.spvasm.in")).unwrap();
    assemble(&(template.replace("; annotations", annotations) + functions))
}

/// Checks that inlining removes every call from a [`shader`], and that it computes `expected`.
pub fn check_values(module: &[u8], expected: impl Fn(u32) -> u32) -> Inlined {
    let inlined = inline(module);
    assert_eq!(inlined.count("OpFunctionCall"), 0);
    let input: Vec<u32> = (0..vulkan::ELEMENTS as u32).collect();
    let expected: Vec<u32> = input.iter().copied().map(expected).collect();
    assert_eq!(
        vulkan::run(inlined.output.bytes(), &input),
        expected,
        "{}",
        inlined.text
    );
    inlined
}
