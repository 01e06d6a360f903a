//! Following contexts through a rewritten module, from its text alone.
//!
//! No plan is involved, so this checks the writer too, and works on LLVM's output.

use heapsplit_graph::{AllocType, AllocTypes, CallId, Context, ContextGraph};
use rustc_hash::FxHashMap;

use crate::allocators::{hint_from_byte, hint_from_word, without_hint};
use crate::module::{Call, Linkage};
use crate::text::{Kind, Span, Token, Tokens, bare, number};
use crate::{Error, Matching, Module};

/// What a rewritten module does with one context.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// Every path reaches the context's own type.
    Right,
    /// It asked for a hint, and on some path stays not-cold.
    Missed,
    /// Some path reaches this hint, which is not its own.
    Wrong(AllocType),
    /// It asked for this hint, but so did a context with the very same path and a different type.
    Shared(AllocType),
    /// Its frames do not match the module, so it cannot be followed.
    Unmatched,
}

/// Gives a verdict for each of the [origins](Matching::origins) of `matching`, which was made
/// from `original`. An open context is followed from every live copy of its first function.
///
/// # Errors
/// If `rewritten` lacks a call that a context runs through.
pub fn verify(
    original: &Module<'_>,
    matching: &Matching,
    rewritten: &Module<'_>,
) -> Result<Vec<Verdict>, Error> {
    let mut follower = Follower::new(original, matching, rewritten);
    let graph = matching.graph();
    let rivals = Rivals::new(graph);
    let mut verdicts = Vec::new();
    for origin in matching.origins() {
        let mut verdict = if origin.unmatched().is_some() {
            Verdict::Unmatched
        } else {
            Verdict::Right
        };
        for context in origin
            .paths()
            .filter_map(|id| graph.context(id))
            .filter(|_| origin.unmatched().is_none())
        {
            for hint in follower
                .hints(context)?
                .iter()
                .filter(|&hint| hint != context.alloc_type())
            {
                verdict = match (rivals.length_of(context, hint), verdict) {
                    (_, Verdict::Wrong(_)) => verdict,
                    (Some(length), _) if length > context.frames().len() && context.is_open() => {
                        verdict
                    }
                    _ if !hint.is_hint() => Verdict::Missed,
                    (Some(length), _) if length == context.frames().len() => Verdict::Shared(hint),
                    _ => Verdict::Wrong(hint),
                };
            }
        }
        verdicts.push(verdict);
    }
    Ok(verdicts)
}

/// The contexts sorted by their frames from the allocation outward, to find those that extend one.
struct Rivals<'g>(Vec<Context<'g>>);

impl<'g> Rivals<'g> {
    fn new(graph: &'g ContextGraph) -> Self {
        let mut contexts: Vec<_> = graph.contexts().map(|(_, context)| context).collect();
        contexts.sort_by(|a, b| a.frames().iter().rev().cmp(b.frames().iter().rev()));
        Self(contexts)
    }

    /// The length of the shortest context of type `hint` that ends with all of this one.
    fn length_of(&self, context: Context<'_>, hint: AllocType) -> Option<usize> {
        let frames = context.frames();
        let from = self
            .0
            .partition_point(|it| it.frames().iter().rev().lt(frames.iter().rev()));
        let mut extending = self.0[from..]
            .iter()
            .take_while(|it| it.frames().ends_with(frames));
        extending
            .find(|it| it.alloc_type() == hint)
            .map(|it| it.frames().len())
    }
}

/// What a call has in common with its counterpart: source position and callee.
type CallKey<'t> = ([u32; 2], &'t [u8]);

struct Follower<'a> {
    original: &'a Module<'a>,
    rewritten: &'a Module<'a>,
    matching: &'a Matching,
    /// For each original function, its live versions; the one under its own name is first.
    versions: Vec<Vec<u32>>,
    /// For a rewritten function, the calls that stand for each call id.
    counterparts: FxHashMap<u32, FxHashMap<CallId, Vec<usize>>>,
}

