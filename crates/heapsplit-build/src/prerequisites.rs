//! What each way of using heapsplit needs, and how to get it.

use std::fs;
use std::path::Path;
use std::process::Command;

use heapsplit_runtime::{Language, Runtime};

use crate::cc::Toolchain;
use crate::{Error, Llvm};

/// What was found, or else what is wrong and how to mend it. Either is an answer for the user.
pub type Finding = Result<String, String>;
/// The name of each prerequisite, with its finding.
pub type Checks = Vec<(&'static str, Finding)>;

/// The state of this machine.
pub struct Prerequisites {
    /// For recording and running any program.
    pub running: Checks,
    /// For building Rust.
    pub rust: Checks,
    /// For building C and C++.
    pub c_and_cxx: Checks,
    /// For other profilers, and for measuring.
    pub optional: Checks,
}

impl Prerequisites {
    /// Looks for each.
    pub fn check() -> Self {
        let toolchain = Toolchain::find();
        Self {
            running: vec![("platform", platform()), ("address space", address_space())],
            rust: rust(),
            c_and_cxx: c_and_cxx(&toolchain),
            optional: optional(toolchain.as_ref().ok()),
        }
    }

    /// Whether programs in at least one language can be built and run.
    pub fn can_build(&self) -> bool {
        let are_met = |checks: &Checks| checks.iter().all(|it| it.1.is_ok());
        are_met(&self.running) && (are_met(&self.rust) || are_met(&self.c_and_cxx))
    }
}

fn require(holds: bool, problem: impl Into<String>) -> Result<(), String> {
    holds.then_some(()).ok_or_else(|| problem.into())
}

/// The error with each of its causes.
fn in_words(error: &Error) -> String {
    let causes = std::iter::successors(Some(error as &dyn std::error::Error), |it| it.source());
    causes
        .map(|it| it.to_string())
        .collect::<Vec<_>>()
        .join(": ")
}

fn platform() -> Finding {
    let runtime = Runtime::Heaps.object(Language::C);
    runtime
        .map(|_| "x86-64 Linux with glibc".into())
        .ok_or_else(|| "the runtime needs x86-64 Linux with glibc".to_owned())
}

fn address_space() -> Finding {
    let read = |path| fs::read_to_string(path).unwrap_or_default();
    let limits = read("/proc/self/limits");
    let limit = limits
        .lines()
        .find_map(|line| line.strip_prefix("Max address space"));
    require(
        limit.is_none_or(|it| it.trim_start().starts_with("unlimited")),
        "the recorder reserves terabytes that it never uses; run `ulimit -v unlimited`",
    )?;
    require(
        read("/proc/sys/vm/overcommit_memory").trim() != "2",
        "the recorder reserves terabytes that it never uses; run `sysctl vm.overcommit_memory=0`",
    )?;
    Ok("not limited".into())
}

fn rust() -> Checks {
    let rustup = "install Rust with rustup";
    vec![
        ("cargo", version_of("cargo", rustup)),
        ("rustc", version_of("rustc", rustup)),
        (
            "libLLVM",
            Llvm::for_rust()
                .map(|it| format!("LLVM {}", it.version()))
                .map_err(|it| in_words(&it)),
        ),
        (
            "linker",
            version_of("cc", "install a C compiler (on Debian: apt install gcc)"),
        ),
    ]
}

fn c_and_cxx(toolchain: &Result<Toolchain, Error>) -> Checks {
    let toolchain = match toolchain {
        Ok(toolchain) => toolchain,
        Err(error) => return vec![("clang", Err(in_words(error)))],
    };
    let lld = toolchain.lld().map_err(|it| in_words(&it));
    let llvm = toolchain
        .llvm()
        .map_err(|it| in_words(&it))
        .and_then(|llvm| {
            let (found, needed) = (llvm.version(), toolchain.version());
            require(
                found >= needed,
                format!(
                    "LLVM {found} is older than clang (on Debian: apt install libllvm{needed})"
                ),
            )?;
            Ok(format!("LLVM {found}"))
        });
    vec![
        (
            "clang",
            version_of(toolchain.clang(), "install clang again"),
        ),
        (
            "lld",
            lld.and_then(|it| version_of(it, "install lld again")),
        ),
        ("libLLVM", llvm),
        ("C++ library", clang_file(toolchain, "libstdc++.so", "g++")),
    ]
}

fn optional(toolchain: Option<&Toolchain>) -> Checks {
    let with_clang = || toolchain.ok_or_else(|| "install clang first".to_owned());
    let profiler = with_clang().and_then(|it| {
        let package = format!("libclang-rt-{}-dev", it.version());
        clang_file(it, "libclang_rt.memprof.a", &package)
            .or_else(|_| clang_file(it, "libclang_rt.memprof-x86_64.a", &package))
    });
    let pages = Path::new("/proc/self/clear_refs")
        .exists()
        .then(|| "/proc/PID/clear_refs".into());
    vec![
        ("LLVM's own profiler", profiler),
        (
            "Valgrind, for DHAT and instruction counts",
            version_of("valgrind", "on Debian: apt install valgrind"),
        ),
        (
            "page counts, for `compare`",
            pages.ok_or_else(|| {
                "the kernel needs CONFIG_PROC_PAGE_MONITOR, and /proc mounted".to_owned()
            }),
        ),
    ]
}

fn version_of(program: impl AsRef<Path>, remedy: &str) -> Finding {
    let program = program.as_ref();
    let output = Command::new(program)
        .arg("--version")
        .output()
        .ok()
        .filter(|it| it.status.success());
    let output = output.ok_or_else(|| format!("cannot run {}; {remedy}", program.display()))?;
    Ok(String::from_utf8_lossy(&output.stdout)
        .lines()
        .next()
        .unwrap_or_default()
        .to_owned())
}

/// clang prints a file's bare name if it does not have it.
fn clang_file(toolchain: &Toolchain, name: &str, package: &str) -> Finding {
    let output = Command::new(toolchain.clang())
        .arg(format!("-print-file-name={name}"))
        .output()
        .map_err(|it| it.to_string())?;
    let path = String::from_utf8_lossy(&output.stdout).trim().to_owned();
    require(
        Path::new(&path).is_absolute(),
        format!("clang has no {name} (on Debian: apt install {package})"),
    )?;
    Ok(name.to_owned())
}
