//! Gathering the paths of each stack into a graph.

use std::sync::Arc;

use heapsplit_graph::{AllocType, CallId, Context, ContextGraph, Unlisted};

use super::numbering::Numbering;
use super::origin::{Origin, Unmatched};
use super::walk::{End, Paths};
use crate::Error;

/// What came of reading every stack.
#[derive(Debug)]
pub(super) struct Collected {
    pub graph: ContextGraph,
    pub numbering: Numbering,
    pub origins: Vec<Origin>,
    pub unlisted: Unlisted,
}

pub(super) struct Collector {
    graph: ContextGraph,
    origins: Vec<Origin>,
    path_count: u32,
}

impl Collector {
    pub fn new(numbering: &Numbering) -> Self {
        Self {
            graph: ContextGraph::new(Arc::clone(&numbering.program)),
            origins: Vec::new(),
            path_count: 0,
        }
    }

    /// Adds one context of the profile or the annotations. `is_open` gets each path's outer end.
    pub fn add(
        &mut self,
        paths: &Paths,
        (alloc_type, bytes): (AllocType, u64),
        unmatched: Option<Unmatched>,
        is_open: impl Fn(CallId, End) -> bool,
    ) -> Result<(), Error> {
        // An unmatched context gets no hint of its own. If it is busy it still rules others out.
        let planned_as = match (unmatched, alloc_type) {
            (None, _) => Some(alloc_type),
            (Some(_), AllocType::NotCold | AllocType::Hot) => Some(AllocType::NotCold),
            (Some(_), _) => None,
        };
        let first = self.path_count;
        if let Some(planned_as) = planned_as {
            for (calls, end) in paths.iter() {
                let share = bytes.div_ceil(paths.iter().len() as u64);
                let context = Context::new(calls, planned_as, share).open(is_open(calls[0], end));
                self.graph.add_context(context)?;
                self.path_count += 1;
            }
        }
        self.origins.push(Origin {
            alloc_type,
            bytes,
            paths: first..self.path_count,
            unmatched,
            stopped_at: None,
            is_shared: false,
            cut_short: paths.iter().any(|(_, end)| end == End::Lost),
        });
        Ok(())
    }

    /// Says at which of the profile's frames the last context stopped matching.
    pub fn stopped_at(&mut self, frame: Option<u32>) {
        if let Some(origin) = self.origins.last_mut() {
            origin.stopped_at = frame;
        }
    }

    pub fn finish(self, numbering: Numbering, unlisted: Unlisted) -> Collected {
        Collected {
            graph: self.graph,
            numbering,
            unlisted,
            origins: self.origins,
        }
    }
}
