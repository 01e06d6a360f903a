//! A program that is cut into random modules must behave as the whole does, and pass the same hints.

use std::ops::Range;

use fastrand::Rng;

use super::profile::{COLD, hints};
use super::{Setting, build_and_run, make_module, programs, record, seeds};
use crate::tools::Folder;

#[test]
fn programs_that_call_in_every_way() {
    run_seeds(0..6, |_, rng| programs::tangled(rng));
}

#[test]
fn csmiths_programs() {
    run_seeds(0..2, programs::csmith);
}

fn run_seeds(default: Range<u64>, generate: fn(&Folder, &mut Rng) -> String) {
    let (seeds, mut crossing) = (seeds(default), 0);
    for seed in seeds.clone() {
        let (folder, mut rng) = (Folder::new(), Rng::with_seed(seed));
        let setting = Setting::new(seed, &mut rng);
        println!("seed {seed}: {setting:?}");
        let source = generate(&folder, &mut rng);
        folder.write("program.c", random_names(&mut rng) + &source);
        crossing += usize::from(compare(&folder, &setting, &mut rng));
    }
    let count = seeds.count();
    println!("{crossing} of {count} programs got hints through another module's copies");
    assert!(crossing * 3 > count);
}

/// `llvm-split` places a function by the hash of its name, so these make the cut a random one.
fn random_names(rng: &mut Rng) -> String {
    let numbered = (0..12).map(|it| format!("f{it}"));
    let helpers = ["variadic", "by_value", "compare", "tidy", "note", "table"];
    (numbered.chain(helpers.map(String::from)))
        .map(|name| format!("#define {name} {name}_{}\n", rng.u16(..)))
        .collect()
}

/// Returns whether there were hints, and calls to another module's copies.
fn compare(folder: &Folder, setting: &Setting, rng: &mut Rng) -> bool {
    let (original, _) = record(folder, setting, rng);
    let options = format!("{} {}", make_module(folder, setting), setting.options);
    // Otherwise each local symbol becomes a hidden one. The whole is put together from the parts,
    // so that its linkages are theirs.
    let locals = ["", "", "--preserve-locals"][rng.usize(..3)];
    folder.run(&format!(
        "llvm-split -j {} {locals} in.ll -o part && llvm-link -S part? -o in.ll",
        rng.u8(2..6)
    ));
    folder.clone_module(&format!("{options} --lower"));
    let whole = build_and_run(folder, &format!("{} out.ll", setting.level));

    let steps = folder.run(&format!(
        "set -e
         for part in part?; do heapsplit summarise $part -o $part.summary; done
         heapsplit plan *.summary {options} -o . 2>/dev/null
         for part in part?; do
           heapsplit apply $part $part.slice --lower -o $part.ll
           opt -passes=verify -disable-output $part.ll
         done
         cat part?.ll"
    ));
    assert_eq!(steps.err, "");
    let cut = build_and_run(folder, &format!("{} part?.ll", setting.level));
    assert_eq!(cut.out, original.out);
    assert_eq!(
        Vec::from_iter(hints(&cut.err)),
        Vec::from_iter(hints(&whole.err))
    );

    let declares_copy = |line: &str| line.starts_with("declare") && line.contains(".memprof.");
    hints(&cut.err).any(|it| it == COLD) && steps.out.lines().any(declares_copy)
}
