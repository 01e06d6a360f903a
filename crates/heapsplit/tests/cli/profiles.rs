//! `heapsplit show` and `heapsplit merge`.

use std::fs;
use std::process::Command;

use tempfile::TempDir;

const PROFILE: &str = "---
HeapProfileRecords:
  - GUID: _Z4makem
    AllocSites:
      - Callstack:
          - { Function: _Z4makem, LineOffset: 1, Column: 10, IsInlineFrame: false }
          - { Function: main, LineOffset: 2, Column: 13, IsInlineFrame: false }
        MemInfoBlock: { AllocCount: 1, TotalSize: 1024, TotalLifetime: 400000, TotalLifetimeAccessDensity: 1 }
      - Callstack:
          - { Function: _Z4makem, LineOffset: 1, Column: 10, IsInlineFrame: false }
          - { Function: main, LineOffset: 3, Column: 5, IsInlineFrame: false }
        MemInfoBlock: { AllocCount: 2, TotalSize: 3072, TotalLifetime: 60000, TotalLifetimeAccessDensity: 200 }
...
";

const SHOWN: &str = "\
cold: lives at least 200 s, under 0.05 accesses per byte per second

type        contexts      bytes   share
not-cold           1    3.0 KiB   75.0%
cold               1    1.0 KiB   25.0%
all                2    4.0 KiB  100.0%

1. not-cold: 3.0 KiB (75.0%) in 2 blocks, lifetime 30s, density 1
     make(unsigned long) at line +1, column 10
     main at line +3, column 5

2. cold: 1.0 KiB (25.0%) in 1 block, lifetime 400s, density 0.01
     make(unsigned long) at line +1, column 10
     main at line +2, column 13

Cold share of bytes, by --cold-lifetime (down) and --cold-density (across):
               0.005      0.05       0.5         5        50
        2s      0.0%     25.0%     25.0%    100.0%    100.0%
       20s      0.0%     25.0%     25.0%    100.0%    100.0%
      100s      0.0%     25.0%     25.0%     25.0%     25.0%
      200s      0.0%     25.0%     25.0%     25.0%     25.0%
      400s      0.0%     25.0%     25.0%     25.0%     25.0%
";

fn folder_with_profile() -> TempDir {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("a.yaml"), PROFILE).unwrap();
    folder
}

/// Runs the command, checks its exit status, and returns stdout if that is 0, or else stderr.
#[track_caller]
fn run_in(folder: &TempDir, arguments: &str, status: i32) -> String {
    let mut command = Command::new(env!("CARGO_BIN_EXE_heapsplit"));
    let output = command
        .args(arguments.split(' '))
        .current_dir(folder)
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(status), "{output:?}");
    String::from_utf8(if status == 0 {
        output.stdout
    } else {
        output.stderr
    })
    .unwrap()
}

#[test]
fn show_lists_contexts_and_thresholds() {
    assert_eq!(run_in(&folder_with_profile(), "show a.yaml", 0), SHOWN);
}

#[test]
fn show_filters_and_reclassifies() {
    let folder = folder_with_profile();
    let cold = run_in(&folder, "show a.yaml --type cold --frames 1", 0);
    assert!(
        cold.contains("1. cold: 1.0 KiB") && cold.contains("... 1 more") && !cold.contains("\n2. "),
        "{cold}"
    );
    let top = run_in(&folder, "show a.yaml --top 1 --lifetime-types", 0);
    assert!(
        top.contains("1. mid-lived: 3.0 KiB") && !top.contains("\n2. "),
        "{top}"
    );
    assert!(run_in(&folder, "show a.yaml --type warm", 2).contains("long-lived"));
}

#[test]
fn show_shortens_templates_unless_asked() {
    let folder = folder_with_profile();
    let argument = "T".repeat(120);
    fs::write(
        folder.path().join("a.yaml"),
        PROFILE.replace("_Z4makem", &format!("_ZN3BoxI120{argument}E4makeEv")),
    )
    .unwrap();
    assert!(run_in(&folder, "show a.yaml", 0).contains("Box<..>::make() at"));
    assert!(
        run_in(&folder, "show a.yaml --full", 0).contains(&format!("Box<{argument}>::make() at"))
    );
}

#[test]
fn merge_sums_and_can_add_to_its_own_output() {
    let folder = folder_with_profile();
    run_in(&folder, "merge a.yaml -o sum", 0);
    assert_eq!(run_in(&folder, "show sum", 0), SHOWN);
    run_in(&folder, "merge sum a.yaml -o sum", 0);
    let twice = run_in(&folder, "show sum", 0);
    assert!(
        twice.contains("cold: 2.0 KiB (25.0%) in 2 blocks, lifetime 400s"),
        "{twice}"
    );
    assert_eq!(twice, run_in(&folder, "show a.yaml a.yaml", 0));
}

#[test]
fn a_cut_profile_is_named_and_the_output_kept() {
    let folder = folder_with_profile();
    fs::write(folder.path().join("cut.yaml"), &PROFILE[..120]).unwrap();
    fs::write(folder.path().join("sum"), "precious").unwrap();
    let message = run_in(&folder, "merge a.yaml cut.yaml -o sum", 1);
    assert!(
        message.contains("cut.yaml: line 6") && message.contains("cut short"),
        "{message}"
    );
    assert_eq!(fs::read(folder.path().join("sum")).unwrap(), b"precious");
}
