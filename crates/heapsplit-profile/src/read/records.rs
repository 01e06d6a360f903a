//! MemProf's allocation records, shared by its three formats.

use std::time::Duration;

use crate::cursor::Cursor;
use crate::measures::Field;
use crate::{Error, Measures, Profile, ProfileBuilder};

/// The width in bytes of each field of a `MemInfoBlock`. Schemas number them from 1.
pub(super) const FIELD_WIDTHS: [usize; 27] = [
    4, 8, 8, 8, 8, 4, 4, 4, 4, 8, 4, 4, 4, 4, 4, 4, 4, 4, 8, 8, 4, 4, 8, 4, 4, 4, 8,
];

/// The fields that we use of a `MemInfoBlock`.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Block {
    pub count: u64,
    pub bytes: u64,
    pub accesses: Option<u64>,
    pub lifetime_ms: Option<u64>,
    pub density: Option<u64>,
}

impl Block {
    /// Reads the fields that `schema` lists, and returns the histogram's length beside them.
    pub fn read(cursor: &mut Cursor<'_>, schema: &[usize]) -> Result<(Self, u64), Error> {
        const WHAT: &str = "an allocation's counters";
        let mut block = Self::default();
        let mut histogram_length = 0;
        for &field in schema {
            let value = match FIELD_WIDTHS[field - 1] {
                4 => cursor.u32(WHAT)?.into(),
                _ => cursor.u64(WHAT)?,
            };
            match field {
                1 => block.count = value,
                2 => block.accesses = Some(value),
                5 => block.bytes = value,
                10 => block.lifetime_ms = Some(value),
                23 => block.density = Some(value),
                26 => histogram_length = value,
                _ => {}
            }
        }
        Ok((block, histogram_length))
    }

    pub fn measures(self) -> Measures {
        let mut measures = Measures::new(self.count, self.bytes);
        if let Some(accesses) = self.accesses {
            measures = measures.accesses(accesses);
        }
        if let Some(millis) = self.lifetime_ms {
            measures = measures.total_lifetime(Duration::from_millis(millis));
        }
        if let Some(total) = self.density {
            measures = measures.per_block(Field::Density, Field::DensityBlocks, total);
        }
        measures
    }
}

/// Collects allocation sites, which LLVM files under the function of every inlined frame up to
/// the first real one, so that each is counted once.
#[derive(Default)]
pub(super) struct Records {
    pub builder: ProfileBuilder,
    inlined: Vec<Filing>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Filing {
    context: u32,
    block: Block,
    owner: u64,
}

impl Records {
    /// Adds a site found in the record of the function `owner`.
    pub fn add(&mut self, owner: u64, stack: &[u32], block: Block) {
        let context = self.builder.context(stack);
        let frames = self.builder.profile().frames();
        if stack
            .first()
            .is_some_and(|&frame| frames[frame as usize].inline)
        {
            self.inlined.push(Filing {
                context,
                block,
                owner,
            });
        } else {
            self.builder.add_to(context, &block.measures());
        }
    }

    pub fn finish(mut self) -> Profile {
        self.inlined.sort_unstable();
        for equal in self
            .inlined
            .chunk_by(|a, b| (a.context, a.block) == (b.context, b.block))
        {
            // Distinct sites can be equal in every field, as after unrolling, so count them.
            let sites = equal.chunk_by(|a, b| a.owner == b.owner).map(|filings| {
                filings
                    .len()
                    .div_ceil(filings_per_site(self.builder.profile(), &filings[0]))
            });
            for _ in 0..sites.max().unwrap_or(0) {
                self.builder
                    .add_to(equal[0].context, &equal[0].block.measures());
            }
        }
        self.builder.finish()
    }
}

/// How often one site appears in its owner's record: more than once after inlined recursion.
fn filings_per_site(profile: &Profile, filing: &Filing) -> usize {
    let mut filings = 0;
    for &index in profile.stack(filing.context as usize) {
        let frame = profile.frames[index as usize];
        filings += usize::from(frame.function == filing.owner);
        if !frame.inline {
            break;
        }
    }
    filings.max(1)
}
