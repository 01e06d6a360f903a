//! Memory comes back after a peak: what the recorder finds, what is decided, and what is promised.

use std::fs;
use std::sync::LazyLock;

use heapsplit_decide::{NoGain, Options, Reason, choose};
use heapsplit_profile::{AllocType, FallSums, Profile};
use serde_json::Value;

use crate::cc::with_sources;
use crate::tools::{Folder, assert_has};

// What `peaks.c` allocates.
pub const SESSIONS: u64 = 100_000 * 300;
pub const ITEMS: u64 = SESSIONS / 10;
/// The recorder places a peak or a trough to within this many bytes.
pub const PRECISION: u64 = 64 << 10;

/// A folder with the profile of a run of `peaks.c`, whose recording program is built only once.
pub fn recorded(arguments: &str) -> (Folder, Profile) {
    static PROGRAM: LazyLock<Vec<u8>> = LazyLock::new(|| {
        let folder = with_sources("");
        folder.run("heapsplit cc --record -O2 peaks.c");
        fs::read(folder.path("a.out")).unwrap()
    });
    let folder = with_sources("");
    folder.install("recorder", &PROGRAM);
    folder.run(&format!("./recorder {arguments}"));
    let profile = folder.profile("heapsplit.profile");
    (folder, profile)
}

/// The indexes of the contexts that run through a function.
fn through(profile: &Profile, function: &str) -> Vec<usize> {
    let name = |&frame: &u32| profile.function_name(profile.frames()[frame as usize].function);
    let numbered = profile.contexts().enumerate();
    let found = numbered.filter(|it| it.1.stack().iter().any(|it| name(it) == Some(function)));
    found.map(|it| it.0).collect()
}

#[track_caller]
fn assert_mean(profile: &Profile, function: &str, figure: fn(FallSums) -> u64, expected: u64) {
    let contexts = through(profile, function).into_iter();
    let sum: u64 = (contexts.filter_map(|it| profile.context(it)?.falls().map(figure))).sum();
    let mean = sum / profile.fall_count();
    assert!(mean.abs_diff(expected) <= PRECISION, "{function}: {mean}");
}

fn reason(profile: &Profile, function: &str) -> Reason {
    let options = Options::new().heaps(heapsplit_decide::Heaps::All);
    choose(profile, &options).each()[through(profile, function)[0]].reason
}

/// The resident MiB after the peak, with one heap and split. The report goes to `split.json`.
fn resident(folder: &Folder, arguments: &str) -> [f64; 2] {
    ["--no-hints", "--use heapsplit.profile --json split.json"].map(|mode| {
        let ran = folder.run(&format!(
            "heapsplit cc {mode} -O2 peaks.c && ./a.out {arguments}"
        ));
        ran.out.trim().parse().unwrap()
    })
}

pub fn json(folder: &Folder, name: &str) -> Value {
    serde_json::from_str(&folder.read(name)).unwrap()
}

/// Checks that the split halves the memory, and that the build had said by how much.
#[track_caller]
fn assert_gain_as_promised(folder: &Folder, arguments: &str) {
    let [before, after] = resident(folder, arguments);
    assert!(after < before / 2.0, "{after} MiB of {before}");
    let report = json(folder, "split.json");
    let promise = &report["summary"]["outlook"]["estimate"]["trough"]["resident"];
    let promised = promise["after"].as_f64().unwrap() / promise["before"].as_f64().unwrap();
    assert!((promised - after / before).abs() < 0.15, "{promise}");
}

#[test]
fn a_longer_recording_counts_more_falls_and_decides_the_same() {
    for peaks in [1, 12] {
        let (folder, profile) = recorded(&format!("plain {peaks}"));
        assert_eq!((profile.watched_runs(), profile.fall_count()), (1, peaks));
        assert_mean(&profile, "session", |it| it.at_peaks, SESSIONS);
        assert_mean(&profile, "session", |it| it.at_troughs, 0);
        assert_mean(&profile, "item", |it| it.at_troughs, ITEMS);
        assert_eq!(reason(&profile, "session"), Reason::Falls);
        assert_gain_as_promised(&folder, "plain");
    }
}

#[test]
fn a_fall_is_found_however_it_comes_about() {
    for shape in ["idle", "steps", "threads", "fork"] {
        let (_, profile) = recorded(shape);
        assert_eq!(profile.fall_count(), 1, "{shape}");
        assert_eq!(reason(&profile, "session"), Reason::Falls, "{shape}");
        assert_mean(&profile, "session", |it| it.at_peaks, SESSIONS);
        assert_mean(&profile, "session", |it| it.at_troughs, 0);
        // The teardown that follows frees these.
        assert_mean(&profile, "item", |it| it.at_troughs, ITEMS);
    }
}

#[test]
fn a_busy_server_that_is_stopped_keeps_its_last_fall() {
    let (_, profile) = recorded("stopped; for run in 1 2 3; do ./recorder stopped; done; true");
    assert_eq!((profile.watched_runs(), profile.fall_count()), (4, 4));
}

