//! The driver's part as clang's linker: compile the link's bitcode, and link in the runtime.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use heapsplit_build::cc::{Link, Product, Toolchain};
use heapsplit_build::jobs::Slots;
use heapsplit_build::thin::Inputs;
use heapsplit_llvm::linked::Tie;
use heapsplit_report::Stale;
use heapsplit_runtime::Language;

use super::options::Args;
use crate::messages::tell;
use crate::pipeline::{Mode, Pipeline, Recipe};
use crate::splitting::Split;

pub(super) fn run(args: &Args, arguments: &[OsString]) -> Result<()> {
    let toolchain = Toolchain::find()?;
    let mut link = Link::new(&toolchain, arguments)?;
    let name = link.output().display().to_string();
    let is_library = match link.product() {
        Product::Executable => link.check_supported().map(|()| false)?,
        Product::Library if link.check_supported().is_ok() => true,
        Product::Answer => return Ok(link.as_given()?),
        _ => {
            tell(format_args!(
                "note: {name} is linked as it is; its callers pass it hints"
            ));
            return Ok(link.as_given()?);
        }
    };
    let Some(inputs) = link.inputs()? else {
        link.as_given()?;
        tell(format_args!(
            "warning: no input of {name} is bitcode, so it is linked as it is; \
             compile its sources with `heapsplit cc` too, and without -fno-lto"
        ));
        return Ok(());
    };
    let recipe = Recipe {
        name: name.clone(),
        level: link.level().to_string(),
        is_library,
        hints_library_calls: !args.keeps_tcmalloc(),
        keeps_tcmalloc: args.keeps_tcmalloc(),
    };
    let stale = build(args, recipe, inputs, &toolchain, &link).with_context(|| name.clone())?;
    tell_what_differs(args, &link);
    match stale {
        Some(warning) => tell(warning),
        None if is_library => {}
        None => tell_next_step(args, &name),
    }
    Ok(())
}

fn mode(args: &Args, is_library: bool) -> Result<Mode<'_>> {
    if args.record {
        return Ok(Mode::Record);
    }
    // A library cannot count on its host for `operator new(size_t, __hot_cold_t)`.
    if args.no_hints || (is_library && args.keeps_tcmalloc()) {
        return Ok(Mode::NoHints);
    }
    let profiles: Vec<_> = args.profiles.iter().map(|it| find_upwards(it)).collect();
    if let Some(absent) = profiles.iter().find(|it| !it.exists()) {
        bail!(
            "there is no profile {}; build with --record and run the program first",
            absent.display()
        );
    }
    Ok(Mode::Use(Split {
        args: &args.split,
        profiles,
        binaries: args.binaries.iter().map(|it| find_upwards(it)).collect(),
        // A build also links tools and tests that the profile never saw.
        allow_empty: true,
        is_on_our_heaps: !args.keeps_tcmalloc(),
        is_library,
        // Every link of a build gets the same options, and they are meant for the program.
        is_reported: !is_library,
        how_to_record:
            "remove the profile, build with `heapsplit cc --record`, and run the program".into(),
    }))
}

fn build(
    args: &Args,
    recipe: Recipe,
    inputs: Inputs,
    toolchain: &Toolchain,
    link: &Link,
) -> Result<Option<Stale>> {
    let (is_library, tcmalloc) = (recipe.is_library, recipe.keeps_tcmalloc);
    let mut mode = mode(args, is_library)?;
    let language = if is_library {
        Language::Library
    } else {
        Language::C
    };
    let runtime =
        (mode.runtime().object(language)).context("only x86-64 Linux with glibc is supported")?;
    let slots = Slots::from_environment(link.jobs())?;
    let pipeline = Pipeline::optimise(recipe, inputs, toolchain.llvm()?, slots)?;
    if !tcmalloc && pipeline.ask(|it| it.defines("malloc")) {
        ensure!(
            is_library,
            "the program defines its own malloc, which heapsplit has to replace; build without it"
        );
        // Reaching a library's thread-local variables can itself call `malloc`.
        tell("note: the library defines malloc, so it is neither recorded nor split");
        mode = Mode::NoHints;
    }
    let tie = Tie {
        uses_malloc: true,
        probes_libraries: true,
        is_library,
        hosts_libraries: !is_library,
        ..Tie::default()
    };
    let mut compiled = pipeline.compile(&mode, tie)?;
    let needs_runtime =
        !tcmalloc && (!is_library || matches!(mode, Mode::Record) || compiled.has_hints);
    compiled
        .objects
        .extend(needs_runtime.then(|| runtime.to_vec()));
    let linked = link.finish(
        pipeline.thin_link(),
        &compiled.objects,
        needs_runtime.then_some(language),
    );
    match tcmalloc && compiled.has_hints {
        true => linked.context("--tcmalloc needs a library that defines `operator new(size_t, __hot_cold_t)`, as Google's TCMalloc does")?,
        false => linked?,
    }
    Ok(compiled.stale)
}

/// Recursive make and CMake link in other folders than the one where the user typed the path.
fn find_upwards(path: &Path) -> PathBuf {
    let here = env::current_dir().unwrap_or_default();
    let mut above = here.ancestors().skip(1).map(|folder| folder.join(path));
    above
        .find(|it| !path.exists() && it.exists())
        .unwrap_or_else(|| path.to_owned())
}

fn tell_what_differs(args: &Args, link: &Link) {
    for flag in link.lost_flags() {
        tell(format_args!(
            "warning: {flag} has no effect, since heapsplit generates the program's code itself"
        ));
    }
    let opaque = link.opaque_inputs();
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
    if let Some(library) = link
        .allocator_libraries()
        .next()
        .filter(|_| !args.tcmalloc && link.product() == Product::Executable)
    {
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
