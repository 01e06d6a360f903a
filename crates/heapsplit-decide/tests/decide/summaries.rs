//! From summaries and profiles to a plan, with no IR.

use heapsplit_decide::{
    Call, CallIndex, Cause, Decision, Error, Function, FunctionIndex, Import, Linkage, Location,
    LocationIndex, NoGain, Options, Source, Summary, Target, decide,
};
use heapsplit_graph::AllocType::{self, MidLived, NotCold};
use heapsplit_graph::FunctionId;
use heapsplit_profile::{FallSums, Frame, Measures, Profile, ProfileBuilder};

/// A function, and what it calls on each line from its second. `*` is a pointer.
type Sketch<'a> = (&'a str, Linkage, &'a [&'a str]);

const MAIN: Sketch = ("main", Linkage::Exported, &["make", "make"]);
const MAKE: Sketch = ("make", Linkage::Exported, &["grow"]);
const GROW: Sketch = ("grow", Linkage::Replaceable, &["malloc"]);

fn module(name: &str, functions: &[Sketch]) -> Summary {
    module_with(name, functions, |call| call)
}

fn module_with(name: &str, functions: &[Sketch], edit: fn(Call) -> Call) -> Summary {
    let mut summary = Summary::new(name);
    for &(symbol, linkage, callees) in functions {
        let source = summary.add_source(Source::new(symbol, 1));
        let caller = summary.add_function(Function::new(symbol, 10).linkage(linkage));
        for (&callee, line) in callees.iter().zip(2..) {
            let target = match functions.iter().position(|it| it.0 == callee) {
                Some(at) => Target::Function(FunctionIndex::new(at as u32)),
                None if callee == "*" => Target::Pointer,
                None => Target::Import(summary.add_import(Import::new(callee))),
            };
            let call = Call::new(caller, target).allocates(callee == "malloc");
            let location = summary.add_location(Location::new(source, line, 3));
            summary.add_call(edit(call.at(location)));
        }
    }
    summary
}

/// Sessions from `main`'s first call go in a fall, and a catalogue from its second pins them. Both
/// run through these functions, innermost first.
fn profile(through: &[&str]) -> Profile {
    let (mut sessions, mut catalogue) = (FallSums::default(), FallSums::default());
    (sessions.at_peaks, sessions.gone) = (90_000_000, 90_000_000);
    (catalogue.at_peaks, catalogue.at_troughs) = (10_000_000, 10_000_000);
    catalogue.pinned = 90_000_000;
    let sessions = Measures::new(900_000, 90_000_000).falls(sessions);
    let catalogue = Measures::new(100_000, 10_000_000).falls(catalogue);
    let mut builder = ProfileBuilder::new();
    for (measures, line_offset) in [(sessions.watched_run(1), 1), (catalogue, 2)] {
        let places = through.iter().map(|&it| (it, 1));
        let frames = places.chain([("main", line_offset)]).map(|(name, offset)| {
            let function = builder.function(name);
            builder.frame(Frame::new(function, offset, 3))
        });
        let stack: Vec<_> = frames.collect();
        builder.add(&stack, &measures);
    }
    builder.finish()
}

fn decided(summaries: impl IntoIterator<Item = Summary>, options: &Options) -> Decision {
    decide(summaries, [profile(&["grow", "make"])], options).unwrap()
}

fn hints(decision: &Decision) -> Vec<AllocType> {
    decision.hints().collect()
}

fn id(decision: &Decision, summary: usize, function: u32) -> FunctionId {
    let index = FunctionIndex::new(function);
    decision.matching().function_id(summary, index).unwrap()
}

#[test]
fn every_way_to_cut_a_program_into_modules_gives_the_plan_of_the_whole() {
    let whole = decided([module("all", &[MAIN, MAKE, GROW])], &Options::new());
    assert_eq!(hints(&whole), [MidLived, NotCold]);
    for homes in 0..27_usize {
        let home = |function: u32| homes / 3_usize.pow(function) % 3;
        let part = |number| {
            let own = (0..)
                .zip([MAIN, MAKE, GROW])
                .filter(|it| home(it.0) == number);
            module("part", &own.map(|it| it.1).collect::<Vec<_>>())
        };
        let parts = decided([0, 1, 2].map(part), &Options::new());
        assert_eq!(hints(&parts), hints(&whole), "{homes}");
        assert_eq!(parts.plan().growth(), whole.plan().growth(), "{homes}");
        assert_eq!(parts.estimate(), whole.estimate(), "{homes}");
    }
}

#[test]
fn a_call_goes_to_a_copy_of_the_definition_that_prevails() {
    let summaries = [module("a", &[GROW, MAIN]), module("b", &[MAKE, GROW])];
    let decision = decided(summaries, &Options::new());
    assert_eq!(hints(&decision), [MidLived, NotCold]);
    let [kept, make, discarded] = [(0, 0), (1, 0), (1, 1)].map(|it| id(&decision, it.0, it.1));
    assert!(decision.plan().copies(discarded).is_empty());

    let call = |summary, index| decision.matching().call_id(summary, CallIndex::new(index));
    let copy = |function, number: u32| &decision.plan().copies(function)[number as usize];
    let in_make = copy(id(&decision, 0, 1), 0).target(call(0, 1).unwrap(), make);
    let in_grow = copy(make, in_make).target(call(1, 0).unwrap(), kept);
    assert_eq!(copy(kept, in_grow).hint(call(0, 0).unwrap()), MidLived);
    assert_eq!((call(0, 3), call(2, 0)), (None, None));
}

