//! `heapsplit cc` and `heapsplit c++`: a compiler driver.
//!
//! It runs clang, which runs this program again as its linker.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use clap::Parser;
use heapsplit_build::cc::{Link, Merged, Product, Toolchain, prepare};
use heapsplit_llvm::{Allocators, Delivery};
use heapsplit_runtime::{HEADER, LINK_ARGUMENTS, Language};

use crate::pipeline::{Mode, Pipeline, SplitArgs};
use crate::{files, tell};

/// Holds the driver's own options while clang runs, each after `SEPARATOR`.
const OPTIONS_VARIABLE: &str = "HEAPSPLIT_LINKING";
const SEPARATOR: u8 = 0x1f;
/// In instructions. With its libraries outside the module, a tenth of a small program is too little.
const LEAST_GROWTH_CAP: u64 = 10_000;

pub(crate) const EXAMPLES: &str = "\
Examples:
  make CC=\"heapsplit cc --record\" CXX=\"heapsplit c++ --record\" && ./app
  make clean
  make CC=\"heapsplit cc --use heapsplit.profile\" CXX=\"heapsplit c++ --use heapsplit.profile\"

Put heapsplit's options first: everything from the first other argument on goes to clang.
HEAPSPLIT_CLANG and HEAPSPLIT_LLD choose the tools.";

#[derive(Parser)]
#[command(disable_version_flag = true, group = clap::ArgGroup::new("mode").required(true).multiple(true))]
pub(crate) struct Args {
    /// Build a program that writes heapsplit.profile when it ends
    #[arg(long, group = "mode", conflicts_with_all = ["profiles", "no_hints"])]
    record: bool,
    /// Split the heap by this profile, ours or LLVM's; a relative path is also sought in parent folders
    #[arg(long = "use", value_name = "PROFILE", group = "mode")]
    profiles: Vec<PathBuf>,
    /// The profiled executable, needed for LLVM's raw profiles
    #[arg(long, value_name = "FILE", requires = "profiles")]
    binary: Option<PathBuf>,
    /// Build on the same allocator but unsplit, as the baseline for `heapsplit compare`
    #[arg(long, group = "mode")]
    no_hints: bool,
    /// Estimate the gain, and leave out the heaps that are not expected to pay [default: keep all]
    #[arg(long, conflicts_with = "all_heaps")]
    paying_heaps: bool,
    /// Print heapsplit.h, which is also on the include path of every compilation
    #[arg(long, group = "mode")]
    print_header: bool,
    /// Keep the tcmalloc that the program links, and pass it hints through `operator new`
    #[arg(long)]
    tcmalloc: bool,
    /// The arguments for clang
    #[arg(
        value_name = "COMPILER-ARGUMENTS",
        trailing_var_arg = true,
        allow_hyphen_values = true
    )]
    arguments: Vec<OsString>,
    #[command(flatten)]
    split: SplitArgs,
}

pub(crate) fn run(args: &Args, cxx: bool) -> Result<()> {
    if args.print_header {
        return files::print(|out| out.write_all(HEADER.as_bytes()));
    }
    let toolchain = Toolchain::find()?;
    let this = env::current_exe().context("cannot find heapsplit's own executable")?;
    let mut clang = toolchain.compiler(cxx, &args.arguments, &this, install_header().as_deref());
    let given: Vec<_> = env::args_os().skip(2).collect();
    let options = given[..given.len() - args.arguments.len()].iter();
    let options = options.flat_map(|it| [&[SEPARATOR], it.as_bytes()].concat());
    clang.env(OPTIONS_VARIABLE, OsString::from_vec(options.collect()));
    Err(clang.exec()).with_context(|| format!("cannot run {}", toolchain.clang().display()))
}

/// Dependency files name the header, so it needs a lasting place.
fn install_header() -> Option<PathBuf> {
    let folder = |name| {
        env::var_os(name)
            .map(PathBuf::from)
            .filter(|it| it.is_absolute())
    };
    let cache = folder("XDG_CACHE_HOME").or_else(|| Some(folder("HOME")?.join(".cache")))?;
    let include = cache.join("heapsplit").join(env!("CARGO_PKG_VERSION"));
    let header = include.join("heapsplit.h");
    if !fs::read(&header).is_ok_and(|it| it == HEADER.as_bytes()) {
        fs::create_dir_all(&include).ok()?;
        files::write(&header, |out| out.write_all(HEADER.as_bytes())).ok()?;
    }
    Some(include)
}

/// Links, if clang started this process as its linker.
pub(crate) fn as_linker() -> Option<Result<()>> {
    let options = env::var_os(OPTIONS_VARIABLE)?.into_vec();
    // The empty word before the first separator stands for the program's name.
    let words = options.split(|&byte| byte == SEPARATOR);
    let args = Args::parse_from(words.map(|word| OsString::from_vec(word.to_vec())));
    Some(link(&args, &env::args_os().skip(1).collect::<Vec<_>>()))
}

