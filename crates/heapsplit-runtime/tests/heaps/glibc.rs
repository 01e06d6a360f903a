//! Both runtimes behave as glibc's own `malloc` does.

use heapsplit_runtime::{Runtime, SAMPLER_LIBRARY};

use crate::{BOTH, IN_FILE, Program};

#[test]
fn a_seeded_mix_of_the_whole_family_gives_the_same_on_glibc_and_on_both_runtimes() {
    let build = |runtime| Program::build_on(runtime, include_str!("differential.c"), &[]);
    let (glibc, ours) = (build(None), BOTH.map(Some).map(build));
    for seed in ["1", "2", "3"] {
        let (expected, _) = glibc.run(seed, &[]);
        assert_eq!(expected.lines().count(), 6000);
        for (program, runtime) in ours.iter().zip(BOTH) {
            let (out, err) = program.run(seed, &[]);
            let difference = out.lines().zip(expected.lines()).find(|(a, b)| a != b);
            assert_eq!(
                (difference, out.len(), &*err),
                (None, expected.len(), ""),
                "{runtime:?}, seed {seed}"
            );
        }
    }
}

#[test]
fn the_sampler_changes_nothing_in_that_mix() {
    let program = Program::build_on(None, include_str!("differential.c"), &[]);
    std::fs::write(program.0.path().join("sampler.so"), SAMPLER_LIBRARY).unwrap();
    for seed in ["1", "2", "3"] {
        let expected = program.run(seed, &[]);
        let sampled = program.run(seed, &[("LD_PRELOAD", "./sampler.so")]);
        assert!(sampled == expected, "seed {seed}: {}", sampled.1);
    }
    assert_eq!(program.shell("ls heapsplit.samples | wc -l").0, "3\n");
}

#[test]
fn the_corners_are_as_in_glibc() {
    let checks = [
        "terabyte",
        "locked",
        "many-aligned",
        "fork-beside-stdio",
        "small-core",
    ];
    for runtime in [None, Some(Runtime::Heaps), Some(Runtime::Recorder)] {
        let options: &[_] = if runtime.is_some() {
            &["-DHAS_HEAPS"]
        } else {
            &[]
        };
        let program = Program::build_on(runtime, include_str!("glibc.c"), options);
        program.pass(&checks, &[]);
        program.pass(&["small-core"], &[IN_FILE]);
        if runtime != Some(Runtime::Recorder) {
            for limit in ["-v", "-d"] {
                assert_eq!(
                    program
                        .shell(&format!("ulimit {limit} 1000000; ./main room"))
                        .0,
                    "ok\n"
                );
            }
        }
    }
}

#[test]
fn mimalloc_reads_its_options_in_a_dynamic_and_in_a_static_program() {
    let source = "#include \"support.h\"\n\
        int main(void) { printf(\"%ld\", figure(\"/proc/self/status\", \"THP_enabled:\")); }";
    for runtime in BOTH {
        for options in [&[][..], &["-static"]] {
            let program = Program::build_on(Some(runtime), source, options);
            assert_eq!(program.run("", &[("MIMALLOC_ALLOW_THP", "0")]).0, "0");
        }
    }
}
