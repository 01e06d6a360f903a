//! The `heapsplit.profile` format, as the command reads it and as the recorder adds to it.
//! Also the recorder's table of call sites, which holds its frames in the same way.

#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    // With the checksum mended, a mutation reaches the decoder.
    let body = &data[..data.len().saturating_sub(8)];
    let mended = [body, &blake3::hash(body).as_bytes()[..8]].concat();
    heapsplit_fuzz::read_and_use(&mended, None);

    // With the table's header, a mutation reaches the rest of it.
    let frames = data
        .strip_prefix(heapsplit_codec::MAGIC)
        .and_then(|it| it.get(2..));
    let sites = [&b"heapsplit.sites\0\x01"[..], frames.unwrap_or(data)].concat();
    if let Ok(table) = heapsplit_codec::SiteTable::read(&sites) {
        let again = table.encode();
        assert_eq!(
            heapsplit_codec::SiteTable::read(&again).unwrap().sites,
            table.sites
        );
    }

    // The recorder adds its run to whatever it finds, and what it writes must open.
    let mut tally = heapsplit_codec::Tally::default();
    if tally.merge(&mended) {
        assert!(tally.merge(&mended));
        heapsplit_profile::read(&tally.encode(), None).unwrap();
    }
});
