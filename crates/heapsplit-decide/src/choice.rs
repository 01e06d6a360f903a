//! What is decided for one context.

use std::fmt;

use heapsplit_profile::AllocType;
use serde::{Deserialize, Serialize};

/// One context's heap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Choice {
    /// The hint that it should get.
    pub alloc_type: AllocType,
    /// What that hint is worth when not all can be had: the bytes that the context holds at a
    /// peak, or its mean over the run if that is more. If no run was watched for falls, it is all the
    /// bytes that the context allocated.
    pub worth: u64,
    /// Why it has this type.
    pub reason: Reason,
}

/// Why a context has its type. `Display` gives a phrase to follow "it".
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Reason {
    /// Most of its bytes go in a fall, so it is mid-lived.
    Falls,
    /// Most of its bytes go in a fall, but the rest would keep more resident than that frees.
    Stragglers,
    /// It goes in some falls and outlasts most, so it fits with neither kind.
    FallsSometimes,
    /// It outlasts the falls, or the run, so it is long-lived.
    Stays,
    /// It outlasts the run and is seldom touched, so it is cold.
    Idle,
    /// Its blocks neither last nor pile up.
    Temporary,
    /// It is among the smallest contexts, which together hold too little to matter.
    Negligible,
    /// The heap that it asks for would not pay for itself.
    HeapLeftOut,
    /// Its lifetime and density decided, by the [`Policy`](heapsplit_profile::Policy).
    Thresholds,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Falls => "mostly goes in a fall",
            Self::Stragglers => "mostly goes in a fall, but what is left would keep the pages",
            Self::FallsSometimes => "goes in some falls, and outlasts most",
            Self::Stays => "stays",
            Self::Idle => "stays, and is seldom touched",
            Self::Temporary => "neither lasts nor piles up",
            Self::Negligible => "holds too little to matter",
            Self::HeapLeftOut => "asks for a heap that would not pay",
            Self::Thresholds => "is classed by its lifetime and accesses",
        })
    }
}

impl Choice {
    pub(crate) fn without_hint(self, reason: Reason) -> Self {
        Self {
            alloc_type: AllocType::NotCold,
            reason,
            ..self
        }
    }
}

pub(crate) fn types(choices: &[Choice]) -> Vec<AllocType> {
    choices.iter().map(|it| it.alloc_type).collect()
}
