//! The split heaps beside glibc, jemalloc and plain mimalloc, on the usual shapes of load.
//!
//!     cargo bench -p heapsplit-runtime --bench shapes
//!
//! It needs Debian's `libjemalloc2`.

mod support;

use std::path::Path;
use std::process::Command;

use heapsplit_runtime::Runtime;

const SOURCE: &str = include_str!("shapes.c");
/// Each shape, its unit, and how often it is run.
const SHAPES: [(&str, &str, usize); 7] = [
    ("small objects", "s", 7),
    ("many threads", "s", 7),
    ("producer and consumer", "s", 7),
    ("large reallocs", "s", 3),
    ("short threads", "s", 7),
    ("idle after 1 request", "KiB", 1),
    ("idle after 50 requests", "KiB", 1),
];

fn main() {
    let folder = tempfile::TempDir::new().unwrap();
    let folder = folder.path();
    let include = env!("MIMALLOC_INCLUDE");
    let mimalloc = format!("{include}/../src/static.c");
    let plain = [
        "-DNDEBUG",
        "-DMI_MALLOC_OVERRIDE",
        "-fno-builtin-malloc",
        "-I",
        include,
        &mimalloc,
    ];
    let programs = [
        support::build(folder, SOURCE, None),
        support::build_with(
            folder,
            SOURCE,
            "jemalloc",
            &["-Wl,--no-as-needed", "-l:libjemalloc.so.2"],
        ),
        support::build_with(folder, SOURCE, "mimalloc", &plain),
        support::build(folder, SOURCE, Some(Runtime::Heaps)),
    ];
    println!(
        "{:28}    glibc jemalloc mimalloc    heaps  /glibc  /mimalloc",
        ""
    );
    for (shape, unit, repeats) in SHAPES {
        // They take turns, and the least figure of each counts, since noise only ever adds.
        let mut least = [f64::INFINITY; 4];
        for _ in 0..repeats {
            for (least, program) in least.iter_mut().zip(&programs) {
                *least = least.min(measure(program, shape));
            }
        }
        let [glibc, jemalloc, mimalloc, heaps] = least;
        println!(
            "{:28} {glibc:8.3} {jemalloc:8.3} {mimalloc:8.3} {heaps:8.3} {:7.2} {:10.2}",
            format!("{shape}, {unit}"),
            heaps / glibc,
            heaps / mimalloc
        );
    }
}

fn measure(program: &Path, shape: &str) -> f64 {
    support::figure_from(Command::new(program).arg(shape))
}
