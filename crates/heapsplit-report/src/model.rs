//! What a report holds, which is also the JSON format that `docs/reports.md` describes.

use heapsplit_decide::{Cause, Reason};
use heapsplit_graph::AllocType;
use serde::{Deserialize, Serialize};

use crate::place::Place;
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

impl Model {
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
        let mut forcing = self
            .functions
            .iter()
            .flat_map(|it| &it.copies)
            .flat_map(|it| &it.contexts);
        forcing.all(|&context| context < self.contexts.len())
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
