//! Reading a stored report where a profile may stand too.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use heapsplit_decide::{Options, choose};
use heapsplit_profile::Profile;
use heapsplit_report::Report;

use crate::files;

/// The report in `path`, unless that holds something else. A pipe could not be read again as
/// a profile, so it is left alone.
pub(crate) fn stored_report(path: &Path) -> Result<Option<Report>> {
    let start = path.is_file().then(|| File::open(path).ok()).flatten();
    let mut first_bytes = Vec::new();
    start.map(|it| it.take(64).read_to_end(&mut first_bytes));
    if !starts_as_json(&first_bytes) {
        return Ok(None);
    }
    let contents = files::read(path)?;
    let report = Report::is_named_in(&contents).then(|| Report::from_json(&contents));
    report.transpose().with_context(|| files::name(path))
}

pub(crate) fn starts_as_json(contents: &[u8]) -> bool {
    contents.iter().find(|byte| byte.is_ascii_graphic()) == Some(&b'{')
}

/// A report of the best case for a profile that was read from `paths`.
pub(crate) fn profile_report(paths: &[PathBuf], profile: &Profile, options: &Options) -> Report {
    let names: Vec<_> = paths.iter().map(|it| files::name(it)).collect();
    Report::of_profile(&names.join(" + "), profile, &choose(profile, options))
}
