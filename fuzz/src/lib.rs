//! What the targets for the profile formats share.

#![cfg(feature = "profile")]

#[cfg(feature = "steps")]
pub mod steps;

use std::path::PathBuf;
use std::{env, io, iter};

use heapsplit_decide::{Options, choose};
use heapsplit_profile::{Binary, Profile, demangle, read};

/// The program that wrote a target's seeds. `run.sh` names it.
pub fn profiled_program() -> Binary {
    let path = env::var_os("HEAPSPLIT_FUZZ_PROGRAM").expect("start this target with fuzz/run.sh");
    Binary::open(&PathBuf::from(path)).expect("the profiled program is readable")
}

/// Reads `data` and, if it is a profile, does all that the commands do with one.
pub fn read_and_use(data: &[u8], binary: Option<&Binary>) {
    match read(data, binary) {
        Ok(profile) => {
            describe(&profile);
            classify(&profile);
            store_and_merge(profile);
        }
        Err(error) => assert!(!error.to_string().is_empty()),
    }
}

/// Reads `data` whole, and then as a peak and a trough if a run of `=` parts it.
pub fn read_dumps(data: &[u8]) {
    const PARTING: &[u8] = b"====";
    read_and_use(data, None);
    let at = data.windows(PARTING.len()).position(|it| it == PARTING);
    let parts = at.map(|at| [&data[..at], &data[at + PARTING.len()..]].map(|it| read(it, None)));
    if let Some([Ok(peak), Ok(trough)]) = parts {
        let profile = Profile::from_dumps(vec![peak, trough]);
        classify(&profile);
        store_and_merge(profile);
    }
}

fn describe(profile: &Profile) {
    for (frame, index) in iter::zip(profile.frames(), 0..) {
        profile.function_name(frame.function).map(demangle);
        profile.frame_location(index);
    }
    profile
        .write_pprof(io::sink())
        .expect("a sink takes any write");
    (profile.write_folded(profile.live_bytes(), io::sink())).expect("a sink takes any write");
    for context in profile.contexts() {
        let outermost = context.stack().iter().max().expect("no stack is empty");
        assert!((*outermost as usize) < profile.frames().len());
    }
}

fn classify(profile: &Profile) {
    for options in [
        Options::new(),
        Options::new().hot(true).lifetime_types(true),
    ] {
        let choices = choose(profile, &options);
        assert_eq!(choices.each().len(), profile.contexts().len());
        choices.estimate(profile, &choices.types());
        let mut lines = choices.thresholds().warnings().chain([choices.to_string()]);
        assert!(lines.all(|line| !line.contains("NaN")));
    }
}

fn store_and_merge(mut profile: Profile) {
    let data = stored(&profile);
    let again = read(&data, None).expect("what was written can be read");
    assert_eq!(stored(&again), data);
    assert!(profile.is_dump() || again.notes().eq(profile.notes()));

    let (contexts, bytes) = (profile.contexts().len(), profile.total_bytes());
    profile.merge(again);
    assert_eq!(profile.contexts().len(), contexts);
    assert_eq!(profile.total_bytes(), bytes.saturating_mul(2));
}

fn stored(profile: &Profile) -> Vec<u8> {
    let mut data = Vec::new();
    profile.write(&mut data).expect("a vector takes any write");
    data
}