impl<'a> Follower<'a> {
    fn new(original: &'a Module<'a>, matching: &'a Matching, rewritten: &'a Module<'a>) -> Self {
        let mut versions = vec![Vec::new(); original.functions.len()];
        let live = live_functions(original, rewritten);
        for index in 0..rewritten.functions.len() as u32 {
            let name = rewritten.symbol_of(index).name;
            match (original.function_named(name), original.original_of(name)) {
                (Some(same), _) if live[index as usize] => versions[same as usize].insert(0, index),
                (None, Some((base, _))) if live[index as usize] => {
                    versions[base as usize].push(index)
                }
                _ => {}
            }
        }
        Self {
            original,
            rewritten,
            matching,
            versions,
            counterparts: FxHashMap::default(),
        }
    }

    fn function_of(&self, call: CallId) -> u32 {
        self.original.calls[self.matching.sites().first_call(call)].function
    }

    fn unchanged_version(&self, function: u32) -> Result<u32, Error> {
        self.rewritten
            .function_named(self.original.symbol_of(function).name)
            .ok_or_else(|| self.missing(function))
    }

    fn missing(&self, function: u32) -> Error {
        Error::NotARewrite(format!(
            "{}, or a call in it,",
            self.original.function_name(function)
        ))
    }

    fn hints(&mut self, context: Context<'_>) -> Result<AllocTypes, Error> {
        let frames = context.frames();
        let first = self.function_of(frames[0]);
        let mut running = self.versions[first as usize].clone();
        if !context.is_open() || running.is_empty() {
            running = vec![self.unchanged_version(first)?];
        } else if running.len() > 1 && !self.original.is_editable(first) {
            // Its copies stand in for an original that the linker may discard.
            running.retain(|&it| {
                self.rewritten.symbol_of(it).linkage != self.original.symbol_of(first).linkage
            });
            running.extend(
                running
                    .is_empty()
                    .then(|| self.versions[first as usize].clone())
                    .into_iter()
                    .flatten(),
            );
        }
        for pair in frames.windows(2) {
            let callee = self.function_of(pair[1]);
            let calls = self.calls_for(&running, pair[0])?;
            running = calls
                .into_iter()
                .map(|call| self.reached(call, callee))
                .collect::<Result<_, _>>()?;
            running.sort_unstable();
            running.dedup();
        }
        let allocations = self.calls_for(&running, frames[frames.len() - 1])?;
        Ok(allocations
            .into_iter()
            .map(|call| hint_of(self.rewritten, call))
            .collect())
    }

    fn calls_for(&mut self, running: &[u32], id: CallId) -> Result<Vec<&'a Call>, Error> {
        let (function, mut calls) = (self.function_of(id), Vec::new());
        for &version in running {
            if !self.counterparts.contains_key(&version) {
                self.counterparts
                    .insert(version, self.pair_calls(function, version));
            }
            let found = self.counterparts[&version]
                .get(&id)
                .ok_or_else(|| self.missing(function))?;
            calls.extend(found.iter().map(|&at| &self.rewritten.calls[at]));
        }
        Ok(calls)
    }

    fn pair_calls(&self, function: u32, version: u32) -> FxHashMap<CallId, Vec<usize>> {
        let mut waiting: FxHashMap<CallKey<'_>, Vec<usize>> = FxHashMap::default();
        for at in self.rewritten.functions[version as usize]
            .calls
            .clone()
            .rev()
        {
            waiting
                .entry(self.key(self.rewritten, &self.rewritten.calls[at]))
                .or_default()
                .push(at);
        }
        let mut pairs: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for at in self.original.functions[function as usize].calls.clone() {
            let twin = waiting
                .get_mut(&self.key(self.original, &self.original.calls[at]))
                .and_then(Vec::pop);
            if let (Some(id), Some(twin)) = (self.matching.sites().id_of[at], twin) {
                pairs.entry(id).or_default().push(twin);
            }
        }
        pairs
    }

    fn key(&self, module: &'a Module<'a>, call: &Call) -> CallKey<'a> {
        let position = call.location.map(|it| {
            module
                .fields(it, ["line", "column"])
                .map(|it| module.field_number(it))
        });
        let defined = module
            .callee_function(call)
            .map(|function| module.symbol_of(function).name);
        let name = defined.or(module.callee_name(call)).unwrap_or_default();
        let is_copy = self.original.function_named(name).is_none();
        let base = self.original.original_of(name).filter(|_| is_copy);
        (
            position.unwrap_or_default(),
            base.map_or(without_hint(name), |(it, _)| {
                self.original.symbol_of(it).name
            }),
        )
    }

    /// The version of `callee` that a rewritten call runs.
    fn reached(&self, call: &Call, callee: u32) -> Result<u32, Error> {
        let module = self.rewritten;
        if let Some(direct) = module.callee_function(call) {
            return Ok(direct);
        }
        // LLVM promotes with a branch to a direct call at the same position.
        let promoted_by_branch = || {
            let wanted = (
                self.key(module, call).0,
                self.original.symbol_of(callee).name,
            );
            let mut siblings =
                module.calls[module.functions[call.function as usize].calls.clone()].iter();
            siblings
                .find(|it| it.location.is_some() && self.key(module, it) == wanted)
                .and_then(|it| module.callee_function(it))
        };
        let selected = selected_copy(module, call, self.original.symbol_of(callee).name);
        selected
            .or_else(promoted_by_branch)
            .map_or_else(|| self.unchanged_version(callee), Ok)
    }
}

