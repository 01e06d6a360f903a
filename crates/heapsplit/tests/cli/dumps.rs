//! Other tools' formats: jemalloc's dumps and pprof in, and pprof and folded stacks out.

use crate::sampling::{ITEMS, SESSIONS, assert_about, built, split};
use crate::tools::{Folder, assert_has};

const INTERVAL: u64 = 64 << 10;

fn dumped() -> Folder {
    let folder = built("clang -g");
    folder.run("LD_PRELOAD=libjemalloc.so.2 MALLOC_CONF=prof:true,lg_prof_sample:16 ./app rise peak.heap fall after.heap");
    folder
}

#[test]
fn two_of_jemallocs_dumps_show_what_falls_and_drive_a_split() {
    let folder = dumped();
    assert_has(
        &folder.run("heapsplit show peak.heap after.heap").out,
        "from item  sampled.c:34",
    );
    assert_has(
        &folder.run("heapsplit show after.heap peak.heap").err,
        "there is no fall",
    );
    assert_eq!(
        split(
            &folder,
            "--use peak.heap --use after.heap",
            "rise",
            "mid-lived"
        ),
        SESSIONS
    );

    let clean = folder.run("heapsplit show peak.heap").out;
    let saved =
        folder.run(r"(printf '\xef\xbb\xbf'; sed 's/$/\r\n/' peak.heap) | heapsplit show -");
    assert_eq!(saved.out, clean);
    for (damage, place) in [
        ("head -n 4", "line 4: "),
        ("head -c -9", "line "),
        ("sed '3i what'", "line 3: "),
    ] {
        let message = folder.refused(&format!("{damage} peak.heap >bad; heapsplit show bad"));
        assert_has(&message, &format!("bad: {place}"));
    }
}

#[test]
fn pprof_opens_our_profiles_and_we_open_its_own() {
    let folder = dumped();
    folder.run(
        "heapsplit show peak.heap after.heap --pprof both.pb.gz --folded live --folded-bytes live",
    );
    let bytes = |kind: &str, function: &str| -> u64 {
        let top = folder
            .run(&format!(
                "go tool pprof -top -unit=B -sample_index={kind} both.pb.gz"
            ))
            .out;
        let row = top
            .lines()
            .find(|it| it.ends_with(&format!(" {function}")))
            .expect(&top);
        row.split_whitespace()
            .nth(3)
            .unwrap()
            .trim_end_matches('B')
            .parse()
            .unwrap()
    };
    // jemalloc counts a block as its size class.
    assert_about(
        bytes("alloc_space", "session"),
        SESSIONS * 640 / 600,
        INTERVAL,
    );
    assert_about(bytes("inuse_space", "item"), ITEMS * 640 / 600, INTERVAL);
    assert_about(
        bytes("pinned_space", "item"),
        SESSIONS * 640 / 600,
        INTERVAL,
    );
    assert_has(
        &folder.read("live"),
        &format!(";item;make {}\n", bytes("inuse_space", "item")),
    );

    folder.run(
        "for name in peak after; do
           heapsplit show $name.heap --pprof ours && go tool pprof -proto -output $name.pb.gz ours
         done && gunzip after.pb.gz",
    );
    assert_has(
        &folder.run("heapsplit show peak.pb.gz after.pb").out,
        "from item  sampled.c:34",
    );
    assert_eq!(
        split(
            &folder,
            "--use peak.pb.gz --use after.pb",
            "rise",
            "mid-lived"
        ),
        SESSIONS
    );
    for name in ["peak.pb.gz", "after.pb"] {
        assert_has(
            &folder.refused(&format!("head -c -9 {name} >cut; heapsplit show cut")),
            "cut: byte ",
        );
    }
}
