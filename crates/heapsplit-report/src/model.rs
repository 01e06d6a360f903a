//! What a report holds, which is also the JSON format that `docs/reports.md` describes.

use heapsplit_decide::{Cause, Reason};
use heapsplit_graph::AllocType;
use heapsplit_profile::FallSums;
use serde::{Deserialize, Serialize};

use crate::changes::Changes;
use crate::comparison::Comparison;
use crate::place::Place;
use crate::what_if::WhatIf;
use crate::{Error, Summary};

pub(crate) const FORMAT: &str = "heapsplit-report";
pub(crate) const VERSION: u64 = 1;

/// The views index one list by another, so a stored model is checked on its way in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Model {
    pub format: String,
    pub version: u64,
    pub summary: Summary,
    pub tradeoffs: Vec<Tradeoff>,
    pub functions: Vec<Function>,
    pub calls: Vec<Call>,
    pub contexts: Vec<Context>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub what_ifs: Vec<WhatIf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub comparison: Option<Comparison>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changes: Option<Changes>,
    /// Whether nothing was planned, so that every hint is only the best case. Such a model is not stored.
    #[serde(skip)]
    pub is_profile_only: bool,
}

/// Fields that were added later are left out if empty, so an earlier report is written as it was read.
pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Tradeoff {
    pub instructions_added: u64,
    pub bytes_hinted: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Function {
    pub name: String,
    pub symbol: String,
    pub instructions: u32,
    /// Copy 1 first.
    pub copies: Vec<Copy>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Copy {
    pub reason: CopyReason,
    /// The contexts that forced it.
    pub contexts: Vec<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum CopyReason {
    Conflict,
    ApartFromUnlisted,
    OriginalNotEditable,
    OtherCallers,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Call {
    /// `None` for a frame that matched nothing in the module.
    pub function: Option<usize>,
    /// Innermost first, and never empty.
    pub places: Vec<Place>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Context {
    #[serde(rename = "type")]
    pub alloc_type: AllocType,
    pub hint: AllocType,
    pub bytes: u64,
    pub lifetime: Option<f64>,
    pub density: Option<f64>,
    pub touched: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worth: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Reason>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub held: Option<Held>,
    /// Only if its runs were watched for falls, and had none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub live_at_end: Option<u64>,
    /// (call, copy) pairs, outermost first.
    pub path: Vec<(usize, u32)>,
    pub missed: Option<Cause>,
    pub detail: Option<String>,
}

/// A context's bytes in the mean fall.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Held {
    /// Live at the peak.
    pub at_peak: u64,
    /// Live at the trough.
    pub at_trough: u64,
    /// Free, but kept resident by those.
    pub pinned: u64,
}

impl Context {
    /// One that gets its hint, and of which nothing else is known.
    pub fn new(alloc_type: AllocType, bytes: u64) -> Self {
        Self {
            alloc_type,
            hint: alloc_type,
            bytes,
            lifetime: None,
            density: None,
            touched: None,
            worth: None,
            reason: None,
            held: None,
            live_at_end: None,
            path: Vec::new(),
            missed: None,
            detail: None,
        }
    }

    pub fn at_peak(&self) -> u64 {
        self.held.map_or(0, |it| it.at_peak)
    }

    /// At a trough, or at the end if nothing fell.
    pub fn live_bytes(&self) -> Option<u64> {
        self.held.map(|it| it.at_trough).or(self.live_at_end)
    }
}

impl Held {
    /// `None` if there were no falls.
    pub fn mean(sums: FallSums, falls: u64) -> Option<Self> {
        Some(Self {
            at_peak: sums.at_peaks.checked_div(falls)?,
            at_trough: sums.at_troughs / falls,
            pinned: sums.pinned / falls,
        })
    }

    /// Whether it would pin memory even in a heap of its own: most of it goes, or what goes of it
    /// leaves holes enough for over half of what it pins. Under a hundredth of its peak does not count.
    pub fn is_beyond_splitting(&self) -> bool {
        let fallen = self.at_peak.saturating_sub(self.at_trough);
        self.pinned > self.at_peak / 100 && fallen > self.at_trough.min(self.pinned / 2)
    }
}

impl Model {
    pub fn empty(summary: Summary) -> Self {
        Self {
            format: FORMAT.to_owned(),
            version: VERSION,
            summary,
            tradeoffs: Vec::new(),
            functions: Vec::new(),
            calls: Vec::new(),
            contexts: Vec::new(),
            what_ifs: Vec::new(),
            comparison: None,
            changes: None,
            is_profile_only: false,
        }
    }

    pub fn from_json(json: &[u8]) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Header {
            format: String,
            version: u64,
        }
        let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
        let malformed = |error: serde_json::Error| Error::Malformed(error.to_string());
        match serde_json::from_slice(json).map_err(malformed)? {
            Header { format, .. } if format != FORMAT => {
                return Err(Error::Malformed(format!("its format is {format}")));
            }
            Header { version, .. } if version > VERSION => return Err(Error::Version(version)),
            _ => {}
        }
        let report: Self = serde_json::from_slice(json).map_err(malformed)?;
        report
            .is_consistent()
            .then_some(report)
            .ok_or_else(|| Error::Malformed("an index is out of range".into()))
    }

    fn is_consistent(&self) -> bool {
        let forcing = self
            .functions
            .iter()
            .flat_map(|it| &it.copies)
            .flat_map(|it| &it.contexts);
        let pins = self.summary.outlook.iter().flat_map(|it| &it.pins);
        let changes = self.changes.iter().flat_map(|it| &it.contexts);
        let mut numbers = forcing
            .chain(pins.flat_map(|it| &it.contexts))
            .chain(changes.flat_map(|it| &it.context));
        numbers.all(|&context| context < self.contexts.len())
            && self.calls.iter().all(|it| {
                !it.places.is_empty() && it.function.is_none_or(|at| at < self.functions.len())
            })
            && self
                .contexts
                .iter()
                .flat_map(|it| &it.path)
                .all(|&(call, _)| call < self.calls.len())
    }
}
