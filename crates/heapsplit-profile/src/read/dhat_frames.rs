//! Turning the frames that DHAT prints into a profile's frames.

use rustc_hash::FxHashMap;

use super::load_bias::{self, Loaded, Sample};
use crate::given::Given;
use crate::stacks;
use crate::symbolizer::SourceFrame;
use crate::{Error, Measures, Profile, ProfileBuilder, RustShim, demangle};

/// The `dhat` crate's default depth limit. Valgrind's is 12.
const LOWEST_USUAL_DEPTH_LIMIT: usize = 10;

/// A frame as DHAT prints it: `0xADDRESS: name (file:line)`, or `(in object)`.
pub(super) struct Printed<'a> {
    /// An address within the call instruction.
    address: u64,
    name: &'a str,
    location: Option<(&'a str, u32)>,
}

impl<'a> Printed<'a> {
    pub fn parse(text: &'a str, from_valgrind: bool) -> Self {
        let (address, rest) = text.split_once(": ").unwrap_or(("", text));
        let address = u64::from_str_radix(address.trim_start_matches("0x"), 16).unwrap_or(0);
        let (name, place) = split_place(rest).unwrap_or((rest, ""));
        // The crate prints return addresses, and adds a column.
        let (address, place) = if from_valgrind {
            (address, place)
        } else {
            (
                address.saturating_sub(1),
                place.rsplit_once(':').map_or("", |(place, _)| place),
            )
        };
        let location = place
            .rsplit_once(':')
            .and_then(|(file, line)| Some((file, line.parse().ok()?)));
        Self {
            address,
            name,
            location: location
                .filter(|&(file, _)| file != "???" && !matches!(name, "???" | "(below main)")),
        }
    }

    /// Whether a whole stack could end here. Both profilers hide what lies below `main`.
    fn may_be_outermost(&self) -> bool {
        self.location.is_none()
            || matches!(self.name, "main" | "clone" | "clone3")
            || self.name.ends_with("::main")
    }
}

/// Splits `name (place)`. Both parts may hold brackets of their own.
fn split_place(text: &str) -> Option<(&str, &str)> {
    let text = text.strip_suffix(')')?;
    let mut depth = 0_usize;
    for (index, byte) in text.bytes().enumerate().rev() {
        match byte {
            b')' => depth += 1,
            b'(' if depth == 0 => {
                return Some((text[..index].strip_suffix(' ')?, &text[index + 1..]));
            }
            b'(' => depth -= 1,
            _ => {}
        }
    }
    None
}

/// Whether a function, named as in its source, is the allocator or the profiler's hook in it.
fn is_allocator(name: &str) -> bool {
    // What the shims call: Rust's default allocator, and in older releases the program's own.
    const BEHIND_SHIMS: [&str; 2] = ["__rdl_", "__rg_"];
    let shims = RustShim::ALL.into_iter().filter(|it| it.allocates());
    let mut starts = shims.map(RustShim::name).chain(BEHIND_SHIMS);
    let unqualified = name.rsplit("::").next().unwrap_or(name);
    matches!(name, "strdup" | "__strdup")
        || name.starts_with("<dhat::Alloc as ")
        || starts.any(|it| unqualified.starts_with(it))
}

/// The frames of one call: one address, with all that was inlined there.
struct Call {
    /// Whether the address is in the allocator, so that the stack proper starts after it.
    in_allocator: bool,
    /// Innermost first, without the allocator's.
    frames: Vec<u32>,
    /// How often the innermost frame occurs among them: more than once after inlined recursion.
    innermost_repeats: usize,
}

pub(super) struct Resolver<'a> {
    builder: ProfileBuilder,
    printed: &'a [Printed<'a>],
    from_valgrind: bool,
    loaded: Vec<Loaded<'a>>,
    /// Keyed by indexes into `printed`.
    calls: FxHashMap<&'a [usize], Call>,
}

