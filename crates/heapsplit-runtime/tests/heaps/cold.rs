//! The cold tier does what it says, or says why not.

use crate::{IN_FILE, PAGED_OUT, Program};

fn program() -> Program {
    Program::build(include_str!("cold.c"))
}

#[test]
fn idle_pages_go_out_also_in_a_daemon_and_busy_ones_stay() {
    program().pass(&["page-out", "as-daemon", "misled"], &PAGED_OUT);
}

#[test]
fn freed_blocks_leave_memory_and_the_disk() {
    let program = program();
    program.pass(&["freed", "trimmed"], &[IN_FILE]);
    program.pass(&["trimmed"], &[("HEAPSPLIT_IDLE_PURGE", "0")]);
}

#[test]
fn parent_and_child_each_have_a_whole_heap_of_their_own() {
    let checks = [
        "private-after-fork",
        "forks-while-allocating",
        "forks-while-writing",
        "stream-in-cold-heap",
    ];
    let program = program();
    program.pass(&checks, &[IN_FILE]);
    program.pass(&checks, &[]);
}

#[test]
fn what_stands_in_the_way_is_named_and_the_program_goes_on() {
    let program = program();
    let on_a_small_disk = "mkdir disk && unshare --map-root-user --mount \
        sh -c 'mount -t tmpfs -o size=8m none disk && HEAPSPLIT_COLD_DIR=disk ./main filling'";
    for (command, cause) in [
        (on_a_small_disk, "No space left"),
        (
            "ulimit -f 4000; HEAPSPLIT_COLD_DIR=. ./main filling",
            "ulimit -f",
        ),
        (
            "ulimit -v 4000000; HEAPSPLIT_COLD_DIR=. ./main filling",
            "ulimit -v",
        ),
        (
            "ulimit -d 4000000; HEAPSPLIT_COLD_DIR=. ./main filling",
            "stay in memory",
        ),
    ] {
        let (out, err) = program.shell(command);
        assert!(
            out == "ok\n" && err.contains(cause),
            "{command}: {out}{err}"
        );
    }
    let has_swap = std::fs::read_to_string("/proc/swaps")
        .unwrap()
        .lines()
        .count()
        > 1;
    let (_, err) = program.run("filling", &PAGED_OUT[1..]);
    assert_eq!(err.contains("has no swap"), !has_swap, "{err}");
}
