//! MemProf's allocation records, shared by its three formats.

use crate::measures::Field;
use crate::{Measures, Profile, ProfileBuilder};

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

/// Where the fields that we use lie in a stored `MemInfoBlock`.
#[derive(Default)]
pub(super) struct Schema {
    pub size: usize,
    count: Option<usize>,
    accesses: Option<usize>,
    bytes: Option<usize>,
    lifetime_ms: Option<usize>,
    density: Option<usize>,
    histogram_length: Option<usize>,
}

impl Schema {
    /// The layout of the fields with these numbers, each from 1 to 27.
    pub fn new(fields: impl IntoIterator<Item = usize>) -> Self {
        let mut schema = Self::default();
        for field in fields {
            let offset = Some(schema.size);
            match field {
                1 => schema.count = offset,
                2 => schema.accesses = offset,
                5 => schema.bytes = offset,
                10 => schema.lifetime_ms = offset,
                23 => schema.density = offset,
                26 => schema.histogram_length = offset,
                _ => {}
            }
            schema.size += FIELD_WIDTHS[field - 1];
        }
        schema
    }

    #[inline]
    pub fn block(&self, stored: &[u8]) -> Block {
        let wide = |offset| field(stored, offset).map(u64::from_le_bytes);
        Block {
            count: field(stored, self.count)
                .map_or(0, u32::from_le_bytes)
                .into(),
            bytes: wide(self.bytes).unwrap_or(0),
            accesses: wide(self.accesses),
            lifetime_ms: wide(self.lifetime_ms),
            density: wide(self.density),
        }
    }

    pub fn histogram_length(&self, stored: &[u8]) -> u32 {
        field(stored, self.histogram_length).map_or(0, u32::from_le_bytes)
    }
}

fn field<const N: usize>(stored: &[u8], offset: Option<usize>) -> Option<[u8; N]> {
    stored.get(offset?..)?.first_chunk().copied()
}

impl Block {
    #[inline]
    pub fn measures(self) -> Measures {
        let mut measures = Measures::new(self.count, self.bytes);
        let micros = self.lifetime_ms.map(|millis| millis.saturating_mul(1000));
        for (total, field, weight, weight_field) in [
            (
                self.accesses,
                Field::Accesses,
                self.bytes,
                Field::AccessesBytes,
            ),
            (micros, Field::Lifetime, self.count, Field::LifetimeBlocks),
            (
                self.density,
                Field::Density,
                self.count,
                Field::DensityBlocks,
            ),
        ] {
            if let Some(total) = total {
                measures[field] = total;
                measures[weight_field] = weight;
            }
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
