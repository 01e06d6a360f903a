//! Compiles `shelf.c`, if a test has put it beside the workspace's manifest.

fn main() {
    if std::fs::exists("../shelf.c").unwrap() {
        cc::Build::new().file("../shelf.c").compile("shelf");
    }
}
