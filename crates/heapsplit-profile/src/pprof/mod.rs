//! pprof's format: a protocol buffer, usually gzipped.

mod read;
mod schema;
mod write;

pub(crate) use read::{may_be_pprof, read};
