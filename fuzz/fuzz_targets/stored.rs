//! The `heapsplit.profile` format, as the command reads it and as the recorder adds to it.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    // With the checksum mended, a mutation reaches the decoder.
    let body = &data[..data.len().saturating_sub(8)];
    let mended = [body, &blake3::hash(body).as_bytes()[..8]].concat();
    heapsplit_fuzz::read_and_use(&mended, None);

    // The recorder adds its run to whatever it finds, and what it writes must open.
    let mut tally = heapsplit_codec::Tally::default();
    if tally.merge(&mended) {
        assert!(tally.merge(&mended));
        heapsplit_profile::read(&tally.encode(), None).unwrap();
    }
});
