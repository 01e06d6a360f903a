//! A random program in the shape of a large C++ one, as summaries and a profile.
//!
//! Modules stand in layers, and call their own functions and those of the next two layers. Each
//! also has its own definitions of some inline functions, which allocate. Every call has been
//! inlined from a helper, and so has two frames.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use fastrand::Rng;
use heapsplit_decide::{
    self as decide, Digest, FunctionIndex, Import, Linkage, Location, Source, Summary, Target,
};
use heapsplit_profile::{Frame, Measures, Profile, ProfileBuilder};

/// Of each module, besides its inline ones.
const FUNCTIONS: usize = 200;
const INLINE_FUNCTIONS: usize = 20;
const LAYERS: usize = 10;
const CONTEXTS_PER_MODULE: usize = 100;
/// A run takes only the first few calls of each function, and so leaves most code unprofiled.
const CALLS_TAKEN: usize = 3;

enum Callee {
    Direct(usize),
    /// Any of these.
    Pointer([usize; 3]),
    Allocator,
    Library,
}

struct Call {
    callee: Callee,
    /// Whether what is allocated below it is cold, unless a call further in decides too.
    decides: Option<bool>,
}

/// A function's number counts through the modules' own, and then through the inline ones.
pub struct Program {
    modules: usize,
    functions: Vec<Vec<Call>>,
    address_taken: Vec<bool>,
    /// The inline functions that each module defines.
    inline: Vec<[usize; INLINE_FUNCTIONS]>,
}

impl Program {
    pub fn random(modules: usize) -> Self {
        let rng = &mut Rng::with_seed(1);
        let (own, all) = (modules * FUNCTIONS, modules * (FUNCTIONS + 1));
        let mut program = Self {
            modules,
            functions: Vec::new(),
            address_taken: vec![false; all],
            inline: (0..modules)
                .map(|_| std::array::from_fn(|_| rng.usize(own..all)))
                .collect(),
        };
        for function in 0..own {
            let calls = (0..rng.usize(3..10)).map(|_| program.random_call(function, rng));
            let calls = calls.collect();
            program.functions.push(calls);
        }
        let allocation = || Call {
            callee: Callee::Allocator,
            decides: None,
        };
        program.functions.resize_with(all, || vec![allocation()]);
        program
    }

    fn random_call(&mut self, caller: usize, rng: &mut Rng) -> Call {
        let (module, per_layer) = (caller / FUNCTIONS, self.modules / LAYERS);
        let below = (module / per_layer + 1) * per_layer;
        let below = below..self.modules.min(below + 2 * per_layer);
        // Low numbers are the popular ones.
        let exported = |rng: &mut Rng| {
            rng.usize(below.clone()) * FUNCTIONS
                + (rng.f64().powi(4) * (FUNCTIONS / 2) as f64) as usize
        };
        let callee = match rng.u8(..100) {
            0..35 if !below.is_empty() => Callee::Direct(exported(rng)),
            35..39 if !below.is_empty() => {
                let targets = [(); 3].map(|()| exported(rng));
                targets.iter().for_each(|&it| self.address_taken[it] = true);
                Callee::Pointer(targets)
            }
            39..41 => Callee::Direct(caller),
            41..75 => Callee::Direct(rng.usize(caller..(module + 1) * FUNCTIONS)),
            75..78 => Callee::Allocator,
            78..90 => Callee::Library,
            _ => Callee::Direct(self.inline[module][rng.usize(..INLINE_FUNCTIONS)]),
        };
        let decides = (rng.u8(..8) == 0).then(|| rng.u8(..3) == 0);
        Call { callee, decides }
    }

    fn linkage(&self, function: usize) -> Linkage {
        match function {
            _ if function >= self.modules * FUNCTIONS => Linkage::Replaceable,
            _ if function % FUNCTIONS < FUNCTIONS / 2 => Linkage::Exported,
            _ => Linkage::Local,
        }
    }