/// What can run: whatever is reached from an entry, or from a function that nothing called before.
fn live_functions(original: &Module<'_>, rewritten: &Module<'_>) -> Vec<bool> {
    let mut called = vec![false; original.functions.len()];
    original
        .calls
        .iter()
        .filter_map(|it| original.callee_function(it))
        .for_each(|it| called[it as usize] = true);
    let is_root = |index: &u32| {
        let symbol = rewritten.symbol_of(*index);
        let before = original.function_named(symbol.name);
        symbol.address_taken
            || before.is_some_and(|it| symbol.linkage != Linkage::Local || !called[it as usize])
    };
    let mut live = vec![false; rewritten.functions.len()];
    let mut pending: Vec<_> = (0..live.len() as u32).filter(is_root).collect();
    while let Some(function) = pending.pop() {
        if !std::mem::replace(&mut live[function as usize], true) {
            let calls = &rewritten.calls[rewritten.functions[function as usize].calls.clone()];
            pending.extend(
                calls
                    .iter()
                    .filter_map(|call| rewritten.callee_function(call)),
            );
        }
    }
    live
}

/// Evaluates the `icmp` and `select` lines just before an indirect call, for one target.
fn selected_copy(module: &Module<'_>, call: &Call, target: &[u8]) -> Option<u32> {
    let mut lines = module.text[..call.start as usize]
        .rsplit(|&byte| byte == b'\n')
        .skip(1)
        .map(|line| {
            let tokens = Tokens::new(line, Span::new(0, line.len()));
            let names = tokens.filter(|it: &Token| {
                matches!(it.kind, Kind::Local | Kind::Global)
                    || matches!(&line[it.span.range()], b"select" | b"eq")
            });
            names
                .map(|token| &line[token.span.range()])
                .collect::<Vec<_>>()
        });
    let mut pointer = module.slice(call.callee);
    loop {
        let (select, compare) = (lines.next()?, lines.next()?);
        let (&[chosen, b"select", test, copy, fallback], &[tested, b"eq", _, original]) =
            (&select[..], &compare[..])
        else {
            return None;
        };
        if chosen != pointer || test != tested {
            return None;
        }
        if bare(original) == target {
            return module.function_named(bare(copy));
        }
        pointer = fallback;
    }
}

fn hint_of(module: &Module<'_>, call: &Call) -> AllocType {
    let argument = module.hint_argument(call);
    match argument.and_then(|span| number(module.slice(span))) {
        Some(byte) => hint_from_byte(byte as u8),
        None => hint_from_word(bare(module.memprof_attribute(call).unwrap_or_default())),
    }
}