impl<'a> Resolver<'a> {
    pub fn new<'b: 'a>(
        printed: &'a [Printed<'a>],
        from_valgrind: bool,
        given: &mut Given<'b>,
    ) -> Result<Self, Error> {
        let has_frames = printed.iter().any(|frame| frame.address != 0);
        let samples = printed.iter().filter_map(|frame| {
            let (file, line) = frame.location?;
            Some(Sample {
                address: frame.address,
                file,
                line,
            })
        });
        let loaded = match has_frames {
            true => load_bias::place(given, samples.collect())?,
            false => Vec::new(),
        };
        Ok(Self {
            builder: ProfileBuilder::new(),
            printed,
            from_valgrind,
            loaded,
            calls: FxHashMap::default(),
        })
    }

    pub fn finish(self) -> Profile {
        self.builder.finish()
    }

    /// Adds a context whose stack is given as indexes into the printed frames.
    pub fn add(&mut self, indexes: &'a [usize], measures: Measures) -> Result<(), Error> {
        let printed = self.printed;
        let mut stack = Vec::new();
        // Valgrind's stacks start in its own replacement for `malloc` or `new`.
        let runs = indexes.chunk_by(|&a, &b| printed[a].address == printed[b].address);
        for run in runs.skip(self.from_valgrind.into()) {
            self.add_run(run, &mut stack)?;
        }
        let outermost = indexes.last().map(|&index| &printed[index]);
        if self.from_valgrind && outermost.is_some_and(|frame| frame.name == "main") {
            stacks::extend(&mut self.builder, &mut stack, &[]);
        }
        let truncated = indexes.len() >= LOWEST_USUAL_DEPTH_LIMIT
            && outermost.is_some_and(|frame| !frame.may_be_outermost());
        self.builder.add(&stack, &measures.truncated(truncated));
        Ok(())
    }

    /// Appends consecutive frames of one address. Inlining and recursion both repeat an address,
    /// and a new call starts where the first frame comes round again.
    fn add_run(&mut self, run: &'a [usize], stack: &mut Vec<u32>) -> Result<(), Error> {
        let mut pieces = run.chunk_by(|_, &next| next != run[0]);
        while let Some(piece) = pieces.next() {
            if !self.calls.contains_key(piece) {
                let call = self.resolve(piece)?;
                self.calls.insert(piece, call);
            }
            let call = &self.calls[piece];
            if call.in_allocator {
                stack.clear();
            }
            if !(call.in_allocator && call.frames.is_empty()) {
                stacks::extend(&mut self.builder, stack, &call.frames);
            }
            pieces
                .by_ref()
                .take(call.innermost_repeats.saturating_sub(1))
                .for_each(drop);
        }
        Ok(())
    }

    fn resolve(&mut self, piece: &[usize]) -> Result<Call, Error> {
        let printed: Vec<_> = piece.iter().map(|&index| &self.printed[index]).collect();
        let address = printed[0].address;
        let sources = match self.loaded.iter().find(|it| it.holds(address)) {
            Some(loaded) => loaded.frames(address)?,
            None if self.loaded.is_empty() => as_printed(&printed),
            None => Vec::new(),
        };
        let allocator = sources
            .iter()
            .rposition(|source| is_allocator(&demangle(&source.function)));
        let callers = &sources[allocator.map_or(0, |last| last + 1)..];
        let is_innermost = |source: &&SourceFrame| {
            (&source.function, source.line) == (&sources[0].function, sources[0].line)
        };
        Ok(Call {
            in_allocator: allocator.is_some()
                || printed.iter().any(|frame| is_allocator(frame.name)),
            frames: callers
                .iter()
                .map(|source| stacks::intern(&mut self.builder, source))
                .collect(),
            innermost_repeats: sources.iter().filter(is_innermost).count(),
        })
    }
}

/// One call's frames with no more than the profiler printed, or none if it had no debug info.
fn as_printed(printed: &[&Printed<'_>]) -> Vec<SourceFrame> {
    let source = |(index, frame): (usize, &&Printed<'_>)| {
        let (file, line) = frame.location?;
        Some(SourceFrame {
            function: frame.name.to_owned(),
            file: file.to_owned(),
            line,
            column: 0,
            function_line: None,
            inline: index + 1 < printed.len(),
            ..SourceFrame::default()
        })
    };
    printed.iter().enumerate().filter_map(source).collect()
}
