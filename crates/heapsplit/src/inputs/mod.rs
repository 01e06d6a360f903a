//! The options that say what to read, and reading it.

mod contexts;
mod module;
mod policy;
mod profiles;

pub(crate) use contexts::{ContextArgs, require_match};
pub(crate) use module::ModuleFile;
pub(crate) use policy::{PolicyArgs, duration};
pub(crate) use profiles::{Debugging, read_profiles};
