//! The driver's part as clang's linker: merge the bitcode, rewrite it, and link in the runtime.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use heapsplit_build::cc::{Link, Merged, Product, Toolchain, prepare};
use heapsplit_llvm::{Allocators, Delivery, Settings, SourceLanguage};
use heapsplit_report::Stale;
use heapsplit_runtime::{LINK_ARGUMENTS, Language};

use super::options::Args;
use crate::messages::tell;
use crate::pipeline::{Mode, Pipeline};
use crate::splitting::Split;

pub(super) fn run(args: &Args, arguments: &[OsString]) -> Result<()> {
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
    let stale = build(args, &toolchain, &link, &merged).with_context(|| name.clone())?;
    tell_what_differs(args, &link, &merged);
    match stale {
        Some(warning) => tell(warning),
        None => tell_next_step(args, &name),
    }
    Ok(())
}

fn build(
    args: &Args,
    toolchain: &Toolchain,
    link: &Link,
    merged: &Merged,
) -> Result<Option<Stale>> {
    let mode = match (args.record, args.no_hints) {
        (true, _) => Mode::Record,
        (_, true) => Mode::NoHints,
        _ => Mode::Use(Split {
            args: &args.split,
            profiles: args.profiles.iter().map(|it| find_upwards(it)).collect(),
            binaries: args.binaries.iter().map(|it| find_upwards(it)).collect(),
            // A build also links tools and tests that the profile never saw.
            allow_empty: true,
            is_on_our_heaps: !args.keeps_tcmalloc(),
            how_to_record:
                "remove the profile, build with `heapsplit cc --record`, and run the program".into(),
        }),
    };
    if let Mode::Use(split) = &mode
        && let Some(absent) = split.profiles.iter().find(|it| !it.exists())
    {
        bail!(
            "there is no profile {}; build with --record and run the program first",
            absent.display()
        );
    }
    let runtime = mode
        .runtime()
        .object(Language::C)
        .context("only x86-64 Linux with glibc is supported")?;
    let tcmalloc = args.keeps_tcmalloc();
    let llvm = toolchain.llvm()?;
    let settings = Settings::new().language(SourceLanguage::C);
    let pipeline = Pipeline {
        llvm: &llvm,
        name: &link.output().display().to_string(),
        settings: match tcmalloc {
            true => settings.delivery(Delivery::HotColdNew),
            false => (settings.delivery(Delivery::Runtime))
                .allocators(Allocators::new().with_library_calls()),
        },
    };
    let unit = llvm.parse(merged.bitcode())?;
    unit.verify()?;
    let text = prepare(&unit.text(), tcmalloc)?;
    drop(unit);
    let (object, stale) = pipeline.compile(&text, &mode)?;
    if tcmalloc {
        let linked = link.finish(merged, &[&object], &[], true);
        linked.context("--tcmalloc needs a library that defines `operator new(size_t, __hot_cold_t)`, as Google's TCMalloc does")?;
    } else {
        link.finish(merged, &[&object, runtime], LINK_ARGUMENTS, false)?;
    }
    Ok(stale)
}

/// Recursive make and CMake link in other folders than the one where the user typed the path.
fn find_upwards(path: &Path) -> PathBuf {
    let here = env::current_dir().unwrap_or_default();
    let mut above = here.ancestors().skip(1).map(|folder| folder.join(path));
    above
        .find(|it| !path.exists() && it.exists())
        .unwrap_or_else(|| path.to_owned())
}

fn tell_what_differs(args: &Args, link: &Link, merged: &Merged) {
    for flag in link.lost_flags() {
        tell(format_args!(
            "warning: {flag} has no effect, since heapsplit generates the program's code itself"
        ));
    }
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
}

fn tell_next_step(args: &Args, name: &str) {
    if args.record {
        tell(format_args!(
            "Next: run {name} on typical input, then build again with --use heapsplit.profile."
        ));
    } else if !args.no_hints {
        tell(format_args!(
            "Next: build a baseline with --no-hints, then give it and {name} to `heapsplit compare`."
        ));
    }
}
