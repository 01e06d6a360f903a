//! Finding the hints that a context reaches in the rewritten text.

use heapsplit_graph::{AllocType, AllocTypes, CallId, Context};
use rustc_hash::FxHashMap;

use crate::allocators::{hint_from_byte, hint_from_word, without_hint};
use crate::module::{Call, Linkage};
use crate::text::{Kind, Span, Token, Tokens, bare, number};
use crate::{Error, Module, Sites};

/// What a call has in common with its counterpart: source position and callee.
type CallKey<'t> = ([u32; 2], &'t [u8]);

pub(super) struct Follower<'a> {
    original: &'a Module<'a>,
    rewritten: &'a Module<'a>,
    sites: &'a Sites,
    /// For each original function, its live versions; the one under its own name is first.
    versions: Vec<Vec<u32>>,
    /// For a rewritten function, the calls that stand for each call id.
    counterparts: FxHashMap<u32, FxHashMap<CallId, Vec<usize>>>,
}

impl<'a> Follower<'a> {
    pub fn new(original: &'a Module<'a>, sites: &'a Sites, rewritten: &'a Module<'a>) -> Self {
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
            sites,
            versions,
            counterparts: FxHashMap::default(),
        }
    }

    fn function_of(&self, call: CallId) -> u32 {
        self.original.calls[self.sites.first_call(call)].function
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

    pub fn hints(&mut self, context: Context<'_>) -> Result<AllocTypes, Error> {
        let frames = context.frames();
        let mut running = self.starts(self.function_of(frames[0]), context.is_open())?;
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

    /// The versions of its first function that a context may start in.
    fn starts(&self, function: u32, open: bool) -> Result<Vec<u32>, Error> {
        let live = &self.versions[function as usize];
        if !open || live.is_empty() {
            return Ok(vec![self.unchanged_version(function)?]);
        }
        // Its copies stand in for an original that the linker may discard.
        let linkage = self.original.symbol_of(function).linkage;
        let is_copy = |&it: &u32| self.rewritten.symbol_of(it).linkage != linkage;
        let copies: Vec<_> = live.iter().copied().filter(is_copy).collect();
        let stand_in = !self.original.is_editable(function) && !copies.is_empty();
        Ok(if stand_in { copies } else { live.clone() })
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
            if let (Some(id), Some(twin)) = (self.sites.id_of[at], twin) {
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
