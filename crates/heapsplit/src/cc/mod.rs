//! `heapsplit cc` and `heapsplit c++`: a compiler driver.
//!
//! It runs clang, which runs this program again as its linker.

mod link;
mod options;

use std::env;
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::process::CommandExt;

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
    // Dependency files name the header, so it needs a lasting place.
    let include = heapsplit_build::cache::install("heapsplit.h", HEADER.as_bytes());
    let mut clang = toolchain.compiler(cxx, &args.arguments, Some(&this), include.as_deref());
    let given: Vec<_> = env::args_os().skip(2).collect();
    let options = given[..given.len() - args.arguments.len()].iter();
    let options = options.flat_map(|it| [&[SEPARATOR], it.as_bytes()].concat());
    clang.env(OPTIONS_VARIABLE, OsString::from_vec(options.collect()));
    Err(clang.exec()).with_context(|| format!("cannot run {}", toolchain.clang().display()))
}

/// Links, if clang started this process as its linker.
pub(crate) fn as_linker() -> Option<Result<()>> {
    // A launcher that runs a link's job on this machine passes the variable on.
    let is_job = env::args_os().nth(1).is_some_and(|it| it == "job");
    let options = env::var_os(OPTIONS_VARIABLE)
        .filter(|_| !is_job)?
        .into_vec();
    // The empty word before the first separator stands for the program's name.
    let words = options.split(|&byte| byte == SEPARATOR);
    let args = Args::parse_from(words.map(|word| OsString::from_vec(word.to_vec())));
    Some(link::run(
        &args,
        &env::args_os().skip(1).collect::<Vec<_>>(),
    ))
}
