//! What the files of summaries and slices have in common.
//!
//! A file is `heapsplit.NAME`, a NUL, a byte for the version, a body in the postcard encoding, and
//! a checksum. Postcard stores fields by position, so any change to a stored type needs a new
//! version, and a reader for the old one.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

const DIGEST_SIZE: usize = 16;

/// A hash that tells one version of a module from another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Digest([u8; DIGEST_SIZE]);

impl Digest {
    /// The digest of a module's bytes.
    pub fn of(bytes: &[u8]) -> Self {
        let hash = blake3::hash(bytes);
        Self(std::array::from_fn(|at| hash.as_bytes()[at]))
    }

    /// Enough of it to set a symbol apart.
    pub(crate) fn short(self) -> u64 {
        u64::from_le_bytes(std::array::from_fn(|at| self.0[at]))
    }
}

/// Why a stored summary or slice cannot be read. Each variant names the kind of file.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StoredError {
    /// The file is of another kind.
    #[error("this is not a heapsplit {0}")]
    OtherKind(&'static str),
    /// A later release wrote it.
    #[error("this {0} is in format {1}, which this release does not read; upgrade heapsplit")]
    Version(&'static str, u8),
    /// It is cut short, or has been changed.
    #[error("this {0} is cut short or damaged; make it again")]
    Damaged(&'static str),
}

pub(crate) struct Format {
    pub name: &'static str,
    pub version: u8,
}

impl Format {
    fn magic(&self) -> Vec<u8> {
        format!("heapsplit.{}\0", self.name).into_bytes()
    }

    pub fn seal(&self, body: &impl Serialize) -> Vec<u8> {
        let head = [self.magic(), vec![self.version]].concat();
        let mut bytes = postcard::to_extend(body, head).expect("a vector takes any of our types");
        bytes.extend(Digest::of(&bytes).0);
        bytes
    }

    pub fn open<T: DeserializeOwned>(&self, bytes: &[u8]) -> Result<T, StoredError> {
        let magic = self.magic();
        if !bytes.starts_with(&magic) && !magic.starts_with(bytes) {
            return Err(StoredError::OtherKind(self.name));
        }
        if let Some(&version) = bytes.get(magic.len()).filter(|&&it| it != self.version) {
            return Err(StoredError::Version(self.name, version));
        }
        let sealed = bytes.split_last_chunk();
        let whole = sealed.filter(|(content, sum)| Digest::of(content).0 == **sum);
        let body = whole.and_then(|it| it.0.get(magic.len() + 1..));
        (body.and_then(|it| postcard::from_bytes(it).ok())).ok_or_else(|| self.damaged())
    }

    pub fn damaged(&self) -> StoredError {
        StoredError::Damaged(self.name)
    }
}
