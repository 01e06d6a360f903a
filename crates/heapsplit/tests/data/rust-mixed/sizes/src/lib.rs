//! A dependency of a crate that is a `cdylib` too.

#[inline(never)]
pub fn of_note() -> usize {
    200
}
