//! `heapsplit show`

use std::cmp::Reverse;
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use heapsplit_decide::{Decision, Heaps};
use heapsplit_profile::{AllocType, Context, Frame, Policy, Profile, demangle};
use heapsplit_report::{Bytes, Share};

use crate::inputs::{PolicyArgs, read_profiles};
use crate::outlook::{self, outlook};
use crate::{files, tell};

/// The multiples of the thresholds in use that the last table tries.
const LIFETIME_FACTORS: [f64; 5] = [0.01, 0.1, 0.5, 1.0, 2.0];
const DENSITY_FACTORS: [f64; 5] = [0.1, 1.0, 10.0, 100.0, 1000.0];
/// Templates make names of thousands of characters.
const SHORT_NAME_LENGTH: usize = 100;

/// List a profile's largest contexts, what pins memory, and what splitting would gain
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  heapsplit show heapsplit.profile
  heapsplit show memprof.profraw.1234 --binary app.instrumented --type cold --full

Lifetime and density (accesses per byte per second) are means over a context's blocks.")]
pub(crate) struct Args {
    /// Profiles in any supported format, or - for stdin; several are summed
    #[arg(required = true, value_name = "PROFILE")]
    profiles: Vec<PathBuf>,
    /// The profiled executable: needed for a raw profile, and names an indexed one's functions
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
    /// How many contexts to list
    #[arg(long, value_name = "COUNT", default_value_t = 10)]
    top: usize,
    /// How many frames to print for each
    #[arg(long, value_name = "COUNT", default_value_t = 8)]
    frames: usize,
    /// Print every frame, and whole names
    #[arg(long, conflicts_with = "frames")]
    full: bool,
    /// List only contexts of this type
    #[arg(long = "type", value_name = "TYPE")]
    #[arg(value_parser = clap::builder::PossibleValuesParser::new(AllocType::ALL.iter().map(|it| it.name())))]
    only: Option<String>,
    /// Write the falls, what pins memory and the estimate as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    #[command(flatten)]
    policy: PolicyArgs,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let profile = read_profiles(&args.profiles, args.binary.as_deref())?;
    let decision = args.policy.decide(&profile, Heaps::All);
    // The list shows every type, but the estimate is for the build that the defaults give.
    let built = args.policy.decide(&profile, Heaps::default());
    let outlook = outlook(&profile, &built, &built.types());
    let view = View {
        args,
        profile: &profile,
        decision: &decision,
        total: profile.total_bytes(),
    };
    files::print(|out| {
        view.totals(out)?;
        view.contexts(out)?;
        view.thresholds(out)?;
        outlook.iter().try_for_each(|it| writeln!(out, "\n{it}"))
    })?;
    (args.json.iter()).try_for_each(|path| outlook::write_json(outlook.as_ref(), path))?;
    profile
        .notes()
        .for_each(|note| tell(format_args!("note: {note}")));
    let is_nameless =
        |frame: &Frame| *frame != Frame::OUTSIDE && profile.function_name(frame.function).is_none();
    if args.binary.is_none() && profile.frames().iter().any(is_nameless) {
        tell("note: the profile knows functions only by hash; --binary names them");
    }
    decision
        .thresholds()
        .warnings()
        .for_each(|warning| tell(format_args!("warning: {warning}")));
    Ok(())
}

struct View<'a> {
    args: &'a Args,
    profile: &'a Profile,
    decision: &'a Decision,
    total: u64,
}

impl View<'_> {
    /// How many contexts have this type among `types`, and their bytes.
    fn tally(&self, types: &[AllocType], wanted: AllocType) -> (usize, u64) {
        let typed = self.profile.contexts().zip(types);
        typed
            .filter(|&(_, &found)| found == wanted)
            .fold((0, 0), |(count, bytes), (context, _)| {
                (count + 1, context.bytes().saturating_add(bytes))
            })
    }

    fn totals(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "{}\n", self.decision)?;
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
                Share::of(bytes, self.total)
            )
        };
        for &alloc_type in AllocType::ALL {
            let tally = self.tally(&self.decision.types(), alloc_type);
            if tally.0 > 0 || alloc_type == AllocType::Cold {
                row(alloc_type.name(), tally)?;
            }
        }
        row("all", (self.profile.contexts().len(), self.total))
    }

    fn contexts(&self, out: &mut dyn Write) -> io::Result<()> {
        let is_wanted = |found: AllocType| {
            self.args
                .only
                .as_ref()
                .is_none_or(|only| only == found.name())
        };
        let typed = self.profile.contexts().zip(self.decision.types());
        let mut listed: Vec<_> = typed.filter(|&(_, found)| is_wanted(found)).collect();
        listed.sort_by_key(|(context, _)| Reverse(context.bytes()));
        for ((context, alloc_type), rank) in listed.into_iter().take(self.args.top).zip(1..) {
            let (bytes, blocks) = (context.bytes(), context.count());
            writeln!(
                out,
                "\n{rank}. {alloc_type}: {} ({}) in {blocks} block{}{}",
                Bytes(bytes),
                Share::of(bytes, self.total),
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
        let shown = if self.args.full {
            stack.len()
        } else {
            self.args.frames.min(stack.len())
        };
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
            Some(name) if self.args.full => name,
            Some(name) => shorten(&name),
            None => format!("{:#018x}", frame.function),
        };
        let text = match self.profile.frame_location(index) {
            Some((file, line)) if self.args.full => format!("{name} at {file}:{line}"),
            Some((file, line)) => format!(
                "{name} at {}:{line}",
                file.rsplit('/').next().unwrap_or(file)
            ),
            None => format!(
                "{name} at line {:+}, column {}",
                frame.line_offset.cast_signed(),
                frame.column
            ),
        };
        // Names come from a file, and must not steer the terminal.
        text.replace(char::is_control, "\u{fffd}")
    }

    fn thresholds(&self, out: &mut dyn Write) -> io::Result<()> {
        if self
            .profile
            .contexts()
            .all(|context| context.density().is_none())
        {
            return Ok(());
        }
        let densities =
            DENSITY_FACTORS.map(|factor| factor * self.decision.thresholds().cold_density());
        writeln!(
            out,
            "\nCold share of bytes, by --cold-lifetime (down) and --cold-density (across):"
        )?;
        write!(out, "{:>10}", "")?;
        densities
            .iter()
            .try_for_each(|&density| write!(out, " {:>9}", number(density)))?;
        for factor in LIFETIME_FACTORS {
            let seconds = factor * self.decision.thresholds().cold_lifetime().as_secs_f64();
            let lifetime = Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX);
            write!(out, "\n{:>10}", time(lifetime))?;
            for density in densities {
                let policy = Policy::new().cold_lifetime(lifetime).cold_density(density);
                let (_, bytes) = self.tally(policy.classify(self.profile).types(), AllocType::Cold);
                write!(out, " {:>9}", Share::of(bytes, self.total))?;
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
    let mut short = String::new();
    let mut depth = 0_usize;
    for character in name.chars() {
        let follows_a_name = short.ends_with(|last: char| last.is_alphanumeric() || last == '_');
        match character {
            '<' if depth > 0 || (follows_a_name && !short.ends_with("operator")) => depth += 1,
            '>' if depth > 0 => {
                depth -= 1;
                short += if depth == 0 { "<..>" } else { "" };
            }
            _ if depth == 0 => short.push(character),
            _ => {}
        }
    }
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
    format!("{value:.2e}").parse().unwrap_or(value).to_string()
}
