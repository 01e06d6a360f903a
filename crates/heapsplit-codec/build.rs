//! Tells `heapsplit-runtime` where these sources are. It compiles them again, into its objects.

fn main() {
    println!("cargo::rerun-if-changed=src");
    let folder = std::env::var("CARGO_MANIFEST_DIR").expect("cargo sets this");
    println!("cargo::metadata=folder={folder}");
}
