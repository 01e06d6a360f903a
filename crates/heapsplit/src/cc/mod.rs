//! `heapsplit cc` and `heapsplit c++`: a compiler driver.
//!
//! It runs clang, which runs this program again as its linker.

mod link;
mod options;

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::{env, fs};

use anyhow::{Context, Result};
use clap::Parser;
use heapsplit_build::cc::Toolchain;
use heapsplit_runtime::HEADER;

use crate::files;
pub(crate) use options::Args;

/// Holds the driver's own options while clang runs, each after `SEPARATOR`.
const OPTIONS_VARIABLE: &str = "HEAPSPLIT_LINKING";
const SEPARATOR: u8 = 0x1f;

pub(crate) const EXAMPLES: &str = "\
Examples:
  make CC=\"heapsplit cc --record\" CXX=\"heapsplit c++ --record\" && ./app
  make clean
  make CC=\"heapsplit cc --use heapsplit.profile\" CXX=\"heapsplit c++ --use heapsplit.profile\"

Put heapsplit's options first: everything from the first other argument on goes to clang.
HEAPSPLIT_CLANG and HEAPSPLIT_LLD choose the tools.";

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
    Some(link::run(
        &args,
        &env::args_os().skip(1).collect::<Vec<_>>(),
    ))
}
