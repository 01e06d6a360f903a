//! Which build to ship, and why.

use serde::{Deserialize, Serialize};

use super::figures::{Build, FEWEST_SAMPLES};

/// Resident memory differs if it does by this share, and by these bytes.
const LEAST_MEMORY_SHARE: f64 = 0.05;
const LEAST_MEMORY_BYTES: u64 = 2 << 20;
/// Counts of pages repeat less well.
const LEAST_PAGES_SHARE: f64 = 0.2;
const LEAST_PAGES: u64 = 64;
/// CPU time differs if it does by this share in every round, and there were enough rounds.
const LEAST_CPU_SHARE: f64 = 0.03;
const FEWEST_ROUNDS: usize = 3;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Verdict {
    /// The index of the build to ship. It is 0 if none is plainly better than the first.
    pub ship: usize,
    pub summary: String,
    /// A sentence on each build but the first.
    pub reasons: Vec<String>,
}

/// How one build differs from another, beyond noise.
#[derive(Default)]
struct Differences {
    gains: Vec<String>,
    losses: Vec<String>,
}

impl Differences {
    fn between(build: &Build, other: &Build, all: &[Build]) -> Self {
        let mut found = Self::default();
        if [build, other]
            .iter()
            .all(|it| it.timeline.len() >= FEWEST_SAMPLES)
        {
            for (what, own, others) in [
                (
                    "memory after the peak",
                    build.after_peak_bytes,
                    other.after_peak_bytes,
                ),
                ("memory at the peak", build.peak_bytes, other.peak_bytes),
            ] {
                if differ(own, others, LEAST_MEMORY_SHARE, LEAST_MEMORY_BYTES) {
                    found.add(own as f64 / others as f64, "less", what);
                }
            }
            found.add_pages(build, other, all);
        }
        let cpu = build.cpu_ratios_to(other);
        let is_clear = cpu.least > 1.0 + LEAST_CPU_SHARE || cpu.most < 1.0 - LEAST_CPU_SHARE;
        if is_clear
            && build.cpu_seconds.len() >= FEWEST_ROUNDS
            && build.timeline.len().max(other.timeline.len()) >= FEWEST_SAMPLES
        {
            found.add(cpu.median, "less", "CPU time");
        }
        found
    }

    /// If `other` has no count, the first build that has one stands in for it.
    fn add_pages(&mut self, build: &Build, other: &Build, all: &[Build]) {
        let counted = [other]
            .into_iter()
            .chain(all)
            .find_map(|it| Some((it, it.touched_pages?)));
        if let (Some(own), Some((counted, others))) = (build.touched_pages, counted)
            && differ(own, others, LEAST_PAGES_SHARE, LEAST_PAGES)
        {
            let what = match other.touched_pages {
                Some(_) => "pages touched".to_owned(),
                None => format!("pages touched (than {})", counted.name),
            };
            self.add(own as f64 / others as f64, "fewer", &what);
        }
    }

    fn add(&mut self, ratio: f64, less: &str, what: &str) {
        let percent = 100.0 * (ratio - 1.0).abs();
        match ratio < 1.0 {
            true => self.gains.push(format!("{percent:.0}% {less} {what}")),
            false => self.losses.push(format!("{percent:.0}% more {what}")),
        }
    }

    fn are_only_gains(&self) -> bool {
        !self.gains.is_empty() && self.losses.is_empty()
    }

    fn describe(&self) -> String {
        match (self.gains.join(", "), self.losses.join(", ")) {
            (gains, losses) if gains.is_empty() && losses.is_empty() => {
                "no difference beyond noise".into()
            }
            (gains, losses) if gains.is_empty() || losses.is_empty() => gains + &losses,
            (gains, losses) => format!("{gains}, but {losses}"),
        }
    }
}

fn differ(own: u64, others: u64, share: f64, least: u64) -> bool {
    let difference = own.abs_diff(others);
    difference >= least && difference as f64 >= share * others as f64
}

/// A build is shipped if it has gains and no losses against the first, and also against the best
/// one before it. Weighing a gain against a loss is left to the user.
pub(super) fn judge(builds: &[Build]) -> Verdict {
    let first = &builds[0];
    let (mut ship, mut reasons, mut trade_offs) = (0, Vec::new(), Vec::new());
    for (index, build) in builds.iter().enumerate().skip(1) {
        if let Some(failure) = &build.failure {
            reasons.push(failure.clone());
            continue;
        }
        let found = Differences::between(build, first, builds);
        reasons.push(format!(
            "{} against {}: {}",
            build.name,
            first.name,
            found.describe()
        ));
        let against_best = Differences::between(build, &builds[ship], builds);
        if found.are_only_gains() && against_best.are_only_gains() {
            ship = index;
        } else if !found.gains.is_empty() && !against_best.gains.is_empty() {
            trade_offs.push(build.name.as_str());
        }
    }
    let (best, trade_offs) = (&builds[ship].path, trade_offs.join(" or "));
    let summary = match (ship, trade_offs.is_empty()) {
        _ if first.failure.is_some() => {
            ship = 0;
            format!("none, since {} itself failed", first.name)
        }
        (0, true) => format!("keep {best}: no other build is better"),
        (0, false) => format!("keep {best}, unless the gain of {trade_offs} is worth its cost"),
        (_, true) => format!("ship {best}"),
        (_, false) => format!("ship {best}, unless the gain of {trade_offs} is worth its cost"),
    };
    Verdict {
        ship,
        summary,
        reasons,
    }
}
