//! Numbers as people read them.

use std::fmt;

/// A size that displays in binary units, such as `1.5 MiB`.
#[derive(Clone, Copy, Debug)]
pub struct Bytes(pub u64);

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const UNITS: [&str; 7] = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
        match self.0.checked_ilog(1024) {
            None | Some(0) => f.pad(&format!("{} B", self.0)),
            Some(power) => {
                let scaled = self.0 as f64 / 1024_u64.pow(power) as f64;
                f.pad(&format!("{scaled:.1} {}", UNITS[power as usize]))
            }
        }
    }
}

/// A fraction that displays as a percentage, and never rounds to all or nothing.
#[derive(Clone, Copy, Debug)]
pub struct Share(f64);

impl Share {
    /// `part` of `whole`, or 0 if the whole is.
    pub fn of(part: u64, whole: u64) -> Self {
        Self(if whole == 0 {
            0.0
        } else {
            part as f64 / whole as f64
        })
    }
}

impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&match self.0 * 100.0 {
            percent if percent > 0.0 && percent < 0.05 => "<0.1%".to_owned(),
            percent if (99.95..100.0).contains(&percent) => ">99.9%".to_owned(),
            percent => format!("{percent:.1}%"),
        })
    }
}

impl From<Share> for f64 {
    fn from(share: Share) -> Self {
        share.0
    }
}

pub(crate) fn counted(count: u64, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}

/// A measure to three significant digits.
pub(crate) fn rounded(value: f64) -> f64 {
    format!("{value:.2e}").parse().unwrap_or(value)
}
