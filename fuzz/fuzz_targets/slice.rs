//! Reading a stored slice, and applying it to a module.

#![no_main]

use heapsplit_decide::Slice;
use heapsplit_fuzz::steps::{mended, store_and_apply};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    _ = Slice::from_bytes(data);
    if let Ok(slice) = Slice::from_bytes(&mended(data)) {
        store_and_apply(&slice);
    }
});
