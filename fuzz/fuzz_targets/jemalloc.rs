//! jemalloc's heap dumps, alone and as the two ends of a fall.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| heapsplit_fuzz::read_dumps(data));
