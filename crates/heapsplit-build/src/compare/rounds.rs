//! Running several builds of one program in turns, and checking that they behave alike.

use std::path::PathBuf;
use std::process::Command;

use super::load::{Load, LoadError, TIME_TO_END};
use super::meter::Meter;
use super::run::Run;
use crate::Error;

/// One of the builds to compare.
pub struct Contender<'a> {
    /// What to call it.
    pub name: String,
    /// Its executable, as the user would type it.
    pub path: String,
    /// Makes the command for one run.
    pub command: Box<dyn Fn() -> Command + 'a>,
}

/// How to run the builds.
pub struct Rounds<'a> {
    /// How many runs of each to time. It is at least 1.
    pub count: usize,
    /// The file that every run reads.
    pub stdin: Option<PathBuf>,
    /// What drives them, if they are servers.
    pub load: Option<Load>,
    /// Whether to count the instructions that each executes.
    pub counts_instructions: bool,
    /// Is told a verb and its object before each step that takes a while.
    pub progress: &'a dyn Fn(&str, &str),
}

/// All that was measured of one build.
pub struct Measured<'a> {
    /// The build.
    pub build: &'a Contender<'a>,
    /// One for each round.
    pub runs: Vec<Run>,
    /// The pages that it touches in one window of a run.
    pub touched_pages: Option<u64>,
    /// Whether those windows were cut by allocations, and not by CPU time.
    pub is_cut_by_allocations: bool,
    /// The instructions that it executes.
    pub instructions: Option<u64>,
    /// The runtime's own account of its heaps, or nothing for a build without it.
    pub heaps: String,
}

/// Why the builds could not be measured.
#[derive(Debug, thiserror::Error)]
pub enum RoundsError {
    /// A program could not be run or watched.
    #[error(transparent)]
    Run(#[from] Error),
    /// The server with this path could not be driven.
    #[error("{0}")]
    Load(String, #[source] LoadError),
}

impl Rounds<'_> {
    /// Measures every build.
    pub fn measure<'a>(
        &self,
        builds: &'a [Contender<'a>],
    ) -> Result<Vec<Measured<'a>>, RoundsError> {
        let meter = Meter::new(self.stdin.clone());
        let mut measured: Vec<_> = builds.iter().map(Measured::new).collect();
        for round in 0..self.count {
            (self.progress)("Timing", &format!("round {} of {}", round + 1, self.count));
            // Taking turns to go first evens out warm caches.
            for index in (0..builds.len()).map(|it| (it + round) % builds.len()) {
                let Contender { path, command, .. } = &builds[index];
                measured[index].runs.push(match &self.load {
                    Some(load) => (meter.serve(command(), load))
                        .map_err(|it| RoundsError::Load(path.clone(), it))?,
                    None => meter.run(command())?,
                });
            }
        }
        // Counting pages pauses a program, which a server's clients would notice.
        if self.load.is_none() {
            (self.progress)("Counting", "the pages that each build touches");
            count_pages(&meter, &mut measured)?;
        }
        for each in measured.iter_mut().filter(|_| self.counts_instructions) {
            (self.progress)(
                "Counting",
                &format!("the instructions of {}", each.build.name),
            );
            each.instructions = Some(meter.instructions(&(each.build.command)())?);
        }
        Ok(measured)
    }
}

/// Windows of allocations repeat far better than windows of time, but only a build on our runtime
/// can be cut into them. So if two are on it, the others go without a figure.
fn count_pages(meter: &Meter, measured: &mut [Measured<'_>]) -> Result<(), Error> {
    for each in &mut *measured {
        each.heaps = meter.arrivals((each.build.command)())?;
    }
    let mut on_runtime: Vec<_> = measured
        .iter_mut()
        .filter(|it| !it.heaps.is_empty())
        .collect();
    if on_runtime.len() >= 2 {
        for each in &mut on_runtime {
            each.touched_pages = meter.pages_by_allocations((each.build.command)(), &each.heaps)?;
        }
        if on_runtime.iter().all(|it| it.touched_pages.is_some()) {
            on_runtime
                .iter_mut()
                .for_each(|it| it.is_cut_by_allocations = true);
            return Ok(());
        }
    }
    for each in measured {
        let mut times: Vec<_> = each.runs.iter().map(|it| it.cpu_time).collect();
        times.sort_unstable();
        let median = (times[(times.len() - 1) / 2] + times[times.len() / 2]) / 2;
        each.touched_pages = meter.pages_by_time(&each.build.command, median)?;
    }
    Ok(())
}

impl<'a> Measured<'a> {
    fn new(build: &'a Contender<'a>) -> Self {
        Self {
            build,
            runs: Vec::new(),
            touched_pages: None,
            is_cut_by_allocations: false,
            instructions: None,
            heaps: String::new(),
        }
    }

    /// Whether every run printed what the first run of `first` did, and ended as that did.
    pub fn always_behaves_as(&self, first: &Self) -> bool {
        self.runs
            .iter()
            .all(|it| it.outcome == first.runs[0].outcome)
    }

    /// Whether it was seen to behave the same way twice, and never otherwise.
    pub fn repeats(&self) -> bool {
        self.runs.len() > 1 && self.always_behaves_as(self)
    }

    /// Why it cannot be shipped, whatever its figures.
    pub fn failure(&self, first: &Self) -> Option<String> {
        let mut endings = self.runs.iter().map(|it| it.outcome.status());
        let name = &self.build.name;
        match endings.find(|it| !it.success()) {
            Some(status) if first.runs.iter().all(|it| it.outcome.status().success()) => Some(
                format!("{name} failed ({status}), and {} did not", first.build.name),
            ),
            Some(status) => Some(format!(
                "the program failed ({status}); run {} by hand to see why",
                self.build.path
            )),
            None => (first.repeats() && !self.always_behaves_as(first)).then(|| {
                format!(
                    "the output of {name} differs from that of {}",
                    first.build.name
                )
            }),
        }
    }

    /// What makes its figures doubtful. A run needs `fewest_samples` of its memory.
    pub fn warnings(&self, fewest_samples: usize) -> impl Iterator<Item = String> {
        let any = |test: &dyn Fn(&Run) -> bool| self.runs.iter().any(test);
        // Each process on the runtime gives its own account.
        let has_children =
            any(&|it| it.timeline.has_children) || self.heaps.matches(" not-cold: ").count() > 1;
        let seconds = TIME_TO_END.as_secs();
        let warnings = [
            has_children.then(|| "starts other processes, but only the first is measured".into()),
            any(&|it| it.had_to_be_killed)
                .then(|| format!("still ran {seconds} s after SIGTERM, and was killed")),
            any(&|it| it.timeline.samples.len() < fewest_samples)
                .then(|| "ends too soon for its memory to be measured; give it more work".into()),
        ];
        (warnings.into_iter().flatten()).map(|it: String| format!("{} {it}", self.build.name))
    }
}
