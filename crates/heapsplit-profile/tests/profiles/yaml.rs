//! YAML as people write and save it, and LLVM's filing of inlined allocations.

use heapsplit_profile::read;

use crate::support::*;

pub const CLEAN: &str = "---
HeapProfileRecords:
  - GUID: make
    AllocSites:
      - Callstack:
          - { Function: make, LineOffset: 1, Column: 10, IsInlineFrame: false }
          - { Function: main, LineOffset: 2, Column: 13, IsInlineFrame: false }
        MemInfoBlock: { AllocCount: 1, TotalSize: 64, TotalLifetime: 300000, TotalLifetimeAccessDensity: 0 }
  - GUID: main
    AllocSites: []
    CallSites:
      - Frames:
          - { Function: main, LineOffset: 2, Column: 13, IsInlineFrame: false }
        CalleeGuids: [ 0x1, make ]
...
";

const RESTYLED: &str = "%YAML 1.2
---
HeapProfileRecords:
- AllocSites:
  - MemInfoBlock:
      TotalSize: 0x40  # bytes
      AllocCount: 1
      MinSize: 64
      TotalLifetimeAccessDensity: 0
      TotalLifetime: 300000
    Callstack:
    - Column: 10
      Function: 'make.llvm.7'
      IsInlineFrame: false
      LineOffset: 1
    - {\"Function\": 0xDB956436E78DD5FA, LineOffset: 2,
       Column: 13, IsInlineFrame: False, }
  CallSites:
  GUID: \"make\"
DataAccessProfiles:
  KnownColdSymbols: [ a, b ]
...";

#[test]
fn style_makes_no_difference() {
    let expected = summary(&read(CLEAN.as_bytes(), None).unwrap());
    assert_eq!(expected.len(), 1);
    for text in [
        RESTYLED.to_owned(),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "  \n\n"),
        CLEAN.replace('\n', " # note: [\n"),
        CLEAN.replace("---\n", ""),
        format!("\u{feff}# A title\n{CLEAN}"),
    ] {
        assert_eq!(
            summary(&read(text.as_bytes(), None).unwrap()),
            expected,
            "{text}"
        );
    }
}

#[test]
fn concatenated_documents_are_summed() {
    assert_eq!(
        read(CLEAN.repeat(3).as_bytes(), None)
            .unwrap()
            .total_bytes(),
        192
    );
}

#[test]
fn mistakes_are_named_with_their_line() {
    for (from, to, message) in [
        ("Column: 10, ", "", "line 6: this frame has no Column"),
        (
            "Column: 10",
            "Column: 4294967296",
            "line 6: expected an unsigned number of 32 bits",
        ),
        (
            "Function: make",
            "Function: 12345",
            "line 6: expected a function's name",
        ),
        (
            "AllocSites:\n",
            "AllocSite:\n",
            "line 4: expected the key GUID, AllocSites or CallSites",
        ),
        (
            "        MemInfoBlock",
            "         MemInfoBlock",
            "line 8: this is not indented",
        ),
        ("GUID: make", "GUID: *make", "line 3: anchors"),
        ("...\n", "", "`...` line is missing"),
        ("[ 0x1", &"[".repeat(100_000), "nested over"),
    ] {
        assert_refused(CLEAN.replace(from, to).as_bytes(), None, message);
    }
}

/// A profile with one 10-byte site, inlined through `inlined` into `outer`, filed under `owners`.
fn filed(inlined: &[&str], owners: &[(&str, usize)]) -> String {
    let frame = |name: &str, inline| {
        format!("{{ Function: {name}, LineOffset: 1, Column: 1, IsInlineFrame: {inline} }}, ")
    };
    let stack: String = inlined
        .iter()
        .map(|name| frame(name, true))
        .chain([frame("outer", false)])
        .collect();
    let site =
        format!("{{ Callstack: [ {stack} ], MemInfoBlock: {{ AllocCount: 1, TotalSize: 10 }} }}, ");
    let record = |&(owner, times): &(&str, usize)| {
        format!(
            "  - GUID: {owner}\n    AllocSites: [ {} ]\n",
            site.repeat(times)
        )
    };
    format!(
        "---\nHeapProfileRecords:\n{}...\n",
        owners.iter().map(record).collect::<String>()
    )
}

#[test]
fn an_inlined_allocation_counts_once() {
    let bytes = |inlined: &[&str], owners: &[(&str, usize)]| {
        read(filed(inlined, owners).as_bytes(), None)
            .unwrap()
            .total_bytes()
    };
    assert_eq!(bytes(&["f", "g"], &[("f", 1), ("g", 1), ("outer", 1)]), 10);
    assert_eq!(bytes(&["f"], &[("outer", 1)]), 10);
    // Inlined recursion files one site twice; unrolling makes two equal sites.
    assert_eq!(bytes(&["f", "f"], &[("f", 2), ("outer", 1)]), 10);
    assert_eq!(bytes(&["outer"], &[("outer", 2)]), 10);
    assert_eq!(bytes(&["f"], &[("f", 2), ("outer", 2)]), 20);
}

/// Random stacks share tails in every way that the indexed formats can store.
#[test]
fn random_profiles_survive_llvms_writer() {
    let folder = tempfile::tempdir().unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    let mut text = "---\nHeapProfileRecords:\n".to_owned();
    for owner in 0..40 {
        text += &format!("  - GUID: f{owner}\n    AllocSites:\n");
        for _ in 0..random.usize(1..20) {
            text += "      - Callstack:\n";
            for depth in 0..random.usize(1..12) {
                let function = if depth == 0 { owner } else { random.usize(..2) };
                text += &format!(
                    "        - {{ Function: f{function}, LineOffset: 4294967290, Column: 0, IsInlineFrame: false }}\n"
                );
            }
            let [count, size, lifetime, density] = [(); 4].map(|()| random.u32(1..));
            text += &format!(
                "        MemInfoBlock: {{ AllocCount: {count}, TotalSize: {size}, \
                 TotalLifetime: {lifetime}, TotalLifetimeAccessDensity: {density} }}\n"
            );
        }
    }
    text += "...\n";
    let profile = read(text.as_bytes(), None).unwrap();
    assert_eq!(
        summary(&read(&stored(&profile), None).unwrap()),
        summary(&profile)
    );
    for version in 2..=4 {
        let (indexed, _) = llvm_merge(
            folder.path(),
            text.as_bytes(),
            &[&format!("--memprof-version={version}")],
        );
        assert_eq!(
            summary(&read(&indexed, None).unwrap()),
            summary(&profile),
            "version {version}"
        );
    }
}
