//! Profiles this very program with the `dhat` crate, which must be its global allocator.

use std::hint::black_box;

use heapsplit_profile::{AllocType, Binary, Policy, demangle, read};

#[global_allocator]
static ALLOCATOR: dhat::Alloc = dhat::Alloc;

#[inline(never)]
fn descend(depth: u32) -> Vec<u8> {
    if depth == 0 {
        black_box(vec![1; 123_456])
    } else {
        black_box(descend(depth - 1))
    }
}

#[test]
fn the_crates_output_gives_lifetime_hints() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let profiler = dhat::Profiler::builder()
        .file_name(file.path())
        .trim_backtraces(Some(50))
        .build();
    let survivor = descend(black_box(3));
    std::thread::sleep(std::time::Duration::from_millis(20));
    drop(profiler);
    drop(survivor);

    let data = std::fs::read(file.path()).unwrap();
    let binary = Binary::open(&std::env::current_exe().unwrap()).unwrap();
    for binary in [None, Some(&binary)] {
        let profile = read(&data, binary).unwrap();
        let index = profile
            .contexts()
            .position(|context| context.bytes() == 123_456)
            .unwrap();
        let stack = profile.context(index).unwrap().stack();
        let name = |&frame: &u32| profile.function_name(profile.frames()[frame as usize].function);
        let names: Vec<_> = stack.iter().filter_map(name).map(demangle).collect();
        assert_eq!(
            names
                .iter()
                .filter(|name| name.ends_with("descend"))
                .count(),
            4,
            "{names:?}"
        );
        assert!(
            !names
                .iter()
                .any(|name| name.contains("__rust_alloc") || name.contains("dhat::")),
            "{names:?}"
        );

        assert!(
            profile
                .notes()
                .any(|note| note.contains("lifetime hints only"))
        );
        let plain = Policy::new().classify(&profile);
        assert_eq!(plain.types()[index], AllocType::NotCold);
        assert!(
            plain
                .warnings()
                .any(|warning| warning.contains("lifetime types"))
        );
        assert_eq!(
            Policy::new()
                .lifetime_types(true)
                .classify(&profile)
                .types()[index],
            AllocType::LongLived
        );
    }
}