#[test]
fn the_unused_end_of_a_young_page_is_not_pinned() {
    let (_, profile) = recorded("young");
    let medium = profile
        .contexts()
        .find(|it| it.bytes() / it.count().max(1) > 12_000);
    assert!(medium.unwrap().falls().unwrap().pinned < 1 << 20);
}

#[test]
fn a_teardown_is_not_a_fall() {
    let (folder, profile) = recorded("teardown");
    assert_eq!(profile.fall_count(), 0);
    let shown = folder.run("heapsplit show heapsplit.profile").out;
    assert_has(&shown, "no gain: no fall was recorded");
}

#[test]
fn kept_blocks_that_realloc_built_stay_apart() {
    let (folder, profile) = recorded("realloc");
    assert_eq!(reason(&profile, "grown_item"), Reason::Stays);
    assert_gain_as_promised(&folder, "realloc");
}

#[test]
fn sessions_that_outlast_many_smaller_falls_still_go_apart() {
    let (folder, profile) = recorded("batches");
    assert_eq!(reason(&profile, "row"), Reason::Falls);
    assert_eq!(reason(&profile, "session"), Reason::FallsSometimes);
    let [before, after] = resident(&folder, "plain");
    assert!(after < before / 2.0, "{after} MiB of {before}");
}

#[test]
fn many_small_contexts_are_cold_together() {
    let (_, profile) = recorded("contexts");
    let types = choose(&profile, &Options::new()).types();
    let archived = through(&profile, "archive");
    assert_eq!(archived.len(), 2048);
    assert!(archived.iter().all(|&it| types[it] == AllocType::Cold));
}

#[test]
fn what_pins_memory_is_named_with_its_line() {
    let (folder, _) = recorded("plain");
    let shown = folder.run("heapsplit show heapsplit.profile --json outlook.json");
    assert_has(&shown.out, "by 2.9 MiB from item  peaks.c:28");
    let outlook = json(&folder, "outlook.json");
    let pinned = outlook["pins"][0]["pinned"].as_u64().unwrap();
    assert!((SESSIONS * 9 / 10..SESSIONS * 12 / 10).contains(&pinned));
    assert_eq!(outlook["pins"][0]["place"]["function"], "item");

    folder.run("heapsplit cc --use heapsplit.profile --json split.json -O2 peaks.c");
    let explained = folder.run("heapsplit explain split.json session").out;
    assert_has(&explained, "it mostly goes in a fall");
    assert_has(&explained, "28.6 MiB at a peak");
}

#[test]
fn the_lack_of_a_gain_has_its_cause() {
    let (folder, profile) = recorded("same");
    let choices = choose(&profile, &Options::new());
    let estimate = choices.estimate(&profile, &choices.types()).unwrap();
    assert_eq!(estimate.no_gain, Some(NoGain::SameCalls));
    let [before, after] = resident(&folder, "same");
    assert!((after - before).abs() <= 2.0, "{after} MiB of {before}");

    let (folder, _) = recorded("plain");
    let capped = folder.run("heapsplit cc --use heapsplit.profile --max-growth 0 -O2 peaks.c");
    assert_has(&capped.err, "the contexts that matter missed their hints");
}

#[test]
fn runs_add_up_and_their_means_stay() {
    let (folder, _) = recorded("plain");
    folder.run("./recorder plain 2 && heapsplit merge heapsplit.profile heapsplit.profile -o sum");
    let profile = folder.profile("sum");
    assert_eq!((profile.watched_runs(), profile.fall_count()), (4, 6));
    assert_mean(&profile, "session", |it| it.at_peaks, SESSIONS);
}

/// The first fixture is a run of `peaks.c`, and the second is what `show --json` made of it.
#[test]
fn stored_falls_open_whole_and_scripts_find_their_fields() {
    let folder = Folder::new();
    folder.write("p", include_bytes!("../data/recorded-falls-v1.profile"));
    let profile = folder.profile("p");
    assert_mean(&profile, "session", |it| it.gone, SESSIONS);
    assert_mean(&profile, "item", |it| it.at_troughs, ITEMS);

    folder.run("heapsplit show p --json outlook.json");
    let stored: Value = serde_json::from_str(include_str!("../data/outlook-v1.json")).unwrap();
    let mut pairs = vec![(stored, json(&folder, "outlook.json"))];
    while let Some((stored, written)) = pairs.pop() {
        assert_eq!(
            std::mem::discriminant(&stored),
            std::mem::discriminant(&written)
        );
        let fields = stored.as_object().into_iter().flatten();
        pairs.extend(fields.map(|(name, it)| (it.clone(), written[name].clone())));
        pairs.extend(stored.get(0).map(|it| (it.clone(), written[0].clone())));
    }
}

#[test]
fn a_profile_from_before_falls_keeps_its_heaps_and_promises_nothing() {
    let folder = Folder::new();
    folder.write("p", include_bytes!("../data/recorded-v1.profile"));
    let shown = folder.run("heapsplit show p").out;
    assert_has(&shown, "long-lived: survives the run");
    assert_has(&shown, "record again");
    assert!(!shown.contains("no gain") && !shown.contains("left out"));
}
