//! Cut, mutated and foreign files.

use heapsplit_profile::{Binary, Policy, read};

use crate::stored::FORMAT_1;
use crate::support::*;

/// A real file of each format, with the binary to read it against.
fn samples() -> Vec<(Vec<u8>, Option<&'static Binary>)> {
    let mut samples = vec![
        (MEMPROF.data.clone(), Some(&MEMPROF.binary)),
        (VALGRIND.data.clone(), Some(&VALGRIND.binary)),
        (VALGRIND.data.clone(), None),
        (stored(&MEMPROF.profile()), None),
    ];
    for version in 2..=4 {
        let (indexed, yaml) =
            MEMPROF.through_llvm(&MEMPROF.data, &[&format!("--memprof-version={version}")]);
        samples.push((indexed, None));
        samples.extend((version == 4).then_some((yaml, None)));
    }
    samples
}

#[test]
fn every_cut_is_refused() {
    for (number, (data, binary)) in samples().into_iter().enumerate() {
        let whole = data.trim_ascii_end().len();
        for length in (0..whole).step_by(1 + whole / 2000).chain([whole - 1]) {
            assert!(
                read(&data[..length], binary).is_err(),
                "sample {number}, {length} of {whole} bytes"
            );
        }
    }
}

#[test]
fn mutations_never_panic() {
    let mut random = fastrand::Rng::with_seed(7);
    for (data, binary) in samples() {
        let mut refused = 0;
        for _ in 0..1000 {
            let mut data = data.clone();
            let start = random.usize(..data.len() - 8);
            match random.u8(..4) {
                0 => data[start] = random.u8(..),
                1 => data[start] = *random.choice(b"{}[]-:,#'\"\n 09").unwrap(),
                2 => data[start..start + 8].fill(0xff),
                _ => drop(data.drain(start..start + random.usize(1..8))),
            }
            match read(&data, binary) {
                Ok(profile) => {
                    let classes = Policy::new()
                        .hot(true)
                        .lifetime_types(true)
                        .classify(&profile);
                    let again = read(&stored(&profile), None).unwrap();
                    assert_eq!(again.contexts().len(), classes.types().len());
                    assert!(again.notes().eq(profile.notes()));
                }
                Err(_) => refused += 1,
            }
        }
        assert!(refused > 100);
    }
}

#[test]
fn wrong_versions_are_named() {
    let mut raw = MEMPROF.data.clone();
    set_word(&mut raw, 8, 6);
    assert_refused(&raw, None, "raw MemProf version 6");

    let (mut indexed, _) = MEMPROF.through_llvm(&MEMPROF.data, &[]);
    let section = word(&indexed, 40);
    set_word(&mut indexed, section, 5);
    assert_refused(&indexed, None, "indexed MemProf version 5");
    set_word(&mut indexed, 8, 13);
    assert_refused(&indexed, None, "no MemProf data");

    let mut ours = FORMAT_1.to_vec();
    ours[18] = 2;
    assert_refused(
        &ours,
        None,
        "heapsplit.profile version 2 is not supported (this release reads 1); upgrade heapsplit",
    );
    assert_refused(br#"{"dhatFileVersion": 3}"#, None, "DHAT version 3");
}

#[test]
fn counts_larger_than_the_file_are_refused() {
    for section in [24, 32, 40] {
        let mut raw = MEMPROF.data.clone();
        set_word(&mut raw, word(&MEMPROF.data, section), 1 << 60);
        assert_refused(&raw, Some(&MEMPROF.binary), "cannot fit");
    }
}

#[test]
fn foreign_files_are_recognised() {
    for (data, cause) in [
        (&b""[..], "empty"),
        (b"\x7fELF\x02", "--binary"),
        (b"\x1f\x8b\x08", "compressed"),
        (b"\xff\xfe-\0-\0", "UTF-16"),
        (b"{}", "no dhatFileVersion"),
        (
            br#"{"dhatFileVersion": 2, "mode": "rust-ad-hoc"}"#,
            "heap mode",
        ),
        (b"MemprofProfile:\n  Summary:\n", "the raw profile itself"),
        (b"# only a comment", "not a heap profile"),
        (b"; ModuleID = 'a'", "not a heap profile"),
    ] {
        assert_refused(data, None, cause);
    }
}

#[test]
fn an_endless_binary_is_refused() {
    let error = Binary::open("/dev/zero".as_ref()).unwrap_err();
    assert!(
        error.to_string().contains("not a whole ELF program"),
        "{error}"
    );
}
