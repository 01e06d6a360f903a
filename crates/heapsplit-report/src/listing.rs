//! A profile by itself: its totals, its largest contexts, and what other thresholds would give.

use std::cmp::Reverse;
use std::io::{self, Write};
use std::time::Duration;

use heapsplit_decide::Choices;
use heapsplit_profile::{AllocType, Context, Frame, Policy, Profile, demangle};

use crate::names::{printable, without_arguments};
use crate::units::{Bytes, Share, rounded};

/// The multiples of the thresholds in use that the last table tries.
const LIFETIME_FACTORS: [f64; 5] = [0.01, 0.1, 0.5, 1.0, 2.0];
const DENSITY_FACTORS: [f64; 5] = [0.1, 1.0, 10.0, 100.0, 1000.0];
/// Templates make names of thousands of characters.
const SHORT_NAME_LENGTH: usize = 100;

/// What to list of a profile.
pub struct Listing<'a> {
    /// The profile.
    pub profile: &'a Profile,
    /// The types of its contexts.
    pub choices: &'a Choices,
    /// How many contexts to list.
    pub top: usize,
    /// How many frames to print for each. `None` prints them all, with whole names and paths.
    pub frames: Option<usize>,
    /// The name of the only type to list.
    pub only: Option<&'a str>,
}

impl Listing<'_> {
    /// Writes it as text.
    ///
    /// # Errors
    /// If writing fails.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let total = self.profile.total_bytes();
        self.totals(out, total)?;
        self.contexts(out, total)?;
        self.thresholds(out, total)
    }

    /// How many contexts have this type among `types`, and their bytes.
    fn tally(&self, types: &[AllocType], wanted: AllocType) -> (usize, u64) {
        let typed = self.profile.contexts().zip(types);
        typed
            .filter(|&(_, &found)| found == wanted)
            .fold((0, 0), |(count, bytes), (context, _)| {
                (count + 1, context.bytes().saturating_add(bytes))
            })
    }

    fn totals(&self, out: &mut dyn Write, total: u64) -> io::Result<()> {
        writeln!(out, "{}\n", self.choices)?;
        writeln!(
            out,
            "{:<10} {:>9} {:>10} {:>7}",
            "type", "contexts", "bytes", "share"
        )?;
        let mut row = |name: &str, (count, bytes): (usize, u64)| {
            writeln!(
                out,
                "{name:<10} {count:>9} {:>10} {:>7}",
                Bytes(bytes),
                Share::of(bytes, total)
            )
        };
        for &alloc_type in AllocType::ALL {
            let tally = self.tally(&self.choices.types(), alloc_type);
            if tally.0 > 0 || alloc_type == AllocType::Cold {
                row(alloc_type.name(), tally)?;
            }
        }
        row("all", (self.profile.contexts().len(), total))
    }

    fn contexts(&self, out: &mut dyn Write, total: u64) -> io::Result<()> {
        let is_wanted = |found: AllocType| self.only.is_none_or(|it| it == found.name());
        let typed = self.profile.contexts().zip(self.choices.types());
        let mut listed: Vec<_> = typed.filter(|&(_, found)| is_wanted(found)).collect();
        listed.sort_by_key(|(context, _)| Reverse(context.bytes()));
        for ((context, alloc_type), rank) in listed.into_iter().take(self.top).zip(1..) {
            let (bytes, blocks) = (context.bytes(), context.count());
            writeln!(
                out,
                "\n{rank}. {alloc_type}: {} ({}) in {blocks} block{}{}",
                Bytes(bytes),
                Share::of(bytes, total),
                if blocks == 1 { "" } else { "s" },
                measures(context, self.profile.fall_count()),
            )?;
            self.stack(out, context)?;
        }
        Ok(())
    }

    /// Prints the innermost and outermost frames: the first say what is allocated, the last why.
    fn stack(&self, out: &mut dyn Write, context: Context<'_>) -> io::Result<()> {
        let stack = context.stack();
        let shown = self.frames.unwrap_or(usize::MAX).min(stack.len());
        let (inner, outer) = (
            &stack[..shown.div_ceil(2)],
            &stack[stack.len() - shown / 2..],
        );
        for &index in inner {
            writeln!(out, "     {}", self.frame(index))?;
        }
        if shown < stack.len() {
            writeln!(out, "     ... {} more", stack.len() - shown)?;
        }
        for &index in outer {
            writeln!(out, "     {}", self.frame(index))?;
        }
        if context.is_truncated() {
            writeln!(out, "     (cut at the profiler's depth limit)")?;
        }
        Ok(())
    }

    fn frame(&self, index: u32) -> String {
        let frame = self.profile.frames()[index as usize];
        if frame == Frame::OUTSIDE {
            return "(outside the binary)".to_owned();
        }
        let name = match self.profile.function_name(frame.function).map(demangle) {
            Some(name) if self.frames.is_none() => name,
            Some(name) => shorten(&name),
            None => format!("{:#018x}", frame.function),
        };
        let text = match self.profile.frame_location(index) {
            Some((file, line)) if self.frames.is_none() => format!("{name} at {file}:{line}"),
            Some((file, line)) => format!(
                "{name} at {}:{line}",
                file.rsplit('/').next().unwrap_or(file)
            ),
            None if frame.column == Frame::ABSOLUTE_LINE => name,
            None => format!(
                "{name} at line {:+}, column {}",
                frame.line_offset.cast_signed(),
                frame.column
            ),
        };
        printable(&text)
    }

    fn thresholds(&self, out: &mut dyn Write, total: u64) -> io::Result<()> {
        if self
            .profile
            .contexts()
            .all(|context| context.density().is_none())
        {
            return Ok(());
        }
        let densities =
            DENSITY_FACTORS.map(|factor| factor * self.choices.thresholds().cold_density());
        writeln!(
            out,
            "\nCold share of bytes, by --cold-lifetime (down) and --cold-density (across):"
        )?;
        write!(out, "{:>10}", "")?;
        densities
            .iter()
            .try_for_each(|&density| write!(out, " {:>9}", number(density)))?;
        for factor in LIFETIME_FACTORS {
            let seconds = factor * self.choices.thresholds().cold_lifetime().as_secs_f64();
            let lifetime = Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX);
            write!(out, "\n{:>10}", time(lifetime))?;
            for density in densities {
                let policy = Policy::new().cold_lifetime(lifetime).cold_density(density);
                let (_, bytes) = self.tally(policy.classify(self.profile).types(), AllocType::Cold);
                write!(out, " {:>9}", Share::of(bytes, total))?;
            }
        }
        writeln!(out)
    }
}

