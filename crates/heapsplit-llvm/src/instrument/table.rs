//! The table that turns the recorder's site numbers back into frames, as a constant in the module.

use heapsplit_decide::{CallSites, Summary};

use crate::module::Call;
use crate::summarise::DebugInfo;
use crate::text::escape;
use crate::{Error, Module};

/// A module counts its sites from here until the recorder gives it a range. No table gets that far.
const UNNUMBERED: u32 = 1 << 27;

pub(super) struct SiteTable<'m> {
    debug: DebugInfo<'m>,
    /// Holds only the locations of the sites so far.
    locations: Summary,
    sites: CallSites,
}

impl<'m> SiteTable<'m> {
    pub fn new(module: &'m Module<'m>, first_definitions: &[(u64, u64)]) -> Self {
        Self {
            debug: DebugInfo::new(module),
            locations: Summary::default(),
            sites: CallSites::new(first_definitions),
        }
    }

    /// The call's number.
    pub fn site(&mut self, call: &Call, enters_library: bool) -> Result<u64, Error> {
        let location = self.debug.location(call, &mut self.locations)?;
        Ok(self.sites.number(&self.locations, location, enters_library))
    }

    /// The table's definition, as IR. The recorder's `sites` reads the record that points to it.
    pub fn finish(self) -> String {
        let count = self.sites.count();
        let bytes = self.sites.encode();
        let (size, bytes) = (bytes.len(), escape(&bytes));
        format!(
            "@heapsplit.table = private constant [{size} x i8] c\"{bytes}\"\n\
             @heapsplit.sites = internal global {{ i64, i64, ptr, i64 }} \
             {{ i64 {UNNUMBERED}, i64 {count}, ptr @heapsplit.table, i64 {size} }}, \
             section \"heapsplit_sites\", align 8\n"
        )
    }
}
