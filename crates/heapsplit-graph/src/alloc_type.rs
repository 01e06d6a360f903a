//! Kinds of memory, and sets of them.

use std::fmt;
use std::ops::{BitAnd, BitAndAssign, BitOr, BitOrAssign};

use serde::{Deserialize, Serialize};

/// The kind of memory that a context allocates, and the hint that an allocation call passes on.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum AllocType {
    /// Ordinary memory. It is the same as no hint, so it is never wrong, only a missed chance.
    #[default]
    NotCold,
    /// Kept for long and seldom touched.
    Cold,
    /// Touched very often.
    Hot,
    /// Outlives the temporaries, but not the run.
    MidLived,
    /// Survives to the end of the run.
    LongLived,
}

impl AllocType {
    /// Every type, not-cold first.
    pub const ALL: &[Self] = &[
        Self::NotCold,
        Self::Cold,
        Self::Hot,
        Self::MidLived,
        Self::LongLived,
    ];

    /// The name used in dumps and stored plans.
    pub const fn name(self) -> &'static str {
        match self {
            Self::NotCold => "not-cold",
            Self::Cold => "cold",
            Self::Hot => "hot",
            Self::MidLived => "mid-lived",
            Self::LongLived => "long-lived",
        }
    }

    /// Whether this type asks anything of the allocator: every type but not-cold.
    pub fn is_hint(self) -> bool {
        self != Self::NotCold
    }
}

impl fmt::Display for AllocType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A set of [`AllocType`]s.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct AllocTypes(u8);

impl AllocTypes {
    /// The empty set.
    pub const NONE: Self = Self(0);
    pub(crate) const ANY: Self = Self(u8::MAX);
    pub(crate) const NOT_COLD: Self = Self(1);

    /// Whether the set has no member.
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// Whether `alloc_type` is a member.
    pub fn contains(self, alloc_type: AllocType) -> bool {
        !(self & alloc_type.into()).is_empty()
    }

    /// The only member, if there is exactly one.
    pub fn single(self) -> Option<AllocType> {
        let first = AllocType::ALL
            .get(self.0.trailing_zeros() as usize)
            .copied();
        first.filter(|_| self.0.is_power_of_two())
    }

    /// The members, in the order of [`AllocType::ALL`].
    pub fn iter(self) -> impl Iterator<Item = AllocType> {
        AllocType::ALL
            .iter()
            .copied()
            .filter(move |&member| self.contains(member))
    }
}

impl From<AllocType> for AllocTypes {
    fn from(alloc_type: AllocType) -> Self {
        Self(1 << alloc_type as u8)
    }
}

impl FromIterator<AllocType> for AllocTypes {
    fn from_iter<I: IntoIterator<Item = AllocType>>(members: I) -> Self {
        members
            .into_iter()
            .fold(Self::NONE, |set, member| set | member.into())
    }
}

impl BitOr for AllocTypes {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for AllocTypes {
    type Output = Self;
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl BitOrAssign for AllocTypes {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl BitAndAssign for AllocTypes {
    fn bitand_assign(&mut self, other: Self) {
        self.0 &= other.0;
    }
}

impl fmt::Display for AllocTypes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_empty() {
            return f.pad("none");
        }
        f.pad(
            &self
                .iter()
                .map(AllocType::name)
                .collect::<Vec<_>>()
                .join("+"),
        )
    }
}