#[test]
fn a_weak_function_blocks_a_hint_unless_a_strong_one_replaces_it() {
    let weak = || {
        module(
            "weak",
            &[MAIN, ("make", Linkage::Interposable, MAKE.2), GROW],
        )
    };
    let alone = decided([weak()], &Options::new());
    assert_eq!(hints(&alone), [NotCold, NotCold]);
    assert!(alone.outcomes().next().unwrap().missed.is_some());
    let replaced = decided([weak(), module("strong", &[MAKE])], &Options::new());
    assert_eq!(hints(&replaced), [MidLived, NotCold]);
}

#[test]
fn a_local_function_is_not_seen_from_another_module() {
    let local = module("b", &[("make", Linkage::Local, MAKE.2), GROW]);
    let decision = decided([module("a", &[MAIN]), local], &Options::new());
    assert_eq!(decision.matching().call_id(0, CallIndex::new(0)), None);
    assert_eq!(hints(&decision), [NotCold, NotCold]);
}

#[test]
fn an_address_taken_in_another_module_lets_a_pointer_lead_there() {
    for (address_taken, first_hint) in [(true, MidLived), (false, NotCold)] {
        let mut caller = module("a", &[("main", Linkage::Exported, &["*", "*"])]);
        caller.add_import(Import::new("make").address_taken(address_taken));
        // `make` jumps to `grow`, so the profile has no frame of it.
        let local_grow = ("grow", Linkage::Local, GROW.2);
        let callees = module_with("b", &[MAKE, local_grow], |it| it.comes_last(true));
        let decision = decide([caller, callees], [profile(&["grow"])], &Options::new()).unwrap();
        assert_eq!(hints(&decision), [first_hint, NotCold]);
    }
}

#[test]
fn the_estimate_is_for_the_hints_that_arrive() {
    let all = [MAIN, MAKE, GROW];
    let full = decided([module("all", &all)], &Options::new());
    assert_eq!(full.estimate().unwrap().no_gain, None);
    let capped = decided([module("all", &all)], &Options::new().max_growth(0.0));
    let dropping = module_with("all", &all, |it| it.drops_hint(true));
    let dropped = decided([dropping], &Options::new().discard_profile(true));
    assert!(dropped.profile().is_none() && capped.profile().is_some());
    for (decision, cause) in [(capped, Cause::GrowthLimit), (dropped, Cause::NotLowered)] {
        let causes: Vec<_> = decision.outcomes().map(|it| it.missed).collect();
        assert_eq!(causes, [Some(cause), None]);
        let no_gain = decision.estimate().unwrap().no_gain;
        assert_eq!(no_gain, Some(NoGain::HintsMissing));
    }
}

#[test]
fn profiles_are_summed() {
    let profiles = [profile(&["grow", "make"]), profile(&["grow", "make"])];
    let decision = decide(
        [module("all", &[MAIN, MAKE, GROW])],
        profiles,
        &Options::new(),
    )
    .unwrap();
    let bytes = decision.matching().origins().iter().map(|it| it.bytes());
    assert!(bytes.eq([180_000_000, 20_000_000]));
}

#[test]
fn unsound_summaries_are_refused_by_name() {
    let refusal = |summaries: &[Summary]| {
        let decision = decide(summaries.to_vec(), [profile(&[])], &Options::new());
        decision.unwrap_err()
    };
    let twice = refusal(&[
        module("a", &[MAIN, MAKE]),
        module("b", &[]),
        module("c", &[MAKE]),
    ]);
    assert!(
        twice
            .to_string()
            .starts_with("make is defined in both a and c"),
        "{twice}"
    );

    let mut dangling = module("a", &[MAIN]);
    let target = Target::Function(FunctionIndex::new(1));
    dangling.add_call(Call::new(FunctionIndex::new(0), target));
    // The next summary's function must not pass for it.
    let error = refusal(&[dangling, module("b", &[MAKE])]).to_string();
    assert!(error.contains("of a refers to function 1"), "{error}");

    let mut nested = module("a", &[]);
    let location = Location::new(nested.add_source(Source::new("f", 1)), 2, 3);
    let mut cyclic = nested.clone();
    cyclic.add_location(location.inlined_at(LocationIndex::new(0)));
    assert!(matches!(refusal(&[cyclic]), Error::UnknownIndex { .. }));
    let outermost = nested.add_location(location);
    let innermost = (0..5000).fold(outermost, |it, _| {
        nested.add_location(location.inlined_at(it))
    });
    let caller = nested.add_function(Function::new("deep", 1));
    nested.add_call(Call::new(caller, Target::Pointer).at(innermost));
    assert!(matches!(refusal(&[nested]), Error::TooDeep(name) if name == "deep"));
}
