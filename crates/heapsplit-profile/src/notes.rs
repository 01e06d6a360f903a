//! What a user should know about a profile's gaps.

use crate::measures::Field;
use crate::{Context, Frame, Profile};

const MEBIBYTE: f64 = (1 << 20) as f64;
/// Below this, stacks and static data can be most of any process.
const LEAST_RESIDENT: f64 = 16.0 * MEBIBYTE;
/// A profile should have seen at least this share of its process.
const LEAST_SEEN: f64 = 0.25;

/// With fewer samples than these, no fall stands out from chance, and no ranking of its survivors.
const LEAST_SAMPLES: u64 = 150;
const LEAST_SURVIVORS: u64 = 20;

impl Profile {
    /// What the user should know about this profile's gaps, a sentence each.
    pub fn notes(&self) -> impl Iterator<Item = String> + use<> {
        notes(self).into_iter()
    }
}

fn notes(profile: &Profile) -> Vec<String> {
    let total = profile.total_bytes();
    let frame = |index: &u32| profile.frames[*index as usize];
    let mut notes = Vec::from_iter(memory_not_seen(profile));
    notes.extend(too_few_samples(profile));
    let mut note = |applies: &dyn Fn(&Context<'_>) -> bool, text: &str| {
        let bytes = profile
            .contexts()
            .filter(applies)
            .map(|context| context.bytes());
        let bytes = bytes.fold(0, u64::saturating_add);
        if bytes > 0 {
            let percent = 100.0 * bytes as f64 / total as f64;
            notes.push(format!("{bytes} bytes ({percent:.1}%) {text}"));
        }
    };
    note(
        &|context| frame(&context.stack()[0]) == Frame::OUTSIDE,
        "were allocated outside the binary, or by code without debug info, and cannot be hinted",
    );
    // Only our own recorder measures touches, and it has no setting for depth.
    note(
        &|context| context.is_truncated() && context.touched_share().is_some(),
        "have stacks that are too deep, or that lack unwind tables, so only their inner frames are used",
    );
    note(
        &|context| context.is_truncated() && context.touched_share().is_none(),
        "have stacks cut at the profiler's depth limit; raise it with \
         MEMPROF_OPTIONS=malloc_context_size=255, Valgrind's --num-callers or dhat's trim_backtraces",
    );
    note(
        &|context| context.density().is_none() && context.touched_share().is_none(),
        "have no access counts, so they can get lifetime hints only, never cold or hot",
    );
    if profile
        .frames
        .iter()
        .any(|frame| frame.column == Frame::ABSOLUTE_LINE)
    {
        note(
            &|context| {
                context.stack().iter().any(|index| {
                    frame(index).column == Frame::ABSOLUTE_LINE
                        && profile.frame_location(*index).is_some()
                })
            },
            "have frames known only by file and line; for exact ones, pass --binary with a \
             program built with -g, or with -gmlt -fdebug-info-for-profiling, or for Rust with debug = 1",
        );
    }
    if profile.is_dump {
        notes.push(
            "no dump is a fifth smaller than one before it, so there is no fall; give one from a peak, and then one from after it".to_owned(),
        );
    }
    if profile.nominal_time {
        notes.push(
            "Valgrind counts instructions and bytes touched: a billion instructions are taken \
             as a second, and 8 bytes as an access"
                .to_owned(),
        );
    }
    notes
}

fn too_few_samples(profile: &Profile) -> Option<String> {
    let (samples, survivors) = (profile.samples(), profile.total(Field::SamplesAtTroughs));
    let what = match samples {
        0 => return None,
        1..LEAST_SAMPLES => format!("there are only {samples} samples, too few to tell what falls"),
        _ if profile.fall_count() > 0 && survivors < LEAST_SURVIVORS => {
            format!("only {survivors} samples outlived a fall, too few to tell what pins memory")
        }
        _ => return None,
    };
    Some(what + "; record a larger load or more peaks, or use the exact recorder")
}

fn memory_not_seen(profile: &Profile) -> Option<String> {
    let runs = profile.total(Field::MeasuredRuns).max(1) as f64;
    let [resident, seen] =
        [Field::Resident, Field::ResidentSeen].map(|it| profile.total(it) as f64 / runs);
    let size = |bytes: f64| match bytes < MEBIBYTE {
        true => format!("{:.0} KiB", bytes / 1024.0),
        false => format!("{:.0} MiB", bytes / MEBIBYTE),
    };
    (resident >= LEAST_RESIDENT && seen < LEAST_SEEN * resident).then(|| {
        format!(
            "the profile saw only {} of the {} that the process held, and hints cannot move the rest; \
             it most likely comes from an allocator that is bundled with the program or a library, \
             so build that for the system's malloc (for Redis, `make MALLOC=libc`) and record again",
            size(seen),
            size(resident)
        )
    })
}
