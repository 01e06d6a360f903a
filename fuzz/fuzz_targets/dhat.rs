//! DHAT's JSON, read alone and against the program that wrote the seeds.

#![no_main]

use std::sync::LazyLock;

use heapsplit_profile::Binary;

static PROGRAM: LazyLock<Binary> = LazyLock::new(heapsplit_fuzz::profiled_program);

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    heapsplit_fuzz::read_and_use(data, None);
    heapsplit_fuzz::read_and_use(data, Some(&PROGRAM));
});
