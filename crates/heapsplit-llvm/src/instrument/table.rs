//! The table that turns the recorder's site numbers back into frames, as a constant in the module.

use heapsplit_decide::{CallSites, Summary};

use crate::module::Call;
use crate::summarise::DebugInfo;
use crate::{Error, Module};

pub(super) struct SiteTable<'m> {
    debug: DebugInfo<'m>,
    /// Holds only the locations of the sites so far.
    locations: Summary,
    sites: CallSites,
}

impl<'m> SiteTable<'m> {
    pub fn new(module: &'m Module<'m>) -> Self {
        Self {
            debug: DebugInfo::new(module),
            locations: Summary::default(),
            sites: CallSites::default(),
        }
    }

    /// The call's number.
    pub fn site(&mut self, call: &Call, enters_library: bool) -> Result<u64, Error> {
        let location = self.debug.location(call, &mut self.locations)?;
        Ok(self.sites.number(&self.locations, location, enters_library))
    }

    /// The table's definition, as IR.
    pub fn finish(self) -> String {
        let bytes = self.sites.encode();
        let size = bytes.len();
        let mut text = format!("@heapsplit_record_sites_size = hidden constant i64 {size}\n");
        text += &format!("@heapsplit_record_sites = hidden constant [{size} x i8] c\"");
        let digit = |value: u8| char::from(b"0123456789ABCDEF"[usize::from(value)]);
        for byte in bytes {
            match byte {
                b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z' | b'_' => text.push(byte.into()),
                _ => text.extend(['\\', digit(byte >> 4), digit(byte & 15)]),
            }
        }
        text + "\"\n"
    }
}
