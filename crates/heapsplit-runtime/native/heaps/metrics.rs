//! Each heap's live and resident bytes, as a file in Prometheus's text format.

use core::ffi::{CStr, c_int};
use core::fmt::Write;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicU64};

use heapsplit_heaps::Heap;
use rustix::fs::{self, Mode, OFlags};
use rustix::io::{Errno, Result};
use rustix::process::{Pid, test_kill_process};
use rustix::time::{ClockId, clock_gettime};

use crate::common::output::{self, Path, Text};
use crate::common::setting::Setting;
use crate::common::{Lossy, describe, sys, usage, warn};

const DEFAULT_SECONDS: u32 = 10;
/// A file that has missed this many writes is free for another process to take over.
const MISSED_WRITES: u64 = 3;
/// The file's first line has this, and the writer's process id.
const SIGNATURE: &str = "# Written by process ";

static PATTERN: Setting = Setting::new();
/// 0 if no file is wanted.
static SECONDS: AtomicU64 = AtomicU64::new(0);
static DUE: AtomicU64 = AtomicU64::new(0);
static HAS_WARNED: AtomicBool = AtomicBool::new(false);

pub fn configure() {
    let Some(name) = sys::variable("HEAPSPLIT_METRICS") else {
        return;
    };
    let seconds = sys::variable("HEAPSPLIT_METRICS_SECONDS").map_or(Some(DEFAULT_SECONDS), |it| {
        it.to_str().ok()?.parse().ok().filter(|&it| it > 0)
    });
    if seconds.is_none() {
        warn(format_args!(
            "HEAPSPLIT_METRICS_SECONDS must be a whole number from 1 up"
        ));
    }
    match output::absolute(name) {
        Ok(path) => {
            PATTERN.set(&path);
            SECONDS.store(seconds.unwrap_or(DEFAULT_SECONDS).into(), Relaxed);
        }
        Err(error) => complain(name, error),
    }
}

pub fn are_wanted() -> bool {
    SECONDS.load(Relaxed) != 0
}

/// Returns when to call again.
pub fn write_if_due() -> Option<u64> {
    if are_wanted() && sys::milliseconds() >= DUE.load(Relaxed) {
        let path = own_path();
        if let Err(error) = write_unless_taken(path.as_c_str()) {
            complain(path.as_c_str(), error);
        }
        DUE.store(sys::milliseconds() + 1000 * SECONDS.load(Relaxed), Relaxed);
    }
    are_wanted().then(|| DUE.load(Relaxed))
}

fn complain(path: &CStr, error: Errno) {
    if !HAS_WARNED.swap(true, Relaxed) {
        warn(format_args!(
            "HEAPSPLIT_METRICS: cannot write {}: {}",
            Lossy(path),
            describe(error)
        ));
    }
}

/// The pattern, with the process id for each `%p`.
fn own_path() -> Path {
    let mut path = Path::new();
    let pattern = PATTERN.get();
    let mut rest = pattern.as_c_str().to_bytes();
    while let Some(at) = rest.windows(2).position(|it| it == b"%p") {
        _ = path.push(&rest[..at]);
        _ = write!(path, "{}", sys::process_id());
        rest = &rest[at + 2..];
    }
    _ = path.push(rest);
    path
}

/// A server's children inherit the variable, and must not overwrite its figures. One that carries on
/// for it, as a daemon does, takes the file over.
fn is_taken(path: &CStr) -> Option<bool> {
    let file = fs::open(
        path,
        OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC,
        Mode::empty(),
    )
    .ok()?;
    let mut start = [0; 64];
    let length = rustix::io::read(&file, &mut start).ok()?;
    let line = start[..length]
        .strip_prefix(SIGNATURE.as_bytes())?
        .split(|&it| it == b'\n')
        .next()?;
    let writer: c_int = str::from_utf8(line)
        .ok()?
        .parse()
        .ok()
        .filter(|&it| it > 0)?;
    let age = clock_gettime(ClockId::Realtime)
        .tv_sec
        .abs_diff(fs::fstat(&file).ok()?.st_mtime);
    let is_alive = test_kill_process(Pid::from_raw(writer)?) != Err(Errno::SRCH);
    Some(writer != sys::process_id() && is_alive && age <= MISSED_WRITES * SECONDS.load(Relaxed))
}

fn write_unless_taken(path: &CStr) -> Result<()> {
    // Renaming would replace a device, a pipe or a link.
    if fs::lstat(path).is_ok_and(|it| !fs::FileType::from_raw_mode(it.st_mode).is_file()) {
        return Err(Errno::EXIST);
    }
    if is_taken(path) == Some(true) {
        return Ok(());
    }
    output::replace(path, text().as_c_str().to_bytes())
}

fn text() -> Text<2048> {
    let (mut text, process) = (Text::new(), sys::process_id());
    _ = writeln!(text, "{SIGNATURE}{process}");
    let mut gauge = |name: &str, help: &str, bytes_in: fn(Heap) -> usize| {
        _ = writeln!(text, "# HELP {name} {help}\n# TYPE {name} gauge");
        for &heap in Heap::ALL {
            let (heap, bytes) = (heap.name(), bytes_in(heap));
            _ = writeln!(text, "{name}{{heap=\"{heap}\",pid=\"{process}\"}} {bytes}");
        }
    };
    gauge(
        "heapsplit_live_bytes",
        "Bytes in blocks that have not been freed.",
        |it| usage::of(&[it]).live,
    );
    gauge(
        "heapsplit_resident_bytes",
        "Bytes of the heap's pages that are in memory.",
        usage::resident_bytes,
    );
    text
}