/// What the rules look at, as far as the profile has it, each part after a comma.
fn measures(context: Context<'_>, falls: u64) -> String {
    let percent = |share: f64| number(100.0 * share);
    let parts = [
        context
            .lifetime()
            .map(|mean| format!(", lifetime {}", time(mean))),
        context
            .density()
            .map(|mean| format!(", density {}", number(mean))),
        context
            .surviving_share()
            .map(|share| format!(", {}% survives", percent(share))),
        context
            .touched_share()
            .map(|share| format!(", touched in {}% of the run", percent(share))),
        context.falls().filter(|it| it.at_peaks > 0).map(|it| {
            let [peak, trough] = [it.at_peaks, it.at_troughs].map(|sum| Bytes(sum / falls.max(1)));
            format!(", {peak} at a peak and {trough} after it")
        }),
    ];
    parts.into_iter().flatten().collect()
}

/// A long name without its template arguments, and cut if that is not enough.
fn shorten(name: &str) -> String {
    if name.len() <= SHORT_NAME_LENGTH {
        return name.to_owned();
    }
    let short = without_arguments(name).replace("<…>", "<..>");
    match short.char_indices().nth(SHORT_NAME_LENGTH) {
        Some((end, _)) => format!("{}...", &short[..end]),
        None => short,
    }
}

/// A time as `--cold-lifetime` takes it.
fn time(duration: Duration) -> String {
    match duration.as_secs_f64() {
        seconds if seconds < 1.0 => format!("{}ms", number(seconds * 1000.0)),
        seconds => format!("{}s", number(seconds)),
    }
}

/// `value` to three significant digits.
fn number(value: f64) -> String {
    rounded(value).to_string()
}
