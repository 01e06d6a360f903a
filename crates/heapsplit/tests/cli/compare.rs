//! `heapsplit compare` on programs and on servers, and the JSON that it writes.

use serde_json::Value;

use crate::cargo::row;
use crate::cc::with_sources;
use crate::tools::{Folder, assert_has};

/// Makes one request of `server.c`, and notes the ids of the server and of itself.
const CLIENT: &str = r#"#!/bin/bash
echo $HEAPSPLIT_PID $$ >>ids
exec 3<>/dev/tcp/127.0.0.1/$HEAPSPLIT_PORT && read -r reply <&3 && [[ $reply == done ]]
"#;
const BRIEFLY: &str = "--pairs 1 --settle 200ms";

/// Two servers that heapsplit did not build, and a client.
fn servers() -> Folder {
    let folder = with_sources("");
    folder.write("client", CLIENT);
    folder.run("chmod +x client; cc -O1 -DKEEP server.c -o keeps; cc -O1 server.c -o returns");
    folder
}

/// A process that has ended may wait a while to be reaped, so zombies do not count.
fn assert_none_is_left(folder: &Folder) {
    folder.run(
        r"test -s ids || exit 1
          for id in $(cat ids); do
            for _ in {1..300}; do grep -qs '^State:.[^Z]' /proc/$id/status || continue 2; sleep 0.1; done
            exit 1
          done",
    );
}

/// Whether `new` has every field of `old`, with a value of the same type or null.
fn has_the_fields_of(new: &Value, old: &Value) -> bool {
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => (old.iter())
            .all(|(name, old)| new.get(name).is_some_and(|new| has_the_fields_of(new, old))),
        (Value::Array(new), Value::Array(old)) => {
            (new.iter().zip(old)).all(|(new, old)| has_the_fields_of(new, old))
        }
        (Value::Null, _) | (_, Value::Null) => true,
        _ => std::mem::discriminant(new) == std::mem::discriminant(old),
    }
}

#[test]
fn servers_are_driven_measured_and_ended() {
    let folder = servers();
    let ran = folder.run(&format!(
        "heapsplit compare keeps returns keeps --load ./client {BRIEFLY} --json -"
    ));
    for part in [
        "after the peak",
        "█",
        "ship returns",
        "no difference beyond noise",
    ] {
        assert_has(&ran.err, part);
    }
    let json: Value = serde_json::from_str(&ran.out).unwrap();
    let mebibytes =
        |field: &str| [0, 1, 2].map(|it| json["builds"][it][field].as_u64().unwrap() >> 20);
    assert!(
        mebibytes("peak_bytes")
            .iter()
            .all(|it| (63..70).contains(it)),
        "{}",
        ran.err
    );
    let after = mebibytes("after_peak_bytes");
    assert!(
        after[0] >= 64 && after[1] < 5 && after[2] >= 64,
        "{}",
        ran.err
    );
    assert_eq!(json["verdict"]["ship"], 1);
    let released = serde_json::from_str(include_str!("../data/comparison-v1.json")).unwrap();
    assert!(has_the_fields_of(&json, &released), "{json}");
    assert_eq!(
        [&json["format"], &json["version"]],
        [&released["format"], &released["version"]]
    );
    assert_none_is_left(&folder);
}

#[test]
fn a_run_that_goes_wrong_says_whose_fault_it_was() {
    let folder = servers();
    folder.run(r"printf '#!/bin/sh\necho bad option\n' >quits; chmod +x quits");
    for (arguments, parts) in [
        (
            "keeps returns --load './client; echo no luck; exit 3'",
            ["keeps: the load failed (exit status: 3)", "| no luck"],
        ),
        (
            "keeps returns --load './client; sleep 600' -- fragile",
            ["the server ended (exit status: 7)", "| out of luck"],
        ),
        (
            "quits keeps --load ./client",
            ["before the load began", "| bad option"],
        ),
        (
            "keeps missing --load ./client",
            ["no executable missing", "after `--`"],
        ),
        (
            "keeps returns --load ./client --json no/file",
            ["no/file", "a folder that exists"],
        ),
    ] {
        let message = folder.refused(&format!("heapsplit compare {arguments}"));
        parts.iter().for_each(|part| assert_has(&message, part));
    }
    assert_none_is_left(&folder);
    for usage in [
        "keeps",
        "keeps returns --settle 1s",
        "keeps returns --load x --instructions",
    ] {
        assert_eq!(
            folder.attempt(&format!("heapsplit compare {usage}")).code,
            Some(2)
        );
    }
}

#[test]
fn a_server_that_ignores_sigterm_is_killed_and_one_that_listens_nowhere_is_driven() {
    let folder = servers();
    folder.run(r"printf '#!/bin/sh\nexec sleep 600\n' >sleeps; chmod +x sleeps");
    let load = r#"[ $HEAPSPLIT_BUILD = ./sleeps ] && [ -z "$HEAPSPLIT_PORT" ] || ./client"#;
    let ran = folder.run(&format!(
        "heapsplit compare keeps sleeps --load '{load}' {BRIEFLY} -- stubborn"
    ));
    assert_has(&ran.out, "keeps still ran 10 s after SIGTERM");
    assert_eq!(ran.out.matches("SIGTERM").count(), 1, "{}", ran.out);
    assert_none_is_left(&folder);
}

#[test]
fn an_interruption_leaves_no_process_behind() {
    let folder = servers();
    for signal in ["INT", "TERM"] {
        // Without job control, a shell has its background commands ignore SIGINT.
        let message = folder.refused(&format!(
            "set -m; rm -f busy
             heapsplit compare keeps returns --load './client; sleep 600 & echo $! >>ids; touch busy; wait' -- stubborn &
             until [[ -e busy ]] || ! kill -0 $!; do sleep 0.1; done
             kill -{signal} $!; wait $!"
        ));
        assert_has(&message, "interrupted");
    }
    assert_none_is_left(&folder);
}

#[test]
fn a_build_that_prints_something_else_is_not_shipped() {
    let folder = Folder::new();
    folder.run(
        r"for name in a b; do printf '#!/bin/sh\necho %s\n' $name >$name; chmod +x $name; done",
    );
    let ran = folder.attempt("heapsplit compare a a b --pairs 2 --json out.json");
    assert_eq!(ran.code, Some(1));
    assert_has(&ran.out, "DIFFERENT");
    assert_has(&ran.out, "keep a");
    assert_has(&ran.err, "the output of b differs from that of a");
    assert_has(&folder.read("out.json"), r#""output":"different""#);
}

#[test]
fn small_sets_of_pages_and_huge_pages_are_counted_in_full_and_no_more() {
    let folder = with_sources("");
    folder.run("heapsplit cc --no-hints -O1 touched_pages.c -o small");
    folder.run("heapsplit cc --no-hints -O1 -DHUGE touched_pages.c -o huge");
    for (pages, step) in [(64, 2 << 20), (300, 4096), (1000, 4096)] {
        let ran = folder.run(&format!(
            "heapsplit compare small huge --pairs 1 -- {pages} {step}"
        ));
        let (small, huge) = row(&ran.out, "pages touched");
        // The rest are its code, its stack and the allocator's own.
        let expected = f64::from(pages)..f64::from(pages + 100);
        assert!(
            expected.contains(&small) && expected.contains(&huge),
            "{}",
            ran.out
        );
    }
}
