//! Joining the summaries of a program's modules into one, as a linker joins the modules.
//!
//! The tables are put end to end, and each call by name goes to the definition that *prevails*:
//! the exported one, or else the first. Matching then knows only the case of one module.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::summary::{Call, FunctionIndex, Linkage, Summary, Target};
use crate::{Digest, Error};

/// Where one module's functions and calls stand in the whole program's tables.
#[derive(Clone, Debug)]
pub(crate) struct Extent {
    pub functions: Range<usize>,
    pub calls: Range<usize>,
    pub digest: Digest,
}

/// The whole program, with indexes that are known to be sound, and each module's part of it.
pub(crate) fn link(summaries: Vec<Summary>) -> Result<(Summary, Vec<Extent>), Error> {
    let (mut whole, mut extents, mut names) = (Summary::default(), Vec::new(), Vec::new());
    for summary in summaries {
        check(&summary)?;
        names.push(summary.name.clone());
        let (functions, calls) = (whole.functions.len(), whole.calls.len());
        let digest = summary.digest;
        match extents.is_empty() {
            true => whole = summary,
            false => append(&mut whole, summary)?,
        }
        extents.push(Extent {
            functions: functions..whole.functions.len(),
            calls: calls..whole.calls.len(),
            digest,
        });
    }
    if extents.len() > 1 {
        mark_dropped_hints(&mut whole);
        let targets = Prevailing::find(&whole, &extents, &names)?;
        targets.apply(&mut whole);
    }
    Ok((whole, extents))
}

/// Checks that each index is in its table.
fn check(summary: &Summary) -> Result<(), Error> {
    let within = |what: &'static str, index: Option<u32>, count: usize| match index {
        Some(index) if index as usize >= count => Err(Error::UnknownIndex {
            summary: summary.name.clone(),
            what,
            index,
        }),
        _ => Ok(()),
    };
    let (functions, files) = (summary.functions.len(), summary.files.len());
    let (sources, locations) = (summary.sources.len(), summary.locations.len());
    for function in &summary.functions {
        within("source", function.source.map(|it| it.0), sources)?;
    }
    for alias in &summary.aliases {
        within("function", Some(alias.function.0), functions)?;
    }
    for source in &summary.sources {
        within("file", source.file.map(|it| it.0), files)?;
    }
    for (earlier, location) in summary.locations.iter().enumerate() {
        within("source", Some(location.source.0), sources)?;
        within("file", location.file.map(|it| it.0), files)?;
        // Only an earlier location will do, so inlining has no cycles.
        within("location", location.inlined_at.map(|it| it.0), earlier)?;
    }
    for call in &summary.calls {
        within("function", Some(call.caller.0), functions)?;
        within("location", call.location.map(|it| it.0), locations)?;
        match call.target {
            Target::Function(it) => within("function", Some(it.0), functions)?,
            Target::Import(it) => within("import", Some(it.0), summary.imports.len())?,
            Target::Pointer | Target::Opaque => {}
        }
    }
    Ok(())
}

fn append(whole: &mut Summary, mut part: Summary) -> Result<(), Error> {
    // What to add to the part's indexes into one table.
    let shift = |before: usize, added: usize| match u32::try_from(before + added) {
        Ok(_) => Ok(before as u32),
        Err(_) => Err(Error::TooLarge),
    };
    let functions = shift(whole.functions.len(), part.functions.len())?;
    let imports = shift(whole.imports.len(), part.imports.len())?;
    let files = shift(whole.files.len(), part.files.len())?;
    let sources = shift(whole.sources.len(), part.sources.len())?;
    let locations = shift(whole.locations.len(), part.locations.len())?;
    shift(whole.calls.len(), part.calls.len())?;

    for function in &mut part.functions {
        function.source.iter_mut().for_each(|it| it.0 += sources);
    }
    for alias in &mut part.aliases {
        alias.function.0 += functions;
    }
    for source in &mut part.sources {
        source.file.iter_mut().for_each(|it| it.0 += files);
    }
    for location in &mut part.locations {
        location.source.0 += sources;
        location.file.iter_mut().for_each(|it| it.0 += files);
        (location.inlined_at.iter_mut()).for_each(|it| it.0 += locations);
    }
    for call in &mut part.calls {
        call.caller.0 += functions;
        call.location.iter_mut().for_each(|it| it.0 += locations);
        match &mut call.target {
            Target::Function(it) => it.0 += functions,
            Target::Import(it) => it.0 += imports,
            Target::Pointer | Target::Opaque => {}
        }
    }
    whole.functions.append(&mut part.functions);
    whole.imports.append(&mut part.imports);
    whole.aliases.append(&mut part.aliases);
    whole.calls.append(&mut part.calls);
    whole.files.append(&mut part.files);
    whole.sources.append(&mut part.sources);
    whole.locations.append(&mut part.locations);
    whole.allocators.append(&mut part.allocators);
    (whole.hintless_allocators).append(&mut part.hintless_allocators);
    whole.hints_library_calls &= part.hints_library_calls;
    Ok(())
}

