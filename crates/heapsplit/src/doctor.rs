//! `heapsplit doctor`: what each way of using heapsplit needs, and how to get it.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, anyhow, ensure};
use heapsplit_build::Llvm;
use heapsplit_build::cc::Toolchain;
use heapsplit_runtime::{Language, Runtime};

use crate::files;

/// A flow's title, and what was found for each prerequisite.
type Flow = (&'static str, Vec<(&'static str, Result<String>)>);

pub(crate) fn run() -> Result<()> {
    let toolchain = Toolchain::find();
    let flows: [Flow; 4] = [
        (
            "Recording and running",
            vec![("platform", platform()), ("address space", address_space())],
        ),
        ("Rust: cargo heapsplit", rust()),
        ("C and C++: heapsplit cc", c_and_cxx(&toolchain)),
        ("Optional", optional(toolchain.as_ref().ok())),
    ];
    files::print(|out| {
        for (title, checks) in &flows {
            writeln!(out, "{title}")?;
            for (name, result) in checks {
                match result {
                    Ok(found) => writeln!(out, "  ok       {name}: {found}")?,
                    Err(problem) => writeln!(out, "  missing  {name}: {problem:#}")?,
                }
            }
        }
        Ok(())
    })?;
    let [running, rust, c, _] = flows.map(|(_, checks)| checks.iter().all(|it| it.1.is_ok()));
    ensure!(running && (rust || c), "not ready to build in any language");
    Ok(())
}

fn platform() -> Result<String> {
    let runtime = Runtime::Heaps.object(Language::C);
    runtime
        .map(|_| "x86-64 Linux with glibc".into())
        .context("the runtime needs x86-64 Linux with glibc")
}

fn address_space() -> Result<String> {
    let read = |path| fs::read_to_string(path).unwrap_or_default();
    let limits = read("/proc/self/limits");
    let limit = limits
        .lines()
        .find_map(|line| line.strip_prefix("Max address space"));
    ensure!(
        limit.is_none_or(|it| it.trim_start().starts_with("unlimited")),
        "the recorder reserves terabytes that it never uses; run `ulimit -v unlimited`"
    );
    ensure!(
        read("/proc/sys/vm/overcommit_memory").trim() != "2",
        "the recorder reserves terabytes that it never uses; run `sysctl vm.overcommit_memory=0`"
    );
    Ok("not limited".into())
}

fn rust() -> Vec<(&'static str, Result<String>)> {
    let rustup = "install Rust with rustup";
    vec![
        ("cargo", version_of("cargo", rustup)),
        ("rustc", version_of("rustc", rustup)),
        (
            "libLLVM",
            Llvm::for_rust()
                .map(|it| format!("LLVM {}", it.version()))
                .map_err(Into::into),
        ),
        (
            "linker",
            version_of("cc", "install a C compiler (on Debian: apt install gcc)"),
        ),
    ]
}

fn c_and_cxx(
    toolchain: &Result<Toolchain, heapsplit_build::Error>,
) -> Vec<(&'static str, Result<String>)> {
    let toolchain = match toolchain {
        Ok(toolchain) => toolchain,
        Err(error) => return vec![("clang", Err(anyhow!("{error}")))],
    };
    let lld = toolchain.lld().map_err(Into::into);
    let llvm = toolchain.llvm().map_err(Into::into).and_then(|llvm| {
        let (found, needed) = (llvm.version(), toolchain.version());
        ensure!(
            found >= needed,
            "LLVM {found} is older than clang (on Debian: apt install libllvm{needed})"
        );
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

fn optional(toolchain: Option<&Toolchain>) -> Vec<(&'static str, Result<String>)> {
    let with_clang = || toolchain.context("install clang first");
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
            pages.context("the kernel needs CONFIG_PROC_PAGE_MONITOR, and /proc mounted"),
        ),
    ]
}

fn version_of(program: impl AsRef<Path>, remedy: &str) -> Result<String> {
    let program = program.as_ref();
    let output = Command::new(program)
        .arg("--version")
        .output()
        .ok()
        .filter(|it| it.status.success());
    let output = output.with_context(|| format!("cannot run {}; {remedy}", program.display()))?;
    Ok(String::from_utf8_lossy(&output.stdout)
        .lines()
        .next()
        .unwrap_or_default()
        .to_owned())
}

/// clang prints a file's bare name if it does not have it.
fn clang_file(toolchain: &Toolchain, name: &str, package: &str) -> Result<String> {
    let output = Command::new(toolchain.clang())
        .arg(format!("-print-file-name={name}"))
        .output()?;
    let path = String::from_utf8_lossy(&output.stdout).trim().to_owned();
    ensure!(
        Path::new(&path).is_absolute(),
        "clang has no {name} (on Debian: apt install {package})"
    );
    Ok(name.to_owned())
}
