//! The CPU time of a loop that frees and refills 100 MiB, on the heaps and on glibc.
//!
//!     cargo bench -p heapsplit-runtime --bench refill

mod support;

use std::path::Path;
use std::process::Command;

use heapsplit_runtime::Runtime;

const REPEATS: usize = 3;
/// The bytes in a block, and the milliseconds of sleep between rounds.
const SHAPES: [(usize, u32); 5] = [(64, 0), (300, 0), (20_000, 0), (20_000, 300), (1 << 20, 0)];

fn main() {
    let folder = tempfile::TempDir::new().unwrap();
    let programs = [None, Some(Runtime::Heaps)]
        .map(|runtime| support::build(folder.path(), include_str!("refill.c"), runtime));
    println!("  block   sleep    glibc    heaps   ratio");
    for (size, sleep) in SHAPES {
        // The two take turns, and the least time of each counts, since noise only ever adds.
        let mut least = [f64::INFINITY; 2];
        for _ in 0..REPEATS {
            for (least, program) in least.iter_mut().zip(&programs) {
                *least = least.min(cpu_seconds(program, size, sleep));
            }
        }
        let [glibc, heaps] = least;
        let ratio = heaps / glibc;
        println!("{size:7} {sleep:4} ms {glibc:6.2} s {heaps:6.2} s {ratio:7.2}");
    }
}

fn cpu_seconds(program: &Path, size: usize, sleep: u32) -> f64 {
    let arguments = [size.to_string(), sleep.to_string()];
    support::figure_from(Command::new(program).args(arguments))
}
