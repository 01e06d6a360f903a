//! Fusing the loops of an MLIR text.

#![no_main]

use affine_fuse::{Module, Options};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let options = Options::new()
        .maximal(text.len() & 1 != 0)
        .arguments_may_alias(text.len() & 6 == 6);
    match affine_fuse::fuse(text, &options) {
        Ok(fused) => {
            let again = Module::parse(&fused.text).expect("what was written can be read");
            again.graphs(&options);
        }
        Err(error) => assert!(!error.to_string().is_empty()),
    }
});
