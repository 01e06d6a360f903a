//! The figures behind the page's first views: the timeline, what no split can free, and what changed.

use serde_json::Value;

use crate::falls::{ITEMS, PRECISION, SESSIONS, json, recorded};
use crate::sampling;
use crate::tools::{Folder, assert_has};

/// The outlook of a profile.
fn shown(folder: &Folder, arguments: &str) -> Value {
    folder.run(&format!("heapsplit show {arguments} --json shown.json"));
    json(folder, "shown.json")
}

/// One figure of each point that has it.
fn series(outlook: &Value, pointer: &str) -> Vec<u64> {
    let points = outlook["timeline"]["points"].as_array().unwrap().iter();
    (points.filter_map(|it| it.pointer(pointer)?.as_u64())).collect()
}

fn highest(series: &[u64]) -> u64 {
    series.iter().copied().max().unwrap()
}

#[test]
fn the_recorders_timeline_has_each_fall_and_ends_at_the_estimate() {
    let (folder, _) = recorded("idle 3");
    let outlook = shown(&folder, "heapsplit.profile");
    let live = series(&outlook, "/live");
    assert!((32..=64).contains(&live.len()), "{live:?}");
    assert!(highest(&live).abs_diff(SESSIONS + ITEMS) <= PRECISION);
    assert_eq!(series(&outlook, "/falls").iter().sum::<u64>(), 3);
    assert_eq!(series(&outlook, "/resident"), [0_u64; 0]);

    // The program was idle here, so the point was filled in from the one before it.
    let idle = live.len() - 2;
    assert!(live[idle].abs_diff(ITEMS) <= PRECISION, "{live:?}");
    let estimate = &outlook["estimate"]["trough"]["resident"];
    for (index, name) in ["before", "after"].iter().enumerate() {
        let modelled = series(&outlook, &format!("/modelled_resident/{index}"))[idle];
        assert!(modelled.abs_diff(estimate[name].as_u64().unwrap()) <= 4 * PRECISION);
    }
    let heaps = outlook["heaps"].as_array().unwrap();
    let mid_lived = heaps.iter().position(|it| it["type"] == "mid-lived");
    let sessions = series(&outlook, &format!("/modelled_heaps/{}", mid_lived.unwrap()));
    assert!(highest(&sessions).abs_diff(SESSIONS) < SESSIONS / 20);
    assert!(sessions[idle] <= PRECISION, "{sessions:?}");

    // A lesser run adds to the sums, whether the recorder or `merge` adds it, but has no timeline.
    folder.run("cp heapsplit.profile first && ./recorder teardown");
    folder.run("heapsplit merge first heapsplit.profile -o sum");
    let sum = shown(&folder, "sum");
    assert_eq!(sum["timeline"]["runs"], 3);
    assert_eq!(series(&shown(&folder, "heapsplit.profile"), "/live"), live);
    assert_eq!(series(&sum, "/live"), live);
}

#[test]
fn the_samplers_timeline_has_the_resident_bytes_that_outlast_a_fall() {
    let folder = sampling::built("clang -g");
    folder.run("heapsplit record -- ./app rise fall rest");
    let outlook = shown(&folder, "heapsplit.profile");
    let (live, resident) = (series(&outlook, "/live"), series(&outlook, "/resident"));
    sampling::assert_about(
        highest(&live),
        sampling::SESSIONS + sampling::ITEMS,
        64 << 10,
    );
    sampling::assert_about(live[live.len() - 2], sampling::ITEMS, 64 << 10);
    assert_eq!(series(&outlook, "/falls").iter().sum::<u64>(), 1);
    assert!(
        resident[resident.len() - 2] > sampling::SESSIONS,
        "{resident:?}"
    );
}

#[test]
fn a_stored_timeline_opens_whole_and_an_older_profile_has_none() {
    let (folder, stored) = (
        Folder::new(),
        include_bytes!("../data/recorded-timeline-v1.profile"),
    );
    folder.write("new", stored);
    folder.write("old", include_bytes!("../data/recorded-falls-v1.profile"));
    let outlook = shown(&folder, "new");
    assert!(highest(&series(&outlook, "/live")).abs_diff(SESSIONS + ITEMS) <= PRECISION);
    assert_eq!(series(&outlook, "/falls").iter().sum::<u64>(), 2);
    assert_eq!(shown(&folder, "old").get("timeline"), None);
    assert_eq!(
        series(&shown(&folder, "old new"), "/live"),
        series(&outlook, "/live")
    );
}

#[test]
fn explain_and_show_say_what_no_split_can_free_and_what_changed() {
    let (folder, _) = recorded("plain");
    folder.run("for it in same batches; do HEAPSPLIT_PROFILE=$it ./recorder $it; done");
    let one_call = "what stays and what goes both come from make  peaks.c:22";
    assert_has(&folder.run("heapsplit explain same").out, one_call);
    assert_has(
        &folder.run("heapsplit explain same session").out,
        "no split can free that",
    );
    let plain = folder.run("heapsplit explain heapsplit.profile").out;
    assert_has(&plain, "mid-lived: 28.6 MiB live at a peak");
    assert!(!plain.contains("no split can"), "{plain}");

    let changed = folder
        .run("heapsplit show batches --against heapsplit.profile")
        .out;
    assert_has(&changed, "grew        nothing to 1");
    assert_has(
        &changed,
        "28.6 MiB mid-lived to 28.6 MiB not-cold: make  peaks.c:22 ← session  peaks.c:27",
    );
    let unchanged = shown(&folder, "same --against same");
    assert_eq!(unchanged["changes"]["contexts"], Value::Array(Vec::new()));
    assert_has(
        &folder.refused("heapsplit show same --measured shown.json"),
        "not a comparison",
    );
}
