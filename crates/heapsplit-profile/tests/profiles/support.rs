//! Building and profiling the workload, and comparing profiles.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use heapsplit_profile::{Binary, Context, Frame, Profile, demangle, read};
use tempfile::TempDir;

pub const WORKLOAD: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/workload.cpp");
pub const DEBUG_INFO: &str = "-gmlt -fdebug-info-for-profiling";
const COMMON: &str = "-O2 -Wall -Wextra -Werror -pthread -fuse-ld=lld -Wl,--build-id \
    -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer -fno-optimize-sibling-calls";

/// Runs `command`, and returns its standard output.
pub fn run(command: &mut Command) -> Vec<u8> {
    let output = command
        .output()
        .unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    assert!(
        output.status.success(),
        "{command:?}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    output.stdout
}

/// A build of the workload, with the profile of one run.
pub struct Recording {
    program: Vec<u8>,
    pub binary: Binary,
    pub data: Vec<u8>,
}

pub static MEMPROF: LazyLock<Recording> =
    LazyLock::new(|| Recording::memprof(&format!("{DEBUG_INFO} -no-pie")));
pub static VALGRIND: LazyLock<Recording> =
    LazyLock::new(|| Recording::valgrind("-pie", &["--num-callers=100"]));

impl Recording {
    pub fn memprof(flags: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let program = compile(folder.path(), &format!("-fmemory-profile {flags}"));
        let data = run(Command::new(&program).env("MEMPROF_OPTIONS", "log_path=stdout"));
        Self::new(&program, data)
    }

    pub fn valgrind(flags: &str, options: &[&str]) -> Self {
        let folder = TempDir::new().unwrap();
        // Older Valgrinds misread clang's DWARF 5.
        let program = compile(folder.path(), &format!("-gdwarf-4 {flags}"));
        let mut valgrind = Command::new("valgrind");
        valgrind
            .args(["--tool=dhat", "--dhat-out-file=out.json"])
            .args(options)
            .arg(&program);
        run(valgrind.current_dir(&folder));
        Self::new(&program, fs::read(folder.path().join("out.json")).unwrap())
    }

    fn new(program: &Path, data: Vec<u8>) -> Self {
        Self {
            program: fs::read(program).unwrap(),
            binary: Binary::open(program).unwrap(),
            data,
        }
    }

    pub fn profile(&self) -> Profile {
        read(&self.data, Some(&self.binary)).unwrap()
    }

    /// Has LLVM symbolise `raw` against this program, and returns its indexed file and YAML.
    pub fn through_llvm(&self, raw: &[u8], options: &[&str]) -> (Vec<u8>, Vec<u8>) {
        let folder = TempDir::new().unwrap();
        fs::write(folder.path().join("program"), &self.program).unwrap();
        llvm_merge(
            folder.path(),
            raw,
            &[&["--profiled-binary=program"], options].concat(),
        )
    }
}

/// Runs `llvm-profdata merge` on `input`, and returns the indexed file and its YAML.
pub fn llvm_merge(folder: &Path, input: &[u8], options: &[&str]) -> (Vec<u8>, Vec<u8>) {
    fs::write(folder.join("input"), input).unwrap();
    let profdata = |arguments: &[&str]| {
        run(Command::new("llvm-profdata-22")
            .args(arguments)
            .current_dir(folder))
    };
    profdata(&[&["merge", "input", "-o", "indexed"], options].concat());
    (
        fs::read(folder.join("indexed")).unwrap(),
        profdata(&["show", "--memory", "indexed"]),
    )
}

fn compile(folder: &Path, flags: &str) -> PathBuf {
    let program = folder.join("workload");
    let flags = COMMON.split_whitespace().chain(flags.split_whitespace());
    run(Command::new("clang++-22")
        .args(flags)
        .arg(WORKLOAD)
        .arg("-o")
        .arg(&program));
    program
}

pub type Stack = Vec<(u64, u32, u32, bool)>;

/// A context's frames, without those outside the binary, which LLVM drops.
pub fn inside(profile: &Profile, context: Context<'_>) -> Stack {
    let frames = context
        .stack()
        .iter()
        .map(|&index| profile.frames()[index as usize]);
    let frames = frames.filter(|&frame| frame != Frame::OUTSIDE);
    frames
        .map(|frame| {
            (
                frame.function,
                frame.line_offset,
                frame.column,
                frame.inline,
            )
        })
        .collect()
}

/// Each stack that reaches the binary, with the measures that all MemProf formats hold.
pub fn summary(profile: &Profile) -> BTreeMap<Stack, String> {
    let mut rows = BTreeMap::new();
    for context in profile.contexts() {
        let stack = inside(profile, context);
        let measures = (
            context.count(),
            context.bytes(),
            context.lifetime(),
            context.density(),
        );
        assert!(stack.is_empty() || rows.insert(stack, format!("{measures:?}")).is_none());
    }
    rows
}

/// The one context that allocated `bytes` bytes.
pub fn context_of(profile: &Profile, bytes: u64) -> Context<'_> {
    let found: Vec<_> = profile
        .contexts()
        .filter(|context| context.bytes() == bytes)
        .collect();
    assert_eq!(found.len(), 1, "contexts of {bytes} bytes in {profile:?}");
    found[0]
}

/// The functions of the context that allocated `bytes` bytes, with `?` for outside frames.
pub fn functions(profile: &Profile, bytes: u64) -> String {
    let name = |&index: &u32| {
        let name = profile.function_name(profile.frames()[index as usize].function);
        demangle(name.unwrap_or("?"))
            .split('(')
            .next()
            .unwrap()
            .to_owned()
    };
    context_of(profile, bytes)
        .stack()
        .iter()
        .map(name)
        .collect::<Vec<_>>()
        .join(" ")
}

pub fn has_note(profile: &Profile, text: &str) -> bool {
    profile.notes().any(|note| note.contains(text))
}

#[track_caller]
pub fn assert_refused(data: &[u8], binary: Option<&Binary>, cause: &str) {
    let message = read(data, binary)
        .expect_err("the profile was accepted")
        .to_string();
    assert!(message.contains(cause), "{message}");
}

pub fn stored(profile: &Profile) -> Vec<u8> {
    let mut data = Vec::new();
    profile.write(&mut data).unwrap();
    data
}

pub fn word(data: &[u8], offset: usize) -> usize {
    u64::from_le_bytes(data[offset..][..8].try_into().unwrap()) as usize
}

pub fn set_word(data: &mut [u8], offset: usize, value: usize) {
    data[offset..][..8].copy_from_slice(&(value as u64).to_le_bytes());
}
