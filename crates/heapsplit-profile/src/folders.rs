//! Searching folders of binaries by build id.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use crate::binary::build_id_of;

#[derive(Default)]
pub(crate) struct Folders {
    paths: Vec<PathBuf>,
    /// The files that lie directly in them, by build id. It is filled at the first search.
    index: Option<BTreeMap<String, Vec<PathBuf>>>,
}

impl Folders {
    pub fn add(&mut self, folder: PathBuf) {
        self.paths.push(folder);
        self.index = None;
    }

    pub fn paths(&self) -> &[PathBuf] {
        &self.paths
    }

    /// The files that should have this build id, whatever they are called.
    pub fn files_with(&mut self, build_id: &str) -> Vec<PathBuf> {
        let index = self.index.get_or_insert_with(|| index(&self.paths));
        let listed = index.get(build_id).into_iter().flatten().cloned();
        let filed = (self.paths.iter()).filter_map(|it| Some(it.join(debug_file(build_id)?)));
        listed.chain(filed).collect()
    }
}

/// Where debuggers seek a build's debug file, within a folder.
pub(crate) fn debug_file(build_id: &str) -> Option<String> {
    let (start, rest) = build_id.split_at_checked(2)?;
    Some(format!(".build-id/{start}/{rest}.debug"))
}

fn index(folders: &[PathBuf]) -> BTreeMap<String, Vec<PathBuf>> {
    let mut index: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for folder in folders {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        // Opening a pipe would wait for ever.
        let mut files: Vec<_> = (entries.map(|it| it.path()).filter(|it| it.is_file())).collect();
        files.sort();
        for file in files {
            if let Some(build_id) = build_id_of(&file) {
                index.entry(build_id).or_default().push(file);
            }
        }
    }
    index
}
