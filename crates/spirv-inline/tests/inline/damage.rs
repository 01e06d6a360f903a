//! Damaged input gives an error or a module, never a panic or a hang.

use std::sync::mpsc;
use std::time::Duration;

use fastrand::Rng;
use spirv_inline::{Error, Options};

use crate::tools::{self, case};
use crate::{cases, generate};

#[test]
fn every_cut_is_an_error() {
    let module = case("early_return.comp", "-g");
    for length in 0..module.len() {
        let error = spirv_inline::inline(&module[..length]).unwrap_err();
        assert!(
            matches!(error, Error::Truncated { .. }) || length < 4,
            "{length}: {error}"
        );
    }
}

#[test]
fn text_and_other_versions_are_named() {
    assert_eq!(
        spirv_inline::inline(b"; SPIR-V\n").unwrap_err(),
        Error::NotSpirv
    );
    let mut words = tools::words(&case("initialiser.spvasm", ""));
    words[1] = 0x1_0700;
    assert!(
        spirv_inline::inline(&tools::bytes(&words))
            .unwrap_err()
            .to_string()
            .contains("1.7")
    );
}

/// Most changes keep the instructions' framing, so that they reach the later stages.
fn mutate(rng: &mut Rng, original: &[u32]) -> Vec<u32> {
    let starts = tools::offsets(original);
    let mut instructions: Vec<Vec<u32>> = starts
        .iter()
        .map(|&at| original[at..][..(original[at] >> 16) as usize].to_vec())
        .collect();
    for _ in 0..rng.u8(1..=4) {
        let count = instructions.len();
        let (at, other) = (
            rng.usize(..count).max(rng.usize(..count)),
            rng.usize(..count),
        );
        let donor = instructions[other].clone();
        let inst = &mut instructions[at];
        let word = rng.usize(..inst.len()).max(1).min(inst.len() - 1);
        match rng.u8(..10) {
            0 => drop(instructions.remove(at)),
            1 => instructions.swap(at, other),
            2 => instructions.insert(at, donor),
            3 => inst[0] = inst[0] & !0xFFFF | donor[0] & 0xFFFF,
            4 => inst[word] ^= 1 << rng.u8(..32),
            5 if inst.len() > 1 => {
                inst.pop();
                inst[0] = inst[0].wrapping_sub(1 << 16);
            }
            6 => inst[word] = inst[word].wrapping_add(rng.u32(..7)).wrapping_sub(3),
            _ => inst[word] = rng.u32(..original[3]),
        }
    }
    let mut words = [&original[..5], &instructions.concat()].concat();
    if rng.u8(..50) == 0 {
        words[3] = u32::MAX - rng.u32(..30);
    }
    words
}

#[test]
fn mutations_never_panic_or_hang() {
    let rounds =
        std::env::var("SPIRV_INLINE_MUTATIONS").map_or(40_000, |text| text.parse().unwrap());
    let mut modules: Vec<Vec<u8>> = cases::NAMES.iter().map(|name| case(name, "-gVS")).collect();
    let random = |seed| tools::compile("comp", "", &generate::shader(seed));
    modules
        .extend((0..4).map(|seed| tools::optimise("--ssa-rewrite --merge-blocks", &random(seed))));
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        for seed in 0..rounds {
            let mut rng = Rng::with_seed(seed);
            let original = tools::words(&modules[rng.usize(..modules.len())]);
            let result = spirv_inline::inline_with(
                &tools::bytes(&mutate(&mut rng, &original)),
                &Options::new().keep_dead_functions(rng.bool()),
            );
            sender.send(result.is_ok()).unwrap();
        }
    });
    let outcome = |seed| {
        let outcome = receiver.recv_timeout(Duration::from_secs(60));
        outcome.unwrap_or_else(|error| panic!("seed {seed} panicked or hung: {error}"))
    };
    let accepted = (0..rounds).filter(|&seed| outcome(seed)).count() as u64;
    assert!(
        rounds / 10 < accepted && accepted < rounds * 9 / 10,
        "{accepted} accepted"
    );
}
