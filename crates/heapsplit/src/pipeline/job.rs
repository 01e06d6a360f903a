//! The work on one module. It reads nothing but the job, so it can be cached, or done elsewhere.
//!
//! A job's bytes are a [`Job`] and then the module. Raise the version in `heapsplit_build::jobs`
//! when either, or a result, changes its form.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use heapsplit_build::thin::{Stage, mended};
use heapsplit_build::{Llvm, Unit};
use heapsplit_decide::{Digest, Slice};
use heapsplit_llvm::linked::{Fate, Outline, Surroundings};
use heapsplit_llvm::{Allocators, Delivery, Detail, Module, Settings};
use heapsplit_profile::RustShim;
use serde::{Deserialize, Serialize};

/// What to do with a module.
#[derive(Serialize, Deserialize)]
pub(super) enum Job {
    /// Turns rustc's raw bitcode into bitcode for a thin link.
    PreLink { level: String },
    /// Turns bitcode, with its imports, into a [`Description`] and packed text.
    Optimise {
        level: String,
        stage: Stage,
        reading: Reading,
    },
    /// Gives the same for packed text, with `malloc` in place of another allocator.
    DoWithout { family: String, reading: Reading },
    /// Turns packed text into an object file.
    Compile {
        level: String,
        rewrite: Rewrite,
        reading: Reading,
    },
}

/// What the text of a module does not say about it.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Reading {
    pub fates: BTreeMap<String, Fate>,
    pub is_library: bool,
    pub hints_library_calls: bool,
    pub keeps_tcmalloc: bool,
}

/// What to change in a module before it is compiled. A slice is in its stored form.
#[derive(Serialize, Deserialize)]
pub(super) enum Rewrite {
    Record(Surroundings),
    Sample(Surroundings),
    Unsplit(Surroundings),
    Split(Vec<u8>, Surroundings),
    ForTcmalloc(Vec<u8>),
}

/// What the other steps of a build need to know of an optimised module.
#[derive(Serialize, Deserialize)]
pub(super) struct Description {
    /// In its stored form, since only a build with hints reads it.
    pub summary: Vec<u8>,
    pub outline: Outline,
    /// Of the text.
    pub digest: Digest,
}

/// A job as bytes, or the start of a result.
pub(super) fn encoded(value: &impl Serialize) -> Vec<u8> {
    postcard::to_allocvec(value).expect("every collection knows its length")
}

/// Does a job.
pub(crate) fn work(llvm: &Llvm, job: &[u8]) -> Result<Vec<u8>, String> {
    let work = || -> Result<Vec<u8>> {
        let (job, module) = postcard::take_from_bytes(job).context("the job is damaged")?;
        match job {
            Job::PreLink { level } => pre_link(llvm, module, &level),
            Job::Optimise {
                level,
                stage,
                reading,
            } => describe(&optimise(llvm, module, &level, stage)?, &reading),
            Job::DoWithout { family, reading } => {
                let mut text = Vec::new();
                Module::parse(&unpacked(module)?)?.write_without(&family, &mut text)?;
                describe(&text, &reading)
            }
            Job::Compile {
                level,
                rewrite,
                reading,
            } => compile(
                llvm,
                &rewritten(&unpacked(module)?, &rewrite, &reading)?,
                &level,
            ),
        }
    };
    work().map_err(|error| format!("{error:#}"))
}

fn unpacked(text: &[u8]) -> Result<Vec<u8>> {
    Ok(lz4_flex::decompress_size_prepended(text)?)
}

/// Reads a module, and keeps the optimiser from seeing through Rust's allocator shims.
fn with_shims_apart(llvm: &Llvm, bitcode: &[u8]) -> Result<Unit> {
    let mut unit = llvm.parse(bitcode)?;
    for shim in RustShim::ALL {
        unit.make_replaceable(shim.name());
    }
    Ok(unit)
}

fn pre_link(llvm: &Llvm, bitcode: &[u8], level: &str) -> Result<Vec<u8>> {
    let mut unit = with_shims_apart(llvm, bitcode)?;
    unit.run_passes(&format!("thinlto-pre-link<O{level}>"))?;
    Ok(unit.thin_bitcode()?)
}

fn optimise(llvm: &Llvm, bitcode: &[u8], level: &str, stage: Stage) -> Result<Vec<u8>> {
    let mut unit = with_shims_apart(llvm, bitcode)?;
    match stage {
        Stage::Thin => {
            // Only the linker's own passes can read what it decided about these.
            ensure!(
                !unit.uses(c"llvm.type.test") && !unit.uses(c"llvm.type.checked.load"),
                "it was compiled with -flto=thin and -fwhole-program-vtables or -fsanitize=cfi; \
                 compile it with `heapsplit cc`, or with -flto=full"
            );
            unit.run_passes(&format!("thinlto<O{level}>"))?;
        }
        Stage::Merged => {}
        Stage::Whole => {
            unit.run_passes(&format!("globaldce,lto-pre-link<O{level}>,lto<O{level}>"))?
        }
    }
    Ok(mended(&unit.text()))
}

impl Reading {
    fn delivery(&self) -> Delivery {
        match self.keeps_tcmalloc {
            true => Delivery::HotColdNew,
            false => Delivery::Runtime,
        }
    }

    fn parse<'t>(&self, text: &'t [u8]) -> Result<Module<'t>> {
        let mut module = Module::parse(text)?;
        module.resolve(|name| self.fates.get(name).copied(), self.is_library);
        Ok(module)
    }
}

fn describe(text: &[u8], reading: &Reading) -> Result<Vec<u8>> {
    let allocators = match reading.hints_library_calls {
        true => Allocators::new().with_library_calls(),
        false => Allocators::new(),
    };
    let module = reading.parse(text)?;
    let mut outline = module.outline(&allocators);
    let settings = Settings::new().allocators(allocators);
    let mut summary = module.summarise(
        "",
        &settings
            .detail(Detail::ForProfile)
            .delivery(reading.delivery()),
    )?;
    outline.note_sources(&summary);
    let digest = Digest::of(text);
    summary.set_digest(digest);
    let summary = summary.to_bytes();
    let description = encoded(&Description {
        summary,
        outline,
        digest,
    });
    Ok([description, lz4_flex::compress_prepend_size(text)].concat())
}

fn rewritten(text: &[u8], rewrite: &Rewrite, reading: &Reading) -> Result<Vec<u8>> {
    let (module, mut out) = (reading.parse(text)?, Vec::with_capacity(text.len()));
    match rewrite {
        Rewrite::Record(around) => module.write_recording(around, &mut out),
        Rewrite::Sample(around) => module.write_sampling(around, &mut out),
        Rewrite::Unsplit(around) => module.write_unsplit(around, &mut out),
        Rewrite::Split(slice, around) => {
            module.write_split(&Slice::from_bytes(slice)?, around, &mut out)
        }
        Rewrite::ForTcmalloc(slice) => {
            let settings = Settings::new().delivery(reading.delivery());
            module.apply_slice(&Slice::from_bytes(slice)?, &settings, &mut out)
        }
    }?;
    Ok(out)
}

fn compile(llvm: &Llvm, text: &[u8], level: &str) -> Result<Vec<u8>> {
    let unit = llvm.parse(text).and_then(|it| it.verify().map(|()| it));
    let mut unit = unit.context("heapsplit made an invalid module; please report this")?;
    // Only the runtime's helpers need this. Any other pass could merge the calls we told apart.
    unit.run_passes("always-inline")?;
    Ok(unit.object(level == "3")?)
}
