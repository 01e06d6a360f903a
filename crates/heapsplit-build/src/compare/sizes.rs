//! The sizes in the files under `/proc`.

/// Reads `LABEL 123 kB` as bytes.
pub(super) fn proc_size(line: &str, label: &str) -> Option<u64> {
    let kibibytes = line.strip_prefix(label)?.split_whitespace().next()?;
    Some(1024 * kibibytes.parse::<u64>().ok()?)
}
