//! Turning a context back into frames, by the instrumented modules' tables of call sites.

use alloc::vec::Vec;

use heapsplit_codec::{Frame, SiteTable, Tally};

use crate::{contexts, tables};

/// A stack is cut after this many calls, or a deep recursion would take quadratic space.
const MAX_CALLS: usize = 2048;

/// From the highest numbers down.
pub struct Sites(Vec<ModuleSites>);

struct ModuleSites {
    before: u32,
    is_of_library: bool,
    table: SiteTable<'static>,
    /// For each frame of the table, its index in the profile, once it is used.
    indexes: Vec<Option<u32>>,
}

impl Sites {
    pub fn read() -> Result<Self, heapsplit_codec::Error> {
        let modules = tables::all().map(|it| {
            let table = SiteTable::read(it.bytes)?;
            Ok(ModuleSites {
                before: it.before as u32,
                is_of_library: it.is_of_library,
                indexes: alloc::vec![None; table.frames.len()],
                table,
            })
        });
        modules.collect::<Result<_, _>>().map(Self)
    }

    /// The position of the module that has a site, and the site's number there.
    fn find(&self, number: u32) -> Option<(usize, u32)> {
        let at = self.0.partition_point(|it| it.before >= number);
        Some((at, number - self.0.get(at)?.before))
    }

    pub fn ends_in_library(&self, context: u32) -> bool {
        let found = contexts::split(context).and_then(|(_, site)| self.find(site));
        let site = found.and_then(|(at, number)| self.0[at].table.site(number));
        site.is_some_and(|it| it.enters_library)
    }

    /// Whether any of a context's calls is in a library that has probes.
    pub fn passes_library(&self, context: u32) -> bool {
        let calls = core::iter::successors(contexts::split(context), |it| contexts::split(it.0));
        let mut modules = calls.take(MAX_CALLS).filter_map(|it| self.find(it.1));
        self.0.iter().any(|it| it.is_of_library) && modules.any(|it| self.0[it.0].is_of_library)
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
            if let Some((at, number)) = self.find(site) {
                let ModuleSites { table, indexes, .. } = &mut self.0[at];
                for &frame in table.site(number).iter().flat_map(|it| &it.frames) {
                    let intern = || profile.intern(table.frames[frame as usize]);
                    stack.push(*indexes[frame as usize].get_or_insert_with(intern));
                }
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
