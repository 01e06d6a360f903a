//! What the targets for summaries and slices share.

use heapsplit_decide::Slice;
use heapsplit_llvm::{Delivery, Module, Settings};

const CHECKSUM_SIZE: usize = 16;

/// The modules that the seeds were made from.
const MODULES: [&[u8]; 2] = [
    include_bytes!("../../crates/heapsplit/tests/data/steps-v1/main.ll"),
    include_bytes!("../../crates/heapsplit/tests/data/steps-v1/make.ll"),
];

/// The file with its checksum made right, so that a mutation reaches the decoder.
pub fn mended(data: &[u8]) -> Vec<u8> {
    let body = &data[..data.len().saturating_sub(CHECKSUM_SIZE)];
    [body, &blake3::hash(body).as_bytes()[..CHECKSUM_SIZE]].concat()
}

/// Checks that the slice can be stored, and offers it to each module in each way.
pub fn store_and_apply(slice: &Slice) {
    let again = Slice::from_bytes(&slice.to_bytes()).expect("what was written can be read");
    assert_eq!(&again, slice);
    for text in MODULES {
        let module = Module::parse(text).expect("the module is well formed");
        for delivery in [Delivery::Attribute, Delivery::HotColdNew, Delivery::Runtime] {
            let mut out = Vec::new();
            let applied = module.apply_slice(slice, &Settings::new().delivery(delivery), &mut out);
            assert_eq!(applied.is_err(), out.is_empty());
        }
    }
}
