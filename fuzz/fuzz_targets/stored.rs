//! The `heapsplit.profile` format.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    // With the checksum mended, a mutation reaches the decoder.
    let body = &data[..data.len().saturating_sub(8)];
    let mended = [body, &blake3::hash(body).as_bytes()[..8]].concat();
    heapsplit_fuzz::read_and_use(&mended, None);
});
