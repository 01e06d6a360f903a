//! Scanning LLVM text, and planning and writing by its annotations.

#![no_main]

use heapsplit_graph::Options;
use heapsplit_llvm::{Allocators, Delivery, Matching, Module};

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let _ = clone(text);
});

fn clone(text: &[u8]) -> Result<(), Box<dyn std::error::Error>> {
    let module = Module::parse(text)?;
    let mut matching = Matching::from_annotations(&module, &Allocators::new())?;
    let plan = matching.graph_mut().plan(&Options::new())?;
    module.write(matching.sites(), &plan, Delivery::Attribute, Vec::new())?;
    Ok(())
}
