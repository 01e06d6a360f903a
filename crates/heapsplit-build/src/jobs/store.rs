//! The cache of results: a file for each, named by its key.
//!
//! It needs no lock. A file is renamed into place and carries a checksum, so a reader finds a whole
//! result or none, whatever other builds do and however they end.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::SystemTime;

use tempfile::NamedTempFile;

use super::{Key, sealed, unsealed, variable};
use crate::Error;
use crate::error::at;

const FOLDER: &str = "HEAPSPLIT_CACHE";
const SIZE: &str = "HEAPSPLIT_CACHE_SIZE";
const DEFAULT_SIZE: u64 = 5 << 30;

pub(super) struct Store {
    /// `None` if there is no cache.
    folder: Option<PathBuf>,
    limit: u64,
    has_grown: AtomicBool,
    failure: Mutex<Option<Error>>,
}

impl Store {
    pub fn from_environment() -> Result<Self, Error> {
        let limit = variable(SIZE).map_or(Ok(DEFAULT_SIZE), |text| {
            text.to_str().and_then(size).ok_or_else(|| {
                let text = text.display();
                Error::Project(format!(
                    "{SIZE} is `{text}`; give a size such as 500M or 10G, or 0 for no cache"
                ))
            })
        })?;
        let parent = variable(FOLDER)
            .map(PathBuf::from)
            .or_else(crate::cache::folder);
        Ok(Self {
            // Trimming deletes files, so it gets a folder that is ours alone.
            folder: parent
                .filter(|_| limit > 0)
                .map(|it| it.join("heapsplit-jobs")),
            limit,
            has_grown: AtomicBool::new(false),
            failure: Mutex::default(),
        })
    }

    pub fn get(&self, key: Key) -> Option<Vec<u8>> {
        let mut file = File::open(self.folder.as_ref()?.join(&*key.0.to_hex())).ok()?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).ok()?;
        // Trimming goes by this time. A cache that is only readable still serves.
        _ = file.set_modified(SystemTime::now());
        unsealed(key.0, bytes)
    }

    pub fn put(&self, key: Key, result: &[u8]) {
        let Some(folder) = &self.folder else { return };
        let write = || -> io::Result<()> {
            fs::create_dir_all(folder)?;
            let mut file = NamedTempFile::new_in(folder)?;
            file.write_all(&sealed(key.0, result))?;
            file.persist(folder.join(&*key.0.to_hex()))?;
            Ok(())
        };
        self.has_grown.store(true, Ordering::Relaxed);
        if let (Err(error), Ok(mut failure)) = (write(), self.failure.lock()) {
            *failure = Some(at(folder)(error));
        }
    }

    /// Deletes what was used longest ago, and so in time what a killed build left half written.
    /// Returns why a result could not be kept.
    pub fn trim(&self) -> Option<Error> {
        let folder = self
            .folder
            .as_ref()
            .filter(|_| self.has_grown.swap(false, Ordering::Relaxed))?;
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        let mut files: Vec<_> = entries
            .filter_map(|entry| {
                let metadata = entry.metadata().ok()?;
                Some((metadata.modified().ok()?, metadata.len(), entry.path()))
            })
            .collect();
        files.sort();
        let mut newer = 0;
        for (_, size, path) in files.into_iter().rev() {
            newer += size;
            if newer > self.limit {
                _ = fs::remove_file(path);
            }
        }
        self.failure.lock().ok()?.take()
    }
}

/// A number of bytes, perhaps with K, M, G or T for a power of 1024.
fn size(text: &str) -> Option<u64> {
    let text = text.trim().to_ascii_uppercase();
    let text = text.trim_end_matches('B').trim_end_matches('I');
    let power = "KMGT".chars().position(|it| text.ends_with(it));
    let number = &text[..text.len() - usize::from(power.is_some())];
    let bytes =
        number.trim().parse::<f64>().ok()? * 1024_f64.powi(power.map_or(0, |it| it as i32 + 1));
    (bytes >= 0.0).then_some(bytes as u64)
}

#[test]
fn sizes_are_read_as_people_write_them() {
    let read = ["0", "300", "64k", "1.5 GiB", "2MB", "-1", "much", ""].map(size);
    let expected = [0, 300, 64 << 10, 3 << 29, 2 << 20].map(Some);
    assert_eq!(read[..], [&expected[..], &[None; 3]].concat());
}