    pub fn summary(&self, module: usize) -> Summary {
        let mut summary = Summary::new("");
        summary.set_digest(Digest::of(&module.to_le_bytes()));
        summary.add_allocator("_Znwm");
        let file = summary.add_file("/src/generated", format!("parts/module_{module}.cpp"));
        let own = module * FUNCTIONS..(module + 1) * FUNCTIONS;
        let mut defined: Vec<_> = own.chain(self.inline[module]).collect();
        defined.sort_unstable();
        defined.dedup();
        let mut imports = HashMap::new();
        for &function in &defined {
            let [source, helper] = [symbol(function), helper_symbol(function)]
                .map(|it| summary.add_source(Source::new(it, 1).file(file)));
            let calls = &self.functions[function];
            let described = decide::Function::new(symbol(function), 10 * calls.len() as u32)
                .linkage(self.linkage(function))
                .address_taken(self.address_taken[function]);
            let caller = summary.add_function(described.source(source));
            for (call, line) in calls.iter().zip(2..) {
                let mut import = |name: String| {
                    let known = imports.entry(name);
                    Target::Import(
                        *known.or_insert_with_key(|it| summary.add_import(Import::new(it))),
                    )
                };
                let target = match call.callee {
                    Callee::Direct(callee) => match defined.binary_search(&callee) {
                        Ok(at) => Target::Function(FunctionIndex::new(at as u32)),
                        Err(_) => import(symbol(callee)),
                    },
                    Callee::Pointer(_) => Target::Pointer,
                    Callee::Allocator => import("_Znwm".into()),
                    Callee::Library => import("memcmp".into()),
                };
                let outer = summary.add_location(Location::new(source, line, 3));
                let inner = summary.add_location(Location::new(helper, line, 5).inlined_at(outer));
                let allocates = matches!(call.callee, Callee::Allocator);
                summary.add_call(
                    decide::Call::new(caller, target)
                        .allocates(allocates)
                        .at(inner),
                );
            }
        }
        summary
    }

    pub fn profile(&self) -> Profile {
        let (rng, mut contexts) = (&mut Rng::with_seed(2), BTreeMap::new());
        while contexts.len() < self.modules * CONTEXTS_PER_MODULE {
            contexts.extend(self.random_context(rng));
        }
        let mut builder = ProfileBuilder::new();
        for (calls, is_cold) in contexts {
            let mut stack = Vec::new();
            for &(function, at) in calls.iter().rev() {
                let [outer, inner] =
                    [symbol(function), helper_symbol(function)].map(|it| builder.function(&it));
                stack.push(builder.frame(Frame::new(inner, at + 1, 5).inlined(true)));
                stack.push(builder.frame(Frame::new(outer, at + 1, 3)));
            }
            let (seconds, density) = if is_cold { (400, 0.01) } else { (1, 900.0) };
            let measures = Measures::new(1, 1 << rng.u8(4..20)).density(density);
            builder.add(
                &stack,
                &measures.total_lifetime(Duration::from_secs(seconds)),
            );
        }
        builder.finish()
    }

    /// Walks down from the top layer to an allocation. Returns the calls, and whether it is cold.
    fn random_context(&self, rng: &mut Rng) -> Option<(Vec<(usize, u32)>, bool)> {
        let mut function = rng.usize(..self.modules / LAYERS) * FUNCTIONS + rng.usize(..10);
        let (mut calls, mut is_cold) = (Vec::new(), false);
        while calls.len() < 64 {
            let at = rng.usize(..self.functions[function].len().min(CALLS_TAKEN));
            let call = &self.functions[function][at];
            calls.push((function, at as u32));
            is_cold = call.decides.unwrap_or(is_cold);
            function = match call.callee {
                Callee::Direct(callee) => callee,
                Callee::Pointer(targets) => targets[rng.usize(..targets.len())],
                Callee::Allocator => return Some((calls, is_cold)),
                Callee::Library => break,
            };
        }
        None
    }
}

/// As long as a mangled method's name usually is.
fn symbol(function: usize) -> String {
    format!("_ZN9generated8services14Service{function:07}6handleERKNS_7RequestEPNS_8ResponseE")
}

/// Some are lambdas. Their symbols change with edits, so `plan` also looks for renamed functions.
fn helper_symbol(function: usize) -> String {
    match function % 20 {
        0 => format!("_ZZN9generated6detail14Adapter{function:07}7forwardEvENKUlvE_clEv"),
        _ => format!("_ZN9generated6detail14Adapter{function:07}7forwardERKNS_7RequestE"),
    }
}
