//! A link's arguments, with the bitcode taken out of its objects and archives.

use std::ffi::OsString;

use super::Linker;
use crate::Error;

/// Which compiler made a module, and how far it took it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// clang, ready for a link.
    Clang,
    /// Rust's standard library, ready for a link.
    RustLibrary,
    /// rustc, which we kept from optimising it.
    RawRust,
}

/// One module.
#[non_exhaustive]
pub struct Bitcode {
    /// What to call it in a message.
    pub label: String,
    /// Where it comes from.
    pub origin: Origin,
    /// The bitcode.
    pub contents: Vec<u8>,
}

pub(crate) enum Argument<M> {
    Plain(OsString),
    Module(M),
    /// A module that is linked only if something needs it, as an archive's member is.
    Spare(M),
}

impl<M> Argument<M> {
    pub fn try_map<N>(self, map: impl FnOnce(M) -> Result<N, Error>) -> Result<Argument<N>, Error> {
        Ok(match self {
            Self::Plain(word) => Argument::Plain(word),
            Self::Module(module) => Argument::Module(map(module)?),
            Self::Spare(module) => Argument::Spare(map(module)?),
        })
    }
}

/// What a [`ThinLink`](super::ThinLink) is made from.
pub struct Inputs {
    pub(crate) arguments: Vec<Argument<Bitcode>>,
    pub(crate) linker: Option<Linker>,
}

impl Inputs {
    /// Every module that the link may use.
    pub fn modules(&mut self) -> impl Iterator<Item = &mut Bitcode> {
        self.arguments.iter_mut().filter_map(|it| match it {
            Argument::Plain(_) => None,
            Argument::Module(module) | Argument::Spare(module) => Some(module),
        })
    }

    /// Whether lld will do a thin link. If not, there is one module, and it is the whole program.
    pub fn has_linker(&self) -> bool {
        self.linker.is_some()
    }
}