/// Marks the calls to an allocator whose own module says that it drops hints.
fn mark_dropped_hints(whole: &mut Summary) {
    let dropping = whole.hintless_allocators.iter().filter(|it| it.drops_hints);
    let dropping: FxHashSet<_> = dropping.map(|it| &it.symbol).collect();
    for call in whole.calls.iter_mut().filter(|it| it.allocates) {
        if let Target::Import(import) = call.target {
            call.drops_hint |= dropping.contains(&whole.imports[import.index()].symbol);
        }
    }
}

/// The definition that prevails for each function and, if there is one, for each import.
struct Prevailing {
    functions: Vec<FunctionIndex>,
    imports: Vec<Option<FunctionIndex>>,
}

impl Prevailing {
    fn find(whole: &Summary, extents: &[Extent], names: &[String]) -> Result<Self, Error> {
        let module_of = |function: FunctionIndex| {
            names[extents.partition_point(|it| it.functions.end <= function.index())].clone()
        };
        let functions = || whole.functions.iter().zip((0..).map(FunctionIndex));
        let mut by_symbol = FxHashMap::default();
        for (function, index) in functions().filter(|it| it.0.linkage != Linkage::Local) {
            let known = by_symbol.entry(&function.symbol[..]).or_insert(index);
            if *known == index || !function.linkage.is_strong() {
                continue;
            }
            if whole.functions[known.index()].linkage.is_strong() {
                return Err(Error::DefinedTwice {
                    symbol: function.symbol.clone(),
                    first: module_of(*known),
                    second: module_of(index),
                });
            }
            *known = index;
        }
        let kept: Vec<_> = functions()
            .map(|(function, index)| match function.linkage {
                Linkage::Local => index,
                _ => by_symbol[&function.symbol[..]],
            })
            .collect();
        for alias in &whole.aliases {
            (by_symbol.entry(&alias.symbol[..])).or_insert(kept[alias.function.index()]);
        }
        let imports = whole.imports.iter();
        Ok(Self {
            functions: kept,
            imports: (imports.map(|it| by_symbol.get(&it.symbol[..]).copied())).collect(),
        })
    }

    fn apply(&self, whole: &mut Summary) {
        for (import, found) in whole.imports.iter_mut().zip(&self.imports) {
            if let Some(found) = found {
                // No call will name it, and such symbols are much of a large program's summaries.
                import.symbol = String::new();
                whole.functions[found.index()].address_taken |= import.address_taken;
            }
        }
        // A discarded definition keeps its place, so that no index moves, but becomes empty.
        for (index, kept) in self.functions.iter().enumerate() {
            if kept.index() != index {
                let discarded = &mut whole.functions[index];
                (discarded.size, discarded.copyable) = (0, false);
                let address_taken = std::mem::take(&mut discarded.address_taken);
                whole.functions[kept.index()].address_taken |= address_taken;
            }
        }
        for call in &mut whole.calls {
            let found = match call.target {
                Target::Function(it) => Some(self.functions[it.index()]),
                Target::Import(it) => self.imports[it.index()],
                Target::Pointer | Target::Opaque => None,
            };
            call.target = found.map_or(call.target, Target::Function);
            if self.functions[call.caller.index()] != call.caller {
                *call = Call::new(call.caller, Target::Opaque);
            }
        }
    }
}
