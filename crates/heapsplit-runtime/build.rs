//! Builds each runtime in `native/`, with mimalloc, into one relocatable object per language.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

#[path = "src/exports.rs"]
mod exports;

use exports::MALLOC_FAMILY;

/// A second definition of one of these would mix two allocators, so it must fail to link.
const STRONG_EXPORTS: usize = 4;

fn main() {
    println!("cargo::rerun-if-changed=native");
    let out = PathBuf::from(variable("OUT_DIR"));
    let mimalloc = (variable("TARGET") == "x86_64-unknown-linux-gnu").then(compile_mimalloc);
    for runtime in ["heaps", "recorder"] {
        let whole = mimalloc.as_ref().map(|it| combine(runtime, it, &out));
        for (language, exports) in [("rust", &[][..]), ("c", MALLOC_FAMILY)] {
            let object = out.join(format!("{runtime}-{language}.o"));
            match &whole {
                Some(whole) => hide_symbols(whole, exports, &object),
                None => fs::write(object, []).expect("OUT_DIR is writable"),
            }
        }
    }
}

fn compile_mimalloc() -> PathBuf {
    let include = PathBuf::from(variable("DEP_MIMALLOC_INCLUDE"));
    let mut objects = cc::Build::new()
        .include(&include)
        .file("native/mimalloc.c")
        .opt_level(2)
        .debug(false)
        .pic(true)
        .warnings(false)
        .inherit_rustflags(false)
        .flag("-fno-lto")
        .flag("-fvisibility=hidden")
        .flag("-ftls-model=initial-exec")
        .flag("-fno-builtin-malloc")
        .define("NDEBUG", None)
        .define("MI_DEBUG", "0")
        .define("MI_PROFILE", "0")
        .define("MI_NO_CXX_NEW_HANDLER", "1")
        // Leave huge pages to the system's policy, as glibc does, and purge in small pieces.
        .define("MI_NO_THP", "1")
        .define("MI_DEFAULT_ALLOW_THP", "1")
        .compile_intermediates();
    objects.pop().expect("one source gives one object")
}

/// Link-time optimisation folds `core` into the object, so that it needs only libc.
fn combine(runtime: &str, mimalloc: &Path, out: &Path) -> PathBuf {
    let ours = out.join(format!("heapsplit_{runtime}.o"));
    run(Command::new(variable("RUSTC"))
        .args([
            "--edition=2024",
            "--crate-type=staticlib",
            "--cap-lints=allow",
        ])
        .args([
            "-Copt-level=3",
            "-Cpanic=abort",
            "-Clto",
            "-Ccodegen-units=1",
        ])
        // Without `link`, rustc skips the optimisation.
        .args(["--emit=link,obj", "--target", &variable("TARGET")])
        .arg(format!("--crate-name=heapsplit_{runtime}"))
        .arg(format!("native/{runtime}/lib.rs"))
        .arg("--out-dir")
        .arg(out));
    let whole = out.join(format!("{runtime}-whole.o"));
    run(cc::Build::new()
        .get_compiler()
        .to_command()
        .args(["-r", "-nostdlib", "-o"])
        .args([&whole, &ours, mimalloc]));
    whole
}

/// Local symbols cannot clash with a program's own `core` or mimalloc.
fn hide_symbols(whole: &Path, exports: &[&str], object: &Path) {
    println!("cargo::rerun-if-env-changed=OBJCOPY");
    let kept = exports.iter().chain(&["heapsplit_*"]);
    let weak = exports.iter().skip(STRONG_EXPORTS);
    run(
        Command::new(env::var_os("OBJCOPY").unwrap_or("objcopy".into()))
            .args(["--wildcard", "--strip-debug"])
            .args(kept.map(|name| format!("--keep-global-symbol={name}")))
            .args(weak.map(|name| format!("--weaken-symbol={name}")))
            .args([whole, object]),
    );
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("cargo sets {name}"))
}

fn run(command: &mut Command) {
    match command.status() {
        Ok(status) => assert!(status.success(), "{command:?} failed"),
        Err(error) => panic!("cannot run {command:?}: {error}; install a C compiler and binutils"),
    }
}
