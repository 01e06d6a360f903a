//! Where the modules' texts wait while the program is planned. Together they may not fit in memory.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Context, Result};

const NO_ROOM: &str =
    "cannot keep the optimised modules in the temporary folder; make room there, or set TMPDIR";

/// A file with no name, so that nothing is left of it however the build ends.
pub(super) struct Shelf {
    file: File,
    end: AtomicU64,
}

#[derive(Clone, Copy)]
pub(super) struct Place {
    start: u64,
    pub size: usize,
}

impl Shelf {
    pub fn new() -> Result<Self> {
        let file = tempfile::tempfile().context(NO_ROOM)?;
        Ok(Self {
            file,
            end: 0.into(),
        })
    }

    pub fn put(&self, bytes: &[u8]) -> Result<Place> {
        let start = self.end.fetch_add(bytes.len() as u64, Ordering::Relaxed);
        self.file.write_all_at(bytes, start).context(NO_ROOM)?;
        Ok(Place {
            start,
            size: bytes.len(),
        })
    }

    pub fn get(&self, place: Place) -> Result<Vec<u8>> {
        let mut bytes = vec![0; place.size];
        self.file.read_exact_at(&mut bytes, place.start)?;
        Ok(bytes)
    }
}
