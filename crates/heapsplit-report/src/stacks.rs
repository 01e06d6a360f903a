//! A report's contexts as stacks of numbered places, with inlined calls spelled out.

use rustc_hash::FxHashMap;

use crate::authors::{Author, outside_allocator};
use crate::model::{Context, Model};
use crate::place::Place;

pub(crate) struct Stacks<'a> {
    /// No two are equal.
    pub places: Vec<&'a Place>,
    /// One for each place.
    pub authors: Vec<Author>,
    /// For each of the report's calls, its places, innermost first.
    pub calls: Vec<Vec<u32>>,
}

impl<'a> Stacks<'a> {
    pub fn new(report: &'a Model) -> Self {
        let (mut places, mut numbers) = (Vec::new(), FxHashMap::default());
        let mut number = |place: &'a Place| {
            *numbers.entry(place).or_insert_with(|| {
                places.push(place);
                places.len() as u32 - 1
            })
        };
        let calls = (report.calls.iter())
            .map(|call| call.places.iter().map(&mut number).collect())
            .collect();
        Self {
            authors: Author::of_each(places.iter().copied()),
            places,
            calls,
        }
    }

    /// Innermost first.
    pub fn of(&self, context: &Context) -> Vec<u32> {
        let calls = context.path.iter().rev();
        calls.flat_map(|it| &self.calls[it.0]).copied().collect()
    }

    /// The same without the frames of libraries, unless it has no others.
    pub fn own_frames(&self, context: &Context) -> Vec<u32> {
        let stack = self.of(context);
        let callers = outside_allocator(&stack, &self.authors).iter().copied();
        let own: Vec<_> = (callers.filter(|&it| !self.authors[it as usize].is_library())).collect();
        if own.is_empty() { stack } else { own }
    }

    /// The place that a context is known by: the innermost of the user's own lines, or failing that
    /// of a dependency's.
    pub fn lead(&self, context: &Context) -> Option<u32> {
        let stack = self.of(context);
        let callers = outside_allocator(&stack, &self.authors).iter();
        let best = callers.min_by_key(|&&it| self.authors[it as usize].max(Author::Other));
        best.or(stack.first()).copied()
    }
}
