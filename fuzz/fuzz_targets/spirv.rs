//! Inlining a SPIR-V module.

#![no_main]

use spirv_inline::Options;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    // The header's generator word means nothing to the inliner, so it chooses the options.
    let choice = data.get(8).copied().unwrap_or(0);
    // Inlining grows a module exponentially. The default limit would take seconds to reach.
    let options = Options::new()
        .max_size(1 << 20)
        .keep_dead_functions(choice & 0x10 != 0)
        .opaque_only(choice & 0x20 != 0);
    match spirv_inline::inline_with(data, &options) {
        Ok(output) => assert_eq!(output.bytes()[..8], data[..8]),
        Err(error) => assert!(!error.to_string().is_empty()),
    }
});
