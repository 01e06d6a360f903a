//! A function inliner for SPIR-V 1.0 to 1.6.
//!
//! [`inline`] takes a module's bytes and returns them with every call reachable from an entry
//! point or an exported function inlined, and the unused functions removed. [`inline_with`]
//! takes [`Options`]. Damaged input gives an [`Error`], never a panic.
//!
//! ```no_run
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let output = spirv_inline::inline(&std::fs::read("shader.spv")?)?;
//! for call in output.report().kept_calls() {
//!     eprintln!("{} still calls {}: {}", call.caller(), call.callee(), call.reason());
//! }
//! std::fs::write("inlined.spv", output.bytes())?;
//! # Ok(())
//! # }
//! ```

// Reading: words, then operands, then facts about the whole module.
mod annotations;
mod calls;
mod decode;
mod grammar;
mod input;
mod ir;
mod module;
mod raw;
mod types;

// Preparing each function once.
mod aborts;
mod body;
mod carry;
mod guard;
mod parse;
mod prepare;
mod returns;
mod structure;

// Copying the prepared functions into their callers, and writing the result.
mod assemble;
mod debug;
mod expand;
mod globals;
mod pass;
mod progress;
mod writer;

mod error;
mod options;
mod report;

pub use error::Error;
pub use options::Options;
pub use report::{KeptCall, Output, Reason, Report};

/// Inlines with the default [`Options`].
///
/// # Errors
///
/// As for [`inline_with`].
pub fn inline(bytes: &[u8]) -> Result<Output, Error> {
    inline_with(bytes, &Options::new())
}

/// Inlines the calls that `options` select.
///
/// The output has the input's byte order, and equals the input if there is nothing to inline.
///
/// # Errors
///
/// Fails if the module is damaged, or if the output would pass a limit. This is not a validator:
/// an invalid module may be accepted, and then the output may be invalid too.
pub fn inline_with(bytes: &[u8], options: &Options) -> Result<Output, Error> {
    let module = module::Module::read(bytes)?;
    let (words, report) = pass::run(&module, options)?;
    let bytes = words.map_or_else(|| bytes.to_vec(), |words| module.encode(&words));
    let [_, major, minor, _] = module.words[1].to_be_bytes();
    Ok(Output {
        bytes,
        report,
        version: (major, minor),
    })
}
