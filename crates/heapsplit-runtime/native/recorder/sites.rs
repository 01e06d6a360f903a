//! Turning a context back into frames, by the instrumented module's table of call sites.

use alloc::vec::Vec;

use heapsplit_codec::{Field, Frame, Reader, Tally};

use crate::contexts;

/// A stack is cut after this many calls, or a deep recursion would take quadratic space.
const MAX_CALLS: usize = 2048;

unsafe extern "C" {
    /// From the instrumented module: a profile with a context for each call site, whose count is
    /// the site's number, and whose bytes are 1 if it calls a library that keeps blocks to itself.
    static heapsplit_record_sites: u8;
    static heapsplit_record_sites_size: usize;
}

#[derive(Clone, Default)]
struct Site {
    /// Innermost first.
    frames: Vec<Frame<'static>>,
    /// The frames' indexes in the profile, once they are used.
    indexes: Vec<u32>,
    calls_library: bool,
}

pub struct Sites(Vec<Site>);

impl Sites {
    pub fn read() -> Result<Self, heapsplit_codec::Error> {
        // SAFETY: the module defines the table and its size together.
        let table = Reader::new(unsafe {
            core::slice::from_raw_parts(
                &raw const heapsplit_record_sites,
                heapsplit_record_sites_size,
            )
        })?;
        let mut sites: Vec<Site> = Vec::new();
        table.for_each_context(|stack, sums| {
            let number = sums[Field::Count as usize] as usize;
            sites.resize(sites.len().max(number + 1), Default::default());
            sites[number].frames = stack.iter().map(|&it| table.frames[it as usize]).collect();
            sites[number].calls_library = sums[Field::Bytes as usize] > 0;
        })?;
        Ok(Self(sites))
    }

    pub fn ends_in_library(&self, context: u32) -> bool {
        let site = contexts::split(context).and_then(|(_, site)| self.0.get(site as usize));
        site.is_some_and(|it| it.calls_library)
    }

    /// Puts a context's frames in `stack`, innermost first, and returns whether it was cut.
    pub fn spell(
        &mut self,
        mut context: u32,
        profile: &mut Tally<'static>,
        stack: &mut Vec<u32>,
    ) -> bool {
        stack.clear();
        for _ in 0..MAX_CALLS {
            let Some((parent, site)) = contexts::split(context) else {
                break;
            };
            if let Some(Site {
                frames, indexes, ..
            }) = self.0.get_mut(site as usize)
            {
                indexes.extend(frames[indexes.len()..].iter().map(|&it| profile.intern(it)));
                stack.extend(indexes.iter());
            }
            context = parent;
        }
        // libc called the outermost function, which tells the matcher that the stack is whole.
        if context == contexts::ROOT || stack.is_empty() {
            stack.push(profile.intern(Frame::default()));
        }
        context != contexts::ROOT
    }
}
