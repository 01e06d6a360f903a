//! The options that say what to read, and reading it.

mod contexts;
mod module;
mod policy;
mod profiles;
mod reports;

pub(crate) use contexts::{AllocatorArgs, ContextArgs, ProfileArgs, require_match};
pub(crate) use module::ModuleFile;
pub(crate) use policy::{PolicyArgs, duration};
pub(crate) use profiles::{Debugging, finish_reading, read_profiles, sum_profiles};
pub(crate) use reports::{profile_report, starts_as_json, stored_report};
