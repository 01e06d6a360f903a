//! What a hinted allocation costs beside a plain one, on the same heaps.
//!
//!     cargo bench -p heapsplit-runtime --bench hint_cost

mod support;

use std::process::Command;

use heapsplit_runtime::Runtime;

fn main() {
    let folder = tempfile::TempDir::new().unwrap();
    let source = include_str!("hint_cost.c");
    let program = support::build(folder.path(), source, Some(Runtime::Heaps));
    assert!(Command::new(program).status().unwrap().success());
}
