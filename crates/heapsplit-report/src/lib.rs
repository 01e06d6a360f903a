//! Views of a plan, for people and for CI.

mod units;

pub use units::{Bytes, Share};
