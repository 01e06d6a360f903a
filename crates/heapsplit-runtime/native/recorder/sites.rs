//! Turning a context back into frames, by the instrumented module's table of call sites.

use alloc::vec::Vec;

use heapsplit_codec::{Frame, SiteTable, Tally};

use crate::contexts;

/// A stack is cut after this many calls, or a deep recursion would take quadratic space.
const MAX_CALLS: usize = 2048;

unsafe extern "C" {
    /// From the instrumented module.
    static heapsplit_record_sites: u8;
    static heapsplit_record_sites_size: usize;
}

pub struct Sites {
    table: SiteTable<'static>,
    /// For each frame of the table, its index in the profile, once it is used.
    indexes: Vec<Option<u32>>,
}

impl Sites {
    pub fn read() -> Result<Self, heapsplit_codec::Error> {
        // SAFETY: the module defines the table and its size together.
        let table = SiteTable::read(unsafe {
            core::slice::from_raw_parts(
                &raw const heapsplit_record_sites,
                heapsplit_record_sites_size,
            )
        })?;
        let indexes = alloc::vec![None; table.frames.len()];
        Ok(Self { table, indexes })
    }

    pub fn ends_in_library(&self, context: u32) -> bool {
        let site = contexts::split(context).and_then(|(_, site)| self.table.site(site));
        site.is_some_and(|it| it.enters_library)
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
            for &frame in self.table.site(site).iter().flat_map(|it| &it.frames) {
                let intern = || profile.intern(self.table.frames[frame as usize]);
                stack.push(*self.indexes[frame as usize].get_or_insert_with(intern));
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
