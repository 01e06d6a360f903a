//! What a `-sys` crate offers.

/// Whether the build script was compiled with `--cfg flagged`.
pub const FLAGGED: &str = env!("FLAGGED");

unsafe extern "C" {
    pub safe fn seven() -> i32;
    pub fn _rjem_mallocx(size: usize, flags: i32) -> *mut u8;
    pub fn _rjem_sdallocx(block: *mut u8, size: usize, flags: i32);
}
