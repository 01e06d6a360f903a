//! A test to build in place of the binary.

#[test]
fn runs_in_its_package() {
    assert_eq!(padded::block(7)[63], 7);
    assert!(std::path::Path::new("build.rs").exists());
}
