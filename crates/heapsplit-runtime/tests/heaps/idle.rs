//! Free pages go back while the program is idle, and the thread that sees to it does no harm.

use crate::{PAGED_OUT, Program};

fn pass(checks: &[&str], environment: &[(&str, &str)]) {
    Program::build(include_str!("idle.c")).pass(checks, environment);
}

#[test]
fn free_pages_of_every_thread_and_heap_go_back_with_no_further_call() {
    let checks = [
        "after-peaks",
        "sleeping-owner",
        "light-traffic",
        "ended-owner",
        "thread-that-only-frees",
        "rust-thread-that-only-frees",
        "many-idle-threads",
        "waiting-threads",
        "trim",
    ];
    pass(&checks, &[]);
}

#[test]
fn pages_also_go_back_after_a_delay_that_the_user_sets() {
    pass(&["after-peaks", "trim"], &[("MIMALLOC_PURGE_DELAY", "300")]);
}

#[test]
fn a_program_that_refills_its_pages_keeps_them() {
    pass(&["refills", "short-threads"], &[]);
}

#[test]
fn the_thread_starts_only_when_needed_and_sleeps_while_the_program_does() {
    pass(&["no-need", "rests-and-wakes", "signals"], &[]);
    pass(&["switched-off"], &[("HEAPSPLIT_IDLE_PURGE", "0")]);
}

#[test]
fn the_thread_survives_fork_and_does_not_outlive_the_program() {
    let endings = ["main-ends-first", "main-ends-alone"];
    pass(
        &[&endings[..], &["forked", "forks-during-sweeps"]].concat(),
        &[],
    );
    pass(&[&endings[..], &["advice-in-child"]].concat(), &PAGED_OUT);
}

#[test]
fn exit_runs_once_and_to_its_end_wherever_it_is_called() {
    pass(&["exit-handler-after-main", "exit-from-a-handler"], &[]);
}

#[test]
fn blocks_stay_intact_while_their_threads_are_swept() {
    let program = Program::build(include_str!("stress.c"));
    assert_eq!(
        program.run("4", &[("NAPS", "1")]),
        ("ok\n".into(), String::new())
    );
}
