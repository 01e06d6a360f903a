//! A summary as a file.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Annotations, Summary};
use crate::stored::{Format, StoredError};

/// Its body is the summary, each list of annotations, and the calls that have one.
const FORMAT: Format = Format {
    name: "summary",
    version: 1,
};

impl Summary {
    /// The summary as it is stored. Later releases read it.
    pub fn to_bytes(&self) -> Vec<u8> {
        let (mut lists, mut numbers) = (Vec::<&Annotations>::new(), FxHashMap::default());
        let mut annotated = Vec::new();
        for (call, at) in self.calls.iter().zip(0_u32..) {
            if let Some(list) = call.given_annotations() {
                let number = *numbers.entry(Arc::as_ptr(list)).or_insert_with(|| {
                    lists.push(list);
                    lists.len() as u32 - 1
                });
                annotated.push((at, number));
            }
        }
        FORMAT.seal(&(self, lists, annotated))
    }

    /// Reads a stored summary.
    ///
    /// # Errors
    /// If it is not one, is damaged, or comes from a later release.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, StoredError> {
        let (mut summary, lists, annotated): (Self, Vec<Annotations>, Vec<(u32, u32)>) =
            FORMAT.open(bytes)?;
        let lists: Vec<_> = lists.into_iter().map(Arc::new).collect();
        if !lists.iter().all(|it| it.is_whole()) {
            return Err(FORMAT.damaged());
        }
        for (at, number) in annotated {
            let found = (summary.calls.get_mut(at as usize)).zip(lists.get(number as usize));
            let (call, list) = found.ok_or_else(|| FORMAT.damaged())?;
            call.earlier.get_or_insert_default().annotations = Some(Arc::clone(list));
        }
        Ok(summary)
    }
}
