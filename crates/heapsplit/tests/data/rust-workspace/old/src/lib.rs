//! Two versions of this crate have this same source.

pub fn block() -> Box<[u8]> {
    Box::new([1; 64])
}
