//! Fusing the loops of an MLIR text.

#![no_main]

use affine_fuse::Options;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let options = Options::new()
        .maximal(text.len() & 1 != 0)
        .arguments_may_alias(text.len() & 6 == 6);
    match affine_fuse::fuse(text, &options) {
        Ok(fused) => {
            affine_fuse::graphs(&fused.text, &options).expect("what was written can be read");
        }
        Err(error) => assert!(!error.to_string().is_empty()),
    }
});
