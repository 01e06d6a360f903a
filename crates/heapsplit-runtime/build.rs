//! Builds each runtime in `native/`, into one relocatable object per language, and the sampler
//! into a shared library too.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

#[path = "src/exports.rs"]
mod exports;

use exports::MALLOC_FAMILY;

/// A second definition of one of these would mix two allocators, so it must fail to link.
const STRONG_EXPORTS: usize = 4;

/// The functions that the preloaded sampler stands in front of.
const SAMPLED: [&str; 8] = [
    "malloc",
    "calloc",
    "realloc",
    "free",
    "aligned_alloc",
    "memalign",
    "posix_memalign",
    "_exit",
];

const PLATFORM: &str = "x86_64-unknown-linux-gnu";
/// A program may define the first of each pair for its own ends, but C reserves the second.
const RESERVED_NAMES: [(&str, &str); 3] = [
    ("bcmp", "memcmp"),
    ("getauxval", "__getauxval"),
    ("sigaction", "__sigaction"),
];

fn main() {
    println!("cargo::rerun-if-changed=native");
    let out = PathBuf::from(variable("OUT_DIR"));
    let mimalloc = (variable("TARGET") == PLATFORM).then(|| {
        write_manifest(&out);
        compile_mimalloc()
    });
    for runtime in ["heaps", "recorder"] {
        let whole = mimalloc.as_ref().map(|it| combine(runtime, it, &out));
        for (language, exports) in [("rust", &[][..]), ("c", MALLOC_FAMILY)] {
            let object = out.join(format!("{runtime}-{language}.o"));
            match &whole {
                Some(whole) => hide_symbols(whole, exports, &object),
                None => fs::write(object, []).expect("OUT_DIR is writable"),
            }
        }
        let stand_ins = out.join(format!("{runtime}-library.o"));
        match whole {
            Some(_) => compile_stand_ins(runtime, &stand_ins),
            None => fs::write(stand_ins, []).expect("OUT_DIR is writable"),
        }
    }
    let [object, library] = ["sampler.o", "sampler.so"].map(|it| out.join(it));
    if mimalloc.is_some() {
        hide_symbols(&compile("sampler", &out), &[], &object);
        link_sampler(&object, &library, &out);
    } else {
        for file in [object, library] {
            fs::write(file, []).expect("OUT_DIR is writable");
        }
    }
}

fn compile_stand_ins(runtime: &str, object: &Path) {
    run(c_compiler()
        .args([
            "-c",
            "-O2",
            "-g0",
            "-fPIC",
            "-fno-lto",
            "native/stand_ins.c",
        ])
        .arg(format!("-D{}", runtime.to_uppercase()))
        .arg("-o")
        .arg(object));
}

fn link_sampler(object: &Path, library: &Path, out: &Path) {
    let script = out.join("sampler.exports");
    let exports = format!("{{ global: {}; local: *; }};", SAMPLED.join("; "));
    fs::write(&script, exports).expect("OUT_DIR is writable");
    // Binding late would run the loader inside the allocator.
    run(c_compiler()
        .args([
            "-shared",
            "-Wl,-z,defs,-z,now,-z,nodelete,--gc-sections,--eh-frame-hdr,--build-id",
        ])
        .args(SAMPLED.map(|name| format!("-Wl,--defsym={name}=heapsplit_as_{name}")))
        .args(["-Xlinker", "--version-script", "-Xlinker"])
        .args([&script, object])
        .arg("-o")
        .arg(library));
}

fn c_compiler() -> Command {
    cc::Build::new().get_compiler().to_command()
}

fn write_manifest(out: &Path) {
    let here = variable("CARGO_MANIFEST_DIR");
    let paths = [
        ("{codec}", variable("DEP_HEAPSPLIT_CODEC_FOLDER")),
        ("{heaps}", variable("DEP_HEAPSPLIT_HEAPS_FOLDER")),
        ("{heaps-root}", format!("{here}/native/heaps/lib.rs")),
        ("{recorder-root}", format!("{here}/native/recorder/lib.rs")),
        ("{sampler-root}", format!("{here}/native/sampler/lib.rs")),
    ];
    let mut manifest = include_str!("native/manifest.toml")
        .replace("{rust-version}", &variable("CARGO_PKG_RUST_VERSION"));
    for (hole, path) in paths {
        let escaped = path.replace('\\', "\\\\").replace('"', "\\\"");
        manifest = manifest.replace(hole, &format!("\"{escaped}\""));
    }
    fs::write(out.join("Cargo.toml"), manifest).expect("OUT_DIR is writable");

    // The workspace's versions are preferred. An install without `--locked` may have fetched others.
    let lock = out.join("Cargo.lock");
    let is_usable = fs::copy("../../Cargo.lock", &lock).is_ok()
        && (cargo("fetch", out).output()).is_ok_and(|it| it.status.success());
    if !is_usable {
        _ = fs::remove_file(lock);
    }
}

/// Cargo has no stable way to depend on a static library, so it is run again. It needs no network,
/// since this crate depends on all that the runtimes do.
fn cargo(subcommand: &str, out: &Path) -> Command {
    let mut cargo = Command::new(variable("CARGO"));
    cargo
        .args([
            subcommand,
            "--offline",
            "--target",
            PLATFORM,
            "--manifest-path",
        ])
        .arg(out.join("Cargo.toml"))
        .env("CARGO_TARGET_DIR", out.join("target"))
        .env("CARGO_BUILD_BUILD_DIR", out.join("target"))
        // The objects go into other programs, so the flags for this one must not reach them.
        .env("CARGO_ENCODED_RUSTFLAGS", "--cap-lints=allow")
        .env_remove("RUSTC_WORKSPACE_WRAPPER");
    cargo
}

fn compile_mimalloc() -> PathBuf {
    let include = PathBuf::from(variable("DEP_MIMALLOC_INCLUDE"));
    // The benchmark builds a plain mimalloc from these.
    println!("cargo::rustc-env=MIMALLOC_INCLUDE={}", include.display());
    let mut objects = cc::Build::new()
        .include(&include)
        .file("native/mimalloc/all.c")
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
        // Address space counts against `ulimit -v` and fills core files, so take it 64 MiB at a time.
        .define("MI_DEFAULT_ARENA_RESERVE", "65536")
        .compile_intermediates();
    objects.pop().expect("one source gives one object")
}

fn compile(runtime: &str, out: &Path) -> PathBuf {
    let ours = out.join(format!("heapsplit_{runtime}.o"));
    run(cargo("rustc", out)
        .args(["--profile=runtime", "--example", runtime])
        // This keeps the bindings' build script from compiling a second mimalloc.
        .arg(format!(
            "--config=target.{PLATFORM}.mimalloc.rustc-link-lib=[]"
        ))
        .arg("--")
        .arg(format!("--emit=obj={}", ours.display())));
    ours
}

fn combine(runtime: &str, mimalloc: &Path, out: &Path) -> PathBuf {
    let (ours, whole) = (
        compile(runtime, out),
        out.join(format!("{runtime}-whole.o")),
    );
    run(c_compiler()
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
            .args(
                RESERVED_NAMES.map(|(ours, reserved)| format!("--redefine-sym={ours}={reserved}")),
            )
            // The linker keeps one group of this name, and a Rust program has its own.
            .arg("--redefine-sym=DW.ref.rust_eh_personality=DW.ref.heapsplit_personality")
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
