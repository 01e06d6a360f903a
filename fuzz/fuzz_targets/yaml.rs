//! MemProf's YAML format.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| heapsplit_fuzz::read_and_use(data, None));