fn link(args: &Args, arguments: &[OsString]) -> Result<()> {
    let toolchain = Toolchain::find()?;
    let link = Link::new(&toolchain, arguments)?;
    let name = link.output().display().to_string();
    let merged = match link.product() {
        Product::Executable => link.merge()?,
        Product::Answer => return Ok(link.as_given()?),
        _ => {
            tell(format_args!(
                "note: {name} is a library, so it is linked as it is; its callers pass it hints"
            ));
            return Ok(link.as_given()?);
        }
    };
    let Some(merged) = merged else {
        link.as_given()?;
        tell(format_args!(
            "warning: no input of {name} is bitcode, so it is linked as it is; \
             compile its sources with `heapsplit cc` too, and without -fno-lto"
        ));
        return Ok(());
    };
    split(args, &toolchain, &link, &merged).with_context(|| name.clone())?;
    tell_next_step(args, &link, &merged, &name);
    Ok(())
}

fn split(args: &Args, toolchain: &Toolchain, link: &Link, merged: &Merged) -> Result<()> {
    let profiles: Vec<_> = args.profiles.iter().map(|it| find_upwards(it)).collect();
    let options = SplitArgs {
        binary: args.binary.as_deref().map(find_upwards),
        // A build also links tools and tests that the profile never saw.
        allow_empty: true,
        // The estimate misses what an interpreter with a garbage collector gains.
        all_heaps: !args.paying_heaps,
        least_cap: LEAST_GROWTH_CAP,
        ..args.split.clone()
    };
    let mode = match (args.record, args.no_hints) {
        (true, _) => Mode::Record,
        (_, true) => Mode::NoHints,
        _ => Mode::Use(&options, &profiles),
    };
    let runtime = mode
        .runtime()
        .object(Language::C)
        .context("only x86-64 Linux with glibc is supported")?;
    let tcmalloc = args.keeps_tcmalloc();
    let llvm = toolchain.llvm()?;
    let pipeline = Pipeline {
        llvm: &llvm,
        name: &link.output().display().to_string(),
        allocators: if tcmalloc {
            Allocators::new()
        } else {
            Allocators::new().with_library_calls()
        },
        delivery: if tcmalloc {
            Delivery::HotColdNew
        } else {
            Delivery::Runtime
        },
    };
    let text = prepare(&pipeline.optimise(llvm.parse(merged.bitcode())?, None)?);
    check_module(&text, tcmalloc)?;
    let object = pipeline.compile(&text, mode)?;
    if tcmalloc {
        let linked = link.finish(merged, &[&object], &[], true);
        return linked.context("--tcmalloc needs a library that defines `operator new(size_t, __hot_cold_t)`, as Google's TCMalloc does");
    }
    Ok(link.finish(merged, &[&object, runtime], LINK_ARGUMENTS, false)?)
}

impl Args {
    /// Recording always needs our own allocator.
    fn keeps_tcmalloc(&self) -> bool {
        self.tcmalloc && !self.record
    }
}

/// Recursive make and CMake link in other folders than the one where the user typed the path.
fn find_upwards(path: &Path) -> PathBuf {
    let here = env::current_dir().unwrap_or_default();
    let mut above = here.ancestors().skip(1).map(|folder| folder.join(path));
    above
        .find(|it| !path.exists() && it.is_file())
        .unwrap_or_else(|| path.to_owned())
}

fn check_module(text: &[u8], keeps_allocator: bool) -> Result<()> {
    let has = |line: &[u8], part: &[u8]| line.windows(part.len()).any(|it| it == part);
    for line in text.split(|&byte| byte == b'\n') {
        // lld writes a ThinLTO module over the merged one.
        if line.starts_with(b"source_filename") && !has(line, b"\"ld-temp.o\"") {
            bail!(
                "an input was compiled with -flto=thin; compile it with `heapsplit cc`, or with -fno-lto"
            );
        }
        ensure!(
            keeps_allocator || !(line.starts_with(b"define ") && has(line, b" @malloc(")),
            "the program defines its own malloc, which heapsplit has to replace; build without it"
        );
    }
    Ok(())
}

fn tell_next_step(args: &Args, link: &Link, merged: &Merged, name: &str) {
    let opaque: Vec<_> = merged.opaque_inputs().collect();
    if !opaque.is_empty() {
        let effect = match args.keeps_tcmalloc() {
            true => "gets no hint",
            false => "counts for the call that enters them",
        };
        tell(format_args!(
            "Could not see into {}; what they allocate {effect}.",
            opaque.join(", ")
        ));
    }
    if let Some(library) = link.allocator_libraries().next().filter(|_| !args.tcmalloc) {
        tell(format_args!(
            "warning: heapsplit's allocator replaces {}; to keep tcmalloc, pass --tcmalloc",
            library.display()
        ));
    }
    if args.record {
        tell(format_args!(
            "Next: run {name} on typical input, then build again with --use heapsplit.profile."
        ));
    } else if !args.no_hints {
        tell(format_args!(
            "Next: build a baseline with --no-hints, then run `heapsplit compare BASELINE {name}`."
        ));
    }
}
