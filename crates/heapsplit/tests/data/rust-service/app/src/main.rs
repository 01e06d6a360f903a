//! Keeps busy and idle blocks from several threads. `app serve` then waits to be stopped.

use std::backtrace::Backtrace;
use std::hint::black_box;
use std::{panic, thread};

const RECORDS: usize = 20_000;

unsafe extern "C" {
    safe fn triple(number: i32) -> i32;
}

#[inline(never)]
fn load() -> Vec<(Vec<u8>, [Vec<u8>; 3])> {
    let mut records = Vec::new();
    for _ in 0..RECORDS {
        let key = padded::block(1);
        records.push((key, [2, 3, 4].map(padded::block)));
    }
    records
}

#[inline(never)]
fn fail_deep_down() {
    let _freed_by_unwinding = black_box(padded::block(5));
    if std::env::args().any(|it| it == "trace") {
        let trace = Backtrace::force_capture().to_string();
        println!("backtrace {}", trace.contains("fail_deep_down"));
    }
    panic!("as planned");
}

fn main() {
    let loaders = [(); 2].map(|()| thread::spawn(load));
    let records = loaders.map(|it| it.join().unwrap());
    if cfg!(panic = "unwind") {
        println!("caught {}", panic::catch_unwind(fail_deep_down).is_err());
    }
    let keys = || records.iter().flatten().map(|it| usize::from(it.0[0]));
    let sum: usize = (0..400).map(|_| black_box(keys()).sum::<usize>()).sum();
    println!("sum {sum}, C {}", triple(14));
    println!("feature {}", cfg!(feature = "loud"));
    println!("flags {}", cfg!(target_feature = "sse4.2"));
    if std::env::args().any(|it| it == "serve") {
        loop {
            thread::park();
        }
    }
    std::mem::forget(records);
}
